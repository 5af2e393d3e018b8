"""Reads the many ways in which people and models point to lines. It takes linear time."""

import bisect
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from live_memory.answer.citations import fenced
from live_memory.answer.citations.files import FileName, Files
from live_memory.answer.citations.layout import Layout, Setting
from live_memory.answer.citations.ranges import Numbers, counts_nothing, numbers_at
from live_memory.core.span import Span

# How far before a name or a number its words are looked for.
_NEAR_CHARS = 80

_JOINED = re.compile(r"(?P<markup>[`*]{0,2})(?:[:：]~?|#(?=L|[\d-]++(?!\w)))(?=L?\d)")
_APART = re.compile(
    r"""[`*"']{0,2}(?:
      [,:]?\ (?:at\ )?[(\[]?`?\#?(?=L\d)                                  # f.py L12
    | (?:[:,]|\ at|\ rows|\ \|)?\ ?[(\[]?(?=\d{1,30}[-–—]\d)              # f.py (12-20)
    | [(\[](?=\d{1,30}[,)\]])                                             # f.py(12,5)
    | (?:\ ?:\ |\ :|\ ?@\ ?|\#|\ at\ )(?=\d{1,30}(?:$|[,;)\]`]|\.(?!\w)))  # f.py: 12
    | ::?[A-Za-z_][\w.]{0,80}:(?=\d)                                      # f.py:main:12
    )""",
    re.VERBOSE,
)
_COLUMN_FOLLOWS = re.compile(r"\(\d+,\d+\)")
# These are lines only if no unit follows: "f.py, around 12", but not "f.py, around 12 kB".
_VAGUE = re.compile(
    r"""[`*"']{0,2}(?:
      ,?\ \(?(?:at\ |starting\ )?
      (?:(?:around|near|about|roughly|approx\w*\.?|at|from)\ ~?|~\ ?)(?=L?\d)
    | \ [(\[](?=\d{1,30}[,)\]])
    | \ (?:[-–—→]|->)\ (?=L\d|\d{1,30}[-–]\d)
    )""",
    re.VERBOSE,
)
_COUNTS = re.compile(
    r"\b(?:(?:by|per) file|counts?|occurrences|hits|matches:|largest|longest)", re.IGNORECASE
)
_LINES_BEFORE = re.compile(r"(?<![\w:.-])(\d{1,30})[:-](\d{1,30}):$")  # 12:20:f.py
_CELL_OPENS = re.compile(r"[ `*~:]*+")
# A list item under a file's name: "- L12 sets it" or "- 12-20: sets it".
_ITEM_OPENS = re.compile(r"[`*]{0,3}(?=L\d|\d{1,30}+(?:[-–—]\d{1,30}+)?[`*]{0,3}(?::| [-–—] ))")
_RANGE_OF_A_NAME = re.compile(r"`[^`]++` (?:\(|at )(?=\d{1,30}[-–—]\d)")  # "- `total` (12-20)"
_LOOSE = re.compile(
    r"(?P<word>(?<![\w-])(?i:lines?(?:\ numbers?)?|ll?\.|ln\.?"
    r"|zeilen?|lignes?|l[ií]neas?|linhas?)"
    r"\*{0,2}:?\*{0,2}\ ?[~#`*]{0,2}|第\ ?(?=[\d-]{1,19}\ ?行))(?=L?\d)"
    r"|(?<=[(\[])(?=L\d{1,30}[-–—,)\]])|(?<=\bat\ )(?=L\d)"
    r"|(?<![\w#:-])(?=L\d{1,30}(?:[-–]L?\d|\ of\ ))"
    r"|(?P<colon>(?<![^\s(`]):)(?=\d)"
)
_OF = re.compile(r"[`*]{0,2}(?: (?:of|in|from|von|de) (?:the )?(?:file )?| \()[`*\"'\[]{0,2}")
_OF_SOMETHING_ELSE = re.compile(
    r" (?:of|in) (?:the|your|its|an?|each) (?:\w+ )?"
    r"(?:output|input|log|trace\w*|stack|diff|message)"
)
_PORT_BEFORE = re.compile(r"(?:\bon|\bport|\bto|\baddr\w*|\bbinds?|\bis|\blistens? at) [(`]{0,2}$")


@dataclass(frozen=True)
class Pointer:
    """Lines of a file."""

    name: FileName
    numbers: tuple[Numbers, ...]
    is_joined: bool = False  # written as path:line
    markup: str = ""  # that closes the path before its colon
    is_bare: bool = False  # written as :line, away from its path
    is_reversed: bool = False  # written as first:last:path


@dataclass(frozen=True)
class Line:
    text: str
    is_fenced: bool
    names: tuple[FileName, ...]
    pointers: tuple[Pointer, ...]
    lead_in: str  # the line that introduces its list or its code block


