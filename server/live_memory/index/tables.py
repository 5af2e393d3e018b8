"""The index's tables, and the only code that writes to them."""

import posixpath
import sqlite3
from collections.abc import Sequence
from dataclasses import dataclass

from live_memory.index.chunks import Chunk, chunk
from live_memory.index.grammars import grammar_for
from live_memory.index.kinds import Kind, kind_of
from live_memory.index.terms import TOKENIZER, terms

# A chunk's id is its file's id followed by this many bits of position, so a search can group and filter
# matches by file without a join.
FILE_SHIFT = 24

SCHEMA = f"""
CREATE TABLE IF NOT EXISTS files(
    id INTEGER PRIMARY KEY, path TEXT NOT NULL UNIQUE, stamp TEXT NOT NULL, digest TEXT NOT NULL,
    skipped TEXT NOT NULL, name TEXT NOT NULL, kind TEXT NOT NULL, lines INTEGER NOT NULL, main TEXT NOT NULL
);
CREATE INDEX IF NOT EXISTS files_by_name ON files(name);
CREATE TABLE IF NOT EXISTS chunks(
    id INTEGER PRIMARY KEY, file INTEGER NOT NULL, start INTEGER NOT NULL, end INTEGER NOT NULL,
    symbol TEXT NOT NULL, names TEXT NOT NULL, size INTEGER NOT NULL, text TEXT NOT NULL
);
CREATE TABLE IF NOT EXISTS symbols(
    -- In key order, or the integrity check of SQLite 3.40 reports damage that is not there.
    name TEXT NOT NULL, is_value INTEGER NOT NULL, chunk INTEGER NOT NULL, PRIMARY KEY(name, is_value, chunk)
) WITHOUT ROWID;
CREATE VIRTUAL TABLE IF NOT EXISTS chunk_terms USING fts5(name, owner, body, content='', tokenize='{TOKENIZER}');
CREATE VIRTUAL TABLE IF NOT EXISTS file_terms USING fts5(stem, folder, names, content='', tokenize='{TOKENIZER}')
"""

_MAIN_DEFINITIONS = 6  # kept for each file; the repository map has no room for more


@dataclass(frozen=True)
class Prepared:
    kind: Kind
    chunks: tuple[Chunk, ...]
    texts: tuple[str, ...]
    chunk_terms: tuple[tuple[str, str, str], ...]
    file_terms: tuple[str, str, str]
    main: str  # its largest public definitions, separated by spaces


def prepare(path: str, lines: Sequence[str]) -> Prepared:
    """All the work of indexing a file that needs no database."""
    chunks = tuple(chunk(path, lines))
    texts = tuple("\n".join(lines[piece.span.start - 1 : piece.span.end]) for piece in chunks)
    rows = tuple(
        _chunk_terms(piece.symbol, text) for piece, text in zip(chunks, texts, strict=True)
    )
    return Prepared(
        kind_of(path, lines),
        chunks,
        texts,
        rows,
        _file_terms(path, rows),
        _main_definitions(chunks),
    )


def _chunk_terms(symbol: str, text: str) -> tuple[str, str, str]:
    owner, _, name = ("", "", symbol) if " " in symbol else symbol.rpartition(".")
    return terms(name), terms(owner), terms(text)


def _file_terms(path: str, rows: Sequence[tuple[str, str, str]]) -> tuple[str, str, str]:
    """A file's outline. Scoring its whole text as well ranked no better, and doubled the work of indexing."""
    folder, name = posixpath.split(path)
    if grammar_for(path):  # `py` would match nearly every file, while `toml` is worth finding
        name = name.rpartition(".")[0]
    names = " ".join(dict.fromkeys(row[0] for row in rows))
    return terms(name), terms(folder), names


def _main_definitions(chunks: Sequence[Chunk]) -> str:
    sizes = {name: 0 for piece in chunks for name in piece.names if not name.startswith("_")}
    for piece in chunks:
        if (outermost := piece.symbol.partition(".")[0]) in sizes:
            sizes[outermost] += piece.span.end - piece.span.start + 1
    largest = sorted(sizes, key=lambda name: -sizes[name])[:_MAIN_DEFINITIONS]
    return " ".join(name for name in largest if sizes[name])


