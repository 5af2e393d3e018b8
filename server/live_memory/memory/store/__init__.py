"""All of the memory's SQL, behind typed methods."""

from live_memory.memory.store.store import Store

__all__ = ["Store"]
