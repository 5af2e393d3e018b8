"""Text that is secret as a whole: private keys, and the lines of a PostgreSQL password file."""

import re
from collections.abc import Iterator

from live_memory.repo.masking import looks
from live_memory.repo.masking.looks import Look
from live_memory.repo.masking.text import REACH, Text

_KEY_HINT = re.compile(r"P(?:RIVATE KEY|N Static key|rivate-Lines)")
_KEY_BEGINS = re.compile(
    r"BEGIN [A-Z\d ]{0,30}(?:PRIVATE KEY|OpenVPN Static key)[A-Z\d ]{0,10}-{0,5}"
)
_KEY_ENDS = re.compile(r"END [A-Z\d ]{0,30}PRIVATE KEY")
_PUTTY_KEY_BEGINS = re.compile(r"Private-Lines: \d+")
# Between the lines of a key there may be quotes, escapes, a diff's marks, comments and headers.
_KEY_GAP = (
    r"""(?:\\[nr]|\n\d+\||(?:Proc-Type|DEK-Info|Version|Comment): [^\n\\]{0,100}"""
    r"""|[\s"'`\\,.#*>;()]|[-+/](?![\w+/])|(?<=\n)[-+]){0,200}+"""
)
_KEY_LINE = re.compile(rf"{_KEY_GAP}(?P<data>[A-Za-z\d+/=]{{16,}}+)")
_LAST_KEY_LINE = re.compile(
    rf"{_KEY_GAP}(?P<data>(?!END)[A-Za-z\d+/=]++)(?={_KEY_GAP}(?:-?END|=|Private-MAC))"
)
_WHOLE_KEY_LINE = re.compile(r"[A-Za-z\d+/]{40,}+={0,2}")
_LONGEST_KEY = 20_000
_WEB_KEY_PART = re.compile(r""""(?:d|p|q|dp|dq|qi|k)": ?"(?P<data>[\w-]{16,}+)""")

# host:port:database:user:password
_PGPASS_LINE = re.compile(r":(?:5432|\*):[\w*-]{1,63}:[\w*.-]{1,63}:(?P<password>\S+)")


def find(text: Text) -> Iterator[range]:
    yield from _private_keys(text)

    if '"kty"' in text.content:
        for part in _WEB_KEY_PART.finditer(text.content):
            yield range(*part.span("data"))

    for line in _PGPASS_LINE.finditer(text.content):
        if looks.look(line["password"][:REACH]) >= Look.WORDS:
            yield range(*line.span("password"))


def _private_keys(text: Text) -> Iterator[range]:
    content = text.content
    if not _KEY_HINT.search(content):
        return

    for begins in (_KEY_BEGINS, _PUTTY_KEY_BEGINS):
        for opening in begins.finditer(content):
            yield from _key_lines(content, opening.end())

    # A diff or an excerpt may begin in the middle of a key.
    looked_until = 0
    for closing in _KEY_ENDS.finditer(content):
        start = max(looked_until, closing.start() - _LONGEST_KEY)
        looked_until = closing.end()
        if content.find("BEGIN ", start, closing.start()) >= 0:
            continue

        for line in _WHOLE_KEY_LINE.finditer(content, start, closing.start()):
            yield range(*line.span())
            if last := _LAST_KEY_LINE.match(content, line.end()):
                yield range(*last.span("data"))


def _key_lines(content: str, position: int) -> Iterator[range]:
    """Nothing, for code that only names the markers."""
    while line := _KEY_LINE.match(content, position) or _LAST_KEY_LINE.match(content, position):
        yield range(*line.span("data"))
        position = line.end()
