"""Moves of one axis at a time: what each would add to the sums, and a hill climb that makes them.

A *cell* is an interval or a category that the model tells apart, and an *axis* is a feature with
its cells. A *point* has one cell of each axis, and a *box* has a set of cells of each. A *goal* is
a list of *margins*: sums of trees, each with a level to reach.

The climb is a quick try for a point that meets a goal. A failure proves nothing.

Both work on a table `gains`. It has a row for each margin, and a last row that counts the leaves
that round. It has a column for each cell, and a last column for the point itself.
"""

import math
from typing import Any

from contrastive_trees.arrays import Array
from contrastive_trees.compiled import entry, inlined, kernel, lowest_bit
from contrastive_trees.ensemble.goals import GoalArrays
from contrastive_trees.search.kernels import margins
from contrastive_trees.search.kernels.boxes import has_cell
from contrastive_trees.search.kernels.records import FOUND, ROUNDING, ClimbScratch

STAYS, RETURNS_FIRST, RETURNS_LAST, MOVES = range(4)
"""The role of an axis in a climb. All but the first may move. One that returns goes back to the
row's cell at the end, if the goal is met without its move."""

_MOST_PASSES = 6
"""How often a climb judges all moves afresh, at most."""
_WORK_PER_TREE = 8
"""Following a point through one tree counts as reading this many nodes."""
_TRACE = 1e-6
"""A sum counts this much beside its link function, to lead the climb where that is flat."""


@entry
def profile(goal: GoalArrays, point: Array, is_free: Array, gains: Array, path: Array) -> int:
    """Fills `gains` with the sums at the point, and what each move of a free axis adds to them.

    Returns the work done. `path` is working space.
    """
    axes, nodes = goal.axes, goal.nodes
    is_any_free = False
    for index in range(len(axes)):
        if is_free[index]:
            is_any_free = True
            for row in range(len(gains)):
                for cell in range(axes[index].first, axes[index].stop):
                    gains[row, cell] = 0
    _start_sums(goal.margins, gains)
    root = work = 0
    while root < len(nodes):
        leaf = _add_tree(goal, root, point, gains)
        place, end = root + 1, root + nodes[root].size
        depth = 0  # `path` has the ancestors that the point misses, which all test one axis.
        while is_any_free and place < end:
            while depth and place >= path[depth - 1] + nodes[path[depth - 1]].size:
                depth -= 1
            node = nodes[place]
            work += 1
            if not has_cell(axes, goal.masks, node, point[node.axis]):
                if not is_free[node.axis] or (depth and nodes[path[0]].axis != node.axis):
                    place += node.size
                    continue
                path[depth] = place
                depth += 1
            if depth and node.leaf >= 0:
                _add_move(goal, nodes[path[depth - 1]], node.leaf, leaf, gains)
            place += 1
        root = end
        work += _WORK_PER_TREE
    # So far, an ordered cell has only what it adds to the one before it.
    for index in range(len(axes)):
        if is_free[index]:
            for row in range(len(gains)):
                for cell in range(axes[index].first + 1, axes[index].unordered):
                    gains[row, cell] += gains[row, cell - 1]
    return work


@inlined
def _start_sums(goal_margins: Array, gains: Array) -> None:
    """Sets the point's column to what it is before any tree is added."""
    for row in range(len(gains)):
        gains[row, -1] = goal_margins[row].base if row < len(goal_margins) else 0


@inlined
def _add_tree(goal: GoalArrays, root: int, point: Array, gains: Array) -> int:
    """Adds the leaf that the point reaches in one tree to its column, and returns that leaf."""
    place = root
    while True:
        node = goal.nodes[place]
        is_reached = has_cell(goal.axes, goal.masks, node, point[node.axis])
        if is_reached and node.leaf >= 0:
            break
        place += 1 if is_reached else node.size
    for row in range(len(goal.values)):
        gains[row, -1] += goal.values[row, node.leaf]
    gains[-1, -1] += not goal.is_exact[node.leaf]
    return int(node.leaf)


@inlined
def _add_move(goal: GoalArrays, node: Any, new_leaf: int, old_leaf: int, gains: Array) -> None:
    """Adds the difference between two leaves to the cells that lead to the node."""
    axis = goal.axes[node.axis]
    for row in range(len(gains)):
        if row < len(goal.values):
            gain = goal.values[row, new_leaf] - goal.values[row, old_leaf]
        else:
            gain = 1.0 * goal.is_exact[old_leaf] - 1.0 * goal.is_exact[new_leaf]
        if node.start < node.end:
            gains[row, node.start] += gain
            if node.end < axis.unordered:
                gains[row, node.end] -= gain
        for word in range(axis.words if node.mask else 0):
            bits = goal.masks[node.mask + word]
            while bits:
                gains[row, axis.unordered + 32 * word + lowest_bit(bits)] += gain
                bits &= bits - 1


