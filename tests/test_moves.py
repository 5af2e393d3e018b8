"""A file that has gone: erased if it may have moved somewhere refused, and else left alone."""

import shutil

import pytest

from live_memory.repo import moves
from tests.support.checkouts import look, look_again, versions
from tests.support.local import Local

CANARY = "zebracanary"
NOTE = "notes/n.txt"
# An editor writes a new file and renames it, so the inode changes too.
SAVE = f"echo other words > saved; mv saved {NOTE}"


@pytest.fixture
def box(box):
    box.write(".gitignore", "private/\nnode_modules/\ndist/\n*.log\n.env.local\n")
    box.write(".livememoryignore", "vault/\n")
    box.write(".env.local", "A=1\n")
    box.write("private/old.txt", "from before\n")
    box.write("node_modules/pad/index.js", "pad\n")
    box.git("config", "user.name", "test")
    box.git("config", "user.email", "test@example.com")
    box.commit()
    box.git("branch", "without")
    box.write(NOTE, f"Buy {CANARY}.\n")
    return box


@pytest.mark.parametrize("is_tracked", [False, True], ids=["untracked", "tracked"])
@pytest.mark.parametrize(
    "steps",
    [
        f"mv {NOTE} .env",
        f"mv {NOTE} node_modules/pad/other.js",
        f"echo more >> {NOTE}; mv {NOTE} .env",
        f"{SAVE}; mv {NOTE} .env",
        f"{SAVE}; mv {NOTE} .env; git commit -qa --allow-empty -m Move",
        f"{SAVE}; mv {NOTE} private/other.txt",
        f"{SAVE}; mv notes vault",
        f"cp {NOTE} .env; rm {NOTE}",
        f"cp {NOTE} private/data.bak; rm {NOTE}",
        f"cat {NOTE} >> .env.local; rm {NOTE}",
        "mkdir -p private/a/b/c/d/e; mv notes private/a/b/c/d/e",
        "mv notes private/notes; ln -s private/notes notes",
        f"mv {NOTE} .env; ln -s ../.env {NOTE}",
    ],
)
def test_a_file_that_moves_out_of_reach_is_erased(box, steps, is_tracked):
    if is_tracked:
        box.commit()
    before = versions(box)
    box.run("sh", "-ec", steps)
    assert look_again(box, before) == {NOTE}
    assert look_again(box, before) == {NOTE}, "a purge that was cut short is done again"


@pytest.mark.parametrize(
    "steps",
    [
        f"rm {NOTE}",
        f"git rm -q {NOTE}; git commit -qm Drop",
        f"rm {NOTE}; echo x > app.log; echo x > private/cache.json; echo x > node_modules/n.txt",
        f"git mv {NOTE} m.txt; echo B=2 > .env",
        f"cp {NOTE} m.txt; rm {NOTE}; echo B=2 > .env",
        "git mv notes lib; ln -s lib notes",
        "mv notes lib; ln -s lib notes",
        "git switch -q without",
        f"mkdir dist; cp {NOTE} dist; git switch -q without; echo B=2 > .env",
        f"git worktree add -q private/tree; rm {NOTE}",
    ],
)
def test_ordinary_work_erases_nothing(box, steps):
    box.commit()
    before = versions(box)
    box.run("sh", "-ec", steps)
    assert NOTE not in look(box).files
    assert look_again(box, before) == set()


def test_a_scratch_file_that_is_deleted_erases_nothing(box):
    before = versions(box)
    box.run("sh", "-ec", f"rm {NOTE}; echo x > app.log; echo x > node_modules/new.js")
    assert look_again(box, before) == set()


def test_a_copy_is_found_when_the_original_goes_later(box):
    box.run("cp", NOTE, "private/copy")
    before = versions(box)
    box.run("rm", NOTE)
    assert look_again(box, before) == {NOTE}


def test_a_file_takes_its_earlier_names_with_it(box):
    known = versions(box)
    for old, new in ((NOTE, "a.txt"), ("a.txt", "b.txt")):
        before = versions(box)
        box.run("mv", old, new)
        assert look_again(box, before) == set()

    known |= before | versions(box)
    box.run("mv", "b.txt", ".env")
    assert look_again(box, known) == {NOTE, "a.txt", "b.txt"}


def test_without_git_a_move_is_told_from_a_delete(box):
    shutil.rmtree(box.repo / ".git")
    before = versions(box)
    box.run("rm", "README.md")
    assert look_again(box, before) == set()

    before = versions(box)
    box.run("sh", "-ec", f"{SAVE}; mv {NOTE} private/x")
    assert look_again(box, before) == {NOTE}


def test_when_the_search_runs_out_of_time_only_what_git_has_is_kept(box, monkeypatch):
    monkeypatch.setattr(moves, "SEARCH_S", -1)
    before = versions(box)
    box.run("rm", NOTE, "README.md")
    assert look_again(box, before) == {NOTE}


