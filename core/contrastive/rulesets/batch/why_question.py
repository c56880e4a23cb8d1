"""Answers `why` for many cases: the outcome of each, its smallest reason and its least change."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache, cached_property, partial
from typing import Any

from contrastive.certificates import Certificate
from contrastive.ir.problem import Problem
from contrastive.ir.result import FORMAT
from contrastive.request import ChangeRequest
from contrastive.rules import Decision, Row, Rule, Rulebook
from contrastive.rules.decisions import Outcome
from contrastive.rulesets import deciding
from contrastive.rulesets.answers import EVALUATION, Why
from contrastive.rulesets.batch.boxes import TooHardError
from contrastive.rulesets.batch.change_finder import FoundChanges, Goal
from contrastive.rulesets.batch.hitting import WORD_BITS
from contrastive.rulesets.batch.questions import SKIPPED, DirectAnswer, Record, RowQuestion
from contrastive.rulesets.batch.reason_finder import ReasonFinder
from contrastive.rulesets.batch.widening import Condition
from contrastive.rulesets.breaches import broken_by, describe_broken_rules
from contrastive.rulesets.cases import Case, true_atoms
from contrastive.rulesets.chains import feeding_steps, step_of
from contrastive.rulesets.changes import DirectSearch
from contrastive.rulesets.goals import has_foil
from contrastive.rulesets.outcomes import NoOutcome, computed_for, decide, outcome_for_answer
from contrastive.variables import Interval


class WhyQuestion(RowQuestion):
    """Why each case gets its outcome, and not the foil."""

    def __init__(
        self, book: Rulebook, decision: Decision, foil: Any, request: ChangeRequest
    ) -> None:
        super().__init__(book, [decision], request)
        self.decision = decision
        self._foil = foil
        self._foils = None if foil is None else decision.foils(foil)
        self._is_foil = self._foils[0] if self._foils else None
        self._goal = cache(self._new_goal)

    def answer(self, case: Case) -> Why:
        """Returns the whole answer for one case, by the direct searches if they take it."""
        direct = self.direct_answers([case]).get(0)
        if not isinstance(direct, Why):
            return self._single_answer(case)
        broken = broken_by(self.book, true_atoms(self.book, case.values))
        _, culprits = describe_broken_rules(self.book, broken, case.values)
        if self.request.crosscheck:
            direct = self._crosschecked(case, direct)
        best, *others = direct.alternatives
        if isinstance(best.result, DirectSearch):
            pose = partial(_problem, self.book, self.decision, case, self._foil, self.request)
            best = replace(best, result=best.result._replace(pose=pose))
        return replace(direct, book=self.book, culprits=culprits, alternatives=[best, *others])

    def _single_answer(self, case: Case) -> Why:
        request = self.request
        return deciding.why(self.book, self.decision, case, self._foil, request, request.driver())

    def _single_record(self, case: Case) -> Record:
        case_atoms = true_atoms(self.book, case.values)
        verdict = decide(self.decision, case_atoms)
        if isinstance(verdict, Row) and self._has_foil(case, verdict):
            return self._skipped(case, verdict, broken_by(self.book, case_atoms))
        return super()._single_record(case)

    def _direct_answers(self, cases: Sequence[Case]) -> dict[int, DirectAnswer]:
        answers: dict[int, DirectAnswer] = {}
        change_finder, reason_finder = self._change_finder, self._reason_finder
        if change_finder is None or reason_finder is None:
            return answers
        evaluations = self._evaluator.evaluate([case.values for case in cases])
        to_change = {}
        to_explain = {}
        for index, (broken, (verdict,)) in enumerate(evaluations):
            case = cases[index]
            if not isinstance(verdict, Row):
                to_change[index] = case, self._goal(None)
            elif self._has_foil(case, verdict):
                answers[index] = self._skipped(case, verdict, broken)
            else:
                to_change[index] = case, self._goal(None if self._is_foil else verdict.outcome)
                to_explain[index] = case.values, verdict, not broken

        reasons = reason_finder.reasons(to_explain)
        for index, changes in change_finder.changes(to_change).items():
            if index in reasons or index not in to_explain:
                answers[index] = self._why(
                    cases[index], *evaluations[index], reasons.get(index), changes
                )
        return answers

    def _why(
        self,
        case: Case,
        broken: list[Rule],
        verdicts: list[Row | NoOutcome],
        reason: list[Condition] | None,
        changes: FoundChanges,
    ) -> Why:
        """Returns the answer that these parts make."""
        row = verdicts[0] if isinstance(verdicts[0], Row) else None
        case_atoms = true_atoms(self.book, case.values) if self.decision.sources else frozenset()
        return Why(
            **self._shared_fields(case, broken, verdicts),
            status=changes.alternatives[0].status,
            alternatives=changes.alternatives,
            decision=self.decision.name,
            outcome=None if row is None else outcome_for_answer(self.decision, row.outcome),
            decided_by=None if row is None else row.rule,
            feeding=feeding_steps(self.decision, case.values, case_atoms),
            reason=None if reason is None else {name: case.values[name] for name, _, _ in reason},
            conditions=[condition.text for condition in reason or ()],
            is_reason_proved=True,
            foil=self._foil,
            new_outcomes=[outcome_for_answer(self.decision, new) for new in changes.new_outcomes],
            has_distances=self._has_numbers,
            has_rules=bool(self.book.rules),
            certifier=partial(_certificate, self.book, case, self.request, row, reason or []),
        )

    def _has_foil(self, case: Case, row: Row) -> bool:
        """Whether a row gives the outcome that the user wants."""
        if self._foils is None:
            return False
        return has_foil(self.decision, computed_for(row.outcome, case.values), self._foils)

    def _skipped(self, case: Case, row: Row, broken: list[Rule]) -> Record:
        """Returns the record of a case that has the foil already."""
        return {
            "format": FORMAT,
            "status": SKIPPED,
            "assumptions": [],
            "checked_by": [EVALUATION],
            "changes": {},
            "notes": case.notes,
            "broken": [rule.to_dict() for rule in self._shown(broken)],
            **step_of(self.decision, row, case.values).to_dict(),
        }

    def _new_goal(self, fact: Outcome | None) -> Goal:
        """Returns the goal of the foil or, with none, of any outcome but `fact`."""
        assert self._change_finder is not None
        return self._change_finder.goal(self._is_foil or (lambda outcome: outcome != fact))

    @cached_property
    def _has_numbers(self) -> bool:
        return any(axis.variable.categories is None for axis in self.book.axes.values())

    @cached_property
    def _reason_finder(self) -> ReasonFinder | None:
        """The direct search for reasons, or None if it cannot take these rules."""
        if 0 < len(self.book.names) <= WORD_BITS:
            with suppress(TooHardError):
                return ReasonFinder(self.book, self.decision, self.request)
        return None


def _problem(
    book: Rulebook, decision: Decision, case: Case, foil: Any, request: ChangeRequest
) -> Problem:
    """Returns the problem by which the backends find the best change for `why`."""
    answer = deciding.why(book, decision, case, foil, request, request.driver())
    return answer.alternatives[0].result.problem


def _certificate(
    book: Rulebook,
    case: Case,
    request: ChangeRequest,
    row: Row | None,
    reason: list[Condition],
    answer: Why,
    time_limit: float | None,
) -> Certificate:
    """Returns the certificate of a direct answer to `why`."""
    region = {
        name: extent._asdict() if isinstance(extent, Interval) else list(extent)
        for name, _, extent in reason
    }
    return deciding.certificate_of(book, case, request, row, region, answer, time_limit)
