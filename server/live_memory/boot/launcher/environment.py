"""Finds the private environment that holds the server's dependencies, and has it built when it is missing.

It is named after the requirements, so an update that changes them gets a new one and open sessions keep theirs.
"""

from __future__ import annotations

import contextlib
import os
import subprocess
import sys
import zlib

from live_memory.boot import home, processes, scope
from live_memory.boot.home import Problem

REQUIREMENTS = os.path.join(processes.SOURCE_DIR, "requirements.txt")


def location() -> str:
    pins = home.read_text(REQUIREMENTS).encode()
    return home.data_path("envs", f"{zlib.crc32(pins):08x}{zlib.adler32(pins):08x}")


def python_in(folder: str) -> str:
    return os.path.join(
        folder, *(("Scripts", "python.exe") if sys.platform == "win32" else ("bin", "python"))
    )


def installed_python() -> str | None:
    if chosen := home.raw_setting("python"):
        path = os.path.expanduser(chosen)
        found = (
            path
            if os.path.isabs(path)
            else scope.find_program(path, scope.checkout_root(os.getcwd()))
        )
        if not found or not os.path.isfile(found):
            raise Problem(
                f"LIVE_MEMORY_PYTHON (the `python` setting) is {chosen}, which does not exist. Unset it."
            )
        return found
    folder = location()
    marker = os.path.join(folder, "ready")
    if not (os.path.exists(marker) and os.path.exists(python_in(folder))):
        return None
    with contextlib.suppress(OSError):
        os.utime(marker)  # `clean` spares an environment that is in use
    return python_in(folder)


def start_install(*afterwards: str) -> subprocess.Popen[bytes]:
    try:
        python = os.path.realpath(
            sys.executable
        )  # not the project's own virtual environment, if that is active
        return processes.detach(processes.command(python, "boot.launcher.install", *afterwards))
    except OSError as error:
        raise Problem(
            f"live-memory cannot install into {home.data_dir()}: {error}. "
            "Correct that, or set LIVE_MEMORY_DATA_DIR to a folder that you can write to."
        ) from None


def ensure(wait_s: float | None) -> str:
    """The server's interpreter. The install goes on in the background if the wait ends first."""
    if not os.path.isfile(REQUIREMENTS):
        raise Problem("This version of live-memory was updated or removed. Restart the session.")
    if python := installed_python():
        return python
    try:
        start_install().wait(wait_s)
    except subprocess.TimeoutExpired:
        raise Problem(
            "live-memory is still installing its dependencies. Try again in a minute."
        ) from None
    if python := installed_python():
        return python
    cause = (
        home.read_text(location() + ".error")
        or f"It was interrupted, or cannot write to {home.data_dir()}."
    )
    raise Problem(
        f"live-memory could not install its dependencies. {cause} The next use tries again."
    )


def cli_command(arguments: list[str], wait_s: float | None = None) -> list[str]:
    return processes.command(ensure(wait_s), "cli", *arguments)
