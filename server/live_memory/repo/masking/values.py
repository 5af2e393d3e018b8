"""Reads the value that starts at a place, in whatever syntax, and judges it."""

import functools
import re
from dataclasses import dataclass

from live_memory.repo.masking import looks
from live_memory.repo.masking.looks import Look
from live_memory.repo.masking.names import Bar
from live_memory.repo.masking.text import REACH

_QUOTED = re.compile(
    r"""(?:[bruRLNE@]|u8)?
        (?: \\"(?P<escaped>[^"\n]*?)\\"
          | "{3}(?P<triple>[^"\n]++)"{3}
          | "(?P<double>(?:[^"\\\n]|\\.)*+)"
          | '(?P<single>(?:[^'\\\n]|\\.|'')*+)'
          | `(?P<back>[^`\n]*+)`
          | <!\[CDATA\[(?P<data>(?:[^\s\]<]|<(?!!\[))*+)\]\]> )""",
    re.VERBOSE,
)
_BARE = re.compile(r"\S+")
_LONGEST_BARE = 20_000
# Where the text around a bare value goes on: at the next field, or the end of a tag or a string.
_NEXT_FIELD = re.compile(
    r"""[;,][A-Za-z_][A-Za-z_.-]++[=:]|&[A-Za-z_]++=|;[A-Z][a-z]+$|,["']|</|\\[nr"]"""
    r"""|["'`](?![^\s,;:.)\]}/>])"""
)
_OPENERS = {")": "(", "]": "[", "}": "{", ">": "<"}
# In `${NAME:-fallback}`, only the fallback can be a secret.
_FALLBACK = re.compile(r"\$\{[\w.-]+:[-=]?(?P<fallback>[^{}]+)\}")
# What may come before a value: HTTP's name for its kind, or a YAML tag or anchor.
_SCHEME = re.compile(r"(?:bearer|basic|token|bot|api-?key|!!\w+|&\w+) +(?=[^\s{=])", re.IGNORECASE)

_NAME_CHAIN = r"[$@&*!:]{0,2}[A-Za-z_][\w$]*+(?:(?:\??\.|::|->)[$#]?\w++)"
_EXPRESSION = re.compile(rf"{_NAME_CHAIN}*+!?[(\[<{{]|{_NAME_CHAIN}++[!?]?$|[(\[{{<&*/\\]")
# Such as `Token2022Program`, and `Neo4jToken`, which moreover says what it is.
_NAME_WITH_NUMBER = re.compile(r"[A-Za-z]++\d++(?:[A-Z][a-z]{2,}+)++")
_NAMED_THING = re.compile(
    r"[A-Za-z]++\d++j?_?(?:[A-Z][a-z]{2,}+)*?"
    r"(?i:token|key|secret|password|credentials?|hash|client|type|string|config)"
)
# Such as `a1b.PageToken`, `a1b.pageToken`, `a1b.page_token`, `a1b.PAGE_TOKEN` and `a1b.token`.
_NAMED_MEMBER = re.compile(
    r"""(?:\.|::|->)
        (?: (?:[a-z]{2,}+)?(?:[A-Z][a-z]{2,}+)++ | [a-z]++(?:_[a-z]++)++ | [A-Z]++(?:_[A-Z]++)++
          | password | secret | token | key ) [{!]?$""",
    re.VERBOSE,
)
# An operator, which is neither a command's next option nor the end of a table's row.
_CODE_FOLLOWS = re.compile(
    r"[,;)]|[ \t]+(?:[=&?+*{,)]|[-/](?![-A-Za-z])|\|(?![ \r]*(?:\n|\Z))|(?:if|or|and|as)\b)"
)


@dataclass(frozen=True)
class Value:
    place: range
    look: Look
    is_quoted: bool
    may_be_code: bool = False

    def clears(self, bar: Bar) -> bool:
        if self.is_quoted:
            return self.look >= bar.quoted
        if self.may_be_code:
            return self.look >= bar.in_code
        return self.look >= bar.bare


def read(content: str, start: int) -> Value | None:
    if quoted := read_quoted(content, start):
        return quoted

    if scheme := _SCHEME.match(content, start, start + REACH):
        start = scheme.end()
    bare = _BARE.match(content, start, start + REACH)
    if not bare:
        return None

    word = _trimmed(bare[0])
    place = _secret_part(content, range(start, start + len(word)))
    look = _look_of_bare(content[place.start : place.stop])

    # Only the start of a long value is judged, but all of it is hidden.
    if look >= Look.JUMBLED and len(bare[0]) == REACH and len(word) > REACH - 4:
        place = range(start, _end_of_long_value(content, start))

    may_be_code = bool(_CODE_FOLLOWS.match(content, place.stop, place.stop + REACH))
    return Value(place, look, is_quoted=False, may_be_code=may_be_code)


def read_quoted(content: str, start: int) -> Value | None:
    quoted = _QUOTED.match(content, start)
    if not quoted:
        return None

    assert quoted.lastgroup
    place = _secret_part(content, range(*quoted.span(quoted.lastgroup)))
    return Value(place, look_at(content, place), is_quoted=True)


def look_at(content: str, place: range) -> Look:
    return looks.look(content[place.start : min(place.stop, place.start + REACH)])


def _secret_part(content: str, place: range) -> range:
    if fallback := _FALLBACK.fullmatch(content, place.start, place.stop):
        return range(*fallback.span("fallback"))
    if scheme := _SCHEME.match(content, place.start, place.stop):
        return range(scheme.end(), place.stop)
    return place


@functools.lru_cache(maxsize=1024)
def _trimmed(word: str) -> str:
    """Without the punctuation of the text around it."""
    if next_field := _NEXT_FIELD.search(word):
        word = word[: next_field.start()]

    while word:
        last = word[-1]
        is_unopened = last in _OPENERS and word.count(last) > word.count(_OPENERS[last])
        if last not in ",;.:\\" and not is_unopened:
            break
        word = word[:-1]
    return word


@functools.lru_cache(maxsize=1024)
def _look_of_bare(word: str) -> Look:
    if _NAMED_THING.fullmatch(word):
        return Look.ORDINARY
    if _NAME_WITH_NUMBER.fullmatch(word):
        return min(looks.look(word), Look.WITH_DIGIT)
    if not _EXPRESSION.match(word):
        return looks.look(word)
    if _NAMED_MEMBER.search(word):
        return Look.ORDINARY

    # A string inside an expression is judged by itself, as one that is near the name.
    if '"' in word or "'" in word or not looks.has_jumbled_word(word):
        return Look.ORDINARY
    return looks.look(word)


def _end_of_long_value(content: str, start: int) -> int:
    whole = _BARE.match(content, start, start + _LONGEST_BARE)
    assert whole
    return whole.end()
