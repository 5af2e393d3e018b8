"""Checks each thing that live-memory needs, and says how to mend it. FAIL means that asks would."""

import asyncio
import contextlib
import datetime
import importlib.util
import os
import platform
import shutil
import sqlite3
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from live_memory.answer.check import check
from live_memory.boot import home, hook
from live_memory.boot.errors import Problem
from live_memory.boot.launcher import environment, remote
from live_memory.core import settings as configuration
from live_memory.core.settings import Settings
from live_memory.core.span import Span
from live_memory.index.checkout_index import Index
from live_memory.index.embedding import embedder
from live_memory.index.search.retrieve import Query, retrieve
from live_memory.memory import housekeeping
from live_memory.memory.disk import Disk
from live_memory.memory.opening import opened
from live_memory.memory.stores import Store
from live_memory.models import choose, prompts
from live_memory.models.meter import Meter, Purpose
from live_memory.models.protocol import Model, Request
from live_memory.repo.checkout import Checkout
from live_memory.usage.stats import problems

NAME = "made_up.py"
INDEX_WAIT_S = 30

_PASSWORD = "Fake4Pw7x1q"
_KEY_LINE = "MIIEowIBAAKCAQEA7f3Kq9Zt2LmXw8RbV5nYc1HsJd6PuE0aGiT4oMxQ"
_KEY_MARK = "-----{} RSA PRIVATE KEY-----"
_TEXT = f'''\
DB_PASSWORD = "{_PASSWORD}"
SIGNER = ("{_KEY_MARK.format("BEGIN")}\\n" +
    "{_KEY_LINE}\\n" +
    "{_KEY_MARK.format("END")}")


def load_invoice(number):
    return number + 1
'''
_FUNCTION = Span(7, 8)
_SAID = f"`load_invoice` reads it ({NAME}:7-8), and not here ({NAME}:9000)."
_CHECKED = f"`load_invoice` reads it ({NAME}:7-8), and not here ({NAME}:9000 (unverified))."

CALL_TIMEOUT_S = 45
CALL_TOKENS = 1000
LOW_DISK_MB = 100
_PACKAGES = ("genai_prices", "httpx2", "keyring", "mcp", "tree_sitter")


def _faults() -> list[str] | None:
    """What goes wrong when a made-up file is masked, searched and cited; None if it is refused.

    These rest on the interpreter and its libraries, which can be wrong in ways no version shows.
    """
    with _scratch_checkout() as disk:
        source = disk.checkout.try_read(NAME)
        if not source:
            return None

        found = []
        text = "\n".join(source.lines)
        if _PASSWORD in text or _KEY_LINE in text or "return number + 1" not in text:
            found.append("masking")

        hits = retrieve(disk.index, disk.checkout, Query("Where is an invoice loaded?")).hits
        if not any(hit.span.contains(_FUNCTION) for hit in hits):
            found.append("search")

        checked = check(disk, _SAID, [disk.anchor(source, Span(1, len(source.lines)))])
        if checked.text != _CHECKED or [one.span for one in checked.citations] != [_FUNCTION]:
            found.append("the citation check")
        return found


@contextlib.contextmanager
def _scratch_checkout() -> Iterator[Disk]:
    """A folder with the file, indexed into a data folder of its own."""
    saved = dict(os.environ)
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        root = Path(scratch, "checkout").resolve()
        root.mkdir()
        (root / NAME).write_text(_TEXT, encoding="utf-8")
        os.environ["LIVE_MEMORY_DATA_DIR"] = str(root.with_name("data"))
        try:
            checkout = Checkout(str(root), str(root))
            with Index(str(root)) as index:
                index.catch_up(checkout, "", time.monotonic() + INDEX_WAIT_S)
                yield Disk(checkout, index)
        finally:
            os.environ.clear()
            os.environ.update(saved)


@dataclass(frozen=True)
class Finding:
    verdict: Literal["ok", "note", "FAIL"]
    subject: str
    text: str
    path: str = ""  # shown on a line of its own, whole, so that it can be copied


def examine(root: str, project: str, should_call: bool) -> Iterator[Finding]:
    """Each finding, as soon as it is known."""
    yield from _environment()
    yield _self_check()
    for failure in hook.recent_failures():
        yield Finding("note", "Hook error", failure)
    try:
        settings = configuration.load()
        yield Finding("ok", "Settings", "valid")
        yield _claude(project)
    except Problem as problem:
        yield Finding("FAIL", "Settings", str(problem))
        return

    model = None
    try:
        model = asyncio.run(choose.connect(settings, project))
        route = model.route
        described = f"{route.model} through {route.provider}, paid by {route.payer}"
        provider = Finding("ok", "Provider", described)
    except Problem as problem:
        is_by_choice = settings.provider == "none"
        provider = Finding("ok" if is_by_choice else "FAIL", "Provider", str(problem))

    if settings.server_url:
        whose = "In a session, the shared server picks it and pays. For `ask` in a terminal:"
        provider = Finding("note", "Provider", f"{whose} {provider.text}")
    yield provider
    yield _meaning(settings)
    if settings.server_url:
        yield _shared_server()

    started = time.time()
    try:
        with opened(root, project, settings) as (store, disk):
            yield from _store(store, disk, started)
            yield from _hooks(store)
            yield from _problems(store, disk, settings, model)
            if model and should_call:
                yield _call(Meter(store.accounts, settings.daily_call_limit), model)
            elif model:
                yield Finding("note", "Model call", "Not tried. Add --call to make one.")
    except Problem as problem:
        yield Finding("FAIL", "Store", str(problem))

    if housekeeping.leftovers():
        advice = "Old stores or environments take up space. Run `live-memory clean`."
        yield Finding("note", "Leftovers", advice)


