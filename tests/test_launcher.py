"""The launcher: the handshake, the install, and the life of the server behind it."""

import os
import shutil
import signal
import subprocess
import sys

import pytest

from live_memory.boot import tool
from live_memory.boot.launcher.embedded import MAX_CRASHES
from tests.support.api import Say
from tests.support.sandbox import copy_plugin, is_running, wait_for


def fake_uv(box, install):
    """A uv whose `venv` links to this interpreter, and whose `pip install` is the given shell code."""
    python = f'#!/bin/sh\nexec "{sys.executable}" "$@"\n'
    box.write(box.folder / "python", python).chmod(0o755)
    script = f"""#!/bin/sh
case "$1" in
  venv) for last; do :; done; mkdir -p "$last/bin"; cp "{box.folder}/python" "$last/bin/python" ;;
  pip) echo $$ >> "{box.folder}/installs"; {install} ;;
esac
"""
    box.write(box.bin / "uv", script).chmod(0o755)
    box.set(python=None)


def installs(box):
    path = box.folder / "installs"
    return path.read_text().split() if path.exists() else []


def test_the_handshake_needs_nothing_installed_and_the_install_holds_no_pipe(box):
    fake_uv(box, "exec sleep 60")
    with box.mcp() as client:
        assert client.greeting["serverInfo"]["name"] == "live-memory"
        assert client.request("server/discover")["error"]["code"] == -32601
        assert client.request("tools/list")["tools"] == [tool.DEFINITION]
        assert "still installing" in client.ask("anything", timeout=0.5, error=True)
        (installer,) = wait_for(lambda: installs(box))
    assert is_running(installer), (
        "the install goes on after the session, which saw end of file all the same"
    )

    fake_uv(box, "true")
    os.killpg(os.getpgid(int(installer)), signal.SIGKILL)
    assert "check_password" in box.cli("ask", "password").stdout, (
        "an interrupted install is started afresh"
    )


def test_the_server_lists_the_same_tool_as_the_launcher(box):
    with box.mcp([*box.launcher, "serve"]) as client:
        assert client.request("tools/list")["tools"] == [tool.DEFINITION]
        assert "check_password" in client.ask("password")


def test_concurrent_first_runs_install_once(box):
    fake_uv(box, "sleep 1")
    command = [*box.launcher, "--version"]
    runs = [
        subprocess.Popen(command, env=box.env, cwd=box.repo, stdout=subprocess.DEVNULL)
        for _ in range(4)
    ]
    assert [run.wait() for run in runs] == [0] * 4
    assert len(installs(box)) == 1


def test_a_failed_install_is_explained_everywhere(box):
    fake_uv(box, "echo 'the mirror is down' >&2; exit 1")
    with box.mcp() as client:
        texts = [client.ask("anything", error=True), box.fails("stats"), box.slash("stats")]
    assert all("the mirror is down" in text and "Check the network" in text for text in texts)


@pytest.mark.skipif(
    any(map(os.path.exists, ["/usr/local/bin/uv", "/opt/homebrew/bin/uv"])),
    reason="uv is system-wide",
)
def test_a_system_with_neither_uv_nor_pip(box):
    for module in (
        "pip",
        "venv",
    ):  # the installer runs in the data folder, so these hide the real ones
        box.write(box.data / f"{module}.py", 'raise SystemExit("No such module")\n')
    box.env["PATH"] = str(box.bin)
    box.set(python=None)
    assert "neither uv nor pip" in (said := box.fails("stats")) and "python3-pip" in said


