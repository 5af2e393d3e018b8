"""One checkout's connection to the index that its repository shares."""

import contextlib
import hashlib
import os
import sqlite3
import time
from collections.abc import Callable, Iterable, Iterator, Mapping

from live_memory.core import database
from live_memory.core.database import META, Database, Locked, Rebuilt, unwritable
from live_memory.index.parsing.kinds import Kind
from live_memory.index.storage import location, tables
from live_memory.repo.checkout import Checkout

# The fingerprint covers the schema, so there is never a second step.
MIGRATIONS = (META + tables.SCHEMA,)

# A build holds the write lock for about a tenth of a second at a time. A question waits this long
# for it, once, and then makes do with what is stored.
PATIENCE_S = 1.0


class SharedIndex(Database):
    """The database with this checkout's views. Its writes can give way to another process."""

    def __init__(self, root: str) -> None:
        self.root = root
        self.checkout_id = checkout_id(root)
        self.found_locked = False
        self._stamps: dict[str, str] | None = None
        self._content_digest: str | None = None
        self._loaded_at: tuple[int, int] | None = None
        try:
            with location.claimed(root) as path:
                super().__init__(path, MIGRATIONS)
        except OSError as error:
            raise unwritable(error) from error

        try:
            self.rows("PRAGMA temp_store = MEMORY")
            with self.read() as sql:
                tables.create_views(sql, self.checkout_id)
        except BaseException:
            self.close()
            raise

    @contextlib.contextmanager
    def write(self) -> Iterator[sqlite3.Connection]:
        """All or nothing. Raises Rebuilt if the file is no longer the index."""
        self.require_in_place()  # which is what stops a build when the index is emptied
        with super().write() as sql:
            yield sql

    def try_write(self, change: Callable[[sqlite3.Connection], object]) -> bool:
        """Make a change that can be left for later. False if another process holds the lock."""
        with self._lock:
            # A snapshot cannot become a write.
            if self.in_transaction or self.was_removed():
                return False
            try:
                with self.waiting(0 if self.found_locked else PATIENCE_S), self.write() as sql:
                    change(sql)
            except Locked:
                self.found_locked = True
                return False

        self.found_locked = False
        return True

    def is_locked(self) -> bool:
        """Whether another process holds the write lock for longer than a build would."""
        self.found_locked = False
        return not self.try_write(lambda sql: None)

    @contextlib.contextmanager
    def waiting(self, seconds: float) -> Iterator[None]:
        """Inside the block, wait this long for another process's lock."""
        before = self.rows("PRAGMA busy_timeout")[0][0]
        self.rows(f"PRAGMA busy_timeout = {int(seconds * 1000)}")
        try:
            yield
        finally:
            with contextlib.suppress(sqlite3.ProgrammingError):  # closed, as it was damaged
                self._sql.execute(f"PRAGMA busy_timeout = {before}")

    def others_commits(self) -> int:
        """A number that changes whenever another connection commits."""
        return int(self.rows("PRAGMA data_version")[0][0])

    def was_removed(self) -> bool:
        """Whether the open file has since been emptied, replaced or set aside."""
        try:
            return self.path.stat().st_ino != self._inode
        except OSError:
            return True

    def require_in_place(self) -> None:
        """Raise Rebuilt if the open file is no longer the index."""
        if self.was_removed():
            raise Rebuilt(f"{self.path} was emptied or replaced while it was in use. Try again.")

    def require_sound_rows(self) -> None:
        """Set the file aside if a version's row makes no sense, which SQLite cannot notice."""
        kinds = ", ".join(f"'{kind}'" for kind in Kind)
        query = f"SELECT 1 FROM versions WHERE kind NOT IN ({kinds}) OR typeof(lines) != 'integer'"
        if self.rows(query):
            raise self.set_aside()

    def check(self) -> None:
        """Read every page and every row, and set the file aside if one is damaged."""
        super().check()
        try:
            self.require_sound_rows()
            is_sound = not database.mistyped(self) and not self._has_stray_lines()
        except sqlite3.OperationalError:  # a table or a column is missing
            is_sound = False
        if not is_sound:
            raise self.set_aside()

    def _has_stray_lines(self) -> bool:
        for table in ("chunks", "definitions"):
            query = f"""SELECT 1 FROM {table} LEFT JOIN versions
                ON versions.id = {table}.id >> {tables.FILE_SHIFT}
                WHERE lines IS NULL OR start < 1 OR start > end OR end > lines LIMIT 1"""
            if self.rows(query):
                return True
        return False

    def hide_paths(self, paths: Iterable[str]) -> None:
        """Have this connection neither search nor update these paths, whatever they hold."""
        with self.read() as sql:
            sql.executemany("INSERT OR IGNORE INTO hidden_paths VALUES (?)", zip(paths))

    def mark_used(self, sql: sqlite3.Connection, checkout: Checkout) -> None:
        """Record that this checkout uses the index now."""
        sql.execute(
            """INSERT INTO checkouts(id, root, project, used_at) VALUES (?, ?, ?, ?)
            ON CONFLICT(id) DO UPDATE SET project = excluded.project, used_at = excluded.used_at""",
            (self.checkout_id, os.fsencode(self.root), os.fsencode(checkout.project), time.time()),
        )

    def outdated(self, checkout: Checkout) -> list[str]:
        """The paths to index again or to remove."""
        known = self.stamps()
        if known == checkout.files:
            return []

        changed = [path for path, stamp in checkout.files.items() if known.get(path) != stamp]
        return [*(known.keys() - checkout.files.keys()), *changed]

    def count(self) -> int:
        """How many files are indexed."""
        return int(self.rows("SELECT count(*) FROM here")[0][0])

    def stamps(self) -> Mapping[str, str]:
        """The stamp of every file that has been looked at, by its path."""
        with self.read() as sql:
            self._unload_if_changed()
            if self._stamps is None:
                query = """SELECT path, stamp FROM present
                    WHERE checkout = ? AND path NOT IN hidden_paths"""
                self._stamps = dict(sql.execute(query, (self.checkout_id,)))
            return self._stamps

    def content_digest(self) -> str:
        """One hash of every indexed path and its content. Notes store it, so it cannot change."""
        with self.read():
            self._unload_if_changed()
            if self._content_digest is None:
                text = "\0".join(self.column("SELECT digest || path FROM files ORDER BY path"))
                self._content_digest = hashlib.blake2b(text.encode(), digest_size=12).hexdigest()
            return self._content_digest

    def _unload_if_changed(self) -> None:
        """One question needs these several times, and each load takes milliseconds."""
        changes = (self.others_commits(), self._sql.total_changes)
        if changes != self._loaded_at:
            self._stamps = None
            self._content_digest = None
            self._loaded_at = changes


def checkout_id(root: str) -> int:
    """A checkout's number in the index. It is computed, so that opening needs no write."""
    return int.from_bytes(hashlib.blake2b(os.fsencode(root), digest_size=6).digest()) >> 1
