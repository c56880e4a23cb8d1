"""The shapes of some trees over the cells of a grid, apart from the values of their leaves."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from contrastive_trees.arrays import Array, distinct_rows, offsets_of, spread
from contrastive_trees.ensemble.boxes import Box, Cells, Point, Sides
from contrastive_trees.ensemble.grid import WORD_BITS, Grid

NODE = np.dtype([(name, np.int32) for name in ("axis", "start", "end", "mask", "size", "leaf")])
"""A node, with the cells of one axis that lead to it from its parent.

They are the ordered cells from `start` up to `end`, and the unordered ones whose words begin at
`mask`, or none if that is 0. They lie within those of any node above it on the same axis. `size`
counts the nodes of its subtree, and `leaf` is a leaf's number, or else negative.
"""


class Branch(NamedTuple):
    """A node in Python's own types."""

    axis: int
    cells: Cells
    size: int
    leaf: int


@dataclass(frozen=True, eq=False)
class Trees:
    """A node is followed by its subtrees, and a tree by the next. A root takes every point."""

    grid: Grid
    nodes: Array
    masks: Array
    roots: Array
    depth: int
    """No path has more nodes."""
    leaf_count: int

    def __len__(self) -> int:
        return len(self.roots)

    @classmethod
    def of_branches(cls, grid: Grid, branches: Iterable[Branch], depth: int) -> "Trees":
        """Each has one stretch of ordered cells at the most."""
        masks, rows = Masks(grid), []
        for axis, cells, size, leaf in branches:
            first, count = grid.firsts[axis], grid.ordered[axis]
            ordered = cells & (1 << count) - 1
            start = (ordered & -ordered or 1).bit_length() - 1
            mask = masks.place(cells >> count)
            rows.append((axis, first + start, first + ordered.bit_length(), mask, size, leaf))
        nodes = np.array(rows, NODE)
        leaf_count = int(nodes["leaf"].max(initial=-1)) + 1
        return cls(grid, nodes, masks.words(), roots_of(nodes), depth, leaf_count)

    @classmethod
    def joined(cls, parts: Sequence["Trees"]) -> "Trees":
        """The trees of all parts, which share a grid, with their leaves numbered in turn."""
        if len(parts) == 1:
            return parts[0]
        nodes = np.concatenate([part.nodes for part in parts])
        sizes = [len(part.nodes) for part in parts]
        leaves = offsets_of([part.leaf_count for part in parts])
        words = offsets_of([len(part.masks) for part in parts])
        nodes["leaf"] += np.repeat(leaves[:-1], sizes) * (nodes["leaf"] >= 0)
        nodes["mask"] += np.repeat(words[:-1], sizes) * (nodes["mask"] > 0)
        roots = [part.roots + first for part, first in zip(parts, offsets_of(sizes), strict=False)]
        masks, depth = np.concatenate([part.masks for part in parts]), max(x.depth for x in parts)
        return cls(parts[0].grid, nodes, masks, np.concatenate(roots), depth, int(leaves[-1]))

    def moved(self, grid: Grid, axes: Array, firsts: Array) -> "Trees":
        """The same trees on another grid, whose axes have the same unordered cells.

        `axes` has the new place of each axis. `firsts` has for each cell the first of its new ones.
        """
        nodes = self.nodes.copy()
        old, new = self.grid.axes[nodes["axis"]], grid.axes[axes[nodes["axis"]]]
        for edge in ("start", "end"):
            is_inner = nodes[edge] < old["unordered"]
            nodes[edge] = np.where(
                is_inner, firsts.take(nodes[edge], mode="clip"), new["unordered"]
            )
        nodes["axis"] = axes[nodes["axis"]]
        spare = max(int(grid.axes["words"].max()) - len(self.masks), 0)
        return replace(self, grid=grid, nodes=nodes, masks=np.pad(self.masks, (0, spare)))

    def restricted(self, box: Box) -> "Trees":
        """Without the nodes that no point of the box reaches."""
        places = np.arange(len(self.nodes))
        is_out, ends = self._count_in(self.grid.flags(box)) == 0, places + self.nodes["size"]
        is_kept = np.cumsum(is_out - np.bincount(ends[is_out], minlength=len(ends) + 1)[:-1]) == 0
        nodes, before = self.nodes[is_kept], offsets_of(is_kept)
        nodes["size"] = before[ends[is_kept]] - before[places[is_kept]]
        return replace(self, nodes=nodes, roots=before[self.roots])

    def parts(self, trees: Sequence[int] | Array) -> "Trees":
        """Some of the trees alone."""
        sizes = self.nodes["size"][roots := self.roots[trees]]
        owners, places = spread(sizes)
        return replace(self, nodes=self.nodes[roots[owners] + places], roots=offsets_of(sizes)[:-1])

    def leaves(self) -> tuple[Array, Array]:
        """The numbers of the leaves in order, and where those of each tree begin among them."""
        is_leaf = self.nodes["leaf"] >= 0
        return self.nodes["leaf"][is_leaf], offsets_of(is_leaf)[self.roots]

    def leaves_at(self, points: Sequence[Point]) -> Array:
        """For each point, the leaf that it reaches in each tree."""
        cells = np.add(points, self.grid.firsts)
        reached = np.tile(self.roots, len(points))
        walking = np.arange(len(reached))
        while len(walking):
            nodes = self.nodes[reached[walking]]
            is_in = self.has_cells(nodes, cells[walking // len(self), nodes["axis"]])
            steps = np.where(is_in, nodes["leaf"] < 0, nodes["size"])
            reached[walking] += steps
            walking = walking[steps > 0]
        return np.asarray(self.nodes["leaf"][reached].reshape(len(points), len(self)))

    def has_cells(self, nodes: Array, cells: Array) -> Array:
        """For each of some nodes, whether a numbered cell of its axis leads to it."""
        is_in = (nodes["start"] <= cells) & (cells < nodes["end"])
        if len(listed := np.flatnonzero(nodes["mask"])):
            bits = cells[listed] - self.grid.axes["unordered"][nodes["axis"][listed]]
            words = self.masks[nodes["mask"][listed] + bits.clip(0) // WORD_BITS]
            is_in[listed] |= (bits >= 0) & (words >> bits % WORD_BITS & 1 > 0)
        return np.asarray(is_in)

    def paths(self, box: Box | None = None) -> Iterator[tuple[int, int, Sides]]:
        """Each leaf that meets the box: its tree, its number, and the points that reach it."""
        branches, everything = branches_of(self), self.grid.everything
        above: list[tuple[int, Sides]] = []
        tree, at, box = -1, 0, box or everything
        while at < len(branches):
            axis, cells, size, leaf = branches[at]
            if not cells & box[axis]:
                at += size
                continue
            while above and above[-1][0] <= at:
                above.pop()
            tree += not above
            sides = above[-1][1] if above else {}
            sides = sides if cells == everything[axis] else {**sides, axis: cells}
            if leaf >= 0:
                yield tree, leaf, sides
            else:
                above.append((at + size, sides))
            at += 1

    def _count_in(self, flags: Array) -> Array:
        """For each node, how many of the flagged cells lead to it."""
        nodes, axes, before = self.nodes, self.grid.axes, offsets_of(flags)
        counts = before[nodes["end"]] - before[nodes["start"]]
        listed = np.flatnonzero(nodes["mask"])
        sets, which = distinct_rows(np.column_stack([nodes["axis"], nodes["mask"]])[listed])
        owners, bits = spread((axes["stop"] - axes["unordered"])[sets[:, 0]])
        has_bit = self.masks[sets[owners, 1] + bits // WORD_BITS] >> bits % WORD_BITS & 1
        is_in = has_bit & flags[axes["unordered"][sets[owners, 0]] + bits]
        counts[listed] += np.bincount(owners, is_in, len(sets)).astype(int)[which]
        return np.asarray(counts)


class Masks:
    """Collects the words of sets of unordered cells, each set once."""

    def __init__(self, grid: Grid) -> None:
        self._width = max(int(grid.axes["words"].max()), 1)
        self._places = {0: 0}

    def place(self, unordered: int) -> int:
        return self._places.setdefault(unordered, len(self._places) * self._width)

    def at(self, places: Iterable[int]) -> list[int]:
        """The sets that have these places."""
        sets = list(self._places)
        return [sets[place // self._width] for place in places]

    def words(self) -> Array:
        size = self._width * WORD_BITS // 8
        content = b"".join(unordered.to_bytes(size, "little") for unordered in self._places)
        return np.frombuffer(content, "<u4").astype(np.int64)


def roots_of(nodes: Array) -> Array:
    ends = np.maximum.accumulate(np.arange(len(nodes)) + nodes["size"])
    return np.flatnonzero(np.append(0, ends)[:-1] == np.arange(len(nodes)))


_branches: WeakKeyDictionary[Trees, list[Branch]] = WeakKeyDictionary()


def branches_of(trees: Trees) -> list[Branch]:
    """The nodes for a search in plain Python. They are kept for as long as the trees are."""
    if (branches := _branches.get(trees)) is None:
        grid, content = trees.grid, trees.masks.astype("<u4").tobytes()
        words, branches = grid.axes["words"].tolist(), []
        for axis, start, end, mask, size, leaf in trees.nodes.tolist():
            unordered = int.from_bytes(content[4 * mask : 4 * (mask + words[axis])], "little")
            ordered = (1 << end - start) - 1 << start - grid.firsts[axis]
            branches.append(Branch(axis, ordered | unordered << grid.ordered[axis], size, leaf))
        _branches[trees] = branches
    return branches


def way_of(trees: Trees, root: int, point: Point) -> list[Branch]:
    """The nodes of one tree that a point passes, down to its leaf."""
    branches, at = branches_of(trees), root
    way = [branches[at]]
    while way[-1].leaf < 0:
        at += 1
        while not branches[at].cells >> point[branches[at].axis] & 1:
            at += branches[at].size
        way.append(branches[at])
    return way
