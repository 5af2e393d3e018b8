"""How much of a checkout the index covers."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Coverage:
    """Counts of files."""

    indexed: int  # searchable by their words, as they are now
    pending: int  # new or changed, and not indexed yet
    embedded: int = 0  # searchable by meaning
    embeddable: int = 0  # should be so; 0 when search by meaning is off or unavailable
    locked: bool = False  # the pending files wait for a lock that another process holds

    def __str__(self) -> str:
        total = self.indexed + self.pending
        if self.locked:
            return f"index locked by another process: {self.indexed:,} of {total:,} files covered"
        if self.pending:
            return f"index still building: {self.indexed:,} of {total:,} files covered"

        text = "1 file indexed" if self.indexed == 1 else f"{self.indexed:,} files indexed"
        if self.embedded < self.embeddable:
            text += f", {self.embedded:,} of {self.embeddable:,} searchable by meaning"
        return text
