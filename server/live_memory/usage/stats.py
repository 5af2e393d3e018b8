"""The statistics of one checkout or of all, as `stats --json` prints them.

A figure is measured unless its name says that it is estimated.
"""

import datetime
import json
import re
import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from statistics import median
from typing import Any

from pydantic import BaseModel, Field

from live_memory import __version__
from live_memory.boot import home, inbox, tool
from live_memory.boot.errors import Problem
from live_memory.boot.processes import SOURCE_DIR
from live_memory.core.database import REBUILT_KEPT_S
from live_memory.core.settings import Settings, redact
from live_memory.index.checkout_index import Index
from live_memory.memory import budget, housekeeping, recall, statistics, validity
from live_memory.memory.accounts import Accounts, ModelFacts
from live_memory.memory.compaction import Step
from live_memory.memory.disk import Disk
from live_memory.memory.notes import Note, NoteKind
from live_memory.memory.statistics import Statistics, Trouble
from live_memory.memory.stores import Store
from live_memory.models import choose
from live_memory.models.meter import Meter, Purpose, Spending
from live_memory.models.protocol import Route
from live_memory.repo.names import printable
from live_memory.transcripts import sessions

# In a row, each when a hit was due.
MANY_CACHE_MISSES = 3

CHART_DAYS = 14
OUTCOMES = ("answered", "partial", "evidence")
EXAMPLES = 5
# Judging a note may read its files, so only the latest are judged. `notes` judges all.
NOTES_JUDGED = 50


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
    unreported_calls: int  # they ended before their usage came, and are in no other figure


class SessionSpend(BaseModel):
    input_tokens: int
    output_tokens: int
    cache_read_tokens: int
    cache_write_tokens: int
    cost_usd: float


class ProviderUsage(Spend):
    basis: str = "measured: tokens as the provider reported them, at list prices"
    cache_hit_rate: float | None
    by_purpose: dict[str, Spend]
    through_session: dict[str, SessionSpend]  # by model; the session's own accounts hold it too


class Window(BaseModel):
    tokens: int
    max_tokens: int
    basis: str = "estimated from bytes, calibrated by reported usage"


class CompactionStep(BaseModel):
    firings: int
    tokens_removed: int


class Compaction(BaseModel):
    steps: dict[str, CompactionStep]
    triggers: dict[str, int]
    summarizer_calls: int
    summarizer_failures: int
    left_alone: dict[str, int]


class KeepWarm(BaseModel):
    mode: str
    pings: int


class FixedTokens(BaseModel):
    tool_description: int
    skill_description: int
    skill_body_if_loaded: int


class Traffic(BaseModel):
    calls: int = 0
    errors: int = 0
    request_bytes: int = 0
    response_bytes: int = 0
    estimated_input_tokens: int = 0
    estimated_output_tokens: int = 0
    estimated_tokens: int = 0


class RecentCall(Traffic):
    at: float
    tool: str


class TokenUsage(BaseModel):
    basis: str = "estimate of what live-memory adds to the agent's context; not billing"
    estimator: str = "ceil(serialized_payload_bytes / 4)"
    total: Traffic
    by_tool: dict[str, Traffic]
    fixed_estimated_tokens: FixedTokens
    recent_tool_calls: list[RecentCall] | None = Field(exclude_if=lambda calls: calls is None)


class Hints(BaseModel):
    given: int
    followed: int  # those after which the agent opened a hinted file
    reminders: int
    asks_after_reminder: int
    estimated_tokens: int  # of hints and reminders


