"""Measures one session from what `claude -p` printed. Every token is counted once."""

import functools
import math
import re
from dataclasses import dataclass
from pathlib import Path

from live_memory.boot import tool
from live_memory.compare.programs import Ended
from live_memory.compare.records import Outcome, Session, Share, Spend
from live_memory.core import money, settings
from live_memory.transcripts import events
from live_memory.transcripts.events import Call, Event, Reply, Result, Row, Skipped

_BYTES_PER_TOKEN = 4
# Agents read through the shell as often as through Read. A subagent's report and our own replies
# stand in for reading.
_READING = ("Read", "Grep", "Glob", "Bash", "PowerShell", *events.SUBAGENT_TOOLS, tool.PLUGIN_NAME)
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
class Transcript:
    rows: tuple[Row, ...]  # for the client's reports, which only `claude -p` prints
    events: tuple[Event, ...]

    @classmethod
    def read(cls, path: Path) -> "Transcript":
        """Read a whole transcript. A killed client leaves half a line, which is skipped."""
        skipped = Skipped()
        rows = tuple(events.rows(path, skipped))
        return cls(rows, tuple(event for row in rows for event in events.events_of(row, skipped)))

    @property
    def start(self) -> Row:
        return next(iter(self._of("init")), {})

    @property
    def result(self) -> Row:
        """The last report. A background subagent causes several, and the last covers them all."""
        return next(reversed(self._of("result")), {})

    @property
    def answer(self) -> str:
        return "\n".join(row.get("result") or "" for row in self._of("result"))

    @property
    def turns(self) -> int:
        return len({reply.id for reply in self._replies() if not reply.agent})

    @property
    def asks(self) -> int:
        return sum(call.is_ask for call in self._calls())

    @property
    def explorations(self) -> int:
        return sum(call.subagent_type == "Explore" for call in self._calls())

    @property
    def inherited_cache_tokens(self) -> int:
        return next((reply.tokens.cache_read_tokens for reply in self._replies()), 0)

    @property
    def permission_denials(self) -> int:
        call_ids = set()
        for row in self._of("result"):
            for denial in row.get("permission_denials", []):
                call_ids.add(denial.get("tool_use_id"))
        return len(call_ids)

    @property
    def reading_tokens(self) -> int:
        """An estimate, of what reading put into the main agent's context."""
        reads = {call.id for call in self._calls() if call.tool in _READING}

        shown = []
        for event in self.events:
            if isinstance(event, Result) and event.call in reads and not event.agent:
                shown.append(event.text)
        for row in self._of("task_notification"):
            shown.append(row.get("summary") or "")

        size = len("".join(shown).encode(errors="replace"))
        return math.ceil(size / _BYTES_PER_TOKEN)

    def reported_usage(self) -> dict[str, Spend]:
        """The client's own totals by model, with subagents and our calls through the session."""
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
        """A lower bound by model, from messages that are printed before their output is counted."""
        by_model: dict[str, Spend] = {}
        for reply in {reply.id: reply for reply in self._replies()}.values():
            price = money.price(reply.model, reply.tokens)
            tokens = reply.tokens._asdict()
            spend = Spend(**tokens, cost_usd=float(price.total_price) if price else None)
            by_model[reply.model] = by_model.get(reply.model, Spend()).plus(spend)
        return by_model

    def loaded(self, section: str) -> list[str]:
        """Our entries in one of the lists with which the client starts each turn."""
        most: list[str] = []
        for row in self._of("init"):
            names = map(_name, row.get(section, []))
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
            if _OUR_NAME.search(f"{call.tool} {call.text('skill')}"):
                found.append(f"call of {call.tool}")
            elif _OUR_COMMAND.search(call.text("command")):
                found.append("shell call of live-memory")
        return list(dict.fromkeys(found))

    def _of(self, kind: str) -> list[Row]:
        return [row for row in self.rows if kind in (row.get("type"), row.get("subtype"))]

    def _replies(self) -> list[Reply]:
        return [event for event in self.events if isinstance(event, Reply)]

    def _calls(self) -> list[Call]:
        return [call for reply in self._replies() for call in reply.calls]


