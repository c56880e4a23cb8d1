"""Answers `check` for many cases: whether each is valid, and its least repair."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import NoReturn

from contrastive.ir.result import Status
from contrastive.request import ChangeRequest
from contrastive.rules import Rulebook
from contrastive.rulesets import checking
from contrastive.rulesets.answers import EVALUATION, Check
from contrastive.rulesets.batch.change_finder import Goal
from contrastive.rulesets.batch.questions import DirectAnswer, RowQuestion
from contrastive.rulesets.cases import Case
from contrastive.rulesets.changes import UNMET_LIMITS
from contrastive.rulesets.configurator import Configurator
from contrastive.runtime.kept import Kept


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

    def _direct_answers(self, cases: Sequence[Case]) -> dict[int, DirectAnswer]:
        evaluations = self._evaluator.evaluate([case.values for case in cases])
        answers: dict[int, Check] = {}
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
        return dict(answers)

    def _with_notes_on_limits(
        self, cases: Sequence[Case], valid: dict[int, Check]
    ) -> dict[int, Check]:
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


def _no_certificate(*_: object) -> NoReturn:
    """Stands for the certifier of an answer that leaves this package only as a record."""
    raise NotImplementedError
