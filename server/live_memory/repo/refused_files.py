"""The files in ignored and denied places, as they look from outside."""

import contextlib
import os
import time
from collections import deque
from collections.abc import Collection, Iterator
from dataclasses import dataclass

from live_memory.boot import scope
from live_memory.repo.ignoring import OUTPUT_FOLDERS, TOOL_FOLDERS
from live_memory.repo.listing import Listing
from live_memory.repo.names import from_disk
from live_memory.repo.reasons import Reason
from live_memory.repo.stamps import Stamp, digest_of, look_at, read_bytes

# Tools write here all the time, so a new file means little.
_BUSY_FOLDERS = TOOL_FOLDERS | OUTPUT_FOLDERS | {".claude", ".hypothesis", "coverage", "logs"}
_BUSY_ENDINGS = (
    *(".log", ".pyc", ".o", ".class", ".tsbuildinfo", ".swp", ".pid", ".coverage", ".ds_store"),
    *(".db", ".sqlite", ".sqlite3", "-wal", "-shm", "-journal"),
)


@dataclass(frozen=True)
class File:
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


class Contents:
    """Compares files with content that is known by its hash. Nothing is decoded or kept."""

    def __init__(self, listing: Listing) -> None:
        self._listing = listing
        self._digests: dict[str, str] = {}

    def match(self, path: str, size: int, digest: str) -> bool:
        if path not in self._digests:
            try:
                data = read_bytes(self._listing.full(path), size)
            except OSError:
                return False
            self._digests[path] = digest_of(data)
        return self._digests[path] == digest


class Walk:
    """Ignored folders can be of any size, so it gives up when its time is over."""

    def __init__(self, listing: Listing, seconds: float, busy_seconds: float) -> None:
        self._listing = listing
        self._seconds = seconds
        self._busy_seconds = busy_seconds
        self.is_complete = True  # but for busy folders

    def files(self, wanted: Collection[File]) -> Iterator[File]:
        """Busy folders come last, and there only a wanted file's name or inode is of interest."""
        names = {file.name for file in wanted}
        inodes = {file.stamp.inode for file in wanted}

        quiet: deque[str] = deque()
        busy: deque[str] = deque()
        for path in self._places():
            is_busy = self._is_busy(path)
            if not path.endswith("/"):
                yield from self._look(path, is_busy)
            elif is_busy:
                busy.append(path)
            else:
                quiet.append(path)

        started = time.monotonic()
        while quiet or (busy and wanted):
            is_in_busy = not quiet
            give_up = started + (self._busy_seconds if is_in_busy else self._seconds)
            folder = (quiet or busy).popleft()
            for entry in self._entries(folder):
                if time.monotonic() > give_up:
                    self.is_complete = is_in_busy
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

    def _places(self) -> list[str]:
        places = set(self._listing.ignored)
        for path, reason in self._listing.skipped.items():
            if reason.forbids and reason is not Reason.GIT_INTERNALS:
                places.add(path)
        return sorted(places)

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

    def _look(self, path: str, is_busy: bool) -> Iterator[File]:
        with contextlib.suppress(OSError):
            yield File(path, look_at(self._listing.full(path)), is_busy)
