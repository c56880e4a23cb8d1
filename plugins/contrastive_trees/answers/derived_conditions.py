"""The conditions of an answer whose change moves a *part*: a column that another is derived from.

If `dti = debt / income`, the cell of `debt` does not settle the outcome, because `dti` can change
cells within it. So a condition such as `debt <= 9400` is found by moving the value of `debt`, with
`dti` following, for as long as the outcome holds.

An *axis* is a feature that the model tests, and its *cells* are the intervals or categories that
the model tells apart. A *point* has one cell of each axis, and a *box* has some.
"""

import math
from typing import Any

from contrastive.variables import Interval, Phrase
from contrastive_trees.answers.conditions import Condition
from contrastive_trees.clock import Clock
from contrastive_trees.ensemble.boxes import Box, changed, span
from contrastive_trees.features.feature import Row
from contrastive_trees.features.wording import describe, digits_of, exactly
from contrastive_trees.questions.question import Question
from contrastive_trees.recourse.action_set import ActionSet, change_searcher

_MAX_STEPS = 10**15
"""A part that can move so many units of its last digit has no bound in that direction."""


def moves_a_part(question: Question) -> bool:
    """Returns whether the change moves a column that a derived column or an inequality reads."""
    changed_row = question.changed_row or []
    return any(changed_row[column] != question.rows[0][column] for column in question.plan.parts)


def conditions_in_values(question: Question, clock: Clock) -> tuple[list[Condition], bool]:
    """Returns the conditions on all features that moved, and whether they are as wide as can be.

    Only the first part that moved is widened, so they are that wide if nothing else moved.
    """
    actions = ActionSet(question, clock)
    rows = [question.rows[0], question.changed_row or []]
    points = [actions.point, question.translation.point_of(rows[1])]
    moved = [index for index in changed(*points) if index not in actions.derived]
    widened = next(index for index in moved if index in actions.part_intervals)
    conditions = []
    for index in moved:
        axis = actions.axes[index]
        values = [axis.feature.read(row) for row in rows]
        for side, side_name in enumerate(("theta", "theta_prime")):  # The row, then the change.
            cells = 1 << points[side][index]
            if index == widened:
                interval = _PartWidener(actions, index, rows[side], side).interval()
                phrase = Phrase(interval.text(axis.feature.name), [interval], [], False)
            elif index in actions.part_intervals:
                phrase = exactly(axis, values[side])
            else:
                phrase = describe(axis, cells, values)
            conditions.append(Condition(side_name, axis.feature, cells, phrase, *values))
    return conditions, len(moved) == 1


class _PartWidener:
    """Finds how far one part of a row can move, in units of its last digit, and keep the outcome.

    `side` is 0 for the user's row, and 1 for the changed row, which must also keep the limits.
    """

    def __init__(self, actions: ActionSet, part: int, row: Row, side: int) -> None:
        self._actions, self._part, self._axis = actions, part, actions.axes[part]
        self._value = self._axis.feature.read(row)
        self._row_box = [1 << cell for cell in actions.translation.point_of(row)]
        self._row_intervals = actions.intervals_at(row)
        self._keeps_limits = side == 1
        self._target = actions.question.targets[side]
        # These searches move only a few axes, and the answer needs them even past its deadline.
        self._searcher = change_searcher(self._target, Clock())
        self._verdicts: dict[tuple[int, ...], bool] = {}
        """For each box that was searched, whether the outcome holds throughout it."""

    def interval(self) -> Interval:
        """Returns the interval around the part's value in which the outcome holds."""
        return Interval(self._end(direction=-1), True, self._end(direction=1))

    def _end(self, direction: int) -> Any:
        """Returns the last value in a direction that keeps the outcome, or None if all do.

        It advances in strides, which grow while they are proved safe and shrink when they are not.
        """
        scale = 10 ** digits_of(self._axis, [self._value])
        units = round(self._value * scale, 6)
        start = math.floor(units) if direction > 0 else math.ceil(units)

        def value_after(steps: int) -> Any:
            units = start + direction * steps
            return units if self._axis.feature.is_integer else units / scale

        safe_steps, stride, may_grow = 0, 1, True
        while safe_steps < _MAX_STEPS:
            ends = value_after(safe_steps + 1), value_after(safe_steps + stride)
            is_safe = self._is_safe(min(ends), max(ends))
            if is_safe:
                safe_steps += stride
                if may_grow:
                    stride *= 4
            elif stride > 1:
                stride //= 2
            else:
                return value_after(safe_steps) if safe_steps else self._value
            may_grow = is_safe
        return None

    def _is_safe(self, low: float, high: float) -> bool:
        """Returns whether the outcome holds from `low` to `high`. Exact if those are equal."""
        if self._is_proved(low, high):
            return True
        # Bounds are loose where a part occurs twice, as in a / (a + b). But a ratio is monotone in
        # every part, so it stays in one cell between two values that put it there.
        low_box = self._box(low, low)
        has_ratio = any(formula.expression.divisors for formula in self._actions.derived.values())
        is_uniform = low_box == self._box(high if has_ratio else low, high)
        return is_uniform and self._is_proved(low, low) and self._is_proved(high, high)

    def _is_proved(self, low: float, high: float) -> bool:
        """Returns whether the bounds on the derived columns show that these values are all safe."""
        actions = self._actions
        least, greatest = actions.part_intervals[self._part]
        intervals = self._row_intervals | {self._part: (low, high)}
        may_divide_by_zero = (-math.inf, math.inf) in actions.with_derived(intervals).values()
        if low < least or high > greatest or may_divide_by_zero:
            return False
        box = self._box(low, high)
        if self._keeps_limits and not actions.permits(box, intervals):
            return False
        key = tuple(box)
        if key not in self._verdicts:
            self._verdicts[key] = self._searcher.counterexample(self._target, box) is None
        return self._verdicts[key]

    def _box(self, low: float, high: float) -> Box:
        """Returns the cells that the row can be in while the part is between two values."""
        sides = self._actions.derived_cells(self._row_intervals | {self._part: (low, high)})
        sides[self._part] = span(self._axis.cell_of(low), self._axis.cell_of(high))
        return [sides.get(index, cells) for index, cells in enumerate(self._row_box)]
