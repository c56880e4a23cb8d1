"""What each move from a box's point can add to a sum, at the most.

A leaf *gains* over its tree's leaf at the point, and needs some moves. Within a tree, leaves are
taken by their number of moves. What earlier leaves have put on the same moves is subtracted, and
the rest of the gain is shared among the moves in proportion to what they use up.

So for every leaf, the shares of the moves that reach it add up to its gain or more. Summed over
the trees they are each cell's *worth*, and no point gains more than the worth of its cells.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from contrastive_trees.arrays import Array
from contrastive_trees.compiled import inlined, kernel, lowest_bit, plain_int
from contrastive_trees.search.kernels.records import Stack, record

OPTION = np.dtype([*((x, np.int32) for x in ("tree", "leaf", "first", "count")), ("value", float)])
"""A leaf within reach, and where its moves are listed."""
MOVE = np.dtype([(name, np.int32) for name in ("axis", "cell", "mask")])
"""The nearest cell that leads to a node, and the node's unordered cells."""
STEP = record("axis cell earlier", "height")
"""One tree's share of an ordered cell and all beyond it, and its earlier step on that axis."""
OFFER = record("latest first ranked", "weight factor heat had part top cost toll")
"""For an axis: its `latest` step; what a move on it weighs, and how promising it has lately been;
what one leaf's move `had` already, and its `part` of the rest; and the knapsack's numbers."""


class Room(NamedTuple):
    """Room for `cheapest`."""

    options: Array
    moves: Array
    steps: Array
    offers: Array
    listed: Array
    """For the shares, the tree whose share each unordered cell holds. Then the knapsack's moves."""


@kernel
def find_worth(
    axes: Array, masks: Array, stack: Stack, room: Room, options: Array, per_price: float
) -> None:
    """Each cell gets its worth as `above`. A move weighs `per_price` for each unit of its cost."""
    box, cells, offers, steps = (
        stack.boxes[stack.state[0].top],
        stack.cells,
        room.offers,
        room.steps,
    )
    for index in range(len(axes)):
        offers[index].latest = -1
        for cell in range(box[index].low, box[index].high):
            cells[cell].above = 0
        for cell in range(axes[index].unordered, axes[index].stop):
            cells[cell].above, room.listed[cell] = 0, -1
    first = 0
    while first < len(options):
        stop, here, step_count, most = first, -math.inf, plain_int(0), 0
        while stop < len(options) and options[stop].tree == options[first].tree:
            here = max(here, -math.inf if options[stop].count else options[stop].value)
            stop += 1
        for at in range(first, stop):
            most = max(most, options[at].count if options[at].value > here else 0)
        for count in range(1, most + 1):
            for at in range(first, stop):
                if options[at].count == count and options[at].value > here:
                    step_count = _share(
                        axes, masks, box, cells, room, options[at], here, per_price, step_count
                    )
        for at in range(step_count):
            step = steps[at]
            had = _height(axes, box, room, step.axis, step.cell, at)
            cells[step.cell].above += max(step.height - had, 0)
        for at in range(step_count):
            offers[steps[at].axis].latest = -1
        first = stop
    for index in range(len(axes)):  # So far, each ordered cell has only what it adds to the last.
        span = box[index]
        here_cell = span.cell if span.cell < axes[index].unordered else span.low
        for cell in range(here_cell + 1, span.high):
            cells[cell].above += cells[cell - 1].above
        for cell in range(here_cell - 1, span.low - 1, -1):
            cells[cell].above += cells[cell + 1].above


@inlined
def _height(axes: Array, box: Array, room: Room, index: int, cell: int, before: int) -> float:
    """The share that a cell has from nearer steps, and from its own ones before `before`."""
    # From an unordered cell, every ordered one lies upwards.
    here = box[index].cell if box[index].cell < axes[index].unordered else -1
    height, at = 0.0, room.offers[index].latest
    while at >= 0:
        step = room.steps[at]
        if (
            here < step.cell < cell
            or cell < step.cell < here
            or (step.cell == cell and at < before)
        ):
            height = max(height, step.height)
        at = step.earlier
    return height


@inlined
def _share(
    axes: Array,
    masks: Array,
    box: Array,
    cells: Array,
    room: Room,
    option: Any,
    here: float,
    per_price: float,
    step_count: int,
) -> int:
    """Give out one leaf's gain. Returns the new number of steps.

    An unordered cell keeps its share of the current tree as `below`.
    """
    gain, total = option.value - here, 0.0
    for is_giving in (False, True):
        for at in range(option.first, option.first + option.count):
            move = room.moves[at]
            index, cell = plain_int(move.axis), plain_int(move.cell)
            axis, offer, had = axes[index], room.offers[index], math.inf
            height = offer.had + gain * offer.part / total if is_giving else 0.0
            if cell < axis.unordered and is_giving:
                step = room.steps[step_count]
                step.axis, step.cell, step.earlier, step.height = index, cell, offer.latest, height
                offer.latest, step_count = step_count, step_count + 1
            elif cell < axis.unordered:
                had = _height(axes, box, room, index, cell, step_count)
            for word in range(axis.words if move.mask else 0):
                bits = masks[move.mask + word] & box[axis.word + word].bits
                while bits:
                    other, bits = axis.unordered + 32 * word + lowest_bit(bits), bits & bits - 1
                    share = cells[other].below if room.listed[other] == option.tree else 0.0
                    had = min(had, share)
                    if height > share:
                        cells[other].below, room.listed[other] = height, option.tree
                        cells[other].above += height - share
            if not is_giving:
                cost = cells[cell].price - cells[box[index].cell].price
                offer.had, offer.part = had, (offer.weight + per_price * cost) * offer.factor
                gain, total = gain - had, total + offer.part
        if gain <= 0:
            break
    return step_count
