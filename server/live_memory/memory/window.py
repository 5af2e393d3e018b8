"""The window. Between compactions it only grows, so each prompt starts with the one before."""

import itertools
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from live_memory.memory.blocks import Block, Kind, render
from live_memory.memory.store.blocks import Blocks

# A compaction puts these at the front. Everything else is appended to the last section.
_SECTIONS = {Kind.MAP: 0, Kind.FACT: 1, Kind.OUTLINE: 2}
_LAST_SECTION = 3


class Window:
    """The blocks as they were loaded once. Each change is made here and in the store."""

    def __init__(self, rows: Blocks, blocks: Sequence[Block], turn: int) -> None:
        self._rows = rows
        self.blocks = tuple(blocks)
        self.turn = turn

    def append(self, blocks: Sequence[Block]) -> None:
        if blocks:
            self.blocks += tuple(self._rows.insert(blocks, _LAST_SECTION, self.turn))

    def rewrite(self, after: Sequence[Block]) -> None:
        """What another process has appended since the window was loaded stays."""
        before = {block.id: block for block in self.blocks}
        kept = [block for block in after if block.id]
        self._rows.delete(before.keys() - {block.id for block in kept})
        self._rows.update(block for block in kept if block != before[block.id])

        for kind, section in _SECTIONS.items():
            if new := [block for block in after if not block.id and block.kind is kind]:
                kept += self._rows.insert(new, section, self.turn)
        self.blocks = tuple(sorted(kept, key=lambda block: (block.section, block.id)))

    def was_rewritten_elsewhere(self) -> bool:
        return not {block.id for block in self.blocks} <= self._rows.ids()

    def mark_stale(self, blocks: Iterable[Block]) -> None:
        marked = [replace(block, stale=True) for block in blocks]
        self._rows.update(marked)
        self._exchange(marked)

    def mark_used(self, blocks: Iterable[Block]) -> None:
        first_use = [block for block in blocks if block.used < self.turn or not block.uses]
        self._rows.mark_used([block.id for block in first_use], self.turn)
        self._exchange(replace(block, used=self.turn, uses=block.uses + 1) for block in first_use)

    def _exchange(self, changed: Iterable[Block]) -> None:
        by_id = {block.id: block for block in changed}
        self.blocks = tuple(by_id.get(block.id, block) for block in self.blocks)


@dataclass(frozen=True)
class Prefix:
    """The cached part of a prompt."""

    parts: tuple[str, ...]
    marks: tuple[int, ...]


def prefix(blocks: Sequence[Block], last_sent_batch: int = 0) -> Prefix:
    """One part for each batch. Cache marks follow the map, the end last sent, and the end."""
    batches = [list(group) for _, group in itertools.groupby(blocks, lambda block: block.batch)]
    marks = []
    for number, batch in enumerate(batches):
        is_last = number == len(batches) - 1
        if is_last or batch[0].kind is Kind.MAP or batch[0].batch == last_sent_batch:
            marks.append(number)
    return Prefix(tuple(map(render, batches)), tuple(marks))
