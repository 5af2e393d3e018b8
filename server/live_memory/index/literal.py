"""Exact searches in the indexed text."""

import re
import sqlite3
from collections.abc import Iterator

from live_memory.index.kinds import Kind
from live_memory.index.tables import chunk_ids, in_checkout
from live_memory.index.terms import name_parts


def grep(
    db: sqlite3.Connection, text: str, ignore_case: bool = False
) -> Iterator[tuple[str, int, str]]:
    """Each indexed line that holds this literal text, as (path, line number, line).

    Source comes first and bulk last, since callers stop after a screenful.
    """
    if not text:
        return
    needle = text.casefold() if ignore_case else text
    rank = {kind.value: number for number, kind in enumerate(Kind)}
    files = db.execute("SELECT kind, path, id FROM files WHERE lines").fetchall()
    for _, path, file in sorted(files, key=lambda row: (rank[row[0]], row[1])):
        # Fetched whole, so that a caller who stops early leaves no read open.
        rows = db.execute(
            "SELECT start, text FROM chunks WHERE id BETWEEN ? AND ?", chunk_ids(file)
        ).fetchall()
        for start, body in rows:
            if needle in (body.casefold() if ignore_case else body):
                for number, line in enumerate(body.split("\n"), start):
                    if needle in (line.casefold() if ignore_case else line):
                        yield path, number, line


def mentions(db: sqlite3.Connection, identifier: str) -> bool:
    """Whether any indexed text or path has it, spelt the same, whole or within a longer name."""
    text = identifier.encode(errors="replace").decode()
    if not text:
        return False

    parts = []
    for word in re.findall(r"\w+", text):
        parts += name_parts(word)
    words = " ".join(f'"{part}"' for part in parts)

    # The term index narrows the search to the few chunks that have all its words.
    candidates = "chunks WHERE"
    if words:
        candidates = """chunk_terms CROSS JOIN chunks ON chunks.id = chunk_terms.rowid
            WHERE chunk_terms MATCH :words AND"""
    in_text = f"SELECT 1 FROM {candidates} instr(text, :text) AND {in_checkout('chunks.id')}"
    in_path = "SELECT 1 FROM files WHERE instr(path, :text)"
    query = f"SELECT EXISTS ({in_text}) OR EXISTS ({in_path})"
    return bool(db.execute(query, {"words": words, "text": text}).fetchone()[0])