@entry
def climb(
    goal: GoalArrays,
    scratch: ClimbScratch,
    point: Array,
    row: Array,
    permitted: Array,
    roles: Array,
) -> int:
    """Moves `point` towards the goal, in place, through permitted cells.

    Returns the work done, negated unless the point surely meets the goal.
    """
    axes, gains, moves = goal.axes, scratch.gains, scratch.moves
    work = 1
    for index in range(len(point)):
        scratch.is_free[index] = roles[index] != STAYS
    for _ in range(_MOST_PASSES):
        work += profile(goal, point, scratch.is_free, gains, scratch.path)
        slack = first_slack = _least_slack(goal.margins, goal.link_bounds, gains, -1)
        for index in range(len(point)):
            move = moves[index]
            move.cell, move.gain, move.loss = point[index], 0.0, math.inf
            if roles[index] == STAYS:
                continue
            for cell in range(axes[index].first, axes[index].stop):
                gain = _least_slack(goal.margins, goal.link_bounds, gains, cell) - first_slack
                if permitted[cell] and gain > move.gain + ROUNDING * abs(first_slack):
                    move.cell, move.gain = cell, gain
                if cell == row[index]:
                    move.loss = -gain
        # The moves were judged one at a time, so each is kept only if it still gains.
        while True:
            index = _take_best_move(moves, point)
            if index < 0:
                break
            old_cell, point[index] = point[index], moves[index].cell
            work += _add_up(goal, point, gains)
            new_slack = _least_slack(goal.margins, goal.link_bounds, gains, -1)
            if new_slack > slack:
                slack = new_slack
            else:
                point[index] = old_cell
        if slack <= first_slack:
            break
    work += _add_up(goal, point, gains)
    if not _is_surely_met(goal.margins, goal.link_bounds, gains, scratch.totals):
        return -work
    for role in (RETURNS_FIRST, RETURNS_LAST):
        for index in range(len(point)):
            moves[index].cell = row[index] if roles[index] == role else point[index]
            moves[index].gain = -moves[index].loss
        while True:
            index = _take_best_move(moves, point)
            if index < 0:
                break
            old_cell, point[index] = point[index], row[index]
            work += _add_up(goal, point, gains)
            if not _is_surely_met(goal.margins, goal.link_bounds, gains, scratch.totals):
                point[index] = old_cell
    return work


@kernel
def _take_best_move(moves: Array, point: Array) -> int:
    """Marks the best untried move as tried, and returns its axis, or −1 if none is left."""
    chosen = -1
    for index in range(len(point)):
        is_untried = moves[index].cell != point[index] and moves[index].gain > -math.inf
        if is_untried and (chosen < 0 or moves[index].gain > moves[chosen].gain):
            chosen = index
    if chosen >= 0:
        moves[chosen].gain = -math.inf
    return chosen


@kernel
def _add_up(goal: GoalArrays, point: Array, gains: Array) -> int:
    """Fills the point's column alone, and returns the work done."""
    _start_sums(goal.margins, gains)
    root = work = 0
    while root < len(goal.nodes):
        _add_tree(goal, root, point, gains)
        root += goal.nodes[root].size
        work += _WORK_PER_TREE
    return work


@kernel
def _is_surely_met(goal_margins: Array, link_bounds: Array, gains: Array, totals: Array) -> bool:
    """Returns whether the sums in the point's column meet the goal beyond doubt."""
    for index in range(len(totals)):
        totals[index].at_point = gains[index, -1]
    return margins.verdict(goal_margins, link_bounds, totals, gains[-1, -1] == 0) == FOUND


@inlined
def _least_slack(goal_margins: Array, link_bounds: Array, gains: Array, cell: int) -> float:
    """Returns the least that any margin has to spare after a move to a cell, or for −1 after none.

    It only guides the climb, so it need not be exact.
    """
    least = math.inf
    linked_slack = 0.0
    for index in range(len(goal_margins)):
        margin = goal_margins[index]
        slack = gains[index, -1] + (gains[index, cell] if cell >= 0 else 0) - margin.certain
        if margin.step_count:
            if index == margin.first_term:
                linked_slack = -margin.linked_certain
            linked_slack += margins.term_bound(link_bounds, margin, slack, False) + _TRACE * slack
            slack = linked_slack if index + 1 == margin.stop_term else math.inf
        least = min(least, slack)
    return least
