"""Child processes that never outlive their question, along with everything that they fork."""

import asyncio
import contextlib
import os
from collections.abc import AsyncIterator, Mapping
from subprocess import PIPE

from live_memory.boot import home, processes
from live_memory.core.process_tree import ProcessTree

# Each is a few hundred megabytes. The cap is for all of this user's sessions together.
MAX_COMPANIONS = 4
_LONGEST_LINE = 16 * 1024 * 1024


@contextlib.asynccontextmanager
async def slot() -> AsyncIterator[None]:
    while (lock := _free_slot()) is None:
        await asyncio.sleep(0.05)
    try:
        yield
    finally:
        os.close(lock)


@contextlib.asynccontextmanager
async def spawn(
    command: list[str], cwd: str, env: Mapping[str, str]
) -> AsyncIterator[asyncio.subprocess.Process]:
    tree = ProcessTree()
    process = None
    try:
        process = await asyncio.create_subprocess_exec(
            *command,
            cwd=cwd,
            env=env,
            stdin=PIPE,
            stdout=PIPE,
            stderr=PIPE,
            limit=_LONGEST_LINE,
            **tree.start_options,
        )
        tree.admit(process.pid)
        yield process
    finally:
        tree.close()
        if process:
            await _reap(process)


def _free_slot() -> int | None:
    folder = home.private_dir(home.data_path("slots"))
    for number in range(MAX_COMPANIONS):
        lock = processes.lock(os.path.join(folder, str(number)), wait=False)
        if lock is not None:
            return lock
    return None


async def _reap(process: asyncio.subprocess.Process) -> None:
    assert process.stdin
    process.stdin.close()

    with contextlib.suppress(TimeoutError):  # a grandchild that left the group may hold the pipes
        await asyncio.wait_for(process.wait(), 0.2)
