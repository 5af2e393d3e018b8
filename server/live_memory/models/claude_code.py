"""The `claude-code` provider: the user's own, unmodified `claude -p`, one process for each question."""

import asyncio
import contextlib
import json
import os
import re
import time
from dataclasses import replace
from typing import Any

from live_memory import __version__
from live_memory.boot import home
from live_memory.core.process import slot, spawn
from live_memory.models import messages, sign_in
from live_memory.models.base import (
    LimitReached,
    ModelError,
    PromptTooLong,
    Reply,
    Request,
    Route,
    is_too_long,
)
from live_memory.models.sign_in import SignIn

LOG_IN = (
    "Claude Code is not logged in where live-memory can use it. Run `claude auth login`; or, on a headless host, "
    "save a `claude setup-token` token with `live-memory key set claude-code`; or give live-memory an API key."
)
_SILENCED = ("ATTACHMENTS", "CLAUDE_MDS", "AUTO_MEMORY", "TERMINAL_TITLE", "NONSTREAMING_FALLBACK")
_ENV = {
    **{f"CLAUDE_CODE_DISABLE_{name}": "1" for name in _SILENCED},
    # The client's own cache markers sit after the question, where they never hit. Ours pass through.
    "DISABLE_PROMPT_CACHING": "1",
    "DISABLE_COMPACT": "1",
    "MAX_THINKING_TOKENS": "0",
    "ENABLE_TOOL_SEARCH": "false",
    "CLAUDE_CODE_MAX_RETRIES": "2",
}
_OPTIONS = (
    *(
        "-p",
        "--effort",
        "low",
        *sign_in.ISOLATED,
        "--tools",
        "",
        "--strict-mcp-config",
        "--disable-slash-commands",
    ),
    *("--no-session-persistence", "--max-turns", "10", "--permission-mode", "dontAsk", "--verbose"),
    *(
        "--input-format",
        "stream-json",
        "--output-format",
        "stream-json",
        "--include-partial-messages",
    ),
)
# Safe mode drops every kind of MCP server except this one, which talks over the process's own pipes.
_TOOL_OPTIONS = (
    "--mcp-config",
    '{"mcpServers":{"lm":{"type":"sdk","name":"lm"}}}',
    "--allowedTools",
    "mcp__lm",
)
_LIMIT_NOTICE = re.compile(
    r"(Claude( AI)? usage limit reached|You['’]ve (hit|reached) your [\w -]{0,30}limit"
    r"|You['’]re out of [\w ]{0,20}usage|[\w-]+ limit reached\W+resets).{0,200}",
    re.IGNORECASE | re.DOTALL,
)
# How long to pause when the notice does not say when the limit resets.
_DEFAULT_PAUSE_S = 900


class ClaudeCodeModel:
    def __init__(self, route: Route, signed_in: SignIn) -> None:
        self.route = route
        self._sign_in = signed_in

    async def run(self, request: Request, reply: Reply) -> None:
        async with slot():
            try:
                with sign_in.scratch_folder() as scratch:
                    command, env = self._invocation(request, scratch)
                    async with spawn(command, sign_in.empty_folder(), env) as process:
                        await _Conversation(process, request, reply).hold(
                            messages.content(request, self.route)
                        )
            except (OSError, ValueError, KeyError, IndexError) as error:
                raise ModelError(
                    f"`claude` could not be run ({error!r}). Run /live-memory-doctor."
                ) from error

    async def ping(self, request: Request, reply: Reply) -> None:
        await self.run(replace(request, tools=None), reply)

    def _invocation(self, request: Request, scratch: str) -> tuple[list[str], dict[str, str]]:
        system = os.path.join(scratch, "system.txt")
        home.write_private(system, request.system)
        command = [
            self._sign_in.program,
            *_OPTIONS,
            "--model",
            self.route.model,
            "--system-prompt-file",
            system,
        ]
        command += [
            "--settings",
            self._sign_in.write_settings(scratch),
            *(_TOOL_OPTIONS if request.specs else ()),
        ]
        env = self._sign_in.env | _ENV | {"CLAUDE_CODE_MAX_OUTPUT_TOKENS": str(request.max_tokens)}
        if self.route.subscription:  # a helper or a cloud login may keep its own cache there
            env["XDG_CACHE_HOME"] = scratch  # each run leaves a log in the cache folder
        return command, env


