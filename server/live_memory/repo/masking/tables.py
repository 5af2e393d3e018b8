"""Columns whose heading names a secret: in separated values, Markdown and SQL."""

import re
from collections.abc import Iterable, Iterator

from live_memory.repo.masking import lists, names, values
from live_memory.repo.masking.looks import Look
from live_memory.repo.masking.text import LINE_MARK, Line, Text

# For each column, the least that a cell must look like. None if it holds no secrets.
_Columns = list[Look | None]

_SEPARATORS = ",;\t|"
_HEADING = r"""(?:"[^"\n]{1,60}+"|[\w ().#/-]{0,60}+)"""
_HEADER = re.compile(
    rf"(?:\ufeff|#[^\n]*+\n|\r?\n)*+(?P<row>(?!\|)(?:{_HEADING}[{_SEPARATORS}])++{_HEADING})\r?\n"
)
_LONGEST_HEADER = 4000

# The line below the headings of a Markdown table, from its first bar.
_RULE = re.compile(r"\|[ :]{0,3}+-[-|: ]*+\r?\n?")
_MARKDOWN_CELL = re.compile(r"(?:[^|\\]|\\.?)*+")

_TABLE_NAME = r"""(?P<table>[\w.\[\]"`]{1,99}+)"""
# A statement may run over the lines of a diff, or over strings that the code joins.
_GAP = rf"""(?:{LINE_MARK}|--.{{0,200}}+(?=\n)|/\*[^*]*+\*/|\\n|[\s"'+.\\]){{0,200}}+"""
_CREATE = re.compile(rf"create table (?:if not exists )?{_TABLE_NAME}\s*+\(")
_INSERT = re.compile(
    rf"into\s++{_TABLE_NAME}{_GAP}(?:\((?P<columns>[^()]{{1,4000}}+)\){_GAP})?values?{_GAP}\("
)
_NEXT_ROW = re.compile(rf"{_GAP},{_GAP}\(")
_COPY = re.compile(r"\((?P<columns>[^()]{1,4000}+)\) from stdin;\r?\n")
_COLUMN_NAME = re.compile(r"[A-Za-z]\w*+")
_SQL_STRING = re.compile(r"""["']""")
_LONGEST_ROW = 20_000


def find(text: Text) -> Iterator[range]:
    yield from _separated_values(text.content)
    if "|" in text.content:
        yield from _markdown_tables(text)
    yield from _inserted_rows(text)
    yield from _copied_rows(text)


def _columns(headings: Iterable[str]) -> _Columns:
    columns: _Columns = []
    for heading in headings:
        bar = names.bar_for(heading)
        columns.append(bar.bare if bar else None)
    return columns


def _secret_cells(content: str, columns: _Columns, cells: Iterable[range]) -> Iterator[range]:
    for least, cell in zip(columns, cells, strict=False):
        if not least:
            continue

        written = content[cell.start : cell.stop]
        value = written.strip()
        for quote in ('"', "`", "**"):
            value = value.removeprefix(quote).removesuffix(quote)

        start = cell.start + written.index(value)
        place = range(start, start + len(value))
        if values.look_at(content, place) >= least:
            yield place


def _separated_values(content: str) -> Iterator[range]:
    header = _HEADER.match(content, 0, _LONGEST_HEADER)
    if not header:
        return

    separator = max(_SEPARATORS, key=header["row"].count)
    rows = _separated_rows(content, header.start("row"), separator)
    columns = _columns(content[cell.start : cell.stop] for cell in next(rows))
    if any(columns):
        for row in rows:
            yield from _secret_cells(content, columns, row)


def _separated_rows(content: str, start: int, separator: str) -> Iterator[list[range]]:
    """A cell in quotes may hold separators, line ends and doubled quotes."""
    cell_pattern = re.compile(
        rf"""(?P<cell> [ ]?"(?:[^"]|"")*+"(?![^{separator}\r\n]) | [^{separator}\n]*+ )
            \r?(?P<more>[{separator}])?""",
        re.VERBOSE,
    )
    row = []
    while start < len(content):
        cell = cell_pattern.match(content, start)
        assert cell
        row.append(range(*cell.span("cell")))
        start = cell.end()
        if not cell["more"]:
            yield row
            row = []
            start += 1
    if row:
        yield row


