"""The format of a checkout's memory."""

from pathlib import Path

from live_memory.core.database import BASE_SCHEMA, Database

# Append only: a released migration never changes. The position in the list is the format version.
MIGRATIONS = (
    BASE_SCHEMA
    + """
    CREATE TABLE observations (  -- pointers that wait for the next question
        kind TEXT NOT NULL, path TEXT NOT NULL, start INTEGER NOT NULL, end INTEGER NOT NULL, at REAL NOT NULL,
        PRIMARY KEY (path, kind, start, end)
    );
    CREATE TABLE learned (  -- when the agent last saw each file, and when FileChanged last named it
        path TEXT PRIMARY KEY, at REAL NOT NULL, changed REAL NOT NULL
    );
    CREATE TABLE shown (path TEXT PRIMARY KEY, turn INTEGER NOT NULL);  -- when a model first saw each file
    CREATE TABLE blocks (  -- the window, in the order (section, id)
        id INTEGER PRIMARY KEY AUTOINCREMENT, section INTEGER NOT NULL, batch INTEGER NOT NULL,
        kind TEXT NOT NULL, text TEXT NOT NULL, anchors TEXT NOT NULL, names TEXT NOT NULL,
        born INTEGER NOT NULL, used INTEGER NOT NULL, uses INTEGER NOT NULL, stale INTEGER NOT NULL
    );
    CREATE TABLE notes (  -- the ledger: facts and past answers
        id INTEGER PRIMARY KEY AUTOINCREMENT, kind TEXT NOT NULL, text TEXT NOT NULL, anchors TEXT NOT NULL,
        born INTEGER NOT NULL, stale INTEGER NOT NULL DEFAULT 0
    );
    CREATE VIRTUAL TABLE note_terms USING fts5(terms, tokenize = 'porter unicode61 remove_diacritics 2');
    CREATE TABLE asks (
        id INTEGER PRIMARY KEY, at REAL NOT NULL, seconds REAL NOT NULL, outcome TEXT NOT NULL,
        cited TEXT NOT NULL, reread INTEGER NOT NULL DEFAULT 0
    );
    CREATE TABLE traffic (  -- the latest payloads that went into the agent's context, by size
        id INTEGER PRIMARY KEY, at REAL NOT NULL, operation TEXT NOT NULL, error INTEGER NOT NULL,
        request_bytes INTEGER NOT NULL, response_bytes INTEGER NOT NULL, UNIQUE (at, operation)
    );
    CREATE TABLE counters (name TEXT PRIMARY KEY, value NUMERIC NOT NULL)
    """,
)
_TABLES = (
    "observations",
    "learned",
    "shown",
    "blocks",
    "notes",
    "note_terms",
    "asks",
    "traffic",
    "counters",
)


class Store(Database):
    def __init__(self, folder: Path) -> None:
        super().__init__(folder / "memory.db", MIGRATIONS)

    @property
    def turn(self) -> int:
        """The number of the latest question. Blocks age by it."""
        return int(self.get("turn", 0))

    @property
    def epoch(self) -> int:
        """Rises when text is erased. Work that began in an earlier epoch may derive from it, and is not kept."""
        return int(self.get("epoch", 0))

    def count(self, name: str, amount: float = 1) -> None:
        self.run(
            "INSERT INTO counters VALUES (?, ?) ON CONFLICT DO UPDATE SET value = value + excluded.value",
            name,
            amount,
        )

    def counters(self) -> dict[str, float]:
        return dict(self.rows("SELECT name, value FROM counters"))

    def keep_latest(self, table: str, rows: int) -> None:
        self.run(f"DELETE FROM {table} WHERE id <= (SELECT max(id) FROM {table}) - ?", rows)

    def erased(self) -> None:
        """End a transaction that deleted private text."""
        self.run("INSERT INTO note_terms (note_terms) VALUES ('rebuild')")
        self.bump("epoch")
        self.bump("generation")
        self.owe_scrub()

    def empty(self) -> None:
        """Remove the memory and its statistics. Spending limits stay in force."""
        with self.write():
            for table in _TABLES:
                self.run(f"DELETE FROM {table}")
            self.run(
                "DELETE FROM meta WHERE key LIKE 'problem.%' OR key IN ('sent', 'pinger', 'compacted')"
            )
            self.erased()
        self.scrub()
