"""The file to which hooks append pointers, and from which the server takes them. It never holds file content.

A record is `time, kind, start, end, path`, tab-separated, between NUL bytes. Nobody takes a lock: a reader
renames the file first, and a writer that sees that happen writes again. Standard library only, Python 3.9.
"""

from __future__ import annotations

import os
import time

from live_memory.boot import home

# About 8,000 pointers. Past it, repeats and then the oldest are dropped.
MAX_BYTES = 512 * 1024
# The kinds that mean "the agent has seen these lines". An end of 0 is the end of the file.
SEEN = ("read", "grep", "edit")
# Claude Code starts a process for each change to a watched file, so only the latest learned files are watched.
MAX_WATCHED = 100


def post(root: str, pointers: list[tuple[str, str, int, int]]) -> None:
    """Append (kind, path, start, end) pointers for a checkout."""
    folder = home.create_state_dir(root)
    now = time.time()
    records = [_encode(now, *pointer) for pointer in pointers]
    if _append(folder, records) > MAX_BYTES:
        _shrink(folder)


def take(folder: str) -> list[str]:
    """Claim all pending records. Delete the returned files once their records are stored."""
    _claim(folder)
    return [os.path.join(folder, name) for name in os.listdir(folder) if name.endswith(".taken")]


def read(path: str) -> list[tuple[float, str, str, int, int]]:
    """The (time, kind, path, start, end) records of one file, less any that a full disk tore."""
    records = []
    for record in home.read_text(path).split("\0"):
        try:
            at, kind, start, end, name = record.split("\t", 4)
            records.append((float(at), kind, name, int(start), int(end)))
        except ValueError:
            continue
    return records


def discard(paths: list[str]) -> None:
    for path in paths:
        try:  # noqa: SIM105 (contextlib is slow to import)
            os.unlink(path)
        except FileNotFoundError:
            pass


def _encode(at: float, kind: str, path: str, start: int, end: int) -> bytes:
    return os.fsencode(f"{at:.6f}\t{kind}\t{start}\t{end}\t{path}")


def _append(folder: str, records: list[bytes]) -> int:
    path = os.path.join(folder, "inbox")
    for _ in range(5):
        descriptor = home.open_private(path, os.O_WRONLY | os.O_APPEND)
        try:
            os.write(descriptor, b"\0" + b"\0".join(records) + b"\0")
            written = os.fstat(descriptor)
            if os.path.samestat(written, os.stat(path)):
                return written.st_size
        except FileNotFoundError:
            pass
        finally:
            os.close(descriptor)
    return 0


def _claim(folder: str) -> str:
    claimed = os.path.join(folder, f"inbox.{os.urandom(6).hex()}.taken")
    try:
        os.rename(os.path.join(folder, "inbox"), claimed)
    except FileNotFoundError:
        pass
    except PermissionError:
        if (
            os.name != "nt"
        ):  # Windows cannot rename a file while a hook has it open; the next drain takes it
            raise
    return claimed


def _shrink(folder: str) -> None:
    claimed = _claim(folder)
    newest = sorted(read(claimed), reverse=True)
    # The latest pointer of each file goes first, so that no file is forgotten while another keeps many.
    latest = {record[2]: record for record in reversed(newest) if record[1] in SEEN}
    kept: dict[tuple[object, ...], bytes] = {}
    size = 0
    for record in [*sorted(latest.values(), reverse=True), *newest]:
        if record[1:] not in kept and size < MAX_BYTES * 3 // 4:
            kept[record[1:]] = _encode(*record)
            size += len(kept[record[1:]]) + 1
    _append(folder, list(kept.values()))
    discard([claimed])
