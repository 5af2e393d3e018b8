"""Parses files in other processes during a large build, while the builder reads and writes."""

import contextlib
import gc
import multiprocessing
import multiprocessing.connection
import os
import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor

from live_memory.index import tables
from live_memory.repo.checkout import Source

# Starts parsing, and returns the call that waits for the results.
Parse = Callable[[Sequence[Source]], Callable[[], list[tables.Prepared]]]

# Below this many files, starting workers takes longer than it saves. The builder cannot feed more than two.
WORTHWHILE_FILES = 1000
WORKERS = 2


def parse_here(sources: Sequence[Source]) -> Callable[[], list[tables.Prepared]]:
    prepared = _prepare(sources)
    return lambda: prepared


@contextlib.contextmanager
def parser_for(files: int) -> Iterator[Parse]:
    pool = None
    if files >= WORTHWHILE_FILES and (os.cpu_count() or 1) > 1:
        with contextlib.suppress(OSError, NotImplementedError):  # some sandboxes have no semaphores
            pool = ProcessPoolExecutor(
                WORKERS, multiprocessing.get_context("spawn"), _follow_parent
            )
    if pool is None:
        yield parse_here
        return
    with pool:
        yield lambda sources: pool.submit(_prepare, sources).result


def _prepare(sources: Sequence[Source]) -> list[tables.Prepared]:
    return [tables.prepare(source.path, source.lines) for source in sources]


def _follow_parent() -> None:
    """A worker would otherwise wait for ever once the builder is killed."""

    def leave() -> None:
        parent = multiprocessing.parent_process()
        assert parent
        multiprocessing.connection.wait([parent.sentinel])
        os._exit(1)

    gc.set_threshold(100_000)  # parsing makes many objects and hardly any cycles
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=leave, daemon=True).start()
