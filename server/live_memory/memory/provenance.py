"""Which files a note may repeat, so that it can be erased when one of them is refused."""

import functools
import re
from collections.abc import Iterable, Sequence

from live_memory.index.terms import STOP_WORDS, root, terms
from live_memory.memory.anchors import Anchor
from live_memory.memory.blocks import Block, Kind, render
from live_memory.memory.disk import Disk
from live_memory.memory.notes import Seen
from live_memory.memory.store.notes import Notes

# Shorter words, such as `if` and `1`, are in every file.
SHORTEST_WORD = 3
_LINE_NUMBERS = re.compile(r"(?m)^\d+\||:\d+(?:-\d+)?")


def of_answer(
    notes: Notes,
    question: str,
    answer: str,
    cited: Sequence[Block],
    fetched: Iterable[Block],
    window: Iterable[Block],
) -> set[Seen]:
    """All that it cites and all that was fetched for it, and most of what lay in the window.

    The window holds whatever the agent read lately, so one ignored scratch file would erase every
    answer since. A block of it is let off only if the answer cites other code, and has no word of
    that block beyond those of the question and the cited code.
    """
    explained = _words(f"{question}\n{render(cited)}")
    unexplained = _words(answer) - explained

    sources = [*cited, *fetched]
    for block in window:
        if block.kind in (Kind.MAP, Kind.NOTICE):  # they hold names, not text
            continue
        if not cited or (unexplained and not unexplained.isdisjoint(_words(block.text))):
            sources.append(block)

    return of_blocks(notes, sources)


def of_blocks(notes: Notes, blocks: Sequence[Block]) -> set[Seen]:
    """The files of this code, and those behind these notes."""
    found: set[Seen] = set()
    for block in blocks:
        found |= of_anchors(block.anchors)
    for note in notes.get({block.note for block in blocks}).values():
        found |= note.provenance
    return found


def of_anchors(anchors: Iterable[Anchor]) -> set[Seen]:
    return {Seen(anchor.path, anchor.version) for anchor in anchors}


def of_paths(disk: Disk, paths: Iterable[str]) -> set[Seen]:
    """As they are now."""
    return {Seen(path, disk.index.digest(path, disk.checkout.stamp(path))) for path in paths}


@functools.lru_cache(maxsize=1000)  # most of the window is the same from one question to the next
def _words(text: str) -> frozenset[str]:
    found = set(terms(_LINE_NUMBERS.sub(" ", text)).split()) - STOP_WORDS
    long_enough = [word for word in found if len(word) >= SHORTEST_WORD or not word.isascii()]
    return frozenset(map(root, long_enough))
