"""The few JSON-RPC messages that the launcher writes itself."""

from __future__ import annotations

import contextlib
import json
import sys
import threading
from typing import Any

from live_memory import __version__

Message = dict[str, Any]

VERSIONS = ("2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05")
IDENTITY = {"name": "live-memory", "version": __version__}
# The launcher's own handshake with the real server. The server offers nothing that depends on the client.
INITIALIZE = {
    "jsonrpc": "2.0",
    "id": "launcher",
    "method": "initialize",
    "params": {"protocolVersion": VERSIONS[0], "capabilities": {}, "clientInfo": IDENTITY},
}
INITIALIZED = {"jsonrpc": "2.0", "method": "notifications/initialized"}

_writing = threading.Lock()


def encode(message: object) -> bytes:
    return (
        json.dumps(message, ensure_ascii=False).encode(errors="replace") + b"\n"
    )  # half an emoji is not UTF-8


def decode(line: bytes) -> Message | None:
    try:
        message = json.loads(line)
    except (ValueError, RecursionError):
        return None
    return message if isinstance(message, dict) else None


def send(message: Message) -> None:
    """To the client."""
    with _writing, contextlib.suppress(OSError):
        sys.stdout.buffer.write(encode(message))
        sys.stdout.buffer.flush()


def reply(request: Message, result: object) -> None:
    send({"jsonrpc": "2.0", "id": request["id"], "result": result})


def refuse(identifier: object, code: int, text: str) -> None:
    send({"jsonrpc": "2.0", "id": identifier, "error": {"code": code, "message": text}})


def fail(call: Message, text: str) -> None:
    """End a tool call with an error that the agent can read."""
    reply(call, {"content": [{"type": "text", "text": text}], "isError": True})
