"""Answers `why`: a case's outcome, its smallest reason, and the least change to another outcome.

The *fact* is the outcome that the case gets, and the *foil* the one that is wanted. A *reason* is
some of the case's values that alone ensure the fact.

A `Rulebook` has the variables, rules and decision tables of a file. A *case* gives each variable a
value. A `Driver` runs the searches behind one answer under one time limit.
"""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

from contrastive.certificates import Certificate
from contrastive.errors import BackendError, InputError
from contrastive.logic.formula import TRUE, Assignment, Formula, any_of
from contrastive.request import ChangeRequest
from contrastive.rules import Decision, Row, Rule, Rulebook
from contrastive.rules.decisions import Outcome
from contrastive.rulesets.answers import Why
from contrastive.rulesets.breaches import broken_by, describe_broken_rules
from contrastive.rulesets.cases import Case, Values, formula_of_values, pinned, probe_of, true_atoms
from contrastive.rulesets.changes import Change, Changes
from contrastive.rulesets.checking import status_of
from contrastive.rulesets.evidence.conditions import Cases, Condition, atoms_true_of
from contrastive.rulesets.evidence.questions import Question
from contrastive.rulesets.evidence.statements import why_certificate
from contrastive.rulesets.holding import held_values, premises_of
from contrastive.rulesets.outcomes import (
    NoOutcome,
    decide,
    has_outcome,
    outcome_for_answer,
    value_key,
)
from contrastive.rulesets.reasons import smallest_reason_against
from contrastive.rulesets.regions import Region
from contrastive.rulesets.words import outcome_text
from contrastive.runtime.driver import Driver


def why(
    book: Rulebook,
    decision: Decision,
    case: Case,
    foil: Any,
    request: ChangeRequest,
    driver: Driver,
) -> Why:
    """Returns the case's outcome with its reason, and the best changes that give the foil."""
    values = case.values
    case_atoms = true_atoms(book, values)
    verdict = decide(decision, case_atoms)
    row = verdict if isinstance(verdict, Row) else None
    false_rules = broken_by(book, case_atoms)
    is_wanted, goal, question, fact, fact_condition = _stated(
        book, decision, case, foil, request, row
    )
    changes = Changes(book, values, case, request)

    reason = None
    conditions: list[Condition] = []
    is_reason_proved = True
    if row is not None:
        # A case that breaks the rules would have that for its reason.
        rules = TRUE if false_rules else book.formula()
        cut_book = pinned(book, values)
        held = held_values(book, values)
        given = rules & formula_of_values(cut_book, held) if held else rules
        movable = {name: value for name, value in values.items() if name not in held}
        reason, is_reason_proved = smallest_reason_against(
            cut_book, movable, ~fact & given, driver, 1 / 3
        )
        widen = partial(_widened, cut_book, given, [fact & row.condition, fact])
        exceptions = Cases(question.given_for_reason(not false_rules), broken=fact_condition)
        conditions = _conditions(question, reason or {}, widen, exceptions, driver)

    alternatives = question.confirmed(changes.to(goal, driver), driver)
    new_outcomes = [
        _confirmed_outcome(book, decision, values, change, is_wanted)
        for change in alternatives
        if change.moves
    ]
    broken, culprits = describe_broken_rules(book, false_rules, values)
    return Why(
        file=book.file,
        book=book,
        status=status_of(alternatives, is_reason_proved),
        notes=[*case.notes, *driver.notes],
        premises=premises_of(book),
        layout=book.layout,
        case=values,
        limits=request.limits,
        broken=broken,
        culprits=culprits,
        no_outcome=[verdict] if isinstance(verdict, NoOutcome) else [],
        alternatives=alternatives,
        decision=decision.name,
        outcome=None if row is None else outcome_for_answer(decision, row.outcome),
        decided_by=None if row is None else _deciding_rule(decision, row, case_atoms),
        reason=reason,
        conditions=[condition.name for condition in conditions],
        is_reason_proved=is_reason_proved,
        foil=foil,
        new_outcomes=new_outcomes,
        has_distances=any(axis.variable.categories is None for axis in book.axes.values()),
        has_rules=bool(book.rules),
        certifier=partial(why_certificate, question, fact_condition, conditions),
    )


class _Stated(NamedTuple):
    """What is asked about a case, for the searches and for their checks."""

    is_wanted: Callable[[Outcome], bool]
    goal: Formula
    """That a case gets a wanted outcome."""
    question: Question
    fact: Formula
    """That a case gets this one's outcome, or none if this one has none."""
    fact_condition: Condition


