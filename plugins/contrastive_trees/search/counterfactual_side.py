"""Checks the foil's side of a `counterfactual`, for given *kept* and *changed* axes.

A *cell* is an interval or a category that the model tells apart, and an *axis* is a feature with
its cells. A *point* has one cell of each axis, and a *box* has a set of cells of each. The *foil*
is the outcome that is wanted in place of the row's.

A kept axis has the row's cell, a changed one gets another cell, and the other axes are *free*. The
side is valid if some values of the changed axes give the foil whatever the free axes are. The check
alternates between such values and a *bad setting* of the free axes that defeats them, until either
runs out.

One bad setting mostly defeats all values at once, and still does with more axes changed. That gives
a *cut*: every explanation keeps an axis of the setting, or changes one beyond those. It is sound
because an exact search has shown that the foil cannot be reached otherwise.
"""

from collections.abc import Generator, Sequence
from contextlib import suppress
from math import inf
from typing import NamedTuple

import numpy as np

from contrastive_trees.arrays import Array, flags_of, mask_of
from contrastive_trees.ensemble.boxes import Point, Sides, box_at, is_in, members
from contrastive_trees.ensemble.tasks import RowTask, Terms
from contrastive_trees.search.driver import Driver, result_of
from contrastive_trees.search.hitting import grown
from contrastive_trees.search.interleaving import term_of
from contrastive_trees.search.kernels.climb import MOVES, STAYS
from contrastive_trees.search.reasons import Axes
from contrastive_trees.search.searcher import OverBudgetError

_WIDENING_BUDGET = 30
"""How many boxes a search may visit to widen a cut or a box. Giving up only leaves it narrower."""


class Cut(NamedTuple):
    """Every explanation keeps one of the axes in `kept`, or changes one of those in `changed`."""

    kept: Axes
    changed: Axes


