"""The two promises to users, held against the real code of each release. These tests stay."""

import contextlib
import json
import re
import signal
import sqlite3
import sys

import pytest

from tests.run import RELEASES
from tests.support import release
from tests.support.api import Say
from tests.support.code import functions
from tests.support.local import Local
from tests.support.sandbox import ROOT

TTL_ANSWER = "The wombat limit is `SESSION_TTL` (src/auth.py:3)."
CARD_ANSWER = "The numbat surcharge is in `charge_card` (src/billing.py:7)."
CONFIG = {"default_timeout_s": 90.0, "keep_warm": "off", "max_answer_tokens": 1500}


@pytest.fixture(scope="module", params=RELEASES)
def old(request, tmp_path_factory):
    return release.unpack(request.param, tmp_path_factory.mktemp("release"))


def fields(value, path=""):
    """Every key of a JSON value, as a dotted path."""
    found = set()
    if isinstance(value, dict):
        for key, inner in value.items():
            found |= {f"{path}.{key}", *fields(inner, f"{path}.{key}")}
    elif isinstance(value, list):
        for inner in value:
            found |= fields(inner, path)
    return found


def ask_in_two_worktrees(box, old):
    tree = box.folder / "tree"
    box.git("worktree", "add", "-q", tree)
    box.use("openai").api.say(TTL_ANSWER, CARD_ANSWER, "Fine.")
    with release.running(box, old):
        box.cli("ask", "What limits a session, SESSION_TTL?")
        box.cli("ask", "What does charge_card add?", cwd=tree)
    return tree


def test_a_store_and_a_config_of_a_release_open_whole(box, api, old):
    box.use("openai").set(max_context_tokens=9000)
    fact = Say("- `step0_0` doubles a quokka (m0.py:1)")
    api.script = lambda call: fact if call.from_summarizer else Say(TTL_ANSWER)
    with release.running(box, old):
        box.cli("config", "set", *(f"{name}={value}" for name, value in CONFIG.items()))
        for number in range(5):
            path = box.write(f"m{number}.py", functions(f"step{number}", 27))
            release.read(box, path)
            box.cli("ask", f"What is in m{number}.py and SESSION_TTL?")
        before = box.stats()
        release.read(box, "README.md")
    assert bool(before["ledger"]["facts"]) == old.finds_citations
    assert before["ledger"]["answers"] == 5

    after = box.stats()
    for name in ("questions", "outcomes", "compactions", "compaction", "calls_today"):
        assert after[name] == before[name], name
    for name in ("calls", "input_tokens", "output_tokens", "cost_usd", "by_purpose"):
        assert after["provider_usage"][name] == before["provider_usage"][name], name
    assert before["token_usage"]["by_tool"].items() <= after["token_usage"]["by_tool"].items()
    assert after["learned_files"] == before["learned_files"] + 1
    assert 0.6 < after["window"]["tokens"] / before["window"]["tokens"] <= 1, "less its notes"
    assert after["problems"] == []

    config = json.loads(box.cli("config", "--json").stdout)
    assert {name: config[name]["value"] for name in CONFIG} == CONFIG

    local = Local(box)
    notes = local.notes()
    assert [note.text for note in notes if note.kind == "answer"] == [TTL_ANSWER] * 5
    assert sum(note.kind == "fact" for note in notes) == before["ledger"]["facts"]
    current = [note for note in notes if note.kind == "answer" and note.current]
    assert len(current) == (5 if old.finds_citations else 1)
    sent = local.prompt("What doubles a quokka?")
    assert ("doubles a quokka (m0.py:1)" in sent) == old.finds_citations
    assert "rollout script" in sent.partition("[evidence]")[0], "the waiting read was lost"

    box.cli("forget", *(str(note.id) for note in local.notes()))
    assert b"wombat" not in box.stored_bytes(), "the window had a copy"


def test_the_notes_of_several_worktrees_come_together_and_the_old_version_stops(box, old):
    tree = ask_in_two_worktrees(box, old)
    assert {note.text for note in Local(box).notes()} == {TTL_ANSWER, CARD_ANSWER}
    assert not list(box.data.glob("checkouts/*/index.db"))

    with release.running(box, old):
        for command in (["ask", "password"], ["empty"], ["index"]):
            assert "Restart the session" in box.fails(*command, cwd=tree)
    assert len(Local(box, tree).notes()) == 2
    assert [box.stats(cwd=root)["questions"] for root in (box.repo, tree)] == [1, 1]


