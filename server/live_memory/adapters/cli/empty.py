"""`live-memory empty`: removes a memory."""

import argparse
from pathlib import Path

from live_memory.boot import home, scope
from live_memory.core.database import retrying
from live_memory.memory import housekeeping


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--all", action="store_true", help="remove that of every checkout")


def run(arguments: argparse.Namespace) -> None:
    root = scope.here()[0]
    folders = [
        f for f in housekeeping.state_folders() if arguments.all or f == Path(home.state_dir(root))
    ]
    for folder in folders:
        retrying(housekeeping.empty, folder)
    print(f"Removed the memory of {f'all checkouts ({len(folders)})' if arguments.all else root}.")
