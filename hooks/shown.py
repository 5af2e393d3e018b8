"""Works out which lines of which files a shell command showed. The command is only parsed, never run."""

from __future__ import annotations

import os

_WHOLE = ("cat", "bat", "nl", "less", "more")
_SEARCH = ("grep", "egrep", "fgrep", "rg", "ag", "ugrep")
_VIEWERS = (*_WHOLE, *_SEARCH, "sed", "head", "tail")
# Lexing is slow, and a longer command is a script or a here-document.
_MAX_COMMAND_CHARS = 8000


def by_command(command: str, output: str, cwd: str) -> list[tuple[str, str, int, int]]:
    if not output or not any(name in command for name in _VIEWERS):
        return []
    pipelines = _pipelines(command.partition("<<")[0][:_MAX_COMMAND_CHARS])
    found: list[tuple[str, str, int, int]] = []
    for pipeline in pipelines:
        name, *words = pipeline[0]
        if name == "cd" and words:
            # The event's folder may be the one from before the command or the one from after it.
            target = os.path.join(cwd, os.path.expanduser(words[-1]))
            cwd = target if os.path.isdir(target) else cwd
        elif name in _VIEWERS and ">" not in pipeline[-1]:
            files = _files(words, cwd)
            if name in _SEARCH:
                found += hits(output, files, cwd)
            elif name == "sed" and any(word.startswith(("-i", "--in-place")) for word in words):
                continue
            elif name in _WHOLE and pipeline[1:] and pipeline[1][0] in _SEARCH:
                found += hits(output, files, cwd)
            else:
                viewer = pipeline[1] if name in _WHOLE and pipeline[1:] else pipeline[0]
                found += [("read", file, *span) for file in files for span in _spans(viewer, file)]
        elif name in ("find", "git") and any(set(stage) & set(_SEARCH) for stage in pipeline):
            found += hits(output, [], cwd)
    return found


def hits(output: str, files: list[str], cwd: str) -> list[tuple[str, str, int, int]]:
    """The matches that grep printed, as `path:line:text`, `path:text`, or `line:text` for a single file."""
    current = files[0] if len(files) == 1 else ""
    found = []
    for line in output.split("\n")[:200]:
        first, colon, rest = line.partition(":")
        number = rest.partition(":")[0]
        if colon and first.isascii() and first.isdigit():
            found.append(("grep", os.path.join(cwd, current), int(first), int(first)))
        elif os.path.isfile(os.path.join(cwd, first)):
            current = first
            if colon:  # a bare name is a heading, or a list of names that showed no content
                at = int(number) if number.isascii() and number.isdigit() else 0
                found.append(("grep", os.path.join(cwd, first), at, at))
    if not found and len(files) == 1 and output:
        found.append(("grep", os.path.join(cwd, files[0]), 0, 0))
    return list(dict.fromkeys(found))


def _pipelines(command: str) -> list[list[list[str]]]:
    import shlex

    lexer = shlex.shlex(command.replace("\\\n", " "), posix=True, punctuation_chars="();<>|&\n")
    lexer.whitespace, lexer.whitespace_split, lexer.commenters = " \t\r", True, ""
    pipelines: list[list[list[str]]] = [[[]]]
    try:
        for word in lexer:
            stage = pipelines[-1][-1]
            if word == "|":
                pipelines[-1].append([])
            elif word and not word.strip("();&|\n"):
                pipelines.append([[]])
            elif word.startswith(">") and stage[-1:] == ["2"]:  # where errors go does not matter
                stage.pop()
                next(lexer, None)
            elif stage:
                stage.append(">" if word == ">>" else word)
            elif "=" not in word and word not in ("command", "time", "env", "do", "then"):
                stage.append(os.path.basename(word))
    except ValueError:  # an open quote: keep what came before it
        pass
    return [pipeline for pipeline in pipelines if all(pipeline)]


def _files(words: list[str], cwd: str) -> list[str]:
    paths = []
    for word in words:
        path = os.path.join(cwd, os.path.expanduser(word))
        if "*" in word and not os.path.exists(path):
            import glob

            paths += sorted(glob.glob(os.path.join(glob.escape(cwd), word)))
        else:
            paths.append(path)
    return [path for path in paths if os.path.isfile(path)]


def _spans(viewer: list[str], file: str) -> list[tuple[int, int]]:
    """A negative start counts from the end of the file."""
    import re

    name, arguments = (
        viewer[0],
        " ".join(word for word in viewer[1:] if not file.endswith(os.sep + word)),
    )
    if name == "sed":
        ranges = re.findall(r"(?:^|[\s;])(\d+)(?:,(\+?\d+|\$))?p", arguments)
        return [
            (int(a), 0 if b == "$" else int(a) + int(b) if b.startswith("+") else int(b or a))
            for a, b in ranges
        ] or [(1, 0)]
    if name in ("head", "tail"):
        given = re.search(r"(?:^|\s)(?:-n\s*|--lines[= ]|-)(\+?)(\d+)\b", arguments)
        count = int(given[2]) if given else 10
        return [(1, count) if name == "head" else (count, 0) if given and given[1] else (-count, 0)]
    return [(1, 0)]
