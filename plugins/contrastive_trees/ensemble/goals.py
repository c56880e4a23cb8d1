"""What a search looks for: a point at which some sums of trees all reach their levels.

A *cell* is an interval or a category of a feature that the model tells apart. A *point* has one
cell of each feature, and a *box* has a set of cells of each.

A *margin* is a sum with the level that it must reach. A *goal* is a list of margins that must all
be met, and a *target* is the set of points with some outcome: those that meet any of its goals.

Several margins in a row can also be the terms of one *linked sum*, such as a mean of calibrated
models. Then it is that which must reach a level (`link_tables.py`).
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from contrastive_trees.arrays import Array, offsets_of
from contrastive_trees.ensemble.boxes import Point, Sides
from contrastive_trees.ensemble.grid import Grid
from contrastive_trees.ensemble.link_tables import LinkedTerm, LinkTable, joined_bounds
from contrastive_trees.ensemble.sums import Sum, avoiding
from contrastive_trees.ensemble.trees import Trees

MARGIN = np.dtype(
    [
        # The base of its sum, and its `Levels`.
        *((name, float) for name in ("base", "maybe", "certain", "exact")),
        # The trees that it depends on, and whether no other term of its linked sum does.
        *((name, np.int64) for name in ("first_tree", "tree_count", "has_own_trees")),
        # The margins of its linked sum, or else just itself.
        *((name, np.int64) for name in ("first_term", "stop_term")),
        # The rows of its link table in `link_bounds`. It has none if it is no term of a linked sum.
        *((name, np.int64) for name in ("first_step", "step_count")),
        # Its link table's `start` and `step`, its term's sign, and the levels of its linked sum.
        *((name, float) for name in ("start", "step", "sign", "linked_maybe", "linked_certain")),
    ]
)
"""A margin as compiled code takes it."""
_NO_LINK = (0,) * 7
"""The last fields of a MARGIN that is no term of a linked sum, from `first_step` on."""


class Levels(NamedTuple):
    """What a sum must reach, allowing for the rounding of the model's library."""

    maybe: float
    """Below this, the sum surely falls short."""
    certain: float
    """From this on, it surely suffices. In between, only the model itself can tell."""
    exact: float
    """This takes the place of both, where the leaves add up without rounding."""

    @classmethod
    def at(cls, level: float) -> "Levels":
        """Returns levels that leave no room for rounding."""
        return cls(level, level, level)


class Margin(NamedTuple):
    """A sum, and what it must reach."""

    sum: Sum
    levels: Levels
    is_exact: Array | bool = True
    """For each leaf, whether it adds no rounding error."""
    linked_term: LinkedTerm | None = None
    """Set if the margin is a term of a linked sum, which must then reach a level in its place."""

    def opposite(self) -> "Margin":
        """Returns the margin that is met where this one is not. Negate a linked sum as a whole."""
        maybe, certain, exact = self.levels
        linked_term = self.linked_term.opposite() if self.linked_term else None
        return Margin(-self.sum, Levels(-certain, -maybe, -exact), self.is_exact, linked_term)


Demand = list[Margin]
"""A single margin, or the terms of one linked sum."""


def linked_sum(parts: Sequence[Margin], maybe: float, certain: float) -> Demand:
    """Returns the demand that these terms add up to a level. `Levels` explains the two numbers."""
    return [
        part._replace(
            linked_term=part.linked_term._replace(later=later, maybe=maybe, certain=certain)
        )
        for later, part in zip(reversed(range(len(parts))), parts, strict=True)
        if part.linked_term
    ]


def opposite(demand: Demand) -> Demand:
    """Returns the demand that is met where this one is not."""
    return [margin.opposite() for margin in demand]


class GoalArrays(NamedTuple):
    """A goal as compiled code takes it."""

    axes: Array
    """An AXIS for each axis (`grid.py`)."""
    nodes: Array
    """The NODE records of all trees (`trees.py`)."""
    masks: Array
    """The words of the nodes' unordered cells."""
    values: Array
    """For each margin, what each leaf adds."""
    is_exact: Array
    """For each leaf, whether it adds no rounding error to any margin."""
    margins: Array
    """A MARGIN for each margin."""
    link_bounds: Array
    """The rows of all link tables."""


