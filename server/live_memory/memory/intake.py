"""Brings the code that the agent read or edited, and that answers cite, into the window."""

from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace

from live_memory.boot.inbox import Pointer
from live_memory.core.span import Span
from live_memory.index.parsing.chunks import Chunk
from live_memory.memory import blocks, compaction
from live_memory.memory.blocks import Block, Kind
from live_memory.memory.budget import Budget
from live_memory.memory.compaction import OUTLINE_SHARE
from live_memory.memory.disk import Anchor, Disk, Lines, is_held
from live_memory.memory.notes import Note
from live_memory.memory.stores import Store
from live_memory.memory.window import Window
from live_memory.repo.checkout import Source

# When more was read than fits, the earlier window keeps at least the first share of the low
# watermark, and the new reading gets at least the second.
OLD_SHARE, NEW_SHARE = 0.45, 0.55
MAX_NAMES = 30
# In windows. More reading than this could not enter even as outlines.
MOST_READ = 3


def absorb(
    store: Store,
    window: Window,
    disk: Disk,
    budget: Budget,
    superseded: Sequence[Block],
    relevant: Callable[[], Sequence[str]],
) -> None:
    """Append the waiting observations. If they do not fit, the most useful enter in full.

    `relevant` gives the files that match the question. It costs a search, so it is asked only then.
    """
    waiting = store.reading.waiting()
    if not waiting:
        return
    observed = _observed_code(disk, budget, waiting, superseded, first=())
    _mark_uses(window, disk, observed)
    fresh = _not_held(window, disk, observed)

    if budget.size(window.blocks) + budget.size(fresh) > budget.window:
        target = max(budget.floor - budget.size(fresh), int(budget.floor * OLD_SHARE))
        if budget.size(window.blocks) > target:
            compaction.make_room(store, window, disk, budget, target)
        size = budget.size(window.blocks)
        room = min(max(budget.floor - size, int(budget.floor * NEW_SHARE)), budget.window - size)
        observed = _observed_code(disk, budget, waiting, superseded, first=relevant())
        fresh = _fitted(disk, _not_held(window, disk, observed), room, budget)

    # Oldest first, so that the end of the window is what the agent did last.
    seen_at = store.reading.learned()
    fresh.sort(key=lambda b: (b.is_code, seen_at.get(b.path, 0), b.path, b.anchor.span))
    _append(window, fresh)
    store.reading.clear_waiting()


def fit(store: Store, window: Window, disk: Disk, budget: Budget) -> None:
    """A window that was filled for a larger model, or by many questions at once."""
    if budget.size(window.blocks) > budget.window:
        compaction.make_room(store, window, disk, budget, budget.floor)


def refer(window: Window, disk: Disk, said: str, cited: Sequence[Anchor]) -> None:
    """Count a use of all that a question and its answer name or cite."""
    _mark_referred(window, blocks.mentioned(said), disk.lines_held(cited))


def remember(window: Window, disk: Disk, answer: Note, code: Sequence[Block]) -> None:
    """Append the code that a note cites, and mark it, so that it can leave without a summary."""
    _append(window, [replace(block, uses=1) for block in _not_held(window, disk, code)])
    lines = disk.lines_held(answer.cited)
    window.mark_cited([block for block in window.blocks if _overlaps(block, lines)])


def mark_named(window: Window, paths: Collection[str]) -> None:
    """A question that names a file refers to all that the window has of it."""
    window.mark_used(block for block in window.blocks if block.is_code and block.path in paths)


def _not_held(window: Window, disk: Disk, candidates: Sequence[Block]) -> list[Block]:
    paths = {block.path for block in candidates}
    held = disk.lines_held(a for a in blocks.live_code(window.blocks) if a.path in paths)
    missing = []
    for block in dict.fromkeys(candidates):
        source = disk.checkout.try_read(block.path)
        if not source or source.digest != block.anchor.version:
            continue
        if not is_held(source, block.anchor.span, held[block.path]):
            missing.append(block)
    return missing


def _fitted(disk: Disk, fresh: Sequence[Block], room: int, budget: Budget) -> list[Block]:
    """In order of usefulness: whole while there is room, then as outlines."""
    if budget.size(fresh) <= room:
        return list(fresh)
    for_outlines = min(room // 4, int(budget.floor * OUTLINE_SHARE))

    entering: list[Block] = []
    for block in fresh:
        cost = budget.size([*entering[-1:], block]) - budget.size(entering[-1:]) + 1
        if cost > room - for_outlines:
            break
        entering.append(block)
        room -= cost

    rest = blocks.by_path(fresh[len(entering) :])
    outlines = [blocks.outline(disk, of_file) for of_file in rest.values()]
    return entering + budget.fitting(outlines, room)


def _mark_uses(window: Window, disk: Disk, observed: Sequence[Block]) -> None:
    """Reading a block again is a use of it, and so is an edit that names what it introduced."""
    edited = "".join(block.text for block in observed if block.kind is Kind.EDITED)
    lines = disk.lines_held(block.anchor for block in observed)
    _mark_referred(window, blocks.mentioned(edited), lines)


def _mark_referred(window: Window, names: set[str], lines: Lines) -> None:
    referred = []
    for block in window.blocks:
        if names.intersection(block.names) or _overlaps(block, lines):
            referred.append(block)
    window.mark_used(referred)


def _overlaps(block: Block, lines: Lines) -> bool:
    if not block.is_code or block.stale:
        return False
    return not lines[block.path].isdisjoint(block.anchor.span.numbers)


def _append(window: Window, fresh: Sequence[Block]) -> None:
    """A code block introduces what it defines, and the identifiers that no block before it had."""
    known: set[str] = set()
    for block in window.blocks:
        if not block.stale:
            known.update(block.names)

    entering = []
    for block in fresh:
        if block.is_code:
            new = sorted(blocks.identifiers(block.text) - known - set(block.names))
            block = replace(block, names=(*block.names, *new)[:MAX_NAMES])
            known.update(block.names)
        if block.kind is Kind.EDITED:
            block = replace(block, uses=1)
        entering.append(block)
    window.append(entering)


def _observed_code(
    disk: Disk,
    budget: Budget,
    waiting: Sequence[Pointer],
    superseded: Sequence[Block],
    first: Sequence[str],
) -> list[Block]:
    """The code that the hooks pointed to, as it is now and widened to whole definitions.

    The most useful comes first: the latest file, then those in `first`, then by recency.
    """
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
        earlier = [block.anchor for block in superseded if block.path == path]
        changed = {anchor.symbol for anchor in earlier if disk.locate(anchor) is None}
        for chunk, kind in _chunks(disk, source, by_file[path], changed - {""}).items():
            block = blocks.code(disk, source, chunk, kind)
            found.append(block)
            size += budget.tokens(block.text)
            if size > MOST_READ * budget.window:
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
    end = pointer.end or last
    # A deletion may point at the blank line after the definition that it changed.
    return disk.widened(source, Span(start, end)) or disk.widened(source, Span(start - 2, end))