def test_a_moved_file_stays_refused_when_a_new_file_causes_another_listing(box):
    before = versions(box)
    box.run("mv", "README.md", "private")
    checkout = look(box)
    with Local(box).environment():
        checkout.trace({"README.md": before["README.md"]})
        box.write("new.py", "x = 1\n")
        assert checkout.allows("new.py")
        assert checkout.refusal("README.md")


def test_paths_of_other_branches_are_refused_by_the_rules_of_today(box):
    box.write("forced.log", "tracked\n")
    box.git("add", "-f", "forced.log")
    box.run("rm", "forced.log")
    paths = ["gone.py", "forced.log", "gone.log", "private/gone.py", "vault/a.py", "README.md"]
    assert look(box).refused(paths) == {"gone.log", "private/gone.py", "vault/a.py"}


@pytest.mark.parametrize(
    "steps", [f"{SAVE}; mv {NOTE} .env", f"cp {NOTE} .env; rm {NOTE}", "mv notes private/notes"]
)
def test_the_old_text_is_neither_sent_nor_stored(local, api, steps):
    box = local.box
    for number in range(60):
        box.write(f"notes/a{number}.txt", f"Note {number}.\n")
    local.saw(NOTE)
    api.say(f"We buy {CANARY} ({NOTE}:1).", "Nothing.")
    assert CANARY in local.prompt("What do we buy?")

    box.run("sh", "-ec", steps)
    assert CANARY not in local.prompt("Anything?")
    assert CANARY.encode() not in box.stored_bytes()


@pytest.fixture
def knowing(local, api, monkeypatch):
    monkeypatch.setattr(moves, "GLANCE_S", moves.SEARCH_S)  # the machine may be busy
    monkeypatch.setattr(moves, "BUSY_GLANCE_S", moves.SEARCH_S)
    local.saw(NOTE)
    api.say(f"We buy {CANARY} ({NOTE}:1).", "Nothing.")
    assert CANARY in local.prompt("What do we buy?")
    return local


REFILL = f"mkdir -p notes; echo Sell apples. > {NOTE}"


@pytest.mark.parametrize(
    "steps",
    [
        f"mv {NOTE} .env",
        f"mv {NOTE} node_modules/pad/other.js",
        f"cp {NOTE} private/data.bak",
        f"echo more >> {NOTE}; mv {NOTE} private/other",
        f"{SAVE}; mv {NOTE} .env",
        "mkdir -p private/a/b; mv notes private/a/b",
    ],
)
def test_text_that_moved_is_erased_though_a_new_file_has_its_name(knowing, api, steps):
    knowing.box.run("sh", "-ec", f"{steps}; {REFILL}")
    api.say(f"We sell them ({NOTE}:1).")
    prompt = knowing.prompt("What do we do with apples?")
    assert CANARY not in prompt and "Sell apples." in prompt
    assert CANARY.encode() not in knowing.box.stored_bytes()

    knowing.box.write(NOTE, "Sell pears.\n")
    assert len(knowing.notes()) == 1, "the new file is like any other"


@pytest.mark.parametrize("asks_before_refill", [False, True])
def test_text_goes_from_under_a_name_that_another_file_has_taken(knowing, asks_before_refill):
    knowing.box.run("mv", NOTE, "a.txt")
    if asks_before_refill:
        knowing.ask("Anything?")
    knowing.box.run("sh", "-ec", REFILL)
    knowing.ask("Anything?")

    knowing.box.run("mv", "a.txt", ".env")
    assert CANARY not in knowing.prompt("Anything?")
    assert CANARY.encode() not in knowing.box.stored_bytes()


@pytest.mark.parametrize(
    "steps",
    [
        SAVE,
        f"sed -i '$a more' {NOTE}; echo B=2 > .env; echo x > private/new.txt",
        f"mkdir dist; cp {NOTE} dist; {SAVE}; echo x > app.log",
        f"echo '*~' >> .gitignore; mv {NOTE} {NOTE}~; cat {NOTE}~ README.md > {NOTE}",
        f"cp {NOTE} private/copy; touch {NOTE}",
    ],
)
def test_an_edit_erases_nothing(knowing, steps):
    knowing.box.run("sh", "-ec", steps)
    assert len(knowing.notes()) == 1


@pytest.mark.parametrize("folder", ["dist", "private"])
@pytest.mark.parametrize("stash", ["git stash -qu", "git add notes; git stash -q"])
def test_a_stashed_file_is_not_taken_for_one_of_its_name_that_a_build_wrote(knowing, stash, folder):
    knowing.box.run("sh", "-ec", f"{stash}; mkdir -p {folder}; echo built > {folder}/n.txt")
    knowing.ask("Anything?")
    knowing.box.git("stash", "pop")
    assert [note.current for note in knowing.notes() if CANARY in note.text] == [True]


def test_a_stash_does_not_hide_a_later_move(knowing):
    knowing.box.run("sh", "-ec", f"git stash -qu; git stash apply -q; mv {NOTE} .env")
    assert knowing.notes() == []
