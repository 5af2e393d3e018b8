"""The source of names: the files, lines and definitions that the question points to."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import replace

from live_memory.core.span import Span
from live_memory.index.search import links
from live_memory.index.search.fusion import Fusion
from live_memory.index.search.hits import Hit
from live_memory.index.search.question import (
    Name,
    file_name,
    named_files,
    named_lines,
    path_mentions,
)
from live_memory.index.search.scores import Catalogue, Scores, Stored
from live_memory.index.storage.tables import chunk_ids

_NAMED = 0.3  # added to a named definition, or to every chunk of a named file
_CONTINUES = 0.5  # it is another piece of a named definition
_HOMONYMS = 3  # definitions that count for one name
_COMPARED = 15


def files(catalogue: Catalogue, question: str) -> dict[str, int]:
    paths = []
    for name in set(map(file_name, path_mentions(question))):
        rows = catalogue.db.execute("SELECT path FROM files WHERE name = ? AND lines", [name])
        paths += [path for (path,) in rows]
    return catalogue.file_ids(named_files(question, paths))


def in_files(
    catalogue: Catalogue, fusion: Fusion, question: str, named: Mapping[str, int]
) -> Scores:
    """Of each file, the chunks at the given lines, else its best match, else its beginning."""
    first: list[int] = []
    for path, file in named.items():
        at_lines = []
        for line in named_lines(question, path):
            at_lines += catalogue.overlapping(file, Span(line, line))
        first += at_lines or [chunk.id for chunk in fusion.best_in(file)] or [chunk_ids(file)[0]]
    return Scores(files=dict.fromkeys(named.values(), _NAMED), first=tuple(first))


def definitions(
    catalogue: Catalogue, fusion: Fusion, names: Iterable[Name]
) -> tuple[Scores, dict[int, list[Name]]]:
    """With the names that each leading chunk stands for. Among homonyms, the matches decide."""
    scores: defaultdict[int, float] = defaultdict(float)
    meant: dict[int, list[Name]] = {}
    for name in names:
        found, is_qualified = links.definitions(catalogue.db, name.text, name.qualifier)
        is_sure = is_qualified or name.certain
        if not found or (name.qualifier and not is_sure):
            continue

        likeliest = fusion.best(_COMPARED, found)
        if name.text[0].isupper() and not is_qualified:
            likeliest = _types_first(likeliest, name)
        for rank, chunk in enumerate(likeliest[:_HOMONYMS], 1):
            scores[chunk.id] += _NAMED / rank
            for other in links.other_pieces(catalogue.db, chunk):
                scores[other] += _CONTINUES / rank
        if is_sure and likeliest:
            meant.setdefault(likeliest[0].id, []).append(name)
    return Scores(scores, first=tuple(meant)), meant


def narrowed(catalogue: Catalogue, hit: Hit, chunk: Stored, names: list[Name]) -> Hit:
    """A small definition shares its chunk with others, and has a symbol and lines of its own."""
    if len(names) > 1:
        return hit

    (name,) = names
    query = """SELECT own_symbol, own_start, own_end FROM symbols WHERE name = ? AND chunk = ?
        ORDER BY instr(own_symbol, ?) = 0, is_value, own_start - own_end LIMIT 1"""
    qualified = f"{name.qualifier}.{name.text}".lstrip(".")
    symbol, start, end = catalogue.db.execute(query, (name.text, chunk.id, qualified)).fetchone()
    span = Span(max(start, chunk.span.start), min(end, chunk.span.end))
    return replace(hit, symbol=symbol, span=span)


def _types_first(chunks: list[Stored], name: Name) -> list[Stored]:
    """A type, rather than a method that is called the same."""
    return sorted(chunks, key=lambda chunk: chunk.symbol.endswith(f".{name.text}"))
