"""What one move for each axis can add to a margin, within a budget and a number of new changes.

For any rate μ ≥ 0, a move's *net worth* is its worth less μ times its cost. No affordable moves
gain more than μ × budget, plus the best net worth of each axis that has changed already, plus that
of the best few others. Bisection looks for the μ that makes this least; every μ is sound.

A cell that trails its axis's best by more than the bound has to spare cannot be in any solution.
"""

import math
from typing import NamedTuple

from contrastive_trees.engine.arrays import HIGH, LOW, UNLIMITED, WORD_BITS, WORDS, Stack, Table
from contrastive_trees.engine.kernels import nodes
from contrastive_trees.engine.kernels.compiling import inlined, kernel
from contrastive_trees.models.family import Array

PRUNED, NARROWED = -2, -1
_BISECTIONS = 8
_MOST_OF_THE_WORTH = 0.55
_MUCH_CHANGED = 0.6
"""With this share of its moves cut, a node is bounded again before it branches."""


class Knapsack(NamedTuple):
    moves: Array
    """The cells that are worth more than the nearer ones, by axis."""
    starts: Array
    """Where each axis's moves begin."""
    tops: Array
    """Each axis's best net worth."""
    costs: Array
    """What that move costs."""
    tolls: Array
    """What changing an axis displaces: the net worth of the change that would go in its place."""
    ranked: Array
    """The best of the axes that have not changed yet."""


@kernel
def judge(
    table: Table,
    stack: Stack,
    box: Array,
    row: Array,
    price: Array,
    budget: int,
    left: int,
    lacking: float,
    worth: Array,
    sack: Knapsack,
) -> int:
    """Prune, or narrow the box. Returns the cell to branch on, if the node has not changed much.

    With no cell worth branching on, that is the number of cells. A `budget` of −1 is none.
    """
    lacking -= nodes.ROUNDING * (1 + lacking)
    high = _list_moves(table, stack, box, price, worth, sack)
    bound, spent = _bound(stack, row, price, left, 0.0, worth, sack)
    low, rate, trial = 0.0, 0.0, 0.0
    if 0 <= budget < spent:
        high = min(high, bound / max(budget, 1))
        for _ in range(_BISECTIONS):
            if bound < lacking:
                break
            trial = (low + high) / 2
            net, spent = _bound(stack, row, price, left, trial, worth, sack)
            if net + trial * budget < bound:
                bound, rate = net + trial * budget, trial
            low, high = (trial, high) if spent > budget else (low, trial)
    if bound < lacking:
        return PRUNED
    if trial != rate:
        _bound(stack, row, price, left, rate, worth, sack)
    terms = bound - lacking, rate, budget if budget >= 0 else UNLIMITED
    return _narrow(table, stack, box, price, worth, sack, terms)


@inlined
def _list_moves(
    table: Table, stack: Stack, box: Array, price: Array, worth: Array, sack: Knapsack
) -> float:
    """Returns the greatest worth that a move has for each unit of its cost."""
    count, richest = 0, 0.0
    for axis in range(len(box)):
        sack.starts[axis], low, here = count, box[axis, LOW], stack.point[axis]
        for cell in range(low, box[axis, HIGH]):
            nearer = cell + 1 if cell < here < table.first_loose[axis] else cell - 1
            if worth[cell] > (worth[nearer] if nearer >= low else 0):
                sack.moves[count] = cell
                count += 1
        for cell in range(table.first_loose[axis], table.offset[axis + 1]):
            if worth[cell] > 0:
                sack.moves[count] = cell
                count += 1
        for at in range(sack.starts[axis], count):
            richest = max(
                richest, worth[sack.moves[at]] / max(price[sack.moves[at]] - price[here], 1)
            )
    sack.starts[len(box)] = count
    return richest


