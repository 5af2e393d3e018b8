"""Step 5: the checked answer with its lines, or else the cause with the evidence."""

import time
from dataclasses import dataclass

from live_memory.answer import citations, reply
from live_memory.answer.call import Outcome
from live_memory.answer.citations import Checked
from live_memory.answer.evidence import select
from live_memory.answer.gather import Evidence
from live_memory.answer.question import Question
from live_memory.answer.refresh import Snapshot
from live_memory.answer.reply import Answer, Place
from live_memory.memory.blocks import live_code
from live_memory.memory.budget import IN_BYTES
from live_memory.memory.disk import Disk
from live_memory.models import meter
from live_memory.repo import masking

# For the headings and the closing line.
FRAME_BYTES = 150
# Even the smallest budget gets one excerpt.
LEAST_EVIDENCE_BYTES = 600


@dataclass(frozen=True)
class Composed:
    answer: Answer
    checked: Checked


def compose(
    disk: Disk, snapshot: Snapshot, evidence: Evidence, outcome: Outcome, question: Question
) -> Composed:
    """It does not use the store, which may be what is holding things up."""
    coverage, problem = snapshot.coverage, outcome.problem
    said = masking.mask(outcome.reply.text.encode(errors="replace").decode().strip())
    words = reply.clip(said, question.answer_tokens)
    truncated = outcome.reply.truncated or words != said
    consulted = [*live_code([*evidence.packed.fresh, *evidence.packed.held]), *outcome.shown]
    shown = [*(block.anchor for block in snapshot.window if block.is_code), *consulted]
    checked = citations.check(disk, words, citations.Given(shown, "", not coverage.pending))

    parts = []
    if problem:
        parts.append(f"{'partial' if outcome.status == 'partial' else 'evidence only'}: {problem}")
    if checked.text:
        parts.append(checked.text)
    if truncated:
        parts.append("The answer was cut at the length cap. Raise max_answer_tokens for the rest.")
    changed = sorted({anchor.path for anchor in consulted if disk.locate(anchor) is None})
    if said and changed:
        listed = ", ".join(changed)
        parts.append(f"Changed on disk while this was answered, so it may be out of date: {listed}")
    used = len("\n\n".join(parts).encode()) + FRAME_BYTES
    room = question.answer_tokens * reply.BYTES_PER_TOKEN - used
    if problem:
        chosen = select(disk, evidence.found, max(room, LEAST_EVIDENCE_BYTES), IN_BYTES)
        parts.append("Evidence, best first:\n" + reply.evidence(chosen))
    elif checked.citations:
        parts.append("Cited lines, as on disk now:\n" + reply.excerpts(checked.citations, room))

    model = ""
    if outcome.reply.rounds or (outcome.was_called and outcome.status == "partial"):
        model = outcome.reply.model or outcome.route.model
    seconds = time.monotonic() - question.started
    cost = meter.cost(outcome.route, outcome.reply)
    parts.append(reply.closing(outcome.route, model, seconds, cost, str(coverage)))
    places = [
        Place(path=c.source.path, start=c.span.start, end=c.span.end) for c in checked.citations
    ]
    answer = Answer(
        text="\n\n".join(part.rstrip("\n") for part in parts),
        status=outcome.status,
        answer=checked.text,
        problem=problem,
        truncated=truncated,
        citations=places,
        unverified=checked.unverified,
        provider=outcome.route.provider,
        model=model,
        seconds=round(seconds, 3),
        cost_usd=cost,
        coverage=str(coverage),
        fault=outcome.fault,
        subscription=outcome.route.subscription,
    )
    return Composed(answer, checked)
