"""What is refused here and readable on another branch or worktree: hidden, and kept that long."""

import pytest

from tests.support.local import Local

GENERATED = "def fee(amount):\n    return amount * 3\n"
QUESTION = "What does fee do?"
ANSWER = "A quokka triples it (gen/fee.py:1-2)."
LEAVE = "git switch -qc tidy; git rm -rq gen; echo gen/ > .gitignore; git add .; git commit -qm Go"
BUILD = "mkdir -p gen; echo 'built = 1' > gen/fee.py"


@pytest.fixture
def shop(local, api):
    box = local.box
    box.git("config", "user.name", "test")
    box.git("config", "user.email", "test@example.com")
    box.write("gen/fee.py", GENERATED)
    box.commit()
    api.say(ANSWER, "Fine.")
    local.ask(QUESTION)
    return local


def is_stored(local):
    local.stats()
    return b"quokka" in local.box.stored_bytes()


@pytest.mark.parametrize(
    "steps", [LEAVE, f"{LEAVE}; {BUILD}", f"echo >> gen/fee.py; git commit -qam More; {LEAVE}"]
)
def test_a_branch_that_removes_and_ignores_a_folder_only_hides_its_notes(shop, steps):
    shop.box.run("sh", "-ec", steps)
    for _ in range(2):
        assert "quokka" not in shop.prompt(QUESTION)
    shop.box.git("switch", "-q", "main")
    assert [note.current for note in shop.notes() if note.text == ANSWER] == [True]


def test_a_stashed_file_outlasts_an_ignored_one_at_its_path(shop, api):
    box = shop.box
    box.run("sh", "-ec", f"{LEAVE}; git branch -qD main")
    box.write("gen/fee.py", GENERATED)
    box.git("add", "-f", "gen")
    box.cli("index")  # the index vouches for no file that was written a moment ago
    api.say(ANSWER.replace("quokka", "wombat"), "Fine.")
    shop.ask(QUESTION)

    box.run("sh", "-ec", f"git stash -q; {BUILD}")
    assert "wombat" not in shop.prompt(QUESTION)
    box.run("sh", "-ec", "rm -r gen; git stash pop -q")
    assert "wombat" in shop.prompt(QUESTION)


@pytest.mark.parametrize(
    "steps",
    [
        LEAVE.replace("git rm", "git rm --cached"),
        f"{LEAVE}; git branch -qD main",
        f"{LEAVE}; echo gen/ > .livememoryignore",
        "git rm -rq gen; echo gen/ > .gitignore",
    ],
    ids=["still here", "no branch", "a rule", "this branch"],
)
def test_no_branch_saves_text_that_is_refused(shop, steps):
    shop.box.run("sh", "-ec", steps)
    assert not is_stored(shop)


@pytest.mark.parametrize("steps", ["git branch -qD main", "echo gen/ > .livememoryignore"])
def test_what_a_branch_kept_goes_at_the_next_question(shop, steps):
    shop.box.run("sh", "-ec", LEAVE)
    assert is_stored(shop)
    shop.box.run("sh", "-ec", steps)
    assert not is_stored(shop)


@pytest.mark.parametrize(
    "steps", ["git worktree remove ../tree", "echo gen/ > ../tree/.livememoryignore"]
)
def test_what_a_worktree_kept_goes_at_the_next_question(shop, steps):
    box = shop.box
    for name in ("tree", "strict"):
        box.git("worktree", "add", "-q", box.folder / name)
        Local(box, box.folder / name).notes()
    box.run("rm", "-r", "gen")
    box.write(box.folder / "strict/.livememoryignore", "gen/\n")
    strict = Local(box, box.folder / "strict")
    assert is_stored(strict)

    box.run("sh", "-ec", steps)
    with strict.state() as state:
        assert state.store.notes.all() == []
    assert not is_stored(shop)
