"""The best change under what a list of sums cannot say: derived columns, steps and overshoot.

A *part* is a number that a derived column or an inequality depends on. A *branch* bounds the value
of each part, and so of each derived column. Within those bounds the search may move a derived
column freely, and so its best change bounds the branch from below. The best branch is taken first.
If the true values of its change meet every condition, nothing is better. Otherwise the branch is
split, or the changes that fail for the same cause are forbidden in it.
"""

import math
from collections.abc import Callable, Iterator
from heapq import heappop, heappush
from itertools import count
from typing import NamedTuple

from contrastive_trees.arrays import Array
from contrastive_trees.ensemble.boxes import Point, Sides
from contrastive_trees.ensemble.goals import Target
from contrastive_trees.ensemble.tasks import Progress, RowTask
from contrastive_trees.features.feature import Row
from contrastive_trees.recourse.action_set import ActionSet, Spans
from contrastive_trees.recourse.overshoot import Overshoot

Search = Callable[[RowTask], Iterator[Progress]]


class FeasibleChange(NamedTuple):
    """A change that meets every condition."""

    row: Row
    point: Point
    prices: Array
    key: tuple[int, int]


class _Branch(NamedTuple):
    spans: Spans
    forbidden: tuple[Sides, ...]


class RecourseSearch:
    def __init__(self, actions: ActionSet, target: Target, search: Search) -> None:
        self._actions, self._target, self._search = actions, target, search
        self._overshoot = Overshoot(actions)
        self._pending: list[tuple[tuple[int, int], int, Iterator[tuple[int, int]]]] = []
        self._turns = count(0, -1)
        self.best: FeasibleChange | None = None

    def run(self, is_any_enough: bool = False) -> None:
        """Prove `best`, or that there is none. After a TimeoutError, it is the best known."""
        self._add((0, 0), _Branch(self._actions.spans, self._actions.allowed.forbidden))
        while self._pending and not (
            self.best and (is_any_enough or self.best.key <= self._pending[0][0])
        ):
            self._actions.clock.check()
            bound, _, work = heappop(self._pending)
            if (later := next(work, None)) is not None:
                heappush(self._pending, (max(bound, later), next(self._turns), work))

    def _add(self, bound: tuple[int, int], branch: _Branch) -> None:
        heappush(self._pending, (bound, next(self._turns), self._work(branch)))

    def _work(self, branch: _Branch) -> Iterator[tuple[int, int]]:
        """Yields ever higher bounds on the branch, and then settles or splits it."""
        actions = self._actions
        if (task := actions.task(branch.spans, branch.forbidden, self._target)) is None:
            return
        point, offset = None, len(task.whole(task.row)) + len(actions.followers)
        for terms, bound, is_proved in self._search(task):
            if terms:
                point = tuple(terms.would_be.get(axis, 0) for axis in range(len(task.row)))
            if not is_proved:
                if terms and point:
                    self._judge(branch, task, point)
                yield bound - offset * (not task.price_first), 0
        if point:
            yield (key := actions.key(task, point))
            for child in self._judge(branch, task, point):
                self._add(key, child)

    def _judge(self, branch: _Branch, task: RowTask, point: Point) -> list[_Branch]:
        """Keep the change if it is good. If not, branches with all other changes of this one."""
        actions, (spans, forbidden) = self._actions, branch
        row = actions.row_at(point, spans)
        if (axis := actions.fault(row, point, spans, self._target)) is not None:
            halves = actions.halves(axis, spans)
            return [_Branch(spans | {axis: half}, forbidden) for half in halves]
        if strange := actions.strangers(point):
            return [_Branch(spans, (*forbidden, *strange))]
        if failure := self._overshoot.failure(row):
            ranges, sides = failure
            children = []
            for axis, (low, high) in ranges.items():
                own, inner = spans[axis], (max(low, spans[axis][0]), min(high, spans[axis][1]))
                rest = (own[0], _before(inner[0])), (-_before(-inner[1]), own[1])
                children += [_Branch(spans | {axis: x}, forbidden) for x in rest if x[0] <= x[1]]
                spans = spans | {axis: inner}
            return [*children, _Branch(spans, (*forbidden, sides))] if sides else children
        assert task.prices is not None
        way = FeasibleChange(
            row, actions.translation.point_of(row), task.prices, actions.key(task, point)
        )
        self.best = min(self.best or way, way, key=lambda each: each.key)
        return []


def _before(number: float) -> float:
    return math.nextafter(number, -math.inf)
