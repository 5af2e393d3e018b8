"""The entry point of the `live-memory` command."""

from live_memory.adapters.cli.main import main

__all__ = ["main"]
