"""Drives the compiled searches, and settles their near-ties with the model itself."""

import math
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from copy import copy
from typing import NamedTuple, Self, cast
from weakref import WeakKeyDictionary

import numpy as np

from contrastive_trees.cells.ensemble import Ensemble
from contrastive_trees.cells.outcomes import Goal, Outcome
from contrastive_trees.cells.space import Box, Point, Region, Sides, point_in
from contrastive_trees.engine import arrays
from contrastive_trees.engine.arrays import LIMIT, MOST, NODES, UNLIMITED, WORK, Stack, Table
from contrastive_trees.engine.kernels import nodes
from contrastive_trees.engine.kernels.climb import MOVES, climb
from contrastive_trees.engine.kernels.reach import reach
from contrastive_trees.engine.searcher import (
    OverBudgetError,
    Searcher,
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
_FEW_CHANGES = 3
KEPT_STARTS = 4


class Reached(NamedTuple):
    """Numbered points with an outcome."""

    point: Array
    exact: Array | None = None
    """If no start led there, the point of the exact search from which it was climbed to."""


class Driver(Searcher):
    def __init__(self, ensemble: Ensemble, deadline: float = math.inf) -> None:
        super().__init__(ensemble, deadline)
        if ensemble not in _tables:
            _tables[ensemble] = arrays.table_of(ensemble)
        self.table = _tables[ensemble]
        self._sieve = _sieves.get(ensemble) or _sieves.setdefault(ensemble, Sieve(self.table))
        self.leaves = np.arange(len(ensemble.tree), dtype=np.int32)
        self.work = self.nodes = 0
        self._ties: dict[tuple[Outcome, Point], bool] = {}

    def effort(self) -> float:
        """A clock that reads the same on every run, so that timing settles no tie."""
        self.meter.work += _CALL
        return self.meter.work

    def within(self, box: Box) -> Self:
        narrower = copy(self)
        narrower._recent = {}  # What it works out holds only inside the box.
        narrower.leaves = self.ensemble.leaves_in(self.ensemble.sets_meeting(box)).astype(np.int32)
        return narrower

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
            self.meter.work += _CALL + len(self.table.entries) // 2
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
            reason = kernel(
                table, goal, stack, start, prices, nodes.SLICE, int(min(budget, UNLIMITED))
            )
            work, visited = state[WORK : NODES + 1].tolist()
            self.work, self.nodes, budget = self.work + work, self.nodes + visited, budget - visited
            self.meter.work += _CALL + work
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
