"""95% intervals that hold for the handful of pairs that people can afford."""

import math
import statistics
from collections.abc import Sequence
from typing import NamedTuple

# Student's t at 97.5% for 1 to 5 degrees of freedom. Beyond them, a series is within 0.002.
_T = (12.706, 4.303, 3.182, 2.776, 2.571)


class Interval(NamedTuple):
    """A tuple, since results.json holds it as a list of two."""

    low: float
    high: float


def of_mean(values: Sequence[float]) -> Interval | None:
    if len(values) < 2:
        return None

    mean = statistics.fmean(values)
    standard_error = statistics.stdev(values) / math.sqrt(len(values))
    margin = _student_t(len(values) - 1) * standard_error
    return Interval(mean - margin, mean + margin)


def of_median(values: Sequence[float]) -> Interval | None:
    """From the sign test, which assumes no distribution. Fewer than six values cannot reach 95%."""
    count = len(values)

    # Move inwards for as long as each tail holds at most 1 in 40 of all outcomes.
    rank = 0
    in_tail = 1
    while in_tail * 40 <= 2**count:
        rank += 1
        in_tail += math.comb(count, rank)

    if not rank:
        return None
    ordered = sorted(values)
    return Interval(ordered[rank - 1], ordered[-rank])


def _student_t(freedom: int) -> float:
    if freedom <= len(_T):
        return _T[freedom - 1]
    return 1.96 + 2.372 / freedom + 2.823 / freedom**2 + 2.556 / freedom**3
