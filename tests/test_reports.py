"""Reports of Explore and Plan subagents become notes."""

import json

import pytest

from live_memory.answer.reports import take
from tests.conftest import AUTH
from tests.support.agent import session
from tests.support.api import Say
from tests.support.billing import text_of
from tests.support.local import Local
from tests.support.sandbox import wait_for

TASK = "Find where a password is checked."
REPORT = "A quokka guards it: `check_password` in src/auth.py:6-8."
TOKEN = "ghp_" + "a1B2c3" * 6


def launched(box, kind="Explore"):
    given = {"prompt": TASK, "subagent_type": kind}
    response = {"status": "async_launched", "agentId": "a1"}
    event = {"tool_name": "Agent", "tool_input": given, "tool_response": response}
    assert box.hook("PostToolUse", **event) is None


def stopped(box, report=REPORT, kind="Explore"):
    event = {"agent_id": "a1", "agent_type": kind, "last_assistant_message": report}
    assert box.hook("SubagentStop", **event) is None


def reports(box):
    """Once the hook's process, which may outlast the hook, has ended."""
    pattern = f"hook_jobs.*{box.folder}"
    wait_for(lambda: box.run("pgrep", "-f", pattern, check=False).returncode == 1, seconds=120)
    return [note for note in Local(box).notes() if note.kind == "report"]


@pytest.mark.parametrize("in_background", [False, True])
def test_the_real_clients_explore_leaves_one_note(box, api, in_background):
    box.use("auto").install_plugin()
    task = {"description": "Look", "prompt": TASK, "subagent_type": "Explore"}
    main = session([("Agent", task | {"run_in_background": in_background})])

    def script(call):
        if TASK not in text_of(call.body["messages"][0]):
            return main(call)
        if call.tool_results:
            return Say(f"`check_password` is at {box.repo}/src/auth.py:6. Key: {TOKEN}")
        return Say(tools=[("Read", {"file_path": str(box.repo / "src/auth.py")})])

    api.script = script
    box.claude("-p", "Go")
    (note,) = reports(box)
    assert note.question == TASK
    assert note.text == "`check_password` is at src/auth.py:6. Key: [masked]"
    assert note.current and note.sources == ["src/auth.py:6"]
    assert TOKEN.encode() not in box.stored_bytes()


def test_a_report_is_a_lead_for_the_own_account_only_and_goes_out_of_date(box, api):
    launched(box)
    stopped(box)
    assert [note.text for note in reports(box)] == [REPORT]

    local = Local(box.use("openai"))
    api.say("It is the quokka (src/auth.py:6).", "Fine.")
    assert f"A lead, not a proof. Task: {TASK}" in local.prompt("Where is a password checked?")

    box.set(base_url="http://models.invalid/v1")
    box.env["HTTP_PROXY"] = api.url
    assert "quokka" not in local.prompt("Where is a password checked?"), "nor in an answer"
    assert "a lead that was not checked" in " ".join(box.cli("notes").stdout.split())

    box.write("src/auth.py", AUTH.replace("user.digest", "user.hash"))
    assert not reports(box)[0].current


def test_a_report_that_is_handed_back_through_a_tool_is_kept(box):
    launched(box, "Plan")
    event = {"tool_name": "SubagentHandback", "tool_input": {"message": REPORT}}
    box.hook("PostToolUse", agent_id="a1", agent_type="Plan", **event)
    reports(box)
    stopped(box, "Handed back, see src/auth.py:3.", "Plan")
    assert [note.text for note in reports(box)] == [REPORT]


@pytest.mark.parametrize("case", ["refused read", "changed since", "no code", "kind", "off"])
def test_a_report_is_dropped(box, case):
    box.write(".env", "A=1\n")
    read = ".env" if case == "refused read" else "src/auth.py"
    box.tool_used("Read", {"file_path": read}, agent_id="a1", agent_type="Explore")
    if case == "changed since":
        box.write("src/auth.py", AUTH.replace("user.digest", "user.hash"))
    if case == "off":
        box.write(box.data / "config.json", json.dumps({"passive_ingestion": False}))

    kind = "general-purpose" if case == "kind" else "Explore"
    launched(box, kind)
    stopped(box, "A quokka, in ghost.py:3." if case == "no code" else REPORT, kind)
    assert reports(box) == []
    assert b"quokka" not in box.stored_bytes()


def test_a_report_starts_when_its_subagent_does_and_not_at_its_first_read(box):
    box.hook("SubagentStart", agent_id="a1", agent_type="Explore")
    box.write("src/auth.py", AUTH.replace("user.digest", "user.hash"))
    box.tool_used("Read", {"file_path": "README.md"}, agent_id="a1", agent_type="Explore")
    assert not is_kept(box)


def test_of_a_subagent_that_ran_a_program_only_the_places_stay(box):
    box.write("show.py", "print('quokka')\n")
    ran(box, "python3 show.py")
    assert not is_kept(box) and b"A quokka" not in box.stored_bytes()
    places = Local(box).trail_places(TASK)
    assert [f"{place.path}:{place.span}" for place in places] == ["src/auth.py:6-8"]


