"""Proves a finding's statement a second time, with the verifier's search.

A *point* stands for one row or for a pair, and a *box* is a set of points (see `space.py`). A
*target* is the set of points with some outcome. A *quantity* is a sum of trees, or a mean of such.

The two proofs share our reading of the model, which `predict` tests. Whatever else narrows the
first search is built again or checked: the rows of `where` (`scope.py`), the boxes that formulas
rule out (`formulas.py`), difference trees and implied margins (`rises.py`), and the neighbours of
`monotone` (`neighbours.py`).

The methods raise BackendError if the verifier disagrees with the search, and TimeoutError if the
clock runs out first.
"""

import math
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np

from contrastive import BackendError
from contrastive_trees.audits.checks import scope
from contrastive_trees.audits.checks.formulas import FormulaCheck
from contrastive_trees.audits.checks.neighbours import neighbour_boxes
from contrastive_trees.audits.checks.rises import Rises
from contrastive_trees.audits.space import Space, Values
from contrastive_trees.audits.statements import AtMost, Failure, Measure, Never, Statement
from contrastive_trees.check.verifier import find_outside, find_point
from contrastive_trees.clock import Clock
from contrastive_trees.ensemble.boxes import Box, Point, Region, Sides, is_in, point_in, within
from contrastive_trees.ensemble.goals import Target
from contrastive_trees.ensemble.quantities import Quantity, bound_of, reaching, resolution_of
from contrastive_trees.ensemble.trees import branches_of
from contrastive_trees.translation.scoring import Outcome

_BOUND_SHARE = 0.75
"""The share of the time left for confirming the search's bound. The rest is for a looser one."""
_LOOSER_BOUNDS = 8
"""So many looser bounds are tried at most, each half as far from the search's as the last."""
_SLACK_STEPS = 4
"""The searches add leaves in different orders, so values may differ by so many resolutions."""


class _Part(NamedTuple):
    """A part of the proof of a bound: one of the statement's raw sums, by its index, in one box."""

    raw_sum: int
    box: Box