def read(text: str, files: Files) -> Iterator[Line]:
    layout = Layout()
    for line in text.split("\n"):
        names = files.named_in(line)
        setting = layout.enter(line, names)
        pointers = list(_beside_names(line, names))
        if setting.is_fenced:
            worded = _loose(line, names, pointers, setting)
            pointers += [pointer for pointer in worded if not pointer.is_bare]
            with_lines = {pointer.name for pointer in pointers}
            names = fenced.places_among(line, names, with_lines, files)
            kept = set(names)
            pointers = [pointer for pointer in pointers if pointer.name in kept]
        else:
            pointers += list(_by_position(line, names, pointers, setting))
            pointers += list(_loose(line, names, pointers, setting))
        yield Line(line, setting.is_fenced, tuple(names), tuple(pointers), setting.lead_in)


def _beside_names(line: str, names: list[FileName]) -> Iterator[Pointer]:
    for position, name in enumerate(names, 1):
        limit = names[position].start if position < len(names) else len(line)
        if pointer := _before(line, name) or _after(line, name, limit) or _vague(line, name, limit):
            yield pointer


def _before(line: str, name: FileName) -> Pointer | None:
    found = _LINES_BEFORE.search(line, max(0, name.start - _NEAR_CHARS), name.start)
    if not found:
        return None
    numbers = Numbers(found.start(), name.end, Span(int(found[1]), int(found[2])))
    return Pointer(name, (numbers,), is_joined=True, is_reversed=True)


def _after(line: str, name: FileName, limit: int) -> Pointer | None:
    joined = _JOINED.match(line, name.end)
    found = joined or _APART.match(line, name.end)
    numbers = numbers_at(line, found.end(), limit, is_worded=False) if found else ()
    if not numbers:
        return None
    if _COLUMN_FOLLOWS.match(line, name.end):
        numbers = numbers[:1]
    return Pointer(name, numbers, bool(joined), joined["markup"] if joined else "")


def _vague(line: str, name: FileName, limit: int) -> Pointer | None:
    found = _VAGUE.match(line, name.end)
    if not found or _COUNTS.search(line, max(0, name.start - _NEAR_CHARS), name.start):
        return None
    numbers = numbers_at(line, found.end(), limit, is_worded=False)
    if not numbers or not counts_nothing(line, numbers[0].end):
        return None
    return Pointer(name, _in_doubt(numbers))


def _by_position(
    line: str, names: list[FileName], taken: list[Pointer], setting: Setting
) -> Iterator[Pointer]:
    """Numbers that are lines for where they stand: in a table's column, or first in an item."""
    used = _starts(taken)
    for cell in setting.line_cells:
        opening = _CELL_OPENS.match(line, cell.start)
        start = opening.end() if opening else cell.start
        numbers = numbers_at(line, start, cell.end, is_worded=True)
        if numbers and cell.owner and start not in used:
            yield Pointer(cell.owner, numbers)

    text_start = setting.text_start
    found = _ITEM_OPENS.match(line, text_start) or _RANGE_OF_A_NAME.match(line, text_start)
    if found and setting.heading and found.end() not in used:
        limit = names[0].start if names else len(line)
        numbers = numbers_at(line, found.end(), limit, is_worded=False)
        if numbers and not (names and _OF.fullmatch(line, numbers[-1].end, limit)):
            is_marked = line[found.end()] == "L"
            yield Pointer(setting.heading, numbers if is_marked else _in_doubt(numbers))


def _loose(
    line: str, names: list[FileName], taken: list[Pointer], setting: Setting
) -> Iterator[Pointer]:
    """Such as "line 12" and ":12", which as a rule belong to the file named last."""
    starts = [name.start for name in names]
    used = _starts(taken)
    with_lines = {pointer.name for pointer in taken}

    for found in _LOOSE.finditer(line):
        following = bisect.bisect_left(starts, found.end())
        is_in_a_name = following > 0 and names[following - 1].end > found.end()
        if found.end() in used or is_in_a_name:
            continue

        limit = starts[following] if following < len(starts) else len(line)
        is_plural = "lines" in found[0].lower()
        numbers = numbers_at(line, found.end(), limit, is_plural)
        if not numbers or _OF_SOMETHING_ELSE.match(line, numbers[-1].end):
            continue
        used.update(one.start for one in numbers)

        is_bare = bool(found["colon"])
        if is_bare:
            if _PORT_BEFORE.search(line[max(0, found.start() - 20) : found.start()]):
                continue
            numbers = _in_doubt(numbers)

        owner = names[following - 1] if following else setting.heading or setting.latest
        later = names[following] if following < len(names) else None
        if later and not is_bare and later not in with_lines:
            is_given = _OF.fullmatch(line, numbers[-1].end, later.start)  # "line 12 of f.py"
            if is_given or not (following or setting.heading):
                owner = later
        if owner:
            yield Pointer(owner, numbers, is_bare=is_bare)


def _starts(pointers: list[Pointer]) -> set[int]:
    starts: set[int] = set()
    for pointer in pointers:
        starts.update(one.start for one in pointer.numbers)
    return starts


def _in_doubt(numbers: tuple[Numbers, ...]) -> tuple[Numbers, ...]:
    return (replace(numbers[0], is_certain=False), *numbers[1:])
