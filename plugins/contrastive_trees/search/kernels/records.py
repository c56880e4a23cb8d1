"""The state of a compiled search, as arrays of small records with named fields."""

from typing import NamedTuple

import numpy as np

from contrastive_trees.arrays import Array
from contrastive_trees.ensemble.goals import Goal
from contrastive_trees.ensemble.trees import NODE

DONE, PAUSED, FULL, FOUND, TIED = range(5)
"""Why a search returns: it is over, has worked for a while, needs room, or has a point.
That surely meets the goal, or is so near a tie that only the model can tell."""
UNLIMITED = 2**62
SLICE = 1_000_000
"""After this much work a search returns to Python, which alone sees the clock and Ctrl-C."""
ROUNDING = 1e-10
"""Bounds are sums of shares, so they are loosened by this much. It only ever prunes less."""


def record(integers: str = "", floats: str = "") -> np.dtype[np.void]:
    """The type of a record with these fields."""
    fields = [(name, np.int64) for name in integers.split()]
    return np.dtype([*fields, *((name, float) for name in floats.split())])


SPAN = record("low high cell bits")
"""Row a of a box has the ordered cells of axis a, from `low` up to `high`, and the `cell` of the
box's own point. Row w has word w of the unordered cells of all axes, as `bits`."""
FRAME = record("first last")
"""Where the nodes for a box lie in the pool. With `first` negative, they are the goal's own."""
CELL = record("up down price", "above below")
"""The nearest permitted cells in each direction, the price, and two numbers of the search's own."""
STATE = record("top found work visits most_work most_visits limit most_changes")
"""`top` counts the boxes that are left, and `found` is the one whose point was returned."""
TOTAL = record(floats="here best level needed slack weight")
"""A margin's sum at the box's point, its bound and its level; what it must reach, whatever the
others of its linked_sum do; what its bound or its linked_sum has to spare; and its part in a mix of sums."""
OPEN = record("node end first count cost changes")
"""A node whose subtree is being read: where it was written, where it ends, and its moves."""


class Stack(NamedTuple):
    """The boxes that are left to search, and all else that a search needs to go on."""

    state: Array
    boxes: Array
    frames: Array
    pool: Array
    """The nodes that matter within each box on the way to the current one."""
    cells: Array
    totals: Array
    path: Array


def stack_for(goal: Goal) -> Stack:
    trees, grid = goal.trees, goal.trees.grid
    return Stack(
        np.zeros(1, STATE),
        np.empty((32, max(len(grid), grid.word_count)), SPAN),
        np.empty(32, FRAME),
        np.empty(8 * len(trees.nodes), NODE),
        np.empty(grid.size + 1, CELL),
        np.empty(len(goal.margins), TOTAL),
        np.empty(trees.depth + 1, OPEN),
    )


def with_more_room(stack: Stack) -> Stack:
    is_deep = stack.state[0]["top"] + 2 > len(stack.boxes)
    names = ("boxes", "frames") if is_deep else ("pool",)
    return stack._replace(**{name: np.concatenate([getattr(stack, name)] * 2) for name in names})
