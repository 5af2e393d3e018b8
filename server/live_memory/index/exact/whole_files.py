"""Searches whole files, for blank lines and for matches that span lines."""

import bisect
import math
import re
from collections.abc import Callable, Iterator, Sequence

from live_memory.core.span import Span
from live_memory.index.exact import occurrences
from live_memory.index.exact.grep import Match, Pattern, check_time, passages_by_file
from live_memory.index.exact.occurrences import Passage
from live_memory.index.storage.shared import SharedIndex

_MATCHES_A_LINE_BREAK = re.compile(r"\n|\\[nsWDv]|\\x0[aA]|\[\^|\[:space:\]|\(\?[a-zA-Z]*s")
_BLANK_LINES = ("", " ", "    ", "\t")


def may_span_lines(text: str) -> bool:
    return bool(_MATCHES_A_LINE_BREAK.search(text))


def is_for_blank_lines(pattern: Pattern) -> bool:
    r"""As `^$` and `\s+$` are. That `a*` matches them too is by the way."""
    return any(pattern.matches(line) and not pattern.matches(f"{line}x") for line in _BLANK_LINES)


def grep(
    index: SharedIndex,
    pattern: Pattern,
    wanted: Callable[[str], bool],
    masked_lines: Callable[[str], Sequence[str]],
    until: float = math.inf,
    *,
    across_lines: bool,
) -> Iterator[Match]:
    """Each line that is part of a match. Raises TimeoutError once the clock reaches `until`."""
    for path, passages in passages_by_file(index, wanted):
        check_time(until)
        if across_lines and not pattern.matches(_rebuilt(passages)):
            continue

        lines = masked_lines(path)
        find = _across_lines if across_lines else _line_by_line
        for number in find(pattern, lines):
            check_time(until)
            yield _match(index, path, passages, number, lines[number - 1])


def _rebuilt(passages: list[Passage]) -> str:
    """A file's text, without reading and masking it. What lies between chunks is blank."""
    lines: list[str] = []
    for passage in passages:
        lines += [""] * (passage.span.start - 1 - len(lines))
        lines += passage.text.split("\n")
    return "\n".join(lines) + "\n"


def _line_by_line(pattern: Pattern, lines: Sequence[str]) -> Iterator[int]:
    for number, line in enumerate(lines, 1):
        if pattern.matches(line):
            yield number


def _across_lines(pattern: Pattern, lines: Sequence[str]) -> Iterator[int]:
    start = 1
    while span := _first_match(pattern, lines, start):
        yield from span.numbers
        start = span.end + 1


def _first_match(pattern: Pattern, lines: Sequence[str], start: int) -> Span | None:
    """The engine tells only whether a text matches, so the ends are found by halving."""

    def matches(first: int, last: int) -> bool:
        final_break = "\n" if last == len(lines) else ""
        return pattern.matches("\n".join(lines[first - 1 : last]) + final_break)

    if start > len(lines):
        return None
    limit = start
    while not matches(start, limit):
        if limit == len(lines):
            return None
        limit = min(2 * limit - start + 1, len(lines))

    ends = range(start, limit + 1)
    end = ends[bisect.bisect_left(ends, True, key=lambda last: matches(start, last))]
    starts = range(end, start - 1, -1)
    begin = starts[bisect.bisect_left(starts, True, key=lambda first: matches(first, end))]
    return Span(begin, end)


def _match(index: SharedIndex, path: str, passages: list[Passage], number: int, text: str) -> Match:
    line = Span(number, number)
    position = bisect.bisect_right(passages, number, key=lambda passage: passage.span.start)
    if not position or not passages[position - 1].span.contains(line):
        return Match(path, number, text, "", line)

    passage = passages[position - 1]
    with index.read() as sql:
        holder = occurrences.holder_of(number, occurrences.holders_near(sql, passage), passage)
    return Match(path, number, text, holder.symbol, holder.span)
