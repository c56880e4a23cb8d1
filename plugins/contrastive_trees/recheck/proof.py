"""Proves a second time that no change meets every demand, or that none beats an answer.

The verifier proposes a point with the wanted outcome from the region that `region.py` builds. That
point is turned into values and judged (`change.py`). If it passes, the first search was wrong.
Otherwise it is ruled out together with others that fail for the same cause, and the verifier is
asked again. The proof is complete when it has nothing left to propose.

A *part* is a number that a derived column or an inequality reads, and a *branch* gives each part an
interval. Within a branch a derived column may lie anywhere within its bounds, so no change is
missed. Halving the intervals tightens those bounds, until they are exact on single values.

Of a cell's values, only the nearest one is tried. It is the cheapest, and its *window*, the values
to which it may overshoot, reaches the fewest cells.

An *axis* is a feature with the *cells* that the model tells apart. A *point* has one cell of each
axis, and a *box* has a set of cells of each. A *region* is a box without some forbidden boxes.
"""

import math
from collections.abc import Collection, Iterable
from typing import NamedTuple

from contrastive import BackendError, LiteralCosts
from contrastive.variables import ANYWHERE
from contrastive_trees.check.verifier import find_point
from contrastive_trees.clock import Clock
from contrastive_trees.ensemble.boxes import (
    Box,
    Cells,
    Point,
    Region,
    Sides,
    box_at,
    members,
    narrowed,
    span,
    within,
)
from contrastive_trees.ensemble.goals import Target
from contrastive_trees.features.feature import Row
from contrastive_trees.features.wording import value_text
from contrastive_trees.questions.advice import AUTO
from contrastive_trees.questions.question import Question
from contrastive_trees.recheck.change import ChangeCheck
from contrastive_trees.recheck.formulas import Intervals, cells_between, halves, widest_part
from contrastive_trees.recheck.limits import changed_axes
from contrastive_trees.recheck.prices import BetterChanges
from contrastive_trees.recheck.region import permitted_region


def confirm_no_way(question: Question, clock: Clock, only: Collection[int] | None = None) -> None:
    """Proves that no change meets every demand of the question, or none of `only` these axes.

    Raises BackendError if one does, and TimeoutError if the clock runs out first.
    """
    row = _SecondSearch(ChangeCheck(question, clock), only=only).run()
    if row is not None:
        raise BackendError(
            f"the search found no way to {question.foil.words}, but the verifier has one: "
            f"{_change_text(question, row)}"
        )


def confirm_best(question: Question, best: Row, cost: float, clock: Clock) -> None:
    """Proves that a changed row has this cost, and that no change that meets every demand beats it.

    Raises BackendError if that is false, and TimeoutError if the clock runs out first.
    """
    check = ChangeCheck(question, clock)
    better = BetterChanges(check, best)
    # Each feature's price is rounded to a whole unit, and a tie may fall either way.
    if abs(round(cost * LiteralCosts.UNIT) - better.price) > better.count:
        raise BackendError(f"the change costs {better.price / LiteralCosts.UNIT}, and not {cost}")
    row = _SecondSearch(check, better).run()
    if row is not None:
        raise BackendError(
            "the search called a change the best, but the verifier has a better one: "
            f"{_change_text(question, row)}"
        )


def _change_text(question: Question, row: Row) -> str:
    """Returns the new values of a changed row in words."""
    features = (question.translation.axes[index].feature for index in changed_axes(question, row))
    return ", ".join(f"{feature.name} = {value_text(feature.read(row))}" for feature in features)


class _Branch(NamedTuple):
    """The changes in a box that have their parts in some intervals, and are not forbidden."""

    intervals: Intervals
    box: Box
    forbidden: list[Sides]
    """Branches with the same intervals share this list, so each gains from what the others find."""


