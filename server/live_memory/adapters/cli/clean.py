"""`live-memory clean`: removes what is no longer used."""

import argparse

from live_memory.memory import housekeeping
from live_memory.repo.names import printable


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--dry-run", action="store_true", help="only list them")


def run(arguments: argparse.Namespace) -> None:
    leftovers = housekeeping.leftovers()
    if not leftovers:
        print("There is nothing to clean up.")

    verb = "Would remove" if arguments.dry_run else "Removed"
    for leftover in leftovers:
        megabytes = leftover.size_bytes / 1e6
        if not arguments.dry_run:
            leftover.remove()
        print(f"{verb} {printable(leftover.reason)} ({megabytes:.1f} MB).")
