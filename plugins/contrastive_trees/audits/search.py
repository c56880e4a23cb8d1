"""The searches of one audit: for rows that meet a target, and for the greatest value of a sum."""

import math
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

from contrastive import BackendError, InputError
from contrastive_trees.audits.derived_values import DerivedSolver
from contrastive_trees.audits.sample import PredictionTest, Sample
from contrastive_trees.audits.space import Space, Values
from contrastive_trees.clock import Clock
from contrastive_trees.ensemble.boxes import (
    Box,
    Point,
    Region,
    Sides,
    changed,
    moved,
    overlap,
    point_in,
)
from contrastive_trees.ensemble.goals import Target
from contrastive_trees.ensemble.quantities import Quantity, reaching, resolution_of
from contrastive_trees.ensemble.tasks import RowTask
from contrastive_trees.search.ensemble_searcher import EnsembleSearcher
from contrastive_trees.search.maximum import maximize


class Witness(NamedTuple):
    point: Point
    rows: list[Values]
    row: int | None = None
    """The place in the data of the row that one of them is, or is near to."""
    is_in_data: bool = False


Showing = Callable[[Point], Point | None]
"""For the point of a row of the data, one of the same first row that shows the fault."""


@dataclass
class Maximum:
    """What is known of the greatest value."""

    value: float = -math.inf
    bound: float = math.inf
    witness: Witness | None = None
    total: Quantity | None = None
    box: Box | None = None


class AuditSearch:
    def __init__(
        self,
        space: Space,
        sample: Sample,
        clock: Clock,
        crosscheck: bool,
        rising: int | None = None,
    ) -> None:
        self.space, self.sample, self.clock, self._crosscheck = space, sample, clock, crosscheck
        self.searcher, self.derived_solver = (
            EnsembleSearcher(clock),
            DerivedSolver(space, clock, rising),
        )
        self._untrue: list[Sides] = []
        """The boxes in which a derived column was found to contradict its parts."""
        usual = (axis.cell_of(axis.feature.median) if axis.ordered else 0 for axis in space.axes)
        self._near = point_in(space.region.box, tuple(usual))

    def _region(self, box: Box | None) -> Region:
        own, forbidden = self.space.region
        return Region(overlap(own, box or own), (*forbidden, *self._untrue))

    def _witness(self, point: Point) -> Witness | None:
        if isinstance(rows := self.derived_solver.rows(point, self.space.usual), list):
            return Witness(point, rows)
        self._untrue.append(rows)
        return None

    def find(self, target: Target, box: Box | None = None) -> Witness | None:
        """None is a proof."""
        while point := self.searcher.find(target, self._region(box), self._near):
            if witness := self._witness(point):
                return witness
        self._check_that_none(target, box)
        return None

    def _check_that_none(self, target: Target, box: Box | None) -> None:
        if self._crosscheck and all((region := self._region(box)).box):
            from contrastive_trees.check import milp

            task = RowTask(point_in(region.box, self._near), ~target, target, region)
            if any(each.terms for each in milp.difference(task, self.clock)):
                raise BackendError("'milp' has found a row that 'boxes' ruled out")

    def raise_to(self, maximum: Maximum, total: Quantity, box: Box | None = None) -> None:
        """Make it the greatest of this sum too. On a TimeoutError, its bound is this sum's."""
        is_done = False
        while not is_done and all((region := self._region(box)).box):
            near = point_in(region.box, maximum.witness.point if maximum.witness else self._near)
            for point, value, bound in maximize(self.searcher, total, region, near, maximum.value):
                maximum.bound = min(maximum.bound, bound)
                if point and not (witness := self._witness(point)):
                    break
                if point:
                    maximum.value, maximum.witness, maximum.total, maximum.box = (
                        value,
                        witness,
                        total,
                        box,
                    )
            else:
                is_done = True
        if self._crosscheck and maximum.witness:
            self._check_that_none(reaching(total, maximum.value + 1000 * resolution_of(total)), box)

    def in_data(
        self,
        target: Target,
        showing: Showing | None,
        box_of: Callable[[Point], Box] | None = None,
        stride: int = 1,
    ) -> Iterator[Witness]:
        """A witness for each row of the data that has one. `showing` is quicker than a search."""
        own, sample = len(self.space.places[0]), self.sample
        for row, point in self.clock.during(sample.points(sample.inside[::stride])):
            if showing and not self.derived_solver.parts:
                if found := showing(point):
                    yield Witness(found, [], row, True)
                continue
            box = [1 << cell for cell in point[:own]] + (
                box_of(point) if box_of else self.space.region.box
            )[own:]
            region = Region(overlap(box, self.space.region.box), self.space.region.forbidden)
            while found := self.searcher.find(target, region, point):
                if isinstance(
                    rows := self.derived_solver.rows(found, sample.values(row), True), list
                ):
                    yield Witness(found, rows, row, True)
                    break
                region = Region(region.box, (*region.forbidden, rows))

    def refuting_rows(self, shows_fault: PredictionTest) -> Iterator[Witness]:
        """The rows of the data that show a fault by the models' own predictions."""
        for rows in self.sample.rows_passing(shows_fault, self.clock):
            for row, point in self.clock.during(self.sample.points(rows)):
                yield Witness(point, [], row, True)

    def cover_the_data(self) -> None:
        """Make sure that what is proved of the space is proved of every row of the data.

        Raises InputError if a row is outside the space, or if we misread a model there.
        """
        self.sample.predict_all(self.clock)
        for row, derived in self.sample.rows_off_their_formula():
            # Other values in the same cells may give the row's own result, and stand in for it.
            if not isinstance(
                self.derived_solver.rows(self.sample.point(row), self.space.usual), list
            ):
                raise InputError(
                    f"row {row} of the data does not have exactly {derived.name} = {derived.text}, "
                    "and the model tells the difference; compute that column again, or deny the "
                    f"formula with derived={{{derived.name!r}: False}}"
                )

    def is_empty(self) -> bool:
        """Whether derived columns and inequalities leave no row."""
        with suppress(TimeoutError):
            while point := next(self._region(None).points(self._near), None):
                if self._witness(point):
                    return False
            return True
        return False

    def near_the_data(
        self, witness: Witness, target: Target | None, box: Box | None = None
    ) -> Witness:
        """Each axis goes back towards the nearest row for as long as the target is met."""
        point, region, row = witness.point, self._region(box), witness.row
        while (
            target
            and not witness.is_in_data
            and row != (row := self.sample.nearest(point))
            and row is not None
        ):
            home = self.sample.point(row)
            for axis in changed(point, home):
                room = region.room([1 << cell for cell in point], axis)
                cells = self.searcher.where(target, point, axis, room) | 1 << point[axis]
                nearer = moved(point, axis, point_in([cells], (home[axis],))[0])
                is_nearer = nearer[axis] == home[axis] or home[axis] < self.space.axes[axis].ordered
                point = (
                    nearer
                    if is_nearer
                    and isinstance(self.derived_solver.rows(nearer, self.space.usual), list)
                    else point
                )
        if row is None or (witness.is_in_data and witness.rows):
            return witness
        if witness.is_in_data and not self.space.twins:
            return witness._replace(rows=[self.sample.values(row)])
        rows = self.derived_solver.rows(point, self.sample.values(row), witness.is_in_data)
        assert isinstance(rows, list)
        return Witness(point, rows, row, self.sample.values(row) in rows)
