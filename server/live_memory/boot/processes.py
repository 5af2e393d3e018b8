"""Running programs: to their end, or detached. `core.process` holds a conversation with one."""

from __future__ import annotations

import os
import subprocess
import sys
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from live_memory.boot import home

SOURCE_DIR = os.path.dirname(os.path.dirname(os.path.dirname(os.path.abspath(__file__))))


class Finished(NamedTuple):
    status: int | None  # None if it could not start or ran out of time; `errors` then says which
    output: bytes
    errors: str


def run(
    arguments: Sequence[str],
    timeout_s: float | None,
    cwd: str | None = None,
    env: Mapping[str, str] | None = None,
    given: bytes = b"",
    inherited: Sequence[int] = (),
) -> Finished:
    """Run a program to its end. It reads `given`, and keeps the `inherited` descriptors open."""
    try:
        done = subprocess.run(
            arguments,
            cwd=cwd,
            env=env,
            input=given,
            capture_output=True,
            timeout=timeout_s,
            pass_fds=inherited,
        )
    except subprocess.TimeoutExpired:
        return Finished(None, b"", f"it did not finish in {timeout_s:g} seconds")
    except OSError as error:
        return Finished(None, b"", str(error))
    return Finished(done.returncode, done.stdout, done.stderr.decode(errors="replace").strip())


def command(python: str, module: str, *arguments: str) -> list[str]:
    """Runs `module.main` from this copy of the source. With -I, nothing in the current folder can be imported."""
    code = f"import sys; sys.path.insert(0, sys.argv.pop(1)); from live_memory.{module} import main; sys.exit(main())"
    return [python, "-I", "-X", "utf8", "-c", code, SOURCE_DIR, *arguments]


def detach(arguments: list[str]) -> subprocess.Popen[bytes]:
    """Start a process that outlives this one and holds none of its pipes."""
    flags = 0
    if sys.platform == "win32":
        flags = subprocess.CREATE_NO_WINDOW | subprocess.CREATE_NEW_PROCESS_GROUP
    null = subprocess.DEVNULL
    folder = home.private_dir(home.data_dir())
    return subprocess.Popen(
        arguments,
        cwd=folder,
        stdin=null,
        stdout=null,
        stderr=null,
        start_new_session=True,
        creationflags=flags,
    )


def lock(path: str, wait: bool = True) -> int | None:
    """An exclusive lock that ends with the last holder of the returned descriptor. None if taken and not `wait`."""
    descriptor = home.open_private(path, os.O_RDWR)
    while True:
        try:
            if sys.platform == "win32":
                import msvcrt

                msvcrt.locking(descriptor, msvcrt.LK_LOCK if wait else msvcrt.LK_NBLCK, 1)
            else:
                import fcntl

                fcntl.flock(descriptor, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
            return descriptor
        except OSError:
            if not wait:
                os.close(descriptor)
                return None
            if sys.platform != "win32":  # there each attempt gives up after ten seconds
                raise
