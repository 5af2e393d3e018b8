"""Ranks the indexed chunks for a text: what it says, what it names, and what is linked to those."""

from collections import defaultdict
from collections.abc import Mapping
from concurrent.futures import Future
from dataclasses import replace

from live_memory.core.span import Span
from live_memory.index.embedding.vectors import Similar
from live_memory.index.parsing.kinds import Kind
from live_memory.index.search import links, paths
from live_memory.index.search.catalogue import (
    Catalogue,
    Scores,
    StoredChunk,
    StoredDefinition,
    file_of,
    scaled,
)
from live_memory.index.search.fusion import Fusion, by_file
from live_memory.index.search.history import History
from live_memory.index.search.matches import Matcher
from live_memory.index.search.mentions import named_lines
from live_memory.index.search.query import LEAST_EVIDENCE, Hit, Query
from live_memory.index.search.subject import Subject, Symbol
from live_memory.index.storage.tables import chunk_ids
from live_memory.index.terms import keyword_roots, keywords

NEAREST = 1000  # chunks by meaning; the last of them is taken to be unrelated
# The cosine of texts that have nothing in common, where there are too few chunks to show it.
_UNRELATED = 0.15
_CONVINCING = 0.25  # how far above that the best must be to count in full
# A chunk that has no vector, or none yet, would probably have scored this share of its words.
_ASSUMED = 0.25

_SEEDS = 10  # best chunks, or files, whose links are followed
_BY_OUTLINE = 5  # files that are candidates by their path and names, even if no chunk of theirs is
_FEW_CHUNKS = 10  # in a longer definition, each chunk counts less
_TRANSLATED = 0.3  # what a page counts beside its original
_HOMONYMS = 3  # definitions that count for one name
_MAX_SURE = 10
_PER_PLACE = 2  # chunks
_BEFORE_RELATED_WORK = 3  # chunks
_GUIDE_CHUNKS = 4
_CALLS_FOLLOWED = 3
# A document or configuration keeps a place, low enough to cost the source little.
_BEFORE_OTHER_KINDS = 7  # chunks
_FAIR_MATCH = 0.5  # what its words must score
_SHORT = 6  # keywords


