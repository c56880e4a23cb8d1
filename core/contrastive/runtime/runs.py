"""Runs jobs side by side under one time limit, and keeps track of what each has shown.

A job is one backend with one problem. It runs in a worker process, unless the backend is
*punctual*, which means that it obeys the deadline itself. `call_within` runs any other function in
a worker, and `limited_reading` passes a command's time limit on to the readers of its files.
"""

import time
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import partial
from typing import TypeVar, cast

from contrastive.checks.referee import Job, Update, referee
from contrastive.errors import BackendError, InputError, reportable
from contrastive.extension.backend import Backend
from contrastive.logic.formula import Opaque
from contrastive.result import Result
from contrastive.runtime.serving import Work
from contrastive.runtime.worker import Worker, listen

DEFAULT_TIME_LIMIT = 60.0
"""The seconds that a question may take, unless the user says otherwise."""
_LEAST_READING_SECONDS = 1.0
"""Even under a shorter limit a small file is read, so that the command gives its usual answer."""
_reading_seconds = ContextVar[float | None]("reading_seconds", default=None)
T = TypeVar("T")


class State(StrEnum):
    """Whether a run is still going, or how it ended. STOPPED means that its caller ended it."""

    RUNNING = "running"
    FINISHED = "finished"
    TIMED_OUT = "timed out"
    STOPPED = "stopped"
    FAILED = "failed"


@dataclass
class Run:
    """One backend at work on one problem, with the best result that it has so far."""

    job: Job
    result: Result
    state: State = State.RUNNING
    fault: str | None = None
    """Why the run failed, with the backend's name."""
    printed: str = ""
    """The start of what the backend wrote to standard output."""
    peak_bytes: int = 0
    """The most memory that its worker used."""

    @classmethod
    def of(cls, job: Job) -> "Run":
        """Returns a run of the job that has no result yet."""
        return cls(job, Result(job.problem, job.backend.name, solver_version=job.backend.version()))

    @property
    def name(self) -> str:
        """The backend's name."""
        return self.job.backend.name

    def __repr__(self) -> str:
        return f"<Run, {self.state}: {self.result!r}>"

    def to_dict(self) -> dict[str, object]:
        """Returns the run's entry in the JSON of a race or a cross-check."""
        result = self.result.to_dict()
        keys = ("backend", "status", "size", "shared_size", "cost", "lower_bound", "seconds")
        remarks = {"state": str(self.state), "fault": self.fault, "warning": self.warning}
        return {**{key: result[key] for key in keys}, **remarks}

    @property
    def warning(self) -> str | None:
        """The warning for a backend that printed to standard output, or None."""
        if not self.printed:
            return None
        return f"backend {self.name!r} printed to standard output: {self.printed[:200]}"


def deadline_after(time_limit: float | None) -> float:
    """Returns the `time.monotonic` at which a limit in seconds ends. None is no limit."""
    if time_limit is None:
        return float("inf")
    if not isinstance(time_limit, int | float) or not time_limit > 0:
        raise InputError(f"the time limit must be a number of seconds above 0, not {time_limit!r}")
    return time.monotonic() + time_limit


def advance(
    runs: Sequence[Run], time_limit: float | None, isolate: bool = False, fresh: bool = False
) -> Generator[Run, None, None]:
    """Carries out the runs, and yields one each time it changes. Closing it stops the runs.

    `isolate` gives even a punctual backend a worker, and `fresh` one that has done nothing else.
    """
    started, deadline = time.monotonic(), deadline_after(time_limit)
    workers: dict[Worker, Run] = {}
    unfinished = State.STOPPED  # What becomes of a run that is still going at the end.
    try:
        first = runs[0].job
        if len(runs) == 1 and not isolate and first.problem.kind in first.backend.punctual:
            for update in _messages(first, deadline):
                yield _apply(runs[0], update, started)
            return
        for run in runs:
            workers[Worker(_work_of(run.job), deadline, fresh)] = run
        for worker, message in listen(workers):
            run = workers[worker]
            if run.state is State.RUNNING:
                if _apply(run, message, started + worker.delay).state is State.FAILED:
                    worker.close()
                yield run
        unfinished = State.TIMED_OUT
    finally:
        for worker, run in workers.items():
            if run.state is State.RUNNING:
                _apply(run, unfinished, started + worker.delay)
        with ExitStack() as stack:  # A second Ctrl-C leaves none of them running.
            for worker, run in workers.items():
                stack.callback(_close, worker, run)
        for run in runs:
            if run.state is State.RUNNING:
                _apply(run, unfinished, started)


