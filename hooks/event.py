"""What every hook does: read the event, handle it, print the reply, and exit 0 in silence whatever happens."""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

SERVER = os.path.join(os.path.dirname(os.path.dirname(os.path.abspath(__file__))), "server")
sys.path.insert(0, SERVER)

from live_memory.boot import home, scope  # noqa: E402


def run(handle: Callable[[dict[str, Any]], dict[str, Any] | None]) -> None:
    try:
        event = home.parse_json(sys.stdin.buffer.read())
        if not os.environ.get(home.COMPANION_FLAG):
            scope.distrust_project_environment(scope.project_dir())
            if reply := handle(event):
                import json

                sys.stdout.buffer.write(json.dumps(reply).encode())
                sys.stdout.buffer.flush()
    finally:
        os._exit(0)


def checkout(event: dict[str, Any]) -> str:
    """The checkout that the agent is in. Raises if the session may not use it."""
    cwd = event["cwd"]
    return scope.session_checkout(
        cwd, os.path.realpath(os.environ.get("CLAUDE_PROJECT_DIR") or cwd)
    )
