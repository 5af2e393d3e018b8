"""The system keyring, which may be missing or locked and must never hang or crash anything."""

from collections.abc import Callable
from typing import TypeVar

from live_memory.boot import home
from live_memory.boot.home import Problem
from live_memory.core import threads
from live_memory.models.http_loop import host_of

SERVICE = "live-memory"
OAUTH_TOKEN = "claude-oauth-token"
# An unlocked keyring answers in milliseconds; a locked one waits for a person.
READ_TIMEOUT_S = 3.0
WRITE_TIMEOUT_S = 60.0

T = TypeVar("T")


def name_for(url: str) -> str:
    """A key is filed under its endpoint, so that a change of base_url never sends it somewhere else."""
    return f"api-key@{host_of(url)}"


def get(name: str) -> str:
    def read() -> str:
        import keyring

        return keyring.get_password(SERVICE, name) or ""

    try:
        return _bounded(read, READ_TIMEOUT_S).strip()
    except Problem:
        return ""


def was_saved(name: str) -> bool:
    """Whether `key set` saved it. Knowing that spares everyone else a keyring prompt."""
    return name in home.read_text(_listing()).split()


def save(name: str, secret: str | None) -> None:
    """None deletes."""

    def write() -> None:
        import keyring

        if secret:
            keyring.set_password(SERVICE, name, secret)
        elif keyring.get_password(SERVICE, name):
            keyring.delete_password(SERVICE, name)

    if secret:
        _bounded(write, WRITE_TIMEOUT_S)
    names = set(home.read_text(_listing()).split())
    home.private_dir(home.data_dir())
    home.write_private(_listing(), "\n".join(sorted(names | {name} if secret else names - {name})))
    if not secret:
        _bounded(write, WRITE_TIMEOUT_S)


def _listing() -> str:
    return home.data_path("keyring-names")


def _bounded(action: Callable[[], T], seconds: float) -> T:
    try:
        return threads.start(action).result(seconds)
    except Exception as error:  # each backend has errors of its own
        raise Problem(
            f"The system keyring is missing or locked ({type(error).__name__}). "
            "Unlock it, or use LIVE_MEMORY_API_KEY or the plugin's API key setting instead."
        ) from None
