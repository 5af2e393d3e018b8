"""Makes trails from the prompts of past sessions, as if the plugin had been there."""

import bisect
from collections.abc import Container, Iterable
from dataclasses import dataclass, field
from operator import attrgetter

from live_memory.boot.inbox import Record
from live_memory.boot.pointers import EDITING_TOOLS
from live_memory.memory import trails
from live_memory.memory.stores import Store
from live_memory.transcripts.events import Call, Prompt, Reply, Skipped
from live_memory.transcripts.sessions import PastSession

_time = attrgetter("at")


@dataclass(frozen=True)
class Learned:
    sessions: int
    trails: int  # the new ones
    files: int  # that those lead to
    skipped: Skipped


@dataclass(frozen=True)
class _Turn:
    at: float
    session: str
    terms: set[str]
    visits: list[Record] = field(default_factory=list)


def learn(store: Store, allowed: Container[str], sessions: Iterable[PastSession]) -> Learned:
    """Add a trail for each prompt that has none yet and was followed by work on allowed files."""
    skipped = Skipped()
    known = {trail.id for trail in store.trails.walked()}
    count = 0
    for session in sessions:
        count += 1
        turns = _turns(session, allowed, skipped)
        with store.write():  # one session at a time, so that a question never waits for long
            for turn in turns:
                _add(store, turn)
            trails.prune(store.trails)

    new = {trail.id for trail in store.trails.walked()} - known
    files = {step.path for trail in new for step in store.trails.steps(trail)}
    return Learned(count, len(new), len(files), skipped)


def _turns(session: PastSession, allowed: Container[str], skipped: Skipped) -> list[_Turn]:
    """The prompts that led to files. A subagent's work belongs to the prompt before it in time."""
    turns: list[_Turn] = []
    for event in session.events(skipped):
        if isinstance(event, Prompt) and (terms := trails.terms_of_prompt(event.text)):
            bisect.insort(turns, _Turn(event.at, event.session, terms), key=_time)
        elif isinstance(event, Reply) and (position := bisect.bisect(turns, event.at, key=_time)):
            turn = turns[position - 1]
            if event.at - turn.at > trails.FOLLOWS_WITHIN_S:
                continue
            for call in event.calls:
                paths = [path for path in session.opened(call, event.cwd) if path in allowed]
                turn.visits.extend(_visit(call, path, event.at) for path in paths)
    return [turn for turn in turns if turn.visits]


def _visit(call: Call, path: str, at: float) -> Record:
    """It covers the whole file, since lines will have moved."""
    return Record(at, "edit" if call.tool in EDITING_TOOLS else "read", path, 1, 0)


def _add(store: Store, turn: _Turn) -> None:
    trail = store.trails.of_prompt(turn.at, turn.terms)
    if trail is None:
        trail = store.trails.start(turn.at, turn.session, "", turn.terms)
    if not store.trails.steps(trail):
        for record in sorted(turn.visits, key=_time):
            trails.visit(store.trails, trail, record)
