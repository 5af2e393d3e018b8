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
    size: int
    modified_ns: int
    changed_ns: int
    inode: int

    @classmethod
    def parse(cls, stamp: str) -> "Stamp":
        """One that is not known matches no file."""
        try:
            size, modified_ns, changed_ns, inode = map(int, stamp.split()[:4])
        except ValueError:
            return cls(-1, 0, 0, -1)
        return cls(size, modified_ns, changed_ns, inode)

    def is_same_file(self, other: "Stamp") -> bool:
        """By what a move leaves as it is."""
        is_same_state = self.size == other.size and self.modified_ns == other.modified_ns
        return is_same_state and self.inode == other.inode

    def changed_since(self, moment: float) -> bool:
        return self.changed_at + (0 if self.changed_ns % 10**9 else COARSE_TICK_S) >= moment

    def may_have_changed_since(self, moment: float) -> bool:
        """A file system's clock lags by up to a tick."""
        return self.changed_since(moment - FINE_TICK_S)

    def has_settled(self, now: float) -> bool:
        """A second write within one tick would leave the stamp as it is."""
        is_from_another_clock = self.changed_at > now + COARSE_TICK_S
        return is_from_another_clock or not self.may_have_changed_since(now)

    @property
    def changed_at(self) -> float:
        if sys.platform == "win32":  # there ctime is the time of creation
            return max(self.modified_ns, self.changed_ns) / 1e9
        return self.changed_ns / 1e9


def stamp_of(status: os.stat_result) -> str:
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns} {status.st_ino}"


def look_at(full: str) -> Stamp:
    status = os.lstat(full)
    return Stamp(status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino)


def settled_status(full: str) -> os.stat_result:
    """For a file that has just been written, wait out a fine tick, but not a coarse one."""
    status = os.lstat(full)
    age = time.time() - Stamp.parse(stamp_of(status)).changed_at
    if not 0 <= age <= FINE_TICK_S:
        return status

    time.sleep(FINE_TICK_S - age + _MARGIN_S)
    return os.lstat(full)


def read_bytes(full: str, size: int) -> bytes:
    """Without following a link or waiting on a pipe that has just taken the file's place."""
    flags = os.O_RDONLY
    for name in ("O_NOFOLLOW", "O_NONBLOCK", "O_BINARY"):
        flags |= getattr(os, name, 0)
    with open(os.open(full, flags), "rb") as file:
        return file.read(size + 1) or b""


def digest_of(data: bytes) -> str:
    return hashlib.blake2b(data, digest_size=12).hexdigest()
