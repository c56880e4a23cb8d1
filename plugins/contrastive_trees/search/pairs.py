"""Searches both sides of an explanation at once, for `contrastive` and `counterfactual`.

A *cell* is an interval or a category that the model tells apart, and an *axis* is a feature with
its cells. A *box* has a set of cells of each axis. A *reason* is a set of the row's values that
guarantees its outcome. A *term* is a conjunction of cells.

Each literal of either side is an *item*, and one that both sides share counts once. A *conflict* is
a set of items of which every valid explanation has one, as for a single reason (`reasons.py`). So
the search lists the hitting sets of one size, checks the row's side and then the other, and learns
a conflict from each failure. A size with no hitting set left has no explanation, so the next is a
lower bound.
"""

from collections.abc import Callable, Generator, Iterator

from contrastive_trees.ensemble.boxes import Point, members
from contrastive_trees.ensemble.tasks import Progress, RowTask, Terms
from contrastive_trees.search.covering import Candidate, Covering, Items
from contrastive_trees.search.driver import Driver
from contrastive_trees.search.interleaving import Best, Work, interleaved, reported, term_of
from contrastive_trees.search.kernels.records import UNLIMITED
from contrastive_trees.search.reasons import Axes, Reason

Judge = Callable[[Candidate], Generator[None, None, Terms | Items]]
"""Checks a candidate's second side. Returns its terms if valid, or else a conflict it misses."""


def prove_pair(best: Best, reason: Reason, covering: Covering, least: int, judge: Judge) -> Work:
    """Raises the bound of `best` until an explanation meets it, with most shared literals.

    The first items are the axes of the row's `reason`. The second side has `least` items or more.
    """
    for conflict in reason.covering.conflicts():
        covering.add(conflict)
    while True:
        size, unshared = best.terms.cost
        most_unshared = unshared - 1 if size == best.bound else UNLIMITED
        for candidate in covering.candidates(best.bound, (reason.bound, least), most_unshared):
            yield
            if candidate is None:
                continue
            if candidate.stage == 0:
                missed = yield from reason.conflicts.outside(candidate.chosen, candidate.banned)
                if missed is None:
                    covering.next_stage()
                else:
                    covering.add(missed)
                continue
            verdict = yield from judge(candidate)
            if isinstance(verdict, Terms):
                best.offer(verdict)
                covering.move_on(most_extra=best.terms.cost[1] - 1)
            else:
                covering.add(verdict, stage=1)
        if best.bound >= best.terms.cost[0]:
            return
        best.bound += 1


class ContrastiveSearch:
    """The search for a `contrastive`: a reason for each of two rows, where shared cells count once.

    With n axes, item a is the row's cell of axis a. Item n + a is the other row's, if that differs.
    """

    def __init__(self, searcher: Driver, task: RowTask, other: Point) -> None:
        self._searcher, self._row, self._other = searcher, task.row, other
        self._first = Reason(searcher, task.fact, task.row)
        self._second = Reason(searcher, task.foil, other)
        all_axes = members(self._first.all_axes)
        self._same = sum(1 << axis for axis in all_axes if task.row[axis] == other[axis])
        """The axes on which both rows have the same cell."""
        self._best = Best(self._terms(self._first.best, self._second.best))

    def search(self) -> Iterator[Progress]:
        """Yields the progress of the search."""
        return reported(self._work(), self._state, self._searcher.clock)

    def _work(self) -> Work:
        """Finds the smallest reason of each row alone, and then the smallest pair."""
        first, second = self._first, self._second
        improving = first.improve(), second.improve()
        yield from interleaved([first.prove(), second.prove()], improving, self._searcher.effort)
        if not self._same:
            return
        is_unshared = [not self._same >> item & 1 for item in range(2 * len(self._row))]
        covering = Covering((first.all_axes, self._items(second.all_axes)), is_unshared)
        for conflict in second.covering.conflicts():
            covering.add(self._items(conflict), stage=1)
        yield from prove_pair(self._state(), first, covering, second.bound, self._judge)

    def _state(self) -> Best:
        """Returns the best pair and its bound, brought up to date with the two single reasons."""
        best, bounds = self._best, (self._first.bound, self._second.bound)
        best.offer(self._terms(self._first.best, self._second.best))
        best.bound = max(best.bound, *bounds, sum(bounds) - self._same.bit_count())
        return best

    def _judge(self, candidate: Candidate) -> Generator[None, None, Terms | Items]:
        """Returns a candidate's terms if they guarantee the other row's outcome, or a conflict."""
        fixed = self._axes(candidate.chosen)
        missed = yield from self._second.conflicts.outside(fixed, self._axes(candidate.banned))
        if missed is not None:
            return self._items(missed)
        return self._terms(candidate.chosen & self._first.all_axes, fixed)

    def _terms(self, first: Axes, second: Axes) -> Terms:
        """Returns the explanation with these axes of each row. Both terms get the shared cells."""
        shared = (first | second) & self._same
        return Terms(term_of(self._row, first | shared), term_of(self._other, second | shared))

    def _items(self, axes: Axes) -> Items:
        """Returns the items for the other row's cells of these axes."""
        return (axes & self._same) | ((axes & ~self._same) << len(self._row))

    def _axes(self, items: Items) -> Axes:
        """Returns the axes on which these items fix the other row's cell."""
        differing = (items >> len(self._row)) & ~self._same
        return ((items & self._same) | differing) & self._second.all_axes
