"""Lets `boxes` and `milp` solve the core's `Task`, as they do in a race or a cross-check.

Their searches take a `RowTask`, which has a row and the model's trees. It is read back from the
problem's formulas (`opaque.py`), and the search's progress is turned into events.

A *cell* is an interval or a category that the model tells apart, and an *axis* is a feature with
its cells. A *point* has one cell of each axis, and a *box* has a set of cells of each.
"""

from collections.abc import Iterator
from typing import cast

from contrastive import (
    Event,
    Formula,
    Found,
    Kind,
    Literal,
    LowerBound,
    Objective,
    Optimal,
    Problem,
    Task,
    Unsolvable,
)
from contrastive_trees.backends.direct import NO_CHANGE, search
from contrastive_trees.backends.opaque import (
    CellCosts,
    CellNames,
    OutcomeFormula,
    RegionFormula,
)
from contrastive_trees.ensemble.boxes import Point, Region
from contrastive_trees.ensemble.tasks import RowTask


def events_of(backend: str, task: Task) -> Iterator[Event]:
    """Runs the named backend's search on the task, and yields its progress as events."""
    foil = cast(OutcomeFormula, task.problem.foil)
    foil.clock.deadline = task.deadline
    reports = search(backend, row_task(task), task.problem.kind, foil.clock, task.all_optima)
    reported = None
    for terms, bound, is_proved in reports:
        if is_proved:
            yield Optimal(foil.names.explanation(terms)) if terms else Unsolvable(NO_CHANGE)
            continue
        yield LowerBound(bound)
        if terms and terms != reported:
            reported = terms
            yield Found(foil.names.explanation(terms))


def why_unreadable(problem: Problem) -> str | None:
    """Returns which part of the problem `row_task` cannot read, or None if it can read them all."""
    fact = ~problem.foil if problem.kind is Kind.SEPARATOR else problem.fact
    if not isinstance(fact, OutcomeFormula) or not fact.excludes(problem.foil):
        return "takes only two outcomes of one tree model as the fact and the foil"
    names = fact.names
    background, allowed, costs = problem.background, problem.allowed, problem.costs
    if not (isinstance(background, RegionFormula) and background.names is names):
        return "takes only the model's own background"
    if background.region != Region(names.everything):
        return "takes no background that rules out some rows"
    if allowed is not None and not (isinstance(allowed, RegionFormula) and allowed.names is names):
        return "takes only limits on the model's features as 'allowed'"
    if problem.vocabulary is not names.vocabulary and problem.vocabulary != names.vocabulary:
        return "takes only the vocabulary of all cells"
    row = _point_of(problem.instance or problem.fact, names)
    if row is None or (problem.other is not None and _point_of(problem.other, names) is None):
        return "takes only a whole row as the instance: one cell of every feature"
    prices_this_row = isinstance(costs, CellCosts) and costs.names is names and costs.row == row
    if costs is not None and not (prices_this_row and problem.kind is Kind.DIFFERENCE):
        return "takes costs only for 'difference', and only those of moving this row"
    return None


def row_task(task: Task) -> RowTask:
    """Returns the task as the searches take it. `why_unreadable` must have accepted its problem."""
    problem = task.problem
    foil = cast(OutcomeFormula, problem.foil)
    fact = ~foil if problem.kind is Kind.SEPARATOR else cast(OutcomeFormula, problem.fact)
    return RowTask(
        row=cast(Point, _point_of(problem.instance or problem.fact, foil.names)),
        fact=fact.target,
        foil=foil.target,
        allowed=cast(RegionFormula, problem.allowed or problem.background).region,
        prices=problem.costs.prices if isinstance(problem.costs, CellCosts) else None,
        price_first=problem.objective is Objective.COST,
        other=None if problem.other is None else _point_of(problem.other, foil.names),
    )


def _point_of(instance: Formula, names: CellNames) -> Point | None:
    """Returns the point that a formula states, or None unless it lists one cell of each axis."""
    literals = list(map(Literal.of, instance.conjuncts()))
    atoms = {literal.atom for literal in literals if literal and literal.positive}
    is_list_of_cells = len(atoms) == len(literals) and atoms <= names.places.keys()
    return names.point_of(atoms) if is_list_of_cells else None
