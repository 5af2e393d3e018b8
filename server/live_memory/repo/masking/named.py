"""Values that a name gives away: after it, near it, or in a block below it."""

import re
from collections.abc import Iterator
from dataclasses import replace

from live_memory.repo.masking import looks, names, pairs, values
from live_memory.repo.masking.looks import Look
from live_memory.repo.masking.names import Bar, Name
from live_memory.repo.masking.text import REACH, Line, Text

_CLOSERS = r"""(?:\\?["'`\]*]){0,3}+"""
# What can stand between a name and its value.
_ASSIGNS = re.compile(
    rf"""{_CLOSERS}
        (?P<type> [ \t]*+:[ \t]*+[&\w.\[\]<>|?' ]{{1,40}}?(?=[ \t]*=[ \t])
                | [ ](?:string|As[ ]String) )?
        [ \t]*+
        (?P<operator> [=!]==?|:=|=>|<-|(?:\?\??|\|\|)=|:-(?![ ])|:(?!:)|=|(?<![ ])>(?![ =]) )
        [ \t]*+""",
    re.VERBOSE,
)
# As in `--password X`, `PASSWORD 'X'`, `setPassword("X")`, `"password", "X"` and "password is X".
_FOLLOWS = re.compile(
    rf"""{_CLOSERS}(?: [ \t]++(?:(?:is|was|to|\|)[ \t]++)?(?![\w-]++=["'])
                    | [(,][ \t]*+(?=["']) | \r?\n[ \t]*+(?=') )""",
    re.VERBOSE,
)
_DECLARES = re.compile(r"\b(?:let|const|var|val|pub|private|public|readonly|def|fn|func|if)\b|\(")
_DIRECTIVE = re.compile(r"[ \t+-]*(?:(?:ENV|ARG|setx?|setenv|#define)[ \t]+(?:-\w+ )?)?")
_VARIABLE = re.compile(r"[A-Z][A-Z\d_]*=")
_LINE_ENDS = re.compile(r"""["']?[ \t]*+(?:\r?\n|\Z|#)""")

# A digit, letters that keep changing case, or consonants that make no word.
_MAY_BE_JUMBLED = re.compile(r"[0-9]|[A-Z](?<=[a-z][A-Z])[a-z]?[A-Z]|[b-df-hj-np-tv-xz]{7}")
_SQL_ROW = re.compile(r"\s*+values", re.IGNORECASE)
_LITERAL = re.compile(rf"""(["'`])(?P<value>[^\s"'`]{{{looks.SHORTEST},}}+)(?=\1)""")
# A word on its own that holds a digit, and is no commit's hash.
_MIXED_WORD = re.compile(
    r"""(?<=[\s>])(?=[^\s<]{0,39}\d)(?![\da-f]++\b)[^\s<>"'`=\[(]{8,40}+(?![^\s<])"""
)
# Not a part of an address, nor a checksum in a lock file.
_LONG_WORD = re.compile(r"(?<![\w\\+/.#-])(?<!h1:)(?!sha\d+-)[\w+/-]{20,}+=*")

_OPENS_BLOCK = re.compile(
    rf"""{_CLOSERS}(?: "\w+")?"""
    rf"""(?:[ \t]*+(?:[:=(\[{{,\\|>+-]|"{{3}}|<<[-~]?\w++)){{1,4}}[ \t]*+\r?\n"""
    r"|\r?\n(?:(?<=-password\n)|(?<=-token\n)|(?<=-key\n)|(?<=-secret\n))"  # a list of flags
)
# A line of a block that is only a value, or a key and a value.
_ENTRY = re.compile(r"""(?:["']?[\w.-]++["']?[ \t]*+[:=][ \t]++|<\w+>)?""")
_ENTRY_ENDS = re.compile(r"""["'`]?(?:</\w+>|[\s,;)\]+\\])*+(?:\Z|#|//)""")
_LONGEST_BLOCK = 8000


def find(text: Text) -> list[range]:
    finder = _Finder(text)
    for name in names.find(text):
        finder.examine(name)
    return finder.found


