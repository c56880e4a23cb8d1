"""The greatest value of a quantity in a region, with a bound at any time.

One search looks for any point above the best so far, and its level rises as it goes. Beside it,
probes at higher levels either find such a point or lower the bound.
"""

from collections.abc import Iterator
from itertools import count
from math import inf
from typing import NamedTuple

import numpy as np

from contrastive_trees.ensemble.boxes import Point, Region, is_in
from contrastive_trees.ensemble.goals import Goal, Target
from contrastive_trees.ensemble.quantities import (
    Quantity,
    bound_of,
    goal_of,
    resolution_of,
    value_of,
)
from contrastive_trees.search.driver import Driver
from contrastive_trees.search.kernels.climb import MOVES

_PROBED_SHARE, _TURNS = 0.25, 10


class Improvement(NamedTuple):
    point: Point | None
    """One that is better than all before it, if there is news of that."""
    value: float
    bound: float


def maximize(
    searcher: Driver, total: Quantity, region: Region, near: Point, floor: float
) -> Iterator[Improvement]:
    """Points above the floor. When they end, nothing is above the last."""
    step, value, bound = resolution_of(total), floor, bound_of(total)
    yield Improvement(None, value, bound)
    if bound < floor + step:
        return
    grid = (uphill := goal_of(total, bound + 1, bound + 1)).trees.grid
    permitted, roles = grid.flags(region.box), np.full(len(grid), MOVES)

    def climbed(point: Point) -> tuple[Point, float]:
        cells = grid.numbered(point)
        searcher.climb(Target((uphill,), (), np.ones_like), cells, cells.copy(), roles, permitted)
        top = grid.point_of(cells)
        top = point if any(is_in(top, sides) for sides in region.forbidden) else top
        return top, float(value_of(total, searcher.totals_at(uphill, top)[:, None])[0])

    def above(level: float) -> tuple[Goal, Iterator[Point | None]]:
        """No point is certain, so the search goes on in the box of each that it finds."""
        goal = goal_of(total, level, inf).avoiding(region.forbidden)
        target = Target((goal,), (), lambda points: np.ones(len(points), bool))
        return goal, searcher.run(target, goal, permitted, near)

    if (start := next(region.points(near), None)) and (first := climbed(start))[1] >= value + step:
        value = first[1]
        yield Improvement(*first, bound)
    (goal, main), probe, level = above(value + step), None, -inf
    for turn in count(1):
        if turn % _TURNS == 0 and level <= value:
            probe = above(level := bound - _PROBED_SHARE * (bound - value))[1]
        search = probe if probe and turn % _TURNS == 0 else main
        if (point := next(search, ())) == ():
            if search is main:
                return
            bound, level = level, -inf
            yield Improvement(None, value, bound)
        elif point and (better := climbed(point))[1] > value:
            value = better[1]
            raised = goal_of(total, value + step, inf).arrays.margins
            for name in ("maybe", "linked_maybe", "linked_certain"):
                goal.arrays.margins[name][: len(raised)] = raised[name]
            yield Improvement(*better, bound)
