"""Finds the smallest sufficient reason for an ensemble's outcome, by implicit hitting sets.

A *cell* is an interval or a category that the model tells apart, and an *axis* is a feature with
its cells. A *point* has one cell of each axis, and a *box* has a set of cells of each.

A *reason* is a set of axes that keep the outcome if they keep the row's cells, whatever the others
do. A *conflict* is a set of axes that can, on their own, take the outcome away. So the reasons are
just the sets that hit every conflict.

The search lists the sets of one size that hit the conflicts known so far. Each is either a reason,
or gives a new conflict. A size with no such set left has no reason, so the next is a lower bound.
Meanwhile a local search shrinks the best known reason, in case time runs out.
"""

import math
from collections.abc import Generator, Iterator
from random import Random

import numpy as np

from contrastive_trees.arrays import Array, distinct_rows, flags_of, mask_of
from contrastive_trees.ensemble.boxes import Point, box_at, members
from contrastive_trees.ensemble.goals import Target
from contrastive_trees.ensemble.tasks import Progress, RowTask, Terms
from contrastive_trees.search.covering import Covering
from contrastive_trees.search.driver import KEPT_STARTS, Driver
from contrastive_trees.search.interleaving import Best, Work, interleaved, reported, term_of
from contrastive_trees.search.kernels.climb import MOVES, RETURNS_FIRST, RETURNS_LAST, STAYS
from contrastive_trees.search.searcher import OverBudgetError

Axes = int
"""A set of axes, as a bit mask."""
FIRST_BUDGET = 40
"""How many boxes one check of a local search may visit. It doubles whenever it was too small."""
SPARE_AXES = 3
"""How many axes a local search adds before it drops what it can."""
_WIDE = 3
"""A conflict is wide if it has this many times as many axes as the reason."""


def separator(task: RowTask, searcher: Driver, all_optima: bool) -> Iterator[Progress]:
    """Yields the progress on a `separator` and, with `all_optima`, the other smallest reasons."""
    reason = Reason(searcher, task.fact, task.row)

    def terms(axes: Axes) -> Terms:
        return Terms(term_of(task.row, axes), {})

    work = interleaved([reason.prove()], [reason.improve()], searcher.effort)
    yield from reported(work, lambda: Best(terms(reason.best), reason.bound), searcher.clock)
    if all_optima:
        for axes in reason.of_size(reason.bound):
            if axes is not None and axes != reason.best:
                yield Progress(terms(axes), is_proved=True)


class Reason:
    """The `best` reason that is known for one row, a lower `bound`, and the searches for both."""

    def __init__(self, searcher: Driver, target: Target, row: Point) -> None:
        self._clock = searcher.clock
        self.conflicts = Conflicts(searcher, target, row)
        self.all_axes = mask_of(target.grid.sizes > 1)
        """The axes that have more than one cell."""
        self.covering = Covering((self.all_axes, 0), [0] * len(row))
        self.best, self.bound = self.all_axes, 0
        self._random = Random(0)

    @property
    def is_proved(self) -> bool:
        """Whether no reason is smaller than the best."""
        return self.bound >= self.best.bit_count()

    def prove(self) -> Work:
        """Raises the bound until a reason meets it."""
        while not self.is_proved:
            for axes in self.of_size(self.bound):
                self.best = self.best if axes is None else axes
                if self.is_proved:
                    return
                yield
            self.bound += 1

    def of_size(self, size: int) -> Iterator[Axes | None]:
        """Yields every reason of this size, given that none is smaller, and None between steps."""
        for candidate in self.covering.candidates(size):
            self._clock.check()
            if candidate is not None:
                conflict = yield from self.conflicts.outside(candidate.chosen, candidate.banned)
                if conflict is None:
                    self.covering.move_on()
                    yield candidate.chosen
                else:
                    others = self.conflicts.unlike(conflict, candidate.chosen, size)
                    for missed in (conflict, *others):
                        self.covering.add(missed)
            yield None

    def improve(self) -> Work:
        """Again and again, adds a few axes to the best reason and drops what it can then spare."""
        budget = FIRST_BUDGET
        while not self.is_proved:
            unused = list(members(self.all_axes & ~self.best))
            added = self._random.sample(unused, min(SPARE_AXES, len(unused)))
            kept = self.best | sum(1 << axis for axis in added)
            next_budget = budget
            for axis in self.lightest_first(self.best, noise=0.6 if added else 0) + added:
                fewer = kept & ~(1 << axis)
                try:
                    conflict = yield from self.conflicts.outside(fewer, budget=budget)
                    kept = fewer if conflict is None else kept
                except OverBudgetError:
                    next_budget = 2 * budget
                self.best = min(kept, self.best, key=int.bit_count)
                yield
            budget = next_budget

    def lightest_first(self, axes: Axes, noise: float) -> list[int]:
        """Returns the axes with those first that seem to matter least, shuffled by some noise."""
        weights, random = self.conflicts.weights, self._random
        return sorted(
            members(axes), key=lambda axis: weights[axis] * random.lognormvariate(0, noise)
        )


