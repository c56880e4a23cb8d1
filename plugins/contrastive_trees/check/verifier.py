"""Verifies that an outcome holds throughout a box, by a search that is independent of `search`.

`ensemble/boxes.py` defines points and boxes, and `ensemble/goals.py` the target of an outcome.
"""

from contrastive_trees.clock import Clock
from contrastive_trees.ensemble.boxes import Box, Point, point_in, within
from contrastive_trees.ensemble.goals import LeafTarget, Target


def counterexample(target: Target, box: Box, clock: Clock) -> Point | None:
    """Returns a point of the box without the outcome, or None if there is none."""
    if isinstance(target, LeafTarget):
        for _, leaf, sides in target.sum.trees.paths(box):
            if target.sum.values[leaf] < 0:
                return point_in(within(box, sides))
        return None
    from contrastive_trees.check.bisection import point_with  # Importing Numba takes a while.

    return point_with(~target, box, clock)
