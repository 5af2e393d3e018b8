"""Builds a checkout's whole index: for a command, or as the short-lived, low-priority process."""

import functools
import os
import sys
import time
from collections.abc import Callable

from live_memory.core import settings
from live_memory.core.database import Rebuilt
from live_memory.core.logs import log
from live_memory.index.embedding import vectors
from live_memory.index.storage.update import Advance
from live_memory.memory import observe
from live_memory.memory.disk import Disk
from live_memory.memory.opening import opened
from live_memory.memory.store import Store

_POLL_S = 0.3


def build(store: Store, disk: Disk, embedding_model: str, progress_bar: bool) -> None:
    """Words, then vectors. If another process is at it, wait and then finish what it left."""
    build_words = functools.partial(disk.index.build, disk.checkout)
    _finish(build_words, "Indexing", progress_bar)
    observe.publish(store, disk.index.count())

    build_vectors = functools.partial(vectors.build, disk.index, embedding_model)
    _finish(build_vectors, "Embedding", progress_bar)


def _finish(step: Callable[[Advance], bool], title: str, progress_bar: bool) -> None:
    """The bar appears only once there is something to do."""
    bar = None

    def advance(done: int, total: int) -> None:
        nonlocal bar
        if not progress_bar:
            return
        if bar is None:
            from tqdm import tqdm

            bar = tqdm(total=total, desc=title, unit=" files")
        bar.update(done - bar.n)

    has_waited = False
    try:
        while not step(advance):
            if progress_bar and not has_waited:
                print(f"{title}: waiting for another process that is at it.", file=sys.stderr)
            has_waited = True
            time.sleep(_POLL_S)
    finally:
        if bar is not None:
            bar.close()


def main() -> int:
    if sys.platform != "win32":
        os.nice(10)

    root, project = sys.argv[1:]
    try:
        chosen = settings.load()
        with opened(root, project, chosen) as (store, disk):
            if disk.index.build(disk.checkout):
                observe.publish(store, disk.index.count())
                vectors.build(disk.index, chosen.embedding_model)
    except Rebuilt:  # the index was emptied meanwhile, and the next question starts again
        return 0
    except Exception:
        log.exception("Indexing failed")
        return 1
    return 0
