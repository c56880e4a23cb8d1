"""Prices changes by their values, and states "better than this answer" as a target.

A change is ranked by its *key*: the count of changed features and their price, in the objective's
order. Each of the two is a sum with one tree for each axis, so the verifier can search for a
smaller key as it does for any other *margin*, a sum of trees with a level to reach.

An *axis* is a feature with the *cells* that the model tells apart. A *part* is a number that a
derived column or an inequality reads. A *target* is the set of points with some outcome.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from contrastive import Objective
from contrastive_trees.arrays import Array
from contrastive_trees.ensemble.boxes import Point, members, span
from contrastive_trees.ensemble.goals import Goal, Levels, Margin, Target
from contrastive_trees.ensemble.grid import Grid
from contrastive_trees.ensemble.sums import Sum
from contrastive_trees.ensemble.trees import Branch, Trees
from contrastive_trees.features.feature import Row
from contrastive_trees.recheck.change import ChangeCheck
from contrastive_trees.recheck.formulas import Intervals
from contrastive_trees.recheck.limits import changed_axes

_PRICE_SCALE = 2.0**-20
"""Makes prices count for little in the verifier's choice of cuts. A power of 2 adds no rounding."""


class BetterChanges:
    """The changes whose key is smaller than that of a `best` row."""

    def __init__(self, check: ChangeCheck, best: Row) -> None:
        question = check.question
        assert question.plan.pricing
        self._check, self._pricing = check, question.plan.pricing
        self._translation, self._point = question.translation, question.points[0]
        self._is_price_first = Objective.named(question.plan.request.objective) is Objective.COST
        grid = self._translation.grid
        self._prices = self._pricing.prices(self._translation, question.rows[0], self._point)
        self._counts = np.ones(grid.size)
        self._counts[grid.numbered(self._point)] = 0
        for index, first in enumerate(grid.firsts):
            if index in check.derived_axes:
                cells = slice(first, grid.offsets[index + 1])
                self._prices[cells] = self._counts[cells] = 0
            elif check.is_chosen_number(index) and not check.moves(index).is_missing:
                for cell in range(grid.ordered[index]):
                    self._prices[first + cell] = self._price(
                        index, check.moves(index).nearest(cell)
                    )
        self._trees = Trees.of_branches(
            grid, _branches(grid, self._point), depth=int(grid.sizes.max()) + 2
        )
        changed = [
            index for index in changed_axes(question, best) if index not in check.derived_axes
        ]
        best_prices = self._prices_within(check.formulas.intervals_at(best))
        self.count = len(changed)
        self.price = int(best_prices[grid.numbered(self._translation.point_of(best))].sum())
        """The price of the best row, in the whole units of `LiteralCosts`."""

    def target(self, intervals: Intervals) -> Target:
        """Returns the points that may have a smaller key while the parts are in the intervals."""
        prices = self._prices_within(intervals)
        negated_counts = Sum(self._trees, -self._counts)
        negated_prices = Sum(self._trees, -prices * _PRICE_SCALE)

        def at_most(count: float, price: float) -> Goal:
            on_count = Margin(negated_counts, Levels.at(-count))
            on_price = Margin(negated_prices, Levels.at(-price * _PRICE_SCALE))
            return Goal([on_count, on_price])

        # A key is smaller by its first number or, where that is no greater, by its second.
        if self._is_price_first:
            any_count = len(self._point)
            goals = at_most(any_count, self.price - 1), at_most(self.count - 1, self.price)
        else:
            any_price = prices.sum(dtype=float)
            goals = at_most(self.count - 1, any_price), at_most(self.count, self.price - 1)

        def settle(points: Sequence[Point]) -> Array:
            """Returns whether each point meets a goal. These sums have no rounding."""
            return np.asarray(np.any([goal.verdicts_at(points)[0] for goal in goals], axis=0))

        return Target(goals, (), settle)

    def _prices_within(self, intervals: Intervals) -> Array:
        """Returns the least price of each cell while the parts are in the intervals."""
        prices, offsets = self._prices.copy(), self._translation.grid.offsets
        for column, (low, high) in intervals.items():
            index = self._check.formulas.axis_of[column]
            nearest = min(max(self._check.moves(index).current, low), high)
            cells = slice(offsets[index], offsets[index + 1])
            prices[cells] = np.maximum(prices[cells], self._price(index, nearest))
        return prices

    def _price(self, index: int, value: float | None) -> int:
        """Returns the price of moving a number to a value. It is 0 if there is no such move."""
        moves = self._check.moves(index)
        if value is None or value == moves.current:
            return 0
        distance = np.array(abs(float(value) - moves.current))
        return int(self._pricing.of_moves(self._translation, moves.axis.feature, distance))


def _branches(grid: Grid, point: Point) -> Iterator[Branch]:
    """Yields a tree for each axis, whose leaves are its cells, with their numbers in the grid.

    The ordered cells branch off a single path, the furthest from the row's first. So the verifier
    sees from the path to the cheapest leaf what each other cell costs more.
    """
    for axis, (first, ordered) in enumerate(zip(grid.firsts, grid.ordered, strict=True)):
        unordered = list(members(grid.everything[axis] >> ordered << ordered))
        yield Branch(axis, grid.everything[axis], 1 + len(unordered) + 2 * ordered, -1)
        for cell in unordered:
            yield Branch(axis, 1 << cell, 1, first + cell)
        low, high = 0, ordered - 1
        while low <= high:
            yield Branch(axis, span(low, high), 2 * (high - low + 1), -1)
            if point[axis] - low > high - point[axis]:
                cell, low = low, low + 1
            else:
                cell, high = high, high - 1
            yield Branch(axis, 1 << cell, 1, first + cell)
