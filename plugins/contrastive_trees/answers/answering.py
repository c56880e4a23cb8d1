"""Answers a user's request for one row: builds the question, runs a search, and reads the result.

A *request* is what the user asks, and a *plan* is that request once it is checked against the
model. A `Question` is a plan applied to one row. It asks for one of these:

- A change of the row that gives the *foil*, the outcome that is wanted in place of the row's.
  *Advice* is such a change that meets further demands, such as round numbers.
- *Conditions* on the features: some that give the row's outcome, and some that give the foil.
- A *reason*: a set of the row's values that guarantees its outcome.

Most questions are solved *in cells*, the stretches between a model's thresholds, within which all
values are alike. Advice and rules between columns also need a search *in values*.

The two backends for trees, `boxes` and `milp`, are called directly (`backends/direct.py`). Several
backends at once, a list of reasons, a comparison of two rows and every other backend go through
the core's `Driver`. An answer is a *draft* until the model's own `predict` has confirmed it.
"""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

from contrastive import (
    Backend,
    Driver,
    InputError,
    Interrupted,
    Kind,
    Problem,
    Result,
    Status,
    installed,
    solve_all,
)
from contrastive_trees.answers.advising import narrowed
from contrastive_trees.answers.answer import Answer
from contrastive_trees.answers.building import confirmed, draft
from contrastive_trees.answers.conditions import boxes_of
from contrastive_trees.answers.factors import Groups
from contrastive_trees.answers.obstacles import explain_no_way
from contrastive_trees.backends.declarations import BoxesBackend, MilpBackend
from contrastive_trees.backends.direct import RowReferee
from contrastive_trees.clock import seconds_until
from contrastive_trees.ensemble.boxes import point_in
from contrastive_trees.ensemble.tasks import Progress, Terms
from contrastive_trees.questions.builder import QuestionBuilder
from contrastive_trees.questions.plan import CheckedRequest
from contrastive_trees.questions.question import Question

_SEARCH_SHARE = 0.75
"""The search's share of the time limit. The rest is for making the conditions more general, or
for the second proof that there is no way."""
_DIFFERENCE_SEARCH_SHARE = 0.85
"""The same for the kind `difference`, which asks for the least change."""
_direct_backends: WeakKeyDictionary[CheckedRequest, Backend | None] = WeakKeyDictionary()
"""The backend that was chosen for each request, if it is called directly."""


class InterruptedAnswer(Interrupted):
    """Raised on Ctrl-C during `explain`. `answer` is the best that was known."""

    def __init__(self, answer: Answer) -> None:
        super().__init__(answer.result)
        self.answer = answer


class _Solved(NamedTuple):
    """What one search gave."""

    question: Question
    """The question, with any notes and the changed row that the search added."""
    results: Sequence[Result]
    """One, or several reasons. If time cut their list short, the last has no explanation."""
    delay: float = 0.0
    """The seconds that workers took to start, which no time limit counts."""


