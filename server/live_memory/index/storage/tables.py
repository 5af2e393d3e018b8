"""The index's tables, which all checkouts of a repository share, and one checkout's view of them.

A version is one content of one path. It never changes once it is stored, and its id is never used
again. `present` says which version each checkout has now.
"""

import sqlite3

from live_memory.index.terms import TOKENIZER

# The id of a chunk or a definition is its version's id followed by this many bits of position, so a
# search can group and filter matches by file without a join.
FILE_SHIFT = 24

SCHEMA = f"""
CREATE TABLE checkouts(
    id INTEGER PRIMARY KEY, root BLOB NOT NULL, project BLOB NOT NULL, used_at REAL NOT NULL,
    builds INTEGER NOT NULL DEFAULT 0
);
CREATE TABLE present(
    checkout INTEGER NOT NULL, path TEXT NOT NULL, stamp TEXT NOT NULL, skipped TEXT NOT NULL,
    version INTEGER, -- NULL for a file that is skipped
    PRIMARY KEY(checkout, path)
) WITHOUT ROWID;
CREATE INDEX present_by_version ON present(version, checkout);
CREATE TABLE versions(
    id INTEGER PRIMARY KEY AUTOINCREMENT, path TEXT NOT NULL, digest TEXT NOT NULL,
    kind TEXT NOT NULL, lines INTEGER NOT NULL, main TEXT NOT NULL,
    is_thin INTEGER NOT NULL, parser_failed INTEGER NOT NULL, mask_marks INTEGER NOT NULL,
    left_at REAL, -- NULL while any checkout has it
    UNIQUE(path, digest)
);
CREATE INDEX versions_left ON versions(left_at) WHERE left_at IS NOT NULL;
CREATE TABLE chunks(
    id INTEGER PRIMARY KEY, start INTEGER NOT NULL, end INTEGER NOT NULL,
    whole_start INTEGER NOT NULL, whole_end INTEGER NOT NULL,
    symbol TEXT NOT NULL, names TEXT NOT NULL, size INTEGER NOT NULL, text TEXT NOT NULL
);
CREATE TABLE definitions(
    id INTEGER PRIMARY KEY, chunk INTEGER NOT NULL, name TEXT NOT NULL, symbol TEXT NOT NULL,
    start INTEGER NOT NULL, end INTEGER NOT NULL, line INTEGER NOT NULL, is_value INTEGER NOT NULL
);
CREATE INDEX definitions_by_name ON definitions(name, is_value, chunk);
CREATE TABLE vectors(file INTEGER PRIMARY KEY, model TEXT NOT NULL, data BLOB NOT NULL);
CREATE VIRTUAL TABLE chunk_terms USING fts5(name, owner, body, content='', tokenize='{TOKENIZER}');
CREATE VIRTUAL TABLE file_terms USING fts5(stem, folder, names, content='', tokenize='{TOKENIZER}')
"""


def in_checkout(column: str, shift: int = FILE_SHIFT) -> str:
    """An SQL condition: the chunk (or, with no shift, the file) is this checkout's."""
    return f"EXISTS (SELECT 1 FROM here WHERE here.file_id = {column} >> {shift})"


def create_views(db: sqlite3.Connection, checkout: int) -> None:
    """Gives this connection `files` and `symbols`, which hold only what the checkout has now.

    They leave out the paths in `hidden_paths`. That table is the connection's own and not in the
    file, so paths can be hidden while another process holds the lock.
    """
    db.execute("CREATE TEMP TABLE hidden_paths(path TEXT PRIMARY KEY) WITHOUT ROWID")
    views = {
        "here": f"""SELECT version AS file_id FROM present
            WHERE checkout = {checkout} AND version IS NOT NULL AND path NOT IN hidden_paths""",
        "files": f"""SELECT id, path, digest, kind, lines, main
            FROM versions WHERE {in_checkout("versions.id", shift=0)}""",
        "symbols": f"""SELECT name, symbol, start, end, is_value, chunk, path, kind
            FROM definitions CROSS JOIN files ON files.id = chunk >> {FILE_SHIFT}""",
    }
    for name, query in views.items():
        db.execute(f"CREATE TEMP VIEW {name} AS {query}")


def chunk_ids(file: int) -> tuple[int, int]:
    """The lowest and highest id that a chunk or a definition of this version can have."""
    return file << FILE_SHIFT, ((file + 1) << FILE_SHIFT) - 1
