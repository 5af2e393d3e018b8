"""What `launch.py` does: run the CLI, or be a session's MCP server."""

from __future__ import annotations

import os
import subprocess
import sys

from live_memory.boot import scope
from live_memory.boot.home import Problem
from live_memory.boot.launcher import environment, relay


def main(arguments: list[str]) -> int:
    scope.distrust_project_environment(scope.project_dir())
    if not arguments:
        if sys.stdin.isatty():
            print(
                "Waiting for an MCP client on standard input. For the commands, add --help.",
                file=sys.stderr,
            )
        relay.serve()
    try:
        if not environment.installed_python():
            print("live-memory: installing its dependencies, once...", file=sys.stderr, flush=True)
        command = environment.cli_command(arguments)
    except Problem as problem:
        print(problem, file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    if sys.platform != "win32":  # there exec returns to the shell at once
        os.execv(command[0], command)
    return subprocess.call(command)
