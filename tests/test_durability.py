"""Nothing acknowledged is lost: to other sessions, to kill -9, or to a bad disk."""

import contextlib
import os
import sqlite3
import threading

import pytest

from live_memory.boot.home import Problem
from live_memory.core import database
from live_memory.memory import freshness, store
from tests.support.api import Say
from tests.support.crashes import crash_repeatedly
from tests.support.local import Local


def test_sixteen_asks_from_four_processes_are_all_answered_and_kept(box, api):
    box.use("openai")
    for number in range(32):
        box.write(f"m{number}.py", f"def step_{number}():\n    return {number}\n")
    api.script = lambda call: Say(f"ANSWER {call.text.rpartition('step_')[2]} (src/auth.py:3)")

    def read_all():
        for number in range(32):
            box.tool_used("Read", {"file_path": f"m{number}.py"})

    hooks = threading.Thread(target=read_all)
    with contextlib.ExitStack() as stack:
        clients = [stack.enter_context(box.mcp()) for _ in range(4)]
        hooks.start()
        calls = [(clients[n % 4], clients[n % 4].start_ask(f"Explain step_{n}")) for n in range(16)]
        replies = [client.text(call) for client, call in calls]
        hooks.join()
    assert [reply.split()[:2] for reply in replies] == [["ANSWER", str(n)] for n in range(16)]
    local = Local(box)
    window = local.prompt("All there?").partition("[evidence]")[0]
    assert all(f"A: ANSWER {n} " in window for n in range(16)) and all(
        f"def step_{n}(" in window for n in range(32)
    )
    assert (local.stats().questions, local.stats().learned_files) == (17, 32)


def test_kill_9_at_random_points(box):
    assert crash_repeatedly(box, kills=8, seed=1)["answers"] > 0


def store_file(box, name="memory.db"):
    return next(box.data.glob(f"checkouts/*/{name}"))


@pytest.mark.parametrize("name", ["memory.db", "index.db"])
@pytest.mark.parametrize("damage", ["overwritten", "emptied", "truncated", "scrambled"])
def test_a_damaged_store_is_set_aside_and_rebuilt(local, name, damage):
    local.saw("src/auth.py")
    local.ask("password")
    path = store_file(local.box, name)
    whole = path.read_bytes()
    garbage = {"overwritten": b"not a database" * 999, "emptied": b"", "truncated": whole[:10_000]}
    path.write_bytes(garbage.get(damage, whole[:8192] + b"\xa5" * (len(whole) - 8192)))
    assert "def check_password" in local.prompt("password")
    assert "damaged" in local.stats().problems[0]
    assert damage == "emptied" or path.with_name(f"{name}.damaged").exists()


def test_doctor_finds_a_sound_store_sound(local):
    local.ask("password")
    assert "ok   Store" in local.box.cli("doctor").stdout and local.stats().problems == []


def test_a_store_from_a_newer_version_is_left_alone(local):
    local.ask("password")
    path = store_file(local.box)
    with local.state() as open_session:
        with contextlib.closing(sqlite3.connect(path)) as newer:
            newer.execute("PRAGMA user_version = 99")
        with pytest.raises(Problem, match="Restart the session"):
            open_session.store.count("questions")
    before = path.read_bytes()
    for command in (["ask", "password"], ["empty"], ["stats"]):
        assert "newer version" in local.box.fails(*command)
    assert path.read_bytes() == before


def test_a_migration_keeps_the_data_and_is_all_or_nothing(tmp_path):
    with store.Store(tmp_path) as old:
        old.count("questions", 7)
    path = tmp_path / "memory.db"
    with pytest.raises(sqlite3.OperationalError):
        database.Database(path, (*store.MIGRATIONS, "ALTER TABLE counters ADD extra; NOT SQL"))
    with database.Database(path, (*store.MIGRATIONS, "ALTER TABLE counters ADD extra")) as new:
        assert new.rows("SELECT * FROM counters") == [("questions", 7, None)]


def test_a_full_disk_is_named_and_loses_nothing(local):
    box = local.box
    local.ask("password")
    local.saw("src/auth.py")
    done = box.run(
        "sh", "-c", 'ulimit -f 1; exec "$@"', "sh", *box.launcher, "ask", "password", check=False
    )
    assert done.returncode == 1 and "disk may be full" in done.stderr
    assert (local.stats().questions, local.stats().learned_files) == (1, 1)


def test_a_lease_is_exclusive_until_it_expires_or_its_process_dies(box, tmp_path):
    with store.Store(tmp_path) as first, store.Store(tmp_path) as second:
        assert first.acquire("job", 60) and not second.acquire("job", 60)
        assert first.acquire("job", -1) and second.acquire("job", 60)
        second.run("UPDATE leases SET pid = ?", int(box.run("sh", "-c", "echo $$").stdout))
        assert first.acquire("job", 60)


def test_clean_removes_only_the_stores_of_vanished_checkouts(box):
    gone = box.write(box.folder / "gone/a.txt", "text\n").parent
    for folder in (gone, box.repo):
        box.cli("index", cwd=folder)
    box.run("rm", "-r", gone)
    assert (
        "Would remove" in box.cli("clean", "--dry-run").stdout
        and len(os.listdir(box.data / "checkouts")) == 2
    )
    assert str(gone) in box.cli("clean").stdout and len(os.listdir(box.data / "checkouts")) == 1
    assert box.stats()["indexed_files"] == 3


def test_the_log_and_the_history_are_bounded(local, monkeypatch):
    monkeypatch.setattr("live_memory.core.logs.MAX_BYTES", 100)
    monkeypatch.setattr("live_memory.answer.record.MAX_HISTORY", 2)
    monkeypatch.setattr("live_memory.memory.ledger.MAX_NOTES", 3)
    local.box.set(log_level="info")
    for _ in range(8):
        local.ask("password")
    assert 0 < sum(path.stat().st_size for path in local.box.data.glob("*.log*")) < 400
    with local.state() as state:
        assert [
            len(state.store.rows(f"SELECT 1 FROM {table}"))
            for table in ("asks", "notes", "note_terms")
        ] == [
            2,
            3,
            3,
        ]
    assert local.stats().questions == 8


def test_a_session_with_an_older_listing_does_not_take_a_new_file_for_an_ignored_one(local):
    with local.state() as slow_session:
        local.box.write("fresh/new.py", "def wombat():\n    pass\n")
        local.saw("fresh/new.py")
        local.ask("What is wombat?")
        with local.environment():
            freshness.purge(slow_session)
            assert freshness.supersede(slow_session) == []
    assert (local.stats().learned_files, local.stats().ledger["answers"]) == (1, 1)
