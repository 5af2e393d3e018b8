"""Tags likely definitions without a grammar: by their first line, and by indentation."""

import functools
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from live_memory.core.span import Span
from live_memory.index.parsing.definitions import Role, Tag
from live_memory.index.parsing.families import Family, family_for
from live_memory.index.parsing.grammars import extension_of
from live_memory.index.parsing.kinds import may_be_code

_MAX_HEADER = 200  # characters that are matched, which bounds the work of every pattern
_MAX_INDENT = 80

_ABOVE = re.compile(r"//|/\*|\*|#(?!!|define|include|if|endif)|--|;|%|@(?!end|@)|\[\w.*\]$|\(\*")
_STILL_OPEN = re.compile(r"[{)|]|(?i:begin|where)\b|\}.*[({]$|\]\)|(?:public|private|protected):")
_CLOSES = re.compile(r"[}\]]|@end|(?i:end(?:ef|function|macro|module|task)?)\b")
_DOLLAR_QUOTE = re.compile(r"\$\w*\$")


@dataclass(frozen=True, slots=True)
class _Line:
    number: int
    indent: int
    text: str  # stripped


def tags(path: str, lines: Sequence[str]) -> list[Tag]:
    extension = extension_of(path, lines)
    if not may_be_code(extension):
        return []

    family = family_for(extension)
    code = _non_blank(lines)
    found: list[Tag] = []
    around: list[Tag] = []
    for index, line in enumerate(code):
        while around and around[-1].span.end < line.number:
            around.pop()
        header = _header(family, line, around[-1].role if around else None)
        if header is None:
            continue

        last = _last_statement(code, index, family) if family.closer else _last_line(code, index)
        span = Span(_first_line(code, index, found), last.number)
        end = (last.number - 1, len(lines[last.number - 1].encode(errors="replace")))
        if family.clauses and found and found[-1].name == header.name:
            found[-1] = replace(found[-1], span=Span(found[-1].span.start, span.end), end=end)
        else:
            found.append(replace(header, span=span, end=end))
        around.append(found[-1])
    return found


def _non_blank(lines: Sequence[str]) -> list[_Line]:
    code = []
    for number, line in enumerate(lines, 1):
        if text := line.strip():
            code.append(_Line(number, len(line) - len(line.lstrip()), text))
    return code


@functools.cache
def _compiled(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern)


def _header(family: Family, line: _Line, inside: Role | None = None) -> Tag | None:
    """A tag for this line alone."""
    if line.indent > _MAX_INDENT:
        return None

    for rule in family.rules:
        if rule.outermost and line.indent:
            continue
        if rule.in_type and inside is not Role.TYPE:
            continue
        if match := _compiled(rule.pattern).match(line.text, 0, _MAX_HEADER):
            name = re.sub("::?", ".", match["name"]).strip(".")
            start = (line.number - 1, line.indent)
            return Tag(name, rule.role, Span(line.number, line.number), line.number, start, start)
    return None


def _first_line(code: Sequence[_Line], index: int, earlier: Sequence[Tag]) -> int:
    """Of the comments and annotations just above."""
    floor = earlier[-1].line if earlier else 0
    first = code[index].number
    while index > 0 and code[index - 1].number == first - 1 > floor:
        if not _ABOVE.match(code[index - 1].text):
            break
        index -= 1
        first -= 1
    return first


def _last_line(code: Sequence[_Line], index: int) -> _Line:
    """A block holds what is indented further than its first line, and its closing bracket."""
    header = last = code[index]
    for position in range(index + 1, len(code)):
        line = code[position]
        if line.indent < header.indent:
            break
        if line.indent == header.indent and not _STILL_OPEN.match(line.text):
            return line if _CLOSES.match(line.text) else last
        last = line
    return last


def _last_statement(code: Sequence[_Line], index: int, family: Family) -> _Line:
    """SQL is often not indented. A statement ends at a semicolon that is outside its body."""
    header = last = code[index]
    quotes = 0
    for position in range(index, len(code)):
        line = code[position]
        if line is not header and _header(family, line):
            break

        last = line
        quotes += len(_DOLLAR_QUOTE.findall(line.text))
        is_outside = quotes % 2 == 0 and line.indent <= header.indent
        if is_outside and _compiled(family.closer).match(line.text):
            break
    return last
