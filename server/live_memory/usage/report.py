"""The statistics, as `stats --json` prints them. Every figure is measured unless its name says estimated."""

import datetime
import json
import re
import statistics
import time
from collections import Counter
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from live_memory import __version__
from live_memory.boot import home, tool
from live_memory.boot.processes import SOURCE_DIR
from live_memory.core import settings, threads
from live_memory.core.database import REBUILT_KEPT_S
from live_memory.memory import budget, traffic, window
from live_memory.memory.state import State
from live_memory.models import choose, meter
from live_memory.models.base import Route
from live_memory.repo.listing import list_ignored

CHART_DAYS = 14
STEPS = ("lossless", "unreferenced", "distilled", "outlined")
_TOKENS = ("input_tokens", "output_tokens", "cache_read_tokens", "cache_write_tokens")


class Spend(BaseModel):
    calls: int
    input_tokens: int
    output_tokens: int
    cache_read_tokens: int
    cache_write_tokens: int
    cost_usd: float | None  # None where any call has no known price
    priced_cost_usd: float
    notional_cost_usd: float  # the part that a subscription covered
    unpriced_calls: int
    unreported_calls: (
        int  # they ended before the provider gave their usage, and are in no other figure
    )


class ProviderUsage(Spend):
    basis: str = "measured: tokens as the provider reported them, at list prices"
    cache_hit_rate: float | None
    by_purpose: dict[str, Spend]


class Window(BaseModel):
    tokens: int
    max_tokens: int
    basis: str = "estimated from bytes, calibrated by reported usage"


class Report(BaseModel):
    version: str = __version__
    workspace: str
    provider: str
    model: str
    payer: str
    questions: int
    outcomes: dict[str, int]
    median_latency_s: float | None
    questions_by_day: list[int]  # ending today
    cited_answers: int
    cited_file_reread: int
    learned_files: int
    waiting_files: int
    changed_files: int
    indexed_files: int
    unindexed_files: int
    skipped_files: dict[str, int]
    skipped_examples: dict[str, list[str]]
    window: Window
    ledger: dict[str, int]
    compactions: int
    compaction: dict[str, Any]
    keep_warm: dict[str, Any]
    calls_today: int
    daily_call_limit: int
    plan: dict[str, Any] | None
    provider_usage: ProviderUsage
    token_usage: dict[str, Any]
    last_hook_at: float | None
    problems: list[str]


def report(state: State, recent: bool = False) -> Report:
    store, checkout = state.store, state.checkout
    ignored = threads.start(list_ignored, checkout.root)
    route = choose.route(state.settings, checkout.project)
    sizes = budget.plan(store, state.settings, route)
    counts = Counter(store.counters())
    asks = store.rows("SELECT at, seconds, cited != '[]', reread FROM asks")
    days = Counter(
        (datetime.date.today() - datetime.date.fromtimestamp(at)).days for at, *_ in asks
    )
    learned = store.rows("SELECT path, at FROM learned")
    indexed = dict(state.index.rows("SELECT path, skipped FROM files"))
    skipped = _skipped(state, indexed, ignored.result())
    return Report(
        workspace=checkout.root,
        provider=route.provider,
        model=route.model,
        payer=route.payer,
        questions=counts["questions"],
        outcomes={
            name: counts[f"questions.{name}"] for name in ("answered", "partial", "evidence")
        },
        median_latency_s=round(statistics.median(row[1] for row in asks), 2) if asks else None,
        questions_by_day=[days[ago] for ago in reversed(range(CHART_DAYS))],
        cited_answers=sum(row[2] for row in asks),
        cited_file_reread=sum(row[3] for row in asks),
        learned_files=len(learned),
        waiting_files=store.rows("SELECT count(DISTINCT path) FROM observations")[0][0],
        changed_files=sum(checkout.changed_at(path) > at for path, at in learned),
        indexed_files=sum(indexed.get(path) == "" for path in checkout.files),
        unindexed_files=sum(path not in indexed for path in checkout.files),
        skipped_files={reason: len(paths) for reason, paths in skipped.items()},
        skipped_examples={reason: paths[:5] for reason, paths in skipped.items()},
        window=Window(tokens=sizes.size(window.load(store)), max_tokens=sizes.window),
        ledger=_ledger(state),
        compactions=counts["compactions"],
        compaction={
            "steps": {
                s: {n: counts[f"compaction.{s}.{n}"] for n in ("firings", "tokens_removed")}
                for s in STEPS
            },
            "triggers": {
                n.rpartition(".")[2]: v
                for n, v in counts.items()
                if n.startswith("compaction.trigger.")
            },
            "summarizer_calls": counts["usage.compaction.calls"],
            "summarizer_failures": counts["compaction.failures"],
            "left_alone": store.get("compacted", {}).get("left", {}),
        },
        keep_warm={"mode": state.settings.keep_warm, "pings": counts["usage.keep_warm.calls"]},
        calls_today=meter.calls_today(store),
        daily_call_limit=state.settings.daily_call_limit,
        plan=plan
        if (plan := store.get("plan")) and plan.get("resetsAt", float("inf")) > time.time()
        else None,
        provider_usage=_provider_usage(counts),
        token_usage=_token_usage(state, counts, recent),
        last_hook_at=store.get("last_hook"),
        problems=problems(state, route),
    )


