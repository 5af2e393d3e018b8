"""Passwords before an @: in URLs, and in the connection strings of databases."""

import re
from collections.abc import Iterator

from live_memory.repo.masking import looks
from live_memory.repo.masking.looks import Look
from live_memory.repo.masking.text import REACH, Text

_AT = re.compile(r"@(?<=[^\s\"'(]@)(?=[\w\[(/${%<])")
_WORD_BACKWARDS = re.compile(r"""[^\s"'`]*+""")

_USER_AND_PASSWORD = re.compile(r"[^/:]*:(?P<password>.+)")
# Then the @ is in the path or the query.
_PAST_THE_HOST = re.compile(r"(?:\d+|\$?\{\w+\}|\$\w+|%[sd])[/?]|.*\?\w+=")
_STANDS_FOR_ONE = re.compile(
    r"[$%#]?[{(<\[].*[})>\]]s?|\$\w+|%\w+%|%[sv]|\*+|x+|\.+"
    r"|(?:your|my|db)?[_-]?(?:pass(?:word|wd)?|pwd?|secret|token)",
    re.IGNORECASE,
)
# `user:password@tcp(host)` for Go, and `user/password@host` for Oracle.
_WITHOUT_SCHEME = re.compile(r"(?:.*?:thin:|[\w.-]+=)?[\w.-]+[:/](?P<password>.+)")
_GO_ADDRESS = ("@tcp(", "@unix(", "@(", "@/")
# A package, an image or an action, at a version.
_VERSION = re.compile(r"@(?:v?\d+(?:\.\d+){0,2}(?![\w.])|sha\d|latest|main|master|[\da-f]{40})")


def find(text: Text) -> Iterator[range]:
    content = text.content
    for at in _AT.finditer(content):
        end = at.start()
        backwards = _WORD_BACKWARDS.match(content[max(0, end - REACH) : end][::-1])
        assert backwards
        word = content[end - backwards.end() : end]

        if "://" in word:
            password = _in_url(word.rpartition("://")[2])
        else:
            password = _without_scheme(word, content[end : end + 50])
        if password:
            yield range(end - len(password), end)


def _in_url(user_part: str) -> str:
    found = _USER_AND_PASSWORD.fullmatch(user_part)
    if not found:  # a token may stand in place of the user
        is_token = "/" not in user_part and looks.look(user_part) is Look.RANDOM
        return user_part if is_token else ""

    password = found["password"]
    if _PAST_THE_HOST.match(password) or _STANDS_FOR_ONE.fullmatch(password):
        return user_part if looks.is_random(user_part.partition(":")[0]) else ""
    if "/" in password and looks.look(password) < Look.WITH_DIGIT:
        return ""
    return password if len(password) >= 3 else ""


def _without_scheme(word: str, address: str) -> str:
    found = _WITHOUT_SCHEME.fullmatch(word)
    if not found or not word.isascii() or word.startswith("mailto:") or _VERSION.match(address):
        return ""

    password = found["password"]
    if _STANDS_FOR_ONE.fullmatch(password):
        return ""

    is_certain = ":thin:" in word or (":" in word and address.startswith(_GO_ADDRESS))
    return password if is_certain or looks.look(password) >= Look.WITH_SYMBOL else ""
