"""Finds the notes that bear on a question or a prompt, and those that the user asks to see."""

from collections.abc import Iterable
from dataclasses import dataclass

from live_memory.index.search.query import Hit
from live_memory.index.terms import cosine, keyword_roots, root, terms
from live_memory.memory import validity
from live_memory.memory.disk import Disk
from live_memory.memory.notes import Note, NoteKind
from live_memory.memory.stores import Store

# Many of the best matches may have lapsed.
CANDIDATES = 30
# No more fit among the evidence.
MOST = 6
# Of those, the ones that are not the user's own. Each costs a search to judge.
MOST_SEARCHED = 3
# Of the words of the question, or of the note if that has fewer.
BEARS_ON = 1 / 3
# A hint is paid for at every later turn, so it has to share more, and with the note's question.
ANSWERS = 0.6
# The cosine below which a long prompt has a note's few words by chance.
BY_CHANCE = 0.25
# The lapsed notes whose places lead a search.
MOST_LAPSED = 2


@dataclass(frozen=True)
class Recalled:
    """What the notes have for a question."""

    bearing: tuple[Note, ...] = ()  # current ones, best first
    previous: tuple[Note, ...] = ()  # the last answer, if it is current and not among those
    places: tuple[Hit, ...] = ()  # those of lapsed notes on the same subject


def recall(store: Store, disk: Disk, question: str, may_be_confined: bool) -> Recalled:
    """The notes that go with a question: its best matches, and the answer before it."""
    asked = keyword_roots(question)
    matches = _visible(disk, store.notes.search(question, CANDIDATES))
    bearing = [note for note in matches if _overlap(asked, _words(note)) >= BEARS_ON]
    bearing.sort(key=lambda note: note.kind is not NoteKind.USER)

    current: dict[str, Note] = {}
    lapsed = []
    last = _visible(disk, store.notes.last_answer())
    for note in [*bearing, *last]:
        searched = sum(kept.kind is not NoteKind.USER for kept in current.values())
        is_full = len(current) >= MOST or searched >= MOST_SEARCHED
        if note.text in current or (is_full and note not in last):
            continue
        if today := validity.current(store.notes, disk, note):
            if may_be_confined or not note.is_confined:
                current[note.text] = today
        elif _answers(asked, note):
            lapsed.append(note)

    cited = [anchor for note in lapsed[:MOST_LAPSED] for anchor in note.cited]
    places = [Hit(a.path, disk.locate(a) or a.span, a.symbol, 1.0, True) for a in cited]
    here = tuple(place for place in places if place.path in disk.checkout.files)
    ids = {note.id for note in bearing}
    return Recalled(
        bearing=tuple(note for note in current.values() if note.id in ids),
        previous=tuple(note for note in current.values() if note.id not in ids),
        places=here,
    )


def answering(store: Store, disk: Disk, prompt: str) -> list[Note]:
    """The current notes that answer a prompt, best first. Usually there is none."""
    asked = keyword_roots(prompt)
    current: dict[str, Note] = {}
    for note in _visible(disk, store.notes.search(prompt, CANDIDATES)):
        is_wanted = len(current) < MOST and note.text not in current and _answers(asked, note)
        if is_wanted and (today := validity.current(store.notes, disk, note)):
            current[note.text] = today
    return list(current.values())


def answer_to(store: Store, disk: Disk, question: str, key: str) -> Note | None:
    """The current answer to this very question, unless the user has written on it since."""
    answers = _visible(disk, store.notes.with_key(key))
    if not answers:
        return None
    bearing = recall(store, disk, question, may_be_confined=True).bearing
    users = {note.key for note in bearing if note.kind is NoteKind.USER}
    if not users.issubset(answers[0].inputs.user_notes):
        return None
    return validity.current(store.notes, disk, answers[0])


def listed(store: Store, disk: Disk, words: str = "", limit: int = -1) -> list[Note]:
    """Current or not: the matches, best first, or else all of them, newest first."""
    return _visible(disk, store.notes.search(words, limit) if words else store.notes.all(limit))


def _visible(disk: Disk, notes: Iterable[Note]) -> list[Note]:
    """Without those that drew on a file which only another session or worktree may read."""
    return [note for note in notes if not disk.checkout.withholds_any(note.paths)]


def _answers(asked: set[str], note: Note) -> bool:
    """Whether the note's subject is that of the question, and not merely near it."""
    subject = keyword_roots(note.question or note.text)
    if cosine(asked, subject) < BY_CHANCE:
        return False
    if note.kind is NoteKind.USER:
        return _overlap(asked, subject) >= BEARS_ON
    return _overlap(asked, subject) >= ANSWERS and (len(asked & subject) > 1 or asked == subject)


def _overlap(first: set[str], second: set[str]) -> float:
    return len(first & second) / max(1, min(len(first), len(second)))


def _words(note: Note) -> set[str]:
    return set(map(root, set(terms(f"{note.question}\n{note.text}").split())))
