"""Reads what a search printed: `path:line:text`, `path:text`, or `line:text` under a heading."""

from __future__ import annotations

import os
import sys

from live_memory.boot import inbox
from live_memory.boot.inbox import Pointer

SEARCHERS = ("grep", "egrep", "fgrep", "rg", "ag", "ugrep")
# Each line costs a look at the disk.
_MAX_LINES = 200


def pointers(output: str, searched: list[str], cwd: str) -> list[Pointer]:
    """A search of one file does not print its name, so `searched` supplies it."""
    only_file = ""
    if len(searched) == 1 and os.path.isfile(locate(searched[0], cwd)):
        only_file = locate(searched[0], cwd)

    lines = output.rstrip().split("\n", _MAX_LINES)
    current = only_file
    found = []
    for line in lines[:_MAX_LINES]:
        first, colon, rest = _split(line.rstrip("\r"))
        number = line_number(first)
        if colon and number:
            if current:
                found.append(Pointer("grep", current, number, number))
        elif first and os.path.isfile(locate(first, cwd)):
            current = locate(first, cwd)
            if colon:  # a bare name is a heading, or is one of a list that showed no content
                number = _leading_number(rest)
                found.append(Pointer("grep", current, number, number))

    if output and only_file and not found:
        found.append(Pointer("grep", only_file, 0, 0))
    if len(lines) > _MAX_LINES and not only_file:
        found.append(inbox.MORE)
    return found


def line_number(text: str) -> int:
    """0 for anything that cannot be the number of a line."""
    if not (text.isascii() and text.isdigit()) or len(text) >= len(str(inbox.MAX_LINE)):
        return 0
    return int(text)


def locate(path: str, cwd: str) -> str:
    if sys.platform == "win32" and path[:1] == "/" and path[2:3] == "/":
        path = f"{path[1]}:{path[2:]}"  # Git Bash writes C:/ as /c/
    return os.path.join(cwd, path)


def _split(line: str) -> tuple[str, str, str]:
    """Like `partition` at the first colon, unless that is a drive's."""
    drive = ""
    if sys.platform == "win32" and line[:1].isalpha() and line[1:3] in (":\\", ":/"):
        drive = line[:2]
    first, colon, rest = line.removeprefix(drive).partition(":")
    return drive + first, colon, rest


def _leading_number(text: str) -> int:
    number, colon, _ = text.partition(":")
    if not colon:  # the matching line itself, which may be all digits
        return 0
    return line_number(number)
