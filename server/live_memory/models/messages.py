"""The Messages API's format, which every provider of Claude speaks."""

from typing import Any

from live_memory.core.money import Usage
from live_memory.models.protocol import ModelError, Reply, Request, Route

# What Claude Code's short names mean today. The API itself knows none of them.
ALIASES = {
    "haiku": "claude-haiku-5-5",
    "sonnet": "claude-sonnet-5-6",
    "opus": "claude-opus-5-6",
    "fable": "claude-fable-5-2",
}
# The model ended its turn by itself. Any other reason, also a new one, means that it was stopped.
_WHOLE = ("end_turn", "tool_use", "stop_sequence")


def content(request: Request, route: Route) -> list[dict[str, Any]]:
    """The prompt, with the cache marks of this route."""
    marker = {"type": "ephemeral"}
    if route.has_long_cache:
        marker["ttl"] = "1h"
    return text_blocks(request, {"cache_control": marker})


def text_blocks(request: Request, cache_mark: dict[str, Any]) -> list[dict[str, Any]]:
    """A block for each part of the prompt, with these fields on those after which to cache."""
    blocks: list[dict[str, Any]] = []
    for text in (*request.prefix, request.tail):
        blocks.append({"type": "text", "text": text})

    for index in request.marks:
        blocks[index] |= cache_mark
    return blocks


def tool_round(
    said: list[dict[str, Any]], results: dict[str, str], closing: str
) -> list[dict[str, Any]]:
    """The two messages that a round adds: what the model said, then its calls' results."""
    # Thinking blocks must go back unchanged, and empty text blocks may not go back at all.
    kept = [block for block in said if block["type"] != "text" or block["text"].strip()]

    answers = []
    for call_id, text in results.items():
        answers.append({"type": "tool_result", "tool_use_id": call_id, "content": text})
    if closing:
        answers.append({"type": "text", "text": closing})
    return [{"role": "assistant", "content": kept}, {"role": "user", "content": answers}]


def usage(reported: dict[str, Any]) -> Usage:
    """The API's token counts, any of which may be missing or null."""
    writes = reported.get("cache_creation") or {}
    return Usage(
        input_tokens=reported.get("input_tokens") or 0,
        output_tokens=reported.get("output_tokens") or 0,
        cache_read_tokens=reported.get("cache_read_input_tokens") or 0,
        cache_write_tokens=reported.get("cache_creation_input_tokens") or 0,
        cache_write_1h_tokens=writes.get("ephemeral_1h_input_tokens") or 0,
    )


class Progress:
    """Keeps a Reply up to date with the events of one streamed message after another."""

    def __init__(self, reply: Reply) -> None:
        self._reply = reply
        self._usage: dict[str, Any] = {}
        self.has_stopped = False

    def follow(self, event: dict[str, Any]) -> None:
        """Raises ModelError if the model declines before it has said anything."""
        match event.get("type"):
            case "message_start":
                self._start(event["message"])
            case "content_block_start":
                self._reply.text += event["content_block"].get("text") or ""
            case "content_block_delta":
                self._reply.text += event["delta"].get("text") or ""
            case "message_delta":
                self._stop(event["delta"].get("stop_reason"), event.get("usage") or {})

    def _start(self, message: dict[str, Any]) -> None:
        self._usage = dict(message.get("usage") or {})
        self._reply.rounds.append(usage(self._usage))
        self._reply.text, self._reply.truncated = "", False
        self._reply.model = message.get("model") or self._reply.model

    def _stop(self, reason: str | None, counts: dict[str, Any]) -> None:
        for name, count in counts.items():
            if count:  # a count that has not changed may come as null or 0
                self._usage[name] = count
        self._reply.rounds[-1] = usage(self._usage)
        if not reason:
            return

        self.has_stopped = True
        self._reply.truncated = reason not in _WHOLE
        if reason == "refusal" and not self._reply.text.strip():
            raise ModelError("The model declined to answer. Rephrase the question.")
