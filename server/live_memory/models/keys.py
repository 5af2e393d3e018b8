"""The system keyring, which may be missing or locked and must never hang or crash anything."""

from collections.abc import Callable
from typing import TypeVar

from live_memory.boot import home
from live_memory.core import threads
from live_memory.models.base import ModelError
from live_memory.models.http_loop import host_of

SERVICE = "live-memory"
OAUTH_TOKEN = "claude-oauth-token"
# An unlocked keyring answers in milliseconds; a locked one waits for a person.
READ_TIMEOUT_S = 3.0
WRITE_TIMEOUT_S = 60.0
_INSTEAD = "LIVE_MEMORY_API_KEY or the plugin's API key setting"

T = TypeVar("T")


class KeyringProblem(ModelError):
    """The keyring is locked, or failed."""


class NoKeyring(KeyringProblem):
    def __init__(self) -> None:
        super().__init__(f"There is no system keyring here that can keep a key. Use {_INSTEAD}.")


def name_for(url: str) -> str:
    """A key is filed under its endpoint, so that a change of base_url never sends it elsewhere."""
    return f"api-key@{host_of(url)}"


def was_saved(name: str) -> bool:
    """Whether `key set` saved it. Knowing that spares everyone else a keyring prompt."""
    return name in _saved_names()


def get(name: str) -> str:
    """Empty if there is none. Raises KeyringProblem if one was saved and cannot be read."""
    try:
        return _bounded(lambda: _read(name), READ_TIMEOUT_S)
    except KeyringProblem:
        if was_saved(name):
            raise
        return ""


def save(name: str, secret: str) -> None:
    def write() -> str:
        import keyring

        keyring.set_password(SERVICE, name, secret)
        return _read(name)

    if _bounded(write, WRITE_TIMEOUT_S) != secret:  # a disabled keyring drops it without an error
        raise NoKeyring
    _write_names(_saved_names() | {name})


def delete(name: str) -> bool:
    """Whether there was such a key."""

    def remove() -> bool:
        import keyring

        if not _read(name):
            return False
        keyring.delete_password(SERVICE, name)
        return True

    try:
        existed = _bounded(remove, WRITE_TIMEOUT_S)
    except NoKeyring:
        _forget(name)  # or every question would go on looking for it
        raise KeyringProblem(
            f"Nothing was deleted: there is no system keyring here. If {name} is in the keyring "
            "of a desktop session, run this there."
        ) from None
    except KeyringProblem as problem:
        raise KeyringProblem(f"Nothing was deleted. {problem}") from None

    _forget(name)
    return existed


def _read(name: str) -> str:
    import keyring

    secret = keyring.get_password(SERVICE, name) or ""
    return secret.strip()


def _saved_names() -> set[str]:
    return set(home.read_text(home.data_path("keyring-names")).split())


def _write_names(names: set[str]) -> None:
    home.private_dir(home.data_dir())
    home.write_private(home.data_path("keyring-names"), "\n".join(sorted(names)))


def _forget(name: str) -> None:
    if was_saved(name):
        _write_names(_saved_names() - {name})


def _bounded(action: Callable[[], T], seconds: float) -> T:
    from keyring import errors

    try:
        return threads.start(action).result(seconds)
    except errors.NoKeyringError:
        raise NoKeyring from None
    except (errors.KeyringLocked, TimeoutError):
        raise KeyringProblem(
            f"The system keyring is locked. Unlock it and try again, or use {_INSTEAD}."
        ) from None
    except Exception as error:  # each backend has errors of its own
        raise KeyringProblem(
            f"The system keyring failed ({type(error).__name__}). Repair it, or use {_INSTEAD}."
        ) from None
