"""The units of the window, and how each kind reads to the model."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import StrEnum

from live_memory.memory.anchors import Anchor, Disk, Span
from live_memory.repo.checkout import Source

# Longer lines are data. The index still holds all of them.
MAX_LINE_CHARS = 1200
MAX_OUTLINE_ENTRIES = 25

_WORD = re.compile(r"[^\W\d]\w{2,}")
_CODE_LIKE = re.compile(r"_|[a-z][A-Z]|[A-Z]{2}[a-z]|\D\d")


class Kind(StrEnum):
    MAP = "map"
    FACT = "fact"
    OUTLINE = "outline"
    CODE = "code"
    EDITED = "edited"  # code that the agent had just changed
    ANSWER = "answer"
    NOTICE = "notice"


@dataclass(frozen=True)
class Block:
    kind: Kind
    text: str
    anchors: tuple[Anchor, ...] = ()
    names: tuple[str, ...] = ()  # the identifiers that it brought into the window
    born: int = 0  # in turns, as is `used`
    used: int = 0
    uses: int = 0
    stale: bool = False
    id: int = 0
    batch: int = 0  # blocks that entered together are one part of the prompt

    @property
    def is_code(self) -> bool:
        return self.kind in (Kind.CODE, Kind.EDITED)

    @property
    def path(self) -> str:
        return self.anchors[0].path if self.anchors else ""

    def is_current(self, disk: Disk) -> bool:
        if self.kind is Kind.OUTLINE and not disk.is_untouched(
            self.anchors[0]
        ):  # it claims only that these definitions exist
            source = disk.checkout.try_read(self.path)
            if not source or source.digest == self.anchors[0].version:
                return bool(source)
            return set(self.names) <= {span.symbol for span in disk.spans(source)}
        return self.kind in (Kind.MAP, Kind.NOTICE) or all(
            disk.shift(anchor) is not None for anchor in self.anchors
        )


def numbered(source: Source, start: int, end: int) -> str:
    """Every line starts with its number, so that no content can pass for one of our own headings."""
    return "".join(
        f"{number}|{line if len(line) <= MAX_LINE_CHARS else line[:MAX_LINE_CHARS] + ' [line cut]'}\n"
        for number, line in enumerate(source.lines[start - 1 : end], start)
    )


def code(disk: Disk, source: Source, span: Span, kind: Kind = Kind.CODE) -> Block:
    return Block(
        kind, numbered(source, span.start, span.end), (disk.anchor(source, span),), span.names
    )


def outline(blocks: Sequence[Block]) -> Block:
    """The trace that one file's code blocks leave: its definitions and where they were."""
    places: dict[str, tuple[int, int]] = {}
    for anchor in sorted((block.anchors[0] for block in blocks), key=lambda anchor: anchor.start):
        places[anchor.symbol] = (places.get(anchor.symbol, (anchor.start,))[0], anchor.end)
    symbols = [symbol for symbol in places if symbol][:MAX_OUTLINE_ENTRIES]
    entries = [f"{symbol[:80]} {places[symbol][0]}" for symbol in symbols]
    entries += ["…"] if len(symbols) < len(places) - ("" in places) else []
    listed = ", ".join(entries) or "lines {}-{}".format(*places[""])
    oldest = blocks[0].anchors[0]
    return Block(Kind.OUTLINE, f"[outline] {oldest.path}: {listed}\n", (oldest,), tuple(symbols))


def render(blocks: Iterable[Block]) -> str:
    """Neighbouring pieces of one file share a heading."""
    parts, previous = [], None
    for block in blocks:
        heading = (block.kind, block.path, block.anchors[0].version) if block.is_code else None
        if heading and heading != previous:
            parts.append(f"[{block.kind}] {block.path}\n")
        parts.append(block.text)
        previous = heading
    return "".join(parts)


def identifiers(text: str) -> set[str]:
    """Words that could hardly be prose."""
    return {word for word in set(_WORD.findall(text)) if _CODE_LIKE.search(word)}


def mentioned(text: str) -> set[str]:
    """The names that a question, an answer or an edit refers to. A plain word counts when it is used as a name."""
    as_names = re.findall(r"(?<=[`.])\w{3,}|\w{3,}(?=[(`]|\.\w)|(?<=[a-z,] )[A-Z]\w{2,}", text)
    return identifiers(text) | set(as_names)
