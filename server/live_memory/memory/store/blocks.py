"""The rows of the window."""

import json
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from typing import Any

from live_memory.core.database import Database
from live_memory.memory.blocks import Block, Kind
from live_memory.memory.store.packing import BAD_ROW, pack, unpack

# Text is read as bytes, so that one row that is not UTF-8 costs only itself.
_SELECT = """
    SELECT id, CAST(kind AS BLOB), CAST(text AS BLOB), CAST(anchors AS BLOB), CAST(names AS BLOB),
        born, used, uses, stale, note, section, batch
    FROM blocks ORDER BY section, id
"""
_INSERT = """
    INSERT INTO blocks (section, batch, kind, text, anchors, names, born, used, uses, stale, note)
    VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, 0, ?)
"""


class Blocks:
    def __init__(self, database: Database) -> None:
        self._db = database

    @property
    def turn(self) -> int:
        """The number of the latest question. Blocks age by it."""
        return int(self._db.get("turn", 0))

    def next_turn(self) -> int:
        return self._db.bump("turn")

    @property
    def map_is_partial(self) -> bool:
        """Whether the map was drawn before the index was whole."""
        return bool(self._db.get("map_is_partial"))

    def set_map_is_partial(self, value: bool) -> None:
        self._db.set("map_is_partial", value)

    def load(self) -> list[Block]:
        blocks = []
        for row in self._db.rows(_SELECT):
            try:
                blocks.append(_block(row))
            except BAD_ROW:
                # It may be a notice, without which the blocks above it would pass for current.
                self._db.run("DELETE FROM blocks WHERE id = ? OR stale", row[0])
                self._db.note_damage()
                return self.load()
        return blocks

    def ids(self) -> set[int]:
        return set(self._db.column("SELECT id FROM blocks"))

    def notes(self) -> set[int]:
        """The notes that have a copy here."""
        return set(self._db.column("SELECT note FROM blocks WHERE note"))

    def paths(self) -> set[str]:
        """Every file that a block has named, even one that has left."""
        return set(self._db.column("SELECT path FROM shown"))

    def insert(self, blocks: Sequence[Block], section: int, turn: int) -> list[Block]:
        """As one batch. Returns them as they are stored."""
        stored = []
        with self._db.write() as sql:
            batch = self._db.bump("batch")
            for block in blocks:
                content = (block.text, json.dumps(pack(block.anchors)), json.dumps(block.names))
                ages = (turn, turn, block.uses)
                row = (section, batch, block.kind.value, *content, *ages, block.note)
                number = sql.execute(_INSERT, row).lastrowid or 0
                stored.append(
                    replace(block, id=number, section=section, batch=batch, born=turn, used=turn)
                )
                named = [(anchor.path, turn) for anchor in block.anchors]
                sql.executemany("INSERT OR IGNORE INTO shown VALUES (?, ?)", named)
        return stored

    def update(self, blocks: Iterable[Block]) -> None:
        rows = [(block.text, block.used, block.uses, block.stale, block.id) for block in blocks]
        # Another process may have marked one since it was loaded, and a mark is never taken back.
        statement = (
            "UPDATE blocks SET text = ?, used = ?, uses = ?, stale = max(stale, ?) WHERE id = ?"
        )
        self._db.run_many(statement, rows)

    def mark_used(self, ids: Iterable[int], turn: int) -> None:
        """One use a turn, however many ways the turn refers to a block."""
        statement = (
            "UPDATE blocks SET uses = uses + 1, used = ?2 WHERE id = ?1 AND (used < ?2 OR uses = 0)"
        )
        self._db.run_many(statement, [(number, turn) for number in ids])

    def delete(self, ids: Iterable[int]) -> None:
        self._db.run_each("DELETE FROM blocks WHERE id = ?", ids)

    def erase(self, paths: Collection[str], notes: Collection[int]) -> None:
        """Every block that names one of these files, and every copy of these notes."""
        with self._db.write():
            for block in self.load():
                names_one = any(anchor.path in paths for anchor in block.anchors)
                if names_one or block.note in notes:
                    self.delete([block.id])
            self._db.run_each("DELETE FROM shown WHERE path = ?", paths)
            self._db.owe_scrub()


def _block(row: Any) -> Block:
    number, kind, text, anchors, names, born, used, uses, stale, note, section, batch = row
    block = Block(
        kind=Kind(kind.decode()),
        text=text.decode(),
        anchors=unpack(json.loads(anchors)),
        names=tuple(json.loads(names)),
        born=int(born),
        used=int(used),
        uses=int(uses),
        stale=bool(stale),
        note=int(note),
        id=number,
        section=int(section),
        batch=int(batch),
    )
    if (block.is_code or block.kind is Kind.OUTLINE) and not block.anchors:
        raise ValueError("It does not say which file it is from")
    return block
