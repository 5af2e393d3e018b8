"""From runs to pairs, and from pairs to differences. A difference is the arm minus `without`: below zero is less."""

import statistics
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

from live_memory import __version__
from live_memory.compare import intervals
from live_memory.compare.intervals import Interval
from live_memory.compare.records import Arm, Conditions, Record, Run, Session, total

Unit = Literal["usd", "count", "seconds"]
ALL_IN = "all_in_cost_usd"


@dataclass(frozen=True)
class Metric:
    label: str
    unit: Unit
    of: Callable[[Session, Session | None], float | None]  # from a session and its warm-up


METRICS = {
    ALL_IN: Metric("All-in cost", "usd", lambda s, _: s.all_in_cost_usd),
    "agent_cost_usd": Metric("Agent's cost", "usd", lambda s, _: s.agent.cost_usd),
    "companion_cost_usd": Metric("live-memory's cost", "usd", lambda s, _: s.companion.cost_usd),
    "with_warm_up_usd": Metric(
        "All-in plus warm-up",
        "usd",
        lambda s, w: total([s.all_in_cost_usd, w.all_in_cost_usd if w else 0]),
    ),
    "input_tokens": Metric("Agent's input tokens", "count", lambda s, _: s.agent.input_tokens),
    "cache_read_tokens": Metric(
        "Agent's cache reads", "count", lambda s, _: s.agent.cache_read_tokens
    ),
    "cache_write_tokens": Metric(
        "Agent's cache writes", "count", lambda s, _: s.agent.cache_write_tokens
    ),
    "output_tokens": Metric("Agent's output tokens", "count", lambda s, _: s.agent.output_tokens),
    "reading_tokens_estimated": Metric(
        "Reading tokens (estimated)", "count", lambda s, _: s.reading_tokens_estimated
    ),
    "turns": Metric("Turns", "count", lambda s, _: s.turns),
    "seconds": Metric("Time", "seconds", lambda s, _: s.seconds),
}


class Pair(Record):
    task: str
    kind: str
    repeat: int
    without: dict[str, float | None]
    arm: dict[str, float | None]


class Delta(Record):
    pairs: int  # those in which both values are known
    without_mean: float
    arm_mean: float
    mean: float
    mean_interval: Interval | None
    median: float
    median_interval: Interval | None


class Comparison(Record):
    arm: Arm
    pairs: list[Pair]
    deltas: dict[str, Delta | None]  # None where no pair has both values
    all_in_cost_by_kind: dict[str, Delta | None]


class Tally(Record):
    """Over the runs that count, and those that timed out: leaving these out would flatter a slow arm."""

    runs: int
    checked: int
    correct: int
    timed_out: int
    used_helper: int


class Results(Record):
    version: str = __version__
    conditions: Conditions
    planned_runs: int
    stopped: str  # why, if it stopped early
    counted_toward_cap_usd: float
    comparisons: list[Comparison]
    tallies: dict[Arm, Tally]
    runs: list[Run]


def summarize(
    given: Conditions, runs: Sequence[Run], planned: int, stopped: str, counted_usd: float
) -> Results:
    return Results(
        conditions=given,
        planned_runs=planned,
        stopped=stopped,
        counted_toward_cap_usd=counted_usd,
        comparisons=[_compare(arm, runs, given.warm) for arm in given.arms if arm != "without"],
        tallies={arm: _tally([run for run in runs if run.arm == arm]) for arm in given.arms},
        runs=list(runs),
    )


def used_helper(run: Run) -> bool:
    return bool(
        run.session and (run.session.asks if run.arm == "with" else run.session.explorations)
    )


def _compare(arm: Arm, runs: Sequence[Run], warm: bool) -> Comparison:
    names = [name for name in METRICS if warm or name != "with_warm_up_usd"]
    values = {
        (run.task, run.kind, run.repeat, run.arm): {
            name: METRICS[name].of(run.session, run.warm_up) for name in names
        }
        for run in runs
        if run.session and not run.excluded
    }
    pairs = [
        Pair(task=task, kind=kind, repeat=repeat, without=baseline, arm=figures)
        for (task, kind, repeat, which), figures in values.items()
        if which == arm and (baseline := values.get((task, kind, repeat, "without")))
    ]
    kinds = dict.fromkeys(pair.kind for pair in pairs if pair.kind)
    return Comparison(
        arm=arm,
        pairs=pairs,
        deltas={name: _delta(pairs, name) for name in names},
        all_in_cost_by_kind={
            kind: _delta([pair for pair in pairs if pair.kind == kind], ALL_IN) for kind in kinds
        },
    )


def _delta(pairs: Sequence[Pair], name: str) -> Delta | None:
    both = [(pair.without[name], pair.arm[name]) for pair in pairs]
    known = [(without, arm) for without, arm in both if without is not None and arm is not None]
    if not known:
        return None
    changes = [arm - without for without, arm in known]
    return Delta(
        pairs=len(known),
        without_mean=statistics.fmean(without for without, _ in known),
        arm_mean=statistics.fmean(arm for _, arm in known),
        mean=statistics.fmean(changes),
        mean_interval=intervals.of_mean(changes),
        median=statistics.median(changes),
        median_interval=intervals.of_median(changes),
    )


def _tally(runs: Sequence[Run]) -> Tally:
    late = [run for run in runs if run.session and run.session.outcome == "timed out"]
    counted = [*(run for run in runs if not run.excluded), *late]
    return Tally(
        runs=len(counted),
        checked=sum(run.correct is not None for run in counted),
        correct=sum(bool(run.correct) for run in counted),
        timed_out=len(late),
        used_helper=sum(map(used_helper, counted)),
    )
