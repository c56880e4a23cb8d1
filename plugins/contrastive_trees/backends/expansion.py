"""Splits all rows into boxes in each of which an outcome holds throughout, or nowhere.

Plain formulas are written from these boxes. A single tree has one for each leaf. For an ensemble,
a box is halved until the least and the greatest sum of its leaves agree on the outcome.

A *box* permits some intervals or categories of each feature, and its *sides* are the features that
it restricts. A `Target` is the set of rows that have the outcome.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from contrastive import InputError
from contrastive_trees.ensemble.boxes import Box, Sides, narrowed, point_in
from contrastive_trees.ensemble.goals import LeafTarget, Target
from contrastive_trees.ensemble.trees import branches_of

MAX_BOXES = 4000
"""A model that takes more boxes is refused."""
MAX_LEAVES = 2000
"""An ensemble with more leaves has far too many boxes; finding that out would only take time."""


class Piece(NamedTuple):
    """A box, and whether the outcome holds throughout it or nowhere in it."""

    sides: Sides
    holds: bool


def expand(target: Target) -> Iterator[Piece]:
    """Yields pieces that cover every row once. Raises InputError if there would be too many."""
    if isinstance(target, LeafTarget):
        for _, leaf, sides in target.sum.trees.paths():
            yield Piece(sides, bool(target.sum.values[leaf] > 0))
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
        verdict = _verdict_or_halves(target, box)
        if isinstance(verdict, list):
            pending += verdict
        else:
            count += 1
            sides = {axis: cells for axis, cells in enumerate(box) if cells != everything[axis]}
            yield Piece(sides, verdict)


def _verdict_or_halves(target: Target, box: Box) -> bool | list[Box]:
    """Returns whether the outcome holds in the box or, if that may vary, the box's two halves.

    The box is split at a test of the tree whose leaves in it differ most.
    """
    is_possible, halves = False, []
    for goal in target.goals:
        trees = goal.trees.restricted(box)
        leaves, starts = trees.leaves()
        values = goal.arrays.values[:, leaves]
        least = np.minimum.reduceat(values, starts, 1)  # By margin and tree.
        greatest = np.maximum.reduceat(values, starts, 1)
        totals = np.sum([least, greatest], axis=2).T + goal.arrays.margins["base"][:, None]
        # `surely[0]` judges the least sums, and `maybe[1]` the greatest.
        surely, maybe = goal.verdicts(totals, goal.arrays.is_exact[leaves].all())
        if surely[0]:
            return True
        is_possible |= maybe[1]
        spreads = (greatest - least).sum(axis=0)
        if maybe[1] and spreads.any():
            tests = branches_of(trees.parts([int(spreads.argmax())]))
            axis, cells = next(test[:2] for test in tests if box[test.axis] & ~test.cells)
            halves = [narrowed(box, axis, box[axis] & part) for part in (cells, ~cells)]
    if not is_possible:
        return False
    # With no tree left to split, the sum is within rounding of a tie, which the model settles.
    return halves or bool(target.settled([point_in(box)])[0])
