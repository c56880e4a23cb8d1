"""What was proved about an answer, in words that claim no more than that."""

import math
from collections.abc import Iterator

from contrastive import Kind, Objective, Status
from contrastive.prose import counted
from contrastive.variables import number_text
from contrastive_trees.answers.reading import Reading
from contrastive_trees.features.feature import FLAG


def proof(answer: Reading) -> list[str]:
    if answer.status is Status.UNSOLVABLE:
        if answer.question.kind.is_counterfactual:
            return [f"{_scope(answer, 'every')} possible change was ruled out{_granted(answer)}."]
        return ["Every explanation of this kind was ruled out."]
    if answer.status is Status.UNKNOWN:
        return ["Nothing: an answer may or may not exist. A longer time limit may settle it."]
    said = _of_change(answer) if _minimises_change(answer) else _of_conditions(answer)
    if answer.example_values is not None:
        plan, model = answer.question.plan, answer.question.translation.model
        is_by_score = model.classes and (plan.ends or model.threshold is not None)
        said.append(
            f"The model's own {'score' if is_by_score else 'predict'} confirms the changed row."
        )
    if not answer.widest:
        said.append("The conditions hold, but it was not worked out whether wider ones do.")
    return said


def assumptions(answer: Reading) -> list[str]:
    said = [
        *_of_advice(answer),
        *(f"Assumed from the data: {each}." for each in answer.assumptions),
    ]
    said += [f"Note: {each}." for each in answer.question.translation.model.trusted]
    if not answer.question.kind.is_counterfactual:
        return said
    features = [axis.feature for axis in answer.question.translation.axes]
    is_no_way = answer.status is Status.UNSOLVABLE
    if any(each.blanks or (is_no_way and each.takes_blank) for each in features):
        said.append("Making a known value missing does not count as a way to change the row.")
    if is_no_way and any(x.markers and x.categories is None for x in features):
        said.append("A change to a special code, or to a marker of missing values, does not count.")
    if is_no_way and any(x.categories not in (None, FLAG) and not x.members for x in features):
        said.append("A change to a category that the model does not know does not count.")
    return said


def _of_advice(answer: Reading) -> Iterator[str]:
    question, advice = answer.question, answer.question.plan.request.advice
    if advice is None:
        return
    if (aim := question.aim) and aim.ends:
        low, high = aim.ends
        wanted = f"at least {low:.6g}" if math.isfinite(low) else f"at most {high:.6g}"
        yield f"Aim: the score is {wanted}."
    elif aim:
        yield f"Aim: the score is at least {aim.lead:g} times that of any other class."
    if advice.overshoot:
        far = (
            "any distance"
            if math.isinf(advice.overshoot)
            else f"up to {advice.overshoot:.0%} of its move"
        )
        yield f"Overshoot: each changed number may go {far} further."
    features = (question.translation.axes[index].feature for index in answer.changed_axes)
    steps = [(x.name, question.plan.step_of(x)) for x in features if x.categories is None]
    if advice.steps is not None:
        listed = ", ".join(f"{number_text(step)} for {name}" for name, step in steps if step)
        yield f"Steps: changed numbers are round{f' ({listed})' * bool(listed)}."
    if advice.also:
        yield f"Also: {counted(len(advice.also), 'further model')} must agree."
    if advice.familiar and question.translation.schema.size:
        yield "Familiar: numbers stay in the data's range, with no strange pair of categories."


def _granted(answer: Reading) -> str:
    return ", as far as the assumptions below hold" * bool(answer.assumptions)


def _minimises_change(answer: Reading) -> bool:
    question = answer.question
    is_by_feature = question.kind is Kind.DIFFERENCE and question.counts_features
    return is_by_feature and answer.result.problem.objective is not Objective.SIDES


def _scope(answer: Reading, word: str) -> str:
    """The changes that the proof is about, and the first word of the claim."""
    question = answer.question
    scopes = ["within the limits"] * bool(question.plan.request.limits)
    if question.plan.request.advice:
        scopes.append("under the conditions below")
    if question.earlier:
        scopes.append("short of changing all the features of an earlier alternative")
    text = ", ".join([", and ".join(scopes), word] if scopes else [word])
    return text[0].upper() + text[1:]


def _of_change(answer: Reading) -> list[str]:
    result, foil, no = answer.result, answer.question.foil.words, _scope(answer, "no")
    assert result.explanation
    bound, is_optimal = result.lower_bound or 0, result.status is Status.OPTIMAL
    stopped = "The change works, but the search stopped before it could rule out"
    if result.problem.objective is Objective.COST:
        if is_optimal or bound == answer.cost:
            return [f"The change costs {answer.cost}. {no} cheaper one gives {foil}."]
        floor = [f"{no} change that costs less than {bound} gives {foil}."] * (bound > 0)
        return [f"{stopped} a cheaper one. It costs {answer.cost}.", *floor]
    count = len(answer.changed_axes if answer.question.way else result.explanation.theta_prime)
    fewest = int(count - (result.explanation.size - bound))
    if not is_optimal and fewest < count:
        floor = [f"{no} change to fewer than {fewest} features gives {foil}."] * (fewest > 1)
        return [f"{stopped} one to fewer features.", *floor]
    has_costs = answer.question.plan.request.has_costs
    fewer = f"{no} change to fewer than {count} features gives {foil}"
    if count == 1:
        fewer = "One feature is enough"
    if answer.cost is None:
        return [f"{fewer}."]
    if not is_optimal:
        return [f"{fewer}.", f"{stopped} a {'cheaper' if has_costs else 'nearer'} one."]
    better = f"costs less than {answer.cost}" if has_costs else "is nearer to the row"
    if count == 1:
        return [f"{fewer}. {no} change to one feature that gives {foil} {better}."]
    return [f"{fewer}, and no change to {count} that does {better}."]


def _of_conditions(answer: Reading) -> list[str]:
    question = answer.question
    what = "reason for this row" if question.plan.is_reason else "explanation of this kind"
    unit = "conditions" if question.counts_features else "of the model's tests"
    if answer.result.problem.objective is Objective.SIDES:
        unit += ", if each side is counted by itself"
    said = [f"This holds for every row, and not only for those in the data{_granted(answer)}."]
    if answer.status is Status.OPTIMAL:
        said.append(f"{_scope(answer, 'no')} {what} needs fewer {unit}.")
    else:
        said.append(f"The search stopped before it could rule out a better {what}.")
    if question.kind.is_counterfactual:
        hint = "; the kind 'difference' finds that" * (question.kind is not Kind.DIFFERENCE)
        said.append(f"The change need not be the smallest{hint}.")
    return said
