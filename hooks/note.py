"""SessionStart and SubagentStart: say what the memory covers, and name the learned files to watch."""

from __future__ import annotations

import os
import sys

sys.path.insert(0, os.path.dirname(__file__))
import event as hook

from live_memory.boot import home, inbox, tool

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def note(event: dict[str, Any]) -> dict[str, Any]:
    root = hook.checkout(event)
    folder = home.state_dir(root)
    text = tool.session_note(home.read_text(os.path.join(folder, "coverage"))[:200])
    output: dict[str, Any] = {"hookEventName": event["hook_event_name"], "additionalContext": text}
    if event["hook_event_name"] == "SessionStart":
        pending = [
            path
            for _, kind, path, _, _ in inbox.read(os.path.join(folder, "inbox"))
            if kind in inbox.SEEN
        ]
        learned = dict.fromkeys(
            [*reversed(pending), *home.read_text(os.path.join(folder, "watch")).split("\0")]
        )
        paths = [os.path.join(root, path) for path in list(learned)[: inbox.MAX_WATCHED]]
        output["watchPaths"] = [path for path in paths if os.path.isfile(path)]
    inbox.post(root, [("note", "", 0, len(text.encode()))])
    return {"hookSpecificOutput": output}


hook.run(note)
