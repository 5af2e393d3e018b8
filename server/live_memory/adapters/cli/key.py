"""`live-memory key`: keeps a key in the system keyring."""

import argparse
import getpass
import sys

from live_memory.boot.home import Problem
from live_memory.core import settings
from live_memory.models import choose, keys


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("action", choices=["set", "delete"])
    parser.add_argument(
        "provider", nargs="?", choices=["session", "claude-code", "anthropic", "openai"]
    )
    parser.add_argument("stray", nargs="*", type=lambda _: parser.error(""), help=argparse.SUPPRESS)


def run(arguments: argparse.Namespace) -> None:
    if arguments.provider == "session":
        raise Problem("The `session` provider uses the session's own sign-in, and has no key.")

    name = choose.key_name(settings.load(), arguments.provider)
    secret = None
    if arguments.action == "set":
        secret = (
            getpass.getpass(f"{name} (not shown): ") if sys.stdin.isatty() else sys.stdin.readline()
        ).strip()
        name = choose.checked_key_name(name, secret)
    keys.save(name, secret)
    print(
        f"{'Saved' if secret else 'Deleted'} {name} in the system keyring, under the service {keys.SERVICE}."
    )
