"""Judges whether sums of trees reach their levels, at one point or anywhere in a box.

A *cell* is an interval or a category of a feature that the model tells apart. A *point* has one
cell of each feature, and a *box* has a set of cells of each.

A *margin* is a sum of trees with the level that it must reach, and the sum's *excess* is how far it
lies above that level. The model's library rounds, so a MARGIN record (`ensemble/goals.py`) has
three levels. Below `maybe` the sum surely falls short, and from `certain` on it surely suffices.
`exact` replaces both where the leaves add up without rounding.

A *linked sum* adds up rising link functions of several excesses, such as the probabilities of
several models. Each of those margins is a *term* of it, and only the linked sum must reach a level.
`link_bounds` (`ensemble/link_tables.py`) tabulates a lower and an upper bound of each function in
`step_count` steps. A margin that is no term has a `step_count` of 0.

`totals` has a TOTAL record (`records.py`) for each margin. It holds the sum `at_point`, for the
point that the search is trying, and the sum's upper `bound` in the box around that point.
"""

import math
from typing import Any

from contrastive_trees.arrays import Array
from contrastive_trees.compiled import inlined, kernel
from contrastive_trees.ensemble.goals import GoalArrays
from contrastive_trees.search.kernels.records import FOUND, ROUNDING, TIED

# These steer only how closely a line lies on a link function. Any values are sound.
_TRIED_SLOPES, _SHRINKING = 10, 0.7
"""How many slopes are tried, and the fraction of the previous interval that each one spans."""
_FINENESS = 48
"""The line is compared with the function in about this many steps for each term."""
_AT_POINT, _AT_BOUNDS, _UPPER = True, False, True
"""Values for the arguments `at_point` and `is_upper`, since kernels take no keywords."""


@inlined
def term_bound(link_bounds: Array, margin: Any, excess: float, is_upper: bool) -> float:
    """Returns an upper or lower bound of what a margin adds to its linked sum at this excess."""
    position = (margin.sign * excess - margin.start) / margin.step
    step = int(min(position, margin.step_count - 1.0)) if position > 0 else 0
    column = 1 if is_upper == (margin.sign > 0) else 0
    return float(margin.sign * link_bounds[margin.first_step + step, column])


@kernel
def _linked_sum(
    margins: Array, link_bounds: Array, totals: Array, index: int, at_point: bool, is_upper: bool
) -> float:
    """Returns a bound of the linked sum that margin `index` is a term of.

    With `at_point`, the sums of trees are taken at the point, and otherwise at their upper bounds.
    """
    linked_sum = 0.0
    for term in range(margins[index].first_term, margins[index].stop_term):
        value = totals[term].at_point if at_point else totals[term].bound
        linked_sum += term_bound(link_bounds, margins[term], value - totals[term].level, is_upper)
    return linked_sum


@kernel
def _excess_for(link_bounds: Array, margin: Any, wanted: float) -> float:
    """Returns an excess below which the margin's term cannot reach the wanted value."""
    is_positive = margin.sign > 0
    low, high = -1, margin.step_count
    while high - low > 1:
        middle = (low + high) // 2
        step = middle if is_positive else margin.step_count - 1 - middle
        if margin.sign * link_bounds[margin.first_step + step, 1 if is_positive else 0] >= wanted:
            high = middle
        else:
            low = middle
    start = margin.start if is_positive else -margin.start - margin.step_count * margin.step
    return float(start + (high - 1) * margin.step if high else -math.inf)


@kernel
def verdict(margins: Array, link_bounds: Array, totals: Array, is_exact: bool) -> int:
    """Returns FOUND if the sums at the point meet all margins, and −1 if they surely do not.

    Returns TIED if they are within rounding of a level, so that only the model can tell. With
    `is_exact`, each margin's `exact` level is used, with no allowance for rounding.
    """
    for is_strict in (False, True):
        for index in range(len(margins)):
            rounded = margins[index].certain if is_strict else margins[index].maybe
            totals[index].level = margins[index].exact if is_exact else rounded
        for index in range(len(margins)):
            margin = margins[index]
            is_met = totals[index].at_point >= totals[index].level
            if margin.step_count:  # A linked sum is judged once, at its first term.
                level = margin.linked_certain if is_strict else margin.linked_maybe
                is_met = True
                if index == margin.first_term:
                    linked_sum = _linked_sum(
                        margins, link_bounds, totals, index, _AT_POINT, not is_strict
                    )
                    is_met = linked_sum >= level
            if not is_met:
                return TIED if is_strict else -1
    return FOUND


