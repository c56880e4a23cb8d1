"""Decides, for the second proof, whether a box has rows that obey a space's formulas.

Those are the formulas of derived columns, and the inequalities of `where`. Their *parts* are the
columns that they read. The first search rules out boxes without such rows (`derived_values.py`),
and each of those is checked here with other code.

An *axis* is a feature with the *cells*, intervals or categories, that the model tells apart. A
*box* has a set of cells of each axis. A *marker* is a number that stands for a missing value.
"""

import math
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from itertools import product

from contrastive.variables import Ends
from contrastive_trees.audits.space import Space, Values, View
from contrastive_trees.clock import Clock
from contrastive_trees.ensemble.boxes import Cells, Point, Sides, span
from contrastive_trees.features.derived import Derived
from contrastive_trees.features.feature import LARGEST
from contrastive_trees.features.intervals import midpoint
from contrastive_trees.recheck.formulas import expression_bounds, truth_values, widest_part
from contrastive_trees.values import is_number

Intervals = dict[int, Ends]
"""The least and the greatest value of some parts, by axis. A blank one has no entry."""


class FormulaCheck:
    """The derived columns and the inequalities of one space."""

    def __init__(self, space: Space, clock: Clock, is_rising: bool) -> None:
        """If it `is_rising`, the second row has the greater value on the first doubled axis."""
        self._space, self._clock = space, clock
        self._rising_pair = next(iter(space.twins.items()), None) if is_rising else None
        self._formulas: list[tuple[View, Derived]] = []
        for view, derived in space.formulas():
            if all(column in view.axis_of for column in derived.expression.columns):
                self._formulas.append((view, derived))
        derived_axes: set[int] = set()
        read_axes: set[int] = set()
        self._divisors: set[int] = set()
        for places in space.places:
            for view, derived in self._formulas:
                derived_axes.add(places[view.axis_of[derived.column]])
                read_axes.update(places[view.axis_of[part]] for part in derived.columns)
                self._divisors.update(
                    places[view.axis_of[part]] for part in derived.divisor_columns
                )
            for rule in space.inequalities:
                read_axes.update(places[space.views[0].axis_of[part]] for part in rule.columns)
        self._read_axes, self._parts = sorted(read_axes), sorted(read_axes - derived_axes)

    def sides_at(self, point: Point) -> Sides:
        """Returns the point's cells on the axes that the formulas concern."""
        return {axis: 1 << point[axis] for axis in self._read_axes}

    def has_rows(self, sides: Sides, first_row: Values | None = None) -> bool:
        """Returns whether some values in a box obey all formulas.

        With a `first_row`, only the second row's values may be chosen.
        """
        space = self._space
        choices = []
        for part in self._parts:
            intervals = list(self._intervals(part, sides.get(part, space.grid.everything[part])))
            if first_row is not None and part in space.places[0] and intervals != [None]:
                intervals = [(first_row[space.names[part][0]],) * 2]
            choices.append(intervals)
        for choice in product(*choices):
            whole = {part: ends for part, ends in zip(self._parts, choice, strict=True) if ends}
            if self._has_values(whole, sides):
                return True
        return False

    def _intervals(self, part: int, cells: Cells) -> Iterator[Ends | None]:
        """Yields intervals with all values of a part in some cells, and None if it may be blank."""
        axis = self._space.axes[part]
        feature = axis.feature
        if cells >> axis.ordered:
            yield None
        cells &= span(0, axis.ordered - 1)
        for marker in feature.markers if axis.ordered else ():
            if cells >> axis.cell_of(marker) & 1:
                cells ^= 1 << axis.cell_of(marker)
                yield marker, marker
        if not cells:
            return
        below, high = axis.limits((cells & -cells).bit_length() - 1, cells.bit_length() - 1)
        low, high = self._above(part, max(below, -LARGEST)), min(high, LARGEST)
        if part in self._divisors:  # It keeps the sign that it has in the data.
            least = 1 if feature.is_integer else 1 / LARGEST
            low, high = (max(low, least), high) if feature.median >= 0 else (low, min(high, -least))
        if feature.is_integer:
            high = math.floor(high)
        if low <= high:
            yield low, high

    def _above(self, part: int, value: float) -> float:
        """Returns the least number above a value that a part can hold."""
        if self._space.axes[part].feature.is_integer:
            return math.floor(value) + 1
        return math.nextafter(value, math.inf)

    def _has_values(self, whole: Intervals, sides: Sides) -> bool:
        """Halves the intervals until values obey all formulas, or the bounds rule out every piece.

        `midpoint` only steers that. Any other cut would be as sound.
        """
        axes = self._space.axes
        pending = deque([whole])
        while pending:
            piece = pending.popleft()
            if not self._may_obey(piece, sides):
                continue
            middles = {part: midpoint(axes[part].feature, ends) for part, ends in piece.items()}
            part = widest_part(piece)
            middle_values = {part: (middle, middle) for part, middle in middles.items()}
            if part is None or self._may_obey(middle_values, sides):
                return True
            self._clock.check()
            low, high = piece[part]
            for half in ((low, middles[part]), (self._above(part, middles[part]), high)):
                if half[0] <= half[1]:
                    pending.append(piece | {part: half})
        return False

    def _may_obey(self, intervals: Intervals, sides: Sides) -> bool:
        """Returns False only if no values in the intervals obey all formulas within the box."""
        if self._rising_pair and all(axis in intervals for axis in self._rising_pair):
            first, second = (intervals[axis] for axis in self._rising_pair)
            if second[1] <= first[0]:
                return False
        return all(self._row_may_obey(places, intervals, sides) for places in self._space.places)

    def _row_may_obey(self, places: Sequence[int], intervals: Intervals, sides: Sides) -> bool:
        """Returns `_may_obey` for the one row whose axes are at these places of a point."""
        space, bounds = self._space, dict(intervals)
        for view, derived in self._formulas:
            index = places[view.axis_of[derived.column]]
            axis = space.axes[index]
            parts = _by_column(view, places, derived.expression.columns, intervals)
            if _lacks_a_part(derived, parts):
                ends = (derived.filler, derived.filler) if is_number(derived.filler) else None
            elif _divides_by_zero(derived, parts):
                return False
            else:
                low, high = expression_bounds(derived.expression, parts)
                ends = derived.rounded(low), derived.rounded(high)
            if ends is not None:
                bounds[index] = ends
                cells = span(axis.cell_of(ends[0]), axis.cell_of(ends[1]))
            elif derived.filler is None:
                cells = axis.everything
            else:
                cells = span(axis.ordered, axis.size - 1)
            if not cells & sides.get(index, axis.everything):
                return False
        return all(
            True in truth_values(rule, _by_column(space.views[0], places, rule.columns, bounds))
            for rule in space.inequalities
        )


def _by_column(
    view: View, places: Sequence[int], columns: Sequence[int], intervals: Intervals
) -> dict[int, Ends]:
    """Returns the intervals of some of a model's columns in one row, by column."""
    axes = {column: places[view.axis_of[column]] for column in columns}
    return {column: intervals[axis] for column, axis in axes.items() if axis in intervals}


def _lacks_a_part(derived: Derived, parts: Mapping[int, Ends]) -> bool:
    """Returns whether a part of a formula is blank, or is a code for a missing value."""
    is_blank = any(part not in parts for part in derived.expression.columns)
    return is_blank or any(parts[part] == (code, code) for part, code in derived.codes)


def _divides_by_zero(derived: Derived, parts: Mapping[int, Ends]) -> bool:
    """Returns whether a formula has a divisor that is 0 throughout the intervals of its parts."""
    divisors = derived.expression.divisors
    return any(expression_bounds(divisor, parts) == (0, 0) for divisor in divisors)
