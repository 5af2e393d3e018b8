"""Stores, loads and removes versions, and records which of them a checkout has."""

import sqlite3
import time
from collections.abc import Iterable

from live_memory.index.parsing.chunks import Chunk
from live_memory.index.storage import entries
from live_memory.index.storage.entries import Prepared
from live_memory.index.storage.tables import FILE_SHIFT, chunk_ids

# Of one path, beside the versions that checkouts have now: enough for a few branches and an undo.
MAX_LEFT_VERSIONS = 4
_POSITION = (1 << FILE_SHIFT) - 1  # the bits of an id that count within its version


def find(db: sqlite3.Connection, path: str, digest: str) -> int | None:
    """The id of this content of this path, if it is stored."""
    query = "SELECT id FROM versions WHERE path = ? AND digest = ?"
    row = db.execute(query, (path, digest)).fetchone()
    return int(row[0]) if row else None


def add(db: sqlite3.Connection, path: str, digest: str, prepared: Prepared) -> int:
    """Store a version, unless another process has, and return its id."""
    known = find(db, path, digest)
    if known is not None:
        return known

    described = (path, digest, prepared.kind.value, prepared.lines, prepared.main)
    version = db.execute(
        """INSERT INTO versions(
            path, digest, kind, lines, main, is_thin, parser_failed, mask_marks
        ) VALUES (?, ?, ?, ?, ?, ?, ?, ?)""",
        (*described, prepared.is_thin, prepared.parser_failed, prepared.mask_marks),
    ).lastrowid
    assert version is not None

    db.executemany(
        "INSERT INTO chunks VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
        _numbered(version, prepared.chunks),
    )
    db.executemany(
        f"INSERT INTO definitions VALUES (?1, (?1 & ~{_POSITION}) + ?2, ?, ?, ?, ?, ?, ?)",
        _numbered(version, prepared.definitions),
    )
    db.executemany(
        "INSERT INTO chunk_terms(rowid, name, owner, body) VALUES (?, ?, ?, ?)",
        _numbered(version, prepared.chunk_terms),
    )
    if prepared.chunks:
        db.execute(
            "INSERT INTO file_terms(rowid, stem, folder, names) VALUES (?, ?, ?, ?)",
            (version, *prepared.file_terms),
        )
    return version


def _numbered(version: int, rows: Iterable[tuple[object, ...]]) -> list[tuple[object, ...]]:
    return [(number, *row) for number, row in enumerate(rows, version << FILE_SHIFT)]


def chunks(db: sqlite3.Connection, version: int) -> list[Chunk]:
    """A version's chunks, as they were stored."""
    return entries.to_chunks(_chunk_rows(db, version), _definition_rows(db, version))


def _chunk_rows(db: sqlite3.Connection, version: int) -> list[entries.ChunkRow]:
    query = """SELECT start, end, whole_start, whole_end, symbol, names, size, text
        FROM chunks WHERE id BETWEEN ? AND ? ORDER BY id"""
    return db.execute(query, chunk_ids(version)).fetchall()


def _definition_rows(db: sqlite3.Connection, version: int) -> list[entries.DefinitionRow]:
    query = f"""SELECT chunk & {_POSITION}, name, symbol, start, end, line, is_value
        FROM definitions WHERE id BETWEEN ? AND ? ORDER BY id"""
    return db.execute(query, chunk_ids(version)).fetchall()


def remove(db: sqlite3.Connection, version: int) -> None:
    """Remove a version from every checkout. Its words stay in the file until `scrub`."""
    _remove_terms(db, version)
    db.execute("DELETE FROM chunks WHERE id BETWEEN ? AND ?", chunk_ids(version))
    db.execute("DELETE FROM definitions WHERE id BETWEEN ? AND ?", chunk_ids(version))
    db.execute("DELETE FROM vectors WHERE file = ?", (version,))
    db.execute("DELETE FROM present WHERE version = ?", (version,))
    db.execute("DELETE FROM versions WHERE id = ?", (version,))


def _remove_terms(db: sqlite3.Connection, version: int) -> None:
    """A contentless table forgets a row only when it is told the same terms again."""
    stored = _chunk_rows(db, version)
    if not stored:
        return

    query = "SELECT path, is_thin FROM versions WHERE id = ?"
    path, is_thin = db.execute(query, (version,)).fetchone()
    pieces = entries.to_chunks(stored, _definition_rows(db, version))
    texts = [text for *_, text in stored]
    rows = entries.chunk_terms(pieces, texts, is_thin)

    db.executemany(
        "INSERT INTO chunk_terms(chunk_terms, rowid, name, owner, body)"
        " VALUES ('delete', ?, ?, ?, ?)",
        _numbered(version, rows),
    )
    db.execute(
        "INSERT INTO file_terms(file_terms, rowid, stem, folder, names)"
        " VALUES ('delete', ?, ?, ?, ?)",
        (version, *entries.file_terms(path, rows)),
    )


def scrub(db: sqlite3.Connection) -> None:
    """Rewrites the term tables, which keep the words of removed versions beside a deletion mark."""
    for table in ("chunk_terms", "file_terms"):
        db.execute(f"INSERT INTO {table}({table}) VALUES ('optimize')")


def place(
    db: sqlite3.Connection,
    checkout: int,
    path: str,
    stamp: str,
    version: int | None,
    skipped: str = "",
) -> None:
    """The checkout now has this version at the path, or a file that is skipped for this reason."""
    before = _placed(db, checkout, path)
    row = (checkout, path, stamp, skipped, version)
    db.execute("INSERT OR REPLACE INTO present VALUES (?, ?, ?, ?, ?)", row)
    db.execute(
        "UPDATE versions SET left_at = NULL WHERE id = ? AND left_at IS NOT NULL", (version,)
    )
    if before is not None and before != version:
        _leave(db, path, before, time.time())


def displace(db: sqlite3.Connection, checkout: int, path: str, used_at: float) -> None:
    """The checkout no longer has the path. Its version stays for a return to that branch."""
    before = _placed(db, checkout, path)
    db.execute("DELETE FROM present WHERE checkout = ? AND path = ?", (checkout, path))
    if before is not None:
        _leave(db, path, before, used_at)


def _placed(db: sqlite3.Connection, checkout: int, path: str) -> int | None:
    query = "SELECT version FROM present WHERE checkout = ? AND path = ?"
    row = db.execute(query, (checkout, path)).fetchone()
    return row[0] if row else None


def _leave(db: sqlite3.Connection, path: str, version: int, used_at: float) -> None:
    db.execute(
        """UPDATE versions SET left_at = ?
        WHERE id = ? AND NOT EXISTS (SELECT 1 FROM present WHERE version = versions.id)""",
        (used_at, version),
    )

    # No scrub is needed: the path keeps other versions, so a purge of it would still scrub.
    query = """SELECT id FROM versions WHERE path = ? AND +left_at IS NOT NULL
        ORDER BY +left_at DESC, id DESC LIMIT -1 OFFSET ?"""
    for (surplus,) in db.execute(query, (path, MAX_LEFT_VERSIONS)).fetchall():
        remove(db, surplus)
