"""The index's real tables in memory, for tests that need no checkout."""

import hashlib
import sqlite3

from live_memory.index.storage import entries, tables, versions

CHECKOUT = 1


def indexed(files):
    db = sqlite3.connect(":memory:")
    db.executescript(tables.SCHEMA)
    tables.create_views(db, CHECKOUT)
    add(db, files)
    return db


def add(db, files, checkout=CHECKOUT):
    """With another `checkout`, the files are stored but must not be found."""
    for path, text in files.items():
        digest = hashlib.sha256(text.encode()).hexdigest()
        version = versions.add(db, path, digest, entries.prepare(path, text.split("\n")))
        versions.place(db, checkout, path, "stamp", version)
