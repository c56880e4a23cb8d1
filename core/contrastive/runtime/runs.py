"""Runs jobs side by side under one time limit, and keeps track of what each has shown."""

import signal
import time
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import partial
from typing import TypeVar, cast

from contrastive.checks.referee import Job, Update, referee
from contrastive.errors import BackendError, InputError, described, is_out_of_memory
from contrastive.ir.result import Result
from contrastive.runtime.worker import Worker, listen

DEFAULT_TIME_LIMIT = 60.0
T = TypeVar("T")


class State(StrEnum):
    RUNNING = "running"
    FINISHED = "finished"
    TIMED_OUT = "timed out"
    STOPPED = "stopped"
    FAILED = "failed"


@dataclass
class Run:
    """One backend at work on one problem."""

    job: Job
    result: Result
    state: State = State.RUNNING
    fault: str | None = None
    printed: str = ""
    peak_bytes: int = 0

    @classmethod
    def of(cls, job: Job) -> "Run":
        return cls(job, Result(job.problem, job.backend.name))

    @property
    def name(self) -> str:
        return self.job.backend.name

    def to_dict(self) -> dict[str, object]:
        result = self.result.to_dict()
        keys = ("backend", "status", "size", "shared_size", "cost", "lower_bound", "seconds")
        remarks = {"state": str(self.state), "fault": self.fault, "warning": self.warning}
        return {**{key: result[key] for key in keys}, **remarks}

    @property
    def warning(self) -> str | None:
        if not self.printed:
            return None
        return f"backend {self.name!r} printed to standard output: {self.printed[:200]}"


def deadline_after(time_limit: float | None) -> float:
    if time_limit is None:
        return float("inf")
    if not isinstance(time_limit, int | float) or not time_limit > 0:
        raise InputError(f"the time limit must be a number of seconds above 0, not {time_limit!r}")
    return time.monotonic() + time_limit


def advance(
    runs: Sequence[Run], time_limit: float | None, isolate: bool = False
) -> Generator[Run, None, None]:
    """Yield a run each time it changes. Closing the generator stops those still running."""
    started, deadline = time.monotonic(), deadline_after(time_limit)
    workers: dict[Worker, Run] = {}
    unfinished = State.STOPPED
    try:
        first = runs[0].job
        if len(runs) == 1 and not isolate and first.problem.kind in first.backend.punctual:
            yield from (_apply(runs[0], each, started) for each in _messages(first, deadline))
            return
        for run in runs:
            workers[Worker(partial(_messages, run.job, deadline), deadline)] = run
        for worker, message in listen(workers, deadline):
            if message is None:
                message = _death(worker)
            if _apply(workers[worker], message, started).state is not State.RUNNING:
                worker.close()
            yield workers[worker]
        unfinished = State.TIMED_OUT
    finally:
        for worker, run in workers.items():
            worker.close()
            run.printed = worker.printed.decode(errors="replace").strip()
            run.peak_bytes = worker.peak_bytes
        for run in runs:
            if run.state is State.RUNNING:
                _apply(run, unfinished, started)


def call_within(time_limit: float | None, function: Callable[[], T]) -> T:
    """Call `function` in a worker, where it can be stopped. TimeoutError if it has to be."""

    def outcome() -> Iterator[tuple[T] | InputError | BackendError]:
        message: tuple[T] | InputError | BackendError
        try:
            message = (function(),)
        except Exception as error:
            message = _sendable(error)
        yield message

    deadline = deadline_after(time_limit)
    with closing(Worker(outcome, deadline)) as worker:
        for _, message in listen([worker], deadline):
            if isinstance(message, tuple):
                return cast(T, message[0])
            fault = message or _death(worker)
            if isinstance(fault, InputError):
                raise fault
            if isinstance(fault, BackendError):
                raise BackendError(f"the check {fault}")
    raise TimeoutError


def _messages(job: Job, deadline: float) -> Iterator[Update | State | InputError | BackendError]:
    last: State | InputError | BackendError = State.FINISHED
    try:
        yield from referee(job, deadline)
    except TimeoutError:
        last = State.TIMED_OUT
    except (Exception, SystemExit) as error:
        last = _sendable(error)
    yield last  # Only here has an error let go of the memory that it held.


def _sendable(error: BaseException) -> InputError | BackendError:
    if is_out_of_memory(error):
        return BackendError("ran out of memory")
    if isinstance(error, InputError):
        return InputError(str(error))
    own = isinstance(error, BackendError)
    return BackendError(str(error) if own else f"raised {described(error)}")


def _death(worker: Worker) -> State | BackendError:
    code = worker.exit_code or 0
    if code == -signal.SIGALRM:
        return State.TIMED_OUT
    cause = signal.strsignal(-code) if code < 0 else f"exit code {code}"
    # C solvers abort or follow a null pointer when they get no memory, and the kernel kills.
    return BackendError(f"crashed ({cause})" + ("; it may have run out of memory" if code else ""))


def _apply(run: Run, message: object, started: float) -> Run:
    if isinstance(message, InputError):
        raise message
    if isinstance(message, BackendError):
        run.state, run.fault = State.FAILED, f"backend {run.name!r} {message}"
    elif isinstance(message, State):
        # A proof that arrived is not undone by a stop that came just after it.
        done = run.result.proved and not run.job.all_optima
        run.state = State.FINISHED if done else message
    update = message if isinstance(message, dict) else {}
    run.result = replace(run.result, seconds=time.monotonic() - started, **update)
    return run
