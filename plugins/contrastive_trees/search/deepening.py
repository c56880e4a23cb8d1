"""The best change on an ensemble, by iterative deepening.

The number of changed axes, or the price, is capped, and the cap is raised until there is a point.
Each cap that is exhausted is a lower bound.
"""

from bisect import bisect_right
from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from contrastive_trees.ensemble.boxes import Point, changed, members, moved
from contrastive_trees.ensemble.tasks import RowTask
from contrastive_trees.search.driver import Caps, Driver
from contrastive_trees.search.kernels.records import SLICE, UNLIMITED
from contrastive_trees.search.searcher import Change, OverBudgetError

_PATIENCE = 5 * SLICE
"""After this much work it is worth looking for any point, in case time runs out."""
_FEW_BOXES = 8


class Deepening:
    def __init__(self, searcher: Driver, task: RowTask) -> None:
        self.searcher, self.task, self.grid = searcher, task, task.grid
        self.goals = [goal.avoiding(task.allowed.forbidden) for goal in task.foil.goals]
        self.permitted = self.grid.flags(task.allowed.box)
        self.is_move = self.grid.anywhere.copy()
        self.is_move[self.grid.numbered(task.row)] = False
        self.prices = np.zeros(self.grid.size, np.int64) if task.prices is None else task.prices
        self.known: Point | None = None
        self.bound, self.is_hopeless = 0, False
        self._started = searcher.clock.work
        self._next_try = _PATIENCE

    def by_count(self) -> Iterator[Change]:
        row, box = self.task.row, self.task.allowed.box
        # All points of one round change as many axes, so what every change costs can be left out.
        self.prices = np.maximum(self.prices - self._least_price(), 0)
        forced = sum([not cells >> cell & 1 for cells, cell in zip(box, row, strict=True)])
        movable = sum([cells != 1 << cell for cells, cell in zip(box, row, strict=True)])
        for self.bound in range(max(forced, 1), movable + 1):
            yield Change(self.known, self.bound)
            if self.bound == 1 and not forced and not self.task.allowed.forbidden:
                self.known = self._cheapest_move()
                yield Change(self.known, self.bound)
            else:
                yield from self._round(UNLIMITED, self.bound)
            if self.is_hopeless or (self.known and len(changed(self.known, row)) <= self.bound):
                return

    def by_price(self) -> Iterator[Change]:
        scale = len(self.grid) + 1
        self.prices = self.prices * scale + self.is_move  # The fewest changes break a tie.
        dearest = int(
            np.maximum.reduceat(self.prices * self.permitted, self.grid.offsets[:-1]).sum()
        )
        limit = self._least_price()
        while True:
            before = self.searcher.visits
            yield from self._round(limit, UNLIMITED)
            enough = self._price(self.known) - 1 if self.known else dearest
            if self.is_hopeless or limit >= enough:
                return
            self.bound = (limit + 1) // scale
            yield Change(self.known, self.bound)
            is_easy = self.searcher.visits - before <= _FEW_BOXES
            limit = min(limit + (limit if is_easy else limit // 5) + scale, dearest)

    def _cheapest_move(self) -> Point | None:
        """Of one axis. A single pass over the trees judges them all."""
        task, grid = self.task, self.grid
        self.searcher.clock.check()
        surely, maybe = self.searcher.verdicts(task.foil, task.row, range(len(grid)))
        cells = np.flatnonzero(maybe & self.permitted & self.is_move)
        for cell in cells[np.argsort(self.prices[cells], kind="stable")]:
            axis = bisect_right(grid.firsts, cell) - 1
            point = moved(task.row, axis, int(cell) - grid.firsts[axis])
            if surely[cell] or self.searcher.settled(task.foil, point):
                return point
        return None

    def _round(self, limit: int, most: int) -> Iterator[Change]:
        task = self.task
        for goal in self.goals:
            if self.known and len(changed(self.known, task.row)) <= most:
                limit = min(limit, self._price(self.known) - 1)
            caps = Caps(self.prices, limit, most)
            for point in self.searcher.run(task.foil, goal, self.permitted, task.row, caps):
                if point is None:
                    self._look_for_any()
                elif not self.known or self._rank(point) < self._rank(self.known):
                    self.known = point
                yield Change(self.known, self.bound, is_slow=point is None)
                if self.is_hopeless:
                    return
        if self._look_for_any():
            yield Change(self.known, self.bound, is_slow=True)

    def _look_for_any(self) -> bool:
        """Now and then, a share of the work goes into a first answer, or the proof of none."""
        searcher, task = self.searcher, self.task
        if self.known or searcher.clock.work - self._started < self._next_try:
            return False
        with suppress(OverBudgetError):
            point = searcher.find(task.foil, task.allowed, task.row, searcher.visits / 2 + 200)
            self.known, self.is_hopeless = point and self._nearer(point), point is None
        self._next_try = 2 * (searcher.clock.work - self._started)
        return True

    def _nearer(self, point: Point) -> Point:
        task = self.task
        for axis in changed(point, task.row):
            room, first = (
                task.allowed.room([1 << cell for cell in point], axis),
                self.grid.firsts[axis],
            )
            cells = members(self.searcher.where(task.foil, point, axis, room))
            cell = min(cells, key=lambda c: (self.is_move[first + c], self.prices[first + c]))
            point = moved(point, axis, cell)
        return point

    def _least_price(self) -> int:
        moves = self.prices[self.permitted & self.is_move]
        return int(moves.min()) if len(moves) else 0

    def _price(self, point: Point) -> int:
        return int(self.prices[self.grid.numbered(point)].sum())

    def _rank(self, point: Point) -> tuple[int, int]:
        count = 0 if self.task.price_first else len(changed(point, self.task.row))
        return count, self._price(point)
