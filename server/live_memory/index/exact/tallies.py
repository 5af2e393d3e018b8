"""Sums up the places that have a name, quickly enough to do so for hundreds at each question.

A version never changes, so its tally for a name holds for good, in any checkout. The tallies are
stored, and only the versions that are newer than them are searched again.
"""

import hashlib
import sqlite3
from dataclasses import dataclass

from live_memory.index.exact import occurrences
from live_memory.index.exact.occurrences import HASH_RANGE, TALLY
from live_memory.index.storage.shared import SharedIndex

_WORTH_STORING = 20  # versions searched; fewer take less time than a write
_MAX_NAMES = 2000


@dataclass(frozen=True)
class Usage:
    count: int  # of places, each a path with a definition
    digest: str


def usage(index: SharedIndex, name: str) -> Usage:
    # Stored by its hash, since the name may come from a note that is later erased.
    key = hashlib.blake2b(name.encode(), digest_size=12).digest()
    with index.read() as sql:
        searched, tallies = _stored(sql, key)
        (newest,) = sql.execute("SELECT coalesce(max(id), 0) FROM versions").fetchone()
        if searched < newest:
            tallies += occurrences.tally(sql, name, after=searched)
        present = index.present_versions()

    if newest - searched >= _WORTH_STORING:
        index.try_write(lambda sql: _store(sql, key, newest, tallies))

    count = 0
    total = 0
    for version, places, hashed in TALLY.iter_unpack(tallies):
        if version in present:
            count += places
            total += hashed
    return Usage(count, f"{total % HASH_RANGE:016x}")


def _stored(sql: sqlite3.Connection, key: bytes) -> tuple[int, bytes]:
    """The newest version that was searched, and the tallies. A damaged row counts as none."""
    query = """SELECT newest, data FROM tallies WHERE name_hash = ?
        AND typeof(newest) = 'integer' AND typeof(data) = 'blob' AND length(data) % ? = 0"""
    return sql.execute(query, (key, TALLY.size)).fetchone() or (0, b"")


def _store(sql: sqlite3.Connection, key: bytes, newest: int, tallies: bytes) -> None:
    row = sql.execute("INSERT OR REPLACE INTO tallies VALUES (?, ?, ?)", (key, newest, tallies))
    sql.execute("DELETE FROM tallies WHERE rowid <= ? - ?", (row.lastrowid, _MAX_NAMES))
