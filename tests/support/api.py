"""A scripted model on loopback that speaks the Anthropic and the OpenAI wire formats."""

import contextlib
import json
import threading
import uuid
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support.billing import Biller, text_of


@dataclass
class Say:
    """One model turn: text, then tool calls as (name, arguments). String arguments are sent unparsed."""

    text: str = ""
    tools: list = field(default_factory=list)
    truncated: bool = False
    then: str = "finish"  # or "hang" or "cut", after the text
    headers: dict = field(default_factory=dict)
    reasoning: str = ""
    model: str = ""  # the one that answers, if not the one that was asked for


@dataclass
class Fail:
    status: int
    message: str = "scripted failure"
    kind: str = "api_error"
    headers: dict = field(default_factory=dict)


@dataclass
class Call:
    path: str
    headers: dict
    body: dict
    usage: dict = field(default_factory=dict)
    dropped: threading.Event = field(default_factory=threading.Event)

    @property
    def text(self):
        return "\n".join(
            [text_of(self.body.get("system", "")), *(text_of(m) for m in self.body["messages"])]
        )

    @property
    def tool_names(self):
        return [tool.get("function", tool)["name"] for tool in self.body.get("tools", [])]

    @property
    def tool_results(self):
        results = [text_of(m) for m in self.body["messages"] if m["role"] == "tool"]
        for message in self.body["messages"]:
            if isinstance(message["content"], list):
                results += [text_of(b) for b in message["content"] if b["type"] == "tool_result"]
        return results

    @property
    def closing(self):
        """The text that follows the latest tool results, outside them."""
        last = self.body["messages"][-1]
        if not self.tool_results or last["role"] != "user":
            return ""
        if isinstance(last["content"], str):
            return last["content"]
        return "".join(block["text"] for block in last["content"] if block["type"] == "text")

    @property
    def from_summarizer(self):
        return "You keep the ledger" in self.text

    @property
    def from_companion(self):
        return "You are live-memory" in self.text

    @property
    def credential(self):
        return self.headers.get("x-api-key") or self.headers.get("authorization", "").removeprefix(
            "Bearer "
        )


class ScriptedAPI:
    """Set `script` to a function from a Call to a Say or a Fail, or queue turns with `say`."""

    def __init__(self, script=None):
        self.script = script or (lambda call: Say("Scripted answer."))
        self.calls = []
        self.biller = Biller()
        self.closing = threading.Event()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler, bind_and_activate=False)
        self._server.request_queue_size = 64
        self._server.server_bind()
        self._server.server_activate()
        self._server.api = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def say(self, *turns):
        """Play these turns in order, and repeat the last."""
        queue = [Say(turn) if isinstance(turn, str) else turn for turn in turns]
        self.script = lambda call: queue.pop(0) if len(queue) > 1 else queue[0]

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self._server.shutdown()
        self._server.server_close()


class _Handler(BaseHTTPRequestHandler):
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def do_POST(self):
        api = self.server.api
        try:
            body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        except ValueError:  # the client was killed in mid-request
            return
        call = Call(self.path, {k.lower(): v for k, v in self.headers.items()}, body)
        api.calls.append(call)
        turn = api.script(call)
        with contextlib.suppress(ConnectionError):
            if isinstance(turn, Fail):
                self._start(turn.status, "application/json", turn.headers)
                error = {"type": turn.kind, "code": turn.kind, "message": turn.message}
                self.wfile.write(json.dumps({"type": "error", "error": error}).encode())
                return
            call.usage = api.biller.bill(body) | {"output_tokens": len(turn.text) // 4 + 1}
            if not body.get("stream"):
                self._start(200, "application/json", turn.headers)
                self.wfile.write(
                    json.dumps(_message(call, turn) | {"stop_reason": "max_tokens"}).encode()
                )
                return
            self._start(200, "text/event-stream", turn.headers)
            for event in (_openai if "chat/completions" in self.path else _anthropic)(call, turn):
                name = f"event: {event['type']}\n" if "type" in event else ""
                self.wfile.write(
                    f"{name}data: {event if isinstance(event, str) else json.dumps(event)}\n\n".encode()
                )
        try:
            while turn.then == "hang" and not api.closing.wait(0.05):
                self.wfile.write(b": still here\n\n")
        except ConnectionError:
            call.dropped.set()

    def _start(self, status, content_type, headers):
        self.send_response(status)
        for name, value in {"content-type": content_type, **headers}.items():
            self.send_header(name, value)
        self.end_headers()


def _arguments(arguments):
    return arguments if isinstance(arguments, str) else json.dumps(arguments)


def _message(call, turn):
    identity = {
        "id": f"msg_{uuid.uuid4().hex}",
        "type": "message",
        "role": "assistant",
        "model": turn.model or call.body["model"],
    }
    return identity | {
        "content": [],
        "stop_reason": None,
        "stop_sequence": None,
        "usage": call.usage,
    }


def _anthropic(call, turn):
    yield {"type": "message_start", "message": _message(call, turn)}
    blocks = (
        [({"type": "text", "text": ""}, {"type": "text_delta", "text": turn.text})]
        if turn.text
        else []
    )
    for name, arguments in turn.tools:
        use = {"type": "tool_use", "id": f"toolu_{uuid.uuid4().hex}", "name": name, "input": {}}
        blocks.append((use, {"type": "input_json_delta", "partial_json": _arguments(arguments)}))
    for index, (block, delta) in enumerate(blocks):
        yield {"type": "content_block_start", "index": index, "content_block": block}
        yield {"type": "content_block_delta", "index": index, "delta": delta}
        if turn.then == "finish":
            yield {"type": "content_block_stop", "index": index}
    if turn.then == "finish":
        stop = "max_tokens" if turn.truncated else "tool_use" if turn.tools else "end_turn"
        usage = {"output_tokens": call.usage["output_tokens"]}
        yield {
            "type": "message_delta",
            "delta": {"stop_reason": stop, "stop_sequence": None},
            "usage": usage,
        }
        yield {"type": "message_stop"}


def _openai(call, turn):
    def chunk(delta, finish=None):
        return {
            "model": turn.model or call.body["model"],
            "choices": [{"index": 0, "delta": delta, "finish_reason": finish}],
        }

    if turn.reasoning:
        yield chunk({"reasoning_content": turn.reasoning})
    yield chunk({"role": "assistant", "content": turn.text})
    if turn.then != "finish":
        return
    for index, (name, arguments) in enumerate(turn.tools):
        text = _arguments(arguments)
        first = {
            "index": index,
            "id": f"call_{index}",
            "function": {"name": name, "arguments": text[:3]},
        }
        yield chunk({"tool_calls": [first]})
        yield chunk({"tool_calls": [{"index": index, "function": {"arguments": text[3:]}}]})
    yield chunk({}, "length" if turn.truncated else "tool_calls" if turn.tools else "stop")
    usage = {
        "prompt_tokens": call.usage["input_tokens"],
        "completion_tokens": call.usage["output_tokens"],
    }
    yield {"choices": [], "usage": usage | {"prompt_tokens_details": {"cached_tokens": 0}}}
    yield "[DONE]"
