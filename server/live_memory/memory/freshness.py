"""Holds the memory against the disk: what changed is marked, and what the guard now refuses is erased."""

import json
from collections import defaultdict
from collections.abc import Iterable

from live_memory.memory import ledger, window
from live_memory.memory.anchors import Anchor
from live_memory.memory.blocks import Block, Kind
from live_memory.memory.state import State


def note_shown(state: State, paths: Iterable[str], turn: int) -> None:
    """Whatever a model writes from this turn on may derive from these files."""
    with state.store.write() as sql:
        statement = "INSERT INTO shown VALUES (?, ?) ON CONFLICT DO UPDATE SET turn = min(turn, excluded.turn)"
        sql.executemany(statement, [(path, turn) for path in set(paths)])


def purge(state: State) -> None:
    """Erase refused files, with every answer and fact written since a model first saw one of them."""
    store, checkout = state.store, state.checkout
    known = store.rows("SELECT path FROM shown UNION SELECT path FROM learned")
    if not (refused := {path for (path,) in known if checkout.refusal(path)}):
        return
    with store.write():
        turns = [
            turn for path, turn in store.rows("SELECT path, turn FROM shown") if path in refused
        ]
        if turns:
            since = min(turns)
            blocks = window.load(store)
            window.rewrite(
                store, blocks, [block for block in blocks if not _derives(block, refused, since)]
            )
            ledger.forget_since(store, since)
        for path in refused:
            for table in ("shown", "learned", "observations"):
                store.run(f"DELETE FROM {table} WHERE path = ?", path)
            store.run("UPDATE asks SET cited = '[]' WHERE instr(cited, ?)", json.dumps(path))
        store.erased()


def supersede(state: State) -> list[Block]:
    """Append a notice for each block whose source has changed. Returns those blocks."""
    store = state.store
    with store.write():
        stale = [
            block
            for block in window.load(store)
            if not block.stale and not block.is_current(state.disk)
        ]
        window.mark_stale(store, stale)
        window.append(store, _notices(state, stale))
    return stale


def _derives(block: Block, refused: set[str], since: int) -> bool:
    if block.kind in (Kind.ANSWER, Kind.FACT) and block.born >= since:
        return True
    if (
        block.kind is Kind.NOTICE
    ):  # it must outlast the blocks that it marks, which are all of its own file
        return block.path in refused
    return any(anchor.path in refused for anchor in block.anchors)


def _notices(state: State, stale: list[Block]) -> list[Block]:
    by_file: defaultdict[Anchor, list[str]] = defaultdict(list)
    notices = []
    for block in stale:
        if block.is_code:
            by_file[Anchor(block.path, 0, 0, "")].append(str(block.anchors[0]))
        elif block.kind is Kind.OUTLINE:
            by_file[Anchor(block.path, 0, 0, "")].append(f"the outline of {block.path}")
        else:
            changed = next(
                (a for a in block.anchors if state.disk.shift(a) is None), block.anchors[0]
            )
            label = block.text[1 : block.text.index("]")]
            text = f"[superseded] {label} above is out of date: {changed} has changed since.\n"
            notices.append(Block(Kind.NOTICE, text, (changed,)))
    for anchor, places in by_file.items():
        if anchor.path in state.checkout.files:
            text = f"[superseded] {', '.join(dict.fromkeys(places))} as shown above: that text has changed since.\n"
        else:
            text = f"[deleted] {anchor.path} is gone. Nothing above about it is current.\n"
        notices.append(Block(Kind.NOTICE, text, (anchor,)))
    return notices
