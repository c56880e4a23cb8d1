"""Writes the points that may have the foil as an integer program.

A *cell* is an interval or a category that the model tells apart, and an *axis* is a feature with
its cells. A *point* has one cell of each axis, and a *box* has a set of cells of each. A *goal* is
a list of *margins*: sums of trees, each with a level to reach. The *foil* is the outcome that is
wanted in place of the row's.

A binary for each cell says that the point lies in it or in a later one of its axis. Each tree has
a weight of 1 to share between its leaves, and a leaf gets none unless the point lies in it. The
margins are sums over those weights, and a link function is rounded up to a staircase. Every point
with the foil is a solution, and so are near-ties.
"""

from collections import defaultdict
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from contrastive_trees.arrays import Array, offsets_of
from contrastive_trees.check.program import Linear, Program
from contrastive_trees.clock import Clock
from contrastive_trees.ensemble.boxes import Box, Cells, Point, Sides, beyond, runs, span
from contrastive_trees.ensemble.goals import Goal
from contrastive_trees.ensemble.link_tables import LinkedTerm, exponential
from contrastive_trees.ensemble.tasks import RowTask
from contrastive_trees.ensemble.trees import Trees

_SAMPLES, _STAIRS = 2**14, 64
"""A link function is sampled at so many gains, and rounded up to so many stairs."""


class _Leaves(NamedTuple):
    """The leaves of some trees that a permitted point can reach."""

    numbers: list[int]
    """The number of each leaf among those of its trees."""
    weights: range
    """The variable of each leaf."""
    starts: Array
    """Where the leaves of each tree begin."""


