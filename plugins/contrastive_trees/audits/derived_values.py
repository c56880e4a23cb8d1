"""Finds real rows for a point of an audit, when some columns are derived from others.

A search over cells treats `dti`, `debt` and `income` as independent, so the point that it returns
may hold no row with `dti = debt / income`. This module looks for such a row by interval bisection
(`features/intervals.py`). If there is none, it gives the search a box to avoid.

An *axis* is a feature with the *cells* into which a model's thresholds cut it, and a *point* has
one cell of each axis. The *parts* of a derived column are the columns in its formula.

The *space* is all rows that the audit speaks of, and a *view* is one model on it (see `space.py`).

A *box* has a set of cells of each feature. A *blank* is a missing value, such as NaN or None.
"""

import math
from bisect import bisect_left
from collections.abc import Sequence
from functools import partial
from typing import Any

from contrastive.variables import Ends
from contrastive_trees.audits.space import Space, Values, View
from contrastive_trees.clock import Clock
from contrastive_trees.ensemble.boxes import Point, Sides, span
from contrastive_trees.features.feature import LARGEST
from contrastive_trees.features.intervals import (
    Intervals,
    bisect_intervals,
    divisor_interval,
    intersection,
    midpoints,
    next_above,
    single_values,
)
from contrastive_trees.values import is_number

_WIDENING_BUDGET = 15
"""How many pieces of the intervals may be split to prove that a wider box has no row either."""
_Run = tuple[int, int]
"""The first and the last of some adjacent cells of an axis."""