@kernel
def _bound(
    stack: Stack, row: Array, price: Array, left: int, rate: float, worth: Array, sack: Knapsack
) -> tuple[float, float]:
    """The greatest net worth of moves that change at most `left` more axes, and their cost."""
    total, spent, count = 0.0, 0.0, 0
    for axis in range(len(row)):
        top, its_cost, paid = 0.0, 0.0, price[stack.point[axis]]
        for at in range(sack.starts[axis], sack.starts[axis + 1]):
            cost = float(price[sack.moves[at]] - paid)
            if worth[sack.moves[at]] - rate * cost > top:
                top, its_cost = worth[sack.moves[at]] - rate * cost, cost
        sack.tops[axis], sack.costs[axis], sack.tolls[axis] = top, its_cost, 0
        if left >= len(row) or stack.point[axis] != row[axis]:
            total, spent = total + top, spent + its_cost
        elif count <= left or top > sack.tops[sack.ranked[left]]:
            count = min(count + 1, left + 1)
            at = count - 1
            while at and sack.tops[sack.ranked[at - 1]] < top:
                sack.ranked[at] = sack.ranked[at - 1]
                at -= 1
            sack.ranked[at] = axis
    if left < len(row):
        last_in = (
            math.inf if left == 0 else sack.tops[sack.ranked[left - 1]] if count >= left else 0.0
        )
        first_out = sack.tops[sack.ranked[left]] if count > left else 0.0
        for axis in range(len(row)):
            sack.tolls[axis] = last_in if stack.point[axis] == row[axis] else 0
        for axis in sack.ranked[: min(left, count)]:
            total, spent, sack.tolls[axis] = (
                total + sack.tops[axis],
                spent + sack.costs[axis],
                first_out,
            )
    return total, spent


@inlined
def _is_possible(
    stack: Stack,
    axis: int,
    cell: int,
    price: Array,
    worth: Array,
    sack: Knapsack,
    terms: tuple[float, float, int],
) -> bool:
    spare, rate, budget = terms
    cost = price[cell] - price[stack.point[axis]]
    net = worth[cell] - rate * cost - sack.tolls[axis] if cell != stack.point[axis] else 0.0
    return bool(cost <= budget and max(sack.tops[axis] - sack.tolls[axis], 0) - net <= spare)


@inlined
def _narrow(
    table: Table,
    stack: Stack,
    box: Array,
    price: Array,
    worth: Array,
    sack: Knapsack,
    terms: tuple[float, float, int],
) -> int:
    """The branch is the most promising move, at the cell where it has most of its worth."""
    choice, promise, lost, has_moved, rate = len(price), 0.0, 0, False, terms[1]
    for axis in range(len(box)):
        here, low, high = stack.point[axis], box[axis, LOW], box[axis, HIGH]
        while low < high and not _is_possible(stack, axis, low, price, worth, sack, terms):
            low += 1
        while low < high and not _is_possible(stack, axis, high - 1, price, worth, sack, terms):
            high -= 1
        box[axis, LOW], box[axis, HIGH] = low, high
        has_moved |= here < table.first_loose[axis] and not low <= here < high
        for bit in range(table.offset[axis + 1] - table.first_loose[axis]):
            cell = table.first_loose[axis] + bit
            if not _is_possible(stack, axis, cell, price, worth, sack, terms):
                box[axis, WORDS + bit // WORD_BITS] &= ~(1 << bit % WORD_BITS)
                has_moved |= cell == here
        own, net = -1, -math.inf
        for at in range(sack.starts[axis], sack.starts[axis + 1]):
            cell = sack.moves[at]
            is_inside = low <= cell < high
            if cell >= table.first_loose[axis]:
                is_inside = nodes.has_bit(box, axis, WORDS, cell - table.first_loose[axis])
            lost += not is_inside
            if is_inside and worth[cell] - rate * (price[cell] - price[here]) > net:
                own, net = cell, worth[cell] - rate * (price[cell] - price[here])
        score = max(net, 0) + 1e-9 * worth[own]
        if own >= 0 and score > promise:
            choice, promise = own, score
            step = 1 if own < here < table.first_loose[axis] else -1
            while (
                low <= choice + step < high
                and choice < high
                and worth[choice + step] >= _MOST_OF_THE_WORTH * worth[own]
            ):
                choice += step
    return NARROWED if has_moved or lost > _MUCH_CHANGED * sack.starts[len(box)] else choice
