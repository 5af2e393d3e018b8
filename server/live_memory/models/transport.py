"""Posts JSON to a provider and reads its events. HTTP's failures become model errors here."""

import contextlib
import email.utils
import json
import math
import time
from collections.abc import AsyncIterator, Mapping
from typing import Any, Self

import httpx2

from live_memory import __version__
from live_memory.core.credentials import MASK
from live_memory.models.base import (
    ModelError,
    PromptTooLong,
    RequestTooLarge,
    Transient,
    is_too_long,
)
from live_memory.models.http_loop import host_of, is_loopback


class Refused(ModelError):
    """The provider does not take the request as it is. `detail` is its own reason."""

    def __init__(self, status: int, detail: str) -> None:
        super().__init__(
            f"The provider refused the request (HTTP {status}: {detail}). "
            "Check model and base_url in /live-memory-config, or choose a preset again."
        )
        self.detail = detail


class Failing(Transient):
    """A server error. Some local servers send one for a request that they do not support."""

    def __init__(self, status: int, detail: str, retry_after_s: float | None) -> None:
        super().__init__(
            f"The provider is failing or overloaded (HTTP {status}: {detail}). Ask again later.",
            retry_after_s,
        )
        self.detail = detail


class Endpoint:
    """One URL. Its connection is kept for all rounds of a question."""

    def __init__(self, base_url: str, path: str, headers: Mapping[str, str], key: str) -> None:
        self._base_url = base_url
        self._path = path
        self._key = key
        self._headers = {
            "content-type": "application/json",
            "user-agent": f"live-memory/{__version__}",
            **headers,
        }

    async def __aenter__(self) -> Self:
        is_local = is_loopback(self._base_url)
        has_tls = not (is_local and self._base_url.startswith("http://"))
        try:
            base = httpx2.URL(self._base_url)
            folder = base.path.rstrip("/").removesuffix(self._path)
            self._url = base.copy_with(path=folder + self._path)
            self._client = httpx2.AsyncClient(
                headers=self._headers,
                trust_env=not is_local,  # loopback bypasses any proxy
                follow_redirects=False,  # that would take the key and the code elsewhere
                timeout=None,  # the caller has the deadline
                verify=has_tls,  # loading the certificates takes longer than a search
            )
        except (httpx2.InvalidURL, ValueError, OSError, ImportError) as error:
            # A SOCKS proxy, for one, needs a package that is not installed.
            raise ModelError(
                f"No connection to {host_of(self._base_url)} can be set up "
                f"({type(error).__name__}). Check base_url, and any proxy or certificate variable."
            ) from None
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._client.aclose()

    @contextlib.asynccontextmanager
    async def post(self, body: Mapping[str, Any]) -> AsyncIterator[httpx2.Response]:
        """A successful response. What the block cannot make sense of is reported as malformed."""
        content = json.dumps(body, ensure_ascii=False).encode(errors="replace")
        try:
            async with self._client.stream("POST", self._url, content=content) as response:
                if not response.is_success:
                    detail = (await response.aread()).decode(errors="replace")
                    raise self.error(response.status_code, detail, _retry_after(response.headers))
                yield response
        except httpx2.HTTPError as error:
            cause = type(error.__cause__ or error).__name__
            raise Transient(
                f"The connection to {host_of(self._base_url)} failed ({cause}). "
                "Check base_url, and that the server runs."
            ) from None
        except (LookupError, TypeError, AttributeError, ValueError, RecursionError) as error:
            raise ModelError(
                f"The provider's reply is not in its API's format ({self._shown(repr(error))}). "
                "Check base_url."
            ) from error

    def error(self, status: int, detail: str, retry_after_s: float | None = None) -> ModelError:
        """What an HTTP failure means."""
        detail = self._shown(detail)
        said = f"HTTP {status}: {detail}"

        if status in (401, 403):
            return ModelError(
                f"The provider rejected the key ({said}). "
                "Set a valid one with `live-memory key set`."
            )
        if status != 429 and is_too_long(detail):
            return PromptTooLong(detail)
        if status == 413:
            return RequestTooLarge(said)

        if status == 402 or "insufficient_quota" in detail or "credit balance" in detail:
            return ModelError(
                f"The account is out of credit ({said}). Add credit, or choose another provider."
            )
        if status == 429:
            return Transient(
                f"The provider's rate limit was reached ({said}). Ask again later.", retry_after_s
            )
        if status in (408, 409) or status >= 500:
            return Failing(status, detail, retry_after_s)
        return Refused(status, detail)

    def _shown(self, text: str) -> str:
        """Providers echo a rejected key."""
        if self._key:
            text = text.replace(self._key, MASK)
        return " ".join(text.split())[:400]


async def events(response: httpx2.Response) -> AsyncIterator[bytes]:
    """The data of each server-sent event. `aiter_lines` would also split at U+2028 inside JSON."""
    pending = b""
    async for received in response.aiter_bytes():
        *lines, pending = (pending + received).split(b"\n")
        for line in lines:
            if line.startswith(b"data:") and (data := line.removeprefix(b"data:").strip()):
                yield data


def cut_stream() -> Transient:
    return Transient("The provider's stream was cut before the answer ended. Ask again.")


def _retry_after(headers: Mapping[str, str]) -> float | None:
    """The header holds seconds or a date."""
    value = headers.get("retry-after", "")
    with contextlib.suppress(ValueError):
        if math.isfinite(float(value)):
            return max(0.0, float(value))

    with contextlib.suppress(ValueError):
        moment = email.utils.parsedate_to_datetime(value)
        return max(0.0, moment.timestamp() - time.time())
    return None
