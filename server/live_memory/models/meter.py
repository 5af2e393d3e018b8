"""Every model call passes through here: it is allowed or refused, then its reported usage is counted and priced."""

import contextlib
import os
import time
from collections.abc import AsyncIterator
from dataclasses import asdict

from live_memory.core import settings as configuration
from live_memory.core import threads
from live_memory.core.settings import Settings
from live_memory.core.threads import in_thread
from live_memory.memory.store import Store
from live_memory.models import prices
from live_memory.models.base import LimitReached, ModelError, Reply, Route

PURPOSES = ("answers", "compaction", "keep_warm")


def cost(route: Route, reply: Reply) -> float | None:
    """None if a price or the usage is unknown."""
    costs = [
        prices.cost(route, reply.model, usage) for usage in reply.rounds if usage.prompt_tokens
    ]
    return None if None in costs or not costs else sum(filter(None, costs))


@contextlib.asynccontextmanager
async def metered(
    store: Store, settings: Settings, route: Route, purpose: str, reply: Reply
) -> AsyncIterator[None]:
    """Raises ModelError instead of entering when the daily cap is used up or the account is paused."""
    await in_thread(_admit, store, settings, route, purpose)
    failure = None
    try:
        yield
    except ModelError as error:
        failure = error
        raise
    finally:
        # A call that was cut short is billed too, but counting it may not hold up the deadline.
        recorded = threads.start(_record, store, route, purpose, reply, failure)
        with contextlib.suppress(Exception):
            await in_thread(recorded.result, 0.3)


def pause(store: Store, route: Route) -> str:
    """Why calls on this account are paused; empty if they are not."""
    until, reason = store.get(_pause_key(route), (0, ""))
    if until <= time.time():
        return ""
    return f"{reason} Calls pause until {time.strftime('%a %H:%M:%S', time.localtime(until))}."


def calls_today(store: Store) -> int:
    day, calls = store.get("daily", ("", 0))
    return int(calls) if day == time.strftime("%F") else 0


def cap_notice(store: Store, settings: Settings) -> str:
    if calls_today(store) < settings.daily_call_limit:
        return ""
    return (
        f"The daily cap of {settings.daily_call_limit} model calls is used up for this checkout. "
        "It resets at midnight; to raise it, run /live-memory-config set daily_call_limit N."
    )


def _pause_key(route: Route) -> str:
    return f"pause.{route.provider}.{route.model}.{route.payer}.{os.environ.get('CLAUDE_CONFIG_DIR', '')}"


def _admit(store: Store, settings: Settings, route: Route, purpose: str) -> None:
    with store.write():
        if reason := pause(store, route) or cap_notice(store, settings):
            raise ModelError(reason)
        store.set("daily", (time.strftime("%F"), calls_today(store) + 1))
        store.count(f"usage.{purpose}.calls")


def _record(
    store: Store, route: Route, purpose: str, reply: Reply, failure: ModelError | None
) -> None:
    price = cost(route, reply)
    with store.write():
        for usage in reply.rounds:
            for name, tokens in asdict(usage).items():
                store.count(f"usage.{purpose}.{name}", tokens)
        if price is not None:
            store.count(f"usage.{purpose}.cost_usd", price)
            store.count(f"usage.{purpose}.notional_usd", price if route.subscription else 0)
        elif reply.rounds:  # an OpenAI-style stream reports its usage only at the very end
            reported = any(usage.prompt_tokens for usage in reply.rounds)
            store.count(f"usage.{purpose}.{'unpriced' if reported else 'unreported'}_calls")
        if reply.plan:
            store.set("plan", reply.plan | {"at": time.time()})
        if isinstance(failure, LimitReached):
            store.set(_pause_key(route), (failure.until, configuration.redact(str(failure))))
