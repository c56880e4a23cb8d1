"""Widens the cells of an explanation as far as its guarantee holds.

A cell can be added if the outcome holds there for every point of the other axes. So the cells that
work at one such point are tried all at once, and each counterexample strikes out those that fail
at its own point.
"""

from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from contrastive_trees.cells.outcomes import Outcome
from contrastive_trees.cells.space import (
    Axis,
    Box,
    Cells,
    Point,
    Region,
    members,
    narrowed,
    point_in,
    span,
)
from contrastive_trees.engine.searcher import Meter, OverBudgetError, Searcher

_QUICK_NODES = 30
_LEAST_WORK = 10_000_000
"""About a quarter of a second."""
_STEPS = 4


class Job(NamedTuple):
    axis: int
    sides: Sequence[int]
    """Those whose outcome it must keep."""
    room: Cells
    is_far: bool = False
    """Whether it takes every stretch that works, and not only the one that it is in."""
    is_apart: bool = False
    """Whether it keeps out of the cells that the second side has by then."""


class Widener:
    def __init__(
        self,
        searcher: Searcher,
        outcomes: Sequence[Outcome],
        boxes: Sequence[Box],
        rules: Region | None,
    ) -> None:
        """Every point of `boxes[side]` has `outcomes[side]`. The second keeps the `rules`."""
        self.searcher, self.outcomes, self.boxes, self.rules = searcher, outcomes, boxes, rules
        self._failures: dict[Outcome, list[Point]] = {}
        self.is_widest = True
        """False if the work or the time ran out, so that some condition may be too narrow."""

    def widen(self, jobs: Sequence[Job], deadline: float, searched: Meter) -> None:
        """Each job has its share of the work. One that overruns it goes on in smaller steps.

        The work is in proportion to that of the search, so the wording is the same everywhere.
        """
        meter, self.searcher.deadline = self.searcher.meter, deadline
        end = meter.work + _LEAST_WORK + searched.work
        late = [
            job
            for done, job in enumerate(jobs)
            if not self._try(job, (end - meter.work) / (len(jobs) - done + 1))
        ]
        for done, job in enumerate(late):
            share = (end - meter.work) / (len(late) - done) / _STEPS
            own = self.boxes[job.sides[0]][job.axis]
            for room in (
                job.room & (own & -own) - 1,
                job.room >> own.bit_length() << own.bit_length(),
            ):
                for _ in range(_STEPS // 2):
                    if not room or self._try(job._replace(room=room), share):
                        break
                    room = _nearer_half(room, own)
        self.is_widest = not late

    def _try(self, job: Job, work: float) -> bool:
        """False if it would take more than this work, or the time is up."""
        self.searcher.most_work = self.searcher.meter.work + work
        try:
            self.searcher.keep_time()
            self._widen(job)
        except TimeoutError:
            return False
        return True

    def _failure(self, outcome: Outcome, known: Box, axis: int, cells: Cells) -> Point | None:
        """Where the search is long, a climb finds one sooner, and one that strikes out more."""
        box, ensemble = narrowed(known, axis, cells), self.searcher.ensemble
        with suppress(OverBudgetError):
            return self.searcher.counterexample(outcome, box, budget=_QUICK_NODES)
        line = narrowed(known, axis, known[axis] & -known[axis])
        new, old = (ensemble.leaves_in(ensemble.sets_meeting(each)) for each in (box, line))
        if np.isin(new, old).all():  # No tree tells these cells from one that is known to work.
            return None
        return self.searcher.worst_point(outcome, box, self._failures.setdefault(outcome, []))

    def _widen(self, job: Job) -> None:
        index, own = job.axis, self.boxes[job.sides[0]][job.axis]
        axis, room = self.searcher.ensemble.axes[index], job.room
        if job.is_apart:
            room &= ~self.boxes[1][index]
        if self.rules and 1 in job.sides:
            room &= self.rules.room(self.boxes[1], index)
        for side in job.sides:
            box, outcome = self.boxes[side], self.outcomes[side]
            is_line = not any(cells & cells - 1 for cells in narrowed(box, index, 0))
            failure: Point | None = point_in(box)
            while failure and room & ~own:
                room = self.searcher.where(outcome, failure, index, room & ~own) | own
                room = room if job.is_far else _adjoining(axis, own, room)
                failure = None
                if not is_line and room != own:
                    failure = self._failure(outcome, box, index, room & ~own)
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
