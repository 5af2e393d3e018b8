"""Checks an answer for expected facts, with no model."""

import re
import unicodedata
from collections.abc import Sequence
from typing import Annotated

from pydantic import BeforeValidator, Field, StringConstraints


def _spellings(value: object) -> object:
    given = value if isinstance(value, list) else [value]
    return [str(item) if type(item) is int else item for item in given]


# One fact, as the spellings that count for it.
Fact = Annotated[
    tuple[Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)], ...],
    BeforeValidator(_spellings),
    Field(min_length=1),
]


def missing(facts: Sequence[Fact], answer: str) -> list[str]:
    # The line number of a citation must not pass for an expected number.
    texts = (_plain(answer), _plain(re.sub(r"(\.[A-Za-z]\w*):\d+(?:[-–]\d+)?", r"\1", answer)))
    return [
        fact[0] for fact in facts if not any(_holds(texts[":" not in s], _plain(s)) for s in fact)
    ]


def _holds(text: str, spelling: str) -> bool:
    """As whole words, so that 31 is not found in 310. ASCII only: Chinese has no spaces to mark its words."""
    before = r"(?<!\w)(?!(?<=\d[.,])\d)" if re.match(r"\w", spelling, re.ASCII) else ""
    after = r"(?!\w|(?<=\d)[.,]\d)" if re.search(r"\w$", spelling, re.ASCII) else ""
    return bool(re.search(before + re.escape(spelling) + after, text, re.ASCII))


def _plain(text: str) -> str:
    return " ".join(
        unicodedata.normalize("NFKC", text).casefold().replace("`", "").replace("**", "").split()
    )
