"""`why` and `check` as questions that are put to many cases.

Each answers a batch of cases by the direct searches, where it can. Any other case goes the way of a
single answer, to the backends. Both give a *record*, which is the JSON form of an answer.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache, cached_property, partial
from typing import Any, NoReturn, TypeVar, cast

from contrastive.certificates import Certificate
from contrastive.errors import BackendError
from contrastive.ir.problem import Problem
from contrastive.ir.result import FORMAT, Status
from contrastive.request import ChangeRequest
from contrastive.rules import Decision, Row, Rule, Rulebook
from contrastive.rules.decisions import Outcome
from contrastive.rulesets import checking, deciding
from contrastive.rulesets.answers import EVALUATION, Check, Why
from contrastive.rulesets.batch.boxes import TooHardError
from contrastive.rulesets.batch.evaluation import Evaluator
from contrastive.rulesets.batch.finding import ChangeFinder, FoundChanges, Goal, ReasonFinder
from contrastive.rulesets.batch.hitting import WORD_BITS
from contrastive.rulesets.batch.widening import Condition
from contrastive.rulesets.breaches import broken_by, describe_broken_rules
from contrastive.rulesets.cases import Case, Values, true_atoms
from contrastive.rulesets.changes import UNMET_LIMITS, Changes, DirectSearch
from contrastive.rulesets.configurator import Configurator
from contrastive.rulesets.evidence.questions import Question
from contrastive.rulesets.outcomes import NoOutcome, decide, outcome_for_answer
from contrastive.runtime.driver import is_unchecked
from contrastive.runtime.kept import Kept
from contrastive.variables import Interval, Limits, as_list

Record = dict[str, Any]
_Answer = TypeVar("_Answer", bound=Why | Check)
SKIPPED = "skipped"
"""The status of a case that has the foil already."""


class RowQuestion(ABC):
    """One question for all rows. Making one raises InputError for what would fail every row."""

    is_partial = False

    def __init__(self, book: Rulebook, decisions: list[Decision], request: ChangeRequest) -> None:
        self.book = book
        self.decisions = decisions
        self.request = request
        self._sample = _any_case(book)
        limits = _on_inputs(book, request.limits or Limits())
        Changes(book, self._sample.values, self._sample, replace(request, limits=limits))
        request.driver()
        self._shown_rules: dict[int, Rule] = {}

    def direct_answers(self, cases: Sequence[Case]) -> dict[int, Why | Check | Record]:
        """Returns by position the answers that need no backend. It may raise BackendError."""
        request = self.request
        asks_for_backends = (request.named_backends and not request.crosscheck) or request.options
        if asks_for_backends or self.is_partial or self.book.helpers:
            return {}
        return self._direct_answers(cases)

    def record(self, case: Case, direct_answer: Why | Check | Record | None) -> Record:
        """Returns a case's record, by the backends if it has no direct answer or needs a check."""
        if isinstance(direct_answer, dict):
            return direct_answer
        if direct_answer is None:
            return self._single_record(case)
        if self.request.crosscheck and direct_answer.alternatives:
            return self._crosschecked(case, direct_answer).to_dict()
        return direct_answer.to_dict()

    @abstractmethod
    def _direct_answers(self, cases: Sequence[Case]) -> dict[int, Why | Check | Record]:
        """Returns what `direct_answers` does, for whole cases."""

    @abstractmethod
    def _single_answer(self, case: Case) -> Why | Check:
        """Returns the answer of the backends."""

    def _single_record(self, case: Case) -> Record:
        """Returns the record of a case that has no direct answer."""
        return self._single_answer(case).to_dict()

    def _crosschecked(self, case: Case, direct: _Answer) -> _Answer:
        """Returns the direct answer with the backends among its checks, if they agree with it."""
        single = self._single_answer(case)
        if single.status not in (Status.OPTIMAL, Status.UNSOLVABLE) or is_unchecked(single.notes):
            return cast(_Answer, single)
        ours, theirs = self._measures(case, direct), self._measures(case, single)
        if ours != theirs:
            raise BackendError(f"the direct search has {ours}, but the backends have {theirs}")
        best, *others = direct.alternatives
        provers = (*best.result.checked_by, *single.alternatives[0].result.checked_by)
        search = DirectSearch(best.result.backend, provers)
        return replace(direct, alternatives=[replace(best, result=search), *others])

    def _measures(self, case: Case, answer: Why | Check) -> dict[str, Any]:
        """Returns what two right answers share. They may differ in how they break ties."""
        measures: dict[str, Any] = {"status": str(answer.status), "cost": answer.cost}
        if answer.changes and answer.cost is None:
            distance = Question(self.book, case, self.request).distance(answer.alternatives[0])
            measures |= {"changes": len(answer.changes), "distance": str(distance)}
        if isinstance(answer, Why):
            measures |= {"outcome": answer.outcome, "reason size": len(answer.reason or ())}
        return measures

    @cached_property
    def _evaluator(self) -> Evaluator:
        return Evaluator(self.book, self.book.rules, self.decisions)

    @cached_property
    def _change_finder(self) -> ChangeFinder | None:
        """The direct search for changes, or None if it cannot take these rules and limits."""
        with suppress(TooHardError):
            return ChangeFinder(self.book, self.decisions, self.request, self._sample)
        return None

    def _shared_fields(
        self, case: Case, broken: list[Rule], verdicts: list[Row | NoOutcome]
    ) -> dict[str, Any]:
        """Returns the fields that the answers of both questions have."""
        for rule in broken:
            if id(rule) not in self._shown_rules:
                self._shown_rules[id(rule)] = self.book.shown(rule)
        return {
            "file": self.book.file,
            "notes": case.notes,
            "layout": self.book.layout,
            "case": case.values,
            "limits": self.request.limits,
            "broken": [self._shown_rules[id(rule)] for rule in broken],
            "no_outcome": [verdict for verdict in verdicts if isinstance(verdict, NoOutcome)],
        }


