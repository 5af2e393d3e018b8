"""A file's size, times and inode as one string, which changes whenever the file does.

A stamp always comes from `lstat`. On Windows `fstat` gives another ctime for the same file.
"""

import hashlib
import os
import sys
import time
from dataclasses import dataclass

# Marks the stamp of a file that may change again within the same tick. It equals no listed one.
UNSETTLED = " unsettled"
# The ticks of file systems' clocks: of those that keep fractions of a second, and of FAT.
FINE_TICK_S = 0.02
COARSE_TICK_S = 2.0
_MARGIN_S = 0.001


@dataclass(frozen=True)
class Version:
    """One state of a file: the hash of its bytes, and its stamp."""

    digest: str
    stamp: str


@dataclass(frozen=True)
class Stamp:
    """The size and the times in a stamp. Its inode serves only to tell stamps apart."""

    size: int
    modified_ns: int
    changed_ns: int

    @classmethod
    def parse(cls, stamp: str) -> "Stamp":
        """Reads what `stamp_of` wrote."""
        size, modified_ns, changed_ns = map(int, stamp.split()[:3])
        return cls(size, modified_ns, changed_ns)

    def may_have_changed_since(self, moment: float) -> bool:
        """Whether it changed since a moment, given that a file system's clock lags by a tick."""
        lag = FINE_TICK_S if self.changed_ns % 10**9 else FINE_TICK_S + COARSE_TICK_S
        return self.changed_at + lag >= moment

    def has_settled(self, now: float) -> bool:
        """Whether any later write would change the stamp. One within the same tick would not."""
        is_from_another_clock = self.changed_at > now + COARSE_TICK_S
        return is_from_another_clock or not self.may_have_changed_since(now)

    @property
    def changed_at(self) -> float:
        """When the file last changed, in seconds."""
        if sys.platform == "win32":  # there ctime is the time of creation
            return max(self.modified_ns, self.changed_ns) / 1e9
        return self.changed_ns / 1e9


def stamp_of(status: os.stat_result) -> str:
    """The stamp of a file with this status."""
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns} {status.st_ino}"


def look_at(full: str) -> Stamp:
    """The stamp of a path on disk, as it is now."""
    status = os.lstat(full)
    return Stamp(status.st_size, status.st_mtime_ns, status.st_ctime_ns)


def settled_status(full: str) -> os.stat_result:
    """A file's status. If it has just been written, waits out a fine tick but no coarse one."""
    status = os.lstat(full)
    age = time.time() - Stamp.parse(stamp_of(status)).changed_at
    if not 0 <= age <= FINE_TICK_S:
        return status

    time.sleep(FINE_TICK_S - age + _MARGIN_S)
    return os.lstat(full)


def read_bytes(full: str, size: int) -> bytes:
    """Reads a file, but no link or pipe that has just taken its place."""
    flags = os.O_RDONLY
    for name in ("O_NOFOLLOW", "O_NONBLOCK", "O_BINARY"):
        flags |= getattr(os, name, 0)
    with open(os.open(full, flags), "rb") as file:
        return file.read(size + 1) or b""


def digest_of(data: bytes) -> str:
    """The hash by which one version of a file is known."""
    return hashlib.blake2b(data, digest_size=12).hexdigest()
