"""The values that one numeric feature of a row may move to.

A *cell* is an interval or a category of a feature that the model tells apart. *Advice* is a change
of a row that gives the wanted outcome and meets further conditions, such as round numbers.

The model sees only cells (see `features/axis.py`), but advice names a value: a multiple of the
feature's step, within its bounds, and as near to the row's value as the cell allows.
"""

import math
from decimal import Decimal
from typing import Any

import numpy as np

from contrastive.variables import Ends
from contrastive_trees.arrays import Array
from contrastive_trees.ensemble.boxes import Cells, span
from contrastive_trees.features.axis import Axis
from contrastive_trees.features.intervals import ANY_NUMBER, intersection
from contrastive_trees.features.wording import nearest_value


class FeatureDomain:
    """A feature's `current` value, and the multiples of its `step` that lie within its `bounds`.

    It may always keep its current value, even one that is no such multiple or is out of bounds.
    """

    def __init__(self, axis: Axis, current: Any, step: float | None, bounds: Ends) -> None:
        self.axis, self.current, self.step, self.bounds = axis, current, step, bounds
        self.is_missing = bool(axis.missing >> axis.cell_of(current) & 1)
        """Whether the current value is a blank, or a marker such as -999."""
        lows, self._cell_highs = axis.extents[:, : axis.ordered]
        self._cell_lows = lows if axis.feature.is_integer else np.nextafter(lows, np.inf)
        self._step_decimals = -int(Decimal(repr(step or 1)).normalize().as_tuple().exponent)

    def nearest_values(self, within: Ends = ANY_NUMBER) -> Array:
        """Returns the value of every ordered cell that is nearest to the current one.

        A cell that has no value of the domain `within` the interval gets NaN.
        """
        least, greatest = intersection(within, self.bounds)
        lows = np.maximum(self._cell_lows, float(least))
        highs = np.minimum(self._cell_highs, float(greatest))
        values = np.clip(self.axis.feature.median if self.is_missing else self.current, lows, highs)
        if self.step:
            above, below = self._round_up(values), self._round_down(values)
            is_above_nearer = (above <= highs) & (above - values <= values - below)
            values = np.where((below < lows) | is_above_nearer, above, below)
        values = np.where((lows <= values) & (values <= highs), values, np.nan)
        if not self.is_missing and within[0] <= self.current <= within[1]:
            values[self.axis.cell_of(self.current)] = self.current
        return values

    def value_in(self, cell: int, within: Ends = ANY_NUMBER) -> Any:
        """Returns the value that a change to this cell takes."""
        stays_missing = self.is_missing and cell == self.axis.cell_of(self.current)
        if cell >= self.axis.ordered or stays_missing:
            return self.current
        value = self.nearest_values(within)[cell].item()
        if value == self.current:
            return self.current
        if not self.step:  # A rounder value of the cell reads better.
            rounder = nearest_value(self.axis, 1 << cell, self.current)
            if self.bounds[0] <= rounder <= self.bounds[1]:
                value = rounder
        return int(value) if self.axis.feature.is_integer else value

    def tightened(self, within: Ends, cells: Cells) -> Ends:
        """Returns the least and the greatest value of the domain in an interval and some cells."""
        first, last = (cells & -cells).bit_length() - 1, cells.bit_length() - 1
        cut_below, cut_above = self.axis.limits(first, last)
        low, high = intersection(within, (math.nextafter(cut_below, math.inf), cut_above))
        least = float(self._round_up(float(max(low, self.bounds[0]))))
        greatest = float(self._round_down(float(min(high, self.bounds[1]))))
        values = [least, greatest] if least <= greatest else []
        if low <= self.current <= high:
            values.append(self.current)
        return min(values), max(values)

    def cells_in(self, ends: Ends) -> Cells:
        """Returns the cells that an interval passes through, but for those of missing values."""
        first, last = map(self.axis.cell_of, ends)
        return span(first, last) & ~self.axis.missing if first != last else 1 << first

    def _round_up(self, values: Any) -> Any:
        """Returns the least multiples of the step that are no smaller than the values."""
        step = self.step or 1
        count = np.floor(values / step)
        lower = (count * step).round(self._step_decimals)
        upper = ((count + 1) * step).round(self._step_decimals)
        return np.where(lower >= values, lower, upper) + 0.0  # ColumnAdder 0 turns -0 into 0.

    def _round_down(self, values: Any) -> Any:
        """Returns the greatest multiples of the step that are no greater than the values."""
        return 0.0 - self._round_up(-values)
