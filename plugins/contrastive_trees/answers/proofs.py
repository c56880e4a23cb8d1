"""What was proved about an answer, in words that claim no more than that."""

from contrastive import Kind, Objective, Status
from contrastive_trees.answers.assumptions import sentences
from contrastive_trees.answers.reading import Reading


def proof(answer: Reading) -> list[str]:
    """Returns the sentences that say what was proved, and what was left open."""
    if answer.status is Status.UNSOLVABLE:
        return _of_no_answer(answer)
    if answer.status is Status.UNKNOWN:
        return ["Nothing: an answer may or may not exist. A longer time limit may settle it."]
    if _minimises_change(answer):
        claims = [*_of_change(answer), *_on_rounding(answer)]
    else:
        claims = _of_conditions(answer)
    if answer.example_values is not None:
        claims.append(f"The model's own {_judge(answer)} confirms the changed row.")
    if not answer.widest:
        claims.append("The conditions hold, but it was not worked out whether wider ones do.")
    return claims


def assumptions(answer: Reading) -> list[str]:
    """Returns a sentence for each limit and each assumption of the proof."""
    limits = [f"{limit}." for limit in answer.limits]
    return [*limits, *sentences(answer.assumptions, answer.inferred)]


def _of_no_answer(answer: Reading) -> list[str]:
    if not answer.question.kind.is_counterfactual:
        return [
            f"{_scope(answer, 'every')} explanation of this kind was ruled out{_granted(answer)}."
        ]
    if not answer.obstacles:
        return [f"{_scope(answer, 'every')} possible change was ruled out{_granted(answer)}."]
    claim = f"{_scope(answer, 'no')} change gives {answer.question.foil.words}."
    if answer.bare is None:
        return [claim]
    return [claim, f"The model's own {_judge(answer)} confirms the bare change."]


def _judge(answer: Reading) -> str:
    """Returns what the model was asked for, to confirm a changed row."""
    plan, model = answer.question.plan, answer.question.translation.model
    is_by_score = model.classes and (plan.ends or model.threshold is not None)
    return "score" if is_by_score else "predict"


def _on_rounding(answer: Reading) -> list[str]:
    """Says so if a value just short of a printed one works too, and is nearer to the row."""
    question = answer.question
    if answer.cost is None:
        return []
    for index in answer.changed_axes:
        feature = question.translation.axes[index].feature
        is_exact = feature.categories is not None or feature.is_integer
        is_on_grid = feature.columns[0] in question.plan.parts
        if not (is_exact or is_on_grid or question.plan.step_of(feature)):
            return ["A move is measured to the model's threshold, and its new value is rounded."]
    return []


def _granted(answer: Reading) -> str:
    """Returns the end of a claim that rests on assumptions. Advice names them at its start."""
    if answer.assumptions and not answer.question.plan.request.advice:
        return ", as far as the assumptions below hold"
    return ""


def _minimises_change(answer: Reading) -> bool:
    question = answer.question
    is_by_feature = question.kind is Kind.DIFFERENCE and question.counts_features
    return is_by_feature and answer.result.problem.objective is not Objective.SIDES


def _scope(answer: Reading, word: str) -> str:
    """Returns the start of a claim: what the proof is confined to, and then `word`."""
    question = answer.question
    scopes = []
    if answer.limits:
        scopes.append("within the limits")
    if question.plan.request.advice:
        scopes.append("under the conditions below")
    if question.earlier:
        scopes.append("short of changing all the features of an earlier alternative")
    text = f"{', and '.join(scopes)}, {word}" if scopes else word
    return text[0].upper() + text[1:]


def _of_change(answer: Reading) -> list[str]:
    """Returns what was proved about the number of changed features, and about their cost."""
    result, foil = answer.result, answer.question.foil.words
    assert result.explanation
    bound, is_optimal = result.lower_bound or 0, result.status is Status.OPTIMAL
    stopped = "The change works, but the search stopped before it could rule out"

    def ruled_out(changes: str) -> str:
        return f"{_scope(answer, 'no')} {changes}{_granted(answer)}."

    if result.problem.objective is Objective.COST:
        if is_optimal or bound == answer.cost:
            return [f"The change costs {answer.cost}. {ruled_out(f'cheaper one gives {foil}')}"]
        claims = [f"{stopped} a cheaper one. It costs {answer.cost}."]
        if bound > 0:
            claims.append(ruled_out(f"change that costs less than {bound} gives {foil}"))
        return claims
    count = len(
        answer.changed_axes if answer.question.changed_row else result.explanation.theta_prime
    )
    fewest = int(count - (result.explanation.size - bound))
    if not is_optimal and fewest < count:
        claims = [f"{stopped} one to fewer features."]
        if fewest > 1:
            claims.append(ruled_out(f"change to fewer than {fewest} features gives {foil}"))
        return claims
    has_costs = answer.question.plan.request.has_costs
    smaller = f"change to fewer than {count} features gives {foil}"
    on_count = "One feature is enough." if count == 1 else ruled_out(smaller)
    if answer.cost is None:
        return [on_count]
    if not is_optimal:
        return [on_count, f"{stopped} a {'cheaper' if has_costs else 'nearer'} one."]
    better = f"costs less than {answer.cost}" if has_costs else "is nearer to the row"
    if count == 1:
        return [f"{on_count} {ruled_out(f'change to one feature that gives {foil} {better}')}"]
    return [ruled_out(f"{smaller}, and no change to {count} that does {better}")]


def _of_conditions(answer: Reading) -> list[str]:
    """Returns what was proved about an explanation that is best by its number of conditions."""
    question = answer.question
    what = "reason for this row" if question.plan.is_reason else "explanation of this kind"
    unit = "conditions" if question.counts_features else "of the model's tests"
    if answer.result.problem.objective is Objective.SIDES:
        unit += ", if each side is counted by itself"
    claims = [f"This holds for every row, and not only for those in the data{_granted(answer)}."]
    if answer.status is Status.OPTIMAL:
        claims.append(f"{_scope(answer, 'no')} {what} needs fewer {unit}{_granted(answer)}.")
    else:
        claims.append(f"The search stopped before it could rule out a better {what}.")
    if question.kind is Kind.DIFFERENCE:
        claims.append("The change need not be the smallest.")
    elif question.kind.is_counterfactual:
        claims.append("The change need not be the smallest; the kind 'difference' finds that.")
    return claims
