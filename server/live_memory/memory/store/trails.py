"""The rows of a repository's trails."""

import time
from collections.abc import Collection, Iterable
from dataclasses import dataclass

from live_memory.core.database import Database
from live_memory.core.span import Span

MAX_TRAILS = 1000


@dataclass(frozen=True)
class Trail:
    id: int
    at: float
    session: str  # empty if it is not known
    question: str
    words: str  # those by which it is compared, with spaces between


@dataclass(frozen=True)
class Step:
    path: str
    span: Span
    weight: float


_SELECT = "SELECT id, at, session, question, words FROM trails"


class Trails:
    def __init__(self, database: Database, checkout: str) -> None:
        self._db = database
        self._checkout = checkout

    def start(self, session: str, question: str, words: Iterable[str]) -> int:
        row = (time.time(), self._checkout, session, question, " ".join(sorted(words)))
        number = self._db.run("INSERT INTO trails VALUES (NULL, ?, ?, ?, ?, ?)", *row)
        self._db.run("DELETE FROM trails WHERE id <= ?", number - MAX_TRAILS)
        self._db.run("DELETE FROM steps WHERE trail <= ?", number - MAX_TRAILS)
        return number

    def latest(self, session: str, since: float, until: float) -> Trail | None:
        """This checkout's last trail in that time, unless it is known to be another session's."""
        clause = """WHERE checkout = ?1 AND at BETWEEN ?2 AND ?3
            AND (session IN (?4, '') OR ?4 = '') ORDER BY at DESC LIMIT 1"""
        for row in self._db.rows(f"{_SELECT} {clause}", self._checkout, since, until, session):
            return Trail(*row)
        return None

    def assign(self, trail: int, session: str) -> None:
        self._db.run("UPDATE trails SET session = ? WHERE id = ?", session, trail)

    def extend(self, trail: int, step: Step) -> None:
        row = (trail, step.path, step.span.start, step.span.end, step.weight)
        self._db.run(
            "INSERT INTO steps VALUES (?, ?, ?, ?, ?) ON CONFLICT (trail, path, start, end)"
            " DO UPDATE SET weight = max(weight, excluded.weight)",
            *row,
        )
        self._db.run("INSERT OR IGNORE INTO paths VALUES (?)", step.path)

    def walked(self) -> list[Trail]:
        """Those that lead somewhere, from every checkout."""
        rows = self._db.rows(f"{_SELECT} WHERE id IN (SELECT trail FROM steps)")
        return [Trail(*row) for row in rows]

    def steps(self, trail: int) -> list[Step]:
        """In the order in which they were taken."""
        query = "SELECT path, start, end, weight FROM steps WHERE trail = ? ORDER BY rowid"
        rows = self._db.rows(query, trail)
        return [Step(path, Span(start, end), weight) for path, start, end, weight in rows]

    def erase(self, paths: Collection[str], questions: Collection[str]) -> None:
        """The steps in these files, and the whole trails of these questions."""
        self._db.run_each("DELETE FROM trails WHERE question = ?", questions)
        self._db.run("DELETE FROM steps WHERE trail NOT IN (SELECT id FROM trails)")
        self._db.run_each("DELETE FROM steps WHERE path = ?", paths)
