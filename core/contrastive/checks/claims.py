"""Checks all that a stored result says of a problem, as far as that takes no search."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from contrastive.checks.commentary import Commentary
from contrastive.checks.diagnosis import degeneracy, obstacle
from contrastive.checks.forced_costs import ForcedCosts
from contrastive.checks.verifier import Verifier, Violation
from contrastive.ir.problem import Problem
from contrastive.ir.result import BareResult, Status
from contrastive.logic.explanation import Explanation

_DERIVED_KEYS = (
    "kind",
    "objective",
    "size",
    "shared_size",
    "cost",
    "changed",
    "changes",
    "roles",
    "degenerate",
)
"""The keys that follow from the problem and the explanation."""
_UNCHECKED_KEYS = (
    "conflict",
    "conflict_is_smallest",
    "assignment",
    "example",
    "conditions",
    "score",
)
"""The keys that only a search, or the user's model, could confirm."""


@dataclass(frozen=True)
class Review:
    """The findings of `review` on a stored result."""

    result: BareResult
    """The result as it is recomputed from the problem and the explanation."""
    violation: Violation | None = None
    """Why the explanation is not valid, if it is not."""
    false_claims: tuple[str, ...] = ()
    """A sentence for each stored key that is wrong."""
    unchecked: tuple[str, ...] = ()
    """The keys whose claims are neither confirmed nor refuted."""


def review(problem: Problem, stored: Mapping[str, Any], explanation: Explanation | None) -> Review:
    """Returns what is true, false and unchecked in a stored result.

    `stored` is the result in its JSON form, and `explanation` the one that it holds, if any.
    """
    verifier = Verifier(problem)
    result = BareResult(problem, str(stored.get("backend")), degenerate=degeneracy(verifier))
    if explanation is None:
        if obstacle(verifier):
            result = replace(result, status=Status.UNSOLVABLE)
    elif violation := verifier.violation(explanation):
        return Review(replace(result, explanation=explanation), violation)
    else:
        result = replace(
            result,
            status=Status.FEASIBLE,
            explanation=explanation,
            forced_cost=ForcedCosts(verifier).unstated(explanation),
            **Commentary(verifier).on(explanation)._asdict(),
        )
    unchecked = [key for key in _UNCHECKED_KEYS if stored.get(key) is not None]
    if "example" in stored:  # A model's answer lists the columns that change, and not literals.
        stored = {key: value for key, value in stored.items() if key not in ("changed", "changes")}
    if stored.get("status") in (Status.OPTIMAL, Status.UNSOLVABLE) and not result.proved:
        unchecked.insert(0, "status")
    elif stored.get("lower_bound"):
        unchecked.insert(0, "lower_bound")
    return Review(result, None, tuple(_false_claims(stored, result)), tuple(unchecked))


def _false_claims(stored: Mapping[str, Any], result: BareResult) -> Iterator[str]:
    """Yields a sentence for each key of `stored` that the true `result` contradicts."""
    actual = result.to_dict()
    status = stored.get("status")
    if stored.get("problem_hash") not in (None, actual["problem_hash"]):
        yield "problem_hash is that of another problem"
    for key in _DERIVED_KEYS:
        if stored.get(key) is not None and _unordered(stored, key) != _unordered(actual, key):
            yield f"{key} is {actual.get(key)!r:.200}, not {stored[key]!r:.200}"
    if not result.key:
        return
    if status not in (None, Status.OPTIMAL, Status.FEASIBLE):
        yield f"status is {status!r}, but there is a valid explanation"
    bound = stored.get("lower_bound")
    reached = result.problem.criteria.shown(result.key[0])
    if bound is not None and not (isinstance(bound, int | float) and bound <= reached):
        yield f"lower_bound is {bound!r}, but the answer itself has {reached}"
    elif status == Status.OPTIMAL and bound not in (None, reached):
        yield f"status is optimal, but lower_bound is {bound}, below the answer's {reached}"


def _unordered(fields: Mapping[str, Any], key: str) -> object:
    """Returns the value of a key in a form that ignores the order of clauses and literals."""
    value = fields.get(key)
    if key == "changed" and isinstance(value, list):
        return sorted(map(str, value))
    if key == "roles" and isinstance(value, dict):
        return {part: _paired(fields.get(part) or (), roles) for part, roles in value.items()}
    return value


def _paired(clauses: Sequence[Any], roles: object) -> object:
    """Returns each clause with its role, sorted, or None if there is not one role for each."""
    if not isinstance(roles, list) or len(roles) != len(clauses):
        return None
    return sorted(zip(map(sorted, clauses), map(str, roles), strict=True))
