"""Branch and bound for the cheapest point that meets a goal, within caps on price and changes.

A *cell* is an interval or a category that the model tells apart, and an *axis* is a feature with
its cells. A *point* has one cell of each axis, and a *box* has a set of cells of each. A *goal* is
a list of *margins*: sums of trees, each with a level to reach.

A box's point is the row moved into the box, so nothing in the box is cheaper. If the point meets
the goal, the box is done. Otherwise some sum falls short, and moves of axes must make that up.

`gains.py` bounds what each move can add, and `knapsack.py` what the moves that are still
affordable can add together. Both are upper bounds, so a box in which that is too little has no
solution, and is pruned.
"""

import math
from typing import Any

from contrastive_trees.arrays import Array
from contrastive_trees.compiled import entry, inlined, kernel
from contrastive_trees.ensemble.goals import GoalArrays
from contrastive_trees.search.kernels import boxes, margins
from contrastive_trees.search.kernels.gains import find_gains
from contrastive_trees.search.kernels.knapsack import NARROWED, PRUNED, UNGUIDED, bound_box
from contrastive_trees.search.kernels.records import FOUND, TIED, UNLIMITED, CheapestScratch, Stack

# These steer only how gains are split, and so how tight the bound is. Any values are sound.
_NEW_AXIS_WEIGHT = 4.0
"""What using up all changes that are left weighs, where the whole budget weighs 1."""
_PROMISE_RATE, _PROMISE_DISCOUNT = 0.1, 4.0
"""An axis's *promise* is a moving average, at the first rate, of how good its best move has been.
Its portion of a gain falls exponentially with that, at the second."""


@entry
def cheapest(
    goal: GoalArrays,
    stack: Stack,
    scratch: CheapestScratch,
    row: Array,
    permitted: Array,
    prices: Array,
) -> int:
    """Searches until it has a point or must pause, and returns the reason (see `records.py`).

    `permitted` and `prices` have a value for each cell. If `permitted` is empty, the search on the
    stack goes on. The caller lowers the state's `limit` after each point.
    """
    axes, link_bounds = goal.axes, goal.link_bounds
    state, totals, cells = stack.state[0], stack.totals, stack.cells
    if len(permitted):
        boxes.start(axes, stack, permitted, prices)
    while True:
        reason = boxes.take_box(goal, stack, row)
        if reason >= 0:
            return reason
        box = stack.boxes[state.top]
        budget, changes_left = state.limit, state.most_changes
        for index in range(len(axes)):
            budget -= cells[box[index].cell].price
            changes_left -= box[index].cell != row[index]
        if budget < 0 or changes_left < 0:
            continue
        options = scratch.options[: _list_options(goal, stack, scratch, row, budget, changes_left)]
        is_box_exact, is_point_exact = _add_up(goal, options, totals)
        state.work += len(options) * (4 + len(totals)) + len(box)
        if not margins.find_slacks(goal.margins, link_bounds, totals, is_box_exact):
            continue
        margin = margins.furthest_short(goal.margins, link_bounds, totals)
        verdict = margins.verdict(goal.margins, link_bounds, totals, is_point_exact)
        state.found = state.top
        if verdict == FOUND:
            return FOUND
        choice = UNGUIDED
        lacking = 0.0 if verdict == TIED else _mix_sums(goal, options, totals, margin)
        if lacking > 0:
            budget = budget if state.limit < UNLIMITED else -1
            per_price = 1 / max(budget, 1) if budget >= 0 else 0.0
            _weigh_axes(box, row, changes_left, scratch.notes)
            find_gains(axes, goal.masks, box, cells, scratch, options, per_price)
            choice = bound_box(axes, box, cells, scratch, row, budget, changes_left, lacking)
        if choice == NARROWED:
            state.top += 1
        elif choice == UNGUIDED:
            boxes.branch_at_a_leaf(goal, stack, margin)
        elif choice != PRUNED:
            index = 0
            while axes[index].stop <= choice:
                index += 1
            boxes.branch(axes, stack, index, choice, box[index].cell)
        if verdict == TIED:
            return TIED


