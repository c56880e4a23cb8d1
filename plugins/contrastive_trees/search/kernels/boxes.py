"""What `reach` and `cheapest` share: a stack of boxes, and the ways to test and split a box.

A *cell* is an interval or a category that the model tells apart, and an *axis* is a feature with
its cells. A *box* has a set of cells of each axis. A *goal* is a list of *margins*: sums of trees,
each with a level to reach.

Each box has a *point*, which is the one that the search tries, and a list of the nodes that matter
within it. `records.py` describes the fields. Throughout, `index` is the number of an axis, and
`axis` is its record. Unordered cells are stored as words of 32 bits, so `bit >> 5` is the word of
a bit, and `bit & 31` its place in that word.
"""

import math
from typing import Any

from contrastive_trees.arrays import Array
from contrastive_trees.compiled import inlined, kernel, lowest_bit
from contrastive_trees.ensemble.goals import GoalArrays
from contrastive_trees.search.kernels.records import DONE, FULL, PAUSED, Stack


@inlined
def has_cell(axes: Array, masks: Array, node: Any, cell: int) -> bool:
    """Returns whether a cell of the node's axis leads to the node."""
    if node.mask and cell >= axes[node.axis].unordered:
        bit = cell - axes[node.axis].unordered
        return bool(masks[node.mask + (bit >> 5)] >> (bit & 31) & 1)
    return bool((node.start <= cell) & (cell < node.end))


@inlined
def is_in_box(axis: Any, box: Array, cell: int) -> bool:
    """Returns whether the box has this unordered cell."""
    bit = cell - axis.unordered
    return bool(box[axis.word + (bit >> 5)].bits >> (bit & 31) & 1)


@inlined
def remove_cell(axis: Any, box: Array, cell: int) -> None:
    """Removes an unordered cell from the box."""
    bit = cell - axis.unordered
    box[axis.word + (bit >> 5)].bits &= ~(1 << (bit & 31))


@inlined
def covers(axes: Array, masks: Array, node: Any, box: Array) -> bool:
    """Returns whether every point of the box passes the node's test."""
    span, axis = box[node.axis], axes[node.axis]
    sticks_out = span.low < span.high and (span.low < node.start or span.high > node.end)
    for word in range(axis.words):
        sticks_out |= (box[axis.word + word].bits & ~masks[node.mask + word]) != 0
    return not sticks_out


@kernel
def start(axes: Array, stack: Stack, permitted: Array, prices: Array) -> None:
    """Starts a search, with the box of the permitted cells alone on the stack.

    It also notes each cell's price, and its nearest permitted cells in both directions.
    """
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
    stack.frames[0].first, stack.frames[0].stop = -1, 0
    stack.state[0].top = 1


@inlined
def take_box(goal: GoalArrays, stack: Stack, near: Array) -> int:
    """Pops boxes until one is not empty, and places its point. That box is then at `state.top`.

    Returns −1 if it has taken one. Otherwise the search must stop, and it returns the reason:
    DONE, PAUSED or FULL. `near` is the point that the search keeps close to.
    """
    state = stack.state[0]
    while state.top:
        if state.work >= state.most_work or state.visits >= state.most_visits:
            return PAUSED
        frame = stack.frames[state.top - 1]
        pool_needed = len(goal.nodes) if frame.first < 0 else 2 * frame.stop - frame.first
        if state.top + 2 > len(stack.boxes) or pool_needed > len(stack.pool):
            return FULL
        state.top -= 1
        state.visits += 1
        if _place_point(goal.axes, stack.boxes[state.top], stack.cells, near):
            return -1
    return DONE


@kernel
def _place_point(axes: Array, box: Array, cells: Array, near: Array) -> bool:
    """Puts the box's point in its cheapest cells, and among those the nearest to `near`.

    Returns False if the box is empty.
    """
    for index in range(len(axes)):
        axis, span, wanted = axes[index], box[index], near[index]
        chosen = -1
        if span.low < span.high:
            span.low, span.high = cells[span.low].up, cells[span.high - 1].down + 1
        if span.low < span.high:
            clipped = min(max(wanted, span.low), span.high - 1)
            nearest = clipped if wanted < axis.unordered else span.low
            below, above = cells[nearest].down, cells[nearest].up
            chosen = below if cells[below].price < cells[above].price else above
        for word in range(axis.words):
            bits = box[axis.word + word].bits
            while bits:
                cell = axis.unordered + 32 * word + lowest_bit(bits)
                if chosen < 0 or cell == wanted or cells[cell].price < cells[chosen].price:
                    chosen = cell
                bits &= bits - 1
        if chosen < 0:
            return False
        span.cell = chosen
    return True


