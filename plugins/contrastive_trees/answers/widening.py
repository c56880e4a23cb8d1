"""Widens the cells of an explanation as far as its guarantee holds.

A cell can be added if the outcome holds there for every point of the other axes. So the cells that
work at one such point are tried all at once, and each counterexample strikes out those that fail
at its own point.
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
_LEAST_WORK = 10_000_000
"""About a quarter of a second."""
_STEPS = 4


class Job(NamedTuple):
    """One condition to widen."""

    axis: int
    sides: Sequence[int]
    """Those whose outcome it must keep."""
    room: Cells
    is_far: bool = False
    """Whether it takes every stretch that works, and not only the one that it is in."""
    is_apart: bool = False
    """Whether it keeps out of the cells that the second side has by then."""


def widen(question: Question, boxes: Sequence[Box], jobs: Sequence[Job], deadline: float) -> bool:
    """Widen the box of each side in place. False if the work or the time cut that short."""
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
    def __init__(self, question: Question, boxes: Sequence[Box], clock: Clock) -> None:
        """Every point of a side's box has that side's outcome."""
        self.axes, self.targets, self.boxes = question.translation.axes, question.targets, boxes
        self.searcher, self.clock = question.translation.searcher(clock, question.kind), clock
        is_ruled = (
            question.kind is Kind.DIFFERENCE and question.allowed and question.allowed.forbidden
        )
        self.rules = question.allowed if is_ruled else None

    def run(self, jobs: Sequence[Job], end: int) -> bool:
        """Each job has its share of the work. One that overruns it goes on in smaller steps.

        The work is in proportion to that of the search, so the wording is the same everywhere.
        """
        late = [
            job
            for done, job in enumerate(jobs)
            if not self._try(job, (end - self.clock.work) / (len(jobs) - done + 1))
        ]
        for done, job in enumerate(late):
            share = (end - self.clock.work) / (len(late) - done) / _STEPS
            own = self.boxes[job.sides[0]][job.axis]
            for room in (
                job.room & (own & -own) - 1,
                job.room >> own.bit_length() << own.bit_length(),
            ):
                for _ in range(_STEPS // 2):
                    if not room or self._try(job._replace(room=room), share):
                        break
                    room = _nearer_half(room, own)
        return not late

    def _try(self, job: Job, work: float) -> bool:
        """False if it would take more than this work, or the time is up."""
        self.clock.most_work = self.clock.work + work
        try:
            self.clock.check()
            self._widen(job)
        except TimeoutError:
            return False
        return True

    def _failure(self, target: Target, known: Box, axis: int, cells: Cells) -> Point | None:
        """Where the search is long, a climb finds one sooner, and one that strikes out more."""
        box, line = narrowed(known, axis, cells), narrowed(known, axis, known[axis] & -known[axis])
        with suppress(OverBudgetError):
            return self.searcher.counterexample(target, box, budget=_QUICK_BOXES)
        for trees in dict.fromkeys(goal.trees for goal in target.opposing):
            new, old = (trees.restricted(each).leaves()[0] for each in (box, line))
            if not np.isin(new, old).all():
                return self.searcher.worst_point(target, box)
        return None  # No tree tells these cells from one that is known to work.

    def _widen(self, job: Job) -> None:
        index, own = job.axis, self.boxes[job.sides[0]][job.axis]
        axis, room = self.axes[index], job.room
        if job.is_apart:
            room &= ~self.boxes[1][index]
        if self.rules and 1 in job.sides:
            room &= self.rules.room(self.boxes[1], index)
        for side in job.sides:
            box, target = self.boxes[side], self.targets[side]
            is_line = is_point(narrowed(box, index, 1))
            failure: Point | None = point_in(box)
            while failure and room & ~own:
                room = self.searcher.where(target, failure, index, room & ~own) | own
                room = room if job.is_far else _adjoining(axis, own, room)
                failure = None
                if not is_line and room != own:
                    failure = self._failure(target, box, index, room & ~own)
        for side in job.sides:
            self.boxes[side][index] |= room


def _nearer_half(cells: Cells, own: Cells) -> Cells:
    listed = sorted(members(cells), reverse=cells < own)
    return sum(1 << cell for cell in listed[: len(listed) // 2])


def _adjoining(axis: Axis, own: Cells, room: Cells) -> Cells:
    """Of the ordered cells, only the stretches that hold some of `own`, if it has any there."""
    ordered = span(0, axis.ordered - 1)
    if not own & ordered:
        return room
    runs = (span(*run) for run in axis.runs(room & ordered))
    return room & ~ordered | sum(run for run in runs if run & own)
