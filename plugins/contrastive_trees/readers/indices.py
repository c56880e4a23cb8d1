"""Checks the indices in a tree's arrays, which the libraries follow unchecked, in C."""

import numpy as np

from contrastive_trees.arrays import Array


class DamageError(Exception):
    """`args[0]` says what is wrong."""


def require(condition: object, cause: str = "a tree has an index out of range") -> None:
    if not condition:
        raise DamageError(cause)


def are_below(indices: Array, count: int) -> bool:
    return bool(((indices >= 0) & (indices < count)).all())


def check_nodes(
    inner: Array, left: Array, right: Array, columns: Array, count: int, in_order: bool = True
) -> None:
    """No walk from the root can leave the nodes or loop, if no node is pointed to twice."""
    children = np.concatenate([left[inner], right[inner]]).astype(np.int64)
    require(len(inner) and are_below(children - 1, len(inner) - 1))
    require(np.bincount(children).max(initial=0) < 2, "a tree has a node with two parents")
    require(not in_order or (children > np.tile(np.flatnonzero(inner), 2)).all())
    require(are_below(columns[inner], count))