def problems(state: State, route: Route) -> list[str]:
    """What is wrong now, each with its fix."""
    store = state.store
    found = [meter.pause(store, route), meter.cap_notice(store, state.settings)]
    last = store.get("problem.answer", "")
    found += (
        [f"The last question got no full answer. {last}"]
        if last and not any(last in text for text in found)
        else []
    )
    found += [store.get("problem.compaction", ""), store.get("problem.keep_warm", "")]
    if route.provider == "none" and state.settings.provider == "auto":
        found.append(
            "`claude` was not found, so replies are evidence only. Put it on PATH, or set a provider."
        )
    if choose.unused_key(state.settings):
        found.append(
            "The API key is not Anthropic's, so it is not used. Run /live-memory-config preset NAME."
        )
    for name, database in (("memory", store), ("index", state.index)):
        if (at := database.rebuilt_at()) and at > time.time() - REBUILT_KEPT_S:
            day = datetime.date.fromtimestamp(at)
            found.append(
                f"The {name} store was damaged on {day}, set aside and rebuilt. It refills by itself."
            )
    if store.get("cache_misses", 0) >= 3:  # in a row, each when a hit was due
        found.append(
            "Cache reads stay at zero, so answers cost more. Check any gateway, and update the plugin."
        )
    return [settings.redact(text) for text in found if text]


def _skipped(state: State, indexed: dict[str, str], ignored: list[str]) -> dict[str, list[str]]:
    checkout = state.checkout
    reasons = dict.fromkeys(ignored, "ignored") | checkout.skipped
    reasons |= {
        path: reason for path, reason in indexed.items() if reason and path in checkout.files
    }
    by_reason: dict[str, list[str]] = {}
    for path, reason in sorted(reasons.items()):
        by_reason.setdefault(reason, []).append(path.encode(errors="replace").decode())
    return dict(sorted(by_reason.items(), key=lambda item: -len(item[1])))


def _ledger(state: State) -> dict[str, int]:
    notes = Counter(
        dict(state.store.rows("SELECT iif(stale, 'stale', kind), count(*) FROM notes GROUP BY 1"))
    )
    return {"facts": notes["fact"], "answers": notes["answer"], "found_out_of_date": notes["stale"]}


def _provider_usage(counts: Counter[str]) -> ProviderUsage:
    def spend(*purposes: str) -> dict[str, Any]:
        def total(name: str) -> float:
            return sum(counts[f"usage.{purpose}.{name}"] for purpose in purposes)

        unknown = total("unpriced_calls") or (total("unreported_calls") and not total("cost_usd"))
        return {
            name: total(name) for name in ("calls", *_TOKENS, "unpriced_calls", "unreported_calls")
        } | {
            "cost_usd": None if unknown else round(total("cost_usd"), 8),
            "priced_cost_usd": round(total("cost_usd"), 8),
            "notional_cost_usd": round(total("notional_usd"), 8),
        }

    whole = spend(*meter.PURPOSES)
    prompt_tokens = whole["input_tokens"] + whole["cache_read_tokens"] + whole["cache_write_tokens"]
    return ProviderUsage(
        **whole,
        cache_hit_rate=round(whole["cache_read_tokens"] / prompt_tokens, 3)
        if prompt_tokens
        else None,
        by_purpose={purpose: Spend(**spend(purpose)) for purpose in meter.PURPOSES},
    )


def _token_usage(state: State, counts: Counter[str], recent: bool) -> dict[str, Any]:
    names = list(traffic.figures(0, 0, False))
    by_tool = {
        op: {name: counts[f"traffic.{op}.{name}"] for name in names}
        for op in (traffic.ASK, traffic.NOTE)
    }
    skill = home.read_text(str(Path(SOURCE_DIR).parent / "skills" / "live-memory" / "SKILL.md"))
    fixed = {
        "tool_description": json.dumps(
            {key: tool.DEFINITION[key] for key in ("name", "description", "inputSchema")}
        ),
        "skill_description": "".join(re.findall(r"(?m)^(?:name|description): (.*)", skill)),
        "skill_body_if_loaded": skill.rpartition("\n---\n")[2],
    }
    usage: dict[str, Any] = {
        "basis": "estimate of what live-memory adds to the agent's context; not billing",
        "estimator": "ceil(serialized_payload_bytes / 4)",
        "total": {name: sum(figures[name] for figures in by_tool.values()) for name in names},
        "by_tool": by_tool,
        "fixed_estimated_tokens": {
            name: traffic.tokens(len(text.encode())) for name, text in fixed.items()
        },
    }
    if recent:
        rows = state.store.rows(
            "SELECT at, operation, request_bytes, response_bytes, error FROM traffic ORDER BY at"
        )
        usage["recent_tool_calls"] = [
            {"at": at, "tool": op, **traffic.figures(*sizes)} for at, op, *sizes in rows
        ]
    return usage