@kernel
def _list_options(
    goal: GoalArrays,
    stack: Stack,
    scratch: CheapestScratch,
    row: Array,
    budget: int,
    changes_left: int,
) -> int:
    """Lists the leaves that the box's point can afford to reach, and returns how many there are.

    It can afford `budget` more, and can move `changes_left` more axes away from the row. The nodes
    on the way to those leaves go into the pool.
    """
    axes, masks, moves = goal.axes, goal.masks, scratch.moves
    pool, path, cells = stack.pool, stack.path, stack.cells
    box, frame = stack.boxes[stack.state[0].top], stack.frames[stack.state[0].top]
    source = goal.nodes if frame.first < 0 else pool[frame.first : frame.stop]
    frame.first = written = boxes.place_for_nodes(stack)
    place = depth = moves_listed = option_count = tree = 0
    path[0].end = len(source)
    path[0].first_move = path[0].move_count = path[0].cost = path[0].changes = 0
    while place < len(source) or depth:
        parent = path[depth]
        if place >= parent.end:
            pool[parent.node].size = written - parent.node
            depth -= 1
            continue
        node = source[place]
        first_move, move_count = parent.first_move, parent.move_count
        cost, changes = parent.cost, parent.changes
        origin = box[node.axis].cell
        tree += depth == 0
        if boxes.has_cell(axes, masks, node, origin):
            if depth and node.leaf < 0 and boxes.covers(axes, masks, node, box):
                place += 1  # Its test decides nothing in this box.
                continue
        else:
            # Copy the parent's moves and add one. It replaces an earlier move of the same axis.
            changes += origin == row[node.axis]
            first_move, move_count = moves_listed, 0
            for earlier in range(parent.first_move, parent.first_move + parent.move_count):
                if moves[earlier].axis == node.axis:
                    origin, changes = moves[earlier].cell, parent.changes
                else:
                    moves[first_move + move_count] = moves[earlier]
                    move_count += 1
            may_move = changes <= changes_left
            cell = boxes.cell_towards(axes, masks, node, box, cells) if may_move else -1
            cost += cells[cell].price - cells[origin].price
            if cell < 0 or cost > budget:
                place += node.size
                continue
            move = moves[first_move + move_count]
            move.axis, move.cell, move.mask = node.axis, cell, node.mask
            move_count += 1
            moves_listed = first_move + move_count
        if node.leaf >= 0:
            option = scratch.options[option_count]
            option.tree, option.leaf = tree, node.leaf
            option.first_move, option.move_count = first_move, move_count
            option_count += 1
        else:
            depth += 1
            path[depth].node, path[depth].end = written, place + node.size
            path[depth].first_move, path[depth].move_count = first_move, move_count
            path[depth].cost, path[depth].changes = cost, changes
        pool[written] = node
        place, written = place + 1, written + 1
    frame.stop = written
    return option_count


@inlined
def _add_up(goal: GoalArrays, options: Array, totals: Array) -> tuple[bool, bool]:
    """Sets each sum's value at the point, and its bound by the best option of every tree.

    Returns whether all options add up without rounding, and whether the point's leaves do.
    """
    is_box_exact = is_point_exact = True
    for margin in range(len(totals)):
        values = goal.values[margin]
        total = bound = goal.margins[margin].base
        tree_at_point = tree_best = -math.inf
        first, stop = _options_of(goal.margins[margin], options)
        for place in range(first, stop):
            option = options[place]
            is_box_exact &= goal.is_exact[option.leaf]
            is_point_exact &= goal.is_exact[option.leaf] | (option.move_count > 0)
            tree_best = max(tree_best, values[option.leaf])
            if option.move_count == 0:
                tree_at_point = max(tree_at_point, values[option.leaf])
            if place + 1 == len(options) or options[place + 1].tree != option.tree:
                total, bound = total + tree_at_point, bound + tree_best
                tree_at_point = tree_best = -math.inf
        totals[margin].at_point, totals[margin].bound = total, bound
    return is_box_exact, is_point_exact


@kernel
def _options_of(margin: Any, options: Array) -> tuple[int, int]:
    """Returns where the options of a margin's trees begin and end, by two binary searches."""
    first = stop = 0
    for tree in (margin.first_tree, margin.first_tree + margin.tree_count):
        first, high = stop, len(options)
        while stop < high:
            middle = (stop + high) // 2
            stop, high = (middle + 1, high) if options[middle].tree <= tree else (stop, middle)
    return first, stop


@inlined
def _mix_sums(goal: GoalArrays, options: Array, totals: Array, furthest_short: int) -> float:
    """Sets each option's `value` in a weighted mix of the sums, and returns what the mix lacks.

    If each sum makes up what it lacks, so does any mix of them. Those that lack most weigh most.
    """
    is_linearised = goal.margins[furthest_short].has_own_trees
    lacking = greatest_lack = 0.0
    for margin in range(len(totals)):
        total = totals[margin]
        is_mixed = total.bound > total.at_point and not is_linearised
        total.weight = max(total.needed - total.at_point, 0.0) if is_mixed else 0.0
        greatest_lack = max(greatest_lack, total.weight)
    for margin in range(len(totals)):
        lack = totals[margin].weight
        totals[margin].weight = (lack / greatest_lack) ** 3 if greatest_lack else 0.0
        lacking += totals[margin].weight * lack
    if is_linearised:
        lacking = margins.linearise(goal, totals, furthest_short)
    for place in range(len(options)):
        options[place].value = 0
    for margin in range(len(totals)):
        weight = totals[margin].weight
        if weight:
            first, stop = _options_of(goal.margins[margin], options)
            for place in range(first, stop):
                options[place].value += weight * goal.values[margin, options[place].leaf]
    return lacking


@inlined
def _weigh_axes(box: Array, row: Array, changes_left: int, notes: Array) -> None:
    """Sets how large a portion of a leaf's gain each axis is credited with.

    An axis whose move has lately been among the best gets less, which lowers the bound.
    """
    greatest_net = 1e-300
    for index in range(len(row)):
        greatest_net = max(greatest_net, notes[index].best_net)
    for index in range(len(row)):
        note = notes[index]
        uses_a_change = changes_left < len(row) and box[index].cell == row[index]
        note.promise += _PROMISE_RATE * (note.best_net / greatest_net - note.promise)
        note.weight = 1e-9 + (_NEW_AXIS_WEIGHT / max(changes_left, 1) if uses_a_change else 0)
        note.factor = math.exp(-_PROMISE_DISCOUNT * note.promise)
