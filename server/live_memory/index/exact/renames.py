"""Follows a name through renamed imports, re-exports and default exports.

The result is each other name that the same thing has, with the files in which it has it. A list of
uses adds the lines that have those names.
"""

import posixpath
import re
import sqlite3
from collections.abc import Iterator
from dataclasses import dataclass

from live_memory.index.exact import imports, occurrences
from live_memory.index.exact.imports import DEFAULT, Statement
from live_memory.index.exact.occurrences import IndexedFile, Occurrence
from live_memory.index.parsing.kinds import Kind

_MAX_STEPS = 6  # from one module to the next; real chains have two or three
_QUALIFIER = re.compile(r"([\w$]*)(?:(?<!\.\.)\.|::)$")  # `...name` only spreads it
_MAX_QUALIFIER = 80
_EXPORTS = ("export", "module.exports", "pub ")


@dataclass(frozen=True)
class Alias:
    """Another name for the same thing, in one file."""

    name: str
    file: IndexedFile
    qualifier: str = ""  # as `cart` in `cart.vat(x)`, where the file imports the whole module
    is_public: bool = False  # the file offers it under this name, so it may be passed on unseen

    def lines(self, sql: sqlite3.Connection) -> list[Occurrence]:
        """Where it stands in its file. `order.vat` is not the `vat` that the file imported."""
        found = []
        for line in occurrences.lines_with(occurrences.passages_of(sql, self.file.id), self.name):
            starts = line.starts
            if not imports.statements(line.text):  # which may qualify it, as in `use tax::vat`
                starts = [at for at in starts if _qualifier(line.text, at) == self.qualifier]
            if starts:
                found.append(line._replace(starts=starts))
        return found


def aliases(sql: sqlite3.Connection, name: str, found: occurrences.ByFile) -> list[Alias]:
    """The other names of `name`, starting from the lines in which it was `found`."""
    latest: list[Alias] = []
    for file, lines in found.items():
        latest += _given_in(sql, file, lines, name)

    known: dict[Alias, None] = {}
    for _ in range(_MAX_STEPS):
        latest = [one for one in dict.fromkeys(latest) if one not in known and one.name != name]
        known |= dict.fromkeys(latest)
        latest = list(_next_step(sql, latest))
    return [alias for alias in known if alias.name != DEFAULT]


def _next_step(sql: sqlite3.Connection, latest: list[Alias]) -> Iterator[Alias]:
    """What these are called further on: in their own files, and in the files that import them."""
    by_name: dict[str, list[Alias]] = {}
    for alias in latest:
        if alias.name == DEFAULT:
            yield from _default_imports(sql, alias.file)
            continue
        yield from _given_in(sql, alias.file, alias.lines(sql), alias.name)
        if not alias.qualifier and not alias.name.startswith("_"):
            by_name.setdefault(alias.name, []).append(alias)

    for name, offered in by_name.items():
        yield from _named_imports(sql, name, offered)


def _given_in(
    sql: sqlite3.Connection, file: IndexedFile, lines: list[Occurrence], name: str
) -> Iterator[Alias]:
    """The other names that one file gives to a name."""
    if file.kind in (Kind.DOCS, Kind.CONFIG, Kind.BULK):
        return

    renamed = []
    for line in lines:
        for start in line.starts:
            end = start + len(name)
            if alias := imports.assigned_to(line.text, start, end):
                yield Alias(alias, file, is_public=_is_public(file, line.text))
            elif alias := imports.renamed_to(line.text, start, end):
                renamed.append((alias, line.number))

    for statement in _statements(sql, file) if renamed else ():
        for alias, number in renamed:
            if number in statement.span.numbers:
                yield Alias(alias, file, is_public=_is_public(file, statement.text))


def _statements(sql: sqlite3.Connection, file: IndexedFile) -> tuple[Statement, ...]:
    """Read from the whole file, since a long list of imports is cut into several chunks."""
    return imports.statements(occurrences.joined(occurrences.passages_of(sql, file.id)))


def _is_public(file: IndexedFile, statement: str) -> bool:
    return statement.startswith(_EXPORTS) or file.path.endswith("__init__.py")


def _default_imports(sql: sqlite3.Connection, module: IndexedFile) -> Iterator[Alias]:
    """The names that other files choose for a module's default export."""
    stem = posixpath.splitext(posixpath.basename(module.path))[0]
    candidates: occurrences.ByFile = {}
    for word in {stem, posixpath.basename(imports.module_path(module.path))} - {"."}:
        candidates |= occurrences.by_file(sql, f"/{word}")

    for file in candidates:
        for statement in _statements(sql, file):
            if statement.may_be_from(file.path, module.path):
                is_public = _is_public(file, statement.text)
                for name in statement.names_for_default():
                    yield Alias(name, file, is_public=is_public)


def _named_imports(sql: sqlite3.Connection, name: str, offered: list[Alias]) -> Iterator[Alias]:
    """The name in each file that takes it from one of the files that offer it."""
    modules = {alias.file.path for alias in offered}
    # A public name also travels by `export *` and by package names, which are not resolved here.
    # If the repository has nothing else of that name, every import of it counts.
    is_public = any(alias.is_public for alias in offered)
    is_unique = is_public and modules.issuperset(_files_defining(sql, name))

    for file, lines in occurrences.by_file(sql, name).items():
        if file.path in modules:
            continue
        statements = _statements(sql, file)
        qualifiers = {_qualifier(line.text, start) for line in lines for start in line.starts}
        for qualifier in sorted(qualifiers):
            bringing = [one for one in statements if _may_bring(one, qualifier or name)]
            if any(_is_from(one, file, qualifier, modules) for one in bringing):
                yield Alias(name, file, qualifier)
            elif is_unique and not qualifier and any(one.has(name) for one in bringing):
                yield Alias(name, file)


def _may_bring(statement: Statement, name: str) -> bool:
    return statement.has(name) or statement.text.rstrip(";").endswith("*")


def _is_from(statement: Statement, file: IndexedFile, qualifier: str, modules: set[str]) -> bool:
    for path in modules:
        # As in `from shop import cart`, where the module is among the imported names.
        is_the_qualifier = posixpath.basename(imports.module_path(path)) == qualifier
        if is_the_qualifier or statement.may_be_from(file.path, path):
            return True
    return False


def _files_defining(sql: sqlite3.Connection, name: str) -> list[str]:
    query = "SELECT path FROM symbols WHERE name = ?1 AND symbol = ?1"
    return [path for (path,) in sql.execute(query, (name,))]


def _qualifier(text: str, start: int) -> str:
    """The word before `.name` or `::name`; the dot itself after a bracket; else empty."""
    found = _QUALIFIER.search(text[max(0, start - _MAX_QUALIFIER) : start])
    return (found[1] or ".") if found else ""