def _stated(
    book: Rulebook,
    decision: Decision,
    case: Case,
    foil: Any,
    request: ChangeRequest,
    row: Row | None,
) -> _Stated:
    """Returns the question about a case that this row decides. Raises InputError for its foil."""

    def is_fact(outcome: Outcome) -> bool:
        if row is None:
            return False
        return list(map(value_key, outcome)) == list(map(value_key, row.outcome))

    def is_other(outcome: Outcome) -> bool:
        return not is_fact(outcome)

    is_wanted = is_other if foil is None else decision.wanting(foil)
    if row is not None and is_wanted(row.outcome):
        raise InputError(f"the case has the foil already, by {row.rule.place}")
    goal = decision.is_decided(is_wanted)
    outcome = None if row is None else outcome_for_answer(decision, row.outcome)
    wanted_text = "an outcome" if row is None else f"an outcome other than {outcome_text(outcome)}"
    goal_text = f"{decision.name} gives {wanted_text if foil is None else outcome_text(foil)}"
    question = Question(book, case, request, Condition.single(goal_text, goal))
    fact = ~has_outcome(decision) if row is None else decision.is_decided(is_fact)
    fact_text = f"{decision.name} gives {'no outcome' if row is None else outcome_text(outcome)}"
    return _Stated(is_wanted, goal, question, fact, Condition.single(fact_text, fact))


def certificate_of(
    book: Rulebook,
    case: Case,
    request: ChangeRequest,
    row: Row | None,
    region: Values,
    answer: Why,
    time_limit: float | None,
) -> Certificate:
    """Returns the certificate of an answer that another search found.

    `row` decides the case, and `region` is that of the reason, as `Region.to_dict` gives it.
    """
    stated = _stated(book, book.decision(answer.decision), case, answer.foil, request, row)
    conditions = stated.question.conditions_of(region, answer.conditions)
    return why_certificate(stated.question, stated.fact_condition, conditions, answer, time_limit)


def _deciding_rule(decision: Decision, row: Row, case_atoms: Assignment) -> Rule:
    """Returns the rule of the row that decides a case, as the answer shows it."""
    if not row.rule.is_catch_all:
        return row.rule
    another_matches = any_of(other.condition for other in decision.rows if other is not row)
    return over_other_matches(row.rule) if another_matches.value(case_atoms) else row.rule


def over_other_matches(rule: Rule) -> Rule:
    """Returns a deciding rule as it is shown if other rows match too.

    A row with no test is called `otherwise`, which is then untrue.
    """
    if rule.is_catch_all:
        return rule._replace(text="it matches every case", is_catch_all=False)
    return rule


def _confirmed_outcome(
    book: Rulebook,
    decision: Decision,
    values: Values,
    change: Change,
    is_wanted: Callable[[Outcome], bool],
) -> Any:
    """Returns the changed case's outcome by the rules. Raises BackendError unless it is wanted."""
    case_atoms = atoms_true_of(book, values | change.new_values)
    verdict = decide(decision, case_atoms)
    if isinstance(verdict, NoOutcome) or not is_wanted(verdict.outcome):
        raise BackendError("gave a change that does not lead to the foil")
    return outcome_for_answer(decision, verdict.outcome)


def _conditions(
    question: Question,
    reason: Values,
    widen: Callable[[Values], tuple[Values, list[str]]],
    exceptions: Cases,
    driver: Driver,
) -> list[Condition]:
    """Returns the reason as widened conditions, or as bare values if time is too short.

    The verifier has only seen the bare values. So it is proved again that none of the
    `exceptions`, the cases that lack the fact, meets the widened conditions. The case must.
    """
    if any(_has_bounds(question.book, name, value) for name, value in reason.items()):
        with suppress(TimeoutError):
            conditions = question.conditions_of(*driver.call(partial(widen, reason), 1 / 2))
            if not all(map(question.is_met, conditions)):
                raise BackendError("the search gives a reason that the case does not meet")
            within = exceptions._replace(given=[*exceptions.given, *conditions])
            question.prove_empty(within, "that the reason suffices", driver, 1 / 2)
            return conditions
    return [question.has_values({name: value}) for name, value in reason.items()]


def _has_bounds(book: Rulebook, name: str, value: Any) -> bool:
    """Returns whether a value stands for a wider cell: it is a number, or no rule names it."""
    variable = book.variable(name)
    if variable.categories is None:
        return True
    return variable.is_open and value not in variable.categories[:-1]


def _widened(
    book: Rulebook, rules: Formula, goals: list[Formula], reason: Values
) -> tuple[Values, list[str]]:
    """Returns the reason's region and its words, widened for each goal in turn that it entails.

    The first goal is that the deciding row matches, so that its own bounds are the ones to stay.
    """
    names = [name for name, value in reason.items() if _has_bounds(book, name, value)]
    region = Region(book, probe_of(book, rules), reason)
    for goal in goals:
        if region.entails(goal):
            region.widen(goal, names)
    return region.to_dict(), region.texts()
