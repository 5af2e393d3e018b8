"""The pointers for one use of one of the agent's tools. Each reader is imported only on need."""

from __future__ import annotations

from live_memory.boot.inbox import Pointer

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def pointers(event: dict[str, Any]) -> list[Pointer]:
    """Their paths are absolute, or relative to the event's folder."""
    if event["hook_event_name"] == "FileChanged":
        return [Pointer("changed", event["file_path"])]

    tool = event["tool_name"]
    given = event["tool_input"]
    response = event.get("tool_response")
    if not isinstance(response, dict):
        response = {}
    printed = response.get("stdout") or ""

    if tool == "Bash":
        from live_memory.boot.shown import bash

        return bash.pointers(given["command"], printed, event["cwd"])
    if tool == "PowerShell":
        from live_memory.boot.shown import powershell

        return powershell.pointers(given["command"], printed, event["cwd"])
    if tool == "Grep":
        from live_memory.boot.shown import matches

        searched = [given.get("path") or ""]
        return matches.pointers(response.get("content") or "", searched, event["cwd"])

    path = given.get("file_path") or given["notebook_path"]
    if tool == "Read":
        return [_read(path, response.get("file") or {})]
    hunks = response.get("structuredPatch")
    if not hunks:
        return [Pointer("edit", path)]
    return [_edit(path, hunk) for hunk in hunks]


def possible(event: dict[str, Any]) -> list[Pointer]:
    """What else a shell command may have shown. One that failed has its output in `error`."""
    tool = event.get("tool_name")
    if tool not in ("Bash", "PowerShell"):
        return []
    from live_memory.boot.shown import possible

    response = event.get("tool_response")
    if isinstance(response, dict):
        output = response.get("stdout") or ""
    else:
        output = str(event.get("error") or "").partition("\n")[2]  # after the exit code
    command = event["tool_input"]["command"]
    return possible.pointers(command, output, event["cwd"], is_powershell=tool == "PowerShell")


def _read(path: str, part: dict[str, Any]) -> Pointer:
    start = max(1, part.get("startLine", 1))
    count = part.get("numLines")
    if not count:
        return Pointer("read", path, start)
    return Pointer("read", path, start, start + count - 1)


def _edit(path: str, hunk: dict[str, Any]) -> Pointer:
    """The hunk's new lines, without the context around them."""
    start = hunk["newStart"]
    number = start
    changed = []
    for line in hunk.get("lines", ()):
        if line.startswith(("+", "-")):
            changed.append(max(1, number))
        if line.startswith(("+", " ")):
            number += 1

    if not changed:
        return Pointer("edit", path, start, start + hunk["newLines"])
    return Pointer("edit", path, changed[0], changed[-1])
