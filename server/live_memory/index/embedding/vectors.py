"""One vector for each chunk worth finding by meaning: their background build, and their search."""

from __future__ import annotations

import contextlib
import itertools
import math
import os
import posixpath
import re
import sqlite3
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from live_memory.boot import processes
from live_memory.core.database import Database
from live_memory.index.embedding import embedder, model_files
from live_memory.index.embedding.embedder import Embedder
from live_memory.index.embedding.model_files import Unavailable
from live_memory.index.parsing.kinds import Kind
from live_memory.index.storage.tables import FILE_SHIFT, chunk_ids

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

# A thousand lines cost about a second. So source is bounded only in a huge repository, and of
# the rest, which words find well, the files nearest to the top are taken.
_SOURCE_LINES = 2_000_000
_OTHER_LINES = 30_000
_LONGEST_SOURCE = 20_000  # lines; a longer file is data
_LONGEST_OTHER = 1_500
_FILES_AT_ONCE = 200  # bounds the memory of a search
_SPREAD = 6  # standard deviations of a component that fit into its byte

_DEPTH = "length(path) - length(replace(path, '/', ''))"
_SOURCE = f"""SELECT id, path, lines FROM files
    WHERE kind = '{Kind.SOURCE}' AND lines BETWEEN 1 AND {_LONGEST_SOURCE}
    ORDER BY {_DEPTH}, path"""
_DOCS = f"""SELECT id, path, lines FROM files
    WHERE kind = '{Kind.DOCS}' AND lines BETWEEN 1 AND {_LONGEST_OTHER}
    ORDER BY {_DEPTH}, path"""
_REST = f"""SELECT id, path, lines FROM files
    WHERE kind NOT IN ('{Kind.SOURCE}', '{Kind.DOCS}', '{Kind.BULK}')
    AND lines BETWEEN 1 AND {_LONGEST_OTHER}
    ORDER BY {_DEPTH}, path"""
_IDENTIFIER = re.compile(r"\w{2,80}")
_WORD = re.compile(r"[A-Z]{2,}s(?![a-z])|[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d{3,4}|[^\W\x00-\x7f]+")
_PATH_WORDS = 8


@dataclass(frozen=True)
class VectorCoverage:
    embedded: int = 0  # files
    pending: int = 0


@dataclass(frozen=True)
class Similar:
    """The chunks that are nearest in meaning to one text."""

    chunks: dict[int, float]  # their cosines, best first
    files: frozenset[int]  # all that were compared


@dataclass(frozen=True)
class _File:
    id: int
    path: str


def coverage(sql: sqlite3.Connection, setting: str) -> VectorCoverage:
    """All zero while there is no model."""
    try:
        identity = model_files.locate(setting).identity
    except Unavailable:
        return VectorCoverage()

    embedded, pending = _plan(sql, identity)
    return VectorCoverage(embedded, len(pending))


def wanted(index: Database, setting: str) -> bool:
    """Whether `build` has work to do, and nobody is at it."""
    if setting == model_files.OFF or model_files.recent_failure(setting):
        return False
    with index.read() as sql:
        if not (model_files.download_is_due(setting) or coverage(sql, setting).pending):
            return False

    lock = _lock(index)
    if lock is None:
        return False
    os.close(lock)
    return True


def build(
    index: Database, setting: str, advance: Callable[[int, int], object] = lambda done, total: None
) -> bool:
    """Embed what is missing, if a model can be had. False if another process is at it."""
    if setting == model_files.OFF:
        return True
    lock = _lock(index)
    if lock is None:
        return False

    try:
        model_files.download_if_due(setting)
        with contextlib.suppress(Unavailable):
            _embed_pending(index, setting, advance)
    finally:
        os.close(lock)
    return True


def passage(path: str, symbol: str, text: str) -> str:
    """A chunk as plain words, each name once. The model knows English, and reads only so much."""
    place = _words([posixpath.splitext(path)[0]])[-_PATH_WORDS:]
    body = _words(dict.fromkeys(_IDENTIFIER.findall(text)))
    return f"{' '.join(place)}: {' '.join(_words([symbol]))}. {' '.join(body)}"


