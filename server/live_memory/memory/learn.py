"""Brings what the agent read or edited, and what was asked and answered, into the window."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace

from live_memory.memory import blocks, compact, seen
from live_memory.memory.blocks import Block, Kind
from live_memory.memory.budget import Budget
from live_memory.memory.disk import Disk, Lines, is_held
from live_memory.memory.draft import OUTLINE_SHARE
from live_memory.memory.notes import Note
from live_memory.memory.store import Store
from live_memory.memory.window import Window

# When more was read than fits, the earlier window keeps at least the first share of the low
# watermark, and the new reading gets at least the second.
OLD_SHARE, NEW_SHARE = 0.45, 0.55
MAX_NAMES = 30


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
    observed = seen.code(disk, budget, waiting, superseded, first=())
    _mark_uses(window, disk, observed)
    fresh = _not_held(window, disk, observed)

    if budget.size(window.blocks) + budget.size(fresh) > budget.window:
        target = max(budget.floor - budget.size(fresh), int(budget.floor * OLD_SHARE))
        if budget.size(window.blocks) > target:
            compact.make_room(store, window, disk, budget, target)
        size = budget.size(window.blocks)
        room = min(max(budget.floor - size, int(budget.floor * NEW_SHARE)), budget.window - size)
        observed = seen.code(disk, budget, waiting, superseded, first=relevant())
        fresh = _fitted(disk, _not_held(window, disk, observed), room, budget)

    # Oldest first, so that the end of the window is what the agent did last.
    seen_at = store.reading.learned()
    fresh.sort(key=lambda b: (b.is_code, seen_at.get(b.path, 0), b.path, b.anchor.span))
    _append(window, fresh)
    store.reading.clear_waiting()


def fit(store: Store, window: Window, disk: Disk, budget: Budget) -> None:
    """A window that was filled for a larger model, or by many questions at once."""
    if budget.size(window.blocks) > budget.window:
        compact.make_room(store, window, disk, budget, budget.floor)


def remember(window: Window, disk: Disk, answer: Note, cited: Sequence[Block]) -> None:
    """Append an answer with the code that it cites, as a use of all that it refers to."""
    names = blocks.mentioned(f"{answer.question}\n{answer.text}")
    _mark_referred(window, disk, names, disk.lines_held(block.anchor for block in cited))

    entering = [replace(block, uses=1) for block in _not_held(window, disk, cited)]
    if not answer.is_confined:  # the window goes to whichever provider is next
        introduced = tuple(sorted(names))[:MAX_NAMES] or (answer.label,)
        entering.append(replace(answer.block(), names=introduced))
    _append(window, entering)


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

    for of_file in blocks.by_path(fresh[len(entering) :]).values():
        outline = blocks.outline(disk, of_file)
        cost = budget.size([outline])
        if cost <= room:
            entering.append(outline)
            room -= cost
    return entering


def _mark_uses(window: Window, disk: Disk, observed: Sequence[Block]) -> None:
    """Reading a block again is a use of it, and so is an edit that names what it introduced."""
    edited = "".join(block.text for block in observed if block.kind is Kind.EDITED)
    lines = disk.lines_held(block.anchor for block in observed)
    _mark_referred(window, disk, blocks.mentioned(edited), lines)


def _mark_referred(window: Window, disk: Disk, names: set[str], lines: Lines) -> None:
    referred = []
    for block in window.blocks:
        if names.intersection(block.names):
            referred.append(block)
        elif block.is_code and block.path in lines:
            span = disk.locate(block.anchor)
            if span and not lines[block.path].isdisjoint(span.numbers):
                referred.append(block)
    window.mark_used(referred)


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
