"""The values that one number of a row can move to, where its cells alone do not say that."""

import math
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from typing import Any

import numpy as np

from contrastive.variables import Ends
from contrastive_trees.arrays import Array
from contrastive_trees.ensemble.boxes import Cells, span
from contrastive_trees.features.axis import Axis
from contrastive_trees.features.feature import LARGEST
from contrastive_trees.features.wording import nearest_value

FAR = -LARGEST, LARGEST


@dataclass
class FeatureDomain:
    axis: Axis
    own: Any
    """The row's value, at which it may always stay."""
    step: float | None
    """What every other value is a multiple of."""
    bounds: Ends = FAR
    """Of the other values."""

    def __post_init__(self) -> None:
        self.is_missing = bool(self.axis.missing >> self.axis.cell_of(self.own) & 1)
        self.start = self.axis.feature.median if self.is_missing else self.own
        self._digits = -int(Decimal(repr(self.step or 1)).normalize().as_tuple().exponent)

    def nearest(self, within: Ends = FAR) -> Array:
        """For each ordered cell, its value within these ends that is nearest the row's, or NaN."""
        lowest, highest = self._extents
        low = np.maximum(lowest, max(within[0], self.bounds[0]))
        high = np.minimum(highest, min(within[1], self.bounds[1]))
        values = np.clip(self.start, low, high)
        if self.step:
            above, below = self.up_to(values), self.down_to(values)
            is_above = (below < low) | ((above <= high) & (above - values <= values - below))
            values = np.where(is_above, above, below)
        values = np.where((low <= values) & (values <= high), values, np.nan)
        if not self.is_missing and within[0] <= self.own <= within[1]:
            values[self.axis.cell_of(self.own)] = self.own
        return values

    @cached_property
    def _extents(self) -> tuple[Array, Array]:
        lowest, highest = self.axis.extents[:, : self.axis.ordered]
        return lowest if self.axis.feature.is_integer else np.nextafter(lowest, np.inf), highest

    def up_to(self, values: Any) -> Any:
        """The least multiple of the step that is no smaller."""
        count = np.floor(values / (self.step or 1))
        first, second = (np.round(n * (self.step or 1), self._digits) for n in (count, count + 1))
        return np.where(first >= values, first, second) + 0.0

    def down_to(self, values: Any) -> Any:
        return 0.0 - self.up_to(-values)

    def value_in(self, cell: int, within: Ends = FAR) -> Any:
        """The one that a change to this cell takes."""
        if cell >= self.axis.ordered or (self.is_missing and cell == self.axis.cell_of(self.own)):
            return self.own
        value = self.nearest(within)[cell].item()
        if value == self.own:
            return self.own
        if not self.step:  # A rounder one, if that is within the bounds too.
            rounder = nearest_value(self.axis, 1 << cell, self.own)
            value = rounder if self.bounds[0] <= rounder <= self.bounds[1] else value
        return int(value) if self.axis.feature.is_integer else value

    def window(self, value: Any, overshoot: float, held: Ends) -> Ends:
        """From a new value to as far as it may overshoot, within what the column may hold."""
        if self.is_missing or value == self.own:
            return value, value
        far = min(max(value + overshoot * (value - self.own), held[0], FAR[0]), held[1], FAR[1])
        if self.axis.feature.is_integer:
            far = math.floor(far + 1e-9) if value > self.own else math.ceil(far - 1e-9)
        return (value, max(far, value)) if value > self.own else (min(far, value), value)

    def cells(self, ends: Ends) -> Cells:
        """Those that have a number within these ends. A marker of missing ones is none."""
        first, last = map(self.axis.cell_of, ends)
        return span(first, last) & ~self.axis.missing if first != last else 1 << first
