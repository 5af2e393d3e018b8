"""Which lines a Bash command showed."""

from __future__ import annotations

import os

from live_memory.boot.inbox import Pointer
from live_memory.boot.shown import matches, words
from live_memory.boot.shown.matches import SEARCHERS, line_number
from live_memory.boot.shown.words import Stage

_WHOLE = ("cat", "bat", "nl", "less", "more")
_VIEWERS = (*_WHOLE, *SEARCHERS, "sed", "head", "tail")


def pointers(command: str, output: str, cwd: str) -> list[Pointer]:
    if not output or not any(name in command for name in _VIEWERS):
        return []
    before_here_document = command.partition("<<")[0]

    found = []
    for pipeline in words.pipelines(before_here_document, escape="\\"):
        if pipeline[0].name == "cd":
            cwd = words.folder_after(pipeline[0], cwd)
        elif not pipeline[-1].is_redirected:
            found += _shown_by(pipeline, output, cwd)
    return found


def _shown_by(pipeline: list[Stage], output: str, cwd: str) -> list[Pointer]:
    first = pipeline[0]
    if first.name in ("find", "git") and any(map(_searches, pipeline)):
        return matches.pointers(output, [], cwd)
    if first.name not in _VIEWERS or _edits_in_place(first):
        return []

    files = words.files(first.arguments, cwd)
    viewer = first
    if first.name in _WHOLE and len(pipeline) > 1:
        viewer = pipeline[1]
    if viewer.name in SEARCHERS:
        return matches.pointers(output, files, cwd)

    names = {os.path.basename(file) for file in files}
    options = [word for word in viewer.arguments if os.path.basename(word) not in names]
    found = []
    for file in files:
        if viewer.name == "sed":
            found += _printed_by_sed(options, file)
        elif viewer.name in ("head", "tail"):
            found.append(_one_end(viewer.name, options, file))
        else:
            found.append(Pointer("read", file))
    return found


def _searches(stage: Stage) -> bool:
    return any(word in SEARCHERS for word in (stage.name, *stage.arguments))


def _edits_in_place(stage: Stage) -> bool:
    if stage.name != "sed":
        return False
    return any(word.startswith(("-i", "--in-place")) for word in stage.arguments)


def _printed_by_sed(options: list[str], file: str) -> list[Pointer]:
    """Reads commands such as `3p`, `3,8p`, `3,+5p` and `3,$p`."""
    found = []
    for command in " ".join(options).replace(";", " ").split():
        first, _, last = command.removesuffix("p").partition(",")
        start = line_number(first)
        if not start or not command.endswith("p"):
            continue

        if last.startswith("+"):
            end = start + line_number(last[1:])
        else:
            end = line_number(last or first)  # 0, the file's end, for `$` and any huge number
        if end:
            end = max(start, end)
        found.append(Pointer("read", file, start, end))
    return found or [Pointer("read", file)]


def _one_end(program: str, options: list[str], file: str) -> Pointer:
    given = _count(options)
    count = line_number(given.removeprefix("+"))
    if not count:
        return Pointer("read", file)
    if program == "head":
        return Pointer("read", file, 1, count)
    if given.startswith("+"):
        return Pointer("read", file, count)
    return Pointer("read", file, -count)


def _count(options: list[str]) -> str:
    """What `head` or `tail` was given as `-n 5`, `-n5`, `--lines=5` or `-5`."""
    for word, following in zip(options, [*options[1:], ""]):
        for flag in ("-n", "--lines=", "--lines"):
            if word.startswith(flag):
                return word.removeprefix(flag) or following
        if word.startswith("-") and word[1:].isdigit():
            return word[1:]
    return "10"
