"""Turns CatBoost's trees, whose conditions may span several columns, into trees of plain splits.

A *border* is CatBoost's word for a threshold. A condition is a truth table over a few variables. It
is decided by splitting the values of one variable in two, again and again, until the table is
constant on what remains.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from contrastive_trees.arrays import Array
from contrastive_trees.readers.family import Tree


class Variable(NamedTuple):
    """An input of a condition: a category's code or, with a border, whether a number is above."""

    column: int
    border: float | None = None
    missing_is_above: bool = False
    """Whether a missing number counts as above the border."""


_Values = tuple[int, ...]
_Split = tuple[Variable, _Values, _Values]
"""A variable, with the values that go left and those that go right."""


class Condition:
    """The test in one of CatBoost's nodes."""

    def __init__(self, variables: Sequence[Variable], table: Array) -> None:
        """`table` has an axis for each variable, and says where the condition holds."""
        self.variables, self._table = tuple(variables), table
        self._decisions: dict[tuple[_Values | None, ...], bool | _Split] = {}

    def decide(self, remaining: dict[Variable, _Values]) -> bool | _Split:
        """Returns whether it holds for the remaining values, or else the next split to make.

        A variable that is not in `remaining` may still have any value.
        """
        key = tuple(map(remaining.get, self.variables))
        if key not in self._decisions:
            sizes = self._table.shape
            self._decisions[key] = self._split(
                [values or tuple(range(size)) for values, size in zip(key, sizes, strict=True)]
            )
        return self._decisions[key]

    def _split(self, values: list[_Values]) -> bool | _Split:
        """Returns the answer if it is constant, or else a split of the simplest variable."""
        table = self._table[np.ix_(*values)]
        if table.all() or not table.any():
            return bool(table.any())
        options = []
        for axis, axis_values in enumerate(values):
            alike: dict[bytes, list[int]] = {}
            for value, part in zip(axis_values, np.moveaxis(table, axis, 0), strict=True):
                alike.setdefault(part.tobytes(), []).append(value)
            if len(alike) > 1:
                options.append((self.variables[axis], list(alike.values())))
        variable, groups = min(options, key=lambda option: len(option[1]))
        halves = groups[: len(groups) // 2], groups[len(groups) // 2 :]
        first, second = (
            tuple(sorted(value for group in half for value in group)) for half in halves
        )
        return variable, first, second


Node = int | tuple[Condition, "Node", "Node"]
"""A leaf's number, or a condition with what follows where it fails and where it holds."""


def plain_tree(root: Node, values: Array, is_reached: Array, most_nodes: float) -> Tree | None:
    """Returns the tree of plain splits, or None if it would have over `most_nodes`.

    `values` and `is_reached` have a row for each leaf.
    """
    pending: list[tuple[Node, dict[Variable, _Values]]] = [(root, {})]
    nodes, listed = [], {}
    for node, remaining in pending:
        while not isinstance(node, int):  # Pass the conditions that the path already decides.
            condition, if_false, if_true = node
            step = condition.decide(remaining)
            if not isinstance(step, bool):
                break
            node = if_true if step else if_false
        if isinstance(node, int):
            nodes.append((-1, 0, 0.0, False, node))
            continue
        if len(pending) > most_nodes:
            return None
        assert not isinstance(step, bool)
        variable, first, second = step
        if variable.border is None:
            listed[len(nodes)] = frozenset(first)
        border, missing_left = variable.border or 0.0, not variable.missing_is_above
        nodes.append((len(pending), variable.column, border, missing_left, 0))
        pending += [(node, {**remaining, variable: first}), (node, {**remaining, variable: second})]
    lefts, columns, borders, missing, leaves = map(np.array, zip(*nodes, strict=True))
    rights = np.where(lefts < 0, -1, lefts + 1)
    return Tree(
        lefts, rights, columns, borders, missing, values[leaves], listed, is_reached[leaves]
    )


def variables_of(root: Node) -> set[Variable]:
    """Returns the variables that any condition of the tree reads."""
    if isinstance(root, int):
        return set()
    condition, if_false, if_true = root
    return {*condition.variables, *variables_of(if_false), *variables_of(if_true)}
