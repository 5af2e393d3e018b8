"""The way in to search: ranked code for a question, and the clear files for a hint."""

import re
from collections.abc import Callable

from live_memory.core import threads
from live_memory.index.checkout_index import Index
from live_memory.index.embedding import vectors
from live_memory.index.search import history, rank
from live_memory.index.search.catalogue import Catalogue
from live_memory.index.search.mentions import named_symbols, path_mentions
from live_memory.index.search.query import LEAST_EVIDENCE, Found, Hit, Query
from live_memory.index.search.subject import files_pointed_to, subject_of
from live_memory.index.terms import keywords
from live_memory.repo.checkout import Checkout

__all__ = ["Found", "Hit", "Query", "clear_files", "retrieve", "shortened"]

MAX_CHARS = 20_000  # of a longer text, the beginning and the end are searched
_TOKENS_A_HIT = 100  # enough hits to fill the evidence with small chunks, and to leave outlines
_POINTS_BACK = re.compile(r"\b(?:it|its|they|them|their)\b", re.IGNORECASE)
_FOLLOW_UP_WORDS = 3  # keywords; a question with more has a subject of its own
_HINT_FILES, _HINT_HITS = 5, 100
_LEAST_HINT_WORDS = 3


def retrieve(index: Index, checkout: Checkout, query: Query) -> Found:
    """The code that bears on a question, a task or a report, which is searched as it is."""
    with index.read() as sql:
        catalogue = Catalogue(sql, checkout.is_generated)
        subject = subject_of(catalogue, _text(query))
        limit = query.limit or subject.evidence_tokens // _TOKENS_A_HIT

        # Neither adds to a question that is all about one name or file, and both take time.
        similar = commits = None
        if subject.evidence_tokens > LEAST_EVIDENCE:
            commits = threads.start(history.load, checkout)
            texts = list(dict.fromkeys([subject.text, subject.opening]))
            similar = vectors.start_search(sql, query.embedding_model, texts, rank.NEAREST)
        search = rank.Search(catalogue, subject, query)
        hits = search.run(limit, similar, commits)
        knows_a_word = bool(subject.files or search.known_words())

    return Found(
        named=tuple(path for path in subject.main_files if path in checkout.files),
        hits=tuple(hit for hit in hits if hit.path in checkout.files),
        evidence_tokens=subject.evidence_tokens,
        uses_of=tuple(subject.uses_of),
        is_cut=len(hits) == limit,
        knows_a_word=knows_a_word,
    )


def clear_files(
    index: Index, checkout: Checkout, prompt: str, is_new: Callable[[str], bool] = lambda path: True
) -> list[str]:
    """Up to five files that a prompt is surely about, best first. For most prompts, none.

    Only a file that `is_new` to the session can make them worth a hint. This loads no embedding
    model and runs no git, since the user waits for it.
    """
    text = shortened(prompt)
    if len(keywords(text)) < _LEAST_HINT_WORDS:
        return []

    with index.read() as sql:
        catalogue = Catalogue(sql, checkout.is_generated)
        subject = subject_of(catalogue, text)
        search = rank.Search(catalogue, subject, Query(text))
        pointed = files_pointed_to(subject)
        # A long text is clear if its opening and the rest agree, and a short one by a name.
        if subject.is_report:
            is_clear = search.opening_agrees()
        else:
            is_clear = any(symbol.is_sure for symbol in subject.symbols)
        hits = search.run(_HINT_HITS) if is_clear or pointed else []

    paths = list(dict.fromkeys(hit.path for hit in hits if hit.path in checkout.files))
    paths = paths[:_HINT_FILES]
    # Any text is clear too if the search confirms a file that it names.
    confirmed = pointed.intersection(paths)
    if is_clear:
        confirmed.update(paths[:1])
    return paths if any(map(is_new, confirmed)) else []


def shortened(text: str) -> str:
    """At most `MAX_CHARS`. In a long paste, the request before it and the last error matter."""
    if len(text) <= MAX_CHARS:
        return text
    half = MAX_CHARS // 2
    return f"{text[: half - 1]}\n{text[-half:]}"


def _text(query: Query) -> str:
    """A follow-up such as "who calls it?" is searched with the question before it."""
    text = shortened(query.text)
    if len(keywords(text)) > _FOLLOW_UP_WORDS or not _POINTS_BACK.search(text):
        return text
    if path_mentions(text) or any(name.is_code for name in named_symbols(text)):
        return text
    return f"{query.previous} {text}".strip()
