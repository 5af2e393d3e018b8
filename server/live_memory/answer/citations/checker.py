"""Rewrites an answer with today's line numbers, and a mark after whatever cannot be verified."""

import functools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

from live_memory.answer import left_out
from live_memory.answer.citations import forms, wording
from live_memory.answer.citations.files import FileName, Files
from live_memory.answer.citations.forms import Line, Numbers, Pointer
from live_memory.answer.citations.lines import Citation, Reading, Shown, words_of
from live_memory.answer.citations.names import QUOTED, Names, Verdict
from live_memory.memory.anchors import Anchor
from live_memory.memory.disk import Disk
from live_memory.repo.names import printable

MARK = " (unverified)"
# These say why, so that the agent need not go and check.
NAME_MARK = " (unverified: no such name in the repository)"
SKIPPED_MARK = " (unverified: not in the index, but some files were skipped)"
OWNER_MARK = " (unverified: that name is defined elsewhere)"
FILE_MARK = " (unverified: no such file)"
PART_MARK = " (the rest of the range was not read)"

# More than a reply of the largest size can hold. The rest are marked without a look.
MAX_CITATIONS = 1000
# Of the files that a short name can mean.
MAX_CANDIDATES = 8
# How far to each side of a citation its claim reaches.
CLAIM_CHARS = 300


@dataclass(frozen=True)
class Given:
    """What the model had to go on."""

    code: Sequence[Anchor]  # oldest first
    history: str = ""  # what git told it
    index_is_whole: bool = True


@dataclass(frozen=True)
class _Piece:
    text: str
    path: str = ""  # stands before the text


@dataclass(frozen=True)
class Checked:
    pieces: tuple[_Piece, ...] = ()
    citations: list[Citation] = field(default_factory=list)
    unverified: list[str] = field(default_factory=list)
    claims: dict[Citation, set[str]] = field(default_factory=dict)  # the words around each

    @property
    def text(self) -> str:
        """With paths relative to the checkout."""
        return self.spelt(printable)

    def spelt(self, spell: Callable[[str], str]) -> str:
        parts = []
        for piece in self.pieces:
            if piece.path:
                parts.append(spell(piece.path))
            parts.append(piece.text)
        return "".join(parts)


@dataclass(frozen=True)
class _Edit:
    start: int
    end: int
    pieces: tuple[_Piece, ...]


def check(disk: Disk, answer: str, given: Given) -> Checked:
    checker = _Checker(disk, given)
    pieces: list[_Piece] = []
    for line in forms.read(answer, checker.files):
        position = 0
        for edit in sorted(checker.edits(line), key=lambda edit: (edit.start, edit.end)):
            if edit.start >= position:
                pieces += [_Piece(line.text[position : edit.start]), *edit.pieces]
                position = edit.end
        pieces += [_Piece(line.text[position:]), _Piece("\n")]

    unverified = list(dict.fromkeys(checker.unverified))
    return Checked(tuple(pieces[:-1]), list(checker.claims), unverified, checker.claims)


