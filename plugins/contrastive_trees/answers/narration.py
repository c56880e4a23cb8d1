"""An answer in plain words: what to change, why, and what was proved."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from contrastive import Kind, Status, prose
from contrastive.prose import counted
from contrastive_trees.answers.conditions import SIDES, Condition
from contrastive_trees.answers.proofs import assumptions, proof
from contrastive_trees.answers.reading import Reading
from contrastive_trees.answers.rendering import Passage, RenderedAnswer
from contrastive_trees.answers.scores import cut_off, score_name, score_text
from contrastive_trees.features.wording import value_text

_MANY_STRETCHES = 3
_Items = Sequence[tuple[str, str]]


def story(answer: Reading, row: int | None = None) -> RenderedAnswer:
    """`row` is the row's number, if it has one."""
    if answer.result.explanation is None:
        lead, why = _no_advice(answer) if answer.obstacles else [Passage(_no_answer(answer))], []
    elif answer.question.kind.is_counterfactual:
        lead, why = [_changes(answer)], _why_it_changes(answer)
    elif answer.question.plan.is_reason:
        lead, why = _reason(answer), []
    elif answer.question.rows:
        lead, why = [_contrasts(answer)], _sides(answer)
    else:
        lead, why = _two_classes(answer), []
    return RenderedAnswer(
        heading(answer, row),
        [
            *(Passage(f"{x[0].upper()}{x[1:]}.") for x in answer.surprises),
            *lead,
            *_scores(answer.bare or answer),
            *_points(answer, is_whole=answer.changed is None),
        ],
        why,
        proof(answer),
        assumptions(answer),
        [*prose.notices(answer.result), *(f"Note: {each}." for each in answer.question.notes)],
        answer.result.proved,
    )


def details(answer: Reading) -> list[Passage]:
    """The explanation as it was proved, before widening, with its sizes and the backend."""
    result = answer.result
    labelled = replace(result, problem=replace(result.problem, labels=answer.labels()))
    sections = prose.account(labelled).sections
    return [
        *(Passage(f"{s.heading} ({s.symbol}):", s.clauses or [("nothing", "")]) for s in sections),
        Passage(prose.proof(result)),
        *(() if answer.changed is None else _points(answer, is_whole=True)),
    ]


def heading(answer: Reading, row: int | None = None) -> str:
    question, names = answer.question, [each for each in (row, answer.id) if each is not None]
    subject = ("this row", "row {}", "row {} ({})")[len(names)].format(*names)
    fact, foil = question.fact.words, question.foil.words
    if not question.rows:
        if question.kind is Kind.GLOBAL:
            return f"How do {fact} and {foil} differ?"
        return f"What tells {fact} from {foil}?"
    if question.kind is Kind.DIFFERENCE:
        if question.plan.ends:
            return f"What would give {subject} {foil}?"
        return f"What would make {subject} {foil}, and not {fact}?"
    why = f"Why does {subject} have {fact}" if question.plan.ends else f"Why is {subject} {fact}"
    if question.plan.ends and not question.rows[1:] and question.plan.fact is None:
        return f"{why}?"
    return f"{why}, and {'the other row' if question.rows[1:] else 'not'} {foil}?"


def _outcomes(answer: Reading) -> tuple[str, str]:
    """The fact and the foil, each as the verb and the rest of a sentence."""
    fact, foil = (
        f"{'has' if answer.question.plan.ends and case.words[:2] == 'a ' else 'is'} {case.words}"
        for case in (answer.question.fact, answer.question.foil)
    )
    return fact, foil


def _no_answer(answer: Reading) -> str:
    if answer.status is not Status.UNSOLVABLE:
        return "The search stopped before it found an answer."
    if answer.question.kind.is_counterfactual:
        scope = " under the assumptions below" if answer.assumptions else ""
        return f"There is no way{scope}: {answer.result.cause}."
    return f"There is no explanation: {answer.result.cause}."


def _no_advice(answer: Reading) -> list[Passage]:
    """Returns the conditions of advice that are in the way, and the change without them."""
    cause = answer.result.cause or ""
    passages = [Passage(f"{cause[0].upper()}{cause[1:]}.")]
    if answer.bare:
        change = _changes(answer.bare)
        opening = f"The bare change, which is not safe to send: {change.opening}"
        passages.append(change._replace(opening=opening))
    return passages


def _changes(answer: Reading) -> Passage:
    question, items = answer.question, []
    stated = {each.feature.name for each in answer.stated or () if each.part == "theta_prime"}
    for index in answer.changed_axes:
        feature = question.translation.axes[index].feature
        rows = question.rows[0], answer.example_values or []
        old, new = (value_text(feature.read(each)) for each in rows)
        remark = "" if feature.name in stated else "to keep within the limits"
        if remark and feature.columns[0] in question.plan.parts:
            remark = "so that the columns that depend on it change"
        if question.plan.request.advice:
            new += answer.further_words(feature.name)
        items.append((f"{feature.name} from {old} to {new}", remark))
    if len(items) == 1 and not items[0][1]:
        return Passage(f"Change {items[0][0]}.")
    return Passage(f"Change {counted(len(items), 'feature')}:", items)


def _why_it_changes(answer: Reading) -> list[Passage]:
    if answer.question.kind is not Kind.DIFFERENCE:
        return _sides(answer)
    (fact, foil), (theta, theta_prime, _) = _outcomes(answer), _items(answer)
    return [
        Passage(f"With all else as it is, the row {fact} as long as{_all(theta)}", theta, "theta"),
        Passage(f"It {foil} when{_all(theta_prime)}", theta_prime, "theta_prime"),
    ]