class Report(BaseModel):
    version: str = __version__
    workspace: str
    provider: str
    model: str
    payer: str
    server_url: str  # if set, that server picks the route, and the one above is its last
    last_provider: str | None  # the one that served the last question
    questions: int
    outcomes: dict[str, int]
    median_latency_s: float | None
    questions_by_day: list[int]  # ending today
    drew_on_note: int
    drew_on_trail: int
    cited_answers: int
    cited_file_reread: int
    learned_files: int
    waiting_files: int
    changed_files: int
    indexed_files: int
    unindexed_files: int
    embedded_files: int
    embeddable_files: int
    skipped_files: dict[str, int]
    skipped_examples: dict[str, list[str]]
    window: Window
    ledger: dict[str, int]  # the notes by kind, and those found out of date or erased
    could_learn: bool  # the memory is empty, and Claude Code has kept sessions of this repository
    hints: Hints
    compactions: int
    compaction: Compaction
    keep_warm: KeepWarm
    calls_today: int
    daily_call_limit: int
    plan: dict[str, Any] | None
    provider_usage: ProviderUsage
    token_usage: TokenUsage
    last_hook_at: float | None
    problems: list[str]


class CheckoutTotals(BaseModel):
    workspace: str
    questions: int
    learned_files: int
    provider_usage: ProviderUsage


class Totals(BaseModel):
    """What `stats --all` prints."""

    version: str = __version__
    questions: int
    priced_cost_usd: float
    checkouts: list[CheckoutTotals]
    problems: list[str]


def problems(store: Store, index: Index, settings: Settings, route: Route) -> list[str]:
    found = Meter(store.accounts, settings.daily_call_limit).refusals(route)
    last = store.statistics.trouble(Trouble.ANSWER)
    if last and last not in found:
        found.append(f"The last question got no full answer. {last}")
    for kind in (Trouble.COMPACTION, Trouble.KEEP_WARM, Trouble.INBOX):
        found.append(store.statistics.trouble(kind))
    if store.statistics.trouble(Trouble.INBOX):  # it needs no fix, so it is said once
        store.statistics.set_trouble(Trouble.INBOX, "")

    found += _of_provider(settings, route)
    found += _of_damage("memory", store.damaged_at())
    found += _of_damage("index", index.rebuilt_at())
    found += _of_size(store.accounts.facts(store.accounts.last_route() or route))
    if store.accounts.cache_misses() >= MANY_CACHE_MISSES:
        found.append(
            "Cache reads stay at zero, so answers cost more. "
            "Check any gateway, and update the plugin."
        )
    return [redact(text) for text in found if text]


def _of_provider(settings: Settings, route: Route) -> Iterator[str]:
    if route.provider == "none" and settings.provider == "auto" and not settings.server_url:
        yield (
            "`claude` was not found, so replies are evidence only. "
            "Put it on PATH, or set a provider."
        )
    if choose.unused_key(settings):
        yield (
            "The API key is not Anthropic's, so it is not used. "
            "Run /live-memory-config preset NAME."
        )


def _of_damage(name: str, at: float | None) -> Iterator[str]:
    if at and at > time.time() - REBUILT_KEPT_S:
        yield (
            f"The {name} store was damaged on {datetime.date.fromtimestamp(at)}. "
            "The damaged part was set aside, and is rebuilt by itself."
        )


def _of_size(facts: ModelFacts) -> Iterator[str]:
    if budget.is_limited(facts):
        until = time.strftime("%a %H:%M", time.localtime(facts.limit_at + facts.limit_kept_s))
        yield (
            f"The provider refused a request as too large, so requests and the window are kept "
            f"within {facts.limit:,} tokens until {until}. To make that last, set "
            "max_context_tokens."
        )
    elif time.time() - facts.limit_at < budget.GUESSED_LIMIT_KEPT_S:
        yield (
            "The provider refused one request as too large, so it was sent again smaller. "
            "Later ones have the usual size."
        )


