"""One index for a repository: what its worktrees share, what each sees, and what is erased."""

import shutil
import time

import pytest

from live_memory.core.database import Rebuilt
from live_memory.index.exact import references
from live_memory.index.storage import location, versions, workers
from live_memory.index.storage.update import expiry_is_due
from live_memory.repo.checkout import Checkout
from tests.support.shared_index import add_worktree, opened, stored_paths, update, updated

PRIVATE = "class Qqzzclass:\n    def qqzzname(self):\n        return 'qqzzbody 权限'\n"
TRACKED = ["README.md", "src/auth.py", "src/billing.py"]


@pytest.fixture
def parsed(monkeypatch):
    """The paths that are sent to a parser."""
    paths = []
    prepare_all = workers.prepare_all

    def recording(sources, *until):
        paths.extend(source.path for source in sources)
        return prepare_all(sources, *until)

    monkeypatch.setattr(workers, "prepare_all", recording)
    return paths


def is_stored(box, word=b"qqzz"):
    return word in box.stored_bytes().lower()


def defined(box, name, root=None):
    with updated(box, root) as index:
        return [definition.path for definition in references.definitions(index, name)]


def age(box, days):
    with opened(box) as (index, _):
        index.run("UPDATE versions SET left_at = left_at - ?", days * 24 * 3600)
        index.run("UPDATE checkouts SET used_at = used_at - ?", days * 24 * 3600)


def build(box):
    with opened(box) as (index, checkout):
        assert index.build(checkout)
        return stored_paths(index)


def test_after_one_edit_only_that_file_is_parsed(box, parsed):
    update(box)
    parsed.clear()

    box.write("src/billing.py", "needle = 1\n")
    (box.repo / "README.md").touch()
    assert defined(box, "needle") == parsed == ["src/billing.py"]
    assert defined(box, "charge_card") == []


def test_a_second_worktree_parses_only_what_differs_and_sees_only_its_own(box, parsed):
    with updated(box) as index:
        first_digest = index.content_digest()
    other = add_worktree(box)
    with updated(box, other) as index:
        assert index.content_digest() == first_digest

    box.write(other / "src/billing.py", "def refund():\n    pass\n")
    assert defined(box, "refund", other) == defined(box, "charge_card") == ["src/billing.py"]
    assert defined(box, "refund") == defined(box, "charge_card", other) == []
    assert sorted(parsed) == [*TRACKED, "src/billing.py"]
    with updated(box, other) as index:
        assert index.content_digest() != first_digest
    assert len(list(box.data.rglob("index*.db"))) == 1


def test_an_open_index_has_a_new_digest_after_an_edit_whoever_indexes_it(box):
    with updated(box) as index:
        before = index.content_digest()

        box.write("src/billing.py", "edited = 1\n")
        update(box)
        after_another_connection = index.content_digest()

        box.write("src/billing.py", "edited = 2\n")
        index.build(Checkout(str(box.repo), str(box.repo)))
        assert len({before, after_another_connection, index.content_digest()}) == 3


def test_a_return_to_a_branch_parses_nothing(box, parsed):
    update(box)
    box.git("switch", "-q", "-c", "lean")
    box.git("rm", "-q", "src/billing.py")
    box.write("src/auth.py", "pass\n")
    box.commit()
    assert defined(box, "charge_card") == []
    parsed.clear()

    box.git("switch", "-q", "main")
    assert defined(box, "charge_card") == ["src/billing.py"]
    assert parsed == []


def test_repeated_edits_leave_a_bounded_number_of_versions(box):
    for number in range(versions.MAX_LEFT_VERSIONS + 3):
        box.write("a.py", f"def step{number}():\n    pass\n")
        update(box)

    with updated(box) as index:
        assert stored_paths(index).count("a.py") == versions.MAX_LEFT_VERSIONS + 1
        assert index.rows("SELECT rowid FROM chunk_terms WHERE chunk_terms MATCH 'step0'") == []


def test_unused_content_expires_with_its_words(box):
    box.write("old.py", PRIVATE)
    box.commit()
    update(box)
    box.write("old.py", "pass\n")
    update(box)

    age(box, 29)
    assert build(box).count("old.py") == 2
    assert is_stored(box)
    age(box, 3)
    assert build(box).count("old.py") == 1
    assert not is_stored(box)