class _Conversation:
    def __init__(self, process: asyncio.subprocess.Process, request: Request, reply: Reply) -> None:
        assert process.stdin and process.stdout and process.stderr
        self._input, self._output, self._errors = process.stdin, process.stdout, process.stderr
        self._request, self._reply = request, reply
        self._stream = messages.Stream(reply)
        self._resets_at = 0.0

    async def hold(self, content: list[dict[str, Any]]) -> None:
        # Without client_composed, "@/some/path" in the text would inline that file and "/name" would run a command.
        self._send(
            {
                "type": "user",
                "client_composed": True,
                "message": {"role": "user", "content": content},
            }
        )
        complaint = asyncio.ensure_future(self._errors.read())
        try:
            async with asyncio.TaskGroup() as tools:
                async for line in self._output:
                    event = json.loads(line) if line.startswith(b"{") else {}
                    if event.get("type") == "control_request":
                        tools.create_task(self._serve(event))
                    elif self._is_last(event):
                        return
            with contextlib.suppress(TimeoutError):
                said = (
                    (await asyncio.wait_for(complaint, 1)).decode(errors="replace").strip()[-300:]
                )
                raise ModelError(
                    f"`claude` exited without an answer: {said}. Update it with `claude update`."
                )
            raise ModelError("`claude` stopped without an answer. Run /live-memory-doctor.")
        except ExceptionGroup as group:
            raise group.exceptions[0] from None
        finally:
            complaint.cancel()

    def _send(self, message: dict[str, Any]) -> None:
        self._input.write(json.dumps(message).encode() + b"\n")

    def _is_last(self, event: dict[str, Any]) -> bool:
        match event.get("type"):
            case "stream_event":
                self._stream.feed(event["event"])
                return self._reply.truncated  # the client would go on, and be billed for it
            case "system" if event.get("subtype") == "api_retry":
                self._reply.trouble = (
                    f"The API failed ({event.get('error_status') or ''} {event.get('error')})."
                )
            case "rate_limit_event":
                self._reply.plan = info = event.get("rate_limit_info") or {}
                self._resets_at = (
                    info.get("resetsAt") or 0 if info.get("status") == "rejected" else 0
                )
            case "result":
                self._conclude(event)
                return True
        return False

    def _conclude(self, result: dict[str, Any]) -> None:
        reply, said = self._reply, str(result.get("result") or "").strip()
        cause = f"{result.get('api_error')} {result.get('terminal_reason')}"
        if not reply.rounds and (usage := messages.usage(result.get("usage") or {})).prompt_tokens:
            reply.rounds.append(usage)
        if "usage_limit_reached" in cause or _LIMIT_NOTICE.fullmatch(said):
            reply.text = ""
            stated = re.search(r"\|(\d{10})\b", said)
            until = self._resets_at or (
                int(stated[1]) if stated else time.time() + _DEFAULT_PAUSE_S
            )
            raise LimitReached(f"The plan's usage limit is reached: {said[:200]}.", until)
        if not result.get("is_error") and result.get("subtype") == "success":
            reply.text = reply.text or said
            if not reply.text.strip():
                raise ModelError("The model sent an empty reply. Ask again.")
        elif "prompt_too_long" in cause or "blocking_limit" in cause or is_too_long(said):
            raise PromptTooLong(said[:300])
        elif "no_credential" in cause:
            raise ModelError(LOG_IN)
        else:
            status = result.get("api_error_status")
            fix = (
                "Sign in again with `claude auth login`, or check its key."
                if status in (401, 403)
                else "Ask later."
            )
            what = "hit a rate limit" if status == 429 else "got no answer"
            detail = (
                f"HTTP {status}: {said[:300]}" if status else said[:300] or result.get("subtype")
            )
            raise ModelError(f"Claude Code {what} ({detail}). {fix}")

    async def _serve(self, event: dict[str, Any]) -> None:
        message = event["request"].get("message") or {}
        params = message.get("params") or {}
        result: dict[str, Any] = {}
        if message.get("method") == "initialize":
            identity = {"name": "lm", "version": __version__}
            result = {
                "protocolVersion": params["protocolVersion"],
                "capabilities": {"tools": {}},
                "serverInfo": identity,
            }
        elif message.get("method") == "tools/list":
            hints = {"readOnlyHint": True}  # lets the client run calls in parallel
            result["tools"] = [
                {
                    "name": spec.name,
                    "description": spec.description,
                    "inputSchema": spec.schema,
                    "annotations": hints,
                }
                for spec in self._request.specs
            ]
        elif message.get("method") == "tools/call":
            if not self._request.tools:
                raise ModelError("The model called a tool where none was on offer.")
            text = await self._request.tools.call(params["name"], params.get("arguments") or {})
            result["content"] = [{"type": "text", "text": text}]
        answer = {"mcp_response": {"jsonrpc": "2.0", "id": message.get("id", 0), "result": result}}
        response = {"subtype": "success", "request_id": event["request_id"], "response": answer}
        self._send({"type": "control_response", "response": response})
