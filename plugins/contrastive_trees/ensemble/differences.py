"""What a sum gains between two rows that differ only on some axes, as a sum of its own.

The two rows are one point, in which those axes have *twins*. A tree's difference follows both rows
at once, and is 0 wherever they can no longer part. That bounds it far better than two copies would.
"""

from bisect import bisect_right
from collections.abc import Mapping

import numpy as np

from contrastive_trees.ensemble.boxes import Box, Cells
from contrastive_trees.ensemble.grid import Grid
from contrastive_trees.ensemble.sums import Sum
from contrastive_trees.ensemble.trees import Branch, Trees, branches_of


class Differences:
    def __init__(self, trees: Trees, grid: Grid, twins: Mapping[int, int]) -> None:
        """`grid` has the axes of the trees, and then the twins."""
        self._branches, self._roots = branches_of(trees), trees.roots.tolist()
        self._grid, self._twins = grid, twins
        self._tests: dict[tuple[int, Cells], list[int]] = {}
        for at in np.flatnonzero(np.isin(trees.nodes["axis"], list(twins))).tolist():
            self._tests.setdefault(self._branches[at][:2], []).append(at)

    def within(self, box: Box) -> "Difference":
        """It has a value only within the box."""
        self._box, self._made = list(box), list[Branch]()
        self._pairs: list[tuple[int, int]] = []
        self._parting = sorted(
            at
            for (axis, cells), places in self._tests.items()
            if 0 != (both := box[axis] | box[self._twins[axis]]) & cells != both
            for at in places
        )
        whole = self._grid.everything[0]
        for tree in dict.fromkeys(bisect_right(self._roots, at) - 1 for at in self._parting):
            self._add(0, whole, self._roots[tree], self._roots[tree])
        made = self._made or [Branch(0, whole, 1, 0)]
        depth = max(each.size for each in made)
        return Difference(Trees.of_branches(self._grid, made, depth), self._pairs or [(0, 0)])

    def _add(self, axis: int, cells: Cells, first: int, second: int) -> None:
        """A node, below which the two rows go on from these nodes of their own."""
        branches, made, box = self._branches, self._made, self._box
        place, leaf = len(made), -1
        made.append(branches[0])
        while True:
            pair = branches[first].leaf, branches[second].leaf
            if min(pair) >= 0 or (first == second and not self._may_part(first)):
                leaf = len(self._pairs)
                self._pairs.append(pair)
                break
            tested, ways = self._ways(first, second)
            if len(ways) == 1:
                _, first, second = ways[0]
                continue
            before = box[tested]
            for way in ways:
                box[tested] = way[0]
                self._add(tested, *way)
            box[tested] = before
            break
        made[place] = Branch(axis, cells, len(made) - place, leaf)

    def _may_part(self, at: int) -> bool:
        after = bisect_right(self._parting, at)
        return after < len(self._parting) and self._parting[after] < at + self._branches[at].size

    def _ways(self, first: int, second: int) -> tuple[int, list[tuple[Cells, int, int]]]:
        """The next test of the row that lags, or of both if it is not on a twin's axis."""
        branches = self._branches
        lags = second < first < second + branches[second].size or branches[first].leaf >= 0
        parent = second if lags else first
        at, axis, ways = parent + 1, branches[parent + 1].axis, []
        is_shared = first == second and axis not in self._twins
        axis = self._twins.get(axis, axis) if lags else axis
        while at < parent + branches[parent].size:
            if cells := branches[at].cells & self._box[axis]:
                ways.append((cells, first if lags else at, at if lags or is_shared else second))
            at += branches[at].size
        return axis, ways


class Difference:
    """Trees whose leaves each stand for two of the model's, or twice for the same."""

    def __init__(self, trees: Trees, pairs: list[tuple[int, int]]) -> None:
        self._trees, (self._firsts, self._seconds) = trees, np.array(pairs).T

    def of(self, total: Sum) -> Sum:
        """What the second row has more than the first."""
        return Sum(self._trees, total.values[self._seconds] - total.values[self._firsts])
