"""The bytes that live-memory adds to the agent's own context."""

import json
import math
import time
from collections.abc import Mapping
from dataclasses import dataclass

from live_memory.boot import tool

ASK = tool.NAME
NOTE = "session_note"


@dataclass(frozen=True)
class Traffic:
    calls: int = 0
    errors: int = 0
    request_bytes: int = 0
    response_bytes: int = 0
    estimated_input_tokens: int = 0
    estimated_output_tokens: int = 0
    estimated_tokens: int = 0


@dataclass(frozen=True)
class Payload:
    at: float
    operation: str
    request_bytes: int
    response_bytes: int
    error: bool = False

    @property
    def traffic(self) -> Traffic:
        asked = tokens(self.request_bytes)
        replied = tokens(self.response_bytes)
        return Traffic(
            calls=1,
            errors=int(self.error),
            request_bytes=self.request_bytes,
            response_bytes=self.response_bytes,
            estimated_input_tokens=asked,
            estimated_output_tokens=replied,
            estimated_tokens=asked + replied,
        )


def tokens(size: int) -> int:
    return math.ceil(size / 4)


def size_of(arguments: Mapping[str, object]) -> int:
    text = json.dumps(arguments, separators=(",", ":"), ensure_ascii=False)
    return len(text.encode(errors="replace"))


def of_ask(request_bytes: int, reply: str, error: bool = False) -> Payload:
    return Payload(time.time(), ASK, request_bytes, len(reply.encode(errors="replace")), error)
