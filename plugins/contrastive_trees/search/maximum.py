"""Maximises a value with a search that can only tell whether anything lies above a level.

The main search looks for anything above the best value so far, and its level rises as it goes. When
it ends, that value is the maximum. Now and then a probe searches at a higher level. It either finds
a much better value or lowers the bound, so that a caller who runs out of time still has both.

The value is a *quantity*: a sum of trees, or a total of rising functions of several such sums.

A *cell* is an interval or a category of a feature that the model tells apart. A *point* has one
cell of each feature, and a *box* has a set of cells of each. A *region* is a box without some
forbidden boxes.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import count
from math import inf, isfinite
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from contrastive_trees.ensemble.boxes import Point, Region, is_in
from contrastive_trees.ensemble.goals import Target
from contrastive_trees.ensemble.quantities import (
    Quantity,
    bound_of,
    goal_of,
    resolution_of,
    value_of,
)
from contrastive_trees.search.driver import Driver
from contrastive_trees.search.kernels.climb import MOVES

Witness = TypeVar("Witness")
Level = Callable[[], float]
"""Returns the value to beat, which may rise while a search runs."""


class Candidate(NamedTuple, Generic[Witness]):
    """A value, with whatever attains it."""

    value: float
    witness: Witness


SearchAbove = Callable[[Level], Iterator[Candidate[Witness] | None]]
"""Yields candidates above a level, and None when it pauses. It ends when there are no more."""


@dataclass
class Maximum(Generic[Witness]):
    """What is known of a maximum: the best value so far, what attains it, and an upper bound."""

    value: float = -inf
    bound: float = inf
    witness: Witness | None = None

    def improve(
        self, search_above: SearchAbove[Witness], probe_period: int = 2, probe_depth: float = 0.5
    ) -> None:
        """Search until the value is proved. After a TimeoutError, the fields hold what is known.

        One turn in each `probe_period` goes to a probe. Its level lies below the bound by
        `probe_depth`, as a share of the gap between the bound and the value.
        """
        start = self.value
        main_search = search_above(lambda: self.value)
        probe, probe_level = main_search, -inf
        for turn in count(1):
            if self.value >= self.bound:
                break
            is_probing = turn % probe_period == 0
            if is_probing and not self.value < probe_level < self.bound:
                probe_level = self.value + 2 * (self.value - start)
                if isfinite(self.bound):
                    probe_level = self.bound - probe_depth * (self.bound - self.value)
                probe = search_above(lambda level=probe_level: level)  # type: ignore[misc]
            try:
                candidate = next(probe if is_probing else main_search)
            except StopIteration:
                self.bound = probe_level if is_probing else self.value
                continue
            if candidate and candidate.value > self.value:
                self.value, self.witness = candidate
        self.bound = self.value


def repeating(find_above: Callable[[float], Candidate[Witness] | None]) -> SearchAbove[Witness]:
    """Returns a search that calls a function afresh for each candidate, until it finds none."""
    return lambda level: iter(lambda: find_above(level()), None)


def points_above(
    searcher: Driver, quantity: Quantity, region: Region, near: Point, level: Level
) -> Iterator[Candidate[Point] | None]:
    """Yields points of a region at which a quantity is above a level, as a `SearchAbove` does.

    Each point is first improved by hill climbing. One branch and bound serves for all levels, since
    a box that it has closed stays closed when the level rises.
    """
    resolution = resolution_of(quantity)
    bound, start = bound_of(quantity), next(region.points(near), None)
    if start is None or bound < level() + resolution:
        return
    uphill = goal_of(quantity, bound + 1, bound + 1)  # It is out of reach, so a climb goes on.
    grid = uphill.trees.grid
    permitted = grid.flags(region.box)

    def climb_from(point: Point) -> Candidate[Point]:
        """Returns the highest permitted point that a climb from this one reaches."""
        cells = grid.numbered(point)
        roles = np.full(len(grid), MOVES)
        searcher.climb(Target((uphill,), (), np.ones_like), cells, cells.copy(), roles, permitted)
        top = grid.point_of(cells)
        if any(is_in(top, sides) for sides in region.forbidden):
            top = point
        totals = searcher.totals_at(uphill, top)
        return Candidate(float(value_of(quantity, totals[:, None])[0]), top)

    candidate = climb_from(start)
    if candidate.value >= level() + resolution:
        yield candidate
    # No point is taken for certain, so the search goes on in the box of each that it finds.
    searched_level = level()
    goal = goal_of(quantity, searched_level + resolution, inf).avoiding(region.forbidden)
    target = Target((goal,), (), lambda points: np.ones(len(points), bool))
    for point in searcher.run(target, goal, permitted, near):
        yield climb_from(point) if point else None
        if level() > searched_level:
            searched_level = level()
            raised = goal_of(quantity, searched_level + resolution, inf).arrays.margins
            for field in ("maybe", "linked_maybe", "linked_certain"):
                goal.arrays.margins[field][: len(raised)] = raised[field]
