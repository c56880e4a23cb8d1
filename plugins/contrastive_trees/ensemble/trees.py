"""The shapes of some trees over the cells of a grid, apart from the values of their leaves.

A node holds the test that leads *to* it, so a parent may have any number of children.

A *cell* is an interval or a category that the model tells apart, and an *axis* is a feature with
its cells. A *point* has one cell of each axis, and a *box* has a set of cells of each. The `Grid`
numbers the cells of all features in one sequence.
"""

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
    """A NODE in Python's own types, with its cells as a bit mask of its axis."""

    axis: int
    cells: Cells
    size: int
    leaf: int


@dataclass(frozen=True, eq=False)
class Trees:
    """Trees as one array of nodes. A node is followed by its subtrees, and a tree by the next.

    Every point passes the test of a root.
    """

    grid: Grid
    nodes: Array
    """A NODE for each node."""
    masks: Array
    """The words of the nodes' unordered cells."""
    roots: Array
    """Where each tree begins among the nodes."""
    depth: int
    """No path has more nodes."""
    leaf_count: int
    """Leaves are numbered from 0 up to this, though some may have been cut away."""

    def __len__(self) -> int:
        return len(self.roots)

    @classmethod
    def of_branches(cls, grid: Grid, branches: Iterable[Branch], depth: int) -> "Trees":
        """Returns the trees with these nodes. Each has one stretch of ordered cells at most."""
        masks, rows = Masks(grid), []
        for axis, cells, size, leaf in branches:
            first, count = grid.firsts[axis], grid.ordered[axis]
            ordered = cells & ((1 << count) - 1)
            start = (ordered & -ordered or 1).bit_length() - 1
            mask = masks.place(cells >> count)
            rows.append((axis, first + start, first + ordered.bit_length(), mask, size, leaf))
        nodes = np.array(rows, NODE)
        leaf_count = int(nodes["leaf"].max(initial=-1)) + 1
        return cls(grid, nodes, masks.words(), roots_of(nodes), depth, leaf_count)

    @classmethod
    def joined(cls, parts: Sequence["Trees"]) -> "Trees":
        """Returns the trees of all parts, which share a grid, with their leaves renumbered."""
        if len(parts) == 1:
            return parts[0]
        nodes = np.concatenate([part.nodes for part in parts])
        sizes = [len(part.nodes) for part in parts]
        leaves = offsets_of([part.leaf_count for part in parts])
        words = offsets_of([len(part.masks) for part in parts])
        nodes["leaf"] += np.where(nodes["leaf"] >= 0, np.repeat(leaves[:-1], sizes), 0)
        nodes["mask"] += np.where(nodes["mask"] > 0, np.repeat(words[:-1], sizes), 0)
        roots = [part.roots + first for part, first in zip(parts, offsets_of(sizes), strict=False)]
        masks = np.concatenate([part.masks for part in parts])
        depth = max(part.depth for part in parts)
        return cls(parts[0].grid, nodes, masks, np.concatenate(roots), depth, int(leaves[-1]))

    def moved(self, grid: Grid, axes: Array, firsts: Array) -> "Trees":
        """Returns the same trees on another grid, whose axes have the same unordered cells.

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
        """Returns the trees without the nodes that no point of the box reaches."""
        places = np.arange(len(self.nodes))
        ends = places + self.nodes["size"]
        is_missed = self._count_in(self.grid.flags(box)) == 0
        # A node is kept if every missed subtree that has begun by then has also ended.
        ending_here = np.bincount(ends[is_missed], minlength=len(ends) + 1)[:-1]
        is_kept = np.cumsum(is_missed - ending_here) == 0
        nodes, before = self.nodes[is_kept], offsets_of(is_kept)
        nodes["size"] = before[ends[is_kept]] - before[places[is_kept]]
        return replace(self, nodes=nodes, roots=before[self.roots])

    def parts(self, trees: Sequence[int] | Array) -> "Trees":
        """Returns only the trees with these numbers. Their leaves keep their numbers."""
        roots = self.roots[trees]
        sizes = self.nodes["size"][roots]
        owners, places = spread(sizes)
        return replace(self, nodes=self.nodes[roots[owners] + places], roots=offsets_of(sizes)[:-1])

    def leaves(self) -> tuple[Array, Array]:
        """Returns the numbers of the leaves in order, and where each tree begins among them."""
        is_leaf = self.nodes["leaf"] >= 0
        return self.nodes["leaf"][is_leaf], offsets_of(is_leaf)[self.roots]

    def leaves_at(self, points: Sequence[Point]) -> Array:
        """Returns for each point the leaf that it reaches in each tree."""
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
        """Returns for each of some nodes whether a numbered cell of its axis leads to it."""
        is_in = (nodes["start"] <= cells) & (cells < nodes["end"])
        listed = np.flatnonzero(nodes["mask"])
        if len(listed):
            bits = cells[listed] - self.grid.axes["unordered"][nodes["axis"][listed]]
            words = self.masks[nodes["mask"][listed] + bits.clip(0) // WORD_BITS]
            is_in[listed] |= (bits >= 0) & ((words >> (bits % WORD_BITS)) & 1 > 0)
        return np.asarray(is_in)

    def paths(self, box: Box | None = None) -> Iterator[tuple[int, int, Sides]]:
        """Yields each leaf that meets the box: its tree, its number, and its own box."""
        branches, everything = branches_of(self), self.grid.everything
        ancestors: list[tuple[int, Sides]] = []
        box = box or everything
        tree, place = -1, 0
        while place < len(branches):
            axis, cells, size, leaf = branches[place]
            if not cells & box[axis]:
                place += size
                continue
            while ancestors and ancestors[-1][0] <= place:
                ancestors.pop()
            if not ancestors:
                tree += 1
            sides = ancestors[-1][1] if ancestors else {}
            sides = sides if cells == everything[axis] else {**sides, axis: cells}
            if leaf >= 0:
                yield tree, leaf, sides
            else:
                ancestors.append((place + size, sides))
            place += 1

    def _count_in(self, flags: Array) -> Array:
        """Returns for each node how many of the flagged cells lead to it."""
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
    """Collects the `masks` of some trees: their sets of unordered cells as words, each set once."""

    def __init__(self, grid: Grid) -> None:
        self._width = max(int(grid.axes["words"].max()), 1)
        self._places = {0: 0}

    def place(self, unordered: int) -> int:
        """Returns where the words of a set begin, and adds the set if it is new."""
        return self._places.setdefault(unordered, len(self._places) * self._width)

    def at(self, places: Iterable[int]) -> list[int]:
        """Returns the sets whose words begin at these places."""
        sets = list(self._places)
        return [sets[place // self._width] for place in places]

    def words(self) -> Array:
        """Returns the words of all sets so far."""
        size = self._width * WORD_BITS // 8
        content = b"".join(unordered.to_bytes(size, "little") for unordered in self._places)
        return np.frombuffer(content, "<u4").astype(np.int64)


def roots_of(nodes: Array) -> Array:
    """Returns where each tree begins among the nodes."""
    ends = np.maximum.accumulate(np.arange(len(nodes)) + nodes["size"])
    return np.flatnonzero(np.append(0, ends)[:-1] == np.arange(len(nodes)))


_branches: WeakKeyDictionary[Trees, list[Branch]] = WeakKeyDictionary()
"""The cache of `branches_of`. It is kept outside the trees, so that they are pickled without it."""


def branches_of(trees: Trees) -> list[Branch]:
    """Returns the nodes for a search in plain Python. They are cached while the trees live."""
    if (branches := _branches.get(trees)) is None:
        grid, content = trees.grid, trees.masks.astype("<u4").tobytes()
        words, branches = grid.axes["words"].tolist(), []
        for axis, start, end, mask, size, leaf in trees.nodes.tolist():
            unordered = int.from_bytes(content[4 * mask : 4 * (mask + words[axis])], "little")
            ordered = ((1 << (end - start)) - 1) << (start - grid.firsts[axis])
            branches.append(Branch(axis, ordered | unordered << grid.ordered[axis], size, leaf))
        _branches[trees] = branches
    return branches


def path_to_leaf(trees: Trees, root: int, point: Point) -> list[Branch]:
    """Returns the nodes of one tree that a point passes, down to its leaf."""
    branches, place = branches_of(trees), root
    path = [branches[place]]
    while path[-1].leaf < 0:
        place += 1
        while not branches[place].cells >> point[branches[place].axis] & 1:
            place += branches[place].size
        path.append(branches[place])
    return path
