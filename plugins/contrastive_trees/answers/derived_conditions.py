"""The conditions of a change that moves a part of a derived column.

A part's cells do not settle the outcome. So it is widened in values, with the derived columns
following, from one change of any cell to the next.
"""

import math
from bisect import bisect_left
from typing import Any

from contrastive.variables import Interval, Phrase
from contrastive_trees.answers.conditions import Condition
from contrastive_trees.clock import Clock
from contrastive_trees.ensemble.boxes import Point, changed
from contrastive_trees.features.feature import Row
from contrastive_trees.features.wording import describe, digits_of, exactly
from contrastive_trees.questions.question import Question
from contrastive_trees.recourse.action_set import ActionSet

_FARTHEST_STEPS = 10**15


def moves_a_part(question: Question) -> bool:
    return any((question.changed_row or [])[c] != question.rows[0][c] for c in question.plan.parts)


def conditions_in_values(question: Question, clock: Clock) -> tuple[list[Condition], bool]:
    """Only the first part that moves is widened. Also whether that leaves nothing to widen."""
    actions, rows = ActionSet(question, clock), [question.rows[0], question.changed_row or []]
    points = [actions.point, question.translation.point_of(rows[1])]
    moved = [index for index in changed(*points) if index not in actions.followers]
    first, conditions = next(index for index in moved if index in actions.spans), []
    for index in moved:
        axis = actions.axes[index]
        values = [axis.feature.read(row) for row in rows]
        for side, part in enumerate(("theta", "theta_prime")):
            cells = 1 << points[side][index]
            if index == first:
                interval = _Line(actions, index, rows[side], side).interval()
                phrase = Phrase(interval.text(axis.feature.name), [interval], [], False)
            elif index in actions.spans:
                phrase = exactly(axis, values[side])
            else:
                phrase = describe(axis, cells, values)
            conditions.append(Condition(part, axis.feature, cells, phrase, *values))
    return conditions, len(moved) == 1


class _Line:
    """One part of a row, moved in units of its last digit."""

    def __init__(self, actions: ActionSet, index: int, row: Row, side: int) -> None:
        self._actions, self._index, self._row, self._side = actions, index, row, side
        self._feature = actions.axes[index].feature
        self._own, self._target = self._feature.read(row), actions.question.targets[side]
        self._digits = digits_of(actions.axes[index], [self._own])
        self._derived = [
            x
            for x in actions.followers.items()
            if self._feature.columns[0] in x[1].expression.columns
        ]
        self._point = actions.translation.point_of(row)

    def interval(self) -> Interval:
        """Around the row's own value, as far as the outcome holds."""
        low, high = map(self._end, (-1, 1))
        return Interval(low, True, high)

    def _end(self, way: int) -> Any:
        steps, scale = 0, 10**self._digits
        base = (math.floor if way > 0 else math.ceil)(round(self._own * scale, 6))

        def value(count: int) -> Any:
            return base + way * count if self._feature.is_integer else (base + way * count) / scale

        while True:
            known = self._at(value(steps) if steps else self._own)
            later = range(steps + 1, _FARTHEST_STEPS)
            steps = later.start + bisect_left(
                later, True, key=lambda n: self._at(value(n)) != known
            )
            if steps == _FARTHEST_STEPS:
                return None
            if (point := self._at(value(steps))) is None or not self._actions.holds(
                self._target, point
            ):
                return value(steps - 1) if steps > 1 else self._own

    def _at(self, value: float) -> Point | None:
        """None where the part may not go."""
        actions, row, point = self._actions, list(self._row), list(self._point)
        low, high = actions.spans[self._index]
        if not low <= value <= high:
            return None
        row[self._feature.columns[0]], point[self._index] = (
            value,
            actions.axes[self._index].cell_of(value),
        )
        if not (row := actions.following(row)):
            return None
        for index, derived in self._derived:
            point[index] = actions.axes[index].cell_of(row[derived.column])
        return tuple(point) if not self._side or actions.permits(row, tuple(point)) else None