class Conflicts:
    """Finds conflicts of one row, by a hill climb or, where that fails, by an exact search."""

    def __init__(self, searcher: Driver, target: Target, row: Point) -> None:
        self._searcher, self._other_outcome = searcher, ~target
        self._row, self._numbered_row = row, target.grid.numbered(row)
        self._starts: list[Array] = []
        """Points far on the other side. From the row itself, no single move may gain anything."""
        self._reasons: list[Axes] = []
        """The sets that have been proved to be reasons. So is any set that contains one."""
        self.weights = _weights(self._other_outcome, row)
        """For each axis, a guess at how much it matters."""

    def outside(
        self, fixed: Axes, preferred: Axes = 0, budget: float = math.inf
    ) -> Generator[None, None, Axes | None]:
        """Returns a conflict that has no fixed axis, or None if `fixed` is a reason.

        It has few axes besides the preferred ones. Raises OverBudgetError after `budget` boxes.
        """
        row = self._numbered_row
        all_axes = (1 << len(row)) - 1
        fixed, preferred = fixed & all_axes, preferred & all_axes
        if any(reason & fixed == reason for reason in self._reasons):
            return None
        is_free = ~flags_of(fixed, len(row))
        free_roles = np.where(flags_of(preferred, len(row)), RETURNS_LAST, RETURNS_FIRST)
        roles = np.where(is_free, free_roles, STAYS)
        permitted = np.repeat(is_free, self._other_outcome.grid.sizes)
        permitted[row] = True
        starts = (np.where(is_free, start, row) for start in self._starts)
        reached = yield from self._searcher.climb_or_search(
            self._other_outcome, starts, self._row, permitted, roles, budget
        )
        if reached is None:
            self._reasons.append(fixed)
            return None
        if reached.exact is not None:
            start = reached.exact.copy()
            roles = np.where(is_free, MOVES, STAYS) if self._starts else np.full(len(row), MOVES)
            self._searcher.climb(self._other_outcome, start, row, roles)
            self._starts = [*self._starts[:1], start, *self._starts[1 : KEPT_STARTS - 1]]
        return mask_of(reached.point != row)

    def unlike(self, conflict: Axes, fixed: Axes, size: int) -> Iterator[Axes]:
        """Yields more conflicts that share only the weightiest axes of a wide one.

        Without them, each of its light axes would be tried in turn, and be swapped for the next.
        `size` is that of the reason which is sought.
        """
        row = self._numbered_row
        for _ in range(size):
            if conflict.bit_count() <= _WIDE * size:
                return
            for axis in sorted(members(conflict), key=self.weights.__getitem__)[:-size]:
                fixed |= 1 << axis
            is_free = ~flags_of(fixed, len(row))
            point = np.where(is_free, self._starts[0], row)
            roles = np.where(is_free, RETURNS_FIRST, STAYS)
            if not self._searcher.climb(self._other_outcome, point, row, roles):
                return
            conflict = mask_of(point != row)
            yield conflict


def _weights(target: Target, row: Point) -> list[float]:
    """Returns for each axis the summed spread of the trees that test it on the row's path."""
    sums = [margin.sum for goal in target.goals for margin in goal.margins]
    weights = np.zeros(len(row))
    for trees in dict.fromkeys(total.trees for total in sums):
        extremes = [total.extremes() for total in sums if total.trees is trees]
        spreads = np.ptp(extremes, axis=1).max(axis=0)
        paths = trees.restricted(box_at(row))
        tree_of_node = np.repeat(np.arange(len(paths)), paths.nodes["size"][paths.roots])
        tests = np.delete(np.column_stack([tree_of_node, paths.nodes["axis"]]), paths.roots, axis=0)
        testing_trees, tested_axes = distinct_rows(tests)[0].T
        weights += np.bincount(tested_axes, spreads[testing_trees], len(row))
    return list(weights.tolist())
