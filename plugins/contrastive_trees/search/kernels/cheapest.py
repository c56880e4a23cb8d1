"""The cheapest point that meets a goal, within a price and a number of changed axes.

A box's point is the row moved into it, so nothing in the box is cheaper. If the point meets the
goal, the box is done. Otherwise some sum falls short, and moves must make that up. `worth.py` says
what each move can add at the most, and `knapsack.py` what the moves that are still affordable can
add together. If that is too little, the box is pruned.
"""

import math
from typing import Any

import numpy as np

from contrastive_trees.arrays import Array
from contrastive_trees.compiled import entry, inlined, kernel, plain_int
from contrastive_trees.ensemble.goals import Goal, GoalArrays
from contrastive_trees.search.kernels import boxes, margins
from contrastive_trees.search.kernels.gains import MOVE, OFFER, OPTION, STEP, Room, find_worth
from contrastive_trees.search.kernels.knapsack import NARROWED, PRUNED, UNGUIDED, judge
from contrastive_trees.search.kernels.records import FOUND, TIED, UNLIMITED, Stack

# These steer only how gains are shared, and so how tight the bound is. Any values are sound.
_NEW_AXIS = 4.0
"""What using up all changes that are left weighs, where the whole budget weighs 1."""
_WARMING, _COOLING = 0.1, 4.0


def room_for(goal: Goal) -> Room:
    trees, grid = goal.trees, goal.trees.grid
    most_moves = min(trees.depth, len(grid))
    return Room(
        np.empty(len(trees.nodes) + 1, OPTION),
        np.empty(most_moves * len(trees.nodes), MOVE),
        np.empty(most_moves * trees.nodes["size"][trees.roots].max(), STEP),
        np.zeros(len(grid) + 1, OFFER),
        np.empty(grid.size, np.int64),
    )


@entry
def cheapest(
    goal: GoalArrays, stack: Stack, room: Room, row: Array, permitted: Array, prices: Array
) -> int:
    """Search until there is a point or a pause. Any `permitted` cells start a new search."""
    axes, state, totals, cells = goal.axes, stack.state[0], stack.totals, stack.cells
    if len(permitted):
        boxes.start(axes, stack, permitted, prices)
    while True:
        reason = boxes.pause(len(goal.nodes), stack)
        if reason >= 0:
            return reason
        state.top, state.visits = state.top - 1, state.visits + 1
        box = stack.boxes[state.top]
        if not boxes.place_point(axes, box, cells, row):
            continue
        budget, left = state.limit, state.most_changes
        for index in range(len(axes)):
            budget -= cells[box[index].cell].price
            left -= box[index].cell != row[index]
        if budget < 0 or left < 0:
            continue
        options = room.options[: _list_options(goal, stack, room, row, budget, left)]
        all_exact, is_exact = _add_up(goal, options, totals)
        state.work += len(options) * (4 + len(totals)) + len(box)
        if not margins.find_slacks(goal, totals, all_exact):
            continue
        margin, state.found = margins.neediest(goal, totals), state.top
        verdict, choice = margins.verdict(goal, totals, is_exact), UNGUIDED
        if verdict == FOUND:
            return FOUND
        lacking = 0.0 if verdict == TIED else _blend(goal, options, totals, margin)
        if lacking > 0:
            budget = budget if state.limit < UNLIMITED else -1
            _weigh(box, row, left, room.offers)
            find_worth(axes, goal.masks, stack, room, options, 1 / max(budget, 1) * (budget >= 0))
            choice = judge(axes, box, cells, room, row, budget, left, lacking)
        if choice == NARROWED:
            state.top += 1
        elif choice == UNGUIDED:
            boxes.branch_at_a_leaf(goal, stack, margin)
        elif choice != PRUNED:
            index = plain_int(0)
            while axes[index].stop <= choice:
                index += 1
            boxes.branch(axes, stack, index, choice, box[index].cell)
        if verdict == TIED:
            return TIED


