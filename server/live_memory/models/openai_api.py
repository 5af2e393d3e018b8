"""The `openai` provider: any chat-completions endpoint, such as OpenAI, DeepSeek, Ollama or llama.cpp."""

import json
import re
from dataclasses import replace
from typing import Any

import httpx
from pydantic import BaseModel

from live_memory.models import http_loop
from live_memory.models.base import ModelError, Reply, Request, Route, Transient, Usage
from live_memory.models.http_loop import ToolCall


class _Function(BaseModel):
    name: str | None = None
    arguments: str | dict[str, Any] | None = None


class _CallDelta(BaseModel):
    index: int | None = None
    id: str | None = None
    function: _Function = _Function()


class _Delta(BaseModel):
    content: str | None = None
    reasoning_content: str | None = None
    tool_calls: list[_CallDelta] | None = None


class _Choice(BaseModel):
    delta: _Delta | None = None
    finish_reason: str | None = None


class _Usage(BaseModel):
    prompt_tokens: int = 0
    completion_tokens: int = 0
    prompt_tokens_details: dict[str, Any] | None = None
    prompt_cache_hit_tokens: int | None = None  # DeepSeek's name for it

    def as_usage(self) -> Usage:
        cached = (
            (self.prompt_tokens_details or {}).get("cached_tokens")
            or self.prompt_cache_hit_tokens
            or 0
        )
        return Usage(max(0, self.prompt_tokens - cached), self.completion_tokens, cached)


class _Chunk(BaseModel):
    model: str | None = None
    choices: list[_Choice] | None = None
    usage: _Usage | None = None
    error: Any = None


class _Turn:
    """One streamed assistant message."""

    def __init__(self) -> None:
        self.reasoning = self.finish = ""
        self.calls: dict[object, dict[str, str]] = {}

    def feed(self, chunk: _Chunk, reply: Reply) -> None:
        reply.model = chunk.model or reply.model
        if chunk.usage:
            reply.rounds[-1] = chunk.usage.as_usage()
        for choice in (chunk.choices or [])[:1]:
            delta = choice.delta or _Delta()
            self.finish = choice.finish_reason or self.finish
            reply.text += delta.content or ""
            self.reasoning += delta.reasoning_content or ""
            for part in delta.tool_calls or []:
                key = (
                    part.index
                    if part.index is not None
                    else part.id or next(reversed(self.calls), 0)
                )
                call = self.calls.setdefault(
                    key, {"id": f"call_{len(self.calls)}", "name": "", "arguments": ""}
                )
                arguments = part.function.arguments or ""
                call["id"], call["name"] = part.id or call["id"], part.function.name or call["name"]
                call["arguments"] += (
                    arguments if isinstance(arguments, str) else json.dumps(arguments)
                )


