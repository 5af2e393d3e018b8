"""Reads the many ways in which people and models point to lines. It takes linear time."""

import bisect
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from live_memory.answer.citations.files import FileName, Files
from live_memory.core.span import Span

_NUMBER = r"L?(\d{1,30}+)(?:[:C]\d{1,9}+)?"  # perhaps with a column
# The ":7.2" of an image's tag is none, nor is a date.
_RANGE = re.compile(rf"{_NUMBER}(?:(?:[-–—−~]|\.\.\.?){_NUMBER})?(?!\w|[-–—.]\d)", re.ASCII)
_SPACED_END = re.compile(rf" (?:[-–—]|to|through) {_NUMBER}(?!\w|\.\d)", re.ASCII)
_NEXT = re.compile(r"`?(?:,? (?:and|or|&) |[,;、] ?|/)`?(?P<colon>:)?(?=L?\d)")
_CLAUSE_ENDS = re.compile(
    r"[`*]{0,2}(?:$|[,;:)\]|、。，]|[.!?](?!\w)| [(|—–-]| (?:and|or) [:L]?\d)"
)
# After a number, these show that it counts nothing.
_NO_UNIT = re.compile(
    r" (?:are|is|all|both|each|do|does|for|in|of|where|which|that|with|when|to|and|but|as|has|have"
    r"|respectively|show|handle|call|define|set|check|use|hold|contain|implement|read|return)\b"
)

_JOINED = re.compile(r"(?P<markup>[`*]{0,2})(?:[:：]~?|#(?=L))(?=L?\d)")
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
_NEXT_CELL = re.compile(r"[`*]{0,2} ?\| ?`?(?=\d)")
_LINE_HEADER = re.compile(r"\| ?\**line(?:s|\(s\)| no\.?| numbers?)?\** ?\|", re.IGNORECASE)
_LOOSE = re.compile(
    r"(?P<word>(?<![\w-])(?i:lines?(?:\ numbers?)?|ll?\.|ln\.?"
    r"|zeilen?|lignes?|l[ií]neas?|linhas?)"
    r":?\ ?[~#`*]{0,2}|第\ ?(?=[\d-]{1,19}\ ?行))(?=L?\d)"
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
_FENCE = re.compile(r"\s*(?:```[^`]*|~~~.*)$")


@dataclass(frozen=True)
class Numbers:
    start: int  # in its line
    end: int
    span: Span
    is_certain: bool = True  # else it may be a value, like the 404 in "f.py:4 and 404 for others"


@dataclass(frozen=True)
class Pointer:
    """Lines of a file."""

    name: FileName
    numbers: tuple[Numbers, ...]
    is_joined: bool = False  # written as path:line
    markup: str = ""  # that closes the path before its colon
    is_bare: bool = False  # written as :line, away from its path


@dataclass(frozen=True)
class Line:
    text: str
    is_fenced: bool
    names: tuple[FileName, ...]
    pointers: tuple[Pointer, ...]


def read(text: str, files: Files) -> Iterator[Line]:
    is_fenced = in_table_of_lines = False
    latest: FileName | None = None  # the file that the text is about by now
    for line in text.split("\n"):
        if _FENCE.match(line):
            is_fenced = not is_fenced
        if "|" not in line:
            in_table_of_lines = False
        elif _LINE_HEADER.search(line):
            in_table_of_lines = True

        names = files.named_in(line)
        if is_fenced:  # code and output are full of other people's files
            names = [name for name in names if name.paths]
        pointers = list(_after_names(line, names, in_table_of_lines))
        if not is_fenced:
            pointers += list(_loose(line, names, pointers, latest))
        yield Line(line, is_fenced, tuple(names), tuple(pointers))

        for name in names:
            if name.paths or "/" in name.written:
                latest = name


def _after_names(line: str, names: list[FileName], in_table_of_lines: bool) -> Iterator[Pointer]:
    for position, name in enumerate(names, 1):
        limit = names[position].start if position < len(names) else len(line)
        joined = _JOINED.match(line, name.end)
        found = joined or _APART.match(line, name.end)
        if not found and in_table_of_lines:
            found = _NEXT_CELL.match(line, name.end)
        if not found:
            continue

        numbers = _numbers(line, found.end(), limit, is_worded=False)
        if _COLUMN_FOLLOWS.match(line, name.end):
            numbers = numbers[:1]
        if numbers:
            yield Pointer(name, numbers, bool(joined), joined["markup"] if joined else "")


def _loose(
    line: str, names: list[FileName], taken: list[Pointer], latest: FileName | None
) -> Iterator[Pointer]:
    """Such as "line 12" and ":12", which as a rule belong to the file named last."""
    starts = [name.start for name in names]
    used: set[int] = set()
    with_lines = set()
    for pointer in taken:
        with_lines.add(pointer.name)
        used.update(one.start for one in pointer.numbers)

    for found in _LOOSE.finditer(line):
        following = bisect.bisect_left(starts, found.end())
        is_in_a_name = following > 0 and names[following - 1].end > found.end()
        if found.end() in used or is_in_a_name:
            continue

        limit = starts[following] if following < len(starts) else len(line)
        is_plural = "lines" in found[0].lower()
        numbers = _numbers(line, found.end(), limit, is_plural)
        if not numbers or _OF_SOMETHING_ELSE.match(line, numbers[-1].end):
            continue
        used.update(one.start for one in numbers)

        is_bare = bool(found["colon"])
        if is_bare:
            if _PORT_BEFORE.search(line[max(0, found.start() - 20) : found.start()]):
                continue
            numbers = (replace(numbers[0], is_certain=False), *numbers[1:])

        owner = names[following - 1] if following else latest
        later = names[following] if following < len(names) else None
        if later and not is_bare and later not in with_lines:
            is_given = _OF.fullmatch(line, numbers[-1].end, later.start)  # "line 12 of f.py"
            if is_given or not following:
                owner = later
        if owner:
            yield Pointer(owner, numbers, is_bare=is_bare)


def _numbers(line: str, position: int, limit: int, is_worded: bool) -> tuple[Numbers, ...]:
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


def _range(line: str, position: int, is_worded: bool) -> Numbers | None:
    found = _RANGE.match(line, position)
    if not found:
        return None
    first = int(found[1])
    if found[2]:
        return Numbers(position, found.end(), Span(first, int(found[2])))

    spaced = _SPACED_END.match(line, found.end())
    if spaced and int(spaced[1]) > first:
        ends = _CLAUSE_ENDS.match(line, spaced.end()) or _NO_UNIT.match(line, spaced.end())
        if is_worded or ends:
            return Numbers(position, spaced.end(), Span(first, int(spaced[1])))
    return Numbers(position, found.end(), Span(first, first))
