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
from contrastive_trees.cells.space import Box, Cells, Point, Region, moved, within
from contrastive_trees.engine.searcher import Change, Searcher, Step, changed
from contrastive_trees.models.family import Array


class OneTree(Searcher):
    def find(
        self, outcome: Outcome, region: Region, near: Point, budget: float = math.inf
    ) -> Point | None:
        leaves = self.ensemble.leaves_in(self.ensemble.sets_meeting(region.box))
        for leaf in leaves[self.ensemble.scoring.leaves_having(outcome)[leaves]].tolist():
            self.keep_time()
            inside = region._replace(box=within(region.box, self.ensemble.sides_of(leaf)))
            if point := next(inside.points(near), None):
                return point
        return None

    def best_change(self, change: Change) -> Iterator[Step]:
        ensemble, row, (box, forbidden) = self.ensemble, change.row, change.allowed
        permitted = ensemble.flags(box)
        prices = np.zeros(len(permitted), int) if change.prices is None else change.prices
        counts = np.where(permitted, 1.0, np.inf)
        counts[ensemble.numbered(row)] -= 1
        leaves = np.flatnonzero(ensemble.scoring.leaves_having(change.outcome))
        order = -1 if change.price_first else 1
        bounds = self._least(np.array([counts, np.where(permitted, prices, np.inf)]), leaves)[
            ::order
        ]

        def measure(point: Point) -> tuple[float, ...]:
            return (len(changed(point, row)), int(prices[ensemble.numbered(point)].sum()))[::order]

        best: tuple[float, ...] = (math.inf, 0)
        for at in np.lexsort(bounds[::-1]).tolist():
            if (bounds[0][at], bounds[1][at]) >= best:
                return
            inside = Region(within(box, ensemble.sides_of(leaves[at])), forbidden)
            for point in inside.points(row, prices, ensemble.offsets):
                self.keep_time()
                if (own := measure(point)) < best:
                    best = own
                    yield point

    def holds(self, outcome: Outcome, point: Point) -> bool:
        return bool(self.ensemble.scoring.leaves_having(outcome)[self._leaf_at(point)])

    def class_at(self, point: Point) -> int:
        return int(self.ensemble.scoring.of_leaves.classes[self._leaf_at(point)])

    def where(self, outcome: Outcome, point: Point, axis: int, among: Cells) -> Cells:
        has_outcome = self.ensemble.scoring.leaves_having(outcome)
        return among & sum(cells for leaf, cells in self._line(point, axis) if has_outcome[leaf])

    def totals_along(self, point: Point, axis: int) -> tuple[Array, Array]:
        values, size = self.ensemble.scoring.values, self.ensemble.axes[axis].size
        totals = np.empty((size, values.shape[1]))
        for leaf, cells in self._line(point, axis):
            totals[flags_of(cells, size)] = values[leaf]
        return totals, np.ones(size, dtype=bool)

    def totals_at(self, point: Point) -> tuple[Array, Array]:
        return self.ensemble.scoring.values[self._leaf_at(point), None], np.ones(1, dtype=bool)

    def within(self, box: Box) -> Self:
        return self

    def _leaf_at(self, point: Point) -> int:
        ensemble = self.ensemble
        return self._remembered(
            point, lambda: int(ensemble.leaves_in(ensemble.sets_holding(point))[0])
        )

    def _line(self, point: Point, axis: int) -> list[tuple[int, Cells]]:
        """The leaves that the point passes along one axis, each with its cells there."""
        ensemble, everything = self.ensemble, self.ensemble.axes[axis].everything

        def passed() -> list[tuple[int, Cells]]:
            leaves = ensemble.leaves_in(ensemble.sets_holding(point) | (ensemble.set_axis == axis))
            return [(n, ensemble.sides_of(n).get(axis, everything)) for n in leaves.tolist()]

        return self._remembered(moved(point, axis, -1), passed)

    def _least(self, numbers: Array, leaves: Array) -> Array:
        """For each row of numbers, one for each cell, their least sum at a point in each leaf."""
        ensemble = self.ensemble
        anyway = np.minimum.reduceat(numbers, ensemble.offsets[:-1], axis=1)
        extra = ensemble.least_in_sets(numbers) - anyway.take(ensemble.set_axis, axis=1)
        own = extra.take(ensemble.leaf_sets[leaves], axis=1)
        return np.asarray(own.sum(axis=2) + anyway.sum(axis=1, keepdims=True))
