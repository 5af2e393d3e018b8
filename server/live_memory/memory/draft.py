"""A compaction in the making: the steps that need no model, on a copy of the window."""

import re
import time
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace

from live_memory.index.overview import overview
from live_memory.memory import freshness, ledger, window
from live_memory.memory.anchors import Anchor
from live_memory.memory.blocks import Block, Kind, outline
from live_memory.memory.budget import Budget
from live_memory.memory.classes import Standing, leaving_order, standing
from live_memory.memory.state import State

# Shares of the low watermark. Older facts stay searchable in the ledger, and outlined code in the index.
FACT_SHARE = 0.2
OUTLINE_SHARE = 0.15
_MOVABLE = (Kind.CODE, Kind.EDITED, Kind.ANSWER, Kind.NOTICE)


def repository_map(state: State, budget: Budget) -> Block:
    heading = "[map] For orientation only; it may be out of date.\n"
    with state.index.read() as sql:
        text, paths = overview(sql, max(0, int(budget.map * budget.bytes_per_token) - len(heading)))
    if not all(
        path in state.checkout.files for path in paths
    ):  # the index is behind, and may name a refused file
        text, paths = "", []
    return Block(Kind.MAP, f"{heading}{text}\n", tuple(Anchor(path, 0, 0, "") for path in paths))


class Draft:
    def __init__(self, state: State, budget: Budget) -> None:
        self._state, self._budget = state, budget
        with state.store.read():
            self._before = window.load(state.store)
            self._generation = state.store.get("generation", 0)
            self._turn = state.store.turn
        self.blocks = list(self._before)
        self._facts: list[Block] = []
        self._removed: dict[str, int] = {}

    @property
    def size(self) -> int:
        return self._budget.size(self.blocks)

    @property
    def changed(self) -> bool:
        return self.blocks != self._before

    def lossless(self) -> None:
        """Drop superseded versions and code that a later block repeats, and take the indentation out of JSON."""
        held: defaultdict[str, set[int]] = defaultdict(set)
        texts: set[str] = set()
        kept = []
        for block in reversed(self.blocks):
            if (
                block.stale
                or block.kind is Kind.NOTICE
                or (not block.is_code and block.text in texts)
            ):
                continue
            texts.add(block.text)
            if block.is_code:
                lines = self._state.disk.lines_held(block.anchors)[block.path]
                if lines and lines <= held[block.path]:
                    continue
                held[block.path] |= lines
                if block.path.endswith(".json"):
                    block = replace(block, text=re.sub(r"(?m)^(\d+\|)[ \t]+", r"\1", block.text))
            kept.append(block)
        self._step("lossless", kept[::-1])

    def outline_unreferenced(self, target: int) -> None:
        self.outline("unreferenced", self._enough(self._classed(Standing.UNREFERENCED), target))

    def to_distil(self, target: int) -> list[Block]:
        """If the model is needed at all, it takes every closed block too, which spares the next calls."""
        needed = self.next_to_leave(target)
        return list(dict.fromkeys([*needed, *self._classed(Standing.CLOSED)])) if needed else []

    def next_to_leave(self, target: int) -> list[Block]:
        movable = (block for block in self.blocks if block.kind in _MOVABLE)
        return self._enough(
            sorted(movable, key=lambda block: leaving_order(block, self._turn)), target
        )

    def outline(self, step: str, leaving: Sequence[Block], facts: Sequence[Block] = ()) -> None:
        """Replace blocks by outlines and facts. An answer needs neither, as the ledger has it."""
        by_file = defaultdict(list)
        for block in leaving:
            if block.is_code and not block.stale:
                by_file[block.path].append(block)
        gone = {block.id for block in leaving}
        blocks = [
            *(b for b in self.blocks if b.id not in gone),
            *facts,
            *map(outline, by_file.values()),
        ]
        self._facts += facts
        for kind, share in ((Kind.FACT, FACT_SHARE), (Kind.OUTLINE, OUTLINE_SHARE)):
            blocks = self._within(blocks, kind, int(self._budget.floor * share))
        self._step(step, blocks)

    def force(self, target: int) -> None:
        """Fit without a model. Each pass adds outlines, so it may take another."""
        while self.size > target and (leaving := self.next_to_leave(target)):
            self.outline("outlined", leaving)
        for kind in (Kind.OUTLINE, Kind.FACT):
            if self.size > target:  # the window was filled for a larger model
                room = target - self._budget.size(
                    block for block in self.blocks if block.kind is not kind
                )
                self._step("outlined", self._within(self.blocks, kind, room))

    def renew_map(self) -> None:
        """Free in a rewrite. A map that has not changed keeps its place in the cache."""
        fresh = repository_map(self._state, self._budget)
        if [fresh.text] != [block.text for block in self.blocks if block.kind is Kind.MAP]:
            self.blocks = [fresh, *(block for block in self.blocks if block.kind is not Kind.MAP)]

    def commit(self, trigger: str) -> bool:
        """False if the window was rewritten or emptied meanwhile, in which case nothing changes."""
        store = self._state.store
        with store.write():
            if store.get("generation", 0) != self._generation or not self.changed:
                return False
            freshness.note_shown(
                self._state,
                (a.path for b in self.blocks if not b.id for a in b.anchors),
                self._turn,
            )
            window.rewrite(store, self._before, self.blocks)
            for fact in self._facts:
                ledger.add(store, fact)
            store.count("compactions")
            store.count(f"compaction.trigger.{trigger}")
            for step, tokens in self._removed.items():
                store.count(f"compaction.{step}.firings")
                store.count(f"compaction.{step}.tokens_removed", tokens)
            left = Counter(
                standing(block, self._turn) for block in self.blocks if block.kind in _MOVABLE
            )
            store.set(
                "compacted",
                {"at": time.time(), "turn": self._turn, "tokens": self.size, "left": left},
            )
        return True

    def _classed(self, wanted: Standing) -> list[Block]:
        return [
            block
            for block in self.blocks
            if block.kind in _MOVABLE and standing(block, self._turn) is wanted
        ]

    def _step(self, name: str, blocks: list[Block]) -> None:
        if blocks != self.blocks:
            self._removed[name] = self._removed.get(name, 0) + self.size - self._budget.size(blocks)
            self.blocks = blocks

    def _enough(self, candidates: Iterable[Block], target: int) -> list[Block]:
        """The first candidates, until what is left, with the outlines that they leave, is within the target."""
        chosen, excess = [], self.size - target
        for block in candidates:
            if excess <= 0:
                break
            chosen.append(block)
            excess -= self._budget.tokens(block.text) - (
                self._budget.size([outline([block])]) if block.is_code else 0
            )
        return chosen

    def _within(self, blocks: list[Block], kind: Kind, room: int) -> list[Block]:
        """Keep the newest blocks of one kind that fit."""
        kept = []
        for block in reversed(blocks):
            room -= self._budget.tokens(block.text) if block.kind is kind else 0
            if block.kind is not kind or room >= 0:
                kept.append(block)
        return kept[::-1]
