"""`live-memory stats`: shows what is known and what it costs."""

import argparse
import gc

from live_memory.boot import scope
from live_memory.core.database import retrying
from live_memory.memory.sync import open_state
from live_memory.usage import report, screen


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print JSON")
    parser.add_argument("--recent", action="store_true", help="list the latest calls")


def run(arguments: argparse.Namespace) -> None:
    gc.disable()  # most of its time goes on imports, where collecting finds nothing

    def gather() -> report.Report:
        with open_state(*scope.here()) as state:
            return report.report(state, arguments.recent)

    found = retrying(gather)
    print(found.model_dump_json(indent=2) if arguments.json else screen.render(found))
    gc.freeze()  # nor at exit
