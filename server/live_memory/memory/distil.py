"""Has the model turn blocks into facts."""

import asyncio
import re
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from live_memory.core.span import Span
from live_memory.memory import provenance, validity
from live_memory.memory.anchors import Anchor
from live_memory.memory.blocks import Block, Kind, render
from live_memory.memory.budget import FIXED_TOKENS, Budget
from live_memory.memory.disk import Disk
from live_memory.memory.notes import Note
from live_memory.memory.store import Store
from live_memory.models import prompts
from live_memory.models.base import Model, ModelError, Reply, Request
from live_memory.models.meter import Meter, Purpose
from live_memory.repo import masking

TIMEOUT_S = 90
MAX_FACTS = 30
MAX_FACT_CHARS = 500
TOKENS_A_FACT = 400


@dataclass(frozen=True)
class Summarizer:
    model: Model
    meter: Meter

    async def claims(self, batch: Sequence[Block], budget: Budget) -> list[str]:
        """Raises ModelError."""
        wanted = max(3, min(MAX_FACTS, budget.size(batch) // TOKENS_A_FACT))
        text = prompts.distil(render(batch), wanted)
        request = Request(prompts.DISTIL, text, budget.output, time.monotonic() + TIMEOUT_S)
        reply = Reply()
        try:
            async with self.meter.call(self.model, Purpose.COMPACTION, reply):
                await asyncio.wait_for(self.model.run(request, reply), TIMEOUT_S)
        except TimeoutError:
            raise ModelError(f"The model gave no summary within {TIMEOUT_S} s.") from None

        lines = masking.mask(reply.text.encode(errors="replace").decode()).split("\n")
        if reply.truncated:
            lines.pop()
        claims = [line.strip().lstrip("-*• ")[:MAX_FACT_CHARS] for line in lines]
        if not any(claims):
            raise ModelError("The model gave an empty summary.")
        return list(filter(None, claims))[:MAX_FACTS]


def batches(blocks: Sequence[Block], budget: Budget) -> Iterator[list[Block]]:
    """As few as fit the model. Every block goes in whole."""
    room = int((budget.context - budget.output - FIXED_TOKENS) * 0.9)
    batch: list[Block] = []
    used = 0
    for block in sorted(blocks, key=lambda block: block.id):
        size = budget.size([block])
        if batch and used + size > room:
            yield batch
            batch, used = [], 0
        batch.append(block)
        used += size
    if batch:
        yield batch


def keep(
    store: Store, disk: Disk, claims: Sequence[str], batch: Sequence[Block], erasures: int
) -> list[Block]:
    """Store the claims as facts, unless text was erased since they were asked for."""
    code = [block for block in batch if block.is_code]
    anchors = [block.anchor for block in code]
    seen = provenance.of_blocks(store.notes, batch)

    facts = []
    for claim in claims:
        grounds = validity.ground(disk, "", claim, _sources(claim, anchors))
        sources = seen | provenance.of_anchors(grounds.anchors)
        facts.append(Note(Kind.FACT, "", claim, grounds, frozenset(sources)))

    with store.write():
        if store.erasures != erasures:
            return []
        return [store.notes.add(fact).block() for fact in facts]


def _sources(claim: str, anchors: list[Anchor]) -> list[Anchor]:
    """The lines that it cites, else the files that it names, else the whole batch.

    Definitions that it names count too, since its citations may not cover them.
    """
    named = [anchor for anchor in anchors if anchor.path in claim]
    cited = [anchor for anchor in named if _is_cited(anchor, claim)]
    words = set(re.findall(r"\w+", claim))
    defining = [anchor for anchor in anchors if anchor.symbol.rpartition(".")[2] in words]
    return list(dict.fromkeys([*(cited or named or anchors), *defining]))


def _is_cited(anchor: Anchor, claim: str) -> bool:
    lists = re.findall(re.escape(anchor.path) + r":([\d,\s–-]+)", claim)
    for start, end in re.findall(r"(\d{1,9})(?:[-–](\d{1,9}))?", " ".join(lists)):
        if anchor.span.overlaps(Span(int(start), int(end or start))):
            return True
    return False
