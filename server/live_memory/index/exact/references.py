"""Where a name is defined and used in this checkout. It goes by spelling, not by types."""

import itertools
import sqlite3
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from live_memory.core.span import Span
from live_memory.index.exact import occurrences, tallies
from live_memory.index.exact.grep import Match, source_first
from live_memory.index.exact.occurrences import Passage
from live_memory.index.exact.tallies import Usage
from live_memory.index.exact.use_kinds import UseKind, kind_of_use
from live_memory.index.parsing.kinds import Kind
from live_memory.index.storage.shared import SharedIndex
from live_memory.index.storage.tables import FILE_SHIFT

_MAX_IN_LINE = 5  # occurrences that are looked at to tell the kind of a line


@dataclass(frozen=True)
class Definition:
    path: str
    symbol: str
    span: Span  # all of it, with its comment
    is_value: bool  # a constant or a field, not a function or a type
    chunk: int  # the one that declares it


@dataclass(frozen=True)
class Use(Match):
    """The line that only declares the name is none."""

    kind: UseKind
    chunk: int


def definitions(index: SharedIndex, name: str) -> list[Definition]:
    """Source first. `Cart.total` or `cart.total` finds those of that class or module only."""
    name = _cleaned(name)
    qualifier, _, bare = name.replace("::", ".").rpartition(".")
    owner = qualifier.rpartition(".")[2]
    query = f"""SELECT kind, path, symbols.name, own_symbol, own_start, own_end, is_value, chunk
        FROM symbols CROSS JOIN versions ON versions.id = chunk >> {FILE_SHIFT}
        WHERE symbols.name IN (?, ?) AND symbols.name != ''"""

    ranked = []
    for kind, path, found, symbol, start, end, is_value, chunk in index.rows(query, name, bare):
        module = path.rpartition(".")[0].split("/")[-2:]
        if found == name or owner in symbol.split(".")[:-1] or owner in module:
            definition = Definition(path, symbol, Span(start, end), bool(is_value), chunk)
            ranked.append((source_first(kind, path), start, definition))
    ranked.sort(key=lambda entry: entry[:2])
    return [definition for _, _, definition in ranked]


def count_definitions(index: SharedIndex, names: Iterable[str], most: int) -> dict[str, int]:
    """For those of these bare names that are defined at all. Counting stops just past `most`."""
    query = "SELECT count(*) FROM (SELECT 1 FROM symbols WHERE name = ? LIMIT ?)"
    counts = {}
    with index.read() as sql:
        for name in names:
            (count,) = sql.execute(query, (name, most + 1)).fetchone()
            if count:
                counts[name] = count
    return counts


def is_common(index: SharedIndex, name: str, chunks: int) -> bool:
    with index.read() as sql:
        return occurrences.is_common(sql, name, chunks)


def uses(index: SharedIndex, name: str) -> list[Use]:
    """Every line that has the name as a whole word, by file, with source first."""
    name = _spelling(index, name)
    by_file = {}
    with index.read() as sql:
        found = occurrences.passages(sql, name)
        for file, passages in itertools.groupby(found, key=lambda passage: passage.file):
            query = "SELECT path, kind FROM versions WHERE id = ?"
            path, kind = sql.execute(query, (file,)).fetchone()

            in_file: list[Use] = []
            for passage in passages:
                in_file += _uses_in(sql, passage, name, path, is_prose=kind == Kind.DOCS)
            by_file[source_first(kind, path)] = in_file

    return list(itertools.chain.from_iterable(by_file[key] for key in sorted(by_file)))


def usage(index: SharedIndex, name: str) -> Usage:
    """The places that use or define the name: each a path and a definition, never a line."""
    return tallies.usage(index, _spelling(index, name))


def uses_digest(index: SharedIndex, name: str) -> str:
    """Changes when a definition starts or stops using the name, and not when lines move."""
    return usage(index, name).digest


def chunks_using(db: sqlite3.Connection, name: str, limit: int) -> list[int]:
    """Some of the chunks that have the name as a whole word, its definition among them."""
    found = itertools.islice(occurrences.passages(db, _cleaned(name)), limit)
    return [passage.id for passage in found]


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
    sql: sqlite3.Connection, passage: Passage, name: str, path: str, is_prose: bool
) -> Iterator[Use]:
    lines = passage.text.split("\n")
    near = occurrences.holders_near(sql, passage)
    declared = {holder.line for holder in near if holder.name == name}

    for number, line in occurrences.lines_with(passage, name):
        starts = list(itertools.islice(occurrences.offsets(line, name), _MAX_IN_LINE))
        if number in declared:
            del starts[0]
        if not starts:
            continue

        kind = UseKind.MENTION
        if not is_prose:
            position = number - passage.span.start
            kinds = {kind_of_use(lines, position, start, start + len(name)) for start in starts}
            kind = min(kinds, key=list(UseKind).index)

        holder = occurrences.holder_of(number, near, passage)
        yield Use(path, number, line, holder.symbol, holder.span, kind, passage.id)
