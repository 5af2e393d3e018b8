"""Prices every model call, counts it, and refuses it at a limit."""

import asyncio
import contextlib
import functools
import re
import time
from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum
from typing import TYPE_CHECKING, Any, Protocol

from live_memory.core import money, settings
from live_memory.core.money import Usage
from live_memory.core.threads import in_thread
from live_memory.models.messages import ALIASES
from live_memory.models.protocol import (
    DearerModel,
    LimitReached,
    Model,
    ModelError,
    Reply,
    Request,
    Route,
)

# Each try pays for one round of the dearer model before it can be told.
DEARER_PAUSE_S = 900


if TYPE_CHECKING:
    from genai_prices.types import PriceCalculation

# Few enough to stay in the cheapest tier.
_SAMPLE_TOKENS = 1000
_SNAPSHOT_DATE = re.compile(r"[-@]\d{4}-?\d\d-?\d\d$")


@dataclass(frozen=True)
class Facts:
    context_tokens: int | None = None
    cheap_tokens: int | None = None  # where the price steps up
    rewrite_ratio: float | None = None  # (write price − read price) / read price


def request_cost(route: Route, model: str, usage: Usage) -> float | None:
    """One request's cost in dollars, by the `model` that answered; None if it has no price."""
    priced = _price(route, model or route.model, usage)

    # A snapshot that is newer than the price data costs what its model does.
    if not priced and _SNAPSHOT_DATE.sub("", model) == route.model:
        priced = _price(route, route.model, usage)
    if not priced:
        return None
    return float(priced.total_price)


@functools.cache
def facts(route: Route) -> Facts:
    """What the price list says of the route's model. All None for a model that it lacks."""
    hour_tokens = _SAMPLE_TOKENS if route.has_long_cache else 0
    writing = Usage(cache_write_tokens=_SAMPLE_TOKENS, cache_write_1h_tokens=hour_tokens)

    # A model with no price for a cache write is charged its input price for one.
    written = _price(route, route.model, writing)
    read = _price(route, route.model, Usage(cache_read_tokens=_SAMPLE_TOKENS))
    if not written or not read:
        return Facts()

    ratio = None
    if read.total_price:
        ratio = float(written.total_price / read.total_price - 1)

    tiers = getattr(read.model_price.input_mtok, "tiers", ())
    cheap_tokens = min((tier.start for tier in tiers), default=None)
    return Facts(read.model.context_window, cheap_tokens, ratio)


def _price(route: Route, model: str, usage: Usage) -> "PriceCalculation | None":
    return money.price(ALIASES.get(model, model), usage, route.url)


class Purpose(StrEnum):
    ANSWERS = "answers"
    COMPACTION = "compaction"
    KEEP_WARM = "keep_warm"


@dataclass(frozen=True)
class Spending:
    calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cache_read_tokens: int = 0
    cache_write_tokens: int = 0
    cost_usd: float = 0
    notional_usd: float = 0  # the part that a subscription covered
    unpriced_calls: int = 0
    unreported_calls: int = 0  # they ended before the provider gave their usage


@dataclass(frozen=True)
class Pause:
    until: float
    reason: str


class Books(Protocol):
    """Where the meter keeps its figures."""

    @property
    def write(self) -> Callable[[], contextlib.AbstractContextManager[Any]]: ...
    def calls_today(self) -> int: ...
    def add_call(self, purpose: Purpose) -> None: ...
    def add_spending(self, purpose: Purpose, spending: Spending) -> None: ...
    def add_session_spending(self, model: str, spending: Spending) -> None: ...
    def pause(self, route: Route) -> Pause: ...
    def set_pause(self, route: Route, pause: Pause) -> None: ...
    def set_plan(self, plan: dict[str, Any]) -> None: ...


@dataclass(frozen=True)
class Meter:
    books: Books
    daily_limit: int

    def refusals(self, route: Route) -> list[str]:
        """Why no call can be made now."""
        reasons = []
        pause = self.books.pause(route)
        if pause.until > time.time():
            until = time.strftime("%a %d %b %H:%M:%S", time.localtime(pause.until))
            reasons.append(f"{pause.reason} Calls pause until {until}.")
        if self.books.calls_today() >= self.daily_limit:
            reasons.append(
                f"The daily cap of {self.daily_limit} model calls is used up for this checkout. "
                "It resets at midnight; to raise it, run "
                "/live-memory-config set daily_call_limit N."
            )
        return reasons

    def admit(self, route: Route, purpose: Purpose) -> None:
        """Count a call that is about to be made, or raise ModelError."""
        with self.books.write():
            if reasons := self.refusals(route):
                raise ModelError(reasons[0])
            self.books.add_call(purpose)

    def record(
        self, route: Route, purpose: Purpose, reply: Reply, failure: ModelError | None = None
    ) -> None:
        """A call that failed or was cut short is billed too."""
        spending = _spending(route, reply)
        with self.books.write():
            self.books.add_spending(purpose, spending)
            if route.provider == "session":
                self.books.add_session_spending(reply.model or route.model, spending)
            if reply.plan:
                self.books.set_plan(reply.plan)
            if isinstance(failure, LimitReached):
                self.books.set_pause(route, Pause(failure.until, settings.redact(str(failure))))
            elif isinstance(failure, DearerModel):
                self.books.set_pause(route, Pause(time.time() + DEARER_PAUSE_S, str(failure)))

    async def call(self, model: Model, purpose: Purpose, request: Request) -> Reply:
        """Admit, make and record a call that has no asker waiting. Raises TimeoutError too."""
        await in_thread(self.admit, model.route, purpose)
        send = model.ping if purpose is Purpose.KEEP_WARM else model.run
        reply = Reply()
        failure = None
        try:
            await asyncio.wait_for(send(request, reply), request.deadline - time.monotonic())
            return reply
        except ModelError as error:
            failure = error
            raise
        finally:
            await in_thread(self.record, model.route, purpose, reply, failure)


def cost(route: Route, reply: Reply) -> float | None:
    """None if a price or the usage is unknown."""
    total = None
    for usage in reply.rounds:
        if usage.prompt_tokens:
            price = request_cost(route, reply.model, usage)
            if price is None:
                return None
            total = (total or 0) + price
    return total


def _spending(route: Route, reply: Reply) -> Spending:
    price = cost(route, reply)
    # An OpenAI-style stream reports its usage only at the very end.
    was_reported = any(usage.prompt_tokens for usage in reply.rounds)
    return Spending(
        input_tokens=sum(usage.input_tokens for usage in reply.rounds),
        output_tokens=sum(usage.output_tokens for usage in reply.rounds),
        cache_read_tokens=sum(usage.cache_read_tokens for usage in reply.rounds),
        cache_write_tokens=sum(usage.cache_write_tokens for usage in reply.rounds),
        cost_usd=price or 0,
        notional_usd=price if price and route.subscription else 0,
        unpriced_calls=int(was_reported and price is None),
        unreported_calls=int(bool(reply.rounds) and not was_reported),
    )
