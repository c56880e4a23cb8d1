"""`counterfactual` on an ensemble. Its size is that of a reason, plus the number of changed axes.

So the smallest reason and the fewest changes bound it from below. The proof goes on from there.
"""

import time
from collections.abc import Generator, Iterator

from contrastive import Event, Optimal
from contrastive_trees.boxes.hitting import Hitting
from contrastive_trees.boxes.improving import Improver
from contrastive_trees.boxes.pairs import prove_pair
from contrastive_trees.boxes.reasons import Reason
from contrastive_trees.boxes.terms import Best, Terms, Work, in_turns, reported
from contrastive_trees.boxes.would_be import Cut, WouldBe
from contrastive_trees.cells.space import Point, Region
from contrastive_trees.encoding.reading import RowTask
from contrastive_trees.engine.covering import Candidate, Covering, Items
from contrastive_trees.engine.many_trees import ManyTrees
from contrastive_trees.engine.searcher import Bound, Change


class Counterfactual:
    """Item a keeps the row's cell of axis a, and item n + a changes that axis."""

    def __init__(self, asked: RowTask, searcher: ManyTrees, nearest: Point) -> None:
        self._asked, self._searcher, self._count = asked, searcher, len(asked.row)
        self._reason = Reason(searcher, asked.fact, asked.row)
        self._would_be = WouldBe(asked, searcher, nearest, self._reason.conflicts.weights)
        self._best = Best(Terms(asked.whole(asked.row), asked.whole(nearest)))
        self._fewest = 1

    def search(self) -> Iterator[Event]:
        yield from reported(self._asked, self._searcher, self._work(), self._state)
        yield Optimal(self._asked.explanation(*self._best.terms))

    def _state(self) -> Best:
        self._best.bound = max(self._best.bound, max(self._reason.bound, 1) + self._fewest)
        return self._best

    def _work(self) -> Work:
        asked, reason = self._asked, self._reason
        improving = Improver(asked, self._best, reason, self._would_be).improve()
        bounding, effort = (reason.prove(), self._count_changes()), self._searcher.effort
        yield from in_turns(bounding, [reason.improve(), improving], effort)
        self._state()
        if asked.allowed.forbidden:  # Sharing one more cell can break a rule, which the cuts deny.
            proving = Hitting(asked, self._searcher).prove(self._best)
            yield from in_turns([proving], [improving], time.monotonic)
        else:
            yield from in_turns([self._prove()], [improving], effort)

    def _count_changes(self) -> Work:
        """An axis that must leave the row's cell may be left free, so it does not count."""
        asked, forced = self._asked, self._would_be.forced.bit_count()
        for step in self._searcher.best_change(
            Change(asked.foil, asked.row, Region(asked.allowed.box))
        ):
            if isinstance(step, Bound):
                self._fewest = max(step.least - forced, 1)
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
