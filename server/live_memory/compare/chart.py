"""An SVG chart of the cost difference in each pair, by task, above the mean and its interval."""

import math
from html import escape

from live_memory.compare import table
from live_memory.compare.results import ALL_IN, METRICS, Comparison

WIDTH, LEFT, RIGHT, TOP, ROW = 900, 230, 40, 34, 30
# What fits left of the plot.
LABEL_CHARS = 30


def render(comparison: Comparison) -> str:
    """Of the all-in cost or, failing that, the first figure that is known. Empty when there is no pair."""
    name = next((n for n in (ALL_IN, "agent_cost_usd", "turns") if comparison.deltas[n]), None)
    if not name or not (delta := comparison.deltas[name]):
        return ""
    by_task: dict[str, list[float]] = {}
    for pair in comparison.pairs:
        if (without := pair.without[name]) is not None and (arm := pair.arm[name]) is not None:
            by_task.setdefault(pair.task, []).append(arm - without)
    low, high = delta.mean_interval or (delta.mean, delta.mean)
    reach = _round_up(
        max(abs(value) for values in (*by_task.values(), (low, high)) for value in values) or 1
    )
    unit, mean_y = METRICS[name].unit, TOP + ROW * (len(by_task) + 0.5)
    bottom = mean_y + ROW / 2

    def x(value: float) -> float:
        return round(LEFT + (WIDTH - LEFT - RIGHT) * (1 + value / reach) / 2, 1)

    def dot(value: float, y: float, style: str) -> str:
        tip = table.show(value, unit, signed=True)
        return (
            f'<circle class="{style}" cx="{x(value)}" cy="{y}" r="6"><title>{tip}</title></circle>'
        )

    parts = [
        _text(x(0) - 10, 18, "end", "← less than without"),
        _text(x(0) + 10, 18, "start", "more than without →"),
    ]
    for tick in (-reach, -reach / 2, 0, reach / 2, reach):
        style = "grid" if tick else "zero"
        parts.append(
            f'<line class="{style}" x1="{x(tick)}" x2="{x(tick)}" y1="{TOP}" y2="{bottom}"/>'
        )
        parts.append(_text(x(tick), bottom + 18, "middle", table.show(tick, unit, signed=True)))
    for number, (task, changes) in enumerate(by_task.items()):
        y = TOP + ROW * (number + 0.5)
        parts.append(
            _text(LEFT - 16, y + 4, "end", task[:LABEL_CHARS] + "…" * (len(task) > LABEL_CHARS))
        )
        parts += [dot(change, y, "less" if change < 0 else "more") for change in changes]
    parts.append(
        _text(
            LEFT - 16,
            mean_y + 4,
            "end",
            "Mean, with 95% interval" if delta.mean_interval else "Mean",
        )
    )
    parts.append(f'<line class="mean" x1="{x(low)}" x2="{x(high)}" y1="{mean_y}" y2="{mean_y}"/>')
    parts.append(dot(delta.mean, mean_y, "mean"))
    title = escape(
        f"{table.NAMES[comparison.arm]}: the difference in {METRICS[name].label.lower()}, one dot a pair"
    )
    box = f'viewBox="0 0 {WIDTH} {bottom + 28}"'
    return f'<h2>{title}</h2>\n<svg {box} role="img" aria-label="{title}">{"".join(parts)}</svg>'


def _round_up(value: float) -> float:
    """To a number whose half is round too, as both label the axis."""
    power = 10.0 ** math.floor(math.log10(value))
    return next(step * power for step in (1, 2, 4, 6, 8, 10, 20) if step * power >= value)


def _text(x: float, y: float, anchor: str, text: str) -> str:
    return f'<text x="{x}" y="{y}" text-anchor="{anchor}">{escape(text)}</text>'
