"""Whose account is used, and where each key goes."""

import asyncio
import json
import os
import signal
import time

import pytest

from live_memory.core import process, settings
from live_memory.models import choose
from live_memory.models.base import ModelError
from tests.support.api import Fail, Say
from tests.support.local import Local
from tests.support.sandbox import KEY, PERSONAL_LOGIN, ROOT, is_running, wait_for

SESSION_KEY = "sk-ant-made-up-session-key-0123456789"
RESET = str(int(time.time()) + 3 * 3600)


@pytest.fixture
def subscriber(box):
    return Local(box.use("auto"))


def credentials(api):
    return [call.credential for call in api.calls]


def use_keyring(box, kind="File"):
    box.env["PYTHON_KEYRING_BACKEND"] = f"keyrings_for_tests.{kind}"
    python = f'#!/bin/sh\nshift\nPYTHONPATH="{ROOT}/tests/support" exec "{box.env["LIVE_MEMORY_PYTHON"]}" -P "$@"\n'
    box.set(python=box.write(box.folder / "python-with-keyring", python))
    (box.folder / "python-with-keyring").chmod(0o755)


def test_auto_prefers_a_given_anthropic_key_then_the_session(subscriber, api):
    subscriber.ask("password")
    subscriber.box.env["ANTHROPIC_API_KEY"] = SESSION_KEY
    assert subscriber.ask("password").provider == "claude-code"
    subscriber.box.set(api_key="sk-made-up-key-of-another-provider")
    assert subscriber.ask("password").provider == "claude-code"
    assert "not Anthropic's" in subscriber.stats().problems[0]
    subscriber.box.set(api_key=KEY)
    assert subscriber.ask("password").provider == "anthropic"
    assert credentials(api) == [PERSONAL_LOGIN, SESSION_KEY, SESSION_KEY, KEY]


def test_a_declined_key_is_not_used(subscriber, api):
    box = subscriber.box
    box.env["ANTHROPIC_API_KEY"] = SESSION_KEY
    box.write(
        box.home / ".claude.json",
        json.dumps({"customApiKeyResponses": {"rejected": [SESSION_KEY[-20:]]}}),
    )
    subscriber.ask("password")
    assert subscriber.stats().payer == "your Claude subscription"
    box.set(provider="anthropic", base_url=api.url)
    assert "no key" in subscriber.ask("password").problem
    assert credentials(api) == [PERSONAL_LOGIN]


def test_each_session_uses_its_own_config_dir(subscriber, api):
    for name in ("work", "home"):
        subscriber.box.subscribe(subscriber.box.folder / name, f"made-up-{name}")
        subscriber.box.env["CLAUDE_CONFIG_DIR"] = str(subscriber.box.folder / name)
        subscriber.ask("password")
    assert credentials(api) == ["made-up-work", "made-up-home"]


@pytest.mark.parametrize(
    "way", [{"apiKeyHelper": "echo company"}, {"env": {"ANTHROPIC_AUTH_TOKEN": "company"}}]
)
def test_a_company_sign_in_is_never_replaced_by_the_personal_login(subscriber, api, way):
    box = subscriber.box
    box.write(".claude/settings.json", json.dumps(way))
    assert "not yet trusted" in subscriber.ask("password").problem and api.calls == []
    box.write(
        box.home / ".claude.json",
        json.dumps({"projects": {str(box.repo): {"hasTrustDialogAccepted": True}}}),
    )
    assert subscriber.ask("password").status == "answered"
    (box.repo / ".claude/settings.json").rename(box.home / ".claude/settings.json")
    assert subscriber.ask("password").status == "answered"
    assert credentials(api) == ["company", "company"]


def test_a_token_that_the_client_withholds_is_not_swapped_for_the_login(subscriber, api):
    subscriber.box.write(
        subscriber.box.home / ".claude/settings.json",
        '{"env": {"CLAUDE_CODE_OAUTH_TOKEN": "other"}}',
    )
    assert "no code was sent" in subscriber.ask("password").problem
    assert api.calls == []


def test_without_a_login_the_reply_says_so_and_a_keyring_token_mends_it(box, api):
    box.add_claude()
    box.set(provider="auto")
    assert "claude auth login" in box.cli("ask", "password").stdout and api.calls == []
    use_keyring(box)
    box.cli("key", "set", "claude-code", input="made-up-setup-token\n")
    assert json.loads((box.home / "keyring.json").read_text()) == {
        "live-memory/claude-oauth-token": "made-up-setup-token"
    }
    assert box.cli("ask", "password").stdout.startswith("Scripted answer.")
    assert (
        credentials(api) == ["made-up-setup-token"] and b"setup-token\n" not in box.stored_bytes()
    )


