"""The source of words: how well those of each chunk and each file match the question, by BM25."""

import itertools
from collections import Counter
from collections.abc import Collection, Mapping

from live_memory.index.parsing.kinds import Kind
from live_memory.index.search.scores import Catalogue, Scores, file_of
from live_memory.index.storage.tables import FILE_SHIFT, chunk_ids, in_checkout
from live_memory.index.terms import any_of, keywords, pairs, root

# BM25 weights: a chunk's name, its class and its text; a file's name, folders and definitions.
_COLUMNS = {"chunk_terms": "4, 8, 1", "file_terms": "10, 4, 1"}
_SHIFTS = {"chunk_terms": FILE_SHIFT, "file_terms": 0}
_KEPT = 1500  # matches; enough that source survives a crowd of tests and documents
# A word in more of the chunks than this costs most of the time, and says little.
_COMMON_SHARE = 0.1
_COMMON_COUNT = 2000  # but below this many chunks it costs nothing
_ENOUGH_WORDS = 5  # a shorter query keeps its common words
_OUTLINE = 0.3  # what a match of a file's path and definitions adds to its chunks
_OUTLINE_ONLY = 5  # best files that are candidates even if no word of their text matches
# A file with this many of the matches is a data dump, and may hide all others.
_FLOOD = _KEPT // 4
_KEPT_OF_A_FLOOD = 20
_MAX_FLOODS = 5


class Matcher:
    """Matches one question, or its parts, and remembers what it has looked up."""

    def __init__(self, catalogue: Catalogue, favoured: Collection[int]) -> None:
        """`favoured` files get a bonus later, so their matches are cut last."""
        self._catalogue = catalogue
        self._db = catalogue.db
        self._favoured = ",".join(map(str, favoured))
        self._counts: dict[str, int] = {}
        (total,) = self._db.execute("SELECT count(*) FROM chunk_terms_docsize").fetchone()
        self._common = max(_COMMON_COUNT, int(total * _COMMON_SHARE))

    def match(self, text: str, weights: Mapping[Kind, float]) -> Scores:
        """Scaled so that the best chunk, after the weight of its kind, scores 1."""
        words = list({root(word): word for word in keywords(text)}.values())
        if not words:
            return Scores()

        chunks = self._scaled(self._chunks(text, words), FILE_SHIFT, weights)
        files = self._scaled(self._best("file_terms", words, [], []), 0, weights)

        matched = set(map(file_of, chunks))
        for file in list(files)[:_OUTLINE_ONLY]:
            if file not in matched:
                chunks[chunk_ids(file)[0]] = 0.0
        return Scores(chunks, {file: _OUTLINE * score for file, score in files.items()})

    def gist(self, text: str) -> str:
        """The rarest words of a text, in order, which are much quicker to match than all of it."""
        words = keywords(text)
        rarest = sorted(filter(self._count, words), key=self._count)[:_ENOUGH_WORDS]
        return " ".join(word for word in words if word in rarest)

    def _chunks(self, text: str, words: list[str]) -> dict[int, float]:
        present = sorted(filter(self._count, words), key=self._count)
        uncommon = [word for word in present if self._count(word) < self._common]
        scored = present[: max(_ENOUGH_WORDS, len(uncommon))]

        # Scoring a row costs far more than finding it, and the best hold one of the rarest words.
        totals = itertools.accumulate(map(self._count, scored))
        affordable = [total for total in totals if total <= self._common]
        needed = scored[: max(_ENOUGH_WORDS, len(affordable))]
        if needed == scored:
            needed = []

        # Words that stand side by side also count as a phrase.
        for pair in pairs(text):
            if min(map(self._count, pair)) < self._common:
                scored.append(" ".join(pair))
        return self._past_floods(scored, needed)

    def _past_floods(self, words: list[str], needed: list[str]) -> dict[int, float]:
        found: dict[int, float] = {}
        floods: list[int] = []
        while True:
            rows = self._best("chunk_terms", words, needed, floods)
            counts = Counter(map(file_of, rows))
            new = [file for file, count in counts.items() if count >= _FLOOD]
            if len(rows) < _KEPT or not new or len(floods) >= _MAX_FLOODS:
                return found | rows

            floods += new
            for file in new:
                own = [chunk for chunk in rows if file_of(chunk) == file]
                found |= {chunk: rows[chunk] for chunk in own[:_KEPT_OF_A_FLOOD]}

    def _count(self, word: str) -> int:
        """Of all checkouts, like the statistics of BM25 itself."""
        if word not in self._counts:
            matches = "SELECT 1 FROM chunk_terms WHERE chunk_terms MATCH ? LIMIT ?"
            rows = self._db.execute(
                f"SELECT count(*) FROM ({matches})", (any_of([word]), self._common)
            )
            self._counts[word] = rows.fetchone()[0]
        return self._counts[word]

    def _best(
        self, table: str, words: list[str], needed: list[str], without: list[int]
    ) -> dict[int, float]:
        """Rows that hold one of `needed`, if any is given, and are in no file of `without`."""
        if not words:
            return {}

        file = f"rowid >> {_SHIFTS[table]}"
        conditions = [f"{table} MATCH :words"]
        if needed:
            conditions.append(f"+rowid IN (SELECT rowid FROM {table} WHERE {table} MATCH :needed)")
        if without:
            conditions.append(f"{file} NOT IN ({','.join(map(str, without))})")
        conditions.append(in_checkout(f"{table}.rowid", _SHIFTS[table]))

        rows = self._db.execute(
            f"SELECT rowid, -bm25({table}, {_COLUMNS[table]}) AS score FROM {table}"
            f" WHERE {' AND '.join(conditions)}"
            f" ORDER BY score * iif({file} IN ({self._favoured}), 2, 1) DESC LIMIT {_KEPT}",
            {"words": any_of(words), "needed": any_of(needed)},
        )
        return dict(rows)

    def _scaled(
        self, rows: dict[int, float], shift: int, weights: Mapping[Kind, float]
    ) -> dict[int, float]:
        kinds = self._catalogue.kinds(row >> shift for row in rows)
        weighed = (score * weights[kinds[row >> shift]] for row, score in rows.items())
        best = max(weighed, default=1.0)
        return {row: score / best for row, score in rows.items()}
