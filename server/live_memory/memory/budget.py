"""How a model's context is shared out, in tokens, and what its replies have taught us about it."""

import math
import time
from collections.abc import Iterable
from dataclasses import asdict, dataclass, replace

from live_memory.core.settings import Settings
from live_memory.memory.accounts import Accounts, ModelFacts
from live_memory.memory.blocks import Block, render
from live_memory.models import meter
from live_memory.models.protocol import PromptTooLong, RequestTooLarge, Route

# See "Window and evidence sizes" in docs/benchmarks.md.
WINDOW_SHARE = 1 / 3
MAP_TOKENS = 1500
# The most that each may take of what the instructions and the output leave.
MOST_WINDOW, MOST_EVIDENCE = 0.45, 0.36
# The instructions and the tool descriptions.
FIXED_TOKENS = 1050
# Haiku 5.5 and DeepSeek think before they answer, out of the same allowance.
THINKING_TOKENS = 2500
# Cautious for code, until usage has been reported. A ratio outside the range is a misreport.
BYTES_PER_TOKEN = 3.3
PLAUSIBLE_BYTES_PER_TOKEN = (1.2, 6.0)
# (1.25 − 0.1) / 0.1, for a model whose prices are unknown.
REWRITE_RATIO = 11.5
# A model's context is tried afresh after a day, since its server may have been given more room.
CONTEXT_LIMIT_KEPT_S = 24 * 3600
# A bare HTTP 413 may be a passing fault. Only a second one soon after is believed.
GUESSED_LIMIT_KEPT_S = 900
SMALL_CONTEXT, SMALLEST_CONTEXT = 8000, 1500


@dataclass(frozen=True)
class Scale:
    bytes_per_token: float

    def tokens(self, text: str) -> int:
        return math.ceil(len(text.encode()) / self.bytes_per_token)

    def size(self, blocks: Iterable[Block]) -> int:
        return self.tokens(render(blocks))

    def fitting(self, candidates: Iterable[Block], room: int) -> list[Block]:
        """Each block in turn that fits in what is left of `room` tokens."""
        kept = []
        for block in candidates:
            cost = self.size([block])
            if cost <= room:
                kept.append(block)
                room -= cost
        return kept


IN_BYTES = Scale(1)


@dataclass(frozen=True)
class Budget(Scale):
    context: int
    output: int
    window: int
    high: int  # the window's size at which a compaction starts
    floor: int  # and at which it stops
    evidence: int  # the most that any question gets
    map: int
    rewrite_ratio: float


def plan(
    facts: ModelFacts, settings: Settings, answer_tokens: int = 0, is_retry: bool = False
) -> Budget:
    limits = [settings.max_context_tokens, facts.context_tokens]
    if "max_context_tokens" not in settings.given:
        limits.append(facts.cheap_tokens)
    if is_retry or is_limited(facts):
        limits.append(facts.limit)
    context = min(filter(None, limits))

    most_output = context // 6
    wanted_output = (answer_tokens or settings.max_answer_tokens) + THINKING_TOKENS
    free = max(0, context - most_output - FIXED_TOKENS)
    window = min(round(context * WINDOW_SHARE), int(free * MOST_WINDOW))
    floor = int(window * settings.compaction_floor)
    return Budget(
        context=context,
        output=min(wanted_output, most_output),
        window=window,
        high=int(window * settings.compaction_threshold),
        floor=floor,
        evidence=int(free * MOST_EVIDENCE),
        map=min(MAP_TOKENS, floor // 8),
        bytes_per_token=facts.bytes_per_token or BYTES_PER_TOKEN,
        rewrite_ratio=facts.rewrite_ratio or REWRITE_RATIO,
    )


def is_limited(facts: ModelFacts) -> bool:
    """Whether a refusal still holds requests below their usual size."""
    return time.time() < facts.limit_at + facts.limit_kept_s


def look_up(accounts: Accounts, route: Route) -> ModelFacts:
    """Published limits are kept in the store, since the price data takes long to load."""
    known = accounts.facts(route)
    if route.model and not known.context_tokens:
        known = replace(known, **asdict(meter.facts(route)))
        accounts.set_facts(route, known)
    return known


def calibrate(accounts: Accounts, route: Route, sent_bytes: int, reported_tokens: int) -> None:
    if not reported_tokens:
        return
    seen = sent_bytes / reported_tokens
    low, high = PLAUSIBLE_BYTES_PER_TOKEN
    if low <= seen <= high:
        known = accounts.facts(route)
        before = known.bytes_per_token or seen
        blended = round(0.7 * before + 0.3 * seen, 2)
        accounts.set_facts(route, replace(known, bytes_per_token=blended))


def shrink(accounts: Accounts, route: Route, error: PromptTooLong, sent_tokens: int) -> None:
    """There is one retry, so it has to fit: within any stated limit, and well below what failed."""
    known = accounts.facts(route)
    limit = min(error.limit or SMALL_CONTEXT, int(sent_tokens * 0.75))

    kept_s = 0
    if not isinstance(error, RequestTooLarge):
        kept_s = CONTEXT_LIMIT_KEPT_S
    elif time.time() - known.limit_at < GUESSED_LIMIT_KEPT_S:
        kept_s = GUESSED_LIMIT_KEPT_S
    limit = max(limit, SMALLEST_CONTEXT)
    accounts.set_facts(
        route, replace(known, limit=limit, limit_at=time.time(), limit_kept_s=kept_s)
    )
