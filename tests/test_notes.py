"""Notes: shared by worktrees, current wherever they are true, and erased only for a reason."""

import json
import os
import pty
import shutil
import subprocess

import pytest

from live_memory.memory import housekeeping, recall
from live_memory.usage import screen
from tests.support.api import Say
from tests.support.local import Local
from tests.support.prompts import unmarked

FEE = "def fee(amount):\n    return amount * 3\n"
PAY = "def pay(amount):\n    return fee(amount)\n"
ANSWER = "It triples the amount (fee.py:1-2)."
QUESTION = "What does fee do?"
SIMILAR = "What is it that fee does?"


@pytest.fixture
def shop(local):
    local.box.write("fee.py", FEE)
    local.box.write("pay.py", PAY)
    local.box.commit()
    return local


def answer(local, text=ANSWER, question=QUESTION):
    local.box.api.say(text, "Fine.")
    assert local.ask(question).answer == text


def is_current(local, text=ANSWER):
    (note,) = [note for note in local.notes() if note.text == text]
    return note.current


def worktree(box):
    box.git("worktree", "add", "-q", box.folder / "tree")
    return Local(box, box.folder / "tree")


def test_the_same_question_is_answered_from_its_note_with_fresh_lines_until_that_is_forgotten(shop):
    api = shop.box.api
    answer(shop)
    again = shop.ask("what does  fee do")
    assert (again.status, again.answer, len(api.calls)) == ("answered", ANSWER, 1)
    assert "Answered from note 1, with no model call" in again.text
    assert "2|    return amount * 3" in again.text and shop.stats().calls_today == 1
    assert shop.stats().drew_on_note == 1

    shop.box.cli("forget", "1")
    assert shop.ask(QUESTION).answer == "Fine."


def test_a_follow_up_that_does_not_stand_by_itself_is_asked_again(shop):
    answer(shop, "In `pay` (pay.py:2).", "Who calls fee?")
    answer(shop, "No (pay.py:2).", "Anywhere else?")
    assert shop.ask("Anywhere else?").answer == "No (pay.py:2)."
    answer(shop, "An hour (src/auth.py:3).", "How long is SESSION_TTL?")
    assert shop.ask("Anywhere else?").answer == "Fine."


def test_a_follow_up_whose_own_word_finds_its_code_is_asked_again_after_another_subject(shop):
    shop.box.write("tests/test_fee.py", "def test_it():\n    assert fee(1) == 3  # tested\n")
    answer(shop)
    answer(shop, "Here (tests/test_fee.py:1-2).", "And where is it tested?")
    answer(shop, "An hour (src/auth.py:3).", "How long is SESSION_TTL?")
    assert shop.ask("And where is it tested?").answer == "Fine."
    assert shop.ask(QUESTION).answer == ANSWER


def test_the_users_own_notes_are_inputs_of_an_answer(shop):
    answer(shop)
    shop.box.cli("remember", "The fee is waived for schools.")
    answer(shop, "It triples, but not for schools (fee.py:1-2).")
    assert is_current(shop, "It triples, but not for schools (fee.py:1-2).")
    shop.box.cli("forget", "2")
    assert not is_current(shop, "It triples, but not for schools (fee.py:1-2).")


def test_a_cited_file_that_grows_during_the_call_leaves_no_current_note(shop, api):
    api.script = lambda call: shop.box.write("fee.py", f"{FEE}\n\nfee = None\n") and Say(ANSWER)
    shop.ask(QUESTION)
    assert not any(note.current for note in shop.notes())


def test_the_same_question_leaves_one_note_and_the_same_answer_is_sent_once(shop, api):
    api.say(ANSWER)
    for question in (QUESTION, QUESTION, "What is it that fee does?", "And fee does what?"):
        shop.ask(question)
    assert [note.question for note in shop.notes()].count(QUESTION) == 1
    assert shop.prompt("What does fee do, again?").count(ANSWER) == 1


