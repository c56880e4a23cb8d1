"""Drives the compiled searches, and settles their near-ties with the model itself.

The best change is found by deepening: the number of changed axes, or the price, is capped, and the
cap is raised until there is a point. Each cap that is exhausted is a lower bound.
"""

import math
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import suppress
from copy import copy
from typing import Any, NamedTuple, Self, cast
from weakref import WeakKeyDictionary

import numpy as np

from contrastive_trees.cells.ensemble import Ensemble
from contrastive_trees.cells.outcomes import Goal, Outcome
from contrastive_trees.cells.space import Box, Point, Region, Sides, members, moved, point_in
from contrastive_trees.engine import arrays
from contrastive_trees.engine.arrays import LIMIT, MOST, NODES, UNLIMITED, WORK, Stack, Table
from contrastive_trees.engine.covering import Covering
from contrastive_trees.engine.kernels import nodes
from contrastive_trees.engine.kernels.cheapest import cheapest
from contrastive_trees.engine.kernels.climb import MOVES, climb
from contrastive_trees.engine.kernels.compiling import announced
from contrastive_trees.engine.kernels.cover import cover
from contrastive_trees.engine.kernels.reach import reach
from contrastive_trees.engine.searcher import (
    Bound,
    Change,
    OverBudgetError,
    Searcher,
    Step,
    changed,
)
from contrastive_trees.engine.sieve import Sieve
from contrastive_trees.models.family import Array

_Kernel = Callable[[Table, Goal, Stack, Array, Array, int, int], int]
_Way = tuple[Table, Goal, Array]
"""One of an outcome's goals, with its table and the leaves to start from."""
_tables: WeakKeyDictionary[Ensemble, Table] = WeakKeyDictionary()
_uses: WeakKeyDictionary[Ensemble, arrays.Uses] = WeakKeyDictionary()
_sieves: WeakKeyDictionary[Ensemble, Sieve] = WeakKeyDictionary()
_CALL = 3000
"""A step in Python takes about as long as this much work in a kernel."""
_PATIENCE = 5 * nodes.SLICE
"""After this much work it is worth looking for any point, in case time runs out."""
_FEW_NODES, _FEW_CHANGES = 8, 3
KEPT_STARTS = 4


class Reached(NamedTuple):
    """Numbered points with an outcome."""

    point: Array
    exact: Array | None = None
    """If no start led there, the point of the exact search from which it was climbed to."""


