"""Bounds the derived columns and the inequalities while their *parts* stay within intervals.

A part is a number that a derived column or an inequality reads. On single values the bounds are
exact, so the same code checks one row. The search has interval arithmetic of its own
(`features/expressions.py`), and only the parsed formulas are shared with it.

An *axis* is a feature with the *cells*, intervals or categories, that the model tells apart.
"""

import math
import operator
from collections.abc import Iterator, Mapping

from contrastive.variables import ANYWHERE, Ends
from contrastive_trees.ensemble.boxes import Cells, Sides, span
from contrastive_trees.features.axis import Axis
from contrastive_trees.features.derived import Derived
from contrastive_trees.features.expressions import ColumnExpression, Inequality
from contrastive_trees.features.feature import LARGEST, Row
from contrastive_trees.questions.question import Question
from contrastive_trees.recheck.limits import is_missing

Intervals = dict[int, Ends]
"""The least and the greatest value of each part that is not missing, by its column."""


class Formulas:
    """The derived columns and the inequalities of one question."""

    def __init__(self, question: Question) -> None:
        self._plan, self._row, self._point = question.plan, question.rows[0], question.points[0]
        self._axes = question.translation.axes
        self.axis_of = {axis.feature.columns[0]: index for index, axis in enumerate(self._axes)}
        """The index of each column's axis."""
        self.parts = [
            column
            for column in self._plan.parts
            if not is_missing(self._axes[self.axis_of[column]], self._row[column])
        ]
        """The columns of the parts that can move. A missing one stays missing."""

    def intervals_at(self, row: Row) -> Intervals:
        """Returns the intervals that hold just the values of a row's parts."""
        return {column: (row[column], row[column]) for column in self.parts}

    def cells(self, intervals: Intervals) -> Sides:
        """Returns the cells that the parts and the derived columns can be in, by axis."""
        sides = {}
        for column, ends in intervals.items():
            index = self.axis_of[column]
            sides[index] = cells_between(self._axes[index], ends)
        for derived in self._plan.links:
            sides[self.axis_of[derived.column]] = self._derived_cells(derived, intervals)
        return sides

    def verdicts(self, intervals: Intervals) -> Iterator[tuple[Inequality, set[bool]]]:
        """Yields each inequality with the truth values that it may have in the intervals."""
        bounds = dict(intervals)
        for derived in self._plan.links:
            if intervals.keys() >= set(derived.expression.columns):
                bounds[derived.column] = self.derived_bounds(derived, intervals)
        for rule in self._plan.permissions.inequalities:
            yield rule, truth_values(rule, bounds)

    def derived_bounds(self, derived: Derived, intervals: Intervals) -> Ends:
        """Returns bounds on a formula's rounded value. They are infinite if a divisor may be 0."""
        # A marker has no interval, but a formula computes with it as with any number.
        unmoved = {column: (self._row[column],) * 2 for column in derived.expression.columns}
        low, high = expression_bounds(derived.expression, unmoved | intervals)
        return derived.rounded(low), derived.rounded(high)

    def _derived_cells(self, derived: Derived, intervals: Intervals) -> Cells:
        """Returns the cells of a derived column. It keeps its value unless a part moves."""
        index = self.axis_of[derived.column]
        axis, own_cell = self._axes[index], 1 << self._point[index]
        parts = [column for column in derived.expression.columns if column in intervals]
        must_stay = all(intervals[part] == (self._row[part],) * 2 for part in parts)
        if must_stay or derived.lacks_a_part(self._row):
            return own_cell
        first, last = (
            axis.cell_of(max(end, -LARGEST)) for end in self.derived_bounds(derived, intervals)
        )
        may_stay = all(
            intervals[part][0] <= self._row[part] <= intervals[part][1] for part in parts
        )
        return span(first, last) | (own_cell if may_stay else 0)


def truth_values(rule: Inequality, intervals: Mapping[int, Ends]) -> set[bool]:
    """Returns the truth values that an inequality may have while its columns stay in intervals."""
    if any(column not in intervals for column in rule.columns):
        return {False}  # A comparison with a missing value is false.
    left, right = expression_bounds(rule.left, intervals), expression_bounds(rule.right, intervals)
    return {rule.test(left[0], right[1]), rule.test(left[1], right[0])}


def expression_bounds(expression: ColumnExpression, intervals: Mapping[int, Ends]) -> Ends:
    """Returns a lower and an upper bound on an expression while its columns stay in intervals."""
    if expression.column is not None:
        return intervals[expression.column]
    if expression.operation is None:
        return expression.constant, expression.constant
    left, right = (expression_bounds(operand, intervals) for operand in expression.operands)
    if expression.operation is operator.truediv and right[0] <= 0 <= right[1]:
        return ANYWHERE
    # Each of the four operations is monotone in either operand, so its extremes are at corners.
    corners = [expression.operation(first, second) for first in left for second in right]
    if any(map(math.isnan, corners)):
        return ANYWHERE
    return min(corners), max(corners)


def cells_between(axis: Axis, ends: Ends) -> Cells:
    """Returns the cells that a number passes from one end to the other. It skips any markers."""
    first, last = axis.cell_of(ends[0]), axis.cell_of(ends[1])
    return 1 << first if first == last else span(first, last) & ~axis.missing


def halves(ends: Ends, origin: float, scale: float) -> list[Ends]:
    """Returns two intervals that share out the floats of one, which has more than one.

    An interval may reach to 1e38, while the values of interest lie within some multiples of `scale`
    of the `origin`. So a long interval is cut near the origin.
    """
    low, high = ends
    nearest = min(max(origin, low), high)
    reach = 2 * abs(nearest - origin) + scale
    middle = min(max(low / 2 + high / 2, nearest - reach), nearest + reach)
    if not low <= middle < high:
        middle = low
    return [(low, middle), (math.nextafter(middle, math.inf), high)]


def widest_part(intervals: Intervals) -> int | None:
    """Returns the part whose interval is widest for its size, or None if all are single values."""
    widths = {
        column: ((high - low) / max(abs(low), abs(high)), high - low)
        for column, (low, high) in intervals.items()
        if low < high
    }
    return max(widths, key=widths.__getitem__, default=None)
