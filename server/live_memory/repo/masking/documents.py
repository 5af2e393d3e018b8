"""Text that is secret as a whole: private keys, Kubernetes Secrets, and tables of passwords."""

import re
from collections.abc import Iterator

from live_memory.repo.masking import looks, names
from live_memory.repo.masking.looks import Look
from live_memory.repo.masking.text import REACH, Line, Text

_KEY_BEGINS = re.compile(
    r"BEGIN [A-Z\d ]{0,30}(?:PRIVATE KEY|OpenVPN Static key)[A-Z\d ]{0,10}-{0,5}"
)
_KEY_ENDS = re.compile(r"END [A-Z\d ]{0,30}PRIVATE KEY")
_PUTTY_KEY_BEGINS = re.compile(r"Private-Lines: \d+")
# Between the lines of a key there may be quotes, escapes, a diff's marks, comments and headers.
_KEY_GAP = (
    r"""(?:\\[nr]|\n\d+\||(?:Proc-Type|DEK-Info|Version|Comment): [^\n\\]{0,100}"""
    r"""|[\s"'`\\,.#*>;()]|[-+/](?![\w+/])|(?<=\n)[-+]){0,200}+"""
)
_KEY_LINE = re.compile(rf"{_KEY_GAP}(?P<data>[A-Za-z\d+/=]{{16,}}+)")
_LAST_KEY_LINE = re.compile(
    rf"{_KEY_GAP}(?P<data>(?!END)[A-Za-z\d+/=]++)(?={_KEY_GAP}(?:-?END|=|Private-MAC))"
)
_WHOLE_KEY_LINE = re.compile(r"[A-Za-z\d+/]{40,}+={0,2}")
_LONGEST_KEY = 20_000
_WEB_KEY_PART = re.compile(r""""(?:d|p|q|dp|dq|qi|k)": ?"(?P<data>[\w-]{16,}+)""")

_SECRET_KIND = re.compile(r"""\bkind["']?: *["']?Secret["']?[ \t\r]*(?:$|[,#}])""", re.MULTILINE)
_ANY_KIND = re.compile(r"""["']?kind["']?: *["']?(?P<kind>\w+)""")
_DATA = re.compile(r"""["']?(?P<field>data|stringData)["']?:[ \t]*(?P<inline>\{.*\})?[{\s]*$""")
_INLINE_DATA = re.compile(r""""(?:data|stringData)": ?(?P<inline>\{[^{}]*+\})""")
_INLINE_ENTRY = re.compile(r""": ?["']?(?P<value>[^\s"',{}]++)""")
_ENTRY = re.compile(r"""["']?[\w.-]++["']?:(?:[ \t]+|$)""")
_NO_VALUE = re.compile(r"""[|>][-+]?\s*$|["']?(?:\{\{|\$[{(A-Z]|<[\w -]+>|["']|\[masked)|#|\s*$""")

# host:port:database:user:password
_PGPASS_LINE = re.compile(r":(?:5432|\*):[\w*-]{1,63}:[\w*.-]{1,63}:(?P<password>\S+)")
_TABLE_HEADER = re.compile(r"""(?:[\w "-]{1,40}[,;\t]){1,40}[\w "-]{1,40}\r?\n""")


def find(text: Text) -> Iterator[range]:
    yield from _private_keys(text)
    yield from _kubernetes_secrets(text)
    yield from _table_columns(text)

    if '"kty"' in text.content:
        for part in _WEB_KEY_PART.finditer(text.content):
            yield range(*part.span("data"))

    for line in _PGPASS_LINE.finditer(text.content):
        if looks.look(line["password"][:REACH]) >= Look.WORDS:
            yield range(*line.span("password"))


def _private_keys(text: Text) -> Iterator[range]:
    content = text.content
    for begins in (_KEY_BEGINS, _PUTTY_KEY_BEGINS):
        for opening in begins.finditer(content):
            yield from _key_lines(content, opening.end())

    # A diff or an excerpt may begin in the middle of a key.
    looked_until = 0
    for closing in _KEY_ENDS.finditer(content):
        start = max(looked_until, closing.start() - _LONGEST_KEY)
        looked_until = closing.end()
        if content.find("BEGIN ", start, closing.start()) >= 0:
            continue

        for line in _WHOLE_KEY_LINE.finditer(content, start, closing.start()):
            yield range(*line.span())
            if last := _LAST_KEY_LINE.match(content, line.end()):
                yield range(*last.span("data"))