def _environment() -> Iterator[Finding]:
    versions = f"{platform.python_version()} with SQLite {sqlite3.sqlite_version}"
    yield Finding("ok", "Python", versions)
    missing = ", ".join(name for name in _PACKAGES if not importlib.util.find_spec(name))
    if missing:
        advice = f"{sys.prefix} lacks {missing}. Remove it, or reinstall."
        yield Finding("FAIL", "Environment", advice)
    else:
        yield Finding("ok", "Environment", "complete", sys.prefix)
    for shortfall in environment.shortfalls():
        yield Finding("note", "Install", shortfall)


def _self_check() -> Finding:
    try:
        faults = _faults()
    except (Problem, OSError) as problem:
        return Finding("note", "Self-check", f"Not run: {problem}")
    if faults is None:
        return Finding("note", "Self-check", "Not run: your rules refuse its made-up file.")
    if faults:
        wrong = f"A made-up file came out wrong in {' and '.join(faults)}."
        advice = "Do not use live-memory with this Python: set `python` to another, or reinstall."
        return Finding("FAIL", "Self-check", f"{wrong} {advice}")
    return Finding("ok", "Self-check", "masking, search and the citation check")


def _claude(project: str) -> Finding:
    """Its login matters only if the provider needs it, and that check follows."""
    if program := choose.find_claude(project):
        return Finding("ok", "claude", "found", program)
    missing = "It is missing from PATH and ~/.local/bin. Only `claude-code` needs it."
    return Finding("note", "claude", missing)


def _meaning(settings: Settings) -> Finding:
    if reason := embedder.why_unavailable(settings.embedding_model):
        return Finding("note", "Search", f"By words alone: {reason}")
    return Finding("ok", "Search", "by words and by meaning")


def _shared_server() -> Finding:
    try:
        return Finding("ok", "Server", remote.check())
    except Problem as problem:
        return Finding("FAIL", "Server", str(problem))


def _store(store: Store, disk: Disk, started: float) -> Iterator[Finding]:
    index = disk.index
    store.check()
    index.check()
    with store.write():  # proves that it is neither locked nor read-only
        megabytes = _megabytes(store)

    if max(store.damaged_at() or 0, index.rebuilt_at() or 0) >= started:
        yield Finding("FAIL", "Store", "It was damaged. That part has been set aside; try again.")
    elif index.is_locked():
        advice = f"{index.path} is locked by another process, so changes are not indexed. End it."
        yield Finding("FAIL", "Store", advice)
    else:
        sizes = f"{megabytes:.1f} MB, {index.count():,} files indexed"
        yield Finding("ok", "Store", sizes, str(store.shared_folder))

    if unparsed := index.unparsed():
        listed = ", ".join(unparsed[:5])
        yield Finding("note", "Parser", f"It failed on {listed}, which are searched as plain text.")
    if shutil.disk_usage(store.folder).free < LOW_DISK_MB * 10**6:
        advice = f"Under {LOW_DISK_MB} MB are free for {home.data_dir()}. Free some."
        yield Finding("note", "Disk", advice)


def _megabytes(store: Store) -> float:
    """With the databases' logs, which hold most of a new store."""
    files = [*store.folder.glob("*.db*"), *store.shared_folder.glob("*.db*")]
    return sum(file.stat().st_size for file in files) / 1e6


def _hooks(store: Store) -> Iterator[Finding]:
    if last := store.reading.last_hook_at:
        when = datetime.datetime.fromtimestamp(last)
        yield Finding("ok", "Hooks", f"last event at {when:%Y-%m-%d %H:%M:%S}")
    else:
        advice = "Start a session here with the plugin enabled, and Python on its PATH."
        yield Finding("note", "Hooks", f"No hook event has come from this checkout yet. {advice}")


def _problems(
    store: Store, disk: Disk, settings: Settings, model: Model | None
) -> Iterator[Finding]:
    route = model.route if model else choose.route(settings, disk.checkout.project)
    refusals = Meter(store.accounts, settings.daily_call_limit).refusals(route)
    for text in problems(store, disk.index, settings, route):
        yield Finding("FAIL" if model and text in refusals else "note", "Problem", text)


def _call(meter: Meter, model: Model) -> Finding:
    """The request holds nothing from the repository."""
    started = time.monotonic()
    deadline = started + CALL_TIMEOUT_S
    request = Request("This is a connection test.", prompts.PING, CALL_TOKENS, deadline)

    try:
        reply = asyncio.run(meter.call(model, Purpose.ANSWERS, request))
    except TimeoutError:
        return Finding("FAIL", "Model call", f"No reply in {CALL_TIMEOUT_S} s. Check the network.")
    except Problem as problem:
        return Finding("FAIL", "Model call", str(problem))
    seconds = time.monotonic() - started
    name = reply.model or model.route.model
    return Finding("ok", "Model call", f"{name} replied in {seconds:.1f} s")
