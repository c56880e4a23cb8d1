"""The cheapest point that meets a goal, within a price and a number of changed axes.

A node's point is the row moved into its box, so nothing in the box is cheaper. If the point meets
the goal, the node is done. Otherwise some margin falls short, and moves must make that up.

The bound is a knapsack of one move for each axis, valued by `worth.py`, which never underrates a
move. For any μ ≥ 0, no moves within the budget gain more than μ × budget + Σ max(worth − μ × cost).
The same holds for the number of changed axes. If either falls short, the node is pruned. A cell
that trails its axis's best by more than the bound has to spare is cut from the box.

It branches on the most promising move, at the cell where that has most of its worth.
"""

import math

import numpy as np

from contrastive_trees.cells.outcomes import CERTAIN, EXACT, MAYBE, Goal
from contrastive_trees.engine.arrays import (
    DONE,
    FULL,
    HIGH,
    LIMIT,
    LOW,
    MOST,
    NODES,
    PAUSED,
    SURE,
    TIED,
    TOP,
    UNLIMITED,
    WORD_BITS,
    WORDS,
    WORK,
    Stack,
    Table,
)
from contrastive_trees.engine.kernels import nodes
from contrastive_trees.engine.kernels.compiling import entry, inlined, kernel, plain_int
from contrastive_trees.engine.kernels.worth import Shares, find_worth
from contrastive_trees.models.family import Array

_MARGINS_BOUNDED = 2
_BISECTIONS = 11
_MOST_OF_THE_WORTH = 0.6
_BY_COUNT, _COUNT_RATE, _BY_PRICE = range(3)
"""The columns of `tops`: an axis's best net worth by count, its μ, and its best by price."""
_PRUNED, _NARROWED = -2, -1


