"""Reads a task over a model's opaque formulas back into a row, two outcomes and a box."""

from typing import NamedTuple, cast

from contrastive import Formula, Literal, Problem, Task
from contrastive_trees.cells.space import Point
from contrastive_trees.encoding.opaque import BoxFormula, CellNames, ClassFormula


class RowTask(NamedTuple):
    names: CellNames
    row: Point
    fact: ClassFormula
    foil: ClassFormula
    allowed: BoxFormula


def why_unreadable(problem: Problem) -> str | None:
    """Each part of the problem must be of the one form that `read` understands."""
    fact, background, allowed = problem.fact, problem.background, problem.allowed
    if not isinstance(fact, ClassFormula) or not fact.excludes(problem.foil):
        return "takes only two outcomes of one tree model as the fact and the foil"
    names = fact.names
    if not (isinstance(background, BoxFormula) and background.names is names):
        return "takes only the model's own background"
    if not background.is_everything:
        return "takes no background that rules out some rows"
    if allowed is not None and not (isinstance(allowed, BoxFormula) and allowed.names is names):
        return "takes only limits on the model's features as 'allowed'"
    if problem.vocabulary is not names.vocabulary and problem.vocabulary != names.vocabulary:
        return "takes only the vocabulary of all cells"
    if problem.instance is None or _row_of(problem.instance, names) is None:
        return "takes only a whole row as the instance: one cell of every feature"
    return None


def read(task: Task) -> RowTask:
    actual, would_be = task.sides
    fact = cast(ClassFormula, _only(ClassFormula, actual.upper))
    foil = cast(ClassFormula, _only(ClassFormula, would_be.upper))
    allowed = _only(BoxFormula, would_be.upper & would_be.possible) or task.background
    row = cast(Point, _row_of(cast(Formula, actual.lower), fact.names))
    return RowTask(fact.names, row, fact, foil, cast(BoxFormula, allowed))


def _only(sort: type, formula: Formula) -> Formula | None:
    pending = [formula]
    while pending:  # Last operands first: the instance, which is long, comes first.
        if isinstance(node := pending.pop(), sort):
            return node
        pending += node.operands
    return None


def _row_of(instance: Formula, names: CellNames) -> Point | None:
    literals = list(map(Literal.of, instance.conjuncts()))
    true = {each.atom for each in literals if each and each.positive and each.atom in names.places}
    return names.point_of(true) if len(true) == len(literals) else None
