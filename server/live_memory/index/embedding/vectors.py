"""One vector for each chunk worth finding by meaning: their background build, and their search."""

import contextlib
import itertools
import posixpath
import re
import sqlite3
import time
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Future
from dataclasses import dataclass

from live_memory.boot import background, home, processes
from live_memory.core import threads
from live_memory.index.embedding import embedder, model_files
from live_memory.index.embedding.embedder import Model
from live_memory.index.embedding.model_files import Unavailable
from live_memory.index.parsing.kinds import Kind
from live_memory.index.storage.connection import SharedIndex
from live_memory.index.storage.tables import FILE_SHIFT, chunk_ids
from live_memory.index.storage.update import Advance

# A thousand lines cost about a second. So source is bounded only in a huge repository, and of
# the rest, which words find well, the files nearest to the top are taken.
_SOURCE_LINES = 2_000_000
_OTHER_LINES = 30_000
_LONGEST_SOURCE = 20_000  # lines; a longer file is data
_LONGEST_OTHER = 1_500
# Of CPU time, over all sessions, for a repository in which nobody has asked yet. With the start of
# the process it stays under two minutes.
UNASKED_CPU_S = 115.0

_DEPTH = "length(path) - length(replace(path, '/', ''))"
_OF_KINDS = f"""SELECT id, path, lines FROM files
    WHERE kind IN ({{}}) AND lines BETWEEN 1 AND {{}} ORDER BY {_DEPTH}, path"""
_SOURCE = _OF_KINDS.format(f"'{Kind.SOURCE}'", _LONGEST_SOURCE)
_DOCS = _OF_KINDS.format(f"'{Kind.DOCS}'", _LONGEST_OTHER)
_REST = _OF_KINDS.format(f"'{Kind.TEST}', '{Kind.EXAMPLE}', '{Kind.CONFIG}'", _LONGEST_OTHER)
_IDENTIFIER = re.compile(r"\w{2,80}")
_WORD = re.compile(r"[A-Z]{2,}s(?![a-z])|[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d{3,4}|[^\W\x00-\x7f]+")
_PATH_WORDS = 8


@dataclass(frozen=True)
class VectorCoverage:
    """How many of the files that should have vectors do."""

    embedded: int = 0
    pending: int = 0


@dataclass(frozen=True)
class Similar:
    """The chunks that are nearest in meaning to one text."""

    chunks: dict[int, float]  # their cosines, best first
    files: frozenset[int]  # all that were compared


def coverage(sql: sqlite3.Connection, setting: str) -> VectorCoverage:
    """Count the files with and without vectors. Both are zero while there is no model."""
    try:
        identity = model_files.locate(setting).identity
    except Unavailable:
        return VectorCoverage()

    embedded, pending = _plan(sql, identity)
    return VectorCoverage(embedded, len(pending))


def note_question(index: SharedIndex) -> None:
    """Lift the limit on the time that this repository's vectors may take."""
    if not index.get("was_asked"):
        index.try_write(lambda _: index.set("was_asked", True))


def wanted(index: SharedIndex, setting: str) -> bool:
    """Whether this checkout lacks vectors that can be made, and no process is set to make them."""
    return not processes.is_locked(_checkout_lock(index)) and _has_work(index, setting)


def build(index: SharedIndex, setting: str, advance: Advance = lambda done, total: None) -> None:
    """Embed all that is missing, for a user who waits. An embedder in the background gives way."""
    model_files.download_if_due(setting)
    if _has_work(index, setting):
        with processes.locked(_user_waits_lock()), processes.locked(_embedder_lock()):
            if model := _load(setting):
                _embed_pending(index, model, advance, must_stop=lambda: False)


def build_in_background(index: SharedIndex, setting: str) -> None:
    """Embed what is missing when it is this process's turn, and at the lowest priority for good."""
    lock = processes.lock(_checkout_lock(index), wait=False)
    if lock is None:
        return

    with open(lock):
        model_files.download_if_due(setting)
        allowance = _Allowance(index)
        if allowance.is_used_up() or not _has_work(index, setting):
            return

        def must_stop() -> bool:
            return allowance.is_used_up() or processes.is_locked(_user_waits_lock())

        with processes.locked(_embedder_lock()):
            # It is loaded at full priority, since loading cannot give way halfway.
            if not must_stop() and (model := _load(setting)):
                background.yield_processor()
                _embed_pending(index, model, lambda done, total: None, must_stop)


class _Allowance:
    """Counts this process's CPU time against `UNASKED_CPU_S`, until someone asks."""

    def __init__(self, index: SharedIndex) -> None:
        self._index = index
        self._counted_s = time.process_time()

    def is_used_up(self) -> bool:
        if self._index.get("was_asked"):
            return False

        uncounted_s = time.process_time() - self._counted_s
        spent_s: float = self._index.get("unasked_cpu_s", 0.0) + uncounted_s
        is_used_up = spent_s >= UNASKED_CPU_S
        if is_used_up or uncounted_s > 1:  # so that little is lost if the process is killed
            self._index.set("unasked_cpu_s", spent_s)
            self._counted_s += uncounted_s
        return is_used_up


