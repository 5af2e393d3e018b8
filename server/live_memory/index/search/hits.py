"""What is asked of a search, and what comes back."""

from dataclasses import dataclass

from live_memory.core.span import Span
from live_memory.index.search.scores import Source


@dataclass(frozen=True)
class Hit:
    path: str
    span: Span
    symbol: str
    score: float
    named: bool  # included because the question names this file or symbol


@dataclass(frozen=True)
class Query:
    text: str
    limit: int | None = None  # None: as many as its evidence can use
    recent: tuple[str, ...] = ()  # the paths that the agent read or edited, newest first
    previous: str = ""  # the question before it, which a follow-up leans on
    within: str = ""  # the subfolder in which the session works, without a final slash
    trail: tuple[Hit, ...] = ()  # where similar questions ended, scored from 0 to 1
    embedding_model: str = "off"  # the setting
    sources: frozenset[Source] = frozenset(Source)  # fewer only to measure what one adds
