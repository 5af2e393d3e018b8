"""Cuts a run of lines into spans that are small enough to search and show."""

import math
from collections.abc import Iterator, Sequence

from live_memory.core.span import Span

MAX_LINES = 50  # nine functions in ten fit whole
MAX_CHARS = 4000  # about 1,000 tokens; only a chunk of a single line is ever longer
_PIECE_LINES = 36  # what a longer run is cut to, which leaves room to look for a good place

# What a cut costs, where a line of distance from the ideal place costs 1.
_MID_STATEMENT = 100
_MID_PARAGRAPH = 12
_PER_INDENT = 2
_CONTINUATIONS = (")", "]", "}", "else", "elif", "except", "end")


def windows(lines: Sequence[str], span: Span, *, anywhere: bool = False) -> Iterator[Span]:
    """Spans within both limits, without blank lines at either end.

    They are of similar length and end at natural places, unless a cut may fall `anywhere`.
    """
    start, end = span.start, span.end
    while end >= start and not lines[end - 1].strip():
        end -= 1

    while start <= end:
        if not lines[start - 1].strip():
            start += 1
            continue

        last = _last_that_fits(lines, start, end)
        if start < last < end and not anywhere:
            last = _best_cut(lines, Span(start, last), end)
        following = last + 1
        while not lines[last - 1].strip():
            last -= 1
        yield Span(start, last)
        start = following


def _last_that_fits(lines: Sequence[str], start: int, end: int) -> int:
    last = min(end, start + MAX_LINES - 1)
    size = sum(map(len, lines[start - 1 : last])) + last - start
    while size > MAX_CHARS and last > start:
        size -= len(lines[last - 1]) + 1
        last -= 1
    return last


def _best_cut(lines: Sequence[str], fits: Span, end: int) -> int:
    """The last line of a piece: before a paragraph or an outer statement, near an even share."""
    remaining = end - fits.start + 1
    share = _PIECE_LINES
    # Only the last few pieces are evened out, so that an edit far below does not move this cut.
    if remaining < 3 * _PIECE_LINES:
        share = remaining // math.ceil(remaining / _PIECE_LINES)
    ideal = min(fits.start + share - 1, fits.end)
    reach = (ideal - fits.start) // 4

    def cost(last: int) -> int:
        following = lines[last].lstrip()
        indent = len(lines[last]) - len(following)
        total = abs(last - ideal) + _PER_INDENT * indent
        if not following or following.startswith(_CONTINUATIONS):
            total += _MID_STATEMENT
        if lines[last - 1].strip():
            total += _MID_PARAGRAPH
        return total

    return min(range(ideal - reach, min(ideal + reach, fits.end) + 1), key=cost)
