"""What `why` and `check` share as questions that are put to many cases.

A question answers a batch of cases by the *direct* searches, which need no backend, where it can.
Any other case goes the way of a single answer. Both give a *record*, the JSON form of an answer.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import Any, TypeVar, cast

from contrastive.errors import BackendError
from contrastive.ir.result import Status
from contrastive.request import ChangeRequest
from contrastive.rules import Decision, Row, Rule, Rulebook
from contrastive.rulesets.answers import Check, Why
from contrastive.rulesets.batch.boxes import TooHardError
from contrastive.rulesets.batch.change_finder import ChangeFinder
from contrastive.rulesets.batch.evaluation import Evaluator
from contrastive.rulesets.batch.scope import fits_boxes
from contrastive.rulesets.cases import Case, Values
from contrastive.rulesets.changes import Changes, DirectSearch
from contrastive.rulesets.evidence.questions import Question
from contrastive.rulesets.outcomes import NoOutcome
from contrastive.runtime.driver import is_unchecked
from contrastive.variables import Limits, as_list

Record = dict[str, Any]
DirectAnswer = Why | Check | Record
"""An answer that needed no backend. A case that has the foil already gets only a record."""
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
        # Both raise InputError for a bad limit, cost or backend, before any row is read.
        Changes(book, self._sample.values, self._sample, replace(request, limits=limits))
        request.driver()
        self._fits_boxes = fits_boxes(book, request.limits)
        self._shown_rules: dict[int, Rule] = {}

    def direct_answers(self, cases: Sequence[Case]) -> dict[int, DirectAnswer]:
        """Returns by position the answers that need no backend. It may raise BackendError."""
        request = self.request
        asks_for_backends = (request.named_backends and not request.crosscheck) or request.options
        if asks_for_backends or self.is_partial or not self._fits_boxes:
            return {}
        return self._direct_answers(cases)

    def record(self, case: Case, direct_answer: DirectAnswer | None) -> Record:
        """Returns a case's record, by the backends if it has no direct answer or needs a check."""
        if isinstance(direct_answer, dict):
            return direct_answer
        if direct_answer is None:
            return self._single_record(case)
        if self.request.crosscheck and direct_answer.alternatives:
            return self._crosschecked(case, direct_answer).to_dict()
        return direct_answer.to_dict()

    @abstractmethod
    def _direct_answers(self, cases: Sequence[Case]) -> dict[int, DirectAnswer]:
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

    def _shown(self, rules: list[Rule]) -> list[Rule]:
        """Returns the rules as an answer shows them. Each is worded once for all rows."""
        for rule in rules:
            if id(rule) not in self._shown_rules:
                self._shown_rules[id(rule)] = self.book.shown(rule)
        return [self._shown_rules[id(rule)] for rule in rules]

    def _shared_fields(
        self, case: Case, broken: list[Rule], verdicts: list[Row | NoOutcome]
    ) -> dict[str, Any]:
        """Returns the fields that the answers of both questions have."""
        return {
            "file": self.book.file,
            "notes": case.notes,
            "layout": self.book.layout,
            "case": case.values,
            "limits": self.request.limits,
            "broken": self._shown(broken),
            "no_outcome": [verdict for verdict in verdicts if isinstance(verdict, NoOutcome)],
        }


def _any_case(book: Rulebook) -> Case:
    """Returns some case, on which the limits can be read before any row is."""
    values: Values = dict.fromkeys(book.names, False)
    usual_values = {name: axis.variable.usual_value for name, axis in book.axes.items()}
    return Case(values | usual_values, [])


def _on_inputs(book: Rulebook, limits: Limits) -> Limits:
    """Returns the limits without those on moving an output, which some cases cannot do."""
    return replace(
        limits,
        rise_only=[name for name in as_list(limits.rise_only) if name not in book.outputs],
        fall_only=[name for name in as_list(limits.fall_only) if name not in book.outputs],
        move_by={name: ends for name, ends in limits.move_by.items() if name not in book.outputs},
    )
