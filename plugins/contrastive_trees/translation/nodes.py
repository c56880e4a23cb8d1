"""Joins a library's trees into one set of arrays, and finds their distinct tests."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from contrastive_trees.arrays import Array, distinct_rows, offsets_of
from contrastive_trees.readers.family import Tree


@dataclass(frozen=True)
class Tests:
    """The distinct tests of the trees in parallel arrays, by column and then by threshold."""

    column: Array
    """The input that is tested."""
    threshold: Array
    """A value at or below this goes left. It is 0 for a test of categories."""
    missing_left: Array
    """Whether a missing value goes left."""
    listed: Array
    """For a test of categories, an index into `lists`. It is 0 for a test of a threshold."""
    lists: list[frozenset[int] | None]
    """The sets of category codes that tests send one way. The first is None."""

    def __getitem__(self, part: slice) -> "Tests":
        return Tests(
            self.column[part],
            self.threshold[part],
            self.missing_left[part],
            self.listed[part],
            self.lists,
        )


class Nodes:
    """The nodes of all trees in one numbering, as parallel arrays, with the trees' `roots`."""

    def __init__(self, trees: Sequence[Tree]) -> None:
        sizes = [len(tree.left) for tree in trees]
        self.roots = offsets_of(sizes)[:-1]
        left, right, column, threshold, missing_left, self.values = (
            np.concatenate([getattr(tree, name) for tree in trees])
            for name in ("left", "right", "column", "threshold", "missing_left", "values")
        )
        self.is_leaf = left < 0
        self.is_reached = np.concatenate(
            [
                np.ones(len(tree.left), bool) if tree.is_reached is None else tree.is_reached
                for tree in trees
            ]
        )
        """At a leaf, whether a training row is known to lie in it."""
        self.children = np.column_stack([left, right]) + np.repeat(self.roots, sizes)[:, None]
        """For each inner node, the numbers of its left and its right child."""
        lists: dict[frozenset[int] | None, int] = {None: 0}
        listed = np.zeros(len(left))
        for root, tree in zip(self.roots.tolist(), trees, strict=True):
            for node, members in tree.listed.items():
                listed[root + node] = lists.setdefault(members, len(lists))
        threshold = np.where(listed > 0, 0, threshold)
        inner = np.column_stack([column, threshold, missing_left, listed])[~self.is_leaf]
        distinct, numbers = distinct_rows(inner)
        self.test = np.zeros(len(left), dtype=int)
        """At an inner node, the number of its test among `tests`."""
        self.test[~self.is_leaf] = numbers
        column, threshold, missing_left, listed = distinct.T.copy()
        self.tests = Tests(
            column.astype(int), threshold, missing_left > 0, listed.astype(int), list(lists)
        )

    def by_input(self) -> dict[int, slice]:
        """Returns, for each input that is tested, where its tests are in `tests`."""
        columns, starts = np.unique(self.tests.column, return_index=True)
        parts = pairwise([*starts.tolist(), len(self.tests.column)])
        return {column: slice(*part) for column, part in zip(columns.tolist(), parts, strict=True)}
