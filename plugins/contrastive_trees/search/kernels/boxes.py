"""What the searches share: a stack of boxes, each with a point and the nodes that matter in it."""

import math
from typing import Any

from contrastive_trees.arrays import Array
from contrastive_trees.compiled import inlined, kernel, lowest_bit, plain_int
from contrastive_trees.ensemble.goals import GoalArrays
from contrastive_trees.search.kernels.records import DONE, FULL, PAUSED, Stack


@inlined
def has_cell(axes: Array, masks: Array, node: Any, cell: int) -> bool:
    """Whether a cell of the node's axis leads to it."""
    if node.mask and cell >= axes[node.axis].unordered:
        bit = cell - axes[node.axis].unordered
        return bool(masks[node.mask + (bit >> 5)] >> (bit & 31) & 1)
    return bool((node.start <= cell) & (cell < node.end))


@inlined
def is_in_box(axis: Any, box: Array, cell: int) -> bool:
    """For an unordered cell."""
    bit = cell - axis.unordered
    return bool(box[axis.word + (bit >> 5)].bits >> (bit & 31) & 1)


@inlined
def take_out(axis: Any, box: Array, cell: int) -> None:
    """Remove an unordered cell from the box."""
    bit = cell - axis.unordered
    box[axis.word + (bit >> 5)].bits &= ~(1 << (bit & 31))


@inlined
def covers(axes: Array, masks: Array, node: Any, box: Array) -> bool:
    """Whether every point of the box passes the node's test."""
    span, axis = box[node.axis], axes[node.axis]
    outside = span.low < span.high and (span.low < node.start or span.high > node.end)
    for word in range(axis.words):
        outside |= (box[axis.word + word].bits & ~masks[node.mask + word]) != 0
    return not outside


@kernel
def start(axes: Array, stack: Stack, permitted: Array, prices: Array) -> None:
    """Make the box of the permitted cells the only one."""
    box, cells = stack.boxes[0], stack.cells
    for row in range(len(box)):
        box[row].bits = 0
    for index in range(len(axes)):
        axis = axes[index]
        below, above = axis.first - 1, axis.unordered
        for step in range(axis.unordered - axis.first):
            rising, falling = axis.first + step, axis.unordered - 1 - step
            below = rising if permitted[rising] else below
            above = falling if permitted[falling] else above
            cells[rising].down, cells[falling].up = below, above
        box[index].low, box[index].high = above, below + 1
        for bit in range(axis.stop - axis.unordered):
            if permitted[axis.unordered + bit]:
                box[axis.word + (bit >> 5)].bits |= 1 << (bit & 31)
    for cell in range(len(permitted)):
        cells[cell].price = prices[cell] if len(prices) else 0
    stack.frames[0].first, stack.frames[0].last, stack.state[0].top = -1, 0, 1


@inlined
def pause(node_count: int, stack: Stack) -> int:
    """Why the search must return before the next box, or −1."""
    state = stack.state[0]
    if state.top == 0:
        return DONE
    if state.work >= state.most_work or state.visits >= state.most_visits:
        return PAUSED
    frame = stack.frames[state.top - 1]
    needed = node_count if frame.first < 0 else 2 * frame.last - frame.first
    return FULL if state.top + 2 > len(stack.boxes) or needed > len(stack.pool) else -1


@kernel
def place_point(axes: Array, box: Array, cells: Array, near: Array) -> bool:
    """Put the box's point in its cheapest cells, or else its nearest. False if it is empty."""
    for index in range(len(axes)):
        axis, span, home, chosen = axes[index], box[index], near[index], -1
        if span.low < span.high:
            span.low, span.high = cells[span.low].up, cells[span.high - 1].down + 1
        if span.low < span.high:
            middle = min(max(home, span.low), span.high - 1) if home < axis.unordered else span.low
            below, above = cells[middle].down, cells[middle].up
            chosen = below if cells[below].price < cells[above].price else above
        for word in range(axis.words):
            bits = box[axis.word + word].bits
            while bits:
                cell, bits = axis.unordered + 32 * word + lowest_bit(bits), bits & bits - 1
                if chosen < 0 or cell == home or cells[cell].price < cells[chosen].price:
                    chosen = cell
        if chosen < 0:
            return False
        span.cell = chosen
    return True


