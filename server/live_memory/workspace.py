"""One checkout as the server and the CLI use it: opens its state, answers, and does the work that follows."""

import asyncio
import contextlib
import json
import time
from collections.abc import Mapping
from pathlib import Path

from live_memory.answer.ask import Progress, ask
from live_memory.answer.attempt import Attempt
from live_memory.answer.keep_warm import Clock, KeepWarm
from live_memory.answer.question import Question
from live_memory.answer.reply import Answer
from live_memory.boot import home, scope
from live_memory.boot.home import Problem
from live_memory.core import settings, threads
from live_memory.core.database import Rebuilt
from live_memory.core.logs import log
from live_memory.core.threads import in_thread
from live_memory.memory import budget, compact, freshness, traffic
from live_memory.memory.state import State
from live_memory.memory.store import Store
from live_memory.memory.sync import open_state
from live_memory.models import choose
from live_memory.models.base import Model


async def _no_progress(message: str) -> None:
    return None


class Workspace:
    def __init__(self, root: str, project: str, clock: Clock | None = None) -> None:
        """With a clock, the cache is kept warm between questions. A process that is about to exit has none."""
        scope.require_project(root)
        self.root, self.project, self._clock = root, project, clock
        self.background: set[asyncio.Task[None]] = set()
        self._pinger: asyncio.Task[None] | None = None

    async def ask(
        self,
        arguments: Mapping[str, object],
        progress: Progress = _no_progress,
        waited_s: float = 0,
    ) -> Answer:
        """Raises Problem for bad input or an unusable store. A model's failure is an Answer with the evidence."""
        question = Question.parse(arguments, settings.load(), waited_s)
        for _ in range(2):  # once for each of the two databases
            with contextlib.suppress(Rebuilt):
                return await self._ask(question, progress)
        return await self._ask(question, progress)

    async def count_traffic(self, arguments: Mapping[str, object], reply: str, error: bool) -> None:
        def record() -> None:
            with Store(Path(home.create_state_dir(self.root))) as store:
                request = json.dumps(arguments, separators=(",", ":"), ensure_ascii=False).encode(
                    errors="replace"
                )
                traffic.record(
                    store, traffic.ASK, len(request), len(reply.encode(errors="replace")), error
                )

        with contextlib.suppress(
            Problem, OSError
        ):  # a statistic may neither fail nor delay the reply
            await asyncio.wait_for(in_thread(record), 0.15)

    async def settle(self) -> None:
        """Wait for the work that follows the answers given so far."""
        while self.background:
            await asyncio.wait(self.background)

    async def _ask(self, question: Question, progress: Progress) -> Answer:
        try:
            state = await asyncio.wait_for(in_thread(self._open), max(question.seconds_left, 0.5))
        except TimeoutError:
            problem = "The deadline came while the checkout was being listed, or its store is locked. Ask again."
            return Answer(text=f"partial: {problem}", status="partial", problem=problem)
        try:
            attempt = Attempt(state, question, choose.route(state.settings, self.project))
            answer = await ask(attempt, progress)
        except BaseException:
            threads.start(state.close)
            raise
        task = asyncio.create_task(self._follow_up(attempt))
        self.background.add(task)
        task.add_done_callback(self.background.discard)
        return answer

    def _open(self) -> State:
        return open_state(self.root, self.project)

    async def _follow_up(self, attempt: Attempt) -> None:
        # A model that has just failed is neither asked for a summary nor pinged.
        model = attempt.model if attempt.status == "answered" else None
        try:
            try:
                await asyncio.sleep(0.02)  # the reply goes out first
                await self._compact(attempt, model)
                if not (model and attempt.prompt and self._clock):
                    return
                pinger = KeepWarm(self._open, model, attempt.prompt, self._clock)
                if not await in_thread(pinger.claim, attempt.state, attempt.reply):
                    return
            finally:
                await in_thread(
                    attempt.state.close
                )  # a thread that missed the deadline may still be using it
            if self._pinger:
                self._pinger.cancel()
            self._pinger = asyncio.current_task()
            await pinger.run(self._clock.now() - (time.monotonic() - attempt.question.started))
        except Exception:
            log.exception("The work after an answer failed")

    async def _compact(self, attempt: Attempt, model: Model | None) -> None:
        sizes = await in_thread(
            budget.plan, attempt.state.store, attempt.state.settings, attempt.route
        )
        if await in_thread(compact.is_due, attempt.state, sizes):
            # Opened afresh, because the guard's rules may have changed while the model was answering.
            with await in_thread(self._open) as state:
                await in_thread(freshness.supersede, state)
                await compact.compact(state, sizes, model)
