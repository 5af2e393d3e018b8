"""`live-memory search`: ranks the code for a query, with no model."""

import argparse
import json
import sys

from live_memory.adapters import indexer
from live_memory.answer import evidence
from live_memory.answer.question import Question
from live_memory.boot import scope
from live_memory.boot.home import Problem
from live_memory.memory.sync import open_state


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("query", help="- reads one query a line from standard input")
    parser.add_argument(
        "--limit",
        metavar="N",
        type=int,
        help="results for each query (default 10, or 100 with --json)",
    )
    parser.add_argument("--json", action="store_true", help="print one JSON line a query")


def run(arguments: argparse.Namespace) -> None:
    limit = arguments.limit if arguments.limit is not None else 100 if arguments.json else 10
    if limit < 1:
        raise Problem(f"--limit must be at least 1, not {limit}.")
    batch = arguments.query == "-"
    with open_state(*scope.here()) as state:
        indexer.build(state, progress_bar=sys.stderr.isatty())
        for query in (line.rstrip("\r\n") for line in sys.stdin) if batch else [arguments.query]:
            blank = (
                batch and not query.strip()
            )  # it still gets its line, so that results stay aligned
            hits = (
                []
                if blank
                else evidence.find(
                    state, Question.parse({"question": query}, state.settings).text, limit
                ).hits
            )
            results = [
                {
                    "path": hit.path,
                    "start": hit.span.start,
                    "end": hit.span.end,
                    "symbol": hit.symbol,
                }
                for hit in hits[:limit]
            ]
            listing = "\n".join(
                "{path}:{start}-{end}  {symbol}".format(**result).rstrip() for result in results
            )
            print(
                json.dumps({"query": query, "results": results})
                if arguments.json
                else listing or "No match.",
                flush=True,
            )
