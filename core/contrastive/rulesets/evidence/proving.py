"""Finds the proof of one claim of a certificate, or finds that the claim is false.

The clauses are the checker's own. For "no change is cheaper", they have a *counter*, which adds up
the prices of the atoms that differ from the case. To count only some variables is sound, and a
proof stays small if they are few, and related ones stand together. So the counter starts with the
*cores* of the fewest changes: sets of variables that cannot all stay. While that is not enough, the
others are assumed to stay, and the cores of those assumptions are counted too.
"""

import math
from collections import defaultdict
from fractions import Fraction
from itertools import chain, count
from typing import Any, NamedTuple

from pysat.examples.rc2 import RC2
from pysat.formula import WCNF
from pysat.solvers import Glucose4

import contrastive_checker as checker
from contrastive.certificates import Certificate
from contrastive.errors import BackendError
from contrastive.rules.decisions import Clauses
from contrastive.rulesets.evidence.lrat import with_hints
from contrastive.variables.axis import exact

ClaimRecord = dict[str, Any]
"""One of a certificate's `claims`."""


class Attempt(NamedTuple):
    """How the search for a proof ended. It has neither part if the proof would be too large."""

    proved_claim: ClaimRecord | None = None
    """The claim with its `proof`."""
    is_false: bool = False


def prove(certificate: Certificate, claim: ClaimRecord) -> Attempt:
    """Returns the claim with its proof, or that it is false. Run it in a worker."""
    try:
        clauses = checker.claim_clauses(certificate, claim)
    except checker.Rejected as rejection:
        raise BackendError(f"rejects the answer: {rejection}") from None
    if claim["kind"] == "none":
        return _refuted(claim, clauses)
    if claim["kind"] == "some":
        solution = _solution(clauses, [])
        return Attempt(is_false=True) if solution is None else Attempt(claim | {"proof": solution})
    changed_case = checker.literals_of(certificate, certificate["case"] | claim["changes"])
    solution = _solution(clauses[:-1], list(changed_case))  # The last clause is the counter's.
    if solution is None:
        return Attempt(is_false=True)
    try:
        counted = _literals_to_count(certificate, claim, clauses)
    except checker.Rejected:  # All but the counter's size was accepted above.
        return Attempt()
    claim = claim | {"solution": solution, "counted": counted}
    return _refuted(claim, checker.claim_clauses(certificate, claim))


def _solution(clauses: Clauses, assumptions: list[int]) -> list[int] | None:
    """Returns the true literals of a solution of the clauses, without the assumed ones, or None."""
    with Glucose4(bootstrap_with=clauses) as solver:
        if not solver.solve(assumptions):
            return None
        assumed = set(assumptions)
        return [literal for literal in solver.get_model() if literal not in assumed]


def _refuted(claim: ClaimRecord, clauses: Clauses) -> Attempt:
    """Returns the claim with a proof that its clauses have no solution, or that they have one."""
    with Glucose4(bootstrap_with=clauses, with_proof=True) as solver:
        if solver.solve():
            return Attempt(is_false=True)
        steps = with_hints(clauses, solver.get_proof())
    if steps is None:  # On Windows, the solver may cut its proof short.
        return Attempt()
    return Attempt(claim | {"proof": list(map(list, steps))})


def _literals_to_count(
    certificate: Certificate, claim: ClaimRecord, clauses: Clauses
) -> dict[str, list[int]]:
    """Returns literals whose counter rules out every cheaper change, unless there is one.

    `clauses` are those of the claim with nothing counted. The last is the counter's first.
    """
    uncounted = _literals_to_keep(certificate, claim)
    (first_fresh,) = clauses[-1]
    names = _in_cores_of_fewest_changes(clauses, uncounted)
    counted = {name: uncounted.pop(name) for name in names}
    loaded_clauses = 0
    with Glucose4(bootstrap_with=clauses) as solver:
        while True:
            # The counter of more variables starts with the clauses of the last one.
            counter = checker.counter(certificate, claim | {"counted": counted}, count(first_fresh))
            solver.append_formula(counter[loaded_clauses:])
            loaded_clauses = len(counter)
            if not solver.solve():
                return counted
            previous_count = len(counted)
            while not solver.solve(list(chain.from_iterable(uncounted.values()))):
                core = _smaller_core(solver)
                if not core:
                    return counted
                names = [certificate["atoms"][abs(literal) - 1][0] for literal in core]
                counted |= {name: uncounted.pop(name) for name in dict.fromkeys(names)}
            if len(counted) == previous_count:
                return counted


