"""The one way in to search: a query goes in, and scored hits come out."""

import sqlite3
from dataclasses import dataclass, replace

from live_memory.index.embedding import embedder
from live_memory.index.embedding.embedder import Embedder
from live_memory.index.embedding.model_files import Unavailable
from live_memory.index.exact import references
from live_memory.index.exact.use_kinds import UseKind
from live_memory.index.search import history, intent
from live_memory.index.search.hits import Hit, Query
from live_memory.index.search.intent import Breadth, Intent
from live_memory.index.search.question import Name, named_files
from live_memory.index.search.rank import Search
from live_memory.index.search.scores import Source
from live_memory.index.store import Index
from live_memory.repo.checkout import Checkout

__all__ = ["Found", "Hit", "Query", "retrieve"]

# Enough to fill the evidence with small chunks, and to leave files for outlines.
_HITS = {Breadth.NAMED: 40, Breadth.PLACE: 100, Breadth.BROAD: 240}


@dataclass(frozen=True)
class Found:
    named: tuple[str, ...]  # the files that the question names
    hits: tuple[Hit, ...]  # best first
    evidence_tokens: int = Breadth.PLACE.value  # what the breadth of the question calls for
    uses_of: tuple[str, ...] = ()  # the bare names whose full list of uses is asked for
    wants_tests: bool = False  # then the best of them lead the hits
    is_cut: bool = False  # more may match than the search returned

    @property
    def paths(self) -> list[str]:
        """The few files that match best, best first."""
        best = [hit.path for hit in self.hits[:5]]
        return list(dict.fromkeys([*self.named, *best]))


def retrieve(index: Index, checkout: Checkout, query: Query) -> Found:
    asked = intent.read(query.text, query.previous)
    asked = replace(asked, uses_of=tuple(name for name in asked.uses_of if _is_code(index, name)))
    named = tuple(named_files(asked.text, checkout.files))

    commits = None
    if asked.plans_a_change and Source.HISTORY in query.sources:
        commits = history.load(checkout)

    with index.read() as sql:
        search = Search(sql, query, asked)
        breadth = _breadth(asked, bool(named) or search.knows_a_name())

        model = None
        if breadth is not Breadth.NAMED and Source.MEANING in query.sources:
            model = _model(sql, query.embedding_model)
        limit = query.limit or _HITS[breadth]
        hits = search.run(limit, model, commits)

    return Found(
        named=named,
        hits=tuple(hit for hit in hits if hit.path in checkout.files),
        evidence_tokens=breadth.value,
        uses_of=tuple(name.text for name in asked.uses_of),
        wants_tests=asked.wants_tests,
        is_cut=len(hits) == limit,
    )


def _is_code(index: Index, name: Name) -> bool:
    """In "where is caching used?", a word that only comments and documents have is no name."""
    if name.certain or references.definitions(index, name.text):
        return True
    return any(use.kind is not UseKind.MENTION for use in references.uses(index, name.text))


def _breadth(asked: Intent, is_known: bool) -> Breadth:
    """A name that the repository does not have narrows nothing down."""
    if asked.breadth is Breadth.NAMED and (asked.uses_of or asked.wants_tests or not is_known):
        return Breadth.PLACE
    return asked.breadth


def _model(sql: sqlite3.Connection, setting: str) -> Embedder | None:
    """Loading it is no use before there are vectors."""
    if not sql.execute("SELECT 1 FROM vectors LIMIT 1").fetchone():
        return None
    try:
        return embedder.load(setting)
    except Unavailable:
        return None
