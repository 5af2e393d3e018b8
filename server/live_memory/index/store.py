"""Keeps the index equal to the disk: small changes at once, large ones in a short-lived subprocess."""

import sys
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from live_memory.boot import home, processes
from live_memory.core import threads
from live_memory.core.database import BASE_SCHEMA, Database
from live_memory.core.span import Span
from live_memory.index import literal, tables
from live_memory.index.chunks import Chunk, chunk
from live_memory.index.question import named_files
from live_memory.index.terms import terms
from live_memory.index.workers import Parse, parse_here, parser_for
from live_memory.repo.checkout import Checkout, Source
from live_memory.repo.text import Unreadable

# Append only. The index is disposable, so a later step may simply drop and recreate the tables.
MIGRATIONS = (BASE_SCHEMA + tables.SCHEMA,)

LEASE = "index"
LEASE_S = 120
# The source in one transaction, which other writers have to wait for: about a tenth of a second in a build.
BUILD_BATCH_BYTES = 1_000_000
INLINE_BATCH_BYTES = 200_000
# Batches that are being parsed while one is written.
AHEAD = 4
BUILD_CACHE_KB = 40_000
# What a question indexes by itself. More than this is left to the subprocess, and so is its memory.
INLINE_S = 1.0
INLINE_FILES = 200
INLINE_BYTES = 1_000_000


@dataclass(frozen=True)
class Coverage:
    indexed: int
    pending: int

    def __str__(self) -> str:
        if self.pending:
            return f"index still building: {self.indexed:,} of {self.indexed + self.pending:,} files covered"
        return f"{self.indexed:,} file{'s' * (self.indexed != 1)} indexed"


@dataclass(frozen=True)
class _Batch:
    gone: list[str]
    skipped: list[tuple[str, str, str]]  # path, stamp and reason
    touched: list[Source]  # a new stamp on the same content
    changed: list[Source]
    prepared: Callable[[], list[tables.Prepared]]