def test_the_last_answer_adds_one_note_to_the_best_matches_wherever_it_ranks(shop):
    """Each answer is longer than the one before, and so matches less well."""
    for rank in (1, 2, 3, 5, 6, 4):
        answer(shop, f"It triples it {'a lot ' * rank}(fee.py:1-2).", f"{QUESTION} ({rank})")

    with shop.state() as state:
        sent = recall.recall(state.store, state.disk, QUESTION, may_be_confined=True).bearing
    assert [note.question for note in sent] == [f"{QUESTION} ({rank})" for rank in (1, 2, 3, 4)]


def test_a_return_to_a_branch_revives_what_was_true_on_it(shop):
    box = shop.box
    answer(shop)
    box.git("checkout", "-q", "-b", "other")
    box.write("fee.py", FEE.replace("3", "4"))
    box.commit()
    assert ANSWER not in unmarked(shop.prompt(QUESTION))
    box.git("checkout", "-q", "main")
    assert ANSWER in shop.prompt(SIMILAR)


def test_worktrees_share_notes_and_each_judges_them_for_itself(shop):
    other = worktree(shop.box)
    answer(shop)
    assert ANSWER in other.prompt(SIMILAR)
    assert other.stats().drew_on_note == 1
    shop.box.write(shop.box.folder / "tree/fee.py", FEE.replace("3", "4"))
    assert ANSWER not in other.prompt(QUESTION)
    assert (is_current(shop), is_current(other)) == (True, False)


def test_what_one_worktree_refuses_is_withheld_there_and_goes_when_none_can_read_it(shop):
    box = shop.box
    other = worktree(box)
    answer(shop)
    answer(other, "So it triples (pay.py:2).", "And what does pay do with fee?")
    box.write(box.folder / "tree/.livememoryignore", "fee.py\n")
    assert "triples" not in other.prompt(QUESTION)
    assert not any("triples" in note.text for note in other.notes())
    assert is_current(shop)

    box.write(".livememoryignore", "fee.py\n")
    shop.stats()
    assert b"triples" not in box.stored_bytes()


def test_a_folder_that_moves_and_leaves_a_link_erases_nothing(shop):
    box = shop.box
    box.write("tmp/x.py", "def scratch():\n    pass\n")
    box.commit()
    shop.saw("tmp/x.py")
    answer(shop, "Unlike `scratch`, it triples (fee.py:1-2).")
    box.git("mv", "tmp", "lib")
    (box.repo / "tmp").symlink_to("lib")
    assert len(shop.notes()) == 1


def test_notes_are_listed_searched_and_exported(shop):
    box = shop.box
    assert "no notes yet" in box.cli("notes").stdout
    answer(shop)
    answer(shop, "An hour (src/auth.py:3).", "How long is \x1b[31m SESSION_TTL?")
    box.write("fee.py", FEE.replace("3", "4"))

    shown = box.cli("notes").stdout
    assert "answer · just now · current" in shown and "out of date here" in shown
    assert '"Current" means' in shown and "Sources: fee.py:1-2" in shown and "\x1b" not in shown
    assert max(map(len, shown.split("\n"))) <= screen.WIDTH

    (note,) = json.loads(box.cli("notes", "triple", "--json").stdout)["notes"]
    assert note.pop("created").endswith("Z") and note.pop("inputs")
    assert note == {
        "id": 1,
        "kind": "answer",
        "question": QUESTION,
        "text": ANSWER,
        "sources": ["fee.py:1-2"],
        "current": False,
        "imported": False,
        "confined": False,
    }


def test_forget_erases_a_note_and_its_trail_from_any_worktree(shop):
    box = shop.box
    other = worktree(box)
    answer(shop, "A quokka (fee.py:1-2).", "Which wombat is fee?")
    shop.saw("pay.py")
    answer(shop, "An hour (src/auth.py:3).", "How long is SESSION_TTL?")
    assert "no note 7" in box.fails("forget", "1", "7")
    assert "not a note's number" in box.fails("forget", "first")
    assert len(shop.notes()) == 2

    with shop.state():  # an open session keeps the logs from being removed
        assert "Forgot 1 note" in box.cli("forget", "1", cwd=other.root).stdout
        stored = box.stored_bytes()
    assert b"quokka" not in stored and b"wombat" not in stored
    assert "An hour" in shop.prompt("Anything?")