class CounterfactualSide:
    """The foil's side for one row. Points that are arrays are numbered as in `grid.py`."""

    def __init__(
        self, task: RowTask, searcher: Driver, nearest: Point, weights: Sequence[float]
    ) -> None:
        """`nearest` has the foil, and `weights` guess how much each axis matters."""
        self._task, self._searcher, self._grid = task, searcher, task.grid
        self._row = task.grid.numbered(task.row)
        self._lightest_first = np.argsort(weights).tolist()
        self._allowed = task.grid.flags(task.allowed.box)
        self.forced = mask_of(~self._allowed[self._row])
        """The axes on which the row itself is not allowed, so that they cannot be shared."""
        self.movable = sum(
            1 << axis for axis, cells in enumerate(task.allowed.box) if cells != 1 << task.row[axis]
        )
        """The axes that may change."""
        self._most_foil = self.climbed(task.grid.numbered(nearest), self.movable)
        """A permitted point that favours the foil as much as a climb could make it."""
        self._least_foil = self._row.copy()
        """A point that is as far from the foil as a climb could make it."""
        searcher.climb(~task.foil, self._least_foil, self._row, np.full(len(task.row), MOVES))

    def terms(self, kept: Axes, changed: Axes, point: Array) -> Terms:
        """Returns the explanation that gives the changed axes the point's cells."""
        shared = term_of(self._task.row, kept & ~self.forced)
        changes = term_of(self._grid.point_of(point), changed)
        return Terms(term_of(self._task.row, kept), shared | changes)

    def climbed(self, point: Array, changed: Axes) -> Array:
        """Returns the point with the changed axes moved as far towards the foil as a climb goes."""
        point, roles = point.copy(), np.where(self._flags(changed), MOVES, STAYS)
        self._searcher.climb(self._task.foil, point, self._row, roles, self._allowed)
        return point

    def strongest(self, changed: Axes) -> Array:
        """Returns the row with the changed axes in the cells that seem to favour the foil most."""
        return np.where(self._flags(changed), self._most_foil, self._row)

    def bad_setting(
        self, kept: Axes, changed: Axes, point: Array, budget: float = inf
    ) -> Generator[None, None, Array | None]:
        """Returns the point with its free axes set so that it loses the foil, or None if none does.

        Raises OverBudgetError after `budget` boxes.
        """
        all_axes = (1 << len(self._row)) - 1
        free = all_axes & ~changed & ~(kept & ~self.forced)
        is_free = self._flags(free)
        point = np.where(self._flags(changed), point, self._row)
        start = np.where(is_free, self._least_foil, point)
        permitted = self._box(point, free, self._grid.anywhere)
        reached = yield from self._searcher.climb_or_search(
            ~self._task.foil,
            [start],
            self._grid.point_of(point),
            permitted,
            np.where(is_free, MOVES, STAYS),
            budget,
        )
        return None if reached is None else reached.point

    def judge(self, kept: Axes, changed: Axes) -> Generator[None, None, Terms | Cut]:
        """Returns a valid explanation with these axes, or else a cut that rules them out."""
        point = self.strongest(changed)
        set_badly = 0
        defeated: list[Sides] = []

        def is_defeated(values: Array) -> bool:
            """Returns whether an earlier bad setting defeats these values of the changed axes."""
            return any(is_in(self._grid.point_of(values), sides) for sides in defeated)

        while True:
            bad = yield from self.bad_setting(kept, changed, point)
            if bad is None:
                return self.terms(kept, changed, point)
            better = yield from self._with_foil(bad, changed)
            if better is None:
                return self._widest_cut(bad, changed)
            set_badly |= mask_of(bad != self._row) & ~changed
            defeated.append(self._defeated_values(bad, changed))
            if is_defeated(better):
                better = yield from self._with_foil(bad, changed, defeated)
                if better is None:
                    return Cut(set_badly & ~self.forced, self.movable & ~changed)
            climbed = self.climbed(better, changed)
            point = better if is_defeated(climbed) else climbed

    def _defeated_values(self, bad: Array, changed: Axes) -> Sides:
        """Returns a box of values of the changed axes, all of which the bad setting defeats."""
        point, axes = self._grid.point_of(bad), list(members(changed))
        limits = box_at(point)
        for axis in axes:
            limits[axis] = self._grid.everything[axis]
        box = grown(self._searcher, self._task.foil, point, limits, axes, _WIDENING_BUDGET)
        return {axis: box[axis] for axis in axes}

    def _widest_cut(self, bad: Array, changed: Axes) -> Cut:
        """Returns a cut with few axes, from a setting that defeats all values of the changed axes.

        While the foil stays out of reach, it lets more axes change, and puts others back.
        """
        permitted = self._box(bad, changed, self._allowed)
        opened = changed | self._replace_cells(permitted, self.movable & ~changed, self._allowed)
        set_badly = mask_of(bad != self._row) & ~opened & ~self.forced
        row_cells = self._box(self._row, 0, self._allowed)
        put_back = self._replace_cells(permitted, set_badly, row_cells)
        return Cut(set_badly & ~put_back, self.movable & ~opened)

    def _replace_cells(self, permitted: Array, among: Axes, cells: Array) -> Axes:
        """Gives these cells to as many axes as it can while no permitted point has the foil.

        It changes `permitted` in place, and returns those axes. It tries several at a time.
        """
        axes = [axis for axis in self._lightest_first if among >> axis & 1]
        taken = position = 0
        stride = max(len(axes) // 3, 1)
        while position < len(axes):
            batch = sum(1 << axis for axis in axes[position : position + stride])
            trial = np.where(np.repeat(self._flags(batch), self._grid.sizes), cells, permitted)
            if self._lacks_foil(trial):
                permitted[:] = trial
                taken |= batch
                position += stride
            elif stride > 1:
                stride //= 2
            else:
                position += 1
        return taken

    def _lacks_foil(self, permitted: Array) -> bool:
        """Returns whether a short search proves that no permitted point has the foil."""
        search = self._searcher.find_in_steps(
            self._task.foil, permitted, self._task.row, _WIDENING_BUDGET
        )
        with suppress(OverBudgetError):
            return result_of(search) is None
        return False

    def _with_foil(
        self, point: Array, changed: Axes, forbidden: Sequence[Sides] = ()
    ) -> Generator[None, None, Array | None]:
        """Returns the point with values of the changed axes that give the foil, or else None."""
        permitted, near = self._box(point, changed, self._allowed), self._grid.point_of(point)
        foil = self._task.foil
        solution = yield from self._searcher.find_in_steps(foil, permitted, near, inf, forbidden)
        return None if solution is None else self._grid.numbered(solution)

    def _box(self, point: Array, free: Axes, cells: Array) -> Array:
        """Returns flags for these cells on the free axes, and the point's on the others."""
        is_free = self._flags(free)
        permitted: Array = np.repeat(is_free, self._grid.sizes) & cells
        permitted[point[~is_free]] = True
        return permitted

    def _flags(self, axes: Axes) -> Array:
        """Returns for each axis whether it is one of these."""
        return flags_of(axes, len(self._row))
