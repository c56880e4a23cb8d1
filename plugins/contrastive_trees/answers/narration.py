"""An answer in plain words, for the console and for reports."""

from collections.abc import Sequence
from dataclasses import replace

from contrastive import Kind, Objective, prose
from contrastive_trees.answers.answer import Answer
from contrastive_trees.answers.conditions import Condition
from contrastive_trees.cells.bounds import value_text

_MOST_LISTED = 8
"""In a `difference`, more unchanged features than this are counted, and not listed."""
_LONGEST_SPOKEN = 5


def account(answer: Answer, row: int | None = None) -> prose.Account:
    result = answer.result
    general = prose.account(
        replace(result, problem=replace(result.problem, labels=answer.labels()))
    )
    question = _question(answer, row) or general.question
    if answer.conditions is None:
        return replace(general, question=question, remarks=[*general.remarks, *_caveats(answer)])
    remarks = [*_remarks(answer), *_caveats(answer)]
    return prose.Account(question, _sections(answer), _sentence(answer), remarks)


def _caveats(answer: Answer) -> list[str]:
    assumed = [f"Assumed from the data: {each}." for each in answer.assumptions]
    return [*_scores(answer), *assumed, *(f"Note: {each}." for each in answer.question.notes)]


def _question(answer: Answer, row: int | None) -> str | None:
    problem = answer.result.problem
    subject = "this row" if row is None else f"row {row}"
    why, how = ("Why is", "make") if answer.question.plan.ends is None else ("Why has", "give")
    if problem.kind is Kind.COUNTERFACTUAL or answer.question.plan.is_reason:
        return f"{why} {subject} {problem.fact_label}, and not {problem.foil_label}?"
    if problem.kind is Kind.DIFFERENCE:
        return f"What would {how} {subject} {problem.foil_label}, and not {problem.fact_label}?"
    return None


def other_case(answer: Answer) -> str:
    return "example" if answer.result.problem.kind.is_counterfactual else "other row"


def _sections(answer: Answer) -> list[prose.Section]:
    problem, other = answer.result.problem, other_case(answer)
    theta, theta_prime, chi = (
        [(each.text, _values(each, other)) for each in _part(answer, part)]
        for part in ("theta", "theta_prime", "chi")
    )
    if problem.kind is Kind.DIFFERENCE and len(chi) > _MOST_LISTED:
        chi = [(f"the other {len(chi)} features that the model tests stay as they are", "")]
    if problem.kind is Kind.SEPARATOR:
        return [prose.Section("θ", f"This row is not {problem.foil_label}", theta)]
    return [
        prose.Section("θ", f"This row is {problem.fact_label}", theta),
        prose.Section("θ′", f"The {other} is {problem.foil_label}", theta_prime),
        prose.Section("χ", "Shared", chi),
    ]


def _sentence(answer: Answer) -> str:
    problem = answer.result.problem
    fact, foil = problem.fact_label, problem.foil_label
    theta, theta_prime, chi = (
        _spoken(_part(answer, part)) for part in ("theta", "theta_prime", "chi")
    )
    if problem.kind is Kind.DIFFERENCE:
        return (
            f"All else being as it is, this row is {fact} because {theta}; "
            f"if {theta_prime}, it would be {foil}."
        )
    if problem.kind is Kind.SEPARATOR:
        rows = f"No row with {theta}" if theta else "No row"
        return f"{rows} is {foil}{', whatever its other values' * bool(theta)}."
    start = f"Given that {chi}, this" if chi else "This"
    if problem.kind is Kind.CONTRASTIVE:
        return (
            f"{start} row is {fact} because {theta}, and the other is {foil} because {theta_prime}."
        )
    return f"{start} row is {fact} because {theta}; if {theta_prime}, it would be {foil}."


def _scores(answer: Answer) -> list[str]:
    if answer.score is None:
        return []
    model = answer.question.encoder.ensemble.schema.model
    edges = answer.question.edges
    own, other = (score_text(each, edges) for each in (answer.score, answer.example_score or 0))
    after = "" if answer.example_score is None else f", and {other} for the {other_case(answer)}"
    cut = "" if model.turning_score is None else f"; the cut-off is {model.turning_score:g}"
    subject = "prediction"
    if model.classes:
        kind = "raw score" if model.family.has_raw_scores else "probability"
        subject = (
            f"{kind} of {answer.question.plan.words_for(model.classes[answer.question.scored])}"
        )
    return [f"The {subject} is {own} for this row{after}{cut}."]


def score_text(score: float, edges: Sequence[float]) -> str:
    """With as many digits as keep it on its own side of each edge."""
    whole_digits = len(f"{abs(score):.0f}")
    texts = (f"{score:.{digits}g}" for digits in range(min(max(3, whole_digits), 17), 18))
    return next(
        t
        for t in texts
        if all((float(t) > e, float(t) < e) == (score > e, score < e) for e in edges)
    )


def _remarks(answer: Answer) -> list[str]:
    """What was changed and checked."""
    narrow = ["Time ran out while widening: the conditions hold, but could be wider."]
    if answer.changed_features is None:
        return [] if answer.widest else narrow
    count, best = len(answer.changed_features), ""
    if answer.cost is not None and answer.result.proved:
        is_cheapest = answer.result.problem.objective is Objective.COST
        best = (
            ", at the least cost" if is_cheapest else ", the fewest possible, as little as it can"
        )
    said = [
        f"The example changes {count} feature{'s' * (count != 1)}{best}, "
        "and the model's own predict confirms it."
    ]
    stated = {each.feature.name for each in answer.conditions or () if each.part == "theta_prime"}
    for axis in answer.question.encoder.ensemble.axes:
        if (name := axis.feature.name) in answer.changed_features and name not in stated:
            rows = answer.question.rows[0], answer.example_values or []
            old, new = (value_text(axis.feature.read(row)) for row in rows)
            said.append(f"To keep within the limits, it moves {name} from {old} to {new}.")
    return said if answer.widest else [*said, *narrow]


def _part(answer: Answer, part: str) -> list[Condition]:
    return [each for each in answer.conditions or () if each.part == part]


def _values(condition: Condition, other: str) -> str:
    own, changed = value_text(condition.value), value_text(condition.other_value)
    return (
        f"row: {own}"
        if condition.part == "theta" or own == changed
        else f"row: {own}, {other}: {changed}"
    )


def _spoken(conditions: list[Condition]) -> str:
    if len(conditions) > _LONGEST_SPOKEN:
        return f"{conditions[0].text} and {len(conditions) - 1} more conditions hold"
    texts = [each.text for each in conditions]
    return " and ".join(
        f"({text})" if " or " in text and len(texts) > 1 else text for text in texts
    )
