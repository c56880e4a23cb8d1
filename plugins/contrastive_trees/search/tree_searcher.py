"""A single tree needs no compiled search: each answer lies in one of its leaves.

The best change is the row moved into the cheapest leaf with the foil. Nodes are taken from the
cheapest up, and none is cheaper than its parent.
"""

from collections.abc import Iterator
from heapq import heappop, heappush
from math import inf
from typing import cast

import numpy as np

from contrastive_trees.arrays import Array, flags_of
from contrastive_trees.ensemble.boxes import (
    Cells,
    Point,
    Region,
    Sides,
    changed,
    members,
    nearest_two,
    within,
)
from contrastive_trees.ensemble.goals import Goal, LeafTarget, Target
from contrastive_trees.ensemble.tasks import Progress, RowTask, Terms
from contrastive_trees.ensemble.trees import Trees, branches_of, way_of
from contrastive_trees.search.hitting import Hitting
from contrastive_trees.search.interleaving import Best, reported
from contrastive_trees.search.searcher import Change, Searcher


class TreeSearcher(Searcher):
    def totals_at(self, goal: Goal, point: Point) -> Array:
        return goal.arrays.values[:, way_of(goal.trees, 0, point)[-1].leaf]

    def totals_along(self, goal: Goal, point: Point, axis: int) -> Array:
        totals = np.empty((len(goal.margins), size := goal.trees.grid.sizes[axis]))
        for leaf, cells in _line(goal.trees, point, axis):
            totals[:, flags_of(cells, size)] = goal.arrays.values[:, leaf, None]
        return totals

    def holds(self, target: Target, point: Point) -> bool:
        return bool(self.totals_at(target.goals[0], point)[0] > 0)

    def where(self, target: Target, point: Point, axis: int, among: Cells) -> Cells:
        trees, signs = _parts(target)
        return among & sum(cells for leaf, cells in _line(trees, point, axis) if signs[leaf] > 0)

    def find(
        self, target: Target, region: Region, near: Point, budget: float = inf
    ) -> Point | None:
        trees, signs = _parts(target)
        for _, leaf, sides in self.clock.during(trees.paths(region.box)):
            inside = Region(within(region.box, sides), region.forbidden)
            if signs[leaf] > 0 and (point := next(inside.points(near), None)):
                return point
        return None

    def changes(self, task: RowTask) -> Iterator[Change]:
        (trees, signs), row, (box, forbidden) = _parts(task.foil), task.row, task.allowed
        branches, pricing = branches_of(trees), _Pricing(task)
        own = (pricing.least(n, cells) for n, cells in enumerate(box) if not cells >> row[n] & 1)
        pending: list[tuple[int, int, Sides]] = [(sum(own), 0, {})]
        best, least = None, inf
        while pending and pending[0][0] < least:
            self.clock.check()
            key, at, sides = heappop(pending)
            child, end, leaf = at + 1, at + branches[at].size, branches[at].leaf
            if leaf >= 0:
                for point in Region(within(box, sides), forbidden).points(row, pricing.cheapest):
                    self.clock.check()
                    if (paid := pricing.of(point) if forbidden else key) < least:
                        best, least = point, paid
            while child < end:
                axis, cells, size, leaf = branches[child]
                if (cells := cells & box[axis]) and (leaf < 0 or signs[leaf] > 0):
                    more = pricing.least(axis, cells) - pricing.least(
                        axis, sides.get(axis, box[axis])
                    )
                    heappush(pending, (key + more, child, {**sides, axis: cells}))
                child += size
        yield Change(best)

    def reasons(self, task: RowTask, all_optima: bool) -> Iterator[Progress]:
        from contrastive_trees.search.tree_reasons import reasons_of_tree

        return reasons_of_tree(task, self.clock, all_optima)

    def _counterfactual(self, task: RowTask, nearest: Point) -> Iterator[Progress]:
        # The outcomes exclude each other, so θ and θ′ each need a literal.
        best = Best(Terms(task.whole(task.row), task.whole(nearest)), bound=2)
        yield Progress(best.terms)
        hitting = Hitting(task, self)
        for side, target in enumerate((task.fact, task.foil)):
            for sides in self.clock.during(cast(LeafTarget, ~target).boxes()):
                hitting.must_miss(side, sides)
        yield from reported(hitting.prove(best), lambda: best, self.clock)


class _Pricing:
    """Both criteria of a change in one number."""

    def __init__(self, task: RowTask) -> None:
        self._row, self._prices, self._grid = task.row, task.prices, task.grid
        self._per_change, self._per_price = (
            (1, len(task.row) + 1) if task.price_first else (2**64, 1)
        )

    def least(self, axis: int, cells: Cells) -> int:
        return 0 if cells >> self._row[axis] & 1 else self._of(axis, self.cheapest(axis, cells))

    def of(self, point: Point) -> int:
        return sum(self._of(axis, point[axis]) for axis in changed(point, self._row))

    def cheapest(self, axis: int, cells: Cells) -> int:
        if cells >> (home := self._row[axis]) & 1:
            return home
        count = self._grid.ordered[axis]
        ordered = cells & (1 << count) - 1
        options = [*nearest_two(ordered, home if home < count else 0), *members(cells - ordered)]
        return min(options, key=lambda cell: self._of(axis, cell)) if options[1:] else options[0]

    def _of(self, axis: int, cell: int) -> int:
        price = 0 if self._prices is None else self._prices.item(self._grid.firsts[axis] + cell)
        return self._per_change + self._per_price * price


def _parts(target: Target) -> tuple[Trees, Array]:
    """The tree, and a number for each leaf that is positive where it gives the outcome."""
    own = cast(LeafTarget, target).sum
    return own.trees, own.values


def _line(trees: Trees, point: Point, axis: int) -> Iterator[tuple[int, Cells]]:
    """The leaves that the point passes along one axis, each with its cells there."""
    box, everything = [1 << cell for cell in point], trees.grid.everything[axis]
    box[axis] = everything
    return ((leaf, sides.get(axis, everything)) for _, leaf, sides in trees.paths(box))
