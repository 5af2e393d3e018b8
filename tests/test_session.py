"""The `session` provider, through the mod in the real client. Only the model is scripted."""

import contextlib
import json
import re
import subprocess
import threading

import pytest

from live_memory.boot import tool
from live_memory.boot.launcher import bridge
from tests.run import OLD_CLAUDE
from tests.support.agent import agent_calls, companion_calls, routes, run_client, session
from tests.support.api import Fail, Say
from tests.support.billing import text_of
from tests.support.code import functions
from tests.support.local import Local
from tests.support.sandbox import CLAUDE, PERSONAL_LOGIN, TOOL, copy_plugin, wait_for

ASK = (TOOL, {"question": "Where is a password checked?"})
ASK_ANOTHER = (TOOL, {"question": "What compares a password at login?"})
CITED = "`check_password` does it (src/auth.py:6-8)."


@pytest.fixture
def subscriber(box):
    """Nothing is configured, and no `claude` is on PATH."""
    box.subscribe()
    box.set(provider=None)
    return box


def replies(api):
    return agent_calls(api)[-1].tool_results


def shown(events):
    """The lines on the user's screen, from the mod or from a hook."""
    lines = []
    for event in events:
        if event.get("subtype") == "ui_log":
            lines.append(event["text"])
        elif event.get("subtype") == "informational":
            lines += event["content"].partition(" says: ")[2].splitlines()
    return lines


@contextlib.contextmanager
def conversation(box, client):
    """Gives a function that sends the client a message. The end waits for it to finish."""
    streamed = ("--input-format", "stream-json", "--output-format", "stream-json", "--verbose")
    command = [client, "-p", "--plugin-dir", box.plugin, *streamed]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.DEVNULL, "text": True}
    with subprocess.Popen(command, cwd=box.repo, env=box.env, **pipes) as process:
        yield lambda message: print(json.dumps(message), file=process.stdin, flush=True)


def prompt(text):
    return {"type": "user", "message": {"role": "user", "content": text}}


def edit_plugin(box, path, old, new):
    if box.plugin.parent != box.folder:
        box.plugin = copy_plugin(box.folder / "plugin")
    source = (box.plugin / path).read_text()
    assert old in source
    (box.plugin / path).write_text(source.replace(old, new))


def test_the_session_runs_a_tool_loop_and_counts_it_with_no_claude_on_path(subscriber, api):
    def companion(call):
        if call.closing:
            return Say(CITED)
        return Say(tools=[("read_lines", {"path": "src/billing.py"})])

    api.script = session([ASK], companion)
    events = run_client(subscriber, CLAUDE)

    assert "8|    return user.digest == hash_password(candidate)" in replies(api)[0]
    asked = companion_calls(api)
    assert {call.credential for call in asked} == {PERSONAL_LOGIN}
    assert "7|    return amount * 1.2" in asked[1].tool_results[0]
    assert not any(asked[-1].closing in result for result in asked[-1].tool_results)

    written = sum(call.usage["output_tokens"] for call in asked)
    assert events[-1]["modelUsage"][asked[0].body["model"]]["outputTokens"] == written
    stats = subscriber.stats()
    assert stats["last_provider"] == "session"
    assert stats["provider_usage"]["by_purpose"]["answers"]["output_tokens"] == written


@pytest.mark.parametrize(
    ("client", "settings", "route", "lines"),
    [
        (CLAUDE, {}, "session", 1),
        (CLAUDE, {"disableAllHooks": True}, "claude-code", 0),
        (OLD_CLAUDE, {}, "claude-code", 1),
    ],
    ids=["mod", "hooks-off", "old-client"],
)
def test_every_client_answers_and_shows_its_agent_one_tool(
    subscriber, api, client, settings, route, lines
):
    subscriber.add_claude()
    subscriber.write(subscriber.home / ".claude/settings.json", json.dumps(settings))
    api.script = session([ASK], lambda call: Say(CITED))
    events = run_client(subscriber, client, "Go", "--allowedTools", TOOL)

    assert routes(api) == [route] and replies(api)[0].startswith(CITED)
    for call in agent_calls(api):
        assert [name for name in call.tool_names if "live-memory" in name] == [TOOL]
        assert f"__{bridge.NAME}" not in json.dumps(call.body)
        assert "place cited" not in call.text
    assert all(line.endswith("at list prices") for line in shown(events))
    assert [line.split(" · ")[0] for line in shown(events)] == ["1 place cited"] * lines


