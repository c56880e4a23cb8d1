"""Claims about two rows that differ only in some features: a flip of the outcome, or a fall.

The two rows are one point of a doubled space, in which each axis that may differ has a *twin* for
the second row. This file writes such claims as targets and sums for the search, and looks for them
among the rows of the data.

An *axis* is a feature with the *cells* into which a model's thresholds cut it, and a *point* has
one cell of each axis. A *goal* is a list of *margins*: sums of trees, each with a level to reach
(see `ensemble/goals.py`).

A *box* has a set of cells of each feature. A *target* is the set of points that meet any of some
goals.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache, cached_property, partial
from itertools import chain, product
from math import prod, ulp

import numpy as np

from contrastive_trees.audits.question import Fault
from contrastive_trees.audits.search import AuditSearch, Objective, Witness
from contrastive_trees.audits.space import Space, Values
from contrastive_trees.ensemble.boxes import (
    Box,
    Cells,
    Point,
    members,
    moved,
    narrowed,
    point_in,
    within,
)
from contrastive_trees.ensemble.differences import Difference, Differences
from contrastive_trees.ensemble.goals import Goal, Levels, Margin, Target, linked_sum, opposite
from contrastive_trees.ensemble.link_tables import LinkedTerm
from contrastive_trees.ensemble.quantities import (
    LinkedSum,
    Quantity,
    goal_of,
    reaching,
    resolution_of,
    value_of,
)
from contrastive_trees.ensemble.sums import Sum
from contrastive_trees.ensemble.trees import Trees
from contrastive_trees.translation.means import MeanScoring
from contrastive_trees.translation.scoring import Outcome

Flip = tuple[Outcome, Outcome]
"""An outcome for the first row and one for the second, which the claim forbids together."""
_MOST_TRIED = 16
"""With more combinations of the features' cells, a row of the data gets a search of its own."""
_SPARE_STEPS = 1000
"""The slack of a level, in multiples of a sum's resolution.

It makes the order in which leaves are added irrelevant.
"""


