"""Branch and bound for the best change under derived columns, steps and overshoot.

A *part* is a number that a derived column or an inequality depends on. A *branch* bounds the value
of every part, and so of every derived column. Within those bounds the search over cells may move a
derived column freely, and so its best change bounds the branch from below. The branch with the
least bound is taken first. If the true values of its change meet every condition, nothing is
better. Otherwise the branch is split, or the changes that fail for the same cause are forbidden.

An *axis* is a feature with the *cells* into which a model's thresholds cut it, and a *point* has
one cell of each axis. A *box* has a set of cells of each. *Overshoot* is moving a number further
than advised (see `overshoot.py`).
"""

from collections.abc import Iterator
from heapq import heappop, heappush
from itertools import count
from typing import NamedTuple

from contrastive.variables import Ends
from contrastive_trees.arrays import Array
from contrastive_trees.ensemble.boxes import Point, Sides, changed
from contrastive_trees.ensemble.goals import Target
from contrastive_trees.ensemble.tasks import Progress, RowTask
from contrastive_trees.features.feature import Row
from contrastive_trees.features.intervals import (
    Intervals,
    halves,
    intersection,
    next_above,
    next_below,
    widest,
)
from contrastive_trees.recourse.action_set import ActionSet, change_searcher
from contrastive_trees.recourse.overshoot import FailingChanges, Overshoot

Key = tuple[int, int]
"""What is minimised: the count of changed features and the price, in the objective's order."""


class FeasibleChange(NamedTuple):
    """A change that meets every condition."""

    row: Row
    """The changed row's values."""
    point: Point
    """The changed row's cells."""
    prices: Array
    """The price of every cell in the branch in which it was found."""
    key: Key
    """What changes are ranked by. The least is best."""


class _Branch(NamedTuple):
    """The changes that have their parts in some intervals, and lie in no forbidden box."""

    intervals: Intervals
    forbidden: tuple[Sides, ...]