@pytest.mark.parametrize(
    ("client", "is_offered"),
    [
        ({"name": "claude-code", "version": "2.1.353"}, True),
        ({"name": "claude-code", "version": "2.2.0-dev.1"}, True),
        ({"name": "claude-code", "version": "2.1.352"}, False),
        ({"name": "claude-code", "version": "2.1.99"}, False),
        ({"name": "claude-code", "version": "next"}, False),
        ({"name": "another-client", "version": "9.0.0"}, False),
        (None, False),
    ],
)
def test_the_mods_tool_is_offered_only_to_clients_that_hide_it(box, client, is_offered):
    with box.mcp() as connection:
        connection.request("initialize", clientInfo=client)
        tools = connection.request("tools/list")["tools"]
    assert tools[0] == tool.DEFINITION
    assert (bridge.DEFINITION in tools) == is_offered


def test_a_sign_in_given_by_a_flag_pays_and_is_not_swapped_when_the_mod_fails(subscriber, api):
    subscriber.add_claude()
    flag = ("--settings", '{"apiKeyHelper": "echo made-up-company-key"}')
    api.script = session([ASK])
    (line,) = shown(run_client(subscriber, CLAUDE, "Go", *flag))
    assert "$" in line and "at list prices" not in line, "it is billed for each token"

    edit_plugin(subscriber, "hooks/mod.js", "$.model.stream(request,", "request.gone(")
    run_client(subscriber, CLAUDE, "Go", *flag)
    assert "stopped relaying" in replies(api)[0]
    assert [call.credential for call in companion_calls(api)] == ["made-up-company-key"]


def test_asks_run_at_once_also_from_a_subagent(subscriber, api):
    both = threading.Barrier(2, timeout=50)
    task = {
        "description": "Look",
        "prompt": "SUBAGENT task",
        "subagent_type": "general-purpose",
        "run_in_background": False,
    }
    subagent = session([(TOOL, {"question": "password of the subagent"})])

    def script(call):
        if call.from_companion:
            asker = call.text.rpartition("password of the ")[2].split()[0]
            if asker != "subagent":
                both.wait()
            return Say(f"For the {asker}.")
        if "SUBAGENT task" in text_of(call.body["messages"][0]):
            return subagent(call)
        if not call.tool_results:
            questions = [{"question": f"password of the {name}"} for name in ("first", "second")]
            return Say(tools=[(TOOL, question) for question in questions])
        return session([None, None, ("Agent", task)])(call)

    api.script = script
    run_client(subscriber, CLAUDE, "Go", "--permission-mode", "default")
    assert sorted(reply.split(".")[0] for reply in replies(api)[:2]) == [
        "For the first",
        "For the second",
    ]
    assert agent_calls(api)[-2].tool_results[0].startswith("For the subagent.")
    assert routes(api) == ["session"] * 3


def test_a_deadline_returns_the_text_so_far_and_stops_the_request(subscriber, api):
    turns = [Say("Warm."), Say("It is checked in", then="hang")]
    hurried = (TOOL, {"question": "password", "timeout": 5})
    api.script = session([ASK, hurried], lambda call: turns.pop(0))
    run_client(subscriber, CLAUDE)

    assert "partial" in replies(api)[1] and "It is checked in" in replies(api)[1]
    assert companion_calls(api)[1].dropped.wait(20)


