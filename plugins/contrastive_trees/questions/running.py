"""Runs a problem on the backends that a request names: one, a race, or a cross-check."""

import logging
import time
from collections.abc import Callable, Sequence
from itertools import islice
from typing import NamedTuple

from contrastive import (
    Backend,
    BackendError,
    InputError,
    Kind,
    Problem,
    Race,
    Result,
    installed,
    race,
    solve,
    solve_all,
    why_unfit,
)
from contrastive_trees.questions.request import Request

_UNCHECKED = "the cross-check is not complete: "


class Solved(NamedTuple):
    result: Result
    notes: Sequence[str] = ()
    delay: float = 0.0
    """The seconds that workers took to start, which no time limit counts."""
    further: Sequence[Result] = ()
    """More optima. If time cut their list short, the last has no explanation."""


def unchecked(late: Sequence[str]) -> str:
    return f"{_UNCHECKED}{' and '.join(late)} ran out of time"


def is_unchecked(notes: Sequence[str]) -> bool:
    return any(note.startswith(_UNCHECKED) for note in notes)


def candidates(request: Request) -> list[Backend]:
    registry = installed()
    return list(map(registry.backend, request.named_backends or registry.ranked_names()))


def can_run(request: Request, problem: Problem) -> bool:
    needed = len(request.named_backends) or 1 + request.crosscheck
    fitting = (each for each in candidates(request) if why_unfit(each, problem) is None)
    return len(list(islice(fitting, needed))) == needed


def entrants(request: Request, problem: Problem) -> list[Backend]:
    """Those that will run. None that the user has named is left out in silence."""
    if request.named_backends or not request.crosscheck:
        return [installed().choose(each, problem) for each in request.named_backends or ["auto"]]
    causes = {each.name: why_unfit(each, problem) for each in candidates(request)}
    if len(fitting := [name for name, cause in causes.items() if cause is None]) < 2:
        unfit = "; ".join(f"{name!r} {cause}" for name, cause in causes.items() if cause)
        raise InputError(f"a cross-check needs two backends that take the question, but {unfit}")
    return list(map(installed().backend, fitting))


def check(request: Request, problem: Problem) -> None:
    """Raise for a backend or an option that does not fit, and start nothing."""
    backends = entrants(request, problem)
    for key in (key for key in request.options or () if backends[1:] and "." not in key):
        raise InputError(f"with several backends, write the option as BACKEND.{key}")
    for backend in backends:
        solve_all(problem, backend, limit=1, options=request.options)


def run(
    request: Request, problem: Problem, seconds: float, on_progress: Callable[[Result], None] | None
) -> Solved:
    (first, *others), started = request.named_backends or ["auto"], time.monotonic()
    if problem.kind is Kind.SEPARATOR and request.alternatives:
        return _listed(request, problem, seconds, on_progress)
    if not others and not request.crosscheck:
        result = solve(problem, first, seconds, options=request.options, on_progress=on_progress)
        return Solved(result, delay=time.monotonic() - started - result.seconds)
    follow = (lambda state: on_progress(state.result)) if on_progress else None
    ended = race(
        problem,
        entrants(request, problem),
        seconds,
        wait=request.crosscheck,
        options=request.options,
        on_progress=follow,
    )
    delay = time.monotonic() - started - max(each.result.seconds for each in ended.runs)
    return Solved(ended.result, _remarks(ended, request.crosscheck), delay)


def _listed(
    request: Request, problem: Problem, seconds: float, on_progress: Callable[[Result], None] | None
) -> Solved:
    backend, started = (request.named_backends or ["auto"])[0], time.monotonic()
    optima = solve_all(
        problem, backend, seconds, limit=request.alternatives, options=request.options,
        on_progress=on_progress,
    )  # fmt: skip
    first, *further = optima
    delay = time.monotonic() - started - (further or [first])[-1].seconds
    if first.proved and not optima.complete:
        further.append(Result(problem, first.backend, lower_bound=first.lower_bound))
        delay = 0
    return Solved(first, delay=delay, further=further)


def _remarks(ended: Race, is_crosscheck: bool) -> list[str]:
    for warning in filter(None, (each.warning for each in ended.runs)):
        logging.getLogger("contrastive").warning("%s", warning)
    if ended.disagreements:
        raise BackendError(f"the backends disagree: {'; '.join(ended.disagreements)}")
    if len(ended.faults) >= (1 if is_crosscheck else len(ended.runs)):
        raise BackendError("; ".join(ended.faults))
    late = [repr(each.name) for each in ended.runs if not each.result.proved]
    if is_crosscheck and len(ended.runs) - len(late) < 2:
        return [unchecked(late)]
    return ended.faults
