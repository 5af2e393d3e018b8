"""Finds the names that a line quotes as code, alone or within a snippet."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from live_memory.answer.citations import platform

# A name, also as a call, a declaration or an assignment.
_ALONE = re.compile(
    r"""`(?:(?:def|class|func|fn|function|struct|interface)\ |[@$])?
    (?P<name>(?:\(\*\w++\)|[^\W\d]\w*+)(?:(?:\.|::|\#|->)[^\W\d]\w*+)*+|[0-9a-f]{7,40})
    [!?]?(?:\([^`\n]{0,200}\)|\ =\ [^`\n]{1,80})?`""",
    re.VERBOSE,
)
_LINE = re.compile(r"L\d+")
_SNIPPET = re.compile(r"`([^`]*+)`")
_IN_SNIPPET = re.compile(
    r"""(?P<keyword>\b(?:await|new|raise|throw|def|class|func|fn|function|extends)\ |(?<!\w)<)?
    (?<![\w$])(?P<name>[^\W\d]\w*+(?:(?:\.|::|->)[^\W\d]\w*+)*+)(?P<bracket>[(\[<])?""",
    re.VERBOSE,
)
_CODE_STYLE = re.compile(r"[^\W_]_[^\W_]|[a-z][A-Z]")


@dataclass(frozen=True)
class Quoted:
    start: int  # of all that stands between the backticks
    end: int
    name: str
    is_alone: bool


def names_in(line: str) -> Iterator[Quoted]:
    for found in _ALONE.finditer(line):
        if not _LINE.fullmatch(found["name"]):
            yield Quoted(found.start() + 1, found.end() - 1, found["name"], is_alone=True)

    for snippet in _SNIPPET.finditer(line):
        alone = _ALONE.fullmatch(snippet[0])
        for name in _relied_on(snippet[0], alone.end("name") if alone else 0):
            yield Quoted(snippet.start(1), snippet.end(1), name, is_alone=False)


def _relied_on(snippet: str, start: int) -> Iterator[str]:
    """What it calls or declares. Its variables, and short words such as `f(x)`, may be examples."""
    for found in _IN_SNIPPET.finditer(snippet, start):
        parts = re.findall(r"\w+", found["name"])
        if len(parts) > 1 and platform.is_namespace(parts[0]):
            continue

        has_a_role = found["keyword"] or found["bracket"]
        is_plainly_a_call = found["keyword"] and found["bracket"] == "("
        if is_plainly_a_call or (has_a_role and _CODE_STYLE.search(parts[-1])):
            yield parts[-1]
