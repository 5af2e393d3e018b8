"""Turns the hooks' pointers into blocks of the code as it is now, widened to whole definitions."""

from collections import defaultdict
from collections.abc import Sequence

from live_memory.boot.inbox import Pointer
from live_memory.core.span import Span
from live_memory.index.parsing.chunks import Chunk
from live_memory.memory import blocks
from live_memory.memory.blocks import Block, Kind
from live_memory.memory.budget import Budget
from live_memory.memory.disk import Disk
from live_memory.repo.checkout import Source

# In windows. More than this could not enter even as outlines.
MOST = 3


def code(
    disk: Disk,
    budget: Budget,
    waiting: Sequence[Pointer],
    superseded: Sequence[Block],
    first: Sequence[str],
) -> list[Block]:
    """The most useful first: the latest file, then those in `first`, then by recency."""
    by_file = defaultdict(list)
    for pointer in waiting:
        by_file[pointer.path].append(pointer)
    favoured = [path for path in first if path in by_file]

    found = []
    size = 0
    for path in dict.fromkeys([waiting[0].path, *favoured, *by_file]):
        source = disk.checkout.try_read(path)
        if not source:
            continue
        changed = {block.anchor.symbol for block in superseded if block.path == path}
        for chunk, kind in _chunks(disk, source, by_file[path], changed - {""}).items():
            block = blocks.code(disk, source, chunk, kind)
            found.append(block)
            size += budget.tokens(block.text)
            if size > MOST * budget.window:
                return found
    return found


def _chunks(
    disk: Disk, source: Source, pointers: Sequence[Pointer], changed: set[str]
) -> dict[Chunk, Kind]:
    found: dict[Chunk, Kind] = {}
    for pointer in sorted(pointers, key=lambda pointer: pointer.kind != "edit"):
        kind = Kind.EDITED if pointer.kind == "edit" else Kind.CODE
        for chunk in _pointed_at(disk, source, pointer):
            found.setdefault(chunk, kind)

    # Later edits may have moved the lines that earlier ones reported.
    if Kind.EDITED in found.values():
        for chunk in disk.chunks(source):
            if chunk.symbol in changed:
                found[chunk] = Kind.EDITED
    return found


def _pointed_at(disk: Disk, source: Source, pointer: Pointer) -> list[Chunk]:
    if not pointer.start:  # a match without a line number
        return []
    last = len(source.lines)
    start = min(pointer.start, last)
    if start < 0:
        start += last + 1
    end = pointer.end or last
    # A deletion may point at the blank line after the definition that it changed.
    return disk.widened(source, Span(start, end)) or disk.widened(source, Span(start - 2, end))