@kernel
def find_slacks(margins: Array, link_bounds: Array, totals: Array, is_exact: bool) -> bool:
    """Works out what each sum has to spare in the box. Returns False if the box has no solution.

    It sets three fields of each total. `level` is the margin's level. `needed` is what the sum must
    reach even if the other terms of its linked sum do their best. `slack` is how far its upper
    bound, or that of its linked sum, lies above the level.

    With `is_exact`, each margin's `exact` level is used, with no allowance for rounding.
    """
    for index in range(len(totals)):
        level = margins[index].exact if is_exact else margins[index].maybe
        totals[index].level = totals[index].needed = level
    for index in range(len(totals)):
        margin, total = margins[index], totals[index]
        total.slack = total.bound - total.level
        if margin.step_count:
            most = _linked_sum(margins, link_bounds, totals, index, _AT_BOUNDS, _UPPER)
            total.slack = most - margin.linked_maybe
            best_term = term_bound(link_bounds, margin, total.bound - total.level, _UPPER)
            least_term = best_term - total.slack - ROUNDING * (abs(best_term) + abs(most))
            total.needed += _excess_for(link_bounds, margin, least_term)
        if not total.slack >= 0:
            return False
    return True


@kernel
def furthest_short(margins: Array, link_bounds: Array, totals: Array) -> int:
    """Returns the index of the margin that lacks most at the point, of those that can gain."""
    chosen, greatest_lack = 0, -math.inf
    for index in range(len(totals)):
        margin, total = margins[index], totals[index]
        lack = total.needed - total.at_point
        if margin.step_count and lack <= 0 < _shortfall(margins, link_bounds, totals, index):
            lack = term_bound(link_bounds, margin, total.bound - total.level, _UPPER)
            lack -= term_bound(link_bounds, margin, total.at_point - total.level, _UPPER)
        if lack > greatest_lack and total.bound > total.at_point:
            chosen, greatest_lack = index, lack
    return chosen


@inlined
def _shortfall(margins: Array, link_bounds: Array, totals: Array, index: int) -> float:
    """Returns the least that the linked sum of margin `index` lacks at the point."""
    at_point = _linked_sum(margins, link_bounds, totals, index, _AT_POINT, _UPPER)
    return float(margins[index].linked_maybe - at_point)


@kernel
def linearise(goal: GoalArrays, totals: Array, index: int) -> float:
    """Bounds each term of a linked sum by a line, and sets that line's slope as its `weight`.

    The search can then treat the linked sum of margin `index` as one weighted sum of trees.
    Returns what the weighted gains of the sums must add up to, if the linked sum is to be met.
    """
    margins, link_bounds = goal.margins, goal.link_bounds
    lacking = shortfall = _shortfall(margins, link_bounds, totals, index)
    first, stop = margins[index].first_term, margins[index].stop_term
    for term in range(first, stop):
        margin, total = margins[term], totals[term]
        excess = total.at_point - total.level
        start = term_bound(link_bounds, margin, excess, _UPPER)
        end = term_bound(link_bounds, margin, total.bound - total.level, _UPPER)
        most = min(end - start, shortfall)  # No term need gain more than the linked sum lacks.
        if most <= 0:
            continue
        rise = max(_excess_for(link_bounds, margin, start + most) - excess, 0.0) + 2 * margin.step
        slope, trial_rise = most / rise, rise
        for _ in range(_TRIED_SLOPES):
            trial_rise *= _SHRINKING
            reached = term_bound(link_bounds, margin, excess + trial_rise, _UPPER)
            gain = min(reached - start, most)
            if 2 * gain * (stop - first) >= most:
                slope = max(slope, gain / trial_rise)
        # Find how far the line must be lifted. From the top down, skip to where the function may
        # lie further above the line than it has so far.
        stride = most / slope / _FINENESS / (stop - first)
        lift, gain = 0.0, most
        while rise > 0 and gain > lift:
            rise = max(min((gain - lift) / slope, rise - stride), 0.0)
            lift = max(lift, gain - slope * rise)
            gain = min(term_bound(link_bounds, margin, excess + rise, _UPPER) - start, most)
        total.weight = slope
        lacking -= lift
    return float(lacking - ROUNDING * abs(margins[index].linked_maybe))
