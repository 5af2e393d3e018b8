"""Trails: a similar question starts where the last one ended, with no model call."""

import json
import time

import pytest

from live_memory.core import settings
from live_memory.memory import suggestions, trails
from tests.support.code import functions
from tests.support.local import Local

QUESTION = "Where do I register a new payment gateway?"
REWORDED = "How is a payment gateway registered in this project?"


@pytest.fixture
def asked(local):
    """No word leads from the question to these files."""
    for name in ("alpha", "beta", "gamma"):
        local.box.write(f"{name}.py", functions(name, 2))
    local.box.commit()
    local.ask(QUESTION, session="one")
    return local


def recalled(local, question=REWORDED):
    return list(dict.fromkeys(hit.path for hit in local.trail_places(question)))


def in_a_new_worktree(local):
    """It shares the trails, but has read nothing."""
    local.stats()  # the inbox is taken
    tree = local.box.folder / "tree"
    local.box.git("worktree", "add", "-q", tree)
    return Local(local.box, tree)


def test_another_worktree_starts_with_the_places_that_were_read_next(asked):
    asked.box.tool_used("Read", {"file_path": "alpha.py"}, session_id="one")
    other = in_a_new_worktree(asked)
    assert "def alpha_0" not in other.prompt("When is the rollout script run?")
    assert "def alpha_0" in other.prompt(REWORDED)
    assert other.stats().drew_on_trail == 1


def test_an_edit_weighs_more_than_a_read_and_other_sessions_do_not_count(asked):
    asked.saw("alpha.py", session="one")
    asked.saw("gamma.py", session="two")
    asked.saw("beta.py", 1, 2, "edit", session="one")
    asked.saw("README.md", 1, 1, "grep", session="one")
    assert recalled(asked) == ["beta.py", "alpha.py"]


def test_a_trail_ends_at_the_next_question(asked):
    asked.saw("alpha.py", session="one")
    asked.ask("When is the rollout script run?", session="one")
    asked.saw("beta.py", session="one")
    assert recalled(asked) == ["alpha.py"]


def test_a_trail_ends_after_a_while_and_fades(asked, monkeypatch):
    asked.saw("alpha.py", session="one")
    now = time.time()
    monkeypatch.setattr(time, "time", lambda: now + trails.FOLLOWS_WITHIN_S + 60)
    asked.saw("beta.py", session="one")
    assert recalled(asked) == ["alpha.py"]
    monkeypatch.setattr(time, "time", lambda: now + 6 * suggestions.HALF_LIFE_S)
    assert recalled(asked) == []


def test_a_refused_file_leaves_the_trail(asked):
    asked.saw("alpha.py", session="one")
    asked.saw("beta.py", session="one")
    assert recalled(asked) == ["alpha.py", "beta.py"]
    asked.box.write(".livememoryignore", "a*a.py\n")
    assert recalled(asked) == ["beta.py"]
    assert b"alpha.py" not in asked.box.stored_bytes()


def test_a_question_about_adding_something_is_not_taken_as_one_about_the_last_edit(local):
    local.saw("src/auth.py", 8, 8, "edit")
    evidence = local.prompt("How do I add a route?").partition("[evidence]")[2]
    assert "def charge_card" not in evidence
    evidence = local.prompt("What calls the function I just changed?").partition("[evidence]")[2]
    assert "def charge_card" in evidence


def prompted(local, prompt, session="one"):
    with local.state() as state:
        trails.record_prompt(state.store.trails, settings.load(), session, prompt, time.time())


def suggested(local, prompt):
    return list(local.trail_shares(prompt))


def test_a_prompt_leads_to_the_files_of_its_turn_and_lifts_a_later_ask(asked):
    prompted(asked, "Make the nightly invoice export resumable")
    asked.saw("alpha.py", session="one")
    asked.ask("When is the rollout script run?", session="one")
    prompted(asked, "yes, go on")
    asked.saw("beta.py", 1, 2, "edit", session="one")
    prompted(asked, "Now translate the welcome banner")
    asked.saw("gamma.py", session="one")

    assert suggested(asked, "The nightly invoice export hangs") == ["beta.py", "alpha.py"]
    assert recalled(asked, "When is the rollout script run?") == ["beta.py"]
    assert recalled(asked, "How does the nightly invoice export work?") == ["beta.py", "alpha.py"]


