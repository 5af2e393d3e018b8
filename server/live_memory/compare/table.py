"""The results in rows, and their layout for a terminal."""

from dataclasses import dataclass, field

from live_memory.compare import wording
from live_memory.compare.records import Run, Session
from live_memory.compare.results import METRICS, Comparison, Delta, Results, Unit
from live_memory.compare.wording import UNKNOWN, show, spread, visible


@dataclass(frozen=True)
class Section:
    title: str
    header: list[str]
    rows: list[list[str]] = field(default_factory=list)
    prose: int = 0  # how many of the last columns hold words, not figures

    def holds_figures(self, column: int) -> bool:
        return 0 < column < len(self.header) - self.prose


def render(results: Results) -> str:
    summary = [wording.heading(results)]
    summary += map(wording.verdict, results.comparisons)
    summary += wording.warnings(results)
    return "\n\n".join(["\n".join(summary), *map(layout, sections(results)), wording.BASIS])


def layout(section: Section) -> str:
    rows = [list(map(visible, row)) for row in (section.header, *section.rows)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]

    lines = [visible(section.title)]
    for row in rows:
        cells = []
        for column, cell in enumerate(row):
            align = cell.rjust if section.holds_figures(column) else cell.ljust
            cells.append(align(widths[column]))
        lines.append("  ".join(cells).rstrip())
    return "\n".join(lines)


def sections(results: Results) -> list[Section]:
    found = list(map(_differences, results.comparisons))
    found += [_outcomes(results), _each_run(results), *_left_out(results)]
    return [section for section in found if section.rows]


def _differences(comparison: Comparison) -> Section:
    section = Section(
        f"{wording.ARMS[comparison.arm]}, against without",
        ["Mean of a run", "pairs", "without", comparison.arm],
    )
    section.header.extend(["mean difference", "median difference"])
    if not comparison.pairs:
        return section

    for name, delta in comparison.deltas.items():
        section.rows.append(_difference(METRICS[name].label, METRICS[name].unit, delta))

    if len(comparison.all_in_cost_by_kind) > 1:
        for kind, delta in comparison.all_in_cost_by_kind.items():
            section.rows.append(_difference(f"All-in cost: {kind}", "usd", delta))
    return section


def _difference(label: str, unit: Unit, delta: Delta | None) -> list[str]:
    if not delta:
        return [label, "0", UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN]
    return [
        label,
        str(delta.pairs),
        show(delta.without_mean, unit),
        show(delta.arm_mean, unit),
        spread(delta.mean, delta.mean_interval, unit),
        spread(delta.median, delta.median_interval, unit),
    ]


def _outcomes(results: Results) -> Section:
    section = Section("Outcomes", ["Arm", "runs", "correct", "timed out", "used a helper"], prose=1)
    for arm, tally in results.tallies.items():
        if not tally.runs:
            continue

        correct = f"{tally.correct} of {tally.checked}" if tally.checked else "not checked"
        helper = "live-memory" if arm == "with" else "Explore"
        used = f"{tally.used_helper} ({helper})"
        section.rows.append([arm, str(tally.runs), correct, str(tally.timed_out), used])
    return section


def _each_run(results: Results) -> Section:
    tasks = [run.task for run in results.runs]

    def place(run: Run) -> tuple[int, int, int]:
        return tasks.index(run.task), run.repeat, results.conditions.arms.index(run.arm)

    header = ["Run", "all-in", "agent", "live-memory", "prompt tokens", "reading (est.)"]
    header += ["turns", "time", "helper", "correct"]
    section = Section("Each run", header, prose=2)

    for run in sorted(results.runs, key=place):
        if run.session and not run.excluded:
            section.rows.append(_run(run, run.session))
    return section


def _run(run: Run, session: Session) -> list[str]:
    if run.correct is None:
        grade = "not checked"
    elif run.correct:
        grade = "yes"
    else:
        grade = f"no: {'; '.join(run.faults)}"

    return [
        _name(run),
        show(session.all_in_cost_usd, "usd"),
        show(session.agent.cost_usd, "usd"),
        show(session.companion.cost_usd, "usd"),
        show(session.agent.prompt_tokens, "count"),
        show(session.reading_tokens_estimated, "count"),
        show(session.turns, "count"),
        show(session.seconds, "seconds"),
        "yes" if run.used_helper else "no",
        grade,
    ]


def _left_out(results: Results) -> list[Section]:
    header = ["Run", "agent's cost", "prompt tokens", "reason"]
    exact = Section("Left out", header, prose=1)
    estimated = Section(
        "Left out, with no exact usage: these figures are low estimates", header, prose=1
    )

    for run in results.runs:
        if not run.excluded:
            continue

        last = run.last_session
        if not last:
            exact.rows.append([_name(run), "-", "-", run.excluded])
            continue

        cost = show(last.agent.cost_usd, "usd")
        tokens = show(last.agent.prompt_tokens, "count")
        section = exact if last.exact else estimated
        section.rows.append([_name(run), cost, tokens, run.excluded])
    return [exact, estimated]


def _name(run: Run) -> str:
    return f"{run.task} #{run.repeat} {run.arm}"
