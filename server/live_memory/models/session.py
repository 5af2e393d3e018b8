"""The `session` provider: the asking session makes each request, through the plugin's mod."""

import asyncio
import contextlib
import time
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any, Protocol

from live_memory.boot.launcher import wire
from live_memory.models import messages
from live_memory.models.conversation import ToolCall, converse
from live_memory.models.protocol import (
    LimitReached,
    Model,
    ModelError,
    PlanLimitReached,
    PromptTooLong,
    Reply,
    Request,
    Route,
    is_plan_notice,
    refuse_dearer,
)

# How long the mod may be silent before the ask goes elsewhere; longer if there is nowhere to go.
PATIENCE_S, LAST_PATIENCE_S = 0.8, 10.0
# The stream is cut this long before the deadline, so that the text so far gets back in time.
HANDOVER_S = 0.5
# The client gives no reason for an HTTP 400. No Claude model's context is under 200,000 tokens,
# so a prompt with fewer characters than this was not too long.
LONG_PROMPT_CHARS = 400_000
# A 429 has been tried three times when it arrives, and does not say how long it lasts.
RATE_LIMIT_PAUSE_S = 60

# A mod is not told why the model stopped, so the model itself says that it has finished.
END = "[end]"
_END_RULE = (
    f"\nWhatever else you are told to write, close your final reply with the line {END}. "
    "It is removed before anyone reads the reply, and a reply without it counts as cut off.\n"
)

_PLAN_PERIODS = ("five_hour", "seven_day")
_SILENT = (
    "Claude Code stopped relaying live-memory's model requests. "
    "Run /reload-plugins, or restart the session."
)


class Link(Protocol):
    """The way to the mod."""

    async def complete(self, request: Mapping[str, object], patience_s: float) -> dict[str, Any]:
        """Have the mod call `$.model.stream`, and return its result."""


@dataclass(frozen=True)
class PlanLimit:
    """One of a subscription's limits."""

    name: str
    used: float  # 1 is all of it
    resets_at: float


@dataclass(frozen=True)
class Session:
    """The Claude Code session that started this process, as its mod last described it."""

    link: Link
    limits: tuple[PlanLimit, ...]  # empty off a subscription, and before the first response
    has_short_cache: bool  # its own cache lasts five minutes, which a subscriber's does not
    was_silent: bool  # the mod failed to answer a short while ago


_attached: Session | None = None


def attach(link: Link, said: Mapping[str, Any] | None) -> None:
    """Record what the mod said with the latest call. None means that there is no mod."""
    global _attached
    _attached = None
    if said:
        cache = said.get("promptCache")
        has_short_cache = isinstance(cache, dict) and cache.get("ttl") == "5m"
        limits = _limits(said.get("rateLimits"))
        _attached = Session(link, limits, has_short_cache, bool(said.get("wasSilent")))


def attached() -> Session | None:
    """The session that can lend its model, if there is one."""
    return _attached


def _limits(reported: Any) -> tuple[PlanLimit, ...]:
    limits = []
    try:
        for limit in reported:
            if limit["kind"].startswith(_PLAN_PERIODS) and limit.get("resetsAt"):
                resets_at = datetime.fromisoformat(limit["resetsAt"]).timestamp()
                limits.append(PlanLimit(limit["kind"], limit["percentUsed"] / 100, resets_at))
    except (KeyError, TypeError, ValueError, AttributeError):  # the mod API may change
        return ()
    return tuple(limits)


class _Silent(ModelError):
    """The mod is gone or broken. Nothing was refused, so another way may be tried."""


class SessionModel:
    def __init__(
        self, route: Route, session: Session, fallback: Callable[[], Awaitable[Model]] | None
    ) -> None:
        """`fallback` takes over if the mod is silent, and `route` then becomes its route."""
        self.route = route
        self._session = session
        self._fallback = fallback
        self._successor: Model | None = None

    async def run(self, request: Request, reply: Reply) -> None:
        if self._successor:
            await self._successor.run(request, reply)
            return

        try:
            await converse(self._conversation(request, reply), request, reply)
        except _Silent:
            if not self._fallback:
                raise
            fallback, self._fallback = self._fallback, None
            with contextlib.suppress(ModelError):  # then the mod gets one more, patient, try
                self._successor = await fallback()
                self.route = self._successor.route
            await self.run(request, reply)

    async def ping(self, request: Request, reply: Reply) -> None:
        if self._successor:
            await self._successor.ping(request, reply)
        else:
            await self._conversation(replace(request, max_tokens=1), reply).exchange()

    def _conversation(self, request: Request, reply: Reply) -> "_Conversation":
        patience_s = PATIENCE_S if self._fallback else LAST_PATIENCE_S
        return _Conversation(self._session, self.route, request, reply, patience_s)


