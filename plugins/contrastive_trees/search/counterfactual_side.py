"""The would-be side of a `counterfactual`, for given kept and changed axes.

It is valid if some values of the changed axes give the foil whatever the free axes are. One bad
setting of the free axes mostly defeats all those values at once, and still does with more axes
changed. That is a cut: an answer keeps an axis of the setting, or changes one beyond those.
"""

from collections.abc import Generator, Sequence
from contextlib import suppress
from math import inf
from typing import NamedTuple

import numpy as np

from contrastive_trees.arrays import Array, flags_of, mask_of
from contrastive_trees.ensemble.boxes import Point, Sides, is_in, members
from contrastive_trees.ensemble.tasks import RowTask, Terms
from contrastive_trees.search.conflicts import Axes
from contrastive_trees.search.driver import Driver
from contrastive_trees.search.hitting import grown
from contrastive_trees.search.interleaving import term_of
from contrastive_trees.search.kernels.climb import MOVES
from contrastive_trees.search.searcher import OverBudgetError

_GROWING_BOXES = 30


class Cut(NamedTuple):
    """Every answer keeps one of the first axes or changes one of the second."""

    kept: Axes
    changed: Axes


class CounterfactualSide:
    """The would-be side of one row. Its points are numbered through all axes."""

    def __init__(
        self, task: RowTask, searcher: Driver, nearest: Point, weights: Sequence[float]
    ) -> None:
        self._task, self._searcher, grid = task, searcher, task.grid
        self._row, self._order = grid.numbered(task.row), np.argsort(weights).tolist()
        self._sizes, self._offsets, self._cells = grid.sizes, grid.offsets.tolist(), grid.point_of
        self._values = grid.flags(task.allowed.box)
        self.forced = mask_of(~self._values[self._row])
        """The axes on which the row itself is not allowed, so that they cannot be shared."""
        self.movable = sum(
            1 << axis for axis, cells in enumerate(task.allowed.box) if cells != 1 << task.row[axis]
        )
        self._every = (1 << len(self._row)) - 1
        self._best = self.raised(grid.numbered(nearest), self.movable)
        self._worst = self._row.copy()
        searcher.climb(~task.foil, self._worst, self._row, np.full(len(grid), MOVES))

    def terms(self, kept: Axes, changed: Axes, point: Array) -> Terms:
        held = term_of(self._task.row, kept & ~self.forced)
        return Terms(term_of(self._task.row, kept), held | term_of(self._cells(point), changed))

    def raised(self, point: Array, changed: Axes) -> Array:
        """With the changed axes moved as far towards the foil as a climb takes them."""
        point, roles = point.copy(), self._flags(changed) * MOVES
        self._searcher.climb(self._task.foil, point, self._row, roles, self._values)
        return point

    def strongest(self, changed: Axes) -> Array:
        return np.where(self._flags(changed), self._best, self._row)

    def bad_setting(
        self, kept: Axes, changed: Axes, point: Array, budget: float = inf
    ) -> Generator[None, None, Array | None]:
        """The point with the free axes set as badly as can be found, if that loses the foil."""
        free = self._every & ~changed & ~(kept & ~self.forced)
        point, is_free = np.where(self._flags(changed), point, self._row), self._flags(free)
        start, permitted = (
            np.where(is_free, self._worst, point),
            self._box(point, free, self._task.grid.anywhere),
        )
        reached = yield from self._searcher.reaching(
            ~self._task.foil, [start], self._cells(point), permitted, is_free * MOVES, budget
        )
        return None if reached is None else reached.point

    def judge(self, kept: Axes, changed: Axes) -> Generator[None, None, Terms | Cut]:
        point, used = self.strongest(changed), 0
        failed: list[Sides] = []
        while (bad := (yield from self.bad_setting(kept, changed, point))) is not None:
            better = yield from self._with_foil(bad, changed)
            if better is None:
                return self._widest_cut(bad, changed)
            used |= mask_of(bad != self._row) & ~changed
            failed.append(self._failing_box(bad, changed))
            if any(is_in(self._cells(better), each) for each in failed):
                better = yield from self._with_foil(bad, changed, failed)
                if better is None:
                    return Cut(used & ~self.forced, self.movable & ~changed)
            point = self.raised(better, changed)
            point = better if any(is_in(self._cells(point), each) for each in failed) else point
        return self.terms(kept, changed, point)

    def _failing_box(self, bad: Array, changed: Axes) -> Sides:
        point, axes = self._cells(bad), list(members(changed))
        limits = [1 << cell for cell in point]
        for axis in axes:
            limits[axis] = self._task.grid.everything[axis]
        box = grown(self._searcher, self._task.foil, point, limits, axes, _GROWING_BOXES)
        return {axis: box[axis] for axis in axes}

    def _widest_cut(self, bad: Array, changed: Axes) -> Cut:
        permitted = self._box(bad, changed, self._values)
        others = [axis for axis in self._order if (self.movable & ~changed) >> axis & 1]
        opened = changed | self._opened(permitted, others, self._values)
        away = mask_of(bad != self._row) & ~opened & ~self.forced
        own = np.zeros_like(permitted)
        own[self._row] = True
        back = self._opened(permitted, [axis for axis in self._order if away >> axis & 1], own)
        return Cut(away & ~back, self.movable & ~opened)

    def _opened(self, permitted: Array, axes: Sequence[int], cells: Array) -> Axes:
        """Give as many of the axes as will these cells, while the box stays without the foil."""
        opened, at, stride, offsets = 0, 0, max(len(axes) // 3, 1), self._offsets
        while at < len(axes):
            trial, some = permitted.copy(), axes[at : at + stride]
            for axis in some:
                trial[offsets[axis] : offsets[axis + 1]] = cells[offsets[axis] : offsets[axis + 1]]
            if self._lacks_foil(trial):
                permitted[:], at = trial, at + stride
                opened |= sum(1 << axis for axis in some)
            else:
                at, stride = at + (stride == 1), max(stride // 2, 1)
        return opened

    def _lacks_foil(self, permitted: Array) -> bool:
        task = self._task
        with suppress(OverBudgetError):
            return not any(self._searcher.finding(task.foil, permitted, task.row, _GROWING_BOXES))
        return False

    def _with_foil(
        self, point: Array, changed: Axes, forbidden: Sequence[Sides] = ()
    ) -> Generator[None, None, Array | None]:
        """The point with values of the changed axes that give the foil, if there are any."""
        permitted, near = self._box(point, changed, self._values), self._cells(point)
        for found in self._searcher.finding(self._task.foil, permitted, near, inf, forbidden):
            if found is not None:
                return self._task.grid.numbered(found)
            yield
        return None

    def _box(self, point: Array, free: Axes, cells: Array) -> Array:
        is_free = self._flags(free)
        permitted: Array = np.repeat(is_free, self._sizes) & cells
        permitted[point[~is_free]] = True
        return permitted

    def _flags(self, axes: Axes) -> Array:
        return flags_of(axes, len(self._row))
