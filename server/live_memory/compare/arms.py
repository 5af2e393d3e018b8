"""How each arm starts Claude Code, and how its transcript must look for the run to count."""

import json
import os
import re
from pathlib import Path

from live_memory.boot import scope, tool
from live_memory.compare import copies
from live_memory.compare.memory import Memory
from live_memory.compare.plan import Plan
from live_memory.compare.records import Arm
from live_memory.compare.transcript import Transcript
from live_memory.core import claude_settings

# The identity of a session that this command was started from, and an effort level that would beat ours.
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
    "Before you explore with searches and reads, give the Explore subagent your whole question once. "
    "Skip it when you already know which file to edit."
)


def environment(memory: Memory) -> dict[str, str]:
    """Every arm gets a throwaway memory, so that even a stray hook in a baseline cannot reach the real one."""
    env = {
        k: v
        for k, v in os.environ.items()
        if not _NOT_INHERITED.match(k) and not copies.points_at_repository(k)
    }
    if claude_settings.is_declined(
        env.get("ANTHROPIC_API_KEY", "-")
    ):  # `claude -p` would use it all the same
        del env["ANTHROPIC_API_KEY"]
    return env | memory.variables | {"DISABLE_AUTOUPDATER": "1"}


def command(plan: Plan, arm: Arm, memory: Memory, scratch: Path, budget_usd: float) -> list[str]:
    overrides = {
        "enabledPlugins": dict.fromkeys(_installed_copies(plan), False),
        # The `env` of the user's settings beats the process's own, and this file beats both.
        "env": memory.variables | {"CLAUDE_CODE_EFFORT_LEVEL": plan.conditions.effort},
        "autoMemoryDirectory": str(scratch / "notes"),
    }
    path = scratch / "settings.json"
    path.write_text(json.dumps(overrides), encoding="utf-8")
    own = {
        "without": [],
        "with": ["--plugin-dir", str(plan.plugin)],
        "explore": [
            "--agents",
            json.dumps({"Explore": _EXPLORE_AGENT}),
            "--append-system-prompt",
            _EXPLORE_NOTE,
        ],
    }
    return [
        *(
            plan.claude,
            "-p",
            "--output-format",
            "stream-json",
            "--verbose",
            "--include-hook-events",
        ),
        *("--model", plan.conditions.model, "--effort", plan.conditions.effort),
        *("--no-session-persistence", "--permission-mode", "acceptEdits", "--settings", str(path)),
        *("--max-budget-usd", f"{max(budget_usd, 1e-6):.6f}", *own[arm]),
        *(("--allowedTools", *plan.tasks.allowed_tools) if plan.tasks.allowed_tools else ()),
    ]


def flaw(arm: Arm, transcript: Transcript, memory: Memory) -> str:
    """Why this session is not what its arm claims to be; empty if it is."""
    if not transcript.start:
        return "the transcript does not say what was loaded"
    if arm != "with":
        # A hook that only observes prints nothing, but it leaves state behind.
        traces = transcript.traces() or ["a hook or server wrote to the memory"] * memory.was_used
        return f"not clean of live-memory ({'; '.join(traces)})" if traces else ""
    plugins = [name for name in transcript.loaded("plugins") if name == "live-memory"]
    tools = transcript.loaded("tools")
    if len(plugins) != 1 or tools != [tool.PLUGIN_NAME]:
        return f"live-memory was not loaded exactly once (plugins: {len(plugins)}, tools: {len(tools)})"
    return ""


def _installed_copies(plan: Plan) -> list[str]:
    root = plan.conditions.repository
    files = claude_settings.settings_files(scope.main_worktree(root), root, plan.project)
    named = {
        name
        for file in files
        for name in file.section("enabledPlugins")
        if name.startswith("live-memory@")
    }
    return sorted(
        (named | {"live-memory@live-memory"}) - {"live-memory@inline"}
    )  # inline is --plugin-dir
