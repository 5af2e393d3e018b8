"""Values that a name gives away: after it, near it, or in a block below it."""

import re
from collections.abc import Iterator
from dataclasses import replace

from live_memory.repo.masking import blocks, calls, code, looks, names, pairs, values
from live_memory.repo.masking.looks import Look
from live_memory.repo.masking.names import Bar, Name
from live_memory.repo.masking.text import CLOSERS, REACH, Text

# What can stand between a name and its value.
_ASSIGNS = re.compile(
    rf"""{CLOSERS}
        (?P<type> [ \t]*+:[ \t]*+[&\w.\[\]<>|?' ]{{1,40}}?(?=[ \t]*=[ \t])
                | [ ](?:string|As[ ]String) )?
        [ \t]*+
        (?P<operator> [=!]==?|:=|=>|<-|(?:\?\??|\|\|)=|:-(?![ ])|:(?!:)|=|(?<![ ])>(?![ =]) )
        [ \t]*+""",
    re.VERBOSE,
)
# As in `--password X`, `PASSWORD 'X'`, `setPassword("X")`, `"password", "X"` and "password is X".
_FOLLOWS = re.compile(
    rf"""{CLOSERS}(?: [ \t]++(?:(?:is|was|to|\|)[ \t]++)?(?![\w-]++=["'{{<])
                    | [(,][ \t]*+(?=["']) | \r?\n[ \t]*+(?=') )""",
    re.VERBOSE,
)
_DECLARES = re.compile(r"\b(?:let|const|var|val|pub|private|public|readonly|def|fn|func|if)\b|\(")
_DIRECTIVE = re.compile(
    r"""[ \t+-]*+
        (?P<keyword> (?:ENV|ARG|setx?|(?i:setenv)|\#define|\w+_param|\w+_header|\w*Header[ ]set)
                     [ \t]++(?:-\w+[ ])?\$? )?""",
    re.VERBOSE,
)
# The name is a field of a connection string or of a query, or is in `${name:fallback}`.
_IN_DATA = re.compile(r"(?<=\$\{)[\w.-]++:|(?<=[\w/][,;&?])[\w.-]++=(?!=|[a-z]++\d[,)])")
_VARIABLE = re.compile(r"[A-Z][A-Z\d_]*=")
_LINE_ENDS = re.compile(r"""["']?(?P<semicolon>;)?[ \t]*+(?:\r?\n|\Z|#)""")

_LITERAL = re.compile(rf"""(["'`])(?P<value>[^\s"'`]{{{looks.SHORTEST},}}+)(?=\1)""")
# A word on its own that holds a digit, and is no commit's hash.
_MIXED_WORD = re.compile(
    r"""(?<=[\s>])(?=[^\s<]{0,39}\d)(?![\da-f]++\b)[^\s<>"'`=\[(]{8,40}+(?![^\s<])"""
)
# Not a part of an address, nor a checksum in a lock file.
_LONG_WORD = re.compile(r"(?<![\w\\+/.#-])(?<!h1:)(?!sha\d+-)[\w+/-]{20,}+=*")


def find(text: Text, secret_names: list[Name]) -> list[range]:
    finder = _Finder(text)
    for name in secret_names:
        finder.examine(name)
    return [place for place in finder.found if not code.is_code(text, place)]


class _Finder:
    """Takes the names in order, and remembers how far it has looked so as not to look again."""

    def __init__(self, text: Text) -> None:
        self._text = text
        self._content = text.content
        self._hidden_until = 0
        self._nearby_until: dict[Look, int] = {}
        self._blocks = blocks.Reader(text)
        self.found: list[range] = []

    def examine(self, name: Name) -> None:
        if name.end <= self._hidden_until:
            return

        # Most names are in ordinary code, which these quick checks let go.
        line_end = self._text.line_end(name.end)
        may_be_jumbled = looks.MAY_BE_JUMBLED.search(self._content, name.end, line_end)
        is_telling = name.bar.quoted <= Look.WITH_NUMBER

        if (may_be_jumbled or is_telling) and (given := self._given(name)):
            self._hidden_until = given.stop
            self.found.append(given)
            return

        if may_be_jumbled:
            self.found += self._nearby(name, line_end)
        self.found += self._blocks.below(name, line_end)
        if name.bar is not names.DOUBTFUL:
            self.found += pairs.find(self._text, name)
            self.found += calls.arguments(self._content, name)
        if is_telling:
            self.found += calls.returned(self._content, name)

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
        if value.look >= name.bar.bare and _IN_DATA.match(content, name.start, between.end()):
            return value.place
        if not assigns and self._is_directive(name, value):
            return value.place if value.look >= name.bar.bare else None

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

    def _is_directive(self, name: Name, value: values.Value) -> bool:
        """Whether the line holds no more than the name and its value, perhaps after a keyword."""
        before = _DIRECTIVE.fullmatch(self._content, self._text.line_start(name.start), name.start)
        after = _LINE_ENDS.match(self._content, value.place.stop)
        if not before or not after:
            return False
        return bool(before["keyword"] or value.is_quoted or not after["semicolon"])

    def _following_bar(self, name: Name, value: values.Value) -> Bar:
        """Without a sign between them, the next word is mostly not the name's value."""
        content = self._content
        is_flag = content.startswith("-", name.start)
        is_argument = value.is_quoted and content[name.end] in " ("

        if is_flag or is_argument:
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
                if value and value.look >= Look.WITH_SYMBOL:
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
