"""Bounds what each move from a box's point can add to a sum, for `cheapest`.

A *cell* is an interval or a category that the model tells apart, and an *axis* is a feature with
its cells. A *point* has one cell of each axis, and a *box* has a set of cells of each.

A *move* takes one axis to another cell. A leaf gains some amount over the leaf that the point
reaches in the same tree, and needs some moves. Within a tree, leaves are taken by their number of
moves. What earlier leaves have credited to the same moves is subtracted, and the rest of the gain
is split among the moves, in proportion to how much of the budget they use.

So for every leaf, the credits of the moves that reach it add up to its gain or more. Summed over
the trees, the credits are each cell's `gain`, and no point gains more than its cells do together.

An *option* is a leaf with the moves that reach it. `records.py` describes it and the other records.
"""

import math
from typing import Any

from contrastive_trees.arrays import Array
from contrastive_trees.compiled import inlined, kernel, lowest_bit
from contrastive_trees.search.kernels.records import CheapestScratch


@kernel
def find_gains(
    axes: Array,
    masks: Array,
    box: Array,
    cells: Array,
    scratch: CheapestScratch,
    options: Array,
    per_price: float,
) -> None:
    """Sets the `gain` of each cell of the box. A move weighs `per_price` per unit of its cost."""
    notes, steps = scratch.notes, scratch.steps
    for index in range(len(axes)):
        notes[index].latest_step = -1
        for cell in range(box[index].low, box[index].high):
            cells[cell].gain = 0
        for cell in range(axes[index].unordered, axes[index].stop):
            cells[cell].gain = 0
            scratch.listed[cell] = -1
    first = 0
    while first < len(options):  # One tree at a time.
        stop, at_point = first, -math.inf
        while stop < len(options) and options[stop].tree == options[first].tree:
            if options[stop].move_count == 0:
                at_point = max(at_point, options[stop].value)
            stop += 1
        most_moves = step_count = 0
        for place in range(first, stop):
            if options[place].value > at_point:
                most_moves = max(most_moves, options[place].move_count)
        for move_count in range(1, most_moves + 1):
            for place in range(first, stop):
                option = options[place]
                if option.move_count == move_count and option.value > at_point:
                    step_count = _split_gain(
                        axes, masks, box, cells, scratch, option, at_point, per_price, step_count
                    )
        for place in range(step_count):
            step = steps[place]
            covered = _credit(axes, box, notes, steps, step.axis, step.cell, place)
            cells[step.cell].gain += max(step.height - covered, 0.0)
        for place in range(step_count):
            notes[steps[place].axis].latest_step = -1
        first = stop
    # So far, an ordered cell has only what it adds to its neighbour on the side of the point.
    for index in range(len(axes)):
        span = box[index]
        origin = span.cell if span.cell < axes[index].unordered else span.low
        for cell in range(origin + 1, span.high):
            cells[cell].gain += cells[cell - 1].gain
        for cell in range(origin - 1, span.low - 1, -1):
            cells[cell].gain += cells[cell + 1].gain


@inlined
def _credit(
    axes: Array, box: Array, notes: Array, steps: Array, index: int, cell: int, before: int
) -> float:
    """Returns what the current tree has credited to an ordered cell.

    That comes from the steps nearer to the point, and from the cell's own before step `before`.
    """
    # From an unordered cell, every ordered one lies upwards.
    origin = box[index].cell if box[index].cell < axes[index].unordered else -1
    credit = 0.0
    place = notes[index].latest_step
    while place >= 0:
        step = steps[place]
        is_nearer = origin < step.cell < cell or cell < step.cell < origin
        if is_nearer or (step.cell == cell and place < before):
            credit = max(credit, step.height)
        place = step.earlier
    return credit


@inlined
def _split_gain(
    axes: Array,
    masks: Array,
    box: Array,
    cells: Array,
    scratch: CheapestScratch,
    option: Any,
    at_point: float,
    per_price: float,
    step_count: int,
) -> int:
    """Splits one leaf's gain among its moves, and returns the new number of steps.

    A first pass finds how much of the gain the moves cover already. A second credits the rest.
    """
    notes, steps, listed = scratch.notes, scratch.steps, scratch.listed
    gain = option.value - at_point
    all_portions = 0.0
    for is_crediting in (False, True):
        for place in range(option.first_move, option.first_move + option.move_count):
            move = scratch.moves[place]
            axis, note = axes[move.axis], notes[move.axis]
            covered = math.inf
            height = note.covered + gain * note.portion / all_portions if is_crediting else 0.0
            if move.cell < axis.unordered and is_crediting:
                step = steps[step_count]
                step.axis, step.cell, step.height = move.axis, move.cell, height
                step.earlier, note.latest_step = note.latest_step, step_count
                step_count += 1
            elif move.cell < axis.unordered:
                covered = _credit(axes, box, notes, steps, move.axis, move.cell, step_count)
            for word in range(axis.words if move.mask else 0):
                bits = masks[move.mask + word] & box[axis.word + word].bits
                while bits:
                    cell = axis.unordered + 32 * word + lowest_bit(bits)
                    credit = cells[cell].tree_gain if listed[cell] == option.tree else 0.0
                    covered = min(covered, credit)
                    if height > credit:
                        cells[cell].tree_gain, listed[cell] = height, option.tree
                        cells[cell].gain += height - credit
                    bits &= bits - 1
            if not is_crediting:
                cost = cells[move.cell].price - cells[box[move.axis].cell].price
                note.covered = covered
                note.portion = (note.weight + per_price * cost) * note.factor
                gain -= covered
                all_portions += note.portion
        if gain <= 0:
            break
    return step_count
