"""What is asked of a search, and what comes back."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from live_memory.core.span import Span

# Tokens of evidence: for one definition or file, and for a trace, a change or a symptom.
LEAST_EVIDENCE, MOST_EVIDENCE = 3_000, 26_000


@dataclass(frozen=True)
class Hit:
    path: str
    span: Span
    symbol: str
    score: float
    named: bool  # it leads, because the question is about this file or symbol


@dataclass(frozen=True)
class Query:
    text: str
    limit: int | None = None  # None: as many as its evidence can use
    recent: tuple[str, ...] = ()  # the paths that the agent read or edited, newest first
    previous: str = ""  # the question before it, which a follow-up leans on
    within: str = ""  # the subfolder in which the session works, without a final slash
    trail: tuple[Hit, ...] = ()  # where similar questions ended, scored from 0 to 1
    # The files that similar work also needed, scored likewise. It is called only if they count.
    related: Callable[[], Mapping[str, float]] = dict
    embedding_model: str = "off"  # the setting


@dataclass(frozen=True)
class Found:
    named: tuple[str, ...]  # the files that the question is about
    hits: tuple[Hit, ...]  # best first
    evidence_tokens: int = MOST_EVIDENCE  # less, if what it names is all that it asks about
    uses_of: tuple[str, ...] = ()  # the symbols that it names and the repository has
    is_cut: bool = False  # more may match than the search returned
    knows_a_word: bool = True  # else the index has none of its words, and any hits are guesses

    @property
    def paths(self) -> list[str]:
        """The few files that match best, best first."""
        best = [hit.path for hit in self.hits[:5]]
        return list(dict.fromkeys([*self.named, *best]))
