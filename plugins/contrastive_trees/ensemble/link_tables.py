"""Scores that are no function of one sum: linked_sums of rising functions of several.

A mean of five calibrated models is one, and so is a softmax's share for one class among many.
"""

from dataclasses import dataclass
from functools import cache, cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from contrastive_trees.arrays import Array
from contrastive_trees.readers.links import Bounds

_STEPS, _FEW_STEPS = 2**16, 2**10
_FLAT = 1e-13
_WIDEST_LEAD = 40.0


@dataclass(frozen=True, eq=False)
class LinkTable:
    """A function that never falls, bounded on each of some equal steps of its argument.

    The first and the last step reach to any argument that can occur.
    """

    heights: Array
    """For each step, the least and the greatest value."""
    start: float
    step: float

    @classmethod
    def of(cls, bounds: Bounds, least: float, greatest: float) -> "LinkTable":
        """The steps are spent where it rises."""
        edges = np.linspace(least, max(greatest, least + 1e-9), _FEW_STEPS + 1)
        heights = bounds(edges, edges)[1]
        is_rising = (heights[1:] > heights[0] + _FLAT) & (heights[:-1] < heights[-1] - _FLAT)
        first, last = np.flatnonzero(is_rising)[[0, -1]] if is_rising.any() else (0, 0)
        spare = (edges[1] - edges[0]) / 8  # So that the end steps lie wholly on the flat parts.
        start, end = edges[first] - spare, edges[last + 1] + spare
        edges, step = np.linspace(start, end, _STEPS + 1, retstep=True)
        # A search finds its step by a division, which rounds.
        lows, highs = edges[:-1] - step / 1000, edges[1:] + step / 1000
        lows[0], highs[-1] = min(lows[0], least), max(highs[-1], greatest)
        low, high = bounds(lows, highs)
        rising = np.minimum.accumulate(low[::-1])[::-1], np.maximum.accumulate(high)
        return cls(np.column_stack(rising), float(start), float(step))

    def at(self, arguments: Array) -> Array:
        """The two bounds for each."""
        places = np.nan_to_num((arguments - self.start) / self.step).clip(0, len(self.heights) - 1)
        return np.asarray(self.heights[places.astype(int)])

    @cached_property
    def gains(self) -> "LinkTable":
        """The most that it gains when its argument rises by some amount. Both bounds are that."""
        stride = len(self.heights) // _FEW_STEPS
        low, high = self.heights[::stride, 0], self.heights[stride - 1 :: stride, 1]
        most = [(high[n:] - low[:-n]).max() for n in range(1, _FEW_STEPS)]
        heights, step = np.maximum.accumulate([0, *most]), stride * self.step
        return LinkTable(np.column_stack([heights, heights]), -step * (1 - 1e-12), step)


class Share(NamedTuple):
    """What one sum adds to a linked_sum: a link_table of its excess over its level. The sums stand in a row.

    Between the linked_sum's two levels, only the model can tell whether it is enough.
    """

    link_table: LinkTable
    trees: range | None = None
    """Those that the sum depends on, if no other sum of the linked_sum depends on the same tree."""
    sign: int = 1
    """With −1, the link_table is turned about the origin."""
    later: int = 0
    """How many more sums the linked_sum has."""
    maybe: float = 0.0
    certain: float = 0.0

    def opposite(self) -> "Share":
        maybe, certain = (float(np.nextafter(-x, np.inf)) for x in (self.certain, self.maybe))
        return self._replace(maybe=maybe, certain=certain, sign=-self.sign)

    def heights(self, excess: Array, is_upper: bool) -> Array:
        return (
            self.sign
            * self.link_table.at(self.sign * excess)[..., int(is_upper == (self.sign > 0))]
        )


@cache
def exponential() -> LinkTable:
    """It levels off far above 1, which is all that a softmax compares it with."""

    def bounds(low: Array, high: Array) -> tuple[Array, Array]:
        return np.exp(low) * (low > -_WIDEST_LEAD / 2), np.exp(high)

    return LinkTable.of(bounds, -_WIDEST_LEAD, _WIDEST_LEAD)


@lru_cache(8)
def heights_of(link_tables: tuple[LinkTable, ...]) -> Array:
    """Those of all, one after the other."""
    return np.concatenate([np.empty((0, 2)), *(link_table.heights for link_table in link_tables)])
