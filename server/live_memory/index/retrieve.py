"""The one way in to search: a query goes in, and scored hits come out."""

from dataclasses import dataclass, field

from live_memory.index import overview, rank
from live_memory.index.question import named_files
from live_memory.index.rank import Hit
from live_memory.index.store import Index
from live_memory.index.vectors import VectorCoverage
from live_memory.repo.checkout import Checkout


@dataclass(frozen=True)
class Query:
    text: str
    limit: int | None = None  # None: as many as its evidence can use
    recent: tuple[str, ...] = ()  # the paths that the agent read or edited, newest first
    previous: str = ""  # the question before it, which a follow-up leans on
    within: str = ""  # the subfolder in which the session works, without a final slash
    trail: tuple[Hit, ...] = ()  # where similar questions ended, scored from 0 to 1
    embedding_model: str = "off"  # the setting


@dataclass(frozen=True)
class Found:
    named: tuple[str, ...]  # the files that the question names
    hits: tuple[Hit, ...]  # best first
    evidence_tokens: int = 8000  # what the breadth of the question calls for
    vectors: VectorCoverage = field(default_factory=VectorCoverage)
    uses_of: tuple[str, ...] = ()  # the bare names whose full list of uses is asked for

    @property
    def paths(self) -> list[str]:
        """The few files that match best, best first."""
        best = [hit.path for hit in self.hits[:5]]
        return list(dict.fromkeys([*self.named, *best]))


def retrieve(index: Index, checkout: Checkout, query: Query) -> Found:
    with index.read() as sql:
        hits = rank.search(sql, query.text, query.limit or 60, query.recent)
    allowed = tuple(hit for hit in hits if hit.path in checkout.files)
    return Found(tuple(named_files(query.text, checkout.files)), allowed)


def repository_map(index: Index, checkout: Checkout, max_chars: int) -> tuple[str, list[str]]:
    """The map, and the files that it names."""
    with index.read() as sql:
        text, paths = overview.overview(sql, max_chars)
    if not all(path in checkout.files for path in paths):
        return "", []  # the index is behind, and may name a refused file
    return text, paths
