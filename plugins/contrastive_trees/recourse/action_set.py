"""The action set of one row: the changes that are open to it, in real values, and their prices.

A *cell* is an interval or a category that the model tells apart, and an *axis* is a feature with
its cells. A *point* has one cell of each axis, and a *box* has a set of cells of each. A *target*
is the set of points with some outcome.

The searches on trees know only cells, points and boxes. This module adds what cells cannot say:
steps, derived columns and inequalities. A *part* is a number that a derived column or an inequality
reads. See `features/intervals.py` for the intervals of the parts.
"""

import math
from collections.abc import Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np

from contrastive import InputError, Kind, Objective
from contrastive.variables import Ends
from contrastive_trees.arrays import Array, mask_of
from contrastive_trees.clock import Clock
from contrastive_trees.ensemble.boxes import Box, Point, Region, Sides, changed, span
from contrastive_trees.ensemble.goals import LeafTarget, Target
from contrastive_trees.ensemble.tasks import RowTask
from contrastive_trees.features.axis import Axis
from contrastive_trees.features.derived import followed
from contrastive_trees.features.feature import Row
from contrastive_trees.features.intervals import (
    ANY_NUMBER,
    Intervals,
    divisor_interval,
    single_values,
)
from contrastive_trees.features.wording import digits_of
from contrastive_trees.questions.question import Question
from contrastive_trees.recourse.domains import FeatureDomain
from contrastive_trees.search.searcher import Searcher
from contrastive_trees.translation.translation import searcher_for
from contrastive_trees.values import is_number


class Relaxation(NamedTuple):
    """A search over cells that admits every change whose parts lie in some intervals, and more."""

    task: RowTask
    intervals: Intervals
    """The parts' intervals, shrunk to values that the parts can take."""