@entry
def cheapest(
    table: Table, goal: Goal, stack: Stack, row: Array, price: Array, work: int, visits: int
) -> int:
    """Search until a point is found, or for this much work or this many nodes."""
    axes, cells, margins = len(row), len(price), len(goal.base)
    box = np.empty((axes, stack.boxes.shape[2]), np.int64)
    here, best, short = np.empty(margins), np.empty(margins), np.empty(margins)
    worth, weights, tops = np.empty(cells), np.empty(axes), np.empty((axes, 3))
    moves, starts = np.empty(cells, np.int64), np.empty(axes + 1, np.int64)
    room = len(table.entries) + 1
    shares = Shares(
        np.empty((room, 3), np.int64), np.empty(room), np.empty(2 * axes, np.int64),
        np.empty(cells), np.empty(cells, np.int64), np.empty((axes, 2)),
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
        is_priced = stack.state[LIMIT] < UNLIMITED
        for axis in range(axes):
            weights[axis] = 1e-9 + (
                1 / max(left, 1) if left < axes and point[axis] == row[axis] else 0
            )
        choice = cells
        for _ in range(_MARGINS_BOUNDED):
            margin = nodes.greatest(short)
            if short[margin] <= 0 or choice < 0:
                break
            find_worth(
                table,
                goal,
                margin,
                stack,
                box,
                first,
                last,
                weights,
                price,
                is_priced / max(budget, 1),
                shares,
                worth,
            )
            stack.state[WORK] += last - first
            _list_moves(table, stack, box, worth, moves, starts)
            found = _bound(
                table,
                stack,
                box,
                row,
                price,
                budget if is_priced else -1,
                left,
                short[margin],
                worth,
                moves,
                starts,
                tops,
            )
            choice = found if found < 0 or choice == cells else choice
            short[margin] = -math.inf
        if choice == _NARROWED:
            nodes.push(stack, box, first, last)
        elif choice == cells:
            nodes.branch_at_a_leaf(table, goal, stack, box, first, last, neediest)
        elif choice != _PRUNED:
            axis = 0
            while table.offset[axis + 1] <= choice:
                axis += 1
            nodes.branch(table, stack, box, first, last, axis, choice, point[axis])
    return DONE


@kernel
def _list_moves(
    table: Table, stack: Stack, box: Array, worth: Array, moves: Array, starts: Array
) -> None:
    """The cells that are worth more than the nearer ones, by axis."""
    count = 0
    for axis in range(len(box)):
        starts[axis], low, here = count, box[axis, LOW], stack.point[axis]
        for cell in range(low, box[axis, HIGH]):
            nearer = cell + 1 if cell < here < table.first_loose[axis] else cell - 1
            if worth[cell] > (worth[nearer] if nearer >= low else 0):
                moves[count] = cell
                count += 1
        for cell in range(table.first_loose[axis], table.offset[axis + 1]):
            if worth[cell] > 0:
                moves[count] = cell
                count += 1
    starts[len(box)] = count


@kernel
def _bound_by_count(
    stack: Stack, row: Array, left: int, worth: Array, moves: Array, starts: Array, tops: Array
) -> float:
    """The axes that have changed already, and the best `left` of the others."""
    total = 0.0
    for axis in range(len(row)):
        tops[axis, _BY_COUNT], tops[axis, _COUNT_RATE] = 0, 0
        for at in range(starts[axis], starts[axis + 1]):
            tops[axis, _BY_COUNT] = max(tops[axis, _BY_COUNT], worth[moves[at]])
        if stack.point[axis] != row[axis]:
            total += tops[axis, _BY_COUNT]
        else:
            tops[axis, _COUNT_RATE] = -1  # Not ranked yet.
    if left >= len(row):
        return math.inf
    last_in, first_out = math.inf, 0.0
    for rank in range(left + 1):
        chosen, most = -1, 0.0
        for axis in range(len(row)):
            if tops[axis, _COUNT_RATE] == -1 and tops[axis, _BY_COUNT] > most:
                chosen, most = axis, tops[axis, _BY_COUNT]
        if rank == left:
            first_out = most
        else:
            total, last_in = total + most, most
            if chosen >= 0:
                tops[chosen, _COUNT_RATE] = -2  # Among the best.
    for axis in range(len(row)):
        if tops[axis, _COUNT_RATE] < 0:
            tops[axis, _COUNT_RATE] = first_out if tops[axis, _COUNT_RATE] == -2 else last_in
            tops[axis, _BY_COUNT] = max(tops[axis, _BY_COUNT] - tops[axis, _COUNT_RATE], 0)
    return total


@kernel
def _bound_by_price(
    stack: Stack, price: Array, budget: int, worth: Array, moves: Array, starts: Array, tops: Array
) -> tuple[float, float]:
    """The least bound that bisection finds, and its μ."""
    axes, high = len(starts) - 1, 0.0
    for axis in range(axes):
        for at in range(starts[axis], starts[axis + 1]):
            high = max(high, worth[moves[at]] / max(price[moves[at]] - price[stack.point[axis]], 1))
    low, least, best_rate = high * 1e-7, math.inf, 0.0
    for step in range(_BISECTIONS + 1):
        rate = math.sqrt(low * high) if step < _BISECTIONS else best_rate
        bound, spent = rate * budget, 0
        for axis in range(axes):
            top, its_cost, paid = 0.0, 0, price[stack.point[axis]]
            for at in range(starts[axis], starts[axis + 1]):
                cost = price[moves[at]] - paid
                if worth[moves[at]] - rate * cost > top:
                    top, its_cost = worth[moves[at]] - rate * cost, cost
            tops[axis, _BY_PRICE] = top
            bound, spent = bound + top, spent + its_cost
        if bound < least:
            least, best_rate = bound, rate
        low, high = (rate, high) if spent > budget else (low, rate)
    return least, best_rate


@inlined
def _is_possible(
    stack: Stack, axis: int, cell: int, price: Array, worth: Array, tops: Array,
    terms: tuple[float, float, float, int],
) -> bool:  # fmt: skip
    count_spare, price_spare, rate, budget = terms
    cost = price[cell] - price[stack.point[axis]]
    by_count = worth[cell] - (tops[axis, _COUNT_RATE] if cell != stack.point[axis] else 0)
    return bool(
        cost <= budget
        and tops[axis, _BY_COUNT] - by_count <= count_spare
        and tops[axis, _BY_PRICE] - (worth[cell] - rate * cost) <= price_spare
    )


@kernel
def _bound(
    table: Table, stack: Stack, box: Array, row: Array, price: Array, budget: int, left: int,
    short: float, worth: Array, moves: Array, starts: Array, tops: Array,
) -> int:  # fmt: skip
    """Prune, or narrow the box. Returns the cell to branch on, if the node has not changed much."""
    short -= nodes.ROUNDING * (1 + short)
    count_spare = _bound_by_count(stack, row, left, worth, moves, starts, tops) - short
    price_spare, rate = math.inf, 0.0
    if budget >= 0 and count_spare >= 0:
        price_spare, rate = _bound_by_price(stack, price, budget, worth, moves, starts, tops)
        price_spare -= short
    if count_spare < 0 or price_spare < 0:
        return _PRUNED
    terms = count_spare, price_spare, rate, budget if budget >= 0 else UNLIMITED
    choice, promise, lost, has_moved = len(price), 0.0, 0, False
    for axis in range(len(box)):
        if budget < 0:
            tops[axis, _BY_PRICE] = 0
        here, low, high = stack.point[axis], box[axis, LOW], box[axis, HIGH]
        while low < high and not _is_possible(stack, axis, low, price, worth, tops, terms):
            low += 1
        while low < high and not _is_possible(stack, axis, high - 1, price, worth, tops, terms):
            high -= 1
        box[axis, LOW], box[axis, HIGH] = low, high
        has_moved |= here < table.first_loose[axis] and not low <= here < high
        for bit in range(table.offset[axis + 1] - table.first_loose[axis]):
            cell = table.first_loose[axis] + bit
            if not _is_possible(stack, axis, cell, price, worth, tops, terms):
                box[axis, WORDS + bit // WORD_BITS] &= ~(1 << bit % WORD_BITS)
                has_moved |= cell == here
        own, net = -1, -math.inf
        for at in range(starts[axis], starts[axis + 1]):
            cell = moves[at]
            is_inside = low <= cell < high
            if cell >= table.first_loose[axis]:
                is_inside = nodes.has_bit(box, axis, WORDS, cell - table.first_loose[axis])
            lost += not is_inside
            if is_inside and worth[cell] - rate * (price[cell] - price[here]) > net:
                own, net = cell, worth[cell] - rate * (price[cell] - price[here])
        if own >= 0 and worth[own] > promise:
            choice, promise = own, worth[own]
            step = 1 if own < here < table.first_loose[axis] else -1
            while (
                low <= choice + step < high
                and choice < high
                and worth[choice + step] >= _MOST_OF_THE_WORTH * promise
            ):
                choice += step
    return _NARROWED if has_moved or 4 * lost > starts[len(box)] else choice