class _SecondSearch:
    """A search for any change that meets every demand and, if those are given, is `better`."""

    def __init__(
        self,
        check: ChangeCheck,
        better: BetterChanges | None = None,
        only: Collection[int] | None = None,
    ) -> None:
        """If `only` some axes may change, the derived columns still follow."""
        self._check, self._better = check, better
        self._question, self._formulas = check.question, check.formulas
        self._axes = self._question.translation.axes
        self._foil = self._question.targets[1]
        self._target = _target_of(self._question)
        self._box, self._forbidden = permitted_region(self._question, check.clock)
        self._following = {
            *check.derived_axes,
            *map(self._formulas.axis_of.get, self._formulas.parts),
        }
        """The axes whose cells follow from a branch's intervals."""
        self._windows: dict[int, dict[int, Cells]] = {}
        if self._question.plan.searches_values:
            for index in filter(check.is_chosen_number, range(len(self._axes))):
                cells, nearest = members(self._box[index]), check.moves(index).nearest
                self._box[index] = sum(1 << cell for cell in cells if nearest(cell) is not None)
        self._intervals = dict.fromkeys(self._formulas.parts, ANYWHERE)
        for index, cell in enumerate(self._question.points[0]):
            if not (only is None or index in only or index in check.derived_axes):
                self._box[index] = 1 << cell
                column = self._axes[index].feature.columns[0]
                if column in self._intervals:
                    self._intervals[column] = (check.moves(index).current,) * 2

    def run(self) -> Row | None:
        """Returns such a change, or None if there is none."""
        pending = [_Branch(self._intervals, self._box, list(self._forbidden))]
        while pending:
            branch = self._tightened(pending.pop())
            point = self._propose(branch) if branch else None
            if branch and point is not None:
                row = self._row_at(point, branch.intervals)
                rest = self._without(branch, point, row)
                if rest is None:
                    return row
                pending += rest
            if pending:
                self._check.clock.check()
        return None

    def _tightened(self, branch: _Branch) -> _Branch | None:
        """Returns the branch with intervals that end at possible values. None if it is empty."""
        intervals = {}
        for column, ends in branch.intervals.items():
            tight_ends = self._check.moves(self._formulas.axis_of[column]).tightened(ends)
            if tight_ends is None:
                return None
            intervals[column] = tight_ends
        if any(True not in truths for _, truths in self._formulas.verdicts(intervals)):
            return None
        return branch._replace(intervals=intervals)

    def _propose(self, branch: _Branch) -> Point | None:
        """Returns a point of the branch with the wanted outcome, or None if it has none."""
        box = within(branch.box, self._formulas.cells(branch.intervals))
        if not all(box):
            return None
        target = self._target
        if self._better:
            target &= self._better.target(branch.intervals)
        return find_point(target, Region(box, tuple(branch.forbidden)), self._check.clock)

    def _row_at(self, point: Point, intervals: Intervals) -> Row:
        """Returns the nearest row in the point's cells and the intervals, with its formulas."""
        row = list(self._question.rows[0])
        for index, (axis, cell) in enumerate(zip(self._axes, point, strict=True)):
            column = axis.feature.columns[0]
            if column in intervals:
                row[column] = self._check.moves(index).nearest(cell, intervals[column])
            elif cell == self._question.points[0][index] or index in self._check.derived_axes:
                continue
            elif axis.ordered:
                row[column] = self._check.moves(index).advised(cell)
            else:
                axis.feature.write(axis.sample(cell), row)
        return row

    def _without(self, branch: _Branch, point: Point, row: Row) -> list[_Branch] | None:
        """Judges a proposed point, whose values are `row`. Returns None if it meets every demand.

        Otherwise returns the branches that are left to search, each with the proposal ruled out or
        with narrower intervals.
        """
        pairs = list(self._check.unseen_pairs(row))
        if pairs:
            branch.forbidden.extend({index: 1 << point[index] for index in pair} for pair in pairs)
            return [branch]
        failure = self._shared_failure(branch.intervals, point, row)
        if failure is not None:
            return _outside(branch, self._failing_cells(failure))
        suspects = self._unsettled_parts(point, row)
        if suspects is not None:
            return self._split(branch, suspects)
        if self._check.overshoot_failure(row) is not None:
            return self._split(branch, branch.intervals)
        return None

    def _unsettled_parts(self, point: Point, row: Row) -> list[int] | None:
        """Returns the parts of a formula that the row's values do not fit, or None if all fit."""
        values = self._formulas.intervals_at(row)
        true_cells = self._formulas.cells(values)
        parts_of = {link.column: link.expression.columns for link in self._question.plan.links}
        for column, parts in parts_of.items():
            index = self._formulas.axis_of[column]
            if true_cells[index] != 1 << point[index]:
                return list(parts)
        for rule, truths in self._formulas.verdicts(values):
            if False in truths:
                return [part for column in rule.columns for part in parts_of.get(column, [column])]
        return None

    def _split(self, branch: _Branch, parts: Iterable[int]) -> list[_Branch]:
        """Returns the branch, split on one of these parts. If each has one value, none is left."""
        intervals = {part: branch.intervals[part] for part in parts if part in branch.intervals}
        row = self._question.rows[0]
        undecided = {
            part: (low, high)
            for part, (low, high) in intervals.items()
            if low < high and low <= row[part] <= high
        }
        part = widest_part(undecided or intervals)
        if part is None:
            return []
        moves, (low, high) = self._check.moves(self._formulas.axis_of[part]), intervals[part]
        if undecided:  # Whether a part moves at all decides its window, and the count of changes.
            below = (low, math.nextafter(moves.current, -math.inf))
            above = (math.nextafter(moves.current, math.inf), high)
            pieces = [below, above, (moves.current, moves.current)]
        else:
            pieces = halves((low, high), moves.current, moves.scale)
            pieces.sort(key=lambda piece: -abs(piece[0] - moves.current))  # The nearer comes first.
        return [
            _Branch(branch.intervals | {part: piece}, branch.box, list(branch.forbidden))
            for piece in pieces
        ]

    def _shared_failure(self, intervals: Intervals, point: Point, row: Row) -> Point | None:
        """Returns a point without the foil that a proposal overshoots to, whatever its parts are.

        It lies in the windows of all values in their intervals. None if there is no such point.
        """
        shared = {}
        for column, ends in intervals.items():
            first, last = map(self._check.moves(self._formulas.axis_of[column]).window, ends)
            shared[column] = max(first[0], last[0]), min(first[1], last[1])
        if any(low > high for low, high in shared.values()):
            return None
        # A failure at the far corner tends to depend on the fewest axes, and so rules out the most.
        box = self._check.window_box(row)
        far_corner = [
            max(members(cells), key=lambda other: abs(other - cell))
            for cells, cell in zip(box, point, strict=True)
        ]
        failure = self._check.failure(self._foil, box_at(tuple(far_corner)), shared)
        return failure or self._check.failure(self._foil, box, shared)

    def _failing_cells(self, failure: Point) -> Sides:
        """Returns the cells from which an overshoot reaches a box of failures around this one.

        The parts and the derived columns stay where they fail, and get no side.
        """
        free = [index for index in range(len(self._axes)) if index not in self._following]
        failing_box = box_at(failure)
        # An axis that has not moved is the likeliest not to matter.
        for index in sorted(
            free, key=lambda index: failure[index] != self._question.points[0][index]
        ):
            if self._box[index].bit_count() > 1:
                failing_box[index] = self._widened(failing_box, index)
        sides = {}
        for index in free:
            windows = self._windows_by_cell(index)
            cells = sum(
                1 << cell for cell, window in windows.items() if window & failing_box[index]
            )
            if cells != self._box[index]:
                sides[index] = cells
        return sides

    def _widened(self, box: Box, index: int) -> Cells:
        """Returns cells of one axis with which a box that lacks the foil still lacks it."""
        axis, cell = self._axes[index], box[index].bit_length() - 1

        def lacks_foil(cells: Cells) -> bool:
            try:  # Past its deadline the verifier does one slice of work, on any machine.
                return find_point(self._foil, Region(narrowed(box, index, cells)), Clock(0)) is None
            except TimeoutError:
                return False

        if lacks_foil(axis.everything):
            return axis.everything
        if cell >= axis.ordered:
            return box[index]
        cells = box[index]
        for end in (0, axis.ordered - 1):
            while end != cell and not lacks_foil(span(min(cell, end), max(cell, end))):
                end = cell + int((end - cell) / 2)
            cells |= span(min(cell, end), max(cell, end))
        return cells

    def _windows_by_cell(self, index: int) -> dict[int, Cells]:
        """Returns for each permitted cell of an axis the cells that a change to it may reach."""
        if index not in self._windows:
            windows = {cell: 1 << cell for cell in members(self._box[index])}
            if self._axes[index].ordered:
                moves = self._check.moves(index)
                for cell in windows.keys() - {self._question.points[0][index]}:
                    windows[cell] = cells_between(moves.axis, moves.window(moves.advised(cell)))
            self._windows[index] = windows
        return self._windows[index]


def _outside(branch: _Branch, failing: Sides) -> list[_Branch]:
    """Returns branches that share out what is left of one without some failing changes."""
    branch.forbidden.append(failing)
    branches, box = [], branch.box
    for index, cells in failing.items():
        branches.append(branch._replace(box=narrowed(box, index, box[index] & ~cells)))
        box = narrowed(box, index, box[index] & cells)
    return branches


def _target_of(question: Question) -> Target:
    """Returns points among which are all that have the foil, at its aim, from all models.

    The default aim lies beyond the foil and stands in for it, so that a single tree needs no
    compiled search. The foil itself is tested with each proposal's windows.
    """
    translation, foil, aim = question.translation, question.foil.outcome, question.aim
    advice = question.plan.request.advice
    target = translation.target(foil)
    if aim and advice:
        target = translation.target(aim) if advice.aim == AUTO else target & translation.target(aim)
    for other in question.plan.others:
        target &= other.target(translation.features, translation, foil)
    return target
