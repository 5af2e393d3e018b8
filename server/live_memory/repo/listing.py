"""What a checkout holds that is not ignored. Git decides; without git, the ignore files do."""

import contextlib
import functools
import os
import stat
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from live_memory.boot import scope
from live_memory.boot.errors import Problem
from live_memory.core import threads
from live_memory.repo.git import GitError, NoGit, git_ignores, git_names
from live_memory.repo.ignoring import IgnoreRules, walk
from live_memory.repo.names import folder_of, folders_of
from live_memory.repo.stamps import stamp_of
from live_memory.repo.text import MAX_FILE_BYTES, Reason, size_limit

# Twice the Linux kernel.
MAX_FILES = 200_000
# With more, a walk of everything is as quick, and the command line stays short enough for Windows.
MAX_NAMED_FOLDERS = 100


class _TooMany(Exception):
    pass


class Listing:
    """The files of a checkout that are not ignored, and what was passed over.

    Paths have forward slashes. One that ends in a slash stands for a folder and all in it.
    """

    def __init__(self, root: str) -> None:
        self.root = root
        self.started_at = time.time()
        self.files: dict[str, str] = {}  # with their stamps
        self.skipped: dict[str, Reason] = {}
        self.ignored: list[str] = []
        self.absent: set[str] = set()  # tracked, but not on disk
        self.repositories = [""]
        try:
            self._add("", [])
        except GitError as error:  # guessing instead could miss one of its ignore rules
            raise Problem(
                f"git cannot list the files of {root}, so none is read. "
                f"Make `git status` work: {error}"
            ) from None
        except _TooMany:
            raise Problem(
                f"{root} has more than {MAX_FILES:,} files that are not ignored, which is "
                "live-memory's limit. Ignore generated folders in .gitignore, use a sparse "
                "checkout, or start in a smaller folder."
            ) from None

        self._drop_git_folders()
        self._drop_what_lies_behind_links()

    @functools.cached_property
    def folders(self) -> set[str]:
        """Every folder on the way to the files."""
        return folders_of(self.files)

    def full(self, path: str) -> str:
        """Where a path is on disk."""
        return os.path.normpath(os.path.join(self.root, path))

    def folders_with(self, name: str) -> set[str]:
        """The folders that may hold a file of this lower-case name, even an ignored one."""
        paths = (*self.files, *self.skipped, *self.ignored)
        return {folder_of(path) for path in paths if path.lower().endswith(name)}

    def repository_of(self, path: str) -> str:
        """The innermost repository around a path."""
        return max(filter(path.startswith, self.repositories), key=len)

    @functools.cached_property
    def outside_sparse_checkout(self) -> list[str]:
        """The tracked files that a sparse checkout leaves out. Only git tells them from deleted."""
        left_out = []
        for prefix in sorted(set(map(self.repository_of, self.absent))):
            with contextlib.suppress(GitError):
                for entry in git_names(self.full(prefix), "ls-files", "-t"):
                    path = prefix + entry[2:]
                    if entry.startswith("S ") and path in self.absent:
                        left_out.append(path)
        return left_out

    def _add(self, prefix: str, outer: list[tuple[str, IgnoreRules]]) -> None:
        """One repository, and then those inside it. The `outer` rules hold in it as well."""
        base = os.path.join(self.full(prefix), "")
        ignored: list[str] = []
        submodules: list[str] = []
        clones = []
        gap = "\0"  # the latest folder that is not there, as most are not in a sparse checkout

        for name in _list(self.full(prefix), ignored, submodules):
            path = prefix + name
            if name.startswith(gap):
                self.absent.add(path)
                continue
            try:
                status = os.lstat(base + name)
            except OSError:
                self.absent.add(path)
                gap = _missing_folder(base, name) or gap
                continue

            if outer and any(rules.ignores(path[len(top) :]) for top, rules in outer):
                ignored.append(name)
            elif name.endswith("/"):
                clones.append(path)
            elif stat.S_ISDIR(status.st_mode):
                submodules.append(name)
            elif reason := unfit(status, name):
                self.skipped[path] = reason
            else:
                self.files[path] = stamp_of(status)
                if len(self.files) > MAX_FILES:
                    raise _TooMany

        self.ignored += [prefix + name for name in ignored]
        for name in submodules:
            if scope.has_git(self.full(prefix + name)):
                self._add_inner(f"{prefix}{name}/", outer)
        for folder in sorted(set(clones)):
            self._add_inner(folder, [*outer, (prefix, IgnoreRules(self.full(prefix)))])

    def _add_inner(self, folder: str, outer: list[tuple[str, IgnoreRules]]) -> None:
        """Whatever is wrong with a repository inside this one costs only itself."""
        full = self.full(folder)
        if not is_direct(full) or self._is_second_copy(full):
            self.skipped[folder] = Reason.OTHER_REPOSITORY
            return

        try:
            self._add(folder, outer)
            self.repositories.append(folder)
        except GitError:
            self._drop(folder, Reason.GIT_FAILED)
        except _TooMany:
            self._drop(folder, Reason.OTHER_REPOSITORY)

    def _is_second_copy(self, full: str) -> bool:
        """A worktree of a repository that is checked out here already."""
        common = scope.common_git_dir(full)
        if common == scope.git_dir(full):
            return False
        if common == scope.common_git_dir(self.root):
            return os.path.exists(os.path.join(scope.git_dir(self.root), "index"))
        is_checked_out = os.path.exists(os.path.join(common, "index"))
        return is_checked_out and scope.is_inside(common, self.root)

    def _drop_git_folders(self) -> None:
        """A bare clone has any name, so it is known by what it holds."""
        for folder in sorted(self.folders_with("head")):
            if f"{folder}HEAD" in self.files and is_git_folder(self.full(folder)):
                self._drop(folder, Reason.GIT_INTERNALS)

    def _drop_what_lies_behind_links(self) -> None:
        """Git goes on listing tracked files after their folder has become a link."""
        for path in [*self.skipped, *self.ignored]:
            if os.path.islink(self.full(path)) and f"{path}/" in self.folders:
                self.absent.update(self._remove_below(f"{path}/"))

    def _drop(self, folder: str, reason: Reason) -> None:
        self._remove_below(folder)
        self.skipped[folder] = reason

    def _remove_below(self, folder: str) -> list[str]:
        below = [path for path in self.files if path.startswith(folder)]
        for path in below:
            del self.files[path]
        return below


