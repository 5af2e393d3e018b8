"""Everything that is known about one checkout, opened for one piece of work."""

import contextlib
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from live_memory.boot import home
from live_memory.core.database import unwritable
from live_memory.core.settings import Settings
from live_memory.index.store import Index
from live_memory.memory.anchors import Disk
from live_memory.memory.store import Store
from live_memory.repo.checkout import Checkout


@dataclass(frozen=True)
class State:
    settings: Settings
    folder: Path
    store: Store
    index: Index
    checkout: Checkout
    disk: Disk

    @classmethod
    def open(cls, root: str, project: str, settings: Settings) -> Self:
        """Nothing is held from one question to the next, so other processes may empty or replace the files."""
        checkout = Checkout(root, project)
        try:
            folder = Path(home.create_state_dir(root))
        except OSError as error:
            raise unwritable(error) from error
        with contextlib.ExitStack() as opened:
            store, index = opened.enter_context(Store(folder)), opened.enter_context(Index(root))
            opened.pop_all()
        return cls(settings, folder, store, index, checkout, Disk(checkout, index))

    def close(self) -> None:
        self.store.close()
        self.index.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
