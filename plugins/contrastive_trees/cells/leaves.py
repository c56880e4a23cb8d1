"""Walks all trees at once, a level at a time, and collects the cells on the way to each leaf."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from contrastive import InputError
from contrastive_trees.cells.space import Axis, Cells
from contrastive_trees.models.family import Array, Tree

_MOST_EXTRA_BOXES = 5_000_000


class CellSet(NamedTuple):
    """The ordered cells from `start` up to, but not including, `end`, and some loose ones."""

    axis: int
    start: int
    end: int
    loose: int

    def cells(self, axis: Axis) -> Cells:
        return (1 << self.end) - (1 << self.start) | self.loose << axis.ordered


@dataclass(frozen=True)
class Tests:
    """The distinct tests of the trees in parallel arrays, by column and then by threshold."""

    column: Array
    threshold: Array
    missing_left: Array
    listed: Array
    """An index into `lists`, whose first is None."""
    lists: list[frozenset[int] | None]

    def __getitem__(self, part: slice) -> "Tests":
        arrays = (self.column, self.threshold, self.missing_left, self.listed)
        column, threshold, missing_left, listed = (each[part] for each in arrays)
        return Tests(column, threshold, missing_left, listed, self.lists)


class Splits(NamedTuple):
    """The pieces of an axis that each test `n` sends left, to side `2n`, and right, to `2n + 1`."""

    side: Array
    """Of each piece, in order."""
    pieces: Array
    """Rows of axis, start, end, and the number of a mask."""
    masks: "Masks"


class Leaves(NamedTuple):
    """In the order of the trees. A leaf that is not a single box stands once for each piece."""

    node: Array
    tree: Array
    values: Array
    set_numbers: Array
    """For each leaf, the sets that a row must be in, padded with 0."""
    sets: Array
    """Rows of axis, start, end, and an index into `loose`. Row 0 stands for no condition."""
    loose: list[int]


class Nodes:
    """The nodes of all trees, in one numbering."""

    def __init__(self, trees: Sequence[Tree]) -> None:
        sizes = [len(tree.left) for tree in trees]
        self.roots = np.cumsum([0, *sizes[:-1]])
        self.tree = np.repeat(np.arange(len(trees)), sizes)
        left, right, column, threshold, missing_left, self.values = (
            np.concatenate([getattr(tree, name) for tree in trees])
            for name in ("left", "right", "column", "threshold", "missing_left", "values")
        )
        self.is_leaf = left < 0
        self.is_reached = np.concatenate(
            [np.ones(len(t.left), bool) if t.is_reached is None else t.is_reached for t in trees]
        )
        self.children = np.column_stack([left, right]) + self.roots[self.tree][:, None]
        lists: dict[frozenset[int] | None, int] = {None: 0}
        listed = np.zeros(len(left))
        for root, tree in zip(self.roots.tolist(), trees, strict=True):
            for node, members in tree.listed.items():
                listed[root + node] = lists.setdefault(members, len(lists))
        threshold = np.where(listed > 0, 0, threshold)
        inner = np.column_stack([column, threshold, missing_left, listed])[~self.is_leaf]
        distinct, numbers = distinct_rows(inner)
        self.test = np.zeros(len(left), dtype=int)
        self.test[~self.is_leaf] = numbers
        column, threshold, missing_left, listed = distinct.T.copy()
        self.tests = Tests(
            column.astype(int), threshold, missing_left > 0, listed.astype(int), list(lists)
        )

    def by_input(self) -> dict[int, slice]:
        """Where the tests of each input are, if it has any."""
        columns, starts = np.unique(self.tests.column, return_index=True)
        parts = pairwise([*starts.tolist(), len(self.tests.column)])
        return {c: slice(*part) for c, part in zip(columns.tolist(), parts, strict=True)}


def boxes_of(nodes: Nodes, splits: Splits) -> Leaves:
    pieces, masks = splits.pieces, splits.masks
    counts = np.bincount(splits.side, minlength=2 * len(nodes.tests.column))
    firsts = np.cumsum(counts) - counts
    sets = np.array([[-1, 0, np.iinfo(np.int32).max, masks.number(-1)]])
    node, paths, reached = nodes.roots, np.zeros((len(nodes.roots), 1), dtype=np.int32), []
    room = len(nodes.is_leaf) + _MOST_EXTRA_BOXES
    while True:
        is_leaf = nodes.is_leaf[node]
        reached.append((node[is_leaf], paths[is_leaf]))
        if not len(node := node[~is_leaf]):
            break
        side = (2 * nodes.test[node][:, None] + (0, 1)).ravel()
        if (room := room - counts[side].sum()) < 0:
            raise InputError(
                f"the model's leaves fall into over {_MOST_EXTRA_BOXES:,} pieces, because its "
                "trees test one-hot bins or a marker amid the numbers of many columns; "
                "use ordinal bins, NaN for missing values, or shallower trees"
            )
        way = np.repeat(np.arange(len(side)), counts[side])
        piece = pieces[firsts[side][way] + np.arange(len(way)) - np.searchsorted(way, way)]
        node, paths = nodes.children[node].ravel()[way], paths[~is_leaf][way // 2]
        if paths[:, -1].any():
            paths = np.pad(paths, ((0, 0), (0, 1)))
        # A set replaces the path's earlier one on its axis, or takes the first free place.
        place = ((sets[paths, 0] == piece[:, :1]) | (paths == 0)).argmax(axis=1)
        met = _met(sets[paths[np.arange(len(way)), place]], piece, masks)
        paths[np.arange(len(way)), place] = np.arange(len(sets), len(sets) + len(way))
        sets = np.concatenate([sets, met])
        is_possible = (met[:, 1] < met[:, 2]) | (met[:, 3] != masks.number(0))
        node, paths = node[is_possible], paths[is_possible]
    return _gathered(nodes, reached, sets, masks.listed)


def _met(earlier: Array, pieces: Array, masks: "Masks") -> Array:
    start, end = np.maximum(earlier[:, 1], pieces[:, 1]), np.minimum(earlier[:, 2], pieces[:, 2])
    pairs, which = distinct_rows(np.column_stack([earlier[:, 3], pieces[:, 3]]))
    loose = np.array([masks.number(masks.listed[a] & masks.listed[b]) for a, b in pairs.tolist()])
    is_open = start < end
    return np.column_stack([pieces[:, 0], start * is_open, end * is_open, loose[which]])


def _gathered(
    nodes: Nodes, reached: list[tuple[Array, Array]], sets: Array, loose: list[int]
) -> Leaves:
    width = max(paths.shape[1] for _, paths in reached)
    node = np.concatenate([node for node, _ in reached])
    order = np.argsort(node, kind="stable")
    paths = np.concatenate([np.pad(p, ((0, 0), (0, width - p.shape[1]))) for _, p in reached])[
        order
    ]
    is_used = np.zeros(len(sets), dtype=bool)
    is_used[paths] = is_used[0] = True
    distinct, which = distinct_rows(sets[is_used])
    numbers = np.zeros(len(sets), dtype=np.int32)
    numbers[is_used] = which
    node = node[order]
    paths = paths[:, : max(1, paths.any(axis=0).sum())]
    return Leaves(node, nodes.tree[node], nodes.values[node], numbers[paths], distinct, loose)


def distinct_rows(rows: Array) -> tuple[Array, Array]:
    """As `np.unique(axis=0, return_inverse=True)`, which is ten times slower."""
    order = np.lexsort(rows.T[::-1])
    is_new = np.ones(len(rows), dtype=bool)
    is_new[1:] = (rows[order[1:]] != rows[order[:-1]]).any(axis=1)
    which = np.empty(len(rows), dtype=int)
    which[order] = np.cumsum(is_new) - 1
    return rows[order[is_new]], which


def mask_of(flags: Array) -> int:
    return int.from_bytes(np.packbits(flags, bitorder="little").tobytes(), "little")


class Masks:
    """Numbers for sets of loose cells, which may be too wide for an array."""

    def __init__(self) -> None:
        self.listed: list[int] = []
        self._numbers: dict[int, int] = {}

    def number(self, mask: int) -> int:
        if mask not in self._numbers:
            self._numbers[mask] = len(self.listed)
            self.listed.append(mask)
        return self._numbers[mask]
