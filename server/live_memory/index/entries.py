"""What is stored for a file, worked out with no database: its chunks and their terms."""

import posixpath
import string
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from live_memory.index.chunks import Chunk, chunk, chunk_without_parser
from live_memory.index.grammars import grammar_for
from live_memory.index.kinds import Kind, is_dump, kind_of
from live_memory.index.terms import terms

# A dump, or a generated file of more characters than this, is indexed thinly: each word only where
# it first stands. So it costs little, and crowds out nothing.
HUGE_CHARS = 300_000
_THIN_WORDS = 50_000  # the rest are keys and hashes, which grep still finds
_MAIN_DEFINITIONS = 6  # kept for each file; the repository map has no room for more

_PUNCTUATION = string.punctuation.replace("_", "").encode()
_BLANK_PUNCTUATION = bytes.maketrans(_PUNCTUATION, b" " * len(_PUNCTUATION))


class ChunkTerms(NamedTuple):
    """A row of `chunk_terms`."""

    name: str
    owner: str
    body: str


class FileTerms(NamedTuple):
    """A row of `file_terms`."""

    stem: str
    folder: str
    names: str


@dataclass(frozen=True)
class Prepared:
    kind: Kind
    chunks: list[Chunk]
    texts: list[str]
    chunk_terms: list[ChunkTerms]
    file_terms: FileTerms
    main: str  # its largest public definitions, separated by spaces
    is_thin: bool
    parser_failed: bool


def prepare(path: str, lines: Sequence[str], parser_failed: bool = False) -> Prepared:
    """May run a parser, which can crash or hang: call it only in a worker."""
    kind = kind_of(path, lines)
    is_huge = sum(map(len, lines)) > HUGE_CHARS
    is_thin = kind is Kind.BULK and (is_huge or is_dump(path, lines))
    cut = chunk_without_parser if is_thin or parser_failed else chunk
    chunks = cut(path, lines)

    texts = ["\n".join(piece.span.of(lines)) for piece in chunks]
    rows = chunk_terms(chunks, texts, is_thin)
    outline = file_terms(path, rows)
    main = _main_definitions(chunks)
    return Prepared(kind, chunks, texts, rows, outline, main, is_thin, parser_failed)


def chunk_terms(chunks: Sequence[Chunk], texts: Sequence[str], is_thin: bool) -> list[ChunkTerms]:
    if is_thin:
        texts = _new_words(texts)

    rows = []
    for piece, text in zip(chunks, texts, strict=True):
        owner, _, name = piece.symbol.rpartition(".")
        if " " in piece.symbol:  # a heading or a test's label
            owner, name = "", piece.symbol

        names = [name]
        for defined in piece.definitions:
            if not defined.is_value and defined.name not in names:
                names.append(defined.name)
        rows.append(ChunkTerms(terms(" ".join(names)), terms(owner), terms(text)))
    return rows


def file_terms(path: str, rows: Sequence[ChunkTerms]) -> FileTerms:
    """A file's outline. Scoring its whole text as well ranked no better, and doubled the work."""
    folder, name = posixpath.split(path)
    if grammar_for(path):  # `py` would match nearly every file, while `toml` is worth finding
        name = name.rpartition(".")[0]
    names = dict.fromkeys(row.name for row in rows)
    return FileTerms(terms(name), terms(folder), " ".join(names))


def _new_words(texts: Sequence[str]) -> list[str]:
    """For each text, the words that no earlier one has. Numbers are left out."""
    seen: set[bytes] = set()
    found = []
    for text in texts:
        new = []
        if len(seen) < _THIN_WORDS:
            words = set(text.encode(errors="replace").translate(_BLANK_PUNCTUATION).split())
            new = [word for word in words - seen if not word[:1].isdigit()]
            seen.update(new)
        found.append(b" ".join(sorted(new)).decode())
    return found


def _main_definitions(chunks: Sequence[Chunk]) -> str:
    sizes: dict[str, int] = {}
    for piece in chunks:
        sizes.update(dict.fromkeys(piece.names, 0))

    for piece in chunks:
        outermost = piece.symbol.partition(".")[0]
        if outermost in sizes and not outermost.startswith("_"):
            sizes[outermost] += piece.span.length

    largest = sorted(sizes, key=lambda name: -sizes[name])[:_MAIN_DEFINITIONS]
    return " ".join(name for name in largest if sizes[name])
