"""Packs the hits into a budget, reading their code from the disk as it is now."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from live_memory.core.span import Span
from live_memory.index.parsing.chunks import Chunk, Defined
from live_memory.index.search.query import Found, Hit
from live_memory.memory import blocks
from live_memory.memory.blocks import Block, Kind
from live_memory.memory.budget import Scale
from live_memory.memory.disk import Anchor, Disk, is_held
from live_memory.repo.checkout import Source
from live_memory.repo.names import printable

# Of the evidence, for files that the question names.
NAMED_SHARE = 0.75
# The evidence of a narrow question grows to hold a named file of this many tokens whole.
WHOLE_FILE_TOKENS = 6000
# Of the evidence, for the outlines of files that rank well and do not fit.
OUTLINE_SHARE = 0.04
_OUTLINE_ENTRIES = 4
_NAMED_OUTLINE_ENTRIES = 60
_NAMED_OUTLINE_TOKENS = 800
_NAMED_SYMBOLS = 8
_MISSES = 8  # blocks that may be too large before packing stops


@dataclass(frozen=True)
class Packed:
    fresh: tuple[Block, ...]  # to be sent: code file by file, then outlines
    held: tuple[Block, ...]  # code that the window has already


def pack(disk: Disk, found: Found, room: int, scale: Scale, window: Sequence[Block]) -> Packed:
    """As much as the question calls for, within `room` tokens. What the window holds counts."""
    sizes = [_size(source, scale) for source in _named_sources(disk, found)]
    whole = sum(size for size in sizes if size <= WHOLE_FILE_TOKENS)
    whole = min(whole, 2 * WHOLE_FILE_TOKENS)
    room = min(room, max(found.evidence_tokens, int(whole / (1 - 2 * OUTLINE_SHARE))))

    for_outlines = int(room * OUTLINE_SHARE)
    for_named = max(int(room * NAMED_SHARE), min(whole, room - for_outlines))
    if sum(sizes) > for_named:
        for_outlines = max(for_outlines, min(room // 5, _NAMED_OUTLINE_TOKENS))
    code = _select(disk, found, room - for_outlines, for_named, scale)

    lines = disk.lines_held(blocks.live_code(window))
    fresh = []
    held = []
    for block in code:
        source = disk.checkout.try_read(block.path)
        if source and is_held(source, block.anchor.span, lines[block.path]):
            held.append(block)
        else:
            fresh.append(block)

    outlines = scale.fitting(_outlines(disk, found, code), for_outlines)
    return Packed((*by_file(fresh), *outlines), tuple(held))


def select(disk: Disk, found: Found, room: int, scale: Scale, whole_lines: int = 0) -> list[Block]:
    """The best code within `room` tokens, best first. Functions up to `whole_lines` are not cut."""
    return _select(disk, found, room, int(room * NAMED_SHARE), scale, whole_lines)


def by_file(code: Sequence[Block]) -> list[Block]:
    """Files in order of their best block, and each file's blocks from top to bottom."""
    order = {path: rank for rank, path in enumerate(blocks.by_path(code))}
    return sorted(code, key=lambda block: (order[block.path], block.anchor.span))


def _select(
    disk: Disk, found: Found, room: int, for_named: int, scale: Scale, whole_lines: int = 0
) -> list[Block]:
    chosen: list[Block] = []
    spans: dict[str, set[Span]] = {}
    originals: dict[tuple[str, str], Anchor] = {}  # by symbol and text
    misses = 0
    for source, wanted in _candidates(disk, found, for_named, scale):
        taken = spans.setdefault(source.path, set())
        if wanted.span in taken:
            continue

        pieces = [wanted]
        if wanted.whole.length <= whole_lines:
            pieces = [one for one in disk.chunks_at(source, wanted.whole) if one.span not in taken]
        new = [blocks.code(disk, source, chunk) for chunk in pieces]
        if source.path not in found.named:
            new = [_unless_a_copy(block, originals) for block in new]
        cost = scale.size(new)
        if taken:  # they share the heading
            cost = scale.tokens("".join(block.text for block in new))

        if cost <= room:
            chosen += new
            taken.update(chunk.span for chunk in pieces)
            for block in new:
                originals.setdefault((block.anchor.symbol, block.anchor.digest), block.anchor)
            room -= cost
        elif not chosen:
            return scale.fitting([_beginning(disk, source, wanted, room, scale)], room)
        elif (misses := misses + 1) > _MISSES:
            break
    return chosen


