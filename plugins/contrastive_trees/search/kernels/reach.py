"""Any point of a box that meets a goal, or the proof that there is none.

The bound of a sum takes each tree's best leaf in the box. In a cell that is off the way to that
leaf, the tree *loses* at least what the branches that leave the way until there are below it.
Losses on one axis add up over the trees, so a cell that loses more than the bound has to spare is
cut from the box.

The box's point takes the cells that lose least. If it fails, the search branches where the trees
disagree most: at the cut with the greatest product of the losses on its two sides.
"""

import math
from typing import NamedTuple

import numpy as np

from contrastive_trees.arrays import Array
from contrastive_trees.compiled import entry, inlined, kernel, lowest_bit, plain_int
from contrastive_trees.ensemble.goals import Goal, GoalArrays
from contrastive_trees.search.kernels import boxes, margins
from contrastive_trees.search.kernels.records import FOUND, ROUNDING, TIED, Stack, record

_MARGINS_BOUNDED = 3
_LOSS = record(floats="above below")
_STEP = record("node", "loss")


class Losses(NamedTuple):
    """Room for `reach`."""

    best: Array
    """For each margin and each node of the current box, its best leaf."""
    own: Array
    """For each cell, what one margin loses from there upwards, and from there downwards."""
    joint: Array
    """The same for a linked_sum."""
    way: Array
    """The nodes on the way to one tree's best leaf."""
    later: Array
    """For each axis, what a later node of that way has added already."""


def losses_for(goal: Goal) -> Losses:
    trees = goal.trees
    return Losses(
        np.empty((len(goal.margins), len(trees.nodes))),
        np.empty(trees.grid.size + 1, _LOSS),
        np.empty(trees.grid.size + 1, _LOSS),
        np.empty(trees.depth + 1, _STEP),
        np.zeros(len(trees.grid)),
    )


@entry
def reach(
    goal: GoalArrays, stack: Stack, room: Losses, near: Array, permitted: Array, prices: Array
) -> int:
    """Search until there is a point or a pause. Any `permitted` cells start a new search."""
    axes, state, totals = goal.axes, stack.state[0], stack.totals
    if len(permitted):
        boxes.start(axes, stack, permitted, prices)
    while True:
        reason = boxes.pause(len(goal.nodes), stack)
        if reason >= 0:
            return reason
        state.top, state.visits = state.top - 1, state.visits + 1
        box, frame = stack.boxes[state.top], stack.frames[state.top]
        if not boxes.place_point(axes, box, stack.cells, near):
            continue
        is_exact = _keep_nodes(goal, stack)
        nodes = stack.pool[frame.first : frame.last]
        for margin in range(len(totals)):
            first, stop = boxes.nodes_of(goal.margins[margin], nodes)
            best = _find_best(nodes[first:stop], goal.values[margin], room.best[margin])
            totals[margin].best = goal.margins[margin].base + best
            state.work += stop - first
        state.work += len(box)
        if not margins.find_slacks(goal, totals, is_exact):
            continue
        if _narrow(goal, stack, room, nodes):
            state.top += 1
            continue
        index, cell, away = _sharpest_cut(axes, box, stack.cells)
        is_exact = _add_up(goal, nodes, box, totals)
        margin, state.found = margins.neediest(goal, totals), state.top
        verdict = margins.verdict(goal, totals, is_exact)
        if verdict == FOUND:
            return FOUND
        if index >= 0:
            boxes.branch(axes, stack, index, cell, away)
        else:
            boxes.branch_at_a_leaf(goal, stack, margin)
        if verdict == TIED:
            return TIED


@kernel
def _keep_nodes(goal: GoalArrays, stack: Stack) -> bool:
    """List the nodes that matter in the current box. True if all their leaves are exact."""
    axes, masks, pool, path, top = (
        goal.axes,
        goal.masks,
        stack.pool,
        stack.path,
        stack.state[0].top,
    )
    box, frame = stack.boxes[top], stack.frames[top]
    source = goal.nodes if frame.first < 0 else pool[frame.first : frame.last]
    frame.first = out = boxes.place_for(stack, top)
    at, depth, is_exact = 0, 0, True
    while at < len(source) or depth:
        if depth and at >= path[depth - 1].end:
            depth -= 1
            pool[path[depth].node].size = out - path[depth].node
            continue
        node = source[at]
        span, axis = box[node.axis], axes[node.axis]
        low, high = max(node.start, span.low), min(node.end, span.high)
        meets = low < high and stack.cells[low].up < high  # The stretch may have holes.
        for word in range(axis.words if node.mask else 0):
            meets |= (masks[node.mask + word] & box[axis.word + word].bits) != 0
        if not meets:
            at += node.size
            continue
        if node.leaf >= 0:
            is_exact &= goal.is_exact[node.leaf]
        elif depth and boxes.covers(axes, masks, node, box):
            at += 1
            continue
        else:
            path[depth].node, path[depth].end = out, at + node.size
            depth += 1
        pool[out] = node
        at, out = at + 1, out + 1
    frame.last = out
    return is_exact