def _markdown_tables(text: Text) -> Iterator[range]:
    content = text.content
    looked_until = 0
    for rule in _RULE.finditer(content):
        if rule.start() < looked_until or not rule[0].endswith("\n"):
            continue

        columns = _markdown_columns(text, rule.start())
        if not any(columns):
            continue
        for line in text.lines(rule.end(), len(content)):
            if content.find("|", line.start, line.end) < 0:
                break
            looked_until = line.end
            yield from _secret_cells(content, columns, _markdown_cells(content, line))


def _markdown_columns(text: Text, rule_start: int) -> _Columns:
    """In docs, a column of tokens or secrets mostly lists their names, so more is asked of it."""
    content = text.content
    end = max(0, text.line_start(rule_start) - 1)
    limit = max(0, end - _LONGEST_HEADER)
    start = max(limit, content.rfind("\n", limit, end) + 1)

    columns: _Columns = []
    for header in text.lines(start, end):
        for cell in _markdown_cells(content, header):
            bar = names.bar_for(content[cell.start : cell.stop].strip())
            if bar is names.PASSWORD:
                columns.append(bar.bare)
            else:
                columns.append(bar.nearby if bar else None)
    return columns


def _markdown_cells(content: str, line: Line) -> Iterator[range]:
    start = line.start
    if content.startswith("|", start):
        start += 1

    while start < line.end:
        cell = _MARKDOWN_CELL.match(content, start, line.end)
        assert cell
        yield range(*cell.span())
        start = cell.end() + 1


def _inserted_rows(text: Text) -> Iterator[range]:
    content = text.content
    declared = None
    position = 0
    while insert := _INSERT.search(text.lower, position):
        position = insert.end()
        if insert["columns"]:
            columns = _columns(content[slice(*insert.span("columns"))].split(","))
        else:
            if declared is None:
                declared = _declared_columns(text)
            columns = declared.get(_table(insert), [])

        while any(columns):
            row = lists.split(content, position, position + _LONGEST_ROW)
            yield from _secret_strings(content, columns, row.places)
            position = row.end

            next_row = _NEXT_ROW.match(content, position)
            if not next_row:
                break
            position = next_row.end()


def _declared_columns(text: Text) -> dict[str, _Columns]:
    """A dump names the columns of each table once, where it creates it."""
    declared = {}
    position = 0
    while create := _CREATE.search(text.lower, position):
        definitions = lists.split(text.content, create.end(), create.end() + _LONGEST_ROW)
        position = definitions.end

        headings = []
        for definition in definitions.places:
            name = _COLUMN_NAME.search(text.content, definition.start, definition.stop)
            headings.append(name[0] if name else "")
        declared[_table(create)] = _columns(headings)
    return declared


def _table(statement: re.Match[str]) -> str:
    return statement["table"].rpartition(".")[2].strip('[]"`')


def _secret_strings(content: str, columns: _Columns, cells: list[range]) -> Iterator[range]:
    """The first string in a cell, which may be an argument, as in `crypt('x', ...)`."""
    for least, cell in zip(columns, cells, strict=False):
        if not least:
            continue

        quote = _SQL_STRING.search(content, cell.start, cell.stop)
        value = values.read_quoted(content, quote.start()) if quote else None
        if value and value.look >= least:
            yield value.place


def _copied_rows(text: Text) -> Iterator[range]:
    """As PostgreSQL dumps a table."""
    content = text.content
    if "\t" not in content or "FROM stdin;" not in content:
        return

    position = 0
    while copy := _COPY.search(text.lower, position):
        position = content.find("\n\\.", copy.end() - 1)
        if position < 0:
            position = len(content)

        columns = _columns(copy["columns"].split(","))
        for row in _separated_rows(content, copy.end(), "\t"):
            if row[0].start >= position:
                break
            yield from _secret_cells(content, columns, row)
