"""What each move from a node's point can add to a margin, at the most.

A leaf *gains* over its tree's leaf at the point, and *needs* some moves. Within a tree, leaves are
taken by their number of needs. What earlier leaves have put on the same moves is subtracted, and
the rest of the gain is shared among the moves in proportion to what they use up.

So for every leaf, the shares of the moves that reach it add up to its gain or more. Summed over
the trees they are each cell's *worth*, and no point gains more than the worth of its cells.
"""

import math
from typing import NamedTuple

from contrastive_trees.engine.arrays import AXIS, HIGH, LOW, MASK, WORD_BITS, WORDS, Stack, Table
from contrastive_trees.engine.kernels.compiling import inlined, kernel
from contrastive_trees.engine.kernels.nodes import cell_towards, lowest_bit, tree_end
from contrastive_trees.models.family import Array

_WAY, _CELL, _NEXT = range(3)


class Shares(NamedTuple):
    """Room for one tree's shares. A *way* is an axis with a direction."""

    steps: Array
    """Rows of a way, a cell, and the next row of that way."""
    heights: Array
    """For each step, the share of its cell and of all beyond it."""
    latest: Array
    """For each way, its last step, or −1."""
    loose: Array
    """For each loose cell, its share."""
    owner: Array
    """For each loose cell, the tree whose share that is, by its place in the pool."""
    moves: Array
    """For each need of one leaf: what it has so far, and its part of the rest."""
    leaves: Array
    """Those that gain: where each stands in the pool, and where its needs are listed."""


@kernel
def find_worth(
    table: Table,
    gains: Array,
    stack: Stack,
    box: Array,
    first: int,
    last: int,
    weights: Array,
    price: Array,
    per_price: float,
    shares: Shares,
    worth: Array,
) -> None:
    """`gains` has the value of each of the node's leaves.

    A move weighs its axis's first entry in `weights` and `per_price` for each unit that it costs,
    all times the second entry.
    """
    for axis in range(len(box)):
        for cell in range(box[axis, LOW], box[axis, HIGH]):
            worth[cell] = 0
        for cell in range(table.first_loose[axis], table.offset[axis + 1]):
            worth[cell], shares.owner[cell] = 0, -1
    begin, listed = first, 0
    while first < last:
        stop, own, count = tree_end(table, stack, first, last), -math.inf, 0
        for at in range(first, stop):
            own = own if stack.needs[at] else max(own, gains[at - begin])
        gaining, most = 0, 0
        for at in range(first, stop):
            if gains[at - begin] > own:
                shares.leaves[gaining, 0], shares.leaves[gaining, 1] = at, listed
                gaining, most = gaining + 1, max(most, stack.needs[at])
            listed += stack.needs[at]
        for needs in range(1, most + 1):
            for each in range(gaining):
                at, start = shares.leaves[each, 0], shares.leaves[each, 1]
                if stack.needs[at] == needs:
                    wanted, gain = stack.wanted[start : start + needs], gains[at - begin] - own
                    count = _share(
                        table,
                        stack,
                        box,
                        first,
                        wanted,
                        gain,
                        weights,
                        price,
                        per_price,
                        shares,
                        worth,
                        count,
                    )
        for step in range(count):
            way, cell = shares.steps[step, _WAY], shares.steps[step, _CELL]
            worth[cell] += max(shares.heights[step] - _height(shares, way, cell, step), 0)
        for step in range(count):
            shares.latest[shares.steps[step, _WAY]] = -1
        first = stop
    for axis in range(len(box)):  # So far, each ordered cell has only what it adds to the last.
        here = stack.point[axis] if stack.point[axis] < table.first_loose[axis] else box[axis, LOW]
        for cell in range(here + 1, box[axis, HIGH]):
            worth[cell] += worth[cell - 1]
        for cell in range(here - 1, box[axis, LOW] - 1, -1):
            worth[cell] += worth[cell + 1]


@inlined
def _height(shares: Shares, way: int, cell: int, before: int) -> float:
    """The share that a cell has from nearer steps, and from its own ones before `before`."""
    height, step = 0.0, shares.latest[way]
    while step >= 0:
        beyond = (cell - shares.steps[step, _CELL]) * (1 if way & 1 else -1)
        if beyond > 0 or (beyond == 0 and step < before):
            height = max(height, shares.heights[step])
        step = shares.steps[step, _NEXT]
    return height


@inlined
def _way(table: Table, stack: Stack, axis: int, cell: int) -> int:
    """From a loose cell, every ordered one lies upwards."""
    return 2 * axis + (not cell < stack.point[axis] < table.first_loose[axis])


@inlined
def _share(
    table: Table,
    stack: Stack,
    box: Array,
    tree: int,
    wanted: Array,
    gain: float,
    weights: Array,
    price: Array,
    per_price: float,
    shares: Shares,
    worth: Array,
    count: int,
) -> int:
    """Give out one leaf's gain. Returns the new number of steps."""
    total = 0.0
    for is_giving in (False, True):
        for number in wanted:
            axis, mask = table.sets[number, AXIS], table.sets[number, MASK]
            cell = cell_towards(table, stack, box, number)
            had = math.inf
            height = (
                shares.moves[axis, 0] + gain * shares.moves[axis, 1] / total if is_giving else 0.0
            )
            if cell < table.first_loose[axis]:
                way = _way(table, stack, axis, cell)
                if is_giving:
                    shares.steps[count, _WAY], shares.steps[count, _CELL] = way, cell
                    shares.steps[count, _NEXT], shares.heights[count] = shares.latest[way], height
                    shares.latest[way] = count
                    count += 1
                else:
                    had = _height(shares, way, cell, count)
            for word in range(table.masks.shape[1] if mask else 0):
                both = table.masks[mask, word] & box[axis, WORDS + word]
                while both:
                    each = table.first_loose[axis] + word * WORD_BITS + lowest_bit(both)
                    both &= both - 1
                    old = shares.loose[each] if shares.owner[each] == tree else 0.0
                    had = min(had, old)
                    if height > old:
                        shares.loose[each], shares.owner[each] = height, tree
                        worth[each] += height - old
            if not is_giving:
                weight = (
                    weights[axis, 0] + per_price * (price[cell] - price[stack.point[axis]])
                ) * weights[axis, 1]
                shares.moves[axis, 0], shares.moves[axis, 1] = had, weight
                total += weight
                gain -= had
        if gain <= 0:
            break
    return count
