"""SubagentStop and PostToolUse: pass an exploring subagent's task and report on to the memory.

They go through a pipe to a process that masks them, so nothing unmasked is written to disk.
"""

from __future__ import annotations

import contextlib
import json
import os
import subprocess
import sys

sys.path.insert(0, os.path.dirname(__file__))
import event as hook

from live_memory.boot import home, processes
from live_memory.boot.launcher import environment

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# The subagents that only read and report.
EXPLORERS = ("Explore", "Plan")
# The agent's next question should find the report. Past this, the process goes on alone.
WAIT_S = 2
MAX_TASK_BYTES = 200_000


def said(event: dict[str, Any]) -> dict[str, str] | None:
    """What this event has of the two halves. In the background, they come in separate events."""
    if event["hook_event_name"] == "SubagentStop":
        if event.get("agent_type") not in EXPLORERS:
            return None
        task = _first_prompt(event.get("agent_transcript_path") or "")
        report = event.get("last_assistant_message") or ""
        return {"agent": event["agent_id"], "task": task, "report": report}

    given = event["tool_input"]
    if event["tool_name"] == "SubagentHandback":
        if event.get("agent_type") not in EXPLORERS:
            return None
        return {"agent": event["agent_id"], "task": "", "report": _text(given.get("message"))}

    if given.get("subagent_type") not in EXPLORERS:
        return None
    response = event["tool_response"]
    report = _text(response.get("content")) if response.get("status") == "completed" else ""
    return {"agent": response["agentId"], "task": given["prompt"], "report": report}


def _first_prompt(transcript: str) -> str:
    """SubagentStop lacks the task, which opens the subagent's transcript."""
    if not os.path.isfile(transcript):
        return ""
    with open(transcript, "rb") as file, contextlib.suppress(ValueError, KeyError, TypeError):
        return _text(json.loads(file.readline(MAX_TASK_BYTES))["message"]["content"])
    return ""


def _text(content: Any) -> str:
    if isinstance(content, list):
        return "\n".join(block.get("text", "") for block in content)
    return content or ""


def report(event: dict[str, Any]) -> None:
    halves = said(event)
    if not halves or home.raw_setting("passive_ingestion").lower() in home.OFF:
        return
    root = hook.checkout(event)
    python = environment.installed_python()
    if not python:  # it is still being installed
        return

    command = processes.command(python, "adapters.report_intake", root, hook.project(event))
    intake = processes.detach(command, given=json.dumps(halves).encode())
    with contextlib.suppress(subprocess.TimeoutExpired):
        intake.wait(WAIT_S)


hook.run(report)