@kernel
def _list_options(
    goal: GoalArrays, stack: Stack, room: Room, row: Array, budget: int, left: int
) -> int:
    """List the nodes and the leaves that the box's point can reach. Returns how many leaves.

    That may cost `budget` more, and move `left` more axes away from the row.
    """
    axes, masks, pool, path, cells = goal.axes, goal.masks, stack.pool, stack.path, stack.cells
    top, moves = stack.state[0].top, room.moves
    box, frame = stack.boxes[top], stack.frames[top]
    source = goal.nodes if frame.first < 0 else pool[frame.first : frame.last]
    frame.first = out = boxes.place_for(stack, top)
    at = depth = listed = option_count = tree = 0
    path[0].end, path[0].first, path[0].count, path[0].cost, path[0].changes = (
        len(source),
        0,
        0,
        0,
        0,
    )
    while at < len(source) or depth:
        above = path[depth]
        if at >= above.end:
            pool[above.node].size, depth = out - above.node, depth - 1
            continue
        node, first, count, cost, changes = (
            source[at],
            above.first,
            above.count,
            above.cost,
            above.changes,
        )
        here, tree = box[node.axis].cell, tree + (depth == 0)
        if boxes.has_cell(axes, masks, node, here):
            if depth and node.leaf < 0 and boxes.covers(axes, masks, node, box):
                at += 1
                continue
        else:
            # A move further along an axis replaces the earlier one.
            before, changes, first, count = here, changes + (here == row[node.axis]), listed, 0
            for earlier in range(above.first, above.first + above.count):
                if moves[earlier].axis == node.axis:
                    before, changes = moves[earlier].cell, above.changes
                else:
                    moves[first + count], count = moves[earlier], count + 1
            cell = boxes.cell_towards(axes, masks, node, box, cells) if changes <= left else -1
            cost += cells[cell].price - cells[before].price
            if cell < 0 or cost > budget:
                at += node.size
                continue
            move, count = moves[first + count], count + 1
            move.axis, move.cell, move.mask, listed = node.axis, cell, node.mask, first + count
        if node.leaf >= 0:
            option, option_count = room.options[option_count], option_count + 1
            option.tree, option.leaf, option.first, option.count = tree, node.leaf, first, count
        else:
            depth += 1
            below = path[depth]
            below.node, below.end, below.first, below.count = out, at + node.size, first, count
            below.cost, below.changes = cost, changes
        pool[out] = node
        at, out = at + 1, out + 1
    frame.last = out
    return option_count


@inlined
def _add_up(goal: GoalArrays, options: Array, totals: Array) -> tuple[bool, bool]:
    """Note each sum at the point, and with the best leaf of every tree.

    Returns whether all the leaves are exact, and whether those of the point are.
    """
    all_exact = is_exact = True
    for margin in range(len(totals)):
        values, here, best = goal.values[margin], -math.inf, -math.inf
        total = bound = goal.margins[margin].base
        first, stop = _options_of(goal.margins[margin], options)
        for at in range(first, stop):
            option = options[at]
            all_exact &= goal.is_exact[option.leaf]
            is_exact &= goal.is_exact[option.leaf] | (option.count > 0)
            best = max(best, values[option.leaf])
            here = max(here, -math.inf if option.count else values[option.leaf])
            if at + 1 == len(options) or options[at + 1].tree != option.tree:
                total, bound, here, best = total + here, bound + best, -math.inf, -math.inf
        totals[margin].here, totals[margin].best = total, bound
    return all_exact, is_exact


@kernel
def _options_of(margin: Any, options: Array) -> tuple[int, int]:
    """Where those of a margin's trees begin and end. Options count the trees from 1."""
    first = stop = 0
    for tree in (margin.tree, margin.tree + margin.trees):
        first, high = stop, len(options)
        while stop < high:
            middle = (stop + high) // 2
            stop, high = (middle + 1, high) if options[middle].tree <= tree else (stop, middle)
    return first, stop


@inlined
def _blend(goal: GoalArrays, options: Array, totals: Array, neediest: int) -> float:
    """Give each option one value for all sums that fall short. Returns what that lacks.

    If each sum makes up what it lacks, so does any mix of them. The neediest counts most.
    """
    lacking = most = 0.0
    for total in totals:
        is_mixed = total.best > total.here and not goal.margins[neediest].apart
        total.weight = max(total.needed - total.here, 0) if is_mixed else 0.0
        most = max(most, total.weight)
    for total in totals:
        lack, total.weight = total.weight, (total.weight / most) ** 3 if most else 0.0
        lacking += total.weight * lack
    if goal.margins[neediest].apart:
        lacking = margins.straighten(goal, totals, neediest)
    for at in range(len(options)):
        options[at].value = 0
    for margin in range(len(totals)):
        first, stop = _options_of(goal.margins[margin], options)
        for at in range(first, stop if totals[margin].weight else first):
            options[at].value += totals[margin].weight * goal.values[margin, options[at].leaf]
    return lacking


@inlined
def _weigh(box: Array, row: Array, left: int, offers: Array) -> None:
    """An axis that has lately been among the best gets smaller shares, which lowers the bound."""
    most = 1e-300
    for index in range(len(row)):
        most = max(most, offers[index].top)
    for index in range(len(row)):
        offer, is_counted = offers[index], left < len(row) and box[index].cell == row[index]
        offer.heat += _WARMING * (offer.top / most - offer.heat)
        offer.weight = 1e-9 + (_NEW_AXIS / max(left, 1) if is_counted else 0)
        offer.factor = math.exp(-_COOLING * offer.heat)