class _Checker:
    def __init__(self, disk: Disk, given: Given) -> None:
        self._disk = disk
        self._given = given
        self._shown = Shown(disk, given.code)
        self._names = Names(disk, given.history)
        self._named_in_full: set[str] = set()
        self._excused: set[str] = set()  # proposed, or said not to exist
        self._looks = 0
        self.files = Files(disk.checkout)
        self.claims: dict[Citation, set[str]] = {}
        self.unverified: list[str] = []

    def edits(self, line: Line) -> Iterator[_Edit]:
        for name in line.names:
            if len(name.paths) == 1:
                self._named_in_full.add(name.paths[0])

        with_lines = set()
        joined = set()
        for pointer in line.pointers:
            with_lines.add(pointer.name)
            if pointer.is_joined:
                joined.add(pointer.name)
            yield from self._pointer(line.text, pointer)
        if line.is_fenced:
            return

        for name in line.names:
            is_a_path = "/" in name.written or name in with_lines
            if len(name.paths) == 1 and is_a_path and name not in joined:
                yield _Edit(name.start, name.end, (_Piece("", name.paths[0]),))
        yield from self._missing(line, with_lines)

    def _pointer(self, text: str, pointer: Pointer) -> Iterator[_Edit]:
        for numbers in pointer.numbers:
            around = text[max(0, numbers.start - CLAIM_CHARS) : numbers.end + CLAIM_CHARS]
            claim = words_of(around) - words_of(pointer.name.written)
            if not numbers.is_certain and self._is_a_value(pointer, numbers):
                return

            reading = self._verify(pointer, numbers, claim)
            if reading:
                for span in reading.spans:
                    self.claims.setdefault(Citation(reading.source, span), set()).update(claim)
            yield from self._rewrite(text, pointer, numbers, reading)

    def _verify(self, pointer: Pointer, numbers: Numbers, claim: set[str]) -> Reading | None:
        self._looks += 1
        if self._looks > MAX_CITATIONS:
            return None
        return self._shown.verify(self._candidates(pointer.name), numbers.span, claim)

    def _candidates(self, name: FileName) -> Sequence[str]:
        named = sorted(self._named_in_full.intersection(name.paths))
        shown = list(filter(self._shown.has, name.paths))
        return (named or shown or name.paths)[:MAX_CANDIDATES]

    def _is_a_value(self, pointer: Pointer, numbers: Numbers) -> bool:
        """A number that the file itself holds is more likely quoted from it than a line of it."""
        if self._looks > MAX_CITATIONS:
            return False
        self._looks += 1
        sources = map(self._disk.checkout.try_read, self._candidates(pointer.name))
        for source in filter(None, sources):
            is_no_line = numbers.span.start > len(source.lines)
            if is_no_line and str(numbers.span) in "\n".join(source.lines):
                return True
        return False

    def _rewrite(
        self, text: str, pointer: Pointer, numbers: Numbers, reading: Reading | None
    ) -> Iterator[_Edit]:
        name = pointer.name
        path = name.paths[0] if len(name.paths) == 1 else ""
        gets_path = pointer.is_joined or pointer.is_bare
        ranges = [text[numbers.start : numbers.end]]
        mark = MARK
        if reading:
            path = reading.source.path
            mark = "" if reading.is_whole else PART_MARK
            if gets_path or reading.spans != (numbers.span,):
                ranges = list(map(str, reading.spans))
        else:
            self.unverified.append(f"{path or name.written}:{numbers.span}")

        if gets_path:
            yield _joined(text, pointer, numbers, path, ranges)
        else:
            yield _Edit(numbers.start, numbers.end, (_Piece(", ".join(ranges)),))
        yield _marking(text, numbers.end, mark)

    def _missing(self, line: Line, with_lines: set[FileName]) -> Iterator[_Edit]:
        """Marks for the files and the quoted names that are said to exist, and do not."""
        suspects = []
        for name in line.names:
            if not name.paths and name not in with_lines and self._is_invented(name.written):
                suspects.append((name.start, name.end, name.written, FILE_MARK))

        file_starts = {name.start for name in line.names}
        for found in QUOTED.finditer(line.text):
            is_judged = self._given.index_is_whole and found.start("name") not in file_starts
            if is_judged and (mark := self._mark_for(found["name"])):
                suspects.append((found.start() + 1, found.end() - 1, found["name"], mark))

        excused_end = None
        for start, end, written, mark in sorted(suspects):
            is_listed = excused_end and wording.is_listed_after(line.text, excused_end, start)
            if is_listed or wording.is_no_claim(line.text, start, end):
                self._excused.add(written)
                excused_end = end
            elif written not in self._excused:
                self.unverified.append(written)
                yield _marking(line.text, end, mark)

    def _is_invented(self, written: str) -> bool:
        """Code may name a file that it writes, and git one that was deleted."""
        self._looks += 1
        if self._looks > MAX_CITATIONS:
            return False
        if written in self._given.history or self._names.is_mentioned(written):
            return False
        return self.files.is_invented(written)

    def _mark_for(self, name: str) -> str:
        verdict = self._names.judge(name)
        if verdict is Verdict.WRONG_OWNER:
            return OWNER_MARK
        if verdict is Verdict.MISSING:
            return self._missing_mark
        return ""

    @functools.cached_property
    def _missing_mark(self) -> str:
        return SKIPPED_MARK if left_out.may_hide_code(self._disk) else NAME_MARK


def _joined(text: str, pointer: Pointer, numbers: Numbers, path: str, ranges: list[str]) -> _Edit:
    """Every range of a list gets the path, so that each can be opened as it stands."""
    name = pointer.name
    pieces = []
    if pointer.is_joined and numbers is pointer.numbers[0]:
        start = name.start
    else:
        start = numbers.start - 1 if text[numbers.start - 1] == ":" else numbers.start
        if start and text[start - 1] in ",;、/":
            pieces.append(_Piece(" "))

    for position, lines in enumerate(ranges):
        if position:
            pieces.append(_Piece(", "))
        pieces.append(_Piece(f":{lines}", path) if path else _Piece(f"{name.written}:{lines}"))
    if numbers is pointer.numbers[-1]:
        pieces.append(_Piece(pointer.markup))
    return _Edit(start, numbers.end, tuple(pieces))


def _marking(text: str, position: int, mark: str) -> _Edit:
    if text.startswith("`", position):
        position += 1
    return _Edit(position, position, (_Piece(mark),))
