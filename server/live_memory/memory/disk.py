"""The checkout's present content, in which anchors are made and found again."""

import functools
import itertools
from collections import defaultdict
from collections.abc import Iterable, Iterator

from live_memory.core.span import Span
from live_memory.index.parsing.chunks import Chunk, Defined
from live_memory.index.parsing.grammars import extension_of
from live_memory.index.parsing.kinds import may_be_code
from live_memory.index.store import Index
from live_memory.memory.anchors import Anchor, checksum, digest
from live_memory.repo.checkout import Checkout, Source

# A longer definition is not pulled in whole for the sake of a few of its lines.
WHOLE_DEFINITION_LINES = 200

# Line numbers, by path.
Lines = defaultdict[str, set[int]]


class Disk:
    def __init__(self, checkout: Checkout, index: Index) -> None:
        self.checkout = checkout
        self.index = index
        self._indexed_digest = functools.cache(index.digest)
        self._chunks: dict[tuple[str, str], list[Chunk]] = {}

    def chunks(self, source: Source) -> list[Chunk]:
        key = (source.path, source.digest)
        if key not in self._chunks:
            chunks = self.index.chunks(source)
            if not all(_lies_in(source, chunk.span) for chunk in chunks):
                raise self.index.set_aside()
            self._chunks[key] = chunks
        return self._chunks[key]

    def chunks_at(self, source: Source, span: Span) -> list[Chunk]:
        return [chunk for chunk in self.chunks(source) if chunk.span.overlaps(span)]

    def widened(self, source: Source, span: Span) -> list[Chunk]:
        """The chunks that hold these lines, and the rest of their definitions."""
        touched = self.chunks_at(source, span)
        if len(touched) == 1 and (alone := _own_chunk(touched[0], span)):
            return [alone]

        symbols = {chunk.symbol for chunk in touched} - {""}
        reach = WHOLE_DEFINITION_LINES // 2
        nearby = self.chunks_at(source, Span(span.start - reach, span.end + reach))
        return [chunk for chunk in nearby if chunk.span.overlaps(span) or chunk.symbol in symbols]

    def anchor(self, source: Source, span: Span, symbol: str = "") -> Anchor:
        lines = span.of(source.lines)
        return Anchor(
            path=source.path,
            span=span,
            version=source.digest,
            head=checksum(lines[0]),
            digest=digest(lines),
            symbol=symbol,
            complete=self._is_complete(source, span),
        )

    def whole(self, source: Source) -> Anchor:
        """It holds until anything in the file changes."""
        return Anchor(source.path, Span(1, len(source.lines)), source.digest)

    def anchors_around(self, source: Source, span: Span) -> list[Anchor]:
        """What a claim about these lines rests on: the definition that holds them."""
        if _is_all_of(source, span) and self._is_plain(source):
            return [self.whole(source)]

        holders = []
        for defined in _definitions(self.chunks(source)):
            if defined.span.contains(span) and defined.span.length <= WHOLE_DEFINITION_LINES:
                holders.append(defined)
        if not holders:
            return [self.anchor(source, c.span, c.symbol) for c in self.widened(source, span)]
        innermost = min(holders, key=lambda defined: defined.span.length)
        return [self.anchor(source, innermost.span, innermost.symbol)]

    def declared_in(self, anchor: Anchor) -> list[Defined]:
        """The definitions that start in these lines, as they are now."""
        span = self.locate(anchor)
        source = self.checkout.try_read(anchor.path)
        return self._declared(source, span) if span and source else []

    def symbols(self, source: Source) -> set[str]:
        chunks = self.chunks(source)
        return {part.symbol for part in chunks} | {part.symbol for part in _definitions(chunks)}

    def is_untouched(self, anchor: Anchor) -> bool:
        """Whether the index vouches for the whole file, which spares reading it."""
        indexed = self._indexed_digest(anchor.path, self.checkout.stamp(anchor.path))
        return bool(indexed) and indexed == anchor.version

    def locate(self, anchor: Anchor) -> Span | None:
        """Where the lines are now; None if they have changed or are gone."""
        if self.is_untouched(anchor):
            return anchor.span
        source = self.checkout.try_read(anchor.path)
        if not source:
            return None
        if source.digest == anchor.version:
            return anchor.span
        if not anchor.digest:
            return None

        starts = _starts(source).get(anchor.head, [])
        for distance in sorted((start - anchor.span.start for start in starts), key=abs):
            span = anchor.span.shifted(distance)
            if digest(span.of(source.lines)) != anchor.digest:
                continue
            if not anchor.complete or self._is_complete(source, span):
                return span
        return None

    def lines_held(self, anchors: Iterable[Anchor]) -> Lines:
        """Today's line numbers of the anchors that still hold."""
        held: Lines = defaultdict(set)
        for anchor in anchors:
            if span := self.locate(anchor):
                held[anchor.path].update(span.numbers)
        return held

    def _is_plain(self, source: Source) -> bool:
        """Unlike code, to which a definition can be added that has nothing to do with the rest."""
        has_definitions = any(chunk.definitions for chunk in self.chunks(source))
        return not has_definitions or not may_be_code(extension_of(source.path))

    def _declared(self, source: Source, span: Span) -> list[Defined]:
        nearby = _definitions(self.chunks_at(source, span))
        return [defined for defined in nearby if defined.line in span.numbers]

    def _is_complete(self, source: Source, span: Span) -> bool:
        """Whether it declares definitions, and holds each of them whole."""
        declared = self._declared(source, span)
        return bool(declared) and all(span.contains(defined.span) for defined in declared)


def is_held(source: Source, span: Span, held: set[int]) -> bool:
    """Whether every line of the span that is not blank is among those held."""
    return all(number in held or not source.lines[number - 1].strip() for number in span.numbers)


def _is_all_of(source: Source, span: Span) -> bool:
    outside = itertools.chain(source.lines[: span.start - 1], source.lines[span.end :])
    return not any(line.strip() for line in outside)


def _lies_in(source: Source, span: Span) -> bool:
    return 1 <= span.start <= span.end <= len(source.lines)


def _own_chunk(joined: Chunk, span: Span) -> Chunk | None:
    """Small definitions share a chunk. This is the one among them that holds the lines."""
    for defined in joined.definitions:
        is_part = joined.span.contains(defined.span) and joined.span != defined.span
        if is_part and defined.span.contains(span) and not defined.is_value:
            inner = tuple(d for d in joined.definitions if defined.span.contains(d.span))
            names = tuple(d.name for d in inner if d.name)
            if defined.symbol != joined.symbol or names != joined.names:
                return Chunk(defined.span, defined.symbol, names, defined.span, inner)
    return None


def _definitions(chunks: Iterable[Chunk]) -> Iterator[Defined]:
    for chunk in chunks:
        yield from chunk.definitions


@functools.lru_cache(maxsize=4)
def _starts(source: Source) -> dict[int, list[int]]:
    """The numbers of the lines, by their checksum."""
    starts = defaultdict(list)
    for number, line in enumerate(source.lines, 1):
        starts[checksum(line)].append(number)
    return dict(starts)