class _Finder:
    """Takes the names in order, and remembers how far it has looked so as not to look again."""

    def __init__(self, text: Text) -> None:
        self._text = text
        self._content = text.content
        self._hidden_until = 0
        self._nearby_until: dict[Look, int] = {}
        self._block_until: dict[Look, int] = {}
        self.found: list[range] = []

    def examine(self, name: Name) -> None:
        if name.end <= self._hidden_until:
            return

        # Most names are in ordinary code, which these quick checks let go.
        line_end = self._text.line_end(name.end)
        may_be_jumbled = _MAY_BE_JUMBLED.search(self._content, name.end, line_end)
        is_telling = name.bar.quoted < Look.JUMBLED

        if (may_be_jumbled or is_telling) and (given := self._given(name)):
            self._hidden_until = given.stop
            self.found.append(given)
            return

        if may_be_jumbled:
            self.found += self._nearby(name, line_end)
        if opening := _OPENS_BLOCK.match(self._content, name.end, line_end + 1):
            self.found += self._block(name, opening.end())
        if name.bar is not names.DOUBTFUL:
            self.found += pairs.find(self._text, name)
        if is_telling and (row := _SQL_ROW.match(self._content, line_end, line_end + REACH)):
            self.found += self._nearby(name, self._text.line_end(row.end()))

    def _given(self, name: Name) -> range | None:
        content = self._content
        assigns = _ASSIGNS.match(content, name.end, name.end + REACH)
        between = assigns or _FOLLOWS.match(content, name.end, name.end + REACH)
        is_user_in_url = content.endswith("://", 0, name.start)
        if not between or is_user_in_url:
            return None

        value = values.read(content, between.end())
        if not value or value.look is Look.ORDINARY:
            return None

        if value.look >= name.bar.in_code:
            return value.place
        bar = self._assigned_bar(name, assigns) if assigns else self._following_bar(name, value)
        return value.place if value.clears(bar) else None

    def _assigned_bar(self, name: Name, assigns: re.Match[str]) -> Bar:
        before = self._content[self._text.line_start(name.start) : name.start]
        is_member = self._content.startswith(("self.", "this."), name.start)
        if assigns["type"] or "==" in assigns["operator"] or is_member or _DECLARES.search(before):
            return replace(name.bar, bare=name.bar.in_code)

        # In NAME=value, as shells have it, a bare word is a string too.
        if _VARIABLE.fullmatch(self._content, name.start, assigns.end()):
            return replace(name.bar, bare=name.bar.quoted)
        return name.bar

    def _following_bar(self, name: Name, value: values.Value) -> Bar:
        """Without a sign between them, the next word is mostly not the name's value."""
        content = self._content
        is_flag = content.startswith("-", name.start)
        is_directive = _DIRECTIVE.fullmatch(
            content, self._text.line_start(name.start), name.start
        ) and _LINE_ENDS.match(content, value.place.stop)
        is_argument = value.is_quoted and content[name.end] in " ("

        if is_flag or is_directive or is_argument:
            return replace(name.bar, quoted=name.bar.bare)
        return replace(name.bar, quoted=max(name.bar.bare, Look.WITH_NUMBER), bare=name.bar.nearby)

    def _nearby(self, name: Name, end: int) -> Iterator[range]:
        """Whatever the syntax between them: a default, an argument, an attribute."""
        least = name.bar.nearby
        looked_until = self._nearby_until.get(least, 0)
        if end <= looked_until:
            return
        self._nearby_until[least] = end

        start = max(name.end, looked_until - REACH // 2)
        for literal in _LITERAL.finditer(self._content, start, end):
            place = range(*literal.span("value"))
            if values.look_at(self._content, place) >= least:
                yield place

        if least <= Look.JUMBLED:
            for word in _MIXED_WORD.finditer(self._content, start, end):
                value = values.read(self._content, word.start())
                if value and value.look >= Look.JUMBLED:
                    yield value.place

        if name.bar is names.SIGN_IN:
            return
        for word in _LONG_WORD.finditer(self._content, start, end):
            if looks.look(word[0]) is Look.RANDOM:
                yield self._whole_word(word)

    def _whole_word(self, word: re.Match[str]) -> range:
        """The search may have stopped in the middle of it."""
        whole = _LONG_WORD.match(self._content, word.start())
        assert whole
        self._hidden_until = whole.end()
        return range(*whole.span())

    def _block(self, name: Name, start: int) -> Iterator[range]:
        """The lines that are indented below the name: a long value, a list or a section."""
        least = name.bar.nearby
        if name.end < self._block_until.get(least, 0):
            return

        indent = self._text.indent_at(name.start)
        end = min(len(self._content), start + _LONGEST_BLOCK)
        for number, line in enumerate(self._text.lines(start, end)):
            if line.indent <= indent and number > 0:
                return
            self._block_until[least] = line.start

            value = self._value_of_entry(line)
            if value and value.look >= least:
                yield value.place

    def _value_of_entry(self, line: Line) -> values.Value | None:
        content = self._content
        if not _MAY_BE_JUMBLED.search(content, line.start, line.end):
            return None

        entry = _ENTRY.match(content, line.start, line.end)
        assert entry
        if names.is_descriptive(entry[0]):
            return None

        value = values.read(content, entry.end())
        if value and _ENTRY_ENDS.match(content, value.place.stop, line.end):
            return value
        return None
