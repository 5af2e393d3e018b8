"""The first pass of a search: how well the words of each chunk and each file match the question."""

import itertools
import re
import sqlite3
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from live_memory.index.kinds import Kind
from live_memory.index.tables import FILE_SHIFT
from live_memory.index.terms import any_of, keywords, pairs, root

_CHUNK_COLUMNS = "4, 8, 1"  # BM25 weights of a chunk's name, its class and its text
_FILE_COLUMNS = "10, 4, 1"  # of a file's name, its folders and the names of its definitions
_KEPT = 1500  # matches; enough that source survives a crowd of tests and documents
_COMMON_SHARE = (
    0.1  # a word in more of the chunks than this costs most of the time, and says little
)
_COMMON_COUNT = 2000  # but below this many chunks it costs nothing
_ENOUGH_WORDS = 5  # a shorter query keeps its common words

# What a match counts in each kind of file, and what it counts once the question asks for that kind. Documents and
# configuration then need more than 1 to come first, since they earn nothing from names and links.
_WEIGHTS = {
    Kind.SOURCE: 1.0,
    Kind.TEST: 0.6,
    Kind.EXAMPLE: 0.6,
    Kind.DOCS: 0.55,
    Kind.CONFIG: 0.6,
    Kind.BULK: 0.3,
}
_ASKED_WEIGHTS = {
    Kind.TEST: 0.7,
    Kind.EXAMPLE: 1.0,
    Kind.DOCS: 1.4,
    Kind.CONFIG: 1.3,
    Kind.BULK: 0.7,
}
_ASKS_FOR = {
    Kind.TEST: r"tests?|tested|specs?",
    Kind.EXAMPLE: r"examples?|samples?|demos?|benchmarks?",
    Kind.DOCS: r"docs?|documentation|documented|readme|guides?|tutorials?|changelog|release notes|licen[cs]e"
    r"|contribut\w+|how (do|can|should) (i|we)",
    Kind.CONFIG: r"config|configured|ci|workflows?|docker\w*|makefile|ya?ml|toml|ini|lint\w*|versions?|css|templates?",
    Kind.BULK: r"translat\w+|locales?|lock ?file|vendored|generated (code|files?)",
}


@dataclass(frozen=True)
class Matches:
    chunks: dict[
        int, float
    ]  # by id, best first; scaled so that the best, after the weight of its kind, scores 1
    files: dict[int, float]


def file_of(chunk: int) -> int:
    return chunk >> FILE_SHIFT


def select_in(db: sqlite3.Connection, query: str, ids: Iterable[int]) -> Iterator[Any]:
    """Runs a query that ends in `IN` for these ids."""
    return db.execute(f"{query} ({','.join(map(str, ids))})")


class Matcher:
    """Matches one question, or its parts, and remembers what it has looked up."""

    def __init__(self, db: sqlite3.Connection, question: str, favoured: Collection[int]) -> None:
        self._db = db
        self._favoured = ",".join(map(str, favoured))
        asked = (
            kind
            for kind, words in _ASKS_FOR.items()
            if re.search(rf"(?<![a-z])({words})(?![a-z])", question, re.I)
        )
        self.asked = frozenset(asked)
        self._kind_weights = _WEIGHTS | {kind: _ASKED_WEIGHTS[kind] for kind in self.asked}
        self._weights: dict[int, float] = {}
        self.kinds: dict[int, str] = {}  # of every file that has been weighed
        self._counts: dict[str, int] = {}
        total = db.execute("SELECT count(*) FROM chunk_terms_docsize").fetchone()[0]
        self._common = max(_COMMON_COUNT, int(total * _COMMON_SHARE))

    def weights(self, files: Iterable[int]) -> dict[int, float]:
        """What the kind of each file is worth for this question: source first, unless it asks for something else."""
        new = {file for file in files if file not in self._weights}
        if not new:
            return self._weights
        self._weights |= dict.fromkeys(
            new, _WEIGHTS[Kind.BULK]
        )  # stays only if another process just removed it
        for file, kind in select_in(self._db, "SELECT id, kind FROM files WHERE id IN", new):
            self._weights[file] = self._kind_weights[kind]
            self.kinds[file] = kind
        return self._weights

    def match(self, text: str) -> Matches:
        """BM25 over chunks and over file outlines. Words that stand side by side also count as a phrase."""
        words = list({root(word): word for word in keywords(text)}.values())
        if not words:
            return Matches({}, {})
        present = sorted(filter(self._count, words), key=self._count)
        scored = present[
            : max(_ENOUGH_WORDS, sum(self._count(word) < self._common for word in present))
        ]
        # Scoring a row costs far more than finding it, and the best rows all hold one of the rarest words.
        totals = itertools.accumulate(map(self._count, scored))
        rarest = scored[: max(_ENOUGH_WORDS, sum(total <= self._common for total in totals))]
        needed = rarest if rarest != scored else []
        phrases = [
            " ".join(pair) for pair in pairs(text) if min(map(self._count, pair)) < self._common
        ]
        chunks = self._best("chunk_terms", _CHUNK_COLUMNS, FILE_SHIFT, [*scored, *phrases], needed)
        return Matches(chunks, self._best("file_terms", _FILE_COLUMNS, 0, words, []))

    def gist(self, text: str) -> str:
        """The rarest words of a text, in order, which are much quicker to match than all of it."""
        words = keywords(text)
        rarest = sorted(filter(self._count, words), key=self._count)[:_ENOUGH_WORDS]
        return " ".join(word for word in words if word in rarest)

    def _count(self, word: str) -> int:
        if word not in self._counts:
            query = (
                "SELECT count(*) FROM (SELECT 1 FROM chunk_terms WHERE chunk_terms MATCH ? LIMIT ?)"
            )
            self._counts[word] = self._db.execute(query, (any_of([word]), self._common)).fetchone()[
                0
            ]
        return self._counts[word]

    def _best(
        self, table: str, columns: str, shift: int, words: list[str], needed: list[str]
    ) -> dict[int, float]:
        if not words:
            return {}
        # Favoured files get a bonus later, so they are cut last.
        order = (
            f"score * (1 + (rowid >> {shift} IN ({self._favoured})))" if self._favoured else "score"
        )
        having = (
            f"AND +rowid IN (SELECT rowid FROM {table} WHERE {table} MATCH :needed)"
            if needed
            else ""
        )
        rows = self._db.execute(
            f"SELECT rowid, bm25({table}, {columns}) AS score FROM {table} WHERE {table} MATCH :words {having}"
            f" ORDER BY {order} LIMIT {_KEPT}",
            {"words": any_of(words), "needed": any_of(needed)},
        ).fetchall()
        weights = self.weights(row >> shift for row, _ in rows)
        best = min((score * weights[row >> shift] for row, score in rows), default=1.0)
        return {row: score / best for row, score in rows}
