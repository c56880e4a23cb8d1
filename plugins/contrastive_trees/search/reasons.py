"""The smallest reason on an ensemble: the fewest axes that hit every conflict of a row."""

from collections.abc import Iterator
from random import Random

from contrastive_trees.arrays import mask_of
from contrastive_trees.ensemble.boxes import Point, members
from contrastive_trees.ensemble.goals import Target
from contrastive_trees.ensemble.tasks import Progress, RowTask, Terms
from contrastive_trees.search.conflicts import Axes, Conflicts
from contrastive_trees.search.covering import Covering
from contrastive_trees.search.driver import Driver
from contrastive_trees.search.interleaving import Best, Work, in_turns, reported, term_of
from contrastive_trees.search.searcher import OverBudgetError

FIRST_BUDGET = 40
"""The boxes for one check while improving. It doubles whenever it was too small."""
SPARE_AXES = 3


def separator(task: RowTask, searcher: Driver, all_optima: bool) -> Iterator[Progress]:
    reason = Reason(searcher, task.fact, task.row)

    def terms(axes: Axes) -> Terms:
        return Terms(term_of(task.row, axes), {})

    work = in_turns([reason.prove()], [reason.improve()], searcher.effort)
    yield from reported(work, lambda: Best(terms(reason.best), reason.bound), searcher.clock)
    if all_optima:
        for axes in reason.of_size(reason.bound):
            if axes is not None and axes != reason.best:
                yield Progress(terms(axes), is_proved=True)


class Reason:
    """The best reason that is known for one row, and the search for a better one."""

    def __init__(self, searcher: Driver, target: Target, row: Point) -> None:
        self._searcher = searcher
        self.conflicts = Conflicts(searcher, target, row)
        self.every = mask_of(target.grid.sizes > 1)
        self.covering = Covering((self.every, 0), [0] * len(row))
        self.best, self.bound = self.every, 0
        self._random = Random(0)

    @property
    def is_proved(self) -> bool:
        return self.bound >= self.best.bit_count()

    def prove(self) -> Work:
        while not self.is_proved:
            for axes in self.of_size(self.bound):
                self.best = self.best if axes is None else axes
                if self.is_proved:
                    return
                yield
            self.bound += 1

    def of_size(self, size: int) -> Iterator[Axes | None]:
        """Every reason of this size, if none is smaller. None now and then."""
        for candidate in self.covering.candidates(size):
            self._searcher.clock.check()
            if candidate is not None:
                conflict = yield from self.conflicts.outside(candidate.chosen, candidate.banned)
                if conflict is None:
                    self.covering.move_on()
                    yield candidate.chosen
                else:
                    self.covering.add(conflict)
                    for other in self.conflicts.apart_from(conflict, candidate.chosen, size):
                        self.covering.add(other)
            yield None

    def improve(self) -> Work:
        """Add a few axes to the best reason, and drop what it can then do without."""
        budget, random = FIRST_BUDGET, self._random
        while not self.is_proved:
            others = list(members(self.every & ~self.best))
            added = random.sample(others, min(SPARE_AXES, len(others)))
            kept, is_cut_short = self.best | sum(1 << axis for axis in added), False
            for axis in [*self.lightest_first(self.best, 0.6 * bool(added)), *added]:
                try:
                    if (yield from self.conflicts.outside(kept ^ 1 << axis, 0, budget)) is None:
                        kept ^= 1 << axis
                except OverBudgetError:
                    is_cut_short = True
                self.best = min(kept, self.best, key=int.bit_count)
                yield
            budget *= 1 + is_cut_short

    def lightest_first(self, axes: Axes, noise: float) -> list[int]:
        return sorted(
            members(axes),
            key=lambda a: self.conflicts.weights[a] * self._random.lognormvariate(0, noise),
        )