class _Conversation:
    """No failure here is transient, because Claude Code has already tried again."""

    def __init__(
        self, session: Session, route: Route, request: Request, reply: Reply, patience_s: float
    ) -> None:
        self._session = session
        self._route = route
        self._request = request
        self._reply = reply
        self._patience_s = patience_s
        self._messages = [{"role": "user", "content": messages.content(request, route)}]
        self._said: list[dict[str, Any]] = []

    async def send(self) -> list[ToolCall]:
        self._said = await self.exchange()
        calls = []
        for block in self._said:
            if block["type"] == "tool_use":
                calls.append(ToolCall(block["id"], block["name"], block.get("input")))
        if calls:
            return calls

        text = self._reply.text.strip()
        if is_plan_notice(text):
            self._reply.text = ""
            raise PlanLimitReached(text, self._spent_until())
        if not text:
            raise ModelError(
                "The model sent an empty reply, or declined. Ask again in other words."
            )
        return []

    def add_results(self, results: dict[str, str], closing: str) -> None:
        self._messages += messages.tool_round(self._said, results, closing)

    async def exchange(self) -> list[dict[str, Any]]:
        """Have the mod make one request. Returns the blocks of the model's message."""
        deadline = self._request.deadline
        result = await self._session.link.complete(self._body(), self._patience_s)
        self._record(result)

        if result.get("isAnswered") or result.get("reason") == "empty-reply":
            self._record_plan()
            return list(result.get("content") or ())
        if result.get("reason") == "aborted" and deadline - time.monotonic() <= HANDOVER_S:
            await asyncio.sleep(deadline - time.monotonic())
            raise TimeoutError
        raise self._failure(result)

    def _body(self) -> dict[str, object]:
        request = self._request
        left_s = request.deadline - time.monotonic() - HANDOVER_S
        body: dict[str, object] = {
            "model": self._route.model,
            "system": request.system + _END_RULE,
            "prompt": self._messages,
            "maxTokens": request.max_tokens,
            "effort": "low",
            "timeoutMs": max(1, round(left_s * 1000)),
        }
        if request.specs:
            body["tools"] = [
                {"name": spec.name, "description": spec.description, "inputSchema": spec.schema}
                for spec in request.specs
            ]
        return body

    def _record(self, result: dict[str, Any]) -> None:
        reply = self._reply
        usage = messages.usage(result.get("usage") or {})
        if self._route.has_long_cache:  # a mod is not told which cache was written
            usage = usage._replace(cache_write_1h_tokens=usage.cache_write_tokens)
        if result.get("isAnswered") or result.get("streamed") or usage.prompt_tokens:
            reply.rounds.append(usage)

        reply.model = result.get("model") or reply.model
        refuse_dearer(self._route.model, reply.model)

        text = (result.get("text") or result.get("streamed") or "").rstrip()
        is_whole = text.split()[-1:] == [END]
        reply.text = text.removesuffix(END).rstrip() if is_whole else text
        reply.truncated = bool(text) and not is_whole

    def _record_plan(self) -> None:
        """Note how much of the plan is used, in the shape that `claude -p` reports."""
        limits = self._session.limits
        if not limits:
            return

        shown = {}
        for limit in limits:
            shown[limit.name] = {"utilization": limit.used, "resetsAt": limit.resets_at}
        self._reply.plan = {
            "unifiedWindows": shown,
            "resetsAt": min(limit.resets_at for limit in limits),
            "isUsingOverage": self._spent_until() is not None,
        }

    def _spent_until(self) -> float | None:
        resets = [limit.resets_at for limit in self._session.limits if limit.used >= 1]
        if resets and max(resets) > time.time():
            return max(resets)
        return None

    def _failure(self, result: dict[str, Any]) -> ModelError:
        reason = result.get("reason")
        if reason == "api-error":
            return self._api_error(result.get("status"), str(result.get("error")))
        if reason == "aborted":
            return ModelError("Claude Code cut the model's answer short. Ask again.")
        if reason == wire.SILENT or result.get("error") in ("TypeError", "ReferenceError"):
            return _Silent(_SILENT)

        # A policy, or another plugin, said no.
        cause = str(result.get("message") or reason)[:300]
        return ModelError(
            f"Claude Code refused to call {self._route.model} ({cause}). Have it allowed, "
            "or name a model that is with /live-memory-config set model NAME."
        )

    def _api_error(self, status: object, kind: str) -> ModelError:
        detail = f"HTTP {status}: {kind}" if status else "no connection"
        if status == 429:
            if until := self._spent_until():
                return PlanLimitReached(detail, until)
            return LimitReached(
                f"This session's account reached a rate or usage limit ({detail}). See /usage.",
                time.time() + RATE_LIMIT_PAUSE_S,
            )

        prompt_chars = sum(map(len, (*self._request.prefix, self._request.tail)))
        if status == 413 or (status == 400 and prompt_chars > LONG_PROMPT_CHARS):
            return PromptTooLong(detail)

        fix = "Ask later."
        if status in (401, 403):
            fix = "Sign in again with /login, or check the session's key."
        elif kind == "billing_error":
            fix = "Add credit to the session's account."
        elif status in (400, 404):
            fix = "Check model and max_context_tokens in /live-memory-config."
        return ModelError(f"This session's model call failed ({detail}). {fix}")
