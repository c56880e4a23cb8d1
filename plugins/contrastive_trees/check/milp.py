"""Minimises one criterion after the other, and takes no solution on HiGHS's word.

The program admits every answer, so its bound is sound. Each solution is judged by the model and
priced in whole numbers. One that fails is cut off, and the program is solved again. A criterion is
proved when the bound, less a margin for HiGHS's tolerances, leaves no room for a better answer.
"""

import math
from collections.abc import Iterator
from contextlib import closing

import numpy as np

from contrastive_trees.arrays import Array, mask_of
from contrastive_trees.check.formulation import Formulation
from contrastive_trees.check.program import Program
from contrastive_trees.clock import Clock
from contrastive_trees.ensemble.boxes import Point, Region
from contrastive_trees.ensemble.tasks import Progress, RowTask, Term, Terms

_LARGEST_COEFFICIENT = 2**19
_DOUBT = 0.5
"""By how much a bound is lowered, with coefficients of up to that size."""


def difference(task: RowTask, clock: Clock) -> Iterator[Progress]:
    return _Search(task, clock).progress()


def separator(task: RowTask, clock: Clock) -> Iterator[Progress]:
    """The fewest axes that hit every known change that ends the fact, until none is left."""
    whole, program = task.whole(task.row), Program()
    is_kept = program.variables(len(task.row), is_binary=True)
    kept: Term = {}
    yield Progress(Terms(whole, {}))
    while True:
        rest = RowTask(task.row, task.fact, ~task.fact, Region(task.box_of(kept)))
        *_, (change, _, _) = difference(rest, clock)
        if change is None:
            yield Progress(Terms(kept, {}), is_proved=True)
            return
        program.require(
            {is_kept[a]: 1 for a, _ in change.would_be.items() - whole.items()}, least=1
        )
        *_, (_, values) = program.minimise(dict.fromkeys(is_kept, 1), clock.deadline)
        assert values is not None
        kept = {axis: whole[axis] for axis in np.flatnonzero(values > 0.5).tolist()}
        yield Progress(None, len(kept))


class _Search:
    def __init__(self, task: RowTask, clock: Clock) -> None:
        self.task, self.clock, self.grid, self.actual = task, clock, task.grid, task.whole(task.row)
        changes = np.ones(self.grid.size, dtype=np.int64)
        changes[self.grid.numbered(task.row)] = 0
        self.criteria = [changes] if task.prices is None else [changes, task.prices]
        """What each cell adds to each."""
        self.bound_offset = len(self.actual)
        if task.price_first:
            self.criteria, self.bound_offset = self.criteria[::-1], 0
        self.best: Terms | None = None
        self.best_key: list[float] = [math.inf] * len(self.criteria)

    def progress(self) -> Iterator[Progress]:
        for rank in range(len(self.criteria)):
            if self.best or not rank:
                yield from self._minimise(rank)
        yield Progress(self.best, is_proved=True)

    def _minimise(self, rank: int) -> Iterator[Progress]:
        """Among the points that are best on the criteria before this one."""
        form, bound = Formulation(self.task, self.clock), 0.0
        for earlier, most in zip(self.criteria[:rank], self.best_key, strict=False):
            form.program.require_roughly(form.total(self._capped(form, earlier, most)), most + 0.5)
        while bound < self.best_key[rank]:
            numbers = self._capped(form, self.criteria[rank], self.best_key[rank])
            scale = max(1.0, float(numbers.max()) / _LARGEST_COEFFICIENT)
            solving = form.program.minimise(form.total(numbers / scale), self.clock.deadline)
            with closing(solving) as reports:
                for report in reports:
                    if report.values is not None:
                        yield from self._judge(form, form.point_of(report.values), rank)
                    # What has been cut off is no better than the best.
                    least = min(np.ceil((report.bound - _DOUBT) * scale), self.best_key[rank])
                    if least > bound:
                        bound = least
                        if rank == 0 and bound < math.inf:
                            yield Progress(None, self.bound_offset + int(bound))

    def _judge(self, form: Formulation, point: Point, rank: int) -> Iterator[Progress]:
        """Keep the point if it is the best so far. Either way, no later round returns it."""
        cells = self.grid.numbered(point)
        key: list[float] = [int(numbers[cells].sum()) for numbers in self.criteria]
        if not self.task.foil.holds_at(point):
            form.forbid_leaves_of(point)
            return
        if key < self.best_key:
            self.best, self.best_key = Terms(self.actual, self.task.whole(point)), key
            yield Progress(self.best)
        numbers = self.criteria[next((n for n in range(rank) if key[n] > self.best_key[n]), rank)]
        own = zip(self._by_axis(numbers), numbers[cells], strict=True)
        form.forbid({axis: mask_of(each >= paid) for axis, (each, paid) in enumerate(own) if paid})

    def _capped(self, form: Formulation, numbers: Array, most: float) -> Array:
        """Forbid the cells that alone add more than `most`, so that they set no scale."""
        for axis, own in enumerate(self._by_axis(numbers)):
            if too_dear := mask_of(own > most):
                form.forbid({axis: too_dear})
        return np.minimum(numbers, most)

    def _by_axis(self, numbers: Array) -> list[Array]:
        return np.split(numbers, self.grid.offsets[1:-1])
