"""Rebuilds a library's trees on the cells of the axes, walking all trees at once, level by level.

Each new node holds the cells that its path still allows on one axis. A branch that allows none is
dropped. Where a test sends several stretches of cells one way, the subtree there is repeated for
each of these *pieces* (see `splits.py`).

An *axis* is a feature with the *cells* into which the thresholds cut it. A test's two *sides* are
what it sends left and right.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from contrastive import InputError
from contrastive_trees.arrays import Array, distinct_rows, offsets_of, spread
from contrastive_trees.ensemble.grid import Grid
from contrastive_trees.ensemble.trees import NODE, Masks, Trees
from contrastive_trees.translation.nodes import Nodes

_MOST_EXTRA_NODES = 5_000_000
"""A model is refused if repeated subtrees would add more nodes than this."""


class Walk(NamedTuple):
    """The rebuilt `trees`, and how their leaves relate to the library's `nodes`."""

    trees: Trees
    nodes: Nodes
    origins: Array
    """For each leaf, its node among the library's."""
    sides: Array
    """For each leaf, the last node above it on each axis that its path tests, padded with −1."""


class _Level(NamedTuple):
    """The rebuilt nodes at one depth of all trees."""

    parents: Array
    """For each node, the place of its parent in the level above. They are sorted."""
    origins: Array
    """For each node, its number among the library's."""
    records: Array
    """The nodes themselves, of the dtype `NODE`."""


def walk(nodes: Nodes, grid: Grid, pieces: Array, masks: Masks) -> Walk:
    """Returns the trees on the cells, or raises InputError if they would grow too large.

    `pieces` has the pieces of all tests as nodes. Their `leaf` is their side, by which they are
    sorted.
    """
    counts = np.bincount(pieces["leaf"], minlength=2 * len(nodes.tests.column))
    firsts, origins = offsets_of(counts), nodes.roots
    root = (0, 0, grid.ordered[0], masks.place(grid.everything[0] >> grid.ordered[0]), 1, -1)
    # A root allows every cell of the first axis.
    built = np.full(len(origins), np.array(root, NODE))
    levels, paths = [_Level(np.zeros_like(origins), origins, built)], np.full((len(built), 1), -1)
    leaf_paths = []
    # A path has, for each axis that it has tested, its latest node there as a place in `built`.
    while True:
        is_leaf = nodes.is_leaf[origins]
        leaf_paths.append(paths[is_leaf])
        inner = np.flatnonzero(~is_leaf)
        if not len(inner):
            return _in_preorder(nodes, grid, masks, levels, leaf_paths)
        sides = (2 * nodes.test[origins[inner]][:, None] + (0, 1)).ravel()
        if len(built) + counts[sides].sum() > len(nodes.is_leaf) + _MOST_EXTRA_NODES:
            raise InputError(
                f"the model's leaves fall into over {_MOST_EXTRA_NODES:,} pieces, because its "
                "trees test one-hot bins or a marker amid the numbers of many columns; "
                "use ordinal bins, NaN for missing values, or shallower trees"
            )
        # Each inner node gets a child for each piece of its test's two sides.
        side_of, place = spread(counts[sides])
        records, parents = pieces[firsts[sides[side_of]] + place], inner[side_of // 2]
        origins, paths = nodes.children[origins[inner]].ravel()[side_of], paths[parents]
        if (paths[:, -1] >= 0).any():
            paths = np.pad(paths, ((0, 0), (0, 1)), constant_values=-1)
        # A node replaces the path's earlier one on its axis, or takes the first free place.
        place = ((built["axis"][paths] == records["axis"][:, None]) | (paths < 0)).argmax(axis=1)
        earlier = paths[np.arange(len(paths)), place]
        records[earlier >= 0] = _intersection(
            built[earlier[earlier >= 0]], records[earlier >= 0], grid, masks
        )
        # A child that is left with no cell cannot be reached.
        kept = np.flatnonzero((records["start"] < records["end"]) | (records["mask"] > 0))
        origins, paths = origins[kept], paths[kept]
        paths[np.arange(len(kept)), place[kept]] = len(built) + np.arange(len(kept))
        levels.append(_Level(parents[kept], origins, records[kept]))
        built = np.concatenate([built, records[kept]])


def _intersection(earlier: Array, later: Array, grid: Grid, masks: Masks) -> Array:
    """Narrows the `later` nodes to the cells that the `earlier` ones have too, and returns them."""
    start, end = (
        np.maximum(earlier["start"], later["start"]),
        np.minimum(earlier["end"], later["end"]),
    )
    first = grid.offsets[later["axis"]]
    later["start"], later["end"] = np.where(start < end, [start, end], first)
    pairs, which = distinct_rows(np.column_stack([earlier["mask"], later["mask"]]))
    bits = masks.at(pairs.ravel().tolist())
    common = [masks.place(one & other) for one, other in zip(bits[::2], bits[1::2], strict=True)]
    later["mask"] = np.array(common)[which]
    return later


def _in_preorder(
    nodes: Nodes, grid: Grid, masks: Masks, levels: list[_Level], leaf_paths: list[Array]
) -> Walk:
    """Returns the walk with its nodes laid out in preorder, as `Trees` needs them.

    It sums the sizes of subtrees from the bottom up, and then places the nodes from the top down.
    """
    for level, above in pairwise(reversed(levels)):
        below = np.bincount(level.parents, level.records["size"], len(above.parents))
        above.records["size"] += below.astype(np.int32)
    places = [offsets_of(levels[0].records["size"])[:-1]]
    for parents, _, records in levels[1:]:
        before = offsets_of(records["size"])
        places.append(places[-1][parents] + 1 + before[:-1] - before[parents.searchsorted(parents)])
    place, origins = np.concatenate(places), np.concatenate([level.origins for level in levels])
    order, is_leaf = np.argsort(place), nodes.is_leaf[origins]
    records = np.concatenate([level.records for level in levels])[order]
    records["leaf"] = np.where(is_leaf[order], is_leaf[order].cumsum() - 1, -1)
    width, leaves = leaf_paths[-1].shape[1], np.argsort(place[is_leaf])
    paths = [
        np.pad(path, ((0, 0), (0, width - path.shape[1])), constant_values=-1)
        for path in leaf_paths
    ]
    trees = Trees(grid, records, masks.words(), places[0], len(levels), len(leaves))
    # The appended -1 keeps the padding of the paths as it is.
    sides = np.append(place, -1)[np.concatenate(paths)[leaves]]
    return Walk(trees, nodes, origins[is_leaf][leaves], sides)