class OpenAIModel:
    def __init__(self, route: Route, key: str) -> None:
        self.route = route
        self._key = key

    async def run(self, request: Request, reply: Reply) -> None:
        body = self._body(request)
        turn = _Turn()

        async def send() -> list[ToolCall]:
            nonlocal turn
            turn = await self._send(body, reply)
            calls = turn.calls.values()
            return [
                ToolCall(call["id"], call["name"], http_loop.parse_arguments(call["arguments"]))
                for call in calls
            ]

        def add_results(results: list[tuple[ToolCall, str]], closing: str) -> None:
            calls = [
                # Servers parse the history, so malformed arguments go back as none.
                {
                    "id": c.id,
                    "type": "function",
                    "function": {"name": c.name, "arguments": _as_json(c.arguments)},
                }
                for c, _ in results
            ]
            said = {"role": "assistant", "content": reply.text, "tool_calls": calls}
            # DeepSeek rejects a tool loop that does not return its reasoning.
            body["messages"].append(
                said | ({"reasoning_content": turn.reasoning} if turn.reasoning else {})
            )
            body["messages"] += [
                {"role": "tool", "tool_call_id": call.id, "content": text} for call, text in results
            ]
            if closing:
                body["messages"].append({"role": "user", "content": closing})

        await http_loop.converse(request, reply, send, add_results)

    async def ping(self, request: Request, reply: Reply) -> None:
        await self._send(
            self._body(replace(request, max_tokens=16)), reply
        )  # the least that all servers accept

    def _body(self, request: Request) -> dict[str, Any]:
        official = http_loop.host_of(self.route.url) == "api.openai.com"
        body: dict[str, Any] = {
            "model": self.route.model,
            "max_completion_tokens" if official else "max_tokens": request.max_tokens,
            "stream": True,
            "stream_options": {"include_usage": True},
            "messages": [
                {"role": "system", "content": request.system},
                {"role": "user", "content": "".join((*request.prefix, request.tail))},
            ],
        }
        if request.specs:
            body["tools"] = [
                {
                    "type": "function",
                    "function": {
                        "name": s.name,
                        "description": s.description,
                        "parameters": s.schema,
                    },
                }
                for s in request.specs
            ]
        return body

    async def _send(self, body: dict[str, Any], reply: Reply) -> _Turn:
        base = httpx.URL(self.route.url)
        url = base.copy_with(
            path=base.path.rstrip("/").removesuffix("/chat/completions") + "/chat/completions"
        )
        headers = {"Authorization": f"Bearer {self._key}"} if self._key else {}
        try:
            async with httpx.AsyncClient(**http_loop.client_options(self.route.url)) as client:
                while True:
                    async with client.stream("POST", url, json=body, headers=headers) as response:
                        if response.is_success:
                            return await self._receive(response, reply)
                        detail = (await response.aread()).decode(errors="replace")
                    if not _adapt(body, response.status_code, detail):
                        raise http_loop.status_error(
                            response.status_code, detail, response.headers, self._key
                        )
        except (
            httpx.HTTPError,
            ImportError,
        ) as error:  # a SOCKS proxy needs a package that is not installed
            raise http_loop.unreachable(self.route.url, error) from None

    async def _receive(self, response: httpx.Response, reply: Reply) -> _Turn:
        turn, pending = _Turn(), b""
        reply.text = ""
        reply.rounds.append(Usage())
        async for data in response.aiter_bytes():
            *lines, pending = (pending + data).split(
                b"\n"
            )  # aiter_lines also splits at U+2028 inside the JSON
            for payload in (line[5:].strip() for line in lines if line.startswith(b"data:")):
                if payload == b"[DONE]":
                    turn.finish = turn.finish or "stop"
                elif payload:
                    chunk = _Chunk.model_validate_json(payload)
                    if chunk.error:
                        raise http_loop.status_error(500, str(chunk.error), {}, self._key)
                    turn.feed(chunk, reply)
        reply.truncated = turn.finish == "length"
        if turn.finish == "content_filter":
            raise ModelError(
                "The provider's content filter stopped the answer. Rephrase the question."
            )
        if turn.finish in ("insufficient_system_resource", "error"):
            raise Transient(
                "The provider broke off the answer for lack of capacity. Ask again later."
            )
        if not turn.finish:
            raise http_loop.cut_stream()
        return turn


def _as_json(arguments: object) -> str:
    return json.dumps(arguments if isinstance(arguments, dict) else {})


def _adapt(body: dict[str, Any], status: int, detail: str) -> bool:
    """Compatible servers differ. Change the one field that this server says it cannot take."""
    if status not in (400, 422, 500):
        return False
    if "max_tokens" in body and "max_completion_tokens" in detail and "support" in detail:
        body["max_completion_tokens"] = body.pop("max_tokens")
        return True
    if "stream_options" in detail:
        return body.pop("stream_options", None) is not None
    return bool(
        re.search(r"not support tools|tools param|enable-auto-tool-choice", detail)
        and body.pop("tools", None)
    )
