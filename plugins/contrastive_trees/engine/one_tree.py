"""A single tree needs no search, and so no compiler: each answer lies in one of its leaves.

The best change is the row moved into the cheapest leaf with the outcome. Forbidden boxes can only
make a leaf dearer, so leaves are tried from the cheapest up until none can win.
"""

import math
from collections.abc import Iterator
from typing import Self

import numpy as np

from contrastive_trees.cells.ensemble import flags_of
from contrastive_trees.cells.outcomes import Outcome
from contrastive_trees.cells.space import Box, Point, Region, within
from contrastive_trees.engine.searcher import Change, Searcher, Step, changed
from contrastive_trees.models.family import Array


class OneTree(Searcher):
    def find(
        self, outcome: Outcome, region: Region, near: Point, budget: float = math.inf
    ) -> Point | None:
        for leaf in self._having(outcome, self.ensemble.sets_meeting(region.box)).tolist():
            self.keep_time()
            inside = region._replace(box=within(region.box, self.ensemble.sides_of(leaf)))
            if point := next(inside.points(near), None):
                return point
        return None

    def best_change(self, change: Change) -> Iterator[Step]:
        ensemble, row, (box, forbidden) = self.ensemble, change.row, change.allowed
        permitted, own = ensemble.flags(box), ensemble.numbered(row)
        prices = np.zeros(len(permitted), int) if change.prices is None else change.prices
        counts = np.where(permitted, 1.0, np.inf)
        counts[own] -= 1
        leaves = self._having(change.outcome, ensemble.sets_meeting(box))
        order = -1 if change.price_first else 1
        bounds = [
            self._least(each, leaves) for each in (counts, np.where(permitted, prices, np.inf))
        ][::order]

        def measure(point: Point) -> tuple[float, ...]:
            return (len(changed(point, row)), int(prices[ensemble.numbered(point)].sum()))[::order]

        best: tuple[float, ...] = (math.inf, 0)
        for at in np.lexsort(bounds[::-1]).tolist():
            if (bounds[0][at], bounds[1][at]) >= best:
                return
            inside = Region(within(box, ensemble.sides_of(leaves[at])), forbidden)
            for point in inside.points(row, prices, ensemble.offsets):
                self.keep_time()
                if measure(point) < best:
                    best = measure(point)
                    yield point

    def totals_along(self, point: Point, axis: int) -> tuple[Array, Array]:
        ensemble, size = self.ensemble, self.ensemble.axes[axis].size
        totals = np.empty((size, ensemble.scoring.values.shape[1]))
        for leaf in ensemble.leaves_in(ensemble.sets_holding(point) | (ensemble.set_axis == axis)):
            cells = ensemble.sides_of(leaf).get(axis, (1 << size) - 1)
            totals[flags_of(cells, size)] = ensemble.scoring.values[leaf]
        return totals, np.ones(size, dtype=bool)

    def _totals_at(self, point: Point) -> tuple[Array, Array]:
        leaves = self.ensemble.leaves_in(self.ensemble.sets_holding(point))
        return self.ensemble.scoring.values[leaves], leaves >= 0

    def within(self, box: Box) -> Self:
        return self

    def _having(self, outcome: Outcome, sets: Array) -> Array:
        leaves, scoring = self.ensemble.leaves_in(sets), self.ensemble.scoring
        return np.asarray(leaves[outcome.holds_in(scoring.of_leaves)[leaves]])

    def _least(self, numbers: Array, leaves: Array) -> Array:
        """For each leaf, the least sum of these numbers, one for each cell, at a point in it."""
        ensemble = self.ensemble
        anyway = np.minimum.reduceat(numbers, ensemble.offsets[:-1])
        extra = ensemble.least_in_sets(numbers) - anyway[ensemble.set_axis]
        return np.asarray(extra[ensemble.leaf_sets[leaves]].sum(axis=1) + anyway.sum())
