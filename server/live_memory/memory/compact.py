"""When the window is rewritten, and by which steps. Cheap steps come first."""

import os

from live_memory.boot import processes
from live_memory.core import settings
from live_memory.core.logs import log
from live_memory.core.threads import in_thread
from live_memory.memory import distil, freshness
from live_memory.memory.budget import FIXED_TOKENS, Budget
from live_memory.memory.disk import Disk
from live_memory.memory.distil import Summarizer
from live_memory.memory.draft import Draft, Step
from live_memory.memory.store import Store
from live_memory.memory.store.statistics import Compacted, Trouble
from live_memory.memory.window import Window
from live_memory.models.base import ModelError

LOCK_FILE = "compaction.lock"
# The questions left before the next compaction are a guess, so no more than this are counted on.
MAX_EXPECTED_QUESTIONS = 20


async def compact(store: Store, disk: Disk, budget: Budget, summarizer: Summarizer | None) -> None:
    """From the high watermark down to the low one, after an answer has gone out."""
    lock = processes.lock(str(store.folder / LOCK_FILE), wait=False)
    if lock is None:
        return
    try:
        erasures = store.erasures
        draft = await in_thread(_begin, store, disk, budget)
        if draft is None:
            return
        trouble = ""
        if summarizer:
            trouble = await _distil(store, disk, budget, draft, summarizer, erasures)
        await in_thread(_finish, store, budget, draft, trouble)
    finally:
        os.close(lock)


def make_room(store: Store, window: Window, disk: Disk, budget: Budget, target: int) -> None:
    """The hard cap, before a question, which cannot wait for a summary."""
    draft = Draft(window, disk, budget)
    _cheap_steps(draft, target)
    draft.force(target)
    draft.commit(store.statistics, "hard_cap")


def rewrite_early(
    store: Store, window: Window, disk: Disk, budget: Budget, cache_is_cold: bool
) -> None:
    """Below the high watermark, rewrite only if the cache has expired anyway, or if it pays."""
    draft = Draft(window, disk, budget)
    before = draft.size
    draft.lossless()
    if cache_is_cold:
        if draft.changed or store.blocks.map_is_partial:
            draft.renew_map()
        draft.commit(store.statistics, "cold_cache")
        return

    # The part before the map's cache mark may be too short to cache, so count on writing it all.
    rewritten = FIXED_TOKENS + draft.size
    last = store.statistics.last_compaction()
    questions = _expected_questions(last, window.turn, before, budget)
    if pays(before - draft.size, questions, rewritten, budget.rewrite_ratio):
        draft.commit(store.statistics, "break_even")


def pays(removed: int, questions: float, rewritten: int, ratio: float) -> bool:
    """Reading fewer cached tokens in each coming question, against writing the rest once more."""
    return removed * questions > ratio * rewritten


def _begin(store: Store, disk: Disk, budget: Budget) -> Draft | None:
    with store.write():
        window = Window(store.blocks, store.blocks.load(), store.blocks.turn)
        freshness.supersede(store, window, disk)
    draft = Draft(window, disk, budget)
    if draft.size <= budget.high:
        return None
    _cheap_steps(draft, budget.floor)
    return draft


async def _distil(
    store: Store, disk: Disk, budget: Budget, draft: Draft, summarizer: Summarizer, erasures: int
) -> str:
    """Returns what went wrong, if anything did."""
    room_for_facts = max(0, draft.size - budget.floor) // 6
    try:
        for batch in distil.batches(draft.to_distil(budget.floor - room_for_facts), budget):
            claims = await summarizer.claims(batch, budget)
            facts = await in_thread(distil.keep, store, disk, claims, batch, erasures)
            draft.outline(Step.DISTILLED, batch, facts)
    except ModelError as error:
        cause = settings.redact(str(error))
        return f"The last compaction kept outlines instead of facts: {cause}"
    return ""


def _finish(store: Store, budget: Budget, draft: Draft, trouble: str) -> None:
    draft.force(budget.floor)
    with store.write():
        draft.commit(store.statistics, "high_watermark")
        store.statistics.set_trouble(Trouble.COMPACTION, trouble)
        if trouble:
            log.warning(trouble)
            store.statistics.add_summarizer_failure()


def _cheap_steps(draft: Draft, target: int) -> None:
    draft.renew_map()
    draft.lossless()
    draft.outline_unreferenced(target)


def _expected_questions(last: Compacted, turn: int, size: int, budget: Budget) -> float:
    """At the pace at which the window has grown since it was last compacted."""
    pace = max(1, size - last.tokens) / max(1, turn - last.turn)
    return min(MAX_EXPECTED_QUESTIONS, max(0, budget.high - size) / pace)
