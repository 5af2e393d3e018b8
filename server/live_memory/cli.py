"""The `live-memory` command, and the slash commands: arguments in, text out. Each command imports what it needs."""

import argparse
import gc
import io
import json
import os
import shlex
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NoReturn

from live_memory import __version__, home, settings
from live_memory.compare import command as compare
from live_memory.home import Problem

Arguments = argparse.Namespace
_STARTED = time.monotonic()


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        if self.prog.endswith(" key"):  # the stray word may be the key itself
            raise Problem(f"{self.format_usage()}{settings.KEY_ADVICE}")
        raise Problem(f"{self.format_usage()}{message}")


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="live-memory", description="Ask about the repository in the current folder.")
    parser.add_argument("--version", action="version", version=f"live-memory {__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def command(name: str, run: Callable[[Arguments], int | None], text: str, **flags: str) -> argparse.ArgumentParser:
        added = commands.add_parser(name, help=text, description=text)
        added.set_defaults(run=run)
        for flag, meaning in flags.items():
            added.add_argument(f"--{flag.replace('_', '-')}", action="store_true", help=meaning)
        return added

    ask = command("ask", _ask, "answer a question", json="print JSON")
    ask.add_argument("question", help="- reads it from standard input")
    ask.add_argument("--timeout", metavar="S", help="the deadline in seconds")
    search = command("search", _search, "rank the code for a query, with no model", json="print one JSON line a query")
    search.add_argument("query", help="- reads one query a line from standard input")
    search.add_argument(
        "--limit", metavar="N", type=int, help="results for each query (default 10, or 100 with --json)"
    )
    command("index", _index, "bring the index up to date")
    command("stats", _stats, "show what is known and what it costs", json="print JSON", recent="list the latest calls")
    config = command("config", _config, "show or change settings", json="show them as JSON")
    config.add_argument("action", nargs="?", default="show", choices=["show", "set", "unset", "preset"])
    config.add_argument("words", nargs="*", help="set NAME VALUE..., unset NAME..., or preset NAME [MODEL]")
    key = command("key", _key, "keep a key in the system keyring; set prompts for it")
    key.add_argument("action", choices=["set", "delete"])
    key.add_argument("provider", nargs="?", choices=["anthropic", "openai", "claude-code"])
    key.add_argument("stray", nargs="*", type=lambda _: key.error(""), help=argparse.SUPPRESS)
    command("empty", _empty, "remove this checkout's memory", all="remove that of every checkout")
    command("clean", _clean, "remove stores of vanished checkouts, and old environments", dry_run="only list them")
    command("doctor", _doctor, "check that everything works", call="also make one small model call")
    serve = command("serve", _serve, "serve the MCP tool on standard input", http="serve many clients on loopback")
    serve.add_argument("--port", metavar="N", type=int, default=7711)
    serve.add_argument("--allow", metavar="FOLDER", action="append", default=[], help="serve only checkouts in these")
    compare.add_arguments(command("compare", compare.run, "run your own tasks with and without the plugin"))
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    for stream in (sys.stdin, sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace")
    words = list(sys.argv[1:] if argv is None else argv)
    try:
        home.distrust_project_environment(home.project_dir())
        if words[:1] == ["slash"]:
            words = _slash_words(words[1], sys.stdin.read())
        arguments = _parser().parse_args(words)
        return int(arguments.run(arguments) or 0)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except (Problem, OSError) as problem:
        print(settings.redact(str(problem)), file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130


def _slash_words(name: str, typed: str) -> list[str]:
    """Slash commands are typed loosely: `all` for `--all`, `model X` for `set model X`, `ollama` for its preset."""
    try:
        words = shlex.split(typed)
    except ValueError as error:
        raise Problem(f"Cannot read the arguments: {error}.") from None
    if name != "config":
        return [name, *(word if word.startswith("-") else f"--{word}" for word in words)]
    if settings.redact(typed) != typed or "key" in words[:2]:
        raise Problem(settings.KEY_ADVICE)
    if words and words[0] not in ("show", "set", "unset", "preset") and not words[0].startswith("-"):
        words.insert(0, "preset" if words[0] in settings.PRESETS else "set")
    return [name, *words]


def _here() -> tuple[str, str]:
    """The checkout of the current folder, and the project that it is part of."""
    cwd, project = os.path.realpath(os.getcwd()), home.project_dir()
    try:
        return home.session_checkout(cwd, project), project
    except Problem:
        return home.checkout_root(cwd), cwd


def _ask(arguments: Arguments) -> None:
    import asyncio

    from live_memory.workspace import Workspace

    given = {"question": sys.stdin.read() if arguments.question == "-" else arguments.question}
    given |= {"timeout": arguments.timeout} if arguments.timeout is not None else {}

    async def ask() -> None:
        workspace = Workspace(*_here())
        answer = await workspace.ask(given, waited_s=time.monotonic() - _STARTED)
        print(answer.model_dump_json() if arguments.json else answer.text, flush=True)
        await workspace.count_traffic(given, answer.text, error=False)
        await workspace.settle()

    asyncio.run(ask())


def _search(arguments: Arguments) -> None:
    from live_memory import indexer
    from live_memory.answer import evidence
    from live_memory.answer.question import Question
    from live_memory.memory.sync import open_state

    limit = arguments.limit if arguments.limit is not None else 100 if arguments.json else 10
    if limit < 1:
        raise Problem(f"--limit must be at least 1, not {limit}.")
    batch = arguments.query == "-"
    with open_state(*_here()) as state:
        indexer.build(state, progress_bar=sys.stderr.isatty())
        for query in (line.rstrip("\r\n") for line in sys.stdin) if batch else [arguments.query]:
            blank = batch and not query.strip()  # it still gets its line, so that results stay aligned
            hits = (
                []
                if blank
                else evidence.find(state, Question.parse({"question": query}, state.settings).text, limit).hits
            )
            results = [
                {"path": hit.path, "start": hit.start, "end": hit.end, "symbol": hit.symbol} for hit in hits[:limit]
            ]
            listing = "\n".join("{path}:{start}-{end}  {symbol}".format(**result).rstrip() for result in results)
            print(
                json.dumps({"query": query, "results": results}) if arguments.json else listing or "No match.",
                flush=True,
            )


def _index(arguments: Arguments) -> None:
    from live_memory import indexer
    from live_memory.memory.sync import open_state

    with open_state(*_here()) as state:
        outdated = len(state.index.outdated(state.checkout))
        indexer.build(state, progress_bar=True)
        print(
            f"{state.index.count():,} files indexed in {state.checkout.root} ({outdated:,} were new, changed or gone)."
        )


def _stats(arguments: Arguments) -> None:
    gc.disable()  # most of its time goes on imports, where collecting finds nothing
    from live_memory.database import retrying
    from live_memory.memory.sync import open_state
    from live_memory.usage import report, screen

    def gather() -> report.Report:
        with open_state(*_here()) as state:
            return report.report(state, arguments.recent)

    found = retrying(gather)
    print(found.model_dump_json(indent=2) if arguments.json else screen.render(found))
    gc.freeze()  # nor at exit


def _config(arguments: Arguments) -> None:
    words: list[str] = arguments.words
    if arguments.action == "show":
        rows = settings.describe()
        if arguments.json:
            print(json.dumps({name: {"value": value, "source": source} for name, value, source in rows}, indent=2))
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
            part for word in words for part in (word.split("=", 1) if word.partition("=")[0].isidentifier() else [word])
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
        + ", ".join(f"{name} = {value}" if value else f"{name} unset" for name, value in changes.items())
        + "."
    )
    print("It takes effect on the next question, in every session.")
    for name in overridden:
        print(f"But LIVE_MEMORY_{name.upper()} is set in the environment, which wins.")
    if arguments.action == "preset" and words[0] in ("deepseek", "openai", "anthropic"):
        print("This provider needs a key: run `live-memory key set` in a terminal.")


def _key(arguments: Arguments) -> None:
    import getpass

    from live_memory.models import choose, keys

    name = choose.key_name(settings.load(), arguments.provider)
    secret = None
    if arguments.action == "set":
        secret = (getpass.getpass(f"{name} (not shown): ") if sys.stdin.isatty() else sys.stdin.readline()).strip()
        name = choose.checked_key_name(name, secret)
    keys.save(name, secret)
    print(f"{'Saved' if secret else 'Deleted'} {name} in the system keyring, under the service {keys.SERVICE}.")


def _empty(arguments: Arguments) -> None:
    from live_memory import housekeeping
    from live_memory.database import retrying

    root = _here()[0]
    folders = [f for f in housekeeping.state_folders() if arguments.all or f == Path(home.state_dir(root))]
    for folder in folders:
        retrying(housekeeping.empty, folder)
    print(f"Removed the memory of {f'all checkouts ({len(folders)})' if arguments.all else root}.")


def _clean(arguments: Arguments) -> None:
    from live_memory import housekeeping

    print(housekeeping.clean(arguments.dry_run))


def _doctor(arguments: Arguments) -> int:
    from live_memory import doctor
    from live_memory.usage.screen import row

    failed = False
    for finding in doctor.examine(*_here(), arguments.call):
        print(row(f"{finding.verdict:<5}{finding.subject}", settings.redact(finding.text), 18), flush=True)
        failed |= finding.verdict == "FAIL"
    return int(failed)


def _serve(arguments: Arguments) -> None:
    import asyncio

    from live_memory import http_server, mcp_server

    if arguments.http:
        http_server.serve(arguments.port, arguments.allow)
    elif arguments.allow:
        raise Problem("--allow goes with --http. On standard input, only the current project is served.")
    else:
        asyncio.run(mcp_server.serve_stdio(leave_when_idle=False))
