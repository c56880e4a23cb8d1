"""What sums of trees gain from the first row of a pair to the second, built for the second proof.

A *point* stands for both rows: each axis on which they may differ has a *twin* for the second. A
*margin* is a sum of trees with a level to reach, and a *goal* is a list of margins.

No search can afford to treat the rows as two unrelated copies of the model. So the first search
uses difference trees and implied margins (`ensemble/differences.py`, `audits/pairs.py`). They are
built again here, so that a fault in those cannot mislead both proofs.
"""

from dataclasses import replace
from functools import lru_cache
from itertools import product
from math import ulp

import numpy as np

from contrastive_trees.arrays import offsets_of
from contrastive_trees.audits.space import Space
from contrastive_trees.ensemble.boxes import Cells, span
from contrastive_trees.ensemble.goals import Goal, Levels, Margin, Target, linked_sum, opposite
from contrastive_trees.ensemble.link_tables import LinkedTerm, LinkTable
from contrastive_trees.ensemble.quantities import LinkedSum, Quantity, resolution_of
from contrastive_trees.ensemble.sums import Sum
from contrastive_trees.ensemble.trees import Branch, Trees, branches_of
from contrastive_trees.translation.means import MeanScoring
from contrastive_trees.translation.scoring import Outcome

_GAIN_BLOCKS = 1024
"""A link table is taken in so many blocks when its gains are bounded."""
_Step = tuple[int, Cells, int, int]
"""An axis, some of its cells, and the nodes that the first and the second row then reach."""


class _PairedTrees:
    """Trees that lead both rows through the model's at once. Each leaf is a pair of the model's."""

    def __init__(self, space: Space, is_rising: bool) -> None:
        trees, self._twins = space.views[0].scoring.trees, space.twins
        axis, twin = next(iter(space.twins.items()))
        self._rising_pair = (axis, twin) if is_rising and space.axes[axis].ordered else None
        self._old_nodes = branches_of(trees)
        tests_before = offsets_of(np.isin(trees.nodes["axis"], list(space.twins)))
        places = np.arange(len(trees.nodes))
        tests_below = tests_before[places + trees.nodes["size"]] - tests_before[places + 1]
        self._may_part: list[bool] = (tests_below > 0).tolist()
        """For each node, whether a test below it may send the rows different ways."""
        self._numbers = span(0, space.axes[axis].ordered - 1)
        """The ordered cells of the first doubled axis."""
        self._any_leaf = int(np.argmax(trees.nodes["leaf"] >= 0))
        """Both rows are put at this node where their rise is of no concern."""
        self._box = list(space.grid.everything)
        """The cells that lead to the node that is being added."""
        self._nodes: list[Branch] = []
        self._leaf_pairs: list[tuple[int, int]] = []
        roots = [root for root in trees.roots.tolist() if self._may_part[root]]
        for root in roots or [0]:
            self._add(0, self._box[0], root, root)
        self.trees = Trees.of_branches(space.grid, self._nodes, 2 * trees.depth)
        self.first_leaves, self.second_leaves = np.array(self._leaf_pairs).T

    def _add(self, axis: int, cells: Cells, first: int, second: int) -> None:
        """Adds a node for these cells, and its subtree. The rows are at these old nodes."""
        place, wider_cells = len(self._nodes), self._box[axis]
        self._nodes.append(self._old_nodes[0])  # A stand-in, until its size is known.
        self._box[axis] = cells
        if self._rising_pair and axis in self._rising_pair and not self._may_rise():
            first = second = self._any_leaf
        steps = self._steps(first, second)
        while len(steps) == 1:  # A test with one possible result needs no node.
            first, second = steps[0][2:]
            steps = self._steps(first, second)
        for step in steps:
            self._add(*step)
        self._box[axis] = wider_cells
        leaf = -1
        if not steps:
            leaf = len(self._leaf_pairs)
            leaves = self._old_nodes[first].leaf, self._old_nodes[second].leaf
            self._leaf_pairs.append((0, 0) if first == second else leaves)
        self._nodes[place] = Branch(axis, cells, len(self._nodes) - place, leaf)

    def _may_rise(self) -> bool:
        """Returns whether the second row may have a cell that is no lower than the first row's."""
        assert self._rising_pair
        axis, twin = self._rising_pair
        first_cells = self._box[axis]
        return self._box[twin] & self._numbers >= first_cells & -first_cells

    def _steps(self, first: int, second: int) -> list[_Step]:
        """Returns the possible results of the next test. There are none if the rise is settled.

        The row at the earlier node takes the test, so that a row that has just left the other
        waits for it to catch up.
        """
        nodes = self._old_nodes
        if first == second and not self._may_part[first]:
            return []
        is_first_next = nodes[second].leaf >= 0 or (first <= second and nodes[first].leaf < 0)
        parent = first if is_first_next else second
        child, end = parent + 1, parent + nodes[parent].size
        steps = []
        while child < end:
            axis, cells, size, _ = nodes[child]
            if first == second and axis not in self._twins:
                next_first, next_second = child, child
            elif is_first_next:
                next_first, next_second = child, second
            else:
                next_first, next_second = first, child
                axis = self._twins.get(axis, axis)
            if cells & self._box[axis]:
                steps.append((axis, cells & self._box[axis], next_first, next_second))
            child += size
        return steps


