"""Removes the content that no checkout has used for a while, and the rows of gone checkouts."""

import os
import sqlite3
import time

from live_memory.index.storage import versions
from live_memory.index.storage.shared import SharedIndex
from live_memory.repo.checkout import Checkout

KEPT_S = 30 * 24 * 3600
# Use is recorded, and expired content removed, about this often: each removal rewrites the terms.
STEP_S = 24 * 3600
_VERSIONS_AT_ONCE = 200  # in one transaction


def note_use(index: SharedIndex, checkout: Checkout) -> None:
    query = "SELECT 1 FROM checkouts WHERE id = ? AND used_at > ? AND project = ?"
    project = os.fsencode(checkout.project)
    if not index.rows(query, index.checkout_id, time.time() - STEP_S, project):
        index.try_write(lambda sql: index.mark_used(sql, checkout))


def is_due(index: SharedIndex) -> bool:
    query = "SELECT 1 FROM versions WHERE left_at < ? LIMIT 1"
    is_overdue = index.rows(query, time.time() - KEPT_S - STEP_S)
    return bool(is_overdue or _abandoned(index) or index.get("terms_owe_scrub"))


def expire(index: SharedIndex) -> None:
    if not is_due(index):
        return

    for checkout in _abandoned(index):
        with index.write() as sql:
            forget(sql, checkout)

    query = f"SELECT id FROM versions WHERE left_at < ? LIMIT {_VERSIONS_AT_ONCE}"
    while True:
        with index.write() as sql:
            expired = index.rows(query, time.time() - KEPT_S)
            if not expired:
                break
            for (version,) in expired:
                versions.remove(sql, version)
            index.set("terms_owe_scrub", True)
        time.sleep(0.05)  # lets a question's write in

    # No row is left to show that these paths were stored, so a later purge would miss their words.
    if index.get("terms_owe_scrub"):
        with index.write() as sql:
            versions.scrub(sql)
            index.set("terms_owe_scrub", False)
            index.owe_scrub()
        index.scrub()


def forget(sql: sqlite3.Connection, checkout: int) -> None:
    """Drops a checkout's rows. What only it had expires as counted from its last use."""
    row = sql.execute("SELECT used_at FROM checkouts WHERE id = ?", (checkout,)).fetchone()
    used_at = row[0] if row else time.time()

    paths = sql.execute("SELECT path FROM present WHERE checkout = ?", (checkout,)).fetchall()
    for (path,) in paths:
        versions.displace(sql, checkout, path, used_at)
    sql.execute("DELETE FROM checkouts WHERE id = ?", (checkout,))


def _abandoned(index: SharedIndex) -> list[int]:
    """The other checkouts that are gone, or have not been used for too long."""
    found = []
    query = "SELECT id, root, used_at FROM checkouts WHERE id != ?"
    for checkout, root, used_at in index.rows(query, index.checkout_id):
        if used_at < time.time() - KEPT_S - STEP_S or not os.path.isdir(root):
            found.append(checkout)
    return found
