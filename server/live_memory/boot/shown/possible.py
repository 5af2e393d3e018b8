"""Which files a subagent's shell command may have shown, whatever its programs are.

A report must not repeat a refused file, so this errs towards too many: any word may be a path.
"""

from __future__ import annotations

import os

from live_memory.boot import inbox, scope
from live_memory.boot.inbox import Pointer
from live_memory.boot.shown import matches, words
from live_memory.boot.shown.lexer import lex
from live_memory.boot.shown.words import Stage

# They print names, sizes or their own arguments, and nothing that a file holds.
_LISTERS = (
    *("ls", "find", "fd", "tree", "wc", "du", "stat", "file", "test", "[", "echo", "printf"),
    *("basename", "dirname", "realpath", "get-childitem", "gci", "dir", "test-path"),
    *words.MOVERS,
)
_SEARCHERS = (*matches.SEARCHERS, "select-string", "sls", "findstr")
# Without a file to search, these take the whole folder.
_RECURSIVE = ("rg", "ag", "ugrep")
# After a pipe, PowerShell's readers take files and not text.
_POWERSHELL_READERS = ("get-content", "gc", "cat", "type")
_RUNNERS = ("xargs", "parallel")
_RUNNING_OPTIONS = ("-exec", "-execdir", "-ok", "-x", "-X", "--exec", "--exec-batch")
# Within a word, these may stand around a path: `--file=a`, `HEAD:a`, `open("a")`.
_AROUND_PATHS = str.maketrans(dict.fromkeys("=:,;@(){}[]<>|&'\"`", " "))
# Each word of a command and each line of its output costs a look at the disk.
_MAX_WORDS = 400
_MAX_LINES = 200


def pointers(command: str, output: str, cwd: str, is_powershell: bool) -> list[Pointer]:
    """With `inbox.MORE` among them if the command leaves it open which files it read."""
    escape = "\\"
    if is_powershell:
        command, escape = command.replace("\\", os.sep), "`"
    if len(command) > words.MAX_COMMAND_CHARS:
        return [inbox.MORE]

    found = _in_diffs(output, cwd)
    folders = [cwd]
    suspects = lex(command, escape, "")
    for pipeline in words.pipelines(command, escape):
        if pipeline[0].program in words.MOVERS:
            folders.append(words.folder_after(pipeline[0], folders[-1]))

        for position, stage in enumerate(pipeline):
            takes_files = is_powershell and position > 0 and stage.program in _POWERSHELL_READERS
            if takes_files or any(map(_is_computed, stage.arguments)):
                return [inbox.MORE]
            found += _beyond_its_words(stage, position > 0, output, folders[-1])
            if stage.program in _LISTERS and _programs(stage).issubset(_LISTERS):
                suspects = _without(suspects, stage.arguments)

    return found + _named(suspects, list(dict.fromkeys(folders)))


def _beyond_its_words(stage: Stage, is_piped: bool, output: str, cwd: str) -> list[Pointer]:
    """What it read from a folder, or from a list of files that another program made."""
    readers = _programs(stage).difference(_LISTERS)
    if not readers:
        return []

    is_run_by_another = stage.program not in readers
    if readers.issubset(_SEARCHERS):
        is_wide = is_run_by_another or _is_recursive(stage, is_piped, cwd)
        return _searched(stage, output, cwd) if is_wide else []
    if is_run_by_another:
        return [inbox.MORE]

    if stage.program == "git" and "--no-index" not in stage.arguments:
        return _from_git(stage, output, cwd)
    operands = [word for word in stage.arguments if word != "."]  # which is also jq's filter
    if any(os.path.isdir(matches.locate(word, cwd)) for word in operands):
        return [inbox.MORE]
    return []


