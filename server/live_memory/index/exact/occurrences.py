"""Finds where a name stands as a whole word, and the definition that holds each place.

The term index narrows the search to the chunks that have the word, in any language.
"""

import functools
import re
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from live_memory.core.span import Span
from live_memory.index.parsing.chunks import Defined
from live_memory.index.storage.tables import FILE_SHIFT, chunk_ids, in_checkout
from live_memory.index.terms import any_of, name_parts, tokens, without_unspaced


def mentions(db: sqlite3.Connection, identifier: str) -> bool:
    """Whether any indexed text or path has it, spelt the same, whole or within a longer name."""
    text = identifier.encode(errors="replace").decode()
    if not text:
        return False

    parts = []
    for word in re.findall(r"\w+", text):
        parts += name_parts(word)
    words = " ".join(f'"{part}"' for part in parts)

    # The term index narrows the search to the few chunks that have all its words.
    candidates = "chunks WHERE"
    if words:
        candidates = """chunk_terms CROSS JOIN chunks ON chunks.id = chunk_terms.rowid
            WHERE chunk_terms MATCH :words AND"""
    in_text = f"SELECT 1 FROM {candidates} instr(text, :text) AND {in_checkout('chunks.id')}"
    in_path = "SELECT 1 FROM files WHERE instr(path, :text)"
    query = f"SELECT EXISTS ({in_text}) OR EXISTS ({in_path})"
    return bool(db.execute(query, {"words": words, "text": text}).fetchone()[0])


class IndexedFile(NamedTuple):
    id: int  # of its version
    path: str
    kind: str
    digest: str


class Passage(NamedTuple):
    """A stored chunk."""

    id: int
    span: Span
    symbol: str
    text: str


class Occurrence(NamedTuple):
    """A line that has a name as a whole word."""

    passage: Passage
    number: int
    text: str
    starts: list[int]  # where in the line the name starts


ByFile = dict[IndexedFile, list[Occurrence]]


def by_file(db: sqlite3.Connection, name: str) -> ByFile:
    """Every line of this checkout that has the name as a whole word."""
    by_version: dict[int, list[Occurrence]] = {}
    for line in lines_with(_candidates(db, name), name):
        by_version.setdefault(line.passage.id >> FILE_SHIFT, []).append(line)

    query = "SELECT id, path, kind, digest FROM versions WHERE id = ?"
    found = {}
    for version, lines in by_version.items():
        found[IndexedFile(*db.execute(query, (version,)).fetchone())] = lines
    return found


def lines_with(passages: Iterable[Passage], name: str) -> Iterator[Occurrence]:
    """The lines of these chunks that have the name as a whole word."""
    for passage in passages:
        if name not in passage.text:
            continue
        for number, line in enumerate(passage.text.split("\n"), passage.span.start):
            if name in line and (starts := _whole_word_starts(line, name)):
                yield Occurrence(passage, number, line, starts)


def is_in_more_than(db: sqlite3.Connection, name: str, chunks: int, column: str = "body") -> bool:
    """Whether more chunks than this have a word like the name. It reads no text, so it is quick.

    With the column `name`, only the names of functions, types and sections count.
    """
    query = f"""SELECT 1 FROM chunk_terms
        WHERE chunk_terms MATCH ? AND {in_checkout("chunk_terms.rowid")} LIMIT 1 OFFSET ?"""
    words = f"{column}: {any_of([_rarest_token(name)])}"
    return bool(db.execute(query, (words, chunks)).fetchone())


def passages_of(db: sqlite3.Connection, version: int) -> list[Passage]:
    """All the chunks of one file, in order."""
    query = "SELECT id, start, end, symbol, text FROM chunks WHERE id BETWEEN ? AND ?"
    rows = db.execute(query, chunk_ids(version))
    return [Passage(chunk, Span(start, end), *words) for chunk, start, end, *words in rows]


def joined(in_file: Sequence[Passage]) -> str:
    """A file's text, without reading and masking it again. What lies between chunks is blank."""
    pieces = []
    line = 1
    for passage in in_file:
        pieces += ["\n" * (passage.span.start - line), passage.text]
        line = passage.span.end
    return "".join(pieces) + "\n"


def holders_near(db: sqlite3.Connection, passage: Passage) -> list[Defined]:
    """The definitions that may hold a line of the passage, innermost first."""
    query = """SELECT name, symbol, start, end, is_value, line FROM definitions
        WHERE id BETWEEN ? AND ? AND start <= ? AND end >= ? ORDER BY end - start, id DESC"""
    values = (*chunk_ids(passage.id >> FILE_SHIFT), passage.span.end, passage.span.start)

    found = []
    for name, symbol, start, end, is_value, line in db.execute(query, values):
        found.append(Defined(name, symbol, Span(start, end), bool(is_value), line))
    return found


def holder_of(number: int, near: Sequence[Defined], passage: Passage) -> Defined:
    """The innermost of the definitions that holds this line, or else its chunk."""
    for holder in near:
        if holder.span.start <= number <= holder.span.end:
            return holder
    return Defined("", passage.symbol, passage.span, is_value=False, line=0)


def _candidates(db: sqlite3.Connection, name: str) -> Iterator[Passage]:
    """The chunks that have the name, perhaps within a longer word, by id."""
    if not name:
        return

    token = _rarest_token(name)
    if token:
        matches = "SELECT rowid AS found FROM chunk_terms WHERE chunk_terms MATCH :words"
        # A dump has each word indexed only once, so the rest of such a file is read too.
        query = f"""SELECT chunks.id, start, end, symbol, text FROM ({matches})
            CROSS JOIN versions ON versions.id = found >> {FILE_SHIFT}
            CROSS JOIN chunks ON chunks.id BETWEEN found AND found | is_thin * :positions
            WHERE {in_checkout("found")} AND instr(text, :name)"""
    else:
        query = f"""SELECT id, start, end, symbol, text FROM chunks
            WHERE {in_checkout("chunks.id")} AND instr(text, :name)"""

    values = {"words": f"body: {any_of([token])}", "name": name, "positions": chunk_ids(0)[1]}
    latest = -1
    for number, start, end, symbol, text in db.execute(query, values):
        if number > latest:
            latest = number
            yield Passage(number, Span(start, end), symbol, text)


def _rarest_token(name: str) -> str:
    """The longest of the tokens that stand for the name's whole words."""
    whole = [""]
    for word in re.findall(r"\w+", name):
        if not word[0].isdigit():
            whole += tokens(word)[:1]
    return max(whole, key=len)


def _whole_word_starts(line: str, name: str) -> list[int]:
    starts = []
    start = line.find(name)
    while start >= 0:
        end = start + len(name)
        runs_in = _joins(line[start - 1 : start], name[0])
        if not runs_in and not _joins(name[-1], line[end : end + 1]):
            starts.append(start)
        start = line.find(name, start + 1)
    return starts


@functools.lru_cache(maxsize=4096)
def _joins(left: str, right: str) -> bool:
    """Whether two characters are of one word. Some scripts put no space around a name."""
    pair = (left + right).replace("_", "a")
    if len(pair) < 2 or not pair.isalnum():
        return False
    return pair.isascii() or without_unspaced(pair) == pair
