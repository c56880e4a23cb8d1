"""Reads a task over a model's opaque formulas back into a row, two outcomes and a region."""

from typing import cast

from contrastive import Formula, Kind, Literal, Objective, Problem, Task
from contrastive_trees.backends.opaque import (
    CellCosts,
    CellNames,
    OutcomeFormula,
    RegionFormula,
    RowFormula,
)
from contrastive_trees.ensemble.boxes import Point
from contrastive_trees.ensemble.tasks import RowTask


def why_unreadable(problem: Problem) -> str | None:
    """Each part of the problem must be of the one form that `row_task` understands."""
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


def row_task(task: Task) -> RowTask:
    problem = task.problem
    foil, costs = cast(OutcomeFormula, problem.foil), cast(CellCosts | None, problem.costs)
    is_reason = problem.kind is Kind.SEPARATOR
    return RowTask(
        cast(Point, _row_of(problem.instance or problem.fact, foil.names)),
        ~foil.target if is_reason else cast(OutcomeFormula, problem.fact).target,
        foil.target,
        cast(RegionFormula, problem.allowed or problem.background).region,
        costs.prices if costs else None,
        problem.objective is Objective.COST,
        None if problem.other is None else _row_of(problem.other, foil.names),
    )


def _row_of(instance: Formula, names: CellNames) -> Point | None:
    if isinstance(instance, RowFormula) and instance.names is names:
        return instance.point
    literals = list(map(Literal.of, instance.conjuncts()))
    true = {each.atom for each in literals if each and each.positive and each.atom in names.places}
    return names.point_of(true) if len(true) == len(literals) else None
