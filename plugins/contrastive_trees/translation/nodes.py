"""A library's trees as it gives them: all nodes in one numbering, and their distinct tests."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from contrastive_trees.arrays import Array, distinct_rows
from contrastive_trees.readers.family import Tree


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
