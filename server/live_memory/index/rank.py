"""Ranks the indexed chunks for a question: match its words, look up its names, then follow the best chunks' links."""

import heapq
import itertools
import math
import sqlite3
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from live_memory.core.span import Span
from live_memory.index import links
from live_memory.index.kinds import Kind
from live_memory.index.links import Stored
from live_memory.index.literal import grep, mentions
from live_memory.index.matches import Matcher, Matches, file_of
from live_memory.index.question import (
    Name,
    named_files,
    named_lines,
    named_symbols,
    parts,
    path_mentions,
)
from live_memory.index.tables import chunk_ids
from live_memory.index.terms import keywords, name_parts, root

__all__ = ["Hit", "grep", "mentions", "named_files", "search"]

# What each signal adds to a chunk's score, where the best match of the words alone scores 1.
_OUTLINE = 0.4  # its file's path and definition names match
_FILE_MATCHES = 0.6  # its file holds many good matches
_FILE_NAME = 0.6  # the question has the words of its file's name; a long one has them by chance, and gets less
_NAMED = 0.3  # the question names it
_CONTINUES = 0.5  # it is another piece of a named definition
_CALLEE = 0.6  # one of the best chunks uses it
_CALLER = 0.25  # it uses one of the best chunks
_RECENT = 0.4  # its file was the last that the agent touched; earlier ones get less
# What the sum is multiplied by.
_FRAGMENT = 0.8  # it defines nothing: imports, or the middle of a function
_SIZE_EXPONENT = -0.1  # of two equal matches, the shorter leaves more room for others
_SAME_FILE = 0.99  # for each better chunk in its file

_NEXT_MATCH = 0.7  # what each further match in a file counts, beside the one before
_SEEDS = 8  # best chunks whose links are followed
_SPARE = 5  # chunks loaded for each one wanted, since file names and sizes change the order
_RERANKED = 300  # but no more than this in all
_HOMONYMS = 3  # definitions that count for one name
_OUTLINE_ONLY = 5  # best files that are candidates even if no word of their text matches
_MAX_RECENT = 20
_BESIDES_CODE = (
    8  # the place kept for a document or configuration, low enough to cost the source little
)
_FAIR_MATCH = 0.5  # what its words must score
_SHORT = 5  # keywords
_PER_PART = 3  # chunks that each part of a question is sure of
_PART_EVERY = 3  # they take turns at every third place, unless they already rank higher


@dataclass(frozen=True)
class Hit:
    path: str
    span: Span
    symbol: str
    score: float
    named: bool  # included because the question names this file or symbol


