"""Calls the compiled searches in slices of work, and settles their near-ties with the model itself.

A *cell* is an interval or a category that the model tells apart, and an *axis* is a feature with
its cells. A *point* has one cell of each axis, and a *box* has a set of cells of each. A *goal* is
a list of *margins*: sums of trees, each with a level to reach. A *target* is the set of points that
meet any of some goals.

A *numbered* point is an array of cells in the numbering of all axes (`ensemble/grid.py`), and
`permitted` has a flag for each cell in that numbering. A search that is a generator yields None
after each slice of work, so that several can be interleaved. `result_of` runs one to its end.

A *climb* is a quick local search that may fail, while the *exact* searches, `reach` and `cheapest`,
miss no point.
"""

from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from math import inf
from typing import Any, NamedTuple, TypeVar, cast

import numpy as np

from contrastive_trees.arrays import Array, mask_of
from contrastive_trees.clock import Clock
from contrastive_trees.ensemble.boxes import (
    Box,
    Cells,
    Point,
    Region,
    Sides,
    members,
    moved,
    point_in,
)
from contrastive_trees.ensemble.goals import Goal, Target
from contrastive_trees.ensemble.grid import Grid
from contrastive_trees.search.kernels import records
from contrastive_trees.search.kernels.cheapest import cheapest
from contrastive_trees.search.kernels.climb import MOVES, climb, profile
from contrastive_trees.search.kernels.reach import reach
from contrastive_trees.search.searcher import OverBudgetError, Searcher

Found = TypeVar("Found")

KEPT_STARTS = 4
"""How many earlier points are kept for later climbs to start from."""
_KEPT_SCRATCHES = 64
"""How many working spaces of kernels are cached for later calls."""
_WORK_PER_CALL = 3000
"""A step in Python takes about as long as this much work in a kernel."""
_NO_CELLS, _NO_PRICES = np.zeros(0, bool), np.zeros(0, np.int64)
"""Empty arrays, which tell a kernel to go on with its search, and that no cell has a price."""


class Reached(NamedTuple):
    """The result of `Driver.climb_or_search`: numbered points with the outcome."""

    point: Array
    exact: Array | None = None
    """If no climb succeeded, the point of the exact search, from which `point` was climbed to."""


class Caps(NamedTuple):
    """The limits of a search for the cheapest point."""

    prices: Array
    """The price of each numbered cell."""
    limit: int
    """The most that a point may cost."""
    most_changes: int
    """The most axes on which it may differ from the row."""


