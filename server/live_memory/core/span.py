"""A range of lines."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True, order=True, slots=True)
class Span:
    """Counted from 1, with both ends included."""

    start: int
    end: int

    def __str__(self) -> str:
        if self.start == self.end:
            return str(self.start)
        return f"{self.start}-{self.end}"

    @property
    def length(self) -> int:
        return self.end - self.start + 1

    @property
    def numbers(self) -> range:
        return range(self.start, self.end + 1)

    def overlaps(self, other: "Span") -> bool:
        return self.start <= other.end and other.start <= self.end

    def contains(self, other: "Span") -> bool:
        return self.start <= other.start and other.end <= self.end

    def shifted(self, lines: int) -> "Span":
        return Span(self.start + lines, self.end + lines)

    def of(self, lines: Sequence[str]) -> Sequence[str]:
        """These lines of a file."""
        return lines[self.start - 1 : self.end]
