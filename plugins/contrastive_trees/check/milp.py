"""The searches of the backend `milp`, which give a second opinion by integer programming.

The *fact* is the row's outcome, and the *foil* the wanted one. The search for a change minimises
two criteria in order: the number of changed features and then the cost, or the reverse with
`price_first`.

No solution of the solver, HiGHS, is trusted unchecked. The program (`formulation.py`) admits every
answer, so its bound is sound. Each solution is judged by the model and priced in integers. A
solution that fails is cut off, and the program is solved again. A criterion is proved when the
bound, less a margin for HiGHS's tolerances, leaves no room for a better answer.

A *cell* is an interval or a category that the model tells apart, and an *axis* is a feature with
its cells. A *point* has one cell of each axis, and a *box* has a set of cells of each. A *term* is
a conjunction of cells.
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
"""An objective is scaled down so that no coefficient exceeds this."""
_BOUND_TOLERANCE = 0.5
"""How far a bound from HiGHS is lowered, for coefficients up to `_LARGEST_COEFFICIENT`."""


def difference(task: RowTask, clock: Clock) -> Iterator[Progress]:
    """Finds the least change of the row that gives the foil: a minimal counterfactual.

    Yields better answers and bounds, and at last the proved answer or the proof that none exists.
    """
    search = _Search(task, clock)
    for rank in range(len(search.criteria)):
        if rank == 0 or search.best:
            yield from search.minimise(rank)
    yield Progress(search.best, is_proved=True)


def separator(task: RowTask, clock: Clock) -> Iterator[Progress]:
    """Finds the fewest of the row's values that guarantee the fact: a minimum sufficient reason.

    Yields a first answer, rising bounds, and at last the proved answer. The method is an implicit
    hitting set. It fixes the fewest axes that block every known change to another outcome. Then it
    looks for another such change, until there is none.
    """
    row_term = task.whole(task.row)
    program = Program()
    is_kept = program.variables(len(task.row), is_binary=True)
    kept: Term = {}
    yield Progress(Terms(row_term, {}))
    while True:
        rest = RowTask(task.row, task.fact, ~task.fact, Region(task.box_of(kept)))
        change = list(difference(rest, clock))[-1].terms
        if change is None:
            yield Progress(Terms(kept, {}), is_proved=True)
            return
        changes = change.changed_case.items() - row_term.items()
        program.require({is_kept[axis]: 1 for axis, _ in changes}, least=1)
        values = list(program.minimise(dict.fromkeys(is_kept, 1), clock.deadline))[-1].values
        assert values is not None
        kept = {axis: row_term[axis] for axis in np.flatnonzero(values > 0.5).tolist()}
        yield Progress(None, len(kept))


class _Search:
    """The search for the best change of one row."""

    def __init__(self, task: RowTask, clock: Clock) -> None:
        self.task, self.clock, self.grid = task, clock, task.grid
        self.actual = task.whole(task.row)
        """The term that fixes every axis to the row's cell."""
        changes = np.ones(self.grid.size, dtype=np.int64)
        changes[self.grid.numbered(task.row)] = 0
        self.criteria = [changes] if task.prices is None else [changes, task.prices]
        """For each criterion, what each cell adds to it."""
        self.bound_offset = len(self.actual)
        """What an explanation's size adds to the number of changes: the row's own literals."""
        if task.price_first:
            self.criteria, self.bound_offset = self.criteria[::-1], 0
        self.best: Terms | None = None
        self.best_key: list[float] = [math.inf] * len(self.criteria)
        """The value of the best answer on each criterion."""

    def minimise(self, rank: int) -> Iterator[Progress]:
        """Minimises one criterion, among the points that are best on those before it."""
        formulation, bound = Formulation(self.task, self.clock), 0.0
        for earlier, most in zip(self.criteria[:rank], self.best_key, strict=False):
            formulation.program.require_roughly(
                formulation.total(self._capped(formulation, earlier, most)), most + 0.5
            )
        while bound < self.best_key[rank]:
            numbers = self._capped(formulation, self.criteria[rank], self.best_key[rank])
            scale = max(1.0, float(numbers.max()) / _LARGEST_COEFFICIENT)
            solving = formulation.program.minimise(
                formulation.total(numbers / scale), self.clock.deadline
            )
            with closing(solving) as reports:
                for report in reports:
                    if report.values is not None:
                        yield from self._judge(
                            formulation, formulation.point_of(report.values), rank
                        )
                    # What has been cut off is no better than the best.
                    least = min(
                        np.ceil((report.bound - _BOUND_TOLERANCE) * scale), self.best_key[rank]
                    )
                    if least > bound:
                        bound = least
                        if rank == 0 and bound < math.inf:
                            yield Progress(None, self.bound_offset + int(bound))

    def _judge(self, formulation: Formulation, point: Point, rank: int) -> Iterator[Progress]:
        """Keeps a solution if it is the best so far. Either way, no later round returns it."""
        cells = self.grid.numbered(point)
        key: list[float] = [int(numbers[cells].sum()) for numbers in self.criteria]
        if not self.task.foil.holds_at(point):
            formulation.forbid_leaves_of(point)
            return
        if key < self.best_key:
            self.best, self.best_key = Terms(self.actual, self.task.whole(point)), key
            yield Progress(self.best)
        # Cut off all points that are no better on any axis, by the first criterion that it fails.
        failed = (earlier for earlier in range(rank) if key[earlier] > self.best_key[earlier])
        numbers = self.criteria[next(failed, rank)]
        by_axis = enumerate(zip(self.grid.by_axis(numbers), numbers[cells], strict=True))
        formulation.forbid(
            {axis: mask_of(costs >= paid) for axis, (costs, paid) in by_axis if paid}
        )

    def _capped(self, formulation: Formulation, numbers: Array, most: float) -> Array:
        """Forbids the cells that alone add more than `most`, and returns the numbers capped there.

        That keeps such cells from setting the scale.
        """
        for axis, costs in enumerate(self.grid.by_axis(numbers)):
            if too_dear := mask_of(costs > most):
                formulation.forbid({axis: too_dear})
        return np.minimum(numbers, most)
