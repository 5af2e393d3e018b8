"""The hook scripts, run as Claude Code runs them."""

import json
import os
import sqlite3
import subprocess

import pytest

from live_memory.boot import inbox
from tests.support.local import Local
from tests.support.sandbox import ROOT, TOOL


def pointers(box):
    return [
        record[1:]
        for path in box.data.glob("checkouts/*/inbox")
        for record in inbox.read(str(path))
    ]


def test_a_partial_read_leaves_a_pointer_and_no_text(box):
    part = {"filePath": "src/auth.py", "content": "PAYLOAD TEXT", "startLine": 3, "numLines": 2}
    assert (
        box.tool_used("Read", {"file_path": "src/auth.py"}, {"type": "text", "file": part}) is None
    )
    assert pointers(box) == [("read", "src/auth.py", 3, 4)]
    assert b"PAYLOAD" not in box.stored_bytes()
    assert box.stats()["learned_files"] == 1


def test_edits_point_at_the_changed_lines(box):
    hunk = {"newStart": 4, "newLines": 5, "lines": [" a", " b", "-c", "+d", "+e", " f"]}
    box.tool_used("Edit", {"file_path": str(box.repo / "src/auth.py")}, {"structuredPatch": [hunk]})
    box.tool_used(
        "Write", {"file_path": str(box.write("new.py", "x = 1\n"))}, {"structuredPatch": []}
    )
    box.tool_used("NotebookEdit", {"notebook_path": str(box.write("n.ipynb", "{}"))})
    assert pointers(box) == [
        ("edit", "src/auth.py", 6, 7),
        ("edit", "new.py", 1, 0),
        ("edit", "n.ipynb", 1, 0),
    ]


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("cat src/auth.py", [("read", "src/auth.py", 1, 0)]),
        (
            "cat -n src/*.py 2>/dev/null",
            [("read", "src/auth.py", 1, 0), ("read", "src/billing.py", 1, 0)],
        ),
        ("sed -n '3,8p' src/auth.py", [("read", "src/auth.py", 3, 8)]),
        (
            "sed -n '1p;6,+2p' src/auth.py",
            [("read", "src/auth.py", 1, 1), ("read", "src/auth.py", 6, 8)],
        ),
        (
            "head -n 4 src/auth.py; tail -2 README.md",
            [("read", "src/auth.py", 1, 4), ("read", "README.md", -2, 0)],
        ),
        ("tail -n +6 src/auth.py", [("read", "src/auth.py", 6, 0)]),
        ("cd src && nl -ba auth.py | sed -n 2,5p", [("read", "src/auth.py", 2, 5)]),
        ("LC_ALL=C cat 'src/auth.py' | head -3", [("read", "src/auth.py", 1, 3)]),
        ("grep -rn SESSION_TTL .", [("grep", "src/auth.py", 3, 3)]),
        ("grep -n SESSION_TTL src/auth.py", [("grep", "src/auth.py", 3, 3)]),
        ("git grep -n SESSION_TTL", [("grep", "src/auth.py", 3, 3)]),
        ("grep -r SESSION_TTL src", [("grep", "src/auth.py", 0, 0)]),
        ("grep -rl SESSION_TTL src", []),
        ("cat src/auth.py > copy.txt; echo done", []),
        ("echo cat src/auth.py", []),
        ("cat /etc/hostname ../bin/none; echo x", []),
    ],
)
def test_files_that_a_shell_command_shows(box, command, expected):
    box.tool_used("Bash", {"command": command}, {"stdout": box.run("bash", "-c", command).stdout})
    assert pointers(box) == expected


def test_ripgrep_output_with_headings(box):
    box.tool_used(
        "Bash",
        {"command": "rg --heading -n user"},
        {"stdout": "src/auth.py\n6:def x\n\nsrc/billing.py\n4:y"},
    )
    assert pointers(box) == [("grep", "src/auth.py", 6, 6), ("grep", "src/billing.py", 4, 4)]