def report(store: Store, disk: Disk, settings: Settings, recent: bool = False) -> Report:
    checkout = disk.checkout
    route = choose.route(settings, checkout.project)
    last_route = store.accounts.last_route()
    if settings.server_url and last_route:
        route = last_route
    sizes = budget.plan(store.accounts.facts(route), settings)

    counts = store.statistics.totals()
    asks = store.statistics.asks()
    today = datetime.date.today()
    days_ago = Counter((today - datetime.date.fromtimestamp(ask.at)).days for ask in asks)
    latency = round(median(ask.seconds for ask in asks), 2) if asks else None

    learned = store.reading.learned()
    outcomes = disk.index.outcomes()
    coverage = disk.index.coverage(checkout, (), settings.embedding_model)
    skipped = _skipped(disk, outcomes)
    plan = store.accounts.plan()
    is_plan_current = plan.get("resetsAt", float("inf")) > time.time()

    return Report(
        workspace=checkout.root,
        provider=route.provider,
        model=route.model,
        payer=route.payer,
        server_url=redact(settings.server_url),
        last_provider=last_route.provider if last_route else None,
        questions=counts["questions"],
        outcomes={name: counts[f"questions.{name}"] for name in OUTCOMES},
        median_latency_s=latency,
        questions_by_day=[days_ago[ago] for ago in reversed(range(CHART_DAYS))],
        drew_on_note=counts["drew_on.note"],
        drew_on_trail=counts["drew_on.trail"],
        cited_answers=sum(ask.has_citations for ask in asks),
        cited_file_reread=sum(ask.was_reread for ask in asks),
        learned_files=len(learned),
        waiting_files=len({pointer.path for pointer in store.reading.waiting()}),
        changed_files=sum(checkout.changed_at(path) > at for path, at in learned.items()),
        indexed_files=sum(outcomes.get(path) == "" for path in checkout.files),
        unindexed_files=len(checkout.files.keys() - outcomes.keys()),
        embedded_files=coverage.embedded,
        embeddable_files=coverage.embeddable,
        skipped_files={reason: len(paths) for reason, paths in skipped.items()},
        skipped_examples={reason: paths[:EXAMPLES] for reason, paths in skipped.items()},
        window=Window(tokens=sizes.size(store.blocks.load()), max_tokens=sizes.window),
        ledger=_ledger(store, disk),
        could_learn=_could_learn(store, disk),
        hints=_hints(store.statistics),
        compactions=counts["compactions"],
        compaction=_compaction(store),
        keep_warm=KeepWarm(
            mode=settings.keep_warm, pings=store.accounts.spending(Purpose.KEEP_WARM).calls
        ),
        calls_today=store.accounts.calls_today(),
        daily_call_limit=settings.daily_call_limit,
        plan=plan if plan and is_plan_current else None,
        provider_usage=_provider_usage(store.accounts),
        token_usage=_token_usage(store.statistics, recent),
        last_hook_at=store.reading.last_hook_at,
        problems=problems(store, disk.index, settings, route),
    )


def totals() -> Totals:
    """From the stores alone: no checkout is read."""
    rows = []
    failures = []
    for root in housekeeping.checkouts():
        try:
            with Store(root) as store:
                row = CheckoutTotals(
                    workspace=printable(root),
                    questions=store.statistics.totals()["questions"],
                    learned_files=len(store.reading.learned()),
                    provider_usage=_provider_usage(store.accounts),
                )
                rows.append(row)
        except Problem as problem:
            failures.append(str(problem))

    return Totals(
        questions=sum(row.questions for row in rows),
        priced_cost_usd=sum(row.provider_usage.priced_cost_usd for row in rows),
        checkouts=sorted(rows, key=lambda row: -row.questions),
        problems=failures,
    )


def _skipped(disk: Disk, outcomes: dict[str, str]) -> dict[str, list[str]]:
    """The paths by reason, the commonest reason first."""
    reasons: dict[str, str] = dict.fromkeys(disk.checkout.ignored, "ignored")
    reasons.update(disk.checkout.skipped)
    for path, reason in outcomes.items():
        if reason and path in disk.checkout.files:
            reasons[path] = reason

    by_reason: dict[str, list[str]] = {}
    for path, reason in sorted(reasons.items()):
        by_reason.setdefault(str(reason), []).append(printable(path))
    return dict(sorted(by_reason.items(), key=lambda item: -len(item[1])))


def _ledger(store: Store, disk: Disk) -> dict[str, int]:
    kinds = Counter(store.notes.counts())
    latest = recall.listed(store, disk, limit=NOTES_JUDGED)
    erased = store.statistics.totals("erased.")
    return {
        "facts": kinds[NoteKind.FACT],
        "answers": kinds[NoteKind.ANSWER],
        "reports": kinds[NoteKind.REPORT],
        "user_notes": kinds[NoteKind.USER],
        "found_out_of_date": sum(_is_out_of_date(store, disk, note) for note in latest),
        "erased_as_refused": erased["refused"],
        "erased_as_gone": erased["gone"],
    }


