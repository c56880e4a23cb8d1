"""Branch and bound for any point of a box that meets a goal, or the proof that there is none.

A *cell* is an interval or a category that the model tells apart, and an *axis* is a feature with
its cells. A *point* has one cell of each axis, and a *box* has a set of cells of each. A *goal* is
a list of *margins*: sums of trees, each with a level to reach.

The bound of a sum takes each tree's best leaf in the box, and no point can get more. In a cell
that is off the path to that leaf, the tree gives at most the best of the branches that have left
the path by then. The difference is the cell's *loss*. Losses on one axis add up over the trees, so
a cell that loses more than the bound has to spare is cut from the box.

The box's point takes the cells that lose least. If it fails, the search branches where the trees
disagree most: at the cut with the greatest product of the losses on its two sides.
"""

import math

from contrastive_trees.arrays import Array
from contrastive_trees.compiled import entry, inlined, kernel, lowest_bit
from contrastive_trees.ensemble.goals import GoalArrays
from contrastive_trees.search.kernels import boxes, margins
from contrastive_trees.search.kernels.records import FOUND, ROUNDING, TIED, ReachScratch, Stack

_MARGINS_NARROWED = 3
"""Losses are worked out for this many of the margins that have least to spare."""


@entry
def reach(
    goal: GoalArrays,
    stack: Stack,
    scratch: ReachScratch,
    near: Array,
    permitted: Array,
    prices: Array,
) -> int:
    """Searches until it has a point or must pause, and returns the reason (see `records.py`).

    `permitted` has a flag for each cell. If it is empty, the search on the stack goes on. Among
    equally good cells, those close to the point `near` are tried first.
    """
    axes, link_bounds = goal.axes, goal.link_bounds
    state, totals = stack.state[0], stack.totals
    if len(permitted):
        boxes.start(axes, stack, permitted, prices)
    while True:
        reason = boxes.take_box(goal, stack, near)
        if reason >= 0:
            return reason
        box, frame = stack.boxes[state.top], stack.frames[state.top]
        is_box_exact = _list_nodes(goal, stack)
        nodes = stack.pool[frame.first : frame.stop]
        for margin in range(len(totals)):
            first, stop = boxes.nodes_of(goal.margins[margin], nodes)
            best = _find_best_leaves(nodes[first:stop], goal.values[margin], scratch.best[margin])
            totals[margin].bound = goal.margins[margin].base + best
            state.work += stop - first
        state.work += len(box)
        if not margins.find_slacks(goal.margins, link_bounds, totals, is_box_exact):
            continue
        if _narrow(goal, box, stack.cells, totals, scratch, nodes):
            state.top += 1
            continue
        index, cell, away = _sharpest_cut(axes, box, stack.cells)
        is_point_exact = _add_up(goal, nodes, box, totals)
        margin = margins.furthest_short(goal.margins, link_bounds, totals)
        verdict = margins.verdict(goal.margins, link_bounds, totals, is_point_exact)
        state.found = state.top
        if verdict == FOUND:
            return FOUND
        if index >= 0:
            boxes.branch(axes, stack, index, cell, away)
        else:
            boxes.branch_at_a_leaf(goal, stack, margin)
        if verdict == TIED:
            return TIED


@kernel
def _list_nodes(goal: GoalArrays, stack: Stack) -> bool:
    """Pools the nodes that matter in the current box. Returns whether none of its leaves round."""
    axes, masks, pool, path = goal.axes, goal.masks, stack.pool, stack.path
    box, frame = stack.boxes[stack.state[0].top], stack.frames[stack.state[0].top]
    source = goal.nodes if frame.first < 0 else pool[frame.first : frame.stop]
    frame.first = written = boxes.place_for_nodes(stack)
    place = depth = 0
    is_exact = True
    while place < len(source) or depth:
        if depth and place >= path[depth - 1].end:
            depth -= 1
            pool[path[depth].node].size = written - path[depth].node
            continue
        node = source[place]
        span, axis = box[node.axis], axes[node.axis]
        low, high = max(node.start, span.low), min(node.end, span.high)
        is_reached = low < high and stack.cells[low].up < high  # The stretch may have holes.
        for word in range(axis.words if node.mask else 0):
            is_reached |= (masks[node.mask + word] & box[axis.word + word].bits) != 0
        if not is_reached:
            place += node.size
            continue
        if node.leaf >= 0:
            is_exact &= goal.is_exact[node.leaf]
        elif depth and boxes.covers(axes, masks, node, box):
            place += 1  # Its test decides nothing in this box.
            continue
        else:
            path[depth].node, path[depth].end = written, place + node.size
            depth += 1
        pool[written] = node
        place, written = place + 1, written + 1
    frame.stop = written
    return is_exact