class SecondProof:
    """The verifier's checks of one statement."""

    def __init__(self, statement: Statement, clock: Clock, ruled_out: Sequence[Sides]) -> None:
        """`ruled_out` has the boxes in which the search finds no rows. It may still grow."""
        self._statement, self._space, self._clock = statement, statement.space, clock
        self._ruled_out = ruled_out
        self._without_rows: list[Sides] = []
        """Those of the boxes that have been checked."""
        self._formulas = FormulaCheck(self._space, clock, statement.is_rising)
        self._is_scope_checked = False
        self.has_confirmed = False
        """Whether the verifier has confirmed the statement, or some bound."""

    def check_scope(self) -> None:
        """Checks that the space has just the rows that were asked about."""
        statement, space = self._statement, self._space
        if not self._is_scope_checked:
            scope.check_twins(space, statement.features)
            scope.check_region(space, self._clock)
            if statement.is_rising and space.twins:
                scope.check_order(space, self._at_most.order)
            self._is_scope_checked = True

    def confirm_no_rows(self) -> None:
        """Confirms that the space has no row at all."""
        if self._find(None, self._space.region.box):
            raise BackendError("the search found no row to audit, but the verifier finds one")

    def confirm_never(self) -> None:
        """Confirms that no row, or no pair, has any of the failures of a `Never`."""
        assert isinstance(self._statement, Never)
        self.check_scope()
        failures = self._statement.failures
        for place, failure in enumerate(failures):
            if _is_contradictory(self._space, failure) or self._mirrors(failure, failures[:place]):
                continue
            if self._find(self._failure_target(failure), self._space.region.box):
                raise BackendError("the search found no counterexample, but the verifier finds one")
        self.has_confirmed = True

    def confirmed_bound(self, claimed: float) -> float:
        """Returns the search's bound for an `AtMost`, or a looser one if the time runs out."""
        clock, deadline = self._clock, self._clock.deadline
        if self._has_equal_rows:
            # That holds for any rows at all, so those of `where` need no check.
            scope.check_twins(self._space, self._statement.features)
            self.has_confirmed = True
            return max(claimed, 0.0)
        open_parts = deque(self._parts)
        try:
            clock.deadline = _BOUND_SHARE * deadline + (1 - _BOUND_SHARE) * time.monotonic()
            self._confirm_level(open_parts, claimed)
            return claimed
        except TimeoutError:
            clock.deadline = deadline
            return self._looser_bound(open_parts, claimed)
        finally:
            clock.deadline = deadline

    def confirm_value(self, point: Point, value: float, is_greatest: bool) -> None:
        """Confirms that an example attains a value of an `AtMost`.

        The `is_greatest` value of `monotone` must be that of two neighbours. For any other, it is
        enough that the second row's cell is no lower.
        """
        statement = self._at_most
        points = [tuple(point[place] for place in places) for places in self._space.places]
        is_attained = False
        for quantity, slack in zip(self._signed_sums, self._slacks, strict=True):
            values = quantity.at(points)
            attained = values[-1] - values[0] if self._space.twins else values[0]
            is_attained |= attained >= value - slack
        if statement.measure is Measure.STEP:
            boxes = [part.box for part in self._parts] if is_greatest else [self._above(point)]
            is_attained &= any(is_in(point, dict(enumerate(box))) for box in boxes)
        if not is_attained:
            raise BackendError(f"the search's example does not attain its value, {value:.6g}")

    def confirm_unaffected(
        self, rows: Iterable[tuple[int, Point]], values_of: Callable[[int], Values]
    ) -> None:
        """Confirms that none of these rows of the data is the first of a pair that fails."""
        statement, space = self._statement, self._space
        if isinstance(statement, Never):
            targets = list(map(self._failure_target, statement.failures))
        else:
            targets = [self._target_above(0, statement.raw_sums[0].rounding)]
        for row, point in self._clock.during(rows):
            pairs = space.region.box if isinstance(statement, Never) else self._above(point)
            box = within(pairs, {axis: 1 << point[axis] for axis in space.places[0]})
            first_row = values_of(row) if self._formulas.sides_at(point) else None
            if any(self._find(target, box, first_row) for target in targets):
                raise BackendError(f"row {row} of the data has a fault that the search missed")

    def _find(
        self, target: Target | None, box: Box, first_row: Values | None = None
    ) -> Point | None:
        """Returns a point of the box that has the target, if one is given, and holds real rows."""
        self.check_scope()
        for sides in self._ruled_out[len(self._without_rows) :]:
            if self._formulas.has_rows(sides):
                raise BackendError("the search ruled out rows that follow all formulas")
            self._without_rows.append(sides)
        region = Region(box, (*self._space.region.forbidden, *self._without_rows))
        while True:
            if target is None:
                point = find_outside(region, point_in, self._clock)
            else:
                point = find_point(target, region, self._clock)
            if point is None or self._formulas.has_rows(self._formulas.sides_at(point), first_row):
                return point
            self._clock.check()
            region = Region(box, (*region.forbidden, self._formulas.sides_at(point)))

    @cached_property
    def _rises(self) -> Rises:
        return Rises(self._space, self._statement.is_rising)

    # Statements that something never happens

    def _failure_target(self, failure: Failure) -> Target:
        """Returns the points that have all outcomes of a failure."""
        if self._space.twins:
            return self._rises.flip(failure[0].outcome, failure[1].outcome)
        target = self._space.target(failure[0].outcome, failure[0].model)
        for outcome, model, _ in failure[1:]:
            target &= self._space.target(outcome, model)
        return target

    def _mirrors(self, failure: Failure, earlier: Sequence[Failure]) -> bool:
        """Returns whether each pair with a failure has an earlier one when its rows are swapped."""
        if not self._space.twins:
            return False
        first, second = failure[0].outcome, failure[1].outcome
        flips = {(flip[0].outcome, flip[1].outcome) for flip in earlier}
        if (second, first) in flips:
            return True
        # If the first row has a class that the second lacks, the second has one of the others.
        class_count = len(self._space.views[0].translation.model.classes)
        others = [Outcome(index) for index in range(class_count) if index != first.index]
        is_class_flip = first == Outcome(first.index) and second == ~first
        return is_class_flip and all((other, ~other) in flips for other in others)

    # Statements of a bound

    @property
    def _at_most(self) -> AtMost:
        assert isinstance(self._statement, AtMost)
        return self._statement

    @property
    def _has_equal_rows(self) -> bool:
        """Whether the statement is about two rows that the model cannot tell apart."""
        return bool(self._statement.features) and not self._space.twins

    @cached_property
    def _signed_sums(self) -> list[Quantity]:
        """Each raw sum, with the sign that makes the measure its value, or else its rise."""
        statement = self._at_most
        sign = -statement.sign if statement.measure is Measure.STEP else statement.sign
        return [raw_sum.quantity * sign for raw_sum in statement.raw_sums]

    @cached_property
    def _measures(self) -> list[Quantity]:
        """For each raw sum, the quantity that the statement bounds."""
        if not self._space.twins:
            return self._signed_sums
        return list(map(self._rises.of, self._signed_sums))

    @cached_property
    def _slacks(self) -> list[float]:
        """For each raw sum, by how much the order of its additions can change a measure."""
        tree_count = len(self._space.views[0].scoring.trees)
        slacks = []
        for quantity in self._signed_sums:
            magnitude = abs(bound_of(quantity)) + abs(bound_of(-quantity))
            slacks.append(_SLACK_STEPS * resolution_of(quantity) + tree_count * math.ulp(magnitude))
        return slacks

    @cached_property
    def _parts(self) -> list[_Part]:
        """The parts that together cover a bound."""
        statement, boxes = self._at_most, [self._space.region.box]
        if statement.measure is Measure.STEP:
            boxes = list(neighbour_boxes(self._space, statement.order))
        return [_Part(index, box) for index in range(len(statement.raw_sums)) for box in boxes]

    def _above(self, point: Point) -> Box:
        """Returns the pairs whose second row is in the cell of the point's first, or above it."""
        order = self._at_most.order
        axis, twin = next(iter(self._space.twins.items()))
        cells = order[order.index(point[axis]) :] if point[axis] in order else ()
        return within(self._space.region.box, {twin: sum(1 << cell for cell in cells)})

    def _target_above(self, raw_sum: int, level: float) -> Target:
        """Returns the points at which the measure of one raw sum passes a level."""
        statement = self._at_most
        if statement.measure is Measure.SCORE:
            no_better = (-math.inf, level) if statement.sign > 0 else (-level, math.inf)
            return self._space.target(~Outcome(statement.raw_sums[raw_sum].scored, no_better))
        return reaching(self._measures[raw_sum], level + self._slacks[raw_sum])

    def _confirm_level(self, open_parts: deque[_Part], level: float) -> None:
        """Confirms that no point passes a level. Each part is removed as soon as it is done."""
        self.check_scope()
        target_of = cache(lambda raw_sum: self._target_above(raw_sum, level))
        while open_parts:
            if self._find(target_of(open_parts[0].raw_sum), open_parts[0].box):
                raise self._bound_passed()
            open_parts.popleft()
            if open_parts:
                self._clock.check()
        self.has_confirmed = True

    def _bound_passed(self) -> BackendError:
        """Returns the error for a point that the verifier has found beyond the search's bound."""
        finding = "a row passes the score"
        if self._space.twins:
            change = "fall" if self._statement.is_rising else "difference"
            finding = f"a pair of rows has a {change} beyond the bound"
        return BackendError(f"the verifier finds that {finding} that the search proved")

    def _looser_bound(self, open_parts: deque[_Part], claimed: float) -> float:
        """Returns the bound nearest to the claimed one that the time allows to confirm."""
        bound = max(self._ceilings(), default=claimed)
        with suppress(TimeoutError):
            for _ in range(_LOOSER_BOUNDS):
                self._clock.check()
                level = (bound + claimed) / 2
                if not claimed < level < bound:
                    break
                self._confirm_level(open_parts.copy(), level)
                bound = level
        return max(bound, claimed)

    def _ceilings(self) -> Iterator[float]:
        """Yields for each raw sum a bound that holds for any rows at all, and needs no search."""
        if self._at_most.measure is Measure.SCORE:
            yield max(self._at_most.sign, 0)
            return
        everywhere = Region(self._space.grid.everything)
        for index, measure in enumerate(self._measures):
            ceiling = bound_of(measure)
            # The search uses `bound_of` too. If that is right, the verifier sees so at once.
            if find_point(self._target_above(index, ceiling), everywhere, Clock()):
                raise self._bound_passed()
            self.has_confirmed = True
            yield ceiling


def _is_contradictory(space: Space, failure: Failure) -> bool:
    """Returns whether a failure needs one model to give one row two exclusive outcomes."""
    if len(failure) < 2 or space.twins or not _are_one_model(space):
        return False
    first, second = failure[0].outcome, failure[1].outcome
    if first.ends and second.ends and first.is_negated and second.is_negated:
        lower, upper = sorted([first.ends, second.ends])
        leave_no_gap = lower[0] == -math.inf and upper[0] <= lower[1] and upper[1] == math.inf
        return leave_no_gap and first.index == second.index
    return second == ~first


def _are_one_model(space: Space) -> bool:
    """Returns whether the space's models have the same trees, and get the same from their sums."""
    first, second = space.views[0].scoring, space.views[-1].scoring
    if first is second:
        return True
    one, other = first.model, second.model
    has_fitted_curves = any(
        model.calibration or model.family.member_links for model in (one, other)
    )
    return (
        (one.fitted is other.fitted or not has_fitted_curves)
        and type(one.family) is type(other.family)
        and (one.link, one.cutoff) == (other.link, other.cutoff)
        and np.array_equal(first.base, second.base)
        and np.array_equal(first.values, second.values)
        and branches_of(first.trees) == branches_of(second.trees)
    )