def test_only_masked_terms_of_a_prompt_are_kept_and_none_is_sent(asked):
    prompted(asked, "Rotate the zanzibar webhook, its password = 'Xq7vLp92mZk4Tr'")
    asked.saw("alpha.py", session="one")
    sent = asked.prompt("And its tests?", session="one")

    stored = asked.box.stored_bytes().lower()
    assert b"zanzibar" in stored and "zanzibar" not in sent
    assert b"xq7" not in stored and b"the zanzibar webhook" not in stored


def test_no_prompt_is_kept_without_passive_ingestion(asked):
    asked.box.set(passive_ingestion="false")
    prompted(asked, "Rotate the zanzibar webhook")
    assert b"zanzibar" not in asked.box.stored_bytes()
    asked.box.set(passive_ingestion=None)
    prompted(asked, "Rotate the zanzibar webhook")
    assert b"zanzibar" in asked.box.stored_bytes()


def test_a_prompt_that_leads_somewhere_else_each_time_points_nowhere(asked):
    routine = "Run the linter and fix what fails"
    scores = []
    for name in ("alpha.py", "beta.py", "gamma.py"):
        prompted(asked, routine)
        asked.saw(name, session="one")
        scores.append(max(asked.trail_shares(routine).values()))
    assert scores[0] > 0.7 and scores[-1] < 0.3


def worked_on(local, prompt, *paths, session="past"):
    prompted(local, prompt, session)
    for path in paths:
        local.saw(path, session=session)


def searched(local, query):
    results = json.loads(local.box.cli("search", query, "--json").stdout)["results"]
    return list(dict.fromkeys(result["path"] for result in results))


def test_the_files_at_hand_bring_those_that_earlier_work_needed_beside_them(asked):
    worked_on(asked, "Make the nightly invoice export resumable", "alpha.py", "beta.py")
    worked_on(asked, "Now translate the welcome banner", "gamma.py")
    other = in_a_new_worktree(asked)
    worked_on(other, "Tidy up some old helpers", "alpha.py", session="now")
    worked_on(other, "Look for unused functions", session="beside")
    other.saw("alpha.py", 1, 1, "grep", session="beside")

    def sent_for(question, session):
        return other.prompt(question, session=session)

    assert "def beta_0" not in sent_for("Is any password hashed twice?", "beside")
    assert "def beta_0" not in sent_for("Where is the zeppelin?", "now")  # nothing matches
    sent = sent_for("Is any password hashed twice?", "now")
    assert "def beta_0" in sent and "def gamma_0" not in sent


def test_a_file_that_a_task_names_is_at_hand_but_a_question_about_it_stays_narrow(asked):
    task = (
        "Rework alpha.py so that batches survive restarts, crashes, timeouts, full disks, lost"
        " locks, slow networks and clock jumps"
    )
    assert "beta.py" not in searched(asked, task)
    worked_on(asked, "Make the nightly invoice export resumable", "alpha.py", "beta.py")
    assert "beta.py" in searched(asked, task)
    assert "beta.py" not in searched(asked, "What is in alpha.py?")


def test_after_a_change_of_subject_the_best_matches_stay_ahead_of_related_work(asked):
    for _ in range(3):
        worked_on(asked, "Make the nightly invoice export resumable", "alpha.py", "beta.py")
    asked.box.write("notes.txt", "The rollout starts on Monday.\n")
    asked.box.commit()
    other = in_a_new_worktree(asked)
    worked_on(other, "Tidy up some old helpers", "alpha.py", session="now")

    sent = other.prompt("When does the rollout start?", session="now")
    evidence = sent.partition("[evidence]")[2]
    assert evidence.index("on Monday") < evidence.index("def beta_0")
