"""What the model is given, what its tools do, and how its answer is checked."""

import pytest

from live_memory.answer import tools
from live_memory.index import store as build
from live_memory.models import prompts
from tests.conftest import AUTH
from tests.support.api import Say
from tests.support.code import functions
from tests.support.local import Local

QUESTION = "How do check_password and charge_card work?"


def tool_result(local, name, **arguments):
    local.box.api.say(Say(tools=[(name, arguments)]), "Done.")
    local.ask("Anything?")
    return local.box.api.calls[-1].tool_results[0]


def test_without_a_model_the_reply_is_the_evidence(box, api):
    text = box.cli("ask", "When do we deploy?").stdout
    assert text.startswith("evidence only") and "7|Run the rollout script on Tuesdays." in text
    assert text.rstrip().endswith("no cost · 3 files indexed]") and api.calls == []


@pytest.mark.parametrize(
    ("said", "checked"),
    [
        ("See src/auth.py:6-8.", "See src/auth.py:6-8."),
        ("See `./src/auth.py:L6` and (auth.py:8).", "See `src/auth.py:6` and (src/auth.py:8)."),
        ("See [src/auth.py:6, 11-12].", "See [src/auth.py:6, src/auth.py:11-12]."),
        ("See src/auth.py:6:5, 3 times.", "See src/auth.py:6, 3 times."),
        ("See `src/auth.py:6-400`.", "See `src/auth.py:6-400` (unverified)."),
        (
            "See src/auth.py:0 or src/auth.py:8-6",
            "See src/auth.py:0 (unverified) or src/auth.py:8-6 (unverified)",
        ),
        (
            "See `src/auth.py`:999, **src/auth.py**:6.",
            "See `src/auth.py:999` (unverified), **src/auth.py:6**.",
        ),
        (
            "See src/auth.py#L6-L8, src/auth.py:1—999.",
            "See src/auth.py:6-8, src/auth.py:1—999 (unverified).",
        ),
        (
            "定义在src/auth.py:6中, src/auth.py:999에서",
            "定义在src/auth.py:6中, src/auth.py:999 (unverified)에서",
        ),
        ("Run acme/redis:7.2 or a.b/app:2024-01-05.", "Run acme/redis:7.2 or a.b/app:2024-01-05."),
        ("See src/ghost.py:3.", "See src/ghost.py:3 (unverified)."),
        (
            "See ../../etc/passwd:1 and .env:1",
            "See ../../etc/passwd:1 (unverified) and .env:1 (unverified)",
        ),
        ("See unseen.txt:1.", "See unseen.txt:1 (unverified)."),
        (
            "At 10:30, http://a.io/x.y:80, example.com:443, a[1:2].",
            "At 10:30, http://a.io/x.y:80, example.com:443, a[1:2].",
        ),
        (
            "`charge_card()` calls `auth.verify_pin`.",
            "`charge_card()` calls `auth.verify_pin` (unverified: no such name in the repository).",
        ),
        ("In app/[id] (new)/my page.txt:1.", "In app/[id] (new)/my page.txt:1."),
    ],
)
def test_citations_and_names_are_checked(local, api, said, checked):
    local.box.write("unseen.txt", "zebra\n")
    local.box.write(".env", "A=1\n")
    local.box.write("app/[id] (new)/my page.txt", "check_password\n")
    api.say(said)
    assert local.ask(QUESTION).answer == checked


def test_cited_lines_come_with_the_answer_within_the_budget(local, api):
    local.box.write("big.py", functions("step", 120))
    api.say("See big.py:1-500 and src/auth.py:3.")
    text = local.ask("What do big.py and SESSION_TTL do?", max_answer_tokens=400).text
    assert (
        "3|SESSION_TTL = 3600" in text
        and "1|def step_0(value):" in text
        and "unverified" not in text
    )
    assert len(text.encode()) <= 400 * 4


def test_lines_that_only_moved_are_renumbered_and_not_sent_again(local, api):
    local.saw("src/auth.py")
    local.ask(QUESTION)
    local.box.write("src/auth.py", "import os\nimport sys\n" + AUTH)
    api.say("`hash_password` is at src/auth.py:11-12.")
    answer = local.ask(QUESTION)
    assert (
        answer.answer == "`hash_password` is at src/auth.py:13-14."
        and "13|def hash_password" in answer.text
    )
    assert api.calls[-1].text.count("def hash_password") == 1


def test_a_number_that_two_versions_share_goes_to_the_definition_that_the_claim_names(local, api):
    upload = 'def upload_timeout():\n    """Seconds."""\n    return 30\n'
    local.box.write("t.py", upload)
    local.saw("t.py")
    local.ask("What is in t.py?")
    local.box.write(
        "t.py", upload.replace("upload", "download").replace("30", "600") + "\n\n" + upload
    )
    api.say("`upload_timeout` is short (t.py:3).\n`download_timeout` is long (t.py:3).")
    assert [place.start for place in local.ask("What is in t.py?").citations] == [8, 3]


