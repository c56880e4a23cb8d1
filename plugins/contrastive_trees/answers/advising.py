"""A question whose change is found in values, narrowed to that change for the IR to verify."""

from dataclasses import replace
from functools import partial

import numpy as np

from contrastive import BackendError, Kind
from contrastive_trees.backends.opaque import CellCosts
from contrastive_trees.clock import Clock
from contrastive_trees.ensemble.boxes import Region
from contrastive_trees.ensemble.goals import LeafTarget, Target
from contrastive_trees.questions.advice import AUTO
from contrastive_trees.questions.question import Question
from contrastive_trees.questions.running import unchecked
from contrastive_trees.recourse.action_set import ActionSet
from contrastive_trees.recourse.search import FeasibleChange, RecourseSearch, Search
from contrastive_trees.search.choice import searcher_for


def narrowed(question: Question, deadline: float) -> tuple[Question, bool]:
    """The question with only its best change permitted, and whether that is proved to be so.

    With no way at all, none is permitted. TimeoutError if nothing is known in time.
    """
    assert question.allowed and question.costs
    request, clock, target = question.plan.request, question.clock, target_of(question)
    clock.deadline = deadline
    names = ["boxes", "milp"] if request.crosscheck else request.named_backends[:1] or ["boxes"]
    names = names if question.plan.is_least_change else ["boxes"]
    ways: list[FeasibleChange | None] = []
    for name in names:
        narrowing = RecourseSearch(
            ActionSet(question, clock), target, search_for(str(name), target, clock)
        )
        try:
            narrowing.run()
        except TimeoutError:
            if ways:
                question = replace(question, notes=[*question.notes, unchecked([repr(name)])])
                break
            if narrowing.best is None:
                raise
            return _pinned(question, narrowing.best), False
        ways.append(narrowing.best)
    if len(keys := {way and way.key for way in ways}) > 1:
        raise BackendError(f"the backends disagree on the best change: {keys}")
    return _pinned(question, ways[0]), True


def target_of(question: Question) -> Target:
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
    """Whether the aim alone can be searched for, which halves the search's work.

    The default aim lies beyond the cut-off. Near 0 or 1, though, a model that computes in single
    precision cannot tell the two apart.
    """
    advice, aim = question.plan.request.advice, question.aim
    if not (advice and aim and advice.aim == AUTO):
        return False
    cut_off = np.float32(question.translation.model.turning_score or 0.5)
    return all(np.float32(end) != cut_off for end in aim.ends or ())


def search_for(name: str, target: Target, clock: Clock) -> Search:
    if name == "milp":
        from contrastive_trees.check import milp

        return partial(milp.difference, clock=clock)
    return partial(
        searcher_for(isinstance(target, LeafTarget), Kind.DIFFERENCE, clock).difference,
        is_stepwise=True,
    )


def _pinned(question: Question, way: FeasibleChange | None) -> Question:
    grid, names = question.translation.grid, question.encoder.cells.names
    if way is None:
        return replace(question, allowed=Region([0] * len(grid)))
    costs = CellCosts(names, grid.offsets, question.points[0], way.prices)
    return replace(
        question, allowed=Region([1 << x for x in way.point]), costs=costs, changed_row=way.row
    )
