"""Upkeep of the data folder: emptying a memory, removing leftovers, and mending after an error."""

import contextlib
import os
import shutil
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from live_memory.boot import home, scope
from live_memory.boot.errors import Problem
from live_memory.boot.launcher import environment
from live_memory.core import database
from live_memory.core.database import Rebuilt, Unwritable, retrying
from live_memory.core.logs import log
from live_memory.index.checkout_index import Index
from live_memory.index.storage.location import remove_index
from live_memory.memory.stores import (
    CHECKOUT_LABEL,
    OWN_FILE,
    REPOSITORY_LABEL,
    SHARED_FILE,
    Store,
    repository_folder,
)

# A call's scratch files are of no use after this long.
SCRATCH_KEPT_S = 3600
# What can be built again goes by itself once its folder is missing and was last used this long ago.
MISSING_KEPT_S = 30 * 24 * 3600
TIDY_EVERY_S = 24 * 3600
# What lies beside the databases, and goes when they are emptied.
_SMALL_FILES = ("inbox*", "coverage", "watch", "history.json", "failures", "*.rebuilt")

# One failure may be that question's own. With this many in a row, the state is the likelier cause.
FAILURES_BEFORE_FRESH_START = 2


@dataclass(frozen=True)
class Leftover:
    paths: tuple[Path, ...]
    reason: str
    goes_by_itself: bool = False

    @property
    def size_bytes(self) -> int:
        files = [*self.paths]
        for path in self.paths:
            files += path.rglob("*")
        return sum(file.lstat().st_size for file in files)

    def remove(self) -> None:
        for path in self.paths:
            if path.is_dir():
                shutil.rmtree(path)
            else:
                path.unlink(missing_ok=True)


def checkouts() -> list[str]:
    """The roots of all that have a store."""
    roots = []
    for label in Path(home.data_path("checkouts")).glob(f"*/{CHECKOUT_LABEL}"):
        root = home.read_text(str(label))
        if Path(home.state_dir(root)) == label.parent:  # else the label is damaged
            roots.append(root)
    return sorted(roots)


def empty(root: str) -> None:
    """This checkout's memory, and the notes, trails and index that its worktrees share."""
    folder = Path(home.state_dir(root))
    shared = repository_folder(folder, root)
    if not folder.is_dir() and not shared.is_dir():
        return

    # A newer version's store is refused before anything goes. A full disk cannot even open one.
    with contextlib.suppress(Unwritable):
        Store(root).close()
    remove_index(root)
    try:
        retrying(_empty_store, root)
    except Unwritable:
        database.remove(folder / OWN_FILE)
        database.remove(shared / SHARED_FILE)

    for pattern in _SMALL_FILES:
        for path in (*folder.glob(pattern), *shared.glob(pattern)):
            path.unlink(missing_ok=True)


def empty_all() -> int:
    """Returns the number of checkouts."""
    roots = checkouts()
    for root in roots:
        empty(root)
    in_use = {repository_folder(Path(home.state_dir(root)), root) for root in roots}
    in_use |= {Path(home.state_dir(root)) for root in roots}
    everything = [*Path(home.data_path("repositories")).glob("*/")]
    everything += Path(home.data_path("checkouts")).glob("*/")
    for folder in set(everything) - in_use:
        shutil.rmtree(folder)
    return len(roots)


def leftovers() -> list[Leftover]:
    found = [*_of_checkouts(), *_of_repositories()]
    for path in environment.removable():
        found.append(Leftover((Path(path),), "an environment of another version"))
    for folder in Path(home.data_path("tmp")).glob("*"):
        if folder.stat().st_mtime < time.time() - SCRATCH_KEPT_S:
            found.append(Leftover((folder,), "the files of an interrupted call", True))
    return found


def tidy() -> None:
    """Once a day, remove the leftovers that hold no notes."""
    marker = Path(home.data_path("tidied"))
    with contextlib.suppress(OSError, Problem):  # the next day tries again
        if marker.exists() and marker.stat().st_mtime > time.time() - TIDY_EVERY_S:
            return
        home.write_private(str(marker), "")
        for leftover in leftovers():
            if leftover.goes_by_itself:
                leftover.remove()


def _empty_store(root: str) -> None:
    """The files stay, because open sessions may hold them."""
    with Store(root) as store:
        store.adopt_worktrees()  # or their old notes would turn up afterwards
        store.empty()


def _of_checkouts() -> Iterator[Leftover]:
    for root in checkouts():
        if os.path.isdir(root):
            continue
        folder = Path(home.state_dir(root))
        reason = f"the memory of {root}, which no longer exists"
        repository = home.read_text(str(folder / REPOSITORY_LABEL))
        if not repository:  # it is still in format 1, and so holds its own notes
            if not _may_be_unmounted(root):
                yield Leftover((folder,), reason)
            continue
        was_removed = os.path.isdir(repository) and root not in scope.worktrees(repository)
        yield Leftover((folder,), reason, was_removed or _is_long_unused(folder))


def _of_repositories() -> Iterator[Leftover]:
    for folder in Path(home.data_path("repositories")).glob("*"):
        repository = home.read_text(str(folder / REPOSITORY_LABEL))
        if not repository or os.path.isdir(repository):
            continue
        index = tuple(folder.glob("index*"))
        if index:
            reason = f"the index of {repository}, which no longer exists"
            yield Leftover(index, reason, _is_long_unused(folder))
        if not _may_be_unmounted(repository):
            yield Leftover((folder,), f"the notes of {repository}, which no longer exists")


def _may_be_unmounted(missing: str) -> bool:
    """A deleted project leaves the folder around it. A drive takes that too, or leaves it empty."""
    try:
        return not os.listdir(os.path.dirname(missing))
    except OSError:
        return True


def _is_long_unused(folder: Path) -> bool:
    used_at = max(path.stat().st_mtime for path in folder.iterdir())
    return used_at < time.time() - MISSING_KEPT_S


def recover(root: str) -> bool:
    """Mend the stores after an error that nobody foresaw. Returns whether to try again.

    Checking every row is too slow for each question, so it is done once one has failed.
    """
    try:
        if _drop_damage(root):
            return True
        if _count_failure(root) != FAILURES_BEFORE_FRESH_START:
            return False
        _start_afresh(root)
    except (Problem, OSError):
        log.exception("The stores could not be checked")
        return False
    return True


def note_success(root: str) -> None:
    with contextlib.suppress(OSError):
        _failures(root).unlink()


def _drop_damage(root: str) -> bool:
    """Returns whether there was any."""
    started = time.time()
    try:
        with Store(root) as store, Index(root) as index:
            store.check()
            index.check()
            return (store.damaged_at() or 0) >= started
    except Rebuilt:
        return True


def _start_afresh(root: str) -> None:
    """Only what can be built again goes: notes, trails and statistics stay."""
    with Index(root) as index:
        index.set_aside()
    with Store(root) as store:
        store.drop_window()


def _count_failure(root: str) -> int:
    """One mark for each, since the last question that did not fail."""
    marks = home.read_text(str(_failures(root))) + "x"
    home.write_private(str(_failures(root)), marks)
    return len(marks)


def _failures(root: str) -> Path:
    return Path(home.state_dir(root), "failures")
