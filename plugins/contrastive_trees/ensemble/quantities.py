"""What an audit makes as great as it can: a sum of trees, or a linked_sum of several."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from contrastive_trees.arrays import Array
from contrastive_trees.ensemble.boxes import Point
from contrastive_trees.ensemble.goals import Goal, Levels, Margin, Target, linked_sum, opposite
from contrastive_trees.ensemble.sums import Sum
from contrastive_trees.readers.links import Bounds


@dataclass(frozen=True, eq=False)
class LinkedSum:
    """What the shares of some margins add up to, over a divisor."""

    parts: Sequence[Margin]
    bends: Sequence[Bounds]
    """For each, the very function that its link_table bounds."""
    divisor: float
    ceiling: Sequence[Margin] = ()
    """Shares that add up to no less, and that a search bounds more tightly."""

    def __neg__(self) -> "LinkedSum":
        return replace(self, parts=opposite(list(self.parts)), ceiling=())

    def __mul__(self, sign: int) -> "LinkedSum":
        return self if sign > 0 else -self

    def of(self, totals: Array) -> Array:
        """For a row of values of each part's sum."""
        signs = [part.share.sign for part in self.parts if part.share]
        rows = zip(self.bends, signs, totals, strict=False)
        heights = [sign * np.mean(bend(sign * x, sign * x), axis=0) for bend, sign, x in rows]
        return np.asarray(np.sum(heights, axis=0) / self.divisor)

    def at(self, points: Sequence[Point]) -> Array:
        return self.of(np.array([part.sum.at(points) for part in self.parts]))


Quantity = Sum | LinkedSum


def goal_of(total: Quantity, maybe: float, certain: float) -> Goal:
    """That it reaches a level. `value_of` takes the totals of this goal."""
    if isinstance(total, Sum):
        return Goal([Margin(total, Levels(maybe, certain, maybe), is_exact=maybe == certain)])
    maybe, certain = maybe * total.divisor, certain * total.divisor
    return Goal(
        [*linked_sum(total.parts, maybe, certain), *linked_sum(total.ceiling, maybe, maybe)]
    )


def value_of(total: Quantity, totals: Array) -> Array:
    return totals[0] if isinstance(total, Sum) else total.of(totals)


def reaching(total: Quantity, level: float) -> Target:
    goal = goal_of(total, level, level)
    own = goal.margins[: 1 if isinstance(total, Sum) else len(total.parts)]
    return Target((goal,), (Goal(opposite(list(own))),), lambda points: total.at(points) >= level)


def bound_of(total: Quantity) -> float:
    """By the best leaf of each tree."""
    if isinstance(total, Sum):
        return float(total.extremes()[1].sum() + total.base)
    linked_sums = (
        sum(x.share.heights(np.array(bound_of(x.sum)), is_upper=True) for x in parts if x.share)
        for parts in filter(None, (total.parts, total.ceiling))
    )
    return float(min(linked_sums)) / total.divisor


def resolution_of(total: Quantity) -> float:
    """Values that are closer than this differ only by the order in which leaves are added."""
    return 1e-9 * ((isinstance(total, Sum) and float(np.abs(total.values).max())) or 1)
