"""Which lines a PowerShell command showed."""

from __future__ import annotations

import os

from live_memory.boot.inbox import Pointer
from live_memory.boot.shown import matches, words
from live_memory.boot.shown.matches import line_number
from live_memory.boot.shown.words import Stage

_READERS = ("get-content", "gc", "cat", "type")
_SEARCHERS = ("select-string", "sls", "findstr", *matches.SEARCHERS)
_SELECTORS = ("select-object", "select")
# A pipeline that ends in one of these prints none of its lines.
_SINKS = ("out-file", "out-null", "set-content", "add-content", "measure-object", "measure")


def pointers(command: str, output: str, cwd: str) -> list[Pointer]:
    lowered = command.lower()
    if not output or not any(name in lowered for name in (*_READERS, *_SEARCHERS)):
        return []

    found = []
    # PowerShell takes either slash on every system.
    for pipeline in words.pipelines(command.replace("\\", os.sep), escape="`", blanks="(),"):
        last = pipeline[-1]
        if pipeline[0].program in words.MOVERS:
            cwd = words.folder_after(pipeline[0], cwd)
        elif not last.is_redirected and last.program not in _SINKS:
            found += _shown_by(pipeline, output, cwd)
    return found


def _shown_by(pipeline: list[Stage], output: str, cwd: str) -> list[Pointer]:
    first = pipeline[0]
    searches = any(stage.program in _SEARCHERS for stage in pipeline)

    if first.program in _READERS:
        files = words.files(first.arguments, cwd)
        if searches:  # the matching lines come without their numbers
            return [Pointer("grep", file, 0, 0) for file in files]
        if any(word.lower() in (".count", ".length") for word in first.arguments):
            return []
        return [_read(pipeline, file) for file in files]

    if first.program in _SEARCHERS:
        return matches.pointers(_unmarked(output), words.files(first.arguments, cwd), cwd)
    if searches or (first.program == "git" and "grep" in first.arguments):
        return matches.pointers(_unmarked(output), [], cwd)
    return []


def _read(pipeline: list[Stage], file: str) -> Pointer:
    reader = pipeline[0]
    options = list(reader.arguments)
    if len(pipeline) > 1 and pipeline[1].program in _SELECTORS:
        options += pipeline[1].arguments

    for word in options:  # `[4..9]` or `-Index (4..9)`, which count from 0
        first, dots, last = word.strip("[]").partition("..")
        if dots and first.isdigit() and line_number(last) >= line_number(first):
            return Pointer("read", file, line_number(first) + 1, line_number(last) + 1)

    total = _option(reader.arguments, "-totalcount", "-head", "-first")
    tail = _option(options, "-tail", "-last")
    if tail and total:
        return Pointer("read", file, max(1, total - tail + 1), total)
    if tail:
        return Pointer("read", file, -tail)

    skipped = _option(options, "-skip")
    taken = _option(options[len(reader.arguments) :], "-first")
    if taken:
        return Pointer("read", file, skipped + 1, skipped + taken)
    return Pointer("read", file, skipped + 1, total)


def _option(arguments: list[str], *names: str) -> int:
    """The number in `-Name 5` or `-Name:5`; 0 if there is none."""
    for word, following in zip(arguments, [*arguments[1:], ""]):
        name, _, attached = word.lower().partition(":")
        if name in names:
            return line_number(attached or following)
    return 0


def _unmarked(output: str) -> str:
    """With -Context, Select-String puts `> ` before each match."""
    return ("\n" + output).replace("\n> ", "\n")[1:]
