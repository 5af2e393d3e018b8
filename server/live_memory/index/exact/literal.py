"""Whether a name exists anywhere in the indexed text."""

import re
import sqlite3

from live_memory.index.storage.tables import in_checkout
from live_memory.index.terms import name_parts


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
