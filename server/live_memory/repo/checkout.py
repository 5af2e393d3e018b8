"""A checkout as the guard allows it. All file content enters live-memory through `Checkout.read`."""

import contextlib
import hashlib
import itertools
import os
import stat
import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from live_memory.boot import scope
from live_memory.boot.home import Problem
from live_memory.repo import masking
from live_memory.repo.guard import load_guard
from live_memory.repo.listing import list_ignored, list_paths
from live_memory.repo.reasons import LeftOut, Reason
from live_memory.repo.text import Unreadable, to_text

# Above the largest hand-maintained sources, and the SQLite amalgamation.
MAX_FILE_BYTES = 10 * 1024 * 1024
# Twice the Linux kernel.
MAX_FILES = 200_000
# A busy ignored folder would otherwise cause a listing for each of its files.
MAX_RESCANS = 5
# Looking for moved files tries each name in each ignored folder, so both are bounded.
MAX_TRACED = 50


@dataclass(frozen=True)
class Version:
    """One state of a file: the hash of its bytes, and its size and times on disk."""

    digest: str
    stamp: str


@dataclass(frozen=True)
class Source:
    """One file's masked text."""

    path: str
    lines: tuple[str, ...] = field(compare=False)
    digest: str
    stamp: str


class Checkout:
    """Listed on creation, and again if a newer file turns up. Content is as it is on disk at the time of reading."""

    def __init__(self, root: str, project: str) -> None:
        scope.require_project(root)
        _refuse_if_ignored(root, scope.checkout_root(project))
        self.root = root
        self.project = project
        self.files: dict[str, str] = {}  # the allowed paths, with their stamps
        self.skipped: dict[str, Reason] = {}  # the others, with the reason
        self._sources: dict[str, Source] = {}
        self._rescans = 0
        self._moved: dict[str, Reason] = {}  # apart from `skipped`, which a new listing replaces
        self._scan()

    def resolve(self, name: str) -> str:
        """The checkout's own name for a path that came from outside, with links followed."""
        try:
            given = os.path.normpath(os.path.join(self.root, name))
            real = os.path.realpath(given)
        except ValueError:
            raise Unreadable(Reason.MISSING) from None
        if not scope.is_inside(real, self.root):
            raise Unreadable(Reason.OUTSIDE)
        if scope.is_inside(given, self.root) and (
            reason := self._guard.refusal(self._relative(given))
        ):
            raise Unreadable(reason)
        return self._relative(real)

    def allows(self, path: str) -> bool:
        """Another process may know of a file made since the listing, which must not be taken for an ignored one."""
        is_listed = path in self.files or path in self.skipped
        if not is_listed and self._rescans < MAX_RESCANS and self._is_new(path):
            self._rescans += 1
            self._scan()
        return path in self.files

    def refusal(self, path: str) -> Reason | None:
        """Why the guard forbids a path, present or not."""
        if self.allows(path):
            return None
        reason = self._guard.refusal(path) or self.skipped.get(path) or self._moved.get(path)
        if not reason and os.path.isfile(os.path.join(self.root, path)):
            return Reason.IGNORED
        return reason if reason and reason.forbids else None

    def left_out(self, name: str) -> LeftOut | None:
        """For a path or a file's name in a question: the file that it means, if that is not read."""
        path = name.removeprefix(f"{self.root}/").removeprefix("./")
        if os.path.isfile(os.path.join(self.root, path)):
            try:
                self.read(self.resolve(path))
            except Unreadable as error:
                return LeftOut(path, error.reason)
        return None

    def version(self, path: str) -> Version:
        """As `read` would find it, but without decoding or masking. Raises Unreadable."""
        return self._load(path)[0]

    def read(self, path: str) -> Source:
        """Raises Unreadable with the reason."""
        known = self._sources.get(path)
        if known and known.stamp and known.stamp == self.stamp(path):
            return known
        version, data = self._load(path)
        text = masking.mask(to_text(path, data))
        lines = tuple(text.removesuffix("\n").split("\n")) if text else ()
        if len(self._sources) >= 200:
            self._sources.clear()
        self._sources[path] = Source(path, lines, version.digest, version.stamp)
        return self._sources[path]

    def _load(self, path: str) -> tuple[Version, bytes]:
        if not self.allows(path):
            raise Unreadable(self.refusal(path) or self.skipped.get(path, Reason.MISSING))
        full = os.path.normpath(os.path.join(self.root, path))
        try:
            # Git lists tracked files even below a folder that became a link.
            if os.path.realpath(full) != full:
                raise Unreadable(Reason.LINK)
            flags = os.O_RDONLY | sum(
                getattr(os, name, 0) for name in ("O_NOFOLLOW", "O_NONBLOCK", "O_BINARY")
            )
            with open(os.open(full, flags), "rb") as file:
                status = os.fstat(file.fileno())
                if reason := _unfit(status):
                    raise Unreadable(reason)
                stamp = _stamp(status) if _has_settled(status, time.time()) else ""
                data = file.read(status.st_size + 1)
        except (FileNotFoundError, NotADirectoryError):
            raise Unreadable(Reason.MISSING) from None
        except OSError as error:
            raise Unreadable(Reason.CANNOT_OPEN) from error
        return Version(hashlib.blake2b(data, digest_size=12).hexdigest(), stamp), data

    def try_read(self, path: str) -> Source | None:
        try:
            return self.read(path)
        except Unreadable:
            return None

    def trace(self, vanished: Mapping[str, Version | str]) -> None:
        """Files that were moved into an ignored or refused place, given with their last stamps, count as refused."""
        if not vanished:
            return
        places = [*list_ignored(self.root), *(path for path in self.skipped if self.refusal(path))]
        folders = [place for place in places if place.endswith("/")][:MAX_TRACED]
        tails = {
            "/".join(path.split("/")[depth:])
            for path in list(vanished)[:MAX_TRACED]
            for depth in range(4)
        }
        found = set()
        for place in (*places, *(folder + tail for folder in folders for tail in tails)):
            with contextlib.suppress(OSError):
                found.add(_identity(_stamp(os.lstat(f"{self.root}/{place}"))))
        self._moved = {
            path: Reason.MOVED
            for path, last in vanished.items()
            if _identity(last if isinstance(last, str) else last.stamp) in found
        }

    def stamp(self, path: str) -> str:
        """As it is now; empty for a path that is gone or not allowed."""
        try:
            return _stamp(os.lstat(f"{self.root}/{path}")) if path in self.files else ""
        except OSError:
            return ""

    def size(self, path: str) -> int:
        """As listed, like `changed_at`; 0 for a path that is not."""
        return int(self.files.get(path, "0").split()[0])

    def changed_at(self, path: str) -> float:
        return (
            max(map(int, self.files[path].split()[1:3])) / 1e9
            if path in self.files
            else time.time()
        )

    def _relative(self, full: str) -> str:
        return Path(os.path.relpath(full, self.root)).as_posix()

    def _is_new(self, path: str) -> bool:
        """A file that was moved here with its folder shows only in the folder's time."""
        try:
            places = (Path(path), *Path(path).parents)
            return any(
                not _has_settled(os.lstat(self.root / place), self._listed_at) for place in places
            )
        except (OSError, ValueError):
            return False

    def _scan(self) -> None:
        self._listed_at = time.time()
        found: dict[str, str] = {}
        skipped: dict[str, Reason] = {}
        repositories = [""]
        while repositories:
            prefix = repositories.pop()
            base = os.path.join(self.root, prefix)
            for name in itertools.islice(list_paths(os.path.normpath(base)), MAX_FILES + 1):
                try:
                    status = os.lstat(base + name)
                except OSError:
                    continue
                if name.endswith("/"):
                    skipped[prefix + name] = Reason.OTHER_REPOSITORY
                elif stat.S_ISDIR(status.st_mode):
                    if os.path.exists(f"{base}{name}/.git") and scope.is_inside(
                        os.path.realpath(base + name), base
                    ):
                        repositories.append(f"{prefix}{name}/")
                elif reason := _unfit(status):
                    skipped[prefix + name] = reason
                else:
                    found[prefix + name] = _stamp(status)
            if len(found) + len(skipped) > MAX_FILES:
                raise Problem(
                    f"{self.root} has more than {MAX_FILES:,} files that are not ignored, which is live-memory's "
                    "limit. Ignore generated folders in .gitignore, or use a sparse checkout."
                )
        self._guard = load_guard(self.root, self.project, found)
        for path in found:
            if reason := self._guard.refusal(path) or (None if path.isascii() else _bad_name(path)):
                skipped[path] = reason
        self.files, self.skipped = (
            {path: stamp for path, stamp in found.items() if path not in skipped},
            skipped,
        )


