"""Erases what the guard now refuses, and what the user wants forgotten."""

import time
from collections.abc import Collection, Mapping

from live_memory.boot.home import Problem
from live_memory.memory.disk import Disk
from live_memory.memory.notes import Seen
from live_memory.memory.store import Store

# Asking the other worktrees means listing their files, so their answer is trusted for this long.
RECHECK_S = 3600


def purge(store: Store, disk: Disk) -> None:
    """Content that another worktree may still read stays stored, but is withheld here."""
    checkout = disk.checkout
    here = store.blocks.paths() | store.reading.learned().keys()
    shared = store.notes.paths()
    before = store.withheld()

    withheld = {path: at for path, at in before.items() if not checkout.allows(path)}
    expired = {path for path, at in withheld.items() if time.time() - at > RECHECK_S}
    unjudged = here | (shared - withheld.keys())
    refused = {path for path in unjudged if checkout.refusal(path)} | expired
    refused |= checkout.refused(unjudged)  # also those that are ignored, but not on this disk

    if refused or withheld != before:
        elsewhere = disk.index.versions_elsewhere(refused & shared)
        withheld = {path: at for path, at in withheld.items() if path not in refused}
        with store.write():
            store.set_withheld(withheld | dict.fromkeys(elsewhere, time.time()))
            _erase(store, refused, elsewhere)

    copies = store.blocks.notes()
    if orphans := copies - store.notes.existing(copies):  # erased from another worktree
        store.erase_here((), orphans)


def forget(store: Store, ids: Collection[int]) -> None:
    """These notes, their trails, and their copies in every worktree's window."""
    notes = store.notes.get(ids)
    if unknown := sorted(set(ids) - notes.keys()):
        listed = ", ".join(map(str, unknown))
        raise Problem(
            f"There is no note {listed}, so nothing was forgotten. `live-memory notes` lists them."
        )
    with store.write():
        store.erase_here((), ids)
        store.erase_shared((), notes.values())
    store.scrub()
    drop_copies_elsewhere(store)


def drop_copies_elsewhere(store: Store) -> None:
    """The other worktrees would do so at their next question, but the bytes should go now."""
    for other in store.other_worktrees():
        copies = other.blocks.notes()
        other.erase_here((), copies - other.notes.existing(copies))
        other.scrub()


def _erase(store: Store, refused: set[str], elsewhere: Mapping[str, set[str]]) -> None:
    if not refused:
        return
    touched = [note for note in store.notes.all() if note.paths & refused]
    store.erase_here(refused, {note.id for note in touched})

    def is_out_of_reach(seen: Seen) -> bool:
        return seen.path in refused and seen.version not in elsewhere.get(seen.path, ())

    doomed = [note for note in touched if any(map(is_out_of_reach, note.provenance))]
    nowhere = refused - elsewhere.keys()
    if doomed or nowhere:
        store.erase_shared(nowhere, doomed)
