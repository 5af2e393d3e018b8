"""Counts the bytes that live-memory adds to the agent's own context."""

import time

from live_memory.boot import tool
from live_memory.memory.store import Store

ASK = tool.NAME
NOTE = "session_note"
RECENT_CALLS = 50


def tokens(size: int) -> int:
    return -(-size // 4)


def record(
    store: Store,
    operation: str,
    request_bytes: int,
    response_bytes: int,
    error: bool = False,
    at: float | None = None,
) -> None:
    at = at or time.time()
    with store.write():
        if store.rows("SELECT 1 FROM traffic WHERE at = ? AND operation = ?", at, operation):
            return
        store.run(
            "INSERT INTO traffic VALUES (NULL, ?, ?, ?, ?, ?)",
            at,
            operation,
            error,
            request_bytes,
            response_bytes,
        )
        store.keep_latest("traffic", RECENT_CALLS)
        for name, amount in figures(request_bytes, response_bytes, error).items():
            store.count(f"traffic.{operation}.{name}", amount)


def figures(request_bytes: int, response_bytes: int, error: bool) -> dict[str, int]:
    return {
        "calls": 1,
        "errors": int(error),
        "request_bytes": request_bytes,
        "response_bytes": response_bytes,
        "estimated_input_tokens": tokens(request_bytes),
        "estimated_output_tokens": tokens(response_bytes),
        "estimated_tokens": tokens(request_bytes) + tokens(response_bytes),
    }
