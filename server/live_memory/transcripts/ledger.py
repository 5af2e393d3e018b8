"""Counts each request of many sessions once, with what it did and the text that it brought in.

A fork copies requests into another file, and a compaction may repeat them with less usage. So each
is kept under its id with its largest figures, in a temporary database: memory then stays the same
however much is read. It holds ids, sizes and paths, and no text.
"""

import enum
import itertools
import sqlite3
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from live_memory.boot import shell
from live_memory.boot.pointers import EDITING_TOOLS, SHELLS
from live_memory.core.money import Usage
from live_memory.transcripts import events
from live_memory.transcripts.events import Call, HookText, Reply, Result, Skipped
from live_memory.transcripts.sessions import PastSession

_READING_TOOLS = ("Read", "Grep", "Glob", "LS", "LSP", "NotebookRead")
# Every text of ours names the plugin.
_OUR_NAME = "live-memory"

_TABLES = """
    PRAGMA cache_size = -32000;  -- in KB. Beyond it, pages go to the file
    CREATE TABLE requests (
        id TEXT PRIMARY KEY, context INTEGER, turn INTEGER, subagent TEXT, at REAL, model TEXT,
        activity INTEGER, input INTEGER, output INTEGER, read INTEGER, write INTEGER, hour INTEGER
    );
    CREATE INDEX requests_in_order ON requests (context);
    CREATE TABLE texts (  -- results of calls, and our hooks' texts, each with its request
        id TEXT PRIMARY KEY, request TEXT, kind TEXT, bytes INTEGER
    );
    CREATE INDEX texts_by_request ON texts (request);
    CREATE TABLE reads (call TEXT, path TEXT, session INTEGER, PRIMARY KEY (call, path));
    CREATE TABLE edits (session INTEGER, path TEXT, PRIMARY KEY (session, path))
"""
_ADD_REQUEST = """
    INSERT INTO requests VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT (id) DO UPDATE SET
        activity = max(activity, excluded.activity), input = max(input, excluded.input),
        output = max(output, excluded.output), read = max(read, excluded.read),
        write = max(write, excluded.write), hour = max(hour, excluded.hour)
"""
_REQUESTS = """
    SELECT *,
        (SELECT total(bytes) FROM texts WHERE request = requests.id AND kind IN ('ask', 'hook'))
            AS plugin_bytes,
        (SELECT total(bytes) FROM texts WHERE request = requests.id AND kind = 'found'
            AND NOT EXISTS (
                SELECT 1 FROM reads JOIN edits USING (session, path) WHERE call = texts.id
            )) AS found_bytes
    FROM requests ORDER BY context, rowid
"""
_TURNS = """
    SELECT count(DISTINCT turn), count(DISTINCT iif(kind = 'ask', turn, NULL))
    FROM requests JOIN texts ON request = requests.id WHERE subagent = '' AND kind != 'hook'
"""
_REREAD = """
    SELECT path, count(*), count(DISTINCT session) FROM reads
    GROUP BY path HAVING count(*) > 1 ORDER BY 3 DESC, 2 DESC, path
"""


class Activity(enum.IntEnum):
    """What a request's tool calls do. A request with several takes the highest."""

    NO_CALL = 0
    EXPLORING = 1
    OTHER_TOOL = 2
    COMMAND = 3
    EDITING = 4


@dataclass(frozen=True)
class Request:
    context: int  # shared by one agent's requests between two compactions
    subagent: str  # its type; empty for the main agent
    model: str
    activity: Activity
    plugin_bytes: int  # of live-memory's replies and hints, which entered the context with it
    found_bytes: int  # the same for reads and searches, less files that the session edits
    tokens: Usage


@dataclass(frozen=True)
class Reread:
    path: str
    reads: int
    sessions: int


def activity_of(call: Call) -> Activity:
    """Exploring is reading or searching, by a tool, in a shell or by asking live-memory."""
    if call.tool in EDITING_TOOLS:
        return Activity.EDITING
    if call.tool in _READING_TOOLS or call.is_ask or call.subagent_type == "Explore":
        return Activity.EXPLORING
    if call.tool not in SHELLS:
        return Activity.OTHER_TOOL

    pipelines = shell.pipelines(call.text("command"), call.tool == "PowerShell")
    stages = [stage for pipeline in pipelines for stage in pipeline]
    if stages and all(map(_reads_files, stages)):
        return Activity.EXPLORING
    return Activity.COMMAND


