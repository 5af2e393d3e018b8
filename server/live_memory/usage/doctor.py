"""Checks each thing that live-memory needs, and says how to mend it."""

import asyncio
import datetime
import importlib.util
import platform
import shutil
import sqlite3
import sys
import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from live_memory.boot import home
from live_memory.boot.home import Problem
from live_memory.core import settings
from live_memory.memory import housekeeping
from live_memory.memory.state import State
from live_memory.memory.sync import open_state
from live_memory.models import choose, meter, prompts, sign_in
from live_memory.models.base import Model, NoModel, Reply, Request
from live_memory.usage import report

CALL_TIMEOUT_S = 45
LOW_DISK_BYTES = 100_000_000
_PACKAGES = (
    "anthropic",
    "genai_prices",
    "httpx",
    "keyring",
    "mcp",
    "tree_sitter",
    "tree_sitter_python",
)


@dataclass(frozen=True)
class Finding:
    verdict: Literal["ok", "note", "FAIL"]
    subject: str
    text: str


def examine(root: str, project: str, call: bool) -> Iterator[Finding]:
    yield Finding(
        "ok", "Python", f"{platform.python_version()} with SQLite {sqlite3.sqlite_version}"
    )
    if missing := [name for name in _PACKAGES if not importlib.util.find_spec(name)]:
        yield Finding(
            "FAIL",
            "Environment",
            f"{sys.prefix} lacks {', '.join(missing)}. Remove it, or reinstall.",
        )
    else:
        yield Finding("ok", "Environment", sys.prefix)
    try:
        chosen = settings.load()
        yield Finding("ok", "Settings", "valid")
        yield _claude(chosen, project)
    except Problem as problem:
        yield Finding("FAIL", "Settings", str(problem))
        return
    model = None
    try:
        model = asyncio.run(choose.connect(chosen, project))
        yield Finding(
            "ok",
            "Provider",
            f"{model.route.model} through {model.route.provider}, paid by {model.route.payer}",
        )
    except Problem as problem:
        yield Finding(
            "ok"
            if chosen.provider == "none"
            else "note"
            if isinstance(problem, NoModel)
            else "FAIL",
            "Provider",
            str(problem),
        )
    try:
        with open_state(root, project) as state:
            yield from _state(state)
            if model:
                yield (
                    _call(state, model)
                    if call
                    else Finding("note", "Model call", "Not tried. Add --call to make one.")
                )
    except Problem as problem:
        yield Finding("FAIL", "Store", str(problem))


def _claude(chosen: settings.Settings, project: str) -> Finding:
    """A failure here matters only if the provider needs Claude Code, and that check follows."""
    if not (program := choose.find_claude(project)):
        return Finding(
            "note",
            "claude",
            "It is missing from PATH and ~/.local/bin. Install Claude Code, or set a provider.",
        )
    if choose.route(chosen, project).provider != "claude-code":
        return Finding("ok", "claude", f"{program}; this provider does not need its login")
    try:
        if signed_in := asyncio.run(sign_in.confirm(sign_in.plan(program, project), project)):
            return Finding("ok", "claude", f"{program}, logged in with {signed_in.payer}")
    except Problem:
        return Finding("note", "claude", f"{program}, but its login cannot be used here")
    return Finding("note", "claude", f"{program}, not logged in. Run `claude auth login`.")


def _state(state: State) -> Iterator[Finding]:
    store = state.store
    store.check()
    state.index.check()
    store.set("checked", time.time())  # proves that it can be written
    size = sum(path.stat().st_size for path in state.folder.glob("*.db")) / 1e6
    yield Finding(
        "ok", "Store", f"{state.folder} ({size:.1f} MB, {state.index.count():,} files indexed)"
    )
    if shutil.disk_usage(state.folder).free < LOW_DISK_BYTES:
        yield Finding(
            "note",
            "Disk",
            f"Under {LOW_DISK_BYTES // 10**6} MB are free for {home.data_dir()}. Free some.",
        )
    if last := store.get("last_hook"):
        yield Finding(
            "ok",
            "Hooks",
            f"last event at {datetime.datetime.fromtimestamp(last):%Y-%m-%d %H:%M:%S}",
        )
    else:
        advice = (
            "Start a session here with the plugin enabled, and check that `python3` is on its PATH."
        )
        yield Finding("note", "Hooks", f"No hook event has come from this checkout yet. {advice}")
    for text in report.problems(state, choose.route(state.settings, state.checkout.project)):
        yield Finding("note", "Problem", text)
    if housekeeping.leftovers():
        yield Finding(
            "note",
            "Leftovers",
            "Old stores or environments take up space. Run `live-memory clean`.",
        )


def _call(state: State, model: Model) -> Finding:
    """The request holds nothing from the repository."""
    reply, started = Reply(), time.monotonic()

    async def call() -> None:
        async with meter.metered(state.store, state.settings, model.route, "answers", reply):
            request = Request(
                "This is a connection test.", prompts.PING, 1000, started + CALL_TIMEOUT_S
            )
            await asyncio.wait_for(model.run(request, reply), CALL_TIMEOUT_S)

    try:
        asyncio.run(call())
    except (Problem, TimeoutError) as error:
        return Finding(
            "FAIL",
            "Model call",
            str(error) or f"No reply in {CALL_TIMEOUT_S} s. Check the network.",
        )
    return Finding(
        "ok",
        "Model call",
        f"{reply.model or model.route.model} replied in {time.monotonic() - started:.1f} s",
    )
