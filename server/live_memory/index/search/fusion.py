"""Adds up the signals of a search into one order of chunks."""

import heapq
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping

from live_memory.index.parsing.kinds import Kind
from live_memory.index.search.catalogue import Catalogue, Scores, StoredChunk, file_of
from live_memory.index.storage.tables import FILE_SHIFT

# What each signal adds to a chunk at its best. docs/benchmarks.md says how they were chosen.
WEIGHTS = {
    # Of a chunk.
    "words": 0.18,
    "opening words": 0.38,
    "meaning": 0.42,
    "opening meaning": 0.22,
    "defines": 0.05,
    "defines in opening": 0.7,
    "defines a word": 0.1,
    "inside a definition": 0.4,
    "named line": 0.05,
    "callee": 0.65,
    "caller": 0.5,
    "shares names": 0.5,
    "changes with": 0.45,
    "trail": 0.8,
    "related work": 2.0,
    "introduces": 2.0,
    # Of its file.
    "whole file": 0.35,
    "file name": 0.65,
    "folder": 0.4,
    "named file": 0.65,
    "file defines": 0.25,
    "activity": 0.2,
    "recent": 0.25,
    "within": 0.25,
}

_NEXT_MATCH = 0.7  # what each further match in a file counts, beside the one before
# What the sum is multiplied by.
_SIZE_EXPONENT = -0.08  # of two equal matches, the shorter leaves more room for others
_SIZE_BASE = 200  # characters; below this, being shorter is hardly a merit
_SAME_FILE = 0.99  # for each better chunk in its file
_NAMELESS = 0.95  # and, if it has no symbol, for each such: they may be rows of data

_SPARE = 5  # chunks loaded for each one wanted, since their sizes change the order
_MOST_SPARE = 120


class Fusion:
    """The sum of the signals so far, weighed by what each chunk is."""

    def __init__(self, catalogue: Catalogue, kind_worth: Mapping[Kind, float]) -> None:
        self._catalogue = catalogue
        self._test_worth = kind_worth[Kind.TEST]
        self.worth = {file: kind_worth[kind] for file, kind in catalogue.kinds.items()}
        self.chunks: defaultdict[int, float] = defaultdict(float)
        self.files: defaultdict[int, float] = defaultdict(float)

    def add_to_chunks(self, signal: str, scores: Scores) -> None:
        """Only a chunk that some signal has named can be a result."""
        weight = WEIGHTS[signal]
        for chunk, score in scores.items():
            self.chunks[chunk] += weight * score

    def add_to_files(self, signal: str, scores: Scores) -> None:
        """It counts for each chunk of the file."""
        weight = WEIGHTS[signal]
        for file, score in scores.items():
            self.files[file] += weight * score

    def best(self, limit: int, among: Collection[int] | None = None) -> list[StoredChunk]:
        """The best chunks first, without letting one large file fill the list."""
        if among is None:
            among = self.chunks
        candidates = self._roughly_best(among, min(_SPARE * limit, limit + _MOST_SPARE))
        loaded = self._catalogue.load(candidates)
        scores = {chunk.id: self.score(chunk) for chunk in loaded}
        loaded.sort(key=lambda chunk: (-scores[chunk.id], chunk.path, chunk.span.start))

        in_file: Counter[str] = Counter()
        nameless: Counter[str] = Counter()
        for chunk in loaded:
            scores[chunk.id] *= _SAME_FILE ** in_file[chunk.path]
            in_file[chunk.path] += 1
            if not chunk.symbol:
                scores[chunk.id] *= _NAMELESS ** nameless[chunk.path]
                nameless[chunk.path] += 1
        return heapq.nlargest(limit, loaded, key=lambda chunk: scores[chunk.id])

    def best_in(self, file: int) -> list[StoredChunk]:
        """The file's best match, if it has any."""
        return self.best(1, [chunk for chunk in self.chunks if chunk >> FILE_SHIFT == file])

    def score(self, chunk: StoredChunk) -> float:
        """The chunk's signals and its file's, weighed by its kind and its size."""
        file = file_of(chunk.id)
        worth = self.worth[file]
        if chunk.kind is Kind.TEST:  # which it can be in a source file
            worth = self._test_worth
        shortness: float = (chunk.size + _SIZE_BASE) ** _SIZE_EXPONENT
        return worth * shortness * (self.chunks.get(chunk.id, 0.0) + self.files.get(file, 0.0))

    def _roughly_best(self, chunks: Collection[int], limit: int) -> list[int]:
        """The best by the signals that need no row loaded. It runs over thousands, many times."""
        own, shared, worth = self.chunks.get, self.files.get, self.worth.get
        rough = {}
        for chunk in chunks:
            file = chunk >> FILE_SHIFT
            rough[chunk] = (own(chunk, 1e-9) + shared(file, 0.0)) * worth(file, 0.0)
        return sorted(rough, key=rough.__getitem__, reverse=True)[:limit]


def by_file(chunks: Scores) -> Scores:
    """Lets chunks speak for their files: the best counts most, and each further one less."""
    scores: defaultdict[int, float] = defaultdict(float)
    shares: dict[int, float] = {}
    for chunk in sorted(chunks, key=chunks.__getitem__, reverse=True):
        file = chunk >> FILE_SHIFT
        share = shares.get(file, 1 - _NEXT_MATCH)
        scores[file] += share * chunks[chunk]
        shares[file] = share * _NEXT_MATCH
    return scores
