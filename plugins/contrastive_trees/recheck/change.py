"""Judges a changed row, in the user's own values, by all that the request demands of it.

That is the limits, the rules, the formulas of derived columns, the earlier alternatives, and the
conditions `steps`, `familiar` and `overshoot`. The foil, `aim` and `also` are left to the models'
own `predict` (`answers/building.py`).

A *part* is a number that a derived column or an inequality reads. The *window* of a changed number
runs from its new value to as far as it may overshoot. An *axis* is a feature with the *cells* that
the model tells apart. A *point* has one cell of each axis, and a *box* has a set of cells of each.
"""

from collections import deque
from collections.abc import Collection, Iterator, Mapping
from fractions import Fraction
from functools import cache
from itertools import combinations

import numpy as np

from contrastive_trees.check.verifier import counterexample
from contrastive_trees.clock import Clock
from contrastive_trees.ensemble.boxes import Box, Cells, Point, box_at
from contrastive_trees.ensemble.goals import Target
from contrastive_trees.features.feature import Row
from contrastive_trees.questions.question import Question
from contrastive_trees.questions.statistics import EXPECTED_ROWS
from contrastive_trees.recheck.formulas import (
    Formulas,
    Intervals,
    cells_between,
    halves,
    widest_part,
)
from contrastive_trees.recheck.limits import RowLimits, changed_axes
from contrastive_trees.recheck.moves import Moves, multiples_within
from contrastive_trees.recheck.rules import holds_in_row


class ChangeCheck:
    """The demands on the changes of one row. Its searches raise TimeoutError by the `clock`."""

    def __init__(self, question: Question, clock: Clock) -> None:
        self.question, self.clock = question, clock
        self.limits, self.formulas = RowLimits(question), Formulas(question)
        self._plan, self._axes = question.plan, question.translation.axes
        self.derived_axes = {self.formulas.axis_of[derived.column] for derived in self._plan.links}
        self._moves: dict[int, Moves] = {}

    def is_chosen_number(self, index: int) -> bool:
        """Returns whether an axis is a number that a change sets, and not a derived one."""
        return bool(self._axes[index].ordered) and index not in self.derived_axes

    def moves(self, index: int) -> Moves:
        """Returns the moves of the chosen number on an axis."""
        if index not in self._moves:
            self._moves[index] = Moves(self.question, self.limits, self._axes[index])
        return self._moves[index]

    def breaches(self, row: Row) -> Iterator[str]:
        """Yields in words each demand that a changed row fails, but for `overshoot`."""
        yield from self.limit_breaches(row)
        yield from self.formula_breaches(row)
        changed = changed_axes(self.question, row)
        if any(set(earlier) <= set(changed) for earlier in self.question.earlier_changes):
            yield "it changes all features of an earlier alternative"
        if not self._plan.searches_values:
            return
        for index in filter(self.is_chosen_number, changed):
            if breach := self.moves(index).breach(self._axes[index].feature.read(row)):
                yield breach
        for pair in self.unseen_pairs(row):
            first, second = (self._axes[index].feature.name for index in pair)
            yield f"the data lacks this pair of categories of {first!r} and {second!r}"

    def limit_breaches(self, row: Row, only: Collection[int] | None = None) -> Iterator[str]:
        """Yields in words each limit, rule or inequality that a row's values break.

        If `only` some axes may change, the others need not move into their limits.
        """
        changed = changed_axes(self.question, row)
        limited = self.limits.limited_axes if only is None else self.limits.limited_axes & {*only}
        for axis in (self._axes[index] for index in sorted(limited.union(changed))):
            if breach := self.limits.breach(axis, axis.feature.read(row)):
                yield breach
        for rule in self._plan.permissions.rules:
            if not holds_in_row(rule, self._axes, row):
                yield f"it breaks the rule {rule.text!r}"
        for _, truths in self.formulas.verdicts(self.formulas.intervals_at(row)):
            if False in truths:
                yield "it breaks a rule between columns"

    def formula_breaches(self, row: Row) -> Iterator[str]:
        """Yields a sentence for each derived column that has not followed its parts."""
        old_row = self.question.rows[0]
        for derived in self._plan.derived:
            parts = derived.expression.columns
            expected = (old_row[derived.column],) * 2
            if not derived.lacks_a_part(row) and any(row[part] != old_row[part] for part in parts):
                values = {part: (row[part], row[part]) for part in parts}
                expected = self.formulas.derived_bounds(derived, values)
            if expected != (row[derived.column],) * 2:
                yield f"{derived.name!r} is not {derived.text}"

    def unseen_pairs(self, row: Row) -> Iterator[tuple[int, int]]:
        """Yields the pairs of axes on which the row gains categories that `familiar` rules out."""
        advice, row_count = self._plan.request.advice, self.question.translation.schema.size
        changed = {
            index for index in changed_axes(self.question, row) if not self._axes[index].ordered
        }
        if not (advice and advice.familiar and row_count and changed):
            return
        rows_with = {
            index: self._plan.statistics.rows_with(axis.feature, axis.feature.read(row))
            for index, axis in enumerate(self._axes)
            if not axis.ordered
        }
        for first, second in combinations(rows_with, 2):
            if first in changed or second in changed:
                by_chance = np.count_nonzero(rows_with[first]) * np.count_nonzero(rows_with[second])
                is_seen = (rows_with[first] & rows_with[second]).any()
                if by_chance >= EXPECTED_ROWS * row_count and not is_seen:
                    yield first, second

    def overshoot_failure(self, row: Row) -> Point | None:
        """Returns a point without the foil that the row's windows reach, or None."""
        windows = {
            column: self.moves(self.formulas.axis_of[column]).window(row[column])
            for column in self.formulas.parts
        }
        return self.failure(self.question.targets[1], self.window_box(row), windows)

    def window_box(self, row: Row) -> Box:
        """Returns the cells that the windows of a changed row pass through."""
        box = box_at(self.question.translation.point_of(row))
        for index in filter(self.is_chosen_number, changed_axes(self.question, row)):
            axis = self._axes[index]
            box[index] = cells_between(axis, self.moves(index).window(axis.feature.read(row)))
        return box

    def failure(
        self,
        target: Target,
        box: Box,
        intervals: Intervals,
        steps: Mapping[int, Fraction] | None = None,
    ) -> Point | None:
        """Returns a point of the box that misses the target, or None if there is none.

        The parts take all values in their `intervals`, or the multiples of any `steps` that are
        given by column, and the derived columns follow. Intervals are halved until the bounds on
        those show that the target holds, or single values show that it does not.
        """

        @cache
        def failure_in_box(cells: tuple[Cells, ...]) -> Point | None:
            return counterexample(target, list(cells), self.clock)

        def failure_within(piece: Intervals) -> Point | None:
            sides = self.formulas.cells(piece)
            return failure_in_box(tuple(sides.get(index, cells) for index, cells in enumerate(box)))

        pending = deque([intervals])
        while pending:
            piece = pending.popleft()
            if failure_within(piece) is None:
                continue
            # A failure is most often at a corner, where it shows without any halving.
            for end in (0, 1):
                corner = {column: (ends[end], ends[end]) for column, ends in piece.items()}
                if (point := failure_within(corner)) is not None:
                    return point
            self.clock.check()
            column = widest_part(piece)
            assert column is not None
            moves = self.moves(self.formulas.axis_of[column])
            whole_step = Fraction(1) if moves.axis.feature.is_integer else None
            for half in halves(piece[column], moves.current, moves.scale):
                if ends := multiples_within(half, (steps or {}).get(column, whole_step)):
                    pending.append(piece | {column: ends})
        return None