def _contrasts(answer: Reading) -> Passage:
    own = {c.feature.name: c for c in answer.conditions or () if c.part != "chi"}
    items = [
        (f"{name} is {value_text(c.value)} here, and {value_text(c.other_value)} there", "")
        for name, c in own.items()
        if c.value != c.other_value
    ]
    if not items:
        return Passage("The conditions below tell the two rows apart.")
    return Passage(f"The explanation tells them apart by {counted(len(items), 'feature')}:", items)


def _sides(answer: Reading) -> list[Passage]:
    (fact, foil), (theta, theta_prime, chi) = _outcomes(answer), _items(answer)
    both = [Passage("Take any row with:", chi, "chi")] if chi else []
    subject = "it" if chi else "a row"
    return [
        *both,
        _implied(f"Whatever its other values, {subject} {fact}", theta, "theta"),
        _implied(f"It {foil}", theta_prime, "theta_prime"),
    ]


def _implied(claim: str, items: _Items, part: str, link: str = "when") -> Passage:
    return Passage(f"{claim} {link}{_all(items)}" if items else f"{claim}.", items, part)


def _reason(answer: Reading) -> list[Passage]:
    question, theta = answer.question, _items(answer)[0]
    fact, foil = _outcomes(answer)
    is_binary = len(question.translation.model.classes) == 2
    if is_binary or question.fact.outcome == ~question.foil.outcome:
        return [_implied(f"Whatever its other values, a row {fact}", theta, "theta")]
    return [
        _implied(f"Whatever its other values, a row {_never(foil)}", theta, "theta"),
        Passage(f"That rules out {question.foil.words}. It need not mean that a row {fact}."),
    ]


def _never(outcome: str) -> str:
    verb, rest = outcome.split(" ", 1)
    return f"is never {rest}" if verb == "is" else f"never has {rest}"


def _two_classes(answer: Reading) -> list[Passage]:
    (fact, foil), (theta, theta_prime, chi) = _outcomes(answer), _items(answer)
    if answer.question.kind is Kind.SEPARATOR:
        meets = "all of these" if theta[1:] else "this"
        opening = f"Every row that {fact} meets {meets}, and no row that {foil} does:"
        return [Passage(opening, theta or [("no condition at all", "")], "theta")]
    subject = "Such a row" if chi else "A row"
    return [
        *[Passage(f"Every row that {fact} or {foil} has:", chi, "chi")] * bool(chi),
        _implied(f"{subject} {fact}", theta, "theta", "exactly when"),
        _implied(f"{subject} {foil}", theta_prime, "theta_prime", "exactly when"),
    ]


def _all(items: _Items) -> str:
    return " all of these hold:" if items[1:] else ":"


def _items(answer: Reading) -> list[_Items]:
    """The lines of θ, θ′ and χ: the conditions or, where there are none, the clauses."""
    if answer.conditions is not None:
        return [
            [(_in_lines(c), _values(answer, c)) for c in answer.conditions if c.part == part]
            for part in SIDES
        ]
    assert answer.result.explanation
    labels = answer.labels()
    return [
        [(prose.clause_text(clause, labels), "") for clause in cnf]
        for cnf in answer.result.explanation.parts.values()
    ]


def _in_lines(condition: Condition) -> str:
    """Each of many stretches gets a line of its own."""
    text, intervals = condition.text, condition.phrase.intervals
    stretches = [each.text(condition.feature.name) for each in intervals]
    if len(intervals) < _MANY_STRETCHES or not text.startswith(" or ".join(stretches)):
        return text
    return "\nor ".join(stretches) + text.removeprefix(" or ".join(stretches))


def _values(answer: Reading, condition: Condition) -> str:
    """The row's value, unless the lead has given it."""
    is_told = condition.part != "chi" and condition.value != condition.other_value
    if is_told or condition.part == "theta_prime":
        return ""
    own, other = value_text(condition.value), value_text(condition.other_value)
    if condition.text == f"{condition.feature.name} is {own}":
        return ""
    has_other = own != other and answer.question.rows[1:]
    return f"this row: {own}" + f", the other: {other}" * bool(has_other)


def _scores(answer: Reading) -> list[Passage]:
    if answer.score is None:
        return []
    question, other = answer.question, answer.example_score
    model = question.translation.model
    edges, ending = question.edges, "."
    if (cut := cut_off(question)) is not None:
        shown = score_text(cut, [answer.score, answer.score if other is None else other], 6)
        edges, ending = [*edges, float(shown)], f"; the cut-off is {shown}."
    elif other is not None and model.classes[2:] and not question.plan.ends:
        ending = "; the class with the highest one wins."
    own, name = score_text(answer.score, edges), score_name(question)
    if other is None:
        return [Passage(f"The {name} is {own} for this row{ending}")]
    after = score_text(other, edges)
    if question.rows[1:]:
        return [Passage(f"The {name} is {own} for this row, and {after} for the other{ending}")]
    return [Passage(f"The {name} then goes from {own} to {after}{ending}")]


def _points(answer: Reading, is_whole: bool) -> list[Passage]:
    """Of all terms, or of those that differ between the two rows."""
    if answer.points is None:
        return []
    unit, base, row, example = answer.points
    every = [row, example] if example else [row]

    def course(numbers: Iterable[float]) -> str:
        return " → ".join(dict.fromkeys(f"{round(each, 3) + 0:.10g}" for each in numbers))

    names = [name for name in row if is_whole or row[name] != every[-1][name]]
    names.sort(key=lambda name: (-abs(row[name] - every[-1][name]), row[name]))
    items = [(f"{name}: {course(own[name] for own in every)}", "") for name in names]
    items += [(f"base: {course([base])}", "")] * bool(is_whole and base)
    total = course(base + sum(own.values()) for own in every)
    opening = "The points" if is_whole else "These points change"
    return [Passage(f"{opening}, with {total} as the {unit}:", items)]
