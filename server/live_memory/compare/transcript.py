"""Reads the transcript of one session: its usage, what it did, and any trace of the plugin."""

import contextlib
import json
import math
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from live_memory.boot import tool
from live_memory.compare.records import Spend
from live_memory.core import money

Event = dict[str, Any]

_BYTES_PER_TOKEN = 4
_SUBAGENT = ("Agent", "Task")
# Agents read through the shell as often as through Read. A subagent's report and our own replies
# stand in for reading.
_READING = ("Read", "Grep", "Glob", "Bash", "PowerShell", *_SUBAGENT, tool.PLUGIN_NAME)
_OUR_NAME = re.compile(r"live[-_]memory", re.IGNORECASE)
_OUR_COMMAND = re.compile(r"(?:live[-_]memory|launch\.py)[\"']?\s+(?:ask|search)\b")
_LISTED = {
    "plugins": "plugin",
    "mcp_servers": "server",
    "tools": "tool",
    "skills": "skill",
    "slash_commands": "command",
}


@dataclass(frozen=True)
class _Call:
    id: str
    name: str
    arguments: dict[str, Any]


@dataclass(frozen=True)
class Transcript:
    events: tuple[Event, ...]

    @classmethod
    def read(cls, path: Path) -> "Transcript":
        events = []
        for line in path.read_bytes().split(b"\n"):
            with contextlib.suppress(ValueError):  # a killed client leaves half a line
                event = json.loads(line)
                if isinstance(event, dict):
                    events.append(event)
        return cls(tuple(events))

    @property
    def start(self) -> Event:
        return next(iter(self._of("init")), {})

    @property
    def result(self) -> Event:
        """A background subagent causes several results. The last one's usage covers them all."""
        return next(reversed(self._of("result")), {})

    @property
    def answer(self) -> str:
        return "\n".join(event.get("result") or "" for event in self._of("result"))

    @property
    def turns(self) -> int:
        message_ids = set()
        for event in self._replies():
            if not _is_of_subagent(event):
                message_ids.add(event["message"]["id"])
        return len(message_ids)

    @property
    def asks(self) -> int:
        return len([call for call in self._calls() if call.name.endswith(tool.NAME)])

    @property
    def explorations(self) -> int:
        count = 0
        for call in self._calls():
            if call.name in _SUBAGENT and call.arguments.get("subagent_type") == "Explore":
                count += 1
        return count

    @property
    def permission_denials(self) -> int:
        call_ids = set()
        for event in self._of("result"):
            for denial in event.get("permission_denials", []):
                call_ids.add(denial.get("tool_use_id"))
        return len(call_ids)

    @property
    def reading_tokens(self) -> int:
        """An estimate, of what reading put into the main agent's context."""
        reads = {call.id for call in self._calls() if call.name in _READING}

        shown = []
        for event in self._of("user"):
            for block in _blocks(event, "tool_result"):
                if block["tool_use_id"] in reads and not _is_of_subagent(event):
                    shown.append(_text(block.get("content")))
        for event in self._of("task_notification"):
            shown.append(event.get("summary") or "")

        size = len("".join(shown).encode(errors="replace"))
        return math.ceil(size / _BYTES_PER_TOKEN)

    def reported_usage(self) -> dict[str, Spend]:
        """By model. It includes subagents, and live-memory's calls through the session."""
        by_model = {}
        for model, used in self.result.get("modelUsage", {}).items():
            cost_usd = used.get("costUSD") or None
            if used.get("costBasis") == "unknown":  # the client has made up a price
                cost_usd = None

            by_model[model] = Spend(
                input_tokens=used.get("inputTokens", 0),
                output_tokens=used.get("outputTokens", 0),
                cache_read_tokens=used.get("cacheReadInputTokens", 0),
                cache_write_tokens=used.get("cacheCreationInputTokens", 0),
                cost_usd=cost_usd,
            )
        return by_model

    def estimated_usage(self) -> dict[str, Spend]:
        """From the messages, which are printed before their output is counted: a lower bound."""
        messages = {event["message"]["id"]: event["message"] for event in self._replies()}

        by_model: dict[str, Spend] = {}
        for message in messages.values():
            model = message["model"]
            spend = _priced(model, message.get("usage") or {})
            by_model[model] = by_model.get(model, Spend()).plus(spend)
        return by_model

    def loaded(self, section: str) -> list[str]:
        """Our entries in one of the lists with which the client starts each turn."""
        most: list[str] = []
        for event in self._of("init"):
            names = map(_name, event.get(section, []))
            most = max(most, list(filter(_OUR_NAME.search, names)), key=len)
        return most

    def traces(self) -> list[str]:
        """Signs of the plugin. Prose and files do not count, as a repository may mention it."""
        found = []
        for section, label in _LISTED.items():
            if names := self.loaded(section):
                found.append(f"{label} {names[0]}")

        for hook in self._of("hook_response"):
            if tool.NAME in str(hook.get("output")):
                found.append(f"note from a {hook.get('hook_event')} hook")

        for call in self._calls():
            if _OUR_NAME.search(f"{call.name} {call.arguments.get('skill')}"):
                found.append(f"call of {call.name}")
            elif _OUR_COMMAND.search(str(call.arguments.get("command"))):
                found.append("shell call of live-memory")
        return list(dict.fromkeys(found))

    def _of(self, kind: str) -> list[Event]:
        return [event for event in self.events if kind in (event.get("type"), event.get("subtype"))]

    def _replies(self) -> list[Event]:
        replies = []
        for event in self._of("assistant"):
            if event["message"].get("model") != "<synthetic>":  # the client's own errors
                replies.append(event)
        return replies

    def _calls(self) -> list[_Call]:
        calls = []
        for event in self._replies():
            for block in _blocks(event, "tool_use"):
                arguments = block.get("input")
                if not isinstance(arguments, dict):
                    arguments = {}
                calls.append(_Call(block["id"], block["name"], arguments))
        return calls


def _priced(model: str, used: Event) -> Spend:
    tokens = {
        "input_tokens": used.get("input_tokens") or 0,
        "output_tokens": used.get("output_tokens") or 0,
        "cache_read_tokens": used.get("cache_read_input_tokens") or 0,
        "cache_write_tokens": used.get("cache_creation_input_tokens") or 0,
    }
    writes = used.get("cache_creation") or {}
    hour_tokens = writes.get("ephemeral_1h_input_tokens") or 0

    price = money.price(model, tokens | {"cache_write_1h_tokens": hour_tokens})
    if not price:
        return Spend(**tokens, cost_usd=None)
    return Spend(**tokens, cost_usd=float(price.total_price))


def _is_of_subagent(event: Event) -> bool:
    return bool(event.get("parent_tool_use_id"))


def _blocks(event: Event, kind: str) -> list[Event]:
    content = event["message"].get("content")
    if not isinstance(content, list):
        return []
    return [block for block in content if block.get("type") == kind]


def _text(content: object) -> str:
    if isinstance(content, list):
        return "".join(block.get("text", "") for block in content)
    return str(content or "")


def _name(entry: Event | str) -> str:
    if isinstance(entry, str):
        return entry
    return str(entry.get("name"))
