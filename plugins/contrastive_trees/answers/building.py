"""Builds an answer from a verified result, and has the model's own `predict` confirm it.

A *cell* is an interval or a category of a feature that the model tells apart. A *box* has a set of
cells of each feature. The *fact* is the row's outcome, and the *foil* the outcome that it is
contrasted with.

An explanation has two *sides*: θ ∧ χ, whose rows all have the fact, and θ′ ∧ χ, whose rows all have
the foil. Each is a box of cells, which is widened here and then put into words.

A `difference` is the least change of a row that gives the foil, and a `counterfactual` is a reason
for the fact with changes that guarantee the foil. A *draft* is an answer that is not yet confirmed.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from contrastive import BackendError, InputError, Kind, Result, Status
from contrastive_trees.answers.answer import Answer
from contrastive_trees.answers.conditions import (
    SIDES,
    boxes_of,
    conditions_of,
    corners,
    example_in,
    parts_of,
)
from contrastive_trees.answers.derived_conditions import conditions_in_values, moves_a_part
from contrastive_trees.answers.rechecking import check_change, rechecked
from contrastive_trees.answers.widening import Job, widen
from contrastive_trees.clock import Clock
from contrastive_trees.ensemble.boxes import Box, Region, overlap
from contrastive_trees.features.derived import followed
from contrastive_trees.features.feature import Row
from contrastive_trees.pipeline.model import Prediction
from contrastive_trees.questions.costs import dearest
from contrastive_trees.questions.question import Question


class _Promise(NamedTuple):
    """A row, and the side whose outcome the answer says that it has."""

    row: Row
    side: int


def draft(question: Question, result: Result, deadline: float) -> Answer:
    """Returns the answer without its scores. No user may see it before `confirmed` has.

    Raises BackendError if its change breaks a demand, or if its "no way" is false.
    """
    question, result = rechecked(question, result, deadline)
    answer = _worded(question, result, deadline)
    check_change(answer)
    return answer


def _worded(question: Question, result: Result, deadline: float) -> Answer:
    """Returns the result with its conditions and its changed row."""
    kind, axes, rows = question.kind, question.translation.axes, question.rows
    if result.status is Status.UNSOLVABLE and kind.is_counterfactual:
        cause = f"no permitted change gives {question.foil.words}"
        result = replace(result, cause=cause, assignment=None)
    has_wide_clauses = not kind.is_counterfactual and question.max_width != 1
    if result.explanation is None or not rows or has_wide_clauses:
        return Answer(question, result)
    if (result.cost or 0) >= dearest(question.translation):
        raise InputError("the change costs too much to be held exactly; give its columns a scale")
    if question.allowed is not None:
        return _draft_of_change(question, result, question.allowed, deadline)
    boxes = boxes_of(question, result)
    parts = list(parts_of(axes, boxes))
    jobs = [Job(axis, SIDES[part], axes[axis].everything) for axis, part in parts]
    is_widest = widen(question, boxes, jobs if question.counts_features else [], deadline)
    conditions = conditions_of(axes, boxes, parts, [rows[0], rows[-1]])
    return Answer(question, result, conditions, widest=is_widest)


def _draft_of_change(
    question: Question, result: Result, allowed: Region, deadline: float
) -> Answer:
    """Returns the draft of a `difference` or a `counterfactual`, which has a changed row."""
    plan, axes, row = question.plan, question.translation.axes, question.rows[0]
    if question.changed_row and plan.is_least_change and moves_a_part(question):
        conditions, is_widest = conditions_in_values(question, Clock(deadline))
        return Answer(question, result, conditions, question.changed_row, is_widest)
    boxes = boxes_of(question, result)
    parts = list(parts_of(axes, boxes))
    if question.kind is Kind.DIFFERENCE and question.counts_features:
        parts = [(axis, part) for axis, part in parts if part != "chi"]  # They repeat the row.
    priced_box = overlap(boxes[1], allowed.box)
    is_widest = _widen_change(question, allowed, boxes, parts, deadline)
    example = question.changed_row or example_in(question, allowed, priced_box, boxes[1])
    if plan.derived:
        example = followed(plan.derived, example, row)
    conditions = conditions_of(axes, boxes, parts, [row, example])
    return Answer(question, result, conditions, example, is_widest)


def _widen_change(
    question: Question,
    allowed: Region,
    boxes: Sequence[Box],
    parts: Sequence[tuple[int, str]],
    deadline: float,
) -> bool:
    """Widens the boxes of a change in place, and returns False if that was cut short.

    Each condition first grows within its own interval. Then θ′ takes all other intervals that work.
    """
    axes, point = question.translation.axes, question.points[0]
    is_difference = question.kind is Kind.DIFFERENCE
    near_jobs, far_jobs = [], []
    for axis, part in parts:
        if part == "theta_prime":
            boxes[1][axis] &= allowed.box[axis]  # A test's literal can exceed the limits.
            room = allowed.box[axis] & ~(1 << point[axis])
            near_jobs.append(Job(axis, SIDES[part], room))
            far_jobs.append(Job(axis, SIDES[part], room, is_far=True))
        elif part == "theta" or not is_difference:
            near_jobs.append(Job(axis, SIDES[part], axes[axis].everything, is_apart=is_difference))
    if is_difference and len(far_jobs) == 1:  # No other change competes for room.
        near_jobs = [job for job in near_jobs if job.sides != SIDES["theta_prime"]]
    # θ comes last and stops at θ′, or else two changes would read "because age is known".
    jobs = sorted([*near_jobs, *far_jobs], key=lambda job: job.is_apart)
    return widen(question, boxes, jobs, deadline)


def confirmed(drafts: Sequence[Answer]) -> list[Answer]:
    """Returns the drafts with their scores, once one call of the model has confirmed them all.

    The model is asked about the rows and the printed bounds, and BackendError is raised if it
    disagrees. The drafts must be over the same features.
    """
    promises_by_draft = [list(_promises(answer)) for answer in drafts]
    rows = [promise.row for promises in promises_by_draft for promise in promises]
    if not rows:
        return list(drafts)
    classes, scores = drafts[0].question.translation.predict(rows, True)
    answers, start = [], 0
    for answer, promises in zip(drafts, promises_by_draft, strict=True):
        end = start + len(promises)
        answers.append(_scored(answer, promises, Prediction(classes[start:end], scores[start:end])))
        start = end
    return answers


def _promises(answer: Answer) -> Iterator[_Promise]:
    """Yields the row, then the example or the other row, and then the corners of their sides."""
    plan, rows = answer.question.plan, answer.question.rows
    if answer.example_values:
        rows = [*rows, answer.example_values]
    yield from (_Promise(row, side) for side, row in enumerate(rows))
    has_derived = plan.is_least_change and plan.derived
    for side, row in enumerate(rows):
        for corner in corners(answer.stated or (), side, row):
            if corner != row:
                yield _Promise(followed(plan.derived, corner, row) if has_derived else corner, side)


def _scored(answer: Answer, promises: Sequence[_Promise], prediction: Prediction) -> Answer:
    """Returns the answer with its scores. Raises BackendError if the model breaks a promise."""
    question = answer.question
    verdicts = [outcome.holds_in(prediction).tolist() for outcome in question.outcomes]
    for index, (row, side) in enumerate(promises):
        if not verdicts[side][index]:
            case = question.foil if side else question.fact
            raise BackendError(
                f"the model's own predict does not give {case.words} to "
                f"{question.translation.schema.labelled(row)}; the model was not translated exactly"
            )
    if question.changed_row and not _is_advice_kept(question, question.changed_row, prediction):
        raise BackendError("the models' own predict does not confirm the advice")
    scores = prediction.scores[:2, question.scored].tolist()
    has_second_row = len(promises) > 1 and promises[1].side == 1
    return replace(answer, score=scores[0], example_score=scores[1] if has_second_row else None)


def _is_advice_kept(question: Question, changed_row: Row, prediction: Prediction) -> bool:
    """Returns whether the changed row reaches the aim, and has the foil by the other models too."""
    for other in question.plan.others:
        other_prediction = other.over(question.translation.features).predict([changed_row])
        if not other.outcome(question.foil.outcome).holds_in(other_prediction)[0]:
            return False
    aim = question.aim
    return aim is None or bool(aim.holds_in(prediction)[1])
