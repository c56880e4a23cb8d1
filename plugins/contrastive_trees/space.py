"""The cells into which a model cuts its features.

A set of one axis's cells is a bit mask. A box has such a set for each axis, and a point one cell.
"""

import math
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from contrastive_trees.features import Feature, decimals_of

Cells = int
Box = list[Cells]
Point = tuple[int, ...]


@dataclass(frozen=True)
class Axis:
    """Ordered cells first, the stretches between cuts; then loose ones, the categories and None."""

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
        """The cell of None, and that of the feature's marker for it."""
        marker = self.feature.marker
        is_marked = marker is not None and (self.cuts or marker in self.loose)
        marked = 1 << self.cell_of(marker) if is_marked else 0
        return marked | self.feature.may_be_missing << self.size - 1

    @cached_property
    def cut_decimals(self) -> int:
        return decimals_of(self.cuts)

    def cell_of(self, value: Any) -> int:
        if value is None or not self.ordered:
            return self.ordered + self.loose.index(value)
        return bisect_left(self.cuts, value)

    def limits(self, first: int, last: int) -> tuple[float, float]:
        """The ordered cells from `first` to `last` hold the numbers in (low, high]."""
        low = self.cuts[first - 1] if first else -math.inf
        return low, self.cuts[last] if last < len(self.cuts) else math.inf

    def sample(self, cell: int) -> Any:
        """Some value in the cell."""
        if cell >= self.ordered:
            return self.loose[cell - self.ordered]
        if cell < len(self.cuts):
            return self.cuts[cell]
        return self.cuts[-1] + max(1.0, float(math.ceil(abs(self.cuts[-1])))) if self.cuts else 0.0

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
