"""The `openai` provider: any chat-completions endpoint, such as OpenAI, DeepSeek or Ollama."""

import json
from dataclasses import dataclass, replace
from typing import Any, NoReturn

import httpx2
from pydantic import BaseModel

from live_memory import __version__
from live_memory.core.money import Usage
from live_memory.models import dialects, messages
from live_memory.models.conversation import Adjusted, ToolCall, converse, refuse_printed_call, send
from live_memory.models.http_errors import CUT_STREAM, Endpoint
from live_memory.models.protocol import (
    ModelError,
    PromptTooLong,
    Reply,
    Request,
    Route,
    ToolSpec,
    Transient,
    refuse_dearer,
)

_PATH = "/chat/completions"
# The least that all servers accept.
_PING_TOKENS = 16
_EXPLICIT = {"mode": "explicit"}
# The model ended its turn by itself. Any other reason, also a new one, means that it was stopped.
_WHOLE = ("stop", "tool_calls", "eos", "eos_token", "end_turn")
_NO_TOOLS = "\nYou have no tools here. Answer from what you have, and say what you could not check."


class OpenAIModel:
    def __init__(self, route: Route, key: str) -> None:
        self.route = route
        self._endpoint = Endpoint(route.url, key)

    async def run(self, request: Request, reply: Reply) -> None:
        async with self._endpoint.client() as client:
            conversation = _Conversation(client, self._endpoint, self.route, request, reply)
            await converse(conversation, request, reply)
        refuse_printed_call(request, reply)

    async def ping(self, request: Request, reply: Reply) -> None:
        request = replace(request, max_tokens=_PING_TOKENS)
        async with self._endpoint.client() as client:
            conversation = _Conversation(client, self._endpoint, self.route, request, reply)
            await send(conversation, request, reply)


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
    """One event of the stream. Servers differ, so every field may be missing."""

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
    """Gathers the chunks of one turn of the model, and keeps the Reply up to date."""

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

    def _add_call(self, wanted_id: str | None) -> Call:
        """Begin a call with an id of its own. Some servers give no id, or one id to all."""
        if not wanted_id or any(call.id == wanted_id for call in self.calls):
            wanted_id = f"call_{len(self._reply.rounds)}_{len(self.calls)}"

        self.calls.append(Call(wanted_id))
        return self.calls[-1]

    def _extend_call(self, part: _CallDelta) -> None:
        function = part.function or _Function()
        call = self._by_index.get(part.index)

        # Gemini gives all calls of a turn one index, or none. A name then starts the next call.
        if call is None or (function.name and call.arguments and part.id != call.id):
            call = self._add_call(part.id)
            self._by_index[part.index] = call

        call.name = function.name or call.name
        call.extra_content = part.extra_content or call.extra_content
        if isinstance(function.arguments, dict):
            call.arguments += json.dumps(function.arguments)
        else:
            call.arguments += function.arguments or ""


def _without_thinking(content: str) -> str:
    """The answer alone. A server that does not parse a model's thinking leaves it in front."""
    if not content.lstrip().startswith("<think>"):
        return content
    _, _, answer = content.partition("</think>")
    return answer.lstrip()


@dataclass(frozen=True)
class _Round:
    turn: Turn
    text: str
    results: dict[str, str]
    closing: str


