"""The notes as the user sees them: a list to read, or JSON to keep."""

import datetime
import textwrap
import time
from collections import defaultdict
from collections.abc import Sequence

from pydantic import BaseModel

from live_memory.memory import validity
from live_memory.memory.disk import Disk
from live_memory.memory.notes import Note
from live_memory.memory.store import Store
from live_memory.usage.screen import count, row

# The screen shows this much. The JSON has everything.
MOST_SHOWN = 20
TEXT_CHARS = 320
SOURCES_SHOWN = 4
_INDENT = 6
_UNITS = (("day", 24 * 3600), ("hour", 3600), ("minute", 60))


class Listed(BaseModel):
    id: int
    kind: str
    question: str
    text: str
    sources: list[str]  # as path:start-end, numbered as they are now if they are still there
    current: bool  # in this checkout
    created: datetime.datetime


class Export(BaseModel):
    notes: list[Listed]


def export(store: Store, disk: Disk, notes: Sequence[Note]) -> Export:
    return Export(notes=[_listed(store, disk, note) for note in notes])


def render(store: Store, disk: Disk, notes: Sequence[Note], was_search: bool) -> str:
    if not notes:
        return "No note matches." if was_search else "There are no notes yet. Answers become notes."

    entries = [_entry(_listed(store, disk, note)) for note in notes[:MOST_SHOWN]]
    advice = "To erase one: /live-memory-forget ID, or `live-memory forget ID`."
    if len(notes) > MOST_SHOWN:
        advice = f"{MOST_SHOWN} of {len(notes):,}. Add words to search, or --json for all. {advice}"
    return "\n\n".join([*entries, row("", advice, width=0)])


def _listed(store: Store, disk: Disk, note: Note) -> Listed:
    return Listed(
        id=note.id,
        kind=note.kind.value,
        question=note.question,
        text=note.text,
        sources=_sources(disk, note),
        current=not validity.judge(store.notes, disk, note),
        created=datetime.datetime.fromtimestamp(int(note.created), datetime.UTC),
    )


def _sources(disk: Disk, note: Note) -> list[str]:
    spans = defaultdict(set)
    for anchor in note.grounds.anchors:
        spans[anchor.path].add(disk.locate(anchor) or anchor.span)

    sources = []
    for path, of_file in spans.items():
        for span in sorted(of_file):
            if not any(other.contains(span) for other in of_file - {span}):
                sources.append(f"{path}:{span}")
    return sources


def _entry(note: Listed) -> str:
    verdict = "current" if note.current else "out of date here"
    lines = [row(f"{note.id} ", f"{note.kind} · {_age(note.created)} · {verdict}", _INDENT)]
    if note.question:
        lines.append(row("", f"Q: {_shortened(note.question)}", _INDENT))
    lines.append(row("", _shortened(note.text), _INDENT))

    sources = note.sources[:SOURCES_SHOWN]
    if len(note.sources) > SOURCES_SHOWN:
        sources.append(f"and {len(note.sources) - SOURCES_SHOWN} more")
    lines.append(row("", f"Sources: {', '.join(sources) or 'none cited'}", _INDENT))
    return "\n".join(lines)


def _shortened(text: str) -> str:
    line = " ".join(text.split())
    if len(line) <= TEXT_CHARS:
        return line
    return f"{textwrap.wrap(line, TEXT_CHARS)[0]} …"


def _age(created: datetime.datetime) -> str:
    seconds = time.time() - created.timestamp()
    for unit, length in _UNITS:
        if seconds >= length:
            return f"{count(int(seconds // length), unit)} ago"
    return "just now"
