"""One checkout as the server and the CLI use it: answers, and does the work that follows."""

import asyncio
import contextlib
import time
from collections.abc import Coroutine, Mapping
from dataclasses import replace

from live_memory.answer import pipeline
from live_memory.answer.pipeline import Result
from live_memory.answer.question import Caller, Question
from live_memory.answer.record import GRACE_S
from live_memory.answer.refresh import sent_now
from live_memory.answer.replies import Answer
from live_memory.boot.errors import Problem
from live_memory.boot.question_scope import Scope
from live_memory.boot.scope import require_project
from live_memory.core import settings as configuration
from live_memory.core import threads
from live_memory.core.database import DATABASES, Rebuilt
from live_memory.core.logs import log
from live_memory.core.settings import Settings, redact
from live_memory.core.threads import in_thread
from live_memory.index.embedding import embedder
from live_memory.memory import (
    budget,
    compaction,
    housekeeping,
    opening,
    statistics,
    validity,
    window,
)
from live_memory.memory.disk import Disk
from live_memory.memory.facts import Summarizer
from live_memory.memory.statistics import Trouble
from live_memory.memory.stores import Store
from live_memory.models import choose, keep_warm, prompts
from live_memory.models.keep_warm import Clock, Schedule
from live_memory.models.meter import Meter, Purpose
from live_memory.models.protocol import Model, PromptTooLong
from live_memory.repo.checkout import Checkout

TIMEOUT_S = 25

# Each store may turn out to be damaged, and then the prompt too long.
MAX_RETRIES = DATABASES + 1
# Past the grace for saving, a step is stuck, and the reply goes out without it.
STUCK_AFTER_S = GRACE_S + 0.2
# A statistic may neither fail nor delay an error's reply.
COUNTING_S = 0.15
# The reply goes out before the work that follows it starts.
HEAD_START_S = 0.02
_STUCK = "The deadline came while the checkout was being read, or its store is locked. Ask again."


async def ping(
    store: Store, checkout: Checkout, settings: Settings, model: Model, last: Result
) -> bool:
    """Returns whether to go on."""
    if not _is_still_of_use(store, checkout, settings, last):
        return False

    deadline = time.monotonic() + TIMEOUT_S
    request = replace(last.prompt.request, tail=prompts.PING, deadline=deadline)
    meter = Meter(store.accounts, settings.daily_call_limit)
    try:
        reply = await meter.call(model, Purpose.KEEP_WARM, request)
    except (Problem, TimeoutError) as error:
        cause = redact(str(error)) or "no reply in time."
        store.statistics.set_trouble(Trouble.KEEP_WARM, f"Keep-warm stopped: {cause}")
        return False

    with store.write():
        store.statistics.set_trouble(Trouble.KEEP_WARM, "")
        store.accounts.set_sent(sent_now(model.route, store.accounts.sent().batch))
    was_hit = any(usage.cache_read_tokens for usage in reply.rounds)
    return (was_hit or not model.route.marks_cache) and not keep_warm.is_on_overage(reply)


def _is_still_of_use(store: Store, checkout: Checkout, settings: Settings, last: Result) -> bool:
    # The latest question, in any session, takes the job over.
    if settings.keep_warm == "off" or store.blocks.turn != last.snapshot.turn:
        return False
    then, now = last.outcome.route, choose.route(settings, checkout.project)
    if (then.provider, then.model, then.url) != (now.provider, now.model, now.url):
        return False
    # After a compaction or a purge, the next question will not use this prefix.
    parts = last.prompt.request.prefix
    blocks = window.load_window(store.blocks, checkout, store.blocks.turn).blocks
    return window.prefix(blocks).parts[: len(parts)] == parts


