"""Splits a shell command into pipelines, and finds the files that its words name."""

from __future__ import annotations

import os

from live_memory.boot.shown.matches import locate

# Lexing is slow, and a longer command is a script.
_MAX_COMMAND_CHARS = 8000
_MAX_FILES_PER_PATTERN = 200
# Words that may stand before a program's name.
_PREFIXES = ("command", "time", "env", "do", "then")


class Stage:
    """One program of a pipeline."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.arguments: list[str] = []
        self.is_redirected = False


def pipelines(command: str, escape: str, blanks: str = "") -> list[list[Stage]]:
    """The shell's `escape` character keeps the next one as it is; `blanks` only separate words."""
    found: list[list[Stage]] = [[]]
    stage = None
    words = iter(_lex(command, escape, blanks))
    for word in words:
        if word == "|":
            stage = None
        elif word and not word.strip("();&|\n"):
            found.append([])
            stage = None
        elif stage is None:
            if "=" not in word and word not in _PREFIXES:
                stage = Stage(os.path.basename(word))
                found[-1].append(stage)
        elif word.startswith(">") and stage.arguments[-1:] == ["2"]:
            stage.arguments.pop()  # where errors go does not matter
            next(words, None)
        elif word in (">", ">>", "&>"):
            stage.is_redirected = True
        else:
            stage.arguments.append(word)
    return [pipeline for pipeline in found if pipeline]


def files(words: list[str], cwd: str) -> list[str]:
    paths = []
    for word in words:
        path = _path(word, cwd)
        if "*" in word and not os.path.exists(path):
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


def _lex(command: str, escape: str, blanks: str) -> list[str]:
    import shlex

    text = command[:_MAX_COMMAND_CHARS].replace(escape + "\n", " ")
    punctuation = "".join(sign for sign in "();<>|&\n" if sign not in blanks)
    lexer = shlex.shlex(text, posix=True, punctuation_chars=punctuation)
    lexer.whitespace = " \t\r" + blanks
    lexer.whitespace_split = True
    lexer.commenters = ""
    lexer.escape = escape

    words = []
    try:
        for word in lexer:
            words.append(word)
    except ValueError:  # an open quote: keep what came before it
        pass
    return words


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
