"""Interval bisection over the parts of derived columns and inequalities.

A *cell* is an interval or a category that the model tells apart, and an *axis* is a feature with
its cells.

Cells cannot say that `dti = debt / income`. So advice and audits give every *part*, here `debt` and
`income`, an interval of values. `Derived.over` and `Inequality.may_hold` bound what follows from
those intervals. Where the bounds settle nothing, an interval is split, which tightens them. They
are exact on single values, and a float can be split only so often, so the search ends.

Everything here is numbered by axis (see `axis.py`), so formulas are `renumbered` first.
"""

import math
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence

from contrastive.variables import Ends
from contrastive_trees.clock import Clock
from contrastive_trees.features.axis import Axis
from contrastive_trees.features.feature import LARGEST, Feature

Intervals = dict[int, Ends]
"""The least and the greatest value of each numeric axis. A missing number has no entry."""
ANY_NUMBER = (-LARGEST, LARGEST)
"""The interval of a number that nothing bounds."""


def single_values(values: dict[int, float]) -> Intervals:
    """Returns the intervals that hold just these values."""
    return {index: (value, value) for index, value in values.items()}


def intersection(first: Ends, second: Ends) -> Ends:
    """Returns what two intervals share. If that is nothing, its low end is above its high end."""
    return max(first[0], second[0]), min(first[1], second[1])


def divisor_interval(feature: Feature, usual: float, least_fraction: float = 1 / LARGEST) -> Ends:
    """Returns the values that a divisor may take: those on the same side of 0 as `usual`.

    It comes no nearer to 0 than `least_fraction` or, if it holds whole numbers, than 1.
    """
    least = 1 if feature.is_integer else least_fraction
    return (least, LARGEST) if usual >= 0 else (-LARGEST, -least)


def next_above(feature: Feature, value: float) -> float:
    """Returns the least number above `value` that the feature can hold."""
    above = math.nextafter(value, math.inf)
    return math.ceil(above) if feature.is_integer else above


def next_below(feature: Feature, value: float) -> float:
    """Returns the greatest number below `value` that the feature can hold."""
    return -next_above(feature, -value)


def midpoint(feature: Feature, ends: Ends, origin: float = 0) -> float:
    """Returns a round value at which to split an interval. It is below the high end, if any is.

    Values of interest lie near the `origin`, and an interval may reach to 1e38. So a long one is
    cut near the origin, and its remainder ever further out.
    """
    low, high = ends
    nearest = min(max(origin, low), high)
    middle = nearest
    if not low < origin < high:
        reach = 2 * abs(nearest - origin) + (feature.deviation or 1)
        middle = min(max(low / 2 + high / 2, nearest - reach), nearest + reach)
    roundings: Iterable[float] = (float(f"{middle:.{digits}g}") for digits in (2, 4, 7, 17))
    if feature.is_integer:
        roundings = [math.floor(middle)]
    for value in roundings:
        if low <= value < high and abs(value - middle) <= (high - low) / 2:
            return value
    return low


def halves(feature: Feature, ends: Ends, origin: float = 0) -> list[Ends]:
    """Returns the two intervals into which `midpoint` cuts one that has several values."""
    middle = midpoint(feature, ends, origin)
    return [(ends[0], middle), (next_above(feature, middle), ends[1])]


def widest(intervals: Intervals) -> int | None:
    """Returns the axis to split next, or None if all intervals are single values.

    It is the widest relative to its values, since that is what loosens a ratio or a product.
    """
    widths = {
        index: ((high - low) / max(abs(low), abs(high)), high - low)
        for index, (low, high) in intervals.items()
        if low < high
    }
    return max(widths, key=widths.__getitem__, default=None)


def bisect_intervals(
    axes: Sequence[Axis], whole: Intervals, is_open: Callable[[Intervals], object], clock: Clock
) -> Iterator[Intervals]:
    """Yields ever smaller pieces of `whole`, breadth first, for the caller to try values in.

    A piece is dropped unless `is_open` says that it may hold what the caller is looking for. The
    last pieces are single values, so if the iteration ends, nothing was passed over. `clock`
    enforces the time limit.
    """
    pending = deque([whole])
    while pending:
        clock.check()
        intervals = pending.popleft()
        if not is_open(intervals):
            continue
        yield intervals
        if (index := widest(intervals)) is not None:
            pieces = halves(axes[index].feature, intervals[index])
            pending += [intervals | {index: piece} for piece in pieces]


def midpoints(axes: Sequence[Axis], intervals: Intervals) -> dict[int, float]:
    """Returns a round value from every interval."""
    return {index: midpoint(axes[index].feature, ends) for index, ends in intervals.items()}
