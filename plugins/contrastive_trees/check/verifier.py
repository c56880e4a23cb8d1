"""Checks that a model gives an outcome, a class or a range of scores, throughout a box.

A *cell* is an interval or a category of a feature that the model tells apart. A *point* has one
cell of each feature, and a *box* has a set of cells of each. A `Target` states the outcome as
conditions on sums of leaves.

The search here is independent of the package `search`, whose answers it checks.
"""

from contrastive_trees.clock import Clock
from contrastive_trees.ensemble.boxes import Box, Point, point_in, within
from contrastive_trees.ensemble.goals import LeafTarget, Target


def counterexample(target: Target, box: Box, clock: Clock) -> Point | None:
    """Returns a point of `box` that misses `target`, or None if there is none.

    On an ensemble, raises TimeoutError when `clock` runs out.
    """
    if isinstance(target, LeafTarget):
        # In a single tree, a leaf's value is negative if it does not give the outcome.
        for _, leaf, path_conditions in target.sum.trees.paths(box):
            if target.sum.values[leaf] < 0:
                return point_in(within(box, path_conditions))
        return None
    from contrastive_trees.check.bisection import point_with  # Importing Numba takes a while.

    return point_with(~target, box, clock)
