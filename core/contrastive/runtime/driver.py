"""Runs the searches behind one answer on the backends that the user asked for.

One backend simply solves. Several *race*: the first proof stops the others. In a *cross-check*, all
of them run to the end, and must agree.

A *backend* is a solver that searches for the smallest explanation. A *worker* is a child process
that runs a search, so that it can be killed at the time limit.
"""

import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import TypeVar, cast

from contrastive.errors import BackendError, InputError
from contrastive.extension.backend import Backend, why_unfit
from contrastive.extension.registry import installed
from contrastive.ir.problem import Problem
from contrastive.result import Result
from contrastive.runtime.kept import Kept
from contrastive.runtime.race import Race, capable, check_option_names, race
from contrastive.runtime.runs import call_within, deadline_after, value_within
from contrastive.runtime.solve import Options, job_for, log, solve

T = TypeVar("T")
S = TypeVar("S")
Backends = str | Backend | Sequence[str | Backend]
"""One backend, or several that race. "auto" leaves the choice open."""

_UNCHECKED = "the cross-check is not complete: "
"""The start of the note by which `is_unchecked` knows such an answer."""


class Driver:
    """Runs the searches behind one answer under one deadline, and records how they went.

    With `crosscheck`, the backends all finish and must agree. `options` has their own settings, and
    `on_progress` gets each better result.
    """

    def __init__(
        self,
        backend: Backends = "auto",
        time_limit: float | None = None,
        crosscheck: bool = False,
        options: Options | None = None,
        on_progress: Callable[[Result], None] | None = None,
    ) -> None:
        requested = [backend] if isinstance(backend, str | Backend) else dict.fromkeys(backend)
        self.named = [installed().backend(name) for name in requested if name != "auto"]
        """The backends that the user named. Empty if the choice is ours."""
        self.deadline = deadline_after(time_limit)
        """When to stop, on the clock of `time.monotonic`. The caller may move it."""
        self.crosscheck, self.options, self.on_progress = crosscheck, options, on_progress
        self.delay = 0.0
        """The seconds that workers took to start, which no time limit counts."""
        self._provers: list[Sequence[str]] = []
        """For each search, who proved it."""
        self._late: list[str] = []
        """The backends whose time-out left a search with fewer than two proofs."""
        self._faults: list[str] = []

    @property
    def proved_by(self) -> list[str]:
        """The names of the backends that proved every search so far."""
        first = self._provers[0] if self._provers else []
        return [name for name in first if all(name in names for names in self._provers)]

    @property
    def notes(self) -> list[str]:
        """What the user should know: who failed in a race, or who left a cross-check unfinished."""
        if not self._late:
            return list(dict.fromkeys(self._faults))
        late = " and ".join(map(repr, dict.fromkeys(self._late)))
        return [f"{_UNCHECKED}{late} ran out of time"]

    def can_run(self, problem: Problem) -> bool:
        """Returns whether enough backends take the problem, and all that were named."""
        needed = len(self.named) or (2 if self.crosscheck else 1)
        return len(capable(problem, self.named)) >= needed

    def entrants(self, problem: Problem) -> list[Backend]:
        """Returns the backends that will run the problem.

        Raises InputError if one that was named does not take it, or a cross-check has too few.
        """
        registry = installed()
        if self.crosscheck and len(self.named) == 1:
            raise InputError("a cross-check needs two backends; name another, or none for all")
        if self.named or not self.crosscheck:
            wanted: Sequence[str | Backend] = self.named or ("auto",)
            return [registry.choose(backend, problem) for backend in wanted]
        backends = capable(problem, None)
        if len(backends) < 2:
            unfit = "; ".join(
                f"{name!r} {why_unfit(registry.backend(name), problem)}"
                for name in registry.ranked_names()
                if registry.backend(name) not in backends
            )
            raise InputError(
                f"a cross-check needs two backends that take the question, but {unfit}"
            )
        return backends

    def check(self, problem: Problem) -> None:
        """Raises InputError for a backend or an option that does not fit. It starts nothing."""
        backends = self.entrants(problem)
        if len(backends) > 1:
            check_option_names(self.options)
        for backend in backends:
            job_for(problem, backend, self.options)

    def solve(self, problem: Problem, share: float = 1.0) -> Result:
        """Returns the best result that is found in `share` of the time that is left.

        Raises BackendError if backends disagree, if all fail, or if one fails in a cross-check.
        """
        started, seconds = time.monotonic(), self._seconds(share)
        if self.crosscheck or len(self.named) > 1:
            ended = self._race(problem, seconds)
            best = ended.result
            results = [run.result for run in ended.runs if not run.fault]
        else:
            backend = self.named[0] if self.named else "auto"
            best = solve(
                problem, backend, seconds, options=self.options, on_progress=self.on_progress
            )
            results = [best]
        self.delay += time.monotonic() - started - max(result.seconds for result in results)
        self._provers.append(best.proved_by or ([best.backend] if best.proved else []))
        if self.crosscheck and sum(result.proved for result in results) < 2:
            self._late += [result.backend for result in results if not result.proved]
        # An answer rests on the earlier searches too, so whoever missed one has not confirmed it.
        in_time = tuple(name for name in best.proved_by if name not in self._late)
        return replace(best, proved_by=in_time) if self._late else best

    def confirm(
        self, subject: str, prover: str, key: object, checker: str, search: Callable[[str], object]
    ) -> None:
        """Records what `prover` proved in this process and, in a cross-check, has it repeated.

        This is for work that is not a `Problem`. `search(checker)` must return the same `key`, or
        else a BackendError names the `subject`. If it raises TimeoutError, `notes` says so.
        """
        provers = [prover]
        self._provers.append(provers)
        if not self.crosscheck:
            return
        try:
            second_key = search(checker)
        except TimeoutError:
            self._late.append(checker)
            return
        if second_key != key:
            conflict = f"for {subject}, {prover} has {key}, but {checker} has {second_key}"
            raise _disagreement([conflict])
        provers.append(checker)

    def note_late(self, problem: Problem) -> None:
        """Records that the backends for a problem had too little time to confirm an answer."""
        self._late += [backend.name for backend in self.entrants(problem)]

    def call(self, function: Callable[[], T], share: float = 1.0) -> T:
        """Returns `function()`, which runs in a worker for `share` of the time that is left.

        This is for calls of a SAT solver, which only a worker can stop. Raises TimeoutError then.
        """
        return call_within(self._seconds(share), function)

    def call_kept(self, kept: Kept[S], build: Callable[[], S], function: Callable[[S], T]) -> T:
        """As `call`, but `function` takes an object that the worker keeps for the next call.

        A worker that does not have the object yet makes it with `build`.
        """
        return cast(T, value_within(self._seconds(1.0), kept.work(build, function)))

    def _race(self, problem: Problem, seconds: float) -> Race:
        """Runs a race or a cross-check, and returns it unless its result cannot be trusted."""
        on_progress = self.on_progress
        ended = race(
            problem,
            self.entrants(problem),
            seconds,
            wait=self.crosscheck,
            options=self.options,
            on_progress=(lambda state: on_progress(state.result)) if on_progress else None,
        )
        for run in ended.runs:
            if run.warning:
                log.warning("%s", run.warning)
        if ended.disagreements:
            raise _disagreement(ended.disagreements)
        if ended.faults and (self.crosscheck or len(ended.faults) == len(ended.runs)):
            raise BackendError("; ".join(ended.faults))
        self._faults += ended.faults
        return ended

    def _seconds(self, share: float) -> float:
        """Returns that share of the time that is left. A limit must be above 0."""
        return max((self.deadline - time.monotonic()) * share, 1e-3)


def is_unchecked(notes: Iterable[str]) -> bool:
    """Returns whether an answer's notes say that time cut its cross-check short."""
    return any(note.startswith(_UNCHECKED) for note in notes)


def _disagreement(conflicts: Sequence[str]) -> BackendError:
    """Returns the error for backends whose claims conflict."""
    return BackendError(f"the backends disagree: {'; '.join(conflicts)}")
