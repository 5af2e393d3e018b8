"""Stores, loads and removes versions, and records which of them a checkout has."""

import posixpath
import sqlite3
import time
from collections import defaultdict
from collections.abc import Iterable

from live_memory.core.span import Span
from live_memory.index import entries
from live_memory.index.chunks import Chunk, Defined
from live_memory.index.entries import Prepared
from live_memory.index.tables import FILE_SHIFT, chunk_ids

# Of one path, beside the versions that checkouts have now: enough for a few branches and an undo.
MAX_LEFT_VERSIONS = 4


def find(db: sqlite3.Connection, path: str, digest: str) -> int | None:
    query = "SELECT id FROM versions WHERE path = ? AND digest = ?"
    row = db.execute(query, (path, digest)).fetchone()
    return int(row[0]) if row else None


def add(db: sqlite3.Connection, path: str, digest: str, prepared: Prepared) -> int:
    """The version's id. Another process may have stored it already."""
    known = find(db, path, digest)
    if known is not None:
        return known

    name = posixpath.basename(path).lower()
    lines = prepared.chunks[-1].span.end if prepared.chunks else 0
    described = (path, digest, name, prepared.kind.value, lines, prepared.main)
    version = db.execute(
        "INSERT INTO versions(path, digest, name, kind, lines, main, is_thin, parser_failed)"
        " VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
        (*described, prepared.is_thin, prepared.parser_failed),
    ).lastrowid
    assert version is not None

    _add_chunks(db, version, prepared)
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


def add_spare(
    db: sqlite3.Connection, checkout: int, path: str, digest: str, prepared: Prepared
) -> None:
    """Stores a version that the checkout has read, but is not yet known to have."""
    _leave(db, checkout, path, add(db, path, digest, prepared), time.time())


def _add_chunks(db: sqlite3.Connection, version: int, prepared: Prepared) -> None:
    chunks = []
    definitions = []
    for position, (piece, text) in enumerate(zip(prepared.chunks, prepared.texts, strict=True)):
        lines = (piece.span.start, piece.span.end, piece.whole.start, piece.whole.end)
        chunks.append((version, *lines, piece.symbol, " ".join(piece.names), len(text), text))

        chunk = (version << FILE_SHIFT) + position
        for defined in piece.definitions:
            place = (defined.span.start, defined.span.end, defined.line)
            definitions.append((chunk, defined.name, defined.symbol, *place, defined.is_value))

    statement = "INSERT INTO chunks VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"
    db.executemany(statement, _numbered(version, chunks))
    statement = "INSERT INTO definitions VALUES (?, ?, ?, ?, ?, ?, ?, ?)"
    db.executemany(statement, _numbered(version, definitions))


def _numbered(version: int, rows: Iterable[tuple[object, ...]]) -> list[tuple[object, ...]]:
    return [(number, *row) for number, row in enumerate(rows, version << FILE_SHIFT)]


def chunks(db: sqlite3.Connection, version: int) -> list[Chunk]:
    """As they were when the version was stored."""
    declared: defaultdict[int, list[Defined]] = defaultdict(list)
    query = """SELECT chunk, name, symbol, start, end, line, is_value
        FROM definitions WHERE id BETWEEN ? AND ? ORDER BY id"""
    for chunk, name, symbol, start, end, line, is_value in db.execute(query, chunk_ids(version)):
        span = Span(start, end)
        defined = Defined(name=name, symbol=symbol, span=span, line=line, is_value=bool(is_value))
        declared[chunk].append(defined)

    found = []
    query = """SELECT id, start, end, whole_start, whole_end, symbol, names
        FROM chunks WHERE id BETWEEN ? AND ? ORDER BY id"""
    for chunk, start, end, first, last, symbol, names in db.execute(query, chunk_ids(version)):
        values = dict.fromkeys(defined.name for defined in declared[chunk] if defined.is_value)
        piece = Chunk(
            span=Span(start, end),
            symbol=symbol,
            names=tuple(names.split()),
            whole=Span(first, last),
            values=tuple(values),
            definitions=tuple(declared[chunk]),
        )
        found.append(piece)
    return found


def remove(db: sqlite3.Connection, version: int) -> None:
    """From every checkout. Its words stay in the file until `scrub`."""
    _remove_terms(db, version)
    db.execute("DELETE FROM chunks WHERE id BETWEEN ? AND ?", chunk_ids(version))
    db.execute("DELETE FROM definitions WHERE id BETWEEN ? AND ?", chunk_ids(version))
    db.execute("DELETE FROM vectors WHERE file = ?", (version,))
    db.execute("DELETE FROM present WHERE version = ?", (version,))
    db.execute("DELETE FROM versions WHERE id = ?", (version,))


def _remove_terms(db: sqlite3.Connection, version: int) -> None:
    """A contentless table forgets a row only when it is told the same terms again."""
    pieces = chunks(db, version)
    if not pieces:
        return

    query = "SELECT path, is_thin FROM versions WHERE id = ?"
    path, is_thin = db.execute(query, (version,)).fetchone()
    query = "SELECT text FROM chunks WHERE id BETWEEN ? AND ? ORDER BY id"
    texts = [text for (text,) in db.execute(query, chunk_ids(version))]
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
    db.execute("DELETE FROM tallies")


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
        "UPDATE versions SET left_at = NULL, left_by = NULL WHERE id = ? AND left_at IS NOT NULL",
        (version,),
    )
    if before is not None and before != version:
        _leave(db, checkout, path, before, time.time())


def displace(db: sqlite3.Connection, checkout: int, path: str, used_at: float) -> None:
    """The checkout no longer has the path. Its version stays for a return to that branch."""
    before = _placed(db, checkout, path)
    db.execute("DELETE FROM present WHERE checkout = ? AND path = ?", (checkout, path))
    if before is not None:
        _leave(db, checkout, path, before, used_at)


def _placed(db: sqlite3.Connection, checkout: int, path: str) -> int | None:
    query = "SELECT version FROM present WHERE checkout = ? AND path = ?"
    row = db.execute(query, (checkout, path)).fetchone()
    return row[0] if row else None


def _leave(db: sqlite3.Connection, checkout: int, path: str, version: int, used_at: float) -> None:
    db.execute(
        """UPDATE versions SET left_at = ?, left_by = ?
        WHERE id = ? AND NOT EXISTS (SELECT 1 FROM present WHERE version = versions.id)""",
        (used_at, checkout, version),
    )

    # No scrub is needed: the path keeps other versions, so a purge of it would still scrub.
    query = """SELECT id FROM versions WHERE path = ? AND +left_at IS NOT NULL
        ORDER BY +left_at DESC, id DESC LIMIT -1 OFFSET ?"""
    for (surplus,) in db.execute(query, (path, MAX_LEFT_VERSIONS)).fetchall():
        remove(db, surplus)
