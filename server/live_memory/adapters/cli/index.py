"""`live-memory index`: brings the index up to date."""

import argparse

from live_memory.adapters import indexer
from live_memory.boot import scope
from live_memory.memory.sync import open_state


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """It has none."""


def run(arguments: argparse.Namespace) -> None:
    with open_state(*scope.here()) as state:
        outdated = len(state.index.outdated(state.checkout))
        indexer.build(state, progress_bar=True)
        print(
            f"{state.index.count():,} files indexed in {state.checkout.root} ({outdated:,} were new, changed or gone)."
        )
