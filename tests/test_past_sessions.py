"""`learn` and `audit`, on transcripts that the real client wrote and on damaged ones."""

import json
import os
import pty
import re
import subprocess
import termios
import time
import tracemalloc
import uuid
from datetime import UTC, datetime

import pytest

from live_memory.core import settings
from live_memory.memory import trails
from live_memory.transcripts import sessions
from live_memory.usage import audit
from tests.support.agent import companion_calls, run_client, session
from tests.support.api import Say
from tests.support.billing import equivalents, text_of
from tests.support.code import functions
from tests.support.sandbox import CLAUDE, TOOL

MODEL = "claude-sonnet-4-5"
DAY = 24 * 3600
PROMPT = "Make the nightly invoice export resumable"


def audited(box, *options):
    return json.loads(box.cli("audit", "--json", *options).stdout)


def suggested(local, prompt):
    return set(local.trail_shares(prompt))


class Transcript:
    """Writes rows as the client does, for cases that it cannot be made to produce here."""

    def __init__(self, path, cwd, at=None):
        path.parent.mkdir(parents=True, exist_ok=True)
        self.path, self.cwd, self.at = path, str(cwd), at or time.time() - DAY

    def add(self, **row):
        self.at += 1
        stamp = datetime.fromtimestamp(self.at, UTC).isoformat()
        about = {"cwd": self.cwd, "sessionId": self.path.stem, "timestamp": stamp}
        return self.raw(json.dumps(about | row).encode())

    def raw(self, line):
        with self.path.open("ab") as file:
            file.write(line + b"\n")
        return self

    def prompt(self, text=PROMPT):
        return self.add(type="user", message={"content": text})

    def reply(self, tool="", result="", *, id="", model=MODEL, read=0, write=0, **given):
        call = {"type": "tool_use", "id": uuid.uuid4().hex, "name": tool, "input": given}
        usage = {"cache_read_input_tokens": read, "cache_creation_input_tokens": write}
        message = {"id": id or uuid.uuid4().hex, "model": model, "usage": usage}
        self.add(type="assistant", message=message | {"content": [call] if tool else []})
        block = {"type": "tool_result", "tool_use_id": call["id"], "content": result}
        return self.add(type="user", message={"content": [block]}) if tool else self


@pytest.fixture
def kept(box):
    """Starts a transcript where the client keeps those of a folder."""

    def start(cwd=box.repo, **options):
        folder = box.home / ".claude" / "projects" / re.sub("[^A-Za-z0-9]", "-", str(cwd))
        return Transcript(folder / f"{uuid.uuid4()}.jsonl", cwd, **options)

    return start