def _key_lines(content: str, position: int) -> Iterator[range]:
    """Nothing, for code that only names the markers."""
    while line := _KEY_LINE.match(content, position) or _LAST_KEY_LINE.match(content, position):
        yield range(*line.span("data"))
        position = line.end()


def _kubernetes_secrets(text: Text) -> Iterator[range]:
    content = text.content
    has_secret = "Secret" in content and _SECRET_KIND.search(content)
    if not has_secret and "stringData:" not in content:
        return

    lines = [line for line in text.lines(0, len(content)) if not line.is_blank]
    kinds = _kinds(content, lines)

    looked_until = 0
    for number, line in enumerate(lines):
        if has_secret and _SECRET_KIND.search(content, line.start, line.end):
            for inline in _INLINE_DATA.finditer(content, line.start, line.end):
                yield from _inline_values(inline)

        data = _DATA.match(content, line.start, line.end)
        if not data or number < looked_until:
            continue
        if data["field"] == "data" and kinds[number] != "Secret":
            continue

        if data["inline"]:
            yield from _inline_values(data)
        looked_until = number + 1
        while looked_until < len(lines) and lines[looked_until].indent > line.indent:
            looked_until += 1
        yield from _values_of_data(content, lines[number + 1 : looked_until])


def _kinds(content: str, lines: list[Line]) -> list[str]:
    """For each line, the `kind` of the mapping that it is a field of. That may come after it."""
    open_mappings: list[int] = []  # by the number of the first line of each
    mapping_of_line = []
    kind_of_mapping = {}
    for number, line in enumerate(lines):
        is_separator = content.startswith("--", line.start)
        starts_item = content.endswith("- ", 0, line.start) and line.indent > 1
        while open_mappings:
            indent = lines[open_mappings[-1]].indent
            if not (
                is_separator or indent > line.indent or (starts_item and indent == line.indent)
            ):
                break
            open_mappings.pop()

        if not open_mappings or lines[open_mappings[-1]].indent < line.indent:
            open_mappings.append(number)
        mapping_of_line.append(open_mappings[-1])

        if is_separator:
            open_mappings.clear()
        elif kind := _ANY_KIND.match(content, line.start, line.end):
            kind_of_mapping[open_mappings[-1]] = kind["kind"]
    return [kind_of_mapping.get(mapping, "") for mapping in mapping_of_line]


def _values_of_data(content: str, lines: list[Line]) -> Iterator[range]:
    """The keys stay. Lines below a key are the rest of its value."""
    for line in lines:
        start = line.start
        entry = _ENTRY.match(content, start, line.end)
        if entry and line.indent <= lines[0].indent:
            start = entry.end()

        written = content[start : line.end].rstrip(", \t\r")
        value = written.strip("\"'")
        if value and not _NO_VALUE.match(value):
            start += written.index(value)
            yield range(start, start + len(value))


def _inline_values(data: re.Match[str]) -> Iterator[range]:
    for entry in _INLINE_ENTRY.finditer(data.string, *data.span("inline")):
        if not _NO_VALUE.match(entry["value"]):
            yield range(*entry.span("value"))


def _table_columns(text: Text) -> Iterator[range]:
    """In text with separated values, each column whose heading names a secret."""
    content = text.content
    header = _TABLE_HEADER.match(content, 0, 5 * REACH)
    if not header:
        return

    separator = max(",;\t", key=header[0].count)
    bars = list(map(names.bar_for, header[0].split(separator)))
    if not any(bars):
        return

    for line in text.lines(header.end(), len(content)):
        start = line.start
        for bar, cell in zip(bars, content[start : line.end].split(separator), strict=False):
            value = cell.strip('" \r')
            if bar and looks.look(value[:REACH]) >= bar.bare:
                yield range(start + cell.index(value), start + cell.index(value) + len(value))
            start += len(cell) + 1
