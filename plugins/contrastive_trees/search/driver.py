"""Drives the compiled searches, and settles their near-ties with the model itself."""

from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from math import inf
from typing import Any, NamedTuple, cast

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
from contrastive_trees.search.kernels.cheapest import cheapest, room_for
from contrastive_trees.search.kernels.climb import MOVES, climb
from contrastive_trees.search.kernels.profile import ascent_for, profile
from contrastive_trees.search.kernels.reach import losses_for, reach
from contrastive_trees.search.kernels.records import (
    DONE,
    FOUND,
    FULL,
    PAUSED,
    SLICE,
    UNLIMITED,
    stack_for,
    with_more_room,
)
from contrastive_trees.search.searcher import OverBudgetError, Searcher

KEPT_STARTS = 4
_KEPT_ROOMS = 64
_CALL = 3000
"""A step in Python takes about as long as this much work in a kernel."""
_NO_CELLS, _NO_PRICES = np.zeros(0, bool), np.zeros(0, np.int64)


class Reached(NamedTuple):
    """Numbered points with an outcome."""

    point: Array
    exact: Array | None = None
    """If no start led there, the point of the exact search from which it was climbed to."""


class Caps(NamedTuple):
    """What a point may cost, and on how many axes it may differ from the row."""

    prices: Array
    limit: int
    most_changes: int


