"""How each arm starts Claude Code, and how its transcript must look for the run to count."""

import json
import os
import random
import re
from pathlib import Path

from live_memory.boot import tool
from live_memory.compare import copies
from live_memory.compare.measure import Transcript
from live_memory.compare.plan import Plan
from live_memory.compare.records import ARMS_WITH_PLUGIN, Arm
from live_memory.compare.throwaway_memory import ThrowawayMemory
from live_memory.core import claude_settings

# The identity of the session that started this command, and an effort level that would beat ours.
_NOT_INHERITED = re.compile(
    r"CLAUDE_PLUGIN_|CLAUDE_PROJECT_DIR|CLAUDE_ENV_FILE|CLAUDECODE|AI_AGENT|(OLD)?PWD$|"
    r"CLAUDE_CODE_(MESSAGING_|SESSION_ID|LAUNCHED_BY|CHILD_|ENTRYPOINT|SSE_PORT|EFFORT_LEVEL)"
)
_EXPLORE_AGENT = {
    "description": "Searches and reads this repository to answer a question about it. Read-only.",
    "prompt": "Answer the question by searching and reading the repository. Change nothing. "
    "Give the answer first, briefly, and cite each claim as path:line.",
    "model": "haiku",
    "tools": ["Read", "Grep", "Glob", "Bash"],
}
# The counterpart of the plugin's session note, so that both helpers are recommended alike.
_EXPLORE_NOTE = (
    "Before you explore with searches and reads, give the Explore subagent your whole question "
    "once. Skip it when you already know which file to edit."
)
# The client refuses a budget of zero.
_LEAST_BUDGET_USD = 1e-6
_SHELL_LIMIT, _USUAL_SHELL_LIMIT_MS = "BASH_MAX_TIMEOUT_MS", 600_000


def environment(memory: ThrowawayMemory) -> dict[str, str]:
    """The user's environment, with a throwaway memory so that no hook can reach the real one."""
    env = {}
    for name, value in os.environ.items():
        if not _NOT_INHERITED.match(name) and name not in copies.REPOSITORY_VARIABLES:
            env[name] = value

    # `claude -p` would use a declined key all the same.
    if claude_settings.is_declined(env.get("ANTHROPIC_API_KEY", "-")):
        del env["ANTHROPIC_API_KEY"]
    return env | memory.variables | {"DISABLE_AUTOUPDATER": "1"}


def command(
    plan: Plan, arm: Arm, memory: ThrowawayMemory, scratch: Path, budget_usd: float
) -> list[str]:
    """The command line of one session. Its settings file is written into `scratch`."""
    variables = memory.variables | _cache_of_its_own(plan)
    variables["CLAUDE_CODE_EFFORT_LEVEL"] = plan.conditions.effort
    variables["LIVE_MEMORY_HINTS"] = "on" if plan.conditions.hints and arm == "with" else "off"
    overrides = {
        "enabledPlugins": dict.fromkeys(_installed_copies(plan), False),
        # The `env` of the user's settings beats the process's own, and this file beats both.
        "env": variables,
        "autoMemoryDirectory": str(scratch / "notes"),
    }
    settings_path = scratch / "settings.json"
    settings_path.write_text(json.dumps(overrides), encoding="utf-8")

    words = [plan.claude, "-p", "--no-session-persistence"]
    words += ["--output-format", "stream-json", "--verbose", "--include-hook-events"]
    words += ["--model", plan.conditions.model, "--effort", plan.conditions.effort]
    words += ["--permission-mode", "acceptEdits", "--settings", str(settings_path)]
    words += ["--max-budget-usd", f"{max(budget_usd, _LEAST_BUDGET_USD):.6f}"]

    if arm in ARMS_WITH_PLUGIN:
        words += ["--plugin-dir", str(plan.plugin)]
    if arm == "explore":
        words += ["--agents", json.dumps({"Explore": _EXPLORE_AGENT})]
        words += ["--append-system-prompt", _EXPLORE_NOTE]
    if plan.tasks.allowed_tools:
        words += ["--allowedTools", *plan.tasks.allowed_tools]
    return words


def flaw(arm: Arm, transcript: Transcript, memory: ThrowawayMemory) -> str:
    """Why this session is not what its arm claims to be; empty if it is."""
    if not transcript.start:
        return "the transcript does not say what was loaded"

    if arm in ARMS_WITH_PLUGIN:
        plugins = transcript.loaded("plugins").count("live-memory")
        tools = transcript.loaded("tools")
        if plugins == 1 and tools == [tool.PLUGIN_NAME]:
            return ""
        return f"live-memory was not loaded exactly once (plugins: {plugins}, tools: {len(tools)})"

    if traces := transcript.traces():
        return f"not clean of live-memory ({'; '.join(traces)})"
    if memory.was_used:  # a hook that only observes prints nothing, but it leaves state behind
        return "not clean of live-memory (a hook or server wrote to the memory)"
    return ""


def _cache_of_its_own(plan: Plan) -> dict[str, str]:
    """A variable that keeps a session from reading what an earlier one paid to have cached.

    The provider caches a request from its start, which is the tools, so a mark in the system prompt
    would come too late. The shell tool's description states its time limit: a few random seconds
    more make it unique, for subagents too, and change nothing else.
    """
    limit = os.environ.get(_SHELL_LIMIT, "")
    for file in claude_settings.of_session(plan.project):
        limit = str(file.section("env").get(_SHELL_LIMIT, limit))

    limit_ms = int(limit) if limit.isdecimal() else _USUAL_SHELL_LIMIT_MS
    return {_SHELL_LIMIT: str(limit_ms + random.randrange(1, 60_000))}


def _installed_copies(plan: Plan) -> list[str]:
    names = {"live-memory@live-memory"}
    for file in claude_settings.of_session(plan.project):
        for name in file.section("enabledPlugins"):
            if name.startswith("live-memory@"):
                names.add(name)

    names.discard("live-memory@inline")  # that is --plugin-dir
    return sorted(names)
