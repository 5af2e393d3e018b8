"""Has the model turn blocks into ledger facts."""

import asyncio
import re
import time
from collections.abc import Iterator, Sequence

from live_memory.core.threads import in_thread
from live_memory.memory.anchors import Anchor
from live_memory.memory.blocks import Block, Kind, render
from live_memory.memory.budget import FIXED_TOKENS, Budget
from live_memory.memory.state import State
from live_memory.models import prompts
from live_memory.models.base import Model, ModelError, Reply, Request
from live_memory.models.meter import metered
from live_memory.repo import masking

TIMEOUT_S = 90
MAX_FACTS = 30
MAX_FACT_CHARS = 500


def batches(blocks: Sequence[Block], budget: Budget) -> Iterator[list[Block]]:
    """As few as fit the model. Every block goes in whole."""
    room = int((budget.context - budget.output - FIXED_TOKENS) * 0.9)
    batch: list[Block] = []
    used = 0
    for block in sorted(blocks, key=lambda block: block.id):
        if batch and used + budget.size([block]) > room:
            yield batch
            batch, used = [], 0
        batch.append(block)
        used += budget.size([block])
    if batch:
        yield batch


async def distil(state: State, model: Model, budget: Budget, batch: Sequence[Block]) -> list[Block]:
    """Raises ModelError."""
    wanted = max(3, min(MAX_FACTS, budget.size(batch) // 400))
    request = Request(
        prompts.DISTIL,
        prompts.distil(render(batch), wanted),
        budget.output,
        time.monotonic() + TIMEOUT_S,
    )
    reply = Reply()
    try:
        async with (
            metered(state.store, state.settings, model.route, "compaction", reply),
            asyncio.timeout(TIMEOUT_S),
        ):
            await model.run(request, reply)
    except TimeoutError:
        raise ModelError(f"The model gave no summary within {TIMEOUT_S} s.") from None
    lines = masking.mask(reply.text).split("\n")[: -1 if reply.truncated else None]
    claims = [claim for line in lines if (claim := line.strip().lstrip("-*• "))][:MAX_FACTS]
    if not claims:
        raise ModelError("The model gave an empty summary.")
    return await in_thread(
        lambda: [_fact(state, claim[:MAX_FACT_CHARS], batch) for claim in claims]
    )


def _fact(state: State, claim: str, batch: Sequence[Block]) -> Block:
    """A fact rests on the lines that it cites, else on the files that it names, else on the whole batch.

    Definitions that it names count too, since its citations may not cover them.
    """
    anchors = list(dict.fromkeys(anchor for block in batch for anchor in block.anchors))
    named = [anchor for anchor in anchors if anchor.path in claim]
    words = set(re.findall(r"\w+", claim))
    sources = [anchor for anchor in named if _is_cited(anchor, claim)] or named or anchors
    sources += [a for a in anchors if a.symbol.rpartition(".")[2] in words and a not in sources]
    return Block(Kind.FACT, f"[fact {state.store.bump('fact')}] {claim}\n", tuple(sources))


def _is_cited(anchor: Anchor, claim: str) -> bool:
    lists = re.findall(re.escape(anchor.path) + r":([\d,\s–-]+)", claim)
    cited = re.findall(r"(\d{1,9})(?:[-–](\d{1,9}))?", " ".join(lists))
    return any(
        int(start) <= anchor.end and anchor.start <= int(end or start) for start, end in cited
    )