class _Conversation:
    def __init__(
        self,
        client: httpx2.AsyncClient,
        endpoint: Endpoint,
        route: Route,
        request: Request,
        reply: Reply,
    ) -> None:
        self._client = client
        self._endpoint = endpoint
        self._route = route
        self._request = request
        self._reply = reply
        self._dialect = dialects.expected(route)
        self._tried = {self._dialect}
        self._rounds: list[_Round] = []
        self._turn = Turn(reply)

    async def send(self) -> list[ToolCall]:
        with self._endpoint.translating():
            await self._post()
        self._check_finish()
        if self._reply.truncated:
            return []
        return [ToolCall(call.id, call.name, _parsed(call.arguments)) for call in self._turn.calls]

    def add_results(self, results: dict[str, str], closing: str) -> None:
        self._rounds.append(_Round(self._turn, self._reply.text, results, closing))

    async def _post(self) -> None:
        base = httpx2.URL(self._route.url)
        url = base.copy_with(path=base.path.rstrip("/").removesuffix(_PATH) + _PATH)
        content = json.dumps(self._body(), ensure_ascii=False).encode(errors="replace")
        headers = {"content-type": "application/json", "user-agent": f"live-memory/{__version__}"}
        if self._endpoint.key:
            headers["authorization"] = f"Bearer {self._endpoint.key}"

        async with self._client.stream("POST", url, content=content, headers=headers) as response:
            if not response.is_success:
                await response.aread()
                self._fail(response.status_code, response.text, response.headers)
            await self._receive(response)

    async def _receive(self, response: httpx2.Response) -> None:
        reply = self._reply
        self._turn = Turn(reply)
        reply.rounds.append(Usage())

        async for event in httpx2.EventSource(response):
            if event.data.strip() == "[DONE]":
                self._turn.finish_reason = self._turn.finish_reason or "stop"
            elif event.data.strip():
                chunk = Chunk.model_validate_json(event.data)
                if chunk.error:
                    self._fail(500, str(chunk.error), response.headers)

                reply.model = chunk.model or reply.model
                refuse_dearer(self._route.model, reply.model)
                self._turn.feed(chunk)

    def _fail(self, status: int, complaint: str, headers: httpx2.Headers) -> NoReturn:
        """Adjust to the complaint if there is a way. Some local servers complain with a 500."""
        error = self._endpoint.refusal(status, complaint, headers)
        corrected = dialects.corrected(self._dialect, complaint)
        if corrected in self._tried or isinstance(error, PromptTooLong):
            raise error

        self._dialect = corrected
        self._tried.add(corrected)
        raise Adjusted

    def _check_finish(self) -> None:
        reason = self._turn.finish_reason.lower()
        self._reply.truncated = reason not in _WHOLE

        if not reason:
            raise Transient(CUT_STREAM)
        if reason in ("insufficient_system_resource", "error"):
            raise Transient(
                "The provider broke off the answer for lack of capacity. Ask again later."
            )
        if self._reply.truncated and reason != "length" and not self._reply.text.strip():
            raise ModelError(
                f"The provider stopped the answer before it began ({reason[:80]}). "
                "Rephrase the question."
            )

    def _body(self) -> dict[str, Any]:
        request = self._request
        dialect = self._dialect
        body: dict[str, Any] = {
            "model": self._route.model,
            dialect.output_limit_field: request.max_tokens,
            "stream": True,
            "messages": self._messages(),
        }

        if dialect.asks_for_usage:
            body["stream_options"] = {"include_usage": True}
        if dialect.reasoning_effort:
            body["reasoning_effort"] = dialect.reasoning_effort
        if dialect.marks_cache:
            body["prompt_cache_options"] = _EXPLICIT
        if request.specs and dialect.offers_tools:
            body["tools"] = list(map(_tool, request.specs))
        return body

    def _messages(self) -> list[dict[str, Any]]:
        request = self._request
        if request.specs and not self._dialect.offers_tools:
            request = replace(request, system=request.system + _NO_TOOLS)

        prompt: object = "".join((*request.prefix, request.tail))
        if self._dialect.marks_cache:
            prompt = messages.text_blocks(request, {"prompt_cache_breakpoint": _EXPLICIT})

        sent: list[dict[str, Any]] = [
            {"role": "system", "content": request.system},
            {"role": "user", "content": prompt},
        ]
        for earlier in self._rounds:
            sent.append(self._echo(earlier))
            for call_id, text in earlier.results.items():
                sent.append({"role": "tool", "tool_call_id": call_id, "content": text})
            if earlier.closing:
                sent.append({"role": "user", "content": earlier.closing})
        return sent

    def _echo(self, earlier: _Round) -> dict[str, Any]:
        """An earlier turn, with all that the server added to it, as DeepSeek and Gemini demand."""
        turn = earlier.turn
        said: dict[str, Any] = {
            "role": "assistant",
            "content": earlier.text,
            "tool_calls": list(map(_echo_call, turn.calls)),
        }

        if turn.reasoning is not None or self._dialect.echoes_reasoning:
            said["reasoning_content"] = turn.reasoning or ""
        if turn.extra_content:
            said["extra_content"] = turn.extra_content
        return said


def _tool(spec: ToolSpec) -> dict[str, Any]:
    function = {"name": spec.name, "description": spec.description, "parameters": spec.schema}
    return {"type": "function", "function": function}


def _parsed(arguments: str) -> object:
    try:
        return json.loads(arguments or "{}")
    except (ValueError, RecursionError):
        return arguments


def _echo_call(call: Call) -> dict[str, Any]:
    arguments = _parsed(call.arguments)
    if not isinstance(arguments, dict):  # servers parse the history
        arguments = {}

    function = {"name": call.name, "arguments": json.dumps(arguments)}
    echo: dict[str, Any] = {"id": call.id, "type": "function", "function": function}
    if call.extra_content:
        echo["extra_content"] = call.extra_content
    return echo
