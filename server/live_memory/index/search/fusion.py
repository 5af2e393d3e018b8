"""Fuses what the sources found into one order."""

import heapq
import math
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence

from live_memory.index.parsing.kinds import Kind
from live_memory.index.search.scores import Catalogue, Scores, Stored, file_of
from live_memory.index.storage.tables import FILE_SHIFT
from live_memory.index.terms import keywords, name_parts, root

# What a match counts in each kind of file, and what once the question mentions that kind.
# Documents and configuration then need more than 1, since they earn nothing from names and links.
_WEIGHTS = {
    Kind.SOURCE: 1.0,
    Kind.TEST: 0.6,
    Kind.EXAMPLE: 0.6,
    Kind.DOCS: 0.55,
    Kind.CONFIG: 0.6,
    Kind.BULK: 0.3,
}
_MENTIONED_WEIGHTS = {
    Kind.TEST: 0.7,
    Kind.EXAMPLE: 1.0,
    Kind.DOCS: 1.4,
    Kind.CONFIG: 1.3,
    Kind.BULK: 0.7,
}
_WANTED_TESTS = 2.0

_FILE_MATCHES = 0.6  # added for a file that holds many good matches
_NEXT_MATCH = 0.7  # what each further match in a file counts, beside the one before
# Added if the question has the words of the file's name; a long one has them by chance.
_FILE_NAME = 0.8
_FOLDER = 0.7  # the same for each of its folders, which tell packages and versions apart
_SHORT = 10  # keywords; a longer question has the words of too many folders
# What the sum is multiplied by.
_FRAGMENT = 0.8  # it defines nothing: imports, or the middle of a function
_SIZE_EXPONENT = -0.1  # of two equal matches, the shorter leaves more room for others
_SIZE_BASE = 200  # characters; below this, being shorter is hardly a merit
_SAME_FILE = 0.99  # for each better chunk in its file
_NAMELESS = 0.95  # and, if it has no symbol, for each such: they may be rows of data

_CONTINUED = 50  # best chunks whose functions are completed
_REACH = 4  # chunks on either side
_PIECE = 0.5  # of a chunk's score, what the next piece of its function gets

_TRANSLATED = 0.9  # so that the original wins a tie
_SAID_BEFORE = 0.3  # the same page ranks higher in another language
_LANGUAGE = re.compile(
    r"(?<=[/._-])(?:[a-z]{2}[-_][A-Z][A-Za-z]{1,3}|ar|de|en|es|fr|it|ja|ko|pl|pt|ru|tr|vi|zh)[/.]"
)

_SPARE = 5  # chunks loaded for each one wanted, since paths and sizes change the order
_MOST_SPARE = 120


def kind_weights(mentioned: Iterable[Kind], wants_tests: bool) -> dict[Kind, float]:
    weights = _WEIGHTS | {kind: _MENTIONED_WEIGHTS[kind] for kind in mentioned}
    if wants_tests:
        weights[Kind.TEST] = _WANTED_TESTS
    return weights


