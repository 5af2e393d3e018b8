"""Where files have gone that are no longer listed.

A move leaves no record, so it is inferred from what has turned up in refused places. Those files
are looked at from outside. One of the very same size is hashed; none is decoded or kept.
"""

import contextlib
import os
import time
from collections import defaultdict, deque
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from enum import Enum, auto

from live_memory.boot import scope
from live_memory.repo.git import GitError, git, git_names
from live_memory.repo.ignoring import OUTPUT_FOLDERS, TOOL_FOLDERS
from live_memory.repo.listing import Listing
from live_memory.repo.names import from_disk
from live_memory.repo.reasons import Reason
from live_memory.repo.stamps import Stamp, Version, digest_of, look_at, read_bytes

# Ignored folders can be of any size. A file that git lacks counts as moved if this runs out.
SEARCH_S = 3.0
# More steps of HEAD than a long rebase takes.
MAX_STEPS = 200
# Tools write here all the time, so a new file means little.
_BUSY_FOLDERS = TOOL_FOLDERS | OUTPUT_FOLDERS | {".claude", ".hypothesis", "coverage", "logs"}
_BUSY_ENDINGS = (
    *(".log", ".pyc", ".o", ".class", ".tsbuildinfo", ".swp", ".pid", ".coverage", ".ds_store"),
    *(".db", ".sqlite", ".sqlite3", "-wal", "-shm", "-journal"),
)


class _Cause(Enum):
    UNTRACKED = auto()  # git never had it
    DELETED = auto()  # git has it, and the user took it away
    SWITCHED = auto()  # git took it away, in a checkout, a pull or a reset


@dataclass(frozen=True)
class _File:
    path: str
    stamp: Stamp
    is_busy: bool = False

    @property
    def name(self) -> str:
        return self.path.rpartition("/")[2]

    @property
    def ending(self) -> str:
        return os.path.splitext(self.name)[1].lower()

    @property
    def was_renamed(self) -> bool:
        """A rename sets the ctime alone."""
        return self.stamp.changed_ns > self.stamp.modified_ns


class _Suspects:
    """Files in refused places, by what they may share with one that has gone."""

    def __init__(self) -> None:
        self._by_inode: dict[int, list[_File]] = defaultdict(list)
        self._by_size: dict[int, list[_File]] = defaultdict(list)
        self._by_name: dict[str, list[_File]] = defaultdict(list)
        self._arrivals: dict[tuple[str, bool], _File] = {}

    def add(self, file: _File) -> None:
        self._by_inode[file.stamp.inode].append(file)
        self._by_size[file.stamp.size].append(file)
        self._by_name[file.name].append(file)

    def add_arrival(self, file: _File, is_guarded: bool) -> None:
        """A new file may be anything. One of a kind says as much as a thousand."""
        self._arrivals[file.ending, is_guarded] = file

    def like(self, gone: _File) -> Iterator[_File]:
        yield from self._by_inode[gone.stamp.inode]
        yield from self._arrivals.values()
        yield from self._by_name[gone.name]
        yield from self._by_size[gone.stamp.size]


