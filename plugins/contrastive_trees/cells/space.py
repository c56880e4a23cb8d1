"""The cells into which a model cuts its features.

A set of one axis's cells is a bit mask. A box has such a set for each axis, and a point one cell.
"""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from contrastive_trees.data.features import Feature, decimals_of, deviation_of
from contrastive_trees.data.values import Blank, last_rounding_to, number_type
from contrastive_trees.models.family import Array

Cells = int
Box = list[Cells]
Point = tuple[int, ...]
Sides = dict[int, Cells]
"""A box, by the cells of only those axes that it restricts."""


@dataclass(frozen=True)
class Axis:
    """Ordered cells first, the stretches between cuts; then loose ones, categories and blanks."""

    feature: Feature
    cuts: tuple[float, ...] = ()
    """The greatest value of each ordered cell but the last, exactly, in the user's units."""

    @classmethod
    def untested(cls, feature: Feature, cuts: Iterable[float]) -> "Axis":
        """For a feature that no tree tests, and whose marker therefore has no cell of its own."""
        plain = replace(feature, marker=None) if feature.categories is None else feature
        edges = (edge for gap in feature.gaps for edge in gap if math.isfinite(edge))
        return cls(plain, tuple(sorted({*cuts, *edges})))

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
        """The cells of the blanks, and that of the feature's marker for one; also the undefined.

        No change leads into them.
        """
        marker = self.feature.marker
        is_marked = marker is not None and (self.cuts or marker in self.loose)
        marked = 1 << self.cell_of(marker) if is_marked else 0
        marked |= sum(1 << place for place in self.feature.incomplete_patterns())
        return marked | self.undefined | span(self.size - len(self.feature.blanks), self.size - 1)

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
        """The least and the greatest value that each cell can hold. NaN for a loose one."""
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
        """Some value in the cell or, if that is undefined, in its neighbour."""
        if cell >= self.ordered:
            return self.loose[cell - self.ordered]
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
        values = [*self.cuts, self.sample(len(self.cuts)), *self.loose]
        zero = self.cell_of(0)
        values[zero] = self.sample(zero)
        return values

    def runs(self, cells: Cells) -> Iterator[tuple[int, int]]:
        """The first and last cell of each unbroken stretch. A loose cell stands alone."""
        while cells:
            first = last = (cells & -cells).bit_length() - 1
            if first < self.ordered:
                beyond = cells + (1 << first)
                last = min((beyond & -beyond).bit_length() - 1, self.ordered) - 1
            yield first, last
            cells = cells >> last + 1 << last + 1


class Region(NamedTuple):
    """A box without some others."""

    box: Box
    forbidden: tuple[Sides, ...] = ()

    def points(
        self, near: Point | None = None, prices: Array | None = None, offsets: Array | None = None
    ) -> Iterator[Point]:
        """The nearest, or the cheapest, point of each of some boxes that cover the region."""
        pending = [self.box] if all(self.box) else []
        while pending:
            box = pending.pop()
            point = point_in(box, near)
            if near and prices is not None and offsets is not None:
                point = tuple(
                    own
                    if cells >> own & 1
                    else min(_nearest_two(cells, own), key=lambda c: prices[first + c])
                    for cells, own, first in zip(box, near, offsets.tolist(), strict=False)
                )
            broken = next((each for each in self.forbidden if is_in(point, each)), None)
            if broken is None:
                yield point
            for axis, cells in (broken or {}).items():
                if box[axis] & ~cells:
                    pending.append(narrowed(box, axis, box[axis] & ~cells))
                box = narrowed(box, axis, box[axis] & cells)

    def room(self, box: Box, axis: int) -> Cells:
        """The cells that one axis of a box can have without leaving the region."""
        cells = self.box[axis]
        for sides in self.forbidden:
            if all(box[other] & own for other, own in sides.items() if other != axis):
                cells &= ~sides.get(axis, -1)
        return cells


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


def span(first: int, last: int) -> Cells:
    return (1 << last + 1) - (1 << first)


def members(cells: Cells) -> Iterator[int]:
    while cells:
        yield (cells & -cells).bit_length() - 1
        cells &= cells - 1


def moved(point: Point, axis: int, cell: int) -> Point:
    return (*point[:axis], cell, *point[axis + 1 :])


def narrowed(box: Box, axis: int, cells: Cells) -> Box:
    return [*box[:axis], cells, *box[axis + 1 :]]


def overlap(first: Box, second: Box) -> Box:
    return [a & b for a, b in zip(first, second, strict=True)]


def within(box: Box, sides: Sides) -> Box:
    return [cells & sides.get(axis, cells) for axis, cells in enumerate(box)]


def is_in(point: Point, sides: Sides) -> bool:
    return all(cells >> point[axis] & 1 for axis, cells in sides.items())


def point_in(box: Sequence[Cells], near: Point | None = None) -> Point:
    """A point of the box, on each axis as close to `near` as it can be."""
    return tuple(
        [
            _nearest(cells, near[axis] if near else 0)
            if cells & cells - 1
            else cells.bit_length() - 1
            for axis, cells in enumerate(box)
        ]
    )


def _nearest(cells: Cells, cell: int) -> int:
    if cells >> cell & 1:
        return cell
    return min(_nearest_two(cells, cell), key=lambda each: abs(each - cell))


def _nearest_two(cells: Cells, cell: int) -> list[int]:
    """From the cell upwards, and below it, as far as there are any."""
    above, below = cells >> cell, cells & (1 << cell) - 1
    upwards = [cell + (above & -above).bit_length() - 1] if above else []
    return [*upwards, below.bit_length() - 1] if below else upwards
