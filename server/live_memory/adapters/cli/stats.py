"""`live-memory stats`: shows what is known and what it costs."""

import argparse
import gc

from live_memory.boot import scope
from live_memory.core import settings
from live_memory.core.database import retrying
from live_memory.memory.opening import opened
from live_memory.usage import report, screen
from live_memory.usage.figures import Report


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print JSON")
    parser.add_argument("--recent", action="store_true", help="list the latest calls")
    parser.add_argument("--all", action="store_true", help="the totals of every checkout")


def run(arguments: argparse.Namespace) -> None:
    gc.disable()  # the process is short, and collecting would find nothing
    if arguments.all:
        totals = report.totals()
        print(totals.model_dump_json(indent=2) if arguments.json else screen.render_totals(totals))
    else:
        found = retrying(_gather, arguments.recent)
        print(found.model_dump_json(indent=2) if arguments.json else screen.render(found))
    gc.freeze()


def _gather(recent: bool) -> Report:
    chosen = settings.load()
    with opened(*scope.here(), chosen) as (store, disk):
        return report.report(store, disk, chosen, recent)
