"""Conflicts: sets of axes that can, on their own, take a row's outcome away."""

import math
from collections.abc import Generator, Iterator

import numpy as np

from contrastive_trees.arrays import Array, distinct_rows, flags_of, mask_of
from contrastive_trees.ensemble.boxes import Point, members
from contrastive_trees.ensemble.goals import Target
from contrastive_trees.search.driver import KEPT_STARTS, Driver
from contrastive_trees.search.kernels.climb import MOVES, RETURNS_FIRST

Axes = int
"""A bit mask."""
_WIDE = 3


class Conflicts:
    """Finds those of one row."""

    def __init__(self, searcher: Driver, target: Target, row: Point) -> None:
        self._searcher, self._unwanted, self._sizes = searcher, ~target, target.grid.sizes
        self._near, self._row = row, target.grid.numbered(row)
        self._starts: list[Array] = []
        """Points far on the other side. From the row itself, no single move may gain anything."""
        self._reasons: list[Axes] = []
        self.weights = _weights(self._unwanted, row)
        """For each axis, a guess at how much it matters."""

    def outside(
        self, fixed: Axes, cheap: Axes = 0, budget: float = math.inf
    ) -> Generator[None, None, Axes | None]:
        """A conflict with no fixed axis and few but `cheap` ones. None if `fixed` is a reason.

        OverBudgetError after `budget` boxes of the exact search.
        """
        every = (1 << len(self._row)) - 1
        fixed, cheap = fixed & every, cheap & every
        if 0 in map((~fixed).__and__, self._reasons):
            return None
        is_free = ~flags_of(fixed, len(self._row))
        roles = is_free * (flags_of(cheap, len(self._row)) + RETURNS_FIRST)
        permitted = np.repeat(is_free, self._sizes)
        permitted[self._row] = True
        starts = (np.where(is_free, each, self._row) for each in self._starts)
        reached = yield from self._searcher.reaching(
            self._unwanted, starts, self._near, permitted, roles, budget
        )
        if reached is None:
            self._reasons.append(fixed)
            return None
        if reached.exact is not None:
            start, roles = reached.exact.copy(), (is_free | (not self._starts)) * MOVES
            self._searcher.climb(self._unwanted, start, self._row, roles)
            self._starts = [*self._starts[:1], start, *self._starts[1 : KEPT_STARTS - 1]]
        return mask_of(reached.point != self._row)

    def apart_from(self, conflict: Axes, fixed: Axes, size: int) -> Iterator[Axes]:
        """For a conflict far wider than the reason, more that share only its weightiest axes.

        Or else each of its light axes would be tried in turn, and be swapped for the next.
        """
        for _ in range(size):
            if conflict.bit_count() <= _WIDE * size:
                return
            for axis in sorted(members(conflict), key=self.weights.__getitem__)[:-size]:
                fixed |= 1 << axis
            is_free = ~flags_of(fixed, len(self._row))
            point = np.where(is_free, self._starts[0], self._row)
            if not self._searcher.climb(self._unwanted, point, self._row, is_free * RETURNS_FIRST):
                return
            yield (conflict := mask_of(point != self._row))


def _weights(target: Target, row: Point) -> list[float]:
    """The spread of each tree's values, summed over the trees that test the axis for this row."""
    sums = [margin.sum for goal in target.goals for margin in goal.margins]
    weights = np.zeros(len(row))
    for trees in dict.fromkeys(each.trees for each in sums):
        spreads = np.max([np.ptp(x.extremes(), axis=0) for x in sums if x.trees is trees], axis=0)
        ways = trees.restricted([1 << cell for cell in row])
        tree = np.repeat(np.arange(len(ways)), ways.nodes["size"][ways.roots])
        tests = distinct_rows(
            np.delete(np.column_stack([tree, ways.nodes["axis"]]), ways.roots, 0)
        )[0]
        weights += np.bincount(tests[:, 1], spreads[tests[:, 0]], len(row))
    return list(weights.tolist())