def test_a_question_starts_the_removal_of_a_worktree_that_is_gone(box):
    other = add_worktree(box)
    box.write(other / "only.py", PRIVATE)
    update(box, other)
    update(box)
    age(box, 32)
    shutil.rmtree(other)

    with updated(box) as index:
        give_up = time.monotonic() + 60
        while expiry_is_due(index) and time.monotonic() < give_up:
            time.sleep(0.05)
        assert stored_paths(index) == TRACKED
        assert index.rows("SELECT count(DISTINCT checkout) FROM present") == [(1,)]


@pytest.mark.parametrize("rules", [".gitignore", ".livememoryignore"])
@pytest.mark.parametrize("is_on_disk", [True, False])
def test_every_version_of_a_refused_path_is_erased(box, rules, is_on_disk):
    other = add_worktree(box)  # it has no rule against the path, but it has no such file either
    update(box, other)
    for number in range(versions.MAX_LEFT_VERSIONS + 2):
        box.write("tmp/qqzzpath.py", f"{PRIVATE}\nqqzz{number} = 1\n")
        update(box)
    if not is_on_disk:
        box.git("switch", "-q", "-c", "side")
        box.commit()
        box.git("switch", "-q", "main")
        update(box)
    assert is_stored(box)

    box.write(rules, "tmp/\n")
    if rules == ".gitignore" and not is_on_disk:  # git ignores nothing that a branch tracks
        with opened(box):
            assert is_stored(box)
        box.git("branch", "-q", "-D", "side")
    with opened(box):
        assert not is_stored(box)
        assert not is_stored(box, "权限".encode())
    assert defined(box, "charge_card") == ["src/billing.py"]


def test_a_file_that_is_moved_out_of_reach_is_erased_under_its_earlier_names_too(box):
    first = box.write("first.py", PRIVATE)
    update(box)
    second = first.rename(box.repo / "second.py")
    update(box)
    second.write_text(f"{PRIVATE}edited = 1\n")
    update(box)

    second.rename(box.repo / ".env")
    with opened(box):
        assert not is_stored(box)


def test_a_path_stays_for_as_long_as_another_worktree_may_read_it(box, parsed):
    box.write("private.py", PRIVATE)
    box.commit()
    other = add_worktree(box)
    update(box)
    box.write(other / "private.py", f"{PRIVATE}\nxxyylocal = 1\n")
    update(box, other)
    parsed.clear()

    box.write(other / ".livememoryignore", "private.py\n")
    with opened(box, other) as (index, _):
        assert references.definitions(index, "Qqzzclass") == []
        assert is_stored(box)
        assert not is_stored(box, b"xxyylocal")
    assert defined(box, "Qqzzclass") == ["private.py"]
    assert parsed == []

    # The first checkout's rules count as they are now, though it has not been asked since.
    box.write(".livememoryignore", "private.py\n")
    with opened(box, other):
        assert not is_stored(box)


def test_a_worktree_that_is_gone_keeps_nothing_from_being_erased(box):
    box.write("private.py", PRIVATE)
    box.commit()
    other = add_worktree(box)
    update(box, other)
    shutil.rmtree(other)

    box.write(".livememoryignore", "private.py\n")
    with opened(box):
        assert not is_stored(box)


def test_empty_removes_the_index_of_every_worktree(box):
    other = add_worktree(box)
    box.write(other / "only.py", PRIVATE)
    update(box, other)

    with opened(box, other) as (session, checkout):
        box.cli("empty")
        assert not is_stored(box)
        with opened(box) as (index, _):
            assert stored_paths(index) == []
        with pytest.raises(Rebuilt):
            session.build(checkout)
    assert defined(box, "Qqzzclass", other) == ["only.py"]


def test_the_index_is_removed_when_nothing_can_be_written(box):
    box.write("private.py", PRIVATE)
    update(box)

    code = f"import {location.__name__} as location; location.remove_index({str(box.repo)!r})"
    box.env["PYTHONPATH"] = str(box.plugin / "server")
    python = box.env["LIVE_MEMORY_PYTHON"]
    box.run("sh", "-c", 'ulimit -f 0; exec "$@"', "sh", python, "-B", "-c", code)
    assert not is_stored(box)


def test_a_path_that_is_hidden_later_leaves_all_that_an_open_index_tells(box):
    with updated(box) as index:
        digest = index.content_digest()
        assert sorted(index.stamps()) == TRACKED
        assert references.definitions(index, "charge_card")

        index.hide_paths(["src/billing.py"])
        assert index.content_digest() != digest
        assert sorted(index.stamps()) == ["README.md", "src/auth.py"]
        assert not references.definitions(index, "charge_card")
