"""Widens the cells of an explanation as far as its guarantee holds."""

import time
from collections.abc import Sequence

from contrastive_trees.cells.space import Box, Cells, Point, members, narrowed, point_in, span
from contrastive_trees.engine.reach import Reach


class Widener:
    def __init__(self, reach: Reach, classes: Sequence[int], boxes: Sequence[Box]) -> None:
        """Every point of `boxes[side]` has the class `classes[side]`, and that stays so."""
        self.reach, self.classes, self.boxes = reach, classes, boxes
        self.is_widest = True
        """False if time ran out, so that some condition may be narrower than it need be."""

    def widen(self, jobs: Sequence[tuple[int, Sequence[int], Cells]], deadline: float) -> None:
        """Each job is an axis, the sides that it must hold for, and the cells that it may take."""
        for done, (axis, sides, room) in enumerate(jobs):
            now = time.monotonic()
            self.reach.deadline = now + (deadline - now) * min(2 / (len(jobs) - done), 1)
            try:
                self._widen(axis, sides, room)
            except TimeoutError:
                self.is_widest = False

    def _widen(self, index: int, sides: Sequence[int], room: Cells) -> None:
        axis, cells = self.reach.ensemble.axes[index], self.boxes[sides[0]][index]
        ordered = span(0, axis.ordered - 1)
        if cells & ordered:
            first, last = next(axis.runs(cells))
            floor, ceiling = next(run for run in axis.runs(room | cells) if run[1] >= last)
            self._extend(index, sides, first, floor)
            self._extend(index, sides, last, ceiling)
        else:  # From "missing", numbers are taken from the lowest up, and from the highest down.
            for first, last in axis.runs(room & ordered):
                if self._extend(index, sides, first - 1, last) < last:
                    self._extend(index, sides, last + 1, first)
        for cell in members(room & ~ordered & ~cells):
            self._try(index, sides, 1 << cell)

    def _extend(self, axis: int, sides: Sequence[int], reached: int, end: int) -> int:
        """Take the cells from `reached` towards `end` until one fails. Return the last taken."""
        step, goal = (1 if end > reached else -1), end
        while reached != end:
            failure = self._try(axis, sides, span(*sorted((reached + step, goal))), reached)
            if failure is None:
                reached = goal
            else:
                end = failure[axis] - step
            goal = reached + step * ((abs(end - reached) + 1) // 2)
        return reached

    def _try(self, axis: int, sides: Sequence[int], cells: Cells, near: int = 0) -> Point | None:
        """Add the cells, or return a point that shows why not."""
        for side in sides:
            slab = narrowed(self.boxes[side], axis, cells)
            start = point_in(slab, (max(near, 0),) * len(slab))
            if failure := self.reach.outside(slab, self.classes[side], start):
                return failure
        for side in sides:
            self.boxes[side][axis] |= cells
        return None
