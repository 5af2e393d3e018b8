"""Anchors as they are stored."""

from collections.abc import Iterable
from typing import Any

from live_memory.core.span import Span
from live_memory.memory.anchors import Anchor

# What reading a row that is not as we wrote it can raise.
BAD_ROW = (ValueError, TypeError, KeyError, AttributeError)


def pack(anchors: Iterable[Anchor]) -> list[Any]:
    return [
        [a.path, a.span.start, a.span.end, a.version, a.head, a.digest, a.symbol, a.complete]
        for a in anchors
    ]


def unpack(rows: list[Any]) -> tuple[Anchor, ...]:
    return tuple(
        Anchor(str(path), Span(int(start), int(end)), *rest) for path, start, end, *rest in rows
    )