class Formulation:
    """The `program` for one task, to which the search adds cuts."""

    def __init__(self, task: RowTask, clock: Clock) -> None:
        self.grid, self.program = task.grid, Program()
        box, forbidden = task.allowed
        self._steps = list(map(self._add_axis, self.grid.sizes.tolist()))
        """For each axis and cell, the binary that says that the point lies there or later."""
        all_trees = dict.fromkeys(goal.trees for goal in task.foil.goals)
        self._leaves = {trees: self._add_trees(trees, box, clock) for trees in all_trees}
        choices = self.program.variables(len(task.foil.goals), is_binary=True)
        self.program.require(dict.fromkeys(choices, 1), 1, 1)
        for goal, is_chosen in zip(task.foil.goals, choices, strict=True):
            self._add_goal(goal, is_chosen)
        for axis, cells in enumerate(box):
            self.forbid({axis: self.grid.everything[axis] & ~cells})
        for sides in forbidden:
            self.forbid(sides)

    def forbid(self, sides: Sides) -> None:
        """Cuts off the points of a box."""
        terms = {
            step: sign for side in sides.items() for step, sign in self._lies_in(*side).items()
        }
        self.program.require(terms, most=len(sides) - 1)

    def forbid_leaves_of(self, point: Point) -> None:
        """Cuts off all points that reach the same leaves, as the model treats them alike."""
        reached = [
            leaves.weights[place]
            for trees, leaves in self._leaves.items()
            for place in np.searchsorted(leaves.numbers, trees.leaves_at([point])[0]).tolist()
        ]
        self.program.require(dict.fromkeys(reached, 1), most=len(reached) - 1)

    def total(self, numbers: Array) -> Linear:
        """Returns the sum over the point's cells of these numbers, which are one for each cell."""
        terms: dict[int, float] = {}
        for steps, axis_numbers in zip(self._steps, self.grid.by_axis(numbers), strict=True):
            terms.update(zip(steps, np.diff(axis_numbers, prepend=0).tolist(), strict=True))
        return terms

    def point_of(self, values: Array) -> Point:
        """Returns the point that a solution's values stand for."""
        return tuple(int((values[steps] > 0.5).sum()) - 1 for steps in self._steps)

    def _add_axis(self, size: int) -> range:
        """Adds the binaries of an axis with so many cells, and returns them."""
        steps = self.program.variables(size, is_binary=True)
        self.program.require({steps[0]: 1}, least=1)
        for earlier, later in pairwise(steps):
            self.program.require({earlier: 1, later: -1}, least=0)
        return steps

    def _lies_in(self, axis: int, cells: Cells, sign: int = 1) -> dict[int, float]:
        """Returns an expression that is `sign` if the point lies in these cells, and else 0."""
        steps, terms = self._steps[axis], defaultdict[int, float](float)
        for first, last in runs(cells, self.grid.ordered[axis]):
            terms[steps[first]] += sign
            if last + 1 < len(steps):
                terms[steps[last + 1]] -= sign
        return terms

    def _add_trees(self, trees: Trees, box: Box, clock: Clock) -> _Leaves:
        """Adds a weight for each leaf that meets the box."""
        tree, numbers, sides = zip(*clock.during(trees.paths(box)), strict=True)
        weights = self.program.variables(len(numbers), is_binary=False)
        starts = offsets_of(np.bincount(tree))
        for first, stop in clock.during(pairwise(starts.tolist())):
            self._add_tree(dict(zip(weights[first:stop], sides[first:stop], strict=True)))
        return _Leaves(list(numbers), weights, starts[:-1])

    def _add_tree(self, leaves: dict[int, Sides]) -> None:
        """Ties one tree's leaves to the point. `leaves` maps each weight to its leaf's box."""
        self.program.require(dict.fromkeys(leaves, 1), 1, 1)
        by_axis: dict[int, dict[Cells, list[int]]] = defaultdict(lambda: defaultdict(list))
        for leaf, sides in leaves.items():
            for axis, cells in sides.items():
                by_axis[axis][cells].append(leaf)
        for axis, groups in by_axis.items():
            ordered = span(0, self.grid.ordered[axis] - 1)
            for outer in sorted({half for cells in groups for half in _halves(cells, ordered)}):
                inside = (leaf for cells in groups if not cells & ~outer for leaf in groups[cells])
                terms = dict.fromkeys(inside, 1.0) | self._lies_in(axis, outer, sign=-1)
                self.program.require(terms, most=0)

    def _add_goal(self, goal: Goal, is_chosen: int) -> None:
        """Requires the goal's margins if the binary `is_chosen` is 1.

        Sums are counted from each tree's least value, so a goal that is not chosen needs 0.
        """
        numbers, weights, starts = self._leaves[goal.trees]
        arrays = goal.arrays
        level_name = "exact" if arrays.is_exact.all() else "maybe"
        levels = arrays.margins[level_name] - arrays.margins["base"]
        linked_sum, floor = dict[int, float](), 0.0
        for margin, values, level in zip(
            goal.margins, arrays.values[:, numbers], levels, strict=True
        ):
            least = np.minimum.reduceat(values, starts)
            gains = values - np.repeat(least, np.diff(starts, append=len(values)))
            reach = np.maximum.reduceat(gains, starts).sum()  # The most that the sum can gain.
            lack = level - least.sum()
            needs = {is_chosen: float(np.clip(lack, 0, reach + 1))}
            if linked_term := margin.linked_term:
                needs, rises, lowest = self._add_stairs(
                    linked_term, np.linspace(0, reach, _SAMPLES), lack
                )
                linked_sum, floor = linked_sum | rises, floor + lowest
            terms = dict(zip(weights, (-gains).tolist(), strict=True))
            self.program.require_roughly(terms | needs, most=0)
            if linked_term and not linked_term.later:
                needed = float(np.clip(linked_term.maybe - floor, 0, sum(linked_sum.values()) + 1))
                terms = {stair: -rise for stair, rise in linked_sum.items()}
                self.program.require_roughly(terms | {is_chosen: needed}, most=0)
                linked_sum, floor = {}, 0.0

    def _add_stairs(
        self, linked_term: LinkedTerm, gains: Array, lack: float
    ) -> tuple[dict[int, float], dict[int, float], float]:
        """Adds a binary for each stair of a staircase that lies above a term of a linked sum.

        Returns the width and the rise of each stair, and the height at which they start.
        """
        heights = linked_term.bound(gains - lack, is_upper=True)
        if linked_term.link_table is exponential():
            # It is compared with 1, so greater heights are all alike.
            heights = heights.clip(-2, 2)
        tops = np.searchsorted(heights, np.linspace(heights[0], heights[-1], _STAIRS), "right") - 1
        tops = np.unique([*tops, len(gains) - 1])
        stairs = self.program.variables(len(tops) - 1, is_binary=True)
        for earlier, later in pairwise(stairs):
            self.program.require({earlier: 1, later: -1}, least=0)
        widths, rises = np.diff(gains[tops[:-1]], prepend=0), np.diff(heights[tops])
        return (
            dict(zip(stairs, widths.tolist(), strict=True)),
            dict(zip(stairs, rises.tolist(), strict=True)),
            float(heights[tops[0]]),
        )


def _halves(cells: Cells, ordered: Cells) -> tuple[Cells, ...]:
    """Returns sets that overlap in just these cells. More leaves share them, for tighter bounds."""
    stretch = cells & ordered
    if not stretch:
        return (cells,)
    below, above = beyond(stretch, ordered)
    return (cells | below, cells | above) if below and above else (cells,)