@pytest.mark.parametrize(
    "step",
    ["migrations._resting_on", "migrations._checkout_to_format_3", "opening._mask_notes"],
)
def test_an_upgrade_that_is_killed_halfway_loses_and_doubles_nothing(box, old, step):
    """Inside the repository's transaction, inside the checkout's, and while notes are masked."""
    ask_in_two_worktrees(box, old)
    code = f"""
import os, sys
sys.path.insert(0, {str(ROOT / "server")!r})
from live_memory.cli import main
from live_memory.memory import migrations, opening
real = {step}
{step} = lambda *arguments: (real(*arguments), os.kill(os.getpid(), 9))
main(["stats"])
"""
    assert box.run(sys.executable, "-c", code, check=False).returncode == -signal.SIGKILL
    notes = sorted((note.text, note.current) for note in Local(box).notes())
    assert notes == [(CARD_ANSWER, True), (TTL_ANSWER, True)]


def test_a_secret_that_a_release_let_through_does_not_outlive_the_update(box, api, old):
    box.write("db.py", 'HOST = "db"\nDB_PASSWORD = "83920174655"\n')
    box.use("openai").api.say("You sign in with 83920174655 (db.py:2).", "Fine.")
    with release.running(box, old):
        release.read(box, "db.py")
        box.cli("ask", "How does db.py sign in, and is 83920174655 for that?")
    assert b"83920174655" in box.stored_bytes()

    local = Local(box)
    assert 'HOST = "db"' in local.prompt("Tuesdays?").partition("[evidence]")[0]
    assert [note.text for note in local.notes()] == ["You sign in with [masked] (db.py:2)."]
    assert b"83920174655" not in box.stored_bytes()


def test_a_note_that_was_false_before_the_update_is_not_current_after_it(box, old):
    box.write("pay.py", "def fee(x):\n    return x * rate()\n")
    box.write("rates.py", "def rate():\n    return 0.03\n")
    box.use("openai").api.say("It charges 3% (pay.py:1-2).")
    with release.running(box, old):
        box.cli("ask", "What does pay.py charge?")
    box.write("rates.py", "def rate():\n    return 0.05\n")
    assert [note.current for note in Local(box).notes()] == [False]


def test_a_file_that_is_refused_after_the_upgrade_takes_its_old_notes_along(box, old):
    tree = ask_in_two_worktrees(box, old)
    box.write(".livememoryignore", "src/billing.py\n")
    box.stats(cwd=tree)
    assert CARD_ANSWER not in [note.text for note in Local(box).notes()]
    assert b"numbat" not in box.stored_bytes()
    for path in box.data.glob("checkouts/*/memory.db"):
        with contextlib.closing(sqlite3.connect(path)) as database:
            assert database.execute("PRAGMA user_version").fetchone() == (3,)


def test_a_migrated_note_is_outdated_by_a_new_use_of_its_names(box, old):
    ask_in_two_worktrees(box, old)
    box.stats()
    box.write("expire.py", "def expire():\n    return SESSION_TTL\n")
    current = {note.text: note.current for note in Local(box).notes()}
    assert current == {TTL_ANSWER: False, CARD_ANSWER: old.finds_citations}


def surface(box):
    """All that a program could have been written against."""
    found = set()
    for command in re.findall(r"(?m)^    (\w+)  ", box.cli("--help").stdout):
        usage = box.cli(command, "--help").stdout
        options = re.findall(r"--[a-z-]+", usage)
        choices = re.findall(r"[\w-]+", " ".join(re.findall(r"\{.*?\}", usage)))
        found |= {f"{command} {word}" for word in ("", *options, *choices)}

    for command in (
        ["ask", "SESSION_TTL"],
        ["search", "password"],
        ["stats", "--recent"],
        ["config"],
    ):
        found |= fields(json.loads(box.cli(*command, "--json").stdout), command[0])

    with box.mcp([*box.launcher, "serve"]) as client:
        (tool,) = client.request("tools/list")["tools"]
    schema = tool["inputSchema"]
    found |= {f"{tool['name']} {n}: {p['type']}" for n, p in schema["properties"].items()}
    found.add(f"required: {schema['required']}")
    return found | {path.name for path in box.plugin.glob("commands/*.md")}


def test_commands_flags_settings_tool_arguments_and_json_fields_stay(box, api, old):
    box.use("openai")
    api.say(TTL_ANSWER)
    with release.running(box, old):
        released = surface(box)
    box.cli("empty")  # or the question would be answered from its note
    assert len(released) > 200
    assert released - surface(box) == set()


def test_the_entry_points_stay(box):
    box.env["PYTHONPATH"] = str(ROOT / "server")
    code = "import live_memory, live_memory.cli as cli; print(live_memory.__version__); "
    code += "cli.main(['--version'])"
    version, *said = box.run(sys.executable, "-c", code).stdout.split()
    assert said == ["live-memory", version]
    assert version in box.run(sys.executable, "-m", "live_memory", "--version").stdout
