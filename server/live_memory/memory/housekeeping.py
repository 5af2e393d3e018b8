"""Removing things: a checkout's memory, the stores of checkouts that are gone, and old environments."""

import os
import shutil
import time
from pathlib import Path

from live_memory.boot import home, inbox
from live_memory.boot.launcher import environment
from live_memory.index.store import Index
from live_memory.memory.store import Store

# A session that was opened before an update may still be running from the older environment.
IN_USE_S = 3600


def state_folders() -> list[Path]:
    return sorted(label.parent for label in Path(home.data_path("checkouts")).glob("*/checkout"))


def empty(folder: Path) -> None:
    """The files stay, because open sessions may hold them; their content goes, in a transaction."""
    with Store(folder) as store, Index(home.read_text(str(folder / "checkout"))) as index:
        inbox.discard(inbox.take(str(folder)))
        store.empty()
        index.empty()
    inbox.discard(
        [
            str(path)
            for pattern in ("coverage", "watch", "*.rebuilt")
            for path in folder.glob(pattern)
        ]
    )


def leftovers() -> list[tuple[Path, str]]:
    """What can go, each with the reason."""
    found = []
    for folder in state_folders():
        if not os.path.isdir(root := home.read_text(str(folder / "checkout"))):
            found.append((folder, f"the memory of {root}, which no longer exists"))
    for name, reason in (
        ("envs", "an environment of another version"),
        ("tmp", "the files of an interrupted call"),
    ):
        for folder in Path(home.data_path(name)).glob("*"):
            marker = folder / "ready" if (folder / "ready").exists() else folder
            unused = marker.stat().st_mtime < time.time() - IN_USE_S
            if folder.is_dir() and unused and str(folder) != environment.location():
                found.append((folder, reason))
    return found


def clean(dry_run: bool) -> str:
    lines = []
    for folder, reason in leftovers():
        megabytes = sum(path.lstat().st_size for path in folder.rglob("*")) / 1e6
        if not dry_run:
            shutil.rmtree(folder)
        lines.append(f"{'Would remove' if dry_run else 'Removed'} {reason} ({megabytes:.1f} MB).")
    return "\n".join(lines) or "There is nothing to clean up."