class Search:
    """One text. The signals that follow links start from what the earlier ones found."""

    def __init__(self, catalogue: Catalogue, subject: Subject, query: Query) -> None:
        self._catalogue = catalogue
        self._subject = subject
        self._query = query
        self._roots = keyword_roots(subject.text)
        opening_roots = keyword_roots(subject.opening)
        self._fusion = Fusion(catalogue, paths.kind_worth(opening_roots, subject.is_report))
        self._matcher = Matcher(catalogue, self._fusion.worth, self._add_whereabouts())

    def known_words(self) -> list[str]:
        """The text's keywords that the index has."""
        return self._matcher.known_words(self._subject.text)

    def opening_agrees(self) -> bool:
        """Whether the words of the opening and those of the whole text lead to the same file."""
        best = self._matcher.best_file(self._subject.opening)
        return best is not None and best == self._matcher.best_file(self._subject.text)

    def run(
        self,
        limit: int,
        by_meaning: Future[list[Similar]] | None = None,
        commits: Future[History] | None = None,
    ) -> list[Hit]:
        """The best chunks first. `by_meaning` is for the text and then for any shorter opening."""
        words = self._add_words()
        history = commits.result() if commits else None
        if by_meaning and (similar := by_meaning.result()):
            self._add_meaning(similar[0], similar[-1], words)
        self._add_names()
        self._add_files(history)
        trodden = self._add_trail()
        self._add_introduction()
        self._add_links()
        if history:
            self._add_companions(history)

        leading = self._leading()
        best = self._best_with_related_work(limit)
        head, rest = best[:_BEFORE_OTHER_KINDS], best[_BEFORE_OTHER_KINDS:]
        order = dict.fromkeys([*leading, *trodden, *head, *self._other_kinds(words), *rest])
        return [leading.get(chunk) or self._hit(chunk) for chunk in list(order)[:limit]]

    def _add_words(self) -> Scores:
        """The opening counts most, since the rest of a report is largely noise."""
        fusion, subject, matcher = self._fusion, self._subject, self._matcher
        whole_files = matcher.whole_files(subject.text)
        fusion.add_to_files("whole file", whole_files)
        fusion.add_to_chunks("words", matcher.chunks(subject.text))
        fusion.add_to_chunks("opening words", matcher.chunks(subject.opening))

        for file in paths.translations(self._catalogue, whole_files):
            fusion.worth[file] *= _TRANSLATED
        matched = set(map(file_of, fusion.chunks))
        for file in set(matcher.by_outline(subject.opening, _BY_OUTLINE)) - matched:
            fusion.add_to_chunks("words", {chunk_ids(file)[0]: 0.0})
        return matcher.chunks(subject.text)

    def _add_meaning(self, to_text: Similar, to_opening: Similar, words: Scores) -> None:
        self._fusion.add_to_chunks("meaning", _by_meaning(to_text, words))
        self._fusion.add_to_chunks("opening meaning", _by_meaning(to_opening, words))

    def _add_whereabouts(self) -> set[int]:
        """Favours the files that are named, that the agent touched and that it works among."""
        ids, query = self._catalogue.ids, self._query
        named = {ids[path]: 1.0 for path in self._subject.files}
        touched = [ids[path] for path in query.recent if path in ids]
        recent = {file: rank**-0.5 for rank, file in enumerate(touched, 1)}
        within = {}
        if query.within:
            within = {ids[path]: 1.0 for path in ids if path.startswith(f"{query.within}/")}

        self._fusion.add_to_files("named file", named)
        self._fusion.add_to_files("recent", recent)
        self._fusion.add_to_files("within", within)
        return {*named, *recent, *within}

    def _add_names(self) -> None:
        fusion, subject = self._fusion, self._subject
        signals: defaultdict[str, Scores] = defaultdict(dict)
        for symbol in subject.symbols:
            signal = "defines a word"
            if symbol.is_sure:
                signal = "defines in opening" if symbol.is_in_opening else "defines"
            meant = self._meant(symbol)
            for rank, chunk in enumerate(meant, 1):
                share = 1 / rank / len(symbol.definitions) ** 0.25
                signals[signal][chunk.id] = max(signals[signal].get(chunk.id, 0.0), share)
            if meant and symbol.is_sure and symbol.is_in_opening:
                span = _definition_in(meant[0], symbol).span
                inside = self._catalogue.overlapping(file_of(meant[0].id), span)
                each = (_FEW_CHUNKS / max(len(inside), _FEW_CHUNKS)) ** 0.5
                signals["inside a definition"] |= dict.fromkeys(inside, each)

        for signal, scores in signals.items():
            fusion.add_to_chunks(signal, scores)
        sure = signals["defines"] | signals["defines in opening"]
        fusion.add_to_files("file defines", scaled(by_file(sure)))

        for path in subject.files:
            fusion.add_to_chunks("named line", dict.fromkeys(self._at_named_lines(path), 1.0))

    def _add_files(self, history: History | None) -> None:
        """What speaks for the files that have a candidate: their paths and commits."""
        fusion, catalogue = self._fusion, self._catalogue
        files = set(map(file_of, fusion.chunks))
        in_paths = paths.PathMatcher(catalogue, keywords(self._subject.opening))
        fusion.add_to_files("file name", in_paths.names(files))
        fusion.add_to_files("folder", in_paths.folders(files))

        if history:
            activity = history.activity()
            active = activity.keys() & catalogue.ids.keys()
            fusion.add_to_files(
                "activity", {catalogue.ids[path]: activity[path] for path in active}
            )

    def _add_trail(self) -> list[StoredChunk]:
        """Of each place, which may be a whole file, the parts that fit. Returns the sure ones."""
        scores: Scores = {}
        sure = []
        for place in self._query.trail:
            if place.path not in self._catalogue.ids:
                continue
            inside = self._catalogue.overlapping(self._catalogue.ids[place.path], place.span)
            fitting = self._fusion.best(_PER_PLACE, inside)
            for chunk in fitting:
                scores[chunk.id] = max(scores.get(chunk.id, 0.0), place.score)
            if place.named:
                sure += fitting[:1]
        self._fusion.add_to_chunks("trail", scores)
        return sure[:_MAX_SURE]

    def _add_introduction(self) -> None:
        """A question about the whole project shares few words with the answer."""
        subject = self._subject
        if subject.main_files or not paths.is_about_the_project(self._roots):
            return

        reached = dict.fromkeys(paths.entry_points(self._catalogue), 1.0)
        scores = dict(reached)
        for depth in range(1, _CALLS_FOLLOWED + 1):  # from the entry point to the main loop
            called = links.callees(self._catalogue, self._fusion.best(_SEEDS, reached))
            reached = {chunk: vote / (1 + depth) for chunk, vote in called.items()}
            scores = reached | scores

        for file in paths.guides(self._catalogue):
            self._fusion.worth[file] = 1.0
            for number in range(_GUIDE_CHUNKS):
                scores[chunk_ids(file)[0] + number] = 1.0
        self._fusion.add_to_chunks("introduces", scores)

    def _add_links(self) -> None:
        """An answer usually spans a definition, what it calls and what calls it."""
        fusion, catalogue = self._fusion, self._catalogue
        seeds = fusion.best(_SEEDS)
        fusion.add_to_chunks("callee", links.callees(catalogue, seeds))
        fusion.add_to_chunks("caller", links.callers(catalogue, seeds))

        seeds = fusion.best(_SEEDS)
        fusion.add_to_chunks("shares names", links.sharing(catalogue, seeds, self._roots))

    def _add_companions(self, history: History) -> None:
        """The best chunk of each file that is committed together with the best files."""
        best = dict.fromkeys(chunk.path for chunk in self._fusion.best(3 * _SEEDS))
        self._add_best_of_each("changes with", history.companions(list(best)[:_SEEDS]))

    def _best_with_related_work(self, limit: int) -> list[StoredChunk]:
        """Lifts related work below the text's own best matches, as the subject may have changed.

        A narrow question, and a text that matches nothing, get none of it.
        """
        own = []
        is_broad = self._subject.evidence_tokens > LEAST_EVIDENCE
        if is_broad and self._fusion.chunks and (related := self._query.related()):
            own = self._fusion.best(_BEFORE_RELATED_WORK)
            self._add_best_of_each("related work", related)
        return list(dict.fromkeys([*own, *self._fusion.best(limit)]))

    def _add_best_of_each(self, signal: str, files: Mapping[str, float]) -> None:
        """A signal that knows only files lifts one chunk of each, so it cannot fill the list."""
        known = [path for path in files if path in self._catalogue.ids]
        scores = {self._best_or_first(path): files[path] for path in known}
        self._fusion.add_to_chunks(signal, scores)

    def _leading(self) -> dict[StoredChunk, Hit]:
        """What the text is plainly about. It comes first, whatever it scores."""
        places: dict[int, Symbol | None] = {}
        for symbol in self._subject.main_symbols:
            for chunk in self._meant(symbol)[:1]:
                places[chunk.id] = None if chunk.id in places else symbol
        for path in self._subject.main_files:
            places |= dict.fromkeys(self._at_named_lines(path) or [self._best_or_first(path)])

        hits = {}
        for chunk in self._fusion.best(len(places), places):
            hits[chunk] = replace(self._hit(chunk), named=True)
            if only := places[chunk.id]:
                hits[chunk] = _narrowed(hits[chunk], chunk, only)
        return hits

    def _other_kinds(self, words: Scores) -> list[StoredChunk]:
        """The best document and configuration, if their words fairly match a short text."""
        best: dict[Kind, int] = {}
        if len(self._roots) <= _SHORT:
            for chunk, score in words.items():
                kind = self._catalogue.kinds[file_of(chunk)]
                if score >= _FAIR_MATCH and kind in (Kind.DOCS, Kind.CONFIG):
                    best.setdefault(kind, chunk)
        return self._fusion.best(len(best), best.values())

    def _meant(self, symbol: Symbol) -> list[StoredChunk]:
        """Among the definitions of one name, the other signals decide."""
        chunks = self._fusion.best(5 * _HOMONYMS, {one.chunk for one in symbol.definitions})
        if symbol.name[0].isupper():  # a type, rather than a method that is called the same
            chunks.sort(key=lambda chunk: chunk.symbol.endswith(f".{symbol.name}"))
        return chunks[:_HOMONYMS]

    def _at_named_lines(self, path: str) -> list[int]:
        chunks = []
        for line in named_lines(self._subject.text, path):
            chunks += self._catalogue.overlapping(self._catalogue.ids[path], Span(line, line))
        return chunks

    def _best_or_first(self, path: str) -> int:
        file = self._catalogue.ids[path]
        best = self._fusion.best_in(file)
        return best[0].id if best else chunk_ids(file)[0]

    def _hit(self, chunk: StoredChunk) -> Hit:
        return Hit(chunk.path, chunk.span, chunk.symbol, self._fusion.score(chunk), named=False)


def _by_meaning(similar: Similar, words: Scores) -> Scores:
    if not similar.chunks:
        return {}

    cosines = list(similar.chunks.values())
    floor = cosines[-1] if len(cosines) == NEAREST else _UNRELATED
    scale = max(cosines[0] - floor, _CONVINCING)
    scores = {
        chunk: (cosine - floor) / scale
        for chunk, cosine in similar.chunks.items()
        if cosine > floor
    }
    for chunk, score in words.items():
        if file_of(chunk) not in similar.files:
            scores[chunk] = _ASSUMED * score
    return scores


def _definition_in(chunk: StoredChunk, symbol: Symbol) -> StoredDefinition:
    there = [one for one in symbol.definitions if one.chunk == chunk.id]
    return max(there, key=lambda one: one.span.length)


def _narrowed(hit: Hit, chunk: StoredChunk, symbol: Symbol) -> Hit:
    """A small definition shares its chunk with others, and has a symbol and lines of its own."""
    own = _definition_in(chunk, symbol)
    span = Span(max(own.span.start, chunk.span.start), min(own.span.end, chunk.span.end))
    return replace(hit, symbol=own.symbol, span=span)
