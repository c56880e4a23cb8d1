"""`contrastive verify`."""

import time
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Any

import click

from contrastive import prose
from contrastive.checks.claims import Review, review
from contrastive.cli import common
from contrastive.cli.common import Exit
from contrastive.errors import BackendError, InputError
from contrastive.formats.problem_files import load_answer
from contrastive.ir.problem import Problem
from contrastive.ir.result import BareResult, Status
from contrastive.logic.explanation import PARTS, Explanation
from contrastive.runtime.race import capable
from contrastive.runtime.runs import call_within
from contrastive.runtime.solve import solve
from contrastive.textfiles import printable

_OF_THE_SEARCH = ("status", "lower_bound")


@click.command()
@common.problem_argument
@click.argument("answer", type=common.PATH)
@click.option("--optimal", is_flag=True, help="Prove the optimum again, with another backend.")
@common.time_limit_option
@common.json_option
def verify(problem: Problem, answer: Path, optimal: bool, time_limit: float, as_json: bool) -> int:
    """Check that ANSWER (JSON) is a valid explanation for FILE, and all else that it claims.

    Only --optimal checks that it is the best, or that there is none.
    """
    stored, started = load_answer(answer), time.monotonic()
    try:
        is_absent = stored.get("status") == Status.UNSOLVABLE and not any(map(stored.get, PARTS))
        explanation = None if is_absent else Explanation.from_dict(stored)
    except InputError as error:
        raise InputError(f"{answer}: {error}") from None
    try:
        found = call_within(time_limit, partial(review, problem, stored, explanation))
    except TimeoutError:
        common.warn("The time ran out before the check was done.")
        return Exit.TIME_RAN_OUT
    proof = None
    if optimal and not found.violation:
        proof = _solved_again(found.result, max(time_limit - (time.monotonic() - started), 1e-3))
        found = _held_against(found, proof)
    if as_json:
        common.print_json(_as_json(found, proof))
    else:
        print(printable("\n".join(_in_words(found, proof))))
    if found.violation or found.false_claims:
        return Exit.FAILED
    return Exit.TIME_RAN_OUT if proof and not proof.proved else Exit.OK


def _solved_again(own: BareResult, seconds: float) -> BareResult:
    others = [each for each in capable(own.problem, None) if each.name != own.backend]
    if not others:
        raise InputError(f"--optimal needs a backend beside {own.backend!r} that takes the problem")
    return solve(own.problem, others[0], seconds)


def _held_against(found: Review, proof: BareResult) -> Review:
    own, false_claims = found.result, found.false_claims
    if _is_optimal(own, proof) is False:
        claim = "not optimal" if own.key else "solvable"
        false_claims += (f"it is {claim}: {proof.backend} has a valid answer of {proof.measures}",)
    elif not proof.proved:
        return found
    elif proof.key != own.key:
        raise BackendError(f"backend {proof.backend!r} misses this answer, which is valid")
    unchecked = tuple(key for key in found.unchecked if key not in _OF_THE_SEARCH)
    return replace(found, false_claims=false_claims, unchecked=unchecked)


def _is_optimal(own: BareResult, proof: BareResult | None) -> bool | None:
    """None if that is not known."""
    if proof and proof.key and (not own.key or proof.key < own.key):
        return False
    return True if proof and proof.proved else None


def _as_json(found: Review, proof: BareResult | None) -> dict[str, Any]:
    own = found.result
    return {
        "valid": not found.violation and not found.false_claims,
        "size": own.size,
        "shared_size": own.shared_size,
        "cost": own.cost,
        **(asdict(found.violation) if found.violation else {}),
        "false_claims": list(found.false_claims),
        "unchecked": list(found.unchecked),
        "optimal": _is_optimal(own, proof),
        "proved_by": proof.backend if proof and _is_optimal(own, proof) else None,
        "notes": own.notes,
    }


def _in_words(found: Review, proof: BareResult | None) -> list[str]:
    own, lines = found.result, []
    if violation := found.violation:
        lines.append(f"Invalid: {violation.cause}.")
        if violation.assignment is not None:
            lines.append(prose.shown_by(violation.assignment))
    elif own.explanation:
        verdict = "The explanation is valid" if found.false_claims else "Valid"
        priced = "" if own.cost is None else f"; cost {own.cost}"
        lines.append(f"{verdict}: size {own.size}, of which {own.shared_size} shared{priced}.")
    else:
        lines.append("There is no explanation." if own.proved else "The answer has no explanation.")
    lines += (f"False claim: {each}." for each in found.false_claims)
    if proof and _is_optimal(own, proof):
        lines.append(f"{'Optimal' if own.key else 'Unsolvable'}: proved again by {proof.backend}.")
    if found.unchecked:
        first = found.unchecked[0]
        hint = f"; --optimal checks {first}" * (first in _OF_THE_SEARCH)
        ending = "; the time ran out" if proof and not proof.proved else hint
        lines.append(f"Not checked: {', '.join(found.unchecked)}{ending}.")
    return [*lines, *(f"Note: {note}." for note in own.notes)]
