"""The two promises to users, held against the real code of each release. These tests stay."""

import contextlib
import json
import re
import signal
import sqlite3
import sys

import pytest

from tests.run import FORMAT_1
from tests.support import release
from tests.support.api import Say
from tests.support.code import functions
from tests.support.local import Local
from tests.support.sandbox import ROOT

TTL_ANSWER = "The wombat limit is `SESSION_TTL` (src/auth.py:3)."
CARD_ANSWER = "The numbat surcharge is in `charge_card` (src/billing.py:7)."
CONFIG = {"default_timeout_s": 90.0, "keep_warm": "off", "max_answer_tokens": 1500}


@pytest.fixture(scope="module")
def old(tmp_path_factory):
    return release.unpack(FORMAT_1, tmp_path_factory.mktemp("release"))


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


def test_a_store_and_a_config_of_format_1_open_whole(box, api, old):
    box.use("openai").set(max_context_tokens=9000)
    fact = Say("- `step0_0` doubles a quokka (m0.py:1)")
    api.script = lambda call: fact if call.from_summarizer else Say(TTL_ANSWER)
    with release.running(box, old):
        box.cli("config", "set", *(f"{name}={value}" for name, value in CONFIG.items()))
        for number in range(5):
            path = box.write(f"m{number}.py", functions(f"step{number}", 27))
            box.tool_used("Read", {"file_path": str(path)})
            box.cli("ask", f"What is in m{number}.py and SESSION_TTL?")
        before = box.stats()
        box.tool_used("Read", {"file_path": "README.md"})
    assert before["ledger"]["facts"] and before["ledger"]["answers"] == 5

    after = box.stats()
    for name in ("questions", "outcomes", "compactions", "compaction", "calls_today"):
        assert after[name] == before[name], name
    for name in ("calls", "input_tokens", "output_tokens", "cost_usd", "by_purpose"):
        assert after["provider_usage"][name] == before["provider_usage"][name], name
    assert after["token_usage"]["by_tool"] == before["token_usage"]["by_tool"]
    assert after["learned_files"] == before["learned_files"] + 1
    assert after["window"]["tokens"] == pytest.approx(before["window"]["tokens"], abs=5)
    assert after["problems"] == []

    config = json.loads(box.cli("config", "--json").stdout)
    assert {name: config[name]["value"] for name in CONFIG} == CONFIG

    local = Local(box)
    notes = local.notes()
    assert [note.text for note in notes if note.kind == "answer"] == [TTL_ANSWER] * 5
    assert sum(note.kind == "fact" for note in notes) == before["ledger"]["facts"]
    assert all(note.current for note in notes)
    sent = local.prompt("What doubles a quokka?")
    assert "doubles a quokka (m0.py:1)" in sent
    assert "rollout script" in sent.partition("[evidence]")[0], "the waiting read was lost"

    box.cli("forget", *(str(note.id) for note in local.notes()))
    assert b"wombat" not in box.stored_bytes(), "a copy in the window lost its link to its note"


def test_the_notes_of_several_worktrees_come_together_and_the_old_version_stops(box, old):
    tree = ask_in_two_worktrees(box, old)
    assert {note.text for note in Local(box).notes()} == {TTL_ANSWER, CARD_ANSWER}
    assert not list(box.data.glob("checkouts/*/index.db"))

    with release.running(box, old):
        for command in (["ask", "password"], ["empty"], ["index"]):
            assert "Restart the session" in box.fails(*command, cwd=tree)
    assert len(Local(box, tree).notes()) == 2
    assert [box.stats(cwd=root)["questions"] for root in (box.repo, tree)] == [1, 1]


@pytest.mark.parametrize("step", ["upgrade.Notes.adopt", "upgrade._mask_code_again"])
def test_an_upgrade_that_is_killed_halfway_loses_and_doubles_nothing(box, old, step):
    """The first step is inside the repository's transaction, and the second is after it."""
    ask_in_two_worktrees(box, old)
    code = f"""
import os, sys
sys.path.insert(0, {str(ROOT / "server")!r})
from live_memory.cli import main
from live_memory.memory.store import upgrade
real = {step}
{step} = lambda *arguments: (real(*arguments), os.kill(os.getpid(), 9))
main(["stats"])
"""
    assert box.run(sys.executable, "-c", code, check=False).returncode == -signal.SIGKILL
    assert sorted(note.text for note in Local(box).notes()) == [CARD_ANSWER, TTL_ANSWER]


def test_a_secret_that_format_1_let_through_is_masked_in_the_window(box, api, old):
    box.write("Dockerfile", "FROM scratch\nENV DB_PASSWORD Fake4Pw7x3\n")
    with release.running(box, old):
        box.tool_used("Read", {"file_path": "Dockerfile"})
        box.cli("ask", "Tuesdays?")
    assert b"Fake4Pw7x3" in box.stored_bytes()
    sent = Local(box.use("openai")).prompt("Tuesdays?")
    assert "FROM scratch" in sent and "Fake4Pw7x3" not in sent


def test_a_file_that_is_refused_after_the_upgrade_takes_its_old_notes_along(box, old):
    tree = ask_in_two_worktrees(box, old)
    box.write(".livememoryignore", "src/billing.py\n")
    box.stats(cwd=tree)
    assert CARD_ANSWER not in [note.text for note in Local(box).notes()]
    assert b"numbat" not in box.stored_bytes()
    for path in box.data.glob("checkouts/*/memory.db"):
        with contextlib.closing(sqlite3.connect(path)) as database:
            assert database.execute("PRAGMA user_version").fetchone() == (2,)


def test_a_note_of_format_1_is_outdated_by_a_new_use_of_its_names(box, old):
    ask_in_two_worktrees(box, old)
    box.stats()
    box.write("expire.py", "def expire():\n    return SESSION_TTL\n")
    current = {note.text: note.current for note in Local(box).notes()}
    assert current == {TTL_ANSWER: False, CARD_ANSWER: True}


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
    assert len(released) > 200
    assert released - surface(box) == set()


def test_the_entry_points_stay(box):
    box.env["PYTHONPATH"] = str(ROOT / "server")
    code = "import live_memory, live_memory.cli as cli; print(live_memory.__version__); "
    code += "cli.main(['--version'])"
    version, *said = box.run(sys.executable, "-c", code).stdout.split()
    assert said == ["live-memory", version]
    assert version in box.run(sys.executable, "-m", "live_memory", "--version").stdout