@kernel
def _find_best_leaves(nodes: Array, values: Array, best: Array) -> float:
    """Writes the best leaf below each node into `best`, and returns its sum over the trees."""
    for place in range(len(nodes) - 1, -1, -1):
        node = nodes[place]
        greatest = values[node.leaf] if node.leaf >= 0 else -math.inf
        child = place + 1
        while child < place + node.size:
            greatest = max(greatest, best[child])
            child += nodes[child].size
        best[place] = greatest
    total, root = 0.0, 0
    while root < len(nodes):
        total += best[root]
        root += nodes[root].size
    return total


@kernel
def _add_up(goal: GoalArrays, nodes: Array, box: Array, totals: Array) -> bool:
    """Sets each sum's value at the box's point. Returns whether none of its leaves round."""
    is_exact = True
    for margin in range(len(totals)):
        total = goal.margins[margin].base
        root, stop = boxes.nodes_of(goal.margins[margin], nodes)
        while root < stop:
            place, end = root + (nodes[root].leaf < 0), root + nodes[root].size
            greatest = -math.inf  # A tree of forbidden boxes leads a point to several leaves.
            while place < end:
                node = nodes[place]
                is_reached = boxes.has_cell(goal.axes, goal.masks, node, box[node.axis].cell)
                if is_reached and node.leaf >= 0:
                    greatest = max(greatest, goal.values[margin, node.leaf])
                    is_exact &= goal.is_exact[node.leaf]
                place += 1 if is_reached else node.size
            total += greatest
            root = end
        totals[margin].at_point = total
    return is_exact


@kernel
def _narrow(
    goal: GoalArrays, box: Array, cells: Array, totals: Array, scratch: ReachScratch, nodes: Array
) -> bool:
    """Cuts the cells that lose too much for one of the tightest margins. Returns whether any did.

    Each cell is left with the sum of its losses, as fractions of what their margins can spare.
    """
    axes = goal.axes
    is_narrowed = False
    last_slack = -1.0
    for rank in range(min(len(totals), _MARGINS_NARROWED)):
        tightest, slack = 0, math.inf
        for margin in range(len(totals)):
            if last_slack < totals[margin].slack < slack:
                tightest, slack = margin, totals[margin].slack
        if is_narrowed or (rank and slack == math.inf):
            break
        last_slack = slack
        for term in range(goal.margins[tightest].first_term, goal.margins[tightest].stop_term):
            first, stop = boxes.nodes_of(goal.margins[term], nodes)
            _find_losses(axes, goal.masks, nodes[first:stop], scratch.best[term], box, scratch)
            if goal.margins[term].step_count:
                _add_linked_losses(
                    goal, term, totals[term].bound - totals[term].level, box, scratch
                )
        losses = scratch.linked_losses if goal.margins[tightest].step_count else scratch.losses
        spare = slack + ROUNDING * (1 + slack)
        scale = 1 / spare
        for index in range(len(axes)):
            axis, span = axes[index], box[index]
            low, high = span.low, span.high
            while low < high and losses[low].above + losses[low].below > spare:
                low += 1
            while low < high and losses[high - 1].above + losses[high - 1].below > spare:
                high -= 1
            is_narrowed |= low != span.low or high != span.high
            span.low, span.high = low, high
            for cell in range(low, high):
                cells[cell].above = losses[cell].above * scale + (cells[cell].above if rank else 0)
                cells[cell].below = losses[cell].below * scale + (cells[cell].below if rank else 0)
            for cell in range(axis.unordered, axis.stop):
                cells[cell].above = losses[cell].above * scale + (cells[cell].above if rank else 0)
                if losses[cell].above > spare and boxes.is_in_box(axis, box, cell):
                    boxes.remove_cell(axis, box, cell)
                    is_narrowed = True
    return is_narrowed


