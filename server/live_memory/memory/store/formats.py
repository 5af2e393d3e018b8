"""The stored formats. Append only: a released step never changes, and its place is its number."""

from live_memory.core.database import META

CHECKOUT_FORMAT_1 = (
    META
    + """
    CREATE TABLE leases (
        name TEXT PRIMARY KEY, owner TEXT NOT NULL, pid INTEGER NOT NULL, expires REAL NOT NULL
    );
    CREATE TABLE observations (  -- pointers that wait for the next question
        kind TEXT NOT NULL, path TEXT NOT NULL, start INTEGER NOT NULL, end INTEGER NOT NULL,
        at REAL NOT NULL, PRIMARY KEY (path, kind, start, end)
    );
    CREATE TABLE learned (  -- when the agent last saw each file, and when it last changed
        path TEXT PRIMARY KEY, at REAL NOT NULL, changed REAL NOT NULL
    );
    CREATE TABLE shown (  -- each file that the window has named, and since when
        path TEXT PRIMARY KEY, turn INTEGER NOT NULL
    );
    CREATE TABLE blocks (  -- the window, in the order (section, id)
        id INTEGER PRIMARY KEY AUTOINCREMENT, section INTEGER NOT NULL, batch INTEGER NOT NULL,
        kind TEXT NOT NULL, text TEXT NOT NULL, anchors TEXT NOT NULL, names TEXT NOT NULL,
        born INTEGER NOT NULL, used INTEGER NOT NULL, uses INTEGER NOT NULL, stale INTEGER NOT NULL
    );
    CREATE TABLE notes (
        id INTEGER PRIMARY KEY AUTOINCREMENT, kind TEXT NOT NULL, text TEXT NOT NULL,
        anchors TEXT NOT NULL, born INTEGER NOT NULL, stale INTEGER NOT NULL DEFAULT 0
    );
    CREATE VIRTUAL TABLE note_terms USING fts5(
        terms, tokenize = 'porter unicode61 remove_diacritics 2'
    );
    CREATE TABLE asks (
        id INTEGER PRIMARY KEY, at REAL NOT NULL, seconds REAL NOT NULL, outcome TEXT NOT NULL,
        cited TEXT NOT NULL, reread INTEGER NOT NULL DEFAULT 0
    );
    CREATE TABLE traffic (  -- the latest payloads that went into the agent's context, by size
        id INTEGER PRIMARY KEY, at REAL NOT NULL, operation TEXT NOT NULL, error INTEGER NOT NULL,
        request_bytes INTEGER NOT NULL, response_bytes INTEGER NOT NULL, UNIQUE (at, operation)
    );
    CREATE TABLE counters (name TEXT PRIMARY KEY, value NUMERIC NOT NULL)
    """
)

# `upgrade.py` moves the notes to the repository between these two halves.
CHECKOUT_FORMAT_2_BEFORE = """
    ALTER TABLE blocks ADD note INTEGER NOT NULL DEFAULT 0;
    CREATE TABLE subagents (  -- the halves of a report, which arrive in either order
        id TEXT PRIMARY KEY, at REAL NOT NULL, task TEXT NOT NULL DEFAULT '',
        report TEXT NOT NULL DEFAULT '', is_closed INTEGER NOT NULL DEFAULT 0
    );
    CREATE TABLE subagent_reads (
        agent TEXT NOT NULL, path TEXT NOT NULL, at REAL NOT NULL, PRIMARY KEY (agent, path)
    )
"""
CHECKOUT_FORMAT_2_AFTER = """
    DROP TABLE leases;
    DROP TABLE notes;
    DROP TABLE note_terms;
    DELETE FROM meta WHERE key IN ('epoch', 'generation', 'pinger', 'fact', 'sent', 'checked')
"""

REPOSITORY_FORMAT_1 = (
    META
    + """
    CREATE TABLE notes (
        id INTEGER PRIMARY KEY AUTOINCREMENT, kind TEXT NOT NULL, question TEXT NOT NULL,
        text TEXT NOT NULL, grounds TEXT NOT NULL, provenance TEXT NOT NULL,
        is_confined INTEGER NOT NULL, created REAL NOT NULL,
        origin TEXT UNIQUE  -- its place in an older store, so that it is moved only once
    );
    CREATE VIRTUAL TABLE note_terms USING fts5(
        terms, tokenize = 'porter unicode61 remove_diacritics 2'
    );
    CREATE TABLE paths (path TEXT PRIMARY KEY);  -- every file that a note or a trail has named
    CREATE TABLE trails (
        id INTEGER PRIMARY KEY AUTOINCREMENT, at REAL NOT NULL, checkout TEXT NOT NULL,
        session TEXT NOT NULL, question TEXT NOT NULL, words TEXT NOT NULL
    );
    CREATE INDEX trails_by_time ON trails (checkout, at);
    CREATE TABLE steps (  -- the places on a trail
        trail INTEGER NOT NULL, path TEXT NOT NULL, start INTEGER NOT NULL, end INTEGER NOT NULL,
        weight REAL NOT NULL, PRIMARY KEY (trail, path, start, end)
    )
    """
)
