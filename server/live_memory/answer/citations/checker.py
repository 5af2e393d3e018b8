"""Rewrites an answer with today's line numbers, and a mark after whatever cannot be verified."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

from live_memory.answer.citations import forms
from live_memory.answer.citations.files import FileName, Files
from live_memory.answer.citations.forms import Line, Pointer
from live_memory.answer.citations.lines import Citation, Reading, Shown, words_of
from live_memory.answer.citations.missing import Missing
from live_memory.answer.citations.ranges import Numbers
from live_memory.memory.anchors import Anchor
from live_memory.memory.disk import Disk
from live_memory.repo.names import printable

MARK = " (unverified)"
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
        self._shown = Shown(disk, given.code)
        self._named_in_full: set[str] = set()
        self._looks = 0
        self.files = Files(disk.checkout)
        self._missing = Missing(disk, self.files, given.history, given.index_is_whole)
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

        for name in line.names:
            is_a_path = "/" in name.written or name in with_lines
            if len(name.paths) == 1 and is_a_path and name not in joined and not line.is_fenced:
                yield _Edit(name.start, name.end, (_Piece("", name.paths[0]),))

        for suspect in self._missing.claimed_in(line):
            self.unverified.append(suspect.written)
            yield _marking(line.text, suspect.end, suspect.mark)

    def _pointer(self, text: str, pointer: Pointer) -> Iterator[_Edit]:
        for numbers in pointer.numbers:
            around = text[max(0, numbers.start - CLAIM_CHARS) : numbers.end + CLAIM_CHARS]
            claim = words_of(around) - words_of(pointer.name.written)
            reading = self._verify(pointer, numbers, claim)
            if not (reading or numbers.is_certain) and self._is_a_value(pointer, numbers):
                return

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
        number = re.compile(rf"(?<!\d){numbers.span}(?!\d)")
        return any(number.search("\n".join(source.lines)) for source in filter(None, sources))

    def _rewrite(
        self, text: str, pointer: Pointer, numbers: Numbers, reading: Reading | None
    ) -> Iterator[_Edit]:
        name = pointer.name
        path = name.paths[0] if len(name.paths) == 1 else ""
        gets_path = pointer.is_joined or pointer.is_bare
        ranges = [str(numbers.span) if pointer.is_reversed else text[numbers.start : numbers.end]]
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


def _joined(text: str, pointer: Pointer, numbers: Numbers, path: str, ranges: list[str]) -> _Edit:
    """Every range of a list gets the path, so that each can be opened as it stands."""
    name = pointer.name
    pieces = []
    if pointer.is_joined and numbers is pointer.numbers[0]:
        start = min(name.start, numbers.start)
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
