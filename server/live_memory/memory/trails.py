"""Trails link a prompt or a question to the places where the agent went next.

They hold only pointers, so they can be unhelpful but never false. Of a prompt they keep the search
terms, which are compared here and go nowhere else.
"""

import time
from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass

from live_memory.boot.inbox import MAX_LINE, Record
from live_memory.core.database import Database
from live_memory.core.settings import Settings
from live_memory.core.span import Span
from live_memory.index.terms import keyword_roots
from live_memory.memory.disk import Anchor
from live_memory.memory.notes import brief
from live_memory.repo.masking import mask

# Several months of one person's prompts. Every recall reads them all.
MAX_TRAILS = 3000
# A hook and a transcript date the same prompt a moment apart.
_SAME_PROMPT_WITHIN_S = 60

# What a place weighs. The agent edits only where the answer really was.
CITED = 0.6
_WEIGHTS = {"edit": 1.0, "read": 0.8}
# The further the agent has gone since the question, the less its next file has to do with it.
NEXT_FILE = 0.93
MAX_FILES = 16
FOLLOWS_WITHIN_S = 15 * 60
# A shorter prompt, such as "yes, go on", continues the trail before it.
FEWEST_TERMS = 3
# How long a follow-up such as "and its tests?" can lean on the question before it.
PREVIOUS_WITHIN_S = 30 * 60
# What a session is still working among. The checkout's recent files would gain half as much.
FILES_AT_HAND, AT_HAND_FOR_S = 20, 24 * 3600
# A trail that has no step after this long will get none, and its terms are not worth keeping.
_EMPTY_FOR_S = 7 * 24 * 3600


@dataclass(frozen=True)
class Trail:
    id: int
    at: float
    session: str  # empty if it is not known
    question: str  # empty for a prompt, whose text is never kept
    words: str  # those by which it is compared, with spaces between


@dataclass(frozen=True)
class Step:
    path: str
    span: Span
    weight: float


_SELECT = "SELECT id, at, session, question, words FROM trails"
_LEADS_SOMEWHERE = "id IN (SELECT trail FROM steps)"


class Trails:
    def __init__(self, database: Database, checkout: str) -> None:
        self._db = database
        self._checkout = checkout

    def start(self, at: float, session: str, question: str, words: Iterable[str]) -> int:
        """Add a trail with no steps yet, and return its id."""
        row = (at, self._checkout, session, question, _joined(words))
        return self._db.run("INSERT INTO trails VALUES (NULL, ?, ?, ?, ?, ?)", *row)

    def of_prompt(self, at: float, words: Iterable[str]) -> int | None:
        """The id of the trail that this prompt has already, in any checkout."""
        query = "SELECT id FROM trails WHERE words = ? AND question = '' AND abs(at - ?) < ?"
        for (number,) in self._db.rows(query, _joined(words), at, _SAME_PROMPT_WITHIN_S):
            return int(number)
        return None

    def recent(self, session: str, since: float, until: float) -> list[Trail]:
        """This checkout's trails in that time, latest first, less those of other sessions."""
        clause = """WHERE checkout = ?1 AND at BETWEEN ?2 AND ?3
            AND (session IN (?4, '') OR ?4 = '') ORDER BY at DESC"""
        rows = self._db.rows(f"{_SELECT} {clause}", self._checkout, since, until, session)
        return [Trail(*row) for row in rows]

    def assign(self, trail: int, session: str) -> None:
        """Note whose trail this is."""
        self._db.run("UPDATE trails SET session = ? WHERE id = ?", session, trail)

    def extend(self, trail: int, step: Step) -> None:
        """Add a step. One that is there already keeps the greater weight."""
        row = (trail, step.path, step.span.start, step.span.end, step.weight)
        self._db.run(
            "INSERT INTO steps VALUES (?, ?, ?, ?, ?) ON CONFLICT (trail, path, start, end)"
            " DO UPDATE SET weight = max(weight, excluded.weight)",
            *row,
        )
        self._db.run("INSERT OR IGNORE INTO paths VALUES (?)", step.path)

    def walked(self) -> list[Trail]:
        """Those that lead somewhere, from every checkout."""
        return [Trail(*row) for row in self._db.rows(f"{_SELECT} WHERE {_LEADS_SOMEWHERE}")]

    def steps(self, trail: int) -> list[Step]:
        """A trail's steps, in the order in which they were taken."""
        query = "SELECT path, start, end, weight FROM steps WHERE trail = ? ORDER BY rowid"
        rows = self._db.rows(query, trail)
        return [Step(path, Span(start, end), weight) for path, start, end, weight in rows]

    def files(self, trail: int) -> dict[str, float]:
        """A trail's files, each with the weight of its best step."""
        query = "SELECT path, max(weight) FROM steps WHERE trail = ? GROUP BY path"
        return dict(self._db.rows(query, trail))

    def through(self, paths: Collection[str]) -> dict[int, dict[str, float]]:
        """The trails that pass any of these files, each with all its `files`."""
        query = f"""SELECT trail, path, max(weight) FROM steps WHERE trail IN
            (SELECT trail FROM steps WHERE path IN ({",".join("?" * len(paths))}))
            GROUP BY trail, path"""
        found: dict[int, dict[str, float]] = defaultdict(dict)
        for trail, path, weight in self._db.rows(query, *paths):
            found[trail][path] = weight
        return found

    def prune(self, empty_before: float) -> None:
        """Remove the trails that had led nowhere by that time, then the oldest past the limit."""
        self._db.run(f"DELETE FROM trails WHERE at < ? AND NOT {_LEADS_SOMEWHERE}", empty_before)
        oldest = "SELECT id FROM trails ORDER BY at DESC LIMIT -1 OFFSET ?"
        self._db.run(f"DELETE FROM steps WHERE trail IN ({oldest})", MAX_TRAILS)
        self._db.run(f"DELETE FROM trails WHERE id IN ({oldest})", MAX_TRAILS)

    def erase(self, paths: Collection[str], questions: Collection[str]) -> None:
        """Remove the steps in these files, and the whole trails of these questions."""
        self._db.run_each("DELETE FROM trails WHERE question = ? AND question != ''", questions)
        self._db.run("DELETE FROM steps WHERE trail NOT IN (SELECT id FROM trails)")
        self._db.run_each("DELETE FROM steps WHERE path = ?", paths)


