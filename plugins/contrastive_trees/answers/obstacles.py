"""Finds out why no change gives the foil, by asking again with less in the way.

"There is no way" must be true of the user's model. It is not, if only a condition of advice rules
a change out, or only something that was inferred from the data.

The *foil* is the outcome that is wanted. The *conditions of advice* are those of
`questions/advice.py`, such as round steps. The *bare* change gives the foil with all of them turned
off. *Advice* is a change of a row that gives the wanted outcome and meets further conditions, such
as round numbers.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from contrastive import InputError, Kind, Status
from contrastive.prose import joined
from contrastive_trees.answers.answer import Answer
from contrastive_trees.clock import seconds_until
from contrastive_trees.features.assumptions import broken_by
from contrastive_trees.features.wording import value_text
from contrastive_trees.questions.builder import QuestionBuilder
from contrastive_trees.questions.plan import CheckedRequest
from contrastive_trees.questions.request import Request

Ask = Callable[[QuestionBuilder, CheckedRequest, Any], Answer]
"""Returns the answer to a request about a row."""


def explain_no_way(
    no_way: Answer, row: Any, builder: QuestionBuilder, ask: Ask, deadline: float
) -> Answer:
    """Returns an unsolvable answer, with any conditions of advice that stand in the way.

    Raises InputError if there would be a way, but for something that was only inferred.
    """
    question = no_way.question
    request, advice = question.plan.request, question.plan.request.advice
    # A range of scores has no aim, whatever the default says.
    in_force = [key for key in advice.in_force if key != "aim" or question.aim] if advice else []
    foil = request.foil if question.plan.ends else no_way.foil

    def answer_without(*conditions: str) -> Answer:
        assert advice
        relaxed = replace(
            request,
            foil=foil,
            alternatives=None,
            advice=advice.without(*conditions),
            time_limit=seconds_until(deadline),
        )
        return ask(builder, builder.plan(relaxed, has_row=True), row)

    bare = answer_without(*in_force) if in_force else no_way
    if bare.status is Status.UNSOLVABLE:
        return _unless_assumed(no_way, builder, ask, deadline)
    if bare.example_values is None:
        cause = (
            "no change meets all conditions of advice, and the time ran out before it was "
            "known whether one exists without them"
        )
        return replace(no_way, result=replace(no_way.result, cause=cause), obstacles=in_force)
    sufficient = in_force
    if len(in_force) > 1:
        answers = {key: answer_without(key) for key in in_force}
        sufficient = [key for key, answer in answers.items() if answer.example_values]
        undecided = [key for key, answer in answers.items() if answer.status is Status.UNKNOWN]
        if undecided:
            names = joined(undecided).replace(" and ", " or ")
            note = f"the time ran out before it was known whether dropping just {names} is enough"
            no_way = replace(no_way, question=replace(question, notes=[*question.notes, note]))
    dropped = joined(sufficient or in_force)
    if sufficient:
        dropped = dropped.replace(" and ", " or ")
    cause = (
        "no change meets all conditions of advice, but without "
        f"{dropped} a change gives {question.foil.words}"
    )
    return replace(
        no_way,
        result=replace(no_way.result, cause=cause),
        obstacles=sufficient or in_force,
        each_suffices=bool(sufficient),
        bare=bare,
    )


def _unless_assumed(no_way: Answer, builder: QuestionBuilder, ask: Ask, deadline: float) -> Answer:
    """Returns the answer, or raises InputError if only an inference rules out every change."""
    question, schema = no_way.question, builder.schema
    if not question.kind.is_counterfactual:
        return no_way
    opening = f"no change gives {question.foil.words} if"
    for column, name in enumerate(schema.names):
        if question.plan.permissions.is_open(column) and schema.model.lacks_categories(column):
            raise InputError(
                f"{opening} {name!r} has only the data's categories, but the "
                "model knows more, and keeps no names of them; give data that has them all, "
                "or list the permitted ones in the limit `categories`"
            )
    change = _change_without_inference(no_way, builder, ask, deadline)
    if change is None or change.status is Status.UNSOLVABLE:
        return no_way
    if change.example_values and change.example:
        broken = list(broken_by(change.example_values, question.translation.features))
        if broken:
            assumption, declaring, denying = broken[0]
            moves = (
                f"{name} = {value_text(change.example[name])}" for name in change.changed or ()
            )
            raise InputError(
                f"{opening} {assumption}, as the data suggests; without that assumption, "
                f"{' and '.join(moves)} does; declare it with {declaring}, "
                f"or deny it with {denying}"
            )
    note = "the time ran out before it was known whether the assumptions alone rule out a way"
    return replace(no_way, question=replace(question, notes=[*question.notes, note]))


def _change_without_inference(
    no_way: Answer, builder: QuestionBuilder, ask: Ask, deadline: float
) -> Answer | None:
    """Returns the answer with only what the user has declared. None if that is all there was."""
    question, request = no_way.question, no_way.question.plan.request
    uninferred = builder.without_inference(question.plan)
    if uninferred is None:
        return None
    difference = Request(
        foil=question.foil.label if len(builder.classes) > 2 else request.foil,
        kind=Kind.DIFFERENCE,
        score=request.score,
        limits=request.limits,
        time_limit=seconds_until(deadline),
    )
    try:
        plan = uninferred.plan(difference, has_row=True)
    except InputError:  # A limit makes sense only with the assumption, and so declares it.
        return None
    return ask(uninferred, plan, question.rows[0])
