"""Finds the code that bears on a text, in a way that unrelated changes cannot disturb.

A rank by BM25 shifts whenever any file changes. Here the words' weights and the score to reach are
fixed once. Whether a chunk is found then depends on that chunk alone.
"""

import math
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass

from live_memory.core.span import Span
from live_memory.index.checkout_index import Index
from live_memory.index.parsing.kinds import Kind
from live_memory.index.storage.tables import FILE_SHIFT
from live_memory.index.terms import STOP_WORDS, any_of, root, tokens
from live_memory.repo.names import folder_of

# How many of the best are found in each group. In one ranking, tests would crowd out the source,
# the source a setting, and far files those in the cited folders. See "Notes" in docs/benchmarks.md.
BEST = {"beside": 16, "source": 16, "config": 8, "other": 8, "paths": 40}
# A name in no more chunks than this is a match by itself, wherever it stands.
RARE_IN_CHUNKS = 30
DECISIVE = 1_000_000
# A word in more chunks or paths than this tells nothing, and is slow to look up.
COMMON_IN_CHUNKS, COMMON_IN_PATHS = 500, 50
# In a small repository, so does a plain word that is in more than this share of the chunks.
COMMON_SHARE = 1 / 3
MAX_WORDS = 120
# Just above what one plain word can weigh, so that sharing only one is no match.
LEAST_SCORE = 70
# The definitions that cited lines lead to, nearest first. A name with more namesakes than this
# could mean any of them.
MAX_DEFINITIONS, MAX_NAMESAKES = 16, 3
MAX_NAMES = 5000  # of one text, as a query takes only so many values
# Of a long definition.
MAX_CHUNKS_A_DEFINITION = 4

_NAME = re.compile(r"[^\W\d]\w*")
_GROUPS = {Kind.SOURCE.value: "source", Kind.CONFIG.value: "config"}


@dataclass(frozen=True)
class FixedSearch:
    """A search whose result changes only when a chunk or a path that matches it does."""

    chunk_weights: dict[str, int]
    path_weights: dict[str, int]
    least_scores: dict[str, int]  # by group
    folders: list[str]  # whose files are the group "beside"


@dataclass(frozen=True)
class Neighbour:
    """A chunk, or with no text a path."""

    path: str
    symbol: str = ""
    text: str = ""


def fix_search(
    index: Index, question: str, text: str, names: Iterable[str], apart_from: Collection[str]
) -> FixedSearch:
    """The search that now finds the best few matches outside the files `apart_from`.

    The question's words and these names weigh twice as much as the other words of the text.
    """
    whole_names = {word for name in names for word in tokens(name)[:1]}
    stressed = whole_names | set(tokens(question))
    words = _distinct([*sorted(stressed), *tokens(text)])
    chunks = _count(index, "SELECT 1 FROM chunks", int(COMMON_IN_CHUNKS / COMMON_SHARE))
    common_here = max(2, int(chunks * COMMON_SHARE))

    chunk_weights = {}
    path_weights = {}
    rare_names = []
    for word in words:
        stress = 2 if word in stressed else 1
        in_chunks = _count(index, _CHUNKS_WITH, COMMON_IN_CHUNKS, _in_chunks(word))
        if in_chunks < COMMON_IN_CHUNKS and in_chunks <= common_here:
            chunk_weights[word] = stress * _weight(in_chunks)
        if word in whole_names and in_chunks <= min(RARE_IN_CHUNKS, common_here):
            rare_names.append(word)
        in_paths = _count(index, _PATHS_WITH, COMMON_IN_PATHS, _in_paths(word))
        if in_paths < COMMON_IN_PATHS:
            path_weights[word] = stress * _weight(in_paths)

    least_scores = dict.fromkeys(BEST, LEAST_SCORE)
    folders = sorted(set(map(folder_of, apart_from)))
    scores = defaultdict(list)
    for match in _matches(index, FixedSearch(chunk_weights, path_weights, least_scores, folders)):
        if match.path not in apart_from:
            scores[match.group].append(match.score)
    for group, found in scores.items():
        if len(found) >= BEST[group]:
            least_scores[group] = sorted(found, reverse=True)[BEST[group] - 1]
    chunk_weights |= dict.fromkeys(rare_names, DECISIVE)
    return FixedSearch(chunk_weights, path_weights, least_scores, folders)


def found_by(index: Index, search: FixedSearch) -> Iterator[Neighbour]:
    """What the search finds in the checkout as it is indexed now."""
    paths = {}  # by chunk
    for match in _matches(index, search):
        if match.group == "paths":
            yield Neighbour(match.path)
        else:
            paths[match.id] = match.path

    query = f"SELECT id, symbol, text FROM chunks WHERE id IN ({','.join(map(str, paths))})"
    for chunk, symbol, text in index.rows(query):
        yield Neighbour(paths[chunk], symbol, text)


def definitions_behind(index: Index, places: Iterable[tuple[str, Span]]) -> Iterator[Neighbour]:
    """The definitions of the names in these lines, then those of the names in them, and so on."""
    texts = [_with_imports(index, path, span) for path, span in places]
    tried: set[str] = set()
    room = MAX_DEFINITIONS
    for text in texts:  # it grows as definitions are found
        names = [name for name in dict.fromkeys(_NAME.findall(text)) if name not in tried]
        tried.update(names)
        for name in _defined_ones(index, names[:MAX_NAMES]):
            for path, span, chunks in _definitions(index, name):
                yield from chunks
                texts.append(_lines(index, path, span))
                room -= 1
            if room <= 0:
                return


