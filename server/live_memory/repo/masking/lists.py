"""Splits what stands between brackets: the arguments of a call, or a row of SQL values."""

import re
from dataclasses import dataclass

from live_memory.repo.masking.text import LINE_MARK

_STRING = r"""(?:"(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+'|`[^`]*+`)"""
_OPENS = r"[(\[{]"
_CLOSES = r"[)\]}]"
_NEITHER = r"""[^()\[\]{}"'`]++"""
# Brackets may be nested three deep.
_INNERMOST = rf"{_OPENS}(?:{_NEITHER}|{_STRING})*+{_CLOSES}"
_INNER = rf"{_OPENS}(?:{_NEITHER}|{_STRING}|{_INNERMOST})*+{_CLOSES}"
_BRACKETS = rf"{_OPENS}(?:{_NEITHER}|{_STRING}|{_INNER})*+{_CLOSES}"
_COMMENT = r"(?:\#|//|--)[ ][^\n]*+|/\*[^*]*+\*/"
_ITEM = re.compile(
    rf"""(?:{LINE_MARK}|\s|{_COMMENT})*+
        (?P<item> (?:{_COMMENT}|[^,()\[\]{{}}"'`\#/-]++|[\#/-]|{_STRING}|{_BRACKETS})*+ )
        (?P<ending> [,)] )""",
    re.VERBOSE | re.DOTALL,
)


@dataclass(frozen=True)
class Items:
    places: list[range]
    end: int  # after the last item that could be read


def split(content: str, start: int, limit: int) -> Items:
    """From just after an opening bracket to the one that closes it, but not past `limit`."""
    places = []
    while item := _ITEM.match(content, start, limit):
        places.append(range(*item.span("item")))
        start = item.end()
        if item["ending"] == ")":
            break
    return Items(places, start)