class Goal:
    """A list of margins that must all be met."""

    def __init__(self, margins: Sequence[Margin]) -> None:
        self.margins = tuple(margins)
        parts = list(dict.fromkeys(margin.sum.trees for margin in margins))
        self.trees = trees = Trees.joined(parts)
        first_leaves = offsets_of([part.leaf_count for part in parts])
        values = np.zeros((len(margins), trees.leaf_count))
        is_exact = np.ones(trees.leaf_count, bool)
        for row, margin in zip(values, margins, strict=True):
            first = first_leaves[parts.index(margin.sum.trees)]
            leaves = slice(first, first + len(margin.sum.values))
            row[leaves] = margin.sum.values
            is_exact[leaves] &= margin.is_exact
        tables = tuple(
            dict.fromkeys(margin.linked_term.link_table for margin in margins if margin.linked_term)
        )
        records = np.array(list(_margin_records(margins, parts, tables)), MARGIN)
        self.arrays = GoalArrays(
            trees.grid.axes,
            trees.nodes,
            trees.masks,
            values,
            is_exact,
            records,
            joined_bounds(tables),
        )
        self._has_linked_sum = bool(tables)
        self._levels = np.array([records["certain"], records["maybe"]])[..., None]
        self._exact_levels = records["exact"][:, None]

    def avoiding(self, forbidden: Sequence[Sides]) -> "Goal":
        """Returns the goal of meeting this one outside all these boxes."""
        if not forbidden:
            return self
        return Goal([*self.margins, Margin(avoiding(self.trees.grid, forbidden), Levels.at(-0.5))])

    def verdicts(self, totals: Array, is_exact: Any) -> tuple[Array, Array]:
        """Returns at which points the goal is surely met, and at which it may be.

        `totals` has a row for each margin and a column for each point. `is_exact` says for each
        point whether its leaves add up without rounding.
        """
        slacks = totals - np.where(is_exact, self._exact_levels, self._levels)
        if self._has_linked_sum:
            self._link_terms(slacks[0], is_upper=False)
            self._link_terms(slacks[1], is_upper=True)
        surely, maybe = np.minimum.reduce(slacks, 1) >= 0
        return surely, maybe

    def verdicts_at(self, points: Sequence[Point]) -> tuple[Array, Array]:
        """Returns at which of these points the goal is surely met, and at which it may be."""
        arrays, leaves = self.arrays, self.trees.leaves_at(points)
        totals = [values[leaves].sum(axis=1) for values in arrays.values]
        is_exact = arrays.is_exact[leaves].all(axis=1)
        return self.verdicts(totals + arrays.margins["base"][:, None], is_exact)

    def _link_terms(self, slacks: Array, is_upper: bool) -> None:
        """Puts each linked sum's slack in the row of its last term, and 0 in its other rows."""
        total = np.zeros(slacks.shape[1])
        for row, (_, _, _, linked_term) in enumerate(self.margins):
            if linked_term:
                total += linked_term.bound(slacks[row], is_upper)
                slacks[row] = 0
                if not linked_term.later:
                    slacks[row] = total - (linked_term.maybe if is_upper else linked_term.certain)
                    total[:] = 0


def _margin_records(
    margins: Sequence[Margin], parts: Sequence[Trees], tables: Sequence[LinkTable]
) -> Iterator[tuple[float, ...]]:
    """Yields the fields of each MARGIN. The goal has the trees of `parts`, and these tables."""
    first_term = stop_term = 0
    for row, (total, levels, _, linked_term) in enumerate(margins):
        if linked_term is None:
            yield total.base, *levels, 0, sum(map(len, parts)), False, row, row + 1, *_NO_LINK
            continue
        if row >= stop_term:
            first_term, stop_term = row, row + 1 + linked_term.later
        used, table = linked_term.trees or range(len(total.trees)), linked_term.link_table
        first_tree = used.start + sum(map(len, parts[: parts.index(total.trees)]))
        first_step = sum(len(earlier.bounds) for earlier in tables[: tables.index(table)])
        yield (
            *(total.base, *levels),
            *(first_tree, len(used), linked_term.trees is not None),
            *(first_term, stop_term),
            *(first_step, len(table.bounds)),
            *(table.start, table.step, linked_term.sign, linked_term.maybe, linked_term.certain),
        )


@dataclass(frozen=True, eq=False)
class Target:
    """The points that have an outcome. `~` gives all other points, and `&` those of two targets."""

    goals: tuple[Goal, ...]
    """A point has the outcome if it meets any of these."""
    opposing: tuple[Goal, ...]
    """The goals of all other points."""
    settle: Callable[[Sequence[Point]], Array]
    """Asks the model whether points that rounding leaves in doubt meet the goals."""
    is_negated: bool = False
    """Whether `settle` speaks of the opposing goals instead."""

    def __invert__(self) -> "Target":
        return type(self)(self.opposing, self.goals, self.settle, not self.is_negated)

    def __and__(self, other: "Target") -> "Target":
        pairs = product(self.goals, other.goals)
        return Target(
            goals=tuple(Goal([*first.margins, *second.margins]) for first, second in pairs),
            opposing=self.opposing + other.opposing,
            settle=lambda points: self.settled(points) & other.settled(points),
        )

    @property
    def grid(self) -> Grid:
        """The cells that the points are made of."""
        return self.goals[0].trees.grid

    def verdicts_at(self, points: Sequence[Point]) -> tuple[Array, Array]:
        """Returns at which of these points the outcome surely holds, and at which it may."""
        surely, maybe = np.any([goal.verdicts_at(points) for goal in self.goals], axis=0)
        return surely, maybe

    def holds_at(self, point: Point) -> bool:
        """Returns whether the point has the outcome. Near a tie, it asks the model."""
        surely, maybe = self.verdicts_at([point])
        return bool(surely[0] or (maybe[0] and self.settled([point])[0]))

    def settled(self, points: Sequence[Point]) -> Array:
        """Returns whether each point has the outcome, by the model's own arithmetic."""
        return np.asarray(self.settle(points) != self.is_negated)


class LeafTarget(Target):
    """The outcome of a single tree."""

    @property
    def sum(self) -> Sum:
        """The tree, with a positive value in the leaves that give the outcome."""
        return self.goals[0].margins[0].sum

    def boxes(self) -> Iterator[Sides]:
        """Yields the box of each leaf that gives the outcome."""
        return (sides for _, leaf, sides in self.sum.trees.paths() if self.sum.values[leaf] > 0)
