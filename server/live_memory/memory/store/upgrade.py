"""Format 1 to format 2: a checkout's notes move to its repository.

The repository commits first and takes each note only once, so the step can be cut off and repeated.
"""

import json
import re
import sqlite3
import time
from dataclasses import replace

from live_memory.core.database import Database
from live_memory.memory import anchors
from live_memory.memory.blocks import Kind
from live_memory.memory.notes import Grounds, Note, Seen
from live_memory.memory.store.notes import Notes
from live_memory.memory.store.packing import BAD_ROW, unpack
from live_memory.repo.masking import mask

# Format 1 kept a note only as the text that the model read.
_NOTE = re.compile(r"\[(?:fact \d+\] |earlier answer \d+\] Q: (.*?)\nA: )(.*)\n", re.DOTALL)
# Its anchor for a claim that any change could make false. That hash cannot be computed any more,
# so such a note is kept, but is never current.
_WHOLE_CHECKOUT = "<the checkout>"


def move_notes(old: sqlite3.Connection, shared: Database, checkout: str) -> None:
    # Notices name notes by their old numbers, so they go, along with what they mark.
    old.execute("DELETE FROM blocks WHERE stale OR kind = 'notice'")
    first_shown = dict(old.execute("SELECT path, turn FROM shown"))
    asked_at = [at for (at,) in old.execute("SELECT at FROM asks ORDER BY id DESC")]
    last_turn = old.execute("SELECT coalesce(max(value + 0), 0) FROM meta WHERE key = 'turn'")
    latest = last_turn.fetchone()[0]

    columns = "kind, CAST(text AS BLOB), CAST(anchors AS BLOB), born"
    rows = old.execute(f"SELECT {columns} FROM notes ORDER BY id").fetchall()
    copies = f"SELECT {columns} FROM blocks WHERE kind IN ('answer', 'fact') ORDER BY id"
    rows += old.execute(copies).fetchall()

    with shared.write():
        for kind, text, packed, born in rows:
            try:
                note = _parsed(kind, text.decode(), packed)
            except BAD_ROW:
                shared.note_damage()
                old.execute("DELETE FROM blocks WHERE CAST(text AS BLOB) = ?", (text,))
                continue
            # Format 1 did not record what was in each prompt, only when a file was first shown.
            shown = {path for path, turn in first_shown.items() if turn <= born}
            seen = {Seen(path, "") for path in shown - note.paths}
            created = _time_of(latest - born, asked_at)
            # Nor where its names were used.
            grounds = replace(note.grounds, unsettled_since=created)
            note = replace(
                note, grounds=grounds, provenance=note.provenance | seen, created=created
            )

            origin = anchors.digest([checkout, text.decode(), packed.decode()])
            block = Notes(shared).adopt(note, origin).block()
            statement = "UPDATE blocks SET text = ?, note = ? WHERE note = 0 AND text = ?"
            old.execute(statement, (block.text, block.note, text.decode()))
    _mask_code_again(old)


def _parsed(kind: str, text: str, packed: bytes) -> Note:
    parts = _NOTE.fullmatch(text)
    if not parts:
        raise ValueError("not a note")
    all_anchors = unpack(json.loads(packed))
    lines = tuple(anchor for anchor in all_anchors if anchor.path != _WHOLE_CHECKOUT)
    grounds = Grounds(lines)
    if len(lines) < len(all_anchors):
        grounds = Grounds(lines, checkout=_WHOLE_CHECKOUT)
    cited = frozenset(Seen(anchor.path, anchor.version) for anchor in lines)
    return Note(Kind(kind), mask(parts[1] or ""), mask(parts[2]), grounds, cited)


def _time_of(turns_ago: int, asked_at: list[float]) -> float:
    """Format 1 dated questions, not notes."""
    if not asked_at:
        return time.time()
    return asked_at[min(max(turns_ago, 0), len(asked_at) - 1)]


def _mask_code_again(old: sqlite3.Connection) -> None:
    """Masking has learned new shapes since this code was stored."""
    query = "SELECT id, CAST(text AS BLOB) FROM blocks WHERE kind IN ('code', 'edited')"
    for number, stored in old.execute(query).fetchall():
        rows = [row.partition("|") for row in stored.decode(errors="replace").split("\n")]
        masked = mask("\n".join(line for _, _, line in rows)).split("\n")
        lines = [label + bar + line for (label, bar, _), line in zip(rows, masked, strict=True)]
        old.execute("UPDATE blocks SET text = ? WHERE id = ?", ("\n".join(lines), number))
