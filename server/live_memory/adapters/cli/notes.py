"""`live-memory notes`: lists and searches answers, facts and reports."""

import argparse
import time

from live_memory.boot import scope
from live_memory.core import settings
from live_memory.core.database import retrying
from live_memory.memory import recall
from live_memory.memory.opening import opened
from live_memory.usage import notes

# Whether a note is current is judged by the index, so that may catch up for this long.
INDEX_WAIT_S = 60


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("words", metavar="WORDS", nargs="*", help="only the notes that match")
    parser.add_argument("--json", action="store_true", help="print all of each note, as JSON")


def run(arguments: argparse.Namespace) -> None:
    print(retrying(_listing, " ".join(arguments.words), arguments.json))


def _listing(words: str, as_json: bool) -> str:
    with opened(*scope.here(), settings.load()) as (store, disk):
        found = recall.listed(store, words)
        if found:
            disk.index.catch_up(disk.checkout, words, time.monotonic() + INDEX_WAIT_S)
        if as_json:
            return notes.export(store, disk, found).model_dump_json(indent=2)
        return notes.render(store, disk, found, was_search=bool(words))
