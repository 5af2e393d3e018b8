"""Ties remembered text to the lines that it came from."""

import hashlib
import zlib
from collections.abc import Sequence
from dataclasses import dataclass

from live_memory.core.span import Span

NO_LINES = Span(0, 0)


@dataclass(frozen=True)
class Anchor:
    """Lines of one version of a file, numbered as they were then. A bare path holds no text."""

    path: str
    span: Span = NO_LINES
    version: str = ""  # the hash of the file
    head: int = 0  # a checksum of the first line, to find candidates quickly
    digest: str = ""  # the hash of the lines; empty if the anchor stands for the whole version
    symbol: str = ""
    complete: bool = False  # it held whole definitions, which have changed if they have grown

    def __str__(self) -> str:
        return f"{self.path}:{self.span}"


def checksum(line: str) -> int:
    return zlib.crc32(line.encode())


def digest(lines: Sequence[str]) -> str:
    return hashlib.blake2b("\n".join(lines).encode(), digest_size=8).hexdigest()
