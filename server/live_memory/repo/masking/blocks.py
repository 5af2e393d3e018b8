"""Values on the lines below a name: indented under it, or in a section that it heads."""

import re
from collections.abc import Iterator

from live_memory.repo.masking import looks, names, values
from live_memory.repo.masking.looks import Look
from live_memory.repo.masking.names import Name
from live_memory.repo.masking.text import CLOSERS, Line, Text

_OPENS_BLOCK = re.compile(
    rf"""{CLOSERS}(?: "\w+")?"""
    rf"""(?:[ \t]*+(?:[:=(\[{{,\\|>+-]|"{{3}}|<<[-~]?\w++)){{1,4}}[ \t]*+(?:# .*)?\r?\n"""
    r"|\r?\n(?:(?<=-password\n)|(?<=-token\n)|(?<=-key\n)|(?<=-secret\n))"  # a list of flags
)
# As in `[passwords]`, in TOML and INI files.
_OPENS_SECTION = re.compile(r"\]\]?[ \t]*+(?:[#;].*)?\r?\n")
_BEFORE_SECTION = re.compile(r"(?:\d{1,7}\|)?[-+]?[ \t]*+\[\[?")

# A line of a block that is only a value, or a key and a value.
_ENTRY = re.compile(r"""(?:["']?[\w.@-]++["']?[ \t]*+(?:=>|[:=])[ \t]++|<\w+>)?""")
_SECTION_ENTRY = re.compile(r"""(?:["']?[\w.@-]++["']?[ \t]*+[:=][ \t]*+)?""")
_ENTRY_ENDS = re.compile(r"""["'`]?(?:</\w+>|[\s,;)\]+\\])*+(?:\Z|#|//)""")
_LONGEST_BLOCK = 8000


class Reader:
    """Takes the names in order, and remembers how far it has looked so as not to look again."""

    def __init__(self, text: Text) -> None:
        self._text = text
        self._content = text.content
        self._looked_until: dict[Look, int] = {}

    def below(self, name: Name, line_end: int) -> list[range]:
        content = self._content
        if name.end < self._looked_until.get(name.bar.nearby, 0):
            return []

        if opening := _OPENS_BLOCK.match(content, name.end, line_end + 1):
            return self._secrets(name, self._indented(name, opening.end()), _ENTRY)

        opening = _OPENS_SECTION.match(content, name.end, line_end + 1)
        if not opening:
            return []
        if not _BEFORE_SECTION.fullmatch(content, self._text.line_start(name.start), name.start):
            return []
        return self._secrets(name, self._section(opening.end()), _SECTION_ENTRY)

    def _indented(self, name: Name, start: int) -> Iterator[Line]:
        """A long value, a list or a mapping."""
        indent = self._text.indent_at(name.start)
        end = min(len(self._content), start + _LONGEST_BLOCK)
        for number, line in enumerate(self._text.lines(start, end)):
            goes_on = line.indent > indent or line.is_filler or line.is_comment
            if number > 0 and not goes_on:
                return
            yield line

    def _section(self, start: int) -> Iterator[Line]:
        end = min(len(self._content), start + _LONGEST_BLOCK)
        for line in self._text.lines(start, end):
            if self._content.startswith(("[", "```"), line.start):
                return
            yield line

    def _secrets(self, name: Name, lines: Iterator[Line], entry: re.Pattern[str]) -> list[range]:
        found = []
        for line in lines:
            self._looked_until[name.bar.nearby] = line.start
            if place := self._secret_of_line(name, line, entry):
                found.append(place)
        return found

    def _secret_of_line(self, name: Name, line: Line, entry: re.Pattern[str]) -> range | None:
        content = self._content
        if not looks.MAY_BE_JUMBLED.search(content, line.start, line.end):
            return None

        key = entry.match(content, line.start, line.end)
        assert key
        least = name.bar.nearby
        if names.is_descriptive(key[0]):
            if name.bar is not names.PASSWORDS:
                return None
            least = Look.WITH_YEAR  # the key may be an account's name, such as `user`

        value = values.read(content, key.end())
        if not value or not _ENTRY_ENDS.match(content, value.place.stop, line.end):
            return None
        if value.may_be_code and not value.is_quoted:
            least = max(least, Look.WITH_SYMBOL)
        return value.place if value.look >= least else None
