"""Lists what an answer to `check` or `why` claims, and has that certified.

A *case* gives each variable of a rule set a value, and a *partial* one only some. A *reason* is a
list of conditions that settles the case's outcome.
"""

from collections.abc import Iterator, Sequence
from fractions import Fraction

from contrastive.certificates import Certificate
from contrastive.ir.result import Status
from contrastive.prose import joined
from contrastive.rulesets.answers import Check, Why
from contrastive.rulesets.cases import Values
from contrastive.rulesets.changes import Change
from contrastive.rulesets.evidence.certifying import Best, Prices, Statement, certify
from contrastive.rulesets.evidence.conditions import Cases, Condition
from contrastive.rulesets.evidence.questions import Question
from contrastive.rulesets.words import MOST_LISTED, values_text
from contrastive.variables.axis import Numbers, exact


def check_certificate(question: Question, answer: Check, time_limit: float | None) -> Certificate:
    """Returns the certificate of an answer to `check`."""
    statements = []
    uncovered = []
    with_choices = Cases([question.rules], is_fixed=True)
    if answer.valid:
        statements.append(Statement("that the case is valid", "some", with_choices))
    elif answer.valid is not None:
        statements.append(Statement("that the case is not valid", "none", with_choices))
        uncovered.append("which of the rules are to blame")
    if answer.conflict is not None:
        statements += _on_conflict(question, answer.conflict, answer.is_conflict_proved)
    if answer.conflict:
        uncovered.append("that no fewer choices conflict")
    if answer.valid and answer.is_partial:
        uncovered.append("that no other value is forced")
    if answer.narrowed:
        uncovered.append(f"what is left for {joined(list(answer.narrowed), MOST_LISTED)}")
    if answer.valid and (answer.forced or answer.outcomes):
        exceptions = question.exceptions_to((answer.forced or {}) | (answer.outcomes or {}))
        statements.append(Statement("that these values are forced", "none", exceptions))
    statements += _on_changes(question, answer.alternatives)
    uncovered += _unproved_changes(answer.alternatives)
    return certify(question.book, question.case, statements, uncovered, time_limit)


def _on_conflict(question: Question, conflict: Values, is_smallest: bool) -> Iterator[Statement]:
    """Yields that some choices conflict and, if no fewer do, that none of them can be spared."""
    choices = {name: question.has_values({name: value}) for name, value in conflict.items()}
    words = "that the choices conflict" if choices else "that no case at all is valid"
    yield Statement(words, "none", Cases([question.rules, *choices.values()]))
    if not is_smallest:
        return
    for spared in choices:
        others = [choice for name, choice in choices.items() if name != spared]
        words = f"that the conflict needs {spared}"
        yield Statement(words, "some", Cases([question.rules, *others]))


def why_certificate(
    question: Question,
    fact: Condition,
    conditions: list[Condition],
    answer: Why,
    time_limit: float | None,
) -> Certificate:
    """Returns the certificate of an answer to `why`.

    `fact` says that a case has this one's outcome, or its lack of one. The `conditions` are those
    of the reason.
    """
    rules = question.given_for_reason(not answer.broken)
    this_case = Cases([fact, *rules, *conditions], is_fixed=True)
    statements = [Statement(f"that {fact.name}", "some", this_case)]
    uncovered = []
    if answer.decided_by is not None:
        uncovered.append("which rule gives the outcome")
    if answer.broken or answer.no_outcome:
        uncovered.append("which of the rules are to blame")
    if answer.reason is not None:
        statements += _on_reason(rules, fact, conditions, answer.is_reason_proved)
    if answer.reason:
        uncovered.append("that no other reason has fewer conditions")
    if answer.new_outcomes and answer.names_new_outcomes:
        uncovered.append("which of the wanted outcomes a change gives")
    statements += _on_changes(question, answer.alternatives)
    uncovered += _unproved_changes(answer.alternatives)
    return certify(question.book, question.case, statements, uncovered, time_limit)


def _on_reason(
    rules: list[Condition], fact: Condition, conditions: list[Condition], is_smallest: bool
) -> Iterator[Statement]:
    """Yields that the reason suffices and, if it is a smallest, that it needs each condition."""
    yield Statement("that the reason suffices", "none", Cases([*rules, *conditions], broken=fact))
    if not is_smallest:
        return
    for dropped in conditions:
        others = [condition for condition in conditions if condition is not dropped]
        words = f"that the reason needs {dropped.name}"
        yield Statement(words, "some", Cases([*rules, *others], broken=fact))


def _on_changes(question: Question, changes: Sequence[Change]) -> Iterator[Statement]:
    """Yields what is proved of each change, or that there is none."""
    for rank, change in enumerate(changes):
        cases = question.changed_cases(changes[:rank])
        subject = f"alternative {rank + 1}" if rank else "the change"
        if change.status is Status.UNSOLVABLE:
            yield Statement("that there is no such change", "none", cases)
        if change.is_fewest:
            fewest = Best(change, len(change.moves or ()), Prices(Fraction(1), {}))
            yield Statement(f"that {subject} is the smallest", "best", cases, fewest)
        if change.status is not Status.OPTIMAL:
            continue
        rates = {name: question.rate(name) for name in question.case}
        if change.cost is not None:
            cheapest = Best(change, change.cost, Prices(exact(question.costs.fee), rates))
            yield Statement(f"that {subject} is the cheapest", "best", cases, cheapest)
        elif _has_distances(question):
            distance = round(float(question.distance(change)), 4)
            nearest = Best(change, distance, Prices(Fraction(0), rates), same_size=True)
            yield Statement(f"that {subject} is the nearest of its size", "best", cases, nearest)
    if 0 < len(changes) < question.wanted_changes and changes[-1].status is Status.OPTIMAL:
        further_cases = question.changed_cases(changes)
        yield Statement("that there is no other alternative", "none", further_cases)


def _has_distances(question: Question) -> bool:
    """Returns whether two changes of one size can differ in their distance."""
    has_number = any(isinstance(axis, Numbers) for axis in question.book.axes.values())
    return has_number or bool(question.costs.weights or question.costs.scales)


def _unproved_changes(changes: Sequence[Change]) -> Iterator[str]:
    """Yields words for each change of which the time ran out before anything was proved."""
    for change in changes:
        if change.moves and change.status is not Status.OPTIMAL and not change.is_fewest:
            new_values = {name: new for name, (_, new) in change.moves.items()}
            yield f"that the change works in which {values_text(new_values, MOST_LISTED)}"
