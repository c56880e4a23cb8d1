"""The way of one question: posed, solved by a backend, and read back as an answer."""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from contrastive import BackendError, InputError, Interrupted, Kind, Problem, Result, Status, solve
from contrastive_trees.answers.advising import narrowed
from contrastive_trees.answers.answer import Answer
from contrastive_trees.answers.building import confirmed, draft
from contrastive_trees.answers.conditions import boxes_of
from contrastive_trees.answers.factors import Groups
from contrastive_trees.ensemble.boxes import overlap
from contrastive_trees.features.assumptions import broken_by
from contrastive_trees.features.wording import value_text
from contrastive_trees.questions import running
from contrastive_trees.questions.builder import QuestionBuilder
from contrastive_trees.questions.plan import CheckedRequest
from contrastive_trees.questions.question import Question
from contrastive_trees.questions.request import Request
from contrastive_trees.questions.running import Solved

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
    builder: QuestionBuilder
    plan: CheckedRequest
    on_progress: Callable[[Result], None] | None = None
    groups: Groups | None = None
    """For the factors that the records of advice have."""
    is_trial: bool = False
    """Whether "no way" is answer enough, without its cause."""

    def check(self) -> None:
        """Raise for a backend or an option that would fail every row."""
        request = self.plan.request
        if self.plan.is_narrowed:
            _ = self.builder.trial(self.plan).aim
            return
        with suppress(TimeoutError):
            deadline = time.monotonic() + (request.time_limit or math.inf)
            problem = self._problem(self.builder.trial(self.plan), deadline)[1]
            running.check(request, problem)

    def answers(self, row: Any) -> Iterator[Answer]:
        """The answer and, as far as they are asked for and exist, its alternatives."""
        for answer in self.drafts(row):
            yield confirmed([answer])[0]

    def drafts(self, row: Any) -> Iterator[Answer]:
        self.builder.prepare(self.plan)
        started = time.monotonic()
        deadline = started + (self.plan.request.time_limit or math.inf)
        question = self.builder.question(self.plan, row, (started + deadline) / 2)
        if self.plan.is_reason:
            yield from self._drafts(question, started, deadline)[0]
            return
        for number in range(self.plan.request.alternatives or 1):
            (answer,), deadline = self._drafts(question, started, deadline)
            if answer.status is Status.UNSOLVABLE:
                if self.is_trial:
                    yield answer
                elif not number and self.plan.request.advice:
                    yield self._with_obstacles(answer, row, deadline)
                elif not number:
                    yield self._unless_assumed(answer, deadline)
                return
            yield answer
            if answer.status is not Status.OPTIMAL or not self.plan.request.alternatives:
                return
            started = time.monotonic()
            question = question.without(answer.changed_axes)

    def _unless_assumed(self, no_way: Answer, deadline: float) -> Answer:
        """InputError if there is a way but for something that was only inferred."""
        question, schema = no_way.question, self.builder.schema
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
        if (wider := self.builder.without_inference(self.plan)) is None:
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
        results, answers = [], []
        share = _DIFFERENCE_SHARE if question.kind is Kind.DIFFERENCE else _SEARCH_SHARE
        try:
            with suppress(TimeoutError):
                due = started + (deadline - started) * share if deadline < math.inf else deadline
                if not self.plan.is_narrowed:
                    question, solved = self._in_cells(question, due)
                elif self.plan.is_least_change:
                    question, solved = self._in_values(question, due)
                else:
                    question, solved = self._in_both(question, due)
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

    def _in_cells(self, question: Question, deadline: float) -> tuple[Question, Solved]:
        # Handing a formula to a backend takes about as long again as writing it.
        question, problem = self._problem(question, (time.monotonic() + deadline) / 2)
        left = max(deadline - time.monotonic(), 1e-3)
        return question, running.run(self.plan.request, problem, left, self.on_progress)

    def _in_both(self, question: Question, deadline: float) -> tuple[Question, Solved]:
        """An explanation in cells is a bound. It stands if a row of true values has its foil side.

        Otherwise the least change in values is explained, which is optimal if it meets the bound.
        """
        assert question.allowed
        solved = self._in_cells(question, (time.monotonic() + deadline) / 2)[1]
        if (found := solved.result.explanation) is None:
            return question, solved
        side = boxes_of(solved.result.problem, found, question.language)[1]
        within = question.allowed._replace(box=overlap(side, question.allowed.box))
        if way := narrowed(replace(question, allowed=within), deadline)[0].changed_row:
            return replace(question, changed_row=way), solved
        pinned, bound = narrowed(question, deadline)[0], solved.result.lower_bound
        result = self._in_cells(replace(pinned, costs=question.costs), deadline)[1].result
        if result.explanation and result.size != bound:
            result = replace(result, status=Status.FEASIBLE, lower_bound=bound)
        return replace(question, changed_row=pinned.changed_row), solved._replace(result=result)

    def _in_values(self, question: Question, deadline: float) -> tuple[Question, Solved]:
        pinned, is_proved = narrowed(question, deadline)
        result = solve(
            pinned.problem(opaque=True), (self.plan.request.named_backends or ["auto"])[0], None
        )
        if pinned.changed_row and result.explanation is None:
            raise BackendError("the change that was found does not give the foil")
        if not is_proved:
            result = replace(result, status=Status.FEASIBLE, lower_bound=0)
        return replace(pinned, allowed=question.allowed), Solved(result)

    def _with_obstacles(self, no_advice: Answer, row: Any, deadline: float) -> Answer:
        """Adds the conditions of advice that stand in the way, and the change without any.

        The answer keeps its "no way" only if it is proved that no bare change exists either.
        """
        foil = self.plan.request.foil if self.plan.ends else no_advice.foil
        request = replace(self.plan.request, alternatives=None, foil=foil)
        advice = request.advice
        assert advice
        # A range of scores has no aim, whatever the default says.
        in_force = [key for key in advice.in_force if key != "aim" or no_advice.question.aim]

        def answer_without(*keys: str) -> Answer:
            seconds = max(deadline - time.monotonic(), 1e-3)
            relaxed = replace(request, advice=advice.without(*keys), time_limit=seconds)
            plan = self.builder.plan(relaxed, has_row=True)
            return next(Answering(self.builder, plan, is_trial=True).answers(row))

        bare = answer_without(*in_force) if in_force else no_advice
        if bare.status is Status.UNSOLVABLE:
            return self._unless_assumed(no_advice, deadline)
        if bare.example_values is None:
            cause = (
                "no change meets all conditions of advice, and the time ran out before it was "
                "known whether one exists without them"
            )
            result = replace(no_advice.result, cause=cause)
            return replace(no_advice, result=result, obstacles=in_force)
        sufficient = in_force
        if len(in_force) > 1:
            sufficient = [key for key in in_force if answer_without(key).example_values]
        dropped = " or ".join(sufficient) or " and ".join(in_force)
        cause = (
            "no change meets all conditions of advice, but without "
            f"{dropped} a change gives {no_advice.question.foil.words}"
        )
        return replace(
            no_advice,
            result=replace(no_advice.result, cause=cause),
            obstacles=sufficient or in_force,
            each_suffices=bool(sufficient),
            bare=bare,
        )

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
