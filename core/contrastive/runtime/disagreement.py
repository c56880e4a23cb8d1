"""Finds where backends contradict each other, or the `[expect]` table of a problem file."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import permutations, takewhile

from contrastive.ir.costs import in_ten_thousandths
from contrastive.ir.objective import Criterion, Weights
from contrastive.ir.result import Status
from contrastive.result import Result
from contrastive.runtime.runs import Run

Expected = Mapping[str, float | str]
_STATED_BY = {
    Criterion.SIZE: {"size"},
    Criterion.SIDES: {"size", "shared_size"},
    Criterion.UNSHARED: {"size", "shared_size"},
    Criterion.COST: {"cost"},
}
"""The keys that `[expect]` must have to fix the value of each criterion."""


def disagreements(runs: Sequence[Run], expect: Expected | None = None) -> list[str]:
    """Returns a sentence for each claim of a run that another run, or `expect`, contradicts.

    A verified explanation counts whoever found it. The claims of a failed run do not.
    """
    refutations = (
        _refuted(claimant.result, witness.result)
        for claimant, witness in permutations(runs, 2)
        if not claimant.fault
    )
    sentences = [sentence for sentence in refutations if sentence]
    for run in runs:
        if expect and not run.fault:
            sentences += _unexpected(run.result, expect)
    return sentences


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
