"""What the agent and its subagents were seen to read and edit."""

import time
from collections.abc import Collection
from dataclasses import dataclass

from live_memory.boot.inbox import Pointer, Record
from live_memory.core.database import Database

# Far more than a window holds. Older files stay learned, and the index has their text.
MAX_WAITING = 5000
# Longer than any subagent runs.
SUBAGENT_KEPT_S = 24 * 3600


@dataclass(frozen=True)
class Subagent:
    """What is known of one run of Explore or Plan."""

    task: str
    report: str
    started: float
    paths: frozenset[str]  # the files that it may have read
    has_strayed: bool  # it did more than read and search allowed files


class Reading:
    def __init__(self, database: Database) -> None:
        self._db = database

    def observe(self, record: Record) -> None:
        row = (record.kind, record.path, record.start, record.end, record.at)
        self._db.run("INSERT OR REPLACE INTO observations VALUES (?, ?, ?, ?, ?)", *row)
        self._db.run(
            "INSERT INTO learned VALUES (?, ?, 0)"
            " ON CONFLICT (path) DO UPDATE SET at = max(at, excluded.at)",
            record.path,
            record.at,
        )

    def note_change(self, path: str, at: float) -> None:
        self._db.run("UPDATE learned SET changed = ? WHERE path = ?", at, path)

    def finish_drain(self, last_hook_at: float) -> None:
        self._db.run(
            "DELETE FROM observations WHERE rowid NOT IN"
            " (SELECT rowid FROM observations ORDER BY at DESC LIMIT ?)",
            MAX_WAITING,
        )
        self._db.set("last_hook", max(last_hook_at, self.last_hook_at or 0))
        self._db.run("DELETE FROM subagents WHERE at < ?", time.time() - SUBAGENT_KEPT_S)
        self._db.run("DELETE FROM subagent_reads WHERE agent NOT IN (SELECT id FROM subagents)")

    @property
    def last_hook_at(self) -> float | None:
        return float(self._db.get("last_hook", 0)) or None

    def waiting(self) -> list[Pointer]:
        """The newest first, and matches of a search last."""
        query = "SELECT kind, path, start, end FROM observations ORDER BY kind = 'grep', at DESC"
        return [Pointer(*row) for row in self._db.rows(query)]

    def clear_waiting(self) -> None:
        self._db.run("DELETE FROM observations")

    def learned(self) -> dict[str, float]:
        """When the agent last saw each file."""
        return dict(self._db.rows("SELECT path, at FROM learned"))

    def recent(self, limit: int, since: float = 0) -> list[str]:
        """The learned files that were read, edited or changed last, newest first."""
        query = """SELECT path FROM learned WHERE max(at, changed) > ?
            ORDER BY max(at, changed) DESC LIMIT ?"""
        return self._db.column(query, since, limit)

    def erase(self, paths: Collection[str]) -> None:
        for path in paths:
            for agent in self._db.column("SELECT agent FROM subagent_reads WHERE path = ?", path):
                self.close_subagent(agent)
        self._db.run_each("DELETE FROM learned WHERE path = ?", paths)
        self._db.run_each("DELETE FROM observations WHERE path = ?", paths)

    def meet_subagent(self, agent: str, at: float) -> None:
        """Its start is the earliest time at which it was heard of."""
        self._db.run(
            "INSERT INTO subagents (id, at) VALUES (?, ?)"
            " ON CONFLICT (id) DO UPDATE SET at = min(at, excluded.at)",
            agent,
            at,
        )

    def subagent_strayed(self, agent: str, at: float) -> None:
        self.meet_subagent(agent, at)
        self._db.run("UPDATE subagents SET has_strayed = 1 WHERE id = ?", agent)

    def has_strayed(self, agent: str) -> bool:
        return bool(self._db.rows("SELECT 1 FROM subagents WHERE id = ? AND has_strayed", agent))

    def subagent_read(self, record: Record) -> None:
        self.meet_subagent(record.agent, record.at)
        row = (record.agent, record.path, record.at)
        self._db.run("REPLACE INTO subagent_reads VALUES (?, ?, ?)", *row)

    def subagent_said(self, agent: str, task: str, report: str) -> Subagent | None:
        """Adds the halves that are not yet known. Returns all that is, unless it is closed."""
        self.meet_subagent(agent, time.time())
        self._db.run(
            "UPDATE subagents SET task = iif(task = '', ?, task),"
            " report = iif(report = '', ?, report) WHERE id = ? AND NOT is_closed",
            task,
            report,
            agent,
        )
        query = "SELECT task, report, at, has_strayed FROM subagents WHERE id = ? AND NOT is_closed"
        for known_task, known_report, started, has_strayed in self._db.rows(query, agent):
            paths = self._db.column("SELECT path FROM subagent_reads WHERE agent = ?", agent)
            return Subagent(known_task, known_report, started, frozenset(paths), bool(has_strayed))
        return None

    def close_subagent(self, agent: str) -> None:
        """Nothing more of it will be kept."""
        self._db.run("REPLACE INTO subagents VALUES (?, ?, '', '', 1, 0)", agent, time.time())
        self._db.run("DELETE FROM subagent_reads WHERE agent = ?", agent)
        self._db.owe_scrub()
