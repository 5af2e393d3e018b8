"""Exact searches in the indexed text."""

import re
import sqlite3
from collections.abc import Iterator

from live_memory.index.terms import tokens


def grep(db: sqlite3.Connection, text: str, ignore_case: bool = False) -> Iterator[tuple[str, int, str]]:
    """Every indexed line that holds this literal text, as (path, line number, line)."""
    pattern = re.compile(re.escape(text), re.IGNORECASE if ignore_case else 0)
    for path, start, body in db.execute("SELECT path, start, text FROM chunks JOIN files ON files.id = file"):
        if pattern.search(body):
            yield from ((path, n, line) for n, line in enumerate(body.split("\n"), start) if pattern.search(line))


def mentions(db: sqlite3.Connection, identifier: str) -> bool:
    """Whether the identifier occurs in any indexed text or path."""
    query = " ".join(f'"{token}"' for token in tokens(identifier))
    in_text = (
        "SELECT 1 FROM chunk_terms JOIN chunks ON id = chunk_terms.rowid WHERE chunk_terms MATCH ? AND instr(text, ?)"
    )
    if query and db.execute(in_text, (query, identifier)).fetchone():
        return True
    return db.execute("SELECT 1 FROM files WHERE instr(path, ?)", (identifier,)).fetchone() is not None
