"""List prices and context sizes, from the data that `genai-prices` ships. Imported on need, as it is large."""

import contextlib
import functools
import math
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING

from live_memory.models.base import Route, Usage
from live_memory.models.messages import HAIKU

if TYPE_CHECKING:
    from genai_prices.types import PriceCalculation


@dataclass(frozen=True)
class Facts:
    context_tokens: int | None = None
    cheap_tokens: int | None = None  # where the price steps up
    rewrite_ratio: float | None = None  # (write price − read price) / read price


def cost(route: Route, model: str, usage: Usage) -> float | None:
    """In dollars; None for a model without a known price."""
    priced = _price(route, model or route.model, usage) or _price(route, route.model, usage)
    return float(priced.total_price) if priced else None


@functools.cache
def facts(route: Route) -> Facts:
    hour = 1000 if route.cache_ttl_s > 300 else 0
    written = _price(
        route, route.model, Usage(0, 0, 0, 1000, hour) if route.marks_cache else Usage(1000)
    )
    read = _price(route, route.model, Usage(cache_read_tokens=1000))
    if not written or not read:
        return Facts()
    tiers = getattr(read.model_price.input_mtok, "tiers", ())
    ratio = float(written.total_price / read.total_price - 1) if read.total_price else None
    return Facts(
        read.model.context_window, min((tier.start for tier in tiers), default=None), ratio
    )


def dollars(amount: float) -> str:
    """A small cost is never rounded to zero."""
    return f"${amount:.{max(2, 1 - math.floor(math.log10(amount))) if amount > 0 else 2}f}"


def _price(route: Route, model: str, usage: Usage) -> "PriceCalculation | None":
    import genai_prices

    counts = {name: value for name, value in asdict(usage).items() if value}
    used = genai_prices.Usage(
        **(counts | {"input_tokens": usage.prompt_tokens})
    )  # its input includes the cache
    for url in (route.url, None) if route.url else (None,):
        with contextlib.suppress(LookupError, ValueError):
            return genai_prices.calc_price(
                used, HAIKU if model == "haiku" else model, provider_api_url=url
            )
    return None
