"""Child processes that never outlive their question, along with everything that they fork."""

import asyncio
import contextlib
import os
import signal
import subprocess
import sys
from collections.abc import AsyncIterator, Mapping

from live_memory.boot import home, processes

# Each is a few hundred megabytes. The cap is for all of this user's sessions together.
MAX_COMPANIONS = 4
_LONGEST_LINE = 16 * 1024 * 1024


@contextlib.asynccontextmanager
async def slot() -> AsyncIterator[None]:
    folder = home.private_dir(home.data_path("slots"))
    while True:
        for number in range(MAX_COMPANIONS):
            if (lock := processes.lock(os.path.join(folder, str(number)), wait=False)) is not None:
                try:
                    yield
                finally:
                    os.close(lock)
                return
        await asyncio.sleep(0.05)


@contextlib.asynccontextmanager
async def spawn(
    command: list[str], cwd: str, env: Mapping[str, str]
) -> AsyncIterator[asyncio.subprocess.Process]:
    pipe = subprocess.PIPE
    process = await asyncio.create_subprocess_exec(
        *command,
        cwd=cwd,
        env=env,
        stdin=pipe,
        stdout=pipe,
        stderr=pipe,
        start_new_session=True,
        limit=_LONGEST_LINE,
    )
    try:
        with _watchdog(process.pid):
            yield process
    finally:
        _kill_tree(process.pid)
        assert process.stdin
        process.stdin.close()
        with contextlib.suppress(
            TimeoutError
        ):  # a grandchild that left the group may hold the pipes
            await asyncio.wait_for(process.wait(), 0.2)


def _kill_tree(pid: int) -> None:
    if sys.platform == "win32":
        subprocess.run(["taskkill", "/F", "/T", "/PID", str(pid)], capture_output=True)
    else:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(pid, signal.SIGKILL)


def _watchdog(pid: int) -> contextlib.AbstractContextManager[object]:
    """Kills the group once its pipe from us closes, which happens even if this process gets `kill -9`."""
    if sys.platform == "win32":
        return contextlib.nullcontext()
    command = ["/bin/sh", "-c", 'read -r _; kill -s KILL -- "-$0"', str(pid)]
    null = subprocess.DEVNULL
    return subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=null, stderr=null, start_new_session=True
    )
