"""The short way from a question about one row to a verified result.

`boxes` or `milp` is handed the `RowTask` itself, in this process, and no formula is written. The
*referee* here has the duties of the one in the core: it passes an explanation on only when the
verifier has accepted it, and it rejects claims that contradict each other.
"""

import time
from collections.abc import Callable, Iterator
from dataclasses import replace

from contrastive import Backend, BackendError, InputError, Interrupted, Kind, Result, Status
from contrastive_trees.backends.opaque import RowProblem, point_inside, point_outside
from contrastive_trees.check.verifier import counterexample
from contrastive_trees.clock import Clock
from contrastive_trees.ensemble.boxes import is_point
from contrastive_trees.ensemble.goals import LeafTarget
from contrastive_trees.ensemble.tasks import Progress, RowTask, Terms
from contrastive_trees.translation.translation import searcher_for

NO_CHANGE = "no permitted change gives the foil"
"""The cause of an unsolvable result."""


def search(
    backend: str, task: RowTask, kind: Kind, clock: Clock, all_optima: bool = False
) -> Iterator[Progress]:
    """Yields what the search of `boxes` or `milp` knows, as it learns more. None is verified."""
    if not all(task.allowed.box):  # The limits permit no row at all.
        return iter([Progress(None, is_proved=True)])
    if backend == "milp":
        from contrastive_trees.check import milp  # Importing HiGHS takes a while.

        return (milp.difference if kind is Kind.DIFFERENCE else milp.separator)(task, clock)
    searcher = searcher_for(isinstance(task.foil, LeafTarget), kind, clock)
    if not kind.is_counterfactual:
        return searcher.reasons(task, all_optima)
    return searcher.difference(task) if kind is Kind.DIFFERENCE else searcher.counterfactual(task)


class RowReferee:
    """Keeps the best verified result of one `difference`, `counterfactual` or `separator`."""

    def __init__(self, problem: RowProblem, backend: Backend, deadline: float) -> None:
        self.result = Result(problem, backend.name, solver_version=backend.version())
        self._problem, self._deadline = problem, deadline
        self._started = time.monotonic()
        self._bound = 0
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
        in_users_units = self._problem.criteria.shown
        if bound > self._bound and not is_proved:  # It stands even if verifying runs out of time.
            self._bound = int(bound)
            self.result = replace(self.result, lower_bound=in_users_units(self._bound))
        best = self.result
        if terms and (is_proved or terms != self._verified):
            best = self._best_with(terms, is_proved)
        elif is_proved and best.explanation:
            raise BackendError("called the problem unsolvable after it had solved it")
        elif is_proved:
            self.result = replace(best, status=Status.UNSOLVABLE, lower_bound=None, cause=NO_CHANGE)
            return self.result
        key = best.key
        if key and key[0] < self._bound:
            raise BackendError(
                f"claimed a lower bound of {in_users_units(self._bound)}, "
                f"above its own answer of {in_users_units(key[0])}"
            )
        lower_bound = in_users_units(key[0] if is_proved else self._bound)
        self.result = replace(
            best, lower_bound=lower_bound, seconds=time.monotonic() - self._started
        )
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
        except BackendError as error:
            raise BackendError(f"backend {backend!r} {error}") from None
        except MemoryError:
            raise BackendError(f"backend {backend!r} ran out of memory") from None
        except Exception as error:
            raise BackendError(
                f"backend {backend!r} raised {type(error).__name__}: {error}"
            ) from error

    def _best_with(self, terms: Terms, is_proved: bool) -> Result:
        """Verifies the terms. Returns a result with them, unless the one that stands is better."""
        problem, best = self._problem, self.result
        if terms != self._verified and (cause := self._violation(terms)):
            raise BackendError(f"gave an invalid answer: {cause}")
        self._verified = terms
        # The empty reason holds for all rows, so that none has the foil.
        is_degenerate = problem.kind is Kind.SEPARATOR and not terms.actual
        candidate = replace(
            best,
            status=Status.OPTIMAL if is_proved else Status.FEASIBLE,
            explanation=problem.names.explanation(terms),
            degenerate="the foil is contradictory, given the background" if is_degenerate else None,
        )
        if not best.explanation or candidate.key < best.key:
            return candidate
        if is_proved and best.key < candidate.key:
            raise BackendError("called an explanation optimal after it had found a better one")
        return candidate if is_proved else best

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
            return "a separator is θ alone: θ′ and χ must be empty" if terms.would_be else None
        foil_box = task.box_of(terms.would_be)
        if kind is Kind.DIFFERENCE and point_outside(task.allowed, foil_box) is not None:
            return "θ′ ∧ χ does not keep the limits"
        if kind is Kind.COUNTERFACTUAL and point_inside(task.allowed, foil_box) is None:
            return "no row within the limits meets θ′ ∧ χ"
        if counterexample(task.foil, foil_box, clock) is not None:
            return "θ′ ∧ χ does not entail the foil and not the fact"
        return None
