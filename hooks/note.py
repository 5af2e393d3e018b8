"""SessionStart and SubagentStart: say what the memory covers, and name the files to watch."""

from __future__ import annotations

import os
import sys

sys.path.insert(0, os.path.dirname(__file__))
import event as hook

from live_memory.boot import home, inbox, screen, tool

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def watched(root: str) -> list[str]:
    """The learned files, latest first."""
    folder = home.state_dir(root)
    learned = []
    for record in reversed(inbox.read(os.path.join(folder, "inbox"))):
        if record.kind in inbox.SEEN:
            learned.append(record.path)
    learned += home.read_text(os.path.join(folder, "watch")).split("\0")

    latest = list(dict.fromkeys(learned))[: inbox.MAX_WATCHED]
    paths = [os.path.join(root, path) for path in latest]
    return list(filter(os.path.isfile, paths))


def failed_install() -> str:
    """Why the last install failed, if it did. An agent that never asks would not find out."""
    folder = home.data_path("envs")
    names = os.listdir(folder) if os.path.isdir(folder) else []
    errors = [os.path.join(folder, name) for name in names if name.endswith(".error")]
    if not any(map(os.path.getsize, errors)) or home.raw_setting("python"):
        return ""

    from live_memory.boot.launcher import environment  # slow to import, and seldom needed

    return " ".join(environment.last_failure().split())


def note(event: dict[str, Any]) -> dict[str, Any]:
    root = hook.checkout(event)
    session = event.get("session_id", "")
    coverage = home.read_text(os.path.join(home.state_dir(root), "coverage"))
    text = tool.session_note(coverage[:200])

    output: dict[str, Any] = {"hookEventName": event["hook_event_name"], "additionalContext": text}
    reply: dict[str, Any] = {"hookSpecificOutput": output}
    if event["hook_event_name"] == "SessionStart":
        output["watchPaths"] = watched(root)
        if (cause := failed_install()) and screen.is_news(session, "start"):
            reply["systemMessage"] = (
                f"live-memory could not install its dependencies, and is trying again. {cause}"
            )

    inbox.post(root, [inbox.Pointer("note", "", 0, len(text.encode()))], session)
    return reply


hook.run(note)
