"""The short way from a question about one row to a verified result.

`boxes` or `milp` is handed the `RowTask` itself, in this process, and no formula is written. The
*referee* here has the duties of the one in the core: it passes an explanation on only when the
verifier has accepted it, and it rejects claims that contradict each other.

An explanation has three parts: θ holds for the row, θ′ for the changed row, and χ for both.
`search/searcher.py` explains the kinds of question.

The *foil* is the outcome that is wanted in place of the row's.
"""

import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import lru_cache
from typing import Any

from contrastive import (
    Backend,
    BackendError,
    InputError,
    Interrupted,
    Kind,
    Result,
    Status,
    reportable,
)
from contrastive_trees.backends.opaque import RowProblem, point_inside, point_outside
from contrastive_trees.check.verifier import counterexample
from contrastive_trees.clock import Clock
from contrastive_trees.ensemble.boxes import is_point
from contrastive_trees.ensemble.goals import LeafTarget
from contrastive_trees.ensemble.tasks import Progress, RowTask, Terms
from contrastive_trees.translation.translation import searcher_for

NO_CHANGE = "no permitted change gives the foil"
"""The cause of an unsolvable result."""
_NO_FOIL = "the foil is contradictory, given the background"
"""The note on a `separator` that is empty."""


def search(
    backend: str, task: RowTask, kind: Kind, clock: Clock, all_optima: bool = False
) -> Iterator[Progress]:
    """Yields what the search of `boxes` or `milp` knows, as it learns more. None is verified.

    With `all_optima`, a search for reasons goes on to list the other smallest ones.
    """
    if not all(task.allowed.box):  # The limits permit no row at all.
        return iter([Progress(None, is_proved=True)])
    if backend == "milp":
        from contrastive_trees.check import milp  # Importing HiGHS takes a while.

        return (milp.difference if kind is Kind.DIFFERENCE else milp.separator)(task, clock)
    searcher = searcher_for(isinstance(task.foil, LeafTarget), kind, clock)
    if not kind.is_counterfactual:
        return searcher.reasons(task, all_optima)
    return searcher.difference(task) if kind is Kind.DIFFERENCE else searcher.counterfactual(task)


@lru_cache(8)
def _version_of(backend: Backend) -> str:
    """Returns the solver's version. It is cached, as `milp` starts its solver to tell."""
    return backend.version()


class RowReferee:
    """Keeps the best verified result of one `difference`, `counterfactual` or `separator`."""

    def __init__(self, problem: RowProblem, backend: Backend, deadline: float) -> None:
        self.result = Result(problem, backend.name, solver_version=_version_of(backend))
        self._problem, self._deadline = problem, deadline
        self._started = time.monotonic()
        self._bound = 0
        self._key: tuple[int, ...] = ()
        """The measures of the best explanation, in the objective's order. Empty without one."""
        self._verified: Terms | None = None

    def solve(self, on_progress: Callable[[Result], None] | None) -> Result:
        """Runs the backend until it has a proof or the deadline passes, and returns the result.

        Raises BackendError if the backend fails or is wrong, and Interrupted on Ctrl-C.
        """
        try:
            for result in self._results():
                if on_progress:
                    on_progress(result)
        except KeyboardInterrupt:
            raise Interrupted(self.result) from None
        return self.result

    def accept(self, progress: Progress) -> Result:
        """Checks one report of a search, and returns the result that now stands.

        Raises BackendError if the report is invalid, or contradicts an earlier one.
        """
        terms, bound, is_proved = progress
        if is_proved and not terms:
            if self._key:
                raise BackendError("called the problem unsolvable after it had solved it")
            self._update(status=Status.UNSOLVABLE, lower_bound=None, cause=NO_CHANGE)
        if not is_proved and bound > self._bound:  # It stands even if verifying runs out of time.
            self._bound = int(bound)
            self._check_bound(self._key)
            self._update(lower_bound=self._problem.criteria.shown(self._bound))
        if terms and (is_proved or terms != self._verified):
            self._accept_terms(terms, is_proved)
        return self.result

    def _results(self) -> Iterator[Result]:
        """Yields the result after each report. A failure is raised in the backend's name."""
        problem, backend = self._problem, self.result.backend
        problem.clock.deadline = self._deadline
        try:
            for report in search(backend, problem.row_task, problem.kind, problem.clock):
                yield self.accept(report)
                if report.is_proved:
                    return
        except TimeoutError:
            return
        except InputError:
            raise
        except Exception as error:
            raise BackendError(f"backend {backend!r} {reportable(error)}") from error

    def _accept_terms(self, terms: Terms, is_proved: bool) -> None:
        """Verifies an explanation, and makes it the result if it is proved or the best so far."""
        problem = self._problem
        if terms != self._verified and (cause := self._violation(terms)):
            raise BackendError(f"gave an invalid answer: {cause}")
        self._verified = terms
        explanation = problem.names.explanation(terms)
        key = problem.criteria.of(explanation)
        self._check_bound(key)
        if is_proved and self._key and self._key < key:
            raise BackendError("called an explanation optimal after it had found a better one")
        if is_proved or not self._key or key < self._key:
            self._key = key
            self._update(
                status=Status.OPTIMAL if is_proved else Status.FEASIBLE,
                explanation=explanation,
                lower_bound=problem.criteria.shown(key[0] if is_proved else self._bound),
                # An empty reason holds for all rows, so that none has the foil.
                degenerate=_NO_FOIL if problem.kind is Kind.SEPARATOR and not key[0] else None,
            )

    def _check_bound(self, key: tuple[int, ...]) -> None:
        """Raises BackendError if an explanation with these measures beats the lower bound."""
        if key and key[0] < self._bound:
            bound, value = map(self._problem.criteria.shown, (self._bound, key[0]))
            raise BackendError(f"claimed a lower bound of {bound}, above its own answer of {value}")

    def _update(self, **fields: Any) -> None:
        """Sets these fields of the result, and its seconds."""
        self.result = replace(self.result, seconds=time.monotonic() - self._started, **fields)

    def _violation(self, terms: Terms) -> str | None:
        """Returns the first condition of the definition that the terms fail, or None."""
        task, kind = self._problem.row_task, self._problem.kind
        clock = Clock(self._deadline)
        fact_box = task.box_of(terms.actual)
        if not terms.actual.items() <= set(enumerate(task.row)):
            return "the row does not meet θ ∧ χ"
        if kind is Kind.DIFFERENCE and not is_point(fact_box):
            return "θ ∧ χ does not entail the instance"
        is_verified = self._verified and self._verified.actual == terms.actual
        if not is_verified and counterexample(task.fact, fact_box, clock) is not None:
            return "θ ∧ χ does not entail the fact and not the foil"
        if kind is Kind.SEPARATOR:
            return "a separator is θ alone: θ′ and χ must be empty" if terms.changed_case else None
        foil_box = task.box_of(terms.changed_case)
        if kind is Kind.DIFFERENCE and point_outside(task.allowed, foil_box) is not None:
            return "θ′ ∧ χ does not keep the limits"
        if kind is Kind.COUNTERFACTUAL and point_inside(task.allowed, foil_box) is None:
            return "no row within the limits meets θ′ ∧ χ"
        if counterexample(task.foil, foil_box, clock) is not None:
            return "θ′ ∧ χ does not entail the foil and not the fact"
        return None
