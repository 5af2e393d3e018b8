"""A session's MCP endpoint. It answers the handshake itself, and passes only tool calls to the real server."""

from __future__ import annotations

import contextlib
import os
import signal
import sys
import threading
import time
from typing import NoReturn

from live_memory.boot import home, processes, scope, tool
from live_memory.boot.home import Problem
from live_memory.boot.launcher import environment, wire
from live_memory.boot.launcher.embedded import Embedded
from live_memory.boot.launcher.remote import Remote
from live_memory.boot.launcher.wire import Message

# Claude Code is busiest while it starts, and a short `claude -p` that never asks needs no index.
PREPARE_AFTER_S = 1.0


class Relay:
    def __init__(self) -> None:
        self._project = scope.project_dir()
        self._is_companion = bool(os.environ.get(home.COMPANION_FLAG))
        self.embedded = Embedded()
        self._remote = Remote(self._project)

    def handle(self, message: Message) -> None:
        method, params = message.get("method"), message.get("params")
        params = params if isinstance(params, dict) else {}
        if method == "notifications/cancelled":
            self.embedded.cancel(message, params.get("requestId"))
            self._remote.cancel(message, params.get("requestId"))
        elif "id" not in message or method is None:
            return
        elif method == "initialize":
            asked = params.get("protocolVersion")
            version = asked if asked in wire.VERSIONS else wire.VERSIONS[0]
            wire.reply(
                message,
                {
                    "protocolVersion": version,
                    "capabilities": {"tools": {}},
                    "serverInfo": wire.IDENTITY,
                },
            )
            threading.Thread(target=self._prepare, daemon=True).start()
        elif method == "ping":
            wire.reply(message, {})
        elif method == "tools/list":
            wire.reply(message, {"tools": [] if self._is_companion else [tool.DEFINITION]})
        elif method != "tools/call" or self._is_companion:
            wire.refuse(message["id"], -32601, "Method not found")
        elif not all(isinstance(params.get(part) or {}, dict) for part in ("arguments", "_meta")):
            wire.refuse(message["id"], -32602, "The arguments must be an object")
        else:
            meta = {**(params.get("_meta") or {}), tool.RECEIVED_AT: time.time()}
            self._call(
                {
                    **message,
                    "params": {**params, "arguments": params.get("arguments") or {}, "_meta": meta},
                }
            )

    def _call(self, call: Message) -> None:
        try:
            (self._remote if home.raw_setting("server_url") else self.embedded).call(call)
        except Problem as problem:
            wire.fail(call, str(problem))

    def _prepare(self) -> None:
        """Install and index in the background. Whatever fails here is reported by the first call."""
        with contextlib.suppress(Problem, OSError):
            if self._is_companion or home.raw_setting("server_url"):
                return
            root = scope.checkout_root(self._project)
            index = () if scope.is_too_wide(root) else ("adapters.indexer", root, self._project)
            if not (python := environment.installed_python()):
                environment.start_install(*index).wait()
            elif index:
                time.sleep(PREPARE_AFTER_S)
                processes.detach(processes.command(python, *index)).wait()


def serve() -> NoReturn:
    relay = Relay()

    def leave(*_: object) -> NoReturn:
        relay.embedded.stop()
        os._exit(0)

    signal.signal(signal.SIGINT, leave)
    signal.signal(signal.SIGTERM, leave)
    for line in sys.stdin.buffer:
        if (message := wire.decode(line)) is not None and isinstance(
            message.get("id", 0), (int, str)
        ):
            relay.handle(message)
        elif line.strip():
            wire.refuse(None, -32700, "Not a JSON-RPC message")
    leave()
