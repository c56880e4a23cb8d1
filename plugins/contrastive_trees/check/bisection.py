"""Halves a box until the best leaves of each part fall short, or all its points are alike.

No point of a part gets more from a tree than the tree's best leaf there. A point whose cell is off
the way to that leaf gets no more than the best branch that has left the way by then. What that
*loses* adds up over the trees, so each cell has a bound, and a cell that falls short is dropped.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from contrastive_trees.arrays import Array
from contrastive_trees.clock import Clock
from contrastive_trees.compiled import entry, inlined, kernel, plain_int
from contrastive_trees.ensemble.boxes import Box, Point
from contrastive_trees.ensemble.goals import GoalArrays, Target
from contrastive_trees.ensemble.grid import WORD_BITS

_IN = 2**62
_CELL = np.dtype([*((x, np.int64) for x in ("mark", "before", "edges")), ("doubt", float)])
"""A cell's `mark` is _IN in the current part, 2d in the half that waits at depth d, and 2d + 1 if
it was dropped there. `before` counts the part's earlier cells, and `edges` the nodes that begin or
end here."""
_LOSS = np.dtype([("above", float), ("below", float)])
_ROUNDING = 1e-9
_SLICE = 200
"""So many parts are looked at even past the deadline, when a search hands in its last answer."""
_EMPTY, _PAUSED, _ALIKE = range(3)


class _Room(NamedTuple):
    cells: Array
    losses: Array
    """For each margin and cell, what the trees lose that need a lower cell, and a higher one."""
    slacks: Array
    words: Array
    """The part's unordered cells, as bits."""
    listed: Array
    """The nodes that the part reaches."""
    best: Array
    """For each node, its best leaf."""
    latest: Array
    """For each axis, its last node on the way to a best leaf."""
    roots: Array
    """Where each tree begins, and the last ends."""


def point_with(target: Target, box: Box, clock: Clock) -> Point | None:
    """A point of the box with the outcome."""
    grid = target.grid
    for goal in target.goals:
        count, size = len(goal.margins), len(goal.trees.nodes)
        room = _Room(
            np.empty(grid.size + 1, _CELL),
            np.empty((count, grid.size + 1), _LOSS),
            np.empty(count),
            np.empty(grid.word_count, np.int64),
            np.empty(size, np.int64),
            np.empty(size),
            np.empty(len(grid), np.int64),
            np.append(goal.trees.roots, size).astype(np.int64),
        )
        marks, depth, state = room.cells["mark"][:-1], 0, _PAUSED
        marks[:] = grid.flags(box) * _IN
        while True:
            state, depth = _search(goal.arrays, room, depth, state == _ALIKE)
            if state == _EMPTY:
                break
            if state == _ALIKE:
                point = grid.point_of(
                    np.flatnonzero(marks == _IN)[room.cells["before"][grid.firsts]]
                )
                if target.holds_at(point):
                    return point
            clock.check()
    return None


@entry
def _search(goal: GoalArrays, room: _Room, depth: int, is_done: bool) -> tuple[int, int]:
    """Go on to a part that may meet the goal, and whose points all reach the same leaves."""
    for step in range(_SLICE + 1):
        if is_done and depth == 0:
            return _EMPTY, depth
        if is_done:
            _take_other_half(goal.axes, room.cells, depth)
            depth -= 1
        if step == _SLICE:
            break
        count, is_exact, is_split = _list_nodes(goal, room)
        for index in range(len(goal.margins)):
            margin = goal.margins[index]
            level = margin.exact if is_exact else margin.maybe
            room.slacks[index] = margin.base + _bound(goal, room, index, count) - level
            if is_split and (room.slacks[index] >= 0 or margin.steps):
                _find_losses(goal, room, index)
        is_done = not _may_meet(goal, room, plain_int(-1))
        if is_done:
            continue
        if not is_split:
            return _ALIKE, depth
        fewest, has_dropped = _drop_cells(goal, room, depth)
        is_done = fewest == 0
        if not has_dropped:
            depth += 1
            _halve(goal.axes, room, depth)
    return _PAUSED, depth


@kernel
def _take_other_half(axes: Array, cells: Array, depth: int) -> None:
    for axis in axes:
        is_halved = False
        for at in range(axis.first, axis.stop):
            is_halved |= cells[at].mark == 2 * depth
        for at in range(axis.first, axis.stop):
            if cells[at].mark >= 2 * depth:
                is_searched = is_halved and cells[at].mark > 2 * depth
                cells[at].mark = 2 * depth - 1 if is_searched else _IN


@kernel
def _list_nodes(goal: GoalArrays, room: _Room) -> tuple[int, bool, bool]:
    """How many the part reaches, whether no leaf there rounds, and whether any splits the part."""
    cells, words, inside = room.cells, room.words, 0
    for cell in cells:
        cell.before, cell.edges, inside = inside, 0, inside + (cell.mark == _IN)
    for axis in goal.axes:
        for bit in range(axis.stop - axis.unordered):
            word, is_in = axis.word + bit // WORD_BITS, cells[axis.unordered + bit].mark == _IN
            words[word] = (words[word] if bit % WORD_BITS else 0) | is_in << bit % WORD_BITS
    at, count, is_exact, is_split = 0, 0, True, False
    while at < len(goal.nodes):
        node = goal.nodes[at]
        axis, inside = goal.axes[node.axis], cells[node.end].before - cells[node.start].before
        outside = cells[axis.unordered].before - cells[axis.first].before - inside
        for word in range(axis.words):
            inside |= words[axis.word + word] & goal.masks[node.mask + word]
            outside |= words[axis.word + word] & ~goal.masks[node.mask + word]
        if inside:
            room.listed[count], count = at, count + 1
            is_exact &= node.leaf < 0 or goal.is_exact[node.leaf]
        if inside and outside:
            is_split = True
            cells[node.start].edges += 1
            cells[node.end].edges += 1
            for cell in range(axis.unordered, axis.stop):
                cells[cell].edges += 1
        room.best[at], at = -math.inf, at + (1 if inside else node.size)
    return count, is_exact, is_split


