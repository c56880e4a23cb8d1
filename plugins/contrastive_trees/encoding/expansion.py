"""An outcome as a list of boxes, from which plain formulas are written."""

import time
from collections.abc import Iterable, Iterator
from typing import TypeVar

import numpy as np

from contrastive import InputError
from contrastive_trees.cells.ensemble import Ensemble, starts_of
from contrastive_trees.cells.outcomes import CERTAIN, EXACT, MAYBE, Outcome
from contrastive_trees.cells.space import Box, Sides, narrowed, point_in
from contrastive_trees.models.family import Array

T = TypeVar("T")
MAX_BOXES = 4000
MAX_LEAVES = 2000
"""An ensemble with more leaves has far too many boxes; finding that out would only take time."""

Piece = tuple[Sides, bool]
"""A box, and whether the outcome holds throughout it or nowhere in it."""


def until(deadline: float, steps: Iterable[T]) -> Iterator[T]:
    for step in steps:
        if time.monotonic() > deadline:
            raise TimeoutError
        yield step


def expand(ensemble: Ensemble, outcome: Outcome) -> Iterator[Piece]:
    if ensemble.is_one_tree:
        verdicts = ensemble.scoring.leaves_having(outcome).tolist()
        yield from ((ensemble.sides_of(leaf), each) for leaf, each in enumerate(verdicts))
        return
    pending, count = [[axis.everything for axis in ensemble.axes]], 0
    while pending:
        if count >= MAX_BOXES or len(ensemble.tree) > MAX_LEAVES:
            raise InputError(
                f"the model is too large to write as a plain formula (the limits are "
                f"{MAX_LEAVES:,} leaves and {MAX_BOXES:,} boxes); at any size, ask about a "
                "row and count features: 'separator' for its smallest reason, 'difference', "
                "'counterfactual', or 'contrastive' with an other row"
            )
        box = pending.pop()
        leaves = ensemble.leaves_in(ensemble.sets_meeting(box))
        verdict = _verdict(ensemble, outcome, leaves)
        if verdict is None and (halves := _halves(ensemble, box, leaves)):
            pending += halves
            continue
        count += 1
        sides = {a: c for a, c in enumerate(box) if c != ensemble.axes[a].everything}
        yield (
            sides,
            bool(ensemble.settle(outcome, [point_in(box)])[0]) if verdict is None else verdict,
        )


def _verdict(ensemble: Ensemble, outcome: Outcome, leaves: Array) -> bool | None:
    """Whether the outcome holds, if that is the same whichever of these leaves are reached."""
    starts, is_exact = starts_of(ensemble.tree[leaves]), ensemble.scoring.is_exact[leaves].all()
    is_possible = False
    for goal in ensemble.scoring.goals(outcome):
        ends = [
            each.reduceat(goal.values[leaves], starts).sum(axis=0)
            for each in (np.minimum, np.maximum)
        ]
        levels = np.array([EXACT, EXACT] if is_exact else [CERTAIN, MAYBE])
        is_sure, may_hold = goal.reached(np.array(ends) + goal.base, levels)
        if is_sure:
            return True
        is_possible |= may_hold
    return None if is_possible else False


def _halves(ensemble: Ensemble, box: Box, leaves: Array) -> list[Box]:
    """Split at a leaf of the tree that matters most, if any does."""
    values, starts = ensemble.scoring.values[leaves], starts_of(ensemble.tree[leaves])
    spread = (np.maximum.reduceat(values, starts) - np.minimum.reduceat(values, starts)).sum(axis=1)
    if not spread.any():
        return []
    sides = ensemble.sides_of(leaves[starts[spread.argmax()]])
    axis, cells = next((axis, cells) for axis, cells in sides.items() if box[axis] & ~cells)
    return [narrowed(box, axis, box[axis] & part) for part in (cells, ~cells)]
