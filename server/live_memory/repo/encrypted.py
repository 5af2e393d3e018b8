"""Files that git-crypt and its kin keep encrypted in git, and in the clear on disk."""

import re
from collections.abc import Iterable

# git-crypt, transcrypt, git-agecrypt, strongbox, sops, and the names of home-made filters.
_ENCRYPTING = re.compile(
    r"filter=(?:.*(?:crypt|cipher|secret|secure|vault|sops|strongbox|gpg|pgp|openssl).*|age)",
    re.IGNORECASE,
)
_ANY_FILTER = re.compile(r"[!-]?filter(?:=.*)?")
_LINE = re.compile(r'\s*(?:"((?:\\.|[^"\\])*)"|([^\s#]\S*))\s+(.*)')
_MACRO = "[attr]"


def encrypted_patterns(lines: Iterable[str], macros: dict[str, bool]) -> tuple[str, ...]:
    """A .gitattributes file as ignore patterns. Macros that it defines are added to `macros`."""
    patterns = []
    for line in filter(None, map(_LINE.match, lines)):
        quoted, bare, attributes = line.groups()
        is_encrypted = _verdict(attributes.split(), macros)
        if is_encrypted is None:
            continue

        pattern = bare or _unquoted(quoted)
        if pattern.startswith(_MACRO):
            macros[pattern.removeprefix(_MACRO)] = is_encrypted
        elif is_encrypted:
            patterns.append(pattern)
        else:
            patterns.append(f"!{pattern}")
    return tuple(patterns)


def _verdict(attributes: list[str], macros: dict[str, bool]) -> bool | None:
    for attribute in reversed(attributes):
        if _ANY_FILTER.fullmatch(attribute):
            return bool(_ENCRYPTING.fullmatch(attribute))
        if attribute in macros:
            return macros[attribute]
    return None


def _unquoted(text: str) -> str:
    """Git quotes as C does, with the bytes of UTF-8 in octal."""

    def unescape(escape: re.Match[bytes]) -> bytes:
        return bytes([int(escape[1], 8)]) if escape[1] else escape[2]

    data = re.sub(rb'\\(?:([0-3][0-7]{2})|(["\\]))', unescape, text.encode(errors="replace"))
    return data.decode(errors="replace")
