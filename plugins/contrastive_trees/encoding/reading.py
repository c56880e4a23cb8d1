"""Reads a task over a model's opaque formulas back into a row, two outcomes and a region."""

from typing import NamedTuple, cast

from contrastive import Explanation, Formula, Kind, Literal, Problem, Task, Unsolvable
from contrastive_trees.cells.ensemble import Ensemble
from contrastive_trees.cells.outcomes import Outcome
from contrastive_trees.cells.space import Point, Region
from contrastive_trees.encoding.opaque import (
    CellCosts,
    CellNames,
    OutcomeFormula,
    RegionFormula,
    RowFormula,
)
from contrastive_trees.models.family import Array

Term = dict[int, int]
"""The cell of each axis that it fixes."""
NO_CHANGE = Unsolvable("no permitted change gives the foil")


class RowTask(NamedTuple):
    ensemble: Ensemble
    names: CellNames
    row: Point
    fact: Outcome
    foil: Outcome
    allowed: Region
    prices: Array | None
    """The cost of each cell, in the ensemble's numbering."""
    other: Point | None

    def whole(self, point: Point) -> Term:
        """The background alone settles an axis that has one cell."""
        return {n: cell for n, cell in enumerate(point) if self.ensemble.axes[n].size > 1}

    def explanation(self, actual: Term, would_be: Term) -> Explanation:
        this, that, literals = actual.items(), would_be.items(), self.names.literals
        parts = this - that, that - this, this & that
        return Explanation(*([[literals[axis][cell]] for axis, cell in part] for part in parts))


def why_unreadable(problem: Problem) -> str | None:
    """Each part of the problem must be of the one form that `read` understands."""
    background, allowed, costs = problem.background, problem.allowed, problem.costs
    fact, instance = problem.fact, problem.instance
    if problem.kind is Kind.SEPARATOR:
        fact, instance = ~problem.foil, problem.fact
    if not isinstance(fact, OutcomeFormula) or not fact.excludes(problem.foil):
        return "takes only two outcomes of one tree model as the fact and the foil"
    names = fact.names
    if not (isinstance(background, RegionFormula) and background.names is names):
        return "takes only the model's own background"
    if not background.is_everything:
        return "takes no background that rules out some rows"
    if allowed is not None and not (isinstance(allowed, RegionFormula) and allowed.names is names):
        return "takes only limits on the model's features as 'allowed'"
    if problem.vocabulary is not names.vocabulary and problem.vocabulary != names.vocabulary:
        return "takes only the vocabulary of all cells"
    row = None if instance is None else _row_of(instance, names)
    if row is None or (problem.other is not None and _row_of(problem.other, names) is None):
        return "takes only a whole row as the instance: one cell of every feature"
    is_own = isinstance(costs, CellCosts) and costs.names is names and costs.row == row
    if costs is not None and not (is_own and problem.kind is Kind.DIFFERENCE):
        return "takes costs only for 'difference', and only those of moving this row"
    return None


def read(task: Task) -> RowTask:
    actual, would_be = task.sides[0], task.sides[-1]
    fact = cast(OutcomeFormula, _only(OutcomeFormula, actual.upper))
    foil = cast(OutcomeFormula, task.problem.foil)
    allowed = _only(RegionFormula, would_be.upper & would_be.possible) or task.background
    row = cast(Point, _row_of(cast(Formula, actual.lower), fact.names))
    other = None if task.problem.other is None else _row_of(task.problem.other, fact.names)
    costs = cast(CellCosts | None, task.criteria.costs)
    region, prices = cast(RegionFormula, allowed).region, costs.prices if costs else None
    return RowTask(
        fact.ensemble, fact.names, row, fact.outcome, foil.outcome, region, prices, other
    )


def _only(sort: type, formula: Formula) -> Formula | None:
    pending = [formula]
    while pending:  # Last operands first: the instance, which is long, comes first.
        if isinstance(node := pending.pop(), sort):
            return node
        pending += node.operands
    return None


def _row_of(instance: Formula, names: CellNames) -> Point | None:
    if isinstance(instance, RowFormula) and instance.names is names:
        return instance.point
    literals = list(map(Literal.of, instance.conjuncts()))
    true = {each.atom for each in literals if each and each.positive and each.atom in names.places}
    return names.point_of(true) if len(true) == len(literals) else None
