"""A table of points as a balanced tree."""

from collections.abc import Sequence

import numpy as np

from contrastive_trees.arrays import Array
from contrastive_trees.readers.family import Tree


def tree_of(
    table: Array, columns: Sequence[int], thresholds: Sequence[Array], is_reached: Array | None
) -> Tree:
    """`table` has a dimension for each column, and a last one for the sums.

    A column's thresholds lie between its bins, and a missing value is in the first. Neighbours with
    the same points share a leaf. Without `is_reached`, no bin is known to hold a training row.
    """
    shape = table.shape[:-1]
    is_first = np.ones(shape, dtype=bool)
    for axis in range(len(shape)):
        later = tuple(range(axis + 1, table.ndim))
        is_new = np.diff(table, axis=axis, prepend=np.inf) != 0
        is_first &= np.logical_or.reduce(is_new, later, keepdims=True)[..., 0]
    places = np.flatnonzero(is_first)
    bins = np.array(np.unravel_index(places, shape))
    strides = np.cumprod([1, *shape[:0:-1]])[::-1]
    # A node is a stretch of the leaves, cut in the first column in which they differ.
    levels, first, last = [], np.array([0]), np.array([len(places) - 1])
    while len(first):
        depth = (bins[:, first] != bins[:, last]).argmax(axis=0)
        middle, stride = places[(first + last) // 2], strides[depth]
        start = np.maximum(middle // stride, places[first] // stride + 1) * stride
        cut, is_inner = np.minimum(places.searchsorted(start), last), first < last
        levels.append((first, is_inner, depth, bins[depth, cut]))
        first, last = (
            np.column_stack(x)[is_inner].ravel() for x in ((first, cut), (cut - 1, last))
        )
    first, is_inner, depth, cut = map(np.concatenate, zip(*levels, strict=True))
    left = np.where(is_inner, 2 * is_inner.cumsum() - 1, -1)
    before = np.cumsum([0, *map(len, thresholds)])[depth] + cut - 1
    return Tree(
        left,
        np.where(is_inner, left + 1, -1),
        np.array(columns)[depth],
        np.concatenate([*thresholds, [0]])[before],
        np.ones(len(left), dtype=bool),
        table.reshape(-1, table.shape[-1])[places[first]],
        is_reached=(np.zeros(shape, bool) if is_reached is None else is_reached).flat[
            places[first]
        ],
    )