def paths_with(index: Index, words: Iterable[str]) -> set[str]:
    """The files that have any of these search terms."""
    query = f"""SELECT DISTINCT path FROM chunk_terms
        CROSS JOIN files ON files.id = chunk_terms.rowid >> {FILE_SHIFT}
        WHERE chunk_terms MATCH ?"""
    return set(index.column(query, any_of(words)))


_CHUNKS_WITH = "SELECT 1 FROM chunk_terms WHERE chunk_terms MATCH ?"
_PATHS_WITH = "SELECT 1 FROM file_terms WHERE file_terms MATCH ?"


@dataclass(frozen=True)
class _Match:
    id: int
    path: str
    group: str
    score: int


def _matches(index: Index, search: FixedSearch) -> Iterator[_Match]:
    least = {group: search.least_scores.get(group, LEAST_SCORE) for group in BEST}

    in_chunks = {_in_chunks(word): weight for word, weight in search.chunk_weights.items()}
    lowest = min(score for group, score in least.items() if group != "paths")
    for number, path, kind, score in _scored(index, "chunk_terms", FILE_SHIFT, in_chunks, lowest):
        group = "beside" if folder_of(path) in search.folders else _GROUPS.get(kind, "other")
        if score >= least[group]:
            yield _Match(number, path, group, score)

    in_paths = {_in_paths(word): weight for word, weight in search.path_weights.items()}
    for number, path, _, score in _scored(index, "file_terms", 0, in_paths, least["paths"]):
        yield _Match(number, path, "paths", score)


def _scored(
    index: Index, table: str, shift: int, weights: Mapping[str, int], least: int
) -> list[tuple[int, str, str, int]]:
    """The id, path, kind and score of each row whose matching expressions weigh enough."""
    if not weights:
        return []
    query = f"""
        WITH words(expression, weight) AS (VALUES {", ".join(["(?, ?)"] * len(weights))}),
        scored AS (
            SELECT {table}.rowid AS id, sum(weight) AS score
            FROM words CROSS JOIN {table} ON {table} MATCH expression
            GROUP BY 1 HAVING score >= ?
        )
        SELECT scored.id, path, kind, score
        FROM scored CROSS JOIN files ON files.id = scored.id >> {shift}"""
    values = [value for pair in weights.items() for value in pair]
    return index.rows(query, *values, least)


def _defined_ones(index: Index, names: list[str]) -> list[str]:
    """Most words of a text define nothing, and one query tells that for all of them."""
    query = f"SELECT name FROM definitions WHERE name IN ({','.join('?' * len(names))})"
    defined = set(index.column(f"{query} GROUP BY name", *names))
    return [name for name in names if name in defined]


def _definitions(index: Index, name: str) -> Iterator[tuple[str, Span, list[Neighbour]]]:
    """Each definition of a name in the source or the settings, with its first chunks."""
    query = f"""SELECT path, chunk, symbol, start, end FROM symbols
        WHERE name = ? AND kind IN (?, ?) LIMIT {MAX_NAMESAKES + 1}"""
    found = index.rows(query, name, *_GROUPS)
    if len(found) > MAX_NAMESAKES:
        return

    of_definition = f"""SELECT symbol, text, end FROM chunks
        WHERE id BETWEEN ?1 AND ?1 + {MAX_CHUNKS_A_DEFINITION - 1} AND (id = ?1 OR symbol = ?2)"""
    for path, chunk, symbol, start, end in sorted(found, key=lambda row: (row[0], row[3])):
        rows = index.rows(of_definition, chunk, symbol)
        chunks = [Neighbour(path, own_symbol, text) for own_symbol, text, _ in rows]
        yield path, Span(start, min(end, rows[-1][2])), chunks


def _with_imports(index: Index, path: str, span: Span) -> str:
    """The lines, and those above the file's first function that share a name with them.

    An import may give a definition another name, and this needs no knowledge of its syntax.
    """
    text = _lines(index, path, span)
    query = f"""SELECT min(start) FROM files CROSS JOIN definitions
        ON definitions.id >= files.id << {FILE_SHIFT}
        AND definitions.id < (files.id + 1) << {FILE_SHIFT} WHERE path = ? AND NOT is_value"""
    first_function = index.column(query, path)[0] or span.start
    opening = _lines(index, path, Span(1, min(first_function, span.start) - 1)).split("\n")

    names = set(_NAME.findall(text)) - STOP_WORDS
    return "\n".join([text, *(line for line in opening if names & set(_NAME.findall(line)))])


def _lines(index: Index, path: str, span: Span) -> str:
    query = f"""SELECT start, text FROM files CROSS JOIN chunks
        ON chunks.id BETWEEN files.id << {FILE_SHIFT} AND ((files.id + 1) << {FILE_SHIFT}) - 1
        WHERE path = ? AND start <= ? AND end >= ?"""
    lines = []
    for start, text in index.rows(query, path, span.end, span.start):
        lines += text.split("\n")[max(0, span.start - start) : span.end - start + 1]
    return "\n".join(lines)


def _distinct(words: Iterable[str]) -> list[str]:
    """One word for each stem, as the index would count them all as that one."""
    by_stem: dict[str, str] = {}
    for word in words:
        if word not in STOP_WORDS:
            by_stem.setdefault(root(word), word)
    return list(by_stem.values())[:MAX_WORDS]


def _count(index: Index, query: str, most: int, *values: str) -> int:
    return int(index.rows(f"SELECT count(*) FROM ({query} LIMIT {most})", *values)[0][0])


def _weight(matches: int) -> int:
    """From 69 for a word that nothing has, down to 7 for a common one."""
    return round(10 * math.log(2 * COMMON_IN_CHUNKS / (matches + 1)))


def _in_chunks(word: str) -> str:
    return '"' + word.replace('"', '""') + '"'


def _in_paths(word: str) -> str:
    return f"{{stem folder}}: {_in_chunks(word)}"
