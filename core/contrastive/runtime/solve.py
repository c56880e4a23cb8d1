"""The Python API for one backend: the optimum, or the distinct optima one by one.

A *backend* is a solver that searches for the smallest explanation.
"""

import logging
from collections.abc import Callable, Generator, Iterator, Mapping
from contextlib import closing
from typing import Any

from contrastive.checks.referee import Job
from contrastive.errors import BackendError, InputError
from contrastive.extension.backend import Backend, option_values
from contrastive.extension.registry import installed
from contrastive.ir.problem import Problem
from contrastive.ir.result import Status
from contrastive.result import Result
from contrastive.runtime.runs import DEFAULT_TIME_LIMIT, Run, State, advance

Options = Mapping[str, Any]
"""The values of backends' options, by "name" or by "backend.name"."""
log = logging.getLogger("contrastive")


class Interrupted(KeyboardInterrupt):
    """Ctrl-C during a search. `result` is the best that was known."""

    def __init__(self, result: Result) -> None:
        super().__init__()
        self.result = result


def solve(
    problem: Problem,
    backend: str | Backend = "auto",
    time_limit: float | None = DEFAULT_TIME_LIMIT,
    *,
    options: Options | None = None,
    on_progress: Callable[[Result], None] | None = None,
) -> Result:
    """Returns the best explanation that the backend finds within `time_limit` seconds, verified.

    `on_progress` gets each better result. Raises BackendError if the backend fails, and Interrupted
    on Ctrl-C.
    """
    run = Run.of(job_for(problem, backend, options))
    for _ in _results(run, time_limit, on_progress):
        pass
    return run.result


class Optima:
    """The distinct optimal explanations, as they are found. `solve_all` makes one."""

    def __init__(self, run: Run, results: Generator[Result, None, None], limit: int | None) -> None:
        self._run, self._results, self._limit = run, results, limit
        self.complete = False
        """Whether the list ended with the last optimum or at `limit`, and not by a time-out."""

    def __repr__(self) -> str:
        state = "complete" if self.complete else "not complete"
        return f"<Optima of {self._run.name}, {state}; iterate for the results>"

    def __iter__(self) -> Iterator[Result]:
        count, last = 0, None
        with closing(self._results):
            for result in self._results:
                if result.status is Status.OPTIMAL and result.explanation is not last:
                    count += 1
                    last = result.explanation
                    self.complete = count == self._limit
                    yield result
                    if self.complete:
                        return
        self.complete = self._run.state is State.FINISHED and self._run.result.proved
        if not count:
            yield self._run.result


def solve_all(
    problem: Problem,
    backend: str | Backend = "auto",
    time_limit: float | None = DEFAULT_TIME_LIMIT,
    *,
    limit: int | None = None,
    options: Options | None = None,
    on_progress: Callable[[Result], None] | None = None,
) -> Optima:
    """Returns up to `limit` distinct optima, lazily. With none proved, one result says why."""
    if limit is not None and limit < 1:
        raise InputError(f"the limit must be at least 1, not {limit}")
    run = Run.of(job_for(problem, backend, options, all_optima=limit != 1))
    return Optima(run, _results(run, time_limit, on_progress), limit)


def job_for(
    problem: Problem, wanted: str | Backend, options: Options | None, all_optima: bool = False
) -> Job:
    """Returns the job for a problem, with its backend chosen and its options checked.

    An option's key is "name" for the chosen backend, or "backend.name" for any.
    """
    backend = installed().choose(wanted, problem, all_optima)
    chosen_options: dict[str, Any] = {}
    for key, value in (options or {}).items():
        owner, _, name = key.rpartition(".")
        if owner in ("", backend.name):
            if name in chosen_options and chosen_options[name] != value:
                both = f"both {chosen_options[name]!r} and {value!r}"
                raise InputError(f"the option {backend.name}.{name} is given {both}")
            chosen_options[name] = value
        else:
            option_values(installed().backend(owner), {name: value})
    return Job(problem, backend, option_values(backend, chosen_options), all_optima)


def _results(
    run: Run, time_limit: float | None, on_progress: Callable[[Result], None] | None
) -> Generator[Result, None, None]:
    """Carries out a run, and yields its result after each change. A fault is a BackendError."""
    try:
        with closing(advance([run], time_limit)) as changes:
            for _ in changes:
                if on_progress:
                    on_progress(run.result)
                yield run.result
    except KeyboardInterrupt:
        raise Interrupted(run.result) from None
    finally:
        if run.warning:
            log.warning("%s", run.warning)
    if run.fault:
        raise BackendError(run.fault)
