"""Where a name is defined and used, and how each line uses it: by spelling, not by types."""

import itertools
import re
import sqlite3
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum

from live_memory.core.span import Span
from live_memory.index.exact import occurrences
from live_memory.index.exact.grep import Match, source_first
from live_memory.index.exact.occurrences import IndexedFile, Occurrence
from live_memory.index.parsing.kinds import Kind
from live_memory.index.storage.connection import SharedIndex


class UseKind(StrEnum):
    """How a line uses a name. If it does so in two ways, the earlier one here counts."""

    IMPORT = "import"
    CALL = "call"
    STRING = "string key"  # the whole of a string, or the end of a dotted path in one
    REFERENCE = "reference"  # in other code: a type, a base class, an argument, a table entry
    MENTION = "mention"  # in a comment, a document or a longer string


_BY_PRECEDENCE = list(UseKind)
_MAX_IN_LINE = 5  # occurrences that are looked at to tell the kind of a line
_CONTEXT_CHARS = 300  # on each side of the name; a longer line is data

_COMMENT_LINE = re.compile(r"\s*(?:#(?![\[a-z])|//|/\*|\*(?:\s|$)|--\s|<!--|;;)")
_COMMENT_OR_STRING = re.compile(
    r"""(?P<comment>(?:^|\s)(?:\#|--)\s|(?<![:/])//\s|/\*)
    |"(?:[^"\\]|\\.)*(?:"|$)|(?<!\w)[a-z]?'(?:[^'\\]|\\.)*'""",
    re.VERBOSE,
)
_CALLED = re.compile(r"[!?]?(?:\?\.)?(?:(?:::)?<[^()<>]*(?:<[^()<>]*>[^()<>]*)?>)?\s?\(")
_CALLER = re.compile(r"(?:^\s*@[\w.]*|\bnew\s+[\w.]*|(?<![\w<])<|\|>\s*[\w.]*)$")
_KEY_START = re.compile(r"""["'`][\w./:@-]*(?<!\w)$""")
_SYMBOL_START = re.compile(r"(?<![\w:\])\"']):$")  # as in Ruby and Elixir


@dataclass(frozen=True)
class Definition:
    path: str
    symbol: str
    span: Span  # all of it, with its comment


@dataclass(frozen=True)
class Use(Match):
    """A line that uses a name. The line that only declares it is not one."""

    kind: UseKind
    version: str  # the hash of the file, as it was indexed
    alias: str = ""  # what the line calls it, if an import has renamed it


def definitions(index: SharedIndex, name: str) -> list[Definition]:
    """Where a name is defined, source first. `Cart.total` or `cart.total` narrows it down."""
    name = _cleaned(name)
    qualifier, _, bare = name.replace("::", ".").rpartition(".")
    owner = qualifier.rpartition(".")[2]
    query = """SELECT kind, path, name, symbol, start, end FROM symbols
        WHERE name IN (?, ?) AND name != ''"""

    ranked = []
    for kind, path, found, symbol, start, end in index.rows(query, name, bare):
        module = path.rpartition(".")[0].split("/")[-2:]
        if found == name or owner in symbol.split(".")[:-1] or owner in module:
            definition = Definition(path, symbol, Span(start, end))
            ranked.append((source_first(kind, path), start, definition))
    ranked.sort(key=lambda entry: entry[:2])
    return [definition for _, _, definition in ranked]


def uses(index: SharedIndex, name: str) -> list[Use]:
    """Every line that has the name as a whole word, or another name that an import gave it.

    They are ordered by file, with source first.
    """
    from live_memory.index.exact import renames  # its patterns take 10 ms to compile

    name = _spelling(index, name)
    found: list[tuple[IndexedFile, Use]] = []
    with index.read() as sql:
        by_file = occurrences.by_file(sql, name)
        for file, lines in by_file.items():
            found += [(file, use) for use in _uses_in(sql, file, lines, name)]

        for alias in renames.aliases(sql, name, by_file):
            for use in _uses_in(sql, alias.file, alias.lines(sql), alias.name, is_alias=True):
                if use.kind not in (UseKind.MENTION, UseKind.STRING):
                    found.append((alias.file, use))

    by_place: dict[tuple[int, str, int], Use] = {}
    for file, use in found:
        by_place.setdefault((*source_first(file.kind, file.path), use.line), use)
    return [by_place[place] for place in sorted(by_place)]


def _cleaned(name: str) -> str:
    return name.encode(errors="replace").decode().strip().removesuffix("()")


def _spelling(index: SharedIndex, name: str) -> str:
    """What the uses look like. Callers of `Cart.total` write `total`; `cart.paid` may be a key."""
    name = _cleaned(name)
    bare = name.replace("::", ".").rpartition(".")[2]
    if bare != name and definitions(index, name):
        return bare
    return name


def _uses_in(
    sql: sqlite3.Connection,
    file: IndexedFile,
    lines: list[Occurrence],
    name: str,
    is_alias: bool = False,
) -> Iterator[Use]:
    for passage, in_passage in itertools.groupby(lines, key=lambda line: line.passage):
        near = occurrences.holders_near(sql, passage)
        declared = {holder.line for holder in near if holder.name == name}

        for line in in_passage:
            starts = line.starts[1:] if line.number in declared else line.starts
            if not starts:
                continue

            kind = UseKind.MENTION
            if file.kind != Kind.DOCS:
                kind = kind_of_use(passage.text, line.number - passage.span.start, starts, name)
            holder = occurrences.holder_of(line.number, near, passage)
            place = (file.path, line.number, line.text, holder.symbol, holder.span)
            yield Use(*place, kind, file.digest, name if is_alias else "")


def kind_of_use(chunk: str, row: int, starts: Sequence[int], name: str) -> UseKind:
    """How a line of a chunk, counted from 0, uses the name that starts at these columns."""
    from live_memory.index.exact import imports  # on need, like `renames`

    *above, line = chunk.split("\n", row + 1)[: row + 1]
    before = "\n".join([*above, line[: starts[-1]]])
    if before.count('"""') % 2 or _COMMENT_LINE.match(line):
        return UseKind.MENTION
    if imports.is_in_statement(chunk, row + 1):
        return UseKind.IMPORT

    kinds = [_kind_in_code(line, start, start + len(name)) for start in starts[:_MAX_IN_LINE]]
    return min(kinds, key=_BY_PRECEDENCE.index)


def _kind_in_code(line: str, start: int, end: int) -> UseKind:
    before = line[max(0, start - _CONTEXT_CHARS) : start]
    after = line[end : end + _CONTEXT_CHARS]

    is_quoted = False
    for found in _COMMENT_OR_STRING.finditer(before + line[start:end] + after):
        if found.start() >= len(before):
            break
        if found["comment"]:
            return UseKind.MENTION
        is_quoted = found.end() > len(before)

    if _KEY_START.search(before) and after.startswith(("'", '"', "`")):
        return UseKind.STRING
    is_interpolated = before.count("{") > before.count("}")
    if _CALLED.match(after) and (is_interpolated or not is_quoted):
        return UseKind.CALL
    if is_quoted:
        return UseKind.MENTION
    if _CALLER.search(before):
        return UseKind.CALL
    if _SYMBOL_START.search(before):
        return UseKind.STRING
    return UseKind.REFERENCE
