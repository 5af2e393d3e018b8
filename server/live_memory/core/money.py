"""List prices, from the data that `genai-prices` ships, and how to show an amount."""

import contextlib
import math
import re
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from genai_prices.types import PriceCalculation

# Such as `us.anthropic.claude-haiku-4-5-20251001-v1:0`.
_BEDROCK_NAME = re.compile(r"anthropic\.claude")
# Nobody can run these on a server of their own, so such a server is a gateway to their seller.
_HOSTED_ONLY = re.compile(r"claude|gemini|grok|gpt-\d|\bo\d|deepseek-flash")
# Claude Code adds this to the name of a model with the long context.
_LONG_CONTEXT = "[1m]"


class Usage(NamedTuple):
    """One request's tokens, as reported. Input excludes cache reads and writes."""

    input_tokens: int = 0
    output_tokens: int = 0
    cache_read_tokens: int = 0
    cache_write_tokens: int = 0
    cache_write_1h_tokens: int = 0  # the part of the writes that went to the one-hour cache

    @property
    def prompt_tokens(self) -> int:
        return self.input_tokens + self.cache_read_tokens + self.cache_write_tokens


def price(model: str, tokens: Usage, url: str = "") -> "PriceCalculation | None":
    """The list price at `url`, or None if unknown."""
    import genai_prices  # on need, as its data takes longer to load than a search takes

    counts = {name: count for name, count in tokens._asdict().items() if count}
    counts["input_tokens"] = tokens.prompt_tokens
    usage = genai_prices.Usage(**counts)
    model = model.removesuffix(_LONG_CONTEXT)

    if url:
        with contextlib.suppress(LookupError, ValueError):
            return genai_prices.calc_price(usage, model, provider_api_url=url)
        if not _HOSTED_ONLY.search(model.lower()):
            return None

    seller = "aws" if _BEDROCK_NAME.search(model) else None
    with contextlib.suppress(LookupError, ValueError):
        return genai_prices.calc_price(usage, model, provider_id=seller)
    return None


def dollars(amount: float) -> str:
    """The amount with two significant digits at least, so that a small one never shows as zero."""
    decimals = 2
    if amount > 0:
        decimals = max(2, 1 - math.floor(math.log10(amount)))
    return f"${amount:.{decimals}f}"
