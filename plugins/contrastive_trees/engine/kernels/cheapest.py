"""The cheapest point that meets a goal, within a price and a number of changed axes.

A node's point is the row moved into its box, so nothing in the box is cheaper. If the point meets
the goal, the node is done. Otherwise some margin falls short, and moves must make that up.
`worth.py` says what each move can add at the most, and `knapsack.py` what the moves that are
still affordable can add together. If that is too little, the node is pruned.
"""

import math

import numpy as np

from contrastive_trees.cells.outcomes import CERTAIN, EXACT, MAYBE, Goal
from contrastive_trees.engine.arrays import (
    DONE,
    FULL,
    LIMIT,
    MOST,
    NODES,
    PAUSED,
    SURE,
    TIED,
    TOP,
    UNLIMITED,
    WORK,
    Stack,
    Table,
)
from contrastive_trees.engine.kernels import nodes
from contrastive_trees.engine.kernels.compiling import entry, inlined, plain_int
from contrastive_trees.engine.kernels.knapsack import NARROWED, PRUNED, Knapsack, judge
from contrastive_trees.engine.kernels.worth import Shares, find_worth
from contrastive_trees.models.family import Array

# These steer only how gains are shared, and so how tight the bound is. Any values are sound.
_NEW_AXIS = 4.0
"""What using up all changes that are left weighs, where the whole budget weighs 1."""
_WARMING, _COOLING = 0.1, 4.0


@entry
def cheapest(
    table: Table, goal: Goal, stack: Stack, row: Array, price: Array, work: int, visits: int
) -> int:
    """Search until a point is found, or for this much work or this many nodes."""
    axes, cells, margins, room = len(row), len(price), len(goal.base), len(table.entries) + 1
    box = np.empty((axes, stack.boxes.shape[2]), np.int64)
    here, best, short = np.empty(margins), np.empty(margins), np.empty(margins)
    worth, weights, gains = np.empty(cells), np.empty((axes, 2)), np.empty(len(table.tree))
    sack = Knapsack(
        np.empty(cells, np.int64),
        np.empty(axes + 1, np.int64),
        np.empty(axes),
        np.empty(axes),
        np.empty(axes),
        np.empty(axes + 1, np.int64),
    )
    shares = Shares(
        np.empty((room, 3), np.int64), np.empty(room), np.empty(2 * axes, np.int64),
        np.empty(cells), np.empty(cells, np.int64), np.empty((axes, 2)),
        np.empty((len(table.tree), 2), np.int64),
    )  # fmt: skip
    for way in range(2 * axes):
        shares.latest[way] = -1
    while stack.state[TOP]:
        if stack.state[WORK] >= work or stack.state[NODES] >= visits:
            return PAUSED
        if nodes.lacks_room(stack):
            return FULL
        if not nodes.pop(table, stack, box, row, price):
            continue
        budget, left, point = stack.state[LIMIT], stack.state[MOST], stack.point
        for axis in range(axes):
            budget -= price[point[axis]]
            left -= point[axis] != row[axis]
        if budget < 0 or left < 0:
            continue
        first, last = nodes.keep_leaves(table, stack, box, row, price, budget, left)
        level, is_exact = nodes.add_up(table, goal, stack, first, last, here, best)
        if not nodes.suffice(goal, best, level):
            continue
        for margin in range(margins):
            can_gain = best[margin] > here[margin]
            short[margin] = (
                nodes.needed(goal, margin, best, level) - here[margin] if can_gain else -math.inf
            )
        neediest = nodes.greatest(short)
        if nodes.suffice(goal, here, EXACT if is_exact else MAYBE):
            if is_exact or nodes.suffice(goal, here, plain_int(CERTAIN)):
                return SURE
            nodes.branch_at_a_leaf(table, goal, stack, box, first, last, neediest)
            return TIED
        choice = cells
        if short[neediest] > 0:
            lacking = _blend(goal, stack, first, last, short, gains)
            per_price = 1 / max(budget, 1) if stack.state[LIMIT] < UNLIMITED else 0.0
            _weigh(stack, row, left, weights)
            find_worth(
                table, gains, stack, box, first, last, weights, price, per_price, shares, worth
            )
            stack.state[WORK] += last - first
            choice = judge(
                table,
                stack,
                box,
                row,
                price,
                budget if per_price else -1,
                left,
                lacking,
                worth,
                sack,
            )
            most = max(sack.tops[nodes.greatest(sack.tops)], 1e-300)
            for axis in range(axes):
                stack.heat[axis] += _WARMING * (sack.tops[axis] / most - stack.heat[axis])
        if choice == NARROWED:
            nodes.push(stack, box, first, last)
        elif choice == cells:
            nodes.branch_at_a_leaf(table, goal, stack, box, first, last, neediest)
        elif choice != PRUNED:
            axis = plain_int(0)
            while table.offset[axis + 1] <= choice:
                axis += 1
            nodes.branch(table, stack, box, first, last, axis, choice, point[axis])
    return DONE


@inlined
def _blend(goal: Goal, stack: Stack, first: int, last: int, short: Array, gains: Array) -> float:
    """One margin that stands for all that fall short, the neediest most. Returns what it lacks.

    If each makes up what it lacks, so does any mix of them.
    """
    lacking, most = 0.0, short[nodes.greatest(short)]
    for at in range(last - first):
        gains[at] = 0
    for margin in range(len(short)):
        if short[margin] > 0:
            part = (short[margin] / most) ** 3
            lacking += part * short[margin]
            for at in range(first, last):
                gains[at - first] += part * goal.values[stack.pool[at], margin]
    return lacking


@inlined
def _weigh(stack: Stack, row: Array, left: int, weights: Array) -> None:
    """An axis that has lately been among the best gets smaller shares, which lowers the bound."""
    for axis in range(len(row)):
        is_counted = left < len(row) and stack.point[axis] == row[axis]
        weights[axis, 0] = 1e-9 + (_NEW_AXIS / max(left, 1) if is_counted else 0)
        weights[axis, 1] = math.exp(-_COOLING * stack.heat[axis])