def list_ignored(root: str) -> list[str]:
    """Ignored files and folders; a folder stands for all that it holds."""
    try:
        return _untracked(root).ignored
    except GitError:
        ignored: list[str] = []
        list(walk(root, ignored))
        return ignored


def unfit(status: os.stat_result, path: str) -> Reason | None:
    """Why a file with this status is not even opened."""
    if not stat.S_ISREG(status.st_mode):
        return Reason.LINK if stat.S_ISLNK(status.st_mode) else Reason.NOT_REGULAR
    if status.st_size > MAX_FILE_BYTES and status.st_size > size_limit(path):
        return Reason.TOO_LARGE
    return None


def is_direct(full: str) -> bool:
    """Whether no link or junction lies on the way."""
    return os.path.normcase(os.path.realpath(full)) == os.path.normcase(full)


def is_git_folder(full: str) -> bool:
    """Whether a folder is git's own, whatever its name."""
    has_head = os.path.isfile(os.path.join(full, "HEAD"))
    has_objects = os.path.isdir(os.path.join(full, "objects"))
    return has_head and has_objects


@dataclass(frozen=True)
class _Untracked:
    kept: list[str]  # files, and other repositories with a closing slash
    ignored: list[str]  # a folder stands for all that it holds


def _untracked(root: str) -> _Untracked:
    """What git does not track, parted by the ignore rules. No ignored folder is looked into."""
    others = git_names(root, "ls-files", "--others", "--directory")
    ignored = git_ignores(root, others)
    kept = [path for path in others if path not in ignored]
    files = [path for path in kept if not path.endswith("/")]
    inside = _untracked_in(root, [path for path in kept if path.endswith("/")])
    return _Untracked(files + inside.kept, sorted(ignored.union(inside.ignored)))


def _untracked_in(root: str, folders: Sequence[str]) -> _Untracked:
    if not folders:
        return _Untracked([], [])

    named = folders if len(folders) <= MAX_NAMED_FOLDERS else ()
    others = ("ls-files", "--others", "--exclude-standard")
    kept = git_names(root, *others, "--", *named)
    ignored = git_names(root, *others, "--ignored", "--directory", "--", *named)
    return _Untracked(kept, ignored)


def _list(root: str, ignored: list[str], folders: list[str]) -> Iterator[str]:
    """A submodule is one path, and another repository ends in a slash.

    The caller adds to `folders` each tracked path that turns out to be a folder on disk.
    """
    # Git finds and judges the others while the caller goes over the tracked files.
    judging = threads.start(_untracked, root)
    try:
        tracked = git_names(root, "ls-files")
    except NoGit:
        yield from walk(root, ignored)
        return
    yield from dict.fromkeys(tracked)  # one in conflict is there thrice

    # Git's walk passes over a folder that has taken a tracked file's place.
    replaced = [name for name in folders if _is_plain_folder(os.path.join(root, name))]
    for untracked in (judging.result(), _untracked_in(root, replaced)):
        ignored += untracked.ignored
        yield from untracked.kept


def _is_plain_folder(full: str) -> bool:
    """Not a submodule, whether it is checked out or still empty."""
    try:
        return not scope.has_git(full) and bool(os.listdir(full))
    except OSError:
        return False


def _missing_folder(base: str, name: str) -> str:
    """The topmost folder on the way to a file that is not there; empty if all are."""
    missing = ""
    folder = folder_of(name)
    while folder and not os.path.exists(base + folder):
        missing = folder
        folder = folder_of(folder)
    return missing
