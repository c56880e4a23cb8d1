"""Finds the best change of a row on an ensemble, by iterative deepening.

A *cell* is an interval or a category that the model tells apart, and an *axis* is a feature with
its cells. A *point* has one cell of each axis, and a *box* has a set of cells of each. The *foil*
is the outcome that is wanted in place of the row's.

The number of changed axes, or the price, is capped, and the cap is raised until there is a point.
Each round is a complete search within its cap (`kernels/cheapest.py`). So a cap under which it
finds nothing is a lower bound, and the cheapest point of the first round that has one is optimal.
"""

from bisect import bisect_right
from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from contrastive_trees.ensemble.boxes import Point, box_at, changed, members, moved
from contrastive_trees.ensemble.tasks import RowTask
from contrastive_trees.search.driver import Caps, Driver
from contrastive_trees.search.kernels.records import SLICE, UNLIMITED
from contrastive_trees.search.searcher import Change, OverBudgetError

_FIRST_FALLBACK = 5 * SLICE
"""After this much work, the search also looks for any point at all, in case time runs out."""
_FEW_BOXES = 8
"""After a round that took no more boxes, the cap on the price doubles."""


class Deepening:
    """One search for the best change. Call either `by_count` or `by_price`, once."""

    def __init__(self, searcher: Driver, task: RowTask) -> None:
        self._searcher, self._task, self._grid = searcher, task, task.grid
        self._goals = [goal.avoiding(task.allowed.forbidden) for goal in task.foil.goals]
        self._permitted = task.grid.flags(task.allowed.box)
        self._is_move = task.grid.anywhere.copy()
        self._is_move[task.grid.numbered(task.row)] = False
        self._prices = np.zeros(task.grid.size, np.int64) if task.prices is None else task.prices
        self._best: Point | None = None
        self._bound = 0
        self._is_impossible = False
        """Whether it has been proved that no permitted point has the foil."""
        self._work_at_start = searcher.clock.work
        self._next_fallback = _FIRST_FALLBACK

    def by_count(self) -> Iterator[Change]:
        """Yields the progress towards the fewest changed axes, and among those the least price."""
        row, (box, forbidden) = self._task.row, self._task.allowed
        # All points of one round change as many axes, so what every change costs can be left out.
        self._prices = np.maximum(self._prices - self._least_price(), 0)
        forced = sum([not cells >> cell & 1 for cells, cell in zip(box, row, strict=True)])
        movable = sum([cells != 1 << cell for cells, cell in zip(box, row, strict=True)])
        for count in range(max(forced, 1), movable + 1):
            self._bound = count
            yield Change(self._best, count)
            if count == 1 and not forced and not forbidden:
                self._best = self._cheapest_single_move()
                yield Change(self._best, count)
            else:
                yield from self._round(UNLIMITED, count)
            if self._is_impossible or (self._best and len(changed(self._best, row)) <= count):
                return

    def by_price(self) -> Iterator[Change]:
        """Yields the progress towards the least price, and among those the fewest changed axes."""
        scale = len(self._grid) + 1
        self._prices = self._prices * scale + self._is_move  # The fewest changes break a tie.
        dearest_cells = np.maximum.reduceat(self._prices * self._permitted, self._grid.firsts)
        dearest = int(dearest_cells.sum())
        limit = self._least_price()
        while True:
            visits_before = self._searcher.visits
            yield from self._round(limit, UNLIMITED)
            last_limit = self._price(self._best) - 1 if self._best else dearest
            if self._is_impossible or limit >= last_limit:
                return
            self._bound = (limit + 1) // scale
            yield Change(self._best, self._bound)
            was_easy = self._searcher.visits - visits_before <= _FEW_BOXES
            limit = min(limit + (limit if was_easy else limit // 5) + scale, dearest)

    def _cheapest_single_move(self) -> Point | None:
        """Returns the cheapest change of one axis. A single pass over the trees judges them all."""
        task, grid = self._task, self._grid
        self._searcher.clock.check()
        surely, maybe = self._searcher.verdicts(task.foil, task.row, range(len(grid)))
        cells = np.flatnonzero(maybe & self._permitted & self._is_move)
        for cell in cells[np.argsort(self._prices[cells], kind="stable")]:
            axis = bisect_right(grid.firsts, cell) - 1
            point = moved(task.row, axis, int(cell) - grid.firsts[axis])
            if surely[cell] or self._searcher.settled(task.foil, point):
                return point
        return None

    def _round(self, limit: int, most_changes: int) -> Iterator[Change]:
        """Searches all points within the caps for one that is better than the best so far."""
        task = self._task
        for goal in self._goals:
            if self._best and len(changed(self._best, task.row)) <= most_changes:
                limit = min(limit, self._price(self._best) - 1)
            caps = Caps(self._prices, limit, most_changes)
            for point in self._searcher.run(task.foil, goal, self._permitted, task.row, caps):
                if point is None:
                    self._look_for_any_point()
                elif not self._best or self._rank(point) < self._rank(self._best):
                    self._best = point
                yield Change(self._best, self._bound, is_slow=point is None)
                if self._is_impossible:
                    return
        if self._look_for_any_point():
            yield Change(self._best, self._bound, is_slow=True)

    def _look_for_any_point(self) -> bool:
        """Spends some work on a first answer, or the proof of none. Returns whether it did."""
        searcher, task = self._searcher, self._task
        if self._best or searcher.clock.work - self._work_at_start < self._next_fallback:
            return False
        with suppress(OverBudgetError):
            point = searcher.find(task.foil, task.allowed, task.row, searcher.visits / 2 + 200)
            self._best = self._pulled_back(point) if point else None
            self._is_impossible = point is None
        self._next_fallback = 2 * (searcher.clock.work - self._work_at_start)
        return True

    def _pulled_back(self, point: Point) -> Point:
        """Returns the point with each changed axis in the cheapest cell that has the foil."""
        task = self._task
        for axis in changed(point, task.row):
            allowed = task.allowed.free_cells(box_at(point), axis)
            cells = members(self._searcher.where(task.foil, point, axis, allowed))
            first = self._grid.firsts[axis]
            ranked = [
                (self._is_move[first + cell], self._prices[first + cell], cell) for cell in cells
            ]
            point = moved(point, axis, min(ranked)[-1])
        return point

    def _least_price(self) -> int:
        """Returns the price of the cheapest permitted move."""
        prices = self._prices[self._permitted & self._is_move]
        return int(prices.min()) if len(prices) else 0

    def _price(self, point: Point) -> int:
        """Returns the price of moving the row to a point."""
        return int(self._prices[self._grid.numbered(point)].sum())

    def _rank(self, point: Point) -> tuple[int, int]:
        """Returns a key by which better points come first."""
        count = 0 if self._task.price_first else len(changed(point, self._task.row))
        return count, self._price(point)