@kernel
def _find_best(nodes: Array, values: Array, best: Array) -> float:
    """Note the best leaf below each node. Returns the sum over the trees."""
    for at in range(len(nodes) - 1, -1, -1):
        node = nodes[at]
        greatest, child = (values[node.leaf] if node.leaf >= 0 else -math.inf), at + 1
        while child < at + node.size:
            greatest, child = max(greatest, best[child]), child + nodes[child].size
        best[at] = greatest
    total, root = 0.0, 0
    while root < len(nodes):
        total, root = total + best[root], root + nodes[root].size
    return total


@kernel
def _add_up(goal: GoalArrays, nodes: Array, box: Array, totals: Array) -> bool:
    """Note each sum at the box's point. True if they are exact."""
    is_exact = True
    for margin in range(len(totals)):
        total = goal.margins[margin].base
        root, stop = boxes.nodes_of(goal.margins[margin], nodes)
        while root < stop:
            at, root, greatest = root + (nodes[root].leaf < 0), root + nodes[root].size, -math.inf
            while at < root:
                node = nodes[at]
                is_in = boxes.has_cell(goal.axes, goal.masks, node, box[node.axis].cell)
                if is_in and node.leaf >= 0:
                    greatest = max(greatest, goal.values[margin, node.leaf])
                    is_exact &= goal.is_exact[node.leaf]
                at += 1 if is_in else node.size
            total += greatest
        totals[margin].here = total
    return is_exact


@kernel
def _narrow(goal: GoalArrays, stack: Stack, room: Losses, nodes: Array) -> bool:
    """Cut the cells that lose too much for one of the tightest margins. True if there were any.

    Each cell is left with its losses, as shares of what their margins have to spare.
    """
    axes, totals, cells = goal.axes, stack.totals, stack.cells
    box, is_narrowed, done = stack.boxes[stack.state[0].top], False, -1.0
    for turn in range(min(len(totals), _MARGINS_BOUNDED)):
        margin, spare = 0, math.inf
        for other in range(len(totals)):
            if done < totals[other].slack < spare:
                margin, spare = other, totals[other].slack
        if is_narrowed or (turn and spare == math.inf):
            break
        done, spare = spare, spare + ROUNDING * (1 + spare)
        for part in range(goal.margins[margin].first, goal.margins[margin].stop):
            first, stop = boxes.nodes_of(goal.margins[part], nodes)
            _find_losses(axes, goal.masks, nodes[first:stop], room.best[part], box, room)
            if goal.margins[part].steps:
                _add_to_tally(goal, part, totals[part].best - totals[part].level, box, room)
        own, share = (room.joint if goal.margins[margin].steps else room.own), 1 / spare
        for index in range(len(axes)):
            axis, span = axes[index], box[index]
            low, high = span.low, span.high
            while low < high and own[low].above + own[low].below > spare:
                low += 1
            while low < high and own[high - 1].above + own[high - 1].below > spare:
                high -= 1
            is_narrowed |= low != span.low or high != span.high
            span.low, span.high = low, high
            for cell in range(low, high):
                cells[cell].above = own[cell].above * share + (cells[cell].above if turn else 0)
                cells[cell].below = own[cell].below * share + (cells[cell].below if turn else 0)
            for cell in range(axis.unordered, axis.stop):
                cells[cell].above = own[cell].above * share + (cells[cell].above if turn else 0)
                if own[cell].above > spare and boxes.is_in_box(axis, box, cell):
                    boxes.take_out(axis, box, cell)
                    is_narrowed = True
    return is_narrowed


