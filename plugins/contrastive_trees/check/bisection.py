"""The verifier's own search for a point of a box that meets a goal.

It halves the box until the best leaves of each *part* fall short, or all its points are alike.

No point of a part gets more from a tree than the tree's best leaf there. A point whose cell is off
the path to that leaf gets no more than the best branch that has left the path by then. That *loss*
adds up over the trees, so each cell has a bound, and a cell that falls short is dropped.

A *cell* is an interval or a category that the model tells apart, and an *axis* is a feature with
its cells. A *point* has one cell of each axis, and a *box* has a set of cells of each. A *goal* is
a list of *margins*: sums of trees, each with a level to reach.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from contrastive_trees.arrays import Array
from contrastive_trees.check.evaluation import totals_at
from contrastive_trees.clock import Clock
from contrastive_trees.compiled import entry, inlined, kernel
from contrastive_trees.ensemble.boxes import Box, Point, is_point, point_in
from contrastive_trees.ensemble.goals import Goal, GoalArrays, Target
from contrastive_trees.ensemble.grid import WORD_BITS

_INSIDE = 2**62
"""The mark of a cell of the current part. It is above the mark of any depth."""
_CELL = np.dtype([("mark", "i8"), ("before", "i8"), ("edges", "i8"), ("upper_loss", float)])
"""A cell's `mark` is _INSIDE in the current part, 2d in the half that waits at depth d, and 2d + 1
if it was dropped there. `before` counts the part's earlier cells, and `edges` the nodes that begin
or end here. `upper_loss` is the least loss of the half from this cell upwards."""
_LOSS = np.dtype([("above", float), ("below", float)])
"""What a cell loses by lying above the cells that the best leaves need, and below them."""
_ROUNDING = 1e-9
"""A cell's bound is loosened by this much, so that rounding never drops it."""
_SLICE = 200
"""How many parts are still searched past the deadline, to verify a search's last answer."""
_SHRUNK = 0.9
"""A part with less than this share of its cells left is bounded afresh before it is halved."""
_EMPTY, _PAUSED, _ALIKE = range(3)
"""Why `_search` returns: no part is left, a slice of work is done, or a part's points are alike."""


class _Scratch(NamedTuple):
    """The state of the search, and its working space."""

    cells: Array
    """A _CELL for each cell."""
    losses: Array
    """For each margin and cell, what the trees lose that need a lower cell, and a higher one."""
    slacks: Array
    """For each margin, how far its bound lies above its level."""
    weights: Array
    """For each margin, how much its losses count in the choice of a cut."""
    words: Array
    """The part's unordered cells, as bits."""
    listed: Array
    """The nodes that the part reaches."""
    best: Array
    """For each node, its best leaf."""
    latest: Array
    """For each axis, its last node on the path to a best leaf."""
    roots: Array
    """Where each tree begins, and the last ends."""


def point_with(target: Target, box: Box, clock: Clock) -> Point | None:
    """Returns a point of the box that has the outcome, or None if there is none."""
    grid = target.grid
    for goal in target.goals:
        if is_point(box) and _surely_misses(goal, point_in(box)):
            continue
        margin_count, node_count = len(goal.margins), len(goal.trees.nodes)
        scratch = _Scratch(
            cells=np.empty(grid.size + 1, _CELL),
            losses=np.empty((margin_count, grid.size + 1), _LOSS),
            slacks=np.empty(margin_count),
            weights=np.empty(margin_count),
            words=np.empty(grid.word_count, np.int64),
            listed=np.empty(node_count, np.int64),
            best=np.empty(node_count),
            latest=np.empty(len(grid), np.int64),
            roots=np.append(goal.trees.roots, node_count).astype(np.int64),
        )
        marks = scratch.cells["mark"][:-1]
        marks[:] = grid.flags(box) * _INSIDE
        status, depth = _search(goal.arrays, scratch, 0, False)
        while status != _EMPTY:
            if status == _ALIKE:
                first_cells = np.flatnonzero(marks == _INSIDE)[scratch.cells["before"][grid.firsts]]
                point = grid.point_of(first_cells)
                if target.holds_at(point):
                    return point
            clock.check()
            status, depth = _search(goal.arrays, scratch, depth, status == _ALIKE)
    return None


def _surely_misses(goal: Goal, point: Point) -> bool:
    """Returns whether a point misses the goal by more than rounding. That needs no search."""
    totals = totals_at(goal.trees, goal.arrays.values.T, np.array([point]))
    column = (totals + goal.arrays.margins["base"]).T
    _, maybe = goal.verdicts(column, is_exact=[False, True])  # Whether or not its leaves round.
    return not maybe.any()


