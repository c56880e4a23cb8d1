"""A feature together with the cells into which a model cuts it."""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from contrastive_trees.arrays import Array
from contrastive_trees.ensemble.boxes import Cells, runs, span
from contrastive_trees.ensemble.grid import Grid
from contrastive_trees.features.feature import Feature, decimals_of, deviation_of
from contrastive_trees.values import Blank, last_rounding_to, number_type


@dataclass(frozen=True)
class Axis:
    """First the ordered cells, which lie between cuts; then the categories and blanks."""

    feature: Feature
    cuts: tuple[float, ...] = ()
    """The greatest value of each ordered cell but the last, exactly, in the user's units."""

    @classmethod
    def untested(cls, feature: Feature, cuts: Iterable[float]) -> "Axis":
        """For a feature that no tree tests, and whose markers therefore have no cells."""
        plain = replace(feature, markers=(), masked=()) if feature.categories is None else feature
        edges = (edge for gap in feature.gaps for edge in gap if math.isfinite(edge))
        return cls(plain, tuple(sorted({*cuts, *edges})))

    @cached_property
    def ordered(self) -> int:
        return len(self.cuts) + 1 if self.feature.categories is None else 0

    @cached_property
    def unordered(self) -> tuple[Any, ...]:
        return self.feature.unordered

    @cached_property
    def size(self) -> int:
        return self.ordered + len(self.unordered)

    @cached_property
    def everything(self) -> Cells:
        return (1 << self.size) - 1

    @cached_property
    def missing(self) -> Cells:
        """The cells that no change leads into: blanks, markers, and masked or undefined values."""
        feature = self.feature
        markers = [marker for marker in feature.markers if self.cuts or marker in self.unordered]
        cells = sum({1 << self.cell_of(marker) for marker in markers})
        cells |= sum(1 << place for place in feature.incomplete_patterns())
        blanks = span(self.size - len(feature.blanks), self.size - 1)
        return cells | self.masked | self.undefined | blanks

    @cached_property
    def masked(self) -> Cells:
        """The cells that a step turns into NaN or infinity, and that no row of the data is in."""
        return sum(span(*self._cells_of_gap(stretch)) for stretch in self.feature.masked)

    @cached_property
    def undefined(self) -> Cells:
        """The cells in the feature's gaps. No row is there, and each acts as its neighbour does."""
        return sum(span(*self._cells_of_gap(gap)) for gap in self.feature.gaps)

    def _cells_of_gap(self, gap: tuple[float, float]) -> tuple[int, int]:
        return bisect_right(self.cuts, gap[0]), bisect_left(self.cuts, gap[1])

    @cached_property
    def cut_decimals(self) -> int:
        return decimals_of(self.cuts)

    @cached_property
    def cut_deviation(self) -> float:
        return deviation_of(np.array(self.cuts, dtype=float))

    @cached_property
    def extents(self) -> Array:
        """The least and the greatest value that each cell can hold. NaN for an unordered one."""
        extents, cuts = np.full((2, self.size), np.nan), np.array(self.cuts, dtype=float)
        if self.ordered:
            extents[0, : self.ordered] = [-np.inf, *(cuts + self.feature.is_integer)]
            extents[1, : self.ordered] = [*cuts, np.inf]
        return extents

    @cached_property
    def phrases(self) -> dict[tuple[int, int], Any]:
        """Single cells as they were described, by the cell and the digits of the values in it."""
        return {}

    @cached_property
    def _unordered_cells(self) -> dict[Any, int]:
        return {value: cell for cell, value in enumerate(self.unordered, start=self.ordered)}

    def cell_of(self, value: Any) -> int:
        """KeyError for a category or a blank that it does not have."""
        if type(value) is Blank or not self.ordered:
            return self._unordered_cells[value]
        return bisect_left(self.cuts, value)

    def limits(self, first: int, last: int) -> tuple[float, float]:
        """The ordered cells from `first` to `last` hold the numbers in (low, high]."""
        low = self.cuts[first - 1] if first else -math.inf
        return low, self.cuts[last] if last < len(self.cuts) else math.inf

    def sample(self, cell: int) -> Any:
        """Some value in the cell or, if that is undefined, in its neighbour."""
        if cell >= self.ordered:
            return self.unordered[cell - self.ordered]
        low, high = self.limits(cell, cell)
        if self.feature.gaps:
            if gap := self.feature.gap_at(high):
                first, last = self._cells_of_gap(gap)
                return self.sample(last + 1 if last < len(self.cuts) else first - 1)
            if math.isinf(high) and low < (usual := self.feature.usual_number()):
                return usual  # Right beside a gap, a step may overflow.
        if low < 0 <= high:  # A sparse matrix tells zero from the tiniest number.
            return 0 if self.feature.is_integer else 0.0
        if cell < len(self.cuts):
            return high
        return low + 1 if self.feature.is_integer else math.nextafter(low, math.inf)

    def samples(self) -> list[Any]:
        """`sample` of every cell."""
        if self.feature.gaps or not self.ordered:
            return list(map(self.sample, range(self.size)))
        values = [*self.cuts, self.sample(len(self.cuts)), *self.unordered]
        zero = self.cell_of(0)
        values[zero] = self.sample(zero)
        return values

    def runs(self, cells: Cells) -> Iterator[tuple[int, int]]:
        return runs(cells, self.ordered)


def cut_below(feature: Feature, number: float) -> float:
    """The greatest value that the column holds as less than `number`."""
    if feature.is_integer or not math.isfinite(number):
        return math.ceil(number) - 1 if math.isfinite(number) else number
    own = number_type(feature.dtype)
    kind = own.type if own.kind == "f" else np.float64
    with np.errstate(over="ignore"):
        return last_rounding_to(float(np.nextafter(kind(number), kind(-math.inf))), own)


def cut_above(feature: Feature, number: float) -> float:
    """The greatest value that the column holds as at most `number`."""
    if feature.is_integer and math.isfinite(number):
        return math.floor(number)
    return last_rounding_to(float(number), feature.dtype)


def grid_of(axes: Collection[Axis]) -> Grid:
    return Grid([axis.ordered for axis in axes], [len(axis.unordered) for axis in axes])
