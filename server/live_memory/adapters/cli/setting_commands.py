"""The commands that change settings and keys: `config` and `key`."""

import argparse
import getpass
import json
import sys

from live_memory.boot.errors import Problem
from live_memory.core import settings
from live_memory.models import keys

# A longer value gets a line of its own, so that the table fits a client of 80 columns.
_VALUE_COLUMNS = 28
_USAGE = "Give `set NAME VALUE`, `unset NAME` or `preset NAME [MODEL]`."

_PLACE = f"the system keyring, under the service {keys.SERVICE}"


def add_config_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "action", nargs="?", default="show", choices=["show", "set", "unset", "preset"]
    )
    parser.add_argument(
        "words", nargs="*", help="set NAME VALUE..., unset NAME..., or preset NAME [MODEL]"
    )
    parser.add_argument("--json", action="store_true", help="show them as JSON")


def run_config(arguments: argparse.Namespace) -> None:
    """`config` shows or changes settings."""
    if arguments.action != "show":
        _change(arguments.action, arguments.words)
    elif arguments.json:
        _show_json()
    else:
        _show()


def _show_json() -> None:
    shown = {row.name: {"value": row.value, "source": row.source} for row in settings.describe()}
    print(json.dumps(shown, indent=2))


def _show() -> None:
    for row in settings.describe():
        value = str(row.value) or "-"
        if isinstance(row.value, bool):
            value = value.lower()

        if len(value) <= _VALUE_COLUMNS:
            print(f"{row.name:<22}{value:<{_VALUE_COLUMNS}} {row.source}")
        else:
            print(f"{row.name:<22}{'':<{_VALUE_COLUMNS}} {row.source}\n  {value}")

    print(f"\nFile: {settings.config_path()}")
    print("Change: set NAME VALUE, unset NAME, preset NAME [MODEL]")
    print(f"Presets: {', '.join(settings.PRESETS)}")


def _change(action: str, words: list[str]) -> None:
    changes = _changes(action, words)
    overridden = settings.change(changes)

    saved = []
    for name, value in changes.items():
        saved.append(f"{name} = {value}" if value else f"{name} unset")
    print(f"Saved: {', '.join(saved)}.")
    print("It takes effect on the next question, in every session.")

    for name in overridden:
        print(f"But LIVE_MEMORY_{name.upper()} is set in the environment, which wins.")
    if action == "preset" and words[0] in settings.NEED_A_KEY:
        print("This provider needs a key: run `live-memory key set` in a terminal.")


def _changes(action: str, words: list[str]) -> dict[str, str | None]:
    if not words:
        raise Problem(_USAGE)
    if action == "unset":
        return dict.fromkeys(words)
    if action == "preset":
        return settings.preset(*words[:2])

    parts = []
    for word in words:
        name, equals, value = word.partition("=")
        if equals and name.isidentifier():
            parts += [name, value]
        else:
            parts.append(word)

    if len(parts) % 2:
        raise Problem(_USAGE)
    return dict(zip(parts[::2], parts[1::2], strict=True))


def add_key_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("action", choices=["set", "delete"])
    providers = ["session", "claude-code", *settings.NEED_A_KEY]
    parser.add_argument("provider", nargs="?", choices=providers)
    # A further word may be the key itself, which the usual error would print.
    parser.add_argument("stray", nargs="*", type=lambda _: parser.error(""), help=argparse.SUPPRESS)


def run_key(arguments: argparse.Namespace) -> None:
    """`key` keeps a key in the system keyring."""
    if arguments.provider == "session":
        raise Problem("The `session` provider uses the session's own sign-in, and has no key.")

    name = keys.entry_name(settings.load(), arguments.provider)
    if arguments.action == "set":
        secret = _typed_secret(name)
        name = keys.checked_entry_name(name, secret)
        keys.save(name, secret)
        print(f"Saved {name} in {_PLACE}.")
    elif keys.delete(name):
        print(f"Deleted {name} from {_PLACE}.")
    else:
        print(f"Nothing was deleted: there is no {name} in {_PLACE}.")


def _typed_secret(name: str) -> str:
    if not sys.stdin.isatty():
        return sys.stdin.readline().strip()

    try:
        return getpass.getpass(f"{name} (not shown): ").strip()
    except EOFError:
        raise Problem("Nothing was saved: no key was typed.") from None
