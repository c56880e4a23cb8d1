"""Puts a library's trees on the cells, by walking all of them at once, a level at a time."""

from typing import NamedTuple

import numpy as np

from contrastive import InputError
from contrastive_trees.arrays import Array, distinct_rows, offsets_of, spread
from contrastive_trees.ensemble.grid import Grid
from contrastive_trees.ensemble.trees import NODE, Masks, Trees
from contrastive_trees.translation.nodes import Nodes

_MOST_EXTRA_NODES = 5_000_000


class Walk(NamedTuple):
    """Where a test sends several stretches one way, the subtree there stands once for each."""

    trees: Trees
    nodes: Nodes
    origins: Array
    """For each leaf, its node among the library's."""
    sides: Array
    """For each leaf, the last node above it on each axis that its path tests, padded with −1."""


class _Level(NamedTuple):
    parents: Array
    """In order. They are places in the level above."""
    origins: Array
    records: Array


def walk(nodes: Nodes, grid: Grid, pieces: Array, masks: Masks) -> Walk:
    """`pieces` are nodes, in the order of their `leaf`: the side of a test that they are on."""
    counts = np.bincount(pieces["leaf"], minlength=2 * len(nodes.tests.column))
    firsts, origins = offsets_of(counts), nodes.roots
    root = (0, 0, grid.ordered[0], masks.place(grid.everything[0] >> grid.ordered[0]), 1, -1)
    met = np.full(len(origins), np.array(root, NODE))
    levels, paths = [_Level(np.zeros_like(origins), origins, met)], np.full((len(met), 1), -1)
    reached = []
    while True:
        is_leaf = nodes.is_leaf[origins]
        reached.append(paths[is_leaf])
        if not len(inner := np.flatnonzero(~is_leaf)):
            return _in_preorder(nodes, grid, masks, levels, reached)
        sides = (2 * nodes.test[origins[inner]][:, None] + (0, 1)).ravel()
        if len(met) + counts[sides].sum() > len(nodes.is_leaf) + _MOST_EXTRA_NODES:
            raise InputError(
                f"the model's leaves fall into over {_MOST_EXTRA_NODES:,} pieces, because its "
                "trees test one-hot bins or a marker amid the numbers of many columns; "
                "use ordinal bins, NaN for missing values, or shallower trees"
            )
        way, place = spread(counts[sides])
        records, parents = pieces[firsts[sides[way]] + place], inner[way // 2]
        origins, paths = nodes.children[origins[inner]].ravel()[way], paths[parents]
        if (paths[:, -1] >= 0).any():
            paths = np.pad(paths, ((0, 0), (0, 1)), constant_values=-1)
        # A node replaces the path's earlier one on its axis, or takes the first free place.
        place = ((met["axis"][paths] == records["axis"][:, None]) | (paths < 0)).argmax(axis=1)
        earlier = paths[np.arange(len(paths)), place]
        records[earlier >= 0] = _met(met[earlier[earlier >= 0]], records[earlier >= 0], grid, masks)
        kept = np.flatnonzero((records["start"] < records["end"]) | (records["mask"] > 0))
        origins, paths = origins[kept], paths[kept]
        paths[np.arange(len(kept)), place[kept]] = len(met) + np.arange(len(kept))
        levels.append(_Level(parents[kept], origins, records[kept]))
        met = np.concatenate([met, records[kept]])


def _met(earlier: Array, later: Array, grid: Grid, masks: Masks) -> Array:
    """The cells that both nodes have."""
    start, end = (
        np.maximum(earlier["start"], later["start"]),
        np.minimum(earlier["end"], later["end"]),
    )
    first = grid.offsets[later["axis"]]
    later["start"], later["end"] = np.where(start < end, [start, end], first)
    pairs, which = distinct_rows(np.column_stack([earlier["mask"], later["mask"]]))
    sets = masks.at(pairs.ravel().tolist())
    later["mask"] = np.array(list(map(masks.place, map(int.__and__, sets[::2], sets[1::2]))))[which]
    return later


def _in_preorder(
    nodes: Nodes, grid: Grid, masks: Masks, levels: list[_Level], reached: list[Array]
) -> Walk:
    for above, level in zip(levels[-2::-1], levels[::-1], strict=False):
        below = np.bincount(level.parents, level.records["size"], len(above.parents))
        above.records["size"] += below.astype(np.int32)
    places = [offsets_of(levels[0].records["size"])[:-1]]
    for parents, _, records in levels[1:]:
        before = offsets_of(records["size"])
        places.append(places[-1][parents] + 1 + before[:-1] - before[parents.searchsorted(parents)])
    place, origins = np.concatenate(places), np.concatenate([each.origins for each in levels])
    order, is_leaf = np.argsort(place), nodes.is_leaf[origins]
    records = np.concatenate([each.records for each in levels])[order]
    records["leaf"] = np.where(is_leaf[order], is_leaf[order].cumsum() - 1, -1)
    width, leaves = reached[-1].shape[1], np.argsort(place[is_leaf])
    paths = [np.pad(x, ((0, 0), (0, width - x.shape[1])), constant_values=-1) for x in reached]
    trees = Trees(grid, records, masks.words(), places[0], len(levels), len(leaves))
    return Walk(
        trees, nodes, origins[is_leaf][leaves], np.append(place, -1)[np.concatenate(paths)[leaves]]
    )