class Workspace:
    def __init__(self, root: str, project: str, clock: Clock | None = None) -> None:
        """With a clock, the cache is kept warm. A process that is about to exit has none."""
        require_project(root)
        self.root = root
        self.project = project
        self.background: set[asyncio.Task[None]] = set()
        self._clock = clock
        self._pinger: asyncio.Task[None] | None = None

    async def ask(
        self,
        arguments: Mapping[str, object],
        caller: Caller | None = None,
        scope: Scope | None = None,
    ) -> Answer:
        """Raises Problem for bad input or an unusable store. A model's failure is an Answer."""
        try:
            settings = configuration.load()
            scope = scope or Scope(self.root, self.project, self.root)
            question = Question.parse(arguments, settings, caller or Caller(), scope)
            async with asyncio.timeout(max(question.seconds_left, 0) + STUCK_AFTER_S):
                return await self._answer(settings, question)
        except TimeoutError:
            return Answer(text=f"partial: {_STUCK}", status="partial", problem=_STUCK, fault=_STUCK)
        except Problem as problem:
            with contextlib.suppress(Problem, OSError):
                await asyncio.wait_for(in_thread(self._count_error, arguments, problem), COUNTING_S)
            raise

    async def settle(self) -> None:
        """Wait for the work that follows the answers given so far."""
        while self.background:
            await asyncio.wait(self.background)

    async def _answer(self, settings: Settings, question: Question) -> Answer:
        """The one place where a question is tried again, each time with a cause removed."""
        was_too_long = False
        for _ in range(MAX_RETRIES):
            try:
                return await self._attempt(settings, question, was_too_long)
            except PromptTooLong:
                was_too_long = True
            except Rebuilt:
                log.info("A damaged store was set aside")
            except Problem:
                raise
            except Exception:
                if not await in_thread(housekeeping.recover, self.root):
                    raise
                log.exception("A question failed, and is tried again with the stores mended")
        return await self._attempt(settings, question, was_too_long)

    async def _attempt(self, settings: Settings, question: Question, was_too_long: bool) -> Answer:
        loop = asyncio.get_running_loop()
        connecting = asyncio.run_coroutine_threadsafe(choose.connect(settings, self.project), loop)
        threads.start(embedder.warm_up, settings.embedding_model)

        try:
            store, disk = await self._open(question)
            try:
                result = await pipeline.ask(
                    store, disk, settings, question, connecting, was_too_long
                )
            except BaseException:
                # Later, since a step that missed the deadline may still be using them.
                self._later(in_thread(opening.close, store, disk))
                raise
        finally:
            connecting.cancel()

        housekeeping.note_success(self.root)
        self._later(self._follow_up(store, disk, result, question))
        return result.answer

    def _later(self, work: Coroutine[object, object, None]) -> None:
        task = asyncio.create_task(work)
        self.background.add(task)
        task.add_done_callback(self.background.discard)

    async def _open(self, question: Question) -> tuple[Store, Disk]:
        denied = question.caller.denied
        return await in_thread(opening.open_memory, self.root, self.project, denied)

    async def _follow_up(
        self, store: Store, disk: Disk, result: Result, question: Question
    ) -> None:
        # A model that has just failed is neither asked for a summary nor pinged.
        model = result.snapshot.model if result.outcome.status == "answered" else None
        try:
            try:
                await asyncio.sleep(HEAD_START_S)
                if result.note:  # judging it for the first time finds the rest of its inputs
                    await in_thread(validity.current, store.notes, disk, result.note)
            finally:
                await in_thread(opening.close, store, disk)
            if result.window_tokens > result.snapshot.budget.high:
                await self._compact(result, model, question)
            await in_thread(housekeeping.tidy)
            if model and self._clock:
                await self._keep_warm(result, model, self._clock, question)
        except Exception:
            log.exception("The work after an answer failed")

    async def _compact(self, result: Result, model: Model | None, asked: Question) -> None:
        """Opens the memory afresh, as the guard's rules may have changed during the answer."""
        settings = configuration.load()
        store, disk = await self._open(asked)
        with store, disk.index:
            await in_thread(opening.reconcile, store, disk, settings)
            sizes = budget.plan(store.accounts.facts(result.outcome.route), settings)
            summarizer = None
            if model:
                summarizer = Summarizer(model, Meter(store.accounts, settings.daily_call_limit))
            await compaction.compact(store, disk, sizes, summarizer)

    async def _keep_warm(self, last: Result, model: Model, clock: Clock, asked: Question) -> None:
        schedule = Schedule(model.route, last.snapshot.budget.rewrite_ratio)

        def is_wanted() -> bool:
            with Store(self.root) as store:
                asked_at = [ask.at for ask in store.statistics.asks()]
            mode = last.snapshot.settings.keep_warm
            return schedule.is_wanted(mode, last.outcome.reply, asked_at)

        async def ping_once() -> bool:
            settings = configuration.load()
            store, disk = await self._open(asked)
            with store, disk.index:
                await in_thread(opening.reconcile, store, disk, settings)
                return await ping(store, disk.checkout, settings, model, last)

        if await in_thread(is_wanted):
            if self._pinger:
                self._pinger.cancel()
            self._pinger = asyncio.current_task()
            sent_at = clock.now() - (time.monotonic() - asked.started)
            await schedule.run(clock, sent_at, ping_once)

    def _count_error(self, arguments: Mapping[str, object], problem: Problem) -> None:
        payload = statistics.of_ask(statistics.size_of(arguments), str(problem), error=True)
        with Store(self.root) as store:
            store.statistics.add_payload(payload)
