"""Gives a large problem a lower bound and, where one is easy to guess, a first answer.

Both come before the search, whichever backend then runs. A guess counts only once it is verified.

The *fact* is what is the case, and the *foil* the alternative that is asked about. An explanation
has a formula for each, its *side*, and the sides may share clauses. The bound is on its number of
literals.
"""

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
"""A guess is dropped if negating a side would give more clauses."""
LEAST_SIZE = 2
"""The least size if both sides can hold: each needs an unshared literal to exclude the other."""
_Clauses = set[frozenset[int]]


def initial_bounds(verifier: Verifier) -> Iterator[Event]:
    """Yields the lower bound and the valid guesses.

    It yields nothing if the problem is small, has only one side, has a side that need not hold
    anywhere, or is *opaque*: a formula of it is a plugin's own object, such as a model's class.
    """
    problem = verifier.problem
    if problem.is_opaque or len(problem.atoms) <= _FEW_ATOMS or len(verifier.sides) < 2:
        return
    # `side.lower` is a formula that must entail the side. If it has no model, the bound may fail.
    lowers = (side.lower for side in verifier.sides if side.lower is not None)
    if any(verifier.oracle.model(lower) is None for lower in lowers):
        return
    if problem.objective is not Objective.COST:
        yield LowerBound(LEAST_SIZE)
    guesses: list[Explanation] = []
    fact = Literal.of(problem.fact)
    if problem.kind is Kind.GLOBAL:
        guesses += _as_written(Circuit(problem.atoms), problem.fact, problem.foil)
    elif fact and problem.kind is not Kind.DIFFERENCE:  # The fact itself, against its negation.
        guesses.append(Explanation([[fact]], [[Literal(fact.atom, not fact.positive)]], []))
    yield from (Found(guess) for guess in guesses if verifier.violation(guess) is None)


def _as_written(circuit: Circuit, fact: Formula, foil: Formula) -> Iterator[Explanation]:
    """Yields a guess for a fact and a foil that are both lists of clauses, unless it is too large.

    Its shared part has the clauses that both entail. Each side has the rest of its own, and says
    that it breaks one of the other's.
    """
    from pysat.solvers import Glucose4

    fact_clauses = set(map(frozenset, circuit.as_clauses(fact)))
    foil_clauses = set(map(frozenset, circuit.as_clauses(foil)))
    if circuit.size > circuit.true:  # They needed gates, so they are not plain lists of clauses.
        return

    def beyond(clauses: _Clauses, other: _Clauses) -> _Clauses:
        """Returns those of the clauses that `other` does not entail."""
        with Glucose4(bootstrap_with=map(list, other)) as solver:
            return {
                clause for clause in clauses - other if solver.solve([-wire for wire in clause])
            }

    fact_only, foil_only = beyond(fact_clauses, foil_clauses), beyond(foil_clauses, fact_clauses)
    if all(
        len(clauses) > 0 and prod(map(len, clauses)) <= _MOST_CLAUSES
        for clauses in (fact_only, foil_only)
    ):
        shared = (fact_clauses - fact_only) | (foil_clauses - foil_only)
        yield circuit.explanation(
            fact_only | _negated(foil_only), foil_only | _negated(fact_only), shared
        )


def _negated(clauses: _Clauses) -> _Clauses:
    """Returns the negation of a CNF as a CNF, without tautologies."""
    choices = (frozenset(-wire for wire in chosen) for chosen in product(*clauses))
    return {clause for clause in choices if not any(-wire in clause for wire in clause)}
