"""Streams a transcript as events: prompts, replies, tool results and compactions.

The format is internal to Claude Code. A row of another type, or one that does not have the shape
below, is counted and skipped. `claude -p` prints its messages in the same shape.
"""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, Field

from live_memory.boot import tool
from live_memory.core.money import Usage

Row = dict[str, Any]

SUBAGENT_TOOLS = ("Agent", "Task")

# Room for a row with a large image in it. Parsing takes about four times the line's size.
_MAX_LINE_BYTES = 16 * 1024 * 1024
_BUFFER_BYTES = 256 * 1024
# The client writes as the user too, in tags such as <task-notification> and <ide_selection>.
_WRITTEN_BY_CLIENT = re.compile(r"\s*(<[a-z]+[-_][a-z_-]+>|\[Request interrupted)")
# The model of a message in which the client reports an error of its own.
_NO_MODEL = "<synthetic>"


@dataclass
class Skipped:
    """What was left out of the transcripts that have been read."""

    damaged: int = 0  # lines that are cut, are too long, or do not have their type's shape
    unknown: int = 0  # rows of the types that hold no message
    unreadable_files: int = 0

    @property
    def losses(self) -> str:
        """A sentence on what could not be read, or "" if all could."""
        counts = {"damaged lines": self.damaged, "unreadable files": self.unreadable_files}
        listed = ", ".join(f"{what}: {count:,}" for what, count in counts.items() if count)
        return f"Skipped {listed}." if listed else ""


@dataclass(frozen=True)
class Call:
    id: str
    tool: str
    arguments: dict[str, Any]

    @property
    def is_ask(self) -> bool:
        """Whether it calls live-memory, as a plugin or as a server of any name."""
        return self.tool.endswith(tool.NAME)

    @property
    def subagent_type(self) -> str:
        """The type of the subagent that it starts, or "" if it names none."""
        return self.text("subagent_type") if self.tool in SUBAGENT_TOOLS else ""

    def text(self, name: str) -> str:
        """The argument of that name, or "" if the model gave no string for it."""
        value = self.arguments.get(name)
        return value.encode(errors="replace").decode() if isinstance(value, str) else ""


@dataclass(frozen=True)
class Prompt:
    at: float
    session: str
    text: str  # as it was typed, not masked


@dataclass(frozen=True)
class Reply:
    """A part of the model's reply to one request. Each part repeats the id and the usage."""

    id: str
    at: float
    agent: str  # empty for the main agent
    cwd: str
    model: str
    tokens: Usage
    calls: tuple[Call, ...]


@dataclass(frozen=True)
class Result:
    call: str
    agent: str
    text: str


@dataclass(frozen=True)
class HookText:
    """Text that a hook or a mod added to the context."""

    id: str
    agent: str
    text: str


@dataclass(frozen=True)
class Compaction:
    agent: str


Event = Prompt | Reply | Result | HookText | Compaction

# With a limit, pydantic also refuses half a character, which JSON can hold and SQLite cannot.
_Name = Annotated[str, Field(max_length=4096)]
_Count = Annotated[int, Field(ge=0, lt=2**32)] | None


class _Block(BaseModel):
    type: str
    text: str = ""
    id: _Name = ""
    name: _Name = ""
    input: Any = None
    tool_use_id: _Name = ""
    content: Any = None


class _CacheWrites(BaseModel):
    ephemeral_1h_input_tokens: _Count = 0


class _Usage(BaseModel):
    input_tokens: _Count = 0
    output_tokens: _Count = 0
    cache_read_input_tokens: _Count = 0
    cache_creation_input_tokens: _Count = 0
    cache_creation: _CacheWrites | None = None


class _UserMessage(BaseModel):
    content: str | list[_Block]


class _AssistantMessage(BaseModel):
    id: _Name = Field(min_length=1)
    model: _Name = Field(min_length=1)
    content: list[_Block]
    usage: _Usage | None = None


class _Row(BaseModel):
    uuid: _Name = ""
    timestamp: datetime | None = None
    cwd: _Name = ""
    session: _Name = Field("", alias="sessionId")
    is_sidechain: bool = Field(False, alias="isSidechain")
    agent_id: _Name = Field("", alias="agentId")
    parent_tool_use_id: _Name | None = None

    @property
    def at(self) -> float:
        return self.timestamp.timestamp() if self.timestamp else 0

    @property
    def agent(self) -> str:
        """A subagent's id, or that of the call that started it. Empty for the main agent."""
        if self.is_sidechain:
            return self.agent_id or "subagent"
        return self.parent_tool_use_id or ""


