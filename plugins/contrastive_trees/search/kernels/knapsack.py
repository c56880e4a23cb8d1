"""Prunes a box for `cheapest.py`, by bounding what its moves can add to a sum of trees.

A *cell* is an interval or a category that the model tells apart, and an *axis* is a feature with
its cells. A *point* has one cell of each axis, and a *box* has a set of cells of each. The box's
own point is the user's row, moved into the box. A *move* takes one axis of that point to another
cell. It *costs* the difference of the two cells' prices, and adds at most its *gain* to the sum.

To choose at most one move per axis, within a budget and a number of newly changed axes, is a
multiple-choice knapsack. This is its Lagrangian bound. For any rate μ ≥ 0, a move's *net gain* is
its gain less μ times its cost. No affordable moves gain more than μ × budget, plus the best net
gain of each axis that has changed already, plus that of the best few others. Bisection looks for
the μ that makes this least, but every μ is sound.

The bound also narrows the box. If taking a cell in place of its axis's best one would lower the
bound below the gain that is needed, no solution has that cell.

`gains.py` has set the gains, and `records.py` describes the arrays. An axis's intervals are
numbered below `axis.unordered`, and its other cells from there up to `axis.stop`.
"""

import math
from typing import Any

from contrastive_trees.arrays import Array
from contrastive_trees.compiled import inlined, kernel
from contrastive_trees.search.kernels import boxes
from contrastive_trees.search.kernels.records import ROUNDING, UNLIMITED, CheapestScratch

PRUNED, NARROWED, UNGUIDED = -3, -2, -1
"""What `bound_box` returns in place of a cell. PRUNED: the box has no solution. NARROWED: it has
shrunk, and should be bounded again. UNGUIDED: no move gains, so the caller chooses the branch."""

_BISECTIONS = 8
"""How many rates are tried after 0."""
_MOST_OF_THE_GAIN = 0.55
"""A box branches at the nearest cell that has this fraction of the best move's gain."""
_MUCH_CHANGED = 0.6
"""With this fraction of its moves cut, a box is bounded again before it branches."""


@kernel
def bound_box(
    axes: Array,
    box: Array,
    cells: Array,
    scratch: CheapestScratch,
    row: Array,
    budget: int,
    changes_left: int,
    lacking: float,
) -> int:
    """Narrows a box in place. Returns the cell to branch on, or PRUNED, NARROWED or UNGUIDED.

    `cells` has each cell's price and gain, and `row` the cell of the user's row on each axis.
    The moves must gain `lacking` in all. They may cost up to `budget`, or anything if that is −1,
    and may change up to `changes_left` axes on which the point still equals the row.
    """
    notes, listed = scratch.notes, scratch.listed
    lacking -= ROUNDING * (1 + lacking)
    low, high = 0.0, _list_moves(axes, box, cells, notes, listed)
    best_rate, bound = 0.0, math.inf
    for attempt in range(_BISECTIONS + 2):
        # The first rate is 0. The last is the best again, to leave its numbers in the notes.
        rate = (low + high) / 2 if 0 < attempt <= _BISECTIONS else best_rate
        net_gain, cost = _best_moves(box, cells, notes, listed, row, changes_left, rate)
        if net_gain + rate * budget < bound:
            best_rate, bound = rate, net_gain + rate * budget
        if bound < lacking:
            return PRUNED
        if attempt == 0 and not 0 <= budget < cost:
            break
        if attempt == 0:
            high = min(high, bound / max(budget, 1))
        else:
            low, high = (rate, high) if cost > budget else (low, rate)
    budget = budget if budget >= 0 else UNLIMITED
    return _narrow(axes, box, cells, notes, listed, bound - lacking, best_rate, budget)


@inlined
def _list_moves(axes: Array, box: Array, cells: Array, notes: Array, listed: Array) -> float:
    """Lists by axis the cells that gain more than the nearer ones.

    Returns the greatest gain that any of them has per unit of its cost.
    """
    count = 0
    best_ratio = 0.0
    for index in range(len(axes)):
        axis, span = axes[index], box[index]
        notes[index].first_listed = count
        for cell in range(span.low, span.high):
            nearer = cell + 1 if cell < span.cell < axis.unordered else cell - 1
            listed[count] = cell
            count += cells[cell].gain > (cells[nearer].gain if nearer >= span.low else 0)
        for cell in range(axis.unordered, axis.stop):
            listed[count] = cell
            count += cells[cell].gain > 0
        for place in range(notes[index].first_listed, count):
            move = cells[listed[place]]
            best_ratio = max(best_ratio, move.gain / max(move.price - cells[span.cell].price, 1))
    notes[len(axes)].first_listed = count
    return best_ratio


