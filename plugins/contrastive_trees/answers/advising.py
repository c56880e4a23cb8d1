"""Answers a question whose change must be found in real values, and not in cells alone.

That is advice, or a change under derived columns or inequalities. `recourse/search.py` finds the
change. The question is then narrowed to just that change, and verified and worded as usual.

The *foil* is the outcome that is wanted. Advice also has an *aim*, a score some way past the
cut-off. A *cell* is an interval or a category that the model tells apart. *Advice* is a change of a
row that gives the wanted outcome and meets further conditions, such as round numbers.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from contrastive import Driver
from contrastive_trees.backends.opaque import CellCosts
from contrastive_trees.ensemble.boxes import Region
from contrastive_trees.ensemble.goals import Target
from contrastive_trees.questions.advice import AUTO
from contrastive_trees.questions.question import Question
from contrastive_trees.recourse.action_set import ActionSet
from contrastive_trees.recourse.search import FeasibleChange, Key, RecourseSearch


class Narrowed(NamedTuple):
    """A question in which only the best known change is permitted."""

    question: Question
    proved_by: tuple[str, ...]
    """The backends that proved it best, or that there is none. Empty if time ran out first."""


def narrowed(question: Question, deadline: float) -> Narrowed:
    """Finds the best change, and returns the question with only that change permitted.

    If no change exists, none is permitted. Raises TimeoutError if none is known by the deadline.
    """
    request = question.plan.request
    question.clock.deadline = deadline
    actions = ActionSet(question, question.clock)
    target = _target_of(question)
    is_least_change = question.plan.is_least_change
    driver = Driver(crosscheck=request.crosscheck and is_least_change)
    backend = "boxes"
    if is_least_change and request.named_backends and not request.crosscheck:
        backend = str(request.named_backends[0])
    search = RecourseSearch(actions, target, backend)
    try:
        best = search.run()
    except TimeoutError:
        if search.best is None:
            raise
        return Narrowed(_permitting_only(question, search.best), proved_by=())

    def key_found_by(checker: str) -> Key | None:
        change = RecourseSearch(actions, target, checker).run()
        return change.key if change else None

    driver.confirm("the best change", backend, best.key if best else None, "milp", key_found_by)
    question = replace(question, notes=[*question.notes, *driver.notes])
    return Narrowed(_permitting_only(question, best), tuple(driver.proved_by))


def _target_of(question: Question) -> Target:
    """Returns the rows that have the foil, at its aim, from all models."""
    translation, foil, aim = question.translation, question.foil.outcome, question.aim
    target = translation.target(foil)
    if aim and _aim_implies_foil(question):
        target = translation.target(aim)
    elif aim:
        target &= translation.target(aim)
    for other in question.plan.others:
        target &= other.target(translation.features, translation, foil)
    return target


def _aim_implies_foil(question: Question) -> bool:
    """Returns whether the aim alone can be searched for, which halves the search's work.

    The default aim lies beyond the cut-off. Near 0 or 1, though, a model that computes in single
    precision cannot tell the two apart.
    """
    advice, aim = question.plan.request.advice, question.aim
    if not (advice and aim and advice.aim == AUTO):
        return False
    cut_off = np.float32(question.translation.model.turning_score or 0.5)
    return all(np.float32(end) != cut_off for end in aim.ends or ())


def _permitting_only(question: Question, change: FeasibleChange | None) -> Question:
    """Returns the question with only this change permitted, at the price of its real values."""
    grid = question.translation.grid
    if change is None:
        return replace(question, allowed=Region([0] * len(grid)))
    costs = CellCosts(question.encoder.cells.names, grid.offsets, question.points[0], change.prices)
    allowed = Region([1 << cell for cell in change.point])
    return replace(question, allowed=allowed, costs=costs, changed_row=change.row)
