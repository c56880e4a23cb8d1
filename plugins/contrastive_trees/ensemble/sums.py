"""A sum of trees: the value that all searches, checks and questions are about.

Each library's model is translated into such sums, over the cells of `boxes.py`.

A *cell* is an interval or a category of a feature that the model tells apart. A *point* has one
cell of each feature, and a *box* has a set of cells of each.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from contrastive_trees.arrays import Array
from contrastive_trees.ensemble.boxes import Cells, Point, Sides, runs, span
from contrastive_trees.ensemble.grid import Grid
from contrastive_trees.ensemble.trees import Branch, Trees


@dataclass(frozen=True, eq=False)
class Sum:
    """Trees with a value in each leaf. At a point, the sum is the base plus the leaves reached."""

    trees: Trees
    values: Array
    """The value of each leaf, by its number."""
    base: float = 0.0
    weights: Array | None = None
    """If it adds up a model's own sums, one for each class, the factor of each."""

    def __neg__(self) -> "Sum":
        return self * -1

    def __mul__(self, factor: float) -> "Sum":
        weights = None if self.weights is None else self.weights * factor
        return Sum(self.trees, self.values * factor, self.base * factor, weights)

    def at(self, points: Sequence[Point]) -> Array:
        """Returns the sum at each point."""
        return np.asarray(self.values[self.trees.leaves_at(points)].sum(axis=1) + self.base)

    def extremes(self) -> tuple[Array, Array]:
        """Returns the least and the greatest leaf value of each tree."""
        leaves, starts = self.trees.leaves()
        values = self.values[leaves]
        return np.minimum.reduceat(values, starts), np.maximum.reduceat(values, starts)


def avoiding(grid: Grid, forbidden: Iterable[Sides]) -> Sum:
    """Returns a sum that is 0 outside all these boxes, and negative in any. It cannot be negated.

    Each box is a tree with a leaf of −1 that takes every point, and a leaf of 0 for each way out
    of the box. So a point may reach several leaves, and the searches give it the best of them.
    """
    branches, anywhere = [], grid.everything[0]
    for sides in forbidden:
        exits = [
            Branch(axis, piece, 1, 1)
            for axis, cells in sides.items()
            for piece in _pieces(grid.everything[axis] & ~cells, grid.ordered[axis])
        ]
        branches += [Branch(0, anywhere, len(exits) + 2, -1), Branch(0, anywhere, 1, 0), *exits]
    trees = replace(Trees.of_branches(grid, branches, depth=2), leaf_count=2)
    return Sum(trees, np.array([-1.0, 0.0]))


def _pieces(cells: Cells, ordered: int) -> list[Cells]:
    """Returns each stretch of ordered cells, and the unordered ones together."""
    unordered = cells >> ordered << ordered
    stretches = [span(first, last) for first, last in runs(cells - unordered, ordered)]
    return [*stretches, unordered] if unordered else stretches