@inlined
def _best_moves(
    box: Array, cells: Array, notes: Array, listed: Array, row: Array, left: int, rate: float
) -> tuple[float, float]:
    """Returns the greatest net gain of moves that change at most `left` more axes, and their cost.

    Each axis's note gets its `best_net` and `best_cost`. It also gets `displaced`: the net gain of
    the other axis that must stay unchanged if this one is to change.
    """
    total_net = total_cost = 0.0
    ranked = 0
    for index in range(len(row)):
        note = notes[index]
        paid = cells[box[index].cell].price
        best_net = best_cost = 0.0
        for place in range(note.first_listed, notes[index + 1].first_listed):
            move = cells[listed[place]]
            cost = float(move.price - paid)
            if move.gain - rate * cost > best_net:
                best_net, best_cost = move.gain - rate * cost, cost
        note.best_net, note.best_cost, note.displaced = best_net, best_cost, 0
        if left >= len(row) or box[index].cell != row[index]:
            total_net, total_cost = total_net + best_net, total_cost + best_cost
        elif ranked <= left or best_net > notes[notes[left].ranked_axis].best_net:
            # An insertion sort keeps the best `left` + 1 of the unchanged axes.
            ranked = min(ranked + 1, left + 1)
            rank = ranked - 1
            while rank and notes[notes[rank - 1].ranked_axis].best_net < best_net:
                notes[rank].ranked_axis = notes[rank - 1].ranked_axis
                rank -= 1
            notes[rank].ranked_axis = index
    if left < len(row):
        last_in = notes[notes[left - 1].ranked_axis].best_net if ranked >= left > 0 else 0.0
        first_out = notes[notes[left].ranked_axis].best_net if ranked > left else 0.0
        for index in range(len(row)):
            if box[index].cell == row[index]:
                notes[index].displaced = last_in if left else math.inf
        for rank in range(min(left, ranked)):
            note = notes[notes[rank].ranked_axis]
            note.displaced = first_out
            total_net, total_cost = total_net + note.best_net, total_cost + note.best_cost
    return total_net, total_cost


@inlined
def _is_possible(
    cells: Array, cell: int, origin: int, note: Any, spare: float, rate: float, budget: int
) -> bool:
    """Returns whether a solution can have this cell, on an axis where the point has `origin`.

    `spare` is how far the bound lies above the gain that is needed.
    """
    cost = cells[cell].price - cells[origin].price
    net_gain = cells[cell].gain - rate * cost - note.displaced if cell != origin else 0.0
    return bool(cost <= budget and max(note.best_net - note.displaced, 0.0) - net_gain <= spare)


@inlined
def _narrow(
    axes: Array,
    box: Array,
    cells: Array,
    notes: Array,
    listed: Array,
    spare: float,
    rate: float,
    budget: int,
) -> int:
    """Cuts the impossible cells from the box. Returns the cell to branch on, NARROWED or UNGUIDED.

    That cell belongs to the most promising move, and is the nearest that has most of its gain.
    """
    choice, best_score = UNGUIDED, 0.0
    moves_cut = 0
    is_point_cut = False
    for index in range(len(axes)):
        axis, span, note = axes[index], box[index], notes[index]
        origin, low, high = span.cell, span.low, span.high
        while low < high and not _is_possible(cells, low, origin, note, spare, rate, budget):
            low += 1
        while low < high and not _is_possible(cells, high - 1, origin, note, spare, rate, budget):
            high -= 1
        span.low, span.high = low, high
        is_point_cut |= origin < axis.unordered and not low <= origin < high
        for cell in range(axis.unordered, axis.stop):
            if not _is_possible(cells, cell, origin, note, spare, rate, budget):
                boxes.remove_cell(axis, box, cell)
                is_point_cut |= cell == origin
        best, best_net = -1, -math.inf
        for place in range(note.first_listed, notes[index + 1].first_listed):
            cell = listed[place]
            is_ordered = cell < axis.unordered
            is_left = low <= cell < high if is_ordered else boxes.is_in_box(axis, box, cell)
            net_gain = cells[cell].gain - rate * (cells[cell].price - cells[origin].price)
            moves_cut += not is_left
            if is_left and net_gain > best_net:
                best, best_net = cell, net_gain
        score = max(best_net, 0.0) + 1e-9 * cells[best].gain if best >= 0 else 0.0
        if score > best_score:
            choice, best_score = best, score
            inwards = 1 if best < origin < axis.unordered else -1
            while (
                choice < high
                and low <= choice + inwards < high
                and cells[choice + inwards].gain >= _MOST_OF_THE_GAIN * cells[best].gain
            ):
                choice += inwards
    if is_point_cut or moves_cut > _MUCH_CHANGED * notes[len(axes)].first_listed:
        return NARROWED
    return choice
