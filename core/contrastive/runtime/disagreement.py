"""Where the claims of several backends, and `[expect]`, contradict each other."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import permutations

from contrastive.ir.result import Result, Status
from contrastive.runtime.runs import Run


def disagreements(runs: Sequence[Run], expect: Mapping[str, int | str] | None = None) -> list[str]:
    """A verified explanation counts whoever found it. The claims of a failed run do not."""
    found = [
        conflict
        for claimant, witness in permutations(runs, 2)
        if not claimant.fault and (conflict := _refuted(claimant.result, witness.result))
    ]
    for run in runs:
        if expect and not run.fault:
            found += _unexpected(run.result, expect)
    return found


def _refuted(claim: Result, witness: Result) -> str | None:
    if witness.explanation is None:
        return None
    if claim.status is Status.UNSOLVABLE:
        claimed = "calls the problem unsolvable"
    elif claim.proved and claim.explanation and witness.explanation.cost < claim.explanation.cost:
        claimed = f"calls {_sizes(claim)} optimal"
    elif (claim.lower_bound or 0) > witness.explanation.size:
        claimed = f"claims a lower bound of {claim.lower_bound}"
    else:
        return None
    return (
        f"{claim.backend} {claimed}, but {witness.backend} has a valid answer of {_sizes(witness)}"
    )


def _unexpected(result: Result, expect: Mapping[str, int | str]) -> Iterator[str]:
    found = result.to_dict()
    if result.proved:
        keys = [key for key in expect if found[key] != expect[key]]
    else:
        size = expect.get("size")
        keys = ["status"] if result.explanation and expect.get("status") == "unsolvable" else []
        if isinstance(size, int) and (result.lower_bound or 0) > size:
            yield f"{result.backend} claims a lower bound of {result.lower_bound}, above [expect]"
        best = (size, -int(expect.get("shared_size", size))) if isinstance(size, int) else (0, 0)
        if result.explanation and result.explanation.cost < best:
            yield f"{result.backend} has a valid answer of {_sizes(result)}, beating [expect]"
    for key in keys:
        yield f"{result.backend} gives {key} {found[key]}, but [expect] says {expect[key]}"


def _sizes(result: Result) -> str:
    return f"size {result.size} ({result.shared_size} shared)"
