"""What git knows of why a file is no longer there."""

import contextlib
from collections.abc import Collection
from enum import Enum, auto

from live_memory.repo.git import GitError, git, git_names
from live_memory.repo.listing import Listing

# More steps of HEAD than a long rebase takes.
MAX_STEPS = 200


class Cause(Enum):
    UNTRACKED = auto()  # git never had it
    DELETED = auto()  # git has it, and the user took it away
    SWITCHED = auto()  # git took it away, in a checkout, a pull or a reset
    STASHED = auto()  # it was new, and git put it aside


def of_gone(listing: Listing, gone: Collection[str], since: float) -> dict[str, Cause]:
    absent = set(gone).intersection(listing.absent)
    causes = dict.fromkeys(gone, Cause.UNTRACKED)
    causes |= dict.fromkeys(absent, Cause.DELETED)

    open_by_repository: dict[str, set[str]] = {}
    for path in set(gone) - absent:
        open_by_repository.setdefault(listing.repository_of(path), set()).add(path)

    for prefix, paths in open_by_repository.items():
        root = listing.full(prefix)
        with contextlib.suppress(GitError):
            commits = _recent_commits(root, since) | _recent_stashes(root, since)
            for commit, cause in commits.items():
                for name in git_names(root, "ls-tree", "-r", "--name-only", commit):
                    if prefix + name in paths:
                        paths.remove(prefix + name)
                        causes[prefix + name] = cause
                if not paths:
                    break
    return causes


def has_switched(root: str, since: float) -> bool:
    """Whether git has moved to another commit, other than by making it."""
    try:
        return Cause.SWITCHED in _recent_commits(root, since).values()
    except GitError:
        return False


def _recent_commits(root: str, since: float) -> dict[str, Cause]:
    """Where HEAD has been, newest first, each with what it means if a file was last there."""
    commits: dict[str, Cause] = {}
    cause = Cause.DELETED
    for commit, moment, action in _steps(root, "HEAD", "%gs"):
        commits.setdefault(commit, cause)
        if moment < since - 1:
            break
        cause = Cause.DELETED if action.startswith("commit") else Cause.SWITCHED
    return commits or {"HEAD": cause}


def _recent_stashes(root: str, since: float) -> dict[str, Cause]:
    """A stash holds the files that were added, and its third parent the untracked ones."""
    commits = []
    with contextlib.suppress(GitError):  # there is none
        for commit, moment, parents in _steps(root, "refs/stash", "%P"):
            if moment >= since - 1:
                commits += [commit, *parents.split()[2:]]
    return dict.fromkeys(commits, Cause.STASHED)


def _steps(root: str, reference: str, field: str) -> list[tuple[str, int, str]]:
    """Its log, newest first: each commit, when it got there, and one more field of `git log`."""
    layout = f"--format=%H %gd {field}"
    log = git(root, "log", "-g", f"-{MAX_STEPS}", "--date=unix", layout, reference, "--")

    steps = []
    for line in filter(None, log.split("\n")):
        commit, selector, rest = line.split(" ", 2)
        moment = selector.rpartition("{")[2].removesuffix("}")
        steps.append((commit, int(moment), rest))
    return steps
