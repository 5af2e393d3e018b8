"""Cuts a file into the blocks that are searched and shown: definitions, sections or runs of lines."""

import bisect
import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from live_memory.core.span import Span
from live_memory.index.grammars import Role, grammar_for
from live_memory.index.headings import headings
from live_memory.index.syntax import Definition, definitions

MAX_LINES = 50  # nine functions in ten fit whole
MAX_CHARS = 4000  # about 1,000 tokens; only a chunk of a single line is ever longer
_PIECE_LINES = 36  # what a longer run is cut to, which leaves room to look for a good place
_SMALL_TYPE = 12  # lines; a type this short reads better whole than member by member
_SMALL_VALUE = 5  # lines; shorter constants and fields stay with their neighbours
_BARE_HEADER = 2  # lines: `class Name` and its brace or a blank line
_MAX_PARSED_CHARS = (
    1_000_000  # larger files are generated, and their syntax trees take tens of megabytes
)


@dataclass(frozen=True)
class Chunk:
    span: Span
    symbol: str  # "QuerySet.filter", a heading, or ""
    names: tuple[str, ...]  # the bare names that it defines
    whole: Span  # the function that it is a piece of, else its own lines
    values: tuple[
        str, ...
    ] = ()  # those of `names` that are constants or fields, not functions or types


def chunk(path: str, lines: Sequence[str]) -> list[Chunk]:
    """Ordered chunks that do not overlap and cover every non-blank line."""
    if sum(map(len, lines)) > _MAX_PARSED_CHARS:
        return list(_pieces(lines, 1, len(lines), "", []))
    grammar = grammar_for(path)
    return _cut(path, lines, definitions(grammar, lines) if grammar else [])


def chunk_without_parser(path: str, lines: Sequence[str]) -> list[Chunk]:
    """As `chunk`, but runs no native code: for a file that crashes or stalls its parser."""
    return _cut(path, lines, [])


def _cut(path: str, lines: Sequence[str], found: Sequence[Definition]) -> list[Chunk]:
    starts = [definition.start for definition in found]
    chunks: list[Chunk] = []
    for start, end, title in _sections(path, lines):
        inside = found[bisect.bisect_left(starts, start) : bisect.bisect_right(starts, end)]
        chunks += _region(lines, start, end, title, inside, [])
    return chunks


def _sections(path: str, lines: Sequence[str]) -> Iterator[tuple[int, int, str]]:
    start, title = 1, ""
    for line, heading in headings(path, lines):
        # A heading with no text of its own stays with the section below it.
        if line > start and not (title and _only_heading(lines[start - 1 : line - 1])):
            yield start, line - 1, title
            start = line
        title = heading
    yield start, len(lines), title


def _only_heading(lines: Sequence[str]) -> bool:
    return sum(any(map(str.isalnum, line)) for line in lines) <= 1


def _region(
    lines: Sequence[str],
    start: int,
    end: int,
    symbol: str,
    members: Sequence[Definition],
    own: Sequence[Definition],
    whole: Span | None = None,
) -> Iterator[Chunk]:
    """Each member that can stand alone, and the text between them under the region's own symbol."""
    loose = list(own)
    # Small helpers inside a named function are part of its flow.
    shortest = _SMALL_TYPE if whole and own[-1].name else 2
    for index, member in enumerate(members):
        length = member.end - member.start + 1
        if (
            member.start < start
            or member.end > end
            or length < max(shortest, _SMALL_VALUE * member.is_value)
        ):
            loose += _with_members(member)
            continue
        # A bare `class Name {` or a closing brace is no use alone, so it goes with the member beside it.
        if own and index == 0 and member.start - start <= _BARE_HEADER:
            member = replace(member, start=start)
        else:
            yield from _pieces(lines, start, member.start - 1, symbol, loose, whole)
            loose = []
        if (last := _after_closers(lines, member.end, end)) > member.end:
            member = replace(member, end=last)
        yield from _definition(lines, member, loose)
        start, loose = member.end + 1, []
    yield from _pieces(lines, start, end, symbol, loose, whole)


def _after_closers(lines: Sequence[str], last: int, limit: int) -> int:
    for number in range(last + 1, min(limit, last + _SMALL_VALUE) + 1):
        if lines[number - 1].strip(" \t})];,") not in ("", "end"):
            break
        if lines[number - 1].strip():
            last = number
    return last


def _with_members(definition: Definition) -> list[Definition]:
    return [
        definition,
        *(inner for member in definition.members for inner in _with_members(member)),
    ]


def _definition(
    lines: Sequence[str], found: Definition, headers: Sequence[Definition]
) -> Iterator[Chunk]:
    whole = Span(found.start, found.end) if found.role is Role.FUNCTION else None
    if found.end - found.start < _SMALL_TYPE and not headers:
        return _pieces(lines, found.start, found.end, found.symbol, _with_members(found), whole)
    return _region(
        lines, found.start, found.end, found.symbol, found.members, [*headers, found], whole
    )


def _pieces(
    lines: Sequence[str],
    start: int,
    end: int,
    symbol: str,
    defined: Sequence[Definition],
    whole: Span | None = None,
) -> Iterator[Chunk]:
    spans = list(_windows(lines, start, end))
    waiting = list(reversed(defined))
    for first, last in spans:
        here = []
        while waiting and (waiting[-1].line <= last or last == spans[-1][1]):
            here.append(waiting.pop())
        values = _names(definition for definition in here if definition.is_value)
        yield Chunk(Span(first, last), symbol, _names(here), whole or Span(first, last), values)


def _names(defined: Iterable[Definition]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(definition.name for definition in defined if definition.name))


def _windows(lines: Sequence[str], start: int, end: int) -> Iterator[tuple[int, int]]:
    """Spans within both limits, of similar length, without blank lines at either end."""
    while end >= start and not lines[end - 1].strip():
        end -= 1
    while start <= end:
        if not lines[start - 1].strip():
            start += 1
            continue
        last = min(end, start + MAX_LINES - 1)
        size = sum(map(len, lines[start - 1 : last])) + last - start
        while size > MAX_CHARS and last > start:
            size -= len(lines[last - 1]) + 1
            last -= 1
        if start < last < end:
            last = _best_cut(lines, start, last, end)
        following = last + 1
        while not lines[last - 1].strip():
            last -= 1
        yield start, last
        start = following


def _best_cut(lines: Sequence[str], start: int, limit: int, end: int) -> int:
    """The last line of a piece: before a paragraph or an outer statement, and near an even share of the rest."""
    remaining = end - start + 1
    # Only the last few pieces are evened out, so that an edit far below does not move this cut.
    share = (
        remaining // math.ceil(remaining / _PIECE_LINES)
        if remaining < 3 * _PIECE_LINES
        else _PIECE_LINES
    )
    ideal = min(start + share - 1, limit)
    reach = (ideal - start) // 4

    def cost(last: int) -> int:
        following = lines[last].lstrip()
        continues = not following or following.startswith(
            (")", "]", "}", "else", "elif", "except", "end")
        )
        indent = len(lines[last]) - len(following)
        return 100 * continues + 2 * indent + 12 * bool(lines[last - 1].strip()) + abs(last - ideal)

    return min(range(ideal - reach, min(ideal + reach, limit) + 1), key=cost)