def _joined(words: Iterable[str]) -> str:
    return " ".join(sorted(words))


def start(trails: Trails, session: str, question: str, cited: Iterable[Anchor]) -> None:
    """Start the trail of an ask, at the places that its answer cites."""
    trail = trails.start(time.time(), session, brief(question), keyword_roots(question))
    for anchor in cited:
        trails.extend(trail, Step(anchor.path, anchor.span, CITED))
    prune(trails)


def record_prompt(trails: Trails, settings: Settings, session: str, prompt: str, at: float) -> None:
    """Start the trail of a prompt that the user has just sent."""
    if settings.passive_ingestion and (words := terms_of_prompt(prompt)):
        trails.start(at, session, "", words)
        prune(trails)


def terms_of_prompt(prompt: str) -> set[str]:
    """All that is kept of a prompt. Empty if it is too short to start a trail."""
    words = keyword_roots(mask(prompt))
    return words if len(words) >= FEWEST_TERMS else set()


def prune(trails: Trails) -> None:
    """Remove the trails that led nowhere, and the oldest if there are too many."""
    trails.prune(empty_before=time.time() - _EMPTY_FOR_S)


def follow(trails: Trails, record: Record) -> None:
    """Link a read or an edit to its session's last prompt, and to the last ask since then."""
    if record.kind not in _WEIGHTS:
        return

    recent = trails.recent(record.session, record.at - FOLLOWS_WITHIN_S, record.at)
    last_prompt = [trail for trail in recent if not trail.question][:1]
    for trail in {*recent[:1], *last_prompt}:
        if record.session and not trail.session:  # an ask from the command line knows none
            trails.assign(trail.id, record.session)
        visit(trails, trail.id, record)


def visit(trails: Trails, trail: int, record: Record) -> None:
    """Add a read or an edit to a trail, unless that has its share of files."""
    visited = [step.path for step in trails.steps(trail) if step.weight != CITED]
    position = list(dict.fromkeys([*visited, record.path])).index(record.path)
    if position < MAX_FILES:
        span = Span(max(1, record.start), record.end or MAX_LINE)
        weight = _WEIGHTS[record.kind] * NEXT_FILE**position
        trails.extend(trail, Step(record.path, span, weight))


def previous(trails: Trails, session: str) -> str:
    """The session's last question, if it was asked lately. Never a prompt."""
    now = time.time()
    recent = trails.recent(session, now - PREVIOUS_WITHIN_S, now)
    return next((trail.question for trail in recent if trail.question), "")


def at_hand(trails: Trails, session: str) -> list[str]:
    """The last files on the session's own trails, newest first."""
    now = time.time()
    paths: list[str] = []
    for trail in trails.recent(session, now - AT_HAND_FOR_S, now)[:FILES_AT_HAND]:
        paths += [step.path for step in reversed(trails.steps(trail.id))]
    return list(dict.fromkeys(paths))[:FILES_AT_HAND]
