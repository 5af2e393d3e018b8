"""Keeps the index equal to the disk: small changes at once, large ones in a short-lived subprocess."""

import sqlite3
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from live_memory import threads
from live_memory.database import BASE_SCHEMA, Database
from live_memory.index import tables
from live_memory.index.search import named_files
from live_memory.index.terms import terms
from live_memory.launcher import processes
from live_memory.repo.checkout import Checkout
from live_memory.repo.text import Unreadable

# Append only. The index is disposable, so a later step may simply drop and recreate the tables.
MIGRATIONS = (BASE_SCHEMA + tables.SCHEMA,)

LEASE = "index"
LEASE_S = 120
# How long files are gathered for one transaction, which other writers have to wait for.
BATCH_S = 0.25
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


class Index(Database):
    def __init__(self, folder: Path) -> None:
        super().__init__(folder / "index.db", MIGRATIONS)

    def stamps(self) -> dict[str, str]:
        return dict(self.rows("SELECT path, stamp FROM files"))

    def outdated(self, checkout: Checkout) -> list[str]:
        """The paths to index again or to remove."""
        known = self.stamps()
        changed = [path for path, stamp in checkout.files.items() if known.get(path) != stamp]
        return [*(known.keys() - checkout.files.keys()), *changed]

    def chunks(self, path: str, digest: str) -> list[tuple[int, int, str, str]]:
        """(start, end, symbol, names) for this version of a file; empty if another one is indexed."""
        with self.read():
            file = self.rows("SELECT id FROM files WHERE path = ? AND digest = ?", path, digest)
            query = "SELECT start, end, symbol, names FROM chunks WHERE id BETWEEN ? AND ? ORDER BY id"
            return self.rows(query, *tables.chunk_ids(file[0][0])) if file else []

    def count(self) -> int:
        return int(self.rows("SELECT count(*) FROM files WHERE skipped = ''")[0][0])

    def purge(self, checkout: Checkout) -> None:
        """Erase the files that the guard now refuses."""
        paths = (path for (path,) in self.rows("SELECT path FROM files") if path not in checkout.files)
        if refused := [path for path in paths if checkout.refusal(path)]:
            with self.write() as sql:
                for path in refused:
                    tables.remove(sql, path)
                tables.scrub(sql)
                self.owe_scrub()
        self.scrub()

    def empty(self) -> None:
        with self.write() as sql:
            for (name,) in self.rows("SELECT name FROM sqlite_master WHERE sql LIKE 'CREATE VIRTUAL%'"):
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
            self._update_inline(checkout, _likely(question, pending), min(INLINE_S, wait_until - time.monotonic()))
            while time.monotonic() < wait_until and (self.is_leased(LEASE) or (builder and not builder.done())):
                time.sleep(0.05)
            pending = self.outdated(checkout)
            if len(pending) <= INLINE_FILES:
                pending = self._update_inline(checkout, pending)
        waiting = {path for path in pending if path in checkout.files}
        if not pending:
            return Coverage(self.count(), 0)
        present = {path for (path,) in self.rows("SELECT path FROM files WHERE skipped = ''")} & checkout.files.keys()
        return Coverage(len(present - waiting), len(waiting))

    def build(self, checkout: Checkout, advance: Callable[[int, int], object] = lambda done, total: None) -> bool:
        """Update everything under the lease. False if another process is at it."""
        if not self.acquire(LEASE, LEASE_S):
            return False
        try:
            pending = sorted(self.outdated(checkout), key=_priority)
            done = 0
            while done < len(pending) and self.acquire(LEASE, LEASE_S):
                done += self._update_batch(checkout, pending[done : done + 500])
                advance(done, len(pending))
            if done > 1000:  # merged term tables answer faster
                with self.write() as sql:
                    tables.scrub(sql)
        finally:
            self.release(LEASE)
        return True

    def _update_inline(self, checkout: Checkout, paths: list[str], seconds: float = INLINE_S) -> list[str]:
        """Returns what is left."""
        large = [path for path in paths if checkout.size(path) > INLINE_BYTES]
        small = [path for path in paths if path not in large]
        until = time.monotonic() + seconds
        while small and time.monotonic() < until:
            small = small[self._update_batch(checkout, small) :]
        return small + large

    def _update_batch(self, checkout: Checkout, paths: list[str]) -> int:
        """Parse outside the transaction, and only what really changed. Returns how many paths it took."""
        until = time.monotonic() + BATCH_S
        changes: list[Callable[[sqlite3.Connection], object]] = []
        for path in paths:
            changes.append(self._change(checkout, path))
            if time.monotonic() > until:
                break
        with self.write() as sql:
            for change in changes:
                change(sql)
        return len(changes)

    def _change(self, checkout: Checkout, path: str) -> Callable[[sqlite3.Connection], object]:
        if path not in checkout.files:
            return lambda sql: tables.remove(sql, path)
        try:
            source = checkout.read(path)
        except Unreadable as error:
            reason = str(error)
            return lambda sql: tables.put(sql, path, checkout.files[path], "", None, reason)
        if self.rows("SELECT 1 FROM files WHERE path = ? AND digest = ?", path, source.digest):
            values = (source.stamp, path, source.digest)
            return lambda sql: sql.execute("UPDATE files SET stamp = ? WHERE path = ? AND digest = ?", values)
        prepared = tables.prepare(path, source.lines)
        return lambda sql: tables.put(sql, path, source.stamp, source.digest, prepared)


def _run_builder(checkout: Checkout) -> None:
    processes.detach(processes.command(sys.executable, "indexer", checkout.root, checkout.project)).wait()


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
