"""Good answers to `counterfactual`: a would-be case, then as few cells as suffice."""

from collections.abc import Iterator
from contextlib import suppress
from math import inf
from random import Random
from typing import NamedTuple

import numpy as np

from contrastive_trees.cells.ensemble import flags_of
from contrastive_trees.cells.outcomes import CERTAIN
from contrastive_trees.cells.space import Box, Point, moved
from contrastive_trees.encoding.reading import RowTask, Term
from contrastive_trees.engine.searcher import OverBudgetError, Searcher, changed

_QUICK_STEPS = 40


class Terms(NamedTuple):
    actual: Term
    would_be: Term

    @property
    def cost(self) -> tuple[int, int]:
        shared = len(self.actual.items() & self.would_be.items())
        return len(self.actual) + len(self.would_be) - shared, -shared


def box_of(asked: RowTask, term: Term) -> Box:
    return [1 << term[n] if n in term else cells for n, cells in enumerate(asked.names.everything)]


class Reasons:
    def __init__(self, asked: RowTask, searcher: Searcher) -> None:
        self.asked, self._searcher = asked, searcher
        self.row = row = asked.row
        ensemble = asked.ensemble
        self._random = Random(0)
        tested = ensemble.leaf_sets[ensemble.leaves_in(ensemble.sets_holding(row))]
        self._use = np.bincount(ensemble.set_axis[tested[tested > 0]], minlength=len(row)) + 1

    def attempt(self, nearest: Point, best: Terms | None) -> Iterator[Terms]:
        """One try from a fresh would-be case. If it beats `best`, it is made irreducible."""
        known = sum(cell != self.row[axis] for axis, cell in best.would_be.items()) if best else 0
        case = self._firmer(nearest, max(known + self._random.randint(-2, 2), 0) if best else 0)
        terms = Terms(dict(enumerate(self.row)), dict(enumerate(case)))
        noise = 0.6 if best else 0.0
        weights = [use * self._random.lognormvariate(0, noise) for use in self._use]
        order = sorted(range(len(self.row)), key=lambda a: (case[a] != self.row[a], weights[a]))
        drops = [
            (axis, sides)
            for axis in order
            for sides in ([(0, 1)] if case[axis] == self.row[axis] else [(0,), (1,)])
        ]
        for budget in (_QUICK_STEPS, inf):
            for axis, sides in list(drops):
                with suppress(OverBudgetError):
                    if shorter := self._without(terms, axis, sides, budget):
                        terms = shorter
                        if best is None:
                            yield terms
                    drops.remove((axis, sides))  # What cannot go now cannot go later.
            if best and terms.cost >= best.cost:
                return
        yield terms

    def _without(
        self, terms: Terms, axis: int, sides: tuple[int, ...], budget: float
    ) -> Terms | None:
        shorter = Terms(dict(terms.actual), dict(terms.would_be))
        for side in reversed(sides):
            del shorter[side][axis]
            outcome, box = (
                (self.asked.fact, self.asked.foil)[side],
                box_of(self.asked, shorter[side]),
            )
            if self._searcher.counterexample(outcome, box, self.row, budget):
                return None
        return shorter

    def _firmer(self, point: Point, changes: int) -> Point:
        """Raise the foil's margin on the changed axes, and change more, up to `changes`."""
        moved_axes = changed(point, self.row)
        for axis in moved_axes:
            point = self._best_move(point, axis)[1]
        for _ in range(changes - len(moved_axes)):
            moves = [
                self._best_move(point, a) for a in range(len(point)) if point[a] == self.row[a]
            ]
            if moves:
                point = max(moves, key=lambda move: move[0] * self._random.uniform(0.7, 1))[1]
        return point

    def _best_move(self, point: Point, axis: int) -> tuple[float, Point]:
        """The greatest gain in the foil's margin on this axis, and where it is."""
        asked, totals = self.asked, self._searcher.totals_along(point, axis)[0]
        room = asked.allowed.room([1 << cell for cell in point], axis)
        room = self._searcher.where(asked.foil, point, axis, room)
        slacks = np.max(
            [
                (totals @ g.weights + g.base - g.levels[CERTAIN]).min(axis=1)
                for g in asked.ensemble.scoring.goals(asked.foil)
            ],
            axis=0,
        ).clip(-1e300, 1e300)
        gains = np.where(flags_of(room, len(slacks)), slacks - slacks[point[axis]], 0)
        return (
            (gains.max(), moved(point, axis, int(gains.argmax())))
            if gains.max() > 0
            else (0.0, point)
        )
