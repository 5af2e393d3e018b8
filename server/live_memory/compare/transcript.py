"""Reads the stream-json transcript of one session: its usage, what it did, and any trace of the plugin."""

import contextlib
import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from live_memory.boot import tool
from live_memory.compare.records import TOKENS, Spend, total
from live_memory.memory import traffic
from live_memory.models import prices
from live_memory.models.base import Route, Usage

Event = dict[str, Any]

_SUBAGENT = ("Agent", "Task")
# Agents read through Bash as often as through Read. A subagent's report and our own replies stand in for reading.
_READING = ("Read", "Grep", "Glob", "Bash", *_SUBAGENT, tool.PLUGIN_NAME)
_OUR_NAME = re.compile(r"live[-_]memory", re.IGNORECASE)
_OUR_COMMAND = re.compile(r"(?:live[-_]memory|launch\.py)[\"']?\s+(?:ask|search)\b")
_LISTED = {
    "plugins": "plugin",
    "mcp_servers": "server",
    "tools": "tool",
    "skills": "skill",
    "slash_commands": "command",
}
_REPORTED = ("inputTokens", "outputTokens", "cacheReadInputTokens", "cacheCreationInputTokens")
_STREAMED = (
    "input_tokens",
    "output_tokens",
    "cache_read_input_tokens",
    "cache_creation_input_tokens",
)


@dataclass(frozen=True)
class Transcript:
    events: tuple[Event, ...]

    @classmethod
    def read(cls, path: Path) -> "Transcript":
        events = []
        for line in path.read_bytes().split(b"\n"):
            with contextlib.suppress(ValueError):  # a killed client leaves half a line
                events.append(json.loads(line))
        return cls(tuple(event for event in events if isinstance(event, dict)))

    @property
    def start(self) -> Event:
        return next(iter(self._of("init")), {})

    @property
    def result(self) -> Event:
        """A background subagent causes several results. The usage in the last covers the whole session."""
        return next(reversed(self._of("result")), {})

    @property
    def answer(self) -> str:
        return "\n".join(event.get("result") or "" for event in self._of("result"))

    @property
    def turns(self) -> int:
        return len(
            {
                event["message"]["id"]
                for event in self._replies()
                if not event.get("parent_tool_use_id")
            }
        )

    @property
    def asks(self) -> int:
        return sum(call["name"].endswith(tool.NAME) for call in self._calls())

    @property
    def explorations(self) -> int:
        return sum(
            c["name"] in _SUBAGENT and c["input"].get("subagent_type") == "Explore"
            for c in self._calls()
        )

    @property
    def permission_denials(self) -> int:
        return len(
            {
                d.get("tool_use_id")
                for event in self._of("result")
                for d in event.get("permission_denials", [])
            }
        )

    @property
    def reading_tokens(self) -> int:
        """An estimate, of what reading put into the main agent's context."""
        reads = {call["id"] for call in self._calls() if call["name"] in _READING}
        shown = [
            _text(block.get("content"))
            for event in self._of("user")
            for block in _blocks(event, "tool_result")
            if block["tool_use_id"] in reads and not event.get("parent_tool_use_id")
        ]
        shown += [event.get("summary") or "" for event in self._of("task_notification")]
        return traffic.tokens(len("".join(shown).encode(errors="replace")))

    def reported_usage(self) -> dict[str, Spend]:
        """By model, subagents included. The client makes up a price for a model that it does not know."""
        return {
            model: Spend(
                **{
                    ours: used.get(theirs, 0)
                    for ours, theirs in zip(TOKENS, _REPORTED, strict=True)
                },
                cost_usd=None
                if used.get("costBasis") == "unknown"
                else used.get("costUSD") or None,
            )
            for model, used in self.result.get("modelUsage", {}).items()
        }

    def estimated_usage(self) -> dict[str, Spend]:
        """From the messages, which are printed before their output is counted: a lower bound."""
        by_model: dict[str, list[Spend]] = {}
        for message in {
            event["message"]["id"]: event["message"] for event in self._replies()
        }.values():
            used = message.get("usage") or {}
            counts = {
                ours: used.get(theirs) or 0 for ours, theirs in zip(TOKENS, _STREAMED, strict=True)
            }
            hour = (used.get("cache_creation") or {}).get("ephemeral_1h_input_tokens") or 0
            route = Route("", message["model"], "")
            cost = prices.cost(route, route.model, Usage(**counts, cache_write_1h_tokens=hour))
            by_model.setdefault(route.model, []).append(Spend(**counts, cost_usd=cost))
        return {model: added(spends) for model, spends in by_model.items()}

    def loaded(self, section: str) -> list[str]:
        """Our entries in one of the lists with which the client starts each turn."""
        return max(
            (
                [name for entry in event.get(section, []) if _OUR_NAME.search(name := _name(entry))]
                for event in self._of("init")
            ),
            key=len,
            default=[],
        )

    def traces(self) -> list[str]:
        """Signs of the plugin. Prose and file contents do not count, since a repository may well mention it."""
        found = [
            f"{label} {name}"
            for section, label in _LISTED.items()
            for name in self.loaded(section)[:1]
        ]
        for hook in self._of("hook_response"):
            if tool.NAME in str(hook.get("output")):
                found.append(f"note from a {hook.get('hook_event')} hook")
        for call in self._calls():
            if _OUR_NAME.search(f"{call['name']} {call['input'].get('skill')}"):
                found.append(f"call of {call['name']}")
            elif _OUR_COMMAND.search(str(call["input"].get("command"))):
                found.append("shell call of live-memory")
        return list(dict.fromkeys(found))

    def _of(self, kind: str) -> list[Event]:
        return [event for event in self.events if kind in (event.get("type"), event.get("subtype"))]

    def _replies(self) -> list[Event]:
        """The client prints its own errors as messages too."""
        return [
            event
            for event in self._of("assistant")
            if event["message"].get("model") != "<synthetic>"
        ]

    def _calls(self) -> list[Event]:
        calls = [block for event in self._replies() for block in _blocks(event, "tool_use")]
        return [
            call if isinstance(call.get("input"), dict) else call | {"input": {}} for call in calls
        ]


def added(spends: list[Spend]) -> Spend:
    counts = {name: sum(getattr(spend, name) for spend in spends) for name in TOKENS}
    return Spend(**counts, cost_usd=total(spend.cost_usd for spend in spends))


def _blocks(event: Event, kind: str) -> list[Event]:
    content = event["message"].get("content")
    return (
        [block for block in content if block.get("type") == kind]
        if isinstance(content, list)
        else []
    )


def _text(content: object) -> str:
    return (
        "".join(block.get("text", "") for block in content)
        if isinstance(content, list)
        else str(content or "")
    )


def _name(entry: Event | str) -> str:
    return entry if isinstance(entry, str) else str(entry.get("name"))
