"""An outcome as a list of boxes, from which plain formulas are written."""

from collections.abc import Iterator

import numpy as np

from contrastive import InputError
from contrastive_trees.ensemble.boxes import Box, Sides, narrowed, point_in
from contrastive_trees.ensemble.goals import LeafTarget, Target
from contrastive_trees.ensemble.trees import branches_of

_EXTREMES = (np.minimum, np.maximum)
MAX_BOXES = 4000
MAX_LEAVES = 2000
"""An ensemble with more leaves has far too many boxes; finding that out would only take time."""

Piece = tuple[Sides, bool]
"""A box, and whether the outcome holds throughout it or nowhere in it."""


def expand(target: Target) -> Iterator[Piece]:
    if isinstance(target, LeafTarget):
        signs = target.sum.values
        yield from ((sides, bool(signs[leaf] > 0)) for _, leaf, sides in target.sum.trees.paths())
        return
    everything = target.grid.everything
    pending, count = [everything], 0
    while pending:
        if count >= MAX_BOXES or target.goals[0].trees.leaf_count > MAX_LEAVES:
            raise InputError(
                f"the model is too large to write as a plain formula (the limits are "
                f"{MAX_LEAVES:,} leaves and {MAX_BOXES:,} boxes); at any size, ask about a "
                "row and count features: 'separator' for its smallest reason, 'difference', "
                "'counterfactual', or 'contrastive' with an other row"
            )
        box = pending.pop()
        verdict, halves = _judged(target, box)
        if verdict is None and halves:
            pending += halves
            continue
        count += 1
        sides = {axis: cells for axis, cells in enumerate(box) if cells != everything[axis]}
        yield sides, bool(target.settled([point_in(box)])[0]) if verdict is None else verdict


def _judged(target: Target, box: Box) -> tuple[bool | None, list[Box]]:
    """Whether the outcome holds, if that is the same for all leaves in the box.

    If not, the box is split at a test of the tree that matters most, if any does.
    """
    is_possible, halves = False, []
    for goal in target.goals:
        trees, arrays = goal.trees.restricted(box), goal.arrays
        leaves, starts = trees.leaves()
        ends = np.array([x.reduceat(arrays.values[:, leaves], starts, 1) for x in _EXTREMES])
        totals = ends.sum(axis=2).T + arrays.margins["base"][:, None]
        surely, maybe = goal.verdicts(totals, arrays.is_exact[leaves].all())
        if surely[0]:
            return True, []
        is_possible |= maybe[1]
        if maybe[1] and (spreads := np.ptp(ends, axis=0).sum(axis=0)).any():
            tests = branches_of(trees.parts([int(spreads.argmax())]))
            axis, cells = next(test[:2] for test in tests if box[test.axis] & ~test.cells)
            halves = [narrowed(box, axis, box[axis] & part) for part in (cells, ~cells)]
    return None if is_possible else False, halves