@inlined
def place_for_nodes(stack: Stack) -> int:
    """Returns where in the pool the current box's nodes go.

    They overwrite those of its parent, unless another box on the stack still needs those.
    """
    top = stack.state[0].top
    frame = stack.frames[top]
    if frame.first < 0:
        return 0
    is_last_user = top == 0 or stack.frames[top - 1].stop <= frame.first
    return int(frame.first if is_last_user else frame.stop)


@inlined
def nodes_of(margin: Any, nodes: Array) -> tuple[int, int]:
    """Returns where the trees of a margin begin and end among these nodes."""
    if not margin.has_own_trees:
        return 0, len(nodes)
    first = stop = 0
    for tree in range(margin.first_tree + margin.tree_count):
        if tree == margin.first_tree:
            first = stop
        stop += nodes[stop].size
    return first, stop


@kernel
def branch(axes: Array, stack: Stack, index: int, cell: int, away: int) -> None:
    """Splits the box that was last taken on one axis, and pushes both parts.

    The part that is searched first has the cell and, if that is ordered, all beyond it as seen
    from the cell `away`.
    """
    top, axis = stack.state[0].top, axes[index]
    rest, taken = stack.boxes[top], stack.boxes[top + 1]
    for row in range(len(rest)):
        taken[row] = rest[row]
    stack.frames[top + 1] = stack.frames[top]
    stack.state[0].top = top + 2
    for word in range(axis.word, axis.word + axis.words):
        taken[word].bits = 0
    low, high = rest[index].low, rest[index].high
    if cell >= axis.unordered:
        bit = cell - axis.unordered
        word = axis.word + (bit >> 5)
        taken[index].high = low
        taken[word].bits = rest[word].bits & (1 << (bit & 31))
        remove_cell(axis, rest, cell)
    elif cell < away < axis.unordered:
        taken[index].high, rest[index].low = min(cell + 1, high), max(cell + 1, low)
    else:
        taken[index].low, rest[index].high = max(cell, low), min(cell, high)


@inlined
def cell_towards(axes: Array, masks: Array, node: Any, box: Array, cells: Array) -> int:
    """Returns the cheapest cell of the box that leads to the node, or −1 if there is none."""
    span, axis = box[node.axis], axes[node.axis]
    if has_cell(axes, masks, node, span.cell):
        return int(span.cell)
    chosen = -1
    low, high = max(node.start, span.low), min(node.end, span.high)
    if low < high:
        cell = cells[high - 1].down if high <= span.cell < axis.unordered else cells[low].up
        chosen = cell if low <= cell < high else -1
    for word in range(axis.words if node.mask else 0):
        bits = masks[node.mask + word] & box[axis.word + word].bits
        while bits:
            cell = axis.unordered + 32 * word + lowest_bit(bits)
            if chosen < 0 or cells[cell].price < cells[chosen].price:
                chosen = cell
            bits &= bits - 1
    return chosen


@kernel
def branch_at_a_leaf(goal: GoalArrays, stack: Stack, margin: int) -> None:
    """Splits the box towards the leaf that gains most over the leaf of the box's point.

    If no tree has another leaf, all points of the box are alike, and it is dropped.
    """
    axes, masks, values = goal.axes, goal.masks, goal.values[margin]
    pool, top = stack.pool, stack.state[0].top
    box, root = stack.boxes[top], stack.frames[top].first
    chosen, greatest_gain = -1, -math.inf
    while root < stack.frames[top].stop:
        at_point = best_other = -math.inf
        towards = -1
        # The point leaves the path to the nodes before `missed_end` at the node `missed`.
        missed, missed_end = -1, root
        for place in range(root, root + pool[root].size):
            node = pool[place]
            if place >= missed_end and not has_cell(axes, masks, node, box[node.axis].cell):
                missed, missed_end = place, place + node.size
            if node.leaf >= 0 and place >= missed_end:
                at_point = max(at_point, values[node.leaf])
            elif node.leaf >= 0 and values[node.leaf] > best_other:
                towards, best_other = missed, values[node.leaf]
        if best_other - at_point > greatest_gain:
            chosen, greatest_gain = towards, best_other - at_point
        root += pool[root].size
    if chosen >= 0:
        index = pool[chosen].axis
        cell = cell_towards(axes, masks, pool[chosen], box, stack.cells)
        if cell >= 0:
            branch(axes, stack, index, cell, box[index].cell)
        else:  # The box was narrowed since its nodes were listed, so it is taken again.
            stack.state[0].top += 1
