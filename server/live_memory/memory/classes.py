"""Classes a block by how the identifiers that it introduced were used later."""

from enum import StrEnum

from live_memory.memory.blocks import Block

# In questions. See "Compaction" in docs/benchmarks.md.
YOUNG_TURNS = 2
LATELY_TURNS = 4
OFTEN = 6
# An opaque block that nothing has cited for this long loses its place, or such blocks would fill the window for good.
OPAQUE_TURNS = 40


class Standing(StrEnum):
    """In the order in which blocks leave the window."""

    UNREFERENCED = "unreferenced"
    CLOSED = "closed"
    IN_USE = "open: used often or lately"
    YOUNG = "open: too young to judge"
    OPAQUE = "opaque"


def standing(block: Block, turn: int) -> Standing:
    if not block.names:
        return Standing.OPAQUE
    if turn - block.born < YOUNG_TURNS:
        return Standing.YOUNG
    if not block.uses:
        return Standing.UNREFERENCED
    if block.uses >= OFTEN or turn - block.used < LATELY_TURNS:
        return Standing.IN_USE
    return Standing.CLOSED


def leaving_order(block: Block, turn: int) -> tuple[int, int, int]:
    """Closed blocks, then the open ones that were used longest ago, then opaque ones. This turn's go last of all."""
    rank = {Standing.UNREFERENCED: 0, Standing.CLOSED: 1, Standing.OPAQUE: 3}.get(
        standing(block, turn), 2
    )
    rank = 1 if turn - block.used >= OPAQUE_TURNS else rank
    return (4 if block.used >= turn else rank, block.used, block.id)