@inlined
def _find_losses(
    axes: Array, masks: Array, nodes: Array, best: Array, box: Array, scratch: ReachScratch
) -> None:
    """Sets the scratch's `losses` to what one sum loses in each cell of the box."""
    losses, path, deeper_loss = scratch.losses, scratch.path, scratch.deeper_loss
    for index in range(len(axes)):
        for cell in range(box[index].low, box[index].high):
            losses[cell].above = losses[cell].below = 0
        for cell in range(axes[index].unordered, axes[index].stop):
            losses[cell].above = 0
    root = 0
    while root < len(nodes):
        # Follow the path to the best leaf. `rival` is the best of the branches that have left it.
        place, length, rival = root, 0, -math.inf
        while nodes[place].leaf < 0 and rival < best[root]:
            child, chosen = place + 1, -1
            while child < place + nodes[place].size:
                if chosen < 0 and best[child] == best[root]:
                    chosen = child
                else:
                    rival = max(rival, best[child])
                child += nodes[child].size
            place = chosen
            path[length].node, path[length].loss = chosen, best[root] - rival
            length += -math.inf < rival < best[root]
        # Charge each node's loss to the cells that miss it, less what they have paid further down.
        for step in range(length - 1, -1, -1):
            node = nodes[path[step].node]
            axis, span = axes[node.axis], box[node.axis]
            loss = path[step].loss - deeper_loss[node.axis]
            deeper_loss[node.axis] = path[step].loss
            if span.low < span.high:
                takes_ordered = node.start < node.end
                if node.end < span.high:
                    losses[max(node.end, span.low) if takes_ordered else span.low].above += loss
                if node.start > span.low and (takes_ordered or node.end >= span.high):
                    losses[min(node.start, span.high) - 1].below += loss
            for word in range(axis.words):
                bits = box[axis.word + word].bits & ~masks[node.mask + word]
                while bits:
                    losses[axis.unordered + 32 * word + lowest_bit(bits)].above += loss
                    bits &= bits - 1
        for step in range(length):
            deeper_loss[nodes[path[step].node].axis] = 0
        root += nodes[root].size
    # So far, an ordered cell has only what it loses beyond its neighbour.
    for index in range(len(axes)):
        low, high = box[index].low, box[index].high
        for step in range(1, high - low):
            losses[low + step].above += losses[low + step - 1].above
            losses[high - 1 - step].below += losses[high - step].below


@inlined
def _add_linked_losses(
    goal: GoalArrays, term: int, excess: float, box: Array, scratch: ReachScratch
) -> None:
    """Passes one sum's `losses` through its link function, and adds them to `linked_losses`.

    A trace of the losses themselves is added too, to steer the search where the function is flat.
    """
    margin, link_bounds = goal.margins[term], goal.link_bounds
    losses, linked = scratch.losses, scratch.linked_losses
    top = margins.term_bound(link_bounds, margin, excess, True)
    trace = ROUNDING / (4 * len(goal.margins))
    for index in range(len(goal.axes)):
        axis, span = goal.axes[index], box[index]
        for first, stop in ((span.low, span.high), (axis.unordered, axis.stop)):
            for cell in range(first, stop):
                above = losses[cell].above
                below = losses[cell].below if cell < axis.unordered else 0.0
                middle = margins.term_bound(link_bounds, margin, excess - above, True)
                bottom = margins.term_bound(link_bounds, margin, excess - above - below, True)
                loss = linked[cell]
                if term == margin.first_term:
                    loss.above = loss.below = 0
                loss.above = loss.above + top - middle + trace * above / (1 + above)
                loss.below = loss.below + middle - bottom + trace * below / (1 + below)


@kernel
def _sharpest_cut(axes: Array, box: Array, cells: Array) -> tuple[int, int, int]:
    """Moves the box's point to the cells that lose least, and returns where to branch.

    That is the `index`, `cell` and `away` for `boxes.branch`. The index is −1 if the losses show
    no disagreement between the trees.
    """
    sharpest, greatest_product = (-1, 0, 0), 0.0
    for index in range(len(axes)):
        axis, span = axes[index], box[index]
        chosen, least = span.cell, math.inf
        cut, product = -1, 0.0
        for cell in range(span.low, span.high):
            loss = cells[cell].above + cells[cell].below
            if cells[cell].up == cell and (loss < least or (loss == least and cell <= span.cell)):
                chosen, least = cell, loss
            if cell > span.low and cells[cell - 1].below * cells[cell].above > product:
                cut, product = cell, cells[cell - 1].below * cells[cell].above
        towards, away = (cut, cut - 1) if chosen >= cut else (cut - 1, cut)
        second_least = math.inf
        for cell in range(axis.unordered, axis.stop):
            if boxes.is_in_box(axis, box, cell):
                loss = cells[cell].above
                if loss < least or (loss == least and cell == span.cell):
                    chosen, least, second_least = cell, loss, least
                else:
                    second_least = min(second_least, loss)
        if second_least < math.inf and least * second_least > product:
            product = least * second_least
            towards, away = (chosen if chosen >= axis.unordered else span.low), axis.unordered
        span.cell = chosen
        if product > greatest_product:
            sharpest, greatest_product = (index, towards, away), product
    return sharpest
