"""A compaction in the making: the steps that need no model, on a copy of the window."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from enum import StrEnum

from live_memory.index.search.overview import repository_map
from live_memory.memory import blocks
from live_memory.memory.anchors import Anchor
from live_memory.memory.blocks import Block, Kind
from live_memory.memory.budget import Budget
from live_memory.memory.classes import Standing, leaving_order, standing
from live_memory.memory.disk import Disk, Lines
from live_memory.memory.store.statistics import Compacted, Statistics
from live_memory.memory.window import Window

# Shares of the low watermark. Older facts stay among the notes, and outlined code in the index.
FACT_SHARE = 0.2
OUTLINE_SHARE = 0.15
# Of the window. Less code than this shrinks to outlines, and search finds it again.
WORTH_A_CALL = 0.15
_MOVABLE = (Kind.CODE, Kind.EDITED, Kind.ANSWER, Kind.NOTICE)
_MAP_HEADING = "[map] For orientation only; it may be out of date.\n"


class Step(StrEnum):
    LOSSLESS = "lossless"
    UNREFERENCED = "unreferenced"
    DISTILLED = "distilled"
    OUTLINED = "outlined"


def draw_map(disk: Disk, budget: Budget) -> Block:
    room = int(budget.map * budget.bytes_per_token) - len(_MAP_HEADING)
    text, paths = repository_map(disk.index, disk.checkout, max(0, room))
    return Block(Kind.MAP, f"{_MAP_HEADING}{text}\n", tuple(map(Anchor, paths)))


class Draft:
    def __init__(self, window: Window, disk: Disk, budget: Budget) -> None:
        self._window = window
        self._disk = disk
        self._budget = budget
        self._turn = window.turn
        self._removed: Counter[str] = Counter()
        self.blocks = list(window.blocks)

    @property
    def size(self) -> int:
        return self._budget.size(self.blocks)

    @property
    def changed(self) -> bool:
        return tuple(self.blocks) != self._window.blocks

    def lossless(self) -> None:
        """Drop superseded and repeated blocks, and take the indentation out of JSON."""
        held: Lines = defaultdict(set)
        texts: set[str] = set()
        kept = []
        for block in reversed(self.blocks):
            if block.stale or block.kind is Kind.NOTICE:
                continue
            if not block.is_code:
                if block.text not in texts:
                    kept.append(block)
                texts.add(block.text)
                continue

            lines = self._disk.lines_held(block.anchors)[block.path]
            if not lines or not lines <= held[block.path]:
                kept.append(_unindented(block))
            held[block.path] |= lines
        self._step(Step.LOSSLESS, kept[::-1])

    def outline_unreferenced(self, target: int) -> None:
        self.outline(Step.UNREFERENCED, self._enough(self._classed(Standing.UNREFERENCED), target))

    def to_distil(self, target: int) -> list[Block]:
        """What has to leave and is worth a model call, with every closed block besides."""
        needed = self.next_to_leave(target)
        if not needed:
            return []
        leaving = dict.fromkeys([*needed, *self._classed(Standing.CLOSED)])
        return self._unaccounted(leaving)

    def next_to_leave(self, target: int) -> list[Block]:
        in_order = sorted(self._movable(), key=lambda block: leaving_order(block, self._turn))
        return self._enough(in_order, target)

    def outline(self, step: Step, leaving: Sequence[Block], facts: Sequence[Block] = ()) -> None:
        """Replace blocks by outlines and facts. An answer needs neither, as it is a note."""
        gone = {block.id for block in leaving}
        code = blocks.by_path(block for block in leaving if block.is_code and not block.stale)
        after = [block for block in self.blocks if block.id not in gone]
        after += facts
        after += [blocks.outline(self._disk, of_file) for of_file in code.values()]
        for kind, share in ((Kind.FACT, FACT_SHARE), (Kind.OUTLINE, OUTLINE_SHARE)):
            after = self._within(after, kind, int(self._budget.floor * share))
        self._step(step, after)

    def force(self, target: int) -> None:
        """Fit without a model. Each pass adds outlines, so it may take another."""
        while leaving := self.next_to_leave(target):
            self.outline(Step.OUTLINED, leaving)
        for kind in (Kind.OUTLINE, Kind.FACT):
            if self.size > target:  # the window was filled for a larger model
                others = self._budget.size(b for b in self.blocks if b.kind is not kind)
                self._step(Step.OUTLINED, self._within(self.blocks, kind, target - others))

    def renew_map(self) -> None:
        """Free in a rewrite. A map that has not changed keeps its place in the cache."""
        fresh = draw_map(self._disk, self._budget)
        if not any(block.text == fresh.text for block in self.blocks):
            self.blocks = [fresh, *(block for block in self.blocks if block.kind is not Kind.MAP)]

    def commit(self, statistics: Statistics, trigger: str) -> None:
        """Call inside a transaction. It yields to a rewrite that another process made first."""
        if not self.changed or self._window.was_rewritten_elsewhere():
            return
        self._window.rewrite(self.blocks)
        left = Counter(standing(block, self._turn).value for block in self._movable())
        statistics.add_compaction(trigger, self._removed, Compacted(self._turn, self.size, left))

    def _unaccounted(self, leaving: Iterable[Block]) -> list[Block]:
        """The code that no answer cites, if there is enough of it.

        Cited code has a note that says what it does, and a trail that leads back to it.
        """
        sources: list[Anchor] = []
        for block in self._window.blocks:
            if block.kind is Kind.ANSWER:
                sources += block.anchors
        cited = self._disk.lines_held(sources)

        uncited = []
        for block in leaving:
            span = self._disk.locate(block.anchor) if block.is_code else None
            if span and cited[block.path].isdisjoint(span.numbers):
                uncited.append(block)
        if self._budget.size(uncited) < WORTH_A_CALL * self._budget.window:
            return []
        return uncited

    def _movable(self) -> list[Block]:
        return [block for block in self.blocks if block.kind in _MOVABLE]

    def _classed(self, wanted: Standing) -> list[Block]:
        return [block for block in self._movable() if standing(block, self._turn) is wanted]

    def _step(self, step: Step, after: list[Block]) -> None:
        if after != self.blocks:
            self._removed[step] += self.size - self._budget.size(after)
            self.blocks = after

    def _enough(self, candidates: Iterable[Block], target: int) -> list[Block]:
        """The first candidates, until the rest, with the outlines that they leave, fits."""
        chosen = []
        excess = self.size - target
        for block in candidates:
            if excess <= 0:
                break
            chosen.append(block)
            excess -= self._budget.tokens(block.text)
            if block.is_code:
                excess += self._budget.size([blocks.outline(self._disk, [block])])
        return chosen

    def _within(self, present: list[Block], kind: Kind, room: int) -> list[Block]:
        """Keep the newest blocks of one kind that fit."""
        kept = []
        for block in reversed(present):
            if block.kind is kind:
                room -= self._budget.tokens(block.text)
            if block.kind is not kind or room >= 0:
                kept.append(block)
        return kept[::-1]


def _unindented(block: Block) -> Block:
    if not block.path.endswith(".json"):
        return block
    return replace(block, text=re.sub(r"(?m)^(\d+\|)[ \t]+", r"\1", block.text))
