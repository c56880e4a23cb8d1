"""What a model's leaves show about the rows that it was trained on.

Some training row reached every leaf. So a belief about the columns that leaves a leaf with no
possible row is false, whatever a sample of the data suggests. The exception is a model behind a
sampler such as SMOTE, whose synthetic rows lie between the real ones. A leaf that is not known to
have been reached, as in a symmetric tree, shows nothing.

A *piece* is one box of cells that leads to a leaf; most leaves have just one. A piece's *side* on
an axis is the set of cells that it allows there.

An *axis* is a feature with the *cells* into which the model's thresholds cut it. A *blank* is a
missing value.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from contrastive_trees.arrays import Array, offsets_of
from contrastive_trees.features.axis import Axis
from contrastive_trees.features.feature import FARTHEST
from contrastive_trees.pipeline.model import Model
from contrastive_trees.translation.walk import Walk
from contrastive_trees.values import Blank


class Evidence:
    """Tells which beliefs about the columns would leave a leaf with no possible row."""

    def __init__(self, axes: Sequence[Axis], walk: Walk, model: Model) -> None:
        """`walk` has the model's trees, rebuilt on the `axes`.

        The axes must be as wide as possible, with nothing inferred about them yet.
        """
        self._axes, self._trees, self._origins = axes, walk.trees, walk.origins
        self._imputed, self._is_resampled = model.lineage.imputed, model.lineage.is_resampled
        self._axis_of = {axis.feature.columns[0]: index for index, axis in enumerate(axes)}
        self._is_reached = walk.nodes.is_reached[walk.origins]
        leaves, places = np.nonzero((walk.sides >= 0) & self._is_reached[:, None])
        nodes = walk.trees.nodes[walk.sides[leaves, places]]
        order = np.lexsort([walk.origins[leaves], nodes["axis"]])
        self._leaves, self._nodes = leaves[order], nodes[order]
        """The sides of the leaves that were reached, by axis."""
        self._firsts = offsets_of(np.bincount(nodes["axis"], minlength=len(axes))).tolist()

    def tests(self, column: int) -> bool:
        """Whether some tree tests the column."""
        return column in self._axis_of

    def cuts(self, column: int) -> Array:
        """Returns the values at which the trees cut the column."""
        return np.array(self._axes[self._axis_of[column]].cuts if self.tests(column) else [])

    def needs_fractions(self, column: int) -> bool:
        """Whether some leaf takes numbers, but no integer and no imputed one."""
        if self._is_resampled or not self.tests(column):
            return False
        filled = self._sides_holding(column, Blank.NAN) & (column in self._imputed)
        whole = self._sides_with_whole(column, -FARTHEST, FARTHEST)
        return self._some_leaf_has_only(column, self._sides_with_numbers(column), whole | filled)

    def needs_beyond(self, column: int, least: float, greatest: float) -> bool:
        """Whether some leaf takes neither a blank nor a whole number within these bounds."""
        if self._is_resampled or not self.tests(column):
            return False
        possible = self._sides_with_whole(column, least, greatest) | self._sides_holding(
            column, Blank.NAN
        )
        return self._some_leaf_has_only(column, np.ones_like(possible), possible)

    def needs(self, column: int, value: Any, others: Sequence[Any], is_whole: bool = False) -> bool:
        """Whether some leaf takes this category or blank, but no number and none of the others.

        With `is_whole`, the column's only numbers are integers.
        """
        if not self.tests(column):
            return False
        possible = self._sides_with_numbers(column)
        if is_whole and not self._is_resampled:
            possible = self._sides_with_whole(column, -FARTHEST, FARTHEST)
        possible = possible | self._sides_holding(column, *others)
        return self._some_leaf_has_only(column, self._sides_holding(column, value), possible)

    def permits_group(self, columns: Sequence[int], has_other: bool) -> bool:
        """Whether every leaf takes a row with one of these flags set.

        With `has_other`, a row with none of them set counts too.
        """
        if self._is_resampled:
            return True
        count = len(self._origins)
        must_be_set, may_be_set = np.zeros(count, dtype=int), np.zeros(count, dtype=bool)
        possible = np.ones(count, dtype=bool)
        for column in columns:
            if not self.tests(column):
                may_be_set[:] = True
                continue
            zero, one = self._pieces_taking(column, 0), self._pieces_taking(column, 1)
            must_be_set += ~zero
            may_be_set |= one
            possible &= zero | one
        return self._every_leaf_has(possible & (must_be_set <= 1) & (may_be_set | has_other))

    def permits_link(self, columns: Sequence[int], patterns: Sequence[Sequence[Any]]) -> bool:
        """Whether every leaf takes one of the `patterns`, which are values for the `columns`."""
        if self._is_resampled:
            return True
        possible = np.zeros(len(self._origins), dtype=bool)
        for pattern in patterns:
            pairs = zip(columns, pattern, strict=True)
            possible |= np.logical_and.reduce(
                [
                    self._pieces_taking(column, value)
                    for column, value in pairs
                    if self.tests(column)
                ]
            )
        return self._every_leaf_has(possible)

    def _every_leaf_has(self, flags: Array) -> bool:
        """Whether each leaf that was reached has a piece with the flag."""
        return bool(np.bincount(self._origins, flags)[self._origins[self._is_reached]].all())

    def _some_leaf_has_only(self, column: int, wanted: Array, unwanted: Array) -> bool:
        """Whether some leaf has a wanted side on the column's axis, and no unwanted one."""
        if not (wanted & ~unwanted).any():
            return False
        origins = self._origins[self._leaves[self._side_range(column)]]
        return bool(np.setdiff1d(origins[wanted], origins[unwanted]).size)

    def _side_range(self, column: int) -> slice:
        """Returns where the sides on a column's axis are in `_leaves` and `_nodes`."""
        axis = self._axis_of[column]
        return slice(self._firsts[axis], self._firsts[axis + 1])

    def _pieces_taking(self, column: int, value: Any) -> Array:
        """Returns for each piece whether it allows this value in the column."""
        flags = np.ones(len(self._origins), dtype=bool)
        flags[self._leaves[self._side_range(column)]] = self._sides_holding(column, value)
        return flags

    def _sides_with_numbers(self, column: int) -> Array:
        """Returns for each side on the column's axis whether it has any number."""
        nodes = self._nodes[self._side_range(column)]
        return np.asarray(nodes["start"] < nodes["end"])

    def _sides_with_whole(self, column: int, least: float, greatest: float) -> Array:
        """Returns for each side whether it has a whole number within these bounds."""
        edges = np.floor(np.clip([-math.inf, *self.cuts(column), math.inf], least - 1, greatest))
        nodes, first = self._nodes[self._side_range(column)], self._first_cell(column)
        return np.asarray(edges[nodes["start"] - first] < edges[nodes["end"] - first])

    def _sides_holding(self, column: int, *values: Any) -> Array:
        """Returns for each side whether it has one of these values."""
        axis, nodes = self._axes[self._axis_of[column]], self._nodes[self._side_range(column)]
        flags = np.zeros(len(nodes), dtype=bool)
        for value in values:
            if value in axis.unordered or (axis.ordered and not isinstance(value, Blank)):
                cell = self._first_cell(column) + axis.cell_of(value)
                flags |= self._trees.has_cells(nodes, np.full(len(nodes), cell))
        return flags

    def _first_cell(self, column: int) -> int:
        """Returns the number of the first cell of a column's axis, among the cells of all axes."""
        return self._trees.grid.firsts[self._axis_of[column]]
