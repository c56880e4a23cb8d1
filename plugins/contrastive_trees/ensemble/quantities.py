"""The quantities that an audit maximises: a sum of trees, or a linked sum of several.

A *cell* is an interval or a category of a feature that the model tells apart. A *point* has one
cell of each feature. A *goal* is a list of *margins*: sums of trees, each with a level to reach. A
*target* is the set of points that meet any of some goals. A *linked sum* adds up rising functions
of several sums of trees.
"""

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
    """Link functions of several sums, added up and divided by a number."""

    parts: Sequence[Margin]
    """A margin for each term, with the sum and the link table of that term."""
    member_links: Sequence[Bounds]
    """For each term, the exact function that its link table bounds."""
    divisor: float
    ceiling: Sequence[Margin] = ()
    """Other terms that add up to no less, and that a search bounds more tightly."""

    def __neg__(self) -> "LinkedSum":
        return replace(self, parts=opposite(list(self.parts)), ceiling=())

    def __mul__(self, sign: int) -> "LinkedSum":
        return self if sign > 0 else -self

    def of(self, totals: Array) -> Array:
        """Returns its value at some points, given a row of values of each term's sum."""
        signs = [part.linked_term.sign for part in self.parts if part.linked_term]
        terms = [
            sign * np.mean(function(sign * row, sign * row), axis=0)
            for function, sign, row in zip(self.member_links, signs, totals, strict=False)
        ]
        return np.asarray(np.sum(terms, axis=0) / self.divisor)

    def at(self, points: Sequence[Point]) -> Array:
        """Returns its value at each point."""
        return self.of(np.array([part.sum.at(points) for part in self.parts]))


Quantity = Sum | LinkedSum
"""A number that depends on the point, such as a score or a probability."""


def goal_of(quantity: Quantity, maybe: float, certain: float) -> Goal:
    """Returns the goal that the quantity reaches a level. `Levels` explains the two numbers."""
    if isinstance(quantity, Sum):
        return Goal([Margin(quantity, Levels(maybe, certain, maybe), is_exact=maybe == certain)])
    maybe, certain = maybe * quantity.divisor, certain * quantity.divisor
    terms = linked_sum(quantity.parts, maybe, certain)
    return Goal(terms + linked_sum(quantity.ceiling, maybe, maybe))


def value_of(quantity: Quantity, totals: Array) -> Array:
    """Returns the quantity at some points, given a row of sums for each margin of its goal."""
    return totals[0] if isinstance(quantity, Sum) else quantity.of(totals)


def reaching(quantity: Quantity, level: float) -> Target:
    """Returns the target of the points at which the quantity is at least the level."""
    goal = goal_of(quantity, level, level)
    term_count = 1 if isinstance(quantity, Sum) else len(quantity.parts)
    falling_short = Goal(opposite(list(goal.margins[:term_count])))
    return Target((goal,), (falling_short,), lambda points: quantity.at(points) >= level)


def bound_of(quantity: Quantity) -> float:
    """Returns an upper bound of the quantity, from the best leaf of each tree."""
    if isinstance(quantity, Sum):
        return float(quantity.extremes()[1].sum() + quantity.base)
    bounds = [
        sum(
            term.linked_term.bound(np.array(bound_of(term.sum)), True)
            for term in terms
            if term.linked_term
        )
        for terms in (quantity.parts, quantity.ceiling)
        if terms
    ]
    return float(min(bounds)) / quantity.divisor


def resolution_of(quantity: Quantity) -> float:
    """Returns a gap below which two values differ only by the order in which leaves are added."""
    largest_leaf = float(np.abs(quantity.values).max()) if isinstance(quantity, Sum) else 0
    return 1e-9 * (largest_leaf or 1)
