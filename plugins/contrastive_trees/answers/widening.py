"""Widens the cells of an explanation as far as its guarantee holds, to make conditions readable.

A *cell* is an interval or a category that the model tells apart, and an *axis* is a feature with
its cells. A *point* has one cell of each axis, and a *box* has a set of cells of each. The *fact*
is the row's outcome, and the *foil* the outcome that it is contrasted with.

A cell can be added to a box if the outcome holds there for every point of the box's other axes. So
the cells that work at one such point are tried all at once, and each counterexample strikes out
those that fail at its own point. The verifier then checks the widened boxes.

An explanation has two *sides*: a box whose points all have the fact, and one whose points all have
the foil.
"""

from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from contrastive import BackendError, Kind
from contrastive_trees.check.verifier import counterexample
from contrastive_trees.clock import Clock
from contrastive_trees.ensemble.boxes import (
    Box,
    Cells,
    Point,
    beyond,
    is_point,
    members,
    narrowed,
    point_in,
    span,
)
from contrastive_trees.ensemble.goals import Target
from contrastive_trees.features.axis import Axis
from contrastive_trees.questions.question import Question
from contrastive_trees.search.searcher import OverBudgetError

_QUICK_BOXES = 30
"""How many boxes the plain search for a counterexample may look at, before a climb takes over."""
_LEAST_WORK = 10_000_000
"""The nodes that widening may read beyond those that the search did: a quarter of a second."""
_TRIES_PER_DIRECTION = 2
"""How often a job that was too hard is tried again, downwards and upwards."""


class Job(NamedTuple):
    """One condition to widen."""

    axis: int
    """The index of the axis that the condition is about."""
    sides: Sequence[int]
    """The sides whose outcome must still hold: 0 for the fact's box, and 1 for the foil's."""
    room: Cells
    """The cells that it may take."""
    is_far: bool = False
    """Whether it takes every interval that works, and not only the one that it is in."""
    is_apart: bool = False
    """Whether it keeps out of the cells that the foil's box has by then."""


def widen(question: Question, boxes: Sequence[Box], jobs: Sequence[Job], deadline: float) -> bool:
    """Widens the box of each side in place. Returns False if work or time cut that short.

    Raises BackendError if the verifier rejects a widened box.
    """
    widener = _Widener(question, list(map(list, boxes)), Clock(deadline))
    is_widest = widener.run(jobs, _LEAST_WORK + question.clock.work)
    try:
        for target, box, wider in zip(widener.targets, boxes, widener.boxes, strict=True):
            if wider != box and counterexample(target, wider, Clock(deadline)):
                raise BackendError("a condition was widened to rows for which it does not hold")
    except TimeoutError:
        return False
    for box, wider in zip(boxes, widener.boxes, strict=True):
        box[:] = wider
    return is_widest


class _Widener:
    """Widens the box of each side, every point of which has that side's outcome."""

    def __init__(self, question: Question, boxes: Sequence[Box], clock: Clock) -> None:
        self.axes, self.targets = question.translation.axes, question.targets
        self.boxes, self.clock = boxes, clock
        self.searcher = question.translation.searcher(clock, question.kind)
        # Only a `difference` promises that every row of the foil's box satisfies the rules.
        self.allowed = question.allowed if question.kind is Kind.DIFFERENCE else None

    def run(self, jobs: Sequence[Job], most_work: int) -> bool:
        """Gives each job its share of the work, and returns whether all were finished.

        The limit is on work and not on time, so that the wording is the same on every machine.
        """
        unfinished = []
        for done, job in enumerate(jobs):
            if not self._try(job, (most_work - self.clock.work) / (len(jobs) - done + 1)):
                unfinished.append(job)
        for done, job in enumerate(unfinished):
            self._try_smaller_steps(job, (most_work - self.clock.work) / (len(unfinished) - done))
        return not unfinished

    def _try_smaller_steps(self, job: Job, work: float) -> None:
        """Widens downwards and then upwards, and halves the room whenever a try is too hard."""
        current = self.boxes[job.sides[0]][job.axis]
        for room in beyond(current, job.room):
            for _ in range(_TRIES_PER_DIRECTION):
                if not room or self._try(job._replace(room=room), work / 2 / _TRIES_PER_DIRECTION):
                    break
                room = _nearer_half(room, current)

    def _try(self, job: Job, work: float) -> bool:
        """Does the job. Returns False, with nothing changed, if the work or the time runs out."""
        self.clock.most_work = self.clock.work + work
        try:
            self.clock.check()
            self._widen(job)
        except TimeoutError:
            return False
        return True

    def _widen(self, job: Job) -> None:
        """Adds to the job's boxes all cells of its room in which their outcomes hold."""
        axis, room = job.axis, job.room
        current = self.boxes[job.sides[0]][axis]
        if job.is_apart:
            room &= ~self.boxes[1][axis]
        if self.allowed and self.allowed.forbidden and 1 in job.sides:
            room &= self.allowed.free_cells(self.boxes[1], axis)
        for side in job.sides:
            box, target = self.boxes[side], self.targets[side]
            is_line = is_point(narrowed(box, axis, 1))  # Then one point speaks for the whole box.
            point: Point | None = point_in(box)
            while point and room & ~current:
                room = self.searcher.where(target, point, axis, room & ~current) | current
                if not job.is_far:
                    room = _adjoining(self.axes[axis], current, room)
                if is_line or room == current:
                    break
                point = self._counterexample(target, box, axis, room & ~current)
        for side in job.sides:
            self.boxes[side][axis] |= room

    def _counterexample(self, target: Target, box: Box, axis: int, cells: Cells) -> Point | None:
        """Returns a point without the outcome, if the box has one when an axis takes these cells.

        Where the search is long, a climb finds one sooner, and one that strikes out more cells.
        """
        new_box = narrowed(box, axis, cells)
        with suppress(OverBudgetError):
            return self.searcher.counterexample(target, new_box, budget=_QUICK_BOXES)
        working_box = narrowed(box, axis, 1 << next(members(box[axis])))  # Any one cell will do.
        for trees in dict.fromkeys(goal.trees for goal in target.opposing):
            new_leaves = trees.restricted(new_box).leaves()[0]
            if not np.isin(new_leaves, trees.restricted(working_box).leaves()[0]).all():
                return self.searcher.worst_point(target, new_box)
        return None  # No tree tells these cells from one that is known to work.


def _nearer_half(cells: Cells, current: Cells) -> Cells:
    """Returns the half of the cells that is nearer to `current`. They all lie on one side of it."""
    nearest_first = sorted(members(cells), reverse=cells < current)
    return sum(1 << cell for cell in nearest_first[: len(nearest_first) // 2])


def _adjoining(axis: Axis, current: Cells, room: Cells) -> Cells:
    """Returns the room without the intervals that hold none of `current`, if that has numbers."""
    ordered = span(0, axis.ordered - 1)
    if not current & ordered:
        return room
    intervals = (span(*run) for run in axis.runs(room & ordered))
    return (room & ~ordered) | sum(cells for cells in intervals if cells & current)
