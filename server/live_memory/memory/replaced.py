"""Erases text that has moved somewhere refused while another file has taken its name.

The name stays allowed, so the guard does not tell of it, and it would pass for an edit.
"""

from collections.abc import Collection

from live_memory.memory.disk import Disk
from live_memory.memory.notes import Seen
from live_memory.memory.store import Store
from live_memory.repo import traced

# A file that keeps less than this share of its lines is no edit of what it was.
LEAST_KEPT = 0.5


def is_rewritten(disk: Disk, path: str) -> bool:
    """Compares the file with the text that the index still has for it."""
    source = disk.checkout.try_read(path)
    now = set(source.lines) if source else set()
    before = {line for line in disk.index.lines(path) if line.strip()}
    return len(before & now) < LEAST_KEPT * len(before)


def erase(store: Store, disk: Disk, paths: Collection[str]) -> None:
    """All that is known of these files, but for what they hold now."""
    if not paths:
        return
    present = {}
    for path in paths:
        source = disk.checkout.try_read(path)
        present[path] = source.digest if source else None

    def is_earlier(seen: Seen) -> bool:
        return seen.path in present and seen.version != present[seen.path]

    with store.write():
        doomed = [note for note in store.notes.all() if any(map(is_earlier, note.provenance))]
        store.erase_here(paths, {note.id for note in doomed})
        store.erase_shared((), doomed)

    if disk.index.erase_history(paths):
        traced.mark_erased(disk.checkout.root, paths)