def _refuse_if_ignored(root: str, outer: str) -> None:
    """A repository inside the project is a checkout of its own, but not a way around the project's ignore rules."""
    if scope.is_inside(root, outer) and root not in scope.worktrees(outer):
        inner = Path(root).relative_to(outer).as_posix() + "/"
        if any(inner.startswith(place) for place in list_ignored(outer) if place.endswith("/")):
            raise Problem(f"The project ignores {root}. To ask about it, start Claude Code there.")


def _identity(stamp: str) -> tuple[str, ...]:
    """What a move leaves as it is: the size, the modification time and the inode."""
    return (*stamp.split()[:2], *stamp.split()[3:])


def _bad_name(path: str) -> Reason | None:
    return None if path.encode(errors="replace").decode() == path else Reason.BAD_NAME


def _unfit(status: os.stat_result) -> Reason | None:
    if stat.S_ISREG(status.st_mode):
        return Reason.TOO_LARGE if status.st_size > MAX_FILE_BYTES else None
    return Reason.LINK if stat.S_ISLNK(status.st_mode) else Reason.NOT_REGULAR


def _stamp(status: os.stat_result) -> str:
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns} {status.st_ino}"


def _has_settled(status: os.stat_result, at: float) -> bool:
    """A second write within one tick of the file system's clock would leave the stamp as it is."""
    tick_s = 0.02 if status.st_ctime_ns % 10**9 else 2
    return at - status.st_ctime > tick_s