def test_an_update_gets_its_own_environment_and_the_open_session_goes_on(box):
    fake_uv(box, "true")
    box.plugin = copy_plugin(box.folder / "old")
    with box.mcp() as old:
        old.ask("password")
        box.plugin = copy_plugin(box.folder / "new")
        with (box.plugin / "server" / "requirements.txt").open("a") as pins:
            pins.write("# newer\n")
        assert box.stats()["questions"] == 1
        assert "check_password" in old.ask("password")
        older, newer = sorted(
            box.data.glob("envs/*/ready"), key=lambda path: path.parent.stat().st_mtime
        )
        assert "nothing to clean" in box.cli("clean").stdout

        os.kill(old.server_pid(), signal.SIGKILL)
        wait_for(lambda: not old.server_pid())
        shutil.rmtree(box.folder / "old")
        assert "Restart the session" in old.ask("password", error=True) + old.ask(
            "password", error=True
        )
    os.utime(older, (0, 0))
    box.cli("clean")
    assert list(box.data.glob("envs/*/ready")) == [newer]


def test_a_crashed_server_fails_its_calls_and_is_restarted_up_to_a_cap(box, api):
    box.use("openai")
    api.say(Say("Half", then="hang"))
    with box.mcp() as client:
        for crash in range(1, MAX_CRASHES + 1):
            call = client.start_ask("password")
            wait_for(lambda crash=crash: len(api.calls) == crash)
            os.kill(client.server_pid(), signal.SIGKILL)
            assert "stopped" in client.text(call, error=True)
        assert "not restarted" in client.ask("password", error=True)


def test_a_stuck_server_is_replaced(box):
    box.plugin = copy_plugin(box.folder / "plugin")
    relay = box.plugin / "server/live_memory/boot/launcher/embedded.py"
    relay.write_text(relay.read_text().replace("STUCK_S = 20", "STUCK_S = 0"))
    with box.mcp() as client:
        client.ask("password")
        os.kill(client.server_pid(), signal.SIGSTOP)
        assert "stopped" in client.ask("password", timeout=1, error=True)
        assert "check_password" in client.ask("password")


def test_an_idle_server_leaves_and_comes_back_unnoticed(box):
    box.plugin = copy_plugin(box.folder / "plugin")
    server = box.plugin / "server/live_memory/adapters/mcp_server.py"
    server.write_text(server.read_text().replace("IDLE_S = 30", "IDLE_S = 0.1"))
    with box.mcp() as client:
        for _ in range(2):
            assert "check_password" in client.ask("password")
            wait_for(lambda: not client.server_pid())


def test_the_index_builds_from_session_start_without_a_server(box):
    with box.mcp() as client:
        wait_for(lambda: list(box.data.glob("checkouts/*/coverage")))
        assert client.server_pid() is None
    assert box.stats()["indexed_files"] == 3


def test_bad_input_names_its_cause_and_loses_nothing(box):
    box.tool_used("Read", {"file_path": "src/auth.py"})
    with box.mcp() as client:
        client.process.stdin.write(b"not json\n[]\n")
        for arguments, cause in [
            ({"question": "  "}, "empty"),
            ({"question": 5}, "empty"),
            ({"question": "x" * 1_000_000}, "too long"),
            ({"cwd": "src"}, "absolute"),
            ({"cwd": "/no/such/folder"}, "does not exist"),
            ({"cwd": 7}, "absolute"),
            ({"timeout": "soon"}, "timeout must be"),
            ({"timeout": -1}, "timeout must be"),
            ({"max_answer_tokens": 0}, "max_answer_tokens must be"),
        ]:
            assert cause in client.ask(**{"question": "password", "error": True} | arguments)
        box.write(box.data / "config.json", '{"compaction_threshold": 7}')
        assert "compaction_threshold" in client.ask("password", error=True)
        box.cli("config", "unset", "compaction_threshold")
        assert "check_password" in client.ask("password \ud800")
    stats = box.stats()
    assert (stats["learned_files"], stats["questions"]) == (1, 1)
    assert stats["token_usage"]["by_tool"]["ask_live_memory"]["errors"] == 7


def test_inside_the_companion_nothing_is_offered_or_started(box):
    box.set(companion=1)
    with box.mcp() as client:
        assert client.request("tools/list")["tools"] == []
        assert "error" in client.wait(client.start_ask("password"))
    assert not box.data.exists()
