"""Tells the places in a code block from the other people's files that code and output name."""

import re

from live_memory.answer.citations.files import FileName, Files

_NEAR_CHARS = 80

# Around the name that labels a block or a row of it, as in "# src/a.py:12".
_LABEL_OPENS = re.compile(r"""(?:\s*```\w*|[^\w'"]*+(?i:file|path)?)(?:[^\w'"]*+| \w+=")""")
_LABEL_ENDS = re.compile(r"[\dL:#, ()*/>–-]*+$")
# In a diagram or a comment.
_LEADS_TO = re.compile(r"(?:[→─]|[-=]>|\s[(#]|//) ?$")


def places_among(
    line: str, names: list[FileName], with_lines: set[FileName], files: Files
) -> list[FileName]:
    """The real files, and the unknown ones that are given as a place in this checkout."""
    places = []
    for name in names:
        is_ours = files.is_in_own_folder(name.written)
        opens_the_line = name is names[0] and _LABEL_OPENS.fullmatch(line, 0, name.start)
        is_a_label = opens_the_line and _LABEL_ENDS.match(line, name.end)
        is_led_to = _LEADS_TO.search(line, max(0, name.start - _NEAR_CHARS), name.start)
        is_pointed_at = name in with_lines or opens_the_line or is_led_to
        if name.paths or is_a_label or (is_ours and is_pointed_at):
            places.append(name)
    return places
