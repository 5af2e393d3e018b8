"""The rows of a repository's notes."""

import functools
import json
import time
from collections.abc import Collection, Iterable
from dataclasses import replace
from typing import Any

from live_memory.core.database import Database
from live_memory.index.terms import match_query, terms
from live_memory.memory.blocks import Kind
from live_memory.memory.notes import Grounds, Note, Seen
from live_memory.memory.store.packing import BAD_ROW, pack, unpack

# Months of daily use, in some megabytes.
MAX_NOTES = 3000

# Text is read as bytes, so that one row that is not UTF-8 costs only itself.
_SELECT = """
    SELECT id, CAST(kind AS BLOB), CAST(question AS BLOB), CAST(text AS BLOB),
        CAST(grounds AS BLOB), CAST(provenance AS BLOB), is_confined, created
    FROM notes
"""


class Notes:
    def __init__(self, database: Database) -> None:
        self._db = database

    def add(self, note: Note) -> Note:
        """Returns it as it is stored."""
        with self._db.write():
            stored = self._insert(replace(note, created=time.time()), origin=None)
            self._drop_oldest()
        return stored

    def adopt(self, note: Note, origin: str) -> Note:
        """Takes in a note of an older store, once however often it is offered."""
        for number in self._db.column("SELECT id FROM notes WHERE origin = ?", origin):
            return replace(note, id=number)
        return self._insert(note, origin)

    def settle(self, number: int, grounds: Grounds, added: Collection[Seen]) -> None:
        with self._db.write():
            for note in self.get([number]).values():
                row = (_packed(grounds), json.dumps(sorted({*note.provenance, *added})), number)
                self._db.run("UPDATE notes SET grounds = ?, provenance = ? WHERE id = ?", *row)
                self._db.run_each("INSERT OR IGNORE INTO paths VALUES (?)", dict(added))

    def get(self, ids: Collection[int]) -> dict[int, Note]:
        return {note.id: note for note in self._load(f"WHERE id IN ({_listed(ids)})")}

    def existing(self, ids: Collection[int]) -> set[int]:
        return set(self._db.column(f"SELECT id FROM notes WHERE id IN ({_listed(ids)})"))

    def all(self) -> list[Note]:
        """The newest first."""
        return self._load("ORDER BY created DESC, id DESC")

    def search(self, words: str, limit: int) -> list[Note]:
        """The best match first."""
        expression = match_query(words)
        if not expression:
            return []
        query = "SELECT rowid FROM note_terms WHERE note_terms MATCH ? ORDER BY rank LIMIT ?"
        ids = self._db.column(query, expression, limit)
        found = self.get(ids)
        return [found[number] for number in ids if number in found]

    def paths(self) -> set[str]:
        """Every file that a note or a trail has named."""
        return set(self._db.column("SELECT path FROM paths"))

    def delete(self, ids: Collection[int]) -> None:
        self._db.run_each("DELETE FROM note_terms WHERE rowid = ?", ids)
        self._db.run_each("DELETE FROM notes WHERE id = ?", ids)

    def _insert(self, note: Note, origin: str | None) -> Note:
        content = (note.kind.value, note.question, note.text, _packed(note.grounds))
        facts = (json.dumps(sorted(note.provenance)), note.is_confined, note.created, origin)
        statement = "INSERT INTO notes VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?)"
        number = self._db.run(statement, *content, *facts)
        searchable = terms(f"{note.question}\n{note.text}")
        self._db.run("INSERT INTO note_terms (rowid, terms) VALUES (?, ?)", number, searchable)
        self._db.run_each("INSERT OR IGNORE INTO paths VALUES (?)", note.paths)
        return replace(note, id=number)

    def _drop_oldest(self) -> None:
        """Notes from older stores may exceed the limit together, so each new one drops only two."""
        excess = self._db.column("SELECT count(*) FROM notes")[0] - MAX_NOTES
        if excess > 0:
            query = "SELECT id FROM notes ORDER BY created, id LIMIT ?"
            self.delete(self._db.column(query, min(excess, 2)))

    def _load(self, clause: str) -> list[Note]:
        notes = []
        for row in self._db.rows(f"{_SELECT} {clause}"):
            try:
                notes.append(_note(row))
            except BAD_ROW:
                self.delete([row[0]])
                self._db.note_damage()
        return notes


def _listed(ids: Iterable[int]) -> str:
    return ",".join(map(str, ids))


def _packed(grounds: Grounds) -> str:
    return json.dumps(
        [pack(grounds.anchors), grounds.uses, grounds.checkout, grounds.unsettled_since]
    )


# Each ask reads the notes in the window again, and one may name hundreds of files.
@functools.lru_cache(maxsize=128)
def _note(row: Any) -> Note:
    number, kind, question, text, grounds, provenance, is_confined, created = row
    anchors, uses, checkout, unsettled_since = json.loads(grounds)
    return Note(
        kind=Kind(kind.decode()),
        question=question.decode(),
        text=text.decode(),
        grounds=Grounds(unpack(anchors), dict(uses), str(checkout), float(unsettled_since)),
        provenance=frozenset(Seen(*map(str, seen)) for seen in json.loads(provenance)),
        is_confined=bool(is_confined),
        id=number,
        created=float(created),
    )
