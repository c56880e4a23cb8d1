"""Runs several backends on one problem, each in its own process, and compares their claims.

A *backend* is a solver that searches for the smallest explanation. A *run* is one backend's work on
the problem, with its best result so far.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from itertools import permutations, takewhile
from typing import Any

from contrastive.errors import InputError
from contrastive.extension.backend import Backend, why_unfit
from contrastive.extension.registry import installed
from contrastive.ir.costs import in_ten_thousandths
from contrastive.ir.objective import Criterion, Weights
from contrastive.ir.problem import Problem
from contrastive.ir.result import Status
from contrastive.result import Result
from contrastive.runtime.runs import DEFAULT_TIME_LIMIT, Run, advance
from contrastive.runtime.solve import Interrupted, Options, job_for

Expected = Mapping[str, float | str]
"""The table `[expect]` of a problem file: the status, sizes or cost that the answer should have."""
_STATED_BY = {
    Criterion.SIZE: {"size"},
    Criterion.SIDES: {"size", "shared_size"},
    Criterion.UNSHARED: {"size", "shared_size"},
    Criterion.COST: {"cost"},
}
"""The keys that `[expect]` must have to fix the value of each criterion."""
Entrants = Sequence[str | Backend]
"""Backends, or their names."""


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
    if not entrants:  # Then this raises InputError, with the reasons.
        installed().choose(backends[0] if backends else "auto", problem)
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


def disagreements(runs: Sequence[Run], expect: Expected | None = None) -> list[str]:
    """Returns a sentence for each claim of a run that another run, or `expect`, contradicts.

    A verified explanation counts whoever found it. The claims of a failed run do not.
    """
    refutations = [
        _refuted(claimant.result, witness.result)
        for claimant, witness in permutations(runs, 2)
        if not claimant.fault
    ]
    for run in runs:
        if expect and not run.fault:
            refutations += _unexpected(run.result, expect)
    return [sentence for sentence in refutations if sentence]


def _refuted(claim: Result, witness: Result) -> str | None:
    """Returns a sentence if the explanation of `witness` refutes `claim`, and else None."""
    if witness.explanation is None:
        return None
    if claim.status is Status.UNSOLVABLE:
        claimed = "calls the problem unsolvable"
    elif claim.proved and witness.key < claim.key:
        claimed = f"calls {claim.measures} optimal"
    elif (claim.lower_bound or 0) > witness.problem.criteria.shown(witness.key[0]):
        claimed = f"claims a lower bound of {claim.lower_bound}"
    else:
        return None
    return (
        f"{claim.backend} {claimed}, but {witness.backend} has a valid answer of {witness.measures}"
    )


def _unexpected(result: Result, expect: Expected) -> Iterator[str]:
    """Yields a sentence for each way in which a result contradicts `[expect]`."""
    actual = result.to_dict()
    criteria = result.problem.criteria
    if result.proved:
        # Where the cost is no criterion, equally good answers differ in it.
        free = () if Criterion.COST in criteria.order else ("cost",)
        keys = [key for key in expect if actual[key] != expect[key] and key not in free]
    else:
        keys = ["status"] if result.explanation and expect.get("status") == "unsolvable" else []
        best = _leading_criteria(result, expect)
        if best and (result.lower_bound or 0) > criteria.shown(best[0]):
            yield f"{result.backend} claims a lower bound of {result.lower_bound}, above [expect]"
        if result.explanation and result.key < best:
            yield f"{result.backend} has a valid answer of {result.measures}, beating [expect]"
    for key in keys:
        yield f"{result.backend} gives {key} {actual[key]}, but [expect] says {expect[key]}"


def _leading_criteria(result: Result, expect: Expected) -> Weights:
    """Returns the optimum's sort key, as far as `[expect]` states it."""
    criteria = result.problem.criteria
    stated = list(
        takewhile(lambda criterion: _STATED_BY[criterion] <= expect.keys(), criteria.order)
    )
    size, shared_size = (int(expect.get(key, 0)) for key in ("size", "shared_size"))
    cost = in_ten_thousandths(expect.get("cost", 0))
    return criteria.of_totals(size, shared_size, cost)[: len(stated)]
