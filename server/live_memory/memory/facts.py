"""Has the model distil code that leaves the window into facts, which are kept as notes."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from live_memory.memory import citations, validity
from live_memory.memory.blocks import Block, render
from live_memory.memory.budget import FIXED_TOKENS, Budget
from live_memory.memory.disk import Anchor, Disk
from live_memory.memory.notes import Inputs, Note, NoteKind, key_of, masked
from live_memory.memory.stores import Store
from live_memory.models import prompts
from live_memory.models.meter import Meter, Purpose
from live_memory.models.protocol import Model, ModelError, Request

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
        try:
            reply = await self.meter.call(self.model, Purpose.COMPACTION, request)
        except TimeoutError:
            raise ModelError(f"The model gave no summary within {TIMEOUT_S} s.") from None

        if reply.truncated:
            raise ModelError("The model's summary was cut, refused or filtered.")
        lines = masked(reply.text).split("\n")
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
) -> None:
    """Store the claims as facts, unless text was erased since they were asked for."""
    code = []
    for block in batch:
        if not disk.holds(block.anchor):  # it changed while the model was at work
            return
        code.append(replace(block.anchor, version=disk.version(block.path)))
    facts = [_fact(disk, claim, code) for claim in claims]
    facts = [fact for fact in facts if citations.UNVERIFIED not in fact.text]
    with store.write():
        if store.erasures == erasures:
            for fact in facts:
                store.notes.add(fact)


def _fact(disk: Disk, claim: str, code: Sequence[Anchor]) -> Note:
    """A fact that cites none of the code rests on all of it."""
    text, found = citations.existing(disk.checkout, claim)
    cited = []
    for citation in found:
        spans = [anchor.span for anchor in code if anchor.path == citation.source.path]
        if any(map(citation.span.overlaps, spans)):
            cited.append(citation.anchor(disk))
    note = Note(
        kind=NoteKind.FACT,
        question="",
        text=text,
        cited=tuple(cited or code),
        drew_on=frozenset(anchor.file for anchor in code),
        inputs=Inputs(since=disk.checkout.listed_at),
        key=key_of(NoteKind.FACT, text),
    )
    return validity.with_inputs(disk, note)
