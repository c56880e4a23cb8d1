"""What can be said of a large problem before any search, whichever backend then runs."""

from collections.abc import Iterator
from itertools import product
from math import prod

from contrastive.checks.verifier import Verifier
from contrastive.extension.backend import Event, Found, LowerBound
from contrastive.ir.objective import Objective
from contrastive.ir.problem import Kind
from contrastive.logic.circuit import Circuit
from contrastive.logic.explanation import Explanation, Literal
from contrastive.logic.formula import Formula

_FEW_ATOMS = 64
"""Up to here every backend is quick, and is left to itself."""
_MOST_CLAUSES = 20_000
LEAST_SIZE = 2
"""Two sides that can hold and exclude each other each have a literal that is not shared."""
_Clauses = set[frozenset[int]]


def initial_bounds(verifier: Verifier) -> Iterator[Event]:
    problem = verifier.problem
    if problem.is_opaque or len(problem.atoms) <= _FEW_ATOMS or len(verifier.sides) < 2:
        return
    lowers = (side.lower for side in verifier.sides if side.lower is not None)
    if any(verifier.oracle.model(each) is None for each in lowers):
        return
    if problem.objective is not Objective.COST:
        yield LowerBound(LEAST_SIZE)
    if problem.kind is Kind.GLOBAL:
        guesses = list(_as_written(Circuit(problem.atoms), problem.fact, problem.foil))
    else:
        own = filter(None, [Literal.of(problem.fact)] * (problem.kind is not Kind.DIFFERENCE))
        guesses = [Explanation([[x]], [[Literal(x.atom, not x.positive)]], []) for x in own]
    yield from (Found(each) for each in guesses if verifier.violation(each) is None)


def _as_written(circuit: Circuit, fact: Formula, foil: Formula) -> Iterator[Explanation]:
    """Of two lists of clauses, χ has those that both entail.

    Each side has the rest of its own, and that it breaks one of the other's.
    """
    from pysat.solvers import Glucose4

    first, second = (set(map(frozenset, circuit.as_clauses(each))) for each in (fact, foil))
    if circuit.size > circuit.true:
        return

    def beyond(own: _Clauses, other: _Clauses) -> _Clauses:
        with Glucose4(bootstrap_with=map(list, other)) as solver:
            return {clause for clause in own - other if solver.solve([-x for x in clause])}

    this, that = beyond(first, second), beyond(second, first)
    if all(len(each) > 0 and prod(map(len, each)) <= _MOST_CLAUSES for each in (this, that)):
        sides = (own | _negated(other) for own, other in ((this, that), (that, this)))
        yield circuit.explanation(*sides, first - this | second - that)


def _negated(clauses: _Clauses) -> _Clauses:
    choices = (frozenset(-each for each in chosen) for chosen in product(*clauses))
    return {clause for clause in choices if not any(-each in clause for each in clause)}
