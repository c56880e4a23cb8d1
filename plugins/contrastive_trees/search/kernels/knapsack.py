"""What one move for each axis can add to a sum, within a budget and a number of new changes.

For any rate μ ≥ 0, a move's *net worth* is its worth less μ times its cost. No affordable moves
gain more than μ × budget, plus the best net worth of each axis that has changed already, plus that
of the best few others. Bisection looks for the μ that makes this least; every μ is sound.

A cell that trails its axis's best by more than the bound has to spare cannot be in any solution.
An axis's offer has its best net worth as `top`, the `cost` of that move, and as `toll` the net
worth of the change that it displaces.
"""

import math
from typing import Any

from contrastive_trees.arrays import Array
from contrastive_trees.compiled import inlined, kernel, plain_int
from contrastive_trees.search.kernels import boxes
from contrastive_trees.search.kernels.gains import Room
from contrastive_trees.search.kernels.records import ROUNDING, UNLIMITED

PRUNED, NARROWED, UNGUIDED = -3, -2, -1

_BISECTIONS = 8
_MOST_OF_THE_WORTH = 0.55
_MUCH_CHANGED = 0.6
"""With this share of its moves cut, a box is bounded again before it branches."""


@kernel
def judge(
    axes: Array,
    box: Array,
    cells: Array,
    room: Room,
    row: Array,
    budget: int,
    left: int,
    lacking: float,
) -> int:
    """Prune, or narrow the box. Returns the cell to branch on, if the box has not changed much.

    A `budget` of −1 is none.
    """
    lacking -= ROUNDING * (1 + lacking)
    high = _list_moves(axes, box, cells, room)
    low = rate = trial = 0.0
    bound = math.inf
    for turn in range(_BISECTIONS + 2):
        is_last = turn > _BISECTIONS
        trial = rate if is_last or turn == 0 else (low + high) / 2
        net, spent = _bound(box, cells, room, row, left, trial)
        if net + trial * budget < bound:
            bound, rate = net + trial * budget, trial
        if bound < lacking:
            return PRUNED
        if turn == 0 and not 0 <= budget < spent:
            break
        if turn == 0:
            high = min(high, bound / max(budget, 1))
        else:
            low, high = (trial, high) if spent > budget else (low, trial)
    budget = budget if budget >= 0 else UNLIMITED
    return _narrow(axes, box, cells, room, bound - lacking, rate, budget)


@inlined
def _list_moves(axes: Array, box: Array, cells: Array, room: Room) -> float:
    """List by axis the cells that are worth more than the nearer ones.

    Returns the greatest worth that a move has for each unit of its cost.
    """
    count, richest = 0, 0.0
    for index in range(len(axes)):
        axis, span = axes[index], box[index]
        room.offers[index].first = count
        for cell in range(span.low, span.high):
            nearer = cell + 1 if cell < span.cell < axis.unordered else cell - 1
            room.listed[count] = cell
            count += cells[cell].above > (cells[nearer].above if nearer >= span.low else 0)
        for cell in range(axis.unordered, axis.stop):
            room.listed[count] = cell
            count += cells[cell].above > 0
        for at in range(room.offers[index].first, count):
            move = cells[room.listed[at]]
            richest = max(richest, move.above / max(move.price - cells[span.cell].price, 1))
    room.offers[len(axes)].first = count
    return richest


@inlined
def _bound(
    box: Array, cells: Array, room: Room, row: Array, left: int, rate: float
) -> tuple[float, float]:
    """The greatest net worth of moves that change at most `left` more axes, and their cost."""
    offers, total, spent, count = room.offers, 0.0, 0.0, 0
    for index in range(len(row)):
        offer, top, top_cost, paid = offers[index], 0.0, 0.0, cells[box[index].cell].price
        for at in range(offer.first, offers[index + 1].first):
            move = cells[room.listed[at]]
            cost = float(move.price - paid)
            if move.above - rate * cost > top:
                top, top_cost = move.above - rate * cost, cost
        offer.top, offer.cost, offer.toll = top, top_cost, 0
        if left >= len(row) or box[index].cell != row[index]:
            total, spent = total + top, spent + top_cost
        elif count <= left or top > offers[offers[left].ranked].top:
            count = min(count + 1, left + 1)  # Offer n notes the axis that is nth best.
            rank = count - 1
            while rank and offers[offers[rank - 1].ranked].top < top:
                offers[rank].ranked, rank = offers[rank - 1].ranked, rank - 1
            offers[rank].ranked = index
    if left < len(row):
        last_in = offers[offers[left - 1].ranked].top if count >= left > 0 else 0.0
        first_out = offers[offers[left].ranked].top if count > left else 0.0
        for index in range(len(row)):
            if box[index].cell == row[index]:
                offers[index].toll = last_in if left else math.inf
        for rank in range(min(left, count)):
            offer = offers[offers[rank].ranked]
            total, spent, offer.toll = total + offer.top, spent + offer.cost, first_out
    return total, spent


@inlined
def _is_possible(
    cells: Array, cell: int, here: int, offer: Any, spare: float, rate: float, budget: int
) -> bool:
    cost = cells[cell].price - cells[here].price
    net = cells[cell].above - rate * cost - offer.toll if cell != here else 0.0
    return bool(cost <= budget and max(offer.top - offer.toll, 0) - net <= spare)


@inlined
def _narrow(
    axes: Array, box: Array, cells: Array, room: Room, spare: float, rate: float, budget: int
) -> int:
    """The branch is the most promising move, at the cell where it has most of its worth."""
    choice, promise, lost, has_moved = plain_int(UNGUIDED), 0.0, 0, False
    for index in range(len(axes)):
        axis, span, offer = axes[index], box[index], room.offers[index]
        here, low, high = span.cell, span.low, span.high
        while low < high and not _is_possible(cells, low, here, offer, spare, rate, budget):
            low += 1
        while low < high and not _is_possible(cells, high - 1, here, offer, spare, rate, budget):
            high -= 1
        span.low, span.high = low, high
        has_moved |= here < axis.unordered and not low <= here < high
        for cell in range(axis.unordered, axis.stop):
            if not _is_possible(cells, cell, here, offer, spare, rate, budget):
                boxes.take_out(axis, box, cell)
                has_moved |= cell == here
        best, best_net = -1, -math.inf
        for at in range(offer.first, room.offers[index + 1].first):
            cell = room.listed[at]
            is_in = (
                low <= cell < high if cell < axis.unordered else boxes.is_in_box(axis, box, cell)
            )
            net = cells[cell].above - rate * (cells[cell].price - cells[here].price)
            lost += not is_in
            if is_in and net > best_net:
                best, best_net = cell, net
        score = max(best_net, 0) + 1e-9 * cells[best].above if best >= 0 else 0.0
        if score > promise:
            choice, promise, enough = best, score, _MOST_OF_THE_WORTH * cells[best].above
            step = 1 if best < here < axis.unordered else -1
            while (
                choice < high
                and low <= choice + step < high
                and cells[choice + step].above >= enough
            ):
                choice += step
    is_changed = has_moved or lost > _MUCH_CHANGED * room.offers[len(axes)].first
    return NARROWED if is_changed else choice
