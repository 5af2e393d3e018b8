"""Brings what the agent read or edited, and what was asked and answered, into the window."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

from live_memory.memory import blocks, compact, freshness, ledger, window
from live_memory.memory.anchors import Anchor, Span, is_held
from live_memory.memory.blocks import Block, Kind
from live_memory.memory.budget import Budget
from live_memory.memory.draft import OUTLINE_SHARE
from live_memory.memory.state import State
from live_memory.repo.checkout import Source

# When more was read than fits, the earlier window keeps at least the first share of the low watermark,
# and the new reading gets at least the second.
OLD_SHARE, NEW_SHARE = 0.45, 0.55
MAX_NAMES = 30
MAX_QUESTION_CHARS = 600


def absorb(
    state: State, budget: Budget, superseded: Sequence[Block], relevant: Sequence[str]
) -> None:
    """Append the waiting observations. If they do not fit, the most useful enter in full and the rest as outlines."""
    store = state.store
    with store.write():
        present = window.load(store)
        seen = _seen(state, budget, superseded, relevant)
        _mark_uses(state, present, seen)
        fresh = _not_held(state, present, seen)
        if budget.size(present) + budget.size(fresh) > budget.window:
            wanted = budget.size(fresh)
            if budget.size(present) > (
                target := max(budget.floor - wanted, int(budget.floor * OLD_SHARE))
            ):
                compact.make_room(state, budget, target)
                present = window.load(store)
            room = max(budget.floor - budget.size(present), int(budget.floor * NEW_SHARE))
            fresh = _fitted(
                _not_held(state, present, seen),
                min(room, budget.window - budget.size(present)),
                budget,
            )
        rank = {
            path: n
            for n, (path,) in enumerate(
                store.rows("SELECT path FROM learned ORDER BY at DESC LIMIT 500")
            )
        }
        # Oldest first, so that the end of the window is what the agent did last.
        fresh.sort(
            key=lambda b: (b.is_code, -rank.get(b.path, len(rank)), b.path, b.anchors[0].start)
        )
        _append(state, present, fresh)
        store.run("DELETE FROM observations")


def remember(
    state: State,
    turn: int,
    question: str,
    answer: str,
    cited: Sequence[Block],
    sources: Sequence[Anchor],
) -> None:
    """Keep an answer, with the code that it cites, and count it as a use of what it refers to."""
    store = state.store
    asked = " ".join(question.split())[:MAX_QUESTION_CHARS]
    note = Block(
        Kind.ANSWER,
        f"[earlier answer {turn}] Q: {asked}\nA: {answer}\n",
        tuple(dict.fromkeys(sources)),
    )
    with store.write():
        present = window.load(store)
        names, lines = (
            blocks.mentioned(f"{question}\n{answer}"),
            state.disk.lines_held(b.anchors[0] for b in cited),
        )
        used = [
            block
            for block in present
            if names.intersection(block.names) or _touches(state, block, lines)
        ]
        window.mark_used(store, used, turn)
        code = [replace(block, uses=1) for block in _not_held(state, present, cited)]
        _append(
            state,
            present,
            [*code, replace(note, names=tuple(sorted(names))[:MAX_NAMES] or (f"Q{turn}",))],
        )
        if note.anchors:  # without sources, nothing could ever show it to be out of date
            ledger.add(store, note)


def mark_named(state: State, paths: Collection[str]) -> None:
    """A question that names a file refers to all that the window has of it."""
    named = [block for block in window.load(state.store) if block.is_code and block.path in paths]
    window.mark_used(state.store, named, state.store.turn)


def _seen(
    state: State, budget: Budget, superseded: Sequence[Block], relevant: Sequence[str]
) -> list[Block]:
    """The observed code, most useful first: the latest file, files that match the question, then by recency."""
    by_file: defaultdict[str, list[tuple[str, int, int]]] = defaultdict(list)
    query = "SELECT path, kind, start, end FROM observations ORDER BY kind = 'grep', at DESC"
    for path, *pointer in state.store.rows(query):
        by_file[path].append(tuple(pointer))
    found: list[Block] = []
    size = 0
    for path in dict.fromkeys(
        [*list(by_file)[:1], *(path for path in relevant if path in by_file), *by_file]
    ):
        if size > 3 * budget.window:  # more than could enter even as outlines
            break
        if source := state.checkout.try_read(path):
            changed = {
                block.anchors[0].symbol
                for block in superseded
                if block.is_code and block.path == path
            }
            for span, kind in _observed_spans(state, source, by_file[path], changed):
                if size <= 3 * budget.window:
                    found.append(blocks.code(state.disk, source, span, kind))
                    size += budget.tokens(found[-1].text)
    return found


def _observed_spans(
    state: State, source: Source, pointers: list[tuple[str, int, int]], changed: set[str]
) -> Iterator[tuple[Span, Kind]]:
    spans: dict[Span, Kind] = {}
    last = len(source.lines)
    for kind, start, end in sorted(pointers, key=lambda pointer: pointer[0] != "edit"):
        if start:  # 0 is a match without a line number, and a negative start counts from the end
            first, final = min(start, last) if start > 0 else last + start + 1, end or last
            # A deletion may point at the blank line after the definition that it changed.
            for span in state.disk.widened(source, first, final) or state.disk.widened(
                source, first - 2, final
            ):
                spans.setdefault(span, Kind.EDITED if kind == "edit" else Kind.CODE)
    if (
        Kind.EDITED in spans.values()
    ):  # later edits may have moved the lines that earlier ones reported
        spans |= {
            span: Kind.EDITED
            for span in state.disk.spans(source)
            if span.symbol and span.symbol in changed
        }
    return iter(spans.items())


def _not_held(state: State, present: Sequence[Block], candidates: Sequence[Block]) -> list[Block]:
    paths = {block.path for block in candidates}
    held = state.disk.lines_held(
        b.anchors[0] for b in present if b.is_code and not b.stale and b.path in paths
    )
    return [
        block
        for block in dict.fromkeys(candidates)
        if (source := state.checkout.try_read(block.path))
        and source.digest == (anchor := block.anchors[0]).version
        and not is_held(source, anchor.start, anchor.end, held[block.path])
    ]


def _fitted(fresh: Sequence[Block], room: int, budget: Budget) -> list[Block]:
    """In order of usefulness: whole while there is room, then as outlines."""
    for_outlines = (
        min(room // 4, int(budget.floor * OUTLINE_SHARE)) if budget.size(fresh) > room else 0
    )
    room -= for_outlines
    entering: list[Block] = []
    rest: defaultdict[str, list[Block]] = defaultdict(list)
    for block in fresh:
        same_file = bool(entering) and (entering[-1].path, entering[-1].kind) == (
            block.path,
            block.kind,
        )
        cost = budget.tokens(block.text) if same_file else budget.size([block])
        if cost <= room and not rest:
            entering.append(block)
            room -= cost
        else:
            rest[block.path].append(block)
    room += for_outlines
    for summary in map(blocks.outline, rest.values()):
        if (cost := budget.size([summary])) <= room:
            entering.append(summary)
            room -= cost
    return entering


def _mark_uses(state: State, present: Sequence[Block], seen: Sequence[Block]) -> None:
    """Reading a block again is a use of it, and so is an edit that names what it introduced."""
    names = blocks.mentioned("".join(block.text for block in seen if block.kind is Kind.EDITED))
    lines = state.disk.lines_held(block.anchors[0] for block in seen)
    used = [
        block
        for block in present
        if names.intersection(block.names) or _touches(state, block, lines)
    ]
    window.mark_used(state.store, used, state.store.turn)


def _touches(state: State, block: Block, lines: dict[str, set[int]]) -> bool:
    if not block.is_code or block.path not in lines:
        return False
    return not lines[block.path].isdisjoint(state.disk.lines_held(block.anchors)[block.path])


def _append(state: State, present: Sequence[Block], fresh: Sequence[Block]) -> None:
    """A code block introduces what it defines, and the identifiers that no block before it had."""
    known = {name for block in present if not block.stale for name in block.names}
    entering = []
    for block in fresh:
        if block.is_code:
            names = (
                *block.names,
                *sorted(blocks.identifiers(block.text) - known - set(block.names)),
            )[:MAX_NAMES]
            known.update(names)
            block = replace(block, names=names, uses=block.uses or int(block.kind is Kind.EDITED))
        entering.append(block)
    freshness.note_shown(
        state, (anchor.path for block in entering for anchor in block.anchors), state.store.turn
    )
    window.append(state.store, entering)