def _is_out_of_date(store: Store, disk: Disk, note: Note) -> bool:
    """Stats do not wait for the index. While it is behind, only the cited files can tell."""
    if disk.is_indexed():
        return not validity.current(store.notes, disk, note)
    return not validity.has_its_files(disk, note)


def _could_learn(store: Store, disk: Disk) -> bool:
    if store.notes.counts() or store.trails.walked():
        return False
    return sessions.exist(disk.checkout.root, disk.checkout.project)


def _hints(counted: Statistics) -> Hints:
    events = counted.totals("hints.")
    return Hints(
        given=events[inbox.HINT],
        followed=events[inbox.HINT_FOLLOWED],
        reminders=events[inbox.REMINDER],
        asks_after_reminder=events[inbox.REMINDER_FOLLOWED],
        estimated_tokens=events["tokens"],
    )


def _compaction(store: Store) -> Compaction:
    done = store.statistics.totals("compaction.")
    steps = {}
    for step in Step:
        steps[step.value] = CompactionStep(
            firings=done[f"{step}.firings"], tokens_removed=done[f"{step}.tokens_removed"]
        )
    return Compaction(
        steps=steps,
        triggers=store.statistics.totals("compaction.trigger."),
        summarizer_calls=store.accounts.spending(Purpose.COMPACTION).calls,
        summarizer_failures=done["failures"],
        left_alone=dict(store.statistics.last_compaction().left),
    )


def _provider_usage(accounts: Accounts) -> ProviderUsage:
    whole = accounts.spending(*Purpose)
    prompt_tokens = whole.input_tokens + whole.cache_read_tokens + whole.cache_write_tokens
    through_session = {}
    for model, spending in accounts.session_spending().items():
        through_session[model] = SessionSpend(**asdict(spending))
    return ProviderUsage(
        **_spend(whole).model_dump(),
        cache_hit_rate=round(whole.cache_read_tokens / prompt_tokens, 3) if prompt_tokens else None,
        by_purpose={purpose.value: _spend(accounts.spending(purpose)) for purpose in Purpose},
        through_session=through_session,
    )


def _spend(spending: Spending) -> Spend:
    priced = round(spending.cost_usd, 8)
    is_unknown = spending.unpriced_calls or (spending.unreported_calls and not priced)
    costs = {
        "cost_usd": None if is_unknown else priced,
        "priced_cost_usd": priced,
        "notional_cost_usd": round(spending.notional_usd, 8),
    }
    return Spend.model_validate(asdict(spending) | costs)


def _token_usage(counted: Statistics, recent: bool) -> TokenUsage:
    asks = counted.totals(f"traffic.{statistics.ASK}.")
    notes = counted.totals(f"traffic.{statistics.NOTE}.")
    calls = [RecentCall(at=one.at, tool=one.operation, **one.traffic) for one in counted.payloads()]
    return TokenUsage(
        total=Traffic(**(asks + notes)),
        by_tool={statistics.ASK: Traffic(**asks), statistics.NOTE: Traffic(**notes)},
        fixed_estimated_tokens=_fixed_tokens(),
        recent_tool_calls=calls if recent else None,
    )


def _fixed_tokens() -> FixedTokens:
    def tokens(text: str) -> int:
        return statistics.tokens(len(text.encode()))

    skill = home.read_text(str(Path(SOURCE_DIR).parent / "skills" / "live-memory" / "SKILL.md"))
    described = {key: tool.DEFINITION[key] for key in ("name", "description", "inputSchema")}
    return FixedTokens(
        tool_description=tokens(json.dumps(described)),
        skill_description=tokens("".join(re.findall(r"(?m)^(?:name|description): (.*)", skill))),
        skill_body_if_loaded=tokens(skill.rpartition("\n---\n")[2]),
    )
