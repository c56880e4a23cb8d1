"""An answer about a model in plain words: what to change, why, and what was proved.

The *fact* is the row's outcome and the *foil* the wanted one. The conditions θ give the fact, θ′
give the foil, and χ hold on both sides. A `Reading` is an answer's data, without its display. If
advice is impossible, its `bare` change gives the foil but misses the conditions of advice. *Advice*
is a change of a row that gives the wanted outcome and meets further conditions, such as round
numbers.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from contrastive import Kind, Objective, Status, proofs, prose
from contrastive.prose import Section, counted, sentence
from contrastive_trees.answers.conditions import Condition
from contrastive_trees.answers.reading import Reading
from contrastive_trees.features.wording import value_text
from contrastive_trees.questions.question import Question

_SYMBOLS = {"theta": "θ", "theta_prime": "θ′", "chi": "χ"}
_MANY_INTERVALS = 3
"""A condition with this many intervals gets a line for each."""
_LONGEST_LINE = 300


@dataclass(frozen=True)
class RenderedAnswer:
    """All the words of an answer, to be printed or put into HTML."""

    question: str
    lead: Sequence[Section]
    """The answer itself, such as what to change."""
    why: Sequence[Section]
    """The conditions behind it."""
    proof: Sequence[str]
    """The sentences that say what was proved."""
    assumptions: Sequence[str]
    notes: Sequence[str]
    is_proved: bool

    def lines(
        self, details: Sequence[Section] = (), most: int | None = None
    ) -> list[tuple[str, str]]:
        """Returns each line with its style on a terminal. A list is cut after `most` lines."""
        proof_style = "green" if self.is_proved else "yellow"
        blocks = {
            "Why": list(_styled(self.why, "  ", most)),
            "What was proved": [
                *((f"  {text}", proof_style) for text in self.proof),
                *((f"  {text}", "") for text in self.assumptions),
                *((f"  {text}", "yellow") for text in _cut(self.notes, most)),
            ],
            "Details": list(_styled(details, "  ", most)),
        }
        lines = [(self.question, "bold"), ("", ""), *_styled(self.lead, "", most)]
        for title, block in blocks.items():
            if block:
                lines += [("", ""), (title, "bold"), *block]
        return lines

    def text(self, details: Sequence[Section] = (), most: int | None = None) -> str:
        """Returns the lines as plain text. With `most`, long lists and lines are cut short."""
        return "\n".join(
            f"{text[:_LONGEST_LINE]}…" if most and len(text) > _LONGEST_LINE else text
            for text, _ in self.lines(details, most)
        )


def _styled(
    sections: Sequence[Section], indent: str, most: int | None
) -> Iterator[tuple[str, str]]:
    """Yields the lines of the sections, each with its style on a terminal."""
    for section in sections:
        yield indent + section.heading, ""
        items = [f"{text}  [{remark}]" if remark else text for text, remark in section.clauses]
        lines = [line for item in items for line in item.replace("\n", "\n  ").split("\n")]
        yield from ((f"{indent}  {line}", "cyan") for line in _cut(lines, most))


def _cut(lines: Sequence[str], most: int | None) -> Sequence[str]:
    """Returns the first `most` lines, and one that counts the others."""
    if most is None or len(lines) <= most + 1:
        return lines
    return [*lines[:most], f"… and {len(lines) - most:,} more, which details() lists"]


def render(answer: Reading, row: int | None = None) -> RenderedAnswer:
    """Returns the answer in words. `row` is the row's position in its table, if it has one."""
    question = answer.question
    why: list[Section] = []
    if answer.result.explanation is None:
        lead = _no_answer(answer)
    elif question.kind.is_counterfactual:
        lead, why = [_changes(answer)], _why_it_changes(answer)
    elif question.plan.is_reason:
        lead = _reason(answer)
    elif question.rows:
        lead, why = [_contrasts(answer)], _both_sides(answer)
    else:
        lead = _two_classes(answer)
    surprises = [Section(sentence(text)) for text in answer.surprises]
    points = _points(answer, lists_all=answer.changed is None)
    return RenderedAnswer(
        heading(answer, row),
        [*surprises, *lead, *_scores(answer.bare or answer), *points],
        why,
        _proof(answer),
        proofs.assumption_lines(answer.claim),
        [*prose.notices(answer.result), *(f"Note: {note}." for note in question.notes)],
        answer.result.proved,
    )


def details(answer: Reading) -> list[Section]:
    """Returns the explanation as it was proved, before widening, its sizes, and what checked it."""
    result = answer.result
    labelled = replace(result, problem=replace(result.problem, labels=answer.labels()))
    parts = [
        Section(f"{part.heading} ({part.symbol}):", part.lines or ["nothing"], part.remarks)
        for part in prose.account(labelled).sections
    ]
    points = [] if answer.changed is None else _points(answer, lists_all=True)
    checks = [Section(f"Checked by: {', '.join(answer.checked_by)}.")] if answer.checked_by else []
    return [*parts, Section(prose.proof(result)), *points, *checks]