def passage(path: str, symbol: str, text: str) -> str:
    """A chunk as plain words, each name once. The model knows English, and reads only so much."""
    place = _words([posixpath.splitext(path)[0]])[-_PATH_WORDS:]
    body = _words(dict.fromkeys(_IDENTIFIER.findall(text)))
    return f"{' '.join(place)}: {' '.join(_words([symbol]))}. {' '.join(body)}"


def start_search(
    sql: sqlite3.Connection, setting: str, texts: Sequence[str], limit: int
) -> Future[list[Similar]]:
    """Have another core find this checkout's chunks whose vectors are nearest to each text's."""
    stored = {}
    with contextlib.suppress(Unavailable):
        query = "SELECT file, data FROM here JOIN vectors ON file = file_id WHERE model = ?"
        stored = dict(sql.execute(query, (model_files.locate(setting).identity,)))
    return threads.start(_nearest, setting, texts, stored, limit)


def _nearest(
    setting: str, texts: Sequence[str], stored: dict[int, bytes], limit: int
) -> list[Similar]:
    """Empty without vectors or a model."""
    by_first_chunk = {file << FILE_SHIFT: data for file, data in stored.items()}
    try:
        found = embedder.load(setting).nearest(texts, by_first_chunk, limit) if stored else []
    except Unavailable:
        return []
    return [Similar(cosines, frozenset(stored)) for cosines in found]


def _embedder_lock() -> str:
    """Held by the one process of this user that embeds."""
    return home.data_path("embedder.lock")


def _user_waits_lock() -> str:
    """Held by a command that embeds, or is about to."""
    return home.data_path("embedder-wanted.lock")


def _checkout_lock(index: SharedIndex) -> str:
    """Held by the one process that embeds this checkout in the background, or waits to."""
    return f"{index.path}.vectors-{index.checkout_id:x}"


def _has_work(index: SharedIndex, setting: str) -> bool:
    if setting == model_files.OFF or model_files.recent_failure(setting):
        return False
    with index.read() as sql:
        return model_files.download_is_due(setting) or coverage(sql, setting).pending > 0


def _words(names: Iterable[str]) -> list[str]:
    return [word.lower() for word in _WORD.findall(" ".join(names))]


def _plan(sql: sqlite3.Connection, identity: str) -> tuple[int, dict[int, str]]:
    """How many of the chosen files have vectors, and the others' paths, most useful first."""
    done = {file for (file,) in sql.execute("SELECT file FROM vectors WHERE model = ?", [identity])}
    embedded = 0
    pending = {}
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
                pending[file] = path
    return embedded, pending


def _load(setting: str) -> Model | None:
    try:
        return embedder.load_here(model_files.locate(setting))
    except Unavailable as error:
        model_files.remember_failure(setting, str(error))
        return None


def _embed_pending(
    index: SharedIndex, model: Model, advance: Advance, must_stop: Callable[[], bool]
) -> None:
    """Each file is saved as it is done."""
    with index.read() as sql:
        _, pending = _plan(sql, model.identity)
    for done, (file, path) in enumerate(pending.items(), 1):
        with index.read() as sql:
            passages = _passages(sql, file, path)
            known = _of_earlier_version(sql, model, path)

        for text in passages:
            if must_stop():
                return
            if text not in known:
                known[text] = model.stored_form(text)
        data = b"".join(known[text] for text in passages)

        # The file may have been erased in the meantime.
        query = "INSERT OR REPLACE INTO vectors SELECT id, ?, ? FROM versions WHERE id = ?"
        index.run(query, model.identity, data, file)
        advance(done, len(pending))


def _passages(sql: sqlite3.Connection, file: int, path: str) -> list[str]:
    query = "SELECT symbol, text FROM chunks WHERE id BETWEEN ? AND ? ORDER BY id"
    return [passage(path, symbol, text) for symbol, text in sql.execute(query, chunk_ids(file))]


def _of_earlier_version(sql: sqlite3.Connection, model: Model, path: str) -> dict[str, bytes]:
    """Vectors by passage, so that an edit costs only the chunks that it changed."""
    query = """SELECT id, data FROM versions JOIN vectors ON file = id
        WHERE path = ? AND model = ? ORDER BY id DESC LIMIT 1"""
    known = {}
    for earlier, data in sql.execute(query, (path, model.identity)).fetchall():
        passages = _passages(sql, earlier, path)
        size = model.dimensions
        if len(data) == size * len(passages):
            for number, text in enumerate(passages):
                known[text] = data[number * size : (number + 1) * size]
    return known
