"""One class's best possible margin over another, for a set of leaves, in a few integer operations.

A set of leaves is one big integer, in which each tree has a field with its best leaf lowest. A
subtraction then finds the best leaf of every tree at once, and counting bits sums their margins.
"""

import math

import numpy as np

from contrastive_trees.cells.ensemble import Ensemble, mask_of, starts_of
from contrastive_trees.cells.space import Box, Cells

_PRECISION_BITS = 11
_CACHE_BITS = 2**27


class Ranking:
    def __init__(self, ensemble: Ensemble, winner: int, loser: int) -> None:
        self.ensemble = ensemble
        margins = ensemble.values[:, winner] - ensemble.values[:, loser]
        offset = float(ensemble.base[winner] - ensemble.base[loser])
        matters = np.zeros(ensemble.tree_count, dtype=bool)
        matters[ensemble.tree[ensemble.values[:, [winner, loser]].any(axis=1)]] = True
        matters[0] = True  # So that there is a field.
        order = np.lexsort((-margins, ensemble.tree))
        self._order = order = order[matters[ensemble.tree[order]]]
        starts = starts_of(ensemble.tree[order])
        worst = np.minimum.reduceat(margins[order], starts)
        gains = margins[order] - np.repeat(worst, np.diff([*starts, len(order)]))
        step = 2.0 ** (math.frexp(gains.max())[1] - _PRECISION_BITS)
        steps = np.ceil(gains / step).astype(int)  # Rounded up, the sum stays an upper bound.
        planes = ((bit, mask_of(steps >> bit & 1)) for bit in range(_PRECISION_BITS + 1))
        self._planes = [(bit, plane) for bit, plane in planes if plane]
        self._fields = mask_of(np.isin(np.arange(len(order)), starts))
        self._inexact = mask_of(~ensemble.is_exact[order])
        floor = offset + float(worst.sum())
        self._needed = math.ceil((-floor - ensemble.tolerance) / step)
        self._needed_if_exact = math.floor(-floor / step) + 1 if winner > loser else self._needed
        self.everything = (1 << len(order)) - 1
        self._last = [(0, 0)] * len(ensemble.axes)
        self._masks: dict[tuple[int, int, int], int] = {}

    def slack(self, leaves: int) -> int:
        """Negative if the winner cannot win with these leaves. Each tree must have one."""
        best = leaves & ~(leaves - self._fields)
        total = 0
        for bit, plane in self._planes:
            total += (best & plane).bit_count() << bit
        return total - (self._needed if leaves & self._inexact else self._needed_if_exact)

    def reaching_down(self, axis: int, cell: int) -> int:
        """The leaves that have an ordered cell at or below this one."""
        return self._masks.get((0, axis, cell)) or self._mask(0, axis, cell)

    def reaching_up(self, axis: int, cell: int) -> int:
        return self._masks.get((1, axis, cell)) or self._mask(1, axis, cell)

    def touching_run(self, axis: int, first: int, last: int) -> int:
        if first >= self.ensemble.axes[axis].ordered:
            return self._masks.get((2, axis, first)) or self._mask(2, axis, first)
        return self.reaching_up(axis, first) & self.reaching_down(axis, last)

    def touching(self, axis: int, cells: Cells) -> int:
        """The leaves that have some of these cells."""
        if not cells & cells - 1:
            return self.touching_run(axis, cell := cells.bit_length() - 1, cell)
        leaves = 0
        for first, last in self.ensemble.axes[axis].runs(cells):
            leaves |= self.touching_run(axis, first, last)
        return leaves

    def meeting(self, box: Box) -> int:
        """Successive boxes mostly share their sets, so those of the last one are kept."""
        leaves, last = self.everything, self._last
        for axis, cells in enumerate(box):
            if (known := last[axis])[0] != cells:
                last[axis] = known = cells, self.touching(axis, cells)
            leaves &= known[1]
        return leaves

    def _mask(self, kind: int, axis: int, cell: int) -> int:
        ensemble = self.ensemble
        if len(self._masks) * len(self._order) > _CACHE_BITS:
            self._masks.clear()
        if kind == 2:
            holds = ensemble.set_loose[:, cell - ensemble.axes[axis].ordered].copy()
        else:
            holds = ensemble.set_end > (cell if kind else 0)
            if kind == 0:
                holds &= ensemble.set_start <= cell
        holds[0] = True  # The leaves that do not test this axis.
        self._masks[kind, axis, cell] = mask = mask_of(
            holds.take(ensemble.sets_on(axis)).take(self._order)
        )
        return mask