def test_empty_removes_the_shared_notes_and_says_so(shop):
    other = worktree(shop.box)
    answer(shop)
    assert "worktrees" in shop.box.cli("empty", cwd=other.root).stdout
    assert b"triples" not in shop.box.stored_bytes()
    assert shop.stats().questions == 1


@pytest.mark.parametrize(("typed", "left"), [(b"\n", 1), (b"y\n", 0)])
def test_empty_all_asks_first_in_a_terminal(shop, typed, left):
    box = shop.box
    answer(shop)
    keyboard, terminal = pty.openpty()
    os.write(keyboard, typed)
    command = [*box.launcher, "empty", "--all"]
    done = subprocess.run(command, cwd=box.repo, env=box.env, stdin=terminal, capture_output=True)
    os.close(keyboard)
    os.close(terminal)
    assert b"[y/N]" in done.stderr and len(shop.notes()) == left


def tidy_now(local):
    (local.box.data / "tidied").unlink()
    with local.environment():
        housekeeping.tidy()


def test_the_store_of_a_removed_worktree_goes_by_itself_and_its_notes_stay(shop):
    other = worktree(shop.box)
    answer(other)
    shop.box.git("worktree", "remove", other.root)
    tidy_now(shop)
    assert not list(shop.box.data.glob("checkouts/tree-*"))
    assert is_current(shop)


def test_an_unmounted_drive_loses_no_notes(shop, monkeypatch):
    box = shop.box
    project = shutil.copytree(box.repo, box.folder / "drive/project")
    on_drive = Local(box, project)
    answer(on_drive)
    (box.folder / "drive").rename(box.folder / "unplugged")

    tidy_now(shop)
    assert list(box.data.glob("repositories/project-*/index.db"))
    monkeypatch.setattr(housekeeping, "MISSING_KEPT_S", -1)
    tidy_now(shop)
    assert not list(box.data.glob("repositories/project-*/index.db"))
    box.cli("clean")

    (box.folder / "unplugged").rename(box.folder / "drive")
    assert is_current(on_drive)


def test_notes_follow_a_repository_whose_folder_is_renamed(shop):
    box = shop.box
    answer(shop, "A quokka (fee.py:1-2).")
    box.repo = box.repo.rename(box.folder / "renamed")
    assert is_current(Local(box), "A quokka (fee.py:1-2).")

    box.cli("forget", "1")
    assert b"quokka" not in box.stored_bytes(), "nor in the window of the old name"


def test_a_copy_of_a_repository_takes_no_notes(shop):
    box = shop.box
    answer(shop)
    copy = shutil.copytree(box.repo, box.folder / "copy")
    box.repo.rename(box.folder / "aside")
    assert Local(box, copy).notes() == []


def test_another_worktree_with_other_content_under_that_name_saves_no_note(shop):
    box = shop.box
    other = worktree(box)
    other.stats()
    box.write("pay.py", f"# zebra\n{PAY}")
    answer(shop, "A zebra (fee.py:1-2).", "What do fee and pay.py do?")
    box.git("rm", "-q", "--cached", "pay.py")
    box.write(".gitignore", "pay.py\n")
    shop.stats()
    assert b"zebra" not in box.stored_bytes()


def test_a_rule_that_worktrees_share_holds_in_one_that_lacks_the_file(shop):
    other = worktree(shop.box)
    shop.box.write("private.py", "zebra = 1\n")
    answer(shop, "A zebra (fee.py:1-2).", "What do fee and private.py do?")
    shop.box.write(".git/info/exclude", "private.py\n")
    assert "zebra" not in other.prompt("What do fee and private.py do?")


def test_a_caller_that_is_added_and_indexed_during_the_call_outdates_the_answer(shop, api):
    text = "The sole caller of `fee` is `pay` (pay.py:1-2)."

    def meanwhile(call):
        shop.box.write("refund.py", "def refund(x):\n    return -fee(x)\n")
        shop.box.cli("index")
        return Say(text)

    api.script = meanwhile
    shop.ask("Who calls fee?")
    assert not is_current(shop, text)
