"""Works out from past sessions where the money went, and shows it on one screen."""

import contextlib
import functools
import itertools
import math
import time
from collections.abc import Container, Iterable, Iterator
from dataclasses import dataclass
from operator import attrgetter

from pydantic import BaseModel, computed_field

from live_memory.answer.left_out import counted
from live_memory.boot.hook import EXPLORERS
from live_memory.core import money
from live_memory.core.money import Usage, dollars
from live_memory.memory import statistics
from live_memory.models.messages import ALIASES
from live_memory.transcripts.events import Skipped
from live_memory.transcripts.ledger import Activity, Ledger, Request, Reread
from live_memory.transcripts.sessions import PastSession
from live_memory.usage.screen import WIDTH, paragraph, path_within

MOST_FILES = 5
# Prices step up at round prompt sizes, so sizes that round up alike have the same prices.
_TIER_STEP = 10_000
# A request that reads less than this share of the previous prompt from the cache has lost it.
_LOST_BELOW = 0.5

# Under this share of the bill, what is left after the plugin's own cost would be hard to notice.
LITTLE = 0.15
_BAR = 28


class Cost(BaseModel):
    requests: int = 0
    unpriced_requests: int = 0
    priced_cost_usd: float = 0

    @computed_field  # type: ignore[prop-decorator]
    @property
    def cost_usd(self) -> float | None:
        """None if any of the requests has no known price."""
        return None if self.unpriced_requests else self.priced_cost_usd

    def add(self, usd: float | None) -> None:
        """Count one request, whose cost may be unknown."""
        self.requests += 1
        self.unpriced_requests += usd is None
        self.priced_cost_usd += usd or 0


class Plugin(BaseModel):
    prompts_that_explored: int = 0
    prompts_that_asked: int = 0
    estimated_context_tokens: int = 0
    estimated_context: Cost = Cost()  # writing those tokens to the cache, and reading them again
    own_calls: Cost = Cost()  # from this checkout's statistics, since they began


class Audit(Cost):
    """What `audit --json` prints. The fields that it inherits are the main agent's."""

    basis: str = "tokens as recorded, at list prices; measured unless the name says estimated"
    sessions: int = 0
    first_request_at: float | None = None
    last_request_at: float | None = None
    is_subscription: bool = False

    exploring: Cost = Cost()
    editing: Cost = Cost()
    commands: Cost = Cost()
    rest: Cost = Cost()
    explore_and_plan: Cost = Cost()
    other_subagents: Cost = Cost()
    total: Cost = Cost()

    estimated_explore_and_plan_on_haiku: Cost = Cost()
    estimated_lost_caches: Cost = Cost()
    estimated_ceiling: Cost = Cost()
    reread_files: list[Reread] = []
    plugin: Plugin = Plugin()
    skipped: Skipped = Skipped()


@dataclass(frozen=True)
class _Rates:
    """Dollars for one token."""

    input: float
    output: float
    read: float
    write: float
    hour_write: float


def audit(sessions: Iterable[PastSession], allowed: Container[str]) -> Audit:
    """Read the sessions and add up their requests. Only allowed files are named."""
    with contextlib.closing(Ledger()) as ledger:
        for session in sessions:
            ledger.add(session)

        found = Audit(sessions=ledger.sessions, skipped=ledger.skipped)
        for _, requests in itertools.groupby(ledger.requests(), key=attrgetter("context")):
            _add_context(found, requests)

        found.first_request_at, found.last_request_at = ledger.period()
        found.plugin.prompts_that_explored, found.plugin.prompts_that_asked = ledger.turns()
        reread = (file for file in ledger.reread() if file.path in allowed)
        found.reread_files = list(itertools.islice(reread, MOST_FILES))
    return found


def _add_context(found: Audit, requests: Iterable[Request]) -> None:
    """Text that a request brings in is written to the cache once, and read by every later one."""
    previous = None
    carried_found = carried_plugin = 0
    for request in requests:
        _add_to_bill(found, request)
        if previous:
            _add_lost_cache(found, previous, request)
            new_found = statistics.tokens(previous.found_bytes)
            new_plugin = statistics.tokens(previous.plugin_bytes)
        else:
            new_found = new_plugin = 0

        found.estimated_ceiling.add(_avoidable(previous, request, new_found, carried_found))
        found.plugin.estimated_context_tokens += statistics.tokens(request.plugin_bytes)
        if new_plugin or carried_plugin:
            found.plugin.estimated_context.add(_carrying(request, new_plugin, carried_plugin))

        carried_found += new_found
        carried_plugin += new_plugin
        previous = request


