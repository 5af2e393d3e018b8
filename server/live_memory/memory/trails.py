"""Trails: where a question's answer turned out to be. They are pointers, so never false."""

import math
import time
from collections.abc import Iterable, Mapping

from live_memory.boot.inbox import MAX_LINE, Record
from live_memory.core.span import Span
from live_memory.index.search.hits import Hit
from live_memory.index.terms import keywords, root
from live_memory.memory.anchors import Anchor
from live_memory.memory.notes import brief
from live_memory.memory.store.trails import Step, Trails

# What a place weighs. The agent edits only where the answer really was.
CITED = 0.6
_WEIGHTS = {"edit": 1.0, "read": 0.8}
# The further the agent has gone since the question, the less its next file has to do with it.
NEXT_FILE = 0.93
MAX_FILES = 16
FOLLOWS_WITHIN_S = 15 * 60
HALF_LIFE_S = 60 * 24 * 3600
# The cosine of two questions' words, from which they count as the same one.
SIMILAR = 0.4
MOST_PLACES = 15
# Below this, a place has faded.
FAINTEST = 0.1
# How long a follow-up such as "and its tests?" can lean on the question before it.
PREVIOUS_WITHIN_S = 30 * 60


def start(trails: Trails, session: str, question: str, cited: Iterable[Anchor]) -> None:
    trail = trails.start(session, brief(question), _words(question))
    for anchor in cited:
        trails.extend(trail, Step(anchor.path, anchor.span, CITED))


def follow(trails: Trails, record: Record) -> None:
    """Link a read or an edit to the question that its session asked last."""
    if record.kind not in _WEIGHTS:
        return
    trail = trails.latest(record.session, record.at - FOLLOWS_WITHIN_S, record.at)
    if not trail:
        return
    if record.session and not trail.session:  # an ask from the command line knows none
        trails.assign(trail.id, record.session)

    visited = [step.path for step in trails.steps(trail.id) if step.weight != CITED]
    position = list(dict.fromkeys([*visited, record.path])).index(record.path)
    if position < MAX_FILES:
        span = Span(max(1, record.start), record.end or MAX_LINE)
        weight = _WEIGHTS[record.kind] * NEXT_FILE**position
        trails.extend(trail.id, Step(record.path, span, weight))


def previous(trails: Trails, session: str) -> str:
    now = time.time()
    trail = trails.latest(session, now - PREVIOUS_WITHIN_S, now)
    return trail.question if trail else ""


def recall(trails: Trails, question: str, files: Mapping[str, object]) -> tuple[Hit, ...]:
    """Where similar questions ended, among these files. The best first, scored from 0 to 1."""
    words = _words(question)
    strengths = {}
    for trail in trails.walked():
        similarity = _cosine(words, set(trail.words.split()))
        if similarity >= SIMILAR:
            freshness = 0.5 ** (max(0, time.time() - trail.at) / HALF_LIFE_S)
            strengths[trail.id] = math.sqrt(similarity) * freshness

    scores: dict[tuple[str, Span], float] = {}
    for number, strength in strengths.items():
        for step in trails.steps(number):
            if step.path in files:
                place = (step.path, step.span)
                scores[place] = max(scores.get(place, 0), strength * step.weight)

    hits = [Hit(path, span, "", score, False) for (path, span), score in scores.items()]
    hits.sort(key=lambda hit: -hit.score)
    return tuple(hit for hit in hits[:MOST_PLACES] if hit.score >= FAINTEST)


def _words(question: str) -> set[str]:
    return set(map(root, keywords(question)))


def _cosine(first: set[str], second: set[str]) -> float:
    return len(first & second) / math.sqrt(max(1, len(first) * len(second)))
