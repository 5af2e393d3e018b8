"""The Messages API's format, which the `anthropic` and `claude-code` providers both speak."""

from typing import Any

from live_memory.models.base import ModelError, Reply, Request, Route, Usage

HAIKU = "claude-haiku-5-5"


def content(request: Request, route: Route) -> list[dict[str, Any]]:
    marker = {"type": "ephemeral"} | ({"ttl": "1h"} if route.cache_ttl_s > 300 else {})
    blocks: list[dict[str, Any]] = [
        {"type": "text", "text": text} for text in (*request.prefix, request.tail)
    ]
    for index in request.marks:
        blocks[index]["cache_control"] = marker
    return blocks


def usage(reported: dict[str, Any]) -> Usage:
    return Usage(
        reported.get("input_tokens") or 0,
        reported.get("output_tokens") or 0,
        reported.get("cache_read_input_tokens") or 0,
        reported.get("cache_creation_input_tokens") or 0,
        (reported.get("cache_creation") or {}).get("ephemeral_1h_input_tokens") or 0,
    )


class Stream:
    """Follows the events of one message after another, and keeps the Reply up to date."""

    def __init__(self, reply: Reply) -> None:
        self._reply = reply
        self._usage: dict[str, Any] = {}
        self.blocks: dict[int, dict[str, Any]] = {}
        self.arguments: dict[int, str] = {}
        self.stop_reason = ""

    def feed(self, event: dict[str, Any]) -> None:
        reply = self._reply
        match event.get("type"):
            case "message_start":
                self.blocks, self.arguments, self.stop_reason = {}, {}, ""
                self._usage = dict(event["message"].get("usage") or {})
                reply.rounds.append(usage(self._usage))
                reply.text, reply.model = "", event["message"].get("model") or reply.model
            case "content_block_start":
                self.blocks[event["index"]] = dict(event["content_block"])
                reply.text += event["content_block"].get("text", "")
            case "content_block_delta":
                block, delta = self.blocks[event["index"]], event["delta"]
                self.arguments[event["index"]] = self.arguments.get(event["index"], "") + delta.get(
                    "partial_json", ""
                )
                for name in {"text", "thinking", "signature"} & set(delta):
                    block[name] = block.get(name, "") + delta[name]
                reply.text += delta.get("text", "")
            case "message_delta":
                self._usage |= {
                    name: value for name, value in (event.get("usage") or {}).items() if value
                }
                reply.rounds[-1] = usage(self._usage)
                self.stop_reason = event["delta"].get("stop_reason") or ""
                reply.truncated = self.stop_reason in (
                    "max_tokens",
                    "model_context_window_exceeded",
                )
                if self.stop_reason == "refusal":
                    raise ModelError("The model declined to answer. Rephrase the question.")
