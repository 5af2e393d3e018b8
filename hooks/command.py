"""UserPromptExpansion: answer our slash commands with the CLI's output, so that no model is called."""

from __future__ import annotations

import os
import sys

sys.path.insert(0, os.path.dirname(__file__))
import event as hook

from live_memory.boot import home

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

COMMANDS = {
    f"live-memory:live-memory-{name}": name for name in ("stats", "config", "empty", "doctor")
}
# Together below the timeout in hooks.json, at which the prompt would go to the model after all.
INSTALL_WAIT_S = 45
RUN_TIMEOUT_S = 90


def output(name: str, event: dict[str, Any]) -> str:
    from live_memory.boot import processes
    from live_memory.boot.launcher import environment

    command = environment.cli_command(["slash", name], INSTALL_WAIT_S)
    # The arguments may hold a key, so they stay out of the process list.
    typed = event.get("command_args", "").encode(errors="replace")
    done = processes.run(command, RUN_TIMEOUT_S, event["cwd"], given=typed)
    text = (done.output.decode(errors="replace") + done.errors).strip()
    if "`live-memory " in text:  # the plugin puts no command on PATH
        text += f'\n\nIn a terminal, `live-memory` is: python3 "{os.path.join(hook.SERVER, "launch.py")}"'
    return text


def answer(event: dict[str, Any]) -> dict[str, Any] | None:
    name = COMMANDS.get(event["command_name"])
    if not name:
        return None
    try:
        text = output(name, event)
    except home.Problem as problem:
        text = str(problem)
    except Exception as error:
        text = f"live-memory could not run this command: {error}"
    specific = {"hookEventName": "UserPromptExpansion", "suppressOriginalPrompt": True}
    return {"decision": "block", "reason": text, "hookSpecificOutput": specific}


hook.run(answer)
