"""Turns a scorecard's table of points, indexed by the bins of its columns, into a balanced tree.

The table's cells are numbered in row-major order, and a run of cells with the same points is one
leaf. A node of the tree is a range of consecutive leaves.
"""

import math
from collections.abc import Sequence

import numpy as np

from contrastive_trees.arrays import Array
from contrastive_trees.readers.family import Tree


def lookup_tree(
    table: Array, columns: Sequence[int], thresholds: Sequence[Array], is_reached: Array | None
) -> Tree:
    """Returns a tree that looks up `table`, which has a dimension for each column, then the sums.

    A column's thresholds lie between its bins, and a missing value is in the first. Neighbours with
    the same points share a leaf. `is_reached` says for each cell of the table whether a training
    row lies in it. With None, none is known to.
    """
    shape = table.shape[:-1]
    first_cells = _first_cells_of_leaves(table)
    first_leaf, is_inner, axis, right_bin = _balanced_nodes(first_cells, shape)
    # In level order, the children of the n-th inner node are the nodes 2n − 1 and 2n.
    left = np.where(is_inner, 2 * is_inner.cumsum() - 1, -1)
    thresholds_before_axis = np.cumsum([0, *map(len, thresholds)])
    threshold_index = thresholds_before_axis[axis] + right_bin - 1
    cells = first_cells[first_leaf]
    if is_reached is None:
        is_reached = np.zeros(shape, bool)
    return Tree(
        left=left,
        right=np.where(is_inner, left + 1, -1),
        column=np.array(columns)[axis],
        threshold=np.concatenate([*thresholds, [0]])[threshold_index],  # A leaf may index the 0.
        missing_left=np.ones(len(left), dtype=bool),
        values=table.reshape(-1, table.shape[-1])[cells],
        is_reached=is_reached.flat[cells],
    )


def _first_cells_of_leaves(table: Array) -> Array:
    """Returns the numbers of the cells that, along every axis, differ from the bin before."""
    starts_leaf = np.ones(table.shape[:-1], dtype=bool)
    for axis in range(table.ndim - 1):
        later_axes = tuple(range(axis + 1, table.ndim))
        differs = np.diff(table, axis=axis, prepend=np.inf) != 0
        starts_leaf &= differs.any(axis=later_axes, keepdims=True)[..., 0]
    return np.flatnonzero(starts_leaf)


def _balanced_nodes(first_cells: Array, shape: tuple[int, ...]) -> list[Array]:
    """Returns four arrays over the nodes of a balanced tree on these leaves, in level order.

    They hold each node's first leaf, whether it is split, the axis of that split, and the first bin
    that goes right. A node is split near its middle, on the first axis on which its leaves differ.
    """
    bins = np.array(np.unravel_index(first_cells, shape))  # By axis, then by leaf.
    cells_per_bin = np.array([math.prod(shape[axis + 1 :]) for axis in range(len(shape))])
    levels = []
    first, last = np.array([0]), np.array([len(first_cells) - 1])  # Of each node on this level.
    while len(first):
        is_inner = first < last
        axis = (bins[:, first] != bins[:, last]).argmax(axis=0)
        stride = cells_per_bin[axis]
        # The right child starts with the bin of the middle leaf, unless that is the first bin.
        middle_bin_start = first_cells[(first + last) // 2] // stride * stride
        second_bin_start = (first_cells[first] // stride + 1) * stride
        right_start = np.maximum(middle_bin_start, second_bin_start)
        first_right = np.minimum(first_cells.searchsorted(right_start), last)
        levels.append((first, is_inner, axis, bins[axis, first_right]))
        first = np.column_stack([first, first_right])[is_inner].ravel()
        last = np.column_stack([first_right - 1, last])[is_inner].ravel()
    return [np.concatenate(arrays) for arrays in zip(*levels, strict=True)]
