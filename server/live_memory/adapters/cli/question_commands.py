"""The commands that take a question: `ask`, `search` and `hint`."""

import argparse
import asyncio
import dataclasses
import json
import os
import sys
import time
from collections.abc import Sequence

from live_memory.adapters import indexer
from live_memory.answer import hints
from live_memory.answer.question import Caller, checked_text
from live_memory.boot import permissions, question_scope, scope
from live_memory.boot.errors import Problem
from live_memory.core import settings
from live_memory.core.database import Rebuilt
from live_memory.index.search.retrieve import Hit, Query, retrieve, shortened
from live_memory.memory.opening import opened
from live_memory.memory.suggestions import Suggestions
from live_memory.repo.names import printable
from live_memory.workspace import Workspace

_STARTED = time.monotonic()

LIMIT, JSON_LIMIT = 10, 100

# Nobody's turn is held up here, so the index may catch up for this long.
INDEX_WAIT_S = 300


def _or_input(given: str) -> str:
    return sys.stdin.read() if given == "-" else given


def add_ask_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("question", type=_or_input, help="- reads it from standard input")
    parser.add_argument("--timeout", metavar="S", help="the deadline in seconds")
    parser.add_argument("--json", action="store_true", help="print JSON")


def run_ask(arguments: argparse.Namespace) -> None:
    """`ask` answers a question."""
    given = {"question": arguments.question}
    if arguments.timeout is not None:
        given["timeout"] = arguments.timeout
    asyncio.run(_ask(given, arguments.json))


async def _ask(given: dict[str, str], as_json: bool) -> None:
    root, project = scope.here()
    workspace = Workspace(root, project)
    session = os.environ.get("CLAUDE_CODE_SESSION_ID", "")
    waited_s = time.monotonic() - _STARTED
    caller = Caller(waited_s=waited_s, session=session, denied=permissions.session_rules())
    place = question_scope.Scope(root, project, folder=os.path.realpath(os.getcwd()))

    answer = await workspace.ask(given, caller, place)
    print(answer.as_json() if as_json else answer.text, flush=True)
    await workspace.settle()


def add_search_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("query", help="- reads one query a line from standard input")
    parser.add_argument(
        "--limit",
        metavar="N",
        type=int,
        help="results for each query (default 10, or 100 with --json)",
    )
    parser.add_argument("--json", action="store_true", help="print one JSON line a query")


def run_search(arguments: argparse.Namespace) -> None:
    """`search` ranks the code for a query, with no model."""
    limit = arguments.limit
    if limit is None:
        limit = JSON_LIMIT if arguments.json else LIMIT
    if limit < 1:
        raise Problem(f"--limit must be at least 1, not {limit}.")

    chosen = settings.load()
    with opened(*scope.here(), chosen) as (store, disk):
        indexer.build(store, disk, chosen.embedding_model)
    try:
        _search(arguments, limit, chosen)
    except Rebuilt as damage:  # it cannot be run again, as the lines that it has read are gone
        raise Problem(str(damage)) from None


def _search(arguments: argparse.Namespace, limit: int, chosen: settings.Settings) -> None:
    is_batch = arguments.query == "-"
    show = _as_json if arguments.json else _as_text
    with opened(*scope.here(), chosen) as (store, disk):
        for line in sys.stdin if is_batch else [arguments.query]:
            text = line.rstrip("\r\n")
            hits: Sequence[Hit] = ()
            if text.strip() or not is_batch:  # a blank line gets its own, so results stay aligned
                searched = checked_text(shortened(text))
                query = Query(searched, limit, embedding_model=chosen.embedding_model)
                query = Suggestions(store.trails, searched, disk.checkout.files).added_to(query)
                hits = retrieve(disk.index, disk.checkout, query).hits[:limit]
            print(show(text, hits), flush=True)


def _as_json(query: str, hits: Sequence[Hit]) -> str:
    results = [
        {"path": hit.path, "start": hit.span.start, "end": hit.span.end, "symbol": hit.symbol}
        for hit in hits
    ]
    return json.dumps({"query": query, "results": results})


def _as_text(query: str, hits: Sequence[Hit]) -> str:
    lines = [f"{hit.path}:{hit.span.start}-{hit.span.end}  {hit.symbol}".rstrip() for hit in hits]
    return "\n".join(map(printable, lines)) or "No match."


def add_hint_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("prompt", metavar="PROMPT", type=_or_input, help="- reads standard input")
    parser.add_argument("--json", action="store_true", help="print its text, files and notes")


def run_hint(arguments: argparse.Namespace) -> None:
    """`hint` shows what the agent would be told unasked at a prompt."""
    chosen = settings.load()
    hint = hints.summary([])
    if chosen.hints:
        with opened(*scope.here(), chosen) as (store, disk):
            disk.index.catch_up(disk.checkout, "", time.monotonic() + INDEX_WAIT_S)
            hint = hints.summary(hints.choose(store, disk, arguments.prompt, hints.AT_A_PROMPT))

    if arguments.json:
        print(json.dumps(dataclasses.asdict(hint)))
    elif hint.text:
        print(hint.text)
    else:
        print("No hint." if chosen.hints else "No hint: `hints` is off.", file=sys.stderr)