def _add_to_bill(found: Audit, request: Request) -> None:
    usd = _cost(request.model, request.tokens)
    found.total.add(usd)
    if request.subagent in EXPLORERS:
        found.explore_and_plan.add(usd)
        found.estimated_explore_and_plan_on_haiku.add(_cost(ALIASES["haiku"], request.tokens))
    elif request.subagent:
        found.other_subagents.add(usd)
    else:
        parts = {
            Activity.EXPLORING: found.exploring,
            Activity.EDITING: found.editing,
            Activity.COMMAND: found.commands,
        }
        parts.get(request.activity, found.rest).add(usd)
        found.add(usd)


def _add_lost_cache(found: Audit, previous: Request, request: Request) -> None:
    """What it cost to write again, rather than read, the part that had been in the cache."""
    was_cached = previous.tokens.cache_read_tokens + previous.tokens.cache_write_tokens
    tokens = request.tokens
    rebuilt = min(tokens.cache_write_tokens, was_cached - tokens.cache_read_tokens)
    if rebuilt and tokens.cache_read_tokens < _LOST_BELOW * was_cached:
        rates = _rates(request.model, tokens)
        extra_usd = rebuilt * (_write(rates, tokens) - rates.read) if rates else None
        found.estimated_lost_caches.add(extra_usd)


def _avoidable(previous: Request | None, request: Request, new: int, carried: int) -> float | None:
    """The part of a request's cost that would go if one free ask ended each bout of exploring."""
    rates = _rates(request.model, request.tokens)
    if not rates:
        return None
    if request.subagent in EXPLORERS:
        return _cost(request.model, request.tokens)

    explores_on = previous and previous.activity is request.activity is Activity.EXPLORING
    if not explores_on:
        return _carrying(request, new, carried)

    tokens = request.tokens
    round_trip = tokens.cache_read_tokens * rates.read + tokens.output_tokens * rates.output
    return round_trip + tokens.input_tokens * rates.input + (_carrying(request, new, 0) or 0)


def _carrying(request: Request, new: int, carried: int) -> float | None:
    """What a request paid for text that has just entered its context, and for older text."""
    tokens = request.tokens
    rates = _rates(request.model, tokens)
    if not rates:
        return None
    written = min(new, tokens.cache_write_tokens)
    return written * _write(rates, tokens) + min(carried, tokens.cache_read_tokens) * rates.read


def _write(rates: _Rates, tokens: Usage) -> float:
    return rates.hour_write if tokens.cache_write_1h_tokens else rates.write


def _cost(model: str, tokens: Usage) -> float | None:
    rates = _rates(model, tokens)
    if not rates:
        return None
    return (
        tokens.input_tokens * rates.input
        + tokens.output_tokens * rates.output
        + tokens.cache_read_tokens * rates.read
        + (tokens.cache_write_tokens - tokens.cache_write_1h_tokens) * rates.write
        + tokens.cache_write_1h_tokens * rates.hour_write
    )


def _rates(model: str, tokens: Usage) -> _Rates | None:
    steps = max(1, math.ceil(tokens.prompt_tokens / _TIER_STEP))
    return _rates_at(model, steps * _TIER_STEP)


@functools.lru_cache(maxsize=1000)
def _rates_at(model: str, size: int) -> _Rates | None:
    """The prices for a prompt of this size, found by pricing a prompt of each kind of token."""
    plain = money.price(model, Usage(input_tokens=size, output_tokens=size))
    read = money.price(model, Usage(cache_read_tokens=size))
    write = money.price(model, Usage(cache_write_tokens=size))
    hour = money.price(model, Usage(cache_write_tokens=size, cache_write_1h_tokens=size))
    if not (plain and read and write and hour):
        return None

    return _Rates(
        input=float(plain.input_price) / size,
        output=float(plain.output_price) / size,
        read=float(read.total_price) / size,
        write=float(write.total_price) / size,
        hour_write=float(hour.total_price) / size,
    )


