"""What can be asked about an outcome, whether it is that of one tree or of many."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from math import inf
from typing import NamedTuple

from contrastive_trees.arrays import Array
from contrastive_trees.clock import Clock
from contrastive_trees.ensemble.boxes import Box, Cells, Point, Region, is_point, point_in
from contrastive_trees.ensemble.goals import Goal, Target
from contrastive_trees.ensemble.tasks import Progress, RowTask, Terms


class OverBudgetError(Exception):
    """A search was given up, and says nothing."""


class Change(NamedTuple):
    """What a search for the best change knows at some moment."""

    point: Point | None
    bound: int = 0
    """No point is better than this on the first of the two criteria."""
    is_slow: bool = False
    """Whether the search has worked for a while, so that this is worth reporting."""


class Searcher(ABC):
    """The searches of one question, under one clock."""

    def __init__(self, clock: Clock) -> None:
        self.clock = clock

    @abstractmethod
    def totals_at(self, goal: Goal, point: Point) -> Array:
        """The sum of each margin."""

    @abstractmethod
    def totals_along(self, goal: Goal, point: Point, axis: int) -> Array:
        """A row for each margin, with its sum in each cell of one axis."""

    @abstractmethod
    def holds(self, target: Target, point: Point) -> bool: ...

    @abstractmethod
    def where(self, target: Target, point: Point, axis: int, among: Cells) -> Cells:
        """Those of these cells to which the point could move on one axis, and have the outcome."""

    @abstractmethod
    def find(
        self, target: Target, region: Region, near: Point, budget: float = inf
    ) -> Point | None:
        """Some point with the outcome, if there is one. OverBudgetError after `budget` boxes."""

    @abstractmethod
    def changes(self, task: RowTask) -> Iterator[Change]:
        """Ever better changes. The last is the best, and if it has no point, there is none."""

    @abstractmethod
    def reasons(self, task: RowTask, all_optima: bool) -> Iterator[Progress]:
        """`separator` or, with an other row, `contrastive`."""

    @abstractmethod
    def _counterfactual(self, task: RowTask, nearest: Point) -> Iterator[Progress]:
        """`nearest` is a point with the foil."""

    def counterfactual(self, task: RowTask) -> Iterator[Progress]:
        if nearest := next((each.point for each in self.changes(task) if each.point), None):
            return self._counterfactual(task, nearest)
        return iter([Progress(None, is_proved=True)])

    def difference(self, task: RowTask, is_stepwise: bool = False) -> Iterator[Progress]:
        """Checking a point takes longer than finding the next, so only the latest is reported.

        If it `is_stepwise`, so is each new bound.
        """
        actual, change, bound = task.whole(task.row), Change(None), 0

        def progress(is_proved: bool = False) -> Progress:
            terms = Terms(actual, task.whole(change.point)) if change.point else None
            return Progress(terms, change.bound + len(actual) * (not task.price_first), is_proved)

        try:
            for change in self.changes(task):
                if change.is_slow or (is_stepwise and change.bound > bound):
                    bound = change.bound
                    yield progress()
        except TimeoutError:
            yield progress()
            raise
        yield progress(is_proved=True)

    def counterexample(
        self, target: Target, box: Box, near: Point | None = None, budget: float = inf
    ) -> Point | None:
        """A point of the box without the outcome."""
        if is_point(box):
            return None if self.holds(target, point := point_in(box)) else point
        return self.find(~target, Region(box), near or point_in(box), budget)

    def worst_point(self, target: Target, box: Box) -> Point | None:
        """A counterexample, if possible far from the outcome."""
        return self.counterexample(target, box)
