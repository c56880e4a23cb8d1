"""Runs one backend, and verifies each explanation and bound that it reports, before anyone sees it.

A *backend* is a solver that searches for the smallest explanation. It reports its progress as
*events*. They are verified in its worker process, because a check can take as long as a search. A
*forced cost* is that of a change which the rules imply, but the explanation does not state.
"""

import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import chain
from typing import Any

from contrastive.checks.commentary import Commentary
from contrastive.checks.diagnosis import conflicts, degeneracy, obstacle
from contrastive.checks.distinct import DistinctOptima
from contrastive.checks.forced_costs import ForcedCosts
from contrastive.checks.initial_bounds import LEAST_SIZE, initial_bounds
from contrastive.checks.verifier import Verifier, Violation
from contrastive.errors import BackendError
from contrastive.extension.backend import Backend, Event, Found, LowerBound, Optimal, Unsolvable
from contrastive.ir.objective import Criterion, Weights
from contrastive.ir.problem import Problem
from contrastive.ir.result import Status
from contrastive.ir.task import Task
from contrastive.logic.explanation import Explanation, Literal

Update = dict[str, Any]
"""The fields of a `Result` that have changed."""
_PROVED_HERE: Update = {"proved_by": ("referee",)}
"""Marks a proof that was complete before the backend started."""


@dataclass(frozen=True)
class Job:
    """One problem for one backend, with the values of the backend's options."""

    problem: Problem
    backend: Backend
    options: dict[str, Any] = field(default_factory=dict)
    all_optima: bool = False
    """Whether to list the further optima after the first."""


def referee(job: Job, deadline: float) -> Iterator[Update]:
    """Runs the job, and yields each verified update of its result.

    Raises BackendError if the backend gives an invalid answer, or contradicts itself.
    """
    verifier = Verifier(job.problem, deadline)
    if degenerate := degeneracy(verifier):
        yield {"degenerate": degenerate}
        # Half of the time is kept for the search, although its answer is then trivial.
        for conflict, is_smallest in conflicts(verifier, (time.monotonic() + deadline) / 2):
            yield {"conflict": conflict, "conflict_is_smallest": is_smallest}
    if violation := obstacle(verifier):
        yield _unsolvable(violation) | _PROVED_HERE
        return
    task = Task(job.problem, verifier.sides, job.all_optima, job.options, deadline)
    # Equal bounds leave each side one meaning, so there is only one distinct optimum.
    more_optima = job.all_optima and any(side.lower is not side.upper for side in task.sides)
    claims = _Claims(verifier)
    initial_events = ((event, True) for event in initial_bounds(verifier))
    backend_events = ((event, False) for event in _events(job.backend, task, claims))
    for event, is_initial in chain(initial_events, backend_events):
        if isinstance(event, Found) and not more_optima and claims.is_least(event.explanation):
            event = Optimal(event.explanation)
        if update := claims.check(event):
            yield update | _PROVED_HERE if is_initial and claims.proved else update
        if isinstance(event, Unsolvable) or (isinstance(event, Optimal) and not more_optima):
            return


def _events(backend: Backend, task: Task, claims: "_Claims") -> Iterator[Event]:
    """Yields the backend's events. If its optimum has forced costs, a search with those follows."""
    is_priced = Criterion.COST in task.criteria.order
    for event in backend.solve(task):
        if is_priced and isinstance(event, Optimal) and claims.forced_cost(event.explanation):
            yield Found(event.explanation)
            yield LowerBound(task.criteria.of(event.explanation)[0])
            yield from claims.forced_costs.search(backend, task)
            return
        yield event