@entry
def _search(goal: GoalArrays, scratch: _Scratch, depth: int, is_done: bool) -> tuple[int, int]:
    """Goes on to a part that may meet the goal, and whose points all reach the same leaves.

    Returns _ALIKE there, or else _EMPTY or _PAUSED, with the depth to go on from. `is_done` says
    whether the current part is finished with.
    """
    for step in range(_SLICE + 1):
        if is_done and depth == 0:
            return _EMPTY, depth
        if is_done:
            _take_other_half(goal.axes, scratch.cells, depth)
            depth -= 1
        if step == _SLICE:
            break
        node_count, is_exact, is_split = _list_nodes(goal, scratch)
        for index in range(len(goal.margins)):
            margin = goal.margins[index]
            level = margin.exact if is_exact else margin.maybe
            scratch.slacks[index] = margin.base + _bound(goal, scratch, index, node_count) - level
            if is_split and (scratch.slacks[index] >= 0 or margin.step_count):
                _find_losses(goal, scratch, index)
        is_done = not _may_meet(goal.margins, goal.link_bounds, scratch.slacks, scratch.losses, -1)
        if is_done:
            continue
        if not is_split:
            return _ALIKE, depth
        fewest_cells, cell_count = _drop_cells(goal, scratch, depth)
        is_done = fewest_cells == 0
        has_shrunk = cell_count < _SHRUNK * scratch.cells[-1].before
        if not (is_done or has_shrunk) and _halve(goal, scratch, depth + 1):
            depth += 1
    return _PAUSED, depth


@kernel
def _take_other_half(axes: Array, cells: Array, depth: int) -> None:
    """Makes the half that waits at this depth the current part."""
    for axis in axes:
        is_halved = False
        for cell in range(axis.first, axis.stop):
            is_halved |= cells[cell].mark == 2 * depth
        for cell in range(axis.first, axis.stop):
            if cells[cell].mark >= 2 * depth:
                is_searched = is_halved and cells[cell].mark > 2 * depth
                cells[cell].mark = 2 * depth - 1 if is_searched else _INSIDE


@kernel
def _list_nodes(goal: GoalArrays, scratch: _Scratch) -> tuple[int, bool, bool]:
    """Lists the nodes that the part reaches.

    Returns how many there are, whether none of their leaves round, and whether any splits the part.
    """
    cells, words = scratch.cells, scratch.words
    inside = 0
    for cell in range(len(cells)):
        cells[cell].before, cells[cell].edges = inside, 0
        inside += cells[cell].mark == _INSIDE
    for axis in goal.axes:
        for bit in range(axis.stop - axis.unordered):
            word, shift = axis.word + bit // WORD_BITS, bit % WORD_BITS
            is_inside = cells[axis.unordered + bit].mark == _INSIDE
            words[word] = (words[word] if shift else 0) | (is_inside << shift)
    place = count = 0
    is_exact, is_split = True, False
    while place < len(goal.nodes):
        node = goal.nodes[place]
        axis = goal.axes[node.axis]
        # These are not 0 if some cells of the part lead to the node, and if some do not.
        inside = cells[node.end].before - cells[node.start].before
        outside = cells[axis.unordered].before - cells[axis.first].before - inside
        for word in range(axis.words):
            inside |= words[axis.word + word] & goal.masks[node.mask + word]
            outside |= words[axis.word + word] & ~goal.masks[node.mask + word]
        if inside:
            scratch.listed[count] = place
            count += 1
            is_exact &= node.leaf < 0 or goal.is_exact[node.leaf]
        if inside and outside:
            is_split = True
            cells[node.start].edges += 1
            cells[node.end].edges += 1
            for cell in range(axis.unordered, axis.stop):
                cells[cell].edges += 1
        scratch.best[place] = -math.inf
        place += 1 if inside else node.size
    return count, is_exact, is_split


@kernel
def _bound(goal: GoalArrays, scratch: _Scratch, index: int, node_count: int) -> float:
    """Notes the best leaf below each node for one margin, and returns its sum over the trees."""
    nodes, best, margin = goal.nodes, scratch.best, goal.margins[index]
    root = scratch.roots[margin.first_tree]
    stop = scratch.roots[margin.first_tree + margin.tree_count]
    for position in range(node_count - 1, -1, -1):
        place = scratch.listed[position]
        if root <= place < stop:
            node, child = nodes[place], place + 1
            greatest = goal.values[index, node.leaf] if node.size == 1 else -math.inf
            while child < place + node.size:
                greatest = max(greatest, best[child])
                child += nodes[child].size
            best[place] = greatest
    total = 0.0
    while root < stop:
        total += best[root]
        root += nodes[root].size
    return total


@kernel
def _find_losses(goal: GoalArrays, scratch: _Scratch, index: int) -> None:
    """Sets what one margin loses in each cell. `_bound` has noted its best leaves."""
    nodes, margin = goal.nodes, goal.margins[index]
    best, latest, losses = scratch.best, scratch.latest, scratch.losses[index]
    for cell in range(len(losses)):
        losses[cell].above = losses[cell].below = 0
    for axis_index in range(len(latest)):
        latest[axis_index] = -1
    root = scratch.roots[margin.first_tree]
    while root < scratch.roots[margin.first_tree + margin.tree_count]:
        # Follow the path to the best leaf. `rival` is the best of the branches that have left it.
        place, rival = root, -math.inf
        while nodes[place].leaf < 0 and rival < best[root]:
            child, end = place + 1, place + nodes[place].size
            place = -1
            while child < end:
                if place < 0 and best[child] == best[root]:
                    place = child
                else:
                    rival = max(rival, best[child])
                child += nodes[child].size
            if -math.inf < rival < best[root]:  # The loss falls on the cells that leave just here.
                node = nodes[place]
                earlier, latest[node.axis] = latest[node.axis], place
                _charge_outside(goal.axes, goal.masks, node, best[root] - rival, losses)
                if earlier > root:
                    _charge_outside(
                        goal.axes, goal.masks, nodes[earlier], rival - best[root], losses
                    )
        root += nodes[root].size
    # So far, an ordered cell has only what it loses beyond its neighbour.
    for axis in goal.axes:
        for step in range(1, axis.unordered - axis.first):
            losses[axis.first + step].above += losses[axis.first + step - 1].above
            losses[axis.unordered - step - 1].below += losses[axis.unordered - step].below


