"""SVG charts of the difference in each pair, by task, above the mean and its interval."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from html import escape

from live_memory.compare import wording
from live_memory.compare.intervals import Interval
from live_memory.compare.records import Arm
from live_memory.compare.results import ALL_IN, METRICS, Comparison, Delta, Unit
from live_memory.compare.wording import show, visible

WIDTH = 900
LEFT = 230
RIGHT = 40
TOP = 34
ROW = 30
# What fits left of the plot.
LABEL_CHARS = 30
# A chart shows the first of these that is known.
_PREFERRED = (ALL_IN, "agent_cost_usd", "turns")


@dataclass(frozen=True)
class _Plot:
    arm: Arm
    metric: str
    by_task: dict[str, list[float]]
    delta: Delta

    @property
    def bar(self) -> Interval:
        return self.delta.mean_interval or Interval(self.delta.mean, self.delta.mean)

    @property
    def extent(self) -> float:
        values = list(self.bar)
        for changes in self.by_task.values():
            values += changes
        return max(map(abs, values))


@dataclass(frozen=True)
class _Axis:
    reach: float  # to either side of zero
    unit: Unit

    def x(self, value: float) -> float:
        share = (1 + value / self.reach) / 2
        return round(LEFT + (WIDTH - LEFT - RIGHT) * share, 1)

    def dot(self, value: float, y: float, style: str) -> str:
        tip = f"<title>{show(value, self.unit, signed=True)}</title>"
        return f'<circle class="{style}" cx="{self.x(value)}" cy="{y}" r="6">{tip}</circle>'

    def grid(self, bottom: float) -> list[str]:
        parts = [
            _text(self.x(0) - 10, 18, "end", "← less than without"),
            _text(self.x(0) + 10, 18, "start", "more than without →"),
        ]
        for tick in (-self.reach, -self.reach / 2, 0, self.reach / 2, self.reach):
            x = self.x(tick)
            style = "grid" if tick else "zero"
            parts.append(f'<line class="{style}" x1="{x}" x2="{x}" y1="{TOP}" y2="{bottom}"/>')
            parts.append(_text(x, bottom + 18, "middle", show(tick, self.unit, signed=True)))
        return parts


def render(comparisons: Sequence[Comparison]) -> list[str]:
    """A chart for each arm that has a pair. Charts of the same unit share one scale."""
    plots = list(filter(None, map(_plot, comparisons)))

    extents: dict[Unit, float] = {}
    for plot in plots:
        unit = METRICS[plot.metric].unit
        extents[unit] = max(extents.get(unit, 0), plot.extent)

    charts = []
    for plot in plots:
        unit = METRICS[plot.metric].unit
        charts.append(_draw(plot, _Axis(_round_up(extents[unit] or 1), unit)))
    return charts


def _plot(comparison: Comparison) -> _Plot | None:
    for metric in _PREFERRED:
        delta = comparison.deltas[metric]
        if not delta:
            continue

        by_task: dict[str, list[float]] = {}
        for pair in comparison.pairs:
            if (change := pair.change(metric)) is not None:
                by_task.setdefault(pair.task, []).append(change)
        return _Plot(comparison.arm, metric, by_task, delta)
    return None


def _draw(plot: _Plot, axis: _Axis) -> str:
    mean_y = TOP + ROW * (len(plot.by_task) + 0.5)
    bottom = mean_y + ROW / 2
    parts = axis.grid(bottom)

    for number, (task, changes) in enumerate(plot.by_task.items()):
        y = TOP + ROW * (number + 0.5)
        parts.append(_label(visible(task), y))
        for change in changes:
            parts.append(axis.dot(change, y, "less" if change < 0 else "more"))

    low = axis.x(plot.bar.low)
    high = axis.x(plot.bar.high)
    parts.append(_label("Mean, with 95% interval" if plot.delta.mean_interval else "Mean", mean_y))
    parts.append(f'<line class="mean" x1="{low}" x2="{high}" y1="{mean_y}" y2="{mean_y}"/>')
    parts.append(axis.dot(plot.delta.mean, mean_y, "mean"))

    quantity = METRICS[plot.metric].label.lower()
    title = escape(f"{wording.ARMS[plot.arm]}: the difference in {quantity}, one dot a pair")
    box = f'viewBox="0 0 {WIDTH} {bottom + 28}"'
    return f'<h2>{title}</h2>\n<svg {box} role="img" aria-label="{title}">{"".join(parts)}</svg>'


def _round_up(value: float) -> float:
    """To a number whose half is round too, as both label the axis."""
    power = 10.0 ** math.floor(math.log10(value))
    for step in (1, 2, 4, 6, 8, 10):
        if step * power >= value:
            return step * power
    return 20 * power


def _label(text: str, y: float) -> str:
    if len(text) > LABEL_CHARS:
        text = text[:LABEL_CHARS] + "…"
    return _text(LEFT - 16, y + 4, "end", text)


def _text(x: float, y: float, anchor: str, text: str) -> str:
    return f'<text x="{x}" y="{y}" text-anchor="{anchor}">{escape(text)}</text>'
