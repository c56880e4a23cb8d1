"""The memory of the compiled searches, as arrays of small records with named fields.

A *cell* is an interval or a category that the model tells apart, and an *axis* is a feature with
its cells. A *point* has one cell of each axis, and a *box* has a set of cells of each. A *goal* is
a list of *margins*: sums of trees, each with a level to reach.

Compiled code allocates nothing, so Python makes these arrays and passes them in. A `Stack` holds
all that a paused search needs to go on. A *scratch* is working space, which is kept for each goal.

There are three searches, each in a file of its name: `reach` looks for any point that meets a goal,
`cheapest` for the cheapest one, and `climb` tries moves of one axis at a time.
"""

from typing import NamedTuple

import numpy as np

from contrastive_trees.arrays import Array
from contrastive_trees.ensemble.goals import Goal
from contrastive_trees.ensemble.trees import NODE

DONE, PAUSED, FULL, FOUND, TIED = range(5)
"""Why a search returns: it is over; it has done a slice of work; it needs more memory; it has a
point that surely meets the goal; or it has one so near a tie that only the model can tell."""
UNLIMITED = 2**62
"""A cap that no price or count reaches."""
SLICE = 1_000_000
"""After this much work a search returns to Python, which alone sees the clock and Ctrl-C."""
ROUNDING = 1e-10
"""Bounds are sums of rounded terms, so they are loosened by this much. That only prunes less."""


def record(integers: str = "", floats: str = "", integer: type = np.int64) -> np.dtype[np.void]:
    """Returns the type of a record with these fields, whose names are separated by spaces."""
    integer_fields = [(name, integer) for name in integers.split()]
    return np.dtype(integer_fields + [(name, float) for name in floats.split()])


SPAN = record("low high cell bits")
"""A row of a box. Row a has the ordered cells of axis a, from `low` up to `high`, and the `cell` of
the box's *point*, which is the one that the search tries. Apart from that, the `bits` of row w are
word w of the unordered cells of all axes."""
FRAME = record("first stop")
"""Where a box's nodes lie in the pool. With `first` negative, it has all nodes of the goal."""
CELL = record("up down price", "above below gain tree_gain")
"""`up` and `down` are the nearest permitted cells in each direction, the cell itself included.
`reach` notes its losses as `above` and `below`. `cheapest` notes a bound on what moving here adds
as `gain`, and the current tree's part of that as `tree_gain`."""
STATE = record("top found work visits most_work most_visits limit most_changes")
"""`top` counts the boxes on the stack, and `found` is the box whose point was returned. `visits`
counts the boxes taken. `limit` and `most_changes` cap a point's price and its changed axes."""
TOTAL = record(floats="at_point bound level needed slack weight")
"""The sum of one margin: its value `at_point`, its upper `bound` in the box, and its `level`.
`needed` is what it must reach even if the other terms of its linked sum do their best. `slack` is
what its bound, or that of its linked sum, has to spare. `weight` is its factor in a mix of sums."""
ANCESTOR = record("node end first_move move_count cost changes")
"""A node whose subtree is being copied: its place in the pool, where its subtree ends in the
source, and the moves that lead to it, with their cost and the axes that they newly change."""


class Stack(NamedTuple):
    """The state of a depth-first search over boxes."""

    state: Array
    """One STATE."""
    boxes: Array
    """The boxes that are left to search, each a row of SPAN."""
    frames: Array
    """A FRAME for each box."""
    pool: Array
    """The nodes that matter within each box on the way to the current one."""
    cells: Array
    """A CELL for each cell."""
    totals: Array
    """A TOTAL for each margin."""
    path: Array
    """An ANCESTOR for each depth of a tree."""


def stack_for(goal: Goal) -> Stack:
    """Returns an empty stack for a new search."""
    trees, grid = goal.trees, goal.trees.grid
    return Stack(
        state=np.zeros(1, STATE),
        boxes=np.empty((32, max(len(grid), grid.word_count)), SPAN),
        frames=np.empty(32, FRAME),
        pool=np.empty(8 * len(trees.nodes), NODE),
        cells=np.empty(grid.size + 1, CELL),
        totals=np.empty(len(goal.margins), TOTAL),
        path=np.empty(trees.depth + 1, ANCESTOR),
    )


def enlarged(stack: Stack) -> Stack:
    """Returns the stack with twice as much of the memory that it has run out of."""
    lacks_boxes = stack.state[0]["top"] + 2 > len(stack.boxes)
    names = ("boxes", "frames") if lacks_boxes else ("pool",)
    return stack._replace(**{name: np.concatenate([getattr(stack, name)] * 2) for name in names})


