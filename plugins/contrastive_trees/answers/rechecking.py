"""Lets a draft through only if `recheck` confirms its changed row, or that there is none.

The verifier has already checked a draft's cells against the region that the search was given. That
says nothing if the region itself is wrong, or if the search claims that it found nothing.

A *draft* is an answer that the model's own `predict` has yet to confirm. An *axis* is a feature
with the *cells* that the model tells apart, and a *box* has a set of cells of each axis. A *part*
is a number that a derived column or an inequality reads. The conditions θ hold for the row, and θ′
for the changed row.
"""

from collections.abc import Iterator
from dataclasses import replace
from fractions import Fraction

from contrastive import BackendError, Kind, Result, Status
from contrastive_trees.answers.answer import Answer
from contrastive_trees.answers.conditions import SIDES, Condition
from contrastive_trees.clock import Clock
from contrastive_trees.ensemble.boxes import Box, Cells, box_at
from contrastive_trees.features.axis import Axis
from contrastive_trees.features.derived import followed
from contrastive_trees.features.feature import LARGEST, Row
from contrastive_trees.features.wording import digits_of
from contrastive_trees.questions.question import Question
from contrastive_trees.recheck.change import ChangeCheck
from contrastive_trees.recheck.limits import RowLimits, cell_ends, is_missing
from contrastive_trees.recheck.proof import confirm_no_way
from contrastive_trees.recheck.rules import broken_boxes

_FURTHEST_STEPS = 10**15
"""A part's condition with an open end is checked for so many units of its last digit."""


def rechecked(question: Question, result: Result, deadline: float) -> tuple[Question, Result]:
    """Proves again that there is no way, or that advice survives its overshoot. Both take a search.

    Returns the two as they then stand: if the time runs out, the result is `unknown`, and the
    question has a note. Raises BackendError if the claim is false.
    """
    advice, clock = question.plan.request.advice, Clock(deadline)
    is_no_way = result.status is Status.UNSOLVABLE and bool(question.rows)
    if is_no_way and not question.kind.is_counterfactual:
        raise BackendError("the search found no explanation, though the whole row is one")
    try:
        if is_no_way:
            confirm_no_way(question, clock)
            provers = result.proved_by or (result.backend,)
            return question, replace(result, proved_by=(*provers, "verifier"))
        if advice and advice.overshoot and question.changed_row:
            failure = ChangeCheck(question, clock).overshoot_failure(question.changed_row)
            if failure is not None:
                raise BackendError("the search gave an invalid change: it fails when overshot")
    except TimeoutError:
        finding = "no way" if is_no_way else "a change"
        note = (
            f"the search found {finding}, but the time ran out before the verifier confirmed that"
        )
        unknown = Result(question.outline(), result.backend, solver_version=result.solver_version)
        return replace(question, notes=[*question.notes, note], changed_row=None), unknown
    return question, result


def check_change(draft: Answer) -> None:
    """Raises BackendError if the draft's changed row, or a row within its conditions, is invalid.

    It has no deadline, since it searches along one feature at most.
    """
    if draft.example_values is not None:
        breach = next(_breaches(draft, draft.example_values), None)
        if breach:
            raise BackendError(f"the search gave an invalid change: {breach}")


def _breaches(draft: Answer, example: Row) -> Iterator[str]:
    """Yields in words each demand that the changed row, or a row within its conditions, fails."""
    question, plan = draft.question, draft.question.plan
    if not (plan.request.limits or plan.request.advice or plan.derived or question.earlier):
        # The one demand that is left takes much less than the whole check.
        for axis in (question.translation.axes[index] for index in draft.changed_axes):
            if is_missing(axis, axis.feature.read(example)):
                yield f"{axis.feature.name!r} becomes missing"
        return
    check = ChangeCheck(question, Clock())
    yield from check.breaches(example)
    # Only a `difference` promises that all rows within its conditions keep the limits.
    if question.kind is Kind.DIFFERENCE and question.counts_features:
        yield from _condition_breaches(draft, example, check)


def _condition_breaches(draft: Answer, example: Row, check: ChangeCheck) -> Iterator[str]:
    """Yields in words what is wrong with the conditions of a `difference`."""
    question, axes = draft.question, draft.question.translation.axes
    rows = question.rows[0], example
    boxes = [box_at(question.translation.point_of(row)) for row in rows]
    on_parts = []
    for condition in draft.stated or ():
        column = condition.feature.columns[0]
        index = check.formulas.axis_of[column]
        if column in check.formulas.parts:
            on_parts.append(condition)
        elif condition.part == "theta_prime":
            boxes[1][index] = condition.cells
            if not _keeps_limits(axes[index], condition.cells, check.limits):
                yield f"the condition {condition.text!r} goes beyond the limits"
    for rule in question.plan.permissions.rules:
        if any(broken_boxes(rule, axes, boxes[1], check.clock)):
            yield f"its conditions permit rows that break the rule {rule.text!r}"
    if question.plan.is_least_change:
        for condition in on_parts:
            (side,) = SIDES[condition.part]
            if not _holds_throughout(condition, rows[side], boxes[side], check):
                yield f"the condition {condition.text!r} is too wide"


def _keeps_limits(axis: Axis, cells: Cells, limits: RowLimits) -> bool:
    """Returns whether a feature may move to every value in these cells."""
    extremes = []
    for first, last in axis.runs(cells):
        if first < axis.ordered:
            extremes += [cell_ends(axis, first)[0], cell_ends(axis, last)[1]]
        else:
            extremes.append(axis.sample(first))
    return not cells & axis.missing and not any(limits.breach(axis, value) for value in extremes)


def _holds_throughout(condition: Condition, row: Row, box: Box, check: ChangeCheck) -> bool:
    """Returns whether a part keeps its side's outcome in all its interval, as the formulas follow.

    The changed row must also keep the limits at the interval's ends.
    """
    question, column = check.question, condition.feature.columns[0]
    (side,), (interval,) = SIDES[condition.part], condition.phrase.intervals
    if side == 1:
        for end in interval.ends():
            at_end = followed(question.plan.derived, [*row[:column], end, *row[column + 1 :]], row)
            if any(check.limit_breaches(at_end)):
                return False
    axis = question.translation.axes[check.formulas.axis_of[column]]
    step = Fraction(1, 10 ** digits_of(axis, [row[column]]))
    reach = float(_FURTHEST_STEPS * step)
    low = max(row[column] - reach, -LARGEST) if interval.low is None else interval.low
    high = min(row[column] + reach, LARGEST) if interval.high is None else interval.high
    intervals = check.formulas.intervals_at(row) | {column: (low, high)}
    return check.failure(question.targets[side], box, intervals, {column: step}) is None