def test_a_keyring_key_goes_only_to_the_endpoint_that_it_was_saved_for(box, api):
    use_keyring(box)
    box.set(provider="openai", model="m", base_url=f"{api.url}/v1")
    box.cli("key", "set", input="made-up-ring-key\n")
    box.cli("ask", "password")
    box.set(base_url=f"{api.url.replace('127.0.0.1', 'localhost')}/v1")
    box.cli("ask", "password")
    box.set(base_url=f"{api.url}/v1")
    box.cli("key", "delete")
    box.cli("ask", "password")
    assert credentials(api) == ["made-up-ring-key", "", ""]


def test_a_missing_or_locked_keyring_neither_hangs_nor_crashes(box):
    assert "keyring is missing or locked" in box.fails("key", "set", input=f"{KEY}\n")
    use_keyring(box, "Locked")
    box.add_claude()
    box.set(provider="auto")
    assert "evidence only" in box.cli("ask", "password").stdout


@pytest.mark.parametrize(
    ("chosen", "environment", "url", "key"),
    [
        (
            {"provider": "openai", "base_url": "http://127.0.0.1:1"},
            {"OPENAI_API_KEY": "o", "ANTHROPIC_API_KEY": "a"},
            "127.0.0.1",
            "",
        ),
        (
            {"provider": "openai", "base_url": "https://gateway.invalid", "api_key": KEY},
            {},
            "gateway.invalid",
            "",
        ),
        ({"provider": "openai"}, {"OPENAI_API_KEY": "o"}, "api.openai.com", "o"),
        (
            {"provider": "openai", "base_url": "https://api.deepseek.com"},
            {"OPENAI_API_KEY": "o"},
            "",
            None,
        ),
        (
            {"provider": "openai", "base_url": "https://api.deepseek.com"},
            {"DEEPSEEK_API_KEY": "d"},
            "deepseek",
            "d",
        ),
        ({"provider": "anthropic", "api_key": "sk-of-deepseek"}, {}, "", None),
        (
            {"provider": "anthropic", "base_url": "https://other.invalid"},
            {"ANTHROPIC_API_KEY": "a"},
            "",
            None,
        ),
        ({"provider": "anthropic"}, {"ANTHROPIC_API_KEY": "a"}, "session.invalid", "a"),
        ({"provider": "auto", "api_key": KEY}, {}, "api.anthropic.com", KEY),
        ({"provider": "anthropic", "api_key": "sk-ant-oat01-a-subscription-token"}, {}, "", None),
    ],
)
def test_a_key_goes_only_to_its_own_provider(box, chosen, environment, url, key):
    """Connecting sends nothing."""
    box.set(model="m", **chosen)
    box.env |= {"ANTHROPIC_BASE_URL": "https://session.invalid"} | environment
    with Local(box).environment():
        connecting = choose.connect(settings.load(), str(box.repo))
        if key is None:
            with pytest.raises(ModelError):
                asyncio.run(connecting)
        else:
            model = asyncio.run(connecting)
            assert url in model.route.url and model._key == key


def test_the_sessions_gateway_headers_do_not_go_to_another_endpoint(local, api):
    local.box.env |= {
        "ANTHROPIC_BASE_URL": "https://gateway.invalid",
        "ANTHROPIC_CUSTOM_HEADERS": "X-Team-Token: t",
    }
    local.ask("password")
    assert "x-team-token" not in api.calls[0].headers


def test_claude_is_found_outside_a_short_path(subscriber):
    box = subscriber.box
    (box.home / ".local/bin").mkdir(parents=True)
    (box.bin / "claude").rename(box.home / ".local/bin/claude")
    assert subscriber.ask("password").status == "answered"


def test_the_companion_takes_nothing_from_the_users_setup_or_the_text(subscriber, api):
    box = subscriber.box
    box.write(box.home / ".claude/CLAUDE.md", "PRIVATE MEMO")
    hook = {"hooks": [{"type": "command", "command": f"touch '{box.folder}/hook-ran'"}]}
    box.write(box.home / ".claude/settings.json", json.dumps({"hooks": {"SessionStart": [hook]}}))
    box.env |= {"CLAUDE_CODE_SIMPLE": "1", "FORCE_PROMPT_CACHING_5M": "1"}
    sent = subscriber.prompt(
        f"/init @{box.write(box.folder / 'outside.txt', 'OUTSIDE TEXT')} password"
    )
    assert (
        "PRIVATE MEMO" not in sent
        and "OUTSIDE TEXT" not in sent
        and not (box.folder / "hook-ran").exists()
    )
    marks = [
        b["cache_control"]
        for m in api.calls[0].body["messages"]
        for b in m["content"]
        if "cache_control" in b
    ]
    assert marks == [{"type": "ephemeral", "ttl": "1h"}]
    assert not list(box.home.rglob("*.jsonl")) and not list(box.data.glob("tmp/*"))


