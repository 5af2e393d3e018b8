"""Finds the code that a question needs, and reads it from the disk as it is now."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from live_memory.index.rank import Hit, named_files, search
from live_memory.memory import blocks, ledger, observe
from live_memory.memory.anchors import Span, is_held
from live_memory.memory.blocks import Block, Kind
from live_memory.memory.budget import Budget, Scale
from live_memory.memory.state import State
from live_memory.repo.checkout import Source

HITS = 60
# Shares of the evidence for files that the question names, and for facts and past answers.
NAMED_SHARE = 0.75
NOTE_SHARE = 0.12
_ABOUT_OWN_WORK = re.compile(
    r"\b(just|last|latest|recent(ly)?|my|I|we)\b.{0,40}\b(chang|edit|modif|wrote|add|touch)", re.I
)


@dataclass(frozen=True)
class Leads:
    named: list[str]
    hits: list[Hit]

    @property
    def paths(self) -> list[str]:
        """The few files that match best, best first."""
        return list(dict.fromkeys([*self.named, *(hit.path for hit in self.hits[:5])]))


def find(state: State, query: str, limit: int = HITS, recent: Sequence[str] | None = None) -> Leads:
    recent = observe.recent(state) if recent is None else recent
    with state.index.read() as sql:
        hits = search(sql, query, limit, recent)
    files = state.checkout.files
    return Leads(named_files(query, files), [hit for hit in hits if hit.path in files])


def last_edits(present: Sequence[Block]) -> list[Block]:
    """The definitions that the agent changed last, the latest first."""
    edited = [block for block in present if block.kind is Kind.EDITED and not block.stale]
    return [block for block in reversed(edited) if block.batch == edited[-1].batch][:4]


def follow_up(question: str, edits: Sequence[Block]) -> str:
    """ "What calls the function I just changed?" names nothing to search for, so the edited names are added."""
    names = [block.anchors[0].symbol for block in edits if block.anchors[0].symbol]
    return (
        f"{question} {' '.join(f'`{name}`' for name in names)}"
        if names and _ABOUT_OWN_WORK.search(question)
        else ""
    )


def select(
    state: State, leads: Leads, room: int, budget: Scale, shown: Sequence[Block] = ()
) -> list[tuple[Block, bool]]:
    """The best code within `room` tokens, each block with whether `shown` holds it already, which uses up room too."""
    held = state.disk.lines_held(
        block.anchors[0] for block in shown if block.is_code and not block.stale
    )
    chosen: dict[tuple[str, Span], tuple[Block, bool]] = {}
    misses = 0
    for source, span in _candidates(state, leads, int(room * NAMED_SHARE), budget):
        if (source.path, span) not in chosen:
            block = blocks.code(state.disk, source, span)
            if not chosen and budget.size([block]) > room:
                block = _beginning(state, source, span, room, budget)
            if (cost := budget.size([block])) <= room:
                chosen[source.path, span] = (
                    block,
                    is_held(source, span.start, span.end, held[source.path]),
                )
                room -= cost
            elif (misses := misses + 1) > 3:
                break
    return list(chosen.values())


def notes(state: State, question: str, budget: Budget, shown: Sequence[Block]) -> list[Block]:
    """Facts and past answers that have left the window."""
    texts, room, found = {block.text for block in shown}, int(budget.evidence * NOTE_SHARE), []
    for note in ledger.search(state.store, state.disk, question):
        if note.text not in texts and (cost := budget.size([note])) <= room:
            found.append(note)
            room -= cost
    return found


def by_file(code: Sequence[Block]) -> list[Block]:
    """Files in order of their best block, and each file's blocks from top to bottom."""
    order = {path: rank for rank, path in enumerate(dict.fromkeys(block.path for block in code))}
    return sorted(code, key=lambda block: (order[block.path], block.anchors[0].start))


def _candidates(
    state: State, leads: Leads, named_room: int, budget: Scale
) -> Iterator[tuple[Source, Span]]:
    """Something of all that is named; then named files whole, where they fit; then the other hits by rank."""
    sources = [source for path in leads.named if (source := state.checkout.try_read(path))]
    first_hits = {hit.path: hit for hit in reversed(leads.hits)}
    for source in sources:
        if source.path in first_hits:
            yield from _spans(state, [first_hits[source.path]])
        else:
            yield from ((source, span) for span in state.disk.spans(source)[:1])
    yield from _spans(
        state, [hit for hit in leads.hits if hit.named and hit.path not in leads.named][:8]
    )
    for source in sources:
        if (size := budget.tokens("\n".join(source.lines)) + len(source.lines)) <= named_room:
            named_room -= size
            yield from ((source, span) for span in state.disk.spans(source))
    yield from _spans(state, leads.hits)


def _spans(state: State, hits: Sequence[Hit]) -> Iterator[tuple[Source, Span]]:
    for hit in hits:
        if source := state.checkout.try_read(hit.path):
            spans = state.disk.spans(source)
            there = [span for span in spans if span.overlaps(hit.span.start, hit.span.end)]
            if hit.symbol and not any(
                span.symbol == hit.symbol for span in there
            ):  # it moved since it was indexed
                there = [span for span in spans if span.symbol == hit.symbol] or there
            yield from ((source, span) for span in there)


def _beginning(state: State, source: Source, span: Span, room: int, budget: Scale) -> Block:
    """Where even the best block is too large, its first lines are better than nothing."""
    end = span.end
    while (
        end > span.start
        and budget.tokens(source.path + blocks.numbered(source, span.start, end)) + 4 > room
    ):
        end -= 1
    return blocks.code(state.disk, source, Span(span.start, end, span.symbol))
