"""Notes: shared by worktrees, current wherever they are true, and erased only for a reason."""

import json
import os
import pty
import shutil
import subprocess

import pytest

from live_memory.memory import housekeeping
from live_memory.usage import screen
from tests.support.api import Say
from tests.support.local import Local
from tests.support.prompts import unmarked

FEE = "def fee(amount):\n    return amount * 3\n"
PAY = "def pay(amount):\n    return fee(amount)\n"
ANSWER = "It triples the amount (fee.py:1-2)."
QUESTION = "What does fee do?"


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


@pytest.mark.parametrize(
    ("question", "text"),
    [
        ("Who calls fee?", "The sole caller is `pay` (pay.py:1-2)."),
        ("Is pay alone in this?", "There are three handlers (pay.py:1-2)."),
        ("Wer benutzt das, pay?", "Nur `pay` ruft `fee` auf (pay.py:1-2)."),
        ("Is there a refund beside pay?", "There is no `refund`, only this (pay.py:1-2)."),
    ],
)
def test_a_new_use_of_a_name_outdates_a_note_and_other_changes_do_not(shop, question, text):
    shop.box.api.say(text, "Fine.")
    said = shop.ask(question).answer
    shop.box.write("unrelated.py", "def walk(path):\n    return len(path)\n")
    shop.box.write("pay.py", f"# Moved down.\n\n\n{PAY}")
    assert said in unmarked(shop.prompt(question))

    shop.box.write("refund.js", "function refund(x) {\n  return -fee(x)\n}\n")
    assert said not in unmarked(shop.prompt(question))
    assert not is_current(shop, said)


def test_a_changed_constant_outdates_the_answer_that_rests_on_it(shop):
    shop.box.write("c.py", "LIMIT = 3\n")
    shop.box.write("r.py", "from c import LIMIT\n\ndef retries():\n    return LIMIT\n")
    answer(shop, "3 times (r.py:3-4).", "How often does r.py try again?")
    shop.box.write("c.py", "import os\nLIMIT = 3\nOTHER = 1\n")
    assert is_current(shop, "3 times (r.py:3-4).")
    shop.box.write("c.py", "LIMIT = 9\n")
    assert "3 times" not in unmarked(shop.prompt("How often does r.py try again?"))


def test_an_answer_that_cites_nothing_holds_only_while_nothing_changes(shop):
    answer(shop, "Not found.", "Where are refunds made?")
    added = shop.box.write("money_back.py", "def give_back():\n    pass\n")
    assert not is_current(shop, "Not found.")
    added.unlink()
    assert is_current(shop, "Not found.")


def test_a_return_to_a_branch_revives_what_was_true_on_it(shop):
    box = shop.box
    answer(shop)
    box.git("checkout", "-q", "-b", "other")
    box.write("fee.py", FEE.replace("3", "4"))
    box.commit()
    assert ANSWER not in unmarked(shop.prompt(QUESTION))
    box.git("checkout", "-q", "main")
    assert ANSWER in unmarked(shop.prompt(QUESTION))


def test_worktrees_share_notes_and_each_judges_them_for_itself(shop):
    other = worktree(shop.box)
    answer(shop)
    assert ANSWER in other.prompt(QUESTION)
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


def test_ignoring_a_file_that_only_lay_in_the_window_spares_unrelated_answers(shop):
    box = shop.box
    box.write("tmp/x.py", "def scratch():\n    return 'zebra'\n")
    shop.saw("tmp/x.py")
    for _ in range(3):
        answer(shop)
    answer(shop, "It is like the zebras (fee.py:1-2).")
    answer(shop, "It is like that striped animal.")
    box.write(".gitignore", "tmp/\n")
    assert [note.text for note in shop.notes()] == [ANSWER] * 3
    assert b"zebra" not in box.stored_bytes()


def test_an_answer_goes_with_a_file_that_was_fetched_for_it_whatever_it_says(shop):
    shop.box.write("tmp/rates.txt", "zebra tariff\n")
    answer(shop, ANSWER, "Does fee follow the zebra tariff?")
    answer(shop, "Yes, it triples (pay.py:2).", "Does pay add anything?")
    shop.box.write(".gitignore", "tmp/\n")
    assert shop.notes() == [], "the second answer repeats the first"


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
    assert "Sources: fee.py:1-2" in shown and "\x1b" not in shown
    assert max(map(len, shown.split("\n"))) <= screen.WIDTH

    (note,) = json.loads(box.cli("notes", "triple", "--json").stdout)["notes"]
    assert note.pop("created").endswith("Z")
    assert note == {
        "id": 1,
        "kind": "answer",
        "question": QUESTION,
        "text": ANSWER,
        "sources": ["fee.py:1-2"],
        "current": False,
    }


def test_forget_erases_a_note_its_copies_and_its_trail_from_any_worktree(shop):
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


def test_a_common_name_is_followed_only_when_its_uses_were_asked_for(shop, monkeypatch):
    monkeypatch.setattr("live_memory.memory.validity.COMMON_IF_QUOTED", 1)
    answer(shop, "`fee` triples (fee.py:1-2).")
    answer(shop, "Only `pay` calls `fee` (pay.py:2).", "Who calls `fee`?")
    shop.box.write("refund.py", "def refund(x):\n    return -fee(x)\n")
    assert is_current(shop, "`fee` triples (fee.py:1-2).")
    assert not is_current(shop, "Only `pay` calls `fee` (pay.py:2).")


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


def test_a_copy_is_not_judged_by_a_later_note_with_its_number(shop):
    other = worktree(shop.box)
    answer(other)
    for path in shop.box.data.glob("repositories/*/notes.db*"):
        path.unlink()
    answer(shop, "An hour (src/auth.py:3).", "How long is SESSION_TTL?")
    assert ANSWER not in unmarked(other.prompt("Anything?"))
