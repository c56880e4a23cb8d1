"""From a result to an answer, which the model itself then confirms."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from contrastive import BackendError, InputError, Kind, Result, Status
from contrastive_trees.answers import conditions as reading
from contrastive_trees.answers.answer import Answer
from contrastive_trees.answers.derived_conditions import conditions_in_values, moves_a_part
from contrastive_trees.answers.widening import Job, widen
from contrastive_trees.clock import Clock
from contrastive_trees.ensemble.boxes import Box, Region, overlap
from contrastive_trees.features.derived import followed
from contrastive_trees.features.feature import Row
from contrastive_trees.pipeline.model import Prediction
from contrastive_trees.questions.costs import dearest
from contrastive_trees.questions.question import Question


def draft(question: Question, result: Result, deadline: float) -> Answer:
    """The answer without its scores. Nobody may see it before `confirmed` has."""
    kind, axes, rows = question.kind, question.translation.axes, question.rows
    if result.status is Status.UNSOLVABLE and kind.is_counterfactual:
        cause = f"no permitted change gives {result.problem.foil_label}"
        result = replace(result, cause=cause, assignment=None)
    is_wide = not kind.is_counterfactual and question.max_width != 1
    if result.explanation is None or not rows or is_wide:
        return Answer(question, result)
    if (result.cost or 0) >= dearest(question.translation):
        raise InputError("the change costs too much to be held exactly; give its columns a scale")
    boxes = reading.boxes_of(result.problem, result.explanation, question.language)
    parts = list(reading.parts_of(axes, boxes))
    if (allowed := question.allowed) is None:
        jobs = [Job(axis, reading.SIDES[part], axes[axis].everything) for axis, part in parts]
        is_widest = widen(question, boxes, jobs if question.counts_features else [], deadline)
        conditions = reading.conditions_of(axes, boxes, parts, [rows[0], rows[-1]])
        return Answer(question, result, conditions, widest=is_widest)
    if kind is Kind.DIFFERENCE and question.counts_features:
        parts = [(axis, part) for axis, part in parts if part != "chi"]
    if question.changed_row and question.plan.is_least_change and moves_a_part(question):
        conditions, is_widest = conditions_in_values(question, Clock(deadline))
        return Answer(question, result, conditions, question.changed_row, is_widest)
    found = overlap(boxes[1], allowed.box)
    is_widest = _widen(question, allowed, boxes, parts, deadline)
    example = question.changed_row or reading.example_in(question, allowed, found, boxes[1])
    example = followed(question.plan.derived, example, rows[0])
    conditions = reading.conditions_of(axes, boxes, parts, [rows[0], example])
    return Answer(question, result, conditions, example, is_widest)


def _widen(
    question: Question,
    allowed: Region,
    boxes: Sequence[Box],
    parts: Sequence[tuple[int, str]],
    deadline: float,
) -> bool:
    """First the stretches that the conditions are in, and then all others that θ′ can have."""
    axes, row = question.translation.axes, question.points[0]
    is_difference, near, far = question.kind is Kind.DIFFERENCE, [], []
    for axis, part in parts:
        if part == "theta_prime":
            boxes[1][axis] &= allowed.box[axis]  # A test's literal can exceed it.
            near.append(Job(axis, (1,), allowed.box[axis] & ~(1 << row[axis])))
            far.append(near[-1]._replace(is_far=True))
        elif part == "theta" or not is_difference:
            near.append(
                Job(axis, reading.SIDES[part], axes[axis].everything, is_apart=is_difference)
            )
    if is_difference and len(far) == 1:
        near = [job for job in near if job.sides != (1,)]
    # θ comes last and stops at θ′, or else two changes would read "because age is known".
    return widen(question, boxes, sorted([*near, *far], key=lambda job: job.is_apart), deadline)


def confirmed(drafts: Sequence[Answer]) -> list[Answer]:
    """Ask the model itself about the rows and the printed bounds, in one call.

    The drafts must be over the same features.
    """
    trials = [list(_trials(each)) for each in drafts]
    rows = [row for own in trials for row, _ in own]
    if not rows:
        return list(drafts)
    classes, scores = drafts[0].question.translation.predict(rows, True)
    answers, first = [], 0
    for answer, own in zip(drafts, trials, strict=True):
        span = slice(first, first := first + len(own))
        answers.append(_confirmed(answer, own, Prediction(classes[span], scores[span])))
    return answers


def _trials(answer: Answer) -> Iterator[tuple[Row, int]]:
    """Rows, each with the side whose outcome it was promised. The two cases come first."""
    rows = [*answer.question.rows, *([answer.example_values] if answer.example_values else [])]
    yield from ((row, side) for side, row in enumerate(rows))
    for side, row in enumerate(rows):
        corners = reading.corners(answer.stated or (), side, row)
        derived = answer.question.plan.derived if answer.question.plan.is_least_change else ()
        yield from ((followed(derived, x, row), side) for x in corners if x != row)


def _confirmed(answer: Answer, trials: Sequence[tuple[Row, int]], found: Prediction) -> Answer:
    question = answer.question
    verdicts = [outcome.holds_in(found).tolist() for outcome in question.outcomes]
    for at, (row, side) in enumerate(trials):
        if not verdicts[side][at]:
            case, schema = (question.fact, question.foil)[side], question.translation.schema
            raise BackendError(
                f"the model's own predict does not give {case.words} to {schema.labelled(row)}; "
                "the model was not translated exactly"
            )
    if question.changed_row:
        aim, foil = question.aim, question.foil.outcome
        is_kept = [aim is None or aim.holds_in(found)[1]]
        for other in question.plan.others:
            theirs = other.over(question.translation.features).predict([question.changed_row])
            is_kept.append(other.outcome(foil).holds_in(theirs)[0])
        if not all(is_kept):
            raise BackendError("the models' own predict does not confirm the advice")
    scores = found.scores[:2, question.scored].tolist()
    has_other = len(trials) > 1 and trials[1][1] == 1
    return replace(answer, score=scores[0], example_score=scores[1] if has_other else None)
