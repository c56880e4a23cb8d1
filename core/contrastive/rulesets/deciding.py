"""Answers `why`: a case's outcome, its smallest reason, and the least change to another outcome.

The *fact* is the outcome that the case gets, and the *foil* the one that is wanted. A *reason* is
some of the case's values that alone ensure the fact.

A `Rulebook` has the variables, rules and decision tables of a file. A *case* gives each variable a
value. A `Driver` runs the searches behind one answer under one time limit.
"""

from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

from contrastive.certificates import Certificate
from contrastive.errors import BackendError, InputError
from contrastive.logic.formula import TRUE, Assignment, Formula, any_of
from contrastive.prose import joined
from contrastive.request import ChangeRequest
from contrastive.rules import Decision, Policy, Row, Rule, Rulebook
from contrastive.rules.decisions import Outcome
from contrastive.rulesets.answers import Why
from contrastive.rulesets.breaches import broken_by, describe_broken_rules
from contrastive.rulesets.cases import Case, Values, formula_of_values, pinned, true_atoms
from contrastive.rulesets.chains import feeding_steps, step_of
from contrastive.rulesets.changes import Change, Changes
from contrastive.rulesets.checking import status_of
from contrastive.rulesets.computing import computed_values
from contrastive.rulesets.evidence.conditions import Cases, Condition, atoms_true_of
from contrastive.rulesets.evidence.questions import Question
from contrastive.rulesets.evidence.statements import why_certificate
from contrastive.rulesets.goals import gives_exactly, gives_foil, has_foil
from contrastive.rulesets.holding import held_values, premises_of
from contrastive.rulesets.outcomes import (
    NoOutcome,
    computed_outcome,
    decide,
    deciding_rules,
    entries_of,
    has_outcome,
    outcome_for_answer,
    value_key,
)
from contrastive.rulesets.reasons import quickest_probe, smallest_reason_against
from contrastive.rulesets.regions import Region
from contrastive.rulesets.words import foil_text, outcome_text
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
    if decision.is_computed:
        book = book.apart()  # Its outcome is compared with the fact and the foil by new atoms.
    values = case.values
    case_atoms = true_atoms(book, values)
    verdict = decide(decision, case_atoms)
    row = verdict if isinstance(verdict, Row) else None
    false_rules = broken_by(book, case_atoms)
    is_wanted, goal, question, fact, fact_condition, case = _stated(
        book, decision, case, foil, request, row
    )
    values = case.values
    step = step_of(decision, row and _as_shown(decision, row, case_atoms), values)
    changes = Changes(book, values, case, request)

    reason = None
    conditions: list[Condition] = []
    is_reason_proved = True
    if row is not None:
        # A case that breaks the rules would have that for its reason.
        rules = TRUE if false_rules else book.formula()
        cut_book = pinned(book.variables_only(), values)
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
        premises=premises_of(book, values),
        layout=book.layout,
        case=values,
        limits=request.limits,
        broken=broken,
        culprits=culprits,
        no_outcome=[verdict] if isinstance(verdict, NoOutcome) else [],
        alternatives=alternatives,
        decision=decision.name,
        outcome=step.outcome,
        decided_by=step.decided_by,
        feeding=feeding_steps(decision, values, case_atoms),
        is_list=decision.is_list,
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
    case: Case
    """The case, with any variables that were computed to compare its outcome."""


def _stated(
    book: Rulebook,
    decision: Decision,
    case: Case,
    foil: Any,
    request: ChangeRequest,
    row: Row | None,
) -> _Stated:
    """Returns the question about a case that this row decides. Raises InputError for its foil."""
    fact_outcome = None if row is None else computed_outcome(row, case.values)
    if fact_outcome is None:
        fact, shown_outcome = ~has_outcome(decision), "no outcome"
    else:
        fact = gives_exactly(book, decision, fact_outcome)
        shown_outcome = outcome_text(outcome_for_answer(decision, fact_outcome))

    is_wanted: Callable[[Outcome], bool]
    if foil is None:
        is_wanted = partial(_differs, decision, fact_outcome)
        is_plain = not decision.is_list and not decision.is_computed
        goal = decision.is_decided(is_wanted) if is_plain else has_outcome(decision) & ~fact
        wanted_text = "an outcome" if row is None else f"an outcome other than {shown_outcome}"
    else:
        foils = decision.foils(foil)
        is_wanted = partial(has_foil, decision, foils=foils)
        goal = gives_foil(book, decision, foils)
        wanted_text = foil_text(foil, decision.is_list)
    if row is not None and fact_outcome is not None and is_wanted(fact_outcome):
        places = joined([rule.place for rule in deciding_rules(row)])
        raise InputError(f"the case has the foil already, by {places or 'no rule matching'}")

    if decision.is_computed:
        case = case._replace(values=case.values | computed_values(book, case.values))
    goal_text = f"{decision.name} gives {wanted_text}"
    question = Question(book, case, request, Condition.single(goal_text, goal))
    fact_text = f"{decision.name} gives {shown_outcome}"
    return _Stated(is_wanted, goal, question, fact, Condition.single(fact_text, fact), case)


def _differs(decision: Decision, fact: Outcome | None, outcome: Outcome) -> bool:
    """Returns whether an outcome of constants is not the fact, which is None for no outcome."""
    if fact is None:
        return True
    if decision.is_list and decision.policy is Policy.COLLECT:
        return Counter(entries_of(outcome)) != Counter(entries_of(fact))
    return list(map(value_key, outcome)) != list(map(value_key, fact))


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


def _as_shown(decision: Decision, row: Row, case_atoms: Assignment) -> Row:
    """Returns the row that decides a case, with its rule as the answer shows it."""
    if row.hits is not None:
        hits = [_as_shown(decision, hit, case_atoms) for hit in row.hits]
        return row._replace(hits=tuple(hits))
    if not row.rule.is_catch_all:
        return row
    another_matches = any_of(other.condition for other in decision.rows if other is not row)
    if another_matches.value(case_atoms):
        return row._replace(rule=over_other_matches(row.rule))
    return row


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
    new_values = values | change.new_values
    verdict = decide(decision, atoms_true_of(book, new_values))
    if isinstance(verdict, NoOutcome) or not is_wanted(computed_outcome(verdict, new_values)):
        raise BackendError("gave a change that does not lead to the foil")
    return outcome_for_answer(decision, verdict.outcome, new_values)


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
            question.prove_reason(within, driver, 1 / 2)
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
    region = Region(book, quickest_probe(book, rules), reason)
    for goal in goals:
        if region.entails(goal):
            region.widen(goal, names)
    return region.to_dict(), region.texts()
