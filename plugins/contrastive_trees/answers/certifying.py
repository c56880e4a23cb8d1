"""The certificate of an answer about one row: that its change is the best, and its conditions hold.

The *foil* is the outcome that is wanted in place of the row's. An answer has two *sides*: the
conditions under which the row's outcome holds, and those under which the foil does. An *axis* is a
feature with the *cells* that the model tells apart, and a *box* has a set of cells of each.
"""

from collections.abc import Callable
from contextlib import suppress
from functools import partial

import contrastive_checker as checker
from contrastive import (
    BackendError,
    Driver,
    InputError,
    Kind,
    Problem,
    Status,
    deadline_after,
    installed,
    solve,
)
from contrastive.certificates import Certificate
from contrastive_trees.answers.change_claims import cover_least, cover_no_way
from contrastive_trees.answers.conditions import SIDES
from contrastive_trees.answers.derived_conditions import moves_a_part
from contrastive_trees.answers.reading import Reading
from contrastive_trees.certificates.draft import CellRow, Draft
from contrastive_trees.certificates.encoding import Json
from contrastive_trees.certificates.model import NotCoveredError, model_of
from contrastive_trees.check.verifier import counterexample
from contrastive_trees.clock import Clock, seconds_until
from contrastive_trees.ensemble.boxes import Box, box_at, narrowed
from contrastive_trees.questions.question import Question

_SECOND_OPINION_FACTOR, _LEAST_SECONDS = 10, 2.0
"""Where the file cannot prove an explanation smallest, another backend tries to beat it. That gets
so many times the answer's own time, and at least these seconds."""


def certificate_of(answer: Reading, deadline: float) -> Certificate:
    """Returns the answer's certificate. Raises BackendError if the answer turns out to be false."""
    draft = Draft(Clock(deadline))
    question = answer.question
    if not question.rows:
        draft.uncovered.append("the whole answer, since it is about no row")
    elif answer.status is Status.UNSOLVABLE and question.kind.is_counterfactual:
        cover_no_way(answer, draft)
    elif answer.result.explanation is None:
        draft.uncovered.append(f"the whole answer, which is {answer.status} and has no conditions")
    else:
        _cover_optimality(answer, draft)
        _cover_sides(answer, draft)
    if question.plan.request.advice:
        draft.uncovered.append("any factors that are given beside the advice")
    return draft.finished([*answer.inferred, *question.translation.model.probing_assumptions])


def _cover_optimality(answer: Reading, draft: Draft) -> None:
    """Adds the claim that nothing beats the answer, or lists what it says of that as uncovered."""
    if answer.status is not Status.OPTIMAL:
        if answer.result.lower_bound:
            draft.uncovered.append("the lower bound of the unfinished search")
    elif answer.question.plan.is_least_change:
        cover_least(answer, draft)
    else:
        draft.uncovered.append("that no other explanation is smaller")
        seconds = max(_SECOND_OPINION_FACTOR * answer.result.seconds, _LEAST_SECONDS)
        with suppress(TimeoutError):
            _refute_by_another_backend(answer, min(draft.clock.deadline, deadline_after(seconds)))


def _refute_by_another_backend(answer: Reading, deadline: float) -> None:
    """Raises BackendError if a backend that had no part in the answer finds a better one."""
    question, registry = answer.question, installed()
    if question.plan.searches_values:
        return
    others = [name for name in registry.ranked_names() if name not in answer.checked_by]
    makers: list[Callable[[], Problem]] = [partial(question.plain_problem, deadline)]
    if question.counts_features:
        makers.insert(0, question.row_problem)
    for make_problem in makers:
        try:
            problem = make_problem()
        except InputError:  # The model is too large to be written as formulas.
            return
        for name in others:
            if Driver(name).can_run(problem):
                result = solve(problem, name, seconds_until(deadline))
                if result.explanation and result.key < answer.result.key:
                    raise BackendError(f"the answer is wrong: {name!r} has found a better one")
                return


def _cover_sides(answer: Reading, draft: Draft) -> None:
    """Adds the claims that the conditions of each side guarantee its outcome."""
    question = answer.question
    if answer.stated is None or (question.changed_row and moves_a_part(question)):
        draft.uncovered.append("that the answer's conditions guarantee its outcomes")
        return
    for side in (0,) if question.plan.is_reason else (0, 1):
        case = question.foil if side else question.fact
        words = f"not {question.foil.words}" if question.plan.is_reason else case.words
        with draft.covering(f"that every row with the answer's conditions for it is {words}"):
            _prove_side(answer, side, words, draft)


def _prove_side(answer: Reading, side: int, words: str, draft: Draft) -> None:
    """Adds the claim that no row with one side's conditions lacks that side's outcome."""
    question, model = answer.question, model_of(answer.question.translation)
    box, opposite = _box_of(answer, side), ~question.outcomes[side]
    goals = model.goals(opposite)
    claim = {"where": model.features.conditions(dict(enumerate(box))), "forbidden": []}

    def is_real(row: CellRow) -> bool:
        return bool(question.translation.settle(opposite, [tuple(row.values())])[0])

    claim = draft.prove(model, claim, goals, is_real)
    if question.plan.is_reason and answer.status is Status.OPTIMAL and question.counts_features:
        with draft.covering("that no condition of the reason can be dropped"):
            claim["needed"] = _rows_without_each_condition(question, box, claim, draft.clock)
    verb = f"gives {question.foil.words}" if question.plan.is_reason else f"does not give {words}"
    draft.add(model, claim, goals, f"every row to which the model {verb}")


def _box_of(answer: Reading, side: int) -> Box:
    """Returns the cells that meet the conditions of a side. A `difference` keeps all else."""
    question = answer.question
    axes, everything = question.translation.axes, question.translation.grid.everything
    keeps_the_rest = question.kind is Kind.DIFFERENCE and question.counts_features
    box = box_at(question.points[0]) if keeps_the_rest else list(everything)
    index_of = {axis.feature.columns: index for index, axis in enumerate(axes)}
    for condition in answer.stated or ():
        if side in SIDES[condition.part]:
            box[index_of[condition.feature.columns]] = condition.cells
    return box


def _rows_without_each_condition(question: Question, box: Box, claim: Json, clock: Clock) -> Json:
    """Returns for each condition of a reason a made-up row that has all others, and the foil."""
    model, translation = model_of(question.translation), question.translation
    anywhere = checker.Rows(model.leaves()[0], claim | {"where": {}})
    rows = {}
    for index, name in enumerate(model.features.names):
        if name in claim["where"]:
            wider = narrowed(box, index, translation.grid.everything[index])
            point = counterexample(question.targets[0], wider, clock)
            if point is None:
                raise BackendError(f"the answer is wrong: its reason suffices without {name}")
            rows[name] = model.features.row(translation.row_at(point))
            if not anywhere.has(rows[name]):
                raise NotCoveredError("a row that shows it lies within rounding of the cut-off")
    return rows
