"""The window in the store. Between compactions it only grows, so each prompt starts with the one before."""

import functools
import itertools
import json
from collections.abc import Iterable, Sequence
from dataclasses import astuple, dataclass

from live_memory.memory.anchors import Anchor
from live_memory.memory.blocks import Block, Kind, render
from live_memory.memory.store import Store

# A compaction puts these at the front. Everything else is appended to the last section.
_SECTIONS = {Kind.MAP: 0, Kind.FACT: 1, Kind.OUTLINE: 2}
_LAST_SECTION = 3


@dataclass(frozen=True)
class Prefix:
    """The cached part of a prompt."""

    parts: tuple[str, ...]
    marks: tuple[int, ...]


def pack(anchors: Iterable[Anchor]) -> str:
    return json.dumps([astuple(anchor) for anchor in anchors])


@functools.lru_cache(maxsize=2000)  # one question loads the window several times
def unpack(text: str) -> tuple[Anchor, ...]:
    return tuple(Anchor(*fields) for fields in json.loads(text))


def load(store: Store) -> list[Block]:
    rows = store.rows(
        "SELECT kind, text, anchors, names, born, used, uses, stale, id, batch FROM blocks ORDER BY section, id"
    )
    return [
        Block(
            Kind(kind),
            text,
            unpack(anchors),
            tuple(json.loads(names)),
            born,
            used,
            uses,
            bool(stale),
            *place,
        )
        for kind, text, anchors, names, born, used, uses, stale, *place in rows
    ]


def append(store: Store, blocks: Sequence[Block]) -> None:
    if blocks:
        _insert(store, blocks, _LAST_SECTION)


def rewrite(store: Store, before: Sequence[Block], after: Sequence[Block]) -> None:
    """Turn `before` into `after`, and leave alone whatever has been appended since `before` was loaded."""
    kept = {block.id for block in after}
    with store.write() as sql:
        sql.executemany(
            "DELETE FROM blocks WHERE id = ?",
            [(block.id,) for block in before if block.id not in kept],
        )
        texts = [(block.text, block.id, block.text) for block in after if block.id]
        sql.executemany("UPDATE blocks SET text = ? WHERE id = ? AND text != ?", texts)
        for kind, section in _SECTIONS.items():
            _insert(
                store, [block for block in after if not block.id and block.kind is kind], section
            )
        store.bump("generation")


def mark_stale(store: Store, blocks: Iterable[Block]) -> None:
    with store.write() as sql:
        sql.executemany(
            "UPDATE blocks SET stale = 1 WHERE id = ?", [(block.id,) for block in blocks]
        )


def mark_used(store: Store, blocks: Iterable[Block], turn: int) -> None:
    """One use a turn, however many ways the turn refers to the block."""
    with store.write() as sql:
        rows = [(turn, block.id, turn) for block in blocks]
        sql.executemany(
            "UPDATE blocks SET uses = uses + 1, used = ? WHERE id = ? AND (used < ? OR uses = 0)",
            rows,
        )


def prefix(blocks: Sequence[Block], sent_before: int) -> Prefix:
    """One part for each batch, with cache marks after the map, at the end last sent, and at the end."""
    groups = [list(group) for _, group in itertools.groupby(blocks, key=lambda block: block.batch)]
    marks = {len(groups) - 1} | {
        i for i, g in enumerate(groups) if g[0].kind is Kind.MAP or g[0].batch == sent_before
    }
    return Prefix(tuple(map(render, groups)), tuple(sorted(marks - {-1})))


def _insert(store: Store, blocks: Sequence[Block], section: int) -> None:
    with store.write() as sql:
        batch, turn = store.bump("batch"), store.turn
        sql.executemany(
            "INSERT INTO blocks (section, batch, kind, text, anchors, names, born, used, uses, stale)"
            " VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, 0)",
            [
                (
                    section,
                    batch,
                    b.kind.value,
                    b.text,
                    pack(b.anchors),
                    json.dumps(b.names),
                    turn,
                    turn,
                    b.uses,
                )
                for b in blocks
            ],
        )
