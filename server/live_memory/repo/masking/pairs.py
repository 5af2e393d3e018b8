"""Values that stand apart from their name: in a field beside it, or before it in a comparison."""

import itertools
import re
import string
from collections.abc import Iterator

from live_memory.repo.masking import looks, values
from live_memory.repo.masking.names import Name
from live_memory.repo.masking.text import REACH, Text

# As in `name: DB_PASSWORD`, whose value is in another field.
_LABELS = ("name", "key", "variable", "param", "env", " id", '"id')
_LABEL_SIGNS = " \t\"'>=:"
_LABEL_ENDINGS = (*_LABEL_SIGNS, "/")
# What comes before the last part of a name such as `/prod/db/password`.
_PATH_CHARACTERS = string.ascii_letters + string.digits + "/_.-${}"
_VALUE_FIELD = re.compile(
    r"""(?:value|default|\bval|content)["']?[ \t]*+[:=>][ \t]*+|<string>|--value[ ]""",
    re.IGNORECASE,
)
# As in `<entry key="password">X`.
_ELEMENT_TEXT = re.compile(r"""["']>(?![\s<])""")
_CLOSING_TAG = re.compile(r"</[\w:-]+>")
_ANOTHER_NAME = re.compile(r"""(?:\bname|key)["']?[ \t]*+[:=>]""", re.IGNORECASE)
_ITEM_ENDS = re.compile(r"\n[+ \t]*+- |\}|/>|\n\r?\n")
_OPENS_FIELDS = re.compile(r"""["']?[ ]?\{[ \t]*+(?:\#|//|\r?\n)""")
_MOST_FIELD_LINES = 40
_LONGEST_FIELDS = 3000

_COMPARISONS = ("== ", "!= ", "==", "equals(")
_COMPARED = re.compile(r"""(["'])(?P<value>[^\s"']++)\1(?: ?[=!]==? ?|\.equals\()\Z""")


def find(text: Text, name: Name) -> Iterator[range]:
    content = text.content
    if content.endswith(_COMPARISONS, 0, name.start):
        compared = _COMPARED.search(content, text.line_start(name.start), name.start)
        if compared and looks.look(compared["value"]) >= name.bar.nearby:
            yield range(*compared.span("value"))

    if not _has_label(text, name):
        return

    beside = _field_after(content, name) or _field_before(text, name)
    for field in (beside, _field_below(text, name)):
        value = values.read(content, field.end()) if field else None
        if value and value.clears(name.bar):
            yield value.place


def _has_label(text: Text, name: Name) -> bool:
    if not text.content.endswith(_LABEL_ENDINGS, 0, name.start):
        return False

    before = text.lower[text.line_start(name.start) : name.start]
    if before.endswith("/"):
        before = before.rstrip(_PATH_CHARACTERS)
    return f" {before}".rstrip(_LABEL_SIGNS).endswith(_LABELS)


def _field_after(content: str, name: Name) -> re.Match[str] | None:
    field = _ELEMENT_TEXT.match(content, name.end)
    field = field or _VALUE_FIELD.search(content, name.end, name.end + REACH)
    if not field:
        return None

    between = _CLOSING_TAG.sub("", content[name.end : field.start()])
    if _ITEM_ENDS.search(between) or _ANOTHER_NAME.search(between):
        return None
    return field


def _field_below(text: Text, name: Name) -> re.Match[str] | None:
    """By indent, so past blank lines, comments, long descriptions and inner blocks."""
    content = text.content
    start = text.line_end(name.end) + 1
    lines = text.lines(start, min(len(content), start + _LONGEST_FIELDS))
    indent = text.indent_at(name.start)
    opens_block = _OPENS_FIELDS.match(content, name.end)

    field_indent = None if opens_block else indent
    for line in itertools.islice(lines, _MOST_FIELD_LINES):
        if line.is_filler or line.is_comment:
            continue
        if opens_block and line.indent <= indent and not content.startswith("}", line.start):
            continue  # the text of a heredoc

        if field_indent is None:
            field_indent = max(line.indent, indent + 1)
        if line.indent > field_indent:
            continue
        if line.indent < field_indent or content.endswith("- ", 0, line.start):
            return None

        field_start = line.start
        if content.startswith(('"', "'"), field_start):
            field_start += 1
        if _ANOTHER_NAME.match(content, field_start):
            return None
        if field := _VALUE_FIELD.match(content, field_start):
            return field
    return None


def _field_before(text: Text, name: Name) -> re.Match[str] | None:
    """On the same line or the one above."""
    line_start = text.line_start(name.start)
    start = text.line_start(max(0, line_start - 1))
    fields = list(_VALUE_FIELD.finditer(text.content, start, name.start))

    if not fields or _ITEM_ENDS.search(text.content, fields[-1].end(), name.start):
        return None
    return fields[-1]