def heading(answer: Reading, row: int | None = None) -> str:
    """Returns the question that the answer answers."""
    question = answer.question
    fact, foil = question.fact.words, question.foil.words
    if question.kind is Kind.GLOBAL:
        return f"How do {fact} and {foil} differ?"
    if not question.rows:
        return f"What tells {fact} from {foil}?"
    names = [name for name in (row, answer.id) if name is not None]
    subject = f"row {names[0]}" if names else "this row"
    if len(names) == 2:
        subject += f" ({answer.id})"
    has_range = bool(question.plan.ends)
    if question.kind is Kind.DIFFERENCE:
        goal = f"give {subject} {foil}" if has_range else f"make {subject} {foil}, and not {fact}"
        return f"What would {goal}?"
    why = f"Why does {subject} have {fact}" if has_range else f"Why is {subject} {fact}"
    if len(question.rows) > 1:
        return f"{why}, and the other row {foil}?"
    return f"{why}?" if has_range and question.plan.fact is None else f"{why}, and not {foil}?"


# The answer itself, and its grounds


def _no_answer(answer: Reading) -> list[Section]:
    """Returns why there is no answer. Advice adds the change that misses only its conditions."""
    cause = answer.result.cause or ""
    if answer.bare:
        change = _changes(answer.bare)
        opening = f"The bare change, which is not safe to send: {change.heading}"
        return [Section(sentence(cause)), replace(change, heading=opening)]
    if answer.obstacles:
        return [Section(sentence(cause))]
    if answer.status is not Status.UNSOLVABLE:
        return [Section("The search stopped before it found an answer.")]
    way = "way under the assumptions below" if answer.claim.premises else "way"
    sought = way if answer.question.kind.is_counterfactual else "explanation"
    return [Section(f"There is no {sought}: {cause}.")]


def _changes(answer: Reading) -> Section:
    """Returns what to change. A move that no condition asks for has its cause as a remark."""
    question = answer.question
    stated = {
        condition.feature.name
        for condition in answer.stated or ()
        if condition.part == "theta_prime"
    }
    moves, remarks = [], []
    for axis in answer.changed_axes:
        feature = question.translation.axes[axis].feature
        old, new = (answer.claim.changes or {})[feature.name]
        further = answer.further_words(feature.name) if answer.claim.is_advice else ""
        moves.append(f"{feature.name} from {value_text(old)} to {value_text(new)}{further}")
        if feature.name in stated:
            remarks.append("")
        elif feature.columns[0] in question.plan.parts:
            remarks.append("so that the columns that depend on it change")
        else:
            remarks.append("to keep within the limits")
    if remarks == [""]:
        return Section(f"Change {moves[0]}.")
    return Section(f"Change {counted(len(moves), 'feature')}:", moves, remarks)


def _why_it_changes(answer: Reading) -> list[Section]:
    """Returns the conditions under which the row keeps its outcome, and those of the foil."""
    if answer.question.kind is not Kind.DIFFERENCE:
        return _both_sides(answer)
    fact, foil = _predicates(answer.question)
    theta, theta_prime, _ = _parts(answer)
    return [
        _introduced(theta, f"With all else as it is, the row {fact}", "as long as"),
        _introduced(theta_prime, f"It {foil}"),
    ]


def _contrasts(answer: Reading) -> Section:
    """Returns the features by which the explanation tells two rows apart."""
    lines = {
        condition.feature.name: (
            f"{condition.feature.name} is {value_text(condition.value)} here, "
            f"and {value_text(condition.other_value)} there"
        )
        for condition in answer.conditions or ()
        if condition.part != "chi" and condition.value != condition.other_value
    }
    if not lines:
        return Section("The conditions below tell the two rows apart.")
    opening = f"The explanation tells them apart by {counted(len(lines), 'feature')}:"
    return Section(opening, list(lines.values()))


def _both_sides(answer: Reading) -> list[Section]:
    """Returns the shared conditions, and then those that give the fact and the foil."""
    fact, foil = _predicates(answer.question)
    theta, theta_prime, chi = _parts(answer)
    shared = [replace(chi, heading="Take any row with:")] if chi.lines else []
    subject = "it" if chi.lines else "a row"
    return [
        *shared,
        _introduced(theta, f"Whatever its other values, {subject} {fact}"),
        _introduced(theta_prime, f"It {foil}"),
    ]


