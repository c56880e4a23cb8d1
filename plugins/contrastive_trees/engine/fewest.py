"""The fewest features that must change for a row to get the foil.

The number of changes is deepened, and each step branches on "this feature changes, or not".
Each leaf's gain over its tree's best free leaf is shared among the changes that it needs. A
feature is worth its best share in each tree, and the best few must close the margin.
"""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from contrastive_trees.cells.ensemble import starts_of
from contrastive_trees.cells.space import Box, Point, box_at, overlap, point_in
from contrastive_trees.engine.climbing import Climber
from contrastive_trees.engine.reach import OverBudgetError, Reach
from contrastive_trees.models.family import Array

_PATIENCE = 400
"""After this many steps it is worth looking for any answer, in case time runs out."""


class _Margin(NamedTuple):
    """The foil's margin over one rival: what is reached for free, and the leaves that add to it."""

    offset: float
    best: Array
    """For each tree, the best margin that needs no further change."""
    trees: Array
    margins: Array
    needs: Array
    """For each leaf and axis, 1 if that axis must still change."""
    counts: Array

    def worth(self) -> Array:
        if not len(self.trees):
            return np.zeros(self.needs.shape[1])
        shares = ((self.margins - self.best[self.trees]) / self.counts)[:, None] * self.needs
        return np.asarray(np.maximum.reduceat(shares, starts_of(self.trees)).sum(axis=0))

    def keeping(self, kept: Any) -> "_Margin":
        kept = kept.nonzero()[0]
        leaves = (array.take(kept, axis=0) for array in self[2:])
        return _Margin(self.offset, self.best, *leaves)

    def tidied(self, left: int) -> "_Margin":
        """Move free leaves into `best`, and drop those that gain nothing or need too much."""
        best, free = self.best.copy(), self.counts == 0
        np.maximum.at(best, self.trees[free], self.margins[free])
        useful = (self.margins > best[self.trees]) & (self.counts <= left)
        return self._replace(best=best).keeping(useful)

    def changing(self, axis: int, left: int) -> "_Margin":
        made = self._replace(counts=self.counts - self.needs[:, axis]).tidied(left)
        made.needs[:, axis] = 0
        return made


class Fewest:
    def __init__(self, reach: Reach, row: Point, allowed: Box, foil: int) -> None:
        self.reach, self.row, self.allowed, self.foil = reach, row, allowed, foil
        ensemble = self.ensemble = reach.ensemble
        self.climber = Climber(reach, row, allowed, foil)
        self.rivals = [ensemble.class_at(row)]
        self.forced = [axis for axis, cell in enumerate(row) if not allowed[axis] >> cell & 1]
        self._leaves = np.flatnonzero(ensemble.leaves_meeting(allowed))
        outside = ~ensemble.sets_holding(row) & ~np.isin(ensemble.set_axis, self.forced)
        sets = ensemble.leaf_sets[self._leaves]
        self._needed = np.where(outside[sets], ensemble.set_axis[sets], -1)
        """For each leaf, the axes on which the row lies outside it, padded with -1."""
        self._counts = (self._needed >= 0).sum(axis=1)

    def search(self) -> Iterator[int | Point]:
        """Lower bounds and ever better points. The last point, if any, has the fewest changes."""
        if not all(self.allowed):
            return
        if self.ensemble.is_one_tree:
            yield from self._in_one_tree()
            return
        movable = np.zeros(len(self.row) + 1, dtype=bool)
        movable[self._needed] = True
        movable, first_step, known = movable[:-1], self.reach.steps, None
        for changes in range(0 if self.forced else 1, int(movable.sum()) + 1):
            yield len(self.forced) + changes
            if known is None and (spent := self.reach.steps - first_step) > _PATIENCE:
                with suppress(OverBudgetError):
                    point = self.climber.climb() or self.reach.inside(
                        self.allowed, self.foil, self.row, self.rivals, budget=spent / 10
                    )
                    if point is None:
                        return
                    yield (known := self.climber.nearer(point))
            if known and len(self.climber.changed(known)) <= len(self.forced) + changes:
                return
            if found := self._choose(movable, changes):
                yield self.climber.nearer(found)
                return

    def first_point(self) -> Point | None:
        return next((step for step in self.search() if not isinstance(step, int)), None)

    def _in_one_tree(self) -> Iterator[Point]:
        wanted = np.flatnonzero(self.ensemble.values[self._leaves, self.foil])
        if len(wanted):
            leaf = self._leaves[wanted[self._counts[wanted].argmin()]]
            box = overlap(self.allowed, self.ensemble.box_of([leaf]))
            yield self.climber.nearer(point_in(box, self.row))

    def _margin(self, rival: int, changes: int) -> _Margin:
        ensemble, near = self.ensemble, np.flatnonzero(self._counts <= changes)
        leaves = self._leaves[near]
        needs = np.zeros((len(near), len(self.row) + 1), dtype=np.int8)
        needs[np.arange(len(near))[:, None], self._needed[near]] = 1
        return _Margin(
            float(ensemble.base[self.foil] - ensemble.base[rival] + ensemble.tolerance),
            np.full(ensemble.tree_count, -np.inf),
            ensemble.tree[leaves],
            ensemble.values[leaves, self.foil] - ensemble.values[leaves, rival],
            needs[:, :-1],
            self._counts[near],
        ).tidied(changes)

    def _choose(self, movable: Array, changes: int) -> Point | None:
        """A point that changes at most `changes` axes beyond the forced ones."""
        pending = [(self.forced, movable, changes, [self._margin(r, changes) for r in self.rivals])]
        while pending:
            self.reach.step()
            chosen, undecided, left, margins = pending.pop()
            hopeful, ranked = _hopeful(margins, undecided, left)
            if left and not len(ranked):
                continue
            if left <= 1 or len(ranked) <= left:
                endings = [[axis] for axis in ranked.tolist()] if left == 1 else [ranked.tolist()]
                for ending in endings:
                    if found := self._point([*chosen, *ending]):
                        return found
                continue
            axis = int(ranked[0])
            if len(ranked) < undecided.sum():
                margins = [
                    m.keeping(~m.needs[:, undecided & ~hopeful].any(axis=1)) for m in margins
                ]
            hopeful[axis] = False
            staying = [margin.keeping(margin.needs[:, axis] == 0) for margin in margins]
            moving = [margin.changing(axis, left - 1) for margin in margins]
            pending += (
                (chosen, hopeful, left, staying),
                ([*chosen, axis], hopeful, left - 1, moving),
            )
        return None

    def _point(self, axes: list[int]) -> Point | None:
        box = box_at(self.row)
        for axis in axes:
            box[axis] = self.allowed[axis]
        return self.reach.inside(box, self.foil, self.row, self.rivals)


def _hopeful(margins: list[_Margin], undecided: Array, left: int) -> tuple[Array, Array]:
    """The axes that can be among the `left` further changes, also ranked by their worth."""
    hopeful, tightest, guide = undecided & (left > 0), np.inf, np.zeros(len(undecided))
    for margin in margins if left else ():
        worth = margin.worth()
        top = np.sort(worth)[-left:]
        spare = margin.offset + margin.best.sum() + top.sum()
        hopeful &= (worth >= top[0] - spare) & (spare >= 0)
        if spare < tightest:
            tightest, guide = spare, worth
    axes = hopeful.nonzero()[0]
    return hopeful, axes[np.argsort(-guide[axes], kind="stable")]
