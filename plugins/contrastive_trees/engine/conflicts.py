"""Conflicts: sets of axes that can, on their own, take a row's outcome away."""

import math
from collections.abc import Generator, Iterator

import numpy as np

from contrastive_trees.cells.ensemble import Ensemble, flags_of, starts_of
from contrastive_trees.cells.leaves import mask_of
from contrastive_trees.cells.outcomes import Outcome
from contrastive_trees.cells.space import Point, members
from contrastive_trees.engine.driver import KEPT_STARTS
from contrastive_trees.engine.kernels.climb import MOVES, RETURNS_FIRST
from contrastive_trees.engine.many_trees import ManyTrees
from contrastive_trees.models.family import Array

Axes = int
"""A bit mask."""
_WIDE = 3


class Conflicts:
    def __init__(self, searcher: ManyTrees, outcome: Outcome, row: Point) -> None:
        self._searcher, self._unwanted, ensemble = searcher, ~outcome, searcher.ensemble
        self._near, self._row = row, ensemble.numbered(row)
        self._sizes = np.diff(ensemble.offsets)
        self._anywhere = np.ones(self._sizes.sum(), dtype=bool)
        self._starts: list[Array] = []
        """Points far on the other side. From the row itself, no single move may gain anything."""
        self._reasons: list[Axes] = []
        self.weights = _weights(ensemble, row)
        """For each axis, a guess at how much it matters."""

    def outside(
        self, fixed: Axes, cheap: Axes = 0, budget: float = math.inf
    ) -> Generator[None, None, Axes | None]:
        """A conflict with no fixed axis and few but `cheap` ones. None if `fixed` is a reason.

        OverBudgetError after `budget` nodes of the exact search.
        """
        every = (1 << len(self._row)) - 1
        fixed, cheap = fixed & every, cheap & every
        if any(not reason & ~fixed for reason in self._reasons):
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
            self._climb(start := reached.exact.copy(), (is_free | (not self._starts)) * MOVES)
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
            if not self._climb(point, is_free * RETURNS_FIRST):
                return
            yield (conflict := mask_of(point != self._row))

    def _climb(self, point: Array, roles: Array) -> bool:
        return self._searcher.climb(self._unwanted, point, self._row, self._anywhere, roles)


def _weights(ensemble: Ensemble, row: Point) -> list[float]:
    """The spread of each tree's values, summed over the trees that test the axis for this row."""
    values, starts = ensemble.scoring.values, starts_of(ensemble.tree)
    spreads = (np.maximum.reduceat(values, starts) - np.minimum.reduceat(values, starts)).max(
        axis=1
    )
    leaves = ensemble.leaves_in(ensemble.sets_holding(row))
    tested = ensemble.leaf_sets[leaves]
    own = spreads[np.searchsorted(starts, leaves, side="right") - 1]
    axes, shares = ensemble.set_axis[tested[tested > 0]], np.repeat(own, (tested > 0).sum(axis=1))
    return list(np.bincount(axes, shares, minlength=len(row)).tolist())
