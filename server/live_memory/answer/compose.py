"""Step 5: the checked answer with its lines, or else the cause with the evidence."""

import time
from dataclasses import dataclass

from live_memory.answer import citations, left_out, uses
from live_memory.answer.call import Outcome
from live_memory.answer.citations import Checked
from live_memory.answer.gather import Evidence
from live_memory.answer.question import Question
from live_memory.answer.refresh import Snapshot
from live_memory.answer.reply import Answer, Place, spelling, words
from live_memory.answer.reply.excerpts import excerpts
from live_memory.answer.reply.findings import findings
from live_memory.answer.reply.spelling import Spell
from live_memory.memory.blocks import live_code
from live_memory.memory.disk import Disk
from live_memory.models import meter

# For the headings and the closing line.
FRAME_BYTES = 170
# Of the room that the answer leaves, for a list of uses: its places, and its lines' text too.
LIST_SHARE, LIST_DETAIL_SHARE = 0.85, 0.45


@dataclass(frozen=True)
class Composed:
    answer: Answer
    checked: Checked


def compose(
    disk: Disk, snapshot: Snapshot, evidence: Evidence, outcome: Outcome, question: Question
) -> Composed:
    """It does not use the store, which may be what is holding things up."""
    said = words.plain(outcome.reply.text)
    clipped = words.clip(said, question.answer_tokens)
    truncated = outcome.reply.truncated or clipped != said

    # Code that the window held already was seen with the numbers that it has there.
    fetched = [*live_code(evidence.packed.fresh), *outcome.shown]
    remembered = [block.anchor for block in snapshot.window if block.is_code]
    is_whole = not snapshot.coverage.pending
    given = citations.Given([*remembered, *fetched], outcome.from_git, is_whole)
    checked = citations.check(disk, clipped, given)

    spell = spelling.for_agent(question.scope)
    parts = [_cause(outcome), checked.spelt(spell)]
    if truncated:
        parts.append(words.CUT)
    changed = set()
    for anchor in [*fetched, *live_code(evidence.packed.held)]:
        if said and disk.locate(anchor) is None:
            changed.add(anchor.path)
    if changed:
        parts.append(f"{words.CHANGED} {', '.join(map(spell, sorted(changed)))}")
    parts.append(_limits(disk, evidence, outcome, checked, question))

    scope = words.about_scope(question.scope)
    if evidence.uses.lists:
        parts.append(_lists(evidence, _room(question, [*parts, scope]), spell, is_whole))
    room = _room(question, [*parts, scope])
    if outcome.problem:
        has_list = bool(evidence.uses.lists)
        found = findings(disk, evidence.found, question, room, has_list)
        parts.append(found or words.NOTHING)
    elif checked.citations:
        parts.append(f"{words.CITED}\n{excerpts(checked.claims, room, spell)}")

    answer = _answer([*parts, scope], snapshot, outcome, question, checked, truncated)
    return Composed(answer, checked)


def _cause(outcome: Outcome) -> str:
    if not outcome.problem:
        return ""
    status = "partial" if outcome.status == "partial" else "evidence only"
    return f"{status}: {outcome.problem}"


def _limits(
    disk: Disk, evidence: Evidence, outcome: Outcome, checked: Checked, question: Question
) -> str:
    """What was not looked at, where that may be why something was not found."""
    if evidence.excluded:
        return left_out.excluded(evidence.excluded, spelling.for_agent(question.scope))

    is_unused = any(not listed.uses for listed in evidence.uses.lists)
    if is_unused or not evidence.found.hits or left_out.lacks_a_name(disk, question.text):
        return left_out.summary(disk)

    has_no_place = not (outcome.problem or outcome.is_passing or checked.citations)
    if (has_no_place or evidence.uses.lists) and left_out.may_hide_code(disk):
        return left_out.summary(disk)
    return ""


def _lists(evidence: Evidence, room: int, spell: Spell, is_whole: bool) -> str:
    detail_room = int(room * LIST_DETAIL_SHARE)
    text = uses.render(evidence.uses.lists, int(room * LIST_SHARE), spell, detail_room).text
    return text if is_whole else text + words.INCOMPLETE


def _room(question: Question, parts: list[str]) -> int:
    """In bytes."""
    used = len("\n\n".join(parts).encode()) + FRAME_BYTES
    return question.answer_tokens * words.BYTES_PER_TOKEN - used


def _answer(
    parts: list[str],
    snapshot: Snapshot,
    outcome: Outcome,
    question: Question,
    checked: Checked,
    truncated: bool,
) -> Answer:
    model = ""
    if outcome.reply.rounds or (outcome.was_called and outcome.status == "partial"):
        model = outcome.reply.model or outcome.route.model
    seconds = time.monotonic() - question.started
    cost = meter.cost(outcome.route, outcome.reply)
    closing = words.closing(outcome.route, model, seconds, cost, str(snapshot.coverage))
    text = "\n\n".join(part.rstrip("\n") for part in [*parts, closing] if part)

    places = []
    for citation in checked.citations:
        span = citation.span
        places.append(Place(path=citation.source.path, start=span.start, end=span.end))
    return Answer(
        text=words.harmless(text),
        status=outcome.status,
        answer=checked.text,
        problem=outcome.problem,
        truncated=truncated,
        citations=places,
        unverified=checked.unverified,
        provider=outcome.route.provider,
        model=model,
        seconds=round(seconds, 3),
        cost_usd=cost,
        coverage=str(snapshot.coverage),
        fault=outcome.fault,
        subscription=outcome.route.subscription,
    )
