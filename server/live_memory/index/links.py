"""Follows names between chunks: to definitions, callees and callers. It goes by spelling, not by types."""

import re
import sqlite3
from collections.abc import Iterable
from dataclasses import dataclass

from live_memory.index.kinds import Kind
from live_memory.index.matches import file_of, select_in
from live_memory.index.tables import FILE_SHIFT, chunk_ids
from live_memory.index.terms import any_of, tokens


@dataclass(frozen=True)
class Stored:
    id: int
    path: str
    start: int
    end: int
    symbol: str
    names: str
    size: int


_STORED = "SELECT chunks.id, path, start, end, symbol, names, size FROM chunks JOIN files ON files.id = file"


def load(db: sqlite3.Connection, ids: Iterable[int]) -> dict[int, Stored]:
    return {row[0]: Stored(*row) for row in select_in(db, f"{_STORED} WHERE chunks.id IN", ids)}


_MAX_DEFINITIONS = 2000  # of one name; only `__init__` and its like have more


def definitions(db: sqlite3.Connection, name: str, qualifier: str) -> tuple[list[int], bool]:
    """The chunks that define the name, and whether its qualifier is their class or module.

    Constants and fields count only where no function or type has the name.
    """
    query = f"""SELECT chunk, is_value FROM symbols JOIN chunks ON chunks.id = chunk JOIN files ON files.id = file
        WHERE symbols.name = ?1
        AND (instr('.' || symbol || '.', '.' || ?2 || '.') OR instr('/' || path, '/' || ?2 || '.'))
        LIMIT {_MAX_DEFINITIONS}"""
    qualified = db.execute(query, (name, qualifier)).fetchall() if qualifier else []
    query = f"SELECT chunk, is_value FROM symbols WHERE name = ? LIMIT {_MAX_DEFINITIONS}"
    rows = qualified or db.execute(query, (name,)).fetchall()
    return [chunk for chunk, is_value in rows if not is_value] or [
        chunk for chunk, _ in rows
    ], bool(qualified)


def other_pieces(db: sqlite3.Connection, chunk: Stored) -> list[int]:
    """The rest of a definition that was too long for one chunk."""
    query = "SELECT id FROM chunks WHERE id BETWEEN ? AND ? AND symbol = ? AND symbol != '' AND names = ''"
    return [other for (other,) in db.execute(query, (*chunk_ids(file_of(chunk.id)), chunk.symbol))]


# Called, reached as a member, or spelt as only an identifier can be.
_USED = re.compile(r"(?<=[.:>])[^\W\d]\w*|\b[^\W\d]\w*(?=\()|\b[a-z]*[A-Z_]\w*")
_MAX_USED = 80  # names followed from one definition
_PIECES_READ = 3  # of a long function
_AMBIGUOUS = 10  # a name with more definitions than this leads nowhere


def callees(db: sqlite3.Connection, chunk: Stored) -> dict[int, float]:
    """The definitions that the chunk uses, each with the chance that it is the one meant."""
    query = "SELECT text FROM chunks WHERE id BETWEEN ?1 AND ?1 + ?2 AND symbol = ?3 AND (id = ?1 OR names = '')"
    text = "\n".join(text for (text,) in db.execute(query, (chunk.id, _PIECES_READ, chunk.symbol)))
    own = chunk.names.split()
    found: dict[int, float] = {}
    for name in [name for name in dict.fromkeys(_USED.findall(text)) if name not in own][
        :_MAX_USED
    ]:
        local = (
            "SELECT chunk FROM symbols WHERE name = ? AND is_value = 0 AND chunk BETWEEN ? AND ?"
        )
        anywhere = f"""SELECT chunk FROM symbols JOIN files ON id = chunk >> {FILE_SHIFT}
            WHERE symbols.name = ? AND is_value = 0 AND kind = '{Kind.SOURCE}' LIMIT {_AMBIGUOUS + 1}"""
        rows = db.execute(local, (name, *chunk_ids(file_of(chunk.id)))).fetchall()
        rows = rows or db.execute(anywhere, (name,)).fetchall()
        if len(rows) <= _AMBIGUOUS:
            for (other,) in rows:
                found[other] = max(found.get(other, 0.0), 1 / len(rows))
    found.pop(chunk.id, None)
    return found


_MAX_CALLERS = 40  # a name used more widely says nothing about any one user


def callers(db: sqlite3.Connection, chunk: Stored) -> dict[int, float]:
    """The chunks that use the name that this chunk defines; the fewer they are, the more each counts."""
    name = chunk.symbol.rpartition(".")[2]
    if not name.isidentifier() or not tokens(name):
        return {}
    query = f"SELECT rowid FROM chunk_terms WHERE chunk_terms MATCH ? LIMIT {_MAX_CALLERS + 1}"
    ids = [other for (other,) in db.execute(query, (any_of(tokens(name)[:1]),))]
    if len(ids) > _MAX_CALLERS:
        return {}
    rows = select_in(db, "SELECT id, symbol, text FROM chunks WHERE id IN", ids)
    found = [
        other for other, symbol, text in rows if name in text and name not in symbol.split(".")
    ]
    return {other: len(found) ** -0.5 for other in found}
