"""Cells, and the points, boxes and regions that are made of them.

A model's thresholds cut each feature into *cells*, and a feature with its cells is an *axis*. It
has *ordered* cells, the stretches between its cuts, and then *unordered* ones, for its categories
and missing values. A set of an axis's cells is a bit mask. A *box* has such a set for each axis,
and a *point* has one cell of each.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

Cells = int
"""Some cells of one axis, as a bit mask."""
Box = list[Cells]
"""The cells of each axis."""
Point = tuple[int, ...]
"""The cell of each axis, counted from 0."""
Sides = dict[int, Cells]
"""A box, by the cells of only those axes that it restricts."""


class Region(NamedTuple):
    """The points of a box that lie in none of some forbidden boxes."""

    box: Box
    forbidden: tuple[Sides, ...] = ()

    def points(
        self, near: Point | None = None, cheapest: Callable[[int, Cells], int] | None = None
    ) -> Iterator[Point]:
        """Yields a point of each of some boxes that together cover the region.

        It is the closest to `near`, or has the cells that `cheapest` picks from those of each axis.
        """
        pending = [self.box] if all(self.box) else []
        while pending:
            box = pending.pop()
            point = tuple(map(cheapest, range(len(box)), box)) if cheapest else point_in(box, near)
            broken = next((sides for sides in self.forbidden if is_in(point, sides)), None)
            if broken is None:
                yield point
                continue
            for axis, cells in broken.items():  # Split off each way out of the forbidden box.
                if box[axis] & ~cells:
                    pending.append(narrowed(box, axis, box[axis] & ~cells))
                box = narrowed(box, axis, box[axis] & cells)

    def limited_to(self, box: Box) -> "Region":
        """Returns the part of the region that lies in a box."""
        return Region(overlap(self.box, box), self.forbidden)

    def free_cells(self, box: Box, axis: int) -> Cells:
        """Returns the cells that one axis of a box can have without the box leaving the region."""
        cells = self.box[axis]
        for sides in self.forbidden:
            if all(box[other] & side for other, side in sides.items() if other != axis):
                cells &= ~sides.get(axis, -1)
        return cells


def runs(cells: Cells, ordered: int) -> Iterator[tuple[int, int]]:
    """Yields the first and last cell of each unbroken stretch.

    The axis has so many `ordered` cells. An unordered cell stands alone.
    """
    while cells:
        first = last = (cells & -cells).bit_length() - 1
        if first < ordered:
            carried = cells + (1 << first)  # The carry sets the bit just after the stretch.
            last = min((carried & -carried).bit_length() - 1, ordered) - 1
        yield first, last
        cells = cells >> (last + 1) << (last + 1)


def changed(point: Point, row: Point) -> list[int]:
    """Returns the axes on which two points differ."""
    return [axis for axis, cell in enumerate(point) if cell != row[axis]]


def box_at(point: Point) -> Box:
    """Returns the box that has just this point."""
    return [1 << cell for cell in point]


def is_point(box: Box) -> bool:
    """Returns whether a box that is not empty has just one point."""
    return sum(map(int.bit_count, box)) == len(box)


def span(first: int, last: int) -> Cells:
    """Returns the cells from the first to the last, both included."""
    return (1 << (last + 1)) - (1 << first)


def beyond(cells: Cells, among: Cells) -> tuple[Cells, Cells]:
    """Returns those of `among` that lie below all these cells, and those that lie above all."""
    lowest_bit = cells & -cells
    return among & (lowest_bit - 1), among >> cells.bit_length() << cells.bit_length()


def members(cells: Cells) -> Iterator[int]:
    """Yields the members of a bit mask, from the lowest up."""
    while cells:
        yield (cells & -cells).bit_length() - 1
        cells &= cells - 1


def moved(point: Point, axis: int, cell: int) -> Point:
    """Returns the point with another cell on one axis."""
    return (*point[:axis], cell, *point[axis + 1 :])


def narrowed(box: Box, axis: int, cells: Cells) -> Box:
    """Returns the box with other cells on one axis."""
    return [*box[:axis], cells, *box[axis + 1 :]]


def overlap(first: Box, second: Box) -> Box:
    """Returns the intersection of two boxes."""
    return [cells & others for cells, others in zip(first, second, strict=True)]


def within(box: Box, sides: Sides) -> Box:
    """Returns the part of the box that lies within the sides."""
    return [cells & sides.get(axis, cells) for axis, cells in enumerate(box)]


def is_in(point: Point, sides: Sides) -> bool:
    """Returns whether the point lies within the sides."""
    return all(cells >> point[axis] & 1 for axis, cells in sides.items())


def point_in(box: Sequence[Cells], near: Point | None = None) -> Point:
    """Returns a point of the box, on each axis as close to `near` as it can be."""
    return tuple(
        [
            _nearest(cells, near[axis] if near else 0)
            if cells.bit_count() > 1
            else cells.bit_length() - 1
            for axis, cells in enumerate(box)
        ]
    )


def _nearest(cells: Cells, cell: int) -> int:
    """Returns the one of these cells that is nearest to `cell`."""
    if cells >> cell & 1:
        return cell
    return min(nearest_two(cells, cell), key=lambda other: abs(other - cell))


def nearest_two(cells: Cells, cell: int) -> list[int]:
    """Returns the nearest cell from `cell` upwards, and the nearest below it, if they exist."""
    above, below = cells >> cell, cells & ((1 << cell) - 1)
    upwards = [cell + (above & -above).bit_length() - 1] if above else []
    return [*upwards, below.bit_length() - 1] if below else upwards