class _GroupingRC2(RC2):  # type: ignore[misc]
    """The MaxSAT solver RC2, which also keeps the soft literals of overlapping cores together."""

    def __init__(self, formula: WCNF) -> None:
        super().__init__(formula, minz=True)
        self.groups: list[list[int]] = []

    def process_core(self) -> None:
        """Relaxes a core as RC2 does, and merges the groups that it touches."""
        earlier_sums = set(self.sums)
        super().process_core()
        core = set(self.core)
        touched = [group for group in self.groups if not core.isdisjoint(group)]
        # A later core names this one by the literals of its sums.
        members = chain(*touched, self.core, sorted(set(self.sums) - earlier_sums))
        self.groups = [group for group in self.groups if core.isdisjoint(group)]
        self.groups.append(list(dict.fromkeys(members)))


def _in_cores_of_fewest_changes(clauses: Clauses, staying: dict[str, list[int]]) -> list[str]:
    """Returns the variables that show how many must change, with related ones side by side.

    `staying` has each variable's literals. The last clause has the highest number in use.
    """
    names = dict(enumerate(staying, start=clauses[-1][0] + 1))
    formula = WCNF()
    formula.hard = list(clauses)
    for selector, name in names.items():
        formula.hard += ([-selector, literal] for literal in staying[name])
        formula.append([selector], weight=1)
    with _GroupingRC2(formula) as solver:
        solver.compute()
        return [names[literal] for literal in chain(*solver.groups) if literal in names]


def _smaller_core(solver: Glucose4) -> list[int]:
    """Returns the solver's last core, after solving under it alone for as long as it shrinks."""
    core: list[int] = solver.get_core() or []
    while core:
        solver.solve(core)
        previous_core, core = core, solver.get_core() or []
        if len(core) == len(previous_core):
            break
    return core


def _literals_to_keep(certificate: Certificate, claim: ClaimRecord) -> dict[str, list[int]]:
    """Returns for each variable of the case those of its literals whose flips set its price."""
    literals = defaultdict(list)
    for literal in checker.literals_of(certificate, certificate["case"]):
        name, _, _ = certificate["atoms"][abs(literal) - 1]
        literals[name].append(literal)
    kept = {}
    for name, true_literals in literals.items():
        _, test, _ = certificate["atoms"][abs(true_literals[0]) - 1]
        if test == "=":  # A flag has one literal, and an enumeration one that is positive.
            kept[name] = [max(true_literals)]
            continue
        above = [literal for literal in true_literals if literal > 0]
        below = [literal for literal in true_literals if literal < 0]
        kept[name] = _priced_cuts(certificate, claim, above)
        kept[name] += _priced_cuts(certificate, claim, below)
    return kept


def _priced_cuts(certificate: Certificate, claim: ClaimRecord, literals: list[int]) -> list[int]:
    """Returns of the cuts on one side of a number those that raise its price, until it is too dear.

    A move across any other cut crosses one of those first, so the others need no counting.
    """
    cuts = []
    for literal in literals:
        name, test, edge = certificate["atoms"][abs(literal) - 1]
        distance = abs(exact(edge) - exact(certificate["case"][name]))
        price = claim["fee"] + claim["rates"].get(name, 0) * distance
        is_second_at_edge = (test == "<=") == (literal > 0)
        cuts.append((distance, is_second_at_edge, price, literal))
    # The stated cost is rounded to a float, and then to four decimals.
    rounding = Fraction(math.ulp(claim["cost"])) + Fraction(1, 10_000)
    too_dear = (Fraction(claim["cost"]) + rounding) * claim["unit"]
    kept = []
    last_price = -1
    for _, _, price, literal in sorted(cuts):
        if last_price < price and last_price < too_dear:
            kept.append(literal)
        last_price = price
    return kept
