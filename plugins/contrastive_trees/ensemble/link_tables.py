"""Link functions as tables of bounds, for scores that are no function of a single sum of trees.

A *linked sum* adds up rising functions of several sums. A mean of five calibrated models is one,
and so is a softmax's probability for one class among many. The searches never call such a function.
They look up a lower and an upper bound, so that what they prove holds whatever the rounding.

A *goal* is a list of *margins*: sums of trees, each with a level to reach.
"""

from dataclasses import dataclass
from functools import cache, cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from contrastive_trees.arrays import Array
from contrastive_trees.readers.links import Bounds

_STEPS, _FEW_STEPS = 2**16, 2**10
"""The steps of a table, and those of a coarse pass over its function."""
_FLAT = 1e-13
"""A function that rises by less than this counts as flat."""
_WIDEST_LEAD = 40.0
"""The table of exp covers the arguments from minus this up to this."""


@dataclass(frozen=True, eq=False)
class LinkTable:
    """A function that never falls, bounded on each of some equal steps of its argument.

    The first and the last step reach to any argument that can occur.
    """

    bounds: Array
    """For each step, the least and the greatest value."""
    start: float
    """The argument at which the first step begins."""
    step: float
    """The width of a step."""

    @classmethod
    def of(cls, bounds: Bounds, least: float, greatest: float) -> "LinkTable":
        """Returns the table of a function between two arguments, with its steps where it rises.

        `bounds` takes the ends of some intervals, and bounds the function on each.
        """
        edges = np.linspace(least, max(greatest, least + 1e-9), _FEW_STEPS + 1)
        values = bounds(edges, edges)[1]
        is_rising = (values[1:] > values[0] + _FLAT) & (values[:-1] < values[-1] - _FLAT)
        first, last = np.flatnonzero(is_rising)[[0, -1]] if is_rising.any() else (0, 0)
        spare = (edges[1] - edges[0]) / 8  # So that the end steps lie wholly on the flat parts.
        start, end = edges[first] - spare, edges[last + 1] + spare
        edges, step = np.linspace(start, end, _STEPS + 1, retstep=True)
        # A search finds its step by a division, which rounds.
        lows, highs = edges[:-1] - step / 1000, edges[1:] + step / 1000
        lows[0], highs[-1] = min(lows[0], least), max(highs[-1], greatest)
        lower, upper = bounds(lows, highs)
        rising = np.minimum.accumulate(lower[::-1])[::-1], np.maximum.accumulate(upper)
        return cls(np.column_stack(rising), float(start), float(step))

    def at(self, arguments: Array) -> Array:
        """Returns the lower and the upper bound at each argument."""
        steps = np.nan_to_num((arguments - self.start) / self.step).clip(0, len(self.bounds) - 1)
        return np.asarray(self.bounds[steps.astype(int)])

    @cached_property
    def gains(self) -> "LinkTable":
        """A table of the most that the function gains when its argument rises by some amount.

        Both of its bounds are that upper bound.
        """
        stride = len(self.bounds) // _FEW_STEPS
        lower, upper = self.bounds[::stride, 0], self.bounds[stride - 1 :: stride, 1]
        by_distance = [(upper[steps:] - lower[:-steps]).max() for steps in range(1, _FEW_STEPS)]
        most = np.maximum.accumulate([0, *by_distance])
        step = stride * self.step
        return LinkTable(np.column_stack([most, most]), -step * (1 - 1e-12), step)


class LinkedTerm(NamedTuple):
    """What makes a margin a term of a linked sum, whose terms stand next to each other in a goal.

    The term is the link function of the sum's *excess*, which is how far it lies above its level.
    """

    link_table: LinkTable
    trees: range | None = None
    """The trees that the sum depends on, if no other term depends on any of them."""
    sign: int = 1
    """With −1, the term is −f(−excess) in place of f(excess)."""
    later: int = 0
    """How many more terms the linked sum has after this one."""
    maybe: float = 0.0
    """Below this, the linked sum surely falls short."""
    certain: float = 0.0
    """From this on, it surely suffices. In between, only the model itself can tell."""

    def opposite(self) -> "LinkedTerm":
        """Returns this term of the linked sum that is met where the present one is not."""
        maybe, certain = np.nextafter([-self.certain, -self.maybe], np.inf).tolist()
        return self._replace(maybe=maybe, certain=certain, sign=-self.sign)

    def bound(self, excess: Array, is_upper: bool) -> Array:
        """Returns a bound of the term at each excess: upper if `is_upper`, and else lower."""
        column = 1 if is_upper == (self.sign > 0) else 0
        return self.sign * self.link_table.at(self.sign * excess)[..., column]


@cache
def exponential() -> LinkTable:
    """Returns the table of exp. It levels off far above 1, which a softmax compares it with."""

    def bounds(low: Array, high: Array) -> tuple[Array, Array]:
        return np.where(low > -_WIDEST_LEAD / 2, np.exp(low), 0.0), np.exp(high)

    return LinkTable.of(bounds, -_WIDEST_LEAD, _WIDEST_LEAD)


@lru_cache(8)
def joined_bounds(tables: tuple[LinkTable, ...]) -> Array:
    """Returns the bounds of all these tables, one after the other."""
    return np.concatenate([np.empty((0, 2)), *(table.bounds for table in tables)])
