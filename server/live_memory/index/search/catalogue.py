"""The index as one search reads it: the checkout's files, their chunks, and where names are."""

import sqlite3
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass

from live_memory.core.span import Span
from live_memory.index.parsing.kinds import Kind
from live_memory.index.storage.tables import FILE_SHIFT, chunk_ids, in_checkout
from live_memory.index.terms import any_of

# By the id of a chunk or of a file, from 0 to about 1.
Scores = dict[int, float]

_KINDS = {kind.value: kind for kind in Kind}
_MAX_DEFINITIONS = 2000  # of one name; only `__init__` and its like have more


@dataclass(frozen=True)
class StoredChunk:
    id: int
    path: str
    span: Span
    symbol: str
    names: tuple[str, ...]
    size: int  # characters
    kind: Kind


@dataclass(frozen=True)
class StoredDefinition:
    chunk: int
    path: str
    symbol: str
    span: Span
    is_value: bool  # a constant or a field, not a function or a type


def file_of(chunk: int) -> int:
    """The id of the file that holds a chunk."""
    return chunk >> FILE_SHIFT


def scaled(scores: Scores) -> Scores:
    """The same scores, with the best at 1."""
    best = max(scores.values(), default=0.0) or 1.0
    return {key: score / best for key, score in scores.items()}


class Catalogue:
    """Reads each row once. It knows only the files that the checkout has now."""

    def __init__(self, db: sqlite3.Connection, is_generated: Callable[[str], bool]) -> None:
        """`is_generated` tells the paths that count as bulk, whatever their content."""
        self.db = db
        query = "SELECT id, path, kind, lines FROM here JOIN versions ON id = file_id WHERE lines"
        rows = db.execute(query).fetchall()
        # All by the file's id.
        self.paths: dict[int, str] = {row[0]: row[1] for row in rows}
        self.kinds = {row[0]: Kind.BULK if is_generated(row[1]) else _KINDS[row[2]] for row in rows}
        self.lines: dict[int, int] = {row[0]: row[3] for row in rows}
        self.ids = {path: file for file, path in self.paths.items()}
        self._chunks: dict[int, StoredChunk] = {}

    def load(self, chunks: Iterable[int]) -> list[StoredChunk]:
        """Those of these chunks that exist, in the same order."""
        wanted = [chunk for chunk in dict.fromkeys(chunks) if file_of(chunk) in self.paths]
        new = [chunk for chunk in wanted if chunk not in self._chunks]
        query = "SELECT id, start, end, symbol, names, size FROM chunks WHERE id IN"
        rows = self.db.execute(f"{query} ({','.join(map(str, new))})")
        for chunk, start, end, symbol, names, size in rows:
            path, kind = self.paths[file_of(chunk)], self.kinds[file_of(chunk)]
            # Rust keeps its unit tests in a module beside the code.
            if path.endswith(".rs") and symbol.partition(".")[0] in ("test", "tests"):
                kind = Kind.TEST
            span, defined = Span(start, end), tuple(names.split())
            self._chunks[chunk] = StoredChunk(chunk, path, span, symbol, defined, size, kind)
        return [self._chunks[chunk] for chunk in wanted if chunk in self._chunks]

    def text(self, chunk: StoredChunk, further: int = 0) -> str:
        """A chunk's text, with up to `further` more pieces of its function."""
        query = """SELECT text FROM chunks WHERE id BETWEEN :id AND :id + :further
            AND symbol = :symbol AND (id = :id OR names = '')"""
        rows = self.db.execute(query, {"id": chunk.id, "further": further, "symbol": chunk.symbol})
        return "\n".join(text for (text,) in rows)

    def overlapping(self, file: int, span: Span) -> list[int]:
        """The chunks that hold any of these lines."""
        query = "SELECT id FROM chunks WHERE id BETWEEN ? AND ? AND end >= ? AND start <= ?"
        rows = self.db.execute(query, (*chunk_ids(file), span.start, span.end))
        return [chunk for (chunk,) in rows]

    def definitions(self, name: str) -> list[StoredDefinition]:
        """Of a name. Constants and fields count only where no function or type has it."""
        query = f"""SELECT chunk, path, symbol, start, end, is_value FROM symbols
            WHERE name = ? ORDER BY is_value LIMIT {_MAX_DEFINITIONS}"""
        found = [
            StoredDefinition(chunk, path, symbol, Span(start, end), bool(is_value))
            for chunk, path, symbol, start, end, is_value in self.db.execute(query, [name])
        ]
        return [one for one in found if not one.is_value] or found

    def defining(self, names: Collection[str]) -> dict[str, list[int]]:
        """For many names at once, the chunks that define a function or a type of that name."""
        query = f"""SELECT name, group_concat(chunk) FROM definitions
            WHERE name IN ({",".join("?" * len(names))}) AND is_value = 0 GROUP BY name"""
        found = {}
        for name, chunks in self.db.execute(query, list(names)):
            everywhere = map(int, chunks.split(","))
            found[name] = [chunk for chunk in everywhere if file_of(chunk) in self.paths]
        return found

    def holding(self, token: str, limit: int) -> list[int]:
        """The chunks with a name in any style (`has_code`, `HasCode`); none if over the limit."""
        query = f"""SELECT rowid FROM chunk_terms WHERE chunk_terms MATCH ?
            AND {in_checkout("chunk_terms.rowid")} LIMIT {limit + 1}"""
        rows = self.db.execute(query, [any_of([token])]).fetchall()
        if len(rows) > limit:
            return []
        return [chunk for (chunk,) in rows]