@dataclass(frozen=True)
class Answering:
    """Answers one checked request, for any number of rows."""

    builder: QuestionBuilder
    plan: CheckedRequest
    on_progress: Callable[[Result], None] | None = None
    groups: Groups | None = None
    """The features that share a reason code, when advice reports what counts against a row."""
    explains_no_way: bool = True
    """Whether to look for the cause when no change gives the foil."""

    def check(self) -> None:
        """Raises InputError for a backend or an option that would fail every row."""
        with suppress(TimeoutError):
            deadline = time.monotonic() + (self.plan.request.time_limit or math.inf)
            question = self.builder.trial(self.plan)
            if self.plan.searches_values:
                _ = question.aim  # It raises if the score that advice must reach does not fit.
            elif not self._choose_direct_backend(question):
                driver = self._driver()
                driver.check(self._problem(self._with_usable_costs(question), driver, deadline))

    def answers(self, row: Any) -> Iterator[Answer]:
        """Yields the row's answer and, as far as they are asked for and exist, its alternatives."""
        for answer in self.drafts(row):
            yield confirmed([answer])[0]

    def drafts(self, row: Any) -> Iterator[Answer]:
        """Yields what `answers` does, but before the model's own `predict` has confirmed it."""
        request = self.plan.request
        self.builder.prepare(self.plan)
        started = time.monotonic()
        deadline = started + (request.time_limit or math.inf)
        question = self.builder.question(self.plan, row, _halfway_to(deadline))
        for _ in range(request.alternatives or 1):
            answers, deadline = self._search_once(question, started, deadline)
            answer = answers[0]
            if self.plan.is_reason or answer.status is not Status.UNSOLVABLE:
                yield from answers
            elif not self.explains_no_way:
                yield answer
            elif not question.earlier:
                yield explain_no_way(answer, row, self.builder, _first_answer, deadline)
            has_next = request.alternatives and answer.status is Status.OPTIMAL
            if self.plan.is_reason or not has_next:  # One search lists all reasons.
                return
            started = time.monotonic()
            question = question.without(answer.changed_axes)

    def empty_result(self, question: Question) -> Result:
        """Returns a result with no explanation, for a search that ends before it finds one."""
        backend = self._first_backend("auto")
        return Result(question.outline(), backend if isinstance(backend, str) else backend.name)

    @property
    def _reporter(self) -> Callable[[Result], None] | None:
        """`on_progress` for the searches, or None if there is none."""
        return partial(_report, self.on_progress) if self.on_progress else None

    def _search_once(
        self, question: Question, started: float, deadline: float
    ) -> tuple[list[Answer], float]:
        """Returns the drafts of one search, and the deadline, put off while workers started."""
        share = _DIFFERENCE_SEARCH_SHARE if question.kind is Kind.DIFFERENCE else _SEARCH_SHARE
        results: Sequence[Result] = []
        answers = []
        try:
            with suppress(TimeoutError):
                search_deadline = started + (deadline - started) * share
                question, results, delay = self._solve(question, search_deadline)
                deadline += delay
            results = results or [self.empty_result(question)]
            for done, result in enumerate(results):
                now = time.monotonic()
                answer = draft(question, result, now + (deadline - now) / (len(results) - done))
                timed = replace(answer.result, seconds=time.monotonic() - started)
                answers.append(replace(answer, result=timed))
        except KeyboardInterrupt as interrupt:
            if isinstance(interrupt, Interrupted):
                results = [interrupt.result]
            best = results[0] if results else self.empty_result(question)
            answer = draft(question, best, time.monotonic())
            raise InterruptedAnswer(confirmed([answer])[0]) from None
        return answers, deadline

    def _solve(self, question: Question, deadline: float) -> _Solved:
        """Searches in the way that the request needs. Raises TimeoutError if nothing is known."""
        if not self.plan.searches_values:
            return self._solve_in_cells(question, deadline)
        if self.plan.is_least_change:
            return self._solve_in_values(question, deadline)
        return self._solve_in_both(question, deadline)

    def _solve_in_cells(self, question: Question, deadline: float) -> _Solved:
        """Solves a question in which any value of a cell is as good as another."""
        if backend := self._choose_direct_backend(question):
            referee = RowReferee(question.row_problem(), backend, deadline)
            return _Solved(question, [referee.solve(self._reporter)])
        driver = self._driver()
        driver.deadline = deadline
        question = self._with_usable_costs(question)
        # Handing a formula to a backend takes about as long again as writing it.
        problem = self._problem(question, driver, _halfway_to(deadline))
        if self.plan.is_reason and self.plan.request.alternatives:
            return self._list_reasons(question, problem, deadline)
        result = driver.solve(problem)
        question = replace(question, notes=[*question.notes, *driver.notes])
        return _Solved(question, [result], driver.delay)

    def _solve_in_values(self, question: Question, deadline: float) -> _Solved:
        """Finds the least change where values matter too, as for advice, and verifies its cells.

        The search gives a *pinned* question, which permits only the change that it found.
        """
        pinned, proved_by = narrowed(question, deadline)
        problem = pinned.row_problem()
        task, terms = problem.row_task, None
        if pinned.changed_row:
            terms = Terms(task.whole(task.row), task.whole(point_in(task.allowed.box)))
        backend = installed().backend(self._first_backend(BoxesBackend.name))
        result = RowReferee(problem, backend, math.inf).accept(Progress(terms, 0, bool(proved_by)))
        return _Solved(
            replace(pinned, allowed=question.allowed), [replace(result, proved_by=proved_by)]
        )

    def _solve_in_both(self, question: Question, deadline: float) -> _Solved:
        """Solves a question about conditions whose changed row must also obey rules on values.

        The best explanation in cells is a lower bound. It stands if a row that keeps the rules
        meets its conditions for the foil. Otherwise the least change in values is explained, which
        is optimal if it meets the bound.
        """
        assert question.allowed
        _, (in_cells,), delay = self._solve_in_cells(question, _halfway_to(deadline))
        if in_cells.explanation is None:
            return _Solved(question, [in_cells], delay)
        foil_box = boxes_of(question, in_cells)[1]
        on_foil_side = question.allowed.limited_to(foil_box)
        pinned = narrowed(replace(question, allowed=on_foil_side), deadline)[0]
        result = in_cells
        if not pinned.changed_row:
            pinned = narrowed(question, deadline)[0]
            priced = replace(pinned, costs=question.costs)
            (result,) = self._solve_in_cells(priced, deadline).results
            if result.explanation and result.size != in_cells.lower_bound:
                result = replace(result, status=Status.FEASIBLE, lower_bound=in_cells.lower_bound)
        return _Solved(replace(question, changed_row=pinned.changed_row), [result], delay)

    def _list_reasons(self, question: Question, problem: Problem, deadline: float) -> _Solved:
        """Lists as many of the row's smallest reasons as the request asks for."""
        started = time.monotonic()
        optima = solve_all(
            problem,
            self._first_backend("auto"),
            seconds_until(deadline),
            limit=self.plan.request.alternatives,
            options=self.plan.request.options,
            on_progress=self._reporter,
        )
        results = list(optima)
        first = results[0]
        if first.proved and not optima.complete:
            unfinished = Result(problem, first.backend, lower_bound=first.lower_bound)
            return _Solved(question, [*results, unfinished])
        return _Solved(question, results, time.monotonic() - started - results[-1].seconds)

    def _choose_direct_backend(self, question: Question) -> Backend | None:
        """Returns the backend to call directly, or None if the request needs the core's `Driver`.

        The registry chooses for the first question, and that holds for the rest of the request.
        """
        if self.plan in _direct_backends:
            return _direct_backends[self.plan]
        direct_backend = None
        if self._may_skip_the_core():
            with suppress(InputError):  # Another backend may take the model as plain formulas.
                backend = installed().choose(self._first_backend("auto"), question.row_problem())
                # A subclass may have a `solve` of its own, which must not be passed over.
                if type(backend) in (BoxesBackend, MilpBackend):
                    direct_backend = backend
        return _direct_backends.setdefault(self.plan, direct_backend)

    def _may_skip_the_core(self) -> bool:
        """Returns whether the request needs none of the services that only the core has."""
        plan, request = self.plan, self.plan.request
        has_rivals = request.crosscheck or len(request.named_backends) > 1
        lists_reasons = plan.is_reason and request.alternatives
        compares_two_rows = plan.kind is Kind.CONTRASTIVE
        return plan.counts_features and not (
            has_rivals or lists_reasons or compares_two_rows or request.options
        )

    def _driver(self) -> Driver:
        """Returns a driver for the request's backends, as yet with no deadline."""
        request = self.plan.request
        return Driver(
            request.named_backends, None, request.crosscheck, request.options, self._reporter
        )

    def _first_backend(self, default: str) -> str | Backend:
        """Returns the first backend that the user named, or else the default."""
        return next(iter(self.plan.request.named_backends), default)

    def _candidates(self) -> list[Backend]:
        """Returns the backends that the user named, or else all, the preferred one first."""
        names = self.plan.request.named_backends or installed().ranked_names()
        return list(map(installed().backend, names))

    def _with_usable_costs(self, question: Question) -> Question:
        """Returns the question without its default costs, if no backend to run takes costs."""
        backends = self._candidates()
        has_default_costs = question.costs and not self.plan.request.has_costs
        if not has_default_costs or any(backend.takes_costs for backend in backends):
            return question
        note = f"{backends[0].name!r} takes no costs, so this change may not be the nearest"
        return replace(question, costs=None, notes=[*question.notes, note])

    def _problem(self, question: Question, driver: Driver, deadline: float) -> Problem:
        """Returns the problem with the model as it is or, if backends need that, as formulas."""
        if question.counts_features:
            problem = question.row_problem()
            takes_plain = ["plain" in backend.formulas for backend in self._candidates()]
            may_be_plain = all(takes_plain) if driver.named else any(takes_plain)
            if not may_be_plain or driver.can_run(problem):
                return problem
        return question.plain_problem(deadline)


def _report(on_progress: Callable[[Result], None], result: Result) -> None:
    """Passes on a search's progress, but for a "no way", which the verifier has yet to prove."""
    if result.status is not Status.UNSOLVABLE:
        on_progress(result)


def _first_answer(builder: QuestionBuilder, plan: CheckedRequest, row: Any) -> Answer:
    """Returns the row's answer, without looking for the cause if no change gives the foil."""
    return next(Answering(builder, plan, explains_no_way=False).answers(row))


def _halfway_to(deadline: float) -> float:
    """Returns the time at which half of what is left until the deadline has passed."""
    return (time.monotonic() + deadline) / 2
