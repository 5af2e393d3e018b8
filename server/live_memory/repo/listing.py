"""Which paths a checkout has that are not ignored. Git decides; without git, ignore files and build folders do."""

import contextlib
import os
import re
from collections.abc import Iterator
from pathlib import Path

from pathspec import GitIgnoreSpec

from live_memory.boot import scope
from live_memory.boot.home import Problem
from live_memory.core import threads
from live_memory.core.decoding import NotText, decode
from live_memory.repo.git import GitError, NoGit, git


_BUILD_FOLDERS = """
.git .hg .svn node_modules/ bower_components/ __pycache__/ .venv/ venv/ site-packages/ .tox/ .nox/ .mypy_cache/
.pytest_cache/ .ruff_cache/ .cache/ .gradle/ .idea/ .next/ .nuxt/ .terraform/ build/ dist/ target/ *.egg-info/
"""

# A folder ("" or ending in "/") and the patterns that apply below it.
Rules = tuple[tuple[str, GitIgnoreSpec], ...]


def list_paths(root: str) -> Iterator[str]:
    """Paths with forward slashes. A submodule is one path, and another repository ends in a slash."""
    try:
        # Git takes as long to find the untracked files as the caller takes over the tracked ones.
        untracked = threads.start(git, root, "ls-files", "-z", "--others", "--exclude-standard")
        yield from dict.fromkeys(git(root, "ls-files", "-z").split("\0")[:-1])
        yield from untracked.result().split("\0")[:-1]
    except NoGit:
        yield from (path for path, ignored in _walk(root) if not ignored)
    except GitError as error:  # guessing instead could miss one of its ignore rules
        raise Problem(
            f"git cannot list the files of {root}, so none is read. Make `git status` work: {error}"
        ) from None


def list_ignored(root: str) -> list[str]:
    """Ignored files and folders; a folder stands for all that it holds."""
    try:
        return git(root, "ls-files", "-z", "-oi", "--exclude-standard", "--directory").split("\0")[
            :-1
        ]
    except GitError:
        return [path for path, ignored in _walk(root) if ignored]


def ignore_lines(path: str) -> tuple[str, ...]:
    """The patterns in an ignore file. One that cannot be read is an error, as it may protect something."""
    if not os.path.isfile(path):
        return ()
    try:
        return tuple(decode(Path(path).read_bytes()).split("\n"))
    except (OSError, NotText) as error:
        raise Problem(
            f"Cannot read the ignore file {path}: {error}. Correct it or remove it."
        ) from None


def ignore_spec(lines: tuple[str, ...]) -> GitIgnoreSpec:
    """Like git, pass over a pattern that is malformed."""
    valid = []
    for line in lines:
        with contextlib.suppress(ValueError, re.error):
            GitIgnoreSpec.from_lines([line])
            valid.append(line)
    return GitIgnoreSpec.from_lines(valid)


def is_matched(path: str, rules: Rules) -> bool:
    """The deepest file with an opinion decides."""
    for folder, spec in reversed(rules):
        if (
            path.startswith(folder)
            and (verdict := spec.check_file(path[len(folder) :]).include) is not None
        ):
            return verdict
    return False


def _walk(root: str) -> Iterator[tuple[str, bool]]:
    personal = os.path.join(
        os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config"), "git", "ignore"
    )
    general = (
        *_BUILD_FOLDERS.split(),
        *ignore_lines(personal),
        *ignore_lines(f"{root}/.git/info/exclude"),
    )
    pending: list[tuple[str, Rules]] = [("", (("", ignore_spec(general)),))]
    while pending:
        folder, rules = pending.pop()
        for name in (".gitignore", ".ignore"):
            if lines := ignore_lines(os.path.join(root, folder, name)):
                rules = (*rules, (folder, ignore_spec(lines)))
        with contextlib.suppress(OSError), os.scandir(os.path.join(root, folder)) as entries:
            for entry in entries:
                path = folder + entry.name
                if not entry.is_dir(follow_symlinks=False):
                    yield path, is_matched(path, rules)
                elif is_matched(f"{path}/", rules):
                    yield f"{path}/", True
                elif os.path.exists(os.path.join(entry.path, ".git")):
                    # A folder of repositories: each is listed like a submodule, but a worktree is a second copy.
                    yield (
                        (path if scope.main_worktree(entry.path) == entry.path else f"{path}/"),
                        False,
                    )
                else:
                    pending.append((f"{path}/", rules))
