"""Ranks the indexed chunks for a question."""

import re
import sqlite3
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from live_memory.index.question import named_files
from live_memory.index.terms import match_query, tokens

__all__ = ["Hit", "grep", "mentions", "named_files", "search"]


@dataclass(frozen=True)
class Hit:
    path: str
    start: int
    end: int
    symbol: str
    named: bool  # the question names this file or symbol


def search(db: sqlite3.Connection, question: str, limit: int = 60, recent: Sequence[str] = ()) -> list[Hit]:
    """The best chunks first."""
    if not (query := match_query(question)):
        return []
    rows = db.execute(
        "SELECT path, start, end, symbol FROM (SELECT rowid AS id, bm25(chunk_terms, 6, 3, 1) AS score FROM chunk_terms"
        " WHERE chunk_terms MATCH ? ORDER BY score LIMIT ?) JOIN chunks USING (id) JOIN files ON files.id = file"
        " ORDER BY score",
        (query, limit),
    )
    return [Hit(path, start, end, symbol, False) for path, start, end, symbol in rows]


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
