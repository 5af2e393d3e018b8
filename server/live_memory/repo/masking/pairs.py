"""Values that stand apart from their name: in a field beside it, or before it in a comparison."""

import re
from collections.abc import Iterator

from live_memory.repo.masking import looks, values
from live_memory.repo.masking.names import Name
from live_memory.repo.masking.text import REACH, Text

# As in `name: DB_PASSWORD`, whose value is in another field.
_LABEL = re.compile(
    r"""(?:name|key|\bid|variable|param|env)["']?[ \t]*[:=> ][ \t]*["']?\Z""", re.IGNORECASE
)
_LABEL_ENDINGS = tuple(" \t\"'>=:")
_VALUE_FIELD = re.compile(
    r"""(?:value|default|\bval|content)["']?[ \t]*+[:=>][ \t]*+|<string>""", re.IGNORECASE
)
# As in `<entry key="password">X`.
_ELEMENT_TEXT = re.compile(r"""["']>(?![\s<])""")
_CLOSING_TAG = re.compile(r"</[\w:-]+>")
_ANOTHER_NAME = re.compile(r"""(?:\bname|key)["']?[ \t]*+[:=>]""", re.IGNORECASE)
_ITEM_ENDS = re.compile(r"\n[+ \t]*+- |\}|/>|\n\r?\n")

_COMPARISONS = ("== ", "!= ", "==", "equals(")
_COMPARED = re.compile(r"""(["'])(?P<value>[^\s"']++)\1(?: ?[=!]==? ?|\.equals\()\Z""")


def find(text: Text, name: Name) -> Iterator[range]:
    content = text.content
    if content.endswith(_COMPARISONS, 0, name.start):
        compared = _COMPARED.search(content, text.line_start(name.start), name.start)
        if compared and looks.look(compared["value"]) >= name.bar.nearby:
            yield range(*compared.span("value"))

    if not content.endswith(_LABEL_ENDINGS, 0, name.start):
        return
    if not _LABEL.search(content, max(0, name.start - 16), name.start):
        return

    field = _field_after(content, name) or _field_before(text, name)
    if not field:
        return

    value = values.read(content, field.end())
    if value and value.clears(name.bar):
        yield value.place


def _field_after(content: str, name: Name) -> re.Match[str] | None:
    field = _ELEMENT_TEXT.match(content, name.end)
    field = field or _VALUE_FIELD.search(content, name.end, name.end + REACH)
    if not field:
        return None

    between = _CLOSING_TAG.sub("", content[name.end : field.start()])
    if _ITEM_ENDS.search(between) or _ANOTHER_NAME.search(between):
        return None
    return field


def _field_before(text: Text, name: Name) -> re.Match[str] | None:
    """On the same line or the one above."""
    line_start = text.line_start(name.start)
    start = text.line_start(max(0, line_start - 1))
    fields = list(_VALUE_FIELD.finditer(text.content, start, name.start))

    if not fields or _ITEM_ENDS.search(text.content, fields[-1].end(), name.start):
        return None
    return fields[-1]
