"""Good answers to `counterfactual`: change more than is needed, and drop all that can go."""

from collections.abc import Generator
from random import Random

from contrastive_trees.boxes.reasons import FIRST_BUDGET, SPARE_AXES, Reason
from contrastive_trees.boxes.terms import Best, Work, box_of
from contrastive_trees.boxes.would_be import WouldBe
from contrastive_trees.cells.space import overlap
from contrastive_trees.encoding.reading import RowTask
from contrastive_trees.engine.conflicts import Axes
from contrastive_trees.engine.searcher import OverBudgetError
from contrastive_trees.models.family import Array

_FRESH_SHARE = 0.2
"""Of the attempts, these start from the smallest known reason, and change all that may change."""


class Improver:
    def __init__(self, asked: RowTask, best: Best, reason: Reason, would_be: WouldBe) -> None:
        self._asked, self._best, self._reason, self._would_be = asked, best, reason, would_be
        self._random, self._budget, self._is_cut_short = Random(0), FIRST_BUDGET, False

    def improve(self) -> Work:
        row, would_be, is_fresh = self._asked.row, self._would_be, True
        while True:
            actual, other = self._best.terms
            kept = sum(1 << axis for axis in actual)
            changed = sum(1 << axis for axis, cell in other.items() if cell != row[axis])
            point = self._asked.ensemble.numbered(tuple(other.get(a, c) for a, c in enumerate(row)))
            if is_fresh:
                starts = [
                    (self._reason.best, would_be.movable, would_be.strongest(would_be.movable))
                ]
            else:
                more = changed | self._some(would_be.movable & ~changed)
                some = kept | self._some(self._reason.every & ~kept)
                starts = [(some, more, would_be.raised(point, more))]
            for start in [*starts, (kept, changed, point)]:
                if (yield from self._gives_foil(*start)):
                    yield from self._drop(*start, noise=0.3 if is_fresh else 1.0)
                    break
            self._budget *= 1 + self._is_cut_short
            self._is_cut_short, is_fresh = False, self._random.random() < _FRESH_SHARE
            yield

    def _drop(self, kept: Axes, changed: Axes, point: Array, noise: float) -> Work:
        reason, would_be = self._reason, self._would_be
        for axis in reason.lightest_first(kept | changed, noise):
            fewer = changed & ~(1 << axis)
            if fewer != changed and (yield from self._gives_foil(kept, fewer, point)):
                changed = fewer
            fewer = kept & ~(1 << axis)
            if fewer != kept and (yield from self._gives_fact(fewer)):
                is_same = changed >> axis & 1
                kept = (
                    fewer
                    if is_same or (yield from self._gives_foil(fewer, changed, point))
                    else kept
                )
            self._best.offer(would_be.terms(kept, changed, point))
            yield

    def _gives_fact(self, kept: Axes) -> Generator[None, None, bool]:
        try:
            return (yield from self._reason.conflicts.outside(kept, 0, self._budget)) is None
        except OverBudgetError:
            self._is_cut_short = True
            return False

    def _gives_foil(self, kept: Axes, changed: Axes, point: Array) -> Generator[None, None, bool]:
        allowed = self._asked.allowed
        if allowed.forbidden:
            box = box_of(self._asked, self._would_be.terms(kept, changed, point).would_be)
            if not next(allowed._replace(box=overlap(allowed.box, box)).points(), None):
                return False
        try:
            bad = yield from self._would_be.bad_setting(kept, changed, point, self._budget)
        except OverBudgetError:
            self._is_cut_short = True
            return False
        return bad is None

    def _some(self, axes: Axes) -> Axes:
        """A few, the weighty ones more likely."""
        return sum(1 << axis for axis in self._reason.lightest_first(axes, 1.0)[-SPARE_AXES:])
