"""When the window is rewritten, and by which steps. Cheap steps come first."""

from live_memory.core import settings
from live_memory.core.logs import log
from live_memory.core.threads import in_thread
from live_memory.memory import distil, window
from live_memory.memory.budget import FIXED_TOKENS, Budget
from live_memory.memory.draft import Draft
from live_memory.memory.state import State
from live_memory.models.base import Model, ModelError

LEASE = "compaction"
LEASE_S = distil.TIMEOUT_S + 30
# The questions left before the next compaction are a guess, so the break-even rule counts on no more than this.
MAX_EXPECTED_QUESTIONS = 20


def is_due(state: State, budget: Budget) -> bool:
    return budget.size(window.load(state.store)) > budget.high


async def compact(state: State, budget: Budget, model: Model | None) -> None:
    """From the high watermark down to the low one, after an answer has gone out."""
    store = state.store
    if not await in_thread(store.acquire, LEASE, LEASE_S):
        return
    try:
        draft = await in_thread(Draft, state, budget)
        if draft.size <= budget.high:
            return
        await in_thread(_cheap_steps, draft, budget.floor)
        problem = ""
        try:
            # Aim below the low watermark, to leave room for the facts.
            target = budget.floor - max(0, draft.size - budget.floor) // 6
            for batch in distil.batches(draft.to_distil(target), budget):
                if model is not None and await in_thread(store.acquire, LEASE, LEASE_S):
                    draft.outline(
                        "distilled", batch, await distil.distil(state, model, budget, batch)
                    )
        except ModelError as error:
            problem = (
                f"The last compaction kept outlines instead of facts: {settings.redact(str(error))}"
            )
            log.warning(problem)
            store.count("compaction.failures")
        await in_thread(draft.force, budget.floor)
        await in_thread(draft.commit, "high_watermark")
        store.set("problem.compaction", problem)
    finally:
        store.release(LEASE)


def make_room(state: State, budget: Budget, target: int) -> None:
    """The hard cap, before a question, which cannot wait for a summary."""
    draft = Draft(state, budget)
    _cheap_steps(draft, target)
    draft.force(target)
    draft.commit("hard_cap")


def rewrite_early(state: State, budget: Budget, cache_is_cold: bool) -> None:
    """Below the high watermark, rewrite only when the cache has expired anyway, or when it pays."""
    draft = Draft(state, budget)
    before = draft.size
    draft.lossless()
    if cache_is_cold:
        if draft.changed or state.store.get("map_is_partial"):
            draft.renew_map()
        draft.commit("cold_cache")
        return
    # The part before the map's cache mark may be too short to be cached by itself, so count on writing it all.
    rewritten = FIXED_TOKENS + draft.size
    if pays(
        before - draft.size,
        _expected_questions(state, budget, before),
        rewritten,
        budget.rewrite_ratio,
    ):
        draft.commit("break_even")


def pays(removed: int, questions: float, rewritten: int, ratio: float) -> bool:
    """Reading fewer cached tokens in each of the coming questions, against writing the rest once more."""
    return removed * questions > ratio * rewritten


def _cheap_steps(draft: Draft, target: int) -> None:
    draft.renew_map()
    draft.lossless()
    draft.outline_unreferenced(target)


def _expected_questions(state: State, budget: Budget, size: int) -> float:
    """At the pace at which the window has grown since it was last compacted."""
    last = state.store.get("compacted", {"turn": 0, "tokens": 0})
    pace = max(1, size - last["tokens"]) / max(1, state.store.turn - last["turn"])
    return float(min(MAX_EXPECTED_QUESTIONS, max(0, budget.high - size) / pace))