def put(
    db: sqlite3.Connection,
    path: str,
    stamp: str,
    digest: str,
    prepared: Prepared | None,
    skipped: str = "",
) -> None:
    """Replaces everything stored for the file. A skipped file keeps only its row in `files`."""
    remove(db, path)
    kind, main = (prepared.kind, prepared.main) if prepared else (Kind.BULK, "")
    lines = prepared.chunks[-1].span.end if prepared and prepared.chunks else 0
    file = db.execute(
        "INSERT INTO files(path, stamp, digest, skipped, name, kind, lines, main) VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
        (path, stamp, digest, skipped, posixpath.basename(path).lower(), kind.value, lines, main),
    ).lastrowid
    assert file is not None
    if prepared is None or not prepared.chunks:
        return
    numbered = list(enumerate(prepared.chunks, file << FILE_SHIFT))
    db.executemany(
        "INSERT INTO chunks VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
        (
            (
                number,
                file,
                piece.span.start,
                piece.span.end,
                piece.symbol,
                " ".join(piece.names),
                len(text),
                text,
            )
            for (number, piece), text in zip(numbered, prepared.texts, strict=True)
        ),
    )
    db.executemany(
        "INSERT OR IGNORE INTO symbols(name, chunk, is_value) VALUES (?, ?, ?)",
        (
            (part, number, name in piece.values)
            for number, piece in numbered
            for name in piece.names
            for part in name.split()
        ),
    )
    db.executemany(
        "INSERT INTO chunk_terms(rowid, name, owner, body) VALUES (?, ?, ?, ?)",
        ((number, *row) for number, row in enumerate(prepared.chunk_terms, file << FILE_SHIFT)),
    )
    db.execute(
        "INSERT INTO file_terms(rowid, stem, folder, names) VALUES (?, ?, ?, ?)",
        (file, *prepared.file_terms),
    )


def chunk_ids(file: int) -> tuple[int, int]:
    """The lowest and highest id that a chunk of this file can have."""
    return file << FILE_SHIFT, ((file + 1) << FILE_SHIFT) - 1


def remove(db: sqlite3.Connection, path: str) -> None:
    found = db.execute("SELECT id FROM files WHERE path = ?", (path,)).fetchone()
    if found is None:
        return
    ids = chunk_ids(found[0])
    stored = db.execute(
        "SELECT id, symbol, names, text FROM chunks WHERE id BETWEEN ? AND ? ORDER BY id", ids
    ).fetchall()
    # A contentless table forgets a row only when it is told the same terms again.
    rows = {number: _chunk_terms(symbol, text) for number, symbol, _, text in stored}
    db.executemany(
        "INSERT INTO chunk_terms(chunk_terms, rowid, name, owner, body) VALUES ('delete', ?, ?, ?, ?)",
        ((number, *row) for number, row in rows.items()),
    )
    if rows:
        db.execute(
            "INSERT INTO file_terms(file_terms, rowid, stem, folder, names) VALUES ('delete', ?, ?, ?, ?)",
            (found[0], *_file_terms(path, list(rows.values()))),
        )
    db.executemany(
        "DELETE FROM symbols WHERE name = ? AND is_value IN (0, 1) AND chunk = ?",
        ((name, number) for number, _, names, _ in stored for name in names.split()),
    )
    db.execute("DELETE FROM chunks WHERE id BETWEEN ? AND ?", ids)
    db.execute("DELETE FROM files WHERE id = ?", found)


def scrub(db: sqlite3.Connection) -> None:
    """Rewrites the term tables, which otherwise keep the tokens of removed files beside a deletion mark."""
    for table in ("chunk_terms", "file_terms"):
        db.execute(f"INSERT INTO {table}({table}) VALUES ('optimize')")


def in_checkout(column: str, shift: int = FILE_SHIFT) -> str:
    """An SQL condition: the chunk (or, with no shift, the file) is this checkout's."""
    return f"EXISTS (SELECT 1 FROM files WHERE files.id = {column} >> {shift})"