@inlined
def _find_losses(
    axes: Array, masks: Array, nodes: Array, best: Array, box: Array, room: Losses
) -> None:
    """An unordered cell's loss stands in `above`."""
    own, way, later, root = room.own, room.way, room.later, 0
    for index in range(len(axes)):
        for cell in range(box[index].low, box[index].high):
            own[cell].above = own[cell].below = 0
        for cell in range(axes[index].unordered, axes[index].stop):
            own[cell].above = 0
    while root < len(nodes):
        at, length, rival = root, 0, -math.inf
        while nodes[at].leaf < 0 and rival < best[root]:
            child, chosen = at + 1, -1
            while child < at + nodes[at].size:
                if chosen < 0 and best[child] == best[root]:
                    chosen = child
                else:
                    rival = max(rival, best[child])
                child += nodes[child].size
            way[length].node, way[length].loss, at = chosen, best[root] - rival, chosen
            length += -math.inf < rival < best[root]
        for step in range(length - 1, -1, -1):
            node = nodes[way[step].node]
            axis, span, loss = axes[node.axis], box[node.axis], way[step].loss - later[node.axis]
            later[node.axis] = way[step].loss
            has_ordered = span.low < span.high  # Or its ends are cells of another sort.
            if has_ordered and node.end < span.high:
                own[max(node.end, span.low) if node.start < node.end else span.low].above += loss
            is_above = node.start < node.end or node.end >= span.high
            if has_ordered and node.start > span.low and is_above:
                own[min(node.start, span.high) - 1].below += loss
            for word in range(axis.words):
                bits = box[axis.word + word].bits & ~masks[node.mask + word]
                while bits:
                    own[axis.unordered + 32 * word + lowest_bit(bits)].above += loss
                    bits &= bits - 1
        for step in range(length):
            later[nodes[way[step].node].axis] = 0
        root += nodes[root].size
    for index in range(len(axes)):
        low, high = box[index].low, box[index].high
        for step in range(1, high - low):
            own[low + step].above += own[low + step - 1].above
            own[high - 1 - step].below += own[high - step].below


@inlined
def _add_to_tally(goal: GoalArrays, part: int, excess: float, box: Array, room: Losses) -> None:
    """What one sum's losses take from its linked_sum. A trace of them steers where the link_table is flat."""
    margin, own, joint = goal.margins[part], room.own, room.joint
    top = margins.height(goal.heights, margin, excess, True)
    kept, trace = part > margin.first, ROUNDING / (4 * len(goal.margins))
    for index in range(len(goal.axes)):
        axis, span = goal.axes[index], box[index]
        for place in range(span.low, max(span.high, span.low) + axis.stop - axis.unordered):
            cell = place if place < span.high else place - max(span.high, span.low) + axis.unordered
            above, below = own[cell].above, (own[cell].below if place < span.high else 0.0)
            middle = margins.height(goal.heights, margin, excess - above, True)
            bottom = margins.height(goal.heights, margin, excess - above - below, True)
            above, below = trace * above / (1 + above), trace * below / (1 + below)
            joint[cell].above = (joint[cell].above if kept else 0) + top - middle + above
            joint[cell].below = (joint[cell].below if kept else 0) + middle - bottom + below


@kernel
def _sharpest_cut(axes: Array, box: Array, cells: Array) -> tuple[int, int, int]:
    """Move the point to the cells that lose least, and say where to branch.

    That is an axis, a cell and its opposite. The axis is −1 if the losses show no disagreement.
    """
    sharpest, found, first, second = 0.0, -1, 0, 0
    for index in range(len(axes)):
        axis, span = axes[index], box[index]
        chosen, least, product, cut = span.cell, math.inf, 0.0, -1
        for cell in range(span.low, span.high):
            loss = cells[cell].above + cells[cell].below
            if cells[cell].up == cell and (loss < least or (loss == least and cell <= span.cell)):
                chosen, least = cell, loss
            if cell > span.low and cells[cell - 1].below * cells[cell].above > product:
                product, cut = cells[cell - 1].below * cells[cell].above, cell
        towards, away = (cut, cut - 1) if chosen >= cut else (cut - 1, cut)
        next_least = math.inf
        for cell in range(axis.unordered, axis.stop):
            if boxes.is_in_box(axis, box, cell):
                loss = cells[cell].above
                if loss < least or (loss == least and cell == span.cell):
                    chosen, least, next_least = cell, loss, least
                else:
                    next_least = min(next_least, loss)
        if next_least < math.inf and least * next_least > product:
            product, away = least * next_least, axis.unordered
            towards = chosen if chosen >= axis.unordered else span.low
        span.cell = chosen
        if product > sharpest:
            sharpest, found, first, second = product, index, towards, away
    return plain_int(found), plain_int(first), plain_int(second)
