"""Masks secret-shaped values in text. No line is added or removed, so line numbers stay true."""

import re
from collections.abc import Callable, Iterator
from functools import partial

from live_memory.core.credentials import MASK, SHAPES

# Every repeat in these patterns is bounded or cannot overlap the next, since a slow match would hold up the process.
_SECRET_NAME = (
    r"(?:secret|token|passw(?:or)?d|passphrase|pwd|[_.-]pass|credentials?|"
    r"(?:api|access|private|secret|signing|encryption|account|master|auth|license|app)[_.-]?key)"
    r"(?:[_.-]?(?:key|base|value|prod|live|\d)){0,4}"
)
_ASSIGNED = re.compile(
    _SECRET_NAME
    + r"""["'\]]{0,2}(?:\s*:\s*&?[a-z]{3,6}(?=\s*=)|\s+string)?\s*(?::=|=>|[:=>]|(?<=["']),)\s*"""
    r"""(?:[bru]?(?P<quote>["'`])(?P<quoted>[^\s"'`]{8,500})(?P=quote)"""
    r"""|(?P<bare>(?:[\w+/~!@#$%^*.-]|&(?!\w{1,40}=)){8,500}+=*)(?![(\[]))""",
    re.IGNORECASE,
)
# Whatever the syntax between them, a random-looking word after such a name, or on the line below it, is its value.
_NEAR_NAME = re.compile(
    r"(?i:secret|token|passw|pwd|credential|authorization|bearer|[_-]key|apikey)|[a-z]Key"
)
_LONG_WORD = re.compile(r"(?<!\\)[A-Za-z0-9+/_-]{20,}=*")
_IN_URL = re.compile(r"://[^\s/:@]{0,100}:(?P<bare>[^\s/\"']{3,200})@(?=[\w\[])")
_IN_HEADER = re.compile(r"(?:Bearer|Basic) (?P<bare>[\w+/.~-]{16,}=*)")
_KEY_BLOCK = re.compile(
    r"-----BEGIN [A-Z0-9 ]*PRIVATE KEY[A-Z ]*-----"
    r"(?P<body>(?:(?!-----BEGIN).){0,20000}?(?=-----END)|(?:[\s\"'\\]*[\w+/=]{20,})*)",
    re.DOTALL,
)
_KEY_DATA = re.compile(r"[A-Za-z0-9+/=]{4,}")
_PLACEHOLDER = re.compile(
    r"^\$[A-Z_][A-Z_\d]*$|^\$[a-z_]+$|^%\w+%$|^<.*>$|^\[masked|^\*+$|\{.*\}|[$%]\(|^pass(word)?$|^secret$"
    r"|(?i:your[_-])|x{8}|://|^\.{0,2}/(\w+/|\*)"
)
_PIECE = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+")


def mask(text: str) -> str:
    if "PRIVATE KEY" in text:
        text = _KEY_BLOCK.sub(_mask_key, text)
    # Substring searches are many times faster than any pattern, which therefore sees only lines with its hint.
    lower = text.encode("ascii", "replace").lower().decode()
    changed: dict[tuple[int, int], str] = {}

    def apply(place: tuple[int, int], change: Callable[[str], str]) -> None:
        line = changed.get(place) or text[place[0] : place[1]]
        if (masked := change(line)) != line:
            changed[place] = masked

    for hint, change in _RULES:
        for place in _lines_with(hint, lower):
            apply(place, change)
    for start, end in sorted({place for hint in _NAME_HINTS for place in _lines_with(hint, lower)}):
        apply((start, end), _mask_named)
        if end < len(text) and _NEAR_NAME.search(text, start, end):
            below = text.find("\n", end + 1)
            apply((end + 1, below if below >= 0 else len(text)), _mask_random)
    pieces, position = [], 0
    for (start, end), line in sorted(changed.items()):
        pieces += [text[position:start], line]
        position = end
    return "".join([*pieces, text[position:]])


def _lines_with(hint: str, text: str) -> Iterator[tuple[int, int]]:
    end = 0
    while (found := text.find(hint, end)) >= 0:
        end = text.find("\n", found)
        end = len(text) if end < 0 else end
        yield text.rfind("\n", 0, found) + 1, end


def _mask_key(match: re.Match[str]) -> str:
    body = match["body"]
    if not re.search(r"[A-Za-z0-9+/]{20}", body):  # code that only names the markers
        return match[0]
    return match[0].removesuffix(body) + _KEY_DATA.sub(MASK, body)


def _mask_value(match: re.Match[str]) -> str:
    group = "bare" if match["bare"] else "quoted"
    value = match[group]
    if _PLACEHOLDER.search(value) or not (
        match.re is _IN_URL or _looks_secret(value, quoted=group == "quoted")
    ):
        return match[0]
    return (
        match.string[match.start() : match.start(group)]
        + MASK
        + match.string[match.end(group) : match.end()]
    )


def _mask_named(line: str) -> str:
    line = _ASSIGNED.sub(_mask_value, line)
    name = _NEAR_NAME.search(line)
    return line[: name.end()] + _mask_random(line[name.end() :]) if name else line


def _mask_random(text: str) -> str:
    return _LONG_WORD.sub(lambda word: MASK if _looks_random(word[0]) else word[0], text)


def _looks_random(value: str) -> bool:
    """Letters, digits and case take turns far more often than in any name."""
    pieces = _PIECE.findall(value)
    turns = len(pieces) - len(re.findall(r"[/_-]+", value))
    in_words = sum(
        len(piece) for piece in pieces if len(piece) >= 5 and re.fullmatch("[A-Z][a-z]+", piece)
    )
    return bool(re.search(r"\d", value)) and turns * 4 >= len(value) > 2 * in_words


def _looks_secret(value: str, quoted: bool) -> bool:
    """Names, words and numbers are what ordinary code assigns to a `token`."""
    if not re.search("[A-Za-z]", value) or _is_words(value):
        return False
    return (
        bool(re.search(r"\d", value))
        or (len(value) >= 20 and "." not in value)
        or (quoted and len(value) >= 12)
    )


def _is_words(value: str) -> bool:
    """Such as `settings.SECRET_KEY_V2` or `defaultToConfig2`: words, and at most a short number after each."""
    parts = re.split(r"[._/-]+", re.sub(r"^\$|\$?\d$", "", value))
    words = [re.sub(r"\d{1,3}$", "", part) for part in parts[:-1]] + parts[-1:]
    return all(
        not word or (word.isalpha() and len(_PIECE.findall(word)) * 3 <= len(word) + 2)
        for word in words
    )


_NAME_HINTS = ("secret", "token", "pass", "pwd", "credential", "key", "authorization", "bearer")
_RULES: list[tuple[str, Callable[[str], str]]] = [
    *((hint, partial(shape.sub, MASK)) for hint, shape in SHAPES.items()),
    ("://", partial(_IN_URL.sub, _mask_value)),
    *((hint, partial(_IN_HEADER.sub, _mask_value)) for hint in ("bearer ", "basic ")),
]
