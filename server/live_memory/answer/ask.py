"""One question, from the index to the reply. Whatever happens, something comes back by the deadline."""

import asyncio
import contextlib
import time
from collections.abc import Awaitable, Callable
from dataclasses import replace

from live_memory.answer import evidence
from live_memory.answer.attempt import Attempt
from live_memory.answer.compose import compose
from live_memory.answer.prompt import Prompt, prepare
from live_memory.answer.record import record
from live_memory.answer.reply import Answer
from live_memory.answer.tools import Toolbox
from live_memory.boot.home import Problem
from live_memory.core import settings
from live_memory.core.threads import in_thread
from live_memory.memory import budget
from live_memory.models import choose, meter
from live_memory.models.base import Model, ModelError, NoModel, PromptTooLong, Reply

Progress = Callable[[str], Awaitable[None]]

# A question waits for the first index for this share of its time, and no longer than this.
INDEX_SHARE, INDEX_WAIT_S = 0.25, 15
# After the deadline, for checking and saving. The promise is one second.
GRACE_S = 0.7


async def ask(attempt: Attempt, progress: Progress) -> Answer:
    try:
        async with asyncio.timeout(attempt.question.seconds_left):
            await _answer(attempt, progress)
    except TimeoutError:
        advice = attempt.reply.trouble or "Ask again with a larger timeout, or a narrower question."
        attempt.status = "partial"
        attempt.problem = (
            f"The {attempt.question.timeout_s:g} s deadline came before the answer ended. {advice}"
        )
    except ModelError as error:
        attempt.status = "partial" if attempt.reply.text.strip() else "evidence"
        attempt.problem, attempt.is_fault = str(error), not isinstance(error, NoModel)
    attempt.problem = settings.redact(attempt.problem)
    return await _finish(attempt)


async def _answer(attempt: Attempt, progress: Progress) -> None:
    state, question = attempt.state, attempt.question
    connecting = asyncio.ensure_future(choose.connect(state.settings, state.checkout.project))
    try:
        await progress("Checking the files against the disk")
        wait_until = question.started + min(INDEX_WAIT_S, question.timeout_s * INDEX_SHARE)
        attempt.coverage = coverage = await in_thread(
            state.index.catch_up, state.checkout, question.text, wait_until
        )
        attempt.leads = leads = await in_thread(evidence.find, state, question.text)
        await asyncio.wait([connecting])
    finally:
        connecting.cancel()
    if not connecting.exception():
        attempt.route = connecting.result().route
    # The memory is kept up even when there is no model to call.
    attempt.prompt = prompt = await in_thread(
        prepare, state, question, attempt.route, leads, coverage
    )
    attempt.model = model = connecting.result()
    try:
        await _call(attempt, model, prompt, progress)
    except PromptTooLong as error:
        await in_thread(
            budget.shrink, state.store, attempt.route, error, prompt.budget.context - prompt.room
        )
        attempt.prompt = prompt = await in_thread(
            prepare, state, question, attempt.route, leads, coverage
        )
        await _call(attempt, model, prompt, progress)


async def _call(attempt: Attempt, model: Model, prompt: Prompt, progress: Progress) -> None:
    state = attempt.state
    if prompt.room < 0:
        raise ModelError("The question is too long for this model's context. Shorten it.")
    attempt.reply = reply = Reply()
    attempt.tools = Toolbox(state, attempt.question, prompt.budget, prompt.room, reply, progress)
    async with meter.metered(state.store, state.settings, model.route, "answers", reply):
        await in_thread(state.store.set, "sent", {"batch": prompt.last_batch, "at": time.time()})
        await progress(f"Asking {model.route.model}")
        await model.run(replace(prompt.request, tools=attempt.tools), reply)
    if not reply.text.strip():
        raise ModelError(
            "The model used up its output before it answered. Raise max_answer_tokens."
        )


async def _finish(attempt: Attempt) -> Answer:
    """The answer is saved before it is returned, or else it says that it was not."""
    problem = attempt.problem or "The deadline came while the answer was being checked. Ask again."
    answer = Answer(text=f"partial: {problem}", status="partial", problem=problem)
    unsaved = "the store did not answer in time; it may be locked."
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(max(0, attempt.question.seconds_left) + GRACE_S):
            answer, checked = await in_thread(compose, attempt)
            try:
                await in_thread(record, attempt, answer, checked)
                return answer
            except Problem as error:
                unsaved = str(error)
    return answer.model_copy(update={"text": f"{answer.text}\nThis was not saved: {unsaved}"})
