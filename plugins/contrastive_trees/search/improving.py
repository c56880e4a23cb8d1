"""Good answers to `counterfactual`: change more than is needed, and drop all that can go."""

from collections.abc import Generator
from math import inf
from random import Random

from contrastive_trees.arrays import Array
from contrastive_trees.ensemble.boxes import overlap
from contrastive_trees.ensemble.tasks import RowTask, Terms
from contrastive_trees.search.conflicts import Axes
from contrastive_trees.search.counterfactual_side import CounterfactualSide
from contrastive_trees.search.interleaving import Best, Work
from contrastive_trees.search.reasons import FIRST_BUDGET, SPARE_AXES, Reason
from contrastive_trees.search.searcher import OverBudgetError

_FRESH_SHARE = 0.2
"""Of the attempts, these start from the smallest known reason, and change all that may change."""


class Improver:
    """A local search on the best known answer."""

    def __init__(
        self, task: RowTask, best: Best, reason: Reason, would_be: CounterfactualSide
    ) -> None:
        self._task, self._best, self._reason, self._would_be = task, best, reason, would_be
        self._random, self._budget, self._is_cut_short = Random(0), FIRST_BUDGET, False
        self._trimmed: Terms | None = None

    def improve(self) -> Work:
        is_fresh = True
        while True:
            yield from self.attempt(is_fresh)
            is_fresh = self._random.random() < _FRESH_SHARE
            yield

    def attempt(self, is_fresh: bool) -> Work:
        """When it ends, the best answer has no literal to spare."""
        would_be, (kept, changed, point) = self._would_be, self._of_best()
        if is_fresh:
            wider = self._reason.best, would_be.movable, would_be.strongest(would_be.movable)
        else:
            more = changed | self._some(would_be.movable & ~changed)
            wider = (
                kept | self._some(self._reason.every & ~kept),
                more,
                would_be.raised(point, more),
            )
        for start in (wider, (kept, changed, point)):
            if (yield from self._gives_foil(*start, self._budget)):
                yield from self._drop(*start, self._budget, noise=0.3 if is_fresh else 1.0)
                break
        self._budget *= 1 + self._is_cut_short
        self._is_cut_short = False
        while self._trimmed != self._best.terms:
            self._trimmed = self._best.terms
            if self._keeps_rules(*(start := self._of_best())):
                yield from self._drop(*start, inf, noise=0)

    def _of_best(self) -> tuple[Axes, Axes, Array]:
        """The axes that it keeps, those that θ′ sets, and its would-be point."""
        row, (actual, other) = self._task.row, self._best.terms
        kept = sum(1 << axis for axis in actual)
        changed = sum(1 << axis for axis, cell in other.items() if cell != actual.get(axis))
        point = tuple(other.get(axis, cell) for axis, cell in enumerate(row))
        return kept, changed, self._task.grid.numbered(point)

    def _drop(self, kept: Axes, changed: Axes, point: Array, budget: float, noise: float) -> Work:
        for axis in self._reason.lightest_first(kept | changed, noise):
            fewer = changed & ~(1 << axis)
            if fewer != changed and (yield from self._gives_foil(kept, fewer, point, budget)):
                changed = fewer
            fewer = kept & ~(1 << axis)
            if (
                fewer != kept
                and (yield from self._gives_fact(fewer, budget))
                and (
                    changed >> axis & 1
                    or (yield from self._gives_foil(fewer, changed, point, budget))
                )
            ):
                kept = fewer
            self._best.offer(self._would_be.terms(kept, changed, point))
            yield

    def _gives_fact(self, kept: Axes, budget: float) -> Generator[None, None, bool]:
        try:
            return (yield from self._reason.conflicts.outside(kept, 0, budget)) is None
        except OverBudgetError:
            self._is_cut_short = True
            return False

    def _gives_foil(
        self, kept: Axes, changed: Axes, point: Array, budget: float
    ) -> Generator[None, None, bool]:
        if not self._keeps_rules(kept, changed, point):
            return False
        try:
            bad = yield from self._would_be.bad_setting(kept, changed, point, budget)
        except OverBudgetError:
            self._is_cut_short = True
            return False
        return bad is None

    def _keeps_rules(self, kept: Axes, changed: Axes, point: Array) -> bool:
        if not (allowed := self._task.allowed).forbidden:
            return True
        box = self._task.box_of(self._would_be.terms(kept, changed, point).would_be)
        return any(allowed._replace(box=overlap(allowed.box, box)).points())

    def _some(self, axes: Axes) -> Axes:
        """A few, the weighty ones more likely."""
        return sum(1 << axis for axis in self._reason.lightest_first(axes, 1.0)[-SPARE_AXES:])
