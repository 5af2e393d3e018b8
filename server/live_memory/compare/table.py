"""The results in words and rows. The terminal and the HTML page show the same ones."""

from dataclasses import dataclass

from live_memory.compare.intervals import Interval
from live_memory.compare.records import Run
from live_memory.compare.results import (
    ALL_IN,
    METRICS,
    Comparison,
    Delta,
    Results,
    Unit,
    used_helper,
)
from live_memory.models.prices import dollars

UNKNOWN = "unknown"
NAMES = {"with": "With live-memory", "explore": "With Explore on Haiku"}
BASIS = (
    "Tokens are as the provider reported them, and costs are at list prices: notional on a subscription. "
    "A difference is the arm minus the baseline, so below zero is less. Brackets hold 95% intervals, which need "
    "2 pairs for a mean and 6 for a median. They describe these tasks in this repository only."
)


@dataclass(frozen=True)
class Section:
    title: str
    header: tuple[str, ...]
    rows: list[tuple[str, ...]]
    prose: int = 0  # how many of the last columns hold words, not figures


def render(results: Results) -> str:
    parts = ["\n".join([heading(results), *map(verdict, results.comparisons), *warnings(results)])]
    parts += [layout(section) for section in sections(results)]
    return "\n\n".join([*parts, BASIS])


def layout(section: Section) -> str:
    rows = [section.header, *section.rows]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    figures = range(1, len(widths) - section.prose)
    lines = [
        "  ".join(
            cell.rjust(widths[i]) if i in figures else cell.ljust(widths[i])
            for i, cell in enumerate(row)
        )
        for row in rows
    ]
    return "\n".join([section.title, *(line.rstrip() for line in lines)])


def heading(results: Results) -> str:
    given = results.conditions
    models = sorted(
        {model for run in results.runs if run.session for model in run.session.by_model}
    )
    start = (
        "Warm: every arm had the same warm-up session"
        if given.warm
        else "Cold: no memory and no index"
    )
    return (
        f"{given.repository} at {given.commit[:12]}. Agent: {', '.join(models) or given.model}, "
        f"{given.effort} effort. live-memory: {given.companion}. {start}."
    )


def verdict(comparison: Comparison) -> str:
    name, delta = NAMES[comparison.arm], comparison.deltas[ALL_IN]
    if not delta:
        cause = "a model has no known price" if comparison.pairs else "no pair is complete"
        return f"{name}: the difference in all-in cost is {UNKNOWN}, because {cause}."
    if not delta.mean_interval:
        finding = "One pair cannot show a difference"
    elif delta.mean_interval[0] <= 0 <= delta.mean_interval[1]:
        finding = "The interval includes zero, so no difference is established"
    else:
        finding = f"It cost {'less' if delta.mean < 0 else 'more'}"
    share = f" ({delta.mean / delta.without_mean:+.1%})" if delta.without_mean else ""
    return f"{name}: all-in cost {_spread(delta.mean, delta.mean_interval, 'usd')} a run{share}. {finding}."


def warnings(results: Results) -> list[str]:
    sessions = [run.session for run in results.runs if run.session]
    unanswered = sum(s.companion.questions - s.companion.answered for s in sessions)
    denials = sum(s.permission_denials for s in sessions)
    excluded = sum(bool(run.excluded) for run in results.runs)
    baseline, ours, explore = (
        results.tallies["without"],
        results.tallies["with"],
        results.tallies.get("explore"),
    )
    found = {
        f"Stopped after {len(results.runs)} of {results.planned_runs} runs: {results.stopped}.": results.stopped,
        f"Runs left out of the pairs: {excluded}. They are listed below.": excluded,
        "The agent never asked live-memory, so this shows only what it costs to have it loaded.": (
            ours.runs and not ours.used_helper
        ),
        "The agent never used Explore in that arm.": explore
        and explore.runs
        and not explore.used_helper,
        "A smaller share of runs was correct with live-memory than without. Weigh that against the cost.": (
            ours.correct * baseline.checked < baseline.correct * ours.checked
        ),
        f"Questions that got no full answer from a model: {unanswered}. Run `live-memory doctor`.": unanswered,
        f"Tool calls denied for want of permission: {denials}. See `allowed_tools` in the tasks file.": denials,
    }
    return [text for text, applies in found.items() if applies]


def sections(results: Results) -> list[Section]:
    found = [
        *map(_differences, results.comparisons),
        _tallies(results),
        _runs(results),
        *_left_out(results),
    ]
    return [section for section in found if section.rows]