def nearest(
    sql: sqlite3.Connection, model: Embedder, texts: Sequence[str], limit: int
) -> list[Similar]:
    import numpy as np

    asked = np.stack([model.embed(text) for text in texts]) / _scale(model)
    cursor = sql.execute(
        "SELECT file, data FROM files JOIN vectors ON file = id WHERE model = ?", (model.identity,)
    )
    files: set[int] = set()
    ids = [np.zeros(0, np.int64)]
    cosines = [np.zeros((0, len(texts)), np.float32)]
    while fetched := cursor.fetchmany(_FILES_AT_ONCE):
        rows = {file: data for file, data in fetched if len(data) % model.dimensions == 0}
        files.update(rows)
        ids.append(_chunk_numbers(rows, model.dimensions))
        stored = np.frombuffer(b"".join(rows.values()), np.int8).reshape(-1, model.dimensions)
        cosines.append(stored.astype(np.float32) @ asked.T)

    all_ids = np.concatenate(ids)
    found = []
    for column in np.concatenate(cosines).T:
        best = np.argsort(-column, kind="stable")[:limit]
        chunks = dict(zip(all_ids[best].tolist(), column[best].tolist(), strict=True))
        found.append(Similar(chunks, frozenset(files)))
    return found


def _chunk_numbers(rows: dict[int, bytes], dimensions: int) -> NDArray[np.int64]:
    import numpy as np

    counts = np.array([len(data) // dimensions for data in rows.values()], np.int64)
    first_ids = np.array(list(rows), np.int64) << FILE_SHIFT
    first_places = np.cumsum(counts) - counts
    numbers = np.repeat(first_ids - first_places, counts)
    numbers += np.arange(len(numbers))
    return numbers


def _lock(index: Database) -> int | None:
    return processes.lock(f"{index.path}.vectors", wait=False)


def _words(names: Iterable[str]) -> list[str]:
    return [word.lower() for word in _WORD.findall(" ".join(names))]


def _scale(model: Embedder) -> float:
    return 127 / _SPREAD * math.sqrt(model.dimensions)


def _plan(sql: sqlite3.Connection, identity: str) -> tuple[int, list[_File]]:
    """How many of the chosen files have vectors, and the others, most useful first."""
    done = {file for (file,) in sql.execute("SELECT file FROM vectors WHERE model = ?", [identity])}
    embedded = 0
    pending = []
    for queries, room in (([_SOURCE], _SOURCE_LINES), ([_DOCS, _REST], _OTHER_LINES)):
        # A later query runs only if room is left.
        rows = itertools.chain.from_iterable(map(sql.execute, queries))
        for file, path, lines in rows:
            room -= lines
            if room < 0:
                break
            if file in done:
                embedded += 1
            else:
                pending.append(_File(file, path))
    return embedded, pending


def _embed_pending(index: Database, setting: str, advance: Callable[[int, int], object]) -> None:
    with index.read() as sql:
        _, pending = _plan(sql, model_files.locate(setting).identity)
    if not pending:
        return

    try:
        model = embedder.load(setting)
    except Unavailable as error:
        model_files.remember_failure(setting, str(error))
        raise

    for done, file in enumerate(pending, 1):
        _embed_file(index, model, file)
        advance(done, len(pending))


def _embed_file(index: Database, model: Embedder, file: _File) -> None:
    import numpy as np

    with index.read() as sql:
        passages = _passages(sql, file)
        known = _of_earlier_version(sql, model, file)

    for text in passages:
        if text not in known:
            scaled = model.embed(text) * _scale(model)
            known[text] = np.rint(scaled).clip(-127, 127).astype(np.int8).tobytes()

    # The file may have been purged in the meantime.
    index.run(
        "INSERT OR REPLACE INTO vectors SELECT id, ?, ? FROM versions WHERE id = ?",
        model.identity,
        b"".join(map(known.__getitem__, passages)),
        file.id,
    )


def _passages(sql: sqlite3.Connection, file: _File) -> list[str]:
    query = "SELECT symbol, text FROM chunks WHERE id BETWEEN ? AND ? ORDER BY id"
    rows = sql.execute(query, chunk_ids(file.id))
    return [passage(file.path, symbol, text) for symbol, text in rows]


def _of_earlier_version(sql: sqlite3.Connection, model: Embedder, file: _File) -> dict[str, bytes]:
    """Vectors by passage, so that an edit costs only the chunks that it changed."""
    query = """SELECT id, data FROM versions JOIN vectors ON file = id
        WHERE path = ? AND model = ? ORDER BY id DESC LIMIT 1"""
    known = {}
    for earlier, data in sql.execute(query, (file.path, model.identity)).fetchall():
        passages = _passages(sql, _File(earlier, file.path))
        size = model.dimensions
        if len(data) == size * len(passages):
            for number, text in enumerate(passages):
                known[text] = data[number * size : (number + 1) * size]
    return known
