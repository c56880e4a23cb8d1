"""Runs several backends on one problem, each in its own process."""

from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from typing import Any

from contrastive.errors import InputError
from contrastive.extension.backend import Backend, why_unfit
from contrastive.extension.registry import installed
from contrastive.ir.problem import Problem
from contrastive.ir.result import Status
from contrastive.result import Result
from contrastive.runtime.disagreement import disagreements
from contrastive.runtime.runs import DEFAULT_TIME_LIMIT, Run, advance
from contrastive.runtime.solve import Interrupted, Options, job_for

Entrants = Sequence[str | Backend]


@dataclass(frozen=True)
class Race:
    """The state of a race: a run for each backend, and what they show together."""

    runs: Sequence[Run]

    @property
    def disagreements(self) -> list[str]:
        """A sentence for each claim that another backend's answer refutes."""
        return disagreements(self.runs)

    @property
    def faults(self) -> list[str]:
        """A sentence for each backend that failed."""
        return [run.fault for run in self.runs if run.fault]

    @property
    def result(self) -> Result:
        """The first proof or, failing that, the best explanation with the best lower bound.

        When backends disagree, nothing counts as proved.
        """
        trusted = [] if self.disagreements else [run.result for run in self.runs if not run.fault]
        if proved := [result for result in trusted if result.proved]:
            proved.sort(key=lambda result: result.seconds)
            provers = (name for result in proved for name in result.proved_by or [result.backend])
            return replace(proved[0], proved_by=tuple(dict.fromkeys(provers)))
        best = min(
            (run.result for run in self.runs), key=lambda result: (not result.key, result.key)
        )
        return replace(
            best,
            status=Status.FEASIBLE if best.explanation else Status.UNKNOWN,
            lower_bound=max((result.lower_bound or 0 for result in trusted), default=0),
            proved_by=(),
            cause=None,
            assignment=None,
        )

    def __repr__(self) -> str:
        runs = ", ".join(f"{run.name} {run.result.status}" for run in self.runs)
        remark = ", in disagreement" if self.disagreements else ""
        return f"<Race{remark}: {runs}>"

    def to_dict(self) -> dict[str, Any]:
        """Returns the JSON of the best result, with the runs and their disagreements."""
        runs = [run.to_dict() for run in self.runs]
        return {**self.result.to_dict(), "runs": runs, "disagreements": self.disagreements}


def race(
    problem: Problem,
    backends: Entrants | None = None,
    time_limit: float | None = DEFAULT_TIME_LIMIT,
    *,
    wait: bool = False,
    options: Options | None = None,
    on_progress: Callable[[Race], None] | None = None,
) -> Race:
    """Races the given backends, or all that can take the problem, and returns how they ended.

    The first proof stops the others, unless `wait` is set. A backend that fails is recorded in
    `Race.faults`, and the others go on.
    """
    entrants = capable(problem, backends)
    if not entrants:
        first = backends[0] if backends else "auto"
        installed().choose(first, problem)  # Raises, with the reasons.
    check_option_names(options)
    state = Race([Run.of(job_for(problem, backend, options)) for backend in entrants])
    report = on_progress or (lambda _: None)
    try:
        report(state)
        with closing(advance(state.runs, time_limit, isolate=True)) as changes:
            for run in changes:
                report(state)
                if run.result.proved and not wait:
                    break
    except KeyboardInterrupt:
        raise Interrupted(state.result) from None
    return state


def check_option_names(options: Options | None) -> None:
    """Raises InputError for an option that does not say which of several backends it is for."""
    for key in options or {}:
        if "." not in key:
            raise InputError(f"with several backends, write the option as BACKEND.{key}")


def capable(problem: Problem, backends: Entrants | None) -> list[Backend]:
    """Returns those of the backends, or else of all installed ones, that can take the problem."""
    named = map(installed().backend, dict.fromkeys(backends or installed().ranked_names()))
    return [backend for backend in named if why_unfit(backend, problem) is None]
