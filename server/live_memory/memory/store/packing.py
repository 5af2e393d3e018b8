"""Anchors as they are stored."""

from collections.abc import Iterable
from typing import Any

from live_memory.boot.inbox import MAX_LINE
from live_memory.core.span import Span
from live_memory.memory.anchors import Anchor

# What reading a row that is not as we wrote it can raise.
BAD_ROW = (ValueError, TypeError, KeyError, AttributeError, OverflowError)


def pack(anchors: Iterable[Anchor]) -> list[Any]:
    return [
        [a.path, a.span.start, a.span.end, a.version, a.head, a.digest, a.symbol, a.complete]
        for a in anchors
    ]


def unpack(rows: list[Any]) -> tuple[Anchor, ...]:
    anchors = []
    for path, start, end, version, head, digest, symbol, complete in rows:
        span = Span(int(start), int(end))
        if not 0 <= span.start <= span.end <= MAX_LINE:
            raise ValueError(f"No file has lines {span}")
        content = (str(version), int(head), str(digest), str(symbol), bool(complete))
        anchors.append(Anchor(str(path), span, *content))
    return tuple(anchors)
