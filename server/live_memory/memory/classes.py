"""Classes a block by how the identifiers that it introduced were used later."""

from enum import StrEnum

from live_memory.memory.blocks import Block

# In questions. See "Compaction" in docs/benchmarks.md.
YOUNG_TURNS = 2
LATELY_TURNS = 4
OFTEN = 6
# An opaque block loses its place after this long, or such blocks would fill the window for good.
OPAQUE_TURNS = 40


class Standing(StrEnum):
    """In the order in which blocks leave the window."""

    UNREFERENCED = "unreferenced"
    CLOSED = "closed"
    IN_USE = "open: used often or lately"
    YOUNG = "open: too young to judge"
    OPAQUE = "opaque"


_RANKS = {
    Standing.UNREFERENCED: 0,
    Standing.CLOSED: 1,
    Standing.IN_USE: 2,
    Standing.YOUNG: 2,
    Standing.OPAQUE: 3,
}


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
    """By class, then those used longest ago. What this turn used goes last of all."""
    if block.used >= turn:
        rank = max(_RANKS.values()) + 1
    elif turn - block.used >= OPAQUE_TURNS:
        rank = _RANKS[Standing.CLOSED]
    else:
        rank = _RANKS[standing(block, turn)]
    return (rank, block.used, block.id)
