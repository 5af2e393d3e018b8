"""The `anthropic` provider: the Messages API over plain HTTP.

Anthropic's SDK takes longer to import than all the rest of a cold question takes.
"""

import json
import os
from typing import Any

from live_memory.models import http_loop, messages, transport
from live_memory.models.base import Reply, Request, Route, refuse_dearer
from live_memory.models.http_loop import ToolCall, host_of
from live_memory.models.transport import Endpoint

API_VERSION = "2026-10-21"
# An error inside a stream has no status of its own, and is nearly always an overload.
_OVERLOADED = 529


class AnthropicModel:
    def __init__(self, route: Route, key: str) -> None:
        self.route = route
        self._key = key

    async def run(self, request: Request, reply: Reply) -> None:
        body = self._body(request) | {"stream": True}
        async with self._endpoint() as endpoint:
            await http_loop.converse(_Conversation(endpoint, body, reply), request, reply)

    async def ping(self, request: Request, reply: Reply) -> None:
        body = self._body(request) | {"max_tokens": 0}
        async with self._endpoint() as endpoint, endpoint.post(body) as response:
            message = json.loads(await response.aread())
            reply.rounds.append(messages.usage(message["usage"]))
            reply.model = message["model"]
        refuse_dearer(self.route.model, reply.model)

    def _body(self, request: Request) -> dict[str, Any]:
        body: dict[str, Any] = {
            "model": self.route.model,
            "max_tokens": request.max_tokens,
            "system": request.system,
            "messages": [{"role": "user", "content": messages.content(request, self.route)}],
        }
        if request.specs:
            body["tools"] = [
                {"name": spec.name, "description": spec.description, "input_schema": spec.schema}
                for spec in request.specs
            ]

        # This one always thinks. Older models reject the field.
        if self.route.model.startswith(messages.HAIKU):
            body["output_config"] = {"effort": "low"}
        return body

    def _endpoint(self) -> Endpoint:
        headers = {"x-api-key": self._key, "anthropic-version": API_VERSION}

        # The session's own headers may hold a gateway's credentials, so they go only there.
        session_url = os.environ.get("ANTHROPIC_BASE_URL", "")
        if host_of(session_url) == host_of(self.route.url):
            for line in os.environ.get("ANTHROPIC_CUSTOM_HEADERS", "").split("\n"):
                name, colon, value = line.partition(":")
                if colon:
                    headers[name.strip().lower()] = value.strip()

        return Endpoint(self.route.url, "/v1/messages", headers, self._key)


class _Conversation:
    def __init__(self, endpoint: Endpoint, body: dict[str, Any], reply: Reply) -> None:
        self._endpoint = endpoint
        self._body = body
        self._reply = reply
        self._stream = messages.Stream(reply)

    async def send(self) -> list[ToolCall]:
        self._stream = messages.Stream(self._reply)
        async with self._endpoint.post(self._body) as response:
            async for data in transport.events(response):
                if data != b"[DONE]":  # some gateways end every stream as OpenAI does
                    self._feed(json.loads(data))

            if not self._stream.stop_reason:
                raise transport.cut_stream()
            return self._calls()

    def add_results(self, results: dict[str, str], closing: str) -> None:
        # Thinking blocks must go back unchanged, and empty text blocks may not go back at all.
        said = []
        for block in self._stream.blocks.values():
            if block["type"] != "text" or block["text"].strip():
                said.append(block)

        answers = []
        for call_id, text in results.items():
            answers.append({"type": "tool_result", "tool_use_id": call_id, "content": text})
        if closing:
            answers.append({"type": "text", "text": closing})

        self._body["messages"].append({"role": "assistant", "content": said})
        self._body["messages"].append({"role": "user", "content": answers})

    def _feed(self, event: dict[str, Any]) -> None:
        if event.get("type") == "error":
            raise self._endpoint.error(_OVERLOADED, str(event.get("error")))

        self._stream.feed(event)
        refuse_dearer(self._body["model"], self._reply.model)

    def _calls(self) -> list[ToolCall]:
        """Also completes each call's block, which goes back in the next request."""
        calls = []
        for index, block in self._stream.blocks.items():
            if block["type"] != "tool_use":
                continue

            streamed = http_loop.parse_arguments(self._stream.arguments[index])
            arguments = streamed or block.get("input") or {}
            block["input"] = arguments
            if not isinstance(arguments, dict):
                block["input"] = {"INVALID_JSON": arguments}
            calls.append(ToolCall(block["id"], block["name"], arguments))
        return calls
