"""Finds the sections of documents and notebooks."""

import re
from collections.abc import Iterator, Sequence

_FENCE = re.compile(r" {0,3}(`{3,}|~{3,})")
_HASHES = re.compile(r" {0,3}#{1,6}[ \t]+(\S.*)")
_RULE = re.compile(r"([=\-~^\"'`#*+])\1{2,}\s*")
_CELL = re.compile(r"# %% (cell \d+)")
_MAX_TITLE = 120


def headings(path: str, lines: Sequence[str]) -> list[tuple[int, str]]:
    """The first line (1-based) and the title of each section; none for a file that is not a document."""
    name = path.lower()
    if name.endswith((".md", ".mdx", ".markdown")):
        return list(_markdown(lines))
    if name.endswith((".rst", ".txt")):
        return list(_restructured(lines))
    if name.endswith(".ipynb"):
        return [
            (number, cell[1]) for number, line in enumerate(lines, 1) if (cell := _CELL.match(line))
        ]
    return []


def _markdown(lines: Sequence[str]) -> Iterator[tuple[int, str]]:
    fence = ""
    for index, line in enumerate(lines):
        marker = _FENCE.match(line)
        if fence:
            if marker and marker[1].startswith(fence) and not line[marker.end() :].strip():
                fence = ""
        elif marker and "`" not in line[marker.end() :]:
            fence = marker[1]
        elif heading := _HASHES.match(line):
            yield index + 1, re.sub(r"\s#+$", "", heading[1][:_MAX_TITLE].rstrip()).rstrip()
        elif (
            line.startswith(("===", "---"))
            and _underlines(lines, index)
            and _blank(lines, index - 2)
        ):
            yield index, lines[index - 1].strip()


def _restructured(lines: Sequence[str]) -> Iterator[tuple[int, str]]:
    for index, line in enumerate(lines):
        if _underlines(lines, index):
            if _blank(lines, index - 2):
                yield index, lines[index - 1].strip()
            elif lines[index - 2] == line and _blank(lines, index - 3):
                yield index - 1, lines[index - 1].strip()


def _blank(lines: Sequence[str], index: int) -> bool:
    return index < 0 or not lines[index].strip()


def _underlines(lines: Sequence[str], index: int) -> bool:
    if not _RULE.fullmatch(lines[index]) or _blank(lines, index - 1):
        return False
    return len(lines[index - 1]) <= _MAX_TITLE and not _RULE.fullmatch(lines[index - 1])
