"""Good answers to `counterfactual`: a would-be case, then as few cells as suffice."""

from collections.abc import Iterator
from contextlib import suppress
from math import inf
from random import Random
from typing import NamedTuple

import numpy as np

from contrastive_trees.cells.space import Point
from contrastive_trees.engine.climbing import Climber
from contrastive_trees.engine.reach import OverBudgetError, Reach

Term = dict[int, int]
"""The cell of each axis that it fixes."""
_QUICK_STEPS = 40


class Terms(NamedTuple):
    actual: Term
    would_be: Term

    @property
    def cost(self) -> tuple[int, int]:
        shared = len(self.actual.items() & self.would_be.items())
        return len(self.actual) + len(self.would_be) - shared, -shared


class Entailment(NamedTuple):
    reach: Reach
    index: int  # type: ignore[assignment]

    def counterexample(self, term: Term, near: Point, budget: float = inf) -> Point | None:
        axes = enumerate(self.reach.ensemble.axes)
        box = [1 << term[index] if index in term else axis.everything for index, axis in axes]
        return self.reach.outside(box, self.index, near, budget)


class Reasons:
    def __init__(self, classes: tuple[Entailment, Entailment], climber: Climber) -> None:
        self.classes, self._climber = classes, climber
        self.row = row = climber.row
        ensemble = climber.ensemble
        self._random = Random(0)
        tested = ensemble.leaf_sets[ensemble.leaves_at(row)]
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
            formula = self.classes[side]
            if formula.counterexample(shorter[side], self.row, budget):
                return None
        return shorter

    def _firmer(self, point: Point, changes: int) -> Point:
        """Raise the foil's margin on the changed axes, and change more, up to `changes`."""
        changed = self._climber.changed(point)
        for axis in changed:
            point = self._climber.best_move(point, axis)[1]
        for _ in range(changes - len(changed)):
            moves = [
                self._climber.best_move(point, a)
                for a in range(len(point))
                if point[a] == self.row[a]
            ]
            if moves:
                point = max(moves, key=lambda move: move[0] * self._random.uniform(0.7, 1))[1]
        return point
