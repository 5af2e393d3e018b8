"""The data of a Kubernetes Secret, whatever its keys are called."""

import re
from collections.abc import Iterator

from live_memory.repo.masking import values
from live_memory.repo.masking.looks import Look
from live_memory.repo.masking.text import Line, Text

# From a capital, a pattern is quicker to search for than a plain word.
_HINT = re.compile("Secret")
_STRING_DATA = re.compile("Data:(?<=stringData:)")
_SECRET_KIND = re.compile(r"""\bkind["']?: *["']?Secret["']?[ \t\r]*(?:$|[,#}])""", re.MULTILINE)
_ANY_KIND = re.compile(r"""["']?kind["']?: *["']?(?P<kind>\w+)""")
_DATA = re.compile(
    r"""["']?(?P<field>data|stringData)["']?[ ]?:[ \t]*+(?:[&!]\S++[ \t]*+)?
        (?: \{\{.* | (?P<inline>\{.*\})? [{\s]*+ (?:\#.*)? )$""",
    re.VERBOSE,
)
_INLINE_DATA = re.compile(r""""(?:data|stringData)": ?(?P<inline>\{[^{}]*+\})""")
_INLINE_ENTRY = re.compile(r""": ?["']?(?P<value>[^\s"',{}]++)""")
_ENTRY = re.compile(r"""["']?(?:[\w.-]|\{\{[^{}]*+\}\})++["']?:(?:[ \t]+|$)""")
_NO_VALUE = re.compile(r"""[|>][-+]?\s*$|["']?(?:\{\{|\$[{(A-Z]|<[\w -]+>|["']|\[masked)|#|\s*$""")
# As in `{{ "x" | b64enc }}` and `{{ .Values.password | default "x" }}`.
_TEMPLATE_STRING = re.compile(r"""(?:\{\{-?|default|b64enc) *+(?=")""")


def find(text: Text) -> Iterator[range]:
    content = text.content
    has_secret = _HINT.search(content) and _SECRET_KIND.search(content)
    if not has_secret and not _STRING_DATA.search(content):
        return

    lines = list(_yaml_lines(text))
    yield from _secrets(content, [line for line in lines if not line.is_comment])
    # A whole Secret may be commented out, or only some of its entries.
    if any(line.is_comment for line in lines):
        yield from _secrets(content, _with_commented_entries(content, lines))


def _yaml_lines(text: Text) -> Iterator[Line]:
    """Without those of a template, one of whose actions or comments may run over several."""
    content = text.content
    in_action = False
    for line in text.lines(0, len(content)):
        closes = content.find("}}", line.start, line.end) >= 0
        if in_action or (content.startswith("{{", line.start) and not closes):
            in_action = not closes
        elif not line.is_filler:
            yield line


def _with_commented_entries(content: str, lines: list[Line]) -> list[Line]:
    kept = []
    for line in lines:
        if not line.is_comment or _ENTRY.match(content, line.start, line.end):
            kept.append(line)
    return kept


def _secrets(content: str, lines: list[Line]) -> Iterator[range]:
    kinds = _kinds(content, lines)

    looked_until = 0
    for number, line in enumerate(lines):
        if _SECRET_KIND.search(content, line.start, line.end):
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
        elif value.startswith("{{"):
            yield from _template_strings(content, start, line.end)


def _template_strings(content: str, start: int, end: int) -> Iterator[range]:
    for before in _TEMPLATE_STRING.finditer(content, start, end):
        value = values.read_quoted(content, before.end())
        if value and value.look >= Look.WORDS:
            yield value.place


def _inline_values(data: re.Match[str]) -> Iterator[range]:
    for entry in _INLINE_ENTRY.finditer(data.string, *data.span("inline")):
        if not _NO_VALUE.match(entry["value"]):
            yield range(*entry.span("value"))
