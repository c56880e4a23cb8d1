"""A model as a list of boxes with their classes, from which plain formulas are written."""

import time
from collections.abc import Iterable, Iterator
from typing import TypeVar

import numpy as np

from contrastive import InputError
from contrastive_trees.cells.ensemble import Ensemble, starts_of
from contrastive_trees.cells.space import Box, Cells, narrowed, point_in
from contrastive_trees.models.family import Array

T = TypeVar("T")
MAX_BOXES = 4000
MAX_LEAVES = 2000
"""An ensemble with more leaves has far too many boxes; finding that out would only take time."""

Region = tuple[dict[int, Cells], int]
"""The cells of each axis that it restricts, and its class."""


def until(deadline: float, steps: Iterable[T]) -> Iterator[T]:
    for step in steps:
        if time.monotonic() > deadline:
            raise TimeoutError
        yield step


def expand(ensemble: Ensemble) -> Iterator[Region]:
    if ensemble.is_one_tree:
        classes = ensemble.values.argmax(axis=1).tolist()
        yield from ((ensemble.sides_of(leaf), each) for leaf, each in enumerate(classes))
        return
    pending, count = [[axis.everything for axis in ensemble.axes]], 0
    while pending:
        if count >= MAX_BOXES or len(ensemble.values) > MAX_LEAVES:
            raise InputError(
                f"the model is too large to write as a plain formula (the limits are "
                f"{MAX_LEAVES:,} leaves and {MAX_BOXES:,} boxes); at any size, the kinds "
                "'difference' and 'counterfactual' work, counting features, on the backend 'boxes'"
            )
        box = pending.pop()
        if leaves := _deciding_leaves(ensemble, np.flatnonzero(ensemble.leaves_meeting(box))):
            pending += _halves(ensemble, box, leaves)
        else:
            sides = {a: c for a, c in enumerate(box) if c != ensemble.axes[a].everything}
            count += 1
            yield sides, ensemble.class_at(point_in(box))


def _deciding_leaves(ensemble: Ensemble, leaves: Array) -> list[int]:
    """The leaves of the tree that matters most, or none if the class is settled."""
    values, starts = ensemble.values[leaves], starts_of(ensemble.tree[leaves])
    spread = (np.maximum.reduceat(values, starts) - np.minimum.reduceat(values, starts)).sum(axis=1)
    leader = int((ensemble.base + values[starts].sum(axis=0)).argmax())
    worst = np.minimum.reduceat(values[:, [leader]] - values, starts).sum(axis=0)
    is_beaten = worst + ensemble.base[leader] - ensemble.base > ensemble.tolerance
    if is_beaten.sum() == ensemble.class_count - 1 or not spread.any():
        return []
    return list(leaves[ensemble.tree[leaves] == spread.argmax()])


def _halves(ensemble: Ensemble, box: Box, leaves: list[int]) -> list[Box]:
    axis, cells = next(
        (axis, cells) for axis, cells in ensemble.sides_of(leaves[0]).items() if box[axis] & ~cells
    )
    return [narrowed(box, axis, box[axis] & part) for part in (cells, ~cells)]
