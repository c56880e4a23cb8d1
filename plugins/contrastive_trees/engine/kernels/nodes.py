"""What the searches share. A node is a box, the leaves that meet it, and one point in it."""

import math

from contrastive_trees.cells.outcomes import ALL_SOFTLY, EXACT, LINEAR, MAYBE, Goal
from contrastive_trees.engine.arrays import (
    AXIS,
    END,
    HIGH,
    LOW,
    MASK,
    NODES,
    START,
    TOP,
    WORD_BITS,
    WORDS,
    WORK,
    Stack,
    Table,
)
from contrastive_trees.engine.kernels.compiling import entry, inlined, kernel, plain_int
from contrastive_trees.models.family import Array

SLICE = 200_000
"""After this many leaves a search returns to Python, which alone sees the clock and Ctrl-C."""
ROUNDING = 1e-10
"""Bounds are sums of shares, so they are loosened by this much. It only ever prunes less."""


@entry
def start(table: Table, stack: Stack, permitted: Array, leaves: Array) -> None:
    """Make the box of the permitted cells the only node."""
    box = stack.boxes[0]
    for axis in range(len(box)):
        first, stop = table.offset[axis], table.first_loose[axis]
        below, above = first - 1, stop
        for step in range(stop - first):
            below = first + step if permitted[first + step] else below
            above = stop - 1 - step if permitted[stop - 1 - step] else above
            stack.down[first + step], stack.up[stop - 1 - step] = below, above
        box[axis, LOW], box[axis, HIGH] = above, below + 1
        for word in range(WORDS, box.shape[1]):
            box[axis, word] = 0
        for bit in range(table.offset[axis + 1] - stop):
            if permitted[stop + bit]:
                box[axis, WORDS + bit // WORD_BITS] |= 1 << bit % WORD_BITS
    for at in range(len(leaves)):
        stack.pool[at] = leaves[at]
    stack.lists[0, 0], stack.lists[0, 1], stack.state[TOP] = 0, len(leaves), 1


@inlined
def has_bit(words: Array, row: int, first_word: int, bit: int) -> bool:
    return bool(words[row, first_word + (bit >> 5)] >> (bit & 31) & 1)


@inlined
def lowest_bit(word: int) -> int:
    bit = 0
    while not word >> bit & 1:
        bit += 1
    return bit


@inlined
def cell_towards(table: Table, stack: Stack, box: Array, number: int) -> int:
    """The cell of a set and the box that is nearest to the point, or −1 if they share none."""
    axis, mask = table.sets[number, AXIS], table.sets[number, MASK]
    here: int = stack.point[axis]
    if table.sets[number, START] <= here < table.sets[number, END]:
        return here
    bit = here - table.first_loose[axis]
    if mask and bit >= 0 and has_bit(table.masks, mask, 0, bit):
        return here
    low = max(table.sets[number, START], box[axis, LOW])
    high = min(table.sets[number, END], box[axis, HIGH])
    if low < high:
        cell: int = stack.down[high - 1] if high <= here and bit < 0 else stack.up[low]
        if low <= cell < high:
            return cell
    for word in range(table.masks.shape[1] if mask else 0):
        both = table.masks[mask, word] & box[axis, WORDS + word]
        if both:
            return int(table.first_loose[axis] + word * WORD_BITS + lowest_bit(both))
    return -1


@kernel
def lacks_room(stack: Stack) -> bool:
    top = stack.state[TOP]
    first, last = stack.lists[top - 1, 0], stack.lists[top - 1, 1]
    return bool(top + 2 > len(stack.boxes) or 2 * last - first > len(stack.pool))


@kernel
def push(stack: Stack, box: Array, first: int, last: int) -> None:
    top = stack.state[TOP]
    for axis in range(box.shape[0]):
        for field in range(box.shape[1]):
            stack.boxes[top, axis, field] = box[axis, field]
    stack.lists[top, 0], stack.lists[top, 1] = first, last
    stack.state[TOP] += 1


@kernel
def pop(table: Table, stack: Stack, box: Array, near: Array, price: Array) -> bool:
    """Take the next box, and put the point in its cheapest cells. False if it is empty."""
    stack.state[TOP] -= 1
    stack.state[NODES] += 1
    stack.state[WORK] += len(box)
    for axis in range(len(box)):
        for field in range(box.shape[1]):
            box[axis, field] = stack.boxes[stack.state[TOP], axis, field]
        low, high, cell = box[axis, LOW], box[axis, HIGH], -1
        bit = near[axis] - table.first_loose[axis]
        if bit >= 0 and has_bit(box, axis, WORDS, bit):
            cell = near[axis]
        elif low < high:
            middle = min(max(near[axis], low), high - 1) if bit < 0 else low
            below, above = stack.down[middle], stack.up[middle]
            cell = above if above < high else cell
            if below >= low and (cell < 0 or price[below] < price[cell]):
                cell = below
        for word in range(box.shape[1] - WORDS):
            if cell < 0 and box[axis, WORDS + word]:
                cell = (
                    table.first_loose[axis] + word * WORD_BITS + lowest_bit(box[axis, WORDS + word])
                )
        if cell < 0:
            return False
        stack.point[axis] = cell
    return True


@kernel
def keep_leaves(
    table: Table, stack: Stack, box: Array, row: Array, price: Array, budget: int, left: int
) -> tuple[int, int]:
    """The stretch of the pool with the leaves that the point can reach within the box.

    That may cost `budget` more, and move `left` more axes away from the row.
    """
    top, point = stack.state[TOP], stack.point
    first, last = stack.lists[top, 0], stack.lists[top, 1]
    begin = end = first if top == 0 or stack.lists[top - 1, 1] <= first else last
    stack.state[WORK] += last - first
    listed = 0
    for at in range(first, last):
        leaf, needs, cost, moved = stack.pool[at], 0, 0, 0
        for place in range(table.first[leaf], table.first[leaf + 1]):
            axis = table.sets[table.entries[place], AXIS]
            cell = cell_towards(table, stack, box, table.entries[place])
            if cell != point[axis]:
                stack.wanted[listed + needs] = table.entries[place]
                needs += 1
                cost += price[cell] - price[point[axis]]
                moved += point[axis] == row[axis]
                if cell < 0 or cost > budget or moved > left:
                    break
        else:
            stack.pool[end], stack.needs[end] = leaf, needs
            end, listed = end + 1, listed + needs
    return begin, end


@inlined
def tree_end(table: Table, stack: Stack, at: int, last: int) -> int:
    tree = table.tree[stack.pool[at]]
    while at < last and table.tree[stack.pool[at]] == tree:
        at += 1
    return at


@kernel
def add_up(
    table: Table, goal: Goal, stack: Stack, first: int, last: int, here: Array, best: Array
) -> tuple[int, bool]:
    """Each margin at the point, and with the best leaf of every tree.

    Returns the level that bounds are held to, and whether the sums at the point are exact.
    """
    all_exact = exact_here = True
    for margin in range(len(here)):
        here[margin] = best[margin] = goal.base[margin]
    while first < last:
        stop = tree_end(table, stack, first, last)
        for at in range(first, stop):
            if not table.is_exact[stack.pool[at]]:
                all_exact, exact_here = False, exact_here and stack.needs[at] > 0
        for margin in range(len(here)):
            own = greatest = -math.inf
            for at in range(first, stop):
                value = goal.values[stack.pool[at], margin]
                greatest = max(greatest, value)
                own = own if stack.needs[at] else max(own, value)
            here[margin] += own
            best[margin] += greatest
        first = stop
    return EXACT if all_exact else MAYBE, exact_here


@kernel
def needed(goal: Goal, margin: int, margins: Array, level: int) -> float:
    """What one margin must reach if the others are no greater than these."""
    mode, least = goal.modes[margin], goal.levels[level, margin]
    if mode == LINEAR or not math.isfinite(least):
        return float(least)
    sign, share = (-1.0 if mode == ALL_SOFTLY else 1.0), 1.0
    for other in range(len(margins)):
        if other != margin and goal.modes[other] == mode:
            share -= math.exp(sign * (margins[other] - least))
    return float(least + sign * (math.log(share) if share > 0 else -math.inf))


@kernel
def suffice(goal: Goal, margins: Array, level: int) -> bool:
    count = 0
    for margin in range(len(margins)):
        count += margins[margin] >= needed(goal, margin, margins, level)
    return count == len(margins)


@kernel
def branch(
    table: Table, stack: Stack, box: Array, first: int, last: int, axis: int, cell: int, away: int
) -> None:
    """Split off the cell and, if it is ordered, all beyond it as seen from the cell `away`.

    That part is searched first.
    """
    push(stack, box, first, last)
    push(stack, box, first, last)
    rest, taken = stack.boxes[stack.state[TOP] - 2], stack.boxes[stack.state[TOP] - 1]
    for word in range(WORDS, box.shape[1]):
        taken[axis, word] = 0
    bit = cell - table.first_loose[axis]
    if bit >= 0:
        word, flag = WORDS + bit // WORD_BITS, 1 << bit % WORD_BITS
        taken[axis, HIGH], taken[axis, word] = box[axis, LOW], box[axis, word] & flag
        rest[axis, word] &= ~flag
    elif cell < away < table.first_loose[axis]:
        taken[axis, HIGH], rest[axis, LOW] = (
            min(cell + 1, box[axis, HIGH]),
            max(cell + 1, box[axis, LOW]),
        )
    else:
        taken[axis, LOW], rest[axis, HIGH] = max(cell, box[axis, LOW]), min(cell, box[axis, HIGH])


@kernel
def branch_at_a_leaf(
    table: Table, goal: Goal, stack: Stack, box: Array, first: int, last: int, margin: int
) -> None:
    """Towards the leaf that gains most over the point's. With no other leaf, the node is closed."""
    chosen, greatest, at = -1, -math.inf, first
    while at < last:
        stop, own = tree_end(table, stack, at, last), -math.inf
        for each in range(at, stop):
            own = own if stack.needs[each] else max(own, goal.values[stack.pool[each], margin])
        for each in range(at, stop):
            if stack.needs[each] and goal.values[stack.pool[each], margin] - own > greatest:
                chosen, greatest = stack.pool[each], goal.values[stack.pool[each], margin] - own
        at = stop
    if chosen < 0:
        return
    for place in range(table.first[chosen], table.first[chosen + 1]):
        axis = plain_int(table.sets[table.entries[place], AXIS])
        cell = cell_towards(table, stack, box, table.entries[place])
        if cell < 0:  # The box was narrowed since its leaves were listed.
            push(stack, box, first, last)
            return
        if cell != stack.point[axis]:
            branch(table, stack, box, first, last, axis, cell, stack.point[axis])
            return


@kernel
def greatest(values: Array) -> int:
    best = 0
    for at in range(len(values)):
        best = at if values[at] > values[best] else best
    return best


@entry
def sweep(
    table: Table,
    values: Array,
    leaves: Array,
    point: Array,
    axis: int,
    totals: Array,
    inexact: Array,
) -> None:
    """Add each leaf's values to the cells of one axis in which the point would reach it."""
    offset, first_loose = table.offset[axis], table.first_loose[axis]
    everywhere = len(totals) - 1
    for leaf in leaves:
        own = -1
        for place in range(table.first[leaf], table.first[leaf + 1]):
            number = table.entries[place]
            other = table.sets[number, AXIS]
            bit = point[other] - table.first_loose[other]
            if other == axis:
                own = number
            elif not (
                has_bit(table.masks, table.sets[number, MASK], 0, bit)
                if bit >= 0
                else table.sets[number, START] <= point[other] < table.sets[number, END]
            ):
                break
        else:
            for cell in range(everywhere if own < 0 else 0, len(totals) - (own >= 0)):
                bit = offset + cell - first_loose
                if own < 0 or (
                    has_bit(table.masks, table.sets[own, MASK], 0, bit)
                    if bit >= 0
                    else table.sets[own, START] <= offset + cell < table.sets[own, END]
                ):
                    inexact[cell] |= not table.is_exact[leaf]
                    for output in range(values.shape[1]):
                        totals[cell, output] += values[leaf, output]
