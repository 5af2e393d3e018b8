"""`live-memory config`: shows or changes settings."""

import argparse
import json

from live_memory.boot.home import Problem
from live_memory.core import settings


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "action", nargs="?", default="show", choices=["show", "set", "unset", "preset"]
    )
    parser.add_argument(
        "words", nargs="*", help="set NAME VALUE..., unset NAME..., or preset NAME [MODEL]"
    )
    parser.add_argument("--json", action="store_true", help="show them as JSON")


def run(arguments: argparse.Namespace) -> None:
    words: list[str] = arguments.words
    if arguments.action == "show":
        rows = settings.describe()
        if arguments.json:
            print(
                json.dumps(
                    {name: {"value": value, "source": source} for name, value, source in rows},
                    indent=2,
                )
            )
            return
        for name, value, source in rows:
            shown = json.dumps(value) if isinstance(value, bool) else str(value) or "-"
            print(f"{name:<22}{shown:<28} {source}")
        print(
            f"\nFile: {settings.config_path()}\nChange: set NAME VALUE, unset NAME, preset {'|'.join(settings.PRESETS)}"
        )
        return
    if arguments.action == "set":
        words = [
            part
            for word in words
            for part in (word.split("=", 1) if word.partition("=")[0].isidentifier() else [word])
        ]
    if not words or (arguments.action == "set" and len(words) % 2):
        raise Problem("Give `set NAME VALUE`, `unset NAME` or `preset NAME [MODEL]`.")
    changes: dict[str, str | None] = dict.fromkeys(words)
    if arguments.action == "set":
        changes = dict(zip(words[::2], words[1::2], strict=True))
    elif arguments.action == "preset":
        changes = settings.preset(words[0], words[1] if words[1:] else None)
    overridden = settings.change(changes)
    print(
        "Saved: "
        + ", ".join(
            f"{name} = {value}" if value else f"{name} unset" for name, value in changes.items()
        )
        + "."
    )
    print("It takes effect on the next question, in every session.")
    for name in overridden:
        print(f"But LIVE_MEMORY_{name.upper()} is set in the environment, which wins.")
    if arguments.action == "preset" and words[0] in ("deepseek", "openai", "anthropic"):
        print("This provider needs a key: run `live-memory key set` in a terminal.")