OPTION = np.dtype(
    [*record("tree leaf first_move move_count", integer=np.int32).descr, ("value", float)]
)
"""A leaf that the box's point can afford to reach, and the moves that lead there. Its `tree` is
counted from 1."""
MOVE = record("axis cell mask", integer=np.int32)
"""The cheapest `cell` that leads to a node, and the `mask` of the node's unordered cells."""
STEP = record("axis cell earlier", "height")
"""One tree credits an ordered `cell`, and all beyond it, with a gain of `height`. `earlier` is the
tree's previous step on that axis, or −1."""
AXIS_NOTE = record(
    "latest_step first_listed ranked_axis",
    "weight factor promise covered portion best_net best_cost displaced",
)
"""What `cheapest` notes about an axis.

For `gains.py`: the current tree's `latest_step`; the `weight` and `factor` that set the axis's
`portion` of a leaf's gain; its recent `promise`; and how much of that gain is `covered` already.

For `knapsack.py`: where its moves are listed; the net gain and the cost of its best move; and the
net gain of the change that it would have `displaced`. Note n has the nth best as `ranked_axis`.
"""


class CheapestScratch(NamedTuple):
    """Working space for `cheapest`."""

    options: Array
    """An OPTION for each leaf that the current box can afford."""
    moves: Array
    """The MOVE records of those options."""
    steps: Array
    """The current tree's STEP records."""
    notes: Array
    """An AXIS_NOTE for each axis."""
    listed: Array
    """In `gains.py`, the tree that each cell's `tree_gain` is of. In `knapsack.py`, the moves."""


def cheapest_scratch(goal: Goal) -> CheapestScratch:
    """Returns working space that is large enough for the goal."""
    trees, grid = goal.trees, goal.trees.grid
    most_moves = min(trees.depth, len(grid))
    return CheapestScratch(
        options=np.empty(len(trees.nodes) + 1, OPTION),
        moves=np.empty(most_moves * len(trees.nodes), MOVE),
        steps=np.empty(most_moves * trees.nodes["size"][trees.roots].max(), STEP),
        notes=np.zeros(len(grid) + 1, AXIS_NOTE),
        listed=np.empty(grid.size, np.int64),
    )


LOSS = record(floats="above below")
"""What a cell loses by lying `above` the cells that the best leaves need, and `below` them. An
unordered cell has its whole loss as `above`."""
_PATH_LOSS = record("node", "loss")
"""A node on the path to a best leaf, and the least that a point loses by missing it."""


class ReachScratch(NamedTuple):
    """Working space for `reach`."""

    best: Array
    """For each margin and each node of the current box, the best leaf below it."""
    losses: Array
    """A LOSS for each cell, of one margin."""
    linked_losses: Array
    """A LOSS for each cell, of a whole linked sum."""
    path: Array
    """The nodes on the path to one tree's best leaf, each with the least loss of missing it."""
    deeper_loss: Array
    """For each axis, the loss that a deeper node of that path has charged already."""


def reach_scratch(goal: Goal) -> ReachScratch:
    """Returns working space that is large enough for the goal."""
    trees = goal.trees
    return ReachScratch(
        best=np.empty((len(goal.margins), len(trees.nodes))),
        losses=np.empty(trees.grid.size + 1, LOSS),
        linked_losses=np.empty(trees.grid.size + 1, LOSS),
        path=np.empty(trees.depth + 1, _PATH_LOSS),
        deeper_loss=np.zeros(len(trees.grid)),
    )


_BEST_MOVE = record("cell", "gain loss")
"""The best `cell` of an axis, the `gain` of moving there, and the `loss` of going back."""


class ClimbScratch(NamedTuple):
    """Working space for `climb`, which includes the arguments of `profile`."""

    gains: Array
    """For each margin and cell, what moving there adds to the sum (see `climb.py`)."""
    path: Array
    """The ancestors of the current node that the point does not reach."""
    totals: Array
    """A TOTAL for each margin."""
    is_free: Array
    """For each axis, whether it may move."""
    moves: Array
    """A _BEST_MOVE for each axis."""


def climb_scratch(goal: Goal) -> ClimbScratch:
    """Returns working space that is large enough for the goal."""
    grid = goal.trees.grid
    return ClimbScratch(
        gains=np.empty((len(goal.margins) + 1, grid.size + 1)),
        path=np.empty(goal.trees.depth + 1, np.int64),
        totals=np.empty(len(goal.margins), TOTAL),
        is_free=np.empty(len(grid), bool),
        moves=np.empty(len(grid), _BEST_MOVE),
    )
