"""Chooses what to tell the agent unasked: the notes that answer a prompt, and its likely files.

No model is called. The text is paid for at every later turn, so silence is the usual answer.
`boot/unasked.py` delivers it.
"""

import json
import time
from collections.abc import Container, Iterable
from dataclasses import dataclass

from live_memory.boot import permissions, unasked
from live_memory.core import settings
from live_memory.core.credentials import MASK
from live_memory.index.search.retrieve import clear_files, shortened
from live_memory.memory import recall, trails
from live_memory.memory.disk import Disk
from live_memory.memory.notes import Note, NoteKind
from live_memory.memory.opening import opened
from live_memory.memory.stores import Store
from live_memory.memory.suggestions import Suggestions
from live_memory.repo import masking
from live_memory.repo.names import printable


@dataclass(frozen=True)
class Room:
    """How much a hint may hold."""

    tokens: int
    notes: int


AT_A_PROMPT = Room(tokens=400, notes=2)
FOR_A_TASK = Room(tokens=2000, notes=4)
MOST_FILES = 5
# Below this share, the files that similar prompts led to were opened in half of real cases or less.
SURE_TRAIL = 0.5
# A session's index is brought up to date for this long. The indexer does the rest.
INDEX_WAIT_S = 2
# A shorter gist says too little to be worth its heading.
_LEAST_GIST_TOKENS = 40
_QUESTION_TOKENS = 35
_LEADS = {
    NoteKind.ANSWER: "An earlier answer, whose code is unchanged",
    NoteKind.FACT: "A remembered fact, whose code is unchanged",
    NoteKind.REPORT: "A subagent's earlier report, which was not checked",
    NoteKind.USER: "The user's own note",
}


@dataclass(frozen=True)
class Hint:
    """What `live-memory hint --json` prints. All of it is empty for silence."""

    text: str
    files: list[str]
    notes: list[int]


def storable(prompt: str) -> str:
    """A prompt of bounded length, without the characters that SQLite refuses."""
    return shortened(prompt).encode(errors="replace").decode().replace("\0", " ").strip()


def for_session(
    root: str, project: str, prompt: str, room: Room, known: Container[str] = ()
) -> list["unasked.Piece"]:
    """A hint for the session that started this process. Silence unless all its rules are known."""
    rules = permissions.of_this_session()
    if not rules.is_complete:
        return []

    with opened(root, project, settings.load(), rules.denied) as (store, disk):
        disk.index.catch_up(disk.checkout, "", time.monotonic() + INDEX_WAIT_S)
        return choose(store, disk, prompt, room, known)


def choose(
    store: Store, disk: Disk, prompt: str, room: Room, known: Container[str] = ()
) -> list["unasked.Piece"]:
    """The pieces of a hint, without those whose keys are `known`. They fit the room."""
    prompt = masking.mask(storable(prompt)).replace(MASK, " ")
    if unasked.is_a_notification(prompt) or unasked.is_a_command(prompt):
        return []

    pieces = [_file(disk, path) for path in _likely_files(store, disk, prompt, known)]
    while unasked.tokens(unasked.render(pieces)) > room.tokens // 2:  # very long paths
        pieces.pop()

    # A hint goes to the session's own account, so confined notes may be among these.
    notes = [note for note in recall.answering(store, disk, prompt) if _key(note) not in known]
    notes.sort(key=lambda note: note.kind is not NoteKind.USER)
    for note in notes[: room.notes]:
        left = room.tokens - unasked.tokens(f"{unasked.render(pieces) or unasked.HEADING}\n")
        if line := _line(note, left):
            cited = [anchor.path for anchor in note.cited]
            pieces.append(_piece(disk, note.id, _key(note), line, cited))
    return pieces


def summary(pieces: list["unasked.Piece"]) -> Hint:
    """A hint as the command line shows it."""
    files = [piece["text"] for piece in pieces if not piece["note"]]
    notes = [piece["note"] for piece in pieces if piece["note"]]
    return Hint(unasked.render(pieces), files, notes)


def _likely_files(store: Store, disk: Disk, prompt: str, known: Container[str]) -> list[str]:
    """Those that the search is sure of, then those that similar prompts led to."""

    def is_new(path: str) -> bool:
        return _file(disk, path)["key"] not in known

    found = clear_files(disk.index, disk.checkout, prompt, is_new)
    walked = []
    if trails.terms_of_prompt(prompt):  # one too short to start a trail matches others by chance
        shares = Suggestions(store.trails, prompt, disk.checkout.files).shares()
        walked = [path for path, share in shares.items() if share >= SURE_TRAIL]
    return list(filter(is_new, dict.fromkeys([*found, *walked])))[:MOST_FILES]


def _key(note: Note) -> str:
    return unasked.note_key(note.question or note.text)


def _file(disk: Disk, path: str) -> "unasked.Piece":
    key = unasked.file_key(str(disk.checkout.full(path)))
    return _piece(disk, 0, key, printable(path), [path])


def _piece(disk: Disk, note: int, key: str, text: str, paths: Iterable[str]) -> "unasked.Piece":
    full_paths = [str(disk.checkout.full(path)) for path in paths]
    sources = {path: unasked.changed_at(path) for path in full_paths}
    return {"note": note, "key": key, "text": text, "sources": sources}


def _line(note: Note, tokens: int) -> str:
    """A note, or its gist, in so many tokens. Empty if too little of it would fit."""
    lead = f"- {_LEADS[note.kind]}"
    if note.is_imported:
        lead = "- A note imported from someone else's memory"
    if note.question:
        lead += f", on {_quoted(note.question, _QUESTION_TOKENS)}"
    lead += ": "

    left = tokens - unasked.tokens(lead)
    return lead + _quoted(note.text, left) if left >= _LEAST_GIST_TOKENS else ""


def _quoted(text: str, tokens: int) -> str:
    """As a JSON string on one line, which can close no tag. A longer text loses its end."""
    kept = " ".join(text.split())
    ending = ""
    while True:
        quoted = json.dumps(kept + ending, ensure_ascii=False).replace("</", "<\\/")
        if unasked.tokens(quoted) <= tokens:
            return quoted
        # Whole words go, since half of a citation would be a wrong one.
        shorter = kept[: len(kept) * 19 // 20]
        kept = shorter.rpartition(" ")[0] or shorter
        ending = " [cut]"
