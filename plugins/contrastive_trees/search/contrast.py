"""`contrastive` on an ensemble: a reason for each row, in which a shared cell counts once."""

from collections.abc import Generator, Iterator

from contrastive_trees.ensemble.boxes import members
from contrastive_trees.ensemble.tasks import Progress, RowTask, Terms
from contrastive_trees.search.conflicts import Axes
from contrastive_trees.search.covering import Candidate, Covering, Items
from contrastive_trees.search.driver import Driver
from contrastive_trees.search.interleaving import Best, Work, in_turns, reported, term_of
from contrastive_trees.search.pairs import prove_pair
from contrastive_trees.search.reasons import Reason


class Contrast:
    """Item a is the row's cell of axis a. Item n + a is the other row's, where that differs."""

    def __init__(self, task: RowTask, searcher: Driver) -> None:
        assert task.other
        self._rows, self._count = (task.row, task.other), len(task.row)
        self._searcher = searcher
        self._first = Reason(searcher, task.fact, task.row)
        self._second = Reason(searcher, task.foil, task.other)
        every = members(self._first.every)
        self._same = sum(1 << axis for axis in every if task.row[axis] == task.other[axis])
        self._best = Best(self._terms(self._first.best, self._second.best))

    def search(self) -> Iterator[Progress]:
        return reported(self._work(), self._state, self._searcher.clock)

    def _work(self) -> Work:
        first, second, same = self._first, self._second, self._same
        improving = first.improve(), second.improve()
        yield from in_turns([first.prove(), second.prove()], improving, self._searcher.effort)
        if not same:
            return
        extras = [1 - (same >> item & 1) for item in range(2 * self._count)]
        covering = Covering((first.every, self._items(second.every)), extras)
        for conflict in second.covering.conflicts():
            covering.add(self._items(conflict), stage=1)
        yield from prove_pair(self._state(), first, covering, second.bound, self._judge)

    def _state(self) -> Best:
        best, bounds = self._best, (self._first.bound, self._second.bound)
        best.offer(self._terms(self._first.best, self._second.best))
        best.bound = max(best.bound, *bounds, sum(bounds) - self._same.bit_count())
        return best

    def _judge(self, candidate: Candidate) -> Generator[None, None, Terms | Items]:
        fixed = self._axes(candidate.chosen)
        missed = yield from self._second.conflicts.outside(fixed, self._axes(candidate.banned))
        if missed is not None:
            return self._items(missed)
        return self._terms(candidate.chosen & self._first.every, fixed)

    def _terms(self, first: Axes, second: Axes) -> Terms:
        shared = (first | second) & self._same
        return Terms(
            term_of(self._rows[0], first | shared), term_of(self._rows[1], second | shared)
        )

    def _items(self, axes: Axes) -> Items:
        return axes & self._same | (axes & ~self._same) << self._count

    def _axes(self, items: Items) -> Axes:
        return (items & self._same | items >> self._count & ~self._same) & self._second.every