def test_only_an_answer_that_ends_with_the_end_line_is_whole(subscriber, api):
    turns = [
        Say(CITED, stop="refusal"),
        Say(CITED, stop="model_context_window_exceeded"),
        Say(CITED, writes_end=False),
        Say(CITED),
    ]
    api.script = session([ASK] * len(turns), lambda call: turns.pop(0))
    run_client(subscriber, CLAUDE)

    assert all(CITED in reply and "[end]" not in reply for reply in replies(api))
    is_marked = [bool(re.search(r"\bcut\b", reply)) for reply in replies(api)]
    assert is_marked == [True, True, True, False], replies(api)
    assert turns == [], "a cut answer was kept, and given again"


@pytest.mark.parametrize(
    "settings",
    [
        {"subagentPromptCacheTtl": "1h"},
        {"env": {"ENABLE_PROMPT_CACHING_1H": "1"}},
        {"subagentPromptCacheTtl": "1h", "env": {"CLAUDE_CODE_SUBAGENT_PROMPT_CACHE_TTL": "5m"}},
    ],
)
def test_our_cost_is_the_clients_whichever_cache_it_gives_the_mod(subscriber, api, settings):
    subscriber.write(subscriber.home / ".claude/settings.json", json.dumps(settings))
    read = ("Read", {"file_path": str(subscriber.write("big.py", functions("step", 60)))})
    api.script = session([read, ASK], lambda call: Say(CITED))
    events = run_client(subscriber, CLAUDE)

    (call,) = companion_calls(api)
    assert call.usage["cache_creation_input_tokens"] > 0
    counted = events[-1]["modelUsage"][call.body["model"]]["costUSD"]
    assert subscriber.stats()["provider_usage"]["cost_usd"] == pytest.approx(counted, rel=0.001)


def test_an_interrupt_stops_the_request_and_the_next_ask_works(subscriber, api):
    turns = [Say("Wait", then="hang"), Say(CITED)]
    api.script = session([ASK, ASK], lambda call: turns.pop(0))
    interrupt = {"type": "control_request", "request_id": "1", "request": {"subtype": "interrupt"}}
    with conversation(subscriber, CLAUDE) as send:
        send(prompt("Go"))
        (hanging,) = wait_for(lambda: companion_calls(api), 60)
        send(interrupt)
        assert hanging.dropped.wait(20)
        send(prompt("Go"))
    assert replies(api)[-1].startswith(CITED)


@pytest.mark.parametrize(
    ("settings", "turn", "cause", "second"),
    [
        ({"availableModels": ["opus"]}, Say(CITED), "refused to call haiku", "refused to call"),
        ({}, Fail(429, kind="rate_limit_error"), "usage limit", "pause until"),
        ({}, Say("You've hit your weekly limit · resets 3pm (UTC)"), "usage limit", "pause until"),
        (
            {"env": {"ANTHROPIC_DEFAULT_HAIKU_MODEL": "claude-opus-5-5"}},
            Say(CITED),
            "costs more",
            "costs more",
        ),
    ],
    ids=["not-allowed", "http-429", "notice", "dearer"],
)
def test_a_refusal_is_told_once_and_never_worked_around(
    subscriber, api, settings, turn, cause, second
):
    subscriber.add_claude()
    subscriber.write(subscriber.home / ".claude/settings.json", json.dumps(settings))
    api.script = session([ASK, ASK], lambda call: turn)
    events = run_client(subscriber, CLAUDE)

    assert cause in replies(api)[0] and second in replies(api)[1]
    assert "def check_password" in replies(api)[0], "the evidence comes all the same"
    assert "claude-code" not in routes(api)
    assert sum(cause in line for line in shown(events)) == 1
    assert subscriber.stats()["ledger"]["answers"] == 0