def test_a_deadline_that_comes_before_the_search_still_returns_the_evidence(local):
    local.ask("Warm up.")
    answer = local.ask(QUESTION, timeout=0.001)
    assert (
        answer.status == "partial"
        and "def check_password" in answer.text
        and answer.coverage == "3 files indexed"
    )


def test_the_prompt_has_the_map_the_budgets_and_the_named_file_whole(local):
    local.box.write("src/deep/steps.py", functions("step", 60))
    sent = local.prompt("Summarize steps.py", timeout=200, max_answer_tokens=800)
    assert "auth.py(check_password" in sent and "at most 400 tokens" in sent and " seconds" in sent
    assert all(f"def step_{n}(" in sent for n in range(60))


def test_a_partial_read_is_widened_to_its_definition_and_no_further(local):
    local.saw("src/auth.py", 8, 8)
    local.ask("Tuesdays?")
    assert [block.text.split("\n")[0] for block in local.blocks() if block.is_code] == [
        "6|def check_password(user, candidate):"
    ]


def test_a_follow_up_that_names_nothing_finds_the_callers_of_the_last_edit(local):
    local.box.write("src/auth.py", AUTH.replace("user.digest ==", "user.secret_digest =="))
    local.saw("src/auth.py", 8, 8, "edit")
    sent = local.prompt("What calls the function I just changed?")
    assert (
        "[edited] src/auth.py\n6|def check_password" in sent
        and "if not check_password(user" in sent
    )


def test_an_ask_during_the_first_build_states_its_coverage(local, monkeypatch):
    monkeypatch.setattr(build, "INLINE_FILES", 5)
    for number in range(30):
        local.box.write(f"pages/{number}.txt", f"page {number}\n")
    with local.state() as builder:
        builder.index.acquire(build.LEASE, 60)
        local.box.api.say("`never_indexed_name` is at src/auth.py:6.")
        answer = local.ask("What is in auth.py?", timeout=12)
        builder.index.release(build.LEASE)
    assert "still building: 1 of 33 files" in answer.text and "unverified" not in answer.text
    assert local.ask("What is in auth.py?").coverage == "33 files indexed"


def test_search_grep_read_and_list(local):
    assert "4|def charge_card" in tool_result(local, "search", query="charge a card")
    assert (
        tool_result(local, "grep", text="ORD, TEXT)", ignore_case=True, path="*.py").count("|") == 1
    )
    assert tool_result(local, "grep", text=".*") == "Nothing found.\n"
    assert tool_result(local, "read_lines", path="src/auth.py", start=3, end=3).startswith(
        "[code] src/auth.py\n3|SESSION"
    )
    assert tool_result(local, "list_files", path="**/b*.py") == "src/billing.py\n"


def test_git_history_has_subjects_and_allowed_names_but_no_content(local):
    box = local.box
    box.write(".env", "A=1\n")
    box.write("src/auth.py", "REPLACED = 1\n")
    box.commit("Rotate ghp_" + "a1B2" * 9)
    history = tool_result(local, "git_history")
    assert (
        "Rotate [masked]: src/auth.py\n" in history
        and "Start the shop: README.md, src/auth.py" in history
    )
    assert ".env" not in history and "SESSION_TTL" not in history
    assert "Not available" in tool_result(local, "git_history", path=".env")
    assert tool_result(local, "git_history", path=f"--output={box.repo}/x") == "Nothing found.\n"


def test_a_model_that_never_stops_is_told_to_answer_and_then_cut_off(local, api):
    api.say(Say(tools=[("list_files", {})]))
    answer = local.ask(QUESTION)
    assert "kept calling tools" in answer.problem and "def check_password" in answer.text
    assert (
        len(api.calls) == tools.MAX_ROUNDS + 1
        and prompts.ANSWER_NOW in api.calls[-1].tool_results[-1]
    )


def test_near_the_deadline_the_model_is_told_to_answer(local, monkeypatch):
    monkeypatch.setattr(tools, "ANSWER_SHARE", 1)
    monkeypatch.setattr(tools, "ANSWER_S", 60)
    assert tool_result(local, "list_files").endswith(prompts.ANSWER_NOW)


@pytest.mark.parametrize("context", [4096, 8192])
def test_a_tool_loop_cannot_overflow_a_small_context(box, api, context):
    local = Local(box.use("openai"))
    box.set(max_context_tokens=context)
    for number in range(6):
        box.write(f"m{number}.py", functions(f"step{number}", 200))
        local.saw(f"m{number}.py")
    greedy = Say(tools=[("read_lines", {"path": f"m{n % 6}.py", "end": 999}) for n in range(4)])
    api.script = lambda call: (
        Say("Enough.") if prompts.ANSWER_NOW in call.text or call.from_summarizer else greedy
    )
    for _ in range(4):
        assert local.ask("What does step3_7 return?").answer == "Enough."
    assert "def step3_7(" in api.calls[0].text
    assert (
        max(call.usage["input_tokens"] + call.body["max_tokens"] for call in api.calls) <= context
    )
    assert "too long for this model" in local.ask("why " * 4900).problem or context > 4096
