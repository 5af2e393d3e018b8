"""The text that is being masked, and quick ways to look around in it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

# How far a finder looks to either side of a hint.
REACH = 200
# What may come before a line's content: a line number of ours, a diff's or a comment's mark, and
# the dash of a YAML list.
_MARGIN = re.compile(r"(?:\d{1,7}\|)?(?P<indent>[-+#]?[ \t]*+(?:- +)?)")
# The same for patterns that run over several lines: a line's end, and our number or a diff's mark.
LINE_MARK = r"\n(?:\d{1,7}\||[-+](?!-))"
# What may close a name: quotes, a bracket, or Markdown's stars.
CLOSERS = r"""(?:\\?["'`\]*]){0,3}+"""
# Nothing, or only what steers a template: Helm's, Jinja's or Ruby's.
_FILLER = re.compile(r"(?:\{\{.*\}\}|\{%.*%\}|<%.*%>)?\s*+(?:(?<=\} )#.*)?")


@dataclass(frozen=True)
class Line:
    start: int  # of its content
    end: int
    indent: int
    is_comment: bool
    is_filler: bool  # blank or for a template, so that its indent ends no block


class Text:
    def __init__(self, content: str) -> None:
        self.content = content
        # `str.lower` changes the length of some letters, and with it every later position.
        self.lower = content.encode("ascii", "replace").lower().decode()

    def line_start(self, place: int) -> int:
        """Or as far back as REACH."""
        limit = max(0, place - REACH)
        return max(limit, self.content.rfind("\n", limit, place) + 1)

    def line_end(self, place: int) -> int:
        """Or as far on as REACH."""
        end = self.content.find("\n", place, place + REACH)
        if end < 0:
            return min(len(self.content), place + REACH)
        return end

    def indent_at(self, place: int) -> int:
        margin = _MARGIN.match(self.content, self.line_start(place), place)
        assert margin
        return len(margin["indent"])

    def lines(self, start: int, end: int) -> Iterator[Line]:
        while start < end:
            line_end = self.content.find("\n", start, end)
            if line_end < 0:
                line_end = end

            margin = _MARGIN.match(self.content, start, line_end)
            assert margin
            indent = margin["indent"]
            is_filler = bool(_FILLER.fullmatch(self.content, margin.end(), line_end))
            yield Line(margin.end(), line_end, len(indent), indent.startswith("#"), is_filler)
            start = line_end + 1
