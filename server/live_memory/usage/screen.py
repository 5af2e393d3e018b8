"""The statistics as one screen of plain text."""

import textwrap
import time
from typing import Any

from live_memory.models.prices import dollars
from live_memory.usage.report import CHART_DAYS, Report, Spend

# Claude Code indents a hook's message, and this still fits 80 columns.
WIDTH = 76
_LABEL = 12
_BAR = 24
_LEVELS = "·▁▂▃▄▅▆▇█"


def render(report: Report) -> str:
    groups = [_memory(report), _questions(report), _provider(report), _context(report.token_usage)]
    groups.append([("Problem", text) for text in report.problems])
    paragraphs = [
        "\n".join(row(label, text) for label, text in group if text) for group in groups if group
    ]
    return "\n\n".join([f"live-memory {report.version} · {report.workspace}", *paragraphs])


def row(label: str, text: str, width: int = _LABEL) -> str:
    indent = f"{label:<{width}}"
    return textwrap.fill(
        text,
        WIDTH,
        initial_indent=indent,
        subsequent_indent=" " * width,
        break_long_words=False,
        break_on_hyphens=False,
    )


def _memory(report: Report) -> list[tuple[str, str]]:
    window, steps = report.window, report.compaction["steps"]
    filled = min(_BAR, -(-_BAR * window.tokens // max(1, window.max_tokens)))
    files = [f"{report.learned_files:,} learned", f"{report.changed_files:,} changed since"]
    files.append(
        f"{report.indexed_files:,} indexed"
        + f" ({report.unindexed_files:,} to go)" * bool(report.unindexed_files)
    )
    skipped = [
        f"{count:,} {reason}" + (f" ({report.skipped_examples[reason][0]})" if count == 1 else "")
        for reason, count in report.skipped_files.items()
    ]
    removed = [
        f"{name} {step['firings']}× −{step['tokens_removed']:,}"
        for name, step in steps.items()
        if step["firings"]
    ]
    left = [f"{count} {why}" for why, count in report.compaction["left_alone"].items()]
    waiting = f"{report.waiting_files:,} more at the next question" if report.waiting_files else ""
    return [
        (
            "Model",
            f"{report.model} through {report.provider}"
            if report.model
            else "none: replies are evidence only",
        ),
        ("Paid by", report.payer if report.model else ""),
        (
            "Window",
            f"{'█' * filled}{'░' * (_BAR - filled)} {window.tokens:,} of {window.max_tokens:,} tokens (estimated)",
        ),
        ("Files", " · ".join(files)),
        ("", waiting and f"The window takes in {waiting}"),
        ("Skipped", " · ".join(skipped)),
        (
            "Ledger",
            f"{_count(report.ledger['facts'], 'fact')} · {_count(report.ledger['answers'], 'past answer')}",
        ),
        (
            "Compaction",
            " · ".join([_count(report.compactions, "run"), *removed])
            + " tokens (estimated)" * bool(removed),
        ),
        ("", "Blocks left alone: " + "; ".join(left) if left else ""),
    ]


def _questions(report: Report) -> list[tuple[str, str]]:
    if not report.questions:
        return [("Questions", "none yet")]
    most = max(report.questions_by_day) or 1
    chart = "".join(_LEVELS[-(-count * 8 // most)] for count in report.questions_by_day)
    short = [
        f"{report.outcomes[key]} {name}"
        for key, name in (("partial",) * 2, ("evidence", "evidence only"))
        if report.outcomes[key]
    ]
    reread = f"The agent read a cited file soon after {report.cited_file_reread} of {_count(report.cited_answers, 'answer')}"
    return [
        (
            "Questions",
            " · ".join(
                [f"{report.questions:,}", *short, f"median {report.median_latency_s or 0:.1f} s"]
            ),
        ),
        (f"{CHART_DAYS} days", f"{chart} {report.questions_by_day[-1]} today"),
        ("Re-reads", reread if report.cited_answers else ""),
    ]


def _provider(report: Report) -> list[tuple[str, str]]:
    usage = report.provider_usage
    warm = (
        "Keep-warm",
        f"{report.keep_warm['mode']} · {_count(report.keep_warm['pings'], 'ping')}",
    )
    if not usage.calls:
        return [("Cost", "no model calls yet"), warm]
    notional = ""
    if usage.notional_cost_usd:
        part = (
            ""
            if usage.notional_cost_usd == usage.priced_cost_usd
            else f"{dollars(usage.notional_cost_usd)} of it "
        )
        notional = f", {part}notional (your subscription covers it)"
    split = [
        f"{name.replace('_', '-')} {_price(spend)}"
        for name, spend in usage.by_purpose.items()
        if spend.calls
    ]
    tokens = f"{usage.input_tokens:,} in · {usage.output_tokens:,} out · {usage.cache_read_tokens:,} cache read"
    return [
        ("Cost", _price(usage) + (" at list prices" if usage.cost_usd else "") + notional),
        ("", " · ".join(split)),
        ("Measured", f"{tokens} · {usage.cache_write_tokens:,} cache write"),
        (
            "",
            f"Not counted: {_count(usage.unreported_calls, 'call')} without reported usage"
            * bool(usage.unreported_calls),
        ),
        (
            "Cache",
            f"{usage.cache_hit_rate:.0%} of prompt tokens were hits"
            if usage.cache_hit_rate is not None
            else "",
        ),
        warm,
        ("Today", f"{report.calls_today:,} of {report.daily_call_limit:,} model calls"),
        ("Plan", _plan(report.plan) if report.plan else ""),
    ]


def _context(usage: dict[str, Any]) -> list[tuple[str, str]]:
    asks, notes = usage["by_tool"].values()
    fixed = usage["fixed_estimated_tokens"]
    added = [
        f"{used['estimated_tokens']:,} tokens in {_count(used['calls'], noun)}"
        for used, noun in ((asks, "ask"), (notes, "note"))
    ]
    rows = [
        ("Context", "Added to the agent's context (an estimate, not billing):"),
        ("", " · ".join(added)),
        (
            "",
            f"Fixed in each session: tool {fixed['tool_description']} · skill {fixed['skill_description']} tokens",
        ),
    ]
    for call in usage.get("recent_tool_calls", [])[-10:]:
        when = time.strftime("%d %b %H:%M", time.localtime(call["at"]))
        rows.append(
            (
                "Recent",
                f"{when} {call['tool']} {call['estimated_tokens']:,} tokens{' (error)' * call['errors']}",
            )
        )
    return rows


def _price(spend: Spend) -> str:
    if spend.cost_usd is not None:
        return dollars(spend.cost_usd)
    return f"{dollars(spend.priced_cost_usd)} plus unknown" if spend.priced_cost_usd else "unknown"


def _plan(plan: dict[str, Any]) -> str:
    used = {plan.get("rateLimitType", "plan"): plan.get("utilization")}
    used |= {
        name: window.get("utilization")
        for name, window in (plan.get("unifiedWindows") or {}).items()
    }
    parts = [
        f"{share:.0%} of the {name.replace('_', '-')} limit"
        for name, share in used.items()
        if share is not None
    ]
    return " · ".join(parts + ["using paid overage"] * bool(plan.get("isUsingOverage")))


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"
