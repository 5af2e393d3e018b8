"""One streamed turn of a chat-completions endpoint."""

import json
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel

from live_memory.models.base import Reply, Usage


class _Function(BaseModel):
    name: str | None = None
    arguments: str | dict[str, Any] | None = None


class _CallDelta(BaseModel):
    index: int | None = None
    id: str | None = None
    function: _Function | None = None
    extra_content: dict[str, Any] | None = None


class _Part(BaseModel):
    text: str | None = None  # a part that holds thinking has none


class _Delta(BaseModel):
    content: str | list[_Part] | None = None
    reasoning_content: str | None = None
    extra_content: dict[str, Any] | None = None
    tool_calls: list[_CallDelta] | None = None

    def text(self) -> str:
        if isinstance(self.content, list):
            return "".join(part.text or "" for part in self.content)
        return self.content or ""


class _Choice(BaseModel):
    delta: _Delta | None = None
    finish_reason: str | None = None


class _PromptDetails(BaseModel):
    cached_tokens: int | None = None
    cache_write_tokens: int | None = None


class _Usage(BaseModel):
    prompt_tokens: int | None = None  # includes cache reads and writes
    completion_tokens: int | None = None
    total_tokens: int | None = None
    prompt_tokens_details: _PromptDetails | None = None
    prompt_cache_hit_tokens: int | None = None  # DeepSeek's name for cache reads

    def as_usage(self) -> Usage:
        details = self.prompt_tokens_details or _PromptDetails()
        read = details.cached_tokens or self.prompt_cache_hit_tokens or 0
        written = details.cache_write_tokens or 0

        prompt = self.prompt_tokens or 0
        total = self.total_tokens or 0

        # Some servers count thinking in the total alone.
        output = max(self.completion_tokens or 0, total - prompt)
        return Usage(max(0, prompt - read - written), output, read, written)


class Chunk(BaseModel):
    model: str | None = None
    choices: list[_Choice] | None = None
    usage: _Usage | None = None
    error: Any = None


@dataclass
class Call:
    id: str
    name: str = ""
    arguments: str = ""
    extra_content: dict[str, Any] | None = None  # Gemini signs its thoughts here


class Turn:
    """Gathers the chunks, and keeps the Reply up to date."""

    def __init__(self, reply: Reply) -> None:
        self._reply = reply
        self._content = ""
        self._by_index: dict[int | None, Call] = {}
        self.calls: list[Call] = []
        self.reasoning: str | None = None  # None if the server sent no such field
        self.extra_content: dict[str, Any] | None = None
        self.finish_reason = ""

    def feed(self, chunk: Chunk) -> None:
        if chunk.usage:
            self._reply.rounds[-1] = chunk.usage.as_usage()
        if not chunk.choices:
            return

        choice = chunk.choices[0]
        self.finish_reason = choice.finish_reason or self.finish_reason

        delta = choice.delta or _Delta()
        self._content += delta.text()
        self._reply.text = _without_thinking(self._content)
        self.extra_content = delta.extra_content or self.extra_content
        if delta.reasoning_content is not None:
            self.reasoning = (self.reasoning or "") + delta.reasoning_content
        for part in delta.tool_calls or []:
            self._extend_call(part)

    def add_call(self, wanted_id: str | None = None) -> Call:
        """Some servers give no id, or one id to all."""
        if not wanted_id or any(call.id == wanted_id for call in self.calls):
            wanted_id = f"call_{len(self._reply.rounds)}_{len(self.calls)}"

        self.calls.append(Call(wanted_id))
        return self.calls[-1]

    def _extend_call(self, part: _CallDelta) -> None:
        function = part.function or _Function()
        call = self._by_index.get(part.index)

        # Gemini gives all calls of a turn one index, or none. A name then starts the next call.
        if call is None or (function.name and call.arguments and part.id != call.id):
            call = self.add_call(part.id)
            self._by_index[part.index] = call

        call.name = function.name or call.name
        call.extra_content = part.extra_content or call.extra_content
        if isinstance(function.arguments, dict):
            call.arguments += json.dumps(function.arguments)
        else:
            call.arguments += function.arguments or ""


def _without_thinking(content: str) -> str:
    """A server that does not parse a model's thinking leaves it in front of the answer."""
    if not content.lstrip().startswith("<think>"):
        return content
    _, _, answer = content.partition("</think>")
    return answer.lstrip()
