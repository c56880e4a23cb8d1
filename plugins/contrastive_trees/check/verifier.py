"""Whether an outcome holds throughout a box, by a plain search that calls none of `search`."""

from contrastive_trees.clock import Clock
from contrastive_trees.ensemble.boxes import Box, Point, point_in, within
from contrastive_trees.ensemble.goals import LeafTarget, Target


def counterexample(target: Target, box: Box, clock: Clock) -> Point | None:
    """A point of the box without the outcome."""
    if isinstance(target, LeafTarget):
        signs, leaves = target.sum.values, target.sum.trees.paths(box)
        return next((point_in(within(box, x)) for _, leaf, x in leaves if signs[leaf] < 0), None)
    from contrastive_trees.check.bisection import point_with  # Importing Numba takes a while.

    return point_with(~target, box, clock)
