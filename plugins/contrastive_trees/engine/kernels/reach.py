"""Any point of a box that meets a goal, or the proof that there is none.

The bound of a margin is the sum of each tree's best leaf in the box. A tree *loses* in a cell what
its best leaf that reaches the cell is below that. Losses on one axis add up over the trees, so a
cell whose loss exceeds what the bound has to spare is cut from the box.

The node's point takes the cells that lose least. If it fails, the search branches where the trees
disagree most: at the cut with the greatest product of the losses on its two sides.
"""

import math

import numpy as np

from contrastive_trees.cells.outcomes import CERTAIN, EXACT, MAYBE, Goal
from contrastive_trees.engine.arrays import (
    AXIS,
    DONE,
    END,
    FULL,
    HIGH,
    LOW,
    MASK,
    NODES,
    PAUSED,
    START,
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
from contrastive_trees.models.family import Array

_MARGINS_BOUNDED = 3
_ABOVE, _BELOW = range(2)
"""The rows of `losses`: what is lost from a cell upwards, and from a cell downwards."""
_PRUNED, _NARROWED, _AGREED = -3, -2, -1


@entry
def reach(
    table: Table, goal: Goal, stack: Stack, near: Array, free: Array, work: int, visits: int
) -> int:
    """As `cheapest`, but any point will do. `free` is a price of 0 for each cell."""
    axes, margins = len(near), len(goal.base)
    box = np.empty((axes, stack.boxes.shape[2]), np.int64)
    here, best, tight = np.empty(margins), np.empty(margins), np.empty(margins)
    losses, own_sets = np.empty((2, len(free))), np.empty(len(table.tree), np.int64)
    split, unlimited = np.empty(3, np.int64), plain_int(UNLIMITED)
    while stack.state[TOP]:
        if stack.state[WORK] >= work or stack.state[NODES] >= visits:
            return PAUSED
        if nodes.lacks_room(stack):
            return FULL
        if not nodes.pop(table, stack, box, near, free):
            continue
        first, last = nodes.keep_leaves(table, stack, box, near, free, unlimited, unlimited)
        level, is_exact = nodes.add_up(table, goal, stack, first, last, here, best)
        if not nodes.suffice(goal, best, level):
            continue
        split[0] = _AGREED
        if not nodes.suffice(goal, here, EXACT if is_exact else MAYBE):
            for margin in range(margins):
                tight[margin] = nodes.needed(goal, margin, best, level) - best[margin]
            for turn in range(min(margins, _MARGINS_BOUNDED)):
                margin = nodes.greatest(tight)
                spare, tight[margin] = -tight[margin], -math.inf
                if split[0] < _AGREED or spare == math.inf:
                    break
                _find_losses(table, goal, margin, stack, box, first, last, own_sets, losses)
                stack.state[WORK] += 2 * (last - first)
                _narrow(
                    table,
                    stack,
                    box,
                    losses,
                    spare + nodes.ROUNDING * (1 + spare),
                    turn == 0,
                    split,
                )
            if split[0] == _NARROWED:
                nodes.push(stack, box, first, last)
            if split[0] < _AGREED:
                continue
            _mark_needs(table, stack, box, first, last)
            level, is_exact = nodes.add_up(table, goal, stack, first, last, here, best)
        is_met = nodes.suffice(goal, here, EXACT if is_exact else MAYBE)
        if is_met and (is_exact or nodes.suffice(goal, here, plain_int(CERTAIN))):
            return SURE
        if split[0] >= 0:
            nodes.branch(table, stack, box, first, last, split[0], split[1], split[2])
        else:
            for margin in range(margins):
                can_gain = best[margin] > here[margin]
                tight[margin] = (
                    nodes.needed(goal, margin, best, level) - here[margin]
                    if can_gain
                    else -math.inf
                )
            nodes.branch_at_a_leaf(table, goal, stack, box, first, last, nodes.greatest(tight))
        if is_met:
            return TIED
    return DONE


@kernel
def _mark_needs(table: Table, stack: Stack, box: Array, first: int, last: int) -> None:
    for at in range(first, last):
        leaf, stack.needs[at] = stack.pool[at], 0
        for place in range(table.first[leaf], table.first[leaf + 1]):
            number = table.entries[place]
            if (
                nodes.cell_towards(table, stack, box, number)
                != stack.point[table.sets[number, AXIS]]
            ):
                stack.needs[at] = 1
                break


@kernel
def _find_losses(
    table: Table,
    goal: Goal,
    margin: int,
    stack: Stack,
    box: Array,
    first: int,
    last: int,
    own_sets: Array,
    losses: Array,
) -> None:
    """A loose cell's loss stands in the row `_ABOVE`."""
    for axis in range(len(box)):
        for cell in range(box[axis, LOW], box[axis, HIGH]):
            losses[_ABOVE, cell] = losses[_BELOW, cell] = 0
        for cell in range(table.first_loose[axis], table.offset[axis + 1]):
            losses[_ABOVE, cell] = losses[_BELOW, cell] = 0
    while first < last:
        stop, top = nodes.tree_end(table, stack, first, last), stack.pool[first]
        worst = goal.values[top, margin]
        for at in range(first, stop):
            worst = min(worst, goal.values[stack.pool[at], margin])
            top = (
                stack.pool[at]
                if goal.values[stack.pool[at], margin] > goal.values[top, margin]
                else top
            )
        if worst < goal.values[top, margin]:  # A tree loses only where its best leaf is not.
            for place in range(table.first[top], table.first[top + 1]):
                _lose(
                    table,
                    goal,
                    margin,
                    stack,
                    box,
                    first,
                    stop,
                    top,
                    table.entries[place],
                    own_sets,
                    losses,
                )
        first = stop
    for axis in range(len(box)):
        for cell in range(box[axis, LOW] + 1, box[axis, HIGH]):
            losses[_ABOVE, cell] += losses[_ABOVE, cell - 1]
        for cell in range(box[axis, HIGH] - 2, box[axis, LOW] - 1, -1):
            losses[_BELOW, cell] += losses[_BELOW, cell + 1]


@inlined
def _lose(
    table: Table,
    goal: Goal,
    margin: int,
    stack: Stack,
    box: Array,
    first: int,
    stop: int,
    top: int,
    number: int,
    own_sets: Array,
    losses: Array,
) -> None:
    """Add one tree's losses on the axis of one of its best leaf's sets."""
    axis, mask = table.sets[number, AXIS], table.sets[number, MASK]
    low, high = box[axis, LOW], box[axis, HIGH]
    start, end = max(table.sets[number, START], low), min(table.sets[number, END], high)
    is_covered = low >= high or (start == low and end == high)
    for word in range(table.masks.shape[1]):
        is_covered &= not box[axis, WORDS + word] & ~table.masks[mask, word]
    if is_covered:
        return
    for at in range(first, stop):
        leaf, own_sets[at - first] = stack.pool[at], -1
        for place in range(table.first[leaf], table.first[leaf + 1]):
            if table.sets[table.entries[place], AXIS] == axis:
                own_sets[at - first] = table.entries[place]
    if start >= end:
        start = end = low
    for row in range(2):  # Step outwards, each time to the best leaf that reaches further.
        edge, level = (end if row == _ABOVE else -start), goal.values[top, margin]
        while edge < (high if row == _ABOVE else -low):
            value, further = -math.inf, edge
            for at in range(first, stop):
                own = own_sets[at - first]
                its_start = low if own < 0 else max(table.sets[own, START], low)
                its_end = high if own < 0 else min(table.sets[own, END], high)
                its_edge = its_end if row == _ABOVE else -its_start
                if (
                    its_start < its_end
                    and its_edge > edge
                    and goal.values[stack.pool[at], margin] > value
                ):
                    value, further = goal.values[stack.pool[at], margin], its_edge
            if further == edge:
                break
            losses[row, edge if row == _ABOVE else -edge - 1] += level - value
            edge, level = further, value
    for word in range(table.masks.shape[1]):
        outside = box[axis, WORDS + word] & ~table.masks[mask, word]
        while outside:
            bit, value = word * WORD_BITS + nodes.lowest_bit(outside), -math.inf
            outside &= outside - 1
            for at in range(first, stop):
                own = own_sets[at - first]
                if own < 0 or nodes.has_bit(table.masks, table.sets[own, MASK], 0, bit):
                    value = max(value, goal.values[stack.pool[at], margin])
            losses[_ABOVE, table.first_loose[axis] + bit] += goal.values[top, margin] - value


@kernel
def _narrow(
    table: Table,
    stack: Stack,
    box: Array,
    losses: Array,
    spare: float,
    is_leading: bool,
    split: Array,
) -> None:
    """Cut what loses too much, and note in `split` how to branch: an axis, a cell and its opposite.

    The leading margin also moves the point. A later one branches only if that found no split.
    """
    is_open, sharpest, narrowed = split[0] == _AGREED, 0.0, 0
    for axis in range(len(box)):
        low, high, here = box[axis, LOW], box[axis, HIGH], stack.point[axis]
        while low < high and losses[_ABOVE, low] + losses[_BELOW, low] > spare:
            low += 1
        while low < high and losses[_ABOVE, high - 1] + losses[_BELOW, high - 1] > spare:
            high -= 1
        is_cut = low != box[axis, LOW] or high != box[axis, HIGH]
        box[axis, LOW], box[axis, HIGH] = low, high
        chosen, least, product, cut = -1, math.inf, 0.0, -1
        for cell in range(low, high):
            loss = losses[_ABOVE, cell] + losses[_BELOW, cell]
            if stack.up[cell] == cell and (loss < least or (loss == least and cell <= here)):
                chosen, least = cell, loss
            if cell > low and losses[_BELOW, cell - 1] * losses[_ABOVE, cell] > product:
                product, cut = losses[_BELOW, cell - 1] * losses[_ABOVE, cell], cell
        cell, away = (cut, cut - 1) if chosen >= cut else (cut - 1, cut)
        second = math.inf
        for bit in range(table.offset[axis + 1] - table.first_loose[axis]):
            loose = table.first_loose[axis] + bit
            if nodes.has_bit(box, axis, WORDS, bit):
                loss = losses[_ABOVE, loose]
                if loss > spare:
                    box[axis, WORDS + bit // WORD_BITS] &= ~(1 << bit % WORD_BITS)
                    is_cut = True
                elif loss < least or (loss == least and loose == here):
                    chosen, least, second = loose, loss, least
                else:
                    second = min(second, loss)
        if chosen < 0:
            split[0] = _PRUNED
            return
        if second < math.inf and least * second > product:
            is_loose = chosen >= table.first_loose[axis]
            product, cell, away = (
                least * second,
                chosen if is_loose else low,
                table.first_loose[axis],
            )
        narrowed += is_cut
        if is_leading:
            stack.point[axis] = chosen
        if is_open and product > sharpest:
            sharpest, split[0], split[1], split[2] = product, axis, cell, away
    if narrowed:
        split[0] = _NARROWED
