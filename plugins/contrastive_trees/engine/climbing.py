"""Greedy moves along one axis at a time. They prove nothing, but give a first answer quickly."""

import numpy as np

from contrastive_trees.cells.ensemble import flags_of
from contrastive_trees.cells.space import Box, Point, moved, point_in
from contrastive_trees.engine.reach import Reach
from contrastive_trees.models.family import Array


class Climber:
    def __init__(self, reach: Reach, row: Point, allowed: Box, foil: int) -> None:
        self.reach, self.ensemble = reach, reach.ensemble
        self.row, self.allowed, self.foil = row, allowed, foil

    def changed(self, point: Point) -> list[int]:
        return [axis for axis, cell in enumerate(point) if cell != self.row[axis]]

    def best_move(self, point: Point, axis: int) -> tuple[float, Point]:
        """The greatest gain in the foil's margin on this axis, and where it is."""
        margins = self._margins(point, axis)
        gains = margins - margins[point[axis]]
        if gains.max() <= 2 * self.ensemble.tolerance:
            return 0.0, point
        return gains.max(), moved(point, axis, int(gains.argmax()))

    def climb(self) -> Point | None:
        """Some point with the foil, if the best move at each step gets there."""
        point = point_in(self.allowed, self.row)
        while self.ensemble.class_at(point) != self.foil:
            self.reach.step()
            gain, point = max(self.best_move(point, axis) for axis in range(len(point)))
            if not gain:
                return None
        return point

    def nearer(self, point: Point) -> Point:
        """Move each change as near to the row as the foil permits, within the data if it can."""
        for index in self.changed(point):
            axis, wins = (
                self.ensemble.axes[index],
                self._margins(point, index) > self.ensemble.tolerance,
            )
            wins[point[index]] = True
            cells = np.flatnonzero(wins)
            distance = np.abs(cells - self.row[index])
            if axis.ordered:
                least, greatest = map(axis.cell_of, axis.feature.span)
                distance += axis.size * ((cells < least) | (cells > greatest)) * (distance > 0)
            point = moved(point, index, int(cells[distance.argmin()]))
        return point

    def _margins(self, point: Point, axis: int) -> Array:
        totals = self.ensemble.totals_along(point, axis)
        own = np.where(flags_of(self.allowed[axis], len(totals)), totals[:, self.foil], -np.inf)
        totals[:, self.foil] = -np.inf
        return np.asarray(own - totals.max(axis=1))