@pytest.mark.parametrize(
    "breakage",
    [
        ("$.clock.after(0, () => serve($))", ""),
        ("complete($, step.id, step.request)", "return"),
    ],
    ids=["never-polls", "dies-with-a-request"],
)
def test_a_mod_that_stops_answering_is_waited_for_once(subscriber, api, breakage):
    subscriber.add_claude()
    edit_plugin(subscriber, "hooks/mod.js", *breakage)
    waited = "self.reply(identifier, {"
    tally = f"open({str(subscriber.folder / 'waits')!r}, 'a').write('x'); {waited}"
    edit_plugin(subscriber, "server/live_memory/boot/launcher/bridge.py", waited, tally)
    api.script = session([ASK, ASK_ANOTHER], lambda call: Say(CITED))
    run_client(subscriber, CLAUDE)

    assert [reply[: len(CITED)] for reply in replies(api)] == [CITED] * 2
    assert routes(api) == ["claude-code"] * 2
    assert (subscriber.folder / "waits").read_text() == "x"
    assert subscriber.stats()["last_provider"] == "claude-code"


def test_a_mod_that_stalls_is_tried_again_if_nothing_else_can_answer(subscriber, api):
    logged_out = """#!/bin/sh\necho '{"authMethod": "none"}'\n"""
    subscriber.write(subscriber.bin / "claude", logged_out).chmod(0o755)
    take = "if (step.request) complete($, step.id, step.request)"
    stall = "if (step.request && !nap) { nap = $.clock.after(3000, () => serve($)); return }"
    edit_plugin(subscriber, "hooks/mod.js", take, f"{stall}\n{take}")
    api.script = session([ASK, ASK_ANOTHER], lambda call: Say(CITED))
    run_client(subscriber, CLAUDE)

    assert [reply[: len(CITED)] for reply in replies(api)] == [CITED] * 2
    assert routes(api) == ["session"] * 2


@pytest.mark.parametrize("client", [CLAUDE, OLD_CLAUDE], ids=["mod", "old-client"])
def test_what_is_read_after_an_ask_joins_its_trail_also_after_clear(box, api, client):
    question = "Where is a payment gateway registered?"
    unrelated = box.write("alpha.py", functions("alpha", 2))
    box.use("anthropic").subscribe()
    api.script = session([(TOOL, {"question": question}), ("Read", {"file_path": str(unrelated)})])
    with conversation(box, client) as send:
        send(prompt("/clear"))
        send(prompt("Go"))

    assert [hit.path for hit in Local(box).trail_places(question)] == ["alpha.py"]


def test_compaction_goes_through_the_session(subscriber, api):
    subscriber.set(max_context_tokens=18_000)
    steps = []
    for number in range(14):
        path = subscriber.write(f"m{number}.py", functions(f"step{number}", 27))
        steps.append(("Read", {"file_path": str(path)}))
        steps.append((TOOL, {"question": f"What is in m{number}.py?"}))

    def compacted():
        wait_for(lambda: subscriber.stats()["compactions"], 60, every=1)
        return steps[0]

    fact = Say("- `step0_0` doubles a quokka (m0.py:1)")
    api.script = session([*steps, compacted], lambda call: fact)
    run_client(subscriber, CLAUDE)
    assert {call.credential for call in api.calls if call.from_summarizer} == {PERSONAL_LOGIN}
    assert subscriber.stats()["ledger"]["facts"] >= 1


def test_a_napping_mod_still_carries_keep_warm_pings(subscriber, api):
    subscriber.set(keep_warm="on")
    edit_plugin(subscriber, "server/live_memory/models/keep_warm.py", "S = 30\n", "S = 292\n")
    edit_plugin(subscriber, "server/live_memory/boot/launcher/bridge.py", "S = 15", "S = 2")

    def pinged():
        wait_for(lambda: len(companion_calls(api)) > 1, 60)
        return "Read", {"file_path": str(subscriber.repo / "README.md")}

    api.script = session([ASK, pinged])
    run_client(subscriber, CLAUDE)
    asked, ping = companion_calls(api)[:2]
    *prefix, _ = asked.body["messages"][0]["content"]
    assert ping.body["messages"][0]["content"][:-1] == prefix
    assert prefix[-1]["cache_control"] == {"type": "ephemeral"}
    assert ping.body["tools"] == asked.body["tools"]
