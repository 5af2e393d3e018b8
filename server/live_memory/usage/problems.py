"""What is wrong now, each with its fix, for stats and doctor."""

import datetime
import time
from collections.abc import Iterator

from live_memory.core.database import REBUILT_KEPT_S
from live_memory.core.settings import Settings, redact
from live_memory.index.store import Index
from live_memory.memory import budget
from live_memory.memory.store import Store
from live_memory.memory.store.accounts import ModelFacts
from live_memory.memory.store.statistics import Trouble
from live_memory.models import choose
from live_memory.models.base import Route
from live_memory.models.meter import Meter

# In a row, each when a hit was due.
MANY_CACHE_MISSES = 3


def problems(store: Store, index: Index, settings: Settings, route: Route) -> list[str]:
    found = Meter(store.accounts, settings.daily_call_limit).refusals(route)
    last = store.statistics.trouble(Trouble.ANSWER)
    if last and last not in found:
        found.append(f"The last question got no full answer. {last}")
    for kind in (Trouble.COMPACTION, Trouble.KEEP_WARM, Trouble.INBOX):
        found.append(store.statistics.trouble(kind))
    store.statistics.clear_trouble(Trouble.INBOX)  # it needs no fix, so it is said once

    found += _of_provider(settings, route)
    found += _of_damage("memory", store.damaged_at())
    found += _of_damage("index", index.rebuilt_at())
    found += _of_size(store.accounts.facts(store.accounts.last_route() or route))
    if store.accounts.cache_misses() >= MANY_CACHE_MISSES:
        found.append(
            "Cache reads stay at zero, so answers cost more. "
            "Check any gateway, and update the plugin."
        )
    return [redact(text) for text in found if text]


def _of_provider(settings: Settings, route: Route) -> Iterator[str]:
    if route.provider == "none" and settings.provider == "auto" and not settings.server_url:
        yield (
            "`claude` was not found, so replies are evidence only. "
            "Put it on PATH, or set a provider."
        )
    if choose.unused_key(settings):
        yield (
            "The API key is not Anthropic's, so it is not used. "
            "Run /live-memory-config preset NAME."
        )


def _of_damage(name: str, at: float | None) -> Iterator[str]:
    if at and at > time.time() - REBUILT_KEPT_S:
        yield (
            f"The {name} store was damaged on {datetime.date.fromtimestamp(at)}. "
            "The damaged part was set aside, and is rebuilt by itself."
        )


def _of_size(facts: ModelFacts) -> Iterator[str]:
    if budget.is_limited(facts):
        until = time.strftime("%a %H:%M", time.localtime(facts.limit_at + facts.limit_kept_s))
        yield (
            f"The provider refused a request as too large, so requests and the window are kept "
            f"within {facts.limit:,} tokens until {until}. To make that last, set "
            "max_context_tokens."
        )
    elif time.time() - facts.limit_at < budget.GUESSED_LIMIT_KEPT_S:
        yield (
            "The provider refused one request as too large, so it was sent again smaller. "
            "Later ones have the usual size."
        )
