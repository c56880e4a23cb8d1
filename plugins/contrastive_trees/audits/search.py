"""The searches of one audit question: for rows that meet a target, and for a sum's maximum.

The tree search finds points, which are cells and not yet values. A point counts only if it holds
rows whose derived columns follow their parts. If it holds none, a box around it is ruled out, and
the search goes on.

An *axis* is a feature with the *cells* into which a model's thresholds cut it, and a *point* has
one cell of each axis. A *box* has a set of cells of each, and a *target* is a condition on the
model's scores. The *parts* of a derived column are the columns in its formula. A *goal* is a list
of *margins*: sums of trees, each with a level to reach.
"""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from contrastive import BackendError, Driver, InputError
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
from contrastive_trees.ensemble.quantities import Quantity, bound_of, reaching, resolution_of
from contrastive_trees.ensemble.tasks import RowTask
from contrastive_trees.search.ensemble_searcher import EnsembleSearcher
from contrastive_trees.search.maximum import Candidate, Level, Maximum, points_above

_PROBE_PERIOD, _PROBE_DEPTH = 10, 0.25
"""How often, and how far below its bound, `Maximum.improve` tries for a higher value."""
_CROSSCHECK_STEPS = 1000
"""`milp` looks this many times a sum's resolution above the maximum, to be clear of rounding."""


class Witness(NamedTuple):
    """The row, or the two, that show a fault or attain a value."""

    point: Point
    rows: list[Values]
    """Empty until `near_the_data` is called, if the witness comes from a scan of the data."""
    row: int | None = None
    """The position in the data of the row that one of them is, or is near to."""
    is_in_data: bool = False


class Objective(NamedTuple):
    """A sum of trees to maximise, and the box of points on which it is defined."""

    quantity: Quantity
    box: Box | None = None


class Attained(NamedTuple):
    """Where the best value so far was found."""

    witness: Witness
    objective: Objective


