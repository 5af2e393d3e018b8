"""Turns an attempt into the reply: the checked answer with its lines, or the cause with the evidence."""

import time

from live_memory.answer import citations, evidence, reply
from live_memory.answer.attempt import Attempt
from live_memory.answer.citations import Checked
from live_memory.answer.reply import Answer, Place
from live_memory.memory.budget import IN_BYTES
from live_memory.models import meter
from live_memory.repo import masking

# For the headings and the closing line.
FRAME_BYTES = 150
# Even the smallest budget gets one excerpt.
LEAST_EVIDENCE_BYTES = 600


def compose(attempt: Attempt) -> tuple[Answer, Checked]:
    """It does not use the store, which may be what is holding things up."""
    state, question, model_reply, problem = (
        attempt.state,
        attempt.question,
        attempt.reply,
        attempt.problem,
    )
    coverage = attempt.coverage or state.index.coverage(
        state.checkout, state.index.outdated(state.checkout)
    )
    said = masking.mask(model_reply.text.encode(errors="replace").decode().strip())
    words = reply.clip(said, question.answer_tokens)
    truncated = model_reply.truncated or words != said
    checked = citations.check(state, words, attempt.shown(), index_is_whole=not coverage.pending)

    parts = (
        [f"{'partial' if attempt.status == 'partial' else 'evidence only'}: {problem}"]
        if problem
        else []
    )
    if checked.text:
        parts.append(checked.text)
    if truncated:
        parts.append("The answer was cut at the length cap. Raise max_answer_tokens for the rest.")
    if said and (changed := attempt.changed_meanwhile()):
        parts.append(
            f"Changed on disk while this was answered, so it may be out of date: {', '.join(changed)}"
        )
    room = (
        question.answer_tokens * reply.BYTES_PER_TOKEN
        - len("\n\n".join(parts).encode())
        - FRAME_BYTES
    )
    if problem:
        leads = attempt.leads or evidence.find(state, question.text, recent=())
        chosen = evidence.select(state, leads, max(room, LEAST_EVIDENCE_BYTES), IN_BYTES)
        parts.append("Evidence, best first:\n" + reply.evidence([block for block, _ in chosen]))
    elif checked.citations:
        parts.append("Cited lines, as on disk now:\n" + reply.excerpts(checked.citations, room))

    was_called = model_reply.rounds or (attempt.tools and attempt.status == "partial")
    model = (model_reply.model or attempt.route.model) if was_called else ""
    seconds, cost = time.monotonic() - question.started, meter.cost(attempt.route, model_reply)
    parts.append(reply.closing(attempt.route, model, seconds, cost, str(coverage)))
    answer = Answer(
        text="\n\n".join(part.rstrip("\n") for part in parts),
        status=attempt.status,
        answer=checked.text,
        problem=problem,
        truncated=truncated,
        citations=[Place(path=c.source.path, start=c.start, end=c.end) for c in checked.citations],
        unverified=checked.unverified,
        provider=attempt.route.provider,
        model=model,
        seconds=round(seconds, 3),
        cost_usd=cost,
        coverage=str(coverage),
    )
    return answer, checked
