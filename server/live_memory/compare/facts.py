"""Checks an answer for expected facts, with no model."""

import re
import unicodedata
from collections.abc import Sequence
from typing import Annotated

from pydantic import BeforeValidator, Field, StringConstraints

_CITED_LINES = re.compile(r"(\.[A-Za-z]\w*):\d+(?:[-–]\d+)?")


def as_list(value: object) -> list[object]:
    """One value may be written without brackets."""
    return value if isinstance(value, list) else [value]


def _number_as_text(value: object) -> object:
    return str(value) if type(value) is int else value


_Spelling = Annotated[
    str,
    StringConstraints(strip_whitespace=True, min_length=1),
    BeforeValidator(_number_as_text),
]
# One fact, as the spellings that count for it.
Fact = Annotated[tuple[_Spelling, ...], BeforeValidator(as_list), Field(min_length=1)]


def missing(facts: Sequence[Fact], answer: str) -> list[str]:
    lacking = []
    for fact in facts:
        if not any(_holds(answer, spelling) for spelling in fact):
            lacking.append(fact[0])
    return lacking


def _holds(answer: str, spelling: str) -> bool:
    """As whole words, so that 31 is not found in 310. Chinese has no spaces, hence ASCII."""
    if ":" not in spelling:  # the line number of a citation must not pass for an expected number
        answer = _CITED_LINES.sub(r"\1", answer)

    spelling = _plain(spelling)
    pattern = re.escape(spelling)
    if re.match(r"\w", spelling, re.ASCII):
        pattern = r"(?<!\w)(?!(?<=\d[.,])\d)" + pattern
    if re.search(r"\w$", spelling, re.ASCII):
        pattern += r"(?!\w|(?<=\d)[.,]\d)"
    return bool(re.search(pattern, _plain(answer), re.ASCII))


def _plain(text: str) -> str:
    folded = unicodedata.normalize("NFKC", text).casefold()
    unmarked = folded.replace("`", "").replace("**", "")
    return " ".join(unmarked.split())
