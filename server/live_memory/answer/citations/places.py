"""The places that a text points to, where nobody knows what its writer saw."""

import re
from collections.abc import Iterator

from live_memory.answer.citations import forms
from live_memory.answer.citations.files import FileName, Files
from live_memory.answer.citations.forms import Line
from live_memory.answer.citations.lines import Citation, within, words_of
from live_memory.core.span import Span
from live_memory.memory.disk import Disk
from live_memory.repo.checkout import Source

# How many lines below a file's name may still describe it, as a list under a heading does.
NEAR_LINES = 12
MAX_PLACES = 200

_QUOTED = re.compile(r"`([^`\n]{1,200})`|\*\*([^*\n]{1,200})\*\*")


def places_in(disk: Disk, text: str, folder: str = "") -> list[Citation]:
    """Those that exist in allowed files. `folder` is the subfolder in which the writer stood.

    A file that is named without lines gives its definitions that are quoted near the name. If the
    text has nothing more exact for a file, it gives the whole file.
    """
    lines = list(forms.read(text, Files(disk.checkout, folder)))
    places: dict[Citation, None] = {}
    named: dict[str, Source] = {}
    for position, line in enumerate(lines):
        places |= dict.fromkeys(_cited(disk, line))

        with_lines = {pointer.name for pointer in line.pointers}
        quoted = _quoted_near(lines, position) if line.names else set()
        for name in line.names:
            source = None if name in with_lines else _source(disk, name)
            if source and source.lines and len(named) < MAX_PLACES:
                named[source.path] = source
                places |= dict.fromkeys(_definitions(disk, source, quoted))
        if len(places) >= MAX_PLACES:
            break

    exact = {place.source.path for place in places}
    for path, source in named.items():
        if path not in exact:
            places[Citation(source, Span(1, len(source.lines)))] = None
    return list(places)[:MAX_PLACES]


def _cited(disk: Disk, line: Line) -> Iterator[Citation]:
    for pointer in line.pointers:
        source = _source(disk, pointer.name)
        for numbers in pointer.numbers:
            if source and (span := within(source, numbers.span)):
                yield Citation(source, span)


def _source(disk: Disk, name: FileName) -> Source | None:
    return disk.checkout.try_read(name.paths[0]) if len(name.paths) == 1 else None


def _quoted_near(lines: list[Line], position: int) -> set[str]:
    """In this line, and in those below it until another file is named."""
    near = [_without_names(lines[position])]
    for line in lines[position + 1 : position + 1 + NEAR_LINES]:
        if line.names:
            break
        near.append(line.text)

    quoted: set[str] = set()
    for found in _QUOTED.finditer("\n".join(near)):
        quoted |= words_of(found[1] or found[2])
    return quoted


def _without_names(line: Line) -> str:
    """`src/cart.py` does not quote a function `cart`."""
    parts = []
    position = 0
    for name in line.names:
        parts.append(line.text[position : name.start])
        position = name.end
    return " ".join([*parts, line.text[position:]])


def _definitions(disk: Disk, source: Source, names: set[str]) -> Iterator[Citation]:
    for chunk in disk.chunks(source):
        for defined in chunk.definitions:
            if defined.name in names:
                yield Citation(source, defined.span)
