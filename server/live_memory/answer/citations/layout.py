"""What a line takes from those above it: its code block, its table's columns and its heading."""

import bisect
import re
from dataclasses import dataclass

from live_memory.answer.citations.files import FileName

_FENCE = re.compile(r"\s*+(?:```[^`]*|~~~.*)$")
# It has a bullet, or else starts with its line numbers.
_ITEM = re.compile(
    r"(?P<indent>\s*+)(?:(?:[-*+•]|\d{1,3}[.)]) ++|(?=\**(?i:lines? |L)\d|[\d–-]++: ))"
)
_CELL = re.compile(r"(?:\\\||[^|])++")
_LINE_HEADER = re.compile(
    r"[ *`]*+(?:(?:start|end|first|last|at) )?"
    r"(?:line(?:s|\(s\))?(?: (?:nos?\.?|numbers?|ranges?|#))?|ln|location|where)[ *`]*+",
    re.IGNORECASE,
)
_MARKUP = " `*[_"
# Besides the name. A longer line is a heading only if it is marked as one.
_HEADING_CHARS = 60
_NOT_AN_ITEM = -1


@dataclass(frozen=True)
class Cell:
    """One in a column of line numbers."""

    start: int
    end: int
    owner: FileName | None


@dataclass(frozen=True)
class Setting:
    is_fenced: bool = False
    lead_in: str = ""  # the line that introduces its list or its code block
    heading: FileName | None = None  # the file under whose name it is listed
    latest: FileName | None = None  # the file that the text is about by now
    text_start: int = 0  # after its bullet
    line_cells: tuple[Cell, ...] = ()


class Layout:
    """Is given a text's lines in order."""

    def __init__(self) -> None:
        self._is_fenced = False
        self._above = ""  # the latest line of prose
        self._above_list = ""  # the latest that is no item
        self._line_columns: set[int] = set()
        self._headings: list[tuple[int, FileName]] = []  # with their indents, outermost first
        self._latest: FileName | None = None

    def enter(self, line: str, names: list[FileName]) -> Setting:
        is_a_fence = bool(_FENCE.match(line))
        if is_a_fence:
            self._is_fenced = not self._is_fenced
        if "|" not in line:
            self._line_columns = set()

        if self._is_fenced or is_a_fence:
            setting = Setting(self._is_fenced, self._above)
        else:
            setting = self._enter_prose(line, names)

        for name in names:
            if name.paths or ("/" in name.written and not self._is_fenced):
                self._latest = name
        return setting

    def _enter_prose(self, line: str, names: list[FileName]) -> Setting:
        if not line.strip():
            return Setting()
        self._above = line
        if self._line_columns:
            return Setting(latest=self._latest, line_cells=self._line_cells(line, names))
        if "|" in line:
            self._note_columns(line)

        item = _ITEM.match(line)
        if not item:
            self._above_list = line
            if names or line.startswith("#"):
                self._headings.clear()
            self._note_heading(line, names, _NOT_AN_ITEM)
            return Setting(latest=self._latest)

        indent = len(item["indent"])
        while self._headings and self._headings[-1][0] >= indent:
            self._headings.pop()
        heading = self._heading
        if names and _opens(line, item.end(), names[0]):
            self._note_heading(line, names, indent)
        return Setting(False, self._above_list, heading, self._latest, item.end())

    @property
    def _heading(self) -> FileName | None:
        return self._headings[-1][1] if self._headings else None

    def _note_heading(self, line: str, names: list[FileName], indent: int) -> None:
        if len(names) != 1 or not (names[0].paths or "/" in names[0].written):
            return
        text = line.rstrip(" *")
        is_short = len(text) - len(names[0].written) <= _HEADING_CHARS and not text.endswith(".")
        if is_short or text.startswith("#") or text.endswith(":"):
            self._headings.append((indent, names[0]))

    def _note_columns(self, line: str) -> None:
        for column, cell in enumerate(_cells(line)):
            if _LINE_HEADER.fullmatch(cell[0]):
                self._line_columns.add(column)

    def _line_cells(self, line: str, names: list[FileName]) -> tuple[Cell, ...]:
        cells = _cells(line)
        owners = _opening_cells(cells, names)
        if not owners and not self._heading:
            owners = names
        starts = [name.start for name in owners]

        found = []
        for column, cell in enumerate(cells):
            if column in self._line_columns:
                nearest = max(0, bisect.bisect_left(starts, cell.start()) - 1)
                owner = owners[nearest] if owners else self._heading or self._latest
                found.append(Cell(cell.start(), cell.end(), owner))
        return tuple(found)


def _cells(line: str) -> list[re.Match[str]]:
    indent = len(line) - len(line.lstrip())
    return list(_CELL.finditer(line, indent))


def _opening_cells(cells: list[re.Match[str]], names: list[FileName]) -> list[FileName]:
    """A name further into its cell is only a remark."""
    text_starts = {cell.end() - len(cell[0].lstrip(_MARKUP)) for cell in cells}
    return [name for name in names if name.start in text_starts]


def _opens(line: str, start: int, name: FileName) -> bool:
    return line[start : name.start].strip(_MARKUP) in ("", "In")
