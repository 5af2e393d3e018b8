"""A question as it arrives, checked before anything else happens."""

import math
import time
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

from live_memory.boot import tool
from live_memory.boot.home import Problem
from live_memory.core.settings import Settings
from live_memory.repo import masking


@dataclass(frozen=True)
class Question:
    text: str
    answer_tokens: int
    timeout_s: float
    started: float  # on the monotonic clock

    @classmethod
    def parse(
        cls, arguments: Mapping[str, object], settings: Settings, waited_s: float = 0
    ) -> Self:
        text = arguments.get("question")
        if not isinstance(text, str) or not text.strip():
            raise Problem("question is empty or missing. Give it as text, in full words.")
        if len(text) > tool.MAX_QUESTION_CHARS:
            raise Problem(
                f"question is too long: {len(text):,} characters, and the limit is {tool.MAX_QUESTION_CHARS:,}. "
                "Name files instead of pasting them."
            )
        return cls(
            masking.mask(text.encode(errors="replace").decode().replace("\0", " ").strip()),
            math.ceil(
                _number(
                    arguments,
                    "max_answer_tokens",
                    settings.max_answer_tokens,
                    tool.MAX_ANSWER_TOKENS,
                )
            ),
            _number(arguments, "timeout", settings.default_timeout_s, tool.MAX_TIMEOUT_S),
            time.monotonic() - waited_s,
        )

    @property
    def deadline(self) -> float:
        return self.started + self.timeout_s

    @property
    def seconds_left(self) -> float:
        return self.deadline - time.monotonic()


def _number(arguments: Mapping[str, object], name: str, default: float, most: float) -> float:
    value = arguments.get(name)
    if value is None:
        return default
    try:
        number = float(str(value))
    except ValueError:
        number = math.nan
    if not number > 0:
        raise Problem(f"{name} must be a number above 0, not {str(value)[:50]!r}.")
    return min(number, most)