def _programs(stage: Stage) -> set[str]:
    """Its own, or those that it runs on each file."""
    if stage.program in _RUNNERS:
        for word in stage.arguments:
            if word[0].isalpha() or word[0] == "/":
                return {os.path.basename(word)}
        return set()

    run = set()
    if stage.program in ("find", "fd"):
        for word, following in zip(stage.arguments, stage.arguments[1:]):
            if word in _RUNNING_OPTIONS:
                run.add(os.path.basename(following))
    return run or {stage.program}


def _is_computed(word: str) -> bool:
    """Whether the shell puts something else in its place. `$1` and `end$` are rather a script's."""
    if "$(" in word or "`" in word:
        return True
    parts = word.split("/")
    return any(part[:1] == "$" and not part[1:2].isdigit() for part in parts)


def _is_recursive(stage: Stage, is_piped: bool, cwd: str) -> bool:
    if stage.program in _RECURSIVE:
        has_folder = any(os.path.isdir(matches.locate(word, cwd)) for word in stage.arguments)
        return has_folder or not (is_piped or words.files(stage.arguments, cwd))
    if stage.program in matches.SEARCHERS:
        return _has_option(stage, "rR", "--recursive")
    return True


def _searched(stage: Stage, output: str, cwd: str) -> list[Pointer]:
    """A search of many files is known by the names that it prints."""
    if _has_option(stage, "h", "--no-filename"):
        return [inbox.MORE]
    found = matches.pointers(output, [], cwd)

    lines = output.strip().split("\n")[:_MAX_LINES]
    is_a_list = any(os.path.isfile(matches.locate(line.strip(), cwd)) for line in lines)
    if output.strip() and not found and not is_a_list:
        return [inbox.MORE]
    return [_possible(one.path) if one.path else one for one in found]


def _from_git(stage: Stage, output: str, cwd: str) -> list[Pointer]:
    """`HEAD:a` may be a file that is no longer on disk."""
    if "grep" in stage.arguments:
        return _searched(stage, output, cwd)
    if "show" not in stage.arguments and "cat-file" not in stage.arguments:
        return []

    found = []
    for word in stage.arguments:
        path = word.partition(":")[2]
        if path and not word.startswith("-"):
            folder = cwd if path.startswith(("./", "../")) else scope.checkout_root(cwd)
            found.append(_possible(os.path.join(folder, path)))
    return found


def _in_diffs(output: str, cwd: str) -> list[Pointer]:
    headings = [line for line in output.split("\n") if line.startswith("diff --git a/")]
    if not headings:
        return []
    root = scope.checkout_root(cwd)
    return [_possible(os.path.join(root, line.rpartition(" b/")[2])) for line in headings]


def _named(suspects: list[str], folders: list[str]) -> list[Pointer]:
    pieces = " ".join(suspects).translate(_AROUND_PATHS).split()
    candidates = list(dict.fromkeys([*suspects, *pieces]))
    if len(candidates) * len(folders) > _MAX_WORDS or any(map(_is_a_brace_list, suspects)):
        return [inbox.MORE]

    paths = []
    for folder in folders:
        paths += words.files(candidates, folder, wildcards="*?[")
    return [_possible(path) for path in paths]


def _is_a_brace_list(word: str) -> bool:
    """Such as `src/{a,b}.py`."""
    return "/{" in word and "," in word


def _has_option(stage: Stage, letters: str, long_form: str) -> bool:
    """Of a searcher, and not of the `find` that runs it."""
    options = stage.arguments
    for position, word in enumerate(stage.arguments):
        if word in _RUNNING_OPTIONS and stage.program in _LISTERS:
            options = stage.arguments[position + 1 :]
            break

    for word in options:
        is_short = word[:1] == "-" and word[1:2].isalpha()
        if word == long_form or (is_short and any(letter in word for letter in letters)):
            return True
    return False


def _without(suspects: list[str], harmless: list[str]) -> list[str]:
    """Each once, since another program may be given the same word."""
    left = list(suspects)
    for word in harmless:
        if word in left:
            left.remove(word)
    return left


def _possible(path: str) -> Pointer:
    return Pointer(inbox.POSSIBLE, path, 0, 0)
