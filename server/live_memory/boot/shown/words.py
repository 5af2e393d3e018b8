"""Splits a shell command into pipelines, and finds the files that its words name."""

from __future__ import annotations

import os

from live_memory.boot.shown.lexer import Operator, lex
from live_memory.boot.shown.matches import locate

# A longer command is a script.
MAX_COMMAND_CHARS = 8000
_MAX_FILES_PER_PATTERN = 200
# They change the folder, in either shell.
MOVERS = ("cd", "pushd", "set-location", "sl", "chdir", "push-location")
# Words that may stand before a program's name.
_PREFIXES = ("command", "time", "env", "do", "then")


class Stage:
    """One program of a pipeline."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.arguments: list[str] = []
        self.is_redirected = False

    @property
    def program(self) -> str:
        """Its name as Windows compares it."""
        return self.name.lower().removesuffix(".exe")


def pipelines(command: str, escape: str, blanks: str = "") -> list[list[Stage]]:
    found: list[list[Stage]] = [[]]
    stage = None
    tokens = iter(lex(command[:MAX_COMMAND_CHARS], escape, blanks))
    for token in tokens:
        if not isinstance(token, Operator):
            if stage:
                stage.arguments.append(token)
            elif "=" not in token and token not in _PREFIXES:
                stage = Stage(os.path.basename(token))
                found[-1].append(stage)
        elif token.rstrip("\n") in ("|", "|&"):
            stage = None
        elif ">" in token and stage:
            next(tokens, None)
            if stage.arguments[-1:] == ["2"]:  # where errors go does not matter
                stage.arguments.pop()
            else:
                stage.is_redirected = True
        elif token != "<":
            found.append([])
            stage = None
    return [pipeline for pipeline in found if pipeline]


def files(words: list[str], cwd: str, wildcards: str = "*") -> list[str]:
    paths = []
    for word in words:
        path = _path(word, cwd)
        is_pattern = any(sign in word for sign in wildcards)
        if is_pattern and not os.path.exists(path):
            paths += _expand(word, cwd)
        else:
            paths.append(path)
    return [path for path in paths if os.path.isfile(path)]


def folder_after(change: Stage, cwd: str) -> str:
    """The event's folder may be the one from before a `cd` or the one from after it."""
    if change.arguments:
        target = _path(change.arguments[-1], cwd)
        if os.path.isdir(target):
            return target
    return cwd


def _path(word: str, cwd: str) -> str:
    if word.startswith(("~/", "~\\")):
        word = os.path.expanduser("~") + word[1:]
    return locate(word, cwd)


def _expand(pattern: str, cwd: str) -> list[str]:
    import glob
    import itertools

    try:
        found = glob.iglob(_path(pattern, glob.escape(cwd)))
        return sorted(itertools.islice(found, _MAX_FILES_PER_PATTERN))
    except (ValueError, RecursionError):  # no file can have such a name
        return []