def _unless_a_copy(block: Block, originals: dict[tuple[str, str], Anchor]) -> Block:
    """Text that another file has given already is only pointed to. It can still be cited."""
    original = originals.get((block.anchor.symbol, block.anchor.digest))
    if not original or original.path == block.path:
        return block
    place = f"{printable(original.path)}:{original.span}"
    return replace(block, text=f"(lines {block.anchor.span} are the same as {place})\n")


def _named_sources(disk: Disk, found: Found) -> list[Source]:
    return list(filter(None, map(disk.checkout.try_read, found.named)))


def _size(source: Source, scale: Scale) -> int:
    """Of the whole file with its numbers and heading. Each block is rounded up, hence the 2%."""
    numbers = " " * len(f"{len(source.lines)}|") * len(source.lines)
    return scale.tokens("\n".join([source.path, *source.lines, numbers])) * 51 // 50 + 5


def _candidates(
    disk: Disk, found: Found, for_named: int, scale: Scale
) -> Iterator[tuple[Source, Chunk]]:
    """Something of all that is named; then named files whole, where they fit; then the rest."""
    sources = _named_sources(disk, found)
    first_hits = {hit.path: hit for hit in reversed(found.hits)}
    for source in sources:
        if source.path in first_hits:
            yield from _chunks(disk, [first_hits[source.path]])
        elif chunks := disk.chunks(source):
            yield source, chunks[0]

    symbols = [hit for hit in found.hits if hit.named]
    yield from _chunks(disk, symbols[:_NAMED_SYMBOLS])

    for source in sources:
        size = _size(source, scale)
        if size <= for_named:
            for_named -= size
            for chunk in disk.chunks(source):
                yield source, chunk
    yield from _chunks(disk, found.hits)

    for source in sources:
        for chunk in disk.chunks(source):
            yield source, chunk


def _chunks(disk: Disk, hits: Sequence[Hit]) -> Iterator[tuple[Source, Chunk]]:
    for hit in hits:
        if source := disk.checkout.try_read(hit.path):
            for chunk in disk.chunks_at(source, hit.span):
                yield source, chunk


def _beginning(disk: Disk, source: Source, chunk: Chunk, room: int, scale: Scale) -> Block:
    """Where even the best block is too large, its first lines are better than nothing."""
    span = chunk.span
    while span.length > 1 and scale.tokens(source.path + blocks.numbered(source, span)) + 4 > room:
        span = Span(span.start, span.end - 1)
    return blocks.excerpt(disk, source, span, chunk.symbol)


def _outlines(disk: Disk, found: Found, code: Sequence[Block]) -> Iterator[Block]:
    """What was left out: all of a named file, and the best places of the others."""
    shown = blocks.by_path(code)

    def is_shown(path: str, span: Span) -> bool:
        return any(block.anchor.span.overlaps(span) for block in shown.get(path, ()))

    for source in _named_sources(disk, found):
        rest: list[Defined | Chunk] = []
        for chunk in disk.chunks(source):
            if not is_shown(source.path, chunk.span):
                rest += [own for own in chunk.definitions if not own.is_value] or [chunk]
        if rest:
            yield _outline(source.path, rest, _NAMED_OUTLINE_ENTRIES)

    left: dict[str, list[Hit]] = {}
    for hit in found.hits:
        if hit.path not in found.named and not is_shown(hit.path, hit.span):
            left.setdefault(hit.path, []).append(hit)
    for path, hits in left.items():
        with_symbol = [hit for hit in hits if hit.symbol]
        yield _outline(path, with_symbol or hits, _OUTLINE_ENTRIES)


def _outline(path: str, places: Sequence[Defined | Chunk | Hit], most: int) -> Block:
    """With ranges, so that the model can read the right part in one round."""
    entries: list[tuple[str, Span]] = []
    for place in sorted(places[:most], key=lambda place: place.span):
        span = place.span
        if entries and place.symbol and entries[-1][0] == place.symbol:
            span = Span(entries.pop()[1].start, span.end)
        entries.append((place.symbol, span))

    shown = [f"{symbol[: blocks.MAX_SYMBOL_CHARS]} {span}".strip() for symbol, span in entries]
    if len(places) > most:
        shown.append("…")
    line = printable(f"[outline] {path}: {', '.join(shown)}")
    return Block(Kind.OUTLINE, f"{line}\n", (Anchor(path),))
