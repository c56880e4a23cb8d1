"""A quick try for a point that meets a goal: move one axis at a time to its best cell.

Each leaf counts the axes on which the point misses it, so a move reads only the leaves that test
its own axis. A failure proves nothing.
"""

import math

import numpy as np

from contrastive_trees.cells.outcomes import ANY_SOFTLY, CERTAIN, EXACT, Goal
from contrastive_trees.engine.arrays import END, LEAF, MASK, START, Table, Uses
from contrastive_trees.engine.kernels import nodes
from contrastive_trees.engine.kernels.compiling import entry, inlined, kernel, plain_int
from contrastive_trees.models.family import Array

STAYS, RETURNS_FIRST, RETURNS_LAST, MOVES = range(4)
"""The role of an axis. One that returns goes back to the row if the goal is met without it."""
_PASSES = 3


@entry
def climb(
    table: Table, uses: Uses, goal: Goal, point: Array, row: Array, permitted: Array, roles: Array
) -> bool:
    """Improve `point` in place. True if it surely meets the goal then."""
    misses, margins = np.zeros(len(table.tree), np.int32), np.empty(len(goal.base))
    gains, trial = np.empty((len(permitted) + 1, len(margins))), np.empty(len(margins))
    losses = np.zeros(len(point))
    for axis in range(len(point)):
        for at in range(uses.first[axis], uses.first[axis + 1]):
            misses[uses.sets[at, LEAF]] += not _holds(table, uses, at, axis, point[axis])
    inexact = _add_up(table, goal, misses, margins)
    for _ in range(_PASSES):
        has_moved = False
        for axis in range(len(point)):
            if roles[axis] == STAYS:
                continue
            _profile(table, uses, goal, misses, axis, point[axis], gains)
            chosen, best = point[axis], _slack(goal, margins)
            at_row = best
            for cell in range(table.offset[axis], table.offset[axis + 1]):
                for margin in range(len(margins)):
                    trial[margin] = (
                        margins[margin] + gains[cell, margin] - gains[point[axis], margin]
                    )
                slack = _slack(goal, trial)
                at_row = slack if cell == row[axis] else at_row
                if permitted[cell] and slack > best + nodes.ROUNDING * abs(best):
                    chosen, best = cell, slack
            losses[axis] = best - at_row
            if chosen != point[axis]:
                inexact += _move(table, uses, goal, misses, margins, point, axis, chosen)
                has_moved = True
        if not has_moved:
            break
    if not _is_met(goal, margins, inexact):
        return False
    for role in (RETURNS_FIRST, RETURNS_LAST):
        while True:
            axis = -1
            for each in range(len(point)):
                is_open = roles[each] == role and losses[each] < math.inf
                if (
                    is_open
                    and point[each] != row[each]
                    and (axis < 0 or losses[each] < losses[axis])
                ):
                    axis = each
            if axis < 0:
                break
            away, losses[axis] = point[axis], math.inf
            inexact += _move(table, uses, goal, misses, margins, point, axis, row[axis])
            if not _is_met(goal, margins, inexact):
                inexact += _move(table, uses, goal, misses, margins, point, axis, away)
    inexact = _add_up(table, goal, misses, margins)  # Afresh, since every move has rounded.
    return _is_met(goal, margins, inexact)


@inlined
def _holds(table: Table, uses: Uses, at: int, axis: int, cell: int) -> bool:
    bit = cell - table.first_loose[axis]
    if bit >= 0:
        return nodes.has_bit(table.masks, uses.sets[at, MASK], 0, bit)
    return bool((uses.sets[at, START] <= cell) & (cell < uses.sets[at, END]))


@inlined
def _is_met(goal: Goal, margins: Array, inexact: int) -> bool:
    return nodes.suffice(goal, margins, plain_int(CERTAIN if inexact else EXACT))


@inlined
def _slack(goal: Goal, margins: Array) -> float:
    """Only a guide, which takes a soft minimum or maximum for a hard one."""
    least, greatest, has_any = math.inf, -math.inf, False
    for margin in range(len(margins)):
        slack = margins[margin] - goal.levels[CERTAIN, margin]
        if goal.modes[margin] == ANY_SOFTLY:
            greatest, has_any = max(greatest, slack), True
        else:
            least = min(least, slack)
    return min(least, greatest) if has_any else least


@kernel
def _add_up(table: Table, goal: Goal, misses: Array, margins: Array) -> int:
    """The margins at the point. Returns how many of its leaves add a rounding error."""
    inexact = 0
    for margin in range(len(margins)):
        margins[margin] = goal.base[margin]
    for leaf in range(len(misses)):
        if not misses[leaf]:
            inexact += not table.is_exact[leaf]
            for margin in range(len(margins)):
                margins[margin] += goal.values[leaf, margin]
    return inexact


@kernel
def _profile(
    table: Table, uses: Uses, goal: Goal, misses: Array, axis: int, here: int, gains: Array
) -> None:
    """What the leaves that test an axis add in each of its cells."""
    first, loose, stop = table.offset[axis], table.first_loose[axis], table.offset[axis + 1]
    for margin in range(gains.shape[1]):
        for cell in range(first, stop + 1):
            gains[cell, margin] = 0
    for at in range(uses.first[axis], uses.first[axis + 1]):
        leaf = uses.sets[at, LEAF]
        if misses[leaf] + _holds(table, uses, at, axis, here) != 1:
            continue
        start, end, mask = uses.sets[at, START], uses.sets[at, END], uses.sets[at, MASK]
        for margin in range(gains.shape[1]):
            value = goal.values[leaf, margin]
            if start < end:
                gains[start, margin] += value
                gains[end, margin] -= value
            for bit in range(stop - loose if mask else 0):
                if nodes.has_bit(table.masks, mask, 0, bit):
                    gains[loose + bit, margin] += value
                    gains[loose + bit + 1, margin] -= value
    for margin in range(gains.shape[1]):
        for cell in range(first + 1, stop):
            gains[cell, margin] += gains[cell - 1, margin]


@kernel
def _move(
    table: Table,
    uses: Uses,
    goal: Goal,
    misses: Array,
    margins: Array,
    point: Array,
    axis: int,
    cell: int,
) -> int:
    """Returns how many more of the point's leaves add a rounding error."""
    inexact, before = 0, point[axis]
    for at in range(uses.first[axis], uses.first[axis + 1]):
        step = int(_holds(table, uses, at, axis, cell)) - int(_holds(table, uses, at, axis, before))
        leaf = uses.sets[at, LEAF]
        old = misses[leaf]
        misses[leaf] = old - step
        if (step != 0) & (old + old - step == 1):
            inexact += step * (not table.is_exact[leaf])
            for margin in range(len(margins)):
                margins[margin] += step * goal.values[leaf, margin]
    point[axis] = cell
    return inexact
