"""What git does not track, parted into what it ignores and the rest.

Git would walk the whole tree once for each of the two. Here it walks once, and is then asked only
about what that walk has found.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from live_memory.repo.git import git_ignores, git_names

_OTHERS = ("ls-files", "--others", "--exclude-standard")
# With more, a walk of everything is as quick, and the command line stays short enough for Windows.
MAX_NAMED_FOLDERS = 100


@dataclass(frozen=True)
class Untracked:
    kept: list[str]  # files, and other repositories with a closing slash
    ignored: list[str]  # a folder stands for all that it holds


def find_untracked(root: str) -> Untracked:
    found = git_names(root, "ls-files", "--others", "--directory")
    ignored = git_ignores(root, found)

    files: list[str] = []
    folders: list[str] = []
    for path in found:
        if path in ignored:
            continue
        if path.endswith("/"):
            folders.append(path)
        else:
            files.append(path)

    inside = untracked_in(root, folders)
    return Untracked(files + inside.kept, sorted(ignored.union(inside.ignored)))


def untracked_in(root: str, folders: Sequence[str]) -> Untracked:
    if not folders:
        return Untracked([], [])

    named = folders if len(folders) <= MAX_NAMED_FOLDERS else ()
    kept = git_names(root, *_OTHERS, "--", *named)
    ignored = git_names(root, *_OTHERS, "--ignored", "--directory", "--", *named)
    return Untracked(kept, ignored)