def _reason(answer: Reading) -> list[Section]:
    """Returns a row's smallest reason. Among several classes, it may only rule out the foil."""
    question = answer.question
    fact, foil = _predicates(question)
    theta = _parts(answer)[0]
    is_binary = len(question.translation.model.classes) == 2
    if is_binary or question.fact.outcome == ~question.foil.outcome:
        return [_introduced(theta, f"Whatever its other values, a row {fact}")]
    never = "is never" if foil.startswith("is ") else "never has"
    return [
        _introduced(theta, f"Whatever its other values, a row {never} {question.foil.words}"),
        Section(f"That rules out {question.foil.words}. It need not mean that a row {fact}."),
    ]


def _two_classes(answer: Reading) -> list[Section]:
    """Returns what tells two classes apart, for a question about no row."""
    fact, foil = _predicates(answer.question)
    theta, theta_prime, chi = _parts(answer)
    if answer.question.kind is Kind.SEPARATOR:
        these = "all of these" if len(theta.lines) > 1 else "this"
        opening = f"Every row that {fact} meets {these}, and no row that {foil} does:"
        return [replace(theta, heading=opening, lines=theta.lines or ["no condition at all"])]
    shared = [replace(chi, heading=f"Every row that {fact} or {foil} has:")] if chi.lines else []
    subject = "Such a row" if chi.lines else "A row"
    return [
        *shared,
        _introduced(theta, f"{subject} {fact}", "exactly when"),
        _introduced(theta_prime, f"{subject} {foil}", "exactly when"),
    ]


def _predicates(question: Question) -> list[str]:
    """Returns the fact and the foil with their verbs, as in "is good" or "has a score over 5"."""
    return [
        f"has {words}" if question.plan.ends and words.startswith("a ") else f"is {words}"
        for words in (question.fact.words, question.foil.words)
    ]


def _introduced(part: Section, statement: str, link: str = "when") -> Section:
    """Returns a part's conditions, under the statement that follows from them."""
    if not part.lines:
        return replace(part, heading=f"{statement}.")
    ending = " all of these hold:" if len(part.lines) > 1 else ":"
    return replace(part, heading=f"{statement} {link}{ending}")


def _parts(answer: Reading) -> list[Section]:
    """Returns θ, θ′ and χ with no headings: their conditions or, failing those, their clauses."""
    assert answer.result.explanation
    sections = []
    for part, cnf in answer.result.explanation.parts.items():
        conditions = [condition for condition in answer.conditions or () if condition.part == part]
        lines = list(map(_condition_lines, conditions))
        if answer.conditions is None:
            labels = answer.labels()
            lines = [prose.clause_text(clause, labels) for clause in cnf]
        remarks = [_values_remark(answer, condition) for condition in conditions]
        sections.append(Section("", lines, remarks, _SYMBOLS[part]))
    return sections


def _condition_lines(condition: Condition) -> str:
    """Returns a condition's text, in which each of many intervals has a line of its own."""
    intervals = [interval.text(condition.feature.name) for interval in condition.phrase.intervals]
    in_one_line = " or ".join(intervals)
    if len(intervals) < _MANY_INTERVALS or not condition.text.startswith(in_one_line):
        return condition.text
    return "\nor ".join(intervals) + condition.text.removeprefix(in_one_line)


def _values_remark(answer: Reading, condition: Condition) -> str:
    """Returns the row's value for a condition, or "" if the reader has just seen it."""
    is_in_lead = condition.part != "chi" and condition.value != condition.other_value
    value = value_text(condition.value)
    is_in_text = condition.text == f"{condition.feature.name} is {value}"
    if is_in_lead or is_in_text or condition.part == "theta_prime":
        return ""
    other_value = value_text(condition.other_value)
    differs = value != other_value and len(answer.question.rows) > 1
    return f"this row: {value}, the other: {other_value}" if differs else f"this row: {value}"


# What was proved. This picks the case, and `contrastive.proofs` has the sentences.


def _proof(answer: Reading) -> list[str]:
    """Returns the sentences that say what was proved, and what was left open."""
    question = answer.question
    is_by_sides = answer.result.problem.objective is Objective.SIDES
    if answer.result.explanation is None:
        sought = (
            "possible change" if question.kind.is_counterfactual else "explanation of this kind"
        )
        foil = question.foil.words if answer.obstacles else None
        lines = [proofs.of_no_answer(answer.claim, sought, foil)]
    elif question.kind is Kind.DIFFERENCE and question.counts_features and not is_by_sides:
        lines = _proof_of_change(answer)
    else:
        sought = "reason for this row" if question.plan.is_reason else "explanation of this kind"
        unit = "conditions" if question.counts_features else "of the model's tests"
        if is_by_sides:
            unit += ", if each side is counted by itself"
        lines = proofs.of_conditions(answer.claim, question.kind, sought, unit)
    if answer.bare or answer.claim.changes is not None:
        model = question.translation.model
        is_by_score = model.classes and (question.plan.ends or model.threshold is not None)
        confirmed = "bare change" if answer.bare else "changed row"
        method = "score" if is_by_score else "predict"
        lines.append(f"The model's own {method} confirms the {confirmed}.")
    if not answer.widest:
        lines.append("The conditions hold, but it was not worked out whether wider ones do.")
    return lines