class Fusion:
    """The sum of the sources so far, weighed by what each chunk is."""

    def __init__(self, catalogue: Catalogue, subject: str, weights: Mapping[Kind, float]) -> None:
        self._catalogue = catalogue
        self._weights = weights
        self._chunks: defaultdict[int, float] = defaultdict(float)
        self._files: defaultdict[int, float] = defaultdict(float)
        self._path_bonuses: dict[str, float] = {}
        self._shares_asked: dict[str, float] = {}
        self._factors: dict[int, float] = {}

        words = keywords(subject)
        self._roots = set(map(root, words))
        self._prefixes: set[str] = set()
        for word in words:
            self._prefixes.update(word[:end] for end in range(4, len(word) - 2))

    def add(self, *sources: Scores) -> None:
        for scores in sources:
            for chunk, score in scores.chunks.items():
                self._chunks[chunk] += score
            for file, score in scores.files.items():
                self._files[file] += score

    def spread(self) -> None:
        """Lets the matches so far speak for the rest of their files."""
        shares: dict[int, float] = {}
        for chunk in sorted(self._chunks, key=self._chunks.__getitem__, reverse=True):
            file = file_of(chunk)
            share = shares.get(file, _FILE_MATCHES * (1 - _NEXT_MATCH))
            self._files[file] += share * self._chunks[chunk]
            shares[file] = share * _NEXT_MATCH

    def continuations(self) -> Scores:
        """The other pieces of the best functions, which need not repeat the question's words."""
        scores: defaultdict[int, float] = defaultdict(float)
        for seed in self.best(_CONTINUED):
            for near in self._catalogue.load(range(seed.id - _REACH, seed.id + _REACH + 1)):
                if near.continues(seed):
                    share = _PIECE / abs(near.id - seed.id) ** 0.5
                    scores[near.id] = max(scores[near.id], share * self._chunks[seed.id])
        return Scores(scores)

    def share(self, factor: float) -> Scores:
        """The sum so far, as a source for another search."""
        chunks = {chunk: factor * score for chunk, score in self._chunks.items()}
        return Scores(chunks, {file: factor * score for file, score in self._files.items()})

    def best(self, limit: int, among: Collection[int] | None = None) -> list[Stored]:
        """The best chunks first, without letting one large file fill the list."""
        if among is None:
            among = self._chunks
        candidates = self._roughly_best(among, min(_SPARE * limit, limit + _MOST_SPARE))
        loaded = self._catalogue.load(candidates)
        scores = {chunk.id: self.score(chunk) for chunk in loaded}
        loaded.sort(key=lambda chunk: (-scores[chunk.id], chunk.path, chunk.span.start))

        in_file: Counter[str] = Counter()
        nameless: Counter[str] = Counter()
        pages: dict[str, str] = {}
        for chunk in loaded:
            if chunk.kind is Kind.DOCS:
                best_version = pages.setdefault(_LANGUAGE.sub("", chunk.path), chunk.path)
                if best_version != chunk.path:
                    scores[chunk.id] *= _SAID_BEFORE

            scores[chunk.id] *= _SAME_FILE ** in_file[chunk.path]
            in_file[chunk.path] += 1
            if not chunk.symbol:
                scores[chunk.id] *= _NAMELESS ** nameless[chunk.path]
                nameless[chunk.path] += 1
        return heapq.nlargest(limit, loaded, key=lambda chunk: scores[chunk.id])

    def best_in(self, file: int) -> list[Stored]:
        """Its best match, if it has any."""
        return self.best(1, [chunk for chunk in self._chunks if file_of(chunk) == file])

    def score(self, chunk: Stored) -> float:
        if chunk.id not in self._factors:
            factor = self._weights[chunk.kind]
            factor *= math.pow(chunk.size + _SIZE_BASE, _SIZE_EXPONENT)
            if not chunk.names:
                factor *= _FRAGMENT
            if chunk.kind is Kind.DOCS and _is_translated(chunk.path):
                factor *= _TRANSLATED
            self._factors[chunk.id] = factor

        total = self._chunks.get(chunk.id, 0.0) + self._files.get(file_of(chunk.id), 0.0)
        return (total + self._path_bonus(chunk.path)) * self._factors[chunk.id]

    def _path_bonus(self, path: str) -> float:
        if path not in self._path_bonuses:
            module = _module(path)
            bonus = _FILE_NAME * self._share_asked(module)
            if len(self._roots) <= _SHORT:
                folders = set(path.split("/")[:-1]) - {module}
                bonus += _FOLDER * math.fsum(map(self._share_asked, folders))
            self._path_bonuses[path] = bonus / math.sqrt(max(len(self._roots), 1))
        return self._path_bonuses[path]

    def _share_asked(self, name: str) -> float:
        """How much of the name of a file or folder the question has."""
        if name not in self._shares_asked:
            words = name_parts(name)
            asked = list(filter(self._is_asked, words))
            self._shares_asked[name] = len(asked) / max(len(words), 1)
        return self._shares_asked[name]

    def _is_asked(self, word: str) -> bool:
        """In full, or cut short as `config` and `auth` are."""
        return root(word) in self._roots or word.removesuffix("s") in self._prefixes

    def _roughly_best(self, chunks: Collection[int], limit: int) -> Sequence[int]:
        """The best by the signals that need no row loaded. It runs over thousands, many times."""
        files = [chunk >> FILE_SHIFT for chunk in chunks]
        kinds = self._catalogue.kinds(files)
        own, shared, weights = self._chunks.get, self._files.get, self._weights

        rough = {}
        for chunk, file in zip(chunks, files, strict=True):
            rough[chunk] = (own(chunk, 1e-9) + shared(file, 0.0)) * weights[kinds[file]]
        return sorted(rough, key=rough.__getitem__, reverse=True)[:limit]


def _is_translated(path: str) -> bool:
    language = _LANGUAGE.search(path)
    return language is not None and not language[0].startswith("en")


def _module(path: str) -> str:
    """The name that a file is known by."""
    *folders, name = path.split("/")
    stem = name.partition(".")[0]
    if folders and stem in ("__init__", "index", "mod"):
        return folders[-1]
    return stem
