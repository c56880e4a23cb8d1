"""`counterfactual` on an ensemble. Its size is that of a reason, plus the number of changed axes.

So the smallest reason and the fewest changes bound it from below. The proof goes on from there.
"""

import time
from collections.abc import Generator, Iterator

from contrastive_trees.ensemble.boxes import Point, Region
from contrastive_trees.ensemble.tasks import Progress, RowTask, Terms
from contrastive_trees.search.counterfactual_side import CounterfactualSide, Cut
from contrastive_trees.search.covering import Candidate, Covering, Items
from contrastive_trees.search.driver import Driver
from contrastive_trees.search.hitting import Hitting
from contrastive_trees.search.improving import Improver
from contrastive_trees.search.interleaving import Best, Work, in_turns, reported
from contrastive_trees.search.pairs import prove_pair
from contrastive_trees.search.reasons import Reason


class Counterfactual:
    """Item a keeps the row's cell of axis a, and item n + a changes that axis."""

    def __init__(self, task: RowTask, searcher: Driver, nearest: Point) -> None:
        self._task, self._searcher, self._count = task, searcher, len(task.row)
        self._reason = Reason(searcher, task.fact, task.row)
        self._would_be = CounterfactualSide(task, searcher, nearest, self._reason.conflicts.weights)
        self._best = Best(Terms(task.whole(task.row), task.whole(nearest)))
        self._fewest = 1

    def search(self) -> Iterator[Progress]:
        return reported(self._work(), self._state, self._searcher.clock)

    def _state(self) -> Best:
        self._best.bound = max(self._best.bound, max(self._reason.bound, 1) + self._fewest)
        return self._best

    def _work(self) -> Work:
        task, reason = self._task, self._reason
        improving = Improver(task, self._best, reason, self._would_be).improve()
        bounding, effort = (reason.prove(), self._count_changes()), self._searcher.effort
        yield from in_turns(bounding, [reason.improve(), improving], effort)
        self._state()
        if task.allowed.forbidden:  # Sharing one more cell can break a rule, which the cuts deny.
            proving = Hitting(task, self._searcher).prove(self._best)
            yield from in_turns([proving], [improving], time.monotonic)
        else:
            yield from in_turns([self._prove()], [improving], effort)

    def _count_changes(self) -> Work:
        """An axis that must leave the row's cell may be left free, so it does not count."""
        task, forced = self._task, self._would_be.forced.bit_count()
        for change in self._searcher.changes(task._replace(allowed=Region(task.allowed.box))):
            self._fewest = max(change.bound - forced, 1)
            yield

    def _prove(self) -> Work:
        count, forced = self._count, self._would_be.forced
        is_forced = [forced >> axis & 1 for axis in range(count)]
        partners = [
            -1 if is_forced[n % count] else (n + count) % (2 * count) for n in range(2 * count)
        ]
        groups = self._reason.every, self._would_be.movable << count
        covering = Covering(groups, is_forced + [1] * count, partners)
        return prove_pair(self._best, self._reason, covering, self._fewest, self._judge)

    def _judge(self, candidate: Candidate) -> Generator[None, None, Terms | Items]:
        kept, changed = candidate.chosen & self._reason.every, candidate.chosen >> self._count
        verdict = yield from self._would_be.judge(kept, changed)
        return (
            verdict.kept | verdict.changed << self._count if isinstance(verdict, Cut) else verdict
        )