class Pairs:
    """Builds the targets and sums about a question's pairs of rows, and finds pairs in the data."""

    def __init__(self, single: Space, search: AuditSearch) -> None:
        """`single` is the space of one row, and the search's is that doubled."""
        self._single, self._search, self._space = single, search, search.space
        self._scoring = single.views[0].scoring
        self._differences = Differences(self._scoring.trees, self._space.grid, self._space.twins)
        self._axis, self._twin = next(iter(self._space.twins.items()))
        """The first doubled axis, along which `monotone` looks, and its twin."""

    @cached_property
    def _difference(self) -> Difference:
        """Builds, for any sum of trees, the second row's sum less the first's."""
        return self._differences.within(self._space.grid.everything)

    @cached_property
    def _trees_by_row(self) -> list[Trees]:
        """The model's trees as they test the first row, and as they test the second."""
        return [self._space.trees_of(self._space.views[0], row) for row in (0, 1)]

    def flip(self, outcomes: Flip, scored: int) -> Fault:
        """Returns the fault that the first row has one outcome, and the second the other."""
        first, second = outcomes
        both = self._space.target(first) & self._space.target(second, row=1)
        goals = tuple(
            Goal([*goal.margins, *self._rises_of_sums(goal), *self._rises_of_means(goal)])
            for goal in both.goals
        )

        def is_shown_by(rows: list[Values]) -> bool:
            prediction = self._space.views[0].predict(rows, True)
            return bool(first.holds_in(prediction)[0] and second.holds_in(prediction)[1])

        return Fault(Target(goals, both.opposing, both.settle), is_shown_by, [scored])

    def _margins_by_row(self, goal: Goal) -> Iterator[tuple[Margin, Margin]]:
        """Yields each margin that a goal asks of the first row, with each of the second."""
        first_trees = goal.margins[0].sum.trees
        for first, second in product(goal.margins, repeat=2):
            if first.sum.trees is first_trees and second.sum.trees is not first_trees:
                yield first, second

    def _rises_of_sums(self, goal: Goal) -> Iterator[Margin]:
        """Yields margins that a goal implies, and that let the search prune much earlier.

        If the rows must lie on two sides of one sum, that must rise between them by the gap.
        """
        for first, second in self._margins_by_row(goal):
            if (
                first.linked_term
                or second.linked_term
                or not np.array_equal(first.sum.values, -second.sum.values)
            ):
                continue
            rise = self._difference.of(second.sum)
            gap = sum(
                min(margin.levels.maybe, margin.levels.exact) - margin.sum.base
                for margin in (first, second)
            )
            if gap <= 0:
                # A gap within rounding bounds little, but some tree must still rise. So each
                # tree that does is made to pay for the gap, and for a little more.
                spare = _SPARE_STEPS * resolution_of(rise)
                rise = Sum(rise.trees, rise.values + np.where(rise.values > 0, spare - gap, 0))
                gap = spare
            yield Margin(rise, Levels.at(gap - resolution_of(rise)))

    def _rises_of_means(self, goal: Goal) -> Iterator[Margin]:
        """Yields the margins that a goal implies for a mean of models, as `_rises_of_sums` does.

        The level that a mean must reach is kept with its last member.
        """
        for first, second in self._margins_by_row(goal):
            one, other = first.linked_term, second.linked_term
            if not (one and one.trees and other and other.trees):
                continue
            if not (one.later or other.later) and one.sign != other.sign:
                assert isinstance(self._scoring, MeanScoring)
                members_of_mean = (self._scoring.mean() * other.sign).parts
                rounding = 2 * max(self._scoring.tolerances)
                gap = max(one.maybe + other.maybe - 1e-12, ulp(0))
                yield from linked_sum(_gains(members_of_mean, self._difference, rounding), gap, gap)

    def rise(self, quantity: Quantity, difference: Difference | None = None) -> Quantity:
        """Returns by how much a quantity is greater for the second row than for the first."""
        difference = difference or self._difference
        if isinstance(quantity, Sum):
            return difference.of(quantity)
        first, second = (
            [part._replace(sum=replace(part.sum, trees=trees)) for part in quantity.parts]
            for trees in self._trees_by_row
        )
        ceiling = _gains(quantity.parts, difference, rounding=0)
        member_links = [*quantity.member_links, *quantity.member_links]
        return LinkedSum([*second, *opposite(first)], member_links, quantity.divisor, ceiling)

    def loss(self, quantity: Quantity, box: Box) -> Objective:
        """Returns what a quantity loses from the first row to the second, in a box of `steps`."""
        sides = {self._axis: box[self._axis], self._twin: box[self._twin]}
        difference = self._differences.within(within(self._space.grid.everything, sides))
        return Objective(self.rise(-quantity, difference), box)

    def steps(self, order: Sequence[int]) -> Iterator[Box]:
        """Yields the boxes of all pairs that are neighbours on the first doubled axis.

        `order` has its cells, ascending. Where a rule forbids the next cell, the neighbour is the
        first one past the gap. Gaps that come from formulas are not known in cells, so then every
        higher cell counts.
        """
        space, axis, twin = self._space, self._axis, self._twin
        box, forbidden = self._single.region
        following = list(space.twins)[1:]
        ruled = {index for sides in forbidden for index in sides}
        is_compared = space.inequalities and axis in self._search.derived_solver.parts
        has_unknown_gaps = is_compared or any(
            box[index] != space.grid.everything[index] or index in ruled for index in following
        )
        for place, cell in enumerate(order):
            start = narrowed(space.grid.everything, axis, 1 << cell)
            if has_unknown_gaps:
                yield narrowed(start, twin, sum(1 << higher for higher in order[place:]))
                continue
            if following:  # A derived column may change its cell while its part keeps one.
                yield narrowed(start, twin, 1 << cell)
            # The boxes of the first rows for which all cells so far were forbidden.
            skipping = {tuple(start)}
            for higher in order[place + 1 :]:
                yield from (narrowed(list(rows), twin, 1 << higher) for rows in sorted(skipping))
                gaps = [
                    sides | {axis: -1} for sides in forbidden if sides.get(axis, 0) >> higher & 1
                ]
                overlaps = (within(list(rows), gap) for rows in skipping for gap in gaps)
                skipping = {tuple(rows) for rows in overlaps if all(rows)}
                if not skipping:
                    break

    def flips_in_data(
        self, flips: Sequence[Flip], faults: Sequence[Fault], stride: int
    ) -> Iterator[Witness]:
        """Yields the rows of the data whose outcome some other values of the features flip.

        One pass over the trees tells the outcome in all cells of the widest doubled axis, and the
        cells of the other doubled axes are tried one by one.
        """
        box, search = self._space.region.box, self._search
        *tried, along = sorted(self._space.twins, key=lambda axis: box[axis].bit_count())
        combination_count = prod(box[axis].bit_count() for axis in tried)
        if search.derived_solver.parts or combination_count > _MOST_TRIED:
            return chain.from_iterable(
                search.scan_by_search(fault.target, stride) for fault in faults
            )
        target_of = cache(self._single.target)
        outcomes = set(chain(*flips))

        def find_pair(point: Point) -> Point | None:
            """Returns the point of a pair that starts at this row and flips, or None."""

            @cache
            def cells_with(outcome: Outcome, row: Point) -> Cells:
                if outcome.is_negated and ~outcome in outcomes:
                    return ~cells_with(~outcome, row)
                return search.searcher.where(target_of(outcome), row, along, box[along])

            first = point[: len(self._single.axes)]
            wanted = [end for start, end in flips if cells_with(start, first) >> first[along] & 1]
            combinations = product(*(members(box[axis]) for axis in tried))
            for outcome, cells in product(wanted, combinations):
                second = first
                for axis, cell in zip(tried, cells, strict=True):
                    second = moved(second, axis, cell)
                if flipping := cells_with(outcome, second) & self._room(second, along):
                    second = moved(second, along, point_in([flipping], (first[along],))[0])
                    return (*first, *(second[axis] for axis in self._space.twins))
            return None

        return search.scan(find_pair, stride)

    def falls_in_data(
        self, quantity: Quantity, order: Sequence[int], least: float, stride: int
    ) -> Iterator[Witness]:
        """Yields the rows of the data whose quantity loses over `least` at some higher value."""
        axis, search = self._axis, self._search
        if search.derived_solver.parts:
            falling = reaching(self.rise(-quantity), least)
            return search.scan_by_search(falling, stride, partial(self._box_above, order))
        if isinstance(quantity, Sum):
            quantity = _part_testing(quantity, axis)
        goal = goal_of(quantity, 0, 0)
        higher_cells = {cell: np.array(order[place + 1 :], int) for place, cell in enumerate(order)}

        def find_pair(point: Point) -> Point | None:
            """Returns the point of a pair that starts at this row and falls, or None."""
            first = point[: len(self._single.axes)]
            cells = higher_cells.get(first[axis])
            if cells is None or not len(cells):
                return None
            values = value_of(quantity, search.searcher.totals_along(goal, first, axis))
            lower_valued = cells[values[cells] < values[first[axis]] - least].tolist()
            room = self._room(first, axis)
            return next(((*first, cell) for cell in lower_valued if room >> cell & 1), None)

        return search.scan(find_pair, stride)

    def _box_above(self, order: Sequence[int], point: Point) -> Box:
        """Returns the box in which the second row's cell is at least the point's own."""
        own_cell = point[self._axis]
        cells = order[order.index(own_cell) :] if own_cell in order else ()
        return narrowed(self._space.region.box, self._twin, sum(1 << cell for cell in cells))

    def _room(self, point: Point, axis: int) -> Cells:
        """Returns the cells to which one row can move on an axis without breaking `where`."""
        region = self._single.region
        if not region.forbidden:
            return region.box[axis]
        return region.free_cells([1 << cell for cell in point], axis)

    def flips_by_predictions(self, flips: Sequence[Flip]) -> Iterator[Witness]:
        """Yields pairs from the data that differ only in the features, and flip by `predict`."""
        sample = self._search.sample
        rows = sample.predicted_rows
        groups = sample.twin_groups(rows, self._search.derived_solver.parts)
        prediction = sample.prediction(rows)
        for outcomes in flips:
            first, second = (outcome.holds_in(prediction) for outcome in outcomes)
            _, ones, others = np.intersect1d(groups[first], groups[second], return_indices=True)
            yield from map(
                self._witness_of, rows[first][ones].tolist(), rows[second][others].tolist()
            )

    def fall_by_predictions(self, order: Sequence[int], scored: int, sign: int) -> Witness | None:
        """Returns two rows of the data between which only the feature rises, and the score falls.

        With the sign −1, the score rises.
        """
        sample = self._search.sample
        rank_of = np.full(self._space.axes[self._axis].size, -1)
        rank_of[list(order)] = np.arange(len(order))
        ranks = rank_of[sample.cells[self._axis]]
        rows = sample.predicted_rows[ranks[sample.predicted_rows] >= 0]
        groups = sample.twin_groups(rows, self._search.derived_solver.parts)
        ascending = np.lexsort([ranks[rows], groups])
        rows, groups = rows[ascending], groups[ascending]
        scores = sample.prediction(rows).scores[:, scored]
        is_step_up = (np.diff(groups) == 0) & (np.diff(ranks[rows]) > 0)
        is_fall = sign * np.diff(scores) < -self._scoring.model.link.slack(scores[1:])
        falls = np.flatnonzero(is_step_up & is_fall)
        return self._witness_of(*rows[falls[0] : falls[0] + 2].tolist()) if len(falls) else None

    def _witness_of(self, first: int, second: int) -> Witness:
        """Returns a row of the data, and the same with another's values on the doubled axes."""
        sample, space = self._search.sample, self._space
        values, other_values = sample.values(first), sample.values(second)
        changes = {name: other_values[name] for axis in space.twins for name in space.names[axis]}
        count = len(self._single.axes)
        point = (*sample.point(first)[:count], *sample.point(second)[count:])
        return Witness(point, [values, values | changes], first, is_in_data=True)


def _gains(parts: Sequence[Margin], difference: Difference, rounding: float) -> list[Margin]:
    """Returns for each member of a mean the most that its score gains between the two rows.

    Each tree that rises may add `rounding` too.
    """
    gains = []
    for part in parts:
        assert part.linked_term
        rise = difference.of(part.sum)
        rounded_up = Sum(rise.trees, rise.values + np.where(rise.values > 0, rounding, 0))
        level = 0 if rounding else resolution_of(rise)
        gains.append(
            Margin(
                rounded_up,
                Levels.at(level),
                linked_term=LinkedTerm(part.linked_term.link_table.gains),
            )
        )
    return gains


def _part_testing(total: Sum, axis: int) -> Sum:
    """Returns the sum over the trees that test an axis. The others add the same to both rows."""
    nodes, roots = total.trees.nodes, total.trees.roots
    is_test = (nodes["axis"] == axis) & ~np.isin(np.arange(len(nodes)), roots)
    testing = np.flatnonzero(np.logical_or.reduceat(is_test, roots))
    return Sum(total.trees.parts(testing), total.values)