def test_the_clients_own_transcripts_with_a_subagent_a_compaction_a_resume_and_a_fork(local, api):
    box = local.box
    for name in ("alpha", "beta", "gamma", "delta"):
        box.write(f"{name}.py", functions(name, 2))
    box.commit()
    box.subscribe()

    def read(name):
        return Say(tools=[("Read", {"file_path": str(box.repo / name)})])

    def client(prompt, turns, *options):
        api.say(*turns, "Done.")
        common = ("--model", MODEL, "--permission-mode", "acceptEdits", "--allowedTools", "Bash")
        box.claude("-p", prompt, *options, *common)

    explore = {"description": "Look", "prompt": "SUBTASK", "subagent_type": "Explore"}
    edit = {"file_path": str(box.repo / "alpha.py"), "old_string": "alpha_0", "new_string": "first"}
    first = [
        read("alpha.py"),
        Say(tools=[("Agent", explore | {"run_in_background": False})]),
        read("beta.py"),
        "It is in beta.py.",
        Say(tools=[("Edit", edit)]),
        Say(tools=[("Bash", {"command": "touch built"})]),
    ]
    first_id = str(uuid.uuid4())
    client(PROMPT, first, "--session-id", first_id)
    before_summary = len(api.calls)
    client("/compact", ["<summary>So far, so good.</summary>"], "--resume", first_id)
    del api.calls[before_summary:]  # no transcript row has the summary's usage
    shell = Say(tools=[("Bash", {"command": "cd src && cat auth.py | head"})])
    client("Translate the welcome banner", [read("gamma.py"), shell], "--resume", first_id)
    fork = [read("delta.py"), read("alpha.py")]
    client("Speed up thumbnail rendering", fork, "--resume", first_id, "--fork-session")

    of_subagent = [call for call in api.calls if "SUBTASK" in text_of(call.body["messages"][0])]
    of_agent = [call for call in api.calls if call not in of_subagent]
    found = audited(box)
    assert (found["sessions"], found["requests"]) == (2, len(of_agent)) == (2, 11)
    assert found["cost_usd"] == pytest.approx(sonnet_price(of_agent))
    assert found["explore_and_plan"]["cost_usd"] == pytest.approx(sonnet_price(of_subagent))
    on_haiku = found["estimated_explore_and_plan_on_haiku"]
    assert 0 < on_haiku["cost_usd"] < found["explore_and_plan"]["cost_usd"] / 2
    parts = [found[part]["requests"] for part in ("exploring", "editing", "commands", "rest")]
    assert parts == [6, 1, 1, 3] and found["skipped"]["damaged"] == 0
    assert found["reread_files"] == [{"path": "alpha.py", "reads": 2, "sessions": 2}]

    screen = box.cli("audit").stdout
    assert "this is no charge" in screen and "Asked in 0 of 3 prompts" in screen
    assert max(map(len, screen.splitlines())) <= 70 and len(screen.splitlines()) <= 36

    calls = len(api.calls)
    assert "learned where 3 prompts led" in box.cli("learn").stdout
    assert suggested(local, "The nightly invoice export hangs") == {"alpha.py", "beta.py"}
    assert "gamma.py" in suggested(local, "Fix the welcome banner translation")
    assert suggested(local, "Thumbnail rendering speed") == {"alpha.py", "delta.py"}
    assert "nothing new" in box.cli("learn").stdout and len(api.calls) == calls


def test_after_learn_an_ask_gets_what_past_work_needed_beside_the_open_file(box, api):
    for name in ("alpha", "beta"):
        box.write(f"{name}.py", functions(name, 2))
    box.commit()
    box.use("anthropic").subscribe()
    alpha, beta = (
        ("Read", {"file_path": str(box.repo / name)}) for name in ("alpha.py", "beta.py")
    )
    api.say(Say(tools=[alpha]), Say(tools=[beta]), "Done.")
    box.claude("-p", PROMPT)  # before the plugin was there

    def sent_with_an_ask():
        api.calls.clear()
        api.script = session([alpha, (TOOL, {"question": "Is any password hashed twice?"})])
        run_client(box, CLAUDE, "Tidy up some old helpers")
        return companion_calls(api)[0].text

    assert "def beta_0" not in sent_with_an_ask()
    box.cli("learn")
    assert "def beta_0" in sent_with_an_ask()


def sonnet_price(calls):
    output = sum(call.usage["output_tokens"] for call in calls)
    return (3 * sum(equivalents(call.usage) for call in calls) + 15 * output) / 1e6


def test_the_plugins_own_asks_text_and_spending_are_shown(box, api):
    box.use("anthropic")
    box.set(model="claude-haiku-4-5")
    box.subscribe()
    api.script = session([(TOOL, {"question": "Where is a password checked?"})])
    run_client(box, CLAUDE, "Where is a password checked?", "--model", MODEL)

    plugin, stats = audited(box)["plugin"], box.stats()
    assert (plugin["prompts_that_asked"], plugin["prompts_that_explored"]) == (1, 1)
    assert plugin["own_calls"]["cost_usd"] == stats["provider_usage"]["cost_usd"] > 0
    added = stats["token_usage"]["total"]["estimated_output_tokens"]
    assert plugin["estimated_context_tokens"] == pytest.approx(added, abs=5)
    assert plugin["estimated_context"]["cost_usd"] > 0


