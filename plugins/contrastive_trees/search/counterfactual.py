"""Finds the smallest `counterfactual` explanation on an ensemble.

A *cell* is an interval or a category that the model tells apart, and an *axis* is a feature with
its cells. A *box* has a set of cells of each axis. The *fact* is the row's outcome, and the *foil*
the outcome that it is contrasted with. A *reason* is a set of the row's values that guarantees its
outcome. A *term* is a conjunction of cells.

An explanation *keeps* the row's cells on some axes, which must be a reason for the fact, and
*changes* some axes to give the foil. Its size is the number kept plus the number changed. So the
smallest reason and the fewest changes add up to a lower bound. From there, `pairs.py` raises the
bound, while the local search of `improving.py` looks for small explanations.
"""

import time
from collections.abc import Generator, Iterator

from contrastive_trees.ensemble.boxes import Point, Region
from contrastive_trees.ensemble.tasks import Progress, RowTask, Terms
from contrastive_trees.search.counterfactual_side import CounterfactualSide, Cut
from contrastive_trees.search.covering import Candidate, Covering, Items
from contrastive_trees.search.driver import Driver
from contrastive_trees.search.hitting import MaxSatSearch
from contrastive_trees.search.improving import Improver
from contrastive_trees.search.interleaving import Best, Work, interleaved, reported
from contrastive_trees.search.pairs import prove_pair
from contrastive_trees.search.reasons import Reason


class CounterfactualSearch:
    """The search for one row, which starts from a `nearest` point that has the foil."""

    def __init__(self, task: RowTask, searcher: Driver, nearest: Point) -> None:
        self._task, self._searcher = task, searcher
        self._reason = Reason(searcher, task.fact, task.row)
        self._side = CounterfactualSide(task, searcher, nearest, self._reason.conflicts.weights)
        self._best = Best(Terms(task.whole(task.row), task.whole(nearest)))
        self._fewest_changes = 1

    def search(self) -> Iterator[Progress]:
        """Yields the progress of the search."""
        return reported(self._work(), self._state, self._searcher.clock)

    def _state(self) -> Best:
        """Returns the best explanation, with its bound brought up to date."""
        self._best.bound = max(self._best.bound, max(self._reason.bound, 1) + self._fewest_changes)
        return self._best

    def _work(self) -> Work:
        """Bounds the kept and the changed axes each alone, and then searches both together."""
        task, reason, effort = self._task, self._reason, self._searcher.effort
        improving = Improver(task, self._best, reason, self._side).improve()
        bounding = reason.prove(), self._bound_changes()
        yield from interleaved(bounding, [reason.improve(), improving], effort)
        best = self._state()
        if task.allowed.forbidden:
            # The search over pairs assumes that keeping one more cell never hurts. That can break
            # a rule between features, so MaxSAT takes over.
            proving = MaxSatSearch(task, self._searcher).prove(best)
            yield from interleaved([proving], [improving], time.monotonic)
        else:
            yield from interleaved([self._prove()], [improving], effort)

    def _bound_changes(self) -> Work:
        """Raises the lower bound on the number of changed axes.

        An axis that must leave the row's cell may be left free, so it does not count.
        """
        without_rules = self._task._replace(allowed=Region(self._task.allowed.box))
        for change in self._searcher.changes(without_rules):
            self._fewest_changes = max(change.bound - self._side.forced.bit_count(), 1)
            yield

    def _prove(self) -> Work:
        """Searches for the smallest explanation as a hitting set of *items* (see `pairs.py`).

        With n axes, item a keeps the row's cell of axis a, and item n + a changes that axis. An
        axis is *forced* if the limits rule out the row's own cell.
        """
        count = len(self._task.row)
        is_forced = [self._side.forced >> axis & 1 for axis in range(count)]
        # A kept cell is shared by both sides, unless its axis is forced or is also changed.
        partners = [
            -1 if is_forced[item % count] else (item + count) % (2 * count)
            for item in range(2 * count)
        ]
        groups = self._reason.all_axes, self._side.movable << count
        covering = Covering(groups, is_forced + [1] * count, partners)
        return prove_pair(self._best, self._reason, covering, self._fewest_changes, self._judge)

    def _judge(self, candidate: Candidate) -> Generator[None, None, Terms | Items]:
        """Returns a candidate's terms if they can give the foil, or else a conflict it misses."""
        count = len(self._task.row)
        kept, changed = candidate.chosen & self._reason.all_axes, candidate.chosen >> count
        verdict = yield from self._side.judge(kept, changed)
        if isinstance(verdict, Cut):
            return verdict.kept | (verdict.changed << count)
        return verdict