@kernel
def _bound(goal: GoalArrays, room: _Room, margin: int, count: int) -> float:
    """The sum of the best leaves."""
    nodes, best, total, own = goal.nodes, room.best, 0.0, goal.margins[margin]
    root, stop = room.roots[own.tree], room.roots[own.tree + own.trees]
    for place in range(count - 1, -1, -1):
        at = room.listed[place]
        if not root <= at < stop:
            continue
        best[at], child = goal.values[margin, nodes[at].leaf], at + 1
        while child < at + nodes[at].size:
            best[at] = max(best[child], best[at] if child > at + 1 else -math.inf)
            child += nodes[child].size
    while root < stop:
        total, root = total + best[root], root + nodes[root].size
    return total


@kernel
def _find_losses(goal: GoalArrays, room: _Room, margin: int) -> None:
    nodes, best, losses, own = goal.nodes, room.best, room.losses[margin], goal.margins[margin]
    root, stop = room.roots[own.tree], room.roots[own.tree + own.trees]
    for loss in losses:
        loss.above = loss.below = 0
    for index in range(len(room.latest)):
        room.latest[index] = -1
    while root < stop:
        at, rival = root, -math.inf
        while nodes[at].leaf < 0 and rival < best[root]:
            child, end, at = at + 1, at + nodes[at].size, -1
            while child < end:
                if at < 0 and best[child] == best[root]:
                    at = child
                else:
                    rival = max(rival, best[child])
                child += nodes[child].size
            if -math.inf < rival < best[root]:  # It falls on the cells that leave the way here.
                earlier, room.latest[nodes[at].axis] = room.latest[nodes[at].axis], at
                _lose_outside(goal, nodes[at], best[root] - rival, losses)
                if earlier > root:
                    _lose_outside(goal, nodes[earlier], rival - best[root], losses)
        root += nodes[root].size
    for axis in goal.axes:
        for step in range(1, axis.unordered - axis.first):
            losses[axis.first + step].above += losses[axis.first + step - 1].above
            losses[axis.unordered - step - 1].below += losses[axis.unordered - step].below


@inlined
def _lose_outside(goal: GoalArrays, node: Any, loss: float, losses: Array) -> None:
    """An ordered cell gets only what it loses beyond its neighbour."""
    axis = goal.axes[node.axis]
    losses[node.end].above += loss * (node.end < axis.unordered)
    losses[node.start - 1].below += loss * (node.start > axis.first)
    for bit in range(axis.stop - axis.unordered):
        is_listed = goal.masks[node.mask + bit // WORD_BITS] >> bit % WORD_BITS & 1
        losses[axis.unordered + bit].above += loss * (1 - is_listed)


@inlined
def _may_meet(goal: GoalArrays, room: _Room, cell: int) -> bool:
    """By the bounds of a cell or, for −1, by those of the whole part."""
    linked_sum = 0.0
    for index in range(len(goal.margins)):
        margin, slack, loss = goal.margins[index], room.slacks[index], room.losses[index, cell]
        if cell >= 0:
            slack += _ROUNDING - (loss.above + loss.below) * (1 - _ROUNDING)
        if margin.steps:
            place = (margin.sign * slack - margin.start) / margin.step
            step = margin.link_table + plain_int(min(place, margin.steps - 1) if place > 0 else 0)
            own = goal.heights[step, 1] if margin.sign > 0 else -goal.heights[step, 0]
            linked_sum = own + (linked_sum if index > margin.first else 0)
            slack = linked_sum - margin.linked_maybe if index + 1 == margin.stop else 0
        if slack < 0:
            return False
    return True


@kernel
def _drop_cells(goal: GoalArrays, room: _Room, depth: int) -> tuple[int, bool]:
    """Returns the fewest cells that an axis has left, and whether any were dropped."""
    fewest, has_dropped = len(room.cells), False
    for axis in goal.axes:
        left = 0
        for at in range(axis.first, axis.stop):
            if room.cells[at].mark == _IN and not _may_meet(goal, room, at):
                room.cells[at].mark, has_dropped = 2 * depth + 1, True
            left += room.cells[at].mark == _IN
        fewest = min(fewest, left)
    return fewest, has_dropped


@kernel
def _halve(axes: Array, room: _Room, depth: int) -> None:
    """Cut where both halves lose most. Any other cut would be as sound."""
    cells, losses, sharpest, first, stop = room.cells, room.losses, 0.0, 0, 0
    for axis in axes:
        least = math.inf
        for at in range(axis.stop - 1, axis.first - 1, -1):
            above = 0.0
            for margin in range(len(losses)):
                above += losses[margin, at].above
            least = cells[at].doubt = min(least, above) if cells[at].mark == _IN else least
        least, edges = math.inf, 0
        for at in range(axis.first, axis.stop):
            edges += cells[at].edges
            if cells[at].mark == _IN:
                sharpness = abs(least * cells[at].doubt) + edges * _ROUNDING**2
                if edges and sharpest < sharpness < math.inf:
                    is_lower_better = least < cells[at].doubt
                    first, stop = (at, axis.stop) if is_lower_better else (axis.first, at)
                    sharpest = sharpness
                below, edges = 0.0, 0
                for margin in range(len(losses)):
                    loss = losses[margin, at]
                    below += loss.below if at < axis.unordered else loss.above
                least = min(least, below)
    for at in range(first, stop):
        cells[at].mark = 2 * depth if cells[at].mark == _IN else cells[at].mark
