"""What is worth keeping beyond the window: answers, distilled facts and subagents' reports."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from live_memory.memory.anchors import Anchor
from live_memory.memory.blocks import Block, Kind

MAX_QUESTION_CHARS = 600
_TITLES = {Kind.ANSWER: "earlier answer", Kind.FACT: "fact", Kind.REPORT: "subagent report"}


@dataclass(frozen=True)
class Grounds:
    """What a note rests on. It is current in any checkout where all of this is as it was."""

    anchors: tuple[Anchor, ...] = ()
    uses: Mapping[str, str] = field(default_factory=dict)  # by name, a hash of where it is used
    checkout: str = ""  # a hash of every file, for a note that points to nothing in particular
    # Set while only the cited lines are known, as the index could not vouch for the rest: the time
    # of the note, after which nothing else that it rests on may have changed.
    unsettled_since: float = 0


class Seen(NamedTuple):
    """A file whose text a note may repeat."""

    path: str
    version: str  # the hash of its content then; empty if that is not known


@dataclass(frozen=True)
class Note:
    kind: Kind
    question: str  # a report's task; empty for a fact
    text: str
    grounds: Grounds
    provenance: frozenset[Seen]
    is_confined: bool = False  # it may hold things from outside the repository
    id: int = 0  # none until it is stored
    created: float = 0

    @property
    def paths(self) -> set[str]:
        return {seen.path for seen in self.provenance}

    @property
    def label(self) -> str:
        return label(self.kind, self.id)

    def block(self) -> Block:
        """As the model reads it. Later lines are indented, so that none can pass for a heading."""
        text = self.text.replace("\n", "\n  ")
        if self.kind is Kind.ANSWER:
            text = f"Q: {self.question}\nA: {text}"
        elif self.kind is Kind.REPORT:
            text = f"A lead, not a proof. Task: {self.question}\nReport: {text}"
        return Block(self.kind, f"[{self.label}] {text}\n", self.grounds.anchors, note=self.id)


def label(kind: Kind, number: int) -> str:
    return f"{_TITLES[kind]} {number}"


def brief(question: str) -> str:
    """A question as it is kept."""
    return " ".join(question.split())[:MAX_QUESTION_CHARS]
