"""What can be asked of a compiled model, whether it is one tree or many."""

import math
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import NamedTuple, Self, TypeVar

from contrastive_trees.cells.ensemble import Ensemble
from contrastive_trees.cells.outcomes import Outcome
from contrastive_trees.cells.space import Box, Cells, Point, Region, point_in
from contrastive_trees.models.family import Array

T = TypeVar("T")
_REMEMBERED = 32
_due = ContextVar("due", default=math.inf)


class OverBudgetError(Exception):
    """A search was given up, and says nothing."""


class Overdue(BaseException):
    """A question was called off. Unlike a time-out, it leaves no answer, and so is no Exception."""


@contextmanager
def due_within(seconds: float) -> Iterator[None]:
    """Raises Overdue from any search that is still running by then."""
    token = _due.set(time.monotonic() + seconds)
    try:
        yield
    finally:
        _due.reset(token)


@dataclass(frozen=True)
class Change:
    """The best point of a region that has an outcome."""

    outcome: Outcome
    row: Point
    allowed: Region
    prices: Array | None = None
    """For every cell. They never fall on the way out from the row's own, which are 0."""
    price_first: bool = False
    """Whether the price counts before the number of changed axes, or after it."""


class Bound(NamedTuple):
    """No point is better than this on the first of the two criteria."""

    least: int


Step = Bound | Point | None
"""A bound, a better point than all before, or None once the search has worked for a while."""


@dataclass
class Meter:
    """A clock that reads the same on every run and machine: the leaves that searches have read."""

    work: int = 0


class Searcher(ABC):
    """The searches of one question, under one deadline."""

    def __init__(self, ensemble: Ensemble, deadline: float = math.inf) -> None:
        self.ensemble, self.deadline, self._recent = ensemble, deadline, ensemble.recent
        self.meter, self.most_work = Meter(), math.inf

    @abstractmethod
    def find(
        self, outcome: Outcome, region: Region, near: Point, budget: float = math.inf
    ) -> Point | None:
        """Some point with the outcome, if there is one. OverBudgetError after `budget` nodes."""

    @abstractmethod
    def best_change(self, change: Change) -> Iterator[Step]:
        """When it ends, its last point is the best, and with no point there is none."""

    @abstractmethod
    def totals_along(self, point: Point, axis: int) -> tuple[Array, Array]:
        """The sums over the trees in each cell of one axis, and whether they are exact."""

    @abstractmethod
    def within(self, box: Box) -> Self:
        """One that is quicker, as it is only ever asked about this box."""

    @abstractmethod
    def totals_at(self, point: Point) -> tuple[Array, Array]: ...

    @abstractmethod
    def holds(self, outcome: Outcome, point: Point) -> bool: ...

    @abstractmethod
    def class_at(self, point: Point) -> int: ...

    @abstractmethod
    def where(self, outcome: Outcome, point: Point, axis: int, among: Cells) -> Cells:
        """Those of these cells to which the point could move on one axis, and have the outcome."""

    def _remembered(self, key: Hashable, work: Callable[[], T]) -> T:
        """Posing, checking and widening all ask about the same few points and lines."""
        recent: dict[Hashable, T] = self._recent
        if (known := recent.get(key)) is None:
            if len(recent) >= _REMEMBERED:
                recent.clear()
            known = recent[key] = work()
        return known

    def keep_time(self) -> None:
        if (now := time.monotonic()) > self.deadline or self.meter.work > self.most_work:
            raise TimeoutError
        if now > _due.get():
            raise Overdue

    def counterexample(
        self, outcome: Outcome, box: Box, near: Point | None = None, budget: float = math.inf
    ) -> Point | None:
        """A point of the box without the outcome."""
        if not any(cells & cells - 1 for cells in box):
            return None if self.holds(outcome, point := point_in(box)) else point
        return self.find(~outcome, Region(box), near or point_in(box), budget)

    def worst_point(self, outcome: Outcome, box: Box, starts: list[Point]) -> Point | None:
        """A counterexample, if possible far from the outcome. `starts` keeps where to look."""
        return self.counterexample(outcome, box)


def changed(point: Point, row: Point) -> Sequence[int]:
    return [axis for axis, cell in enumerate(point) if cell != row[axis]]