class Driver(Searcher):
    """The part of an ensemble's searcher that calls the kernels. See `Searcher` for the rest."""

    def __init__(self, clock: Clock) -> None:
        super().__init__(clock)
        self.visits = 0
        """How many boxes the exact searches have taken."""
        self._scratches: dict[tuple[Goal, object], Any] = {}
        self._settled_ties: dict[tuple[object, Point], bool] = {}
        self._counterexamples: dict[tuple[Goal, ...], list[Point]] = {}
        """For each target, the latest points that no climb found. Later climbs start from them."""

    def effort(self) -> float:
        """Counts one step in Python, and returns the work so far.

        Interleaved searches share this in place of time, so that every run gives the same answer.
        """
        self.clock.work += _WORK_PER_CALL
        return self.clock.work

    def totals_at(self, goal: Goal, point: Point) -> Array:
        """Returns the sum of each margin at the point."""
        return self._profile(goal, point, range(0))[:-1, 0]

    def totals_along(self, goal: Goal, point: Point, axis: int) -> Array:
        """Returns a row for each margin, with its sum as the point moves along an axis."""
        return self._profile(goal, point, range(axis, axis + 1))[:-1]

    def holds(self, target: Target, point: Point) -> bool:
        """Returns whether the point has the outcome. Near a tie, it asks the model."""
        surely, maybe = self.verdicts(target, point, range(0))
        return bool(surely[0] or (maybe[0] and self.settled(target, point)))

    def where(self, target: Target, point: Point, axis: int, among: Cells) -> Cells:
        """Returns those of these cells of an axis in which the point would have the outcome."""
        surely, maybe = self.verdicts(target, point, range(axis, axis + 1))
        if tied := list(members(mask_of(maybe ^ surely) & among)):
            surely[tied] = target.settled([moved(point, axis, cell) for cell in tied])
        return mask_of(surely) & among

    def find(
        self, target: Target, region: Region, near: Point, budget: float = inf
    ) -> Point | None:
        """Returns a point of the region with the outcome, or None. See `Searcher.find`."""
        permitted = target.grid.flags(region.box)
        return result_of(self.find_in_steps(target, permitted, near, budget, region.forbidden))

    def find_in_steps(
        self,
        target: Target,
        permitted: Array,
        near: Point,
        budget: float = inf,
        forbidden: Sequence[Sides] = (),
    ) -> Generator[None, None, Point | None]:
        """Returns what `find` does, but pauses after each slice of work."""
        caps = self._caps_for_any_point(target.grid)
        for goal in target.goals:
            for point in self.run(target, goal.avoiding(forbidden), permitted, near, caps, budget):
                if point is not None:
                    return point
                yield
        return None

    def _caps_for_any_point(self, grid: Grid) -> Caps | None:
        """Returns the caps with which `run` looks for any point. With none, it uses `reach`."""
        return None

    def climb(
        self, target: Target, point: Array, row: Array, roles: Array, permitted: Array | None = None
    ) -> bool:
        """Moves a numbered point towards the outcome, in place. Returns whether it surely has it.

        `roles` says which axes may move, and which return to the row (`kernels/climb.py`).
        """
        start = point.copy()
        permitted = target.grid.anywhere if permitted is None else permitted
        for goal in target.goals:
            point[:] = start
            scratch = self._scratch(goal, records.climb_scratch)
            work = climb(goal.arrays, scratch, point, row, permitted, roles)
            self.clock.work += _WORK_PER_CALL + abs(work)
            if work > 0:
                return True
        return False

    def climb_or_search(
        self,
        target: Target,
        starts: Iterable[Array],
        near: Point,
        permitted: Array,
        roles: Array,
        budget: float = inf,
    ) -> Generator[None, None, Reached | None]:
        """Returns a permitted point with the outcome, or None if there is none.

        It climbs from each start and, if all fail, searches exactly. Axes return to `near`.
        """
        row = target.grid.numbered(near)
        for start in starts:
            if self.climb(target, start, row, roles, permitted):
                return Reached(start)
        point = yield from self.find_in_steps(target, permitted, near, budget)
        if point is None:
            return None
        exact = target.grid.numbered(point)
        climbed = exact.copy()
        # Near a tie the climb is sure of nothing, and the model has judged the exact point.
        is_sure = self.climb(target, climbed, row, roles, permitted)
        return Reached(climbed if is_sure else exact, exact)

    def worst_point(self, target: Target, box: Box) -> Point | None:
        """Returns a point of the box that a climb has led far from the outcome, if any lacks it."""
        grid, near = target.grid, point_in(box)
        earlier = self._counterexamples.setdefault(target.goals, [])
        starts = (grid.numbered(point_in(box, start)) for start in earlier or [near])
        roles = np.full(len(box), MOVES)
        reached = result_of(self.climb_or_search(~target, starts, near, grid.flags(box), roles))
        if reached is None:
            return None
        point = grid.point_of(reached.point)
        if reached.exact is not None:
            earlier[:] = [point, *earlier[: KEPT_STARTS - 1]]
        return point

    def run(
        self,
        target: Target,
        goal: Goal,
        permitted: Array,
        near: Point,
        caps: Caps | None = None,
        budget: float = inf,
    ) -> Iterator[Point | None]:
        """Yields points that meet one goal of the target, and None after each slice of work.

        With caps, each point is cheaper than the last. Raises OverBudgetError after `budget` boxes.
        """
        search: Callable[..., int] = cheapest if caps else reach
        scratch = self._scratch(goal, records.cheapest_scratch if caps else records.reach_scratch)
        grid, row = target.grid, target.grid.numbered(near)
        stack = records.stack_for(goal)
        state = stack.state[0]
        prices, state["limit"], state["most_changes"] = caps or Caps(_NO_PRICES, 0, 0)
        state["most_work"] = records.SLICE
        while True:
            self.clock.check()
            state["work"] = state["visits"] = 0
            state["most_visits"] = min(budget, records.UNLIMITED)
            reason = search(goal.arrays, stack, scratch, row, permitted, prices)
            permitted = _NO_CELLS  # The next call goes on with this search.
            self.visits += int(state["visits"])
            budget -= int(state["visits"])
            self.clock.work += _WORK_PER_CALL + int(state["work"])
            if reason == records.DONE:
                return
            if reason == records.FULL:
                stack = records.enlarged(stack)
            elif reason == records.PAUSED:
                if budget < 1:
                    raise OverBudgetError
                yield None
            else:
                cells = stack.boxes[state["found"], : len(grid)]["cell"]
                point = grid.point_of(cells)
                if reason == records.FOUND or self.settled(target, point):
                    state["limit"] = prices[cells].sum() - 1 if caps else 0
                    yield point

    def verdicts(self, target: Target, point: Point, axes: range) -> tuple[Array, Array]:
        """Returns where the outcome surely holds, and where it may.

        That is after a move to each cell of these axes or, with no axes, at the point itself.
        """
        profiles = [(goal, self._profile(goal, point, axes)) for goal in target.goals]
        by_goal = [goal.verdicts(table[:-1], table[-1] == 0) for goal, table in profiles]
        surely, maybe = by_goal[0] if len(by_goal) == 1 else np.any(by_goal, axis=0)
        return surely, maybe

    def settled(self, target: Target, point: Point) -> bool:
        """Returns whether a point near a tie has the outcome. The model is asked only once."""
        key = target.goals, point
        if key not in self._settled_ties:
            self._settled_ties[key] = bool(target.settled([point])[0])
        return self._settled_ties[key]

    def _scratch(self, goal: Goal, allocate: Callable[[Goal], Any]) -> Any:
        """Returns a kernel's working space for the goal, which is cached for later calls."""
        if (goal, allocate) not in self._scratches:
            if len(self._scratches) > _KEPT_SCRATCHES:
                self._scratches.clear()
            self._scratches[goal, allocate] = allocate(goal)
        return self._scratches[goal, allocate]

    def _profile(self, goal: Goal, point: Point, axes: range) -> Array:
        """Returns a column for each cell of these axes or, with no axes, for the point itself.

        A column has each margin's sum after a move to that cell, and then how many leaves round.
        """
        grid, scratch = goal.trees.grid, self._scratch(goal, records.climb_scratch)
        is_free, gains = scratch.is_free, scratch.gains
        is_free[:] = False
        is_free[axes.start : axes.stop] = True
        self.clock.work += profile(goal.arrays, grid.numbered(point), is_free, gains, scratch.path)
        if not axes:
            return np.array(gains[:, -1:])
        moves = gains[:, grid.firsts[axes.start] : grid.offsets[axes.stop]]
        return np.asarray(moves + gains[:, -1:])


def result_of(search: Generator[None, None, Found]) -> Found:
    """Runs a search to its end, and returns its result."""
    try:
        while True:
            next(search)
    except StopIteration as end:
        return cast(Found, end.value)
