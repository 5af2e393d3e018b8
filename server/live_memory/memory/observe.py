"""Moves the hooks' pointers from the inbox into the store, and prepares the files that the hooks read."""

import json
import time

from live_memory.boot import home, inbox
from live_memory.core.database import unwritable
from live_memory.memory import traffic
from live_memory.memory.state import State

# Far more than a window holds. Older files stay learned, and the index has their text.
MAX_WAITING = 5000
# A read this soon after an answer that cited the file suggests that the answer was not enough.
REREAD_WITHIN_S = 120


def drain(state: State) -> None:
    """The inbox files go only once their pointers are committed, and storing a pointer twice changes nothing."""
    store = state.store
    try:
        taken = inbox.take(str(state.folder))
        if records := sorted(record for path in taken for record in inbox.read(path)):
            with store.write():
                for at, kind, path, start, end in records:
                    if kind == "note":
                        traffic.record(store, traffic.NOTE, 0, end, at=at)
                    elif kind == "changed":
                        store.run("UPDATE learned SET changed = ? WHERE path = ?", at, path)
                    elif (
                        kind in inbox.SEEN
                        and state.settings.passive_ingestion
                        and state.checkout.allows(path)
                    ):
                        _observe(state, at, kind, path, start, end)
                store.run(
                    "DELETE FROM observations WHERE rowid NOT IN"
                    " (SELECT rowid FROM observations ORDER BY at DESC LIMIT ?)",
                    MAX_WAITING,
                )
                store.set("last_hook", max(records[-1][0], store.get("last_hook", 0)))
        inbox.discard(taken)
    except OSError as error:
        raise unwritable(error) from error


def recent(state: State, limit: int = 20, within_s: float = 24 * 3600) -> list[str]:
    """The learned files that were read, edited or changed last, newest first."""
    query = (
        "SELECT path FROM learned WHERE max(at, changed) > ? ORDER BY max(at, changed) DESC LIMIT ?"
    )
    return [path for (path,) in state.store.rows(query, time.time() - within_s, limit)]


def publish(state: State) -> None:
    """The session note and the watch list, ready for hooks that may not open a database."""
    indexed, learned = state.index.count(), state.store.rows("SELECT count(*) FROM learned")[0][0]
    coverage = f"has indexed {indexed:,} text files here" if indexed else ""
    coverage += f" and has seen {learned:,} of them read or edited" if indexed and learned else ""
    watched = "\0".join(recent(state, inbox.MAX_WATCHED, float("inf")))
    try:
        for name, text in (("coverage", coverage), ("watch", watched)):
            if home.read_text(path := str(state.folder / name)) != text:
                home.write_private(path, text)
    except OSError as error:
        raise unwritable(error) from error


def _observe(state: State, at: float, kind: str, path: str, start: int, end: int) -> None:
    store = state.store
    store.run(
        "INSERT OR REPLACE INTO observations VALUES (?, ?, ?, ?, ?)", kind, path, start, end, at
    )
    store.run(
        "INSERT INTO learned VALUES (?, ?, 0) ON CONFLICT DO UPDATE SET at = max(at, excluded.at)",
        path,
        at,
    )
    if kind == "read":
        query = "SELECT id, cited FROM asks WHERE at BETWEEN ? AND ? AND NOT reread"
        for number, cited in store.rows(query, at - REREAD_WITHIN_S, at):
            if path in json.loads(cited):
                store.run("UPDATE asks SET reread = 1 WHERE id = ?", number)
