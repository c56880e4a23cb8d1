"""What a search looks for: a point at which some sums all reach their margins."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from contrastive_trees.arrays import Array, offsets_of
from contrastive_trees.ensemble.boxes import Point, Sides
from contrastive_trees.ensemble.grid import Grid
from contrastive_trees.ensemble.link_tables import LinkTable, Share, heights_of
from contrastive_trees.ensemble.sums import Sum, avoiding
from contrastive_trees.ensemble.trees import Trees

MARGIN = np.dtype(
    [
        *((name, float) for name in ("base", "maybe", "certain", "exact")),
        *(
            (name, np.int64)
            for name in ("tree", "trees", "first", "stop", "link_table", "steps", "apart")
        ),
        *((name, float) for name in ("start", "step", "sign", "linked_maybe", "linked_certain")),
    ]
)
"""A margin depends on as many `trees` from that `tree` on. If it is part of a linked_sum, that has the
margins from `first` up to `stop`, and its link_table has some `steps` from the place `link_table` on."""


class Levels(NamedTuple):
    """What a sum must reach. A library rounds, so between the first two only it can tell."""

    maybe: float
    certain: float
    exact: float
    """In place of both, where the leaves add up without rounding."""

    @classmethod
    def at(cls, level: float) -> "Levels":
        return cls(level, level, level)


class Margin(NamedTuple):
    """A sum, and what it must reach."""

    sum: Sum
    levels: Levels
    is_exact: Array | bool = True
    """For each leaf, whether it adds no rounding error."""
    share: Share | None = None
    """If it has one, it is not the sum that must reach a level, but the linked_sum."""

    def opposite(self) -> "Margin":
        """That the sum falls short or, for all its margins, that a linked_sum does."""
        (maybe, certain, exact), share = self.levels, self.share and self.share.opposite()
        return Margin(-self.sum, Levels(-certain, -maybe, -exact), self.is_exact, share)


Demand = list[Margin]
"""A single margin, or those of one linked_sum."""


def linked_sum(parts: Sequence[Margin], maybe: float, certain: float) -> Demand:
    """That the shares of these margins add up to a level."""
    return [
        part._replace(share=part.share._replace(later=later, maybe=maybe, certain=certain))
        for later, part in zip(reversed(range(len(parts))), parts, strict=True)
        if part.share
    ]


def opposite(demand: Demand) -> Demand:
    return [margin.opposite() for margin in demand]


class GoalArrays(NamedTuple):
    """The margins of a goal side by side, as compiled code takes them."""

    axes: Array
    nodes: Array
    masks: Array
    values: Array
    """For each margin, what each leaf adds."""
    is_exact: Array
    margins: Array
    heights: Array
    """Those of all link_tables."""


class Goal:
    """A list of margins that must all be met. It never changes."""

    def __init__(self, margins: Sequence[Margin]) -> None:
        self.margins = tuple(margins)
        parts = list(dict.fromkeys(margin.sum.trees for margin in margins))
        self.trees = trees = Trees.joined(parts)
        firsts = dict(zip(parts, offsets_of([part.leaf_count for part in parts]), strict=False))
        values, is_exact = (
            np.zeros((len(margins), trees.leaf_count)),
            np.ones(trees.leaf_count, bool),
        )
        for row, margin in zip(values, margins, strict=True):
            leaves = slice(first := firsts[margin.sum.trees], first + len(margin.sum.values))
            row[leaves] = margin.sum.values
            is_exact[leaves] &= margin.is_exact
        link_tables = tuple(dict.fromkeys(x.share.link_table for x in margins if x.share))
        records = np.array(list(_records(margins, parts, link_tables)), MARGIN)
        self.arrays = GoalArrays(
            trees.grid.axes,
            trees.nodes,
            trees.masks,
            values,
            is_exact,
            records,
            heights_of(link_tables),
        )
        self._has_linked_sum = bool(link_tables)
        self._levels = np.array([records["certain"], records["maybe"]])[..., None]
        self._exact_levels = records["exact"][:, None]

    def avoiding(self, forbidden: Sequence[Sides]) -> "Goal":
        """The same, but not in any of these boxes."""
        if not forbidden:
            return self
        return Goal([*self.margins, Margin(avoiding(self.trees.grid, forbidden), Levels.at(-0.5))])

    def verdicts(self, totals: Array, is_exact: Any) -> tuple[Array, Array]:
        """For columns of sums, one for each margin: where it is surely met, and where it may be."""
        surely, maybe = self._is_met(totals - np.where(is_exact, self._exact_levels, self._levels))
        return surely, maybe

    def verdicts_at(self, points: Sequence[Point]) -> tuple[Array, Array]:
        arrays, leaves = self.arrays, self.trees.leaves_at(points)
        totals = [values[leaves].sum(axis=1) for values in arrays.values]
        return self.verdicts(
            totals + arrays.margins["base"][:, None], arrays.is_exact[leaves].all(1)
        )

    def _is_met(self, slacks: Array) -> Array:
        """Its dimensions: surely or maybe, the margins, and the points."""
        for is_maybe, own in enumerate(slacks) if self._has_linked_sum else ():
            total = np.zeros(own.shape[1])
            for row, share in enumerate(margin.share for margin in self.margins):
                if share:
                    total, own[row] = total + share.heights(own[row], bool(is_maybe)), 0
                if share and not share.later:
                    own[row], total = total - (share.certain, share.maybe)[is_maybe], 0 * total
        return np.asarray(np.minimum.reduce(slacks, 1) >= 0)


def _records(
    margins: Sequence[Margin], parts: Sequence[Trees], link_tables: Sequence[LinkTable]
) -> Iterator[tuple[float, ...]]:
    first = stop = 0
    for row, (total, levels, _, share) in enumerate(margins):
        if share is None:
            yield total.base, *levels, 0, sum(map(len, parts)), row, row + 1, *[0] * 8
            continue
        first, stop = (first if row < stop else row), row + 1 + share.later
        link_table, own = share.link_table, share.trees or range(len(total.trees))
        tree = own.start + sum(map(len, parts[: parts.index(total.trees)]))
        place = sum(len(each.heights) for each in link_tables[: link_tables.index(link_table)])
        places = (
            tree,
            len(own),
            first,
            stop,
            place,
            len(link_table.heights),
            share.trees is not None,
        )
        numbers = link_table.start, link_table.step, share.sign, share.maybe, share.certain
        yield total.base, *levels, *places, *numbers


@dataclass(frozen=True, eq=False)
class Target:
    """The points that have an outcome: those that meet any of its goals."""

    goals: tuple[Goal, ...]
    opposing: tuple[Goal, ...]
    """Those of all other points."""
    settle: Callable[[Sequence[Point]], Array]
    """Says for points that rounding leaves in doubt whether they meet the goals."""
    is_negated: bool = False
    """Whether `settle` speaks of the opposing goals instead."""

    def __invert__(self) -> "Target":
        return type(self)(self.opposing, self.goals, self.settle, not self.is_negated)

    def __and__(self, other: "Target") -> "Target":
        pairs = product(self.goals, other.goals)
        goals = tuple(Goal([*first.margins, *second.margins]) for first, second in pairs)
        return Target(
            goals, self.opposing + other.opposing, lambda x: self.settled(x) & other.settled(x)
        )

    @property
    def grid(self) -> Grid:
        return self.goals[0].trees.grid

    def verdicts_at(self, points: Sequence[Point]) -> tuple[Array, Array]:
        """Where the outcome surely holds, and where it may."""
        surely, maybe = np.any([goal.verdicts_at(points) for goal in self.goals], axis=0)
        return surely, maybe

    def holds_at(self, point: Point) -> bool:
        surely, maybe = self.verdicts_at([point])
        return bool(surely[0] or (maybe[0] and self.settled([point])[0]))

    def settled(self, points: Sequence[Point]) -> Array:
        """Whether each point has the outcome, by the model's own arithmetic."""
        return np.asarray(self.settle(points) != self.is_negated)


class LeafTarget(Target):
    """The outcome of a single tree. Its one sum is positive in the leaves that give it."""

    @property
    def sum(self) -> Sum:
        return self.goals[0].margins[0].sum

    def boxes(self) -> Iterator[Sides]:
        """Those of the leaves that give the outcome."""
        return (sides for _, leaf, sides in self.sum.trees.paths() if self.sum.values[leaf] > 0)