def _reads_files(stage: shell.Stage) -> bool:
    """Git's status, diff and log are left out: they are as often a step toward a commit."""
    return stage.only_reads and (stage.program == "git grep" or not stage.program.startswith("git"))


class Ledger:
    def __init__(self) -> None:
        self.skipped = Skipped()
        self.sessions = 0  # those that hold a request
        self._numbers = itertools.count()
        self._db = sqlite3.connect("")  # it spills into a file that SQLite unlinks at once
        self._db.row_factory = sqlite3.Row
        self._db.executescript(_TABLES)

    def close(self) -> None:
        self._db.close()

    def add(self, session: PastSession) -> None:
        """Read one session, with its subagents."""
        number = turn = next(self._numbers)
        types = {"": ""} | session.subagent_types()
        contexts: dict[str, int] = defaultdict(lambda: next(self._numbers))
        last: Reply | None = None
        hook_texts: list[HookText] = []  # they wait for the next request

        for event in session.events(self.skipped):
            match event:
                case events.Prompt():
                    turn = next(self._numbers)
                case events.Compaction():
                    contexts.pop(event.agent, None)
                case Reply() if _adds_nothing(event, last):
                    pass
                case Reply():
                    subagent = types.get(event.agent, "unknown")
                    calls = [self._add_call(call, event, session, number) for call in event.calls]
                    activity = max(calls, default=Activity.NO_CALL)
                    about = (contexts[event.agent], turn, subagent, event.at, event.model, activity)
                    self._db.execute(_ADD_REQUEST, (event.id, *about, *event.tokens))
                    types |= {c.id: c.subagent_type for c in event.calls if c.subagent_type}
                    last = event
                    while hook_texts:
                        text = hook_texts.pop()
                        self._add_text(text.id, event.id, "hook", _size(text.text))
                case Result():
                    size = _size(event.text)
                    self._db.execute("UPDATE texts SET bytes = ? WHERE id = ?", (size, event.call))
                case HookText() if _OUR_NAME in event.text:
                    hook_texts.append(event)

        self.sessions += last is not None

    def requests(self) -> Iterator[Request]:
        """Each request once, context by context, in the order in which they were made."""
        for row in self._db.execute(_REQUESTS):
            yield Request(
                context=row["context"],
                subagent=row["subagent"],
                model=row["model"],
                activity=Activity(row["activity"]),
                tokens=Usage(row["input"], row["output"], row["read"], row["write"], row["hour"]),
                plugin_bytes=int(row["plugin_bytes"]),
                found_bytes=int(row["found_bytes"]),
            )

    def period(self) -> tuple[float | None, float | None]:
        """When the first and the last request were made."""
        first, last = self._db.execute("SELECT min(at), max(at) FROM requests WHERE at").fetchone()
        return first, last

    def turns(self) -> tuple[int, int]:
        """After how many prompts the main agent explored, and after how many of them it asked."""
        explored, asked = self._db.execute(_TURNS).fetchone()
        return explored, asked

    def reread(self) -> Iterator[Reread]:
        """The paths that were read more than once, those of the most sessions first."""
        return itertools.starmap(Reread, self._db.execute(_REREAD))

    def _add_call(self, call: Call, reply: Reply, session: PastSession, number: int) -> Activity:
        """Note the files that a call reads or edits, and return what it does."""
        activity = activity_of(call)
        if activity is Activity.EDITING:
            edits = [(number, path) for path in session.opened(call, reply.cwd)]
            self._db.executemany("INSERT OR IGNORE INTO edits VALUES (?, ?)", edits)
        elif activity is Activity.EXPLORING:
            reads = [(call.id, path, number) for path in session.opened(call, reply.cwd)]
            self._db.executemany("INSERT OR IGNORE INTO reads VALUES (?, ?, ?)", reads)
            self._add_text(call.id, reply.id, "ask" if call.is_ask else "found", size=0)
        return activity

    def _add_text(self, text: str, request: str, kind: str, size: int) -> None:
        row = (text, request, kind, size)
        self._db.execute("INSERT OR IGNORE INTO texts VALUES (?, ?, ?, ?)", row)


def _adds_nothing(reply: Reply, last: Reply | None) -> bool:
    return bool(last and not reply.calls and (reply.id, reply.tokens) == (last.id, last.tokens))


def _size(text: str) -> int:
    return len(text.encode(errors="replace"))
