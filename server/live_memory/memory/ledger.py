"""Facts and past answers, with their sources. They stay searchable after they have left the window."""

from collections.abc import Iterator

from live_memory.index.terms import match_query, terms
from live_memory.memory.anchors import Disk
from live_memory.memory.blocks import Block, Kind
from live_memory.memory.store import Store
from live_memory.memory.window import pack, unpack

# Months of daily use, in a few megabytes.
MAX_NOTES = 3000


def add(store: Store, note: Block) -> None:
    with store.write():
        row = (note.kind.value, note.text, pack(note.anchors), store.turn)
        number = store.run(
            "INSERT INTO notes (kind, text, anchors, born) VALUES (?, ?, ?, ?)", *row
        )
        store.run("INSERT INTO note_terms (rowid, terms) VALUES (?, ?)", number, terms(note.text))
        _delete(store, "id <= ?", number - MAX_NOTES)


def forget_since(store: Store, turn: int) -> None:
    _delete(store, "born >= ?", turn)


def search(store: Store, disk: Disk, question: str) -> Iterator[Block]:
    """The best matches whose sources are as they were. The others are marked, and never come back."""
    if not (query := match_query(question)):
        return
    for number, kind, text, anchors in store.rows(
        "SELECT id, kind, text, anchors FROM note_terms JOIN notes ON id = note_terms.rowid"
        " WHERE note_terms MATCH ? AND NOT stale ORDER BY rank LIMIT 8",
        query,
    ):
        note = Block(Kind(kind), text, unpack(anchors))
        if note.is_current(disk):
            yield note
        else:
            store.run("UPDATE notes SET stale = 1 WHERE id = ?", number)


def _delete(store: Store, condition: str, value: int) -> None:
    store.run(
        f"DELETE FROM note_terms WHERE rowid IN (SELECT id FROM notes WHERE {condition})", value
    )
    store.run(f"DELETE FROM notes WHERE {condition}", value)
