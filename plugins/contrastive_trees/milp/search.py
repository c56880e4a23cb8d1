"""Minimises one criterion after the other, and takes no solution on HiGHS's word.

The program admits every answer, so its bound is sound. Each solution is judged by the model and
priced in whole numbers. One that fails is cut off, and the program is solved again. A criterion is
proved when the bound, less a margin for HiGHS's tolerances, leaves no room for a better answer.
"""

import math
from collections.abc import Iterator
from contextlib import closing

import numpy as np

from contrastive import Event, Found, LowerBound, Objective, Optimal, Task
from contrastive_trees.cells.leaves import mask_of
from contrastive_trees.cells.space import Point
from contrastive_trees.encoding.reading import NO_CHANGE, read
from contrastive_trees.milp.formulation import Formulation
from contrastive_trees.models.family import Array

_LARGEST_COEFFICIENT = 2**19
_DOUBT = 0.5
"""By how much a bound is lowered, with coefficients of up to that size."""


def search(task: Task) -> Iterator[Event]:
    return _Search(task).events()


class _Search:
    def __init__(self, task: Task) -> None:
        self.asked, self.deadline = read(task), task.deadline
        self.ensemble, self.actual = self.asked.ensemble, self.asked.whole(self.asked.row)
        changes = np.ones(self.ensemble.offsets[-1], dtype=np.int64)
        changes[self.ensemble.numbered(self.asked.row)] = 0
        self.criteria = [changes] if self.asked.prices is None else [changes, self.asked.prices]
        """What each cell adds to each."""
        self.bound_offset = len(self.actual)
        if task.criteria.objective is Objective.COST:
            self.criteria, self.bound_offset = self.criteria[::-1], 0
        self.best: Point | None = None
        self.best_key: list[float] = [math.inf] * len(self.criteria)

    def events(self) -> Iterator[Event]:
        for rank in range(len(self.criteria)):
            yield from self._minimise(rank)
            if self.best is None:
                yield NO_CHANGE
                return
        assert self.best
        yield Optimal(self.asked.explanation(self.actual, self.asked.whole(self.best)))

    def _minimise(self, rank: int) -> Iterator[Event]:
        """Among the points that are best on the criteria before this one."""
        form, bound = Formulation(self.asked, self.deadline), 0.0
        for earlier, most in zip(self.criteria[:rank], self.best_key, strict=False):
            form.program.require_roughly(form.total(self._capped(form, earlier, most)), most + 0.5)
        while bound < self.best_key[rank]:
            numbers = self._capped(form, self.criteria[rank], self.best_key[rank])
            scale = max(1.0, float(numbers.max()) / _LARGEST_COEFFICIENT)
            solving = form.program.minimise(form.total(numbers / scale), self.deadline)
            with closing(solving) as reports:
                for report in reports:
                    if report.values is not None:
                        yield from self._judge(form, form.point_of(report.values), rank)
                    # What has been cut off is no better than the best.
                    least = min(np.ceil((report.bound - _DOUBT) * scale), self.best_key[rank])
                    if least > bound:
                        bound = least
                        if rank == 0 and bound < math.inf:
                            yield LowerBound(self.bound_offset + int(bound))

    def _judge(self, form: Formulation, point: Point, rank: int) -> Iterator[Event]:
        """Keep the point if it is the best so far. Either way, no later round returns it."""
        cells = self.ensemble.numbered(point)
        key: list[float] = [int(numbers[cells].sum()) for numbers in self.criteria]
        if not self._has_foil(point):
            form.forbid_leaves_of(point)
            return
        if key < self.best_key:
            self.best, self.best_key = point, key
            yield Found(self.asked.explanation(self.actual, self.asked.whole(point)))
        numbers = self.criteria[next((n for n in range(rank) if key[n] > self.best_key[n]), rank)]
        own = zip(self._by_axis(numbers), numbers[cells], strict=True)
        form.forbid({axis: mask_of(each >= paid) for axis, (each, paid) in enumerate(own) if paid})

    def _has_foil(self, point: Point) -> bool:
        ensemble, foil = self.ensemble, self.asked.foil
        surely, maybe = ensemble.scoring.verdicts(foil, *ensemble.totals_at([point]))
        return bool(surely[0] or (maybe[0] and ensemble.settle(foil, [point])[0]))

    def _capped(self, form: Formulation, numbers: Array, most: float) -> Array:
        """Forbid the cells that alone add more than `most`, so that they set no scale."""
        for axis, own in enumerate(self._by_axis(numbers)):
            if too_dear := mask_of(own > most):
                form.forbid({axis: too_dear})
        return np.minimum(numbers, most)

    def _by_axis(self, numbers: Array) -> list[Array]:
        return np.split(numbers, self.ensemble.offsets[1:-1])
