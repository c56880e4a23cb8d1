"""The command `contrastive verify`, which checks a stored answer or a certificate."""

import time
from collections.abc import Callable
from dataclasses import asdict, replace
from functools import partial, wraps
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from contrastive import prose
from contrastive.checks.claims import Review, review
from contrastive.cli import common
from contrastive.cli.certificates import verify_certificate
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

_SEARCH_KEYS = ("status", "lower_bound")
"""The keys that only a second search can confirm."""
_CERTIFICATE_PARAMETERS = ("file", "rows", "time_limit", "as_json")
"""The parameters that go with a certificate. Any other is about a problem and its answer."""


def _or_certificate(command: Callable[..., int]) -> Callable[..., int]:
    """Lets the command take a certificate alone, in the place of a problem and its answer."""

    @wraps(command)
    def dispatch(file: Path | None, answer: Path | None, rows: Path | None, **params: Any) -> int:
        if file is None:
            raise InputError("give a certificate, or a problem and its answer; see --help")
        context = click.get_current_context()
        is_about_problem = any(
            context.get_parameter_source(name) is not ParameterSource.DEFAULT
            for name in context.params
            if name not in _CERTIFICATE_PARAMETERS
        )
        if not is_about_problem:
            return verify_certificate(file, rows, params["time_limit"], params["as_json"])
        if answer is None:
            file, answer = None, file  # The problem is then stated by options.
        if rows is not None:
            raise InputError(
                "--rows goes with a certificate, and with no option but --time-limit and --json"
            )
        return command(file=file, answer=answer, **params)

    return dispatch


@click.command()
@_or_certificate
@common.problem_argument
@click.argument("answer", type=common.PATH, required=False)
@click.option(
    "--rows",
    type=common.PATH,
    metavar="TABLE.csv",
    help="Print each row's score by the trees of a certificate.",
)
@click.option("--optimal", is_flag=True, help="Prove the optimum again, with another backend.")
@common.time_limit_option
@common.json_option
def verify(problem: Problem, answer: Path, optimal: bool, time_limit: float, as_json: bool) -> int:
    """Check that ANSWER (JSON) is a valid explanation for FILE, and all else that it claims.

    Only --optimal checks that it is the best, or that there is none. If FILE is a certificate, it
    needs no ANSWER, and each of its claims is checked.
    """
    stored = load_answer(answer)
    started = time.monotonic()
    try:
        is_absent = stored.get("status") == Status.UNSOLVABLE and not any(map(stored.get, PARTS))
        explanation = None if is_absent else Explanation.from_dict(stored)
    except InputError as error:
        raise InputError(f"{answer}: {error}") from None
    try:
        findings = call_within(time_limit, partial(review, problem, stored, explanation))
    except TimeoutError:
        common.warn("The time ran out before the check was done.")
        return Exit.TIME_RAN_OUT
    proof = None
    if optimal and not findings.violation:
        proof = _solved_again(findings.result, max(time_limit - (time.monotonic() - started), 1e-3))
        findings = _held_against(findings, proof)
    if as_json:
        common.print_json(_as_json(findings, proof))
    else:
        print(printable("\n".join(_in_words(findings, proof))))
    if findings.violation or findings.false_claims:
        return Exit.FAILED
    return Exit.TIME_RAN_OUT if proof and not proof.proved else Exit.OK


def _solved_again(result: BareResult, seconds: float) -> BareResult:
    """Returns the result of the best backend other than the one that gave the answer."""
    others = [
        backend for backend in capable(result.problem, None) if backend.name != result.backend
    ]
    if not others:
        raise InputError(
            f"--optimal needs a backend beside {result.backend!r} that takes the problem"
        )
    return solve(result.problem, others[0], seconds)


def _held_against(findings: Review, proof: BareResult) -> Review:
    """Returns the review with what a second search, the `proof`, confirms or refutes."""
    result = findings.result
    false_claims = findings.false_claims
    if _is_optimal(result, proof) is False:
        claim = "not optimal" if result.key else "solvable"
        false_claims += (f"it is {claim}: {proof.backend} has a valid answer of {proof.measures}",)
    elif not proof.proved:
        return findings
    elif proof.key != result.key:
        raise BackendError(f"backend {proof.backend!r} misses this answer, which is valid")
    unchecked = tuple(key for key in findings.unchecked if key not in _SEARCH_KEYS)
    return replace(findings, false_claims=false_claims, unchecked=unchecked)


def _is_optimal(result: BareResult, proof: BareResult | None) -> bool | None:
    """Returns whether the second search shows the answer to be optimal, or None if it is open."""
    if proof and proof.key and (not result.key or proof.key < result.key):
        return False
    return True if proof and proof.proved else None


def _as_json(findings: Review, proof: BareResult | None) -> dict[str, Any]:
    """Returns the findings as the command's JSON."""
    result = findings.result
    return {
        "valid": not findings.violation and not findings.false_claims,
        "size": result.size,
        "shared_size": result.shared_size,
        "cost": result.cost,
        **(asdict(findings.violation) if findings.violation else {}),
        "false_claims": list(findings.false_claims),
        "unchecked": list(findings.unchecked),
        "optimal": _is_optimal(result, proof),
        "proved_by": proof.backend if proof and _is_optimal(result, proof) else None,
        "notes": result.notes,
    }


def _in_words(findings: Review, proof: BareResult | None) -> list[str]:
    """Returns the findings as lines of text."""
    result = findings.result
    lines = []
    if violation := findings.violation:
        lines.append(f"Invalid: {violation.cause}.")
        if violation.assignment is not None:
            lines.append(prose.shown_by(violation.assignment))
    elif result.explanation:
        verdict = "The explanation is valid" if findings.false_claims else "Valid"
        priced = "" if result.cost is None else f"; cost {result.cost}"
        lines.append(
            f"{verdict}: size {result.size}, of which {result.shared_size} shared{priced}."
        )
    else:
        lines.append(
            "There is no explanation." if result.proved else "The answer has no explanation."
        )
    lines += (f"False claim: {claim}." for claim in findings.false_claims)
    if proof and _is_optimal(result, proof):
        lines.append(
            f"{'Optimal' if result.key else 'Unsolvable'}: proved again by {proof.backend}."
        )
    if findings.unchecked:
        first = findings.unchecked[0]
        hint = f"; --optimal checks {first}" if first in _SEARCH_KEYS else ""
        ending = "; the time ran out" if proof and not proof.proved else hint
        lines.append(f"Not checked: {', '.join(findings.unchecked)}{ending}.")
    return [*lines, *(f"Note: {note}." for note in result.notes)]