class RecourseSearch:
    """The search for the best change of an action set that reaches a target."""

    def __init__(self, actions: ActionSet, target: Target, backend: str = "boxes") -> None:
        """The `backend`, "boxes" or "milp", runs the searches over cells."""
        self._actions, self._target, self._backend = actions, target, backend
        self._searcher = change_searcher(target, actions.clock)
        self._overshoot = Overshoot(actions)
        self._pending: list[tuple[Key, int, Iterator[Key]]] = []
        """A heap of the open branches: the bound, a tie-break, and the suspended work."""
        self._latest_first = count(0, -1)
        self.best: FeasibleChange | None = None
        """The best change so far, which is still of use after a TimeoutError."""

    def run(self, is_any_enough: bool = False) -> FeasibleChange | None:
        """Returns the best change, or with `is_any_enough` the first. None if none exists."""
        root = _Branch(self._actions.part_intervals, self._actions.allowed.forbidden)
        self._push((0, 0), self._explore(root))
        while self._pending:
            if self.best and (is_any_enough or self.best.key <= self._pending[0][0]):
                break
            self._actions.clock.check()
            bound, _, work = heappop(self._pending)
            if new_bound := next(work, None):
                self._push(max(bound, new_bound), work)
        return self.best

    def _push(self, bound: Key, work: Iterator[Key]) -> None:
        """Queues the suspended work on a branch. Among equal bounds, the latest comes first."""
        heappush(self._pending, (bound, next(self._latest_first), work))

    def _explore(self, branch: _Branch) -> Iterator[Key]:
        """Yields ever higher bounds on a branch, and then settles it or queues its children."""
        relaxation = self._actions.relax(branch.intervals, branch.forbidden, self._target)
        if relaxation is None:
            return
        task = relaxation.task
        branch = branch._replace(intervals=relaxation.intervals)
        # A bound on the size also counts the row's own cells, and every derived column.
        offset = 0 if task.price_first else len(task.whole(task.row)) + len(self._actions.derived)
        point = None
        for terms, bound, is_proved in self._search_cells(task):
            if terms:
                point = tuple(terms.changed_case.get(axis, 0) for axis in range(len(task.row)))
            if not is_proved:
                if terms and point:  # It may be feasible, and so an answer if time runs out.
                    self._accept_or_split(branch, task, point)
                yield bound - offset, 0
        if point:
            key = self._key(task, point)
            yield key
            for child in self._accept_or_split(branch, task, point):
                self._push(key, self._explore(child))

    def _search_cells(self, task: RowTask) -> Iterator[Progress]:
        """Yields the progress of the backend's search for the best change in cells."""
        if self._backend == "milp":
            from contrastive_trees.check import milp  # Importing its solver takes a while.

            return milp.difference(task, self._actions.clock)
        return self._searcher.difference(task, is_stepwise=True)

    def _key(self, task: RowTask, point: Point) -> Key:
        """Returns what is minimised for a point. Derived columns do not count as changes."""
        assert task.prices is not None
        changes = len(changed(point, task.row)) - len(self._actions.derived)
        price = int(task.prices[task.grid.numbered(point)].sum())
        return (price, changes) if task.price_first else (changes, price)

    def _accept_or_split(self, branch: _Branch, task: RowTask, point: Point) -> list[_Branch]:
        """Keeps a point's change if it is feasible. If not, returns branches for the rest."""
        actions = self._actions
        row = actions.row_at(point, branch.intervals)
        if row is None:
            return self._split(branch, list(branch.intervals))
        true_point = actions.translation.point_of(row)
        true_box = [1 << cell for cell in true_point]
        if branch.intervals and not actions.permits(true_box, actions.intervals_at(row)):
            return self._split(branch, list(branch.intervals))
        misplaced = [actions.derived[index] for index in changed(true_point, point)]
        if misplaced and not self._searcher.holds(self._target, true_point):
            parts = [part for formula in misplaced for part in formula.expression.columns]
            return self._split(branch, parts)
        if unseen := actions.unseen_combinations(point):
            return [_Branch(branch.intervals, (*branch.forbidden, *unseen))]
        if failing := self._overshoot.failing_changes(row):
            return self._exclude(branch, failing)
        assert task.prices is not None
        key = self._key(task, point)
        if self.best is None or key < self.best.key:
            self.best = FeasibleChange(row, true_point, task.prices, key)
        return []

    def _split(self, branch: _Branch, parts: list[int]) -> list[_Branch]:
        """Returns the branch, split on one of these parts. Nothing is left if none can be split."""
        intervals = {part: branch.intervals[part] for part in parts if part in branch.intervals}
        domains = self._actions.domains
        # Whether a part moves at all is decided first, since that decides the count of changes.
        undecided = [
            part
            for part, (low, high) in intervals.items()
            if low < high and low <= domains[part].current <= high
        ]
        part = undecided[0] if undecided else widest(intervals)
        if part is None:
            return []
        current = domains[part].current
        if undecided:
            pieces = self._around(part, intervals[part], (current, current))
            pieces.insert(1, (current, current))
        else:
            pieces = halves(domains[part].axis.feature, intervals[part], origin=current)
        return [_Branch(branch.intervals | {part: piece}, branch.forbidden) for piece in pieces]

    def _exclude(self, branch: _Branch, failing: FailingChanges) -> list[_Branch]:
        """Returns branches that cover this one, but for the failing changes."""
        intervals, forbidden = branch
        children = []
        for part, ends in failing.intervals.items():
            inner = intersection(ends, intervals[part])
            pieces = self._around(part, intervals[part], inner)
            children += [_Branch(intervals | {part: piece}, forbidden) for piece in pieces]
            intervals = intervals | {part: inner}
        if failing.sides:
            children.append(_Branch(intervals, (*forbidden, failing.sides)))
        return children

    def _around(self, part: int, outer: Ends, inner: Ends) -> list[Ends]:
        """Returns what is left of a part's `outer` interval below and above the `inner` one."""
        feature = self._actions.axes[part].feature
        below = (outer[0], next_below(feature, inner[0]))
        above = (next_above(feature, inner[1]), outer[1])
        return [(low, high) for low, high in (below, above) if low <= high]
