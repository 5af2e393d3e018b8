"""Refreshes the provider's cache just before it expires, for as long as that is cheaper than writing it again."""

import asyncio
import itertools
import time
import uuid
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace

from live_memory.answer.prompt import Prompt
from live_memory.boot.home import Problem
from live_memory.core import settings
from live_memory.core.threads import in_thread
from live_memory.memory import window
from live_memory.memory.state import State
from live_memory.models import choose, prices, prompts
from live_memory.models.base import Model, Reply
from live_memory.models.meter import metered

MAX_IDLE_S = 30 * 60
MARGIN_S = 30
PING_TIMEOUT_S = 25
# `auto` judges by this many of the latest pauses between questions, once it has seen a few.
PAUSES, ENOUGH_PAUSES = 50, 3


@dataclass(frozen=True)
class Clock:
    now: Callable[[], float] = time.time
    sleep: Callable[[float], Awaitable[None]] = asyncio.sleep


class KeepWarm:
    """Follows one answered question. The latest question, in any session, takes the job over."""

    def __init__(
        self, open_state: Callable[[], State], model: Model, prompt: Prompt, clock: Clock
    ) -> None:
        self._open, self._model, self._prompt, self._clock = open_state, model, prompt, clock
        self._token = uuid.uuid4().hex
        self._interval = model.route.cache_ttl_s - MARGIN_S
        # Beyond the ratio, the pings have cost more than the write that they avoid.
        self._most_pings = int(min(prompt.budget.rewrite_ratio, MAX_IDLE_S / self._interval))

    def claim(self, state: State, reply: Reply) -> bool:
        """Whether to run."""
        state.store.set("pinger", self._token)
        mode, route = state.settings.keep_warm, self._model.route
        if mode == "off" or not self._most_pings or reply.plan.get("isUsingOverage"):
            return False
        if mode == "on":
            return True
        cached = any(usage.cache_read_tokens or usage.cache_write_tokens for usage in reply.rounds)
        priced = (
            route.marks_cache and not route.subscription and bool(prices.facts(route).rewrite_ratio)
        )
        return cached and priced and self._would_have_paid(state)

    async def run(self, sent_at: float) -> None:
        for _ in range(self._most_pings):
            await self._clock.sleep(max(0, sent_at + self._interval - self._clock.now()))
            if (
                self._clock.now() - sent_at > self._model.route.cache_ttl_s
            ):  # the machine slept, and the cache is gone
                return
            sent_at = self._clock.now()
            with await in_thread(self._open) as state:
                if not self._is_wanted(state) or not await self._ping(state):
                    return

    def _is_wanted(self, state: State) -> bool:
        route, chosen = self._model.route, choose.route(state.settings, state.checkout.project)
        parts = self._prompt.request.prefix
        return (
            state.store.get("pinger") == self._token
            and state.settings.keep_warm != "off"
            and (chosen.provider, chosen.model, chosen.url)
            == (route.provider, route.model, route.url)
            # After a compaction or a purge, the next question will not use this prefix.
            and window.prefix(window.load(state.store), 0).parts[: len(parts)] == parts
        )

    async def _ping(self, state: State) -> bool:
        """Whether to go on."""
        store, reply = state.store, Reply()
        request = replace(
            self._prompt.request, tail=prompts.PING, deadline=time.monotonic() + PING_TIMEOUT_S
        )
        try:
            async with metered(store, state.settings, self._model.route, "keep_warm", reply):
                await asyncio.wait_for(self._model.ping(request, reply), PING_TIMEOUT_S)
        except (Problem, TimeoutError) as error:
            store.set(
                "problem.keep_warm",
                f"Keep-warm stopped: {settings.redact(str(error)) or 'no reply in time.'}",
            )
            return False
        with store.write():
            store.set("problem.keep_warm", "")
            store.set("sent", store.get("sent", {}) | {"at": time.time()})
        hit = (
            any(usage.cache_read_tokens for usage in reply.rounds)
            or not self._model.route.marks_cache
        )
        return hit and not reply.plan.get("isUsingOverage")

    def _would_have_paid(self, state: State) -> bool:
        """Replay this checkout's own pauses. The unit is one read of the cached prefix."""
        times = [
            at
            for (at,) in state.store.rows(
                "SELECT at FROM asks ORDER BY id DESC LIMIT ?", PAUSES + 1
            )
        ]
        pauses = [
            later - earlier
            for later, earlier in itertools.pairwise(times)
            if later - earlier > self._interval
        ]
        lifetime, saved = self._model.route.cache_ttl_s, 0.0
        for pause in pauses:
            pings = min(self._most_pings, pause // self._interval)
            bridged = lifetime < pause <= pings * self._interval + lifetime
            saved += self._prompt.budget.rewrite_ratio * bridged - pings
        return len(pauses) < ENOUGH_PAUSES or saved > 0
