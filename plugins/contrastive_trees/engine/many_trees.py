"""An ensemble's searcher: what it gives at a point and along a line, and its best change."""

import math
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import numpy as np

from contrastive_trees.cells.ensemble import Ensemble
from contrastive_trees.cells.leaves import mask_of
from contrastive_trees.cells.outcomes import Outcome
from contrastive_trees.cells.space import Cells, Point, moved
from contrastive_trees.engine.covering import Covering
from contrastive_trees.engine.deepening import Deepening
from contrastive_trees.engine.driver import Driver
from contrastive_trees.engine.kernels import nodes
from contrastive_trees.engine.kernels.cheapest import cheapest
from contrastive_trees.engine.kernels.climb import climb
from contrastive_trees.engine.kernels.compiling import announced
from contrastive_trees.engine.kernels.cover import cover
from contrastive_trees.engine.kernels.reach import reach
from contrastive_trees.engine.searcher import (
    Change,
    OverBudgetError,
    Step,
)
from contrastive_trees.models.family import Array


class ManyTrees(Driver):
    def best_change(self, change: Change) -> Iterator[Step]:
        deepening = Deepening(self, change)
        return deepening.by_price() if change.price_first else deepening.by_count()

    def totals_along(self, point: Point, axis: int) -> tuple[Array, Array]:
        cells = self.ensemble.numbered(point).tolist()
        return self._swept(point, axis, cells[:axis] + cells[axis + 1 :])

    def holds(self, outcome: Outcome, point: Point) -> bool:
        surely, maybe = self._verdict(outcome, point)
        return surely or (maybe and bool(self.ensemble.settle(outcome, [point])[0]))

    def class_at(self, point: Point) -> int:
        if not self.ensemble.schema.model.classes:
            return 0
        scoring = self.ensemble.scoring
        likely = int(scoring.estimate(self.totals_at(point)[0]).classes[0])
        if self._verdict(scoring.outcome_of(likely), point)[0]:
            return likely
        return int(self.ensemble.predict([self.ensemble.row_at(point)]).classes[0])

    def where(self, outcome: Outcome, point: Point, axis: int, among: Cells) -> Cells:
        line = self._remembered(moved(point, axis, -1), lambda: self.totals_along(point, axis))
        surely, maybe = self.ensemble.scoring.verdicts(outcome, *line)
        tied = [cell for cell in np.flatnonzero(maybe & ~surely).tolist() if among >> cell & 1]
        if tied:
            surely[tied] = self.ensemble.settle(
                outcome, [moved(point, axis, cell) for cell in tied]
            )
        return mask_of(surely) & among

    def _verdict(self, outcome: Outcome, point: Point) -> tuple[bool, bool]:
        """Whether the outcome surely holds, and whether it may."""

        def judge() -> tuple[bool, bool]:
            surely, maybe = self.ensemble.scoring.verdicts(outcome, *self.totals_at(point))
            return bool(surely[0]), bool(maybe[0])

        return self._remembered((outcome, point), judge)

    def totals_at(self, point: Point) -> tuple[Array, Array]:
        return self._remembered(point, lambda: self._totals_at(point))

    def _totals_at(self, point: Point) -> tuple[Array, Array]:
        totals, is_exact = self._swept(point, 0, self.ensemble.numbered(point).tolist())
        return totals[point[0], None], is_exact[point[0], None]

    def _swept(self, point: Point, axis: int, fixed: list[int]) -> tuple[Array, Array]:
        """The sums along an axis. They are right wherever the point has the `fixed` cells."""
        values, rows = self.ensemble.scoring.values, self.ensemble.axes[axis].size + 1
        totals, inexact = np.zeros((rows, values.shape[1])), np.zeros(rows, dtype=bool)
        numbered, leaves = self.ensemble.numbered(point), self._sifted(self.leaves, fixed, 0)
        self.meter.work += len(leaves) // 4
        nodes.sweep(self.table, values, leaves, numbered, axis, totals, inexact)
        return totals[:-1] + totals[-1], ~(inexact[:-1] | inexact[-1])


def load_kernels(ensemble: Ensemble) -> None:
    """Compile the kernels, or load them from the cache, so that no time limit pays for that."""
    entries: Any = (cheapest, reach, climb, cover, nodes.start, nodes.sweep)
    if all(each.overloads for each in entries):
        return
    searcher, outcome = ManyTrees(ensemble), Outcome(0, (0.5, math.inf))
    point = (0,) * len(ensemble.axes)
    permitted, way = ensemble.flags([1] * len(point)), next(searcher.ways(outcome, ()))
    with announced():
        searcher.totals_along(point, 0)
        numbered = ensemble.numbered(point)
        searcher.climb(outcome, numbered.copy(), numbered, permitted, 0 * numbered)
        next(Covering((1, 0), [0]).candidates(0))
        for kernel in (cheapest, reach):
            with suppress(OverBudgetError):
                next(
                    searcher.run(
                        kernel, outcome, way, permitted, point, permitted.astype(np.int64), budget=0
                    )
                )