@inlined
def _charge_outside(axes: Array, masks: Array, node: Any, loss: float, losses: Array) -> None:
    """Charges a loss to the cells that miss the node: of the ordered ones, to the two beside it."""
    axis = axes[node.axis]
    if node.end < axis.unordered:
        losses[node.end].above += loss
    if node.start > axis.first:
        losses[node.start - 1].below += loss
    for bit in range(axis.stop - axis.unordered):
        leads_to_node = masks[node.mask + bit // WORD_BITS] >> (bit % WORD_BITS) & 1
        losses[axis.unordered + bit].above += 0.0 if leads_to_node else loss


@inlined
def _may_meet(margins: Array, link_bounds: Array, slacks: Array, losses: Array, cell: int) -> bool:
    """Returns whether the bounds of a cell, or for −1 those of the whole part, meet the goal."""
    linked_sum = 0.0
    for index in range(len(margins)):
        margin, slack = margins[index], slacks[index]
        if cell >= 0:
            loss = losses[index, cell]
            slack += _ROUNDING - (loss.above + loss.below) * (1 - _ROUNDING)
        if margin.step_count:
            position = (margin.sign * slack - margin.start) / margin.step
            step = int(min(position, margin.step_count - 1.0)) if position > 0 else 0
            row = margin.first_step + step
            term = link_bounds[row, 1] if margin.sign > 0 else -link_bounds[row, 0]
            linked_sum = term + (linked_sum if index > margin.first_term else 0)
            slack = linked_sum - margin.linked_maybe if index + 1 == margin.stop_term else 0
        if slack < 0:
            return False
    return True


@kernel
def _drop_cells(goal: GoalArrays, scratch: _Scratch, depth: int) -> tuple[int, int]:
    """Drops the cells that fall short.

    Returns the fewest cells that an axis has left, and how many all axes have.
    """
    cells, slacks, losses = scratch.cells, scratch.slacks, scratch.losses
    fewest, cell_count = len(cells), 0
    for axis in goal.axes:
        left = 0
        for cell in range(axis.first, axis.stop):
            if cells[cell].mark == _INSIDE:
                if _may_meet(goal.margins, goal.link_bounds, slacks, losses, cell):
                    left += 1
                else:
                    cells[cell].mark = 2 * depth + 1
        fewest = min(fewest, left)
        cell_count += left
    return fewest, cell_count


@kernel
def _halve(goal: GoalArrays, scratch: _Scratch, depth: int) -> bool:
    """Cuts the part where both halves lose most, and lets the worse half wait.

    Any other cut would be as sound. Returns False if the dropped cells have left nothing to cut.
    """
    axes, cells, losses, weights = goal.axes, scratch.cells, scratch.losses, scratch.weights
    for margin in range(len(weights)):
        # A loss counts as a share of what its margin can spare. A linked term has no level.
        is_linked = goal.margins[margin].step_count > 0
        weights[margin] = 1.0 if is_linked else 1 / (scratch.slacks[margin] + _ROUNDING)
    sharpest = 0.0
    first_waiting = stop_waiting = 0
    for axis in axes:
        upper_loss = math.inf
        for cell in range(axis.stop - 1, axis.first - 1, -1):
            if cells[cell].mark == _INSIDE:
                above = 0.0
                for margin in range(len(losses)):
                    above += weights[margin] * losses[margin, cell].above
                upper_loss = cells[cell].upper_loss = min(upper_loss, above)
        lower_loss, edges = math.inf, 0
        for cell in range(axis.first, axis.stop):
            edges += cells[cell].edges
            if cells[cell].mark == _INSIDE:
                sharpness = abs(lower_loss * cells[cell].upper_loss) + edges * _ROUNDING**2
                if edges and sharpest < sharpness < math.inf:
                    sharpest = sharpness
                    if lower_loss < cells[cell].upper_loss:
                        first_waiting, stop_waiting = cell, axis.stop
                    else:
                        first_waiting, stop_waiting = axis.first, cell
                below, edges = 0.0, 0
                for margin in range(len(losses)):
                    loss = losses[margin, cell]
                    below += weights[margin] * (loss.below if cell < axis.unordered else loss.above)
                lower_loss = min(lower_loss, below)
    for cell in range(first_waiting, stop_waiting):
        if cells[cell].mark == _INSIDE:
            cells[cell].mark = 2 * depth
    return sharpest > 0
