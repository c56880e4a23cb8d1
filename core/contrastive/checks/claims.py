"""Checks all that a stored result says of a problem, as far as that takes no search."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

from contrastive.checks.commentary import Commentary
from contrastive.checks.diagnosis import degeneracy, obstacle
from contrastive.checks.forced_costs import ForcedCosts
from contrastive.checks.verifier import Verifier, Violation
from contrastive.ir.problem import Problem
from contrastive.ir.result import BareResult, Status
from contrastive.logic.explanation import Explanation

_FOLLOWING = ("kind", "objective", "size", "shared_size", "cost", "changed", "roles", "degenerate")
"""The keys that follow from the problem and the explanation."""
_NOT_REPEATED = ("conflict", "conflict_is_smallest", "assignment")
_OF_A_MODEL = ("example", "conditions", "score")


@dataclass(frozen=True)
class Review:
    """What holds of a stored result."""

    result: BareResult
    """What the problem and the explanation really give."""
    violation: Violation | None = None
    false_claims: tuple[str, ...] = ()
    unchecked: tuple[str, ...] = ()
    """The keys whose claims are neither confirmed nor refuted."""


def review(problem: Problem, stored: Mapping[str, Any], explanation: Explanation | None) -> Review:
    """`stored` is a result in its JSON form, with this explanation or with none."""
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
    unchecked = [key for key in (*_NOT_REPEATED, *_OF_A_MODEL) if stored.get(key) is not None]
    if "example" in stored:  # A model's answer lists the columns that change, and not literals.
        stored = {key: value for key, value in stored.items() if key != "changed"}
    if stored.get("status") in (Status.OPTIMAL, Status.UNSOLVABLE) and not result.proved:
        unchecked.insert(0, "status")
    elif stored.get("lower_bound"):
        unchecked.insert(0, "lower_bound")
    return Review(result, None, tuple(_false_claims(stored, result)), tuple(unchecked))


def _false_claims(stored: Mapping[str, Any], result: BareResult) -> Iterator[str]:
    true, status = result.to_dict(), stored.get("status")
    if stored.get("problem_hash") not in (None, true["problem_hash"]):
        yield "problem_hash is that of another problem"
    for key in (key for key in _FOLLOWING if stored.get(key) is not None):
        if _by_clause(stored, key) != _by_clause(true, key):
            yield f"{key} is {true.get(key)!r:.200}, not {stored[key]!r:.200}"
    if not result.key:
        return
    if status not in (None, Status.OPTIMAL, Status.FEASIBLE):
        yield f"status is {status!r}, but there is a valid explanation"
    bound, own = stored.get("lower_bound"), result.problem.criteria.shown(result.key[0])
    if bound is not None and not (isinstance(bound, int | float) and bound <= own):
        yield f"lower_bound is {bound!r}, but the answer itself has {own}"
    elif status == Status.OPTIMAL and bound not in (None, own):
        yield f"status is optimal, but lower_bound is {bound}, below the answer's {own}"


def _by_clause(fields: Mapping[str, Any], key: str) -> object:
    """The value of a key, whatever the order of the clauses and the literals."""
    value = fields.get(key)
    if key == "changed" and isinstance(value, list):
        return sorted(map(str, value))
    if key == "roles" and isinstance(value, dict):
        return {
            part: sorted(zip(map(sorted, fields.get(part) or ()), map(str, roles), strict=False))
            if isinstance(roles, list) and len(roles) == len(fields.get(part) or ())
            else None
            for part, roles in value.items()
        }
    return value
