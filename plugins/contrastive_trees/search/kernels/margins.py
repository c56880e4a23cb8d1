"""Whether some sums meet their margins, each alone or as a linked_sum of link_tables."""

import math
from typing import Any

from contrastive_trees.arrays import Array
from contrastive_trees.compiled import inlined, kernel, plain_int
from contrastive_trees.ensemble.goals import GoalArrays
from contrastive_trees.search.kernels.records import FOUND, ROUNDING, TIED

# These steer only how tight a line lies on a link_table. Any values are sound.
_TRIED_SLOPES, _SHRINKING, _FINENESS = 10, 0.7, 48


@inlined
def height(heights: Array, margin: Any, excess: float, is_upper: bool) -> float:
    """A bound of what a margin adds to its linked_sum, if its sum exceeds its level by so much."""
    place = (margin.sign * excess - margin.start) / margin.step
    step = plain_int(min(place, margin.steps - 1) if place > 0 else 0)
    return float(
        margin.sign * heights[margin.link_table + step, plain_int(is_upper == (margin.sign > 0))]
    )


@kernel
def _tally(goal: GoalArrays, totals: Array, index: int, at_point: bool, is_upper: bool) -> float:
    """That of which this margin is a part, by the bounds of its sums or their values."""
    total = 0.0
    for other in range(goal.margins[index].first, goal.margins[index].stop):
        own = totals[other].here if at_point else totals[other].best
        total += height(goal.heights, goal.margins[other], own - totals[other].level, is_upper)
    return total


@kernel
def _excess_for(heights: Array, margin: Any, wanted: float) -> float:
    """No smaller excess can give this height."""
    low, high, side = -1, margin.steps, plain_int(margin.sign > 0)
    while high - low > 1:
        middle = (low + high) // 2
        step = middle if side else margin.steps - 1 - middle
        is_enough = margin.sign * heights[margin.link_table + step, side] >= wanted
        low, high = (low, middle) if is_enough else (middle, high)
    start = margin.start if side else -margin.start - margin.steps * margin.step
    return float(start + (high - 1) * margin.step if high else -math.inf)


@kernel
def verdict(goal: GoalArrays, totals: Array, is_exact: bool) -> int:
    """FOUND if the sums at the point suffice, TIED if only the model can tell, and else −1."""
    margins = goal.margins
    for turn in range(2):
        for index in range(len(margins)):
            rounded = margins[index].certain if turn else margins[index].maybe
            totals[index].level = margins[index].exact if is_exact else rounded
        for index in range(len(margins)):
            margin, is_met = margins[index], totals[index].here >= totals[index].level
            if margin.steps:
                level = margin.linked_certain if turn else margin.linked_maybe
                is_met = index > margin.first or (
                    _tally(goal, totals, index, index >= 0, turn == 0) >= level
                )
            if not is_met:
                return TIED if turn else -1
    return FOUND


@kernel
def find_slacks(goal: GoalArrays, totals: Array, is_exact: bool) -> bool:
    """Note what each bound has to spare, or its linked_sum. False if one falls short."""
    for index in range(len(totals)):
        margin = goal.margins[index]
        totals[index].level = totals[index].needed = margin.exact if is_exact else margin.maybe
    for index in range(len(totals)):
        margin, total = goal.margins[index], totals[index]
        total.slack = total.best - total.level
        if margin.steps:
            most = _tally(goal, totals, index, index < 0, index >= 0)
            total.slack = most - margin.linked_maybe
            own = height(goal.heights, margin, total.best - total.level, True)
            least = own - total.slack - ROUNDING * (abs(own) + abs(most))
            total.needed += _excess_for(goal.heights, margin, least)
        if not total.slack >= 0:
            return False
    return True


@kernel
def neediest(goal: GoalArrays, totals: Array) -> int:
    """The margin that lacks most at the point, among those that can still gain."""
    chosen, most = 0, -math.inf
    for index in range(len(totals)):
        margin, total = goal.margins[index], totals[index]
        lack = total.needed - total.here
        if margin.steps and lack <= 0 < _shortfall(goal, totals, index):
            lack = height(goal.heights, margin, total.best - total.level, True)
            lack -= height(goal.heights, margin, total.here - total.level, True)
        if lack > most and total.best > total.here:
            chosen, most = index, lack
    return chosen


@inlined
def _shortfall(goal: GoalArrays, totals: Array, index: int) -> float:
    linked_sum = _tally(goal, totals, index, index >= 0, index >= 0)
    return float(goal.margins[index].linked_maybe - linked_sum)


@kernel
def straighten(goal: GoalArrays, totals: Array, index: int) -> float:
    """Lay a line over each link_table of a linked_sum, from the point up, and note its slope as the `weight`.

    Returns what the weighted gains of the sums must add up to.
    """
    lacking = short = _shortfall(goal, totals, index)
    first, stop = goal.margins[index].first, goal.margins[index].stop
    for other in range(first, stop if short > 0 else first):
        margin, total = goal.margins[other], totals[other]
        here = total.here - total.level
        start = height(goal.heights, margin, here, True)
        # No sum need gain more than the whole linked_sum lacks.
        most = min(height(goal.heights, margin, total.best - total.level, True) - start, short)
        if most <= 0:
            continue
        rise = max(_excess_for(goal.heights, margin, start + most) - here, 0) + 2 * margin.step
        slope, trial = most / rise, rise
        for _ in range(_TRIED_SLOPES):
            trial *= _SHRINKING
            gain = min(height(goal.heights, margin, here + trial, True) - start, most)
            if 2 * gain * (stop - first) >= most:
                slope = max(slope, gain / trial)
        # From the top down, skip to where the link_table may be further above the line than so far.
        above, gain, stride = 0.0, most, most / slope / _FINENESS / (stop - first)
        while rise > 0 and gain > above:
            rise = max(min((gain - above) / slope, rise - stride), 0)
            above = max(above, gain - slope * rise)
            gain = min(height(goal.heights, margin, here + rise, True) - start, most)
        total.weight, lacking = slope, lacking - above
    return float(lacking - ROUNDING * abs(goal.margins[index].linked_maybe))
