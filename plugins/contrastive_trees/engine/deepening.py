"""The best change on an ensemble.

The number of changed axes, or the price, is capped, and the cap is raised until there is a point.
Each cap that is exhausted is a lower bound.
"""

from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from contrastive_trees.cells.space import Point, members, moved
from contrastive_trees.engine.arrays import UNLIMITED
from contrastive_trees.engine.driver import Driver
from contrastive_trees.engine.kernels import nodes
from contrastive_trees.engine.kernels.cheapest import cheapest
from contrastive_trees.engine.searcher import (
    Bound,
    Change,
    OverBudgetError,
    Step,
    changed,
)

_PATIENCE = 5 * nodes.SLICE
"""After this much work it is worth looking for any point, in case time runs out."""
_FEW_NODES = 8


class Deepening:
    def __init__(self, searcher: Driver, change: Change) -> None:
        self.searcher, self.change, ensemble = searcher, change, searcher.ensemble
        self.ways = list(searcher.ways(change.outcome, change.allowed.forbidden))
        self.permitted = ensemble.flags(change.allowed.box)
        self.is_move = np.ones(len(self.permitted), dtype=np.int64)
        self.is_move[ensemble.numbered(change.row)] = 0
        self.prices = 0 * self.is_move if change.prices is None else change.prices
        self.known: Point | None = None
        self.is_hopeless = False
        self._next_try = searcher.work + _PATIENCE

    def by_count(self) -> Iterator[Step]:
        row, box = self.change.row, self.change.allowed.box
        moves = self.prices[self.permitted & (self.is_move > 0)]
        # All points of one round change as many axes, so what every change costs can be left out.
        self.prices = (self.prices - (moves.min() if len(moves) else 0)).clip(0)
        forced = sum(not cells >> cell & 1 for cells, cell in zip(box, row, strict=True))
        movable = sum(cells != 1 << cell for cells, cell in zip(box, row, strict=True))
        for most in range(max(forced, 1), movable + 1):
            yield Bound(most)
            yield from self._round(UNLIMITED, most)
            if self.is_hopeless or (self.known and len(changed(self.known, row)) <= most):
                return

    def by_price(self) -> Iterator[Step]:
        scale, starts = len(self.change.row) + 1, self.searcher.table.offset[:-1]
        self.prices = self.prices * scale + self.is_move  # The fewest changes break a tie.
        moves = self.prices[self.permitted & (self.is_move > 0)]
        dearest = int(np.maximum.reduceat(self.prices * self.permitted, starts).sum())
        limit = int(moves.min()) if len(moves) else 0
        while True:
            before = self.searcher.nodes
            yield from self._round(limit, UNLIMITED)
            if self.is_hopeless or limit >= (
                self._price(self.known) - 1 if self.known else dearest
            ):
                return
            yield Bound((limit + 1) // scale)
            is_easy = self.searcher.nodes - before <= _FEW_NODES
            limit = min(limit + (limit if is_easy else limit // 5) + scale, dearest)

    def _round(self, limit: int, most: int) -> Iterator[Step]:
        change = self.change
        for way in self.ways:
            if self.known and len(changed(self.known, change.row)) <= most:
                limit = min(limit, self._price(self.known) - 1)
            for point in self.searcher.run(
                cheapest, change.outcome, way, self.permitted, change.row, self.prices, limit, most
            ):
                if point is None:
                    yield from self._any_point()
                    yield None
                elif not self.known or self._rank(point) < self._rank(self.known):
                    self.known = point
                    yield point
                if self.is_hopeless:
                    return
        yield from self._any_point()

    def _any_point(self) -> Iterator[Step]:
        """Now and then, a share of the work goes into a first answer, or the proof of none."""
        searcher, change = self.searcher, self.change
        if self.known or searcher.work < self._next_try:
            return
        with suppress(OverBudgetError):
            point = searcher.find(
                change.outcome, change.allowed, change.row, searcher.nodes / 2 + 200
            )
            self.is_hopeless = point is None
            if point:
                self.known = self._nearer(point)
                yield from (self.known, None)
        self._next_try = 2 * searcher.work

    def _nearer(self, point: Point) -> Point:
        change, offsets = self.change, self.searcher.table.offset
        for axis in changed(point, change.row):
            room = change.allowed.room([1 << cell for cell in point], axis)
            cells = members(self.searcher.where(change.outcome, point, axis, room))
            cell = min(
                cells,
                key=lambda c: (self.is_move[offsets[axis] + c], self.prices[offsets[axis] + c]),
            )
            point = moved(point, axis, cell)
        return point

    def _price(self, point: Point) -> int:
        return int(self.prices[self.searcher.ensemble.numbered(point)].sum())

    def _rank(self, point: Point) -> tuple[int, int]:
        count = 0 if self.change.price_first else len(changed(point, self.change.row))
        return count, self._price(point)
