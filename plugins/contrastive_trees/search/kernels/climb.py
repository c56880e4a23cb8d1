"""A quick try for a point that meets a goal: make the best move of one axis, again and again.

A failure proves nothing.
"""

import math

from contrastive_trees.arrays import Array
from contrastive_trees.compiled import entry, inlined, kernel, plain_int
from contrastive_trees.ensemble.goals import GoalArrays
from contrastive_trees.search.kernels import margins
from contrastive_trees.search.kernels.profile import Ascent, leaf_at, profile
from contrastive_trees.search.kernels.records import FOUND, ROUNDING

STAYS, RETURNS_FIRST, RETURNS_LAST, MOVES = range(4)
"""The role of an axis. One that returns goes back to the row if the goal is met without it."""

_MOST_PASSES = 6
_TRACE = 1e-6


@entry
def climb(
    goal: GoalArrays, room: Ascent, point: Array, row: Array, permitted: Array, roles: Array
) -> int:
    """Improve `point` in place. Returns the work, negated unless the goal is surely met."""
    axes, gains, moves, work = goal.axes, room.gains, room.moves, 1
    for index in range(len(point)):
        room.is_free[index] = roles[index] != STAYS
    for _ in range(_MOST_PASSES):
        work += profile(goal, point, room.is_free, gains, room.path)
        slack = here = _slack(goal, gains, point[0], 0.0)
        for index in range(len(point)):
            move = moves[index]
            move.cell, move.gain, move.loss = point[index], 0.0, math.inf
            for cell in range(axes[index].first, axes[index].stop if room.is_free[index] else 0):
                gain = _slack(goal, gains, cell, 1.0) - here
                if permitted[cell] and gain > move.gain + ROUNDING * abs(here):
                    move.cell, move.gain = cell, gain
                move.loss = -gain if cell == row[index] else move.loss
        # The moves were judged one at a time, so each is kept only if it still gains.
        while True:
            index = _take_best(moves, point)
            if index < 0:
                break
            before, point[index] = point[index], moves[index].cell
            work += _add_up(goal, point, gains)
            moved = _slack(goal, gains, point[0], 0.0)
            point[index], slack = (point[index], moved) if moved > slack else (before, slack)
        if slack <= here:
            break
    work += _add_up(goal, point, gains)
    if not _is_sure(goal, gains, room.totals):
        return -work
    for role in (RETURNS_FIRST, RETURNS_LAST):
        for index in range(len(point)):
            is_open = roles[index] == role and point[index] != row[index]
            moves[index].cell, moves[index].gain = (
                row[index] if is_open else point[index],
                -moves[index].loss,
            )
        while True:
            index = _take_best(moves, point)
            if index < 0:
                break
            before, point[index] = point[index], row[index]
            work += _add_up(goal, point, gains)
            point[index] = row[index] if _is_sure(goal, gains, room.totals) else before
    return work


@inlined
def _take_best(moves: Array, point: Array) -> int:
    """The axis of the best move that has not been tried, or −1."""
    chosen = -1
    for index in range(len(point)):
        is_open = moves[index].cell != point[index] and moves[index].gain > -math.inf
        if is_open and (chosen < 0 or moves[index].gain > moves[chosen].gain):
            chosen = index
    if chosen >= 0:
        moves[chosen].gain = -math.inf
    return chosen


@kernel
def _add_up(goal: GoalArrays, point: Array, gains: Array) -> int:
    """Put the numbers at the point in the last column, as `profile` does."""
    root, last, work = 0, len(goal.values), 0
    for row in range(last + 1):
        gains[row, -1] = goal.margins[row].base if row < last else 0
    while root < len(goal.nodes):
        leaf = leaf_at(goal, plain_int(root), point)
        for row in range(last):
            gains[row, -1] += goal.values[row, leaf]
        gains[last, -1] += not goal.is_exact[leaf]
        root, work = root + goal.nodes[root].size, work + 8
    return work


@inlined
def _is_sure(goal: GoalArrays, gains: Array, totals: Array) -> bool:
    for index in range(len(totals)):
        totals[index].here = gains[index, -1]
    return bool(margins.verdict(goal, totals, gains[-1, -1] == 0) == FOUND)


@inlined
def _slack(goal: GoalArrays, gains: Array, cell: int, share: float) -> float:
    """After a share of the move to a cell. It is only a guide, and leads across flat link_tables too."""
    least, linked_sum = math.inf, 0.0
    for index in range(len(goal.margins)):
        margin = goal.margins[index]
        slack = gains[index, -1] + (gains[index, cell] if share else 0) - margin.certain
        if margin.steps:
            linked_sum = linked_sum if index > margin.first else -margin.linked_certain
            linked_sum += margins.height(goal.heights, margin, slack, False) + _TRACE * slack
            slack = linked_sum if index + 1 == margin.stop else math.inf
        least = min(least, slack)
    return least