class _Claims:
    """What the backend has claimed so far, which each new event must agree with."""

    def __init__(self, verifier: Verifier) -> None:
        self.verifier = verifier
        self.criteria = verifier.problem.criteria
        self.best_key: Weights = ()
        """The sort key of the best explanation so far. It is empty while there is none."""
        self.bound = 0
        self.proved = False
        self.commentary = Commentary(verifier)
        self.optima = DistinctOptima(verifier.oracle)
        self.forced_costs = ForcedCosts(verifier)
        self._verified: tuple[Explanation, int] | None = None
        """The latest explanation that was found valid, with its forced cost."""

    def check(self, event: Event) -> Update | None:
        """Returns the update that an event brings, or None. Raises BackendError if it is false."""
        match event:
            case Found(explanation):
                return self._found(explanation)
            case Optimal(explanation):
                return self._optimal(explanation)
            case LowerBound(size):
                if size <= self.bound:
                    return None
                self.bound = int(size)
                self._check_bound(self.best_key)
                return {"lower_bound": self.criteria.shown(self.bound)}
            case Unsolvable(cause, assignment):
                if self.best_key:
                    raise BackendError("called the problem unsolvable after it had solved it")
                if assignment is None:
                    return _unsolvable(Violation(cause))
                return _unsolvable(self.verifier.shown_at(cause, frozenset(assignment)))
        raise BackendError(f"yielded {event!r:.80}, which is not an event")

    def is_least(self, explanation: Explanation) -> bool:
        """Returns whether the explanation meets the initial bound, with no tie left to break."""
        is_initial_bound = self.bound == LEAST_SIZE and Criterion.COST not in self.criteria.order
        return (
            is_initial_bound
            and len(self.verifier.sides) == 2
            and self._verified_key(explanation) == (LEAST_SIZE,) * 2
        )

    def _found(self, explanation: Explanation) -> Update | None:
        """Returns the update for a `Found`, or None if it is no better than the best so far."""
        key = self._verified_key(explanation)
        if self.best_key and self.best_key <= key:
            return None
        if self.proved:
            raise BackendError("found an explanation better than the one it called optimal")
        return self._accept(explanation, key, Status.FEASIBLE)

    def _optimal(self, explanation: Explanation) -> Update | None:
        """Returns the update for an `Optimal`, or None if it repeats an earlier optimum."""
        key = self._verified_key(explanation)
        if self.best_key and self.best_key < key:
            raise BackendError("called an explanation optimal after it had found a better one")
        if self.proved and self.best_key != key:
            raise BackendError("found an explanation better than the one it called optimal")
        self.proved = True
        if not self.optima.add(explanation):
            return None
        bound = self.criteria.shown(key[0])
        return {**self._accept(explanation, key, Status.OPTIMAL), "lower_bound": bound}

    def _accept(self, explanation: Explanation, key: Weights, status: Status) -> Update:
        """Makes the explanation the best so far, and returns the update for it."""
        self.best_key = key
        return {
            "status": status,
            "explanation": explanation,
            "forced_cost": self.forced_cost(explanation),
            **self.commentary.on(explanation)._asdict(),
        }

    def forced_cost(self, explanation: Explanation) -> int:
        """Verifies the explanation, and returns its forced cost. Raises BackendError if invalid."""
        if self._verified and self._verified[0] is explanation:
            return self._verified[1]
        if not isinstance(explanation, Explanation) or not all(
            isinstance(literal, Literal)
            for cnf in explanation.parts.values()
            for clause in cnf
            for literal in clause
        ):
            raise BackendError("gave an invalid answer: expected an Explanation of Literals")
        if violation := self.verifier.violation(explanation):
            raise BackendError(f"gave an invalid answer: {violation.cause}")
        self._verified = explanation, self.forced_costs.unstated(explanation)
        return self._verified[1]

    def _verified_key(self, explanation: Explanation) -> Weights:
        """Verifies the explanation, and returns its sort key under the problem's criteria."""
        key = self.criteria.of(explanation, self.forced_cost(explanation))
        self._check_bound(key)
        return key

    def _check_bound(self, key: Weights) -> None:
        """Raises BackendError if an answer with this key is below the backend's lower bound."""
        if key and key[0] < self.bound:
            bound, reached = self.criteria.shown(self.bound), self.criteria.shown(key[0])
            raise BackendError(
                f"claimed a lower bound of {bound}, above its own answer of {reached}"
            )


def _unsolvable(violation: Violation) -> Update:
    """Returns the update that marks a problem as unsolvable, for this reason."""
    return {
        "status": Status.UNSOLVABLE,
        "lower_bound": None,
        "cause": violation.cause,
        "assignment": violation.assignment,
    }
