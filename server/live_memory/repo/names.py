"""File names as the checkout knows them, as the system wants them, and as they are shown."""

import re

# Control characters, line separators, marks that turn the writing direction, and stray bytes.
_UNSAFE = re.compile(
    "[\x00-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff]"
)


def printable(name: str) -> str:
    """One line that can neither steer a terminal nor pass for a part of the prompt."""
    return _UNSAFE.sub(_escape, name)


def _escape(found: re.Match[str]) -> str:
    return found[0].encode("unicode_escape").decode()
