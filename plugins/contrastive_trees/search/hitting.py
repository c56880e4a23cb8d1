"""`counterfactual` by MaxSAT: each term must miss every box of another class.

A single tree lists those boxes as its leaves. For an ensemble under rules, they come from
counterexamples.
"""

import time
from collections.abc import Sequence
from contextlib import suppress
from itertools import count
from threading import TIMEOUT_MAX, Event, Timer

from pysat.card import CardEnc, EncType
from pysat.examples.rc2 import RC2
from pysat.formula import WCNF

from contrastive import combined_weights
from contrastive_trees.ensemble.boxes import (
    Box,
    Cells,
    Point,
    Sides,
    changed,
    members,
    moved,
    narrowed,
    overlap,
    point_in,
)
from contrastive_trees.ensemble.goals import Target
from contrastive_trees.ensemble.grid import Grid
from contrastive_trees.ensemble.tasks import RowTask, Terms
from contrastive_trees.ensemble.trees import way_of
from contrastive_trees.search.interleaving import Best, Work
from contrastive_trees.search.searcher import OverBudgetError, Searcher


class Hitting:
    """The boxes that are known so far, as a formula whose optimum is the best pair of terms."""

    def __init__(self, task: RowTask, searcher: Searcher) -> None:
        self.task, self.searcher, self.targets = task, searcher, (task.fact, task.foil)
        self.row, self.allowed = row, allowed = task.row, task.allowed.box
        numbers = count(1)
        self._kept = [next(numbers) for _ in row]
        self._cells = [{cell: next(numbers) for cell in members(cells)} for cells in allowed]
        formula, penalties = WCNF(), dict[int, tuple[int, ...]]()
        for kept, cells, own in zip(self._kept, self._cells, row, strict=True):
            used, unshared, moves = next(numbers), next(numbers), next(numbers)
            same = [cells[own]] if own in cells else []
            formula.extend([[-kept, used], [-kept, unshared, *same]])
            formula.extend(
                rule for each in same for rule in ([-each, used], [-each, unshared, kept])
            )
            formula.extend([-variable, moves] for cell, variable in cells.items() if cell != own)
            penalties |= {used: (1, 0), unshared: (0, 1), moves: (1, 1)}
        for variable, weight in combined_weights(penalties).items():
            formula.append([-variable], weight=weight)
        for cells in self._cells:
            choices = list(cells.values())
            formula.extend(CardEnc.atmost(choices, top_id=formula.nv, encoding=EncType.seqcounter))
        self._solver = RC2(formula, solver="glucose4", minz=True)

    def prove(self, best: Best) -> Work:
        while True:
            terms = self.cheapest()
            best.bound = max(best.bound, terms.cost[0])
            if terms.cost == best.terms.cost:
                return
            if not self.refute(terms):
                best.offer(terms)
                return
            yield

    def cheapest(self) -> Terms:
        """The best pair of terms that misses all known boxes. Nothing valid is better."""
        true = set(
            solved(self._solver, self.searcher.clock.deadline) or ()
        )  # A valid pair is known.
        return Terms(
            {axis: self.row[axis] for axis, variable in enumerate(self._kept) if variable in true},
            {a: c for a, cells in enumerate(self._cells) for c, v in cells.items() if v in true},
        )

    def refute(self, terms: Terms) -> bool:
        """Learn something against each term that is not valid. Say whether there was one."""
        task, refuted = self.task, False
        for side, term in enumerate(terms):
            if point := self.searcher.counterexample(
                self.targets[side], task.box_of(term), self.row
            ):
                self.must_miss(side, self._grown(side, point, list(term)))
                refuted = True
        cases = task.allowed._replace(box=overlap(self.allowed, task.box_of(terms.would_be)))
        if not next(cases.points(), None):
            ruled = {axis for sides in cases.forbidden for axis in sides}
            self._solver.add_clause(
                [-self._cells[a][c] for a, c in terms.would_be.items() if a in ruled]
            )
            refuted = True
        return refuted

    def must_miss(self, side: int, box: Sides) -> None:
        if side == 0:
            row = [
                self._kept[axis] for axis, cells in box.items() if not cells >> self.row[axis] & 1
            ]
        else:
            row = [
                self._cells[a][c]
                for a, cells in box.items()
                for c in members(self.allowed[a] & ~cells)
            ]
        self._solver.add_clause(row)

    def _grown(self, side: int, point: Point, fixed: list[int]) -> Sides:
        """A large box around `point` in which the side's outcome is nowhere."""
        target = self.targets[side]
        if side == 0:  # Only the row's own cells can be kept, so return to those where possible.
            for axis in changed(point, self.row):
                nearer = moved(point, axis, self.row[axis])
                point = point if self.searcher.holds(target, nearer) else nearer
            return {axis: 1 << cell for axis, cell in enumerate(point)}
        axes = sorted(range(len(point)), key=lambda each: each not in fixed)
        return dict(enumerate(grown(self.searcher, target, point, self.task.grid.everything, axes)))


def solved(solver: RC2, deadline: float) -> list[int] | None:
    """The cheapest model, if there is one. TimeoutError at the deadline."""
    has_rung = Event()

    def ring() -> None:
        has_rung.set()
        solver.interrupt()

    alarm = Timer(min(deadline - time.monotonic(), TIMEOUT_MAX), ring)
    alarm.start()
    try:
        model: list[int] | None = solver.compute(expect_interrupt=True)
    finally:
        alarm.cancel()
    if model is None and has_rung.is_set():
        raise TimeoutError
    return model


def grown(
    searcher: Searcher,
    target: Target,
    point: Point,
    limits: Box,
    axes: Sequence[int],
    budget: int = 1,
) -> Box:
    """A box around a point that lacks the outcome, widened along the axes while all of it does."""
    box, grid = list(limits), target.grid
    for trees in dict.fromkeys(goal.trees for goal in target.goals):
        for root in trees.roots.tolist():
            for branch in way_of(trees, root, point):
                box[branch.axis] &= branch.cells
    for axis in axes:
        for cells in _wider(grid, axis, box[axis]):
            with suppress(OverBudgetError):
                wider = narrowed(box, axis, cells)
                if cells == box[axis] or not searcher.counterexample(~target, wider, point, budget):
                    box = wider
                    break
    return box


def _wider(grid: Grid, axis: int, cells: Cells) -> list[Cells]:
    lowest, ordered = point_in([cells])[0], (1 << grid.ordered[axis]) - 1
    downwards, upwards = ordered & (1 << lowest) - 1, ordered >> lowest << lowest
    return [grid.everything[axis], cells | downwards, cells | upwards]