class DerivedSolver:
    """Chooses values for the parts so that all formulas and inequalities of a space hold."""

    def __init__(self, space: Space, clock: Clock, rising: int | None = None) -> None:
        """On the axis `rising`, if there is one, the second row must have the greater value."""
        self._space, self._clock = space, clock
        # The formulas and the inequalities of every row, numbered by axis.
        self._formulas = [
            derived.renumbered(_axes_by_column(view, places))
            for places in space.places
            for view in space.views
            for derived in view.derived
            if view.axis_of.keys() >= set(derived.columns)
        ]
        self._inequalities = [
            rule.renumbered(_axes_by_column(space.views[0], places))
            for places in space.places
            for rule in space.inequalities
        ]
        self.parts = {part for formula in self._formulas for part in formula.expression.columns}
        """The axes whose values matter, and not just their cells. None of them is derived."""
        self.parts |= {axis for rule in self._inequalities for axis in rule.columns}
        self.parts -= {formula.column for formula in self._formulas}
        self._rising_pair = (rising, space.twins[rising]) if rising in self.parts else None
        self._divisors = {part for formula in self._formulas for part in formula.divisor_columns}

    def find_rows(self, point: Point, near: Values, is_pinned: bool = False) -> list[Values] | None:
        """Returns the row or pair in the point's cells whose derived columns match their formulas.

        Returns None if there is none. Values are those of `near` where they can be, and with
        `is_pinned` the first row must be `near` itself.
        """
        space = self._space
        rows = space.rows_at(point, near)
        preferred = self._part_values(rows)
        runs = {index: (cell, cell) for index, cell in enumerate(point)}
        intervals = {part: self._interval(part, runs[part]) for part in self._present_parts(point)}
        if is_pinned:
            pinned = intervals.keys() & space.places[0]
            intervals |= single_values({part: preferred[part] for part in pinned})
        values = self._solve(runs, intervals, preferred)
        if values is None:
            return None
        for row, places in zip(rows, space.places, strict=True):
            row |= {space.names[part][0]: value for part, value in values.items() if part in places}
        for row in rows[1:] if is_pinned else rows:
            for view in space.views:
                _compute_derived_columns(view, row)
        return rows

    def box_without_rows(self, point: Point, near: Values, is_pinned: bool = False) -> Sides:
        """Returns a box that has no row, around a point for which `find_rows` returned None.

        The point's cells are widened one axis at a time, for as long as that is quick to prove.
        With `is_pinned` they are not, because other values of the first row were never tried.
        """
        axes = self._space.axes
        derived_axes = [formula.column for formula in self._formulas]
        runs = {index: (point[index], point[index]) for index in (*derived_axes, *self.parts)}
        parts = self._present_parts(point)
        preferred = self._part_values(self._space.rows_at(point, near))

        def may_have_rows(index: int, run: _Run) -> bool:
            wider = runs | {index: run}
            intervals = {part: self._interval(part, wider[part]) for part in parts}
            return self._solve(wider, intervals, preferred, _WIDENING_BUDGET) is not None

        def widen(index: int, ever_wider: list[_Run]) -> None:
            """Sets an axis to the widest of these runs that is quickly proved to have no row."""
            count = len(ever_wider)
            if ever_wider and may_have_rows(index, ever_wider[-1]):
                count = bisect_left(ever_wider, True, key=partial(may_have_rows, index))
            if count:
                runs[index] = ever_wider[count - 1]

        if parts and not is_pinned:
            for index in dict.fromkeys([*parts, *derived_axes]):
                cell = point[index]
                if not axes[index].missing >> cell & 1:
                    widen(index, [(first, cell) for first in reversed(range(cell))])
                    higher = range(cell + 1, axes[index].ordered)
                    widen(index, [(runs[index][0], last) for last in higher])
        return {
            index: span(*run) & ~axes[index].missing | 1 << point[index]
            for index, run in runs.items()
        }

    def _present_parts(self, point: Point) -> list[int]:
        """Returns the parts that are not blank at the point."""
        return [part for part in self.parts if point[part] < self._space.axes[part].ordered]

    def _part_values(self, rows: list[Values]) -> dict[int, Any]:
        """Returns the value of every part in these rows, by axis."""
        return {
            part: row[self._space.names[part][0]]
            for row, places in zip(rows, self._space.places, strict=True)
            for part in self.parts.intersection(places)
        }

    def _interval(self, part: int, run: _Run) -> Ends:
        """Returns the values that a part can take in a run of its cells."""
        axis = self._space.axes[part]
        feature = axis.feature
        low, high = axis.limits(*run)
        markers = [marker for marker in feature.markers if low < marker <= high]
        if markers and run[0] == run[1]:  # A marker of missing values has a cell to itself.
            return markers[0], markers[0]
        low, high = next_above(feature, max(low, -LARGEST)), min(high, LARGEST)
        if part in self._divisors:
            low, high = intersection((low, high), divisor_interval(feature, feature.median))
        return low, math.floor(high) if feature.is_integer else high

    def _solve(
        self,
        runs: dict[int, _Run],
        whole: Intervals,
        preferred: dict[int, Any],
        budget: float = math.inf,
    ) -> dict[int, Any] | None:
        """Returns values of the parts that put the derived columns into their runs of cells.

        None is a proof that there are none. If the `budget` is used up first, the result is empty.
        """
        axes = self._space.axes
        may_hold = partial(self._may_hold, runs)
        for count, intervals in enumerate(bisect_intervals(axes, whole, may_hold, self._clock)):
            if count >= budget:
                return {}
            middles = midpoints(axes, intervals)
            inside = {
                part: preferred[part]
                for part, (low, high) in intervals.items()
                if low <= preferred[part] <= high
            }
            for values in (middles | inside, middles):
                if may_hold(single_values(values)):
                    return values
        return None

    def _may_hold(self, runs: dict[int, _Run], intervals: Intervals) -> bool:
        """Returns False only if no values in the intervals meet all formulas and inequalities."""
        if any(low > high for low, high in intervals.values()):
            return False
        if self._rising_pair and intervals.keys() >= set(self._rising_pair):
            lower, higher = self._rising_pair
            if intervals[lower][0] >= intervals[higher][1]:
                return False
        bounds = dict(intervals)
        for formula in self._formulas:
            axis = self._space.axes[formula.column]
            first, last = runs[formula.column]
            ends = formula.over(intervals)
            divisors = formula.expression.divisors if ends else ()
            if any(divisor.over(intervals) == (0, 0) for divisor in divisors):
                return False
            if ends is None and is_number(formula.filler):
                ends = formula.filler, formula.filler
            if ends is not None:
                bounds[formula.column] = ends
                if last < axis.cell_of(ends[0]) or axis.cell_of(ends[1]) < first:
                    return False
            elif formula.filler is not None and first < axis.ordered:
                return False  # A missing part makes it blank, but these cells hold numbers.
        return all(rule.may_hold(bounds) for rule in self._inequalities)


def _axes_by_column(view: View, places: Sequence[int]) -> dict[int, int]:
    """Returns the axis of every column of one model, in the row whose axes are `places`."""
    return {column: places[axis] for column, axis in view.axis_of.items()}


def _compute_derived_columns(view: View, row: Values) -> None:
    """Writes one model's derived columns into the row, wherever their parts give them a value."""
    for derived in view.derived:
        values = view.row(row)
        if derived.lacks_a_part(values):
            has_value = derived.filler is not None
        else:  # A formula that no model tests may have been left with a divisor of 0.
            has_value = all(divisor.at(values) for divisor in derived.expression.divisors)
        if has_value:
            row[view.names[derived.column]] = derived.of(values)
