"""Ranks the indexed chunks for a question, by asking each source in turn."""

import itertools
import sqlite3
from collections.abc import Mapping, Sequence
from dataclasses import replace

from live_memory.index.embedding import vectors
from live_memory.index.embedding.embedder import Embedder
from live_memory.index.embedding.vectors import Similar
from live_memory.index.parsing.kinds import Kind
from live_memory.index.search import links, meaning, named, whereabouts
from live_memory.index.search.fusion import Fusion, kind_weights
from live_memory.index.search.history import SEEDS as HISTORY_SEEDS
from live_memory.index.search.history import History
from live_memory.index.search.hits import Hit, Query
from live_memory.index.search.intent import Breadth, Intent, asks_for_tests
from live_memory.index.search.matches import Matcher
from live_memory.index.search.question import Name
from live_memory.index.search.scores import Catalogue, Scores, Source, Stored, file_of
from live_memory.index.storage.tables import chunk_ids
from live_memory.index.terms import keywords

# What the best match by meaning adds. Words do better where the question gives names.
_MEANING = 1.3
_MEANING_BESIDE_NAMES = 0.6
_HISTORY = 1.0  # added to the best chunk of a file that always changes with the best files

_HEAD = 20  # chunks that keep their places when the search is widened
# The place kept for a document or configuration, low enough to cost the source little.
_BESIDES_CODE = 8
_FAIR_MATCH = 0.5  # what its words must score
_SHORT = 5  # keywords
_PER_PART = 3  # chunks that each part of a question is sure of
_PART_EVERY = 3  # they take turns at every third place, unless they already rank higher
_CONTEXT = 0.5  # what the whole question counts in the search for a part
_TESTS_FIRST = 3  # chunks


