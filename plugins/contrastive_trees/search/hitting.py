"""Finds the best `counterfactual` by MaxSAT, as an implicit hitting set.

A *cell* is an interval or a category that the model tells apart, and an *axis* is a feature with
its cells. A *point* has one cell of each axis, and a *box* has a set of cells of each. A *term* is
a conjunction of cells.

An explanation is two terms: side 0 keeps some of the row's cells, and side 1 picks cells for the
changed row. Each must miss every box in which its outcome fails. The best pair that misses the
boxes known so far is a lower bound, and it is optimal as soon as it has no counterexample.

A single tree lists all those boxes as its leaves. For an ensemble under rules, each is grown from a
counterexample.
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
    beyond,
    changed,
    members,
    moved,
    narrowed,
    span,
)
from contrastive_trees.ensemble.goals import Target
from contrastive_trees.ensemble.grid import Grid
from contrastive_trees.ensemble.tasks import RowTask, Terms
from contrastive_trees.ensemble.trees import path_to_leaf
from contrastive_trees.search.interleaving import Best, Work
from contrastive_trees.search.searcher import OverBudgetError, Searcher


class MaxSatSearch:
    """The boxes that are known so far, as a formula whose optimum is the best pair of terms."""

    def __init__(self, task: RowTask, searcher: Searcher) -> None:
        self.task, self.searcher, self.targets = task, searcher, (task.fact, task.foil)
        self.row, self.allowed = task.row, task.allowed.box
        variables = count(1)
        self._keeps = [next(variables) for _ in self.row]
        """For each axis, the variable that says that side 0 has the row's cell."""
        self._picks = [{cell: next(variables) for cell in members(cells)} for cells in self.allowed]
        """For each axis and permitted cell, the variable that says that side 1 has it."""
        formula = WCNF()
        penalties: dict[int, tuple[int, ...]] = {}  # The size, and the part that is not shared.
        for keeps, picks, row_cell in zip(self._keeps, self._picks, self.row, strict=True):
            # Some side has the row's cell; only one side has it; side 1 has another cell.
            used, unshared, moves = next(variables), next(variables), next(variables)
            stays = [picks[row_cell]] if row_cell in picks else []
            formula.extend([[-keeps, used], [-keeps, unshared, *stays]])
            if stays:
                formula.extend([[-stays[0], used], [-stays[0], unshared, keeps]])
            formula.extend([-pick, moves] for cell, pick in picks.items() if cell != row_cell)
            penalties |= {used: (1, 0), unshared: (0, 1), moves: (1, 1)}
        for variable, weight in combined_weights(penalties).items():
            formula.append([-variable], weight=weight)
        for picks in self._picks:
            choices = list(picks.values())
            formula.extend(CardEnc.atmost(choices, top_id=formula.nv, encoding=EncType.seqcounter))
        self._solver = RC2(formula, solver="glucose4", minz=True)

    def prove(self, best: Best) -> Work:
        """Improves `best` and its bound until it is optimal. It pauses after each round."""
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
        """Returns the best pair of terms that misses all known boxes. No valid pair is better."""
        # There is always a model, because a valid pair is known.
        model = set(cheapest_model(self._solver, self.searcher.clock.deadline) or ())
        return Terms(
            {axis: self.row[axis] for axis, keeps in enumerate(self._keeps) if keeps in model},
            {
                axis: cell
                for axis, picks in enumerate(self._picks)
                for cell, pick in picks.items()
                if pick in model
            },
        )

    def refute(self, terms: Terms) -> bool:
        """Adds a clause against each term that is not valid, and returns whether there was one."""
        task, is_refuted = self.task, False
        for side, term in enumerate(terms):
            point = self.searcher.counterexample(self.targets[side], task.box_of(term), self.row)
            if point:
                self.must_miss(side, self._failing_box(side, point, list(term)))
                is_refuted = True
        permitted = task.allowed.limited_to(task.box_of(terms.changed_case))
        if next(permitted.points(), None):
            return is_refuted
        ruled_axes = {axis for sides in permitted.forbidden for axis in sides}
        ruled_cells = [
            (axis, cell) for axis, cell in terms.changed_case.items() if axis in ruled_axes
        ]
        self._solver.add_clause([-self._picks[axis][cell] for axis, cell in ruled_cells])
        return True

    def must_miss(self, side: int, box: Sides) -> None:
        """Adds the clause that the term of a side has some cell that is outside the box."""
        if side == 0:
            missed = (axis for axis, cells in box.items() if not cells >> self.row[axis] & 1)
            clause = [self._keeps[axis] for axis in missed]
        else:
            clause = [
                self._picks[axis][cell]
                for axis, cells in box.items()
                for cell in members(self.allowed[axis] & ~cells)
            ]
        self._solver.add_clause(clause)

    def _failing_box(self, side: int, point: Point, fixed_axes: list[int]) -> Sides:
        """Returns a box without the side's outcome, grown from a counterexample to its term."""
        target = self.targets[side]
        if side == 0:  # Only the row's own cells can be kept, so return to those where possible.
            for axis in changed(point, self.row):
                nearer = moved(point, axis, self.row[axis])
                point = point if self.searcher.holds(target, nearer) else nearer
            return {axis: 1 << cell for axis, cell in enumerate(point)}
        axes = sorted(range(len(point)), key=lambda axis: axis not in fixed_axes)
        return dict(enumerate(grown(self.searcher, target, point, self.task.grid.everything, axes)))


def cheapest_model(solver: RC2, deadline: float) -> list[int] | None:
    """Returns the solver's optimum, or None if it has none. Raises TimeoutError at the deadline."""
    is_late = Event()

    def interrupt() -> None:
        is_late.set()
        solver.interrupt()

    timer = Timer(min(deadline - time.monotonic(), TIMEOUT_MAX), interrupt)
    timer.start()
    try:
        model: list[int] | None = solver.compute(expect_interrupt=True)
    finally:
        timer.cancel()
    if model is None and is_late.is_set():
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
    """Returns a large box without the outcome, around a point that lacks it.

    It starts as the part of `limits` that reaches the point's leaves. Each of `axes` is then
    widened, if a search of at most `budget` boxes shows that the outcome is still nowhere.
    """
    box = list(limits)
    for trees in dict.fromkeys(goal.trees for goal in target.goals):
        for root in trees.roots.tolist():
            for branch in path_to_leaf(trees, root, point):
                box[branch.axis] &= branch.cells
    for axis in axes:
        for cells in _wider(target.grid, axis, box[axis]):
            with suppress(OverBudgetError):
                wider = narrowed(box, axis, cells)
                if cells == box[axis] or not searcher.counterexample(~target, wider, point, budget):
                    box = wider
                    break
    return box


def _wider(grid: Grid, axis: int, cells: Cells) -> list[Cells]:
    """Returns the sets to try in place of `cells`: all, all lower ones too, all higher ones too."""
    ordered = span(0, grid.ordered[axis] - 1)
    below, _ = beyond(cells, ordered)
    return [grid.everything[axis], cells | below, cells | (ordered & ~below)]