@contextmanager
def limited_reading(time_limit: float) -> Iterator[None]:
    """Makes `reading_time_limit` give this limit within the block."""
    token = _reading_seconds.set(max(time_limit, _LEAST_READING_SECONDS))
    try:
        yield
    finally:
        _reading_seconds.reset(token)


def reading_time_limit() -> float | None:
    """Returns the seconds that the running command gives a reader for one file, or else None."""
    return _reading_seconds.get()


def call_within(time_limit: float | None, function: Callable[[], T]) -> T:
    """Returns `function()`, called in a worker. Raises TimeoutError if it has to be stopped."""
    return cast(T, value_within(time_limit, Work(partial(_yield_value, function))))


def value_within(time_limit: float | None, work: Work) -> object:
    """Returns the one message of some work. Raises TimeoutError if it has to be stopped."""
    with closing(Worker(work, deadline_after(time_limit))) as worker:
        for _, message in listen([worker]):
            if isinstance(message, InputError):
                raise message
            if isinstance(message, BackendError):
                raise BackendError(f"the check {message}")
            worker.close(is_ending=True)
            return message
    raise TimeoutError


def _yield_value(function: Callable[[], T], _deadline: float) -> Iterator[T]:
    """Yields the function's value as the only message of a piece of work."""
    yield function()


def _work_of(job: Job) -> Work:
    """Returns the job as work for a worker."""
    opaque = [
        formula for formula in (job.problem.fact, job.problem.foil) if isinstance(formula, Opaque)
    ]
    prepare = partial(_load_solver, job.backend, opaque)
    return Work(partial(_messages, job), prepare, type(job.backend).__module__)


def _load_solver(backend: Backend, opaque: list[Opaque]) -> None:
    """Imports the solver, and what any models in the problem need, before the clock starts."""
    backend.version()
    for formula in opaque:
        formula.prepare()


def _close(worker: Worker, run: Run) -> None:
    """Closes the worker of a run, and copies its output and peak memory to the run."""
    worker.close(is_ending=run.state is State.FINISHED)
    run.printed = worker.printed.decode(errors="replace").strip()
    run.peak_bytes = worker.peak_bytes


def _messages(job: Job, deadline: float) -> Iterator[Update | State | InputError | BackendError]:
    """Runs a job in this process. Yields the updates of its result, and then how it ended."""
    last: State | InputError | BackendError = State.FINISHED
    try:
        yield from referee(job, deadline)
    except TimeoutError:
        last = State.TIMED_OUT
    except (Exception, SystemExit) as error:
        last = reportable(error)
    yield last  # Only here has an error let go of the memory that it held.


def _apply(run: Run, message: object, started: float) -> Run:
    """Updates a run with one of `_messages`, and returns it. An InputError is raised."""
    if isinstance(message, InputError):
        raise message
    if isinstance(message, BackendError):
        run.state = State.FAILED
        run.fault = f"backend {run.name!r} {message}"
    elif isinstance(message, State):
        # A proof that arrived is not undone by a stop that came just after it.
        is_done = run.result.proved and not run.job.all_optima
        run.state = State.FINISHED if is_done else message
    update = message if isinstance(message, dict) else {}
    run.result = replace(run.result, seconds=time.monotonic() - started, **update)
    return run
