"""The `anthropic` provider: the Messages API through Anthropic's SDK."""

import contextlib
import os
from collections.abc import AsyncIterator
from typing import Any

import anthropic
import httpx2

from live_memory.models import http_loop, messages
from live_memory.models.base import Reply, Request, Route
from live_memory.models.http_loop import ToolCall


class AnthropicModel:
    def __init__(self, route: Route, key: str) -> None:
        self.route = route
        self._key = key

    async def run(self, request: Request, reply: Reply) -> None:
        body = self._body(request)
        stream = messages.Stream(reply)

        async def send() -> list[ToolCall]:
            stream.stop_reason = ""
            async with (
                self._client() as client,
                await client.messages.create(**body, stream=True) as events,
            ):
                async for event in events:
                    stream.feed(event.to_dict(warnings=False))
            if not stream.stop_reason:
                raise http_loop.cut_stream()
            calls = []
            for index, block in stream.blocks.items():
                if block["type"] == "tool_use":
                    arguments = (
                        http_loop.parse_arguments(stream.arguments.get(index, ""))
                        or block.get("input")
                        or {}
                    )
                    block["input"] = (
                        arguments if isinstance(arguments, dict) else {"INVALID_JSON": arguments}
                    )
                    calls.append(ToolCall(block["id"], block["name"], arguments))
            return calls

        def add_results(results: list[tuple[ToolCall, str]], closing: str) -> None:
            # Thinking blocks must go back unchanged, and empty text blocks may not go back at all.
            said = [block for block in stream.blocks.values() if block.get("text", "-").strip()]
            answers = [
                {"type": "tool_result", "tool_use_id": call.id, "content": text}
                for call, text in results
            ]
            if closing:
                answers.append({"type": "text", "text": closing})
            body["messages"] += [
                {"role": "assistant", "content": said},
                {"role": "user", "content": answers},
            ]

        await http_loop.converse(request, reply, send, add_results)

    async def ping(self, request: Request, reply: Reply) -> None:
        body = self._body(request)
        body["max_tokens"] = 0
        async with self._client() as client:
            message = await client.messages.create(**body)
        reply.rounds.append(messages.usage(message.usage.to_dict()))
        reply.model = message.model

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
        if self.route.model.startswith(
            messages.HAIKU
        ):  # it always thinks; older models reject the field
            body["output_config"] = {"effort": "low"}
        return body

    @contextlib.asynccontextmanager
    async def _client(self) -> AsyncIterator[anthropic.AsyncAnthropic]:
        url = self.route.url
        try:
            async with anthropic.AsyncAnthropic(
                api_key=self._key,
                base_url=url,
                max_retries=0,  # the SDK's own retries know nothing of the deadline
                default_headers=self._without_foreign_headers(),
                http_client=httpx2.AsyncClient(**http_loop.client_options(url)),
            ) as client:
                yield client
        except anthropic.APIStatusError as error:
            status = (
                529 if error.status_code == 200 else error.status_code
            )  # an error event inside the stream
            raise http_loop.status_error(
                status, str(error.body), error.response.headers, self._key
            ) from None
        except (anthropic.APIError, httpx2.HTTPError, httpx2.InvalidURL, ImportError) as error:
            raise http_loop.unreachable(url, error) from None

    def _without_foreign_headers(self) -> dict[str, Any]:
        """The SDK adds ANTHROPIC_CUSTOM_HEADERS by itself, though they may hold a gateway's credentials."""
        if http_loop.host_of(os.environ.get("ANTHROPIC_BASE_URL", "")) == http_loop.host_of(
            self.route.url
        ):
            return {}
        names = [
            line.partition(":")[0].strip()
            for line in os.environ.get("ANTHROPIC_CUSTOM_HEADERS", "").split("\n")
        ]
        return {
            name: self._key if name.lower() == "x-api-key" else anthropic.omit
            for name in names
            if name
        }
