"""The results in sentences and figures. The terminal and the HTML page show the same ones."""

from live_memory.compare.intervals import Interval
from live_memory.compare.records import Run
from live_memory.compare.results import ALL_IN, Comparison, Results, Unit
from live_memory.core.money import dollars

UNKNOWN = "unknown"
ARMS = {"with": "With live-memory", "explore": "With Explore on Haiku"}
BASIS = (
    "Tokens are as the provider reported them, and costs are at list prices, even on a "
    "subscription. A difference is the arm minus the baseline, so below zero is less. Brackets "
    "hold 95% intervals, which need 2 pairs for a mean and 6 for a median. They describe these "
    "tasks in this repository only."
)


def visible(text: str) -> str:
    """One line that cannot steer a terminal. Tasks files and models write much of what is shown."""
    shown = ""
    for character in text:
        if character.isprintable():
            shown += character
        else:
            shown += character.encode("unicode_escape").decode()
    return shown


def show(value: float | None, unit: Unit, signed: bool = False) -> str:
    if value is None:
        return UNKNOWN

    text = _amount(abs(value), unit)
    if value < 0:
        return f"-{text}"
    if value > 0 and signed:
        return f"+{text}"
    return text


def spread(value: float, interval: Interval | None, unit: Unit) -> str:
    middle = show(value, unit, signed=True)
    if not interval:
        return middle

    low = show(interval.low, unit, signed=True)
    high = show(interval.high, unit, signed=True)
    return f"{middle} [{low}, {high}]"


def heading(results: Results) -> str:
    given = results.conditions
    models: set[str] = set()
    for run in results.runs:
        if run.session:
            models.update(run.session.by_model)

    start = "Cold: no memory and no index"
    if given.warm:
        start = "Warm: every arm had the same warm-up session"

    agent = ", ".join(sorted(models)) or given.model
    return visible(
        f"{given.repository} at {given.commit[:12]}. Agent: {agent}, {given.effort} effort. "
        f"live-memory: {given.companion}. {start}."
    )


def verdict(comparison: Comparison) -> str:
    name = ARMS[comparison.arm]
    delta = comparison.deltas[ALL_IN]
    if not delta:
        cause = "a model has no known price" if comparison.pairs else "no pair is complete"
        return f"{name}: the difference in all-in cost is {UNKNOWN}, because {cause}."

    interval = delta.mean_interval
    if not interval:
        finding = "One pair cannot show a difference"
    elif interval.high < 0:
        finding = "It cost less"
    elif interval.low > 0:
        finding = "It cost more"
    else:
        finding = "The interval includes zero, so no difference is established"

    difference = f"{spread(delta.mean, interval, 'usd')} a run"
    if delta.without_mean:
        difference += f" ({delta.mean / delta.without_mean:+.1%})"
    return f"{name}: all-in cost {difference}. {finding}."


def warnings(results: Results) -> list[str]:
    found = []
    if results.stopped:
        done = f"{len(results.runs)} of {results.planned_runs} runs"
        found.append(f"Stopped after {done}: {visible(results.stopped)}.")
    if excluded := [run for run in results.runs if run.excluded]:
        found.append(f"Runs left out of the pairs: {len(excluded)}. They are listed below.")

    return found + _about_the_arms(results) + _about_the_sessions(results)


def progress(run: Run, counted_usd: float, limit_usd: float) -> str:
    cap = f"(cap: {dollars(counted_usd)} of ${limit_usd:g})"
    if not run.session or run.excluded:
        return f"left out: {visible(run.excluded)} {cap}"

    parts = [show(run.session.all_in_cost_usd, "usd"), show(run.session.seconds, "seconds")]
    if run.correct is not None:
        parts.append("correct" if run.correct else "incorrect")
    return f"{', '.join(parts)} {cap}"


def _amount(size: float, unit: Unit) -> str:
    if unit == "usd" and size >= 0.01:
        return f"${size:.3f}"
    if unit == "usd":
        return dollars(round(size, 9))
    if unit == "seconds":
        return f"{size:,.1f} s"
    if size < 100:
        return f"{size:.1f}".removesuffix(".0")
    return f"{size:,.0f}"


def _about_the_arms(results: Results) -> list[str]:
    baseline = results.tallies["without"]
    ours = results.tallies["with"]
    explore = results.tallies.get("explore")

    found = []
    if ours.runs and not ours.used_helper:
        found.append(
            "The agent never asked live-memory, so this shows only what it costs to have it loaded."
        )
    if explore and explore.runs and not explore.used_helper:
        found.append("The agent never used Explore in that arm.")
    if ours.correct * baseline.checked < baseline.correct * ours.checked:
        found.append(
            "A smaller share of runs was correct with live-memory than without. "
            "Weigh that against the cost."
        )
    return found


def _about_the_sessions(results: Results) -> list[str]:
    unanswered = 0
    denials = 0
    for run in results.runs:
        if run.session:
            unanswered += run.session.companion.questions - run.session.companion.answered
            denials += run.session.permission_denials

    found = []
    if unanswered:
        found.append(
            f"Questions that got no full answer from a model: {unanswered}. "
            "Run `live-memory doctor`."
        )
    if denials:
        found.append(
            f"Tool calls denied for want of permission: {denials}. "
            "See `allowed_tools` in the tasks file."
        )
    return found