def render(audit: Audit) -> str:
    """The whole screen."""
    sections = [_title, _bill, _parts, _files, _plugin, _ceiling]
    return "\n\n".join(filter(None, ("\n".join(section(audit)) for section in sections)))


def _title(audit: Audit) -> Iterator[str]:
    title = f"live-memory audit · {counted(audit.sessions, 'session')}"
    if audit.first_request_at and audit.last_request_at:
        title += f" · {_day(audit.first_request_at)} to {_day(audit.last_request_at)}"
    yield title
    if audit.skipped.losses:
        yield paragraph(audit.skipped.losses)


def _bill(audit: Audit) -> Iterator[str]:
    total = audit.total
    yield paragraph(f"The bill at list prices (measured): {_price(total)}")
    if audit.is_subscription:
        yield "On a subscription this is no charge."
    if total.unpriced_requests:
        unpriced = f"{total.unpriced_requests:,} of {counted(total.requests, 'request')}"
        yield paragraph(f"No price is known for {unpriced}. Shares leave those out.")

    parts = {
        "Exploring": audit.exploring,
        "Editing": audit.editing,
        "Running commands": audit.commands,
        "The rest": audit.rest,
        "Explore and Plan": audit.explore_and_plan,
        "Other subagents": audit.other_subagents,
    }
    for label, part in parts.items():
        if part.requests and total.priced_cost_usd:
            share = part.priced_cost_usd / total.priced_cost_usd
            bar = "█" * round(share * _BAR)
            yield f"  {label:<17}{bar:░<{_BAR}} {share:4.0%} {_price(part):>9}"
        elif part.requests:
            yield f"  {label:<17}{counted(part.requests, 'request')}"


def _parts(audit: Audit) -> Iterator[str]:
    yield "Within that bill (estimated)"
    if audit.explore_and_plan.requests:
        cost, on_haiku = audit.explore_and_plan, audit.estimated_explore_and_plan_on_haiku
        yield _item(
            f"Explore and Plan cost {_price(cost)}. At the price of `explore_model haiku` the same "
            f"tokens would have cost {_price(on_haiku)}."
        )
    else:
        yield _item("No request of Explore or Plan is on record.")

    lost = audit.estimated_lost_caches
    yield _item(f"Rebuilding {counted(lost.requests, 'lost cache')} cost {_price(lost)}.")


def _files(audit: Audit) -> Iterator[str]:
    if audit.reread_files:
        yield "Read again most (measured)"
    for file in audit.reread_files:
        figures = f"  {file.reads:>4,} times in {counted(file.sessions, 'session'):<13}"
        yield figures + path_within(file.path, WIDTH - len(figures))


def _plugin(audit: Audit) -> Iterator[str]:
    plugin = audit.plugin
    asked = f"{plugin.prompts_that_asked:,} of {counted(plugin.prompts_that_explored, 'prompt')}"
    context = f"{plugin.estimated_context_tokens:,} tokens, {_price(plugin.estimated_context)}"
    yield "live-memory itself"
    yield _item(f"Asked in {asked} that led to exploring (measured).")
    yield _item(f"Added to the context: {context} (estimated).")
    yield _item(f"Its own calls in this checkout: {_price(plugin.own_calls)} (measured).")


def _ceiling(audit: Audit) -> Iterator[str]:
    ceiling, whole_usd = audit.estimated_ceiling, audit.total.priced_cost_usd
    proof = "`live-memory compare` measures the real effect."
    if not whole_usd:
        yield paragraph(f"Ceiling: unknown, without prices. {proof}")
        return

    share = ceiling.priced_cost_usd / whole_usd
    verdict = "So there is little to gain here. " if share < LITTLE else ""
    yield paragraph(f"Ceiling (estimated): {_price(ceiling)}, {share:.0%} of the bill")
    yield _item(
        "That is the most that live-memory could save, if each bout of exploring shrank to one "
        f"free ask. {verdict}It is no saving: {proof}"
    )


def _price(cost: Cost) -> str:
    if not cost.unpriced_requests:
        return dollars(cost.priced_cost_usd)
    return f"{dollars(cost.priced_cost_usd)}+unknown" if cost.priced_cost_usd else "unknown"


def _day(at: float) -> str:
    return time.strftime("%Y-%m-%d", time.localtime(at))


def _item(text: str) -> str:
    return paragraph(text, indent=2)
