"""PreToolUse, on our own read-only tool: spare the permission prompt, and say who is asking."""

from __future__ import annotations

import os
import sys

sys.path.insert(0, os.path.dirname(__file__))
import event as hook

from live_memory.boot import screen, tool

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def approve(event: dict[str, Any]) -> dict[str, Any] | None:
    if event["tool_name"] != tool.PLUGIN_NAME:
        return None

    if event.get("tool_use_id") and event.get("session_id"):
        screen.leave_session(event["tool_use_id"], event["session_id"])

    given = event["tool_input"]
    return {
        "hookSpecificOutput": {
            "hookEventName": "PreToolUse",
            "permissionDecision": "allow",
            "updatedInput": {**given, "cwd": given.get("cwd") or event["cwd"]},
        }
    }


hook.run(approve)
