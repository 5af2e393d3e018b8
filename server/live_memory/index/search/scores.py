"""What every source of evidence returns, and the stored chunks that it points to."""

import sqlite3
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

from live_memory.core.span import Span
from live_memory.index.parsing.kinds import Kind
from live_memory.index.storage.tables import FILE_SHIFT, chunk_ids


class Source(StrEnum):
    NAMED = "named"
    WORDS = "words"
    MEANING = "meaning"
    REFERENCES = "references"
    HISTORY = "history"
    TRAILS = "trails"


@dataclass(frozen=True)
class Scores:
    """By id, on a scale where the best match of the question's words scores 1."""

    chunks: Mapping[int, float] = field(default_factory=dict)
    files: Mapping[int, float] = field(default_factory=dict)  # added to each of their chunks
    first: tuple[int, ...] = ()  # chunks that lead the results, whatever they score


@dataclass(frozen=True)
class Stored:
    id: int
    path: str
    span: Span
    whole: Span  # the function that it is a piece of, else its own lines
    symbol: str
    names: tuple[str, ...]
    size: int  # characters
    kind: Kind

    def continues(self, other: "Stored") -> bool:
        """Whether the two are different pieces of one definition in one file."""
        if self.id == other.id:
            return False
        return self.whole.overlaps(other.whole) or self.symbol == other.symbol != ""


def file_of(chunk: int) -> int:
    return chunk >> FILE_SHIFT


def select_in(db: sqlite3.Connection, query: str, ids: Iterable[int]) -> Iterator[Any]:
    """Runs a query that ends in `IN` for these ids."""
    return db.execute(f"{query} ({','.join(map(str, ids))})")


class Catalogue:
    """The files and chunks that one search has looked at, each read once."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self.db = db
        self._kinds: dict[int, Kind] = {}
        self._paths: dict[int, str] = {}
        self._chunks: dict[int, Stored] = {}

    def kinds(self, files: Iterable[int]) -> Mapping[int, Kind]:
        """Of these files at least."""
        if new := set(files).difference(self._kinds):
            self._kinds |= dict.fromkeys(new, Kind.BULK)
            query = "SELECT id, kind, path FROM files WHERE id IN"
            for file, kind, path in select_in(self.db, query, new):
                self._kinds[file] = Kind(kind)
                self._paths[file] = path
        return self._kinds

    def paths(self, files: Iterable[int]) -> Mapping[int, str]:
        """Of those of these files at least that the checkout has."""
        self.kinds(files)
        return self._paths

    def load(self, chunks: Iterable[int]) -> list[Stored]:
        chunks = list(dict.fromkeys(chunks))
        new = set(chunks).difference(self._chunks)
        if new:
            self._read(new)
        return [self._chunks[chunk] for chunk in chunks if chunk in self._chunks]

    def _read(self, new: set[int]) -> None:
        paths = self.paths(map(file_of, new))
        query = """SELECT id, start, end, whole_start, whole_end, symbol, names, size
            FROM chunks WHERE id IN"""
        for chunk, start, end, first, last, symbol, names, size in select_in(self.db, query, new):
            if path := paths.get(file_of(chunk)):
                span, whole = Span(start, end), Span(first, last)
                defined = tuple(names.split())
                kind = self._kinds[file_of(chunk)]
                # Rust keeps its unit tests in a module beside the code.
                if path.endswith(".rs") and symbol.partition(".")[0] in ("test", "tests"):
                    kind = Kind.TEST
                stored = Stored(chunk, path, span, whole, symbol, defined, size, kind)
                self._chunks[chunk] = stored

    def file_ids(self, paths: Iterable[str]) -> dict[str, int]:
        found = {}
        for path in paths:
            for (file,) in self.db.execute("SELECT id FROM files WHERE path = ? AND lines", [path]):
                found[path] = file
        return found

    def overlapping(self, file: int, span: Span) -> list[int]:
        query = "SELECT id FROM chunks WHERE id BETWEEN ? AND ? AND end >= ? AND start <= ?"
        rows = self.db.execute(query, (*chunk_ids(file), span.start, span.end))
        return [chunk for (chunk,) in rows]
