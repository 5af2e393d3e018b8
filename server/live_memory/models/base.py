"""The one seam between live-memory and its providers, and the errors that cross it."""

import re
from dataclasses import dataclass, field
from typing import Any, Protocol

from live_memory.boot.home import Problem


@dataclass(frozen=True)
class Route:
    """Where a question goes, and who pays."""

    provider: str
    model: str
    payer: str
    url: str = ""
    subscription: bool = False  # prices are then notional
    cache_ttl_s: int = 300
    marks_cache: bool = True  # False where the provider caches by itself, for as long as it likes


@dataclass(frozen=True)
class Usage:
    """One request's tokens, as reported. Input excludes cache reads and writes."""

    input_tokens: int = 0
    output_tokens: int = 0
    cache_read_tokens: int = 0
    cache_write_tokens: int = 0
    cache_write_1h_tokens: int = 0  # the part of the writes that went to the one-hour cache

    @property
    def prompt_tokens(self) -> int:
        return self.input_tokens + self.cache_read_tokens + self.cache_write_tokens


@dataclass(frozen=True)
class ToolSpec:
    name: str
    description: str
    schema: dict[str, Any]


class Tools(Protocol):
    async def call(self, name: str, arguments: object) -> str:
        """The result, or what was wrong with the call. Raises ModelError when the model will not stop calling."""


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
    """Filled in as the model streams, so that a deadline or an error still leaves the text and the usage."""

    text: str = ""  # of the latest round
    truncated: bool = False
    rounds: list[Usage] = field(default_factory=list)
    model: str = ""  # as the provider names it
    trouble: str = ""  # why a request was last retried
    plan: dict[str, Any] = field(
        default_factory=dict
    )  # a subscription's utilization, where it is reported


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


class PromptTooLong(ModelError):
    def __init__(self, detail: str) -> None:
        super().__init__(
            f"The prompt is too long for this model ({detail}). Lower max_context_tokens."
        )
        stated = re.search(
            r"(?:> |context (?:length|size|window)\D{1,20}|n_ctx\W+)(\d{3,})", detail
        )
        self.limit = int(stated[1]) if stated else None


def is_too_long(detail: str) -> bool:
    pattern = r"(prompt|input) is too long|context[ _](length|size|window)|too many tokens|request_too_large"
    return bool(re.search(pattern, detail, re.IGNORECASE))
