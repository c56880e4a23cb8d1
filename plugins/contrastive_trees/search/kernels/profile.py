"""The sums at a point, and what each move of one axis would add to them."""

from typing import Any, NamedTuple

import numpy as np

from contrastive_trees.arrays import Array
from contrastive_trees.compiled import entry, inlined, lowest_bit, plain_int
from contrastive_trees.ensemble.goals import Goal, GoalArrays
from contrastive_trees.search.kernels.boxes import has_cell
from contrastive_trees.search.kernels.records import TOTAL, record

_BEST = record("cell", "gain loss")


class Ascent(NamedTuple):
    """Room for `profile` and `climb`."""

    gains: Array
    path: Array
    totals: Array
    is_free: Array
    moves: Array
    """For each axis, its best cell, what moving there gains, and what going back would lose."""


def ascent_for(goal: Goal) -> Ascent:
    grid, count = goal.trees.grid, len(goal.margins)
    return Ascent(
        np.empty((count + 1, grid.size + 1)),
        np.empty(goal.trees.depth + 1, np.int64),
        np.empty(count, TOTAL),
        np.empty(len(grid), bool),
        np.empty(len(grid), _BEST),
    )


@inlined
def leaf_at(goal: GoalArrays, root: int, point: Array) -> int:
    """The leaf of one tree that a point reaches."""
    at = root
    while True:
        node = goal.nodes[at]
        is_in = has_cell(goal.axes, goal.masks, node, point[node.axis])
        if is_in and node.leaf >= 0:
            return plain_int(node.leaf)
        at += 1 if is_in else node.size


@entry
def profile(goal: GoalArrays, point: Array, is_free: Array, gains: Array, path: Array) -> int:
    """For each cell of the free axes, what moving there adds to each sum. Returns the work.

    A last row counts the leaves that round. The last column gets the numbers at the point itself.
    """
    axes, nodes, values, last = goal.axes, goal.nodes, goal.values, len(goal.values)
    root, work, is_any_free = 0, 0, False
    for row in range(last + 1):
        gains[row, -1] = goal.margins[row].base if row < last else 0
    for index in range(len(axes)):
        is_any_free |= is_free[index]
        for row in range(last + 1 if is_free[index] else 0):
            for cell in range(axes[index].first, axes[index].stop):
                gains[row, cell] = 0
    while root < len(nodes):
        here = leaf_at(goal, plain_int(root), point)
        for row in range(last):
            gains[row, -1] += values[row, here]
        gains[last, -1] += not goal.is_exact[here]
        # The path has the nodes above that the point misses, which all test one axis.
        at, root, depth = root + 1, root + nodes[root].size, 0
        while is_any_free and at < root:
            while depth and at >= path[depth - 1] + nodes[path[depth - 1]].size:
                depth -= 1
            node, work = nodes[at], work + 1
            if not has_cell(axes, goal.masks, node, point[node.axis]):
                if not is_free[node.axis] or (depth and nodes[path[0]].axis != node.axis):
                    at += node.size
                    continue
                path[depth], depth = at, depth + 1
            if depth and node.leaf >= 0:
                _add_leaf(goal, nodes[path[depth - 1]], plain_int(node.leaf), here, gains)
            at += 1
        work += 8
    for index in range(len(axes)):
        for row in range(last + 1 if is_free[index] else 0):
            for cell in range(axes[index].first + 1, axes[index].unordered):
                gains[row, cell] += gains[row, cell - 1]
    return work


@inlined
def _add_leaf(goal: GoalArrays, moved: Any, leaf: int, here: int, gains: Array) -> None:
    """An ordered cell gets only what it adds to the one before."""
    axis, last = goal.axes[moved.axis], len(goal.values)
    for row in range(last + 1):
        if row < last:
            gain = goal.values[row, leaf] - goal.values[row, here]
        else:
            gain = 1.0 * goal.is_exact[here] - 1.0 * goal.is_exact[leaf]
        if moved.start < moved.end:
            gains[row, moved.start] += gain
            if moved.end < axis.unordered:
                gains[row, moved.end] -= gain
        for word in range(axis.words if moved.mask else 0):
            bits = goal.masks[moved.mask + word]
            while bits:
                gains[row, axis.unordered + 32 * word + lowest_bit(bits)] += gain
                bits &= bits - 1
