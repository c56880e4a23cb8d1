"""The interface of the searches, which is the same for a single tree and for an ensemble.

They answer four kinds of question about a row, whose outcome is the *fact*, and not the *foil*:

- `difference`: the least change of the row that gives the foil;
- `separator`: the fewest of the row's cells that guarantee the fact, which are its *reason*;
- `contrastive`: reasons for the row and for another that has the foil, sharing what they can;
- `counterfactual`: a reason for the row, with changes that guarantee the foil.

A *cell* is an interval or a category that the model tells apart, and an *axis* is a feature with
its cells. A *point* has one cell of each axis, and a *box* has a set of cells of each. A *goal* is
a list of *margins*: sums of trees, each with a level to reach. A *target* is the set of points that
meet any of some goals.
"""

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
    """A search used up its budget of boxes, so it proves nothing."""


class Change(NamedTuple):
    """What a search for the best change of a row knows at some moment."""

    point: Point | None
    """The best changed row so far."""
    bound: int = 0
    """No point has fewer changed axes or, if the price counts first, a lower price."""
    is_slow: bool = False
    """Whether the search has worked for a while, so that this should be reported."""


class Searcher(ABC):
    """The searches of one question, under one clock."""

    def __init__(self, clock: Clock) -> None:
        self.clock = clock

    @abstractmethod
    def totals_at(self, goal: Goal, point: Point) -> Array:
        """Returns the sum of each margin at the point."""

    @abstractmethod
    def totals_along(self, goal: Goal, point: Point, axis: int) -> Array:
        """Returns a row for each margin, with its sum as the point moves along an axis."""

    @abstractmethod
    def holds(self, target: Target, point: Point) -> bool:
        """Returns whether the point has the outcome."""

    @abstractmethod
    def where(self, target: Target, point: Point, axis: int, among: Cells) -> Cells:
        """Returns those of these cells of an axis in which the point would have the outcome."""

    @abstractmethod
    def find(
        self, target: Target, region: Region, near: Point, budget: float = inf
    ) -> Point | None:
        """Returns a point of the region with the outcome, or None if there is none.

        It starts close to `near`. Raises OverBudgetError after `budget` boxes.
        """

    @abstractmethod
    def changes(self, task: RowTask) -> Iterator[Change]:
        """Yields ever better changes. The last is the best; if it has no point, there is none."""

    @abstractmethod
    def reasons(self, task: RowTask, all_optima: bool) -> Iterator[Progress]:
        """Yields the progress on a `separator` or, if the task has another row, a `contrastive`.

        With `all_optima`, a `separator` goes on to list the other smallest reasons.
        """

    @abstractmethod
    def _counterfactual(self, task: RowTask, nearest: Point) -> Iterator[Progress]:
        """Yields the progress on a `counterfactual`, given a point with the foil."""

    def counterfactual(self, task: RowTask) -> Iterator[Progress]:
        """Yields the progress on a `counterfactual`."""
        for change in self.changes(task):
            if change.point:
                return self._counterfactual(task, change.point)
        return iter([Progress(None, is_proved=True)])

    def difference(self, task: RowTask, is_stepwise: bool = False) -> Iterator[Progress]:
        """Yields the progress on a `difference`.

        Verifying a point takes longer than finding the next, so it reports only now and then. If
        it `is_stepwise`, it also reports each new bound.
        """
        actual = task.whole(task.row)
        change, reported_bound = Change(None), 0

        def progress(is_proved: bool = False) -> Progress:
            """Returns the latest change as an explanation, with its bound."""
            terms = Terms(actual, task.whole(change.point)) if change.point else None
            bound = change.bound if task.price_first else len(actual) + change.bound
            return Progress(terms, bound, is_proved)

        try:
            for change in self.changes(task):
                if change.is_slow or (is_stepwise and change.bound > reported_bound):
                    reported_bound = change.bound
                    yield progress()
        except TimeoutError:
            yield progress()
            raise
        yield progress(is_proved=True)

    def counterexample(
        self, target: Target, box: Box, near: Point | None = None, budget: float = inf
    ) -> Point | None:
        """Returns a point of the box without the outcome, or None if there is none."""
        if is_point(box):
            point = point_in(box)
            return None if self.holds(target, point) else point
        return self.find(~target, Region(box), near or point_in(box), budget)

    def worst_point(self, target: Target, box: Box) -> Point | None:
        """Returns a `counterexample`, if possible one that is far from having the outcome."""
        return self.counterexample(target, box)
