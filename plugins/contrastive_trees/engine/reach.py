"""Does a box hold a point of some class? Branch and bound on its cells.

The bound is the sum of each tree's best leaf that the box still meets. At each step every axis
is bisected on that bound: halves that cannot win are cut off, and the best split is branched on.
"""

import math
import time
from collections.abc import Callable, Iterator
from functools import cache, partial

import numpy as np

from contrastive_trees.cells.ensemble import Ensemble
from contrastive_trees.cells.space import Box, Cells, Point, narrowed, overlap, point_in, span
from contrastive_trees.engine.ranking import Ranking
from contrastive_trees.models.family import Array

_Leaves = list[int]
"""The leaves that a box meets, once for each ranking."""
_Split = tuple[tuple[int, int], Cells]
"""The bounds of the better and of the other part, and the cells of the better one."""


class Reach:
    """The searches of one question, under one deadline."""

    def __init__(self, ensemble: Ensemble, deadline: float = math.inf) -> None:
        self.ensemble, self.ranking = ensemble, cache(partial(Ranking, ensemble))
        self.deadline = deadline
        """Searches raise TimeoutError after this."""
        self.steps = 0

    def step(self) -> None:
        self.steps += 1
        if time.monotonic() > self.deadline:
            raise TimeoutError

    def inside(
        self, box: Box, target: int, near: Point, rivals: list[int], budget: float = math.inf
    ) -> Point | None:
        """A point of the box with class `target`, or None if there is none.

        Only `rivals` bound the search. Any other class that gets in the way is added to them.
        OverBudgetError after `budget` steps.
        """
        ensemble, last_step = self.ensemble, self.steps + budget
        if ensemble.is_one_tree:
            return self._in_one_tree(box, ensemble.values[:, target] > 0, near)
        while True:
            for settled in self._settled([self.ranking(target, r) for r in rivals], box, last_step):
                point = point_in(settled, near)
                if (found := ensemble.class_at(point)) == target:
                    return point
                if found not in rivals:
                    rivals.append(found)
                    break
            else:
                return None

    def outside(self, box: Box, target: int, near: Point, budget: float = math.inf) -> Point | None:
        """A point of the box with any other class than `target`."""
        ensemble, last_step = self.ensemble, self.steps + budget
        if not any(cells & cells - 1 for cells in box):
            return None if ensemble.class_at(point := point_in(box)) == target else point
        if ensemble.is_one_tree:
            return self._in_one_tree(box, ensemble.values[:, target] == 0, near)
        for rival in range(ensemble.class_count):
            if rival != target:
                for settled in self._settled([self.ranking(rival, target)], box, last_step):
                    if ensemble.class_at(point := point_in(settled, near)) != target:
                        return point
        return None

    def _in_one_tree(self, box: Box, wanted: Array, near: Point) -> Point | None:
        self.step()
        leaves = np.flatnonzero(wanted & self.ensemble.leaves_meeting(box))
        if not len(leaves):
            return None
        return point_in(overlap(box, self.ensemble.box_of(leaves[:1])), near)

    def _settled(self, rankings: list[Ranking], box: Box, last_step: float) -> Iterator[Box]:
        """The boxes that the bound leaves, each so small that it meets one leaf of each tree."""
        leaves = [ranking.meeting(box) for ranking in rankings]
        pending = [(box, leaves, [axis for axis, cells in enumerate(box) if cells & cells - 1])]
        while pending:
            self.step()
            if self.steps > last_step:
                raise OverBudgetError
            box, leaves, free = pending.pop()
            node = _Node(self.ensemble, rankings, list(box), leaves)
            splits = node.splits(free)
            if splits is None:
                continue
            if not splits:
                yield node.box
                continue
            axis = min(splits, key=lambda each: splits[each][0])
            for cells in (node.box[axis] & ~splits[axis][1], node.box[axis] & splits[axis][1]):
                if cells:
                    child = narrowed(node.box, axis, cells)
                    pending.append(
                        (child, _within(rankings, node.leaves, axis, cells), list(splits))
                    )


class OverBudgetError(Exception):
    """A search was given up, and says nothing."""


def _within(rankings: list[Ranking], leaves: _Leaves, axis: int, cells: Cells) -> _Leaves:
    return [
        own & ranking.touching(axis, cells) for ranking, own in zip(rankings, leaves, strict=True)
    ]


class _Node:
    def __init__(
        self, ensemble: Ensemble, rankings: list[Ranking], box: Box, leaves: _Leaves
    ) -> None:
        self.axes, self.rankings, self.box, self.leaves = ensemble.axes, rankings, box, leaves

    def splits(self, free: list[int]) -> dict[int, _Split] | None:
        """Narrow the box, and find a split for each axis that matters. None if it cannot win."""
        if min(map(Ranking.slack, self.rankings, self.leaves)) < 0:
            return None
        splits = {}
        for axis in free:
            runs = list(self.axes[axis].runs(self.box[axis]))
            cells, split = (
                self._bisect(axis, *runs[0]) if len(runs) == 1 else self._sort(axis, runs)
            )
            if not cells:
                return None
            if cells != self.box[axis]:
                self.box[axis] = cells
                self.leaves = _within(self.rankings, self.leaves, axis, cells)
            if split:
                splits[axis] = split
        return splits

    def _bound(self, masks: Callable[..., int], *where: int) -> tuple[int, bool]:
        """The slack of the leaves that `masks` keeps, and whether it drops any."""
        least, drops = 1 << 62, False
        for ranking, leaves in zip(self.rankings, self.leaves, strict=True):
            kept = leaves & masks(ranking, *where)
            drops = drops or kept != leaves
            if (slack := ranking.slack(kept)) < least:
                least = slack
        return least, drops

    def _bisect(self, axis: int, first: int, last: int) -> tuple[Cells, _Split | None]:
        """The cells that are left, and the cut at which the two bounds are most even."""
        low, high, best = first, last - 1, None
        while low <= high:
            cut = (low + high) // 2
            below, drops_above = self._bound(Ranking.reaching_down, axis, cut)
            above, drops_below = self._bound(Ranking.reaching_up, axis, cut + 1)
            if not drops_above and not drops_below:
                break
            if below < 0 and above < 0:
                return 0, None
            if below < 0:
                first = cut + 1
            elif above < 0:
                last = cut
            elif below > above:
                best = min(best or _WORST, ((below, above), span(0, cut)))
            else:
                best = min(best or _WORST, ((above, below), ~span(0, cut)))
            if below < above or (below == above and not drops_below):
                low = cut + 1
            else:
                high = cut - 1
        return span(first, last), best

    def _sort(self, axis: int, runs: list[tuple[int, int]]) -> tuple[Cells, _Split | None]:
        """For cells with no order: those that are left, and the best run against the rest."""
        bounds = [(*self._bound(Ranking.touching_run, axis, *run), span(*run)) for run in runs]
        kept = sorted((each for each in bounds if each[0] >= 0), reverse=True)
        if not kept or not any(drops or cells & cells - 1 for _, drops, cells in kept):
            return sum(cells for *_, cells in kept), None
        second = kept[1][0] if len(kept) > 1 else -1
        return sum(cells for *_, cells in kept), ((kept[0][0], second), kept[0][2])


_WORST: _Split = ((1 << 62, 0), 0)
