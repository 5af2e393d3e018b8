"""What the agent gets back: the answer or the evidence, the lines that back it, and one closing line."""

from collections.abc import Sequence
from typing import Literal

from pydantic import BaseModel, Field

from live_memory.answer.citations import Citation
from live_memory.core.span import Span
from live_memory.memory.blocks import Block, numbered
from live_memory.models.base import Route
from live_memory.models.prices import dollars

# The reply's budget is in the agent's tokens, for which there is only this estimate.
BYTES_PER_TOKEN = 4
# A cited line alone seldom makes sense.
CONTEXT_LINES = 2

Status = Literal["answered", "partial", "evidence"]


class Place(BaseModel):
    path: str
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


def clip(text: str, tokens: int) -> str:
    """At a space, so that no citation is left half-written."""
    data = text.encode()
    if len(data) <= tokens * BYTES_PER_TOKEN:
        return text
    kept = data[: tokens * BYTES_PER_TOKEN].decode(errors="ignore")
    return kept.rpartition(" ")[0] or kept


def excerpts(citations: Sequence[Citation], room: int) -> str:
    """The cited lines within `room` bytes. Each citation gets a fair share, and short ones leave theirs to the rest."""
    wanted: list[Citation] = []
    for citation in citations:
        margin = CONTEXT_LINES * (citation.span.end - citation.span.start < CONTEXT_LINES)
        wide = Citation(
            citation.source,
            Span(citation.span.start, min(len(citation.source.lines), citation.span.end + margin)),
        )
        if not any(
            c.source == wide.source
            and c.span.start <= citation.span.start
            and citation.span.end <= c.span.end
            for c in wanted
        ):
            wanted.append(wide)
    texts = {citation: _excerpt(citation, room) for citation in wanted}
    for number, citation in enumerate(sorted(wanted, key=lambda citation: len(texts[citation]))):
        texts[citation] = _excerpt(citation, room // (len(wanted) - number))
        room -= len(texts[citation].encode())
    left_out = sum(not text for text in texts.values())
    note = f"({left_out} more did not fit; raise max_answer_tokens)\n" if left_out else ""
    return "".join(texts.values()) + note


def evidence(code: Sequence[Block]) -> str:
    parts = [f"{block.anchors[0]}\n{block.text}" for block in code]
    return (
        "".join(parts)
        or "Nothing in the index matches. Try other words, or name a file or symbol.\n"
    )


def closing(route: Route, model: str, seconds: float, cost: float | None, coverage: str) -> str:
    if not model:
        price = "no cost"
    elif cost is None:
        price = "cost unknown"
    else:
        price = dollars(cost) + (" notional (subscription)" if route.subscription else "")
    return f"[live-memory: {model or 'no model'} · {seconds:.1f} s · {price} · {coverage}]"


def _excerpt(citation: Citation, room: int) -> str:
    source, lines = citation.source, []
    room -= len(str(citation).encode()) + 6
    for number in range(citation.span.start, citation.span.end + 1):
        line = numbered(source, Span(number, number))
        if (room := room - len(line.encode())) < 0:
            break
        lines.append(line)
    if not lines:
        return ""
    last = citation.span.start + len(lines) - 1
    return f"{source.path}:{Span(citation.span.start, last)}\n{''.join(lines)}" + "…\n" * (
        last < citation.span.end
    )