class ManyTrees(Searcher):
    def __init__(self, ensemble: Ensemble, deadline: float = math.inf) -> None:
        super().__init__(ensemble, deadline)
        if ensemble not in _tables:
            _tables[ensemble] = arrays.table_of(ensemble)
        self.table = _tables[ensemble]
        self._sieve = _sieves.get(ensemble) or _sieves.setdefault(ensemble, Sieve(self.table))
        self.leaves = np.arange(len(ensemble.tree), dtype=np.int32)
        self.work = self.nodes = self._calls = 0
        self._ties: dict[tuple[Outcome, Point], bool] = {}

    def effort(self) -> float:
        """A clock that reads the same on every run, so that timing settles no tie."""
        self._calls += 1
        return self.work + self._calls * _CALL

    def within(self, box: Box) -> Self:
        narrower = copy(self)
        narrower._recent = {}  # What it works out holds only inside the box.
        narrower.leaves = self.ensemble.leaves_in(self.ensemble.sets_meeting(box)).astype(np.int32)
        return narrower

    def totals_along(self, point: Point, axis: int) -> tuple[Array, Array]:
        cells = self.ensemble.numbered(point).tolist()
        return self._swept(point, axis, cells[:axis] + cells[axis + 1 :])

    def _totals_at(self, point: Point) -> tuple[Array, Array]:
        totals, is_exact = self._swept(point, 0, self.ensemble.numbered(point).tolist())
        return totals[point[0], None], is_exact[point[0], None]

    def _swept(self, point: Point, axis: int, fixed: list[int]) -> tuple[Array, Array]:
        """The sums along an axis. They are right wherever the point has the `fixed` cells."""
        values, rows = self.ensemble.scoring.values, self.ensemble.axes[axis].size + 1
        totals, inexact = np.zeros((rows, values.shape[1])), np.zeros(rows, dtype=bool)
        numbered, leaves = self.ensemble.numbered(point), self._sifted(self.leaves, fixed, 0)
        nodes.sweep(self.table, values, leaves, numbered, axis, totals, inexact)
        return totals[:-1] + totals[-1], ~(inexact[:-1] | inexact[-1])

    def _sifted(self, leaves: Array, cells: Iterable[int], most: int) -> Array:
        """Perhaps without the leaves that more than `most` of these cells rule out."""
        is_whole = leaves is self.leaves and len(leaves) == len(self.table.tree)
        near = self._sieve.leaves(cells, most) if is_whole and most <= _FEW_CHANGES else None
        return leaves if near is None else near

    def find(
        self, outcome: Outcome, region: Region, near: Point, budget: float = math.inf
    ) -> Point | None:
        permitted = self.ensemble.flags(region.box)
        return next(
            filter(None, self.finding(outcome, permitted, near, budget, region.forbidden)), None
        )

    def finding(
        self,
        outcome: Outcome,
        permitted: Array,
        near: Point,
        budget: float = math.inf,
        forbidden: Sequence[Sides] = (),
    ) -> Iterator[Point | None]:
        """As `find`, among flagged cells: None after each slice of work, until there is a point."""
        free = np.zeros(len(permitted), dtype=np.int64)
        for way in self.ways(outcome, forbidden):
            yield from self.run(reach, outcome, way, permitted, near, free, budget=budget)

    def climb(
        self, outcome: Outcome, point: Array, row: Array, permitted: Array, roles: Array
    ) -> bool:
        """Move a numbered point towards the outcome. True if it surely has it then."""
        if self.ensemble not in _uses:
            _uses[self.ensemble] = arrays.uses_of(self.table)
        uses, start = _uses[self.ensemble], point.copy()
        for goal in self.ensemble.scoring.goals(outcome):
            point[:] = start
            self._calls += 1 + len(self.table.entries) // (2 * _CALL)
            if climb(self.table, uses, goal, point, row, permitted, roles):
                return True
        return False

    def reaching(
        self,
        outcome: Outcome,
        starts: Iterable[Array],
        near: Point,
        permitted: Array,
        roles: Array,
        budget: float = math.inf,
    ) -> Generator[None, None, Reached | None]:
        """Climb from each start and, if all fail, search exactly. Axes return to `near`."""
        home = self.ensemble.numbered(near)
        for point in starts:
            if self.climb(outcome, point, home, permitted, roles):
                return Reached(point)
        for found in self.finding(outcome, permitted, near, budget):
            if found is None:
                yield
                continue
            point = (exact := self.ensemble.numbered(found)).copy()
            # Near a tie the climb is sure of nothing, and the model itself has judged the point.
            is_sure = self.climb(outcome, point, home, permitted, roles)
            return Reached(point if is_sure else exact, exact)
        return None

    def worst_point(self, outcome: Outcome, box: Box, starts: list[Point]) -> Point | None:
        ensemble, near = self.ensemble, point_in(box)
        inside = (ensemble.numbered(point_in(box, each)) for each in starts or [near])
        search = self.reaching(
            ~outcome, inside, near, ensemble.flags(box), np.full(len(box), MOVES)
        )
        if (reached := _finished(search)) is None:
            return None
        point = ensemble.unnumbered(reached.point)
        if reached.exact is not None:
            starts[:] = [point, *starts[: KEPT_STARTS - 1]]
        return point

    def best_change(self, change: Change) -> Iterator[Step]:
        deepening = _Deepening(self, change)
        return deepening.by_price() if change.price_first else deepening.by_count()

    def ways(self, outcome: Outcome, forbidden: Sequence[Sides]) -> Iterator[_Way]:
        for goal in self.ensemble.scoring.goals(outcome):
            table, leaves = self.table, self.leaves
            if forbidden:
                table, goal = arrays.avoiding(self.ensemble, table, goal, forbidden)
                added = np.arange(len(self.table.tree), len(table.tree), dtype=np.int32)
                leaves = np.concatenate([leaves, added])
            yield table, goal, leaves

    def run(
        self,
        kernel: _Kernel,
        outcome: Outcome,
        way: _Way,
        permitted: Array,
        near: Point,
        prices: Array,
        limit: int = UNLIMITED,
        most: int = UNLIMITED,
        budget: float = math.inf,
    ) -> Iterator[Point | None]:
        """Ever cheaper points, and None after each slice of work."""
        table, goal, leaves = way
        stack, start = arrays.stack_for(table, len(leaves)), self.ensemble.numbered(near)
        nodes.start(table, stack, permitted, self._sifted(leaves, start.tolist(), most))
        state = stack.state
        state[LIMIT], state[MOST] = limit, most
        while True:
            self.keep_time()
            state[WORK] = state[NODES] = 0
            self._calls += 1
            reason = kernel(
                table, goal, stack, start, prices, nodes.SLICE, int(min(budget, UNLIMITED))
            )
            work, visited = state[WORK : NODES + 1].tolist()
            self.work, self.nodes, budget = self.work + work, self.nodes + visited, budget - visited
            if reason == arrays.DONE:
                return
            if reason == arrays.FULL:
                stack = arrays.with_more_room(stack)
            elif reason == arrays.PAUSED:
                if budget <= 0:
                    raise OverBudgetError
                yield None
            else:
                point = self.ensemble.unnumbered(stack.point)
                if reason == arrays.SURE or self._settled(outcome, point):
                    state[LIMIT] = prices[stack.point].sum() - 1
                    yield point

    def _settled(self, outcome: Outcome, point: Point) -> bool:
        if (outcome, point) not in self._ties:
            self._ties[outcome, point] = self.ensemble.settle(outcome, [point])[0]
        return self._ties[outcome, point]


def _finished(search: Generator[None, None, Reached | None]) -> Reached | None:
    try:
        while True:
            next(search)
    except StopIteration as end:
        return cast(Reached | None, end.value)


class _Deepening:
    def __init__(self, searcher: ManyTrees, change: Change) -> None:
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


def load_kernels(ensemble: Ensemble) -> None:
    """Compile the kernels, or load them from the cache, so that no time limit pays for that."""
    entries: Any = (cheapest, reach, climb, cover, nodes.start, nodes.sweep)
    if all(each.overloads for each in entries):
        return
    searcher, outcome = ManyTrees(ensemble), Outcome(0, (0.5, math.inf))
    point = (0,) * len(ensemble.axes)
    permitted, way = ensemble.flags([1] * len(point)), next(searcher.ways(outcome, ()))
    with announced():
        searcher.totals_along(point, 0)
        numbered = ensemble.numbered(point)
        searcher.climb(outcome, numbered.copy(), numbered, permitted, 0 * numbered)
        next(Covering((1, 0), [0]).candidates(0))
        for kernel in (cheapest, reach):
            with suppress(OverBudgetError):
                next(
                    searcher.run(
                        kernel, outcome, way, permitted, point, permitted.astype(np.int64), budget=0
                    )
                )
