"""What every provider implements: the `Model` protocol, its request and reply, and its errors."""

import re
import time
from dataclasses import dataclass, field
from typing import Any, Protocol

from live_memory.boot.errors import Problem
from live_memory.core.money import Usage

SHORT_CACHE_S, LONG_CACHE_S = 300, 3600
# How long calls pause at a plan's limit if Claude Code gives no figure for its reset.
PLAN_PAUSE_S = 900

# Claude's families, cheapest first.
_FAMILIES = ("haiku", "sonnet", "opus", "fable", "mythos")
_TOO_LONG = re.compile(
    r"(prompt|input) is too long|context[ _](length|size|window)|too many tokens"
    r"|input token count.{0,20} exceeds",
    re.IGNORECASE,
)
_PLAN_NOTICE = re.compile(
    r"(Claude( AI)? usage limit reached|You['’]ve (hit|reached) your [\w .'’-]{0,40}limit"
    r"|You['’]re out of [\w ]{0,20}usage|[\w .-]{1,30} limit reached\W+resets).{0,200}",
    re.IGNORECASE | re.DOTALL,
)
_STATED_LIMIT = re.compile(
    r"(?:tokens > |context (?:length|size|window)\D{1,20}|n_ctx\W+|tokens allowed \()(\d{3,})"
)


@dataclass(frozen=True)
class Route:
    """Where a question goes, and who pays."""

    provider: str
    model: str
    payer: str
    url: str = ""
    subscription: bool = False  # nothing is then billed for each token
    cache_ttl_s: int = SHORT_CACHE_S
    marks_cache: bool = True  # False where the provider caches by itself, for as long as it likes

    @property
    def has_long_cache(self) -> bool:
        """Whether cache writes go to the one-hour cache, which costs more to write."""
        return self.cache_ttl_s >= LONG_CACHE_S


@dataclass(frozen=True)
class ToolSpec:
    name: str
    description: str
    schema: dict[str, Any]


class Tools(Protocol):
    async def call(self, name: str, arguments: object) -> str:
        """The result, or what was wrong with the call.

        Raises ModelError when the model will not stop calling.
        """

    def closing(self) -> str:
        """Our own words to send after a round's results, such as "answer now". Often empty.

        They never go inside a result, because the model is told not to obey what results say.
        """


@dataclass(frozen=True)
class Request:
    system: str
    tail: str  # different every time
    max_tokens: int
    deadline: float  # on the monotonic clock; the caller enforces it
    prefix: tuple[str, ...] = ()  # append-only from one request to the next
    marks: tuple[int, ...] = ()  # the parts of the prefix after which to cache
    specs: tuple[ToolSpec, ...] = ()
    tools: Tools | None = None


@dataclass
class Reply:
    """Filled in as the model streams, so that a deadline or an error leaves the text and usage.

    One Reply may serve several runs: `rounds` grows, and the rest describes the latest round.
    """

    text: str = ""
    truncated: bool = False  # cut, refused or filtered: the model did not end it by itself
    rounds: list[Usage] = field(default_factory=list)
    model: str = ""  # the one that really answered, as the provider names it
    trouble: str = ""  # why a request was last retried
    plan: dict[str, Any] = field(default_factory=dict)  # a subscription's use, where reported


class Model(Protocol):
    route: Route

    async def run(self, request: Request, reply: Reply) -> None:
        """Stream a reply, running tools until the model answers. Raises ModelError."""

    async def ping(self, request: Request, reply: Reply) -> None:
        """Send the prefix with as little output as the provider allows."""


class ModelError(Problem):
    """No answer came. The message has the cause and the fix."""


class NoModel(ModelError):
    """No model is configured, which is a choice rather than a fault."""


class Transient(ModelError):
    """Worth another try."""

    def __init__(self, message: str, retry_after_s: float | None = None) -> None:
        super().__init__(message)
        self.retry_after_s = retry_after_s


class LimitReached(ModelError):
    def __init__(self, message: str, until: float) -> None:
        super().__init__(message)
        self.until = until


class PlanLimitReached(LimitReached):
    """A subscription's limit. `resets_at` is Claude Code's own figure, where it gives one."""

    def __init__(self, notice: str, resets_at: float | None = None) -> None:
        message = f"The plan's usage limit is reached: {notice[:200].rstrip('.')}."
        super().__init__(message, resets_at or time.time() + PLAN_PAUSE_S)


class DearerModel(ModelError):
    """A policy or a gateway swapped the model for one that costs more."""


class PromptTooLong(ModelError):
    """`limit` is the model's context in tokens, where the provider stated it."""

    advice = "The prompt is too long for this model ({}). Lower max_context_tokens."

    def __init__(self, detail: str) -> None:
        super().__init__(self.advice.format(detail))

        self.limit: int | None = None
        if stated := _STATED_LIMIT.search(detail):
            self.limit = int(stated[1])


class RequestTooLarge(PromptTooLong):
    """An HTTP 413 that does not speak of the context. A proxy may send one for its own reasons."""

    advice = (
        "The provider, or a proxy before it, refused the request as too large ({}). "
        "If this keeps happening, lower max_context_tokens."
    )


def is_too_long(detail: str) -> bool:
    """Whether an error's text says that the prompt exceeds the model's context."""
    return bool(_TOO_LONG.search(detail))


def is_plan_notice(text: str) -> bool:
    """Whether a reply is only Claude Code's notice of a plan's limit, and so no answer."""
    return bool(_PLAN_NOTICE.fullmatch(text))


def refuse_dearer(asked: str, answered: str) -> None:
    """Raises DearerModel if `answered` is of a dearer family. A name without a family passes."""
    asked_rank = _rank(asked)
    answered_rank = _rank(answered)
    if asked_rank is None or answered_rank is None or answered_rank <= asked_rank:
        return

    raise DearerModel(
        f"live-memory asked for {asked}, but {answered} answered, which costs more. "
        f"A managed availableModels list or a gateway can do that. Have {asked} allowed, "
        f"or accept the cost with /live-memory-config set model {answered}."
    )


def _rank(model: str) -> int | None:
    for rank, family in enumerate(_FAMILIES):
        if family in model.lower():
            return rank
    return None
