"""Cells, and the points, boxes and regions that are made of them.

An axis has *ordered* cells, the stretches between its cuts, and then *unordered* ones, for its
categories and missing values. A set of an axis's cells is a bit mask. A box has such a set for each
axis, and a point has one cell.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

Cells = int
Box = list[Cells]
Point = tuple[int, ...]
Sides = dict[int, Cells]
"""A box, by the cells of only those axes that it restricts."""


class Region(NamedTuple):
    """A box without some others."""

    box: Box
    forbidden: tuple[Sides, ...] = ()

    def points(
        self, near: Point | None = None, cheapest: Callable[[int, Cells], int] | None = None
    ) -> Iterator[Point]:
        """A point of each of some boxes that cover the region.

        It is the nearest, or has the cells that `cheapest` picks from those of each axis.
        """
        pending = [self.box] if all(self.box) else []
        while pending:
            box = pending.pop()
            point = tuple(map(cheapest, range(len(box)), box)) if cheapest else point_in(box, near)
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


def runs(cells: Cells, ordered: int) -> Iterator[tuple[int, int]]:
    """The first and last cell of each unbroken stretch. An unordered cell stands alone."""
    while cells:
        first = last = (cells & -cells).bit_length() - 1
        if first < ordered:
            beyond = cells + (1 << first)
            last = min((beyond & -beyond).bit_length() - 1, ordered) - 1
        yield first, last
        cells = cells >> last + 1 << last + 1


def changed(point: Point, row: Point) -> list[int]:
    """The axes on which two points differ."""
    return [axis for axis, cell in enumerate(point) if cell != row[axis]]


def is_point(box: Box) -> bool:
    return sum(map(int.bit_count, box)) == len(box)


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
    return min(nearest_two(cells, cell), key=lambda each: abs(each - cell))


def nearest_two(cells: Cells, cell: int) -> list[int]:
    """From the cell upwards, and below it, as far as there are any."""
    above, below = cells >> cell, cells & (1 << cell) - 1
    upwards = [cell + (above & -above).bit_length() - 1] if above else []
    return [*upwards, below.bit_length() - 1] if below else upwards
