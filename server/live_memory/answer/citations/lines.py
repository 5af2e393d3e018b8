"""Decides whether cited lines were shown to the model, and where they are now."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from live_memory.core.span import Span
from live_memory.memory.anchors import Anchor
from live_memory.memory.disk import Disk, is_held
from live_memory.repo.checkout import Source

# A range that runs this far past the end of its file is a slip. A longer one is invented.
MAX_OVERRUN = 10
# Of a range that was seen only in pieces.
MAX_PIECES = 4
# A range whose ends were seen is a true place, even if this many lines between them were not.
MAX_GAP = 2


@dataclass(frozen=True)
class Citation:
    source: Source
    span: Span

    def __str__(self) -> str:
        return f"{self.source.path}:{self.span}"


@dataclass(frozen=True)
class Reading:
    """What a citation can mean, by today's line numbers."""

    source: Source
    spans: tuple[Span, ...]
    is_whole: bool = True  # else these are the parts that the model saw


class Shown:
    """All the code that the model was given."""

    def __init__(self, disk: Disk, anchors: Sequence[Anchor]) -> None:
        """`anchors` are oldest first."""
        self._disk = disk
        self._anchors: defaultdict[str, list[Anchor]] = defaultdict(list)
        for anchor in anchors:
            self._anchors[anchor.path].append(anchor)
        self._held: dict[str, set[int]] = {}

    def has(self, path: str) -> bool:
        return bool(self._anchors.get(path))

    def verify(self, paths: Sequence[str], span: Span, claim: set[str]) -> Reading | None:
        """`paths` are the files that the cited name can mean, and `claim` the words around it."""
        readings = []
        for path in paths:
            if source := self._disk.checkout.try_read(path):
                readings += self._readings(source, span, claim)
        if len(readings) <= 1:
            return next(iter(readings), None)

        by_score = defaultdict(list)
        for reading in readings:
            by_score[reading.is_whole, self._agreement(reading, claim)].append(reading)
        best = by_score[max(by_score)]
        is_ambiguous = best[0].source.path != best[-1].source.path
        return None if is_ambiguous else best[0]

    def _readings(self, source: Source, span: Span, claim: set[str]) -> list[Reading]:
        """The model may have seen the file with several numberings. The newest comes first."""
        if not 1 <= span.start <= span.end:
            return []
        by_version = defaultdict(list)
        for anchor in reversed(self._anchors.get(source.path, ())):
            if anchor.span.overlaps(span):
                by_version[anchor.version].append(anchor)

        readings = []
        for anchors in by_version.values():
            moved = self._moved(span, anchors)
            now = moved and within(source, moved)
            if now and (reading := self._seen_of(source, now)):
                readings.append(reading)

        is_current = by_version.keys() <= {source.digest}
        if is_current and self._is_named_definition(source, span, claim):
            return [Reading(source, (span,))]
        return readings

    def _moved(self, span: Span, anchors: list[Anchor]) -> Span | None:
        """None if any of the lines have changed."""
        shifts = []
        for anchor in sorted(anchors, key=lambda anchor: anchor.span):
            now = self._disk.locate(anchor)
            if now is None:
                return None
            shifts.append(now.start - anchor.span.start)
        return Span(span.start + shifts[0], span.end + shifts[-1])

    def _seen_of(self, source: Source, span: Span) -> Reading | None:
        path = source.path
        if path not in self._held:
            self._held[path] = self._disk.lines_held(self._anchors[path])[path]
        held = self._held[path]
        if is_held(source, span, held):
            return Reading(source, (span,))

        pieces: list[Span] = []
        for number in sorted(held):
            if not span.start <= number <= span.end:
                continue
            if pieces and is_held(source, Span(pieces[-1].end, number), held):
                pieces[-1] = Span(pieces[-1].start, number)
            else:
                pieces.append(Span(number, number))
        if not pieces:
            return None

        has_both_ends = Span(pieces[0].start, pieces[-1].end) == span
        if has_both_ends and span.length - sum(piece.length for piece in pieces) <= MAX_GAP:
            return Reading(source, (span,))
        return Reading(source, tuple(pieces[:MAX_PIECES]), is_whole=False)

    def _is_named_definition(self, source: Source, span: Span, claim: set[str]) -> bool:
        """An outline gives such a place without its lines, and the disk can vouch for it."""
        for chunk in self._disk.chunks_at(source, span):
            for defined in chunk.definitions:
                begins_it = span.start in (defined.span.start, defined.line)
                is_all_or_one = span.end in (defined.span.end, span.start)
                if defined.name in claim and begins_it and is_all_or_one:
                    return True
        return False

    def _agreement(self, reading: Reading, claim: set[str]) -> tuple[int, int]:
        """Words that the claim shares with the definitions' names there, then with the lines."""
        symbols: set[str] = set()
        text: set[str] = set()
        for span in reading.spans:
            for chunk in self._disk.chunks_at(reading.source, span):
                symbols |= words_of(chunk.symbol)
                for defined in chunk.definitions:
                    if defined.span.overlaps(span):
                        symbols.add(defined.name)
            text |= words_of("\n".join(span.of(reading.source.lines)))
        return len(claim & symbols), len(claim & text)


def within(source: Source, span: Span) -> Span | None:
    """The span, cut at the end of the file if it runs only a little past it."""
    last = len(source.lines)
    if not 1 <= span.start <= min(span.end, last) or span.end > last + MAX_OVERRUN:
        return None
    return Span(span.start, min(span.end, last))


def words_of(text: str) -> set[str]:
    return set(re.findall(r"(?<!\w)[^\W\d]\w*", text))