class Search:
    def __init__(
        self,
        listing: Listing,
        gone: Mapping[str, Version],
        since: float | None,
        is_guarded: Callable[[str], object],
    ) -> None:
        """`since` is when these files were last seen; `is_guarded` tells a rule from an ignore."""
        self._listing = listing
        self._versions = gone
        self._is_guarded = is_guarded
        self._gone = [_File(path, Stamp.parse(last.stamp)) for path, last in gone.items()]
        self._since = since or min(file.stamp.changed_at for file in self._gone)
        self._digests: dict[str, str] = {}
        self._is_complete = True

        self._allowed: dict[int, list[str]] = {}  # by size
        for path, stamp in listing.files.items():
            self._allowed.setdefault(int(stamp.partition(" ")[0]), []).append(path)

    def renamed(self) -> dict[str, str]:
        """The files that are still allowed under another name, with that name."""
        found = {}
        for file in self._gone:
            for path in self._allowed.get(file.stamp.size, ()):
                if file.stamp.is_same_file(Stamp.parse(self._listing.files[path])):
                    found[file.path] = path
        return found

    def out_of_reach(self) -> set[str]:
        """The files that may have moved somewhere refused."""
        renamed = self.renamed()
        lost = [file for file in self._gone if file.path not in renamed]
        if not lost:
            return set()

        causes = self._causes()
        # A branch switch is common, and walking node_modules would hold up the next question.
        by_hand = [file for file in lost if causes[file.path] is not _Cause.SWITCHED]
        suspects = _Suspects()
        for found in self._refused_files(by_hand):
            suspects.add(found)
            if not found.is_busy and found.stamp.changed_since(self._since):
                suspects.add_arrival(found, bool(self._is_guarded(found.path)))

        moved = set()
        for file in lost:
            cause = causes[file.path]
            is_unaccounted = cause is _Cause.UNTRACKED and not self._is_complete
            is_found = any(self._may_be(file, cause, found) for found in suspects.like(file))
            if (is_unaccounted or is_found) and not self._has_allowed_copy(file):
                moved.add(file.path)
        return moved

    def _may_be(self, gone: _File, cause: _Cause, found: _File) -> bool:
        has_its_name = found.name == gone.name
        has_its_inode = found.stamp.inode == gone.stamp.inode  # which a new file may be given
        if gone.stamp.is_same_file(found.stamp) or (has_its_name and has_its_inode):
            return True
        if cause is _Cause.SWITCHED:
            return False

        is_new = found.stamp.changed_since(self._since)
        if found.is_busy:
            return is_new and has_its_name and cause is _Cause.UNTRACKED
        if found.stamp.size == gone.stamp.size and self._has_its_content(gone, found.path):
            return True
        if not is_new:
            return False

        if cause is _Cause.UNTRACKED or self._is_guarded(found.path):
            return True
        return found.ending == gone.ending or (has_its_inode and found.was_renamed)

    def _has_allowed_copy(self, gone: _File) -> bool:
        same_size = self._allowed.get(gone.stamp.size, ())
        return any(self._has_its_content(gone, path) for path in same_size)

    def _has_its_content(self, gone: _File, path: str) -> bool:
        if path not in self._digests:
            try:
                data = read_bytes(self._listing.full(path), gone.stamp.size)
            except OSError:
                return False
            self._digests[path] = digest_of(data)
        return self._digests[path] == self._versions[gone.path].digest

    def _refused_files(self, lost: list[_File]) -> Iterator[_File]:
        """Busy folders come last, and there only a lost file's name or inode is of interest."""
        names = {file.name for file in lost}
        inodes = {file.stamp.inode for file in lost}
        places = set(self._listing.ignored)
        for path, reason in self._listing.skipped.items():
            if reason.forbids and reason is not Reason.GIT_INTERNALS:
                places.add(path)

        quiet: deque[str] = deque()
        busy: deque[str] = deque()
        for path in sorted(places):
            is_busy = self._is_busy(path)
            if not path.endswith("/"):
                yield from self._look(path, is_busy)
            elif is_busy:
                busy.append(path)
            else:
                quiet.append(path)

        give_up = time.monotonic() + SEARCH_S
        while quiet or (busy and lost):
            is_in_busy = not quiet
            folder = (quiet or busy).popleft()
            for entry in self._entries(folder):
                if time.monotonic() > give_up:
                    self._is_complete = is_in_busy
                    return

                name = from_disk(entry.name)
                path = folder + name
                if not entry.is_dir(follow_symlinks=False):
                    if not is_in_busy or name in names or entry.inode() in inodes:
                        yield from self._look(path, is_in_busy or self._is_busy(name))
                elif is_in_busy or self._is_busy(f"{path}/"):
                    busy.append(f"{path}/")
                else:
                    quiet.append(f"{path}/")

    def _is_busy(self, path: str) -> bool:
        *folders, name = path.split("/")
        if not _BUSY_FOLDERS.isdisjoint(folders) or name.lower().endswith(_BUSY_ENDINGS):
            return True
        if name:
            return False
        full = self._listing.full(path)
        return scope.git_dir(full) != scope.common_git_dir(full)  # a worktree has copies of all

    def _entries(self, folder: str) -> Iterator[os.DirEntry[str]]:
        with contextlib.suppress(OSError), os.scandir(self._listing.full(folder)) as entries:
            yield from entries

    def _look(self, path: str, is_busy: bool) -> Iterator[_File]:
        with contextlib.suppress(OSError):
            yield _File(path, look_at(self._listing.full(path)), is_busy)

    def _causes(self) -> dict[str, _Cause]:
        absent = self._versions.keys() & self._listing.absent
        causes = dict.fromkeys(self._versions, _Cause.UNTRACKED)
        causes |= dict.fromkeys(absent, _Cause.DELETED)

        open_by_repository: dict[str, set[str]] = {}
        for path in self._versions.keys() - absent:
            open_by_repository.setdefault(self._listing.repository_of(path), set()).add(path)

        for prefix, paths in open_by_repository.items():
            root = self._listing.full(prefix)
            with contextlib.suppress(GitError):
                for commit, cause in _recent_commits(root, self._since).items():
                    for name in git_names(root, "ls-tree", "-r", "--name-only", commit):
                        if prefix + name in paths:
                            paths.remove(prefix + name)
                            causes[prefix + name] = cause
                    if not paths:
                        break
        return causes


def _recent_commits(root: str, since: float) -> dict[str, _Cause]:
    """Where HEAD has been, newest first, each with what it means if a file was last there."""
    commits: dict[str, _Cause] = {}
    cause = _Cause.DELETED
    log = git(
        root, "log", "-g", f"-{MAX_STEPS}", "--date=unix", "--format=%H %gd %gs", "HEAD", "--"
    )
    for step in filter(None, log.split("\n")):
        commit, moment, action = step.split(" ", 2)
        commits.setdefault(commit, cause)
        if int(moment.strip("HEAD@{}")) < since - 1:
            break
        cause = _Cause.DELETED if action.startswith("commit") else _Cause.SWITCHED
    return commits or {"HEAD": cause}