@dataclass(frozen=True)
class Remains:
    """What a session left behind."""

    transcript: Transcript
    transcript_name: str
    ended: Ended | None  # None after Ctrl-C
    seconds: float
    companion: Share
    through_session: dict[str, Spend]  # the part of `companion` that the client reports too


def session(remains: Remains) -> Session:
    """The record of a session, with live-memory's calls taken out of the agent's figures."""
    said = remains.transcript
    outcome = _outcome(remains)

    # A stopped client's last report, if it has one, may miss later requests.
    reported = said.reported_usage()
    was_stopped = outcome in ("timed out", "interrupted")
    exact = not was_stopped and _added(reported).prompt_tokens > 0
    by_model = _without(reported, remains.through_session) if exact else said.estimated_usage()

    agent = _added(by_model)
    if not agent.prompt_tokens:
        agent = agent.model_copy(update={"cost_usd": None})

    return Session(
        outcome=outcome,
        problem=_problem(remains) if outcome == "failed" else "",
        exact=exact,
        agent=agent,
        by_model=by_model,
        companion=remains.companion,
        turns=said.turns,
        reading_tokens_estimated=said.reading_tokens,
        seconds=round(remains.seconds, 2),
        asks=said.asks,
        explorations=said.explorations,
        inherited_cache_tokens=said.inherited_cache_tokens,
        permission_denials=said.permission_denials,
        client_version=said.start.get("claude_code_version", ""),
        transcript=remains.transcript_name,
    )


def guessed_cost(remains: Remains) -> float:
    """The agent's cost as the client has it, made-up prices included; 0 if it gave none."""
    whole_usd: float = remains.transcript.result.get("total_cost_usd") or 0
    ours_usd = _added(remains.through_session).cost_usd or 0
    return max(0, whole_usd - ours_usd)


def _outcome(remains: Remains) -> Outcome:
    result = remains.transcript.result
    if remains.ended is None:
        return "interrupted"
    if remains.ended.status is None:
        return "timed out"
    if result.get("subtype") == "error_max_budget_usd":
        return "cut by the cap"
    if remains.ended.status or not result or result.get("is_error"):
        return "failed"
    return "finished"


def _problem(remains: Remains) -> str:
    result = remains.transcript.result
    cause = result.get("result") or "; ".join(result.get("errors", []))
    if not cause and remains.ended:
        cause = remains.ended.complaint

    # Half of a character, which JSON can hold, could not be saved.
    cause = cause.encode(errors="replace").decode()
    return " ".join(settings.redact(cause).split())[:300]


def _without(reported: dict[str, Spend], ours: dict[str, Spend]) -> dict[str, Spend]:
    """The client's report, less the calls that live-memory made through the session."""
    left = dict(reported)
    for model, spend in ours.items():
        name = _reported_name(model, spend, left)
        if name is None:
            continue

        left[name] = left[name].minus(spend)
        if not left[name].prompt_tokens:
            del left[name]
    return left


def _reported_name(model: str, spend: Spend, reported: dict[str, Spend]) -> str | None:
    """The client files a call under the name that it asked for, which may lack the date."""
    if model in reported:
        return model

    for name in reported:
        if name in model or model in name:
            return name

    # A gateway's name for a model may have nothing in common with its own.
    for name, whole in reported.items():
        if whole.prompt_tokens == spend.prompt_tokens:
            return name
    return None


def _added(by_model: dict[str, Spend]) -> Spend:
    return functools.reduce(Spend.plus, by_model.values(), Spend())


def _name(entry: Row | str) -> str:
    if isinstance(entry, str):
        return entry
    return str(entry.get("name"))
