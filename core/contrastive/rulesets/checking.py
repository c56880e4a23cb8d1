"""Answers `check`: which rules a case breaks, and what its least repair is.

A *partial* case sets only some variables, and is valid if it can be completed. Each *final*
decision, which is one that feeds no other, must give an outcome. That counts as one more rule, but
the answer words its breach apart from the others.

A `Rulebook` has the variables, rules and decision tables of a file. A *case* gives each variable a
value. A `Driver` runs the searches behind one answer under one time limit.
"""

from collections.abc import Iterable
from copy import copy
from dataclasses import replace
from functools import partial

from contrastive.ir.result import Status
from contrastive.logic.formula import all_of
from contrastive.request import ChangeRequest
from contrastive.result import Result
from contrastive.rules import Rule, Rulebook
from contrastive.rulesets.answers import EVALUATION, SAT_SOLVER, SECOND_SOLVER, Check
from contrastive.rulesets.breaches import (
    broken_by,
    clashing_rules,
    complete_case,
    describe_broken_rules,
)
from contrastive.rulesets.cases import Case, true_atoms
from contrastive.rulesets.changes import Change, Changes
from contrastive.rulesets.configurator import Configurator
from contrastive.rulesets.consequences import Consequences
from contrastive.rulesets.evidence.conditions import Cases
from contrastive.rulesets.evidence.questions import Question
from contrastive.rulesets.evidence.statements import check_certificate
from contrastive.rulesets.outcomes import NoOutcome, decide, has_outcome
from contrastive.rulesets.reasons import smallest_reason_against
from contrastive.runtime.driver import Driver
from contrastive.runtime.kept import Kept

_UNUSED_LIMITS = "limits bind only a repair, and these choices need none"
_UNMET_LIMITS = "the case is outside the limits, but they bind only a repair, and it needs none"


def check(
    book: Rulebook,
    case: Case,
    is_partial: bool,
    request: ChangeRequest,
    driver: Driver,
    kept: Kept[Configurator] | None = None,
) -> Check:
    """Returns whether the case is valid and, if it is not, why not and how to repair it.

    With `is_partial`, the variables that the case leaves out are open. Calls about one book that
    pass the same `kept` then share their solvers.
    """
    book, outcome_rules = _with_outcome_rules(book)
    chosen = values = case.values
    question = Question(book, case, request, must_decide=list(book.final_decisions()))
    answer = Check(
        file=book.file,
        book=book,
        status=Status.UNKNOWN,
        notes=case.notes,
        layout=book.layout,
        case=chosen,
        limits=request.limits,
        is_partial=is_partial,
        has_decisions=bool(outcome_rules),
        certifier=partial(check_certificate, question),
    )
    conflict_results: list[Result] = []
    checks: list[str] = []
    try:
        if is_partial:
            choose = partial(Configurator.choose, chosen=chosen)
            verdict = driver.call_kept(kept or Kept(), partial(Configurator, book), choose)
            if isinstance(verdict, Consequences):
                Changes(book, chosen, case, request)  # Raises for a wrong limit or cost.
                return _completable(answer, verdict, case, request)
            values = verdict.values
            checks += [SAT_SOLVER, SECOND_SOLVER]
        elif book.helpers:
            values = driver.call(partial(complete_case, book, chosen))
            checks.append(SAT_SOLVER)
        changes = Changes(book, values, case, request)
        case_atoms = true_atoms(book, values)
        false_rules = broken_by(book, case_atoms)
        if not false_rules:
            notes = case.notes if changes.is_case_within_limits() else [*case.notes, _UNMET_LIMITS]
            checks.append(EVALUATION)
            return replace(
                answer, valid=True, verdict_checks=checks, status=Status.OPTIMAL, notes=notes
            )
        if book.helpers and not is_partial:
            completions = Cases([question.rules], is_fixed=True)
            question.prove_empty(completions, "that the case cannot be completed", driver)
            checks.append(SECOND_SOLVER)
        elif not is_partial:
            checks.append(EVALUATION)
        answer = replace(answer, valid=False, verdict_checks=checks)
        if is_partial:
            result, conflict = smallest_reason_against(book, chosen, book.formula(), driver, 1 / 3)
            answer = replace(answer, conflict=conflict, is_conflict_proved=result.proved)
            conflict_results.append(result)
        blamed = false_rules
        if is_partial or book.helpers:
            against = chosen if answer.conflict is None else answer.conflict
            positions = driver.call(partial(clashing_rules, book, against, not is_partial))
            blamed = [book.rules[position] for position in positions]
    except TimeoutError:
        return answer

    no_outcome = []
    undecided = [rule.given_name for rule in blamed if id(rule) in outcome_rules]
    for name in undecided:
        verdict = (
            NoOutcome(name, None, []) if is_partial else decide(book.decisions[name], case_atoms)
        )
        if isinstance(verdict, NoOutcome):
            no_outcome.append(verdict)
    stated_rules = [rule for rule in blamed if id(rule) not in outcome_rules]
    broken, culprits = describe_broken_rules(book, stated_rules, None if is_partial else values)
    repairs = question.confirmed(changes.to(all_of(book.formulas(false_rules)), driver), driver)
    return replace(
        answer,
        status=status_of(repairs, conflict_results),
        notes=[*case.notes, *driver.notes],
        broken=broken,
        culprits=culprits,
        no_outcome=no_outcome,
        alternatives=repairs,
    )


def _completable(
    answer: Check, consequences: Consequences, case: Case, request: ChangeRequest
) -> Check:
    """Returns the answer for choices that can be completed, with what follows from them."""
    is_proved_again = bool(consequences.forced or consequences.outcomes)
    checks = [SAT_SOLVER, SECOND_SOLVER] if is_proved_again else [SAT_SOLVER]
    return replace(
        answer,
        valid=True,
        verdict_checks=[*checks, EVALUATION],
        status=Status.OPTIMAL,
        notes=[*case.notes, _UNUSED_LIMITS] if request.limits else case.notes,
        **consequences._asdict(),
    )


def _with_outcome_rules(book: Rulebook) -> tuple[Rulebook, set[int]]:
    """Returns a copy of the book in which final decisions must decide, and the new rules' ids."""
    added = [
        Rule(has_outcome(book.decisions[name]), book.file, None, "gives an outcome", name)
        for name in book.final_decisions()
    ]
    extended = copy(book)
    extended.rules = [*book.rules, *added]
    return extended, set(map(id, added))


def status_of(changes: list[Change], others: Iterable[Result | Change]) -> Status:
    """Returns the best change's status, but `optimal` only if all other parts are proved too."""
    proved = (Status.OPTIMAL, Status.UNSOLVABLE)
    is_all_proved = all(part.status in proved for part in (*changes, *others))
    best = changes[0].status
    return Status.FEASIBLE if best is Status.OPTIMAL and not is_all_proved else best