class _UserRow(_Row):
    message: _UserMessage
    is_meta: bool = Field(False, alias="isMeta")
    is_summary: bool = Field(False, alias="isCompactSummary")


class _AssistantRow(_Row):
    message: _AssistantMessage


def read(path: Path, skipped: Skipped) -> Iterator[Event]:
    """The events of one file, in order. Resumes and forks repeat some, under the same ids."""
    for row in rows(path, skipped):
        yield from events_of(row, skipped)


def rows(path: Path, skipped: Skipped) -> Iterator[Row]:
    """The JSON objects of a file, one line in memory at a time."""
    try:
        with path.open("rb", buffering=_BUFFER_BYTES) as file:
            while line := file.readline(_MAX_LINE_BYTES):
                if row := _parsed(line):
                    yield row
                elif line.strip():
                    skipped.damaged += 1
                    while line and not line.endswith(b"\n"):
                        line = file.readline(_MAX_LINE_BYTES)
    except OSError:  # the client deletes old transcripts as it runs
        skipped.unreadable_files += 1


def events_of(row: Row, skipped: Skipped) -> list[Event]:
    """What one row says, if it is of a known type and sound."""
    try:
        found = _events(row)
    except ValueError:
        skipped.damaged += 1
        return []

    if found is None:
        skipped.unknown += 1
    return found or []


def _parsed(line: bytes) -> Row | None:
    try:
        row = json.loads(line)
    except (ValueError, RecursionError):
        return None
    return row if isinstance(row, dict) else None


def _events(row: Row) -> list[Event] | None:
    match row:
        case {"type": "assistant"}:
            return _reply(_AssistantRow.model_validate(row))
        case {"type": "user"}:
            return _prompt_or_results(_UserRow.model_validate(row))
        case {"type": "system", "subtype": "compact_boundary"}:
            return [Compaction(_Row.model_validate(row).agent)]
        case {"attachment": {"type": "hook_additional_context", "content": list(texts)}}:
            about = _Row.model_validate(row)
            numbered = enumerate(map(str, texts))
            return [HookText(f"{about.uuid}/{n}", about.agent, text) for n, text in numbered]
        case {"data": {"type": "agent_progress", "message": dict(inner)}, "parentToolUseID": call}:
            # Some clients copy a subagent's messages into its parent's file.
            return _events({"cwd": row.get("cwd", ""), "parent_tool_use_id": call} | inner)
    return None


def _reply(row: _AssistantRow) -> list[Event]:
    message = row.message
    if message.model == _NO_MODEL:
        return []

    calls = []
    for block in message.content:
        if block.type == "tool_use":
            arguments = block.input if isinstance(block.input, dict) else {}
            calls.append(Call(block.id, block.name, arguments))

    usage = message.usage or _Usage()
    written = usage.cache_creation_input_tokens or 0
    for_an_hour = (usage.cache_creation or _CacheWrites()).ephemeral_1h_input_tokens or 0
    tokens = Usage(
        input_tokens=usage.input_tokens or 0,
        output_tokens=usage.output_tokens or 0,
        cache_read_tokens=usage.cache_read_input_tokens or 0,
        cache_write_tokens=written,
        cache_write_1h_tokens=min(written, for_an_hour),
    )
    return [Reply(message.id, row.at, row.agent, row.cwd, message.model, tokens, tuple(calls))]


def _prompt_or_results(row: _UserRow) -> list[Event]:
    blocks = row.message.content
    if isinstance(blocks, str):
        blocks = [_Block(type="text", text=blocks)]

    results: list[Event] = [
        Result(block.tool_use_id, row.agent, _text_of(block.content))
        for block in blocks
        if block.type == "tool_result"
    ]
    if results or row.agent or row.is_meta or row.is_summary:
        return results

    typed = [block.text for block in blocks if not _WRITTEN_BY_CLIENT.match(block.text)]
    text = "\n".join(typed).strip()
    return [Prompt(row.at, row.session, text)] if text else []


def _text_of(content: object) -> str:
    match content:
        case str(text) | {"text": str(text)}:
            return text
        case list(blocks):
            return "".join(map(_text_of, blocks))
    return ""
