"""Turns a scorecard's table of points, indexed by the bins of its columns, into a balanced tree."""

from collections.abc import Sequence

import numpy as np

from contrastive_trees.arrays import Array
from contrastive_trees.readers.family import Tree


def tree_of(
    table: Array, columns: Sequence[int], thresholds: Sequence[Array], is_reached: Array | None
) -> Tree:
    """Returns a tree that looks up `table`, which has a dimension for each column, then the sums.

    A column's thresholds lie between its bins, and a missing value is in the first. Neighbours with
    the same points share a leaf. Without `is_reached`, no bin is known to hold a training row.
    """
    shape = table.shape[:-1]
    # In row-major order, a cell starts a leaf if its points differ from those before it.
    starts_leaf = np.ones(shape, dtype=bool)
    for axis in range(len(shape)):
        later = tuple(range(axis + 1, table.ndim))
        is_new = np.diff(table, axis=axis, prepend=np.inf) != 0
        starts_leaf &= np.logical_or.reduce(is_new, later, keepdims=True)[..., 0]
    leaf_starts = np.flatnonzero(starts_leaf)
    bins = np.array(np.unravel_index(leaf_starts, shape))
    strides = np.cumprod([1, *shape[:0:-1]])[::-1]
    # A node is the range of leaves from `first` to `last`, split near its middle in the first
    # column in which they differ. All nodes of one level are made at once.
    levels, first, last = [], np.array([0]), np.array([len(leaf_starts) - 1])
    while len(first):
        depth = (bins[:, first] != bins[:, last]).argmax(axis=0)
        middle, stride = leaf_starts[(first + last) // 2], strides[depth]
        start = np.maximum(middle // stride, leaf_starts[first] // stride + 1) * stride
        cut, is_inner = np.minimum(leaf_starts.searchsorted(start), last), first < last
        levels.append((first, is_inner, depth, bins[depth, cut]))
        first, last = (
            np.column_stack(ends)[is_inner].ravel() for ends in ((first, cut), (cut - 1, last))
        )
    first, is_inner, depth, cut = map(np.concatenate, zip(*levels, strict=True))
    left = np.where(is_inner, 2 * is_inner.cumsum() - 1, -1)
    threshold_index = np.cumsum([0, *map(len, thresholds)])[depth] + cut - 1
    if is_reached is None:
        is_reached = np.zeros(shape, bool)
    return Tree(
        left,
        np.where(is_inner, left + 1, -1),
        np.array(columns)[depth],
        np.concatenate([*thresholds, [0]])[threshold_index],
        np.ones(len(left), dtype=bool),
        table.reshape(-1, table.shape[-1])[leaf_starts[first]],
        is_reached=is_reached.flat[leaf_starts[first]],
    )