class ActionSet:
    """What one row may change. All its mappings are by the index of the axis."""

    def __init__(self, question: Question, clock: Clock) -> None:
        assert question.allowed and question.costs
        self.question, self.clock, self.plan = question, clock, question.plan
        self.translation, self.axes = question.translation, question.translation.axes
        self.row, self.point = question.rows[0], question.points[0]
        self.allowed = question.allowed
        """The cells that the user's limits permit."""
        axis_of = {axis.feature.columns[0]: index for index, axis in enumerate(self.axes)}
        self.derived = {
            axis_of[formula.column]: formula.renumbered(axis_of) for formula in self.plan.links
        }
        """The formulas of the derived columns, which follow their parts and cost nothing."""
        self._inequalities = [
            rule.renumbered(axis_of) for rule in self.plan.permissions.inequalities
        ]
        parts = {axis_of[column] for column in self.plan.parts}
        self._current = {
            axis_of[column]: self.row[column]
            for column in self.plan.parts
            if is_number(self.row[column])
        }
        """The value of every part that is not blank."""
        self.domains = {
            index: self._domain(axis, is_part=index in parts)
            for index, axis in enumerate(self.axes)
            if axis.ordered and index not in self.derived
        }
        """The values of the numeric features that can be chosen."""
        self.part_intervals: Intervals = {}
        """The widest interval of every part. A missing part has none, and stays missing."""
        self._box, self._prices = list(self.allowed.box), question.costs.prices.copy()
        for index, domain in self.domains.items():
            if index in parts and domain.is_missing:
                self._box[index] &= 1 << self.point[index]
            elif index in parts:
                self.part_intervals[index] = self._widest_interval(index)
            elif domain.step or domain.bounds != ANY_NUMBER:
                self._restrict(index, ANY_NUMBER, self._box, self._prices)
        offsets = self.translation.grid.offsets
        for index in self.derived:
            self._prices[offsets[index] : offsets[index + 1]] = 0

    def _domain(self, axis: Axis, is_part: bool) -> FeatureDomain:
        """Returns the domain of a numeric feature. A part with no step moves by its last digit."""
        feature = axis.feature
        current = feature.read(self.row)
        step = self.plan.step_of(feature)
        if is_part and not step:
            step = 10.0 ** -digits_of(axis, [current] if is_number(current) else [])
        advice = self.plan.request.advice
        stays_in_data = advice and advice.familiar and math.isfinite(feature.span[0])
        return FeatureDomain(axis, current, step, feature.span if stays_in_data else ANY_NUMBER)

    def is_divisor(self, index: int) -> bool:
        """Returns whether a derived column divides by the number on this axis."""
        return any(index in formula.divisor_columns for formula in self.derived.values())

    def _widest_interval(self, part: int) -> Ends:
        """Returns all values that a part may have, which always include its current one."""
        if not self.is_divisor(part):
            return ANY_NUMBER
        current = self._current[part]
        low, high = divisor_interval(self.axes[part].feature, current)
        return min(low, current), max(high, current)

    def _restrict(self, index: int, within: Ends, box: Box, prices: Array) -> None:
        """Limits an axis of `box` to the cells that have a value of its domain in an interval.

        Sets the `prices` of those cells to the price of moving to the nearest such value.
        """
        domain = self.domains[index]
        values = domain.nearest_values(within)
        has_value = ~np.isnan(values)
        if domain.is_missing:
            box[index] &= mask_of(has_value) | 1 << self.point[index]
            return
        box[index] &= mask_of(has_value)
        if self.plan.pricing:
            has_value[self.point[index]] = False
            cells = self.translation.grid.firsts[index] + np.flatnonzero(has_value)
            distances = abs(values[has_value] - domain.current)
            prices[cells] = self.plan.pricing.of_moves(
                self.translation, domain.axis.feature, distances
            )

    def relax(
        self, intervals: Intervals, forbidden: Sequence[Sides], target: Target
    ) -> Relaxation | None:
        """Returns the search for the target within the parts' intervals, or None if they are empty.

        In that search, a derived column moves freely within the bounds that the intervals give it.
        """
        box, prices = list(self._box), self._prices.copy()
        tight = {}
        for part, ends in intervals.items():
            self._restrict(part, ends, box, prices)
            if not box[part]:
                return None
            tight[part] = self.domains[part].tightened(ends, box[part])
        start = list(self.point)
        for index, cells in self.derived_cells(tight).items():
            box[index] &= cells
            start[index] = 0  # No row is in this cell, so all changes count the column alike.
        bounds = self.with_derived(tight)
        if not all(box) or not all(rule.may_hold(bounds) for rule in self._inequalities):
            return None
        price_first = Objective.named(self.plan.request.objective) is Objective.COST
        region = Region(box, tuple(forbidden))
        return Relaxation(
            RowTask(tuple(start), ~target, target, region, prices, price_first), tight
        )

    def with_derived(self, intervals: Intervals) -> Intervals:
        """Returns the parts' intervals, and those of the derived columns that have all parts."""
        bounds = {index: formula.over(intervals) for index, formula in self.derived.items()}
        return intervals | {index: ends for index, ends in bounds.items() if ends}

    def derived_cells(self, intervals: Intervals) -> Sides:
        """Returns the cells that the derived columns can be in while the parts are in intervals.

        One whose parts do not move, or that lacks a part, keeps the value that the row has.
        """
        # A marker has no interval, but a formula may compute with it as with any number.
        unmoved = single_values(self._current)
        intervals = unmoved | intervals
        sides = {}
        for index, formula in self.derived.items():
            parts = formula.expression.columns
            sides[index] = 1 << self.point[index]
            if formula.over(unmoved) is None or all(intervals[p] == unmoved[p] for p in parts):
                continue
            if not all(intervals[p][0] <= self._current[p] <= intervals[p][1] for p in parts):
                sides[index] = 0
            first, last = map(self.axes[index].cell_of, formula.over(intervals) or ANY_NUMBER)
            sides[index] |= span(max(first, 1), max(last, 1))  # Cell 0 is only the search's start.
        return sides

    def row_at(self, point: Point, intervals: Intervals) -> Row | None:
        """Returns the nearest row whose chosen features are in the point's cells and the intervals.

        Its derived columns are computed, and may be in other cells. None if a divisor is 0.
        """
        row = list(self.row)
        for index in changed(point, self.point):
            axis = self.axes[index]
            if index in self.domains:
                within = intervals.get(index, ANY_NUMBER)
                axis.feature.write(self.domains[index].value_in(point[index], within), row)
            elif index not in self.derived:
                axis.feature.write(axis.sample(point[index]), row)
        try:
            return followed(self.plan.derived, row, self.row)
        except InputError:
            return None

    def intervals_at(self, row: Row) -> Intervals:
        """Returns the intervals that hold just the values of a row's parts."""
        values = {part: row[self.axes[part].feature.columns[0]] for part in self.part_intervals}
        return single_values(values)

    def permits(self, box: Box, intervals: Intervals) -> bool:
        """Returns whether all of a box, with its parts in these intervals, satisfies the rules.

        The limits on single features are checked only for parts and derived columns.
        """
        if any(box[index] & ~self.allowed.box[index] for index in (*intervals, *self.derived)):
            return False
        for sides in self.allowed.forbidden:
            if all(box[index] & cells for index, cells in sides.items()):
                return False
        return all(rule.must_hold(self.with_derived(intervals)) for rule in self._inequalities)

    def unseen_combinations(self, point: Point) -> list[Sides]:
        """Returns the pairs of categories that a change gains, but that the data never shows."""
        advice = self.plan.request.advice
        if not (advice and advice.familiar):
            return []
        categories = {
            index: (axis.feature, axis.sample(point[index]))
            for index, axis in enumerate(self.axes)
            if not axis.ordered
        }
        return [
            {first: 1 << point[first], second: 1 << point[second]}
            for first, second in combinations(categories, 2)
            if (point[first], point[second]) != (self.point[first], self.point[second])
            and self.plan.statistics.is_unseen_combination(*categories[first], *categories[second])
        ]


def change_searcher(target: Target, clock: Clock) -> Searcher:
    """Returns the searcher for changes that reach a target, of one tree or of an ensemble."""
    return searcher_for(isinstance(target, LeafTarget), Kind.DIFFERENCE, clock)
