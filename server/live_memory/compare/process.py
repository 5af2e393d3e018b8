"""Runs one program to its end or its timeout, and leaves none of its process group behind."""

import asyncio
import contextlib
import io
import os
import sys
import time
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from live_memory.core import settings
from live_memory.core.process import spawn

# Claude Code starts shell commands in groups of their own, which only it can end. It gets this long to do so.
GRACE_S = 3


@dataclass(frozen=True)
class Ended:
    status: int | None  # None after a timeout
    seconds: float
    output: str
    errors: str

    @property
    def complaint(self) -> str:
        last = (self.errors.strip() or self.output.strip()).rpartition("\n")[2][-300:]
        how = "timed out" if self.status is None else f"exit status {self.status}"
        return settings.redact(f"{how}: {last}" if last else how)


def shell(line: str) -> list[str]:
    return (
        [os.environ.get("COMSPEC", "cmd.exe"), "/c", line]
        if sys.platform == "win32"
        else ["/bin/sh", "-c", line]
    )


def run(
    command: list[str],
    cwd: Path,
    env: Mapping[str, str],
    timeout_s: float,
    given: str = "",
    to: BinaryIO | None = None,
) -> Ended:
    """Output goes into `to` as it arrives, so that it survives an interruption; else it is returned."""
    output, errors = io.BytesIO(), io.BytesIO()

    async def supervise() -> tuple[int | None, float]:
        started = time.monotonic()
        async with spawn(command, str(cwd), env) as process:
            assert process.stdin and process.stdout and process.stderr
            process.stdin.write(given.encode(errors="replace"))
            process.stdin.close()
            pipes = ((process.stdout, to or output), (process.stderr, errors))
            copying = [asyncio.create_task(_copy(*pipe)) for pipe in pipes]
            try:
                await _exit(process, timeout_s)
                status, seconds = process.returncode, time.monotonic() - started
            finally:
                if process.returncode is None:
                    with contextlib.suppress(ProcessLookupError):
                        process.terminate()
                    await _exit(process, GRACE_S)
        await asyncio.wait(copying, timeout=1)
        return status, seconds

    status, seconds = asyncio.run(supervise())
    return Ended(
        status,
        seconds,
        *(stream.getvalue().decode(errors="replace") for stream in (output, errors)),
    )


async def _exit(process: asyncio.subprocess.Process, seconds: float) -> None:
    """Polls, because `wait` also waits for a background child that holds the pipes."""
    give_up = time.monotonic() + seconds
    while process.returncode is None and time.monotonic() < give_up:
        await asyncio.sleep(0.01)


async def _copy(source: asyncio.StreamReader, target: BinaryIO) -> None:
    while data := await source.read(65536):
        target.write(data)
