"""A sandbox's checkouts with their index, and nothing of the memory above it."""

import contextlib
import time

from live_memory.index.store import Index
from live_memory.repo.checkout import Checkout
from tests.support.local import Local


@contextlib.contextmanager
def opened(box, root=None):
    """As at the start of a question: purged, but not updated."""
    root = str(root or box.repo)
    with Local(box).environment(), Index(root) as index:
        checkout = Checkout(root, root)
        vanished = index.vanished(checkout)
        checkout.trace(vanished)
        index.purge(checkout, vanished)
        yield index, checkout


@contextlib.contextmanager
def updated(box, root=None):
    with opened(box, root) as (index, checkout):
        coverage = index.catch_up(checkout, "", time.monotonic() + 120)
        assert coverage.pending == 0
        yield index


def update(box, root=None):
    with updated(box, root):
        pass


def add_worktree(box, name="other"):
    root = box.folder / name
    box.git("worktree", "add", "-q", "-b", name, root)
    return root


def stored_paths(index):
    """Once for each version, of any checkout."""
    return index.column("SELECT path FROM versions ORDER BY path")
