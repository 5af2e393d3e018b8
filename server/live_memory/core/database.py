"""One SQLite file that many processes share: migrations, transactions, leases and clear errors."""

import contextlib
import json
import os
import sqlite3
import sys
import threading
import time
import uuid
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, ParamSpec, Self, TypeVar

from live_memory.boot import home
from live_memory.boot.home import Problem

P = ParamSpec("P")
T = TypeVar("T")

# Transactions take milliseconds, so a longer wait means that something else holds the file.
BUSY_TIMEOUT_S = 10.0

# How long a damaged file is kept, and stats mention it.
REBUILT_KEPT_S = 7 * 24 * 3600

LOG_KEPT_BYTES = 8_000_000

BASE_SCHEMA = """
CREATE TABLE meta (key TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE leases (name TEXT PRIMARY KEY, owner TEXT NOT NULL, pid INTEGER NOT NULL, expires REAL NOT NULL);
"""


class Rebuilt(Problem):
    """The file was damaged and has been set aside. Opening it again starts afresh."""


class Database:
    def __init__(self, path: Path, migrations: Sequence[str]) -> None:
        self.path = path
        self._version = len(migrations)
        self._owner = uuid.uuid4().hex
        self._lock = threading.RLock()
        try:
            self._open(migrations)
        except Rebuilt:
            self._open(migrations)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        with self._lock:
            self._sql.close()

    @contextlib.contextmanager
    def read(self) -> Iterator[sqlite3.Connection]:
        """A consistent snapshot."""
        with self._transaction("BEGIN"):
            yield self._sql

    @contextlib.contextmanager
    def write(self) -> Iterator[sqlite3.Connection]:
        """All or nothing. An inner transaction joins the outer one."""
        with self._transaction("BEGIN IMMEDIATE"):
            self._stored_version()
            yield self._sql

    def rows(self, statement: str, *values: object) -> list[Any]:
        with self._lock, self._explained():
            return self._sql.execute(statement, values).fetchall()

    def run(self, statement: str, *values: object) -> int:
        """Change something; returns the id of an inserted row."""
        with self.write() as sql:
            return sql.execute(statement, values).lastrowid or 0

    def get(self, key: str, default: Any = None) -> Any:
        found = self.rows("SELECT value FROM meta WHERE key = ?", key)
        return json.loads(found[0][0]) if found else default

    def set(self, key: str, value: object) -> None:
        self.run("INSERT OR REPLACE INTO meta VALUES (?, ?)", key, json.dumps(value))

    def bump(self, key: str) -> int:
        with self.write():
            self.set(key, value := int(self.get(key, 0)) + 1)
        return value

    def acquire(self, lease: str, seconds: float) -> bool:
        """Take or renew a lease. One that has expired, or whose process is gone, is free."""
        with self.write():
            if self.is_leased(lease):
                return False
            row = (lease, self._owner, os.getpid(), time.time() + seconds)
            self.run("INSERT OR REPLACE INTO leases VALUES (?, ?, ?, ?)", *row)
            return True

    def is_leased(self, lease: str) -> bool:
        """Whether somebody else holds it."""
        held = self.rows(
            "SELECT pid FROM leases WHERE name = ? AND owner != ? AND expires > ?",
            lease,
            self._owner,
            time.time(),
        )
        return bool(held) and _is_alive(held[0][0])

    def release(self, lease: str) -> None:
        self.run("DELETE FROM leases WHERE name = ? AND owner = ?", lease, self._owner)

    def owe_scrub(self) -> None:
        """Call in the transaction that deletes private text, so that the debt outlives a crash."""
        self.set("scrub", uuid.uuid4().hex)

    def scrub(self) -> None:
        """Deleted rows are zeroed in the file, but earlier copies stay in the log until it is truncated."""
        debt = self.get("scrub")
        if debt or time.time() - (self.rebuilt_at() or 0) > REBUILT_KEPT_S:
            self._damaged_copy.unlink(missing_ok=True)  # nothing can be purged from it
        if debt and not self.rows("PRAGMA wal_checkpoint(TRUNCATE)")[0][0]:
            self.run("DELETE FROM meta WHERE key = 'scrub' AND value = ?", json.dumps(debt))

    def check(self) -> None:
        """Read every page, and set the file aside if one is damaged."""
        if self.rows("PRAGMA quick_check(1)") != [("ok",)]:
            raise self._set_aside()

    def rebuilt_at(self) -> float | None:
        """When this file last had to be started afresh."""
        return float(home.read_text(f"{self.path}.rebuilt") or 0) or None

    @property
    def _damaged_copy(self) -> Path:
        return Path(f"{self.path}.damaged")

    def _open(self, migrations: Sequence[str]) -> None:
        made = Path(f"{self.path}.made")
        with self._explained():
            existed = made.exists() and self.path.exists()
            if (
                not self.path.exists()
            ):  # closing any descriptor of an open database would drop this process's locks
                os.close(home.open_private(draft := f"{self.path}.{self._owner}.tmp", os.O_WRONLY))
                with contextlib.suppress(
                    OSError
                ):  # it exists by now, or there are no hard links and SQLite makes it
                    os.link(draft, self.path)
                os.unlink(draft)
            self._sql = sqlite3.connect(
                self.path, timeout=BUSY_TIMEOUT_S, isolation_level=None, check_same_thread=False
            )
            try:
                self._inode = self.path.stat().st_ino
                version = self._stored_version()
                self._sql.executescript("PRAGMA synchronous = NORMAL; PRAGMA secure_delete = ON")
                self._sql.execute(f"PRAGMA journal_size_limit = {LOG_KEPT_BYTES}")
                if (
                    version == 0 and existed
                ):  # SQLite takes a file truncated to nothing for a new one
                    home.write_private(f"{self.path}.rebuilt", str(time.time()))
                if version < self._version:
                    self._migrate(migrations)
                    home.write_private(str(made), "")
            except BaseException:
                self._sql.close()
                raise

    def _migrate(self, migrations: Sequence[str]) -> None:
        give_up = time.monotonic() + BUSY_TIMEOUT_S
        while True:  # a change of journal mode does not wait for other connections by itself
            try:
                self._sql.execute("PRAGMA journal_mode = WAL")
                break
            except sqlite3.OperationalError as error:
                if (
                    error.sqlite_errorcode & 0xFF != sqlite3.SQLITE_BUSY
                    or time.monotonic() > give_up
                ):
                    raise
                time.sleep(0.01)
        with self.write() as sql:
            for migration in migrations[self._stored_version() :]:
                for statement in migration.split(";"):  # executescript would commit
                    sql.execute(statement)
            sql.execute(f"PRAGMA user_version = {self._version}")

    def _stored_version(self) -> int:
        version: int = self._sql.execute("PRAGMA user_version").fetchone()[0]
        if version > self._version:
            raise Problem(
                f"{self.path} was written by a newer version of live-memory (format {version}; this one reads "
                f"{self._version}), and is left as it is. Restart the session, or update the plugin."
            )
        return version

    @contextlib.contextmanager
    def _transaction(self, begin: str) -> Iterator[None]:
        with self._lock, self._explained():
            if self._sql.in_transaction:
                yield
                return
            self._sql.execute(begin)
            try:
                yield
                self._sql.commit()
            except BaseException:
                with contextlib.suppress(sqlite3.Error):
                    self._sql.rollback()
                raise

    @contextlib.contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise unwritable(error) from error
        except sqlite3.DatabaseError as error:
            code = getattr(error, "sqlite_errorcode", 0) & 0xFF
            if code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
                raise self._set_aside() from error
            if code in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED):
                raise Problem(
                    f"{self.path} is locked by another process. Close that, or try again."
                ) from error
            if code in (
                sqlite3.SQLITE_FULL,
                sqlite3.SQLITE_IOERR,
                sqlite3.SQLITE_READONLY,
                sqlite3.SQLITE_CANTOPEN,
            ):
                raise unwritable(error) from error
            raise

    def _set_aside(self) -> Rebuilt:
        self._sql.close()
        with contextlib.suppress(FileNotFoundError):
            if (
                self.path.stat().st_ino == self._inode
            ):  # else another process has replaced it already
                home.write_private(f"{self.path}.rebuilt", str(time.time()))
                for suffix in ("-wal", "-shm"):
                    Path(f"{self.path}{suffix}").unlink(missing_ok=True)
                self.path.replace(self._damaged_copy)
        return Rebuilt(
            f"{self.path} was damaged. It has been set aside and is being rebuilt; try again."
        )


def retrying(action: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
    """Damage may show only halfway through a piece of work. Start again, once for each of a checkout's two files."""
    for _ in range(2):
        with contextlib.suppress(Rebuilt):
            return action(*args, **kwargs)
    return action(*args, **kwargs)


def unwritable(error: Exception) -> Problem:
    return Problem(
        f"Cannot write to {home.data_dir()}: {error}. The disk may be full or the folder read-only. "
        "Free some space, correct the permissions, or set LIVE_MEMORY_DATA_DIR to another folder."
    )


def _is_alive(pid: int) -> bool:
    if sys.platform == "win32":  # there signal 0 is not a probe, so the lease has to expire
        return True
    try:
        os.kill(pid, 0)
    except OSError:
        return False
    return home.read_text(f"/proc/{pid}/stat").rpartition(")")[2].split()[:1] != ["Z"]
