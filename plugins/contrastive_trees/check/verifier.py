"""The verifier's search: for a point that has an outcome, or the proof that there is none.

A *cell* is an interval or a category of a feature that the model tells apart. A *point* has one
cell of each feature, and a *box* has a set of cells of each. A `Region` is a box without some
forbidden boxes. A `Target` states an outcome, a class or a range of scores, as conditions on sums
of leaves.

The search here is independent of the package `search`, whose answers it checks.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from contrastive_trees.arrays import Array
from contrastive_trees.clock import Clock
from contrastive_trees.ensemble.boxes import (
    Box,
    Point,
    Region,
    Sides,
    is_in,
    narrowed,
    point_in,
    within,
)
from contrastive_trees.ensemble.goals import LeafTarget, Target


def counterexample(target: Target, box: Box, clock: Clock) -> Point | None:
    """Returns a point of `box` that misses `target`, or None if there is none.

    On an ensemble, raises TimeoutError when `clock` runs out.
    """
    return _point_in_box(~target, box, clock)


def find_point(target: Target, region: Region, clock: Clock) -> Point | None:
    """Returns a point of `region` that has `target`. None is a proof that there is none.

    Raises TimeoutError when `clock` runs out.
    """

    def settle(points: Sequence[Point]) -> Array:
        """Settles near-ties. A forbidden point may be no row, so the model is not asked."""
        verdicts = [
            _forbidding(region, point) is not None or target.settled([point])[0] for point in points
        ]
        return np.array(verdicts)

    searched = replace(target, settle=settle, is_negated=False) if region.forbidden else target
    return find_outside(region, lambda box: _point_in_box(searched, box, clock), clock)


def find_outside(
    region: Region, point_in_box: Callable[[Box], Point | None], clock: Clock
) -> Point | None:
    """Returns a point of `region`, by a search that knows only boxes. None if it finds none.

    Whenever that search returns a forbidden point, it is repeated on the boxes that are left when
    the forbidden box is cut out.
    """
    pending = [region.box] if all(region.box) else []
    while pending:
        box = pending.pop()
        point = point_in_box(box)
        if point is not None:
            forbidden = _forbidding(region, point)
            if forbidden is None:
                return point
            pending += _boxes_left(box, forbidden)
        if pending:
            clock.check()
    return None


def _point_in_box(target: Target, box: Box, clock: Clock) -> Point | None:
    """Returns a point of the box that has the outcome, or None if there is none."""
    if isinstance(target, LeafTarget):
        # In a single tree, a leaf's value is positive if it gives the outcome.
        for _, leaf, path_conditions in target.sum.trees.paths(box):
            if target.sum.values[leaf] > 0:
                return point_in(within(box, path_conditions))
        return None
    from contrastive_trees.check.bisection import point_with  # Importing Numba takes a while.

    return point_with(target, box, clock)


def _forbidding(region: Region, point: Point) -> Sides | None:
    """Returns one of the region's forbidden boxes that has the point, or None."""
    return next((sides for sides in region.forbidden if is_in(point, sides)), None)


def _boxes_left(box: Box, forbidden: Sides) -> list[Box]:
    """Returns disjoint boxes with all points of a box that are outside a forbidden one."""
    boxes = []
    for axis, cells in forbidden.items():
        if box[axis] & ~cells:
            boxes.append(narrowed(box, axis, box[axis] & ~cells))
        box = narrowed(box, axis, box[axis] & cells)
    return boxes