def search(
    db: sqlite3.Connection, question: str, limit: int = 60, recent: Sequence[str] = ()
) -> list[Hit]:
    """The best chunks first. `recent` holds the paths that the agent read or edited, newest first."""
    if limit <= 0:
        return []
    files = _file_ids(db, _named_paths(db, question))
    touched = _file_ids(db, recent[:_MAX_RECENT]).values()
    file_bonus = {file: _RECENT / rank**0.5 for rank, file in enumerate(touched, 1)}
    file_bonus |= {file: file_bonus.get(file, 0.0) + _NAMED for file in files.values()}
    matcher = Matcher(db, question, file_bonus.keys())

    ranking = _Ranking(db, matcher, question, file_bonus)
    named = [chunk for name in named_symbols(question) for chunk in ranking.look_up(name)]
    named += [
        chunk
        for path, file in files.items()
        for chunk in ranking.best_of(file, named_lines(question, path))
    ]
    ranking.follow_links()
    first = ranking.order(named)
    order = list(dict.fromkeys([*first, *ranking.best(limit)]))

    for number, chunk in enumerate(ranking.best_besides_code()):
        order = _no_later_than(len(first) + _BESIDES_CODE + number, chunk, order)

    separate = [
        _Ranking(db, matcher, matcher.gist(part), file_bonus).best(_PER_PART)
        for part in parts(question)
    ]
    in_turn = [chunk for turn in itertools.zip_longest(*separate) for chunk in turn if chunk]
    step = max(1, min(_PART_EVERY, limit // max(len(separate), 1)))
    for number, chunk in enumerate(in_turn, 1):
        order = _no_later_than(max(len(first) + number, number * step), chunk, order)
    return [
        Hit(
            chunk.path,
            Span(chunk.start, chunk.end),
            chunk.symbol,
            ranking.score(chunk),
            chunk in first,
        )
        for chunk in order[:limit]
    ]


def _no_later_than(place: int, chunk: Stored, order: list[Stored]) -> list[Stored]:
    return list(dict.fromkeys([*order[: place - 1], chunk, *order[place - 1 :]]))


def _named_paths(db: sqlite3.Connection, question: str) -> list[str]:
    names = {mention.rpartition("/")[2].lower() for mention in path_mentions(question)}
    query = "SELECT path FROM files WHERE name = ? AND lines"
    return named_files(question, [path for name in names for (path,) in db.execute(query, (name,))])


def _file_ids(db: sqlite3.Connection, paths: Iterable[str]) -> dict[str, int]:
    return {
        path: file
        for path in paths
        for (file,) in db.execute("SELECT id FROM files WHERE path = ?", (path,))
    }


class _Ranking:
    """The scores of the candidate chunks for one question, as evidence is added."""

    def __init__(
        self, db: sqlite3.Connection, matcher: Matcher, question: str, file_bonus: dict[int, float]
    ) -> None:
        self._db = db
        self._matcher = matcher
        self._roots = {root(word) for word in keywords(question)}
        self._prefixes = {
            word[:end] for word in keywords(question) for end in range(4, len(word) - 2)
        }
        self._shares: dict[str, float] = {}
        self._loaded: dict[int, Stored] = {}
        matches = matcher.match(question)
        self._words = matches.chunks
        self._own = defaultdict(float, matches.chunks)
        self._shared = _file_scores(matches, file_bonus)
        matched = set(map(file_of, matches.chunks))
        for file in heapq.nlargest(_OUTLINE_ONLY, matches.files, key=matches.files.__getitem__):
            if file not in matched:
                self._own[chunk_ids(file)[0]] = 0.0

    def look_up(self, name: Name) -> list[int]:
        """Favours the definitions of a name. Returns the one that the question surely means."""
        found, qualified = links.definitions(self._db, name.text, name.qualifier)
        if name.qualifier and not (qualified or name.certain):
            return []
        likeliest = self.order(self._roughly_best(found, _SPARE * _HOMONYMS))
        if (
            name.text[0].isupper() and not qualified
        ):  # a type, rather than a method that is called the same
            likeliest.sort(key=lambda chunk: chunk.symbol.endswith(f".{name.text}"))
        for rank, chunk in enumerate(likeliest[:_HOMONYMS], 1):
            self._own[chunk.id] += _NAMED / rank
            for other in links.other_pieces(self._db, chunk):
                self._own[other] += _CONTINUES / rank
        return [chunk.id for chunk in likeliest[:1] if qualified or name.certain]

    def best_of(self, file: int, lines: Sequence[int]) -> list[int]:
        """The chunks of a file that hold these lines, else its best match, else its beginning."""
        query = "SELECT id FROM chunks WHERE id BETWEEN ? AND ? AND ? BETWEEN start AND end"
        at_lines = [
            chunk
            for line in lines
            for (chunk,) in self._db.execute(query, (*chunk_ids(file), line))
        ]
        matched = [chunk for chunk in self._own if file_of(chunk) == file]
        return at_lines or self._roughly_best(matched, 1) or [chunk_ids(file)[0]]

    def follow_links(self) -> None:
        """An answer usually spans a definition, what it calls and what calls it."""
        seeds = self.order(self._roughly_best(self._own, _SPARE * _SEEDS))[:_SEEDS]
        for weight, follow in ((_CALLEE, links.callees), (_CALLER, links.callers)):
            votes: defaultdict[int, float] = defaultdict(float)
            for rank, seed in enumerate(seeds, 1):
                for chunk, share in follow(self._db, seed).items():
                    votes[chunk] += share / rank
            for chunk, vote in votes.items():
                self._own[chunk] += weight * min(vote, 1.0) ** 0.5

    def best(self, limit: int) -> list[Stored]:
        """The best chunks, without letting one large file fill the list."""
        seen: Counter[str] = Counter()
        scores: dict[Stored, float] = {}
        for chunk in self.order(
            self._roughly_best(self._own, min(_SPARE * limit, max(limit, _RERANKED)))
        ):
            scores[chunk] = self.score(chunk) * _SAME_FILE ** seen[chunk.path]
            seen[chunk.path] += 1
        return heapq.nlargest(limit, scores, key=scores.__getitem__)

    def best_besides_code(self) -> list[Stored]:
        """The best document and configuration, if the question asks for them or is too short to tell."""
        best: dict[str | None, int] = {}
        for chunk, score in self._words.items():
            if score >= _FAIR_MATCH:
                best.setdefault(self._matcher.kinds.get(file_of(chunk)), chunk)
        wanted = [
            kind
            for kind in (Kind.DOCS, Kind.CONFIG)
            if kind in self._matcher.asked or len(self._roots) <= _SHORT
        ]
        return self.order([best[kind] for kind in wanted if kind in best])

    def order(self, ids: Sequence[int]) -> list[Stored]:
        self._loaded |= links.load(self._db, set(ids) - self._loaded.keys())
        chunks = (self._loaded[chunk] for chunk in set(ids) if chunk in self._loaded)
        return sorted(chunks, key=lambda chunk: (-self.score(chunk), chunk.path, chunk.start))

    def score(self, chunk: Stored) -> float:
        file = file_of(chunk.id)
        name_match = self._share_asked(_module(chunk.path)) / math.sqrt(max(len(self._roots), 1))
        score = (self._sum(chunk.id) + _FILE_NAME * name_match) * self._matcher.weights([file])[
            file
        ]
        return (
            score * math.pow(chunk.size + 100, _SIZE_EXPONENT) * (1.0 if chunk.names else _FRAGMENT)
        )

    def _share_asked(self, name: str) -> float:
        """The share of a name's words that the question has, in full or cut short as `config` and `auth` are."""
        if name not in self._shares:
            words = name_parts(name)
            asked = [
                word
                for word in words
                if root(word) in self._roots or word.removesuffix("s") in self._prefixes
            ]
            self._shares[name] = len(asked) / max(len(words), 1)
        return self._shares[name]

    def _sum(self, chunk: int) -> float:
        return self._own.get(chunk, 0.0) + self._shared.get(file_of(chunk), 0.0)

    def _roughly_best(self, ids: Iterable[int], limit: int) -> list[int]:
        """The best by the signals that need no row loaded."""
        ids = list(ids)
        weights = self._matcher.weights(map(file_of, ids))
        return heapq.nlargest(
            limit, ids, key=lambda chunk: (self._sum(chunk) + 1e-9) * weights[file_of(chunk)]
        )


def _file_scores(matches: Matches, bonus: dict[int, float]) -> dict[int, float]:
    """What each file adds to all its chunks."""
    scores = defaultdict(float, bonus)
    seen: Counter[int] = Counter()
    for chunk, score in matches.chunks.items():
        file = file_of(chunk)
        scores[file] += _FILE_MATCHES * (1 - _NEXT_MATCH) * _NEXT_MATCH ** seen[file] * score
        seen[file] += 1
    for file, score in matches.files.items():
        scores[file] += _OUTLINE * score
    return scores


def _module(path: str) -> str:
    """The name that a file is known by."""
    *folders, name = path.split("/")
    stem = name.partition(".")[0]
    return folders[-1] if folders and stem in ("__init__", "index", "mod") else stem
