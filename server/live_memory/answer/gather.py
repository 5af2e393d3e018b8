"""Step 2, which reads: find the code and the notes that the question needs."""

import re
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace

from live_memory.answer import branch_diff, evidence, left_out, uses
from live_memory.answer.branch_diff import BranchDiff
from live_memory.answer.evidence import Packed
from live_memory.answer.question import Question
from live_memory.answer.refresh import Snapshot
from live_memory.answer.replies import subfolder
from live_memory.answer.uses import Asked
from live_memory.index.search.retrieve import Found, Query, retrieve
from live_memory.memory import recall, trails
from live_memory.memory.blocks import Block, Kind
from live_memory.memory.budget import FIXED_TOKENS, Budget
from live_memory.memory.disk import Disk
from live_memory.memory.notes import Note
from live_memory.memory.recall import Recalled
from live_memory.memory.stores import Store
from live_memory.memory.suggestions import Suggestions
from live_memory.models import choose
from live_memory.repo.text import LeftOut

RECENT_FILES = 20
RECENT_S = 24 * 3600
LAST_EDITS = 4
# Room for one long answer or report, unless that is more than this share of the evidence.
NOTE_TOKENS, NOTE_SHARE = 3000, 0.25
# For the hints and headings around the evidence, and for estimates that run low.
SPARE_TOKENS = 400

_DONE = r"changed|edited|modified|wrote|written|added|touched|renamed|removed|made"
_ABOUT_OWN_WORK = re.compile(
    rf"\b(just|recently|last|I|we)\b(\W+\w+){{0,2}}\W+({_DONE})\b"
    r"|\b(my|our|last|latest|recent)( \w+)? (changes?|edits?|modifications?)\b"
    r"|\bdid (I|we) (just )?(change|edit|modify|write|add|touch)\b",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Evidence:
    found: Found
    packed: Packed
    uses: Asked  # the complete lists that the question asks for
    diff: BranchDiff  # if the question is about what has changed
    excluded: tuple[LeftOut, ...]  # files that it names, which are not read
    notes: tuple[Note, ...] = ()  # current ones
    edits: tuple[Block, ...] = ()  # the definitions that the agent changed last
    has_note: bool = False  # one that bears on the question, and is not merely the last
    has_trail: bool = False
    previous: str = ""  # the session's question before this one
    is_about_own_work: bool = False


def gather(store: Store, disk: Disk, snapshot: Snapshot, question: Question) -> Evidence:
    edits = _last_edits(snapshot.window)
    query = Query(
        _with_own_work(question.text, edits),
        within=subfolder(question.scope),
        embedding_model=snapshot.settings.embedding_model,
    )
    recalled = Recalled()
    if snapshot.turn:
        recalled = recall.recall(store, disk, question.text, choose.stays_private(snapshot.route))
        query = _with_memory(query, store, disk, question, recalled)
    found = retrieve(disk.index, disk.checkout, query)

    budget = snapshot.budget
    notes = _fitting([*recalled.bearing, *recalled.previous], budget)
    note_tokens = budget.tokens("".join(note.for_prompt() for note in notes))

    taken = FIXED_TOKENS + budget.size(snapshot.window) + budget.tokens(question.text)
    spare = budget.context - budget.output - taken - SPARE_TOKENS
    room = min(budget.evidence, spare) - note_tokens
    diff = branch_diff.for_question(disk, question.text, found, room, budget)
    room -= budget.tokens(diff.text)
    listed = uses.asked(disk, found.uses_of, room, budget, question.text)
    room -= budget.tokens(listed.text)
    return Evidence(
        found=found,
        packed=evidence.pack(disk, found, room, budget, snapshot.window),
        uses=listed,
        diff=diff,
        excluded=left_out.named_in(disk.checkout, question.text, query.within),
        notes=notes,
        edits=edits,
        has_note=any(note in recalled.bearing for note in notes),
        has_trail=any(place.named for place in query.trail),
        previous=query.previous,
        is_about_own_work=query.text != question.text,
    )


def _with_memory(
    query: Query, store: Store, disk: Disk, question: Question, recalled: Recalled
) -> Query:
    session = question.caller.session
    query = replace(
        query,
        recent=tuple(store.reading.recent(RECENT_FILES, since=time.time() - RECENT_S)),
        previous=trails.previous(store.trails, session),
        trail=recalled.places,
    )
    suggestions = Suggestions(store.trails, question.text, disk.checkout.files)
    return suggestions.added_to(query, trails.at_hand(store.trails, session))


def _fitting(notes: Sequence[Note], budget: Budget) -> tuple[Note, ...]:
    room = min(NOTE_TOKENS, int(budget.evidence * NOTE_SHARE))
    fitting = []
    for note in notes:
        size = budget.tokens(note.for_prompt())
        if size <= room:
            fitting.append(note)
            room -= size
    return tuple(fitting)


def _last_edits(window: Sequence[Block]) -> tuple[Block, ...]:
    edited = [block for block in window if block.kind is Kind.EDITED and not block.stale]
    latest = [block for block in reversed(edited) if block.batch == edited[-1].batch]
    return tuple(latest[:LAST_EDITS])


def _with_own_work(question: str, edits: Sequence[Block]) -> str:
    """The question "what calls the function I just changed?" names nothing to search for."""
    names = []
    for block in edits:
        if name := block.anchor.symbol or next(iter(block.names), ""):
            names.append(f"`{name}`")
    if names and _ABOUT_OWN_WORK.search(question):
        return " ".join([question, *names])
    return question
