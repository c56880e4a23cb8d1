"""The cells into which a model cuts its features.

A set of one axis's cells is a bit mask. A box has such a set for each axis, and a point one cell.
"""

import math
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from contrastive_trees.data.features import Feature, decimals_of
from contrastive_trees.data.values import Blank

Cells = int
Box = list[Cells]
Point = tuple[int, ...]


@dataclass(frozen=True)
class Axis:
    """Ordered cells first, the stretches between cuts; then loose ones, categories and blanks."""

    feature: Feature
    cuts: tuple[float, ...] = ()
    """The greatest value of each ordered cell but the last, exactly, in the user's units."""

    @cached_property
    def ordered(self) -> int:
        return len(self.cuts) + 1 if self.feature.categories is None else 0

    @cached_property
    def loose(self) -> tuple[Any, ...]:
        return self.feature.loose

    @cached_property
    def size(self) -> int:
        return self.ordered + len(self.loose)

    @cached_property
    def everything(self) -> Cells:
        return (1 << self.size) - 1

    @cached_property
    def missing(self) -> Cells:
        """The cells of the blanks, and that of the feature's marker for one."""
        marker = self.feature.marker
        is_marked = marker is not None and (self.cuts or marker in self.loose)
        marked = 1 << self.cell_of(marker) if is_marked else 0
        return marked | span(self.size - len(self.feature.blanks), self.size - 1)

    @cached_property
    def cut_decimals(self) -> int:
        return decimals_of(self.cuts)

    @cached_property
    def _loose_cells(self) -> dict[Any, int]:
        return {value: cell for cell, value in enumerate(self.loose, start=self.ordered)}

    def cell_of(self, value: Any) -> int:
        """KeyError for a category or a blank that it does not have."""
        if type(value) is Blank or not self.ordered:
            return self._loose_cells[value]
        return bisect_left(self.cuts, value)

    def limits(self, first: int, last: int) -> tuple[float, float]:
        """The ordered cells from `first` to `last` hold the numbers in (low, high]."""
        low = self.cuts[first - 1] if first else -math.inf
        return low, self.cuts[last] if last < len(self.cuts) else math.inf

    def sample(self, cell: int) -> Any:
        """Some value in the cell."""
        if cell >= self.ordered:
            return self.loose[cell - self.ordered]
        low, high = self.limits(cell, cell)
        if low < 0 <= high:  # A sparse matrix tells zero from the tiniest number.
            return 0 if self.feature.is_integer else 0.0
        if cell < len(self.cuts):
            return high
        return low + 1 if self.feature.is_integer else math.nextafter(low, math.inf)

    def runs(self, cells: Cells) -> Iterator[tuple[int, int]]:
        """The first and last cell of each unbroken stretch. A loose cell stands alone."""
        while cells:
            first = last = (cells & -cells).bit_length() - 1
            if first < self.ordered:
                beyond = cells + (1 << first)
                last = min((beyond & -beyond).bit_length() - 1, self.ordered) - 1
            yield first, last
            cells = cells >> last + 1 << last + 1


def span(first: int, last: int) -> Cells:
    return (1 << last + 1) - (1 << first)


def members(cells: Cells) -> Iterator[int]:
    while cells:
        yield (cells & -cells).bit_length() - 1
        cells &= cells - 1


def box_at(point: Point) -> Box:
    return [1 << cell for cell in point]


def moved(point: Point, axis: int, cell: int) -> Point:
    return (*point[:axis], cell, *point[axis + 1 :])


def narrowed(box: Box, axis: int, cells: Cells) -> Box:
    return [*box[:axis], cells, *box[axis + 1 :]]


def overlap(first: Box, second: Box) -> Box:
    return [a & b for a, b in zip(first, second, strict=True)]


def point_in(box: Sequence[Cells], near: Point | None = None) -> Point:
    """A point of the box, on each axis as close to `near` as it can be."""
    return tuple(_nearest(cells, near[axis] if near else 0) for axis, cells in enumerate(box))


def _nearest(cells: Cells, cell: int) -> int:
    if not cells & cells - 1:
        return cells.bit_length() - 1
    above, below = cells >> cell, cells & (1 << cell) - 1
    up = (above & -above).bit_length() - 1
    if below and (not above or cell - below.bit_length() + 1 < up):
        return below.bit_length() - 1
    return cell + up
