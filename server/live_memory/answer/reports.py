"""Keeps a subagent's report as a note, since it was paid for at the premium price."""

import os
import re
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
from live_memory.repo.checkout import Checkout

# What fits among a question's evidence.
MAX_REPORT_CHARS = 8000
# Its names are looked up in the index, which may catch up for this long first.
INDEX_WAIT_S = 60

_WORD = re.compile(r"""[^\s`'"(),;:?!<>*#|]{2,400}""")
_BRACKETED = re.compile(r"[^\[\]]+")
_QUOTED = re.compile(r"""[`"*]([^`"*\n:#]{2,400})""")  # a name may hold spaces
_FILE_LIKE = re.compile(r"/.|\.[A-Za-z]")


def take(store: Store, disk: Disk, agent: str, task: str, report: str) -> None:
    """Either half may be empty. The note is made once both have come."""
    report = _shortened(_masked(report).replace(f"{disk.checkout.root}/", ""))
    is_refused = _names_a_refused_file(disk.checkout, report)
    with store.write():
        if is_refused:
            store.reading.close_subagent(agent)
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
    if _names_a_refused_file(disk.checkout, subagent.report):  # it may have waited for its task
        return None

    cited: list[Anchor] = []
    for citation in citations.places_in(disk, subagent.report):
        cited += disk.anchors_around(citation.source, citation.span)
    if not cited:  # nothing could ever show it to be out of date
        return None

    grounds = validity.ground(disk, subagent.task, subagent.report, cited)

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


def _names_a_refused_file(checkout: Checkout, report: str) -> bool:
    """However its writer came to know of it. A folder's name says nothing of what it holds."""
    words = _WORD.findall(report)
    candidates = {*words, *_BRACKETED.findall("[".join(words)), *_QUOTED.findall(report)}

    for candidate in candidates:
        name = candidate.rstrip(". ")
        left_out = checkout.left_out(name) if _FILE_LIKE.search(name) else None
        if not left_out or not left_out.reason.forbids:
            continue
        if os.path.isfile(checkout.full(left_out.path)):
            return True
    return False


def _masked(text: str) -> str:
    return masking.mask(text.encode(errors="replace").decode().replace("\0", " ").strip())


def _shortened(report: str) -> str:
    if len(report) <= MAX_REPORT_CHARS:
        return report
    kept = report[:MAX_REPORT_CHARS]
    return (kept.rpartition("\n")[0] or kept) + "\n(The rest of the report was not kept.)"