@inlined
def place_for(stack: Stack, top: int) -> int:
    """Where to write the nodes of a box: over its parent's, if no other box needs those."""
    frame = stack.frames[top]
    if frame.first < 0:
        return plain_int(0)
    is_last = top == 0 or stack.frames[top - 1].last <= frame.first
    return plain_int(frame.first if is_last else frame.last)


@inlined
def nodes_of(margin: Any, nodes: Array) -> tuple[int, int]:
    """Where the trees of a margin begin and end among these nodes."""
    first, at = 0, (0 if margin.apart else len(nodes))
    for tree in range(margin.tree + margin.trees if margin.apart else 0):
        first, at = (at if tree == margin.tree else first), at + nodes[at].size
    return plain_int(first), plain_int(at)


@kernel
def branch(axes: Array, stack: Stack, index: int, cell: int, away: int) -> None:
    """Split the box that was last taken in two, and put both back.

    The part that is searched first has the cell and, if that is ordered, all beyond it as seen
    from the cell `away`.
    """
    top, axis = stack.state[0].top, axes[index]
    rest, taken = stack.boxes[top], stack.boxes[top + 1]
    for row in range(len(rest)):
        taken[row] = rest[row]
    stack.frames[top + 1], stack.state[0].top = stack.frames[top], top + 2
    for word in range(axis.word, axis.word + axis.words):
        taken[word].bits = 0
    low, high = rest[index].low, rest[index].high
    if cell >= axis.unordered:
        word, flag = axis.word + (cell - axis.unordered >> 5), 1 << (cell - axis.unordered & 31)
        taken[index].high, taken[word].bits = low, rest[word].bits & flag
        rest[word].bits &= ~flag
    elif cell < away < axis.unordered:
        taken[index].high, rest[index].low = min(cell + 1, high), max(cell + 1, low)
    else:
        taken[index].low, rest[index].high = max(cell, low), min(cell, high)


@inlined
def cell_towards(axes: Array, masks: Array, node: Any, box: Array, cells: Array) -> int:
    """The cheapest cell of the box that leads to the node, or −1 if there is none."""
    span, axis, chosen = box[node.axis], axes[node.axis], plain_int(-1)
    if has_cell(axes, masks, node, span.cell):
        return plain_int(span.cell)
    low, high = max(node.start, span.low), min(node.end, span.high)
    if low < high:
        cell = cells[high - 1].down if high <= span.cell < axis.unordered else cells[low].up
        chosen = cell if low <= cell < high else chosen
    for word in range(axis.words if node.mask else 0):
        bits = masks[node.mask + word] & box[axis.word + word].bits
        while bits:
            cell, bits = axis.unordered + 32 * word + lowest_bit(bits), bits & bits - 1
            chosen = cell if chosen < 0 or cells[cell].price < cells[chosen].price else chosen
    return chosen


@kernel
def branch_at_a_leaf(goal: GoalArrays, stack: Stack, margin: int) -> None:
    """Split towards the leaf that gains most over the point's. With no other leaf, do nothing."""
    axes, masks, pool, values = goal.axes, goal.masks, stack.pool, goal.values[margin]
    top = stack.state[0].top
    box, root, last = stack.boxes[top], stack.frames[top].first, stack.frames[top].last
    chosen, greatest = -1, -math.inf
    while root < last:
        here, best, towards, missed, until = -math.inf, -math.inf, -1, -1, root
        for at in range(root, root + pool[root].size):
            node = pool[at]
            if at >= until and not has_cell(axes, masks, node, box[node.axis].cell):
                missed, until = at, at + node.size
            if node.leaf >= 0 and at >= until:
                here = max(here, values[node.leaf])
            elif node.leaf >= 0 and values[node.leaf] > best:
                best, towards = values[node.leaf], missed
        if best - here > greatest:
            chosen, greatest = towards, best - here
        root += pool[root].size
    if chosen >= 0:
        index = plain_int(pool[chosen].axis)
        cell = cell_towards(axes, masks, pool[chosen], box, stack.cells)
        if cell >= 0:
            branch(axes, stack, index, cell, box[index].cell)
        else:  # The box was narrowed since its nodes were listed.
            stack.state[0].top += 1
