"""Matches the lines of two versions of a file, without the stalls that difflib has on long ones."""

import bisect
import difflib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from live_memory.core.span import Span

# The product of the two lengths up to which difflib takes a small part of a second.
_SMALL = 40_000


@dataclass(frozen=True)
class Edit:
    """Old lines that became new ones. An empty span starts where its lines would be."""

    old: Span
    new: Span


def matched(old: Sequence[str], new: Sequence[str]) -> dict[int, int]:
    """For each line of `new` that is unchanged, its number in `old`. In ascending order."""
    pairs = {}
    before = after = 0
    for old_end, new_end in [*_unique_pairs(old, new), (len(old), len(new))]:
        for in_old, in_new in _pairs(old[before:old_end], new[after:new_end]):
            pairs[after + in_new + 1] = before + in_old + 1
        if new_end < len(new):
            pairs[new_end + 1] = old_end + 1
        before, after = old_end + 1, new_end + 1
    return pairs


def edits(old: Sequence[str], new: Sequence[str]) -> list[Edit]:
    found = []
    last_old = last_new = 0
    for in_new, in_old in [*matched(old, new).items(), (len(new) + 1, len(old) + 1)]:
        if in_old > last_old + 1 or in_new > last_new + 1:
            found.append(Edit(Span(last_old + 1, in_old - 1), Span(last_new + 1, in_new - 1)))
        last_old, last_new = in_old, in_new
    return found


def _unique_pairs(old: Sequence[str], new: Sequence[str]) -> list[tuple[int, int]]:
    """The longest run, in order, of lines that each version has just once."""
    in_old, in_new = Counter(old), Counter(new)
    positions = dict(zip(old, range(len(old)), strict=True))

    ends: list[tuple[int, int]] = []  # of the best run of each length
    earlier: dict[tuple[int, int], tuple[int, int] | None] = {}
    for position, line in enumerate(new):
        if in_new[line] == 1 and in_old[line] == 1:
            pair = (positions[line], position)
            length = bisect.bisect_left(ends, pair)
            earlier[pair] = ends[length - 1] if length else None
            ends[length : length + 1] = [pair]

    run = []
    last = ends[-1] if ends else None
    while last:
        run.append(last)
        last = earlier[last]
    return run[::-1]


def _pairs(old: Sequence[str], new: Sequence[str]) -> list[tuple[int, int]]:
    """The positions of equal lines in a stretch that has no unique one."""
    shortest = min(len(old), len(new))
    head = 0
    while head < shortest and old[head] == new[head]:
        head += 1
    tail = 0
    while tail < shortest - head and old[-1 - tail] == new[-1 - tail]:
        tail += 1

    pairs = _run(0, 0, head)
    middle_old, middle_new = old[head : len(old) - tail], new[head : len(new) - tail]
    if 0 < len(middle_old) * len(middle_new) <= _SMALL:
        matcher = difflib.SequenceMatcher(None, middle_old, middle_new)
        for in_old, in_new, size in matcher.get_matching_blocks():
            pairs += _run(head + in_old, head + in_new, size)
    return pairs + _run(len(old) - tail, len(new) - tail, tail)


def _run(in_old: int, in_new: int, size: int) -> list[tuple[int, int]]:
    return [(in_old + step, in_new + step) for step in range(size)]
