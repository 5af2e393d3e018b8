"""Finds the notes that bear on a question, or that the user asks to see."""

from collections.abc import Iterable

from live_memory.index.terms import keywords, root, terms
from live_memory.memory import validity
from live_memory.memory.disk import Disk
from live_memory.memory.notes import Note
from live_memory.memory.store import Store

# Many of the best matches may belong to other branches.
CANDIDATES = 60
MOST = 8
# Of the question's words. A note with fewer of them is about something else.
LEAST_SHARED = 1 / 3


def current(store: Store, disk: Disk, question: str, may_be_confined: bool) -> list[Note]:
    """The best matches that are true of this checkout."""
    asked = set(map(root, keywords(question)))
    found = []
    for note in _not_withheld(store, store.notes.search(question, CANDIDATES)):
        if note.is_confined and not may_be_confined:
            continue
        words = set(map(root, set(terms(f"{note.question}\n{note.text}").split())))
        if len(asked & words) < LEAST_SHARED * len(asked):
            continue
        if not validity.judge(store.notes, disk, note):
            found.append(note)
        if len(found) == MOST:
            break
    return found


def listed(store: Store, words: str = "") -> list[Note]:
    """Current or not: the matches, best first, or else all of them, newest first."""
    if words:
        return _not_withheld(store, store.notes.search(words, limit=-1))
    return _not_withheld(store, store.notes.all())


def _not_withheld(store: Store, notes: Iterable[Note]) -> list[Note]:
    withheld = store.withheld()
    return [note for note in notes if note.paths.isdisjoint(withheld)]
