"""An *axis*: a feature together with the *cells* into which a model cuts its values.

All values of one cell take the same path through every tree. Cells are numbered from 0, and a set
of them is a bit mask (`Cells`). With cuts at 10 and 20, a number that may be missing has the cells
(-inf, 10], (10, 20], (20, inf) and NaN.

A *blank* is a missing value, and a *marker* is an ordinary value that stands for one. See `Feature`
for gaps and masked values.
"""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from contrastive.variables import Ends
from contrastive_trees.arrays import Array
from contrastive_trees.ensemble.boxes import Cells, runs, span
from contrastive_trees.ensemble.grid import Grid
from contrastive_trees.features.feature import Feature, decimals_of, deviation_of
from contrastive_trees.values import Blank, last_rounding_to, number_type


@dataclass(frozen=True)
class Axis:
    """A feature with its cells: first the ordered ones between cuts, then categories and blanks."""

    feature: Feature
    cuts: tuple[float, ...] = ()
    """The greatest value of every ordered cell but the last, exactly, in the user's units."""

    @classmethod
    def untested(cls, feature: Feature, cuts: Iterable[float]) -> "Axis":
        """Returns the axis of a feature that no tree tests, so that its markers get no cells."""
        if feature.categories is None:
            feature = replace(feature, markers=(), masked=())
        edges = (edge for gap in feature.gaps for edge in gap if math.isfinite(edge))
        return cls(feature, tuple(sorted({*cuts, *edges})))

    @cached_property
    def ordered(self) -> int:
        """The count of ordered cells, which is 0 for a feature of categories."""
        return len(self.cuts) + 1 if self.feature.categories is None else 0

    @cached_property
    def unordered(self) -> tuple[Any, ...]:
        """The value of every unordered cell: the categories, then the blanks."""
        return self.feature.unordered

    @cached_property
    def size(self) -> int:
        """The count of all cells."""
        return self.ordered + len(self.unordered)

    @cached_property
    def everything(self) -> Cells:
        """The set of all cells."""
        return (1 << self.size) - 1

    @cached_property
    def missing(self) -> Cells:
        """The cells that no change leads into: blanks, markers, and masked or undefined values."""
        feature = self.feature
        markers = [marker for marker in feature.markers if self.cuts or marker in self.unordered]
        cells = {*map(self.cell_of, markers), *feature.incomplete_patterns()}
        blanks = span(self.size - len(feature.blanks), self.size - 1)
        return sum(1 << cell for cell in cells) | self.masked | self.undefined | blanks

    @cached_property
    def masked(self) -> Cells:
        """The cells that a step turns into NaN or infinity, and that no row of the data is in."""
        return sum(span(*self._cells_between(ends)) for ends in self.feature.masked)

    @cached_property
    def undefined(self) -> Cells:
        """The cells in the feature's gaps. No row is there, and they act as their neighbours do."""
        return sum(span(*self._cells_between(gap)) for gap in self.feature.gaps)

    def _cells_between(self, ends: Ends) -> tuple[int, int]:
        """Returns the first and the last cell of the interval (low, high], whose ends are cuts."""
        return bisect_right(self.cuts, ends[0]), bisect_left(self.cuts, ends[1])

    @cached_property
    def cut_decimals(self) -> int:
        """The decimals that the cuts need. Without data, they stand in for the column's."""
        return decimals_of(self.cuts)

    @cached_property
    def cut_deviation(self) -> float:
        """The standard deviation of the cuts. Without data, it stands in for the column's."""
        return deviation_of(np.array(self.cuts, dtype=float))

    @cached_property
    def extents(self) -> Array:
        """Two rows, with the low and the high end of every cell. NaN for an unordered one."""
        extents = np.full((2, self.size), np.nan)
        if self.ordered:
            cuts = np.array(self.cuts, dtype=float)
            lows = cuts + 1 if self.feature.is_integer else cuts
            extents[:, : self.ordered] = [-np.inf, *lows], [*cuts, np.inf]
        return extents

    @cached_property
    def phrases(self) -> dict[tuple[int, int], Any]:
        """A cache for `wording.py`: the words for a single cell, by the cell and its decimals."""
        return {}

    @cached_property
    def _unordered_cells(self) -> dict[Any, int]:
        return {value: cell for cell, value in enumerate(self.unordered, start=self.ordered)}

    def cell_of(self, value: Any) -> int:
        """Returns the cell of a value. Raises KeyError for an unknown category or blank."""
        if type(value) is Blank or not self.ordered:
            return self._unordered_cells[value]
        return bisect_left(self.cuts, value)

    def limits(self, first: int, last: int) -> Ends:
        """Returns the interval (low, high] that the ordered cells from `first` to `last` cover."""
        low = self.cuts[first - 1] if first else -math.inf
        return low, self.cuts[last] if last < len(self.cuts) else math.inf

    def sample(self, cell: int) -> Any:
        """Returns some value in the cell or, if the cell is undefined, in its neighbour."""
        if cell >= self.ordered:
            return self.unordered[cell - self.ordered]
        feature = self.feature
        low, high = self.limits(cell, cell)
        if feature.gaps:
            if gap := feature.gap_at(high):
                first, last = self._cells_between(gap)
                return self.sample(last + 1 if last < len(self.cuts) else first - 1)
            if math.isinf(high) and low < feature.usual_number():
                return feature.usual_number()  # Right beside a gap, a step may overflow.
        if low < 0 <= high:  # A sparse matrix tells zero from the tiniest number.
            return 0 if feature.is_integer else 0.0
        if cell < len(self.cuts):
            return high
        return low + 1 if feature.is_integer else math.nextafter(low, math.inf)

    def samples(self) -> list[Any]:
        """Returns `sample` of every cell, faster than by calling it for all."""
        if self.feature.gaps or not self.ordered:
            return list(map(self.sample, range(self.size)))
        values = [*self.cuts, self.sample(len(self.cuts)), *self.unordered]
        zero = self.cell_of(0)
        values[zero] = self.sample(zero)
        return values

    def runs(self, cells: Cells) -> Iterator[tuple[int, int]]:
        """Yields the first and last cell of every unbroken run. An unordered cell stands alone."""
        return runs(cells, self.ordered)


def cut_below(feature: Feature, number: float) -> float:
    """Returns the greatest value that, once stored in the feature's column, is below `number`."""
    if not math.isfinite(number):
        return number
    if feature.is_integer:
        return math.ceil(number) - 1
    dtype = number_type(feature.dtype)
    float_type = dtype.type if dtype.kind == "f" else np.float64
    with np.errstate(over="ignore"):
        below = np.nextafter(float_type(number), float_type(-math.inf))
        return last_rounding_to(float(below), dtype)


def cut_above(feature: Feature, number: float) -> float:
    """Returns the greatest value that, once stored in the feature's column, is at most `number`."""
    if feature.is_integer and math.isfinite(number):
        return math.floor(number)
    return last_rounding_to(float(number), feature.dtype)


def grid_of(axes: Collection[Axis]) -> Grid:
    """Returns the numbering of the cells of all these axes, which is what the searches use."""
    return Grid([axis.ordered for axis in axes], [len(axis.unordered) for axis in axes])
