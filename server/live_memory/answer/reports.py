"""Keeps a subagent's report as a note, since it was paid for at the premium price."""

import time

from live_memory.answer import citations
from live_memory.memory import provenance, validity
from live_memory.memory.anchors import Anchor
from live_memory.memory.blocks import Kind
from live_memory.memory.disk import Disk
from live_memory.memory.notes import Note, brief
from live_memory.memory.store import Store
from live_memory.memory.store.reading import Subagent
from live_memory.repo import masking

# What fits among a question's evidence.
MAX_REPORT_CHARS = 8000
# Its names are looked up in the index, which may catch up for this long first.
INDEX_WAIT_S = 60


def take(store: Store, disk: Disk, agent: str, task: str, report: str) -> None:
    """Either half may be empty. The note is made once both have come."""
    report = _shortened(_masked(report).replace(f"{disk.checkout.root}/", ""))
    with store.write():
        subagent = store.reading.subagent_said(agent, brief(_masked(task)), report)
        if not subagent or not subagent.task or not subagent.report:
            return
        store.reading.close_subagent(agent)
        erasures = store.erasures

    disk.index.catch_up(disk.checkout, subagent.task, time.monotonic() + INDEX_WAIT_S)
    note = _note(disk, subagent)
    with store.write():
        if note and store.erasures == erasures:
            store.notes.add(note)
    store.scrub()


def _note(disk: Disk, subagent: Subagent) -> Note | None:
    cited: list[Anchor] = []
    for citation in citations.places_in(disk, subagent.report):
        cited += disk.anchors_around(citation.source, citation.span)
    if not cited:  # nothing could ever show it to be out of date
        return None

    grounds = validity.ground(disk, f"{subagent.task}\n{subagent.report}", cited)

    # The grounds are taken now, so they cannot vouch for a file that changed during its work.
    started = min(subagent.read_at.values(), default=time.time())
    for path in validity.paths_behind(disk, grounds):
        if disk.checkout.changed_at(path) > subagent.read_at.get(path, started):
            return None

    seen = provenance.of_anchors(grounds.anchors) | provenance.of_paths(disk, subagent.read_at)
    return Note(
        kind=Kind.REPORT,
        question=subagent.task,
        text=subagent.report,
        grounds=grounds,
        provenance=frozenset(seen),
        is_confined=True,
    )


def _masked(text: str) -> str:
    return masking.mask(text.encode(errors="replace").decode().replace("\0", " ").strip())


def _shortened(report: str) -> str:
    if len(report) <= MAX_REPORT_CHARS:
        return report
    kept = report[:MAX_REPORT_CHARS]
    return (kept.rpartition("\n")[0] or kept) + "\n(The rest of the report was not kept.)"
