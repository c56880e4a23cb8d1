"""A model and a search as the flat arrays that the kernels take.

Cells are numbered through all axes. A box is a row for each axis: its first ordered cell, the one
after its last, and then its loose cells as bits.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from contrastive_trees.cells.ensemble import Ensemble, flags_of
from contrastive_trees.cells.outcomes import LINEAR, Goal
from contrastive_trees.cells.space import Sides
from contrastive_trees.models.family import Array

AXIS, START, END, MASK = range(4)
"""The columns of `Table.sets`."""
LEAF = AXIS
"""What stands in that column in `Uses.sets`."""
LOW, HIGH, WORDS = range(3)
"""The columns of a box."""
WORD_BITS = 32
DONE, PAUSED, FULL, SURE, TIED = range(5)
"""Why a search returns: it is over, has worked for a while, needs room, or has a point."""
TOP, WORK, NODES, LIMIT, MOST = range(5)
"""The fields of `Stack.state`."""
UNLIMITED = 2**62


class Table(NamedTuple):
    first: Array
    """Where each leaf's entries begin, and at last where they end."""
    entries: Array
    """The sets that a point must be in to reach each leaf."""
    sets: Array
    masks: Array
    """The loose cells of sets. Row 0 has none."""
    tree: Array
    is_exact: Array
    offset: Array
    """The first cell of each axis, and at last the number of cells."""
    first_loose: Array


class Uses(NamedTuple):
    """The entries of a table, by axis."""

    first: Array
    sets: Array


class Stack(NamedTuple):
    """All that a search needs to go on where it paused."""

    boxes: Array
    lists: Array
    """For each box, the stretch of `pool` that holds its parent's leaves."""
    pool: Array
    needs: Array
    """Beside `pool`: on how many axes the point lies outside that leaf."""
    up: Array
    """For each cell, the first permitted one from there upwards."""
    down: Array
    point: Array
    state: Array
    heat: Array
    """For each axis, how promising it has lately been."""
    wanted: Array
    """For the current node's leaves in turn, the sets that the point is not in."""


def table_of(ensemble: Ensemble) -> Table:
    first, entries, tree = ensemble.leaf_lists
    words = -(-ensemble.loose_masks.shape[1] // WORD_BITS)
    masks = _words(np.vstack([np.zeros_like(ensemble.loose_masks[0]), ensemble.loose_masks]), words)
    mask = np.where(masks.sum(axis=1)[ensemble.set_mask + 1], ensemble.set_mask + 1, 0)
    sets = np.column_stack([ensemble.set_axis, ensemble.set_first, ensemble.set_stop, mask])
    offset, first_loose = ensemble.offsets, ensemble.first_loose
    is_exact = ensemble.scoring.is_exact
    return Table(first, entries, sets.astype(np.int32), masks, tree, is_exact, offset, first_loose)


def uses_of(table: Table) -> Uses:
    sets = table.sets[table.entries]
    order = np.argsort(sets[:, AXIS], kind="stable")
    first = np.searchsorted(sets[order, AXIS], np.arange(len(table.offset)))
    sets[:, LEAF] = np.repeat(np.arange(len(table.tree)), np.diff(table.first))
    return Uses(first, sets[order])


def avoiding(
    ensemble: Ensemble, table: Table, goal: Goal, forbidden: Sequence[Sides]
) -> tuple[Table, Goal]:
    """With one more margin, which falls short in every forbidden box.

    Each box is a tree. It has a leaf of 0 for each way out of the box, and one of −1 that holds
    everywhere. A point gets the best leaf that it reaches.
    """
    sets: list[tuple[int, int, int, int]] = []
    masks: list[Array] = []
    trees, sizes = [], []
    for tree, sides in enumerate(forbidden, start=int(table.tree[-1]) + 1):
        known = len(sets)
        for index, cells in sides.items():
            axis, offset = ensemble.axes[index], int(table.offset[index])
            outside = axis.everything & ~cells
            runs = [run for run in axis.runs(outside) if run[0] < axis.ordered]
            sets += [(index, offset + first, offset + last + 1, 0) for first, last in runs]
            if loose := outside >> axis.ordered:
                sets.append((index, offset, offset, len(table.masks) + len(masks)))
                masks.append(flags_of(loose, ensemble.loose_masks.shape[1]))
        sizes += [0, *[1] * (len(sets) - known)]
        trees += [tree] * (len(sets) - known + 1)
    more_masks = _words(
        np.reshape(masks, (len(masks), ensemble.loose_masks.shape[1])), table.masks.shape[1]
    )
    wider = table._replace(
        first=_joined(table.first, table.first[-1] + np.cumsum(sizes)),
        entries=_joined(table.entries, len(table.sets) + np.arange(len(sets))),
        sets=_joined(table.sets, np.reshape(sets, (len(sets), 4))),
        masks=_joined(table.masks, more_masks),
        tree=_joined(table.tree, trees),
        is_exact=_joined(table.is_exact, [True] * len(trees)),
    )
    values = np.zeros((len(wider.tree), len(goal.base) + 1))
    values[: len(table.tree), :-1], values[len(table.tree) :, -1] = goal.values, np.array(sizes) - 1
    levels = np.column_stack([goal.levels, [-0.5] * len(goal.levels)])
    base, modes = _joined(goal.base, [0]), _joined(goal.modes, [LINEAR])
    return wider, goal._replace(
        values=values, base=base, levels=np.ascontiguousarray(levels), modes=modes
    )


def stack_for(table: Table, leaf_count: int) -> Stack:
    axes, cells = len(table.first_loose), int(table.offset[-1])
    return Stack(
        np.empty((16, axes, WORDS + table.masks.shape[1]), dtype=np.int64),
        np.empty((16, 2), dtype=np.int64),
        np.empty(4 * leaf_count, dtype=np.int32),
        np.empty(4 * leaf_count, dtype=np.int32),
        np.empty(cells, dtype=np.int32),
        np.empty(cells, dtype=np.int32),
        np.empty(axes, dtype=np.int64),
        np.zeros(5, dtype=np.int64),
        np.zeros(axes),
        np.empty(len(table.entries), dtype=np.int32),
    )


def with_more_room(stack: Stack) -> Stack:
    is_deep = stack.state[TOP] + 2 > len(stack.boxes)
    names = ("boxes", "lists") if is_deep else ("pool", "needs")
    return stack._replace(**{name: np.concatenate([getattr(stack, name)] * 2) for name in names})


def _words(flags: Array, count: int) -> Array:
    padded = np.zeros((len(flags), count * WORD_BITS), dtype=bool)
    padded[:, : flags.shape[1]] = flags
    return np.packbits(padded, axis=1, bitorder="little").view("<u4").astype(np.int64)


def _joined(array: Array, more: object) -> Array:
    return np.concatenate([array, np.asarray(more, dtype=array.dtype)])