def progress(run: Run, counted_usd: float, limit_usd: float) -> str:
    if run.session and not run.excluded:
        grade = {True: ", correct", False: ", incorrect", None: ""}[run.correct]
        what = f"{show(run.session.all_in_cost_usd, 'usd')}, {show(run.session.seconds, 'seconds')}{grade}"
    else:
        what = f"left out: {run.excluded}"
    return f"{what} (cap: {dollars(counted_usd)} of ${limit_usd:g})"


def show(value: float | None, unit: Unit, signed: bool = False) -> str:
    if value is None:
        return UNKNOWN
    size = abs(value)
    if unit == "usd":
        text = f"${size:.3f}" if size >= 0.01 else dollars(round(size, 9))
    else:
        text = (
            f"{size:,.1f} s"
            if unit == "seconds"
            else f"{size:,.{int(size < 100)}f}".removesuffix(".0")
        )
    return ("-" if value < 0 else "+" if signed and value else "") + text


def _spread(value: float, interval: Interval | None, unit: Unit) -> str:
    ends = f" [{', '.join(show(end, unit, signed=True) for end in interval)}]" if interval else ""
    return show(value, unit, signed=True) + ends


def _differences(comparison: Comparison) -> Section:
    def row(label: str, unit: Unit, delta: Delta | None) -> tuple[str, ...]:
        if not delta:
            return (label, "0", *[UNKNOWN] * 4)
        means = (show(delta.without_mean, unit), show(delta.arm_mean, unit))
        spreads = (
            _spread(delta.mean, delta.mean_interval, unit),
            _spread(delta.median, delta.median_interval, unit),
        )
        return (label, str(delta.pairs), *means, *spreads)

    rows = [
        row(METRICS[name].label, METRICS[name].unit, delta)
        for name, delta in comparison.deltas.items()
    ]
    if len(comparison.all_in_cost_by_kind) > 1:
        rows += [
            row(f"All-in cost: {kind}", "usd", delta)
            for kind, delta in comparison.all_in_cost_by_kind.items()
        ]
    header = (
        "Mean of a run",
        "pairs",
        "without",
        comparison.arm,
        "mean difference",
        "median difference",
    )
    return Section(
        f"{NAMES[comparison.arm]}, against without", header, rows if comparison.pairs else []
    )


def _tallies(results: Results) -> Section:
    rows: list[tuple[str, ...]] = [
        (
            arm,
            str(tally.runs),
            f"{tally.correct} of {tally.checked}" if tally.checked else "not checked",
            str(tally.timed_out),
            f"{tally.used_helper} ({'live-memory' if arm == 'with' else 'Explore'})",
        )
        for arm, tally in results.tallies.items()
        if tally.runs
    ]
    return Section(
        "Outcomes", ("Arm", "runs", "correct", "timed out", "used a helper"), rows, prose=1
    )


def _runs(results: Results) -> Section:
    order = list(dict.fromkeys(run.task for run in results.runs))
    runs = sorted(
        results.runs,
        key=lambda r: (order.index(r.task), r.repeat, results.conditions.arms.index(r.arm)),
    )
    rows: list[tuple[str, ...]] = [
        (
            _name(run),
            *(
                show(cost, "usd")
                for cost in (s.all_in_cost_usd, s.agent.cost_usd, s.companion.cost_usd)
            ),
            *(
                show(count, "count")
                for count in (s.agent.prompt_tokens, s.reading_tokens_estimated, s.turns)
            ),
            show(s.seconds, "seconds"),
            "yes" if used_helper(run) else "no",
            {True: "yes", False: f"no: {'; '.join(run.faults)}", None: "not checked"}[run.correct],
        )
        for run in runs
        if (s := run.session) and not run.excluded
    ]
    header = (
        "Run",
        "all-in",
        "agent",
        "live-memory",
        "prompt tokens",
        "reading (est.)",
        "turns",
        "time",
        "helper",
    )
    return Section("Each run", (*header, "correct"), rows, prose=2)


def _left_out(results: Results) -> list[Section]:
    rows: dict[bool, list[tuple[str, ...]]] = {True: [], False: []}
    for run in results.runs:
        if run.excluded:
            last = run.session or run.warm_up
            tokens = show(last.agent.prompt_tokens, "count") if last else "-"
            cost = show(last.agent.cost_usd, "usd") if last else "-"
            rows[not last or last.exact].append((_name(run), cost, tokens, run.excluded))
    header = ("Run", "agent's cost", "prompt tokens", "reason")
    return [
        Section("Left out", header, rows[True], prose=1),
        Section(
            "Left out, with no exact usage: these figures are low estimates",
            header,
            rows[False],
            prose=1,
        ),
    ]


def _name(run: Run) -> str:
    return f"{run.task} #{run.repeat} {run.arm}"
