"""What comes before any use of the memory."""

import contextlib
import functools
from collections.abc import Iterator

from live_memory.core.database import retrying
from live_memory.core.logs import log
from live_memory.core.settings import Settings
from live_memory.index.store import Index
from live_memory.memory import observe, purge, replaced
from live_memory.memory.disk import Disk
from live_memory.memory.store import Store
from live_memory.repo.checkout import Checkout


def open_memory(root: str, project: str, settings: Settings) -> tuple[Store, Disk]:
    """With the inbox drained, and nothing left that the guard refuses. The caller closes it."""
    log.setLevel(settings.log_level.upper())
    return retrying(_open, root, project, settings.passive_ingestion)


def close(store: Store, disk: Disk) -> None:
    store.close()
    disk.index.close()


@contextlib.contextmanager
def opened(root: str, project: str, settings: Settings) -> Iterator[tuple[Store, Disk]]:
    store, disk = open_memory(root, project, settings)
    try:
        yield store, disk
    finally:
        close(store, disk)


def _open(root: str, project: str, is_learning: bool) -> tuple[Store, Disk]:
    checkout = Checkout(root, project)
    with contextlib.ExitStack() as on_failure:
        store = on_failure.enter_context(Store(root))
        index = on_failure.enter_context(Index(root))
        disk = Disk(checkout, index)
        store.adopt_worktrees()

        vanished = index.vanished(checkout)
        is_rewritten = functools.partial(replaced.is_rewritten, disk)
        taken_over = checkout.trace(vanished | index.changed(checkout), is_rewritten)
        observe.drain(store, checkout, is_learning)
        replaced.erase(store, disk, taken_over)
        purge.purge(store, disk)
        read_elsewhere = index.purge(checkout, vanished)
        purge.recheck(store, disk, read_elsewhere)
        store.scrub()
        observe.publish(store, index.count())

        on_failure.pop_all()
    return store, disk
