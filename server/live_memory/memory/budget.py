"""How a model's context is shared out, in tokens, and what its own replies have taught us about its size."""

import math
import time
from collections.abc import Iterable
from dataclasses import asdict, dataclass

from live_memory.core.settings import Settings
from live_memory.memory.blocks import Block, render
from live_memory.memory.store import Store
from live_memory.models import prices
from live_memory.models.base import PromptTooLong, Route

# See "Window and evidence sizes" in docs/benchmarks.md.
WINDOW_SHARE = 1 / 3
EVIDENCE_TOKENS = 8000
MAP_TOKENS = 1500
# The instructions and the tool descriptions.
FIXED_TOKENS = 900
# Haiku 5.5 and DeepSeek think before they answer, out of the same allowance.
THINKING_TOKENS = 2500
# Cautious for code, until usage has been reported. A ratio outside the range is a misreport.
BYTES_PER_TOKEN = 3.3
PLAUSIBLE_BYTES_PER_TOKEN = (1.2, 6.0)
# (1.25 − 0.1) / 0.1, for a model whose prices are unknown.
REWRITE_RATIO = 11.5
# A limit that an error revealed is tried afresh after a day, since the server may have been given more room.
LIMIT_KEPT_S = 24 * 3600
SMALL_CONTEXT = 8000


@dataclass(frozen=True)
class Scale:
    bytes_per_token: float

    def tokens(self, text: str) -> int:
        return math.ceil(len(text.encode()) / self.bytes_per_token)

    def size(self, blocks: Iterable[Block]) -> int:
        return self.tokens(render(blocks))


IN_BYTES = Scale(1)


@dataclass(frozen=True)
class Budget(Scale):
    context: int
    output: int
    window: int
    high: int
    floor: int
    evidence: int
    map: int
    rewrite_ratio: float


def plan(
    store: Store, settings: Settings, route: Route, answer_tokens: int | None = None
) -> Budget:
    known = store.get(_key(route), {})
    limits = [settings.max_context_tokens, known.get("context_tokens")]
    if "max_context_tokens" not in settings.model_fields_set:
        limits.append(known.get("cheap_tokens"))
    if known.get("limit_at", 0) > time.time() - LIMIT_KEPT_S:
        limits.append(known["limit"])
    context = min(filter(None, limits))
    most_output = context // 6
    free = max(0, context - most_output - FIXED_TOKENS)
    window = min(round(context * WINDOW_SHARE), int(free * 0.45))
    floor = int(window * settings.compaction_floor)
    return Budget(
        context=context,
        output=min((answer_tokens or settings.max_answer_tokens) + THINKING_TOKENS, most_output),
        window=window,
        high=int(window * settings.compaction_threshold),
        floor=floor,
        evidence=min(EVIDENCE_TOKENS, int(free * 0.33)),
        map=min(MAP_TOKENS, floor // 8),
        bytes_per_token=known.get("bytes_per_token", BYTES_PER_TOKEN),
        rewrite_ratio=known.get("rewrite_ratio") or REWRITE_RATIO,
    )


def look_up(store: Store, route: Route) -> None:
    """Keep the model's published limits in the store, where stats can read them without the price data."""
    if route.model:
        _update(store, route, asdict(prices.facts(route)))


def calibrate(store: Store, route: Route, sent_bytes: int, reported_tokens: int) -> None:
    low, high = PLAUSIBLE_BYTES_PER_TOKEN
    if reported_tokens and low <= (seen := sent_bytes / reported_tokens) <= high:
        before = store.get(_key(route), {}).get("bytes_per_token", seen)
        _update(store, route, {"bytes_per_token": round(0.7 * before + 0.3 * seen, 2)})


def shrink(store: Store, route: Route, error: PromptTooLong, sent_tokens: int) -> None:
    """There is one retry, so it has to fit: below the stated limit, and well below what was just refused."""
    limit = min(error.limit or SMALL_CONTEXT, int(sent_tokens * 0.75))
    _update(store, route, {"limit": max(limit, 1500), "limit_at": time.time()})


def _key(route: Route) -> str:
    return f"model.{route.provider}.{route.model}"


def _update(store: Store, route: Route, values: dict[str, object]) -> None:
    with store.write():
        store.set(_key(route), store.get(_key(route), {}) | values)