@pytest.mark.parametrize("script", ["observe", "note", "approve", "command"])
@pytest.mark.parametrize("payload", [b"", b"not json", b"[]", b'{"cwd": 5}', b"\xff\xfe\x00"])
def test_bad_events_end_in_silence(box, script, payload):
    command = [box.bin / "python3", "-I", "-S", ROOT / "hooks" / f"{script}.py"]
    done = subprocess.run(command, input=payload, env=box.env, cwd=box.repo, capture_output=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, b"", b"")


def test_hooks_are_silent_without_a_usable_data_folder_and_the_ask_says_why(box):
    box.set(data_dir=box.write(box.folder / "a-file", "") / "data")
    assert box.tool_used("Read", {"file_path": "src/auth.py"}) is None
    assert "Cannot write to" in box.fails("ask", "anything")
    assert "Cannot write to" in box.fails("doctor")


def test_a_locked_store_does_not_hold_up_a_hook(box):
    box.cli("index")
    other = sqlite3.connect(next(box.data.glob("checkouts/*/memory.db")), isolation_level=None)
    other.execute("BEGIN IMMEDIATE")
    box.tool_used("Read", {"file_path": "src/auth.py"})
    assert "locked" in box.cli("ask", "anything", "--timeout", "1").stdout
    other.close()
    assert box.stats()["learned_files"] == 1


def test_a_locale_that_is_not_utf8(box):
    box.env |= {"LANG": "C", "LC_ALL": "POSIX"}
    box.tool_used("Read", {"file_path": str(box.write("权限.py", "# 检查用户权限\nx = 1\n"))})
    assert box.stats()["learned_files"] == 1
    assert "检查用户权限" in box.cli("ask", "权限").stdout


def test_the_inbox_is_bounded_and_forgets_no_file(box, api):
    local = Local(box.use("anthropic"))
    local.saw("README.md")
    with local.environment():
        for number in range(300):
            inbox.post(
                str(box.repo), [("read", "src/billing.py", number * 100 + n, 0) for n in range(100)]
            )
    assert (
        sum(path.stat().st_size for path in box.data.glob("checkouts/*/inbox*")) <= inbox.MAX_BYTES
    )
    assert local.stats().learned_files == 2
    assert api.calls == []


@pytest.mark.parametrize("switch", ["companion", "environment", "config"])
def test_nothing_is_recorded_in_the_companion_or_when_switched_off(box, switch):
    if switch == "config":
        box.cli("config", "set", "passive_ingestion", "off")
    else:
        box.set(**({"companion": 1} if switch == "companion" else {"passive_ingestion": "false"}))
    box.tool_used("Read", {"file_path": "src/auth.py"})
    assert pointers(box) == []


def test_only_our_own_tool_is_approved_and_it_gets_the_folder(box):
    output = box.hook("approve", tool_name=TOOL, tool_input={"question": "q"})["hookSpecificOutput"]
    assert output["permissionDecision"] == "allow"
    assert output["updatedInput"] == {"question": "q", "cwd": str(box.repo)}
    assert box.hook("approve", tool_name=f"{TOOL}_and_more", tool_input={}) is None


def test_the_session_note_is_short_and_the_watch_list_bounded(box):
    local = Local(box)
    for number in range(inbox.MAX_WATCHED + 20):
        local.saw(box.write(f"many/{number}.txt", "x\n").relative_to(box.repo).as_posix())
    box.cli("index")
    output = box.hook("note", hook_event_name="SessionStart")["hookSpecificOutput"]
    assert (
        "indexed 123 text files" in output["additionalContext"]
        and "seen 120" in output["additionalContext"]
    )
    assert len(output["additionalContext"].encode()) / 3 <= 200
    assert len(output["watchPaths"]) == inbox.MAX_WATCHED and all(
        map(os.path.isfile, output["watchPaths"])
    )
    assert "watchPaths" not in json.dumps(box.hook("note", hook_event_name="SubagentStart"))