def test_a_repeated_message_counts_once_with_its_largest_figures(box, kept):
    for read in (0, 100_000, 0):
        kept().prompt().reply(id="same", read=read)
    found = audited(box)
    assert (found["sessions"], found["requests"]) == (3, 1)
    assert found["cost_usd"] == pytest.approx(0.03)


def test_a_damaged_line_costs_only_itself(local, kept):
    transcript = kept().prompt().raw(b'{"type": "assistant", "mess').raw(b"\xff\0\0").raw(b"[1]")
    transcript.add(type="assistant", message=None).add(type="new-in-this-release")
    transcript.reply(read="many").raw(b"x" * 40_000_000)
    transcript.reply("Read", "half a character: \ud83d", file_path="src/auth.py")

    found = audited(local.box)
    assert (found["requests"], found["skipped"]["damaged"], found["skipped"]["unknown"]) == (
        1,
        6,
        1,
    )
    assert "damaged lines: 6" in local.box.cli("learn").stdout
    assert suggested(local, PROMPT) == {"src/auth.py"}


def test_memory_does_not_grow_with_a_transcript(tmp_path):
    def peak(requests):
        transcript = Transcript(tmp_path / str(requests) / "a.jsonl", "/shop")
        for number in range(requests):
            transcript.reply("Read", "x" * 2000, file_path=f"{number}.py")
        found = sessions.find(str(tmp_path), str(transcript.path.parent))
        tracemalloc.start()
        assert audit.audit(found, ()).requests == requests
        size = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return size

    peak(1000)  # the prices are loaded, and most of Python's own caches fill
    assert peak(2000) < peak(100) + 50_000


def test_only_this_repositorys_sessions_count_wherever_in_it_they_started(local, kept):
    box = local.box
    box.git("worktree", "add", "-q", box.folder / "tree")
    box.write("vendor/other/README.md", "Another repository")
    box.git("init", "-q", "vendor/other")
    ours = {
        box.repo / "src": "auth.py",
        box.folder / "tree": str(box.folder / "tree" / "src" / "billing.py"),
        box.repo / ".claude" / "worktrees" / "removed": "README.md",
    }
    for minutes, (cwd, name) in enumerate(ours.items()):
        kept(cwd, at=time.time() - 120 * minutes).prompt().reply("Read", file_path=name)
    for cwd in (f"{box.repo}-old", f"{box.repo}-src", box.repo / "vendor" / "other"):
        kept(cwd).prompt().reply("Read", file_path="README.md")

    assert audited(box)["sessions"] == 3
    box.cli("learn")
    assert suggested(local, PROMPT) == {"src/auth.py", "src/billing.py", "README.md"}


def test_a_folder_from_a_windows_machine(local):
    folder = local.box.folder / "copied"
    transcript = Transcript(folder / "a.jsonl", r"C:\Users\dev\shop").prompt()
    transcript.reply("Read", file_path=r"c:\users\dev\shop\src\auth.py")
    transcript.reply("Read", file_path=r"C:\Users\dev\README.md")
    transcript.cwd += r"\src"
    transcript.reply("PowerShell", command="Get-Content billing.py")

    local.box.cli("learn", "--from", folder)
    assert suggested(local, PROMPT) == {"src/auth.py", "src/billing.py"}
    assert audited(local.box, "--from", folder)["exploring"]["requests"] == 3
    assert "No Claude Code session" in local.box.cli("audit").stdout
    assert "nowhere is none" in local.box.fails("learn", "--from", "nowhere")


