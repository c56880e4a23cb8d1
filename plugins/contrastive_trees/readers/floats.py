"""Floats numbered in order, so that a bisection can end at two neighbours.

The key of a float is its bit pattern, mirrored for a negative one.
"""

from collections.abc import Callable

import numpy as np

from contrastive_trees.arrays import Array


def keys_of(numbers: Array) -> Array:
    """Returns an integer for each float, in the same order. Neighbouring floats differ by 1."""
    return np.asarray(np.abs(numbers).view(np.int64) * np.where(numbers < 0, -1, 1))


def numbers_of(keys: Array) -> Array:
    """Returns the floats that have these keys."""
    return np.asarray(np.copysign(np.abs(keys).view(np.float64), keys))


def middle(lows: Array, highs: Array) -> Array:
    """Returns the keys halfway between, rounded down, without the sum that could overflow."""
    return np.asarray((lows >> 1) + (highs >> 1) + (lows & highs & 1))


def last_at_most(cast: Callable[[Array], Array], limits: Array) -> Array:
    """Returns, for each limit, the greatest float that does not exceed it once it is cast."""
    highs = keys_of(np.full(len(limits), np.finfo(float).max))
    lows = -highs
    for _ in range(64):
        middles = middle(lows, highs)
        is_within = cast(numbers_of(middles)) <= limits
        lows, highs = np.where(is_within, middles, lows), np.where(is_within, highs, middles)
    return numbers_of(lows)
