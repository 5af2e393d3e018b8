"""Builds a checkout's whole index: for a command, or as the short-lived, low-priority process."""

import os
import sys
import time

from live_memory.core.logs import log
from live_memory.memory import observe
from live_memory.memory.state import State
from live_memory.memory.sync import open_state


def build(state: State, progress_bar: bool) -> None:
    """If another process is at it, follow its progress and then finish what it left."""
    from tqdm import tqdm

    total = len(state.index.outdated(state.checkout))
    with tqdm(
        total=total, desc="Indexing", unit=" files", disable=not (progress_bar and total)
    ) as bar:
        while not state.index.build(
            state.checkout, lambda done, left: bar.update(total - left + done - bar.n)
        ):
            time.sleep(0.3)
            bar.update(max(0, total - len(state.index.outdated(state.checkout)) - bar.n))
    observe.publish(state)


def main() -> int:
    if sys.platform != "win32":
        os.nice(10)
    root, project = sys.argv[1:]
    try:
        with open_state(root, project) as state:
            state.index.build(state.checkout)
            observe.publish(state)
    except Exception:
        log.exception("Indexing failed")
        return 1
    return 0
