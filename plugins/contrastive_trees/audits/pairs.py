"""Two rows that differ only in some features: when they get two outcomes, and when a sum falls."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import chain, product
from math import prod, ulp

import numpy as np

from contrastive_trees.audits.question import Fault
from contrastive_trees.audits.search import AuditSearch, Witness
from contrastive_trees.audits.space import Space, Values
from contrastive_trees.ensemble.boxes import (
    Box,
    Cells,
    Point,
    Region,
    members,
    moved,
    narrowed,
    point_in,
    within,
)
from contrastive_trees.ensemble.differences import Difference, Differences
from contrastive_trees.ensemble.goals import Goal, Levels, Margin, Target, linked_sum, opposite
from contrastive_trees.ensemble.link_tables import Share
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

_MOST_TRIED = 16
"""With more combinations of the other features, a row of the data gets a search of its own."""


class Pairs:
    def __init__(self, single: Space, search: AuditSearch) -> None:
        self._single, self._search, self._space = single, search, search.space
        trees = single.views[0].scoring.trees
        self._differences = Differences(trees, self._space.grid, self._space.twins)

    @cached_property
    def difference(self) -> Difference:
        return self._differences.within(self._space.grid.everything)

    def flip(self, first: Outcome, second: Outcome, scored: int) -> Fault:
        """That the first row has one outcome, and the second the other."""
        space = self._space
        both = space.target(first) & space.target(second, row=1)
        goals = tuple(Goal([*goal.margins, *self._implied(goal)]) for goal in both.goals)

        def is_shown(rows: list[Values]) -> bool:
            found = space.views[0].predict(rows, True)
            return bool(first.holds_in(found)[0] and second.holds_in(found)[1])

        return Fault(Target(goals, both.opposing, both.settle), is_shown, [scored])

    def _implied(self, goal: Goal) -> Iterator[Margin]:
        """If the rows must be on two sides of one sum, it must rise by the gap.

        A gap within rounding bounds little, but some tree must still rise.
        """
        own = goal.margins[0].sum.trees
        linear = [margin for margin in goal.margins if not margin.share]
        for one, other in product(linear, repeat=2):
            is_opposite = np.array_equal(one.sum.values, -other.sum.values)
            if one.sum.trees is own and other.sum.trees is not own and is_opposite:
                rise = self.difference.of(other.sum)
                gap = sum(min(x.levels.maybe, x.levels.exact) - x.sum.base for x in (one, other))
                if gap <= 0:  # A tree that rises pays for the gap, and a little more.
                    spare = 1000 * resolution_of(rise)
                    rise = Sum(rise.trees, rise.values + (rise.values > 0) * (spare - gap))
                    gap = spare
                yield Margin(rise, Levels.at(gap - resolution_of(rise)))
        scoring = self._single.views[0].scoring
        means = [(x, x.share) for x in goal.margins if x.share and x.share.trees]
        for (one, first), (other, second) in product(means, repeat=2):
            are_ends = not (first.later or second.later) and first.sign != second.sign
            if one.sum.trees is own and other.sum.trees is not own and are_ends:
                assert isinstance(scoring, MeanScoring)
                parts = (scoring.mean() * second.sign).parts
                gains = self._gains(parts, self.difference, 2 * max(scoring.tolerances))
                gap = max(first.maybe + second.maybe - 1e-12, ulp(0))
                yield from linked_sum(gains, gap, gap)

    def _gains(self, parts: Sequence[Margin], difference: Difference, spare: float) -> list[Margin]:
        """The most that each part of a linked_sum gains. A tree that rises may round by `spare`."""
        rises = [(difference.of(part.sum), part.share.link_table) for part in parts if part.share]
        return [
            Margin(
                Sum(rise.trees, rise.values + (rise.values > 0) * spare),
                Levels.at(resolution_of(rise) * (not spare)),
                share=Share(link_table.gains),
            )
            for rise, link_table in rises
        ]

    def rise(self, total: Quantity, difference: Difference | None = None) -> Quantity:
        """What the second row has more than the first."""
        difference = difference or self.difference
        if isinstance(total, Sum):
            return difference.of(total)
        first, second = (
            [part._replace(sum=replace(part.sum, trees=trees)) for part in total.parts]
            for trees in self._trees
        )
        parts, ceiling = [*second, *opposite(first)], self._gains(total.parts, difference, 0)
        return LinkedSum(parts, [*total.bends] * 2, total.divisor, ceiling)

    @cached_property
    def _trees(self) -> list[Trees]:
        """Those of each row."""
        return [self._space.trees_of(self._space.views[0], row) for row in (0, 1)]

    def flips_in_data(
        self, outcomes: Sequence[tuple[Outcome, Outcome]], faults: Sequence[Fault], stride: int
    ) -> Iterator[Witness]:
        box, search = self._space.region.box, self._search
        *tried, along = sorted(self._space.twins, key=lambda n: box[n].bit_count())
        if search.derived_solver.parts or prod(box[n].bit_count() for n in tried) > _MOST_TRIED:
            return chain.from_iterable(
                search.in_data(x.target, None, stride=stride) for x in faults
            )
        targets = {
            x: self._single.target(x)
            for x in chain(*outcomes)
            if not x.is_negated or ~x not in chain(*outcomes)
        }

        def cells(
            outcome: Outcome, point: Point, known: dict[tuple[Outcome, Point], Cells]
        ) -> Cells:
            if outcome not in targets:
                return ~cells(~outcome, point, known)
            if (outcome, point) not in known:
                known[outcome, point] = search.searcher.where(
                    targets[outcome], point, along, box[along]
                )
            return known[outcome, point]

        def showing(point: Point) -> Point | None:
            own, known = point[: len(self._single.axes)], dict[tuple[Outcome, Point], Cells]()
            for second in (b for a, b in outcomes if cells(a, own, known) >> own[along] & 1):
                for combination in product(*(members(box[n]) for n in tried)):
                    other = own
                    for axis, cell in zip(tried, combination, strict=True):
                        other = moved(other, axis, cell)
                    if found := cells(second, other, known) & self._room(other, along):
                        other = moved(other, along, point_in([found], (own[along],))[0])
                        return (*own, *(other[n] for n in self._space.twins))
            return None

        return search.in_data(faults[0].target, showing, stride=stride)

    def flips_by_predictions(
        self, outcomes: Sequence[tuple[Outcome, Outcome]]
    ) -> Iterator[Witness]:
        """Two rows of the data that differ only in the features, and that get such outcomes."""
        sample = self._search.sample
        rows = sample.predicted_rows
        groups = sample.twin_groups(rows, self._search.derived_solver.parts)
        prediction = sample.prediction(rows)
        for pair in outcomes:
            first, second = (np.flatnonzero(outcome.holds_in(prediction)) for outcome in pair)
            _, ones, others = np.intersect1d(groups[first], groups[second], return_indices=True)
            for one, other in zip(rows[first[ones]], rows[second[others]], strict=True):
                yield self._witness_of(int(one), int(other))

    def fall_by_predictions(self, order: Sequence[int], scored: int, sign: int) -> Witness | None:
        """Two rows of the data between which the feature alone rises, and `sign` × score falls."""
        sample, axis = self._search.sample, next(iter(self._space.twins))
        ranks = np.full(self._space.axes[axis].size, -1)
        ranks[list(order)] = np.arange(len(order))
        rows = sample.predicted_rows
        rows = rows[ranks[sample.cells(axis)[rows]] >= 0]
        groups = sample.twin_groups(rows, self._search.derived_solver.parts)
        ranks = ranks[sample.cells(axis)[rows]]
        ascending = np.lexsort([ranks, groups])
        rows, groups, ranks = rows[ascending], groups[ascending], ranks[ascending]
        scores = sample.prediction(rows).scores[:, scored]
        slack = self._single.views[0].translation.model.link.slack(scores[1:])
        is_step_up = (np.diff(groups) == 0) & (np.diff(ranks) > 0)
        falls = np.flatnonzero(is_step_up & (sign * np.diff(scores) < -slack))
        return self._witness_of(*rows[falls[0] : falls[0] + 2].tolist()) if len(falls) else None

    def _witness_of(self, first: int, second: int) -> Witness:
        """The first row, and the same with the second's values on the doubled axes."""
        sample, space = self._search.sample, self._space
        values, other_values = sample.values(first), sample.values(second)
        changes = {name: other_values[name] for axis in space.twins for name in space.names[axis]}
        count = len(self._single.axes)
        point = (*sample.point(first)[:count], *sample.point(second)[count:])
        return Witness(point, [values, values | changes], first, True)

    def _room(self, point: Point, axis: int) -> Cells:
        region: Region = self._single.region
        return (
            region.room([1 << cell for cell in point], axis)
            if region.forbidden
            else region.box[axis]
        )

    def steps(self, order: Sequence[int]) -> Iterator[Box]:
        """The boxes of all pairs that are next to each other on the first twin's axis.

        Where a rule forbids the next cell, that is the first one past the gap. Gaps that come
        from formulas are not known in cells, so then every higher cell counts.
        """
        space, (axis, *following) = self._space, self._space.twins
        (box, forbidden), twin = self._single.region, space.twins[axis]
        is_ruled = any(
            box[n] != space.grid.everything[n] or any(n in x for x in forbidden) for n in following
        )
        for place, cell in enumerate(order):
            start = narrowed(space.grid.everything, axis, 1 << cell)
            if is_ruled or (space.inequalities and axis in self._search.derived_solver.parts):
                yield narrowed(start, twin, sum(1 << each for each in order[place:]))
                continue
            if following:
                yield narrowed(start, twin, 1 << cell)
            contexts = {tuple(start)}
            for later in order[place + 1 :]:
                yield from (narrowed(list(each), twin, 1 << later) for each in sorted(contexts))
                gaps = [x | {axis: -1} for x in forbidden if x.get(axis, 0) >> later & 1]
                inner = (within(list(each), sides) for each in contexts for sides in gaps)
                if not (contexts := {tuple(each) for each in inner if all(each)}):
                    break

    def loss(self, total: Quantity, box: Box) -> tuple[Quantity, Box]:
        """What a sum loses from the first row to the second."""
        axis, twin = next(iter(self._space.twins.items()))
        pinned = within(self._space.grid.everything, {axis: box[axis], twin: box[twin]})
        return self.rise(-total, self._differences.within(pinned)), box

    def falls_in_data(
        self, total: Quantity, order: Sequence[int], least: float, stride: int
    ) -> Iterator[Witness]:
        """The rows whose sum loses over `least` if the feature rises from their own value."""
        (axis, twin), search = next(iter(self._space.twins.items())), self._search
        if self._search.derived_solver.parts:

            def box_of(point: Point) -> Box:
                box = list(self._space.region.box)
                box[twin] = sum(
                    1 << cell for cell in order if point[axis] in order and cell >= point[axis]
                )
                return box

            return search.in_data(reaching(self.rise(-total), least), None, box_of, stride)
        if isinstance(total, Sum):  # The other trees add the same to both rows.
            nodes, roots = total.trees.nodes, total.trees.roots
            is_testing = (nodes["axis"] == axis) & ~np.isin(np.arange(len(nodes)), roots)
            trees = total.trees.parts(np.flatnonzero(np.logical_or.reduceat(is_testing, roots)))
            total = Sum(trees, total.values)
        goal = goal_of(total, 0, 0)
        later = {cell: np.array(order[n + 1 :], int) for n, cell in enumerate(order)}

        def showing(point: Point) -> Point | None:
            own = point[: len(self._single.axes)]
            if not len(cells := later.get(own[axis], ())):
                return None
            sums, room = (
                value_of(total, search.searcher.totals_along(goal, own, axis)),
                self._room(own, axis),
            )
            lower = (
                x for x in cells[sums[cells] < sums[own[axis]] - least].tolist() if room >> x & 1
            )
            return next(((*own, cell) for cell in lower), None)

        return search.in_data(reaching(total, 0), showing, stride=stride)
