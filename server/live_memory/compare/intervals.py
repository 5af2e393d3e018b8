"""95% intervals that hold for the handful of pairs that people can afford."""

import math
import statistics
from collections.abc import Sequence

Interval = tuple[float, float]

# Student's t at 97.5% for 1 to 5 degrees of freedom. Beyond them, the series below is within 0.002.
_T = (12.706, 4.303, 3.182, 2.776, 2.571)


def of_mean(values: Sequence[float]) -> Interval | None:
    freedom = len(values) - 1
    if freedom < 1:
        return None
    t = (
        _T[freedom - 1]
        if freedom <= len(_T)
        else 1.96 + 2.372 / freedom + 2.823 / freedom**2 + 2.556 / freedom**3
    )
    mean, margin = statistics.fmean(values), t * statistics.stdev(values) / math.sqrt(len(values))
    return mean - margin, mean + margin


def of_median(values: Sequence[float]) -> Interval | None:
    """From the sign test, which assumes no distribution. Fewer than six values cannot reach 95%."""
    count, rank, ways = len(values), 0, 0
    while (
        ways := ways + math.comb(count, rank)
    ) * 40 <= 2**count:  # each tail holds at most 1 in 40
        rank += 1
    ordered = sorted(values)
    return (ordered[rank - 1], ordered[-rank]) if rank else None
