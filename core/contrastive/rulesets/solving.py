"""Runs the problems of one question under one time limit: on a backend, or in a race."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

from contrastive.errors import BackendError, InputError
from contrastive.extension.backend import Backend
from contrastive.extension.registry import installed
from contrastive.ir.problem import Problem
from contrastive.result import Result
from contrastive.runtime.race import capable, race
from contrastive.runtime.runs import call_within, deadline_after
from contrastive.runtime.solve import Options, solve

T = TypeVar("T")
Backends = str | Backend | Sequence[str | Backend]
"""One, or several that race."""


@dataclass
class Solving:
    backend: Backends = "auto"
    time_limit: float | None = None
    crosscheck: bool = False
    options: Options | None = None
    on_progress: Callable[[Result], None] | None = None
    notes: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        self._deadline = deadline_after(self.time_limit)
        given = [self.backend] if isinstance(self.backend, str | Backend) else self.backend
        self._named = [each for each in dict.fromkeys(given) if each != "auto"]
        for each in self._named:
            installed().backend(each)

    def solve(self, problem: Problem, share: float = 1.0) -> Result:
        """With that share of the time that is left."""
        seconds = self._seconds(share)
        if not self._named[1:] and not self.crosscheck:
            backend = (self._named or ["auto"])[0]
            return solve(
                problem, backend, seconds, options=self.options, on_progress=self.on_progress
            )
        entrants = [installed().choose(each, problem) for each in self._named]
        if len(entrants := entrants or capable(problem, None)) < 2:
            raise InputError("a cross-check needs two backends; name another, or none for all")
        ended = race(problem, entrants, seconds, wait=self.crosscheck, options=self.options)
        if ended.disagreements:
            raise BackendError(f"the backends disagree: {'; '.join(ended.disagreements)}")
        if len(ended.faults) >= (1 if self.crosscheck else len(ended.runs)):
            raise BackendError("; ".join(ended.faults))
        if self.crosscheck and sum(run.result.proved for run in ended.runs) < 2:
            self.notes[:] = [UNCHECKED]
        return ended.result

    def call(self, function: Callable[[], T], share: float = 1.0) -> T:
        """Runs calls of a SAT solver in a worker, with that share of the time that is left.

        Only a worker can stop them. It raises TimeoutError if it has to.
        """
        return call_within(self._seconds(share), function)

    def _seconds(self, share: float) -> float:
        return max((self._deadline - time.monotonic()) * share, 1e-3)


UNCHECKED = "the cross-check is not complete: fewer than two backends finished in time"
