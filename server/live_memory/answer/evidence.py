"""Packs the hits into a budget, reading their code from the disk as it is now."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from live_memory.core.span import Span
from live_memory.index.chunks import Chunk
from live_memory.index.rank import Hit
from live_memory.index.retrieve import Found
from live_memory.memory import blocks
from live_memory.memory.blocks import Block
from live_memory.memory.budget import Scale
from live_memory.memory.disk import Disk, is_held
from live_memory.repo.checkout import Source

# Of the evidence, for files that the question names.
NAMED_SHARE = 0.75


@dataclass(frozen=True)
class Packed:
    fresh: tuple[Block, ...]  # to be sent, file by file
    held: tuple[Block, ...]  # code that the window has already


def pack(disk: Disk, found: Found, room: int, scale: Scale, window: Sequence[Block]) -> Packed:
    """The best code within `room` tokens. What the window holds uses up room too."""
    lines = disk.lines_held(blocks.live_code(window))
    fresh = []
    held = []
    for block in select(disk, found, min(room, found.evidence_tokens), scale):
        source = disk.checkout.try_read(block.path)
        if source and is_held(source, block.anchor.span, lines[block.path]):
            held.append(block)
        else:
            fresh.append(block)
    return Packed(tuple(by_file(fresh)), tuple(held))


def select(disk: Disk, found: Found, room: int, scale: Scale) -> list[Block]:
    """The best code within `room` tokens, best first."""
    chosen: dict[tuple[str, Span], Block] = {}
    misses = 0
    for source, chunk in _candidates(disk, found, int(room * NAMED_SHARE), scale):
        if (source.path, chunk.span) in chosen:
            continue
        block = blocks.code(disk, source, chunk)
        if not chosen and scale.size([block]) > room:
            block = _beginning(disk, source, chunk, room, scale)
        if (cost := scale.size([block])) <= room:
            chosen[source.path, chunk.span] = block
            room -= cost
        elif (misses := misses + 1) > 3:
            break
    return list(chosen.values())


def by_file(code: Sequence[Block]) -> list[Block]:
    """Files in order of their best block, and each file's blocks from top to bottom."""
    order = {path: rank for rank, path in enumerate(blocks.by_path(code))}
    return sorted(code, key=lambda block: (order[block.path], block.anchor.span))


def _candidates(
    disk: Disk, found: Found, named_room: int, scale: Scale
) -> Iterator[tuple[Source, Chunk]]:
    """Something of all that is named; then named files whole, where they fit; then the rest."""
    sources = list(filter(None, map(disk.checkout.try_read, found.named)))
    first_hits = {hit.path: hit for hit in reversed(found.hits)}
    for source in sources:
        if source.path in first_hits:
            yield from _chunks(disk, [first_hits[source.path]])
        else:
            yield from ((source, chunk) for chunk in disk.chunks(source)[:1])
    symbols = [hit for hit in found.hits if hit.named and hit.path not in found.named]
    yield from _chunks(disk, symbols[:8])
    for source in sources:
        if (size := scale.tokens("\n".join(source.lines)) + len(source.lines)) <= named_room:
            named_room -= size
            yield from ((source, chunk) for chunk in disk.chunks(source))
    yield from _chunks(disk, found.hits)


def _chunks(disk: Disk, hits: Sequence[Hit]) -> Iterator[tuple[Source, Chunk]]:
    for hit in hits:
        if source := disk.checkout.try_read(hit.path):
            there = disk.chunks_at(source, hit.span)
            if hit.symbol and not any(chunk.symbol == hit.symbol for chunk in there):
                # It has moved since it was indexed.
                there = [c for c in disk.chunks(source) if c.symbol == hit.symbol] or there
            yield from ((source, chunk) for chunk in there)


def _beginning(disk: Disk, source: Source, chunk: Chunk, room: int, scale: Scale) -> Block:
    """Where even the best block is too large, its first lines are better than nothing."""
    span = chunk.span
    while span.length > 1 and scale.tokens(source.path + blocks.numbered(source, span)) + 4 > room:
        span = Span(span.start, span.end - 1)
    return blocks.excerpt(disk, source, span, chunk.symbol)
