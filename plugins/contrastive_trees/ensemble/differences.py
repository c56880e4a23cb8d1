"""What a sum of trees gains between two rows that differ only on some axes, as a sum of its own.

The two rows are one point, in which each of those axes has a *twin* for the second row. A tree's
difference follows both rows at once, and is 0 wherever they can no longer part. That bounds it far
better than two copies of the tree would.

A *cell* is an interval or a category that the model tells apart, and an *axis* is a feature with
its cells. A *point* has one cell of each axis, and a *box* has a set of cells of each.
"""

from bisect import bisect_right
from collections.abc import Mapping

import numpy as np

from contrastive_trees.ensemble.boxes import Box, Cells
from contrastive_trees.ensemble.grid import Grid
from contrastive_trees.ensemble.sums import Sum
from contrastive_trees.ensemble.trees import Branch, Trees, branches_of


class Differences:
    """Builds the `Difference` of some trees within any box."""

    def __init__(self, trees: Trees, grid: Grid, twins: Mapping[int, int]) -> None:
        """`grid` has the axes of the trees and then the twins. `twins` maps an axis to its twin."""
        self._branches, self._roots = branches_of(trees), trees.roots.tolist()
        self._grid, self._twins = grid, twins
        self._tests: dict[tuple[int, Cells], list[int]] = {}
        """For each test of an axis that has a twin, the nodes that make it."""
        for node in np.flatnonzero(np.isin(trees.nodes["axis"], list(twins))).tolist():
            self._tests.setdefault(self._branches[node][:2], []).append(node)

    def within(self, box: Box) -> "Difference":
        """Returns the difference of the trees. It has a value only within the box."""
        self._box = list(box)
        self._new_nodes: list[Branch] = []
        self._leaf_pairs: list[tuple[int, int]] = []
        self._parting: list[int] = []
        """The nodes that one row may reach without the other, in order."""
        for (axis, cells), nodes in self._tests.items():
            either_row = box[axis] | box[self._twins[axis]]
            if either_row & cells and either_row & ~cells:
                self._parting += nodes
        self._parting.sort()
        anywhere = self._grid.everything[0]
        for tree in dict.fromkeys(bisect_right(self._roots, node) - 1 for node in self._parting):
            self._add_subtree(0, anywhere, self._roots[tree], self._roots[tree])
        branches = self._new_nodes or [Branch(0, anywhere, 1, 0)]
        trees = Trees.of_branches(self._grid, branches, max(branch.size for branch in branches))
        return Difference(trees, self._leaf_pairs or [(0, 0)])

    def _add_subtree(self, axis: int, cells: Cells, first: int, second: int) -> None:
        """Adds a node for these cells, below which the two rows go on from these old nodes."""
        place, leaf = len(self._new_nodes), -1
        self._new_nodes.append(self._branches[0])  # A stand-in, until its size is known.
        while True:
            leaves = self._branches[first].leaf, self._branches[second].leaf
            if min(leaves) >= 0 or (first == second and not self._may_part(first)):
                leaf = len(self._leaf_pairs)
                self._leaf_pairs.append(leaves)
                break
            tested, children = self._next_test(first, second)
            if len(children) == 1:
                _, first, second = children[0]
                continue
            before = self._box[tested]
            for child in children:
                self._box[tested] = child[0]
                self._add_subtree(tested, *child)
            self._box[tested] = before
            break
        self._new_nodes[place] = Branch(axis, cells, len(self._new_nodes) - place, leaf)

    def _may_part(self, node: int) -> bool:
        """Returns whether the two rows may part below a node."""
        position, end = bisect_right(self._parting, node), node + self._branches[node].size
        return position < len(self._parting) and self._parting[position] < end

    def _next_test(self, first: int, second: int) -> tuple[int, list[tuple[Cells, int, int]]]:
        """Returns the axis to test next, and for each outcome its cells and the two rows' nodes.

        The row that lags takes the test. Both do, if they are at one node and its axis has no twin.
        """
        branches = self._branches
        second_lags = second < first < second + branches[second].size or branches[first].leaf >= 0
        parent = second if second_lags else first
        child, axis = parent + 1, branches[parent + 1].axis
        second_moves = second_lags or (first == second and axis not in self._twins)
        axis = self._twins.get(axis, axis) if second_lags else axis
        children = []
        while child < parent + branches[parent].size:
            if cells := branches[child].cells & self._box[axis]:
                next_first = first if second_lags else child
                children.append((cells, next_first, child if second_moves else second))
            child += branches[child].size
        return axis, children


class Difference:
    """Trees whose leaves each stand for a pair of the model's leaves, one for each row."""

    def __init__(self, trees: Trees, leaf_pairs: list[tuple[int, int]]) -> None:
        self._trees = trees
        self._first_leaves, self._second_leaves = np.array(leaf_pairs).T

    def of(self, total: Sum) -> Sum:
        """Returns how much more of a sum the second row has than the first."""
        return Sum(
            self._trees, total.values[self._second_leaves] - total.values[self._first_leaves]
        )
