"""The way of one question: posed, solved by a backend, and read back as an answer."""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from contrastive import InputError, Interrupted, Kind, Problem, Result, Status
from contrastive_trees.answers.answer import Answer
from contrastive_trees.answers.drafting import confirmed, draft
from contrastive_trees.ensemble.boxes import changed
from contrastive_trees.features.assumptions import broken_by
from contrastive_trees.features.wording import value_text
from contrastive_trees.questions import running
from contrastive_trees.questions.plan import CheckedRequest
from contrastive_trees.questions.poser import Poser
from contrastive_trees.questions.question import Question
from contrastive_trees.questions.request import Request

_SEARCH_SHARE = 0.75
"""The rest of the time limit is left for widening the conditions."""
_DIFFERENCE_SHARE = 0.85


class InterruptedAnswer(Interrupted):
    """Ctrl-C during `explain`. `answer` is the best that was known."""

    def __init__(self, answer: Answer) -> None:
        super().__init__(answer.result)
        self.answer = answer


@dataclass(frozen=True)
class Answering:
    poser: Poser
    plan: CheckedRequest
    on_progress: Callable[[Result], None] | None = None

    def check(self) -> None:
        """Raise for a backend or an option that would fail every row."""
        request = self.plan.request
        with suppress(TimeoutError):
            deadline = time.monotonic() + (request.time_limit or math.inf)
            problem = self._problem(self.poser.trial(self.plan), deadline)[1]
            running.check(request, problem)

    def answers(self, row: Any) -> Iterator[Answer]:
        """The answer and, as far as they are asked for and exist, its alternatives."""
        for answer in self.drafts(row):
            yield confirmed([answer])[0]

    def drafts(self, row: Any) -> Iterator[Answer]:
        self.poser.prepare(self.plan)
        started = time.monotonic()
        deadline = started + (self.plan.request.time_limit or math.inf)
        question = self.poser.question(self.plan, row, (started + deadline) / 2)
        if self.plan.is_reason:
            yield from self._drafts(question, started, deadline)[0]
            return
        for number in range(self.plan.request.alternatives or 1):
            (answer,), deadline = self._drafts(question, started, deadline)
            if answer.status is Status.UNSOLVABLE:
                if not number:
                    yield self._unless_assumed(answer, deadline)
                return
            yield answer
            if answer.status is not Status.OPTIMAL or not self.plan.request.alternatives:
                return
            started = time.monotonic()
            example = question.translation.point_of(answer.example_values or [])
            question = question.without(changed(example, question.points[0]))

    def _unless_assumed(self, no_way: Answer, deadline: float) -> Answer:
        """InputError if there is a way but for something that was only inferred."""
        question, schema = no_way.question, self.poser.schema
        if not question.kind.is_counterfactual:
            return no_way
        opening = f"no change gives {question.foil.words} if"
        for column in filter(self.plan.permissions.is_open, range(len(schema.names))):
            if schema.model.lacks_categories(column):
                raise InputError(
                    f"{opening} {schema.names[column]!r} has only the data's categories, but the "
                    "model knows more, and keeps no names of them; give data that has them all, "
                    "or list the permitted ones in the limit `categories`"
                )
        if (wider := self.poser.without_inference(self.plan)) is None:
            return no_way
        left = max(deadline - time.monotonic(), 1e-3)
        asked = {"score": self.plan.request.score, "limits": self.plan.request.limits}
        foil = question.foil.label if len(schema.model.classes) > 2 else self.plan.request.foil
        request = Request(foil=foil, kind=Kind.DIFFERENCE, time_limit=left, **asked)  # type: ignore[arg-type]
        try:
            other = Answering(wider, wider.plan(request, has_row=True))
        except InputError:  # A limit makes sense only with the assumption, and so declares it.
            return no_way
        way = next(other.answers(question.rows[0]))
        for said, declaring, denying in (
            broken_by(way.example_values or [], question.translation.features)
            if way.example_values
            else ()
        ):
            moves = (
                f"{name} = {value_text((way.example or {})[name])}" for name in way.changed or ()
            )
            raise InputError(
                f"{opening} {said}, as the data suggests; without that assumption, "
                f"{' and '.join(moves)} does; declare it with {declaring}, "
                f"or deny it with {denying}"
            )
        if way.status is Status.UNSOLVABLE:
            return no_way
        note = "the time ran out before it was known whether the assumptions alone rule out a way"
        return replace(no_way, question=replace(question, notes=[*question.notes, note]))

    def _drafts(
        self, question: Question, started: float, deadline: float
    ) -> tuple[list[Answer], float]:
        """Those of one search, and the deadline, put off while workers started."""
        request, results, answers = self.plan.request, [], []
        share = _DIFFERENCE_SHARE if question.kind is Kind.DIFFERENCE else _SEARCH_SHARE
        try:
            with suppress(TimeoutError):
                # Handing a formula to a backend takes about as long again as writing it.
                question, problem = self._problem(question, (started + deadline) / 2)
                left = max((deadline - time.monotonic()) * share, 1e-3)
                solved = running.run(request, problem, left, self.on_progress)
                results, deadline = [solved.result, *solved.further], deadline + solved.delay
                if solved.notes:
                    question = replace(question, notes=[*question.notes, *solved.notes])
            for done, result in enumerate(results or [self.nothing(question)]):
                now = time.monotonic()
                answer = draft(
                    question, result, now + (deadline - now) / max(len(results) - done, 1)
                )
                seconds = time.monotonic() - started
                answers.append(replace(answer, result=replace(answer.result, seconds=seconds)))
        except KeyboardInterrupt as interrupt:
            results = [interrupt.result] if isinstance(interrupt, Interrupted) else results
            answer = draft(
                question, results[0] if results else self.nothing(question), time.monotonic()
            )
            raise InterruptedAnswer(confirmed([answer])[0]) from None
        return answers, deadline

    def nothing(self, question: Question) -> Result:
        """The result before any search."""
        backend = (self.plan.request.named_backends or ["auto"])[0]
        return Result(question.outline(), backend if isinstance(backend, str) else backend.name)

    def _problem(self, question: Question, deadline: float) -> tuple[Question, Problem]:
        """Over opaque formulas if the backends to run take those, or else over plain ones."""
        request = self.plan.request
        backends = running.candidates(request)
        if question.costs and not request.has_costs and not any(b.takes_costs for b in backends):
            note = f"{backends[0].name!r} takes no costs, so this change may not be the nearest"
            question = replace(question, costs=None, notes=[*question.notes, note])
        if question.counts_features:
            problem = question.problem(opaque=True)
            takes_plain = ["plain" in each.formulas for each in backends]
            may_be_plain = all(takes_plain) if request.named_backends else any(takes_plain)
            if not may_be_plain or running.can_run(request, problem):
                return question, problem
        return question, question.problem(False, deadline)
