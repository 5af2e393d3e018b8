"""PostToolUse and FileChanged: tell the inbox which lines the agent saw. No text from the event is written."""

from __future__ import annotations

import os
import sys

sys.path.insert(0, os.path.dirname(__file__))
import event as hook

from live_memory.boot import home, inbox, scope

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# A grep across the whole tree says little about any one file.
MAX_POINTERS = 40


def pointers(event: dict[str, Any]) -> list[tuple[str, str, int, int]]:
    if event["hook_event_name"] == "FileChanged":
        return [("changed", event["file_path"], 1, 0)]
    name, given, response = event["tool_name"], event["tool_input"], event.get("tool_response")
    response = response if isinstance(response, dict) else {}
    if name in ("Bash", "Grep"):
        import shown

        if name == "Grep":
            return shown.hits(response.get("content", ""), [given.get("path", "")], event["cwd"])
        return shown.by_command(given["command"], response.get("stdout", ""), event["cwd"])
    path = given.get("file_path") or given["notebook_path"]
    if name == "Read":
        part = response.get("file", {})
        start = max(1, part.get("startLine", 1))
        return [("read", path, start, start + part["numLines"] - 1 if part.get("numLines") else 0)]
    return [
        ("edit", path, *changed_lines(hunk)) for hunk in response.get("structuredPatch") or ()
    ] or [("edit", path, 1, 0)]


def changed_lines(hunk: dict[str, Any]) -> tuple[int, int]:
    """The hunk's new lines without the context around them."""
    line, changed = hunk["newStart"], []
    for text in hunk.get("lines", ()):
        if text[:1] in ("+", "-"):
            changed.append(max(1, line))
        line += text[:1] in ("+", " ")
    return (
        (changed[0], changed[-1])
        if changed
        else (hunk["newStart"], hunk["newStart"] + hunk["newLines"])
    )


def observe(event: dict[str, Any]) -> None:
    if not (found := pointers(event)) or home.raw_setting("passive_ingestion").lower() in home.OFF:
        return
    root = hook.checkout(event)
    kept = []
    for kind, path, start, end in found[:MAX_POINTERS]:
        full = os.path.realpath(os.path.join(event["cwd"], path))
        if scope.is_inside(full, root) and (kind == "changed" or os.path.isfile(full)):
            kept.append((kind, full[len(root) + 1 :].replace(os.sep, "/"), int(start), int(end)))
    if kept:
        inbox.post(root, kept, event.get("session_id", ""))


hook.run(observe)
