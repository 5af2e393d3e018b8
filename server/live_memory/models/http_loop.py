"""What the two HTTP providers share: the tool loop, retries, and the meaning of a status code."""

import asyncio
import contextlib
import email.utils
import ipaddress
import json
import math
import time
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

from live_memory.models.base import (
    LimitReached,
    ModelError,
    PromptTooLong,
    Reply,
    Request,
    RequestTooLarge,
    Transient,
    is_too_long,
)

RETRIES = 2
FIRST_BACKOFF_S = 0.5
# A wrong Retry-After should not silence a provider for good.
MAX_PAUSE_S = 3600


@dataclass(frozen=True)
class ToolCall:
    id: str
    name: str
    arguments: object  # the raw text, where it is not JSON


async def converse(
    request: Request,
    reply: Reply,
    send: Callable[[], Awaitable[list[ToolCall]]],
    add_results: Callable[[list[tuple[ToolCall, str]], str], None],
) -> None:
    while (
        (calls := await _with_retries(request, reply, send))
        and request.tools
        and not reply.truncated
    ):
        results = await asyncio.gather(
            *(request.tools.call(call.name, call.arguments) for call in calls)
        )
        closing = getattr(request.tools, "closing", str)()
        add_results(list(zip(calls, results, strict=True)), closing)


async def _with_retries(
    request: Request, reply: Reply, send: Callable[[], Awaitable[list[ToolCall]]]
) -> list[ToolCall]:
    attempt = 0
    while True:
        try:
            calls = await send()
            if calls or reply.text.strip() or reply.truncated:
                return calls
            raise Transient("The model sent an empty reply. Ask again, or choose another model.")
        except (KeyError, IndexError, TypeError, AttributeError, ValueError) as error:
            raise ModelError(
                f"The provider's reply is not in its API's format ({error!r}). Check base_url."
            ) from error
        except Transient as error:
            reply.trouble = str(error)
            wait = (
                FIRST_BACKOFF_S * 2**attempt if error.retry_after_s is None else error.retry_after_s
            )
            if attempt == RETRIES or time.monotonic() + wait > request.deadline:
                if error.retry_after_s:
                    raise LimitReached(str(error), time.time() + min(wait, MAX_PAUSE_S)) from error
                raise
        attempt += 1
        await asyncio.sleep(wait)


def parse_arguments(text: str) -> object:
    try:
        return json.loads(text or "{}")
    except (ValueError, RecursionError):
        return text


def status_error(status: int, detail: str, headers: Mapping[str, str], key: str) -> ModelError:
    """Translate an HTTP failure. Providers echo a rejected key, so it is removed here."""
    detail = " ".join((detail.replace(key, "[masked]") if key else detail).split())[:400]
    if status not in (401, 403, 429) and is_too_long(detail):
        return PromptTooLong(detail)
    if status == 413:
        return RequestTooLarge(detail)
    said = f"HTTP {status}: {detail}"
    if status in (401, 403):
        return ModelError(
            f"The provider rejected the key ({said}). Set a valid one with `live-memory key set`."
        )
    if status == 402 or "insufficient_quota" in detail or "credit balance" in detail:
        return ModelError(
            f"The account is out of credit ({said}). Add credit, or choose another provider."
        )
    if status == 429:
        return Transient(
            f"The provider's rate limit was reached ({said}). Ask again later.",
            _retry_after(headers),
        )
    if status in (408, 409) or status >= 500:
        return Transient(
            f"The provider is failing or overloaded ({said}). Ask again later.",
            _retry_after(headers),
        )
    return ModelError(
        f"The provider refused the request ({said}). Check model and base_url in /live-memory-config."
    )


def unreachable(url: str, error: Exception) -> Transient:
    cause = type(error.__cause__ or error).__name__
    return Transient(
        f"The connection to {host_of(url)} failed ({cause}). Check base_url, and that the server runs."
    )


def cut_stream() -> Transient:
    return Transient("The provider's stream was cut before the answer ended. Ask again.")


def host_of(url: str) -> str:
    return urlsplit(url).netloc.rpartition("@")[2].lower()


def is_loopback(url: str) -> bool:
    name = urlsplit(url).hostname or ""
    with contextlib.suppress(ValueError):
        address = ipaddress.ip_address(name)
        return address.is_loopback or address.is_unspecified
    return name == "localhost" or name.endswith(".localhost")


def client_options(url: str) -> dict[str, Any]:
    """Loopback bypasses any proxy. A redirect is not followed, as it would take the key and the code elsewhere."""
    options: dict[str, Any] = {
        "trust_env": not is_loopback(url),
        "follow_redirects": False,
        "timeout": None,
    }
    if is_loopback(url) and url.startswith("http://"):
        options["verify"] = (
            False  # there is no TLS, and loading the certificates takes longer than a search
        )
    return options


def _retry_after(headers: Mapping[str, str]) -> float | None:
    value = headers.get("retry-after", "")
    with contextlib.suppress(ValueError):
        return max(0.0, float(value)) if math.isfinite(float(value)) else None
    with contextlib.suppress(ValueError):
        return max(0.0, email.utils.parsedate_to_datetime(value).timestamp() - time.time())
    return None