def _proof_of_change(answer: Reading) -> list[str]:
    """Returns what was proved about the least change, and whether its new values are rounded."""
    question, result = answer.question, answer.result
    assert result.explanation
    count = len(answer.changed_axes if question.changed_row else result.explanation.theta_prime)
    bound = result.lower_bound or 0
    # The size also counts a condition for each feature that stays, so only its gap carries over.
    fewest = int(count - (result.explanation.size - bound))
    is_by_cost = result.problem.objective is Objective.COST
    change = proofs.LeastChange(count, fewest, answer.cost, is_by_cost, least_cost=bound)
    has_costs = question.plan.request.has_costs
    lines = proofs.of_model_change(answer.claim, change, question.foil.words, has_costs)
    features = [question.translation.axes[axis].feature for axis in answer.changed_axes]
    is_exact = all(
        feature.categories is not None
        or feature.is_integer
        or feature.columns[0] in question.plan.parts
        or question.plan.step_of(feature)
        for feature in features
    )
    if answer.cost is not None and not is_exact:
        lines.append("A move is measured to the model's threshold, and its new value is rounded.")
    return lines


# Scores and points


def score_text(score: float, edges: Sequence[float], digits: int = 3) -> str:
    """Returns a score with as many digits as keep it on its side of each edge, and of 0 and 1."""

    def sides(number: float) -> list[tuple[bool, bool]]:
        return [(number > edge, number < edge) for edge in (*edges, 0, 1)]

    least_digits = min(max(digits, len(f"{abs(score):.0f}")), 17)
    texts = (f"{score:.{count}g}" for count in range(least_digits, 18))
    return next(text for text in texts if sides(float(text)) == sides(score))


def score_name(question: Question) -> str:
    """Returns what the answer's score is, such as "probability of good"."""
    model = question.translation.model
    if not model.classes:
        return "prediction"
    measure = "raw score" if model.family.has_raw_scores else "probability"
    return f"{measure} of {question.plan.words_for(model.classes[question.scored])}"


def cut_off(question: Question) -> float | None:
    """Returns the score at which the class turns, if the question is about one of two classes."""
    model = question.translation.model
    if question.plan.ends or len(model.classes) != 2:
        return None
    if model.turning_score is not None:
        return model.turning_score
    return None if model.family.has_raw_scores else 0.5


def _scores(answer: Reading) -> list[Section]:
    """Returns the row's score, that of the changed or the other row, and how they decide."""
    if answer.score is None:
        return []
    question = answer.question
    scores = [score for score in (answer.score, answer.example_score) if score is not None]
    edges, ending = list(question.outcome_boundaries), "."
    if (cut := cut_off(question)) is not None:
        cut_text = score_text(cut, scores, digits=6)
        edges.append(float(cut_text))
        ending = f"; the cut-off is {cut_text}."
    elif len(scores) > 1 and len(question.translation.model.classes) > 2 and not question.plan.ends:
        ending = "; the class with the highest one wins."
    if len(scores) == 1:
        template = "is {} for this row"
    elif len(question.rows) > 1:
        template = "is {} for this row, and {} for the other"
    else:
        template = "then goes from {} to {}"
    text = template.format(*(score_text(score, edges) for score in scores))
    return [Section(f"The {score_name(question)} {text}{ending}")]


def _points(answer: Reading, lists_all: bool) -> list[Section]:
    """Returns a scorecard's points for all terms, or for those that differ between the rows."""
    if answer.points is None:
        return []
    unit, base, before, after = answer.points
    after = after or before
    names = [name for name in before if lists_all or before[name] != after[name]]
    names.sort(key=lambda name: (-abs(before[name] - after[name]), before[name]))
    lines = [f"{name}: {_from_to([before[name], after[name]])}" for name in names]
    if lists_all and base:
        lines.append(f"base: {_from_to([base])}")
    total = _from_to(base + sum(points.values()) for points in (before, after))
    opening = "The points" if lists_all else "These points change"
    return [Section(f"{opening}, with {total} as the {unit}:", lines)]


def _from_to(numbers: Iterable[float]) -> str:
    """Returns "1.5 → 2", or one number if they round alike. ColumnAdder 0 turns -0.0 into 0.0."""
    return " → ".join(dict.fromkeys(f"{round(number, 3) + 0:.10g}" for number in numbers))
