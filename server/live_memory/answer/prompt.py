"""Lays out one question's prompt: the window, which is cached, then the evidence and the question, which are not."""

import json
import time
from dataclasses import dataclass

from live_memory.answer import evidence
from live_memory.answer.evidence import Leads
from live_memory.answer.question import Question
from live_memory.answer.tools import SPECS
from live_memory.index.store import Coverage
from live_memory.memory import budget as budgets
from live_memory.memory import compact, freshness, learn, window
from live_memory.memory.blocks import Block, Kind, render
from live_memory.memory.budget import Budget
from live_memory.memory.draft import repository_map
from live_memory.memory.state import State
from live_memory.models import prompts
from live_memory.models.base import Request, Route

# Providers that cache by themselves do not say for how long. DeepSeek keeps a prefix for hours.
UNMARKED_CACHE_S = 3600
# A shorter prefix may be too short to be cached at all.
SMALLEST_CACHED_TOKENS = 4096
_FIXED = prompts.ANSWER + json.dumps([(spec.name, spec.description, spec.schema) for spec in SPECS])


@dataclass(frozen=True)
class Prompt:
    request: Request
    budget: Budget
    turn: int
    epoch: int
    window: list[Block]
    evidence: list[Block]  # all that was retrieved, whether sent again or already in the window
    last_batch: int
    expects_cache_hit: bool

    @property
    def text(self) -> str:
        return "".join((_FIXED, *self.request.prefix, self.request.tail))

    @property
    def room(self) -> int:
        """What is left of the context for tool calls."""
        return self.budget.context - self.budget.output - self.budget.tokens(self.text)


def prepare(
    state: State, question: Question, route: Route, leads: Leads, coverage: Coverage
) -> Prompt:
    store = state.store
    budgets.look_up(store, route)
    budget = budgets.plan(store, state.settings, route, question.answer_tokens)
    with (
        store.write()
    ):  # one transaction, so that no other process slips in text that this session may not see
        freshness.purge(state)
        epoch, turn = store.epoch, store.bump("turn")
        superseded = freshness.supersede(state)
        _start_or_tidy(state, route, budget, coverage)
        learn.mark_named(state, leads.named)  # so that making room spares them
        learn.absorb(state, budget, superseded, leads.paths)
        learn.mark_named(state, leads.named)  # and those that have just entered
        present, sent = window.load(store), store.get("sent", {})
    edits = evidence.last_edits(present)
    if query := evidence.follow_up(question.text, edits):
        leads = evidence.find(state, query)
    notes = evidence.notes(state, question.text, budget, present)
    spare = (
        budget.context
        - budget.output
        - budget.size(present)
        - budget.tokens(_FIXED + question.text)
        - 200
    )
    chosen = evidence.select(
        state, leads, min(budget.evidence, spare) - budget.size(notes), budget, present
    )
    retrieved = [*notes, *(block for block, _ in chosen)]
    freshness.note_shown(
        state, (anchor.path for block in retrieved for anchor in block.anchors), turn
    )

    hints = [f"The index is incomplete ({coverage}), so search and grep may miss files."] * bool(
        coverage.pending
    )
    if edits:
        hints.append(
            "Edited last: "
            + ", ".join(f"{block.anchors[0].symbol} in {block.path}".strip() for block in edits)
        )
    text = render([*notes, *evidence.by_file([block for block, is_held in chosen if not is_held])])
    # Half of the reply is for the answer, and half for the lines that it cites.
    answer_tokens = max(1, min(question.answer_tokens // 2, budget.output * 3 // 4))
    tail = prompts.question(question.text, text, hints, question.seconds_left, answer_tokens)
    prefix = window.prefix(present, sent.get("batch", 0))
    request = Request(
        prompts.ANSWER, tail, budget.output, question.deadline, prefix.parts, prefix.marks, SPECS
    )
    resent = budget.size(block for block in present if block.batch <= sent.get("batch", 0))
    expects_hit = resent > SMALLEST_CACHED_TOKENS and not _is_cold(state, route)
    return Prompt(request, budget, turn, epoch, present, retrieved, present[-1].batch, expects_hit)


def _start_or_tidy(state: State, route: Route, budget: Budget, coverage: Coverage) -> None:
    store = state.store
    present = window.load(store)
    if not any(block.kind is Kind.MAP for block in present):
        first = repository_map(state, budget)
        freshness.note_shown(state, (anchor.path for anchor in first.anchors), store.turn)
        window.rewrite(store, [], [first])
        store.set("map_is_partial", bool(coverage.pending))
        return
    cold = _is_cold(state, route)
    compact.rewrite_early(state, budget, cold)
    if cold and not coverage.pending:
        store.set("map_is_partial", False)


def _is_cold(state: State, route: Route) -> bool:
    lifetime = route.cache_ttl_s if route.marks_cache else UNMARKED_CACHE_S
    return bool(time.time() - state.store.get("sent", {}).get("at", 0) > lifetime)