class Search:
    """One question. The sources that follow links start from what the earlier ones found."""

    def __init__(self, db: sqlite3.Connection, query: Query, intent: Intent) -> None:
        self._query = query
        self._intent = intent
        self._catalogue = Catalogue(db)
        self._weights = kind_weights(intent.kinds, intent.wants_tests)
        self._fusion = Fusion(self._catalogue, intent.subject, self._weights)

        self._named_files = named.files(self._catalogue, intent.text)
        self._nearby = [
            whereabouts.recent(self._catalogue, query.recent),
            whereabouts.within(self._catalogue, query.within),
        ]
        favoured = {*self._named_files.values(), *self._nearby[0].files, *self._nearby[1].files}
        self._matcher = Matcher(self._catalogue, favoured)

    def knows_a_name(self) -> bool:
        """Whether something that the question writes as code is defined here."""
        return any(name.certain and self._is_defined(name) for name in self._intent.names)

    def run(self, limit: int, model: Embedder | None, history: History | None) -> list[Hit]:
        """The best chunks first."""
        whole, *parts = self._similar(model)
        words = self._match(self._fusion, self._intent.subject, whole, self._weights)
        leading = self._look_up_names()
        trodden = self._follow_trail()
        self._follow_references()
        head = self._fusion.best(_HEAD)
        self._widen(history)

        first = [*self._wanted_tests(), *leading, *trodden]
        order = list(dict.fromkeys([*first, *head, *self._fusion.best(limit)]))
        for number, chunk in enumerate(self._besides_code(words)):
            order = _no_later_than(len(first) + _BESIDES_CODE + number, chunk, order)

        step = max(1, min(_PART_EVERY, limit // max(len(parts), 1)))
        for number, chunk in enumerate(self._best_of_parts(parts), 1):
            order = _no_later_than(max(len(first) + number, number * step), chunk, order)
        return [leading.get(chunk) or self._hit(chunk) for chunk in order[:limit]]

    def _is_defined(self, name: Name) -> bool:
        found, _ = links.definitions(self._catalogue.db, name.text, "")
        return bool(found)

    def _similar(self, model: Embedder | None) -> list[Similar]:
        """To the whole question, then to each of its parts."""
        texts = [self._intent.subject, *self._intent.parts]
        if model is None:
            return [Similar({}, frozenset())] * len(texts)
        return vectors.nearest(self._catalogue.db, model, texts, meaning.KEPT)

    def _match(
        self, fusion: Fusion, text: str, similar: Similar, weights: Mapping[Kind, float]
    ) -> Scores:
        """Adds words and meaning, and returns the words."""
        words = Scores()
        if Source.WORDS in self._query.sources:
            words = self._matcher.match(text, weights)

        weight = _MEANING
        if any(name.certain for name in self._intent.names):
            weight = _MEANING_BESIDE_NAMES
        fusion.add(words, meaning.scores(similar, words, weight), *self._nearby)
        fusion.spread()
        return words

    def _look_up_names(self) -> dict[Stored, Hit]:
        if Source.NAMED not in self._query.sources:
            return {}

        catalogue, fusion = self._catalogue, self._fusion
        in_files = named.in_files(catalogue, fusion, self._intent.text, self._named_files)
        fusion.add(in_files)
        defined, meant = named.definitions(catalogue, fusion, self._intent.names)
        fusion.add(defined)

        hits = {}
        first = {*defined.first, *in_files.first}
        for chunk in fusion.best(len(first), first):
            hits[chunk] = replace(self._hit(chunk), named=True)
            if self._intent.breadth is Breadth.NAMED and chunk.id not in in_files.first:
                hits[chunk] = named.narrowed(catalogue, hits[chunk], chunk, meant[chunk.id])
        return hits

    def _follow_trail(self) -> list[Stored]:
        if Source.TRAILS not in self._query.sources:
            return []
        trail = whereabouts.trail(self._catalogue, self._fusion, self._query.trail)
        self._fusion.add(trail)
        return self._catalogue.load(trail.first)

    def _follow_references(self) -> None:
        if Source.REFERENCES not in self._query.sources:
            return

        db, intent = self._catalogue.db, self._intent
        asked_for = [name.text for name in intent.uses_of]
        given = []
        if intent.plans_a_change or intent.wants_tests:
            given = [name.text for name in intent.names if name.certain]
        seeds = self._fusion.best(links.SEEDS)
        self._fusion.add(links.around(db, seeds), links.uses(db, given, asked_for))

    def _widen(self, history: History | None) -> None:
        """Adds what completes an answer, though it would seldom start one."""
        if Source.REFERENCES in self._query.sources:
            seeds = self._fusion.best(links.SEEDS)
            self._fusion.add(links.sharing(self._catalogue.db, seeds, self._intent.subject))
        self._fusion.add(self._fusion.continuations())
        if history:
            self._follow_history(history)

    def _follow_history(self, history: History) -> None:
        best = self._fusion.best(3 * HISTORY_SEEDS)
        seeds = list(dict.fromkeys(chunk.path for chunk in best))[:HISTORY_SEEDS]
        companions = history.companions(seeds)

        scores = {}
        for path, file in self._catalogue.file_ids(companions).items():
            chunks = [chunk.id for chunk in self._fusion.best_in(file)] or [chunk_ids(file)[0]]
            scores[chunks[0]] = _HISTORY * companions[path]
        self._fusion.add(Scores(scores))

    def _wanted_tests(self) -> list[Stored]:
        """They come even before what the question names."""
        if not self._intent.wants_tests:
            return []
        best = self._fusion.best(10 * _TESTS_FIRST)
        return [chunk for chunk in best if chunk.kind is Kind.TEST][:_TESTS_FIRST]

    def _besides_code(self, words: Scores) -> list[Stored]:
        """The best document and configuration, if the question may be after them."""
        wanted = {Kind.DOCS, Kind.CONFIG}
        if len(keywords(self._intent.subject)) > _SHORT:
            wanted &= self._intent.kinds

        kinds = self._catalogue.kinds(map(file_of, words.chunks))
        best: dict[Kind, int] = {}
        for chunk, score in words.chunks.items():
            if score >= _FAIR_MATCH and kinds[file_of(chunk)] in wanted:
                best.setdefault(kinds[file_of(chunk)], chunk)
        return self._fusion.best(len(best), best.values())

    def _best_of_parts(self, similar: Sequence[Similar]) -> list[Stored]:
        """The best of each part of the question, in turns."""
        rankings = []
        for part, similar_to_part in zip(self._intent.parts, similar, strict=True):
            gist = self._matcher.gist(part)
            weights = kind_weights(self._intent.kinds, asks_for_tests(part))
            fusion = Fusion(self._catalogue, gist, weights)
            self._match(fusion, gist, similar_to_part, weights)
            fusion.add(self._fusion.share(_CONTEXT))
            rankings.append(fusion.best(_PER_PART))

        turns = itertools.chain.from_iterable(itertools.zip_longest(*rankings))
        return list(filter(None, turns))

    def _hit(self, chunk: Stored) -> Hit:
        return Hit(chunk.path, chunk.span, chunk.symbol, self._fusion.score(chunk), named=False)


def _no_later_than(place: int, chunk: Stored, order: list[Stored]) -> list[Stored]:
    return list(dict.fromkeys([*order[: place - 1], chunk, *order[place - 1 :]]))
