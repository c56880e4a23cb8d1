"""Conflicts: sets of axes that can, on their own, take a row's outcome away."""

import math
from collections.abc import Generator
from typing import Any

import numpy as np

from contrastive_trees.cells.ensemble import flags_of
from contrastive_trees.cells.leaves import mask_of
from contrastive_trees.cells.outcomes import Outcome
from contrastive_trees.cells.space import Box, Point, point_in
from contrastive_trees.engine.kernels.climb import MOVES, RETURNS_FIRST
from contrastive_trees.engine.many_trees import ManyTrees
from contrastive_trees.models.family import Array

Axes = int
"""A bit mask."""
_STARTS = 4


class Conflicts:
    def __init__(self, searcher: ManyTrees, outcome: Outcome, row: Point) -> None:
        self._searcher, self._unwanted, ensemble = searcher, ~outcome, searcher.ensemble
        self._near, self._row = row, ensemble.numbered(row)
        self._sizes = np.diff(ensemble.offsets)
        self._anywhere = np.ones(self._sizes.sum(), dtype=bool)
        self._starts: list[Array] = []
        """Points far on the other side. From the row itself, no single move may gain anything."""
        self._reasons: list[Axes] = []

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
        for start in self._starts:
            if self._climb(point := np.where(is_free, start, self._row), roles):
                return mask_of(point != self._row)
        permitted = np.repeat(is_free, self._sizes)
        permitted[self._row] = True
        for found in self._searcher.finding(self._unwanted, permitted, self._near, budget):
            if found is None:
                yield
                continue
            point = self._searcher.ensemble.numbered(found)
            self._climb(start := point.copy(), (is_free | (not self._starts)) * MOVES)
            self._starts = [*self._starts[:1], start, *self._starts[1 : _STARTS - 1]]
            # Near a tie the climb is sure of nothing, and the model itself has judged the point.
            point = nearer if self._climb(nearer := point.copy(), roles) else point
            return mask_of(point != self._row)
        self._reasons.append(fixed)
        return None

    def _climb(self, point: Array, roles: Array) -> bool:
        return self._searcher.climb(self._unwanted, point, self._row, self._anywhere, roles)


def worst_point(searcher: Any, outcome: Outcome, box: Box, starts: list[Point]) -> Point | None:
    """A point of the box that is as far from the outcome as a climb gets. It joins `starts`."""
    ensemble = searcher.ensemble
    permitted, roles = ensemble.flags(box), np.full(len(box), MOVES)

    def climbed(start: Point) -> Point | None:
        point = ensemble.numbered(point_in(box, start))
        is_lost = searcher.climb(~outcome, point, point.copy(), permitted, roles)
        return tuple((point - ensemble.offsets[:-1]).tolist()) if is_lost else None

    found = next(filter(None, map(climbed, starts or [point_in(box)])), None)
    if found is None and (found := searcher.counterexample(outcome, box)):
        found = climbed(found) or found
        starts[:] = [found, *starts[: _STARTS - 1]]
    return found
