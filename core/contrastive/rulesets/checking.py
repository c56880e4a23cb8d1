"""Answers `check`: which rules a case breaks, and what its least repair is.

A *partial* case sets only some variables, and is valid if it can be completed. Each *final*
decision, which is one that feeds no other, must give an outcome. That counts as one more rule, but
the answer words its breach apart from the others.

A `Rulebook` has the variables, rules and decision tables of a file. A *case* gives each variable a
value. A `Driver` runs the searches behind one answer under one time limit.
"""

from collections.abc import Iterable
from contextlib import suppress
from copy import copy
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from contrastive.ir.result import Status
from contrastive.logic.formula import all_of
from contrastive.request import ChangeRequest
from contrastive.rules import Rule, Rulebook
from contrastive.rulesets.answers import EVALUATION, SAT_SOLVER, SECOND_SOLVER, Check
from contrastive.rulesets.breaches import (
    broken_by,
    clashing_rules,
    complete_case,
    describe_broken_rules,
)
from contrastive.rulesets.cases import Case, Values, true_atoms
from contrastive.rulesets.changes import UNMET_LIMITS, Change, Changes
from contrastive.rulesets.configurator import Configurator
from contrastive.rulesets.consequences import Consequences
from contrastive.rulesets.evidence.conditions import Cases
from contrastive.rulesets.evidence.questions import Question
from contrastive.rulesets.evidence.statements import check_certificate
from contrastive.rulesets.holding import premises_of
from contrastive.rulesets.impasses import Impasse
from contrastive.rulesets.outcomes import NoOutcome, decide, has_outcome
from contrastive.runtime.driver import Driver
from contrastive.runtime.kept import Kept

_UNUSED_LIMITS = "limits bind only a repair, and these choices need none"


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
    question = Question(book, case, request, must_decide=list(book.final_decisions()))
    unknown = Check(
        file=book.file,
        book=book,
        status=Status.UNKNOWN,
        notes=case.notes,
        premises=premises_of(book, case.values),
        layout=book.layout,
        case=case.values,
        limits=request.limits,
        is_partial=is_partial,
        has_decisions=bool(outcome_rules),
        certifier=partial(check_certificate, question),
    )
    checking = _Checking(book, outcome_rules, case, request, driver, question, unknown)
    with suppress(TimeoutError):
        if is_partial:
            checking.check_choices(kept or Kept())
        else:
            checking.check_whole_case()
    return checking.answer


