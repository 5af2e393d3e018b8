"""What comes before any use of the memory."""

from live_memory.core import settings
from live_memory.core.database import retrying
from live_memory.core.logs import log
from live_memory.memory import freshness, observe
from live_memory.memory.state import State


def open_state(root: str, project: str) -> State:
    """With the current settings, the inbox drained, and nothing left that the guard refuses."""
    return retrying(_open, root, project)


def _open(root: str, project: str) -> State:
    chosen = settings.load()
    log.setLevel(chosen.log_level.upper())
    state = State.open(root, project, chosen)
    try:
        vanished = state.index.vanished(state.checkout)
        state.checkout.trace(vanished)
        observe.drain(state)
        freshness.purge(state)
        state.store.scrub()
        state.index.purge(state.checkout, vanished)
        observe.publish(state)
    except BaseException:
        state.close()
        raise
    return state
