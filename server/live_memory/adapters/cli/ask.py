"""`live-memory ask`: answers a question."""

import argparse
import asyncio
import sys
import time

from live_memory.boot import scope
from live_memory.workspace import Workspace

_STARTED = time.monotonic()


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("question", help="- reads it from standard input")
    parser.add_argument("--timeout", metavar="S", help="the deadline in seconds")
    parser.add_argument("--json", action="store_true", help="print JSON")


def run(arguments: argparse.Namespace) -> None:
    given = {"question": sys.stdin.read() if arguments.question == "-" else arguments.question}
    given |= {"timeout": arguments.timeout} if arguments.timeout is not None else {}

    async def ask() -> None:
        workspace = Workspace(*scope.here())
        answer = await workspace.ask(given, waited_s=time.monotonic() - _STARTED)
        print(answer.model_dump_json() if arguments.json else answer.text, flush=True)
        await workspace.count_traffic(given, answer.text, error=False)
        await workspace.settle()

    asyncio.run(ask())