class Index(Database):
    def __init__(self, root: str) -> None:
        """The index as the checkout at `root` sees it."""
        super().__init__(Path(home.create_state_dir(root), "index.db"), MIGRATIONS)

    def stamps(self) -> dict[str, str]:
        return dict(self.rows("SELECT path, stamp FROM files"))

    def outdated(self, checkout: Checkout) -> list[str]:
        """The paths to index again or to remove."""
        known = self.stamps()
        changed = [path for path, stamp in checkout.files.items() if known.get(path) != stamp]
        return [*(known.keys() - checkout.files.keys()), *changed]

    def chunks(self, source: Source) -> list[Chunk]:
        """The chunks of this very content, whether or not it has been indexed yet."""
        with self.read():
            query = "SELECT id FROM files WHERE path = ? AND digest = ?"
            file = self.rows(query, source.path, source.digest)
            if not file:
                return chunk(source.path, source.lines)
            query = "SELECT start, end, symbol, names FROM chunks WHERE id BETWEEN ? AND ?"
            rows = self.rows(query, *tables.chunk_ids(file[0][0]))
        return [
            Chunk(Span(start, end), symbol, tuple(names.split()), Span(start, end))
            for start, end, symbol, names in rows
        ]

    def mentions(self, identifier: str) -> bool:
        with self.read() as sql:
            return literal.mentions(sql, identifier)

    def grep(self, text: str, ignore_case: bool) -> Iterator[tuple[str, int, str]]:
        with self.read() as sql:
            yield from literal.grep(sql, text, ignore_case)

    def outcomes(self) -> dict[str, str]:
        """For each file that has been looked at, why it was skipped; empty if it is indexed."""
        return dict(self.rows("SELECT path, skipped FROM files"))

    def digest(self, path: str, stamp: str) -> str:
        """The hash of a file, if it was indexed with this stamp."""
        found = (
            self.rows("SELECT digest FROM files WHERE path = ? AND stamp = ?", path, stamp)
            if stamp
            else []
        )
        return str(found[0][0]) if found else ""

    def count(self) -> int:
        return int(self.rows("SELECT count(*) FROM files WHERE skipped = ''")[0][0])

    def vanished(self, checkout: Checkout) -> dict[str, str]:
        """The indexed paths that are no longer listed, with their stamps."""
        return {path: stamp for path, stamp in self.stamps().items() if path not in checkout.files}

    def purge(self, checkout: Checkout, vanished: Iterable[str]) -> None:
        """Erase the files that the guard now refuses."""
        if refused := [path for path in vanished if checkout.refusal(path)]:
            with self.write() as sql:
                for path in refused:
                    tables.remove(sql, path)
                tables.scrub(sql)
                self.owe_scrub()
        self.scrub()

    def empty(self) -> None:
        with self.write() as sql:
            for (name,) in self.rows(
                "SELECT name FROM sqlite_master WHERE sql LIKE 'CREATE VIRTUAL%'"
            ):
                sql.execute(f"DROP TABLE {name}")
            for (name,) in self.rows("SELECT name FROM sqlite_master WHERE type = 'table'"):
                sql.execute(f"DELETE FROM {name}")
            for statement in tables.SCHEMA.split(";"):
                sql.execute(statement)
            self.owe_scrub()
        self.rows("VACUUM")
        self.scrub()

    def catch_up(self, checkout: Checkout, question: str, wait_until: float) -> Coverage:
        """Bring the index up to date for a question, as far as the time allows."""
        pending = self.outdated(checkout)
        if len(pending) <= INLINE_FILES:
            pending = self._update_inline(checkout, pending)
        if pending:
            builder = None if self.is_leased(LEASE) else threads.start(_run_builder, checkout)
            self._update_inline(
                checkout, _likely(question, pending), min(INLINE_S, wait_until - time.monotonic())
            )
            while time.monotonic() < wait_until and (
                self.is_leased(LEASE) or (builder and not builder.done())
            ):
                time.sleep(0.05)
            pending = self.outdated(checkout)
            if len(pending) <= INLINE_FILES:
                pending = self._update_inline(checkout, pending)
        return self.coverage(checkout, pending)

    def coverage(self, checkout: Checkout, pending: list[str]) -> Coverage:
        waiting = {path for path in pending if path in checkout.files}
        if not pending:
            return Coverage(self.count(), 0)
        present = {
            path for (path,) in self.rows("SELECT path FROM files WHERE skipped = ''")
        } & checkout.files.keys()
        return Coverage(len(present - waiting), len(waiting))

    def build(
        self, checkout: Checkout, advance: Callable[[int, int], object] = lambda done, total: None
    ) -> bool:
        """Update everything under the lease. False if another process is at it."""
        if not self.acquire(LEASE, LEASE_S):
            return False
        try:
            self.rows(f"PRAGMA cache_size = -{BUILD_CACHE_KB}")
            self.rows(
                f"PRAGMA wal_autocheckpoint = {BUILD_CACHE_KB // 4}"
            )  # pages; each checkpoint syncs the disk
            pending, done = sorted(self.outdated(checkout), key=_priority), 0
            with parser_for(len(pending)) as parse:
                waiting: deque[_Batch] = deque()
                batches = _batches(checkout, pending, BUILD_BATCH_BYTES)
                while self.acquire(LEASE, LEASE_S):
                    waiting += (
                        self._read(checkout, paths, parse)
                        for paths in islice(batches, AHEAD - len(waiting))
                    )
                    if not waiting:
                        break
                    done += self._store(waiting.popleft())
                    advance(done, len(pending))
        finally:
            self.release(LEASE)
        return True

    def _update_inline(
        self, checkout: Checkout, paths: list[str], seconds: float = INLINE_S
    ) -> list[str]:
        """Returns what is left."""
        small = [path for path in paths if checkout.size(path) <= INLINE_BYTES]
        until, done = time.monotonic() + seconds, 0
        for batch in _batches(checkout, small, INLINE_BATCH_BYTES):
            if time.monotonic() > until:
                break
            done += self._store(self._read(checkout, batch, parse_here))
        return small[done:] + [path for path in paths if checkout.size(path) > INLINE_BYTES]

    def _read(self, checkout: Checkout, paths: list[str], parse: Parse) -> _Batch:
        """Outside any transaction. Only files whose content really changed are parsed."""
        gone, skipped = [], []
        touched: list[Source] = []
        changed: list[Source] = []
        for path in paths:
            try:
                source = checkout.read(path)
            except Unreadable as error:
                if path in checkout.files:
                    skipped.append((path, checkout.files[path], str(error)))
                else:
                    gone.append(path)
                continue
            same = self.rows(
                "SELECT 1 FROM files WHERE path = ? AND digest = ?", path, source.digest
            )
            (touched if same else changed).append(source)
        return _Batch(gone, skipped, touched, changed, parse(changed))

    def _store(self, batch: _Batch) -> int:
        prepared = batch.prepared()
        with self.write() as sql:
            for path in batch.gone:
                tables.remove(sql, path)
            for path, stamp, reason in batch.skipped:
                tables.put(sql, path, stamp, "", None, reason)
            stamps = [(source.stamp, source.path, source.digest) for source in batch.touched]
            sql.executemany("UPDATE files SET stamp = ? WHERE path = ? AND digest = ?", stamps)
            for source, chunks in zip(batch.changed, prepared, strict=True):
                tables.put(sql, source.path, source.stamp, source.digest, chunks)
        return len(batch.gone) + len(batch.skipped) + len(batch.touched) + len(batch.changed)


def _batches(checkout: Checkout, paths: list[str], most_bytes: int) -> Iterator[list[str]]:
    batch: list[str] = []
    size = 0
    for path in paths:
        batch.append(path)
        size += checkout.size(path) or 5000  # removing a file takes about as long as adding one
        if size >= most_bytes:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _run_builder(checkout: Checkout) -> None:
    processes.detach(
        processes.command(sys.executable, "adapters.indexer", checkout.root, checkout.project)
    ).wait()


def _priority(path: str) -> tuple[bool, bool, str]:
    """Source first, so that an ask during the first build is likelier to be covered."""
    lower = path.lower()
    return ("locale" in lower or "vendor" in lower, "test" in lower or "doc" in lower, path)


def _likely(question: str, paths: list[str]) -> list[str]:
    """The files whose names say most about the question."""
    words = [word for word in set(terms(question).lower().split()) if len(word) > 3][:30]
    scored = ((-sum(word in path.lower() for word in words), _priority(path)) for path in paths)
    best = [rank[2] for score, rank in sorted(entry for entry in scored if entry[0])[:40]]
    return list(dict.fromkeys([*named_files(question, paths), *best]))