class WhyQuestion(RowQuestion):
    """Why each case gets its outcome, and not the foil."""

    def __init__(
        self, book: Rulebook, decision: Decision, foil: Any, request: ChangeRequest
    ) -> None:
        super().__init__(book, [decision], request)
        self.decision = decision
        self._foil = foil
        self._is_foil = None if foil is None else decision.wanting(foil)
        self._goal = cache(self._new_goal)

    def answer(self, case: Case) -> Why:
        """Returns the whole answer for one case, by the direct searches if they take it."""
        driver = self.request.driver()
        direct = self.direct_answers([case]).get(0)
        if not isinstance(direct, Why):
            return deciding.why(self.book, self.decision, case, self._foil, self.request, driver)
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
        verdict = decide(self.decision, true_atoms(self.book, case.values))
        if isinstance(verdict, Row) and self._has_foil(verdict):
            return self._skipped(case, verdict)
        return super()._single_record(case)

    def _direct_answers(self, cases: Sequence[Case]) -> dict[int, Why | Check | Record]:
        answers: dict[int, Why | Check | Record] = {}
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
            elif self._has_foil(verdict):
                answers[index] = self._skipped(case, verdict)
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
        return Why(
            **self._shared_fields(case, broken, verdicts),
            status=changes.alternatives[0].status,
            alternatives=changes.alternatives,
            decision=self.decision.name,
            outcome=None if row is None else outcome_for_answer(self.decision, row.outcome),
            decided_by=None if row is None else row.rule,
            reason=None if reason is None else {name: case.values[name] for name, _, _ in reason},
            conditions=[condition.text for condition in reason or ()],
            is_reason_proved=True,
            foil=self._foil,
            new_outcomes=[outcome_for_answer(self.decision, new) for new in changes.new_outcomes],
            has_distances=self._has_numbers,
            has_rules=bool(self.book.rules),
            certifier=partial(_certificate, self.book, case, self.request, row, reason or []),
        )

    def _has_foil(self, row: Row) -> bool:
        """Whether a row gives the outcome that the user wants."""
        return self._is_foil is not None and self._is_foil(row.outcome)

    def _skipped(self, case: Case, row: Row) -> Record:
        """Returns the record of a case that has the foil already."""
        return {
            "format": FORMAT,
            "status": SKIPPED,
            "assumptions": [],
            "checked_by": [EVALUATION],
            "changes": {},
            "notes": case.notes,
            "decision": self.decision.name,
            "outcome": outcome_for_answer(self.decision, row.outcome),
            "decided_by": row.rule.to_dict(),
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


class CheckQuestion(RowQuestion):
    """Whether each case is valid, and what its least repair is."""

    def __init__(self, book: Rulebook, is_partial: bool, request: ChangeRequest) -> None:
        super().__init__(book, [book.decisions[name] for name in book.final_decisions()], request)
        self.is_partial = is_partial
        self._kept = Kept[Configurator]()

    def _single_answer(self, case: Case) -> Check:
        request = self.request
        driver = request.driver()
        return checking.check(self.book, case, self.is_partial, request, driver, self._kept)

    def _direct_answers(self, cases: Sequence[Case]) -> dict[int, Why | Check | Record]:
        evaluations = self._evaluator.evaluate([case.values for case in cases])
        answers: dict[int, Why | Check | Record] = {}
        invalid = {}
        for index, (broken, verdicts) in enumerate(evaluations):
            fields = self._shared_fields(cases[index], broken, verdicts)
            is_valid = not broken and not fields["no_outcome"]
            answer = Check(
                **fields,
                status=Status.OPTIMAL,
                valid=is_valid,
                verdict_checks=[EVALUATION],
                has_decisions=bool(self.decisions),
                certifier=_no_certificate,
            )
            if is_valid:
                answers[index] = answer
            else:
                invalid[index] = answer
        if self.request.limits:
            answers = self._with_notes_on_limits(cases, answers)
        if invalid and self._change_finder is not None:
            questions = {index: (cases[index], self._goal) for index in invalid}
            for index, (repairs, _) in self._change_finder.changes(questions).items():
                answers[index] = replace(
                    invalid[index], status=repairs[0].status, alternatives=repairs
                )
        return answers

    def _with_notes_on_limits(self, cases: Sequence[Case], valid: dict[int, Any]) -> dict[int, Any]:
        """Returns the answers of valid cases, with a note on each that is outside the limits."""
        if self._change_finder is None:
            return {}
        evaluator = self._change_finder.checks.evaluator
        evaluations = evaluator.evaluate([cases[index].values for index in valid])
        return {
            index: replace(answer, notes=[*answer.notes, UNMET_LIMITS]) if broken else answer
            for (index, answer), (broken, _) in zip(valid.items(), evaluations, strict=True)
        }

    @cached_property
    def _goal(self) -> Goal:
        """That the case gets its outcomes, whichever they are."""
        assert self._change_finder is not None
        return self._change_finder.goal(lambda _: True)


def _any_case(book: Rulebook) -> Case:
    """Returns some case, on which the limits can be read before any row is."""
    values: Values = dict.fromkeys(book.names, False)
    for name, axis in book.axes.items():
        variable = axis.variable
        nearest_to_zero = min(max(0, variable.low), variable.high)
        values[name] = variable.categories[0] if variable.categories else nearest_to_zero
    return Case(values, [])


def _on_inputs(book: Rulebook, limits: Limits) -> Limits:
    """Returns the limits without those on moving an output, which some cases cannot do."""
    return replace(
        limits,
        rise_only=[name for name in as_list(limits.rise_only) if name not in book.outputs],
        fall_only=[name for name in as_list(limits.fall_only) if name not in book.outputs],
        move_by={name: ends for name, ends in limits.move_by.items() if name not in book.outputs},
    )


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


def _no_certificate(*_: object) -> NoReturn:
    """Stands for the certifier of an answer that leaves this package only as a record."""
    raise NotImplementedError