@dataclass
class _Checking:
    """One call of `check`. Its steps add to `answer`, until they end or raise TimeoutError."""

    book: Rulebook
    outcome_rules: set[int]
    """The ids of the book's rules that say that a decision gives an outcome."""
    case: Case
    request: ChangeRequest
    driver: Driver
    question: Question
    answer: Check

    def check_whole_case(self) -> None:
        """Answers for a case that sets every variable. Only helpers need a SAT solver."""
        book, case, driver = self.book, self.case, self.driver
        values = case.values
        checks = []
        if book.helpers:
            values = driver.call(partial(complete_case, book, case.values))
            checks.append(SAT_SOLVER)
        changes = Changes(book, values, case, self.request)
        false_rules = broken_by(book, true_atoms(book, values))
        if not false_rules:
            notes = [] if changes.is_case_within_limits() else [UNMET_LIMITS]
            self._record_valid([*checks, EVALUATION], notes)
            return
        blamed = false_rules
        if book.helpers:
            completions = Cases([self.question.rules], is_fixed=True)
            self.question.prove_empty(completions, "that the case cannot be completed", driver)
            self._record(valid=False, verdict_checks=[SAT_SOLVER, SECOND_SOLVER])
            positions = driver.call(partial(clashing_rules, book, case.values))
            blamed = [book.rules[position] for position in positions]
        else:
            self._record(valid=False, verdict_checks=[EVALUATION])
        self._record_blame(blamed, values)
        self._record_repairs(changes.to(all_of(book.formulas(false_rules)), driver))

    def check_choices(self, kept: Kept[Configurator]) -> None:
        """Answers for a partial case."""
        book, case, request, driver = self.book, self.case, self.request, self.driver
        choose = partial(Configurator.choose, chosen=case.values)
        verdict = driver.call_kept(kept, partial(Configurator, book), choose)
        if isinstance(verdict, Consequences):
            Changes(book, case.values, case, request)  # Raises for a wrong limit or cost.
            is_proved_again = bool(verdict.forced or verdict.outcomes)
            solvers = [SAT_SOLVER, SECOND_SOLVER] if is_proved_again else [SAT_SOLVER]
            self._record_valid([*solvers, EVALUATION], [_UNUSED_LIMITS] if request.limits else [])
            self._record(**verdict._asdict())
            return
        changes = Changes(book, verdict.values, case, request)
        self._record(valid=False, verdict_checks=[SAT_SOLVER, SECOND_SOLVER])
        impasse = Impasse(book, case, request, driver, kept)
        conflict, is_proved = impasse.conflict()
        self._record(conflict=conflict, is_conflict_proved=is_proved)
        blamed = impasse.blamed_rules(case.values if conflict is None else conflict)
        self._record_blame(blamed, None)
        repairs = impasse.repairs_from_excerpt(verdict.values, blamed)
        self._record_repairs(repairs or changes.to(all_of(book.formulas(blamed)), driver))
        if self.answer.status is Status.OPTIMAL and not is_proved:
            self._record(status=Status.FEASIBLE)

    def _record(self, **fields: Any) -> None:
        """Sets some fields of the answer."""
        self.answer = replace(self.answer, **fields)

    def _record_valid(self, checks: list[str], notes: list[str]) -> None:
        """Records that the case is valid, with what has confirmed that."""
        notes = [*self.case.notes, *notes]
        self._record(valid=True, verdict_checks=checks, status=Status.OPTIMAL, notes=notes)

    def _record_blame(self, blamed: list[Rule], values: Values | None) -> None:
        """Records the broken rules and the missing outcomes. A partial case has no `values`."""
        book = self.book
        no_outcome = []
        for name in (rule.given_name for rule in blamed if id(rule) in self.outcome_rules):
            if values is None:
                no_outcome.append(NoOutcome(name, None, []))
                continue
            verdict = decide(book.decisions[name], true_atoms(book, values))
            if isinstance(verdict, NoOutcome):
                no_outcome.append(verdict)
        stated_rules = [rule for rule in blamed if id(rule) not in self.outcome_rules]
        broken, culprits = describe_broken_rules(book, stated_rules, values)
        self._record(broken=broken, culprits=culprits, no_outcome=no_outcome)

    def _record_repairs(self, changes: Iterable[Change]) -> None:
        """Records the search's repairs, once they are checked."""
        repairs = self.question.confirmed(changes, self.driver)
        notes = [*self.case.notes, *self.driver.notes]
        self._record(status=status_of(repairs), notes=notes, alternatives=repairs)


def _with_outcome_rules(book: Rulebook) -> tuple[Rulebook, set[int]]:
    """Returns a copy of the book in which final decisions must decide, and the new rules' ids."""
    added = [
        Rule(has_outcome(book.decisions[name]), book.file, None, "gives an outcome", name)
        for name in book.final_decisions()
    ]
    extended = copy(book)
    extended.rules = [*book.rules, *added]
    return extended, set(map(id, added))


def status_of(changes: list[Change], is_rest_proved: bool = True) -> Status:
    """Returns the best change's status, but `optimal` only if all other parts are proved too."""
    proved = (Status.OPTIMAL, Status.UNSOLVABLE)
    is_all_proved = is_rest_proved and all(change.status in proved for change in changes)
    best = changes[0].status
    return Status.FEASIBLE if best is Status.OPTIMAL and not is_all_proved else best