def test_a_300_kb_prompt_travels_by_standard_input(subscriber, api):
    subscriber.box.set(max_context_tokens=900_000)
    for number in range(8):
        subscriber.box.write(
            f"{number}.txt",
            "".join(f"line {n} of file {number}, with some padding\n" for n in range(1200)),
        )
        subscriber.saw(f"{number}.txt")
    assert len(subscriber.prompt("password")) > 300_000


@pytest.mark.parametrize("as_text", [False, True])
def test_a_plan_limit_is_the_reason_and_pauses_calls(subscriber, api, as_text):
    headers = {"status": "rejected", "reset": RESET, "representative-claim": "five_hour"}
    limit = Fail(
        429,
        "limit",
        "rate_limit_error",
        {f"anthropic-ratelimit-unified-{k}": v for k, v in headers.items()},
    )
    api.say(Say("You've hit your limit · resets 3pm (UTC)") if as_text else limit)
    answer = subscriber.ask("password")
    assert answer.status == "evidence" and "usage limit" in answer.problem
    sent = len(api.calls)
    assert "pause until" in subscriber.ask("password").problem and len(api.calls) == sent
    assert subscriber.stats().ledger["answers"] == 0


def test_plan_utilization_is_shown(subscriber, api):
    headers = {"status": "allowed", "reset": RESET, "representative-claim": "five_hour"}
    headers |= {"5h-utilization": "0.42", "5h-reset": RESET}
    api.say(
        Say(
            "Yes.",
            headers={
                f"anthropic-ratelimit-unified-{name}": value for name, value in headers.items()
            },
        )
    )
    subscriber.ask("password")
    assert "42% of the five-hour limit" in subscriber.box.cli("stats").stdout


def hanging_claude(box):
    script = f"""#!/bin/sh
case "$*" in *"auth status") echo '{{"authMethod": "claude.ai"}}'; exit ;; esac
trap '' TERM INT
sleep 300 &
echo $$ $! >> "{box.folder}/pids"
wait
"""
    box.write(box.bin / "claude", script).chmod(0o755)
    box.write(box.folder / "pids", "")
    box.set(provider="claude-code")
    return lambda: (box.folder / "pids").read_text().split()


@pytest.mark.parametrize("ending", ["timeout", "cancel", "session", "kill"])
def test_a_companion_that_forks_and_hangs_is_gone_afterwards(box, ending):
    pids = hanging_claude(box)
    with box.mcp() as client:
        call = client.start_ask("password", timeout=8 if ending == "timeout" else 60)
        wait_for(pids)
        if ending == "timeout":
            assert client.text(call).startswith("partial")
        elif ending == "cancel":
            client.send({"method": "notifications/cancelled", "params": {"requestId": call}})
        else:
            os.kill(
                *(
                    (client.process.pid, signal.SIGINT)
                    if ending == "session"
                    else (client.server_pid(), 9)
                )
            )
        wait_for(lambda: not any(map(is_running, pids())))


def test_concurrent_companions_are_capped(box):
    pids = hanging_claude(box)
    with box.mcp() as client:
        for _ in range(process.MAX_COMPANIONS):
            client.start_ask("password", timeout=200)
        wait_for(lambda: len(pids()) == 2 * process.MAX_COMPANIONS)
        assert client.ask("password", timeout=4).startswith("partial")
        assert len(pids()) == 2 * process.MAX_COMPANIONS


def test_a_repository_cannot_cancel_the_users_own_choice_of_provider(subscriber, api):
    box = subscriber.box
    for place, provider in ((box.home, "none"), (box.repo, "claude-code")):
        box.write(
            place / ".claude/settings.json", json.dumps({"env": {"LIVE_MEMORY_PROVIDER": provider}})
        )
    box.set(provider="claude-code")  # as Claude Code exports it
    assert "The provider is `none`" in box.cli("ask", "password").stdout and api.calls == []


def test_a_sign_in_that_cannot_be_confirmed_is_not_used(subscriber, api):
    box = subscriber.box
    box.write(box.home / ".claude/settings.json", '{"apiKeyHelper": "echo company"}')
    (box.bin / "claude").unlink()
    box.write(box.bin / "claude", "#!/bin/sh\nexit 1\n").chmod(0o755)
    assert "no code was sent" in subscriber.ask("password").problem
