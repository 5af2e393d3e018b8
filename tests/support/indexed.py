"""The index's real tables in memory, for tests that need no checkout."""

import sqlite3

from live_memory.index import tables


def indexed(files):
    db = sqlite3.connect(":memory:")
    db.executescript(tables.SCHEMA)
    add(db, files)
    return db


def add(db, files):
    for path, text in files.items():
        tables.put(db, path, "stamp", "digest", tables.prepare(path, text.split("\n")))
