"""Suggests files from the trails. Those that are like the work at hand vote for where they went."""

import functools
import heapq
import math
import time
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from operator import itemgetter

from live_memory.core.span import Span
from live_memory.index.search.mentions import named_files
from live_memory.index.search.query import Hit, Query
from live_memory.index.terms import cosine, keyword_roots
from live_memory.memory.trails import MAX_FILES, Trail, Trails

HALF_LIFE_S = 60 * 24 * 3600
MOST_VOTERS = 50
# A standing vote for no file. A lone trail that shares 37% of the words is as strong.
DOUBT = 0.05
# The same for related work. A lone trail that shares a third of the words, or files, is as strong.
RELATED_DOUBT = 0.1
# A file with this share of the votes leads the results of a search.
SURE = 0.4
# Below this, a file has faded.
FAINTEST = 0.1
PLACES_IN_A_FILE = 2


class Suggestions:
    """What the trails say of one prompt or question. Only the given files are suggested."""

    def __init__(self, trails: Trails, text: str, files: Collection[str]) -> None:
        self._trails = trails
        self._text = text
        self._files = files
        words = keyword_roots(text)
        self._in_words = {one: cosine(words, set(one.words.split())) for one in trails.walked()}
        # The cube lets a close match outvote many loose ones.
        self._close = _voters({trail: alike**3 for trail, alike in self._in_words.items()})

    def added_to(self, query: Query, at_hand: Sequence[str] = ()) -> Query:
        """The query, with the places of close matches and the files of related work."""
        related = functools.partial(self._related, at_hand)
        return replace(query, trail=(*query.trail, *self._places()), related=related)

    def shares(self) -> dict[str, float]:
        """The files that similar words led to, each with its share of all votes. The best first.

        A prompt that is often repeated and leads somewhere else each time, such as "commit and
        push", gives no file a large share.
        """
        return _leading(self._votes(self._close), of=sum(self._close.values()) + DOUBT)

    def _places(self) -> list[Hit]:
        """The places in the files that similar words led to. Each file's best one comes first."""
        votes: dict[str, dict[Span, float]] = defaultdict(lambda: defaultdict(float))
        for trail, strength in self._close.items():
            for step in self._trails.steps(trail):
                votes[step.path][step.span] += strength * step.weight

        best, others = [], []
        for path, share in self.shares().items():
            spans = heapq.nlargest(PLACES_IN_A_FILE, votes[path], key=votes[path].__getitem__)
            hits = [Hit(path, span, "", share, named=share >= SURE) for span in spans]
            best += hits[:1]
            others += hits[1:]
        return [*best, *others]

    def _related(self, recent: Sequence[str]) -> dict[str, float]:
        """The files that work like this also needed, scored from 0 to 1. The best first.

        Most prompts say little in words. So a trail is alike too if it passed the files at hand:
        those that the text names, and the session's own, of which the newest count most.
        """
        at_hand = {path: rank**-0.5 for rank, path in enumerate(recent, 1)}
        at_hand |= dict.fromkeys(named_files(self._text, self._files), 1.0)
        passing = self._trails.through(at_hand)

        strengths = {}
        for trail, in_words in self._in_words.items():
            in_files = _weighted_cosine(at_hand, passing[trail.id]) if trail.id in passing else 0
            strengths[trail] = (in_words + in_files) ** 2

        votes = self._votes(_voters(strengths))
        elsewhere = {path: votes[path] for path in votes if path not in at_hand}
        return _leading(elsewhere, of=max(elsewhere.values(), default=0) + RELATED_DOUBT)

    def _votes(self, voters: Mapping[int, float]) -> dict[str, float]:
        """A trail votes once for each file, with the weight of its best step there."""
        votes: dict[str, float] = defaultdict(float)
        for trail, strength in voters.items():
            for path, weight in self._trails.files(trail).items():
                if path in self._files:
                    votes[path] += strength * weight
        return votes


def _voters(strengths: Mapping[Trail, float]) -> dict[int, float]:
    """The ids of the strongest trails, with what is left of each one's strength at its age."""
    now = time.time()
    faded = {
        trail.id: strength * 0.5 ** (max(0, now - trail.at) / HALF_LIFE_S)
        for trail, strength in strengths.items()
        if strength
    }
    return dict(heapq.nlargest(MOST_VOTERS, faded.items(), key=itemgetter(1)))


def _leading(votes: Mapping[str, float], of: float) -> dict[str, float]:
    """The few files with the most votes, each with its votes as a share `of` so many."""
    most = heapq.nlargest(MAX_FILES, votes, key=votes.__getitem__)
    return {path: votes[path] / of for path in most if votes[path] / of >= FAINTEST}


def _weighted_cosine(first: Mapping[str, float], second: Mapping[str, float]) -> float:
    shared = sum(first[path] * second[path] for path in first.keys() & second.keys())
    return shared / math.hypot(*first.values()) / math.hypot(*second.values())
