"""Runs one backend and checks each thing it says. Nothing unverified gets past this module.

It runs in the worker, because a check can take as long as a search.
"""

import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from contrastive.checks.commentary import Commentary
from contrastive.checks.diagnosis import conflicts, degeneracy, obstacle
from contrastive.checks.distinct import DistinctOptima
from contrastive.checks.verifier import Verifier, Violation
from contrastive.errors import BackendError
from contrastive.extension.backend import Backend, Event, Found, LowerBound, Optimal, Unsolvable
from contrastive.ir.objective import Weights
from contrastive.ir.problem import Problem
from contrastive.ir.result import Status
from contrastive.ir.task import Task
from contrastive.logic.explanation import Explanation, Literal

Update = dict[str, Any]
"""The fields of a `Result` that have changed."""


@dataclass(frozen=True)
class Job:
    problem: Problem
    backend: Backend
    options: dict[str, Any] = field(default_factory=dict)
    all_optima: bool = False


def referee(job: Job, deadline: float) -> Iterator[Update]:
    verifier = Verifier(job.problem, deadline)
    if degenerate := degeneracy(verifier):
        yield {"degenerate": degenerate}
        # The answer itself is then plain, but it must still get its turn.
        for conflict, is_smallest in conflicts(verifier, (time.monotonic() + deadline) / 2):
            yield {"conflict": conflict, "conflict_is_smallest": is_smallest}
    if violation := obstacle(verifier):
        yield _unsolvable(violation)
        return
    task = Task(job.problem, verifier.sides, job.all_optima, job.options, deadline)
    # Equal bounds leave each side one meaning, so there is only one distinct optimum.
    more_optima = job.all_optima and any(side.lower is not side.upper for side in task.sides)
    record = _Record(verifier)
    for event in job.backend.solve(task):
        if update := record.check(event):
            yield update
        if isinstance(event, Unsolvable) or (isinstance(event, Optimal) and not more_optima):
            return


class _Record:
    """What the backend has claimed so far, which each new event must agree with."""

    def __init__(self, verifier: Verifier) -> None:
        self.verifier = verifier
        self.criteria = verifier.problem.criteria
        self.best: Explanation | None = None
        self.best_key: Weights = ()
        self.bound = 0
        self.proved = False
        self.commentary = Commentary(verifier)
        self.optima = DistinctOptima(verifier.oracle)

    def check(self, event: Event) -> Update | None:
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
                if self.best:
                    raise BackendError("called the problem unsolvable after it had solved it")
                if assignment is None:
                    return _unsolvable(Violation(cause))
                return _unsolvable(self.verifier.shown_at(cause, frozenset(assignment)))
        raise BackendError(f"yielded {event!r:.80}, which is not an event")

    def _found(self, explanation: Explanation) -> Update | None:
        key = self._verified_key(explanation)
        if self.best and self.best_key <= key:
            return None
        if self.proved:
            raise BackendError("found an explanation better than the one it called optimal")
        return self._accept(explanation, key, Status.FEASIBLE)

    def _optimal(self, explanation: Explanation) -> Update | None:
        is_known = self.best is not None and explanation is self.best
        key = self.best_key if is_known else self._verified_key(explanation)
        if self.best and self.best_key < key:
            raise BackendError("called an explanation optimal after it had found a better one")
        if self.best and self.proved and self.best_key != key:
            raise BackendError("found an explanation better than the one it called optimal")
        self.proved = True
        if not self.optima.add(explanation):
            return None
        bound = self.criteria.shown(key[0])
        return {**self._accept(explanation, key, Status.OPTIMAL), "lower_bound": bound}

    def _accept(self, explanation: Explanation, key: Weights, status: Status) -> Update:
        self.best, self.best_key = explanation, key
        comments = self.commentary.on(explanation)
        return {"status": status, "explanation": explanation, **comments._asdict()}

    def _verified_key(self, explanation: Explanation) -> Weights:
        if not isinstance(explanation, Explanation) or not all(
            isinstance(literal, Literal)
            for cnf in explanation.parts.values()
            for clause in cnf
            for literal in clause
        ):
            raise BackendError("gave an invalid answer: expected an Explanation of Literals")
        if violation := self.verifier.violation(explanation):
            raise BackendError(f"gave an invalid answer: {violation.cause}")
        self._check_bound(key := self.criteria.of(explanation))
        return key

    def _check_bound(self, key: Weights) -> None:
        if key and key[0] < self.bound:
            bound, own = self.criteria.shown(self.bound), self.criteria.shown(key[0])
            raise BackendError(f"claimed a lower bound of {bound}, above its own answer of {own}")


def _unsolvable(violation: Violation) -> Update:
    return {
        "status": Status.UNSOLVABLE,
        "lower_bound": None,
        "cause": violation.cause,
        "assignment": violation.assignment,
    }
