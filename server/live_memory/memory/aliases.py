"""Imports that give a thing another name, in the forms that the common languages have."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from live_memory.core.span import Span
from live_memory.index.exact.use_kinds import UseKind, kind_of_use
from live_memory.memory.anchors import Anchor
from live_memory.memory.disk import Disk

# Imports stand at the top.
HEAD_LINES = 200
MAX_LINE_CHARS = 300

_IN_IMPORTS = (
    re.compile(r"(?<!\w)(?P<original>\w+|\*) as (?P<alias>\w+)"),
    re.compile(r"^\s*using (?P<alias>\w+) = (?:\w+\.)*(?P<original>\w+)"),
    re.compile(r"""^\s*(?:import )?(?P<alias>(?!import|from)\w+) (?:from )?["'](?P<original>)"""),
)
_REQUIRED = re.compile(r"\{[^{}]{0,2000}\}\s*=\s*require\(")
_RENAMED = re.compile(r"(?<!\w)(?P<original>\w+)\s*:\s*(?P<alias>\w+)")


@dataclass(frozen=True)
class _Alias:
    name: str
    original: str  # empty for a whole module
    line: int


def behind(disk: Disk, used: Mapping[str, str]) -> tuple[list[Anchor], dict[str, str]]:
    """`used` has names with their files. Returns the lines that rename, and the names behind."""
    anchors = []
    originals = {}
    for path in dict.fromkeys(used.values()):
        source = disk.checkout.try_read(path)
        if not source:
            continue
        head = [line[:MAX_LINE_CHARS] for line in source.lines[:HEAD_LINES]]
        for alias in (*_imported(head), *_required(head)):
            if alias.name in used:
                anchors.append(disk.anchor(source, Span(alias.line, alias.line)))
                if alias.original.isidentifier():
                    originals[alias.original] = path
    return anchors, originals


def _imported(lines: Sequence[str]) -> Iterator[_Alias]:
    for position, line in enumerate(lines):
        for form in _IN_IMPORTS:
            for found in form.finditer(line):
                if kind_of_use(lines, position, *found.span("alias")) is UseKind.IMPORT:
                    yield _Alias(found["alias"], found["original"], position + 1)


def _required(lines: Sequence[str]) -> Iterator[_Alias]:
    """As in `const {original: alias} = require(…)`, which may take several lines."""
    text = "\n".join(lines)
    for statement in _REQUIRED.finditer(text):
        for found in _RENAMED.finditer(text, *statement.span()):
            line = text.count("\n", 0, found.start()) + 1
            yield _Alias(found["alias"], found["original"], line)
