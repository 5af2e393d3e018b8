"""`live-memory clean`: removes what is no longer used."""

import argparse

from live_memory.memory import housekeeping


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--dry-run", action="store_true", help="only list them")


def run(arguments: argparse.Namespace) -> None:
    print(housekeeping.clean(arguments.dry_run))
