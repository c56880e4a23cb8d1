"""What a model's leaves show about the rows that it was trained on.

Some training row reached every leaf. So a belief about the columns that leaves a leaf with no
possible row is false, whatever a sample of the data suggests. The exception is a model behind a
sampler such as SMOTE, whose made-up rows lie between the real ones. A leaf of which its
library does not know this, as in a symmetric tree, shows nothing.
"""

import math
from collections.abc import Collection, Sequence
from functools import cache
from typing import Any

import numpy as np

from contrastive_trees.cells.ensemble import Ensemble, starts_of
from contrastive_trees.data.features import FARTHEST
from contrastive_trees.data.values import Blank
from contrastive_trees.models.family import Array


class Evidence:
    def __init__(self, ensemble: Ensemble, imputed: Collection[int], is_reached: Array) -> None:
        """`ensemble` has nothing inferred. In `imputed` columns, a blank becomes a number."""
        self._ensemble, self._imputed = ensemble, imputed
        self._is_resampled = ensemble.schema.model.is_resampled
        self._axis_of = {axis.feature.columns[0]: n for n, axis in enumerate(ensemble.axes)}
        self._starts, self._sets_on = starts_of(ensemble.node), cache(self._find_sets_on)
        self._is_reached = is_reached[ensemble.node[self._starts]]

    def tests(self, column: int) -> bool:
        return column in self._axis_of

    def cuts(self, column: int) -> Array:
        return np.array(
            self._ensemble.axes[self._axis_of[column]].cuts if self.tests(column) else []
        )

    def needs_fractions(self, column: int) -> bool:
        """Whether some leaf takes numbers, but no whole one and no imputed one."""
        if self._is_resampled or not self.tests(column):
            return False
        filled = self._holding(column, Blank.NAN) & (column in self._imputed)
        whole = self._leaves(self._with_whole(column, -FARTHEST, FARTHEST) | filled)
        return bool((self._leaves(self._with_numbers(column)) & ~whole).any())

    def needs_beyond(self, column: int, least: float, greatest: float) -> bool:
        """Whether some leaf takes neither a blank nor a whole number within these bounds."""
        if self._is_resampled or not self.tests(column):
            return False
        possible = self._with_whole(column, least, greatest) | self._holding(column, Blank.NAN)
        return not self._leaves(possible).all()

    def needs(self, column: int, value: Any, others: Sequence[Any], is_whole: bool = False) -> bool:
        """Whether some leaf takes this category or blank, but no number and none of the others."""
        if not self.tests(column):
            return False
        possible = self._with_numbers(column)
        if is_whole and not self._is_resampled:
            possible = self._with_whole(column, -FARTHEST, FARTHEST)
        possible = possible | self._holding(column, *others)
        return bool((self._leaves(self._holding(column, value)) & ~self._leaves(possible)).any())

    def permits_group(self, columns: Sequence[int], has_other: bool) -> bool:
        """Whether every leaf takes a row with one of these flags set, or perhaps none."""
        if self._is_resampled:
            return True
        count = len(self._ensemble.node)
        must_be_set, may_be_set = np.zeros(count, dtype=int), np.zeros(count, dtype=bool)
        possible = np.ones(count, dtype=bool)
        for column in columns:
            if not self.tests(column):
                may_be_set[:] = True
                continue
            zero, one = self._holding(column, 0), self._holding(column, 1)
            must_be_set += ~zero
            may_be_set |= one
            possible &= zero | one
        return bool(self._leaves(possible & (must_be_set <= 1) & (may_be_set | has_other)).all())

    def permits_link(self, columns: Sequence[int], patterns: Sequence[Sequence[Any]]) -> bool:
        """Whether every leaf takes one of these combinations of values."""
        if self._is_resampled:
            return True
        possible = np.zeros(len(self._ensemble.node), dtype=bool)
        for pattern in patterns:
            pairs = zip(columns, pattern, strict=True)
            possible |= np.logical_and.reduce(
                [self._holding(c, v) for c, v in pairs if self.tests(c)]
            )
        return bool(self._leaves(possible).all())

    def _leaves(self, pieces: Array) -> Array:
        """For each leaf that was reached, whether one of its boxes has the property."""
        return np.asarray(np.logical_or.reduceat(pieces, self._starts)[self._is_reached])

    def _by_box(self, column: int, sets: Array, untested: bool = True) -> Array:
        sets[0] = untested
        return np.asarray(sets[self._sets_on(self._axis_of[column])])

    def _find_sets_on(self, axis: int) -> Array:
        """The number of each leaf's set on this axis, or 0 if it has none."""
        ensemble = self._ensemble
        own = np.where(
            ensemble.set_axis == axis, np.arange(len(ensemble.set_axis), dtype=np.int32), 0
        )
        return np.asarray(own[ensemble.leaf_sets].max(axis=1))

    def _with_numbers(self, column: int) -> Array:
        return self._by_box(column, self._ensemble.set_start < self._ensemble.set_end)

    def _with_whole(self, column: int, least: float, greatest: float) -> Array:
        edges = np.floor(np.clip([-math.inf, *self.cuts(column), math.inf], least - 1, greatest))
        ensemble = self._ensemble
        low, high = (edges.take(at, mode="clip") for at in (ensemble.set_start, ensemble.set_end))
        return self._by_box(column, low < high)

    def _holding(self, column: int, *values: Any) -> Array:
        ensemble, axis = self._ensemble, self._ensemble.axes[self._axis_of[column]]
        sets = np.zeros(len(ensemble.set_axis), dtype=bool)
        for value in values:
            if value in axis.loose:
                sets |= ensemble.loose_masks[ensemble.set_mask, axis.loose.index(value)]
            elif axis.ordered and not isinstance(value, Blank):
                cell = axis.cell_of(value)
                sets |= (ensemble.set_start <= cell) & (cell < ensemble.set_end)
        return self._by_box(column, sets)
