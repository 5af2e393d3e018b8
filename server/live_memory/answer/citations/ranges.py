"""Reads line numbers, ranges and lists of them, and tells them from counts."""

import re
from dataclasses import dataclass

from live_memory.core.span import Span

_NUMBER = r"L?(\d{1,30}+)(?:[:C]\d{1,9}+)?"  # perhaps with a column
# The ":7.2" of an image's tag is none, nor is a date.
_RANGE = re.compile(rf"{_NUMBER}(?:(?:[-–—−~]|\.\.\.?){_NUMBER})?(?!\w|[-–—.]\d)", re.ASCII)
_SPACED_END = re.compile(rf" (?:[-–—]|to|through) {_NUMBER}(?!\w|\.\d)", re.ASCII)
_ALSO = r"(?:(?:and |see )?(?:also|again)|(?:and )?then|and|or|plus|&)(?: at| around| near)?"
_NEXT = re.compile(rf"`?(?:[,;]? \(?{_ALSO} |[,;、] ?|/)`?(?P<colon>:)?(?=L?\d)")
_CLAUSE_ENDS = re.compile(
    r"[`*]{0,2}(?:$|[,;:)\]|、。，]|[.!?](?!\w)| [(|—–-]| (?:and|or) [:L]?\d)"
)
# After a number, these show that it counts nothing.
_NO_UNIT = re.compile(
    r" (?:are|is|all|both|each|do|does|for|in|of|where|which|that|with|when|to|and|but|as|has|have"
    r"|respectively|show|handle|call|define|set|check|use|hold|contain|implement|read|return)\b"
)


@dataclass(frozen=True)
class Numbers:
    start: int  # in its line
    end: int
    span: Span
    is_certain: bool = True  # else it may be a value, like the 404 in "f.py:4 and 404 for others"


def numbers_at(line: str, position: int, limit: int, is_worded: bool) -> tuple[Numbers, ...]:
    """A range, and the ranges that are listed after it."""
    first = _range(line, position, is_worded)
    if not first or first.end > limit:
        return ()

    listed = [first]
    while separator := _NEXT.match(line, listed[-1].end):
        one = _range(line, separator.end(), is_worded)
        if not one or one.end > limit:
            break

        is_marked = separator["colon"] or line[one.start] == "L" or one.span.length > 1
        closes_a_list = (is_worded or len(listed) > 1) and "and" in separator[0]
        is_certain = bool(is_marked or closes_a_list or _CLAUSE_ENDS.match(line, one.end))
        if not is_certain and not _NO_UNIT.match(line, one.end):
            break
        listed.append(Numbers(one.start, one.end, one.span, is_certain))
    return tuple(listed)


def counts_nothing(line: str, end: int) -> bool:
    """Whether the number that ends here has no unit after it."""
    return bool(_CLAUSE_ENDS.match(line, end) or _NO_UNIT.match(line, end))


def _range(line: str, position: int, is_worded: bool) -> Numbers | None:
    found = _RANGE.match(line, position)
    if not found:
        return None
    first = int(found[1])
    if found[2]:
        return Numbers(position, found.end(), Span(first, int(found[2])))

    spaced = _SPACED_END.match(line, found.end())
    if spaced and int(spaced[1]) > first and (is_worded or counts_nothing(line, spaced.end())):
        return Numbers(position, spaced.end(), Span(first, int(spaced[1])))
    return Numbers(position, found.end(), Span(first, first))
