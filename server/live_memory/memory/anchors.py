"""Ties remembered text to its source, and finds it again by content after the file has changed."""

import functools
import hashlib
import zlib
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from live_memory.index.store import Index
from live_memory.repo.checkout import Checkout, Source

# A longer definition is not pulled in whole for the sake of a few of its lines.
WHOLE_DEFINITION_LINES = 200
# The path of an anchor to the whole checkout, for a claim that any change could make false.
EVERYTHING = "<the checkout>"


@dataclass(frozen=True)
class Span:
    """A chunk of a file as it is now."""

    start: int
    end: int
    symbol: str = ""
    names: tuple[str, ...] = ()

    def overlaps(self, start: int, end: int) -> bool:
        return self.start <= end and start <= self.end


@dataclass(frozen=True)
class Anchor:
    """Lines of one version of a file, numbered as they were then."""

    path: str
    start: int
    end: int
    version: str  # the hash of the file
    head: int = 0  # a checksum of the first line, to find candidates quickly
    digest: str = ""  # the hash of the lines
    symbol: str = ""
    complete: bool = False  # the lines were a whole definition, which has changed if it has grown

    def __str__(self) -> str:
        return self.path if self.path == EVERYTHING else cite(self.path, self.start, self.end)


def cite(path: str, start: int, end: int) -> str:
    return f"{path}:{start}" if start == end else f"{path}:{start}-{end}"


class Disk:
    """The checkout's present content, in spans."""

    def __init__(self, checkout: Checkout, index: Index) -> None:
        self.checkout = checkout
        self._index = index
        self._digest = functools.cache(index.digest)
        self._spans: dict[tuple[str, str], list[Span]] = {}

    def spans(self, source: Source) -> list[Span]:
        key = (source.path, source.digest)
        if key not in self._spans:
            self._spans[key] = [
                Span(c.span.start, c.span.end, c.symbol, c.names)
                for c in self._index.chunks(source)
            ]
        return self._spans[key]

    def widened(self, source: Source, start: int, end: int) -> list[Span]:
        """The spans that hold these lines, and the rest of the definitions that they are pieces of."""
        spans = self.spans(source)
        touched = [span for span in spans if span.overlaps(start, end)]
        symbols = {span.symbol for span in touched} - {""}
        reach = WHOLE_DEFINITION_LINES // 2
        return [
            s
            for s in spans
            if s.overlaps(start, end)
            or (s.symbol in symbols and s.overlaps(start - reach, end + reach))
        ]

    def anchor(self, source: Source, span: Span) -> Anchor:
        lines = source.lines[span.start - 1 : span.end]
        head, complete = (
            _checksum(lines[0]),
            self._is_complete(source, span.start, span.end, span.symbol),
        )
        return Anchor(
            source.path,
            span.start,
            span.end,
            source.digest,
            head,
            _digest(lines),
            span.symbol,
            complete,
        )

    @functools.cached_property
    def everything(self) -> Anchor:
        return Anchor(EVERYTHING, 0, 0, _digest(sorted(map(" ".join, self.checkout.files.items()))))

    def is_untouched(self, anchor: Anchor) -> bool:
        """Whether the index vouches for the whole file, which spares reading it."""
        return self._digest(anchor.path, self.checkout.stamp(anchor.path)) == anchor.version != ""

    def shift(self, anchor: Anchor) -> int | None:
        """How far the lines have moved; None if they have changed or are gone."""
        if self.is_untouched(anchor) or (anchor.path == EVERYTHING and anchor == self.everything):
            return 0
        source = self.checkout.try_read(anchor.path)
        if not source or source.digest == anchor.version:
            return 0 if source else None
        length = anchor.end - anchor.start
        for start in sorted(
            _positions(source).get(anchor.head, ()), key=lambda at: abs(at - anchor.start)
        ):
            if _digest(source.lines[start - 1 : start + length]) == anchor.digest and (
                not anchor.complete
                or self._is_complete(source, start, start + length, anchor.symbol)
            ):
                return start - anchor.start
        return None

    def lines_held(self, anchors: Iterable[Anchor]) -> defaultdict[str, set[int]]:
        """Today's line numbers of the anchors that still hold, by path."""
        held: defaultdict[str, set[int]] = defaultdict(set)
        for anchor in anchors:
            if (shift := self.shift(anchor)) is not None:
                held[anchor.path].update(range(anchor.start + shift, anchor.end + shift + 1))
        return held

    def _is_complete(self, source: Source, start: int, end: int, symbol: str) -> bool:
        same = [
            span
            for span in self.spans(source)
            if span.symbol == symbol and span.overlaps(start, end)
        ]
        return (
            bool(symbol)
            and [(span.start, span.end) for span in same] == [(start, end)]
            and bool(same[0].names)
        )


def is_held(source: Source, start: int, end: int, held: set[int]) -> bool:
    return all(
        number in held or not source.lines[number - 1].strip() for number in range(start, end + 1)
    )


def _checksum(line: str) -> int:
    return zlib.crc32(line.encode())


def _digest(lines: Sequence[str]) -> str:
    return hashlib.blake2b("\n".join(lines).encode(), digest_size=8).hexdigest()


@functools.lru_cache(maxsize=4)
def _positions(source: Source) -> dict[int, list[int]]:
    positions = defaultdict(list)
    for number, line in enumerate(source.lines, 1):
        positions[_checksum(line)].append(number)
    return dict(positions)