class Driver(Searcher):
    """The part of an ensemble's searcher that calls the kernels."""

    def __init__(self, clock: Clock) -> None:
        super().__init__(clock)
        self.visits = 0
        """How many boxes the exact searches have taken."""
        self._rooms: dict[tuple[Goal, object], Any] = {}
        self._ties: dict[tuple[object, Point], bool] = {}
        self._failures: dict[tuple[Goal, ...], list[Point]] = {}

    def effort(self) -> float:
        """The work so far, by which searches take turns. Unlike time, it settles ties alike."""
        self.clock.work += _CALL
        return self.clock.work

    def totals_at(self, goal: Goal, point: Point) -> Array:
        return self._profile(goal, point, range(0))[:-1, 0]

    def totals_along(self, goal: Goal, point: Point, axis: int) -> Array:
        return self._profile(goal, point, range(axis, axis + 1))[:-1]

    def holds(self, target: Target, point: Point) -> bool:
        surely, maybe = self.verdicts(target, point, range(0))
        return bool(surely[0] or (maybe[0] and self.settled(target, point)))

    def where(self, target: Target, point: Point, axis: int, among: Cells) -> Cells:
        surely, maybe = self.verdicts(target, point, range(axis, axis + 1))
        if tied := list(members(mask_of(maybe ^ surely) & among)):
            surely[tied] = target.settled([moved(point, axis, cell) for cell in tied])
        return mask_of(surely) & among

    def find(
        self, target: Target, region: Region, near: Point, budget: float = inf
    ) -> Point | None:
        permitted = target.grid.flags(region.box)
        return next(
            filter(None, self.finding(target, permitted, near, budget, region.forbidden)), None
        )

    def finding(
        self,
        target: Target,
        permitted: Array,
        near: Point,
        budget: float = inf,
        forbidden: Sequence[Sides] = (),
    ) -> Iterator[Point | None]:
        """As `find`, among flagged cells: None after each slice of work, until there is a point."""
        for goal in target.goals:
            goal, caps = goal.avoiding(forbidden), self._caps_for_any(target.grid)
            yield from self.run(target, goal, permitted, near, caps, budget)

    def _caps_for_any(self, grid: Grid) -> Caps | None:
        return None

    def climb(
        self, target: Target, point: Array, row: Array, roles: Array, permitted: Array | None = None
    ) -> bool:
        """Move a numbered point towards the outcome, in place. True if it surely has it then."""
        start, permitted = point.copy(), target.grid.anywhere if permitted is None else permitted
        for goal in target.goals:
            point[:] = start
            work = climb(goal.arrays, self._room(goal, ascent_for), point, row, permitted, roles)
            self.clock.work += _CALL + abs(work)
            if work > 0:
                return True
        return False

    def reaching(
        self,
        target: Target,
        starts: Iterable[Array],
        near: Point,
        permitted: Array,
        roles: Array,
        budget: float = inf,
    ) -> Generator[None, None, Reached | None]:
        """Climb from each start and, if all fail, search exactly. Axes return to `near`."""
        home = target.grid.numbered(near)
        for point in starts:
            if self.climb(target, point, home, roles, permitted):
                return Reached(point)
        for found in self.finding(target, permitted, near, budget):
            if found is None:
                yield
                continue
            point = (exact := target.grid.numbered(found)).copy()
            # Near a tie the climb is sure of nothing, and the model itself has judged the point.
            is_sure = self.climb(target, point, home, roles, permitted)
            return Reached(point if is_sure else exact, exact)
        return None

    def worst_point(self, target: Target, box: Box) -> Point | None:
        grid, near, starts = target.grid, point_in(box), self._failures.setdefault(target.goals, [])
        inside = (grid.numbered(point_in(box, each)) for each in starts or [near])
        search = self.reaching(~target, inside, near, grid.flags(box), np.full(len(box), MOVES))
        if (reached := _finished(search)) is None:
            return None
        point = grid.point_of(reached.point)
        if reached.exact is not None:
            starts[:] = [point, *starts[: KEPT_STARTS - 1]]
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
        """Points that meet one goal, and None after each slice of work. With caps, ever cheaper."""
        search: Callable[..., int] = cheapest if caps else reach
        room = self._room(goal, room_for if caps else losses_for)
        grid, stack = target.grid, stack_for(goal)
        home, state, prices = grid.numbered(near), stack.state[0], _NO_PRICES
        if caps:
            prices, state["limit"], state["most_changes"] = caps
        state["most_work"] = SLICE
        while True:
            self.clock.check()
            state["work"], state["visits"], state["most_visits"] = 0, 0, min(budget, UNLIMITED)
            reason = search(goal.arrays, stack, room, home, permitted, prices)
            permitted, visits = _NO_CELLS, int(state["visits"])
            self.visits, budget = self.visits + visits, budget - visits
            self.clock.work += _CALL + int(state["work"])
            if reason == DONE:
                return
            if reason == FULL:
                stack = with_more_room(stack)
            elif reason == PAUSED:
                if budget < 1:
                    raise OverBudgetError
                yield None
            else:
                cells = stack.boxes[state["found"], : len(grid)]["cell"]
                point = grid.point_of(cells)
                if reason == FOUND or self.settled(target, point):
                    state["limit"] = prices[cells].sum() - 1 if caps else 0
                    yield point

    def _room(self, goal: Goal, make: Callable[[Goal], Any]) -> Any:
        if (room := self._rooms.get((goal, make))) is None:
            if len(self._rooms) > _KEPT_ROOMS:
                self._rooms.clear()
            room = self._rooms[goal, make] = make(goal)
        return room

    def _profile(self, goal: Goal, point: Point, axes: range) -> Array:
        """Columns of the sums, and of how many leaves round."""
        grid, room = goal.trees.grid, self._room(goal, ascent_for)
        room.is_free[:], room.is_free[axes.start : axes.stop] = False, True
        cells, gains = grid.numbered(point), room.gains
        self.clock.work += profile(goal.arrays, cells, room.is_free, gains, room.path)
        if not axes:
            return np.array(gains[:, -1:])
        moves = gains[:, grid.firsts[axes.start] : grid.offsets[axes.stop]]
        return np.asarray(moves + gains[:, -1:])

    def verdicts(self, target: Target, point: Point, axes: range) -> tuple[Array, Array]:
        """Where the outcome surely holds, and where it may.

        That is after a move to each cell of these axes or, with none, at the point itself.
        """
        profiles = ((goal, self._profile(goal, point, axes)) for goal in target.goals)
        (surely, maybe), *others = (goal.verdicts(x[:-1], x[-1] == 0) for goal, x in profiles)
        for other in others:
            surely, maybe = surely | other[0], maybe | other[1]
        return surely, maybe

    def settled(self, target: Target, point: Point) -> bool:
        if (key := (target.goals, point)) not in self._ties:
            self._ties[key] = bool(target.settled([point])[0])
        return self._ties[key]


def _finished(search: Generator[None, None, Reached | None]) -> Reached | None:
    try:
        while True:
            next(search)
    except StopIteration as end:
        return cast(Reached | None, end.value)
