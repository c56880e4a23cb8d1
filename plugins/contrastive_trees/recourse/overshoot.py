"""Checks that advice still gives the foil if a person moves its numbers somewhat too far.

The *window* of a changed number runs from its new value to a share of the move beyond. A change
fails if any combination of values in its windows lacks the foil. Every change whose windows hold
that combination fails too, so the search can rule all of them out at once.

The *foil* is the outcome that the advice aims at. A *part* is a number that a derived column or an
inequality reads.

A *cell* is an interval or a category of a feature that the model tells apart. A *point* has one
cell of each feature, and a *box* has a set of cells of each. *Advice* is a change of a row that
gives the wanted outcome and meets further conditions, such as round numbers.
"""

import math
from functools import cache
from typing import Any, NamedTuple

from contrastive.variables import Ends
from contrastive_trees.ensemble.boxes import Box, Cells, Point, Sides, changed
from contrastive_trees.features.feature import Row
from contrastive_trees.features.intervals import (
    ANY_NUMBER,
    Intervals,
    bisect_intervals,
    divisor_interval,
    intersection,
    midpoints,
    single_values,
)
from contrastive_trees.recourse.action_set import ActionSet, change_searcher
from contrastive_trees.search.hitting import grown

_GROWING_BUDGET = 8
"""How many boxes a search may visit to show that a failing box can be wider."""


class FailingChanges(NamedTuple):
    """Changes that all fail when overshot: those that meet both fields."""

    intervals: Intervals
    """The values of the parts that moved."""
    sides: Sides
    """The cells of the other features. Empty if those do not matter."""


class _Counterexample(NamedTuple):
    """A point without the foil, and the values that the parts have there."""

    point: Point
    part_values: dict[int, float]


class Overshoot:
    """The check of the condition `overshoot`, for the changes of one row."""

    def __init__(self, actions: ActionSet) -> None:
        advice = actions.plan.request.advice
        self._actions = actions
        self._share = advice.overshoot if advice else 0
        self._foil = actions.translation.target(actions.question.foil.outcome)
        self._searcher = change_searcher(self._foil, actions.clock)
        self._cell_windows: dict[int, dict[int, Cells]] = {}

    def failing_changes(self, row: Row) -> FailingChanges | None:
        """Returns None if a changed row survives, or else changes that fail for the same cause."""
        actions = self._actions
        point = actions.translation.point_of(row)
        moved = [index for index in changed(point, actions.point) if index in actions.domains]
        if not self._share or not moved:
            return None
        box = [1 << cell for cell in point]
        intervals = actions.intervals_at(row)
        new_values = {index: actions.axes[index].feature.read(row) for index in moved}
        for index, value in new_values.items():
            window = self._window(index, value)
            box[index] = actions.domains[index].cells_in(window)
            if index in intervals:
                intervals[index] = window
        failure = self._counterexample(box, intervals)
        if failure is None:
            return None
        # From the new value up to the failing one, every value's window holds the failing one.
        failing = {
            part: (min(value, new_values[part]), max(value, new_values[part]))
            for part, value in failure.part_values.items()
            if part in moved
        }
        sides = self._failing_cells(failure.point, moved)
        if not sides and not failing:  # All changes fail, and a box needs at least one side.
            sides = {0: actions.translation.grid.everything[0]}
        return FailingChanges(failing, sides)

    def _window(self, index: int, value: Any) -> Ends:
        """Returns the interval from a new value to as far as it may overshoot, within its range."""
        actions = self._actions
        domain = actions.domains[index]
        feature = domain.axis.feature
        if domain.is_missing or value == domain.current:
            return value, value
        possible = ANY_NUMBER
        if actions.is_divisor(index):  # It comes no nearer to 0 than its last digit.
            possible = divisor_interval(feature, domain.current, 10.0 ** -(feature.decimals or 6))
        low, high = intersection(possible, actions.plan.permissions.range_of(feature.columns[0]))
        far = min(max(value + self._share * (value - domain.current), low), high)
        if value > domain.current:
            return value, max(value, math.floor(far + 1e-9) if feature.is_integer else far)
        return min(value, math.ceil(far - 1e-9) if feature.is_integer else far), value

    def _counterexample(self, box: Box, windows: Intervals) -> _Counterexample | None:
        """Returns a row of the box that lacks the foil and has its parts in `windows`, or None."""
        actions = self._actions

        @cache
        def failure_in_box(piece: tuple[Cells, ...]) -> Point | None:
            return self._searcher.counterexample(self._foil, list(piece))

        def failure_in(intervals: Intervals) -> Point | None:
            """Returns a point without the foil that these values of the parts allow, or None."""
            sides = {part: actions.domains[part].cells_in(ends) for part, ends in intervals.items()}
            sides |= actions.derived_cells(intervals)
            return failure_in_box(tuple(sides.get(index, cells) for index, cells in enumerate(box)))

        for intervals in bisect_intervals(actions.axes, windows, failure_in, actions.clock):
            values = midpoints(actions.axes, intervals)
            if point := failure_in(single_values(values)):
                return _Counterexample(point, values)
        return None

    def _failing_cells(self, failure: Point, moved: list[int]) -> Sides:
        """Returns the cells from which an overshoot reaches a box of failures around this one.

        Derived columns and moved parts are left out, since the intervals of the parts cover them.
        """
        actions = self._actions
        pinned = {*actions.part_intervals, *actions.derived}
        limits = [
            1 << cell if index in pinned else actions.allowed.box[index] | 1 << cell
            for index, cell in enumerate(failure)
        ]
        free = [index for index, cells in enumerate(limits) if cells.bit_count() > 1]
        free.sort(key=lambda index: index in moved)
        box = grown(self._searcher, self._foil, failure, limits, free, _GROWING_BUDGET)
        sides = {}
        for index, cells in enumerate(box):
            if index in actions.derived or (index in pinned and index in moved):
                continue
            if index in actions.domains and index not in pinned:
                windows = self._windows_by_cell(index)
                cells |= sum(1 << cell for cell, window in windows.items() if window & cells)
            if actions.allowed.box[index] & ~cells:
                sides[index] = cells
        return sides

    def _windows_by_cell(self, index: int) -> dict[int, Cells]:
        """Returns, for every cell that a number can move to, the cells of its window there."""
        if index not in self._cell_windows:
            domain = self._actions.domains[index]
            windows = self._cell_windows[index] = {}
            for cell, nearest in enumerate(domain.nearest_values().tolist()):
                if not math.isnan(nearest):
                    value = nearest if domain.step else domain.value_in(cell)
                    windows[cell] = domain.cells_in(self._window(index, value))
        return self._cell_windows[index]
