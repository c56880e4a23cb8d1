"""Turns trees whose nodes look at several columns at once into trees that test one at a time."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from contrastive_trees.arrays import Array
from contrastive_trees.readers.family import Tree


class Variable(NamedTuple):
    """The code of a category or, with a border, whether a number is above it."""

    column: int
    border: float | None = None
    missing_is_above: bool = False


_Values = tuple[int, ...]
_Question = tuple[Variable, _Values, _Values]


class Condition:
    def __init__(self, variables: Sequence[Variable], table: Array) -> None:
        """`table` has an axis for each variable, and says where the condition holds."""
        self.variables, self._table = tuple(variables), table
        self._next: dict[tuple[_Values | None, ...], bool | _Question] = {}

    def given(self, left: dict[Variable, _Values]) -> bool | _Question:
        """Whether it holds for the values that are left, or else how to divide them next."""
        key = tuple(map(left.get, self.variables))
        if key not in self._next:
            sizes = self._table.shape
            self._next[key] = self._divide(
                [own or tuple(range(size)) for own, size in zip(key, sizes, strict=True)]
            )
        return self._next[key]

    def _divide(self, values: list[_Values]) -> bool | _Question:
        table = self._table[np.ix_(*values)]
        if table.all() or not table.any():
            return bool(table.any())
        options = []
        for axis, own in enumerate(values):
            alike: dict[bytes, list[int]] = {}
            for value, part in zip(own, np.moveaxis(table, axis, 0), strict=True):
                alike.setdefault(part.tobytes(), []).append(value)
            if len(alike) > 1:
                options.append((self.variables[axis], list(alike.values())))
        variable, groups = min(options, key=lambda option: len(option[1]))
        halves = groups[: len(groups) // 2], groups[len(groups) // 2 :]
        first, second = (tuple(sorted(v for group in half for v in group)) for half in halves)
        return variable, first, second


Node = int | tuple[Condition, "Node", "Node"]
"""A leaf's number, or a condition with what follows where it fails and where it holds."""


def plain_tree(root: Node, values: Array, is_reached: Array, most_nodes: float) -> Tree | None:
    """None if it would have too many nodes. The arrays have a row for each leaf."""
    pending: list[tuple[Node, dict[Variable, _Values]]] = [(root, {})]
    nodes, listed = [], {}
    for node, left in pending:
        while not isinstance(node, int) and isinstance(step := node[0].given(left), bool):
            node = node[2] if step else node[1]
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
        pending += [(node, {**left, variable: first}), (node, {**left, variable: second})]
    lefts, columns, borders, missing, leaves = map(np.array, zip(*nodes, strict=True))
    rights = np.where(lefts < 0, -1, lefts + 1)
    return Tree(
        lefts, rights, columns, borders, missing, values[leaves], listed, is_reached[leaves]
    )


def variables_of(root: Node) -> set[Variable]:
    found: set[Variable] = set()
    pending = [root]
    while pending:
        if not isinstance(node := pending.pop(), int):
            found.update(node[0].variables)
            pending += node[1:]
    return found