class AuditSearch:
    """Searches the space of one question, under one clock."""

    def __init__(
        self, space: Space, sample: Sample, crosscheck: bool, rising: int | None = None
    ) -> None:
        """On the axis `rising`, the second row of a pair must have the greater value."""
        self.space, self.sample, self.clock = space, sample, Clock()
        self.driver = Driver(crosscheck=crosscheck)
        self.searcher = EnsembleSearcher(self.clock)
        self.derived_solver = DerivedSolver(space, self.clock, rising)
        self.ruled_out: list[Sides] = []
        """The boxes in which a derived column was found to contradict its parts."""
        usual = (axis.cell_of(axis.feature.median) if axis.ordered else 0 for axis in space.axes)
        self._usual_point = point_in(space.region.box, tuple(usual))

    def _region(self, box: Box | None = None) -> Region:
        """Returns the points of the space, or of a box in it, that are not yet ruled out."""
        whole, forbidden = self.space.region
        return Region(overlap(whole, box or whole), (*forbidden, *self.ruled_out))

    def _witness_at(self, point: Point) -> Witness | None:
        """Returns rows at a point. If it has none, it is ruled out for all later searches."""
        if rows := self.derived_solver.find_rows(point, self.space.usual):
            return Witness(point, rows)
        self.ruled_out.append(self.derived_solver.box_without_rows(point, self.space.usual))
        return None

    def find(self, target: Target) -> Witness | None:
        """Returns rows that meet a target. None is a proof that there are none."""
        while point := self.searcher.find(target, self._region(), self._usual_point):
            if witness := self._witness_at(point):
                return witness
        self._confirm_none(target)
        return None

    def _confirm_none(self, target: Target, box: Box | None = None) -> None:
        """In a cross-check, has `milp` confirm that no point meets the target."""

        def has_a_point(_backend: str) -> bool:
            from contrastive_trees.check import milp  # Importing HiGHS takes a while.

            region = self._region(box)
            if not all(region.box):
                return False
            task = RowTask(point_in(region.box, self._usual_point), ~target, target, region)
            return any(progress.terms for progress in milp.difference(task, self.clock))

        self.driver.confirm("whether such a row exists", "boxes", False, "milp", has_a_point)

    def maximize(self, objective: Objective, best: Maximum[Attained]) -> None:
        """Raises the value of `best` to this objective's maximum, if that is higher.

        After a TimeoutError, the bound of `best` is that of this objective.
        """
        best.bound = bound_of(objective.quantity)
        best.improve(partial(self._rows_above, objective, best), _PROBE_PERIOD, _PROBE_DEPTH)
        if self.driver.crosscheck and best.witness:
            level = best.value + _CROSSCHECK_STEPS * resolution_of(objective.quantity)
            self._confirm_none(reaching(objective.quantity, level), objective.box)

    def _rows_above(
        self, objective: Objective, best: Maximum[Attained], level: Level
    ) -> Iterator[Candidate[Attained] | None]:
        """Yields ever better witnesses that reach a level, and None while it finds none.

        The tree search starts again whenever one of its points has ruled out a box.
        """
        region = self._region(objective.box)
        while all(region.box):
            start = best.witness.witness.point if best.witness else self._usual_point
            near = point_in(region.box, start)
            for candidate in points_above(self.searcher, objective.quantity, region, near, level):
                if candidate is None or candidate.value <= best.value:
                    yield None
                elif witness := self._witness_at(candidate.witness):
                    yield Candidate(candidate.value, Attained(witness, objective))
                else:
                    region = self._region(objective.box)
                    break
            else:
                return

    def scan(self, find_pair: Callable[[Point], Point | None], stride: int) -> Iterator[Witness]:
        """Yields a witness for each row of the data that is the first of a faulty pair.

        `find_pair` takes the row's point, and returns that of such a pair, or None. One row in each
        `stride` is tried.
        """
        for row, point in self.clock.during(self.sample.points(self.sample.inside[::stride])):
            if pair := find_pair(point):
                yield Witness(pair, [], row, is_in_data=True)

    def scan_by_search(
        self, target: Target, stride: int, box_for: Callable[[Point], Box] | None = None
    ) -> Iterator[Witness]:
        """Yields a witness for each row of the data that is the first of a pair in the target.

        Each row gets a search of its own, and `box_for` narrows where its second row may be. One
        row in each `stride` is tried.
        """
        whole, forbidden = self.space.region
        first_count = len(self.space.places[0])
        for row, point in self.clock.during(self.sample.points(self.sample.inside[::stride])):
            second_cells = (box_for(point) if box_for else whole)[first_count:]
            box = overlap([*(1 << cell for cell in point[:first_count]), *second_cells], whole)
            impossible: list[Sides] = []
            while pair := self.searcher.find(target, Region(box, (*forbidden, *impossible)), point):
                values = self.sample.values(row)
                if rows := self.derived_solver.find_rows(pair, values, is_pinned=True):
                    yield Witness(pair, rows, row, is_in_data=True)
                    break
                impossible.append(self.derived_solver.box_without_rows(pair, values, True))

    def refuting_rows(self, shows_fault: PredictionTest) -> Iterator[Witness]:
        """Yields the rows of the data that show a fault by the models' own predictions."""
        for row, point in self.sample.rows_passing(shows_fault, self.clock):
            yield Witness(point, [], row, is_in_data=True)

    def cover_the_data(self) -> None:
        """Makes sure that what is proved of the space is proved of every row of the data.

        Raises InputError if a row is outside the space, or if we misread a model there.
        """
        self.sample.predict_all(self.clock)
        for row, derived in self.sample.rows_off_their_formula():
            # Other values in the same cells may give the row's own result, and stand in for it.
            if not self.derived_solver.find_rows(self.sample.point(row), self.space.usual):
                raise InputError(
                    f"row {row} of the data does not have exactly {derived.name} = {derived.text}, "
                    "and the model tells the difference; compute that column again, or deny the "
                    f"formula with derived={{{derived.name!r}: False}}"
                )

    def is_empty(self) -> bool:
        """Returns whether `where` and the formulas leave no row. False if the time runs out."""
        if not (self.space.where and self.derived_solver.parts):
            return next(self.space.region.points(), None) is None
        with suppress(TimeoutError):
            while point := next(self._region().points(self._usual_point), None):
                if self._witness_at(point):
                    return False
            return True
        return False

    def near_the_data(
        self, witness: Witness, target: Target | None, box: Box | None = None
    ) -> Witness:
        """Returns a witness with values, as like a row of the data as the target and box allow."""
        point, row = witness.point, witness.row
        if target and not witness.is_in_data:
            # After the point has moved towards one row, another may be nearer.
            while (nearest := self.sample.nearest(point)) != row and nearest is not None:
                row = nearest
                point = self._towards(point, self.sample.point(row), target, self._region(box))
        if row is None or (witness.is_in_data and witness.rows):
            return witness
        values = self.sample.values(row)
        if witness.is_in_data and not self.space.twins:
            return witness._replace(rows=[values])
        rows = self.derived_solver.find_rows(point, values, witness.is_in_data)
        if rows is None:
            raise BackendError("the search's example has no values that follow the formulas")
        return Witness(point, rows, row, values in rows)

    def _towards(self, point: Point, goal: Point, target: Target, region: Region) -> Point:
        """Returns the point with each axis moved towards another's while the target is met."""
        for axis in changed(point, goal):
            room = region.free_cells([1 << cell for cell in point], axis)
            cells = self.searcher.where(target, point, axis, room) | 1 << point[axis]
            nearer = moved(point, axis, point_in([cells], (goal[axis],))[0])
            # Among categories, any other than the goal's is no nearer.
            is_nearer = nearer[axis] == goal[axis] or goal[axis] < self.space.axes[axis].ordered
            if is_nearer and self.derived_solver.find_rows(nearer, self.space.usual):
                point = nearer
        return point