def test_a_report_with_no_citation_rests_on_the_files_that_it_names(box):
    launched(box)
    stopped(box, "It is checked in src/auth.py, around line 6.")
    assert [(note.sources, note.current) for note in reports(box)] == [(["src/auth.py:1-12"], True)]


def test_a_report_goes_with_a_file_that_its_subagent_read(box):
    box.tool_used("Read", {"file_path": "README.md"}, agent_id="a1", agent_type="Explore")
    launched(box)
    stopped(box)
    assert len(reports(box)) == 1
    box.write(".livememoryignore", "README.md\n")
    assert reports(box) == []


@pytest.fixture
def guarded(box):
    box.write(".gitignore", "private/\nnode_modules/\n")
    box.write("private/plan.json", '{"buy": "quokka"}\n')
    box.write("private/my plan.txt", "quokka\n")
    box.write("node_modules/pad/index.js", "pad\n")
    box.write("package.json", "{}\n")
    box.write("conf/secrets.yml", "buy: quokka\n")
    box.commit()
    return box


@pytest.mark.parametrize(
    "place",
    ["private/plan.json:1", "`private/my plan.txt`", "secrets.yml#L1", "ROOT/private/plan.json"],
)
def test_a_report_that_points_to_a_refused_file_is_dropped(guarded, place):
    launched(guarded)
    stopped(guarded, f"{REPORT} See also {place.replace('ROOT', str(guarded.repo))}.")
    assert reports(guarded) == []
    assert b"quokka" not in guarded.stored_bytes()


def test_a_report_may_name_an_ignored_folder(guarded):
    launched(guarded)
    stopped(guarded, f"{REPORT} I passed over node_modules/.")
    assert len(reports(guarded)) == 1


def ran(box, command):
    """As Claude Code tells of it, which is by another event if the command failed."""
    done = box.run("bash", "-c", command, check=False)
    event = {"tool_name": "Bash", "tool_input": {"command": command}, "agent_id": "a1"}
    if done.returncode:
        error = f"Exit code {done.returncode}\n{done.stdout}"
        box.hook("PostToolUseFailure", error=error, **event)
    else:
        response = {"stdout": done.stdout}
        box.hook("PostToolUse", tool_response=response, **event)


def is_kept(box):
    with Local(box).state() as state:
        take(state.store, state.disk, "a1", TASK, REPORT)
        return bool(state.store.notes.all())


@pytest.mark.parametrize(
    "command",
    [
        "cut -d: -f2 private/plan.json",
        "cd private && awk '{print $1}' 'my plan.txt'",
        "jq . private/*.json",
        "sort < conf/secret?.yml",
        "find private -name '*.json' | xargs cat",
        "find . -name 'plan.*' -exec cat {} +",
        "find . -name 'plan.*' | xargs grep buy",
        'for f in $(find private -name "*.json"); do cat "$f"; done',
        'echo "$(cat private/plan.json)"',
        "git diff --no-index /dev/null private/plan.json",
        "diff -rN src private",
        "git show HEAD:conf/secrets.yml",
        "git log -p",
        "grep -rh buy .",
        "python3 - <<END\nprint(open('private/plan.json').read())\nEND",
    ],
)
def test_a_report_is_dropped_if_a_command_may_have_shown_a_refused_file(guarded, command):
    ran(guarded, command)
    assert not is_kept(guarded)


def test_ordinary_exploring_keeps_the_report(guarded):
    for command in (
        "ls -la . private node_modules; wc -l src/*.py",
        "find . -name '*.js' -not -path './node_modules/*' | grep -v private | head",
        "find src -name '*.py' | xargs wc -l",
        "find src -name '*.py' | xargs grep -n password",
        "grep -rn 'password$' --exclude-dir node_modules . || echo none",
        "grep -rl password src",
        "git log --oneline -- src | head -3; git status",
        "awk '{print $1}' src/auth.py; jq . package.json",
    ):
        ran(guarded, command)
    assert is_kept(guarded)

    guarded.write(".livememoryignore", "package.json\n")
    assert reports(guarded) == []


def test_the_real_client_tells_of_a_subagents_command_that_failed(guarded, api):
    guarded.use("auto").install_plugin()
    main = session([("Agent", {"description": "Look", "prompt": TASK, "subagent_type": "Explore"})])
    command = "git diff --no-index package.json private/plan.json"
    shown = []

    def script(call):
        if TASK not in text_of(call.body["messages"][0]):
            return main(call)
        shown.extend(call.tool_results)
        return Say(REPORT) if shown else Say(tools=[("Bash", {"command": command})])

    api.script = script
    guarded.claude("-p", "Go", "--allowedTools", "Bash(git diff:*)")
    assert "quokka" in shown[0]
    assert reports(guarded) == []