class Rises:
    """Builds the quantities and the targets about the pairs of one space."""

    def __init__(self, space: Space, is_rising: bool) -> None:
        """If it `is_rising`, pairs whose first doubled number falls may get any value."""
        self._space, self._paired = space, _PairedTrees(space, is_rising)

    def of(self, quantity: Quantity) -> Quantity:
        """Returns by how much a quantity is greater for the second row than for the first."""
        if isinstance(quantity, Sum):
            return self._of_sum(quantity)
        first, second = (self._terms_for_row(quantity, row) for row in (0, 1))
        links = [*quantity.member_links, *quantity.member_links]
        gains = [self._gain(part, rounding=0) for part in quantity.parts]
        return LinkedSum([*second, *opposite(first)], links, quantity.divisor, gains)

    def flip(self, first: Outcome, second: Outcome) -> Target:
        """Returns the pairs whose rows have these two outcomes, which no one row has together."""
        first_target, second_target = self._space.target(first), self._space.target(second, row=1)
        goals = []
        for start, end in product(first_target.goals, second_target.goals):
            goals.append(Goal([*start.margins, *end.margins, *self._implied(start, end)]))
        return Target(
            goals=tuple(goals),
            opposing=first_target.opposing + second_target.opposing,
            settle=lambda points: first_target.settled(points) & second_target.settled(points),
        )

    def _implied(self, start: Goal, end: Goal) -> list[Margin]:
        """Returns margins that hold wherever the first row meets `start`, and the second `end`."""
        scoring = self._space.views[0].scoring
        if isinstance(scoring, MeanScoring):
            # One mean is high enough and its negation was too, so its members gain the gap.
            last_terms = [goal.margins[-1].linked_term for goal in (start, end)]
            gap = sum(term.maybe for term in last_terms if term) - 1e-12
            least_gain = max(gap, ulp(0))
            gains = [self._gain(part, 2 * max(scoring.tolerances)) for part in end.margins]
            return linked_sum(gains, least_gain, least_gain)
        margins = []
        for before, after in product(start.margins, end.margins):
            is_linked = before.linked_term or after.linked_term
            if not is_linked and np.array_equal(before.sum.values, -after.sum.values):
                margins += self._crossing(before, after)
        return margins

    def _crossing(self, before: Margin, after: Margin) -> list[Margin]:
        """Returns what a sum must gain to meet `after`, if its negation has met `before`."""
        rise = self._of_sum(after.sum)
        gap = _least_total(before) + _least_total(after) - resolution_of(rise)
        margins = [Margin(rise, Levels.at(gap))]
        if gap <= 0:  # Rounding may cross so small a gap, but only if some tree rises.
            rising_trees = Sum(rise.trees, (rise.values > 0).astype(float))
            margins.append(Margin(rising_trees, Levels.at(0.5)))
        return margins

    def _of_sum(self, total: Sum) -> Sum:
        """Returns the second row's sum less the first's."""
        paired = self._paired
        rises = total.values[paired.second_leaves] - total.values[paired.first_leaves]
        return Sum(paired.trees, rises)

    def _terms_for_row(self, mean: LinkedSum, row: int) -> list[Margin]:
        """Returns the terms of a mean of models, as they test one of the two rows."""
        trees = self._space.trees_of(self._space.views[0], row)
        return [part._replace(sum=replace(part.sum, trees=trees)) for part in mean.parts]

    def _gain(self, member: Margin, rounding: float) -> Margin:
        """Returns a term that is no less than what a member of a mean gains between the rows.

        Each tree that rises may add `rounding` too.
        """
        assert member.linked_term
        rise = self._of_sum(member.sum)
        rounded_up = Sum(rise.trees, rise.values + rounding * (rise.values > 0))
        no_gain = 0 if rounding else resolution_of(rise)
        term = LinkedTerm(_greatest_gains(member.linked_term.link_table))
        return Margin(rounded_up, Levels.at(no_gain), linked_term=term)


def _least_total(margin: Margin) -> float:
    """Returns the least total of leaves that may meet a margin."""
    return min(margin.levels.maybe, margin.levels.exact) - margin.sum.base


@lru_cache(64)
def _greatest_gains(table: LinkTable) -> LinkTable:
    """Returns a table of the most that a link function gains, by the rise of its argument."""
    blocks = table.bounds.reshape(_GAIN_BLOCKS, -1, 2)
    lowest, highest = blocks[:, :, 0].min(axis=1), blocks[:, :, 1].max(axis=1)
    gains = [0.0]
    # An argument that rises by up to n widths of a block ends at most n blocks further on.
    for distance in range(1, _GAIN_BLOCKS):
        gains.append(max(gains[-1], (highest[distance:] - lowest[:-distance]).max()))
    width = table.step * blocks.shape[1]
    # A rise of 0 falls just within the first step, whose gain is 0.
    return LinkTable(np.column_stack([gains, gains]), -width * (1 - 1e-12), width)