def test_learning_keeps_real_dates_masked_terms_and_allowed_files_only(local, kept):
    box = local.box
    box.write(".env", "A=1\n")
    then = time.time() - 20 * DAY
    transcript = kept(at=then).prompt("Rotate the zanzibar webhook, password = 'Xq7vLp92mZk4Tr'")
    transcript.prompt("<task-notification>Kilimanjaro has finished its work</task-notification>")
    for name in (".env", "src/auth.py") * 2:
        transcript.reply("Read", "Serengeti", file_path=name)

    box.cli("learn")
    with local.state() as state:
        (trail,) = state.store.trails.walked()
        assert [step.path for step in state.store.trails.steps(trail.id)] == ["src/auth.py"]
    assert trail.at == pytest.approx(then, abs=2) and "zanzibar" in trail.words
    assert not re.search(rb"xq7|the zanzibar|kilimanjaro|serengeti", box.stored_bytes().lower())
    assert [file["path"] for file in audited(box)["reread_files"]] == ["src/auth.py"]


def test_a_prompt_that_the_hooks_saw_is_not_learned_again(local, kept):
    kept(at=time.time()).prompt().reply("Read", file_path="src/auth.py")
    with local.state() as state:
        trails.record_prompt(state.store.trails, settings.load(), "one", PROMPT, time.time())
    local.saw("src/auth.py", session="one")
    assert "nothing new" in local.box.cli("learn").stdout


def test_a_lost_cache_costs_the_difference_but_a_compaction_is_none(box, kept):
    transcript = kept().prompt().reply(write=100_000).reply(read=100_000, write=1000)
    transcript.reply(read=1000, write=105_000)
    transcript.add(type="system", subtype="compact_boundary").reply(write=20_000)
    lost = audited(box)["estimated_lost_caches"]
    assert (lost["requests"], lost["cost_usd"]) == (1, pytest.approx(0.1 * (3.75 - 0.3)))


def test_the_ceiling_is_low_for_editing_and_high_for_exploring(box, kept):
    text = "x" * 40_000
    editing = kept().prompt().reply("Read", text, file_path="src/auth.py", write=20_000)
    editing.reply("Edit", file_path="src/auth.py", read=20_000, write=10_000).reply(read=30_000)
    assert audited(box)["estimated_ceiling"]["cost_usd"] == 0
    assert "little to gain" in box.cli("audit").stdout

    exploring = kept().prompt().reply("Grep", text, read=20_000)
    exploring.reply("Bash", command="ls src", read=20_000, write=10_000).reply(read=30_000)
    round_trip, written, carried = 20_000 * 0.3, 10_000 * 3.75, 10_000 * 0.3
    ceiling_usd = audited(box)["estimated_ceiling"]["cost_usd"]
    assert ceiling_usd == pytest.approx((round_trip + written + carried) / 1e6)
    screen = box.cli("audit").stdout
    assert "little to gain" not in screen and "compare" in screen


def test_unknown_prices_stay_unknown_and_names_stay_text(box, kept):
    name = "a\x1b[2J\u202eb.py"
    box.write(name, "A = 1\n")
    box.env["ANTHROPIC_API_KEY"] = "made-up"
    transcript = kept().prompt()
    for _ in range(2):
        transcript.reply("Read", file_path=name, model="a-model-of-my-own", read=1000)

    found = audited(box)
    assert found["cost_usd"] is None and found["exploring"]["cost_usd"] is None
    screen = box.cli("audit").stdout
    assert "(measured): unknown" in screen and "Ceiling: unknown" in screen
    assert r"a\x1b[2J\u202eb.py" in screen and "no charge" not in screen


def test_progress_is_shown_on_a_terminal_and_not_in_a_slash_command(box, kept):
    kept().prompt().reply("Read", file_path="src/auth.py", read=1000)
    screen, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (24, 80))
    command = [*box.launcher, "audit"]
    subprocess.run(command, cwd=box.repo, env=box.env, stdout=terminal, stderr=terminal, check=True)
    assert b"Reading" in os.read(screen, 4096)
    os.close(screen)
    os.close(terminal)

    shown = box.slash("audit") + box.slash("learn")
    assert "Ceiling" in shown and "learned where 1 prompt led" in shown and "Reading" not in shown
