"""The reply as a value. Its JSON fields are released."""

from typing import Literal

from pydantic import BaseModel, Field

Status = Literal["answered", "partial", "evidence"]


class Place(BaseModel):
    path: str  # relative to the checkout
    start: int
    end: int


class Answer(BaseModel):
    text: str  # the whole reply
    status: Status
    answer: str = ""  # the model's own words, after the check
    problem: str = ""
    truncated: bool = False
    citations: list[Place] = []
    unverified: list[str] = []
    provider: str = "none"
    model: str = ""
    seconds: float = 0
    cost_usd: float | None = None
    coverage: str = ""
    # For the line on the user's screen, and not part of the JSON.
    fault: str = Field(default="", exclude=True)  # what is broken, with the fix
    subscription: bool = Field(default=False, exclude=True)
