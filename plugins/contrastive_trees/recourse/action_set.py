"""Where one row can go, in values: its domains, the columns that follow them, and their prices."""

import math
from collections.abc import Iterator, Sequence
from itertools import combinations

import numpy as np

from contrastive import InputError, Kind, Objective
from contrastive.variables import Ends
from contrastive_trees.arrays import Array, mask_of
from contrastive_trees.clock import Clock
from contrastive_trees.ensemble.boxes import Box, Point, Region, Sides, changed, is_in, span
from contrastive_trees.ensemble.goals import LeafTarget, Target
from contrastive_trees.ensemble.tasks import RowTask
from contrastive_trees.features.axis import Axis
from contrastive_trees.features.derived import followed
from contrastive_trees.features.feature import Row
from contrastive_trees.features.wording import digits_of
from contrastive_trees.questions.question import Question
from contrastive_trees.recourse.domains import FAR, FeatureDomain
from contrastive_trees.search.choice import searcher_for
from contrastive_trees.values import is_number

Spans = dict[int, Ends]
"""By axis, the least and the greatest value of each part."""


class ActionSet:
    def __init__(self, question: Question, clock: Clock) -> None:
        assert question.allowed and question.costs
        self.question, self.clock, self.plan = question, clock, question.plan
        self.translation = translation = question.translation
        self.row, self.point, self.allowed = question.rows[0], question.points[0], question.allowed
        self.axes, self._prices = translation.axes, question.costs.prices.copy()
        self._axis_of = {axis.feature.columns[0]: n for n, axis in enumerate(self.axes)}
        derived = self.plan.links
        self.followers = {self._axis_of[each.column]: each for each in derived}
        self._rules = self.plan.permissions.inequalities
        parts = {self._axis_of[column] for column in self.plan.parts}
        self.domains = {
            n: self._domain(axis, n in parts)
            for n, axis in enumerate(self.axes)
            if axis.ordered and n not in self.followers
        }
        self._box = list(self.allowed.box)
        self.spans: Spans = {}
        for index, domain in self.domains.items():
            if index in parts and domain.is_missing:
                self._box[index] &= 1 << self.point[index]
            elif index in parts:
                self.spans[index] = self._whole_span(index)
            elif domain.step or domain.bounds != FAR:
                self._keep_to(index, FAR, self._box, self._prices)
        for index in self.followers:
            self._prices[slice(*translation.grid.offsets[index : index + 2])] = 0

    def _domain(self, axis: Axis, is_part: bool) -> FeatureDomain:
        feature, advice = axis.feature, self.plan.request.advice
        own, step = feature.read(self.row), self.plan.step_of(feature)
        if is_part and not step:
            step = 10.0 ** -digits_of(axis, [own] * is_number(own))
        is_bounded = advice and advice.familiar and math.isfinite(feature.span[0])
        return FeatureDomain(axis, own, step, feature.span if is_bounded else FAR)

    def _whole_span(self, index: int) -> Ends:
        """A column that divides stays on its side of 0."""
        domain, (low, high) = self.domains[index], FAR
        column = domain.axis.feature.columns[0]
        if any(column in derived.divisor_columns for derived in self.plan.derived):
            low, high = (math.ulp(0), high) if domain.own > 0 else (low, -math.ulp(0))
        return low, high

    def _keep_to(self, index: int, within: Ends, box: Box, prices: Array) -> None:
        """Leave an axis the cells that have a value of its domain, at the price of that."""
        domain, first = self.domains[index], self.translation.grid.firsts[index]
        values, own = domain.nearest(within), self.point[index]
        box[index] &= mask_of(is_taken := ~np.isnan(values)) | domain.is_missing << own
        if not domain.is_missing and self.plan.pricing:
            is_taken[own] = False
            distances = abs(values[is_taken] - domain.own)
            cells = first + np.flatnonzero(is_taken)
            prices[cells] = self.plan.pricing.of_moves(
                self.translation, domain.axis.feature, distances
            )

    def task(self, spans: Spans, forbidden: Sequence[Sides], target: Target) -> RowTask | None:
        """The search within some spans, or None if they have no row.

        A derived column starts in a cell that no row has, so it counts the same in every change.
        """
        box, prices, start, tight = list(self._box), self._prices.copy(), list(self.point), {}
        for index, ends in spans.items():
            self._keep_to(index, ends, box, prices)
            if not box[index]:
                return None
            tight[index] = self._tight(index, ends, box[index])
        if not self.may_hold(tight):
            return None
        for index, cells in self.followed(tight).items():
            box[index], start[index] = box[index] & cells, 0
        is_by_price = Objective.named(self.plan.request.objective) is Objective.COST
        region = Region(box, tuple(forbidden))
        return (
            RowTask(tuple(start), ~target, target, region, prices, is_by_price)
            if all(box)
            else None
        )

    def _tight(self, index: int, ends: Ends, cells: int) -> Ends:
        """The least and the greatest value that a part can take, within its ends and cells."""
        domain = self.domains[index]
        low, high = domain.axis.limits((cells & -cells).bit_length() - 1, cells.bit_length() - 1)
        low, high = max(ends[0], math.nextafter(low, math.inf)), min(ends[1], high)
        least = float(domain.up_to(max(low, domain.bounds[0])))
        most = float(domain.down_to(min(high, domain.bounds[1])))
        values = [least, most] * (least <= most) + [domain.own] * (low <= domain.own <= high)
        return min(values), max(values)

    def _by_column(self, spans: Spans) -> dict[int, Ends]:
        return {self.axes[index].feature.columns[0]: ends for index, ends in spans.items()}

    def may_hold(self, spans: Spans) -> bool:
        """Whether the inequalities can. A derived column in one stands for its formula."""
        known = self._by_column(spans)
        known |= {
            x.column: x.over(known)
            for x in self.plan.derived
            if known.keys() >= {*x.expression.columns}
        }
        return all(known.keys() >= {*rule.columns} and rule.may_hold(known) for rule in self._rules)

    def followed(self, spans: Spans) -> Sides:
        """The cells that each derived column can have. With a missing part, it stays."""
        known, sides = self._by_column(spans), {}
        for index, derived in self.followers.items():
            axis, parts = self.axes[index], derived.expression.columns
            if derived.lacks_a_part(self.row):
                sides[index] = 1 << self.point[index]
                continue
            # A marker has no span, but this formula computes with it as with any number.
            known = {column: (self.row[column],) * 2 for column in parts} | known
            if any(known[c] != (self.row[c],) * 2 for c in parts):
                first, last = map(axis.cell_of, derived.over(known))
                sides[index] = span(max(first, 1), max(last, 1))
            else:
                sides[index] = 0
            if all(known[c][0] <= self.row[c] <= known[c][1] for c in parts) or not sides[index]:
                sides[index] |= 1 << self.point[index]
        return sides

    def key(self, task: RowTask, point: Point) -> tuple[int, int]:
        assert task.prices is not None
        count = len(changed(point, task.row)) - len(self.followers)
        price = int(task.prices[task.grid.numbered(point)].sum())
        return (price, count) if task.price_first else (count, price)

    def row_at(self, point: Point, spans: Spans) -> Row:
        """The nearest row whose own features are in these cells."""
        row = list(self.row)
        for index in (n for n in changed(point, self.point) if n not in self.followers):
            axis, cell = self.axes[index], point[index]
            domain = self.domains.get(index)
            axis.feature.write(
                domain.value_in(cell, spans.get(index, FAR)) if domain else axis.sample(cell), row
            )
        return self.following(row)

    def following(self, row: Row) -> Row:
        try:
            return followed(self.plan.derived, row, self.row)
        except InputError:  # A divisor is 0.
            return []

    def holds(self, target: Target, point: Point) -> bool:
        return searcher_for(isinstance(target, LeafTarget), Kind.DIFFERENCE, self.clock).holds(
            target, point
        )

    def permits(self, row: Row, point: Point) -> bool:
        """Whether a row keeps the limits on its parts and derived columns, and all rules."""
        box, forbidden = self.allowed
        if not all(box[n] >> point[n] & 1 for n in (*self.spans, *self.followers)):
            return False
        values = ((n, row[self.axes[n].feature.columns[0]]) for n in self.spans)
        is_kept = not self._rules or self.may_hold({n: (value, value) for n, value in values})
        return is_kept and not any(is_in(point, sides) for sides in forbidden)

    def fault(self, row: Row, point: Point, spans: Spans, target: Target) -> int | None:
        """A part to split, unless the row keeps the limits and meets the target as it really is."""
        if not spans:
            return None
        columns = [c for each in self.plan.derived for c in each.expression.columns]
        if row:
            true = self.translation.point_of(row)
            off = [self.followers[n] for n in changed(true, point)]
            if self.permits(row, true) and (not off or self.holds(target, true)):
                return None
            columns = [c for each in off for c in each.expression.columns]
            columns += [] if self.permits(row, true) else self.plan.parts
        candidates = [self._axis_of[c] for c in columns if self._axis_of.get(c) in spans]
        return max(candidates, key=lambda index: self._width(index, spans[index]))

    def _width(self, index: int, ends: Ends) -> float:
        """How much splitting a part's span is likely to tell."""
        domain = self.domains[index]
        cells = self._box[index] & mask_of(~np.isnan(domain.nearest(ends)))
        low, high = self._tight(index, ends, cells)
        if low < high and low <= domain.own <= high:
            return math.inf
        return (high - low) / max(abs(low), abs(high), domain.axis.feature.deviation, math.ulp(0))

    def halves(self, index: int, spans: Spans) -> Iterator[Ends]:
        """Staying is a branch of its own. A span with no end is cut ever further out."""
        domain = self.domains[index]
        cells = self._box[index] & mask_of(~np.isnan(domain.nearest(spans[index])))
        (low, high), own = self._tight(index, spans[index], cells), domain.own
        if low == high:
            return iter(())
        if low <= own <= high:
            pieces = [
                (low, math.nextafter(own, -math.inf)),
                (own, own),
                (math.nextafter(own, math.inf), high),
            ]
            return (each for each in pieces if each[0] <= each[1])
        near, far = (low, high) if own < low else (high, low)
        reach = max(3 * abs(near - own), domain.axis.feature.deviation, abs(own), domain.step or 0)
        middle = near + math.copysign(min(abs(far - near) / 2, reach), far - near)
        middle = min(middle, math.nextafter(high, -math.inf))
        return iter([(low, middle), (math.nextafter(middle, math.inf), high)])

    def strangers(self, point: Point) -> list[Sides]:
        """The new pairs of categories in a point that the data never shows."""
        advice, axes = self.plan.request.advice, self.axes
        if not (advice and advice.familiar):
            return []
        pairs = combinations((n for n, axis in enumerate(axes) if not axis.ordered), 2)
        return [
            {a: 1 << point[a], b: 1 << point[b]}
            for a, b in pairs
            if (point[a], point[b]) != (self.point[a], self.point[b])
            and self.plan.statistics.is_unseen_combination(
                axes[a].feature, axes[a].sample(point[a]), axes[b].feature, axes[b].sample(point[b])
            )
        ]
