"""What a valid explanation says beyond its clauses: what changes, and the role of each clause."""

from collections.abc import Container, Iterable, Sequence
from functools import cached_property
from typing import NamedTuple

from contrastive.checks.probe import Probe
from contrastive.checks.verifier import Verifier
from contrastive.ir.problem import Kind
from contrastive.ir.result import Role
from contrastive.logic.explanation import Clause, Explanation, Literal, cnf_formula
from contrastive.logic.formula import TRUE, Formula
from contrastive.logic.terms import literals_of


class Comments(NamedTuple):
    roles: dict[str, tuple[Role, ...]] | None = None
    changed: tuple[Literal, ...] | None = None


class Commentary:
    def __init__(self, verifier: Verifier) -> None:
        self._verifier, self._problem = verifier, verifier.problem

    @cached_property
    def _probe(self) -> Probe:
        return Probe(self._problem.atoms, self._problem.background)

    def on(self, explanation: Explanation) -> Comments:
        problem, sides = self._problem, self._verifier.sides
        if problem.kind in (Kind.CONTRASTIVE, Kind.GLOBAL):
            this, that = (side.lower or TRUE for side in sides)
            return _comments(
                explanation,
                self._roles(explanation.theta, that),
                self._roles(explanation.theta_prime, this),
            )
        if not problem.kind.is_counterfactual or problem.is_opaque:
            return Comments()
        if not self._verifier.instance_is_satisfiable:
            return Comments(changed=())
        # θ′ ∧ χ stands for the second case, which the definitions leave unnamed.
        instance, would_be = problem.instance or TRUE, explanation.side(1)
        if problem.background == TRUE and all(len(clause) == 1 for clause in would_be):
            stated = literals_of(instance)
            if None not in stated and all(len(clause) == 1 for clause in explanation.theta):
                return _of_terms(explanation, set(stated))
        that = cnf_formula(would_be)
        changed = [x for x in self._probe.opposed(instance, that) if x.atom not in problem.helpers]
        theta = self._roles(explanation.theta, that, _opposites(changed))
        return _comments(
            explanation, theta, self._roles(explanation.theta_prime, instance, changed), changed
        )

    def _roles(
        self, clauses: Sequence[Clause], opposite: Formula, refuted: Iterable[Literal] = ()
    ) -> list[Role]:
        """Definition 4.1. The opposite case is known to make the `refuted` literals false."""
        oracle, known, roles = self._verifier.oracle, set(refuted), []
        for clause in clauses:
            formula = cnf_formula([clause])
            if known and known.issuperset(clause):
                roles.append(Role.STRONG_CONTRAST)
            elif oracle.counterexample(opposite, formula) is None:
                roles.append(Role.LIKENESS)
            else:
                is_strong = oracle.counterexample(opposite, ~formula) is None
                roles.append(Role.STRONG_CONTRAST if is_strong else Role.WEAK_CONTRAST)
        return roles


def _of_terms(explanation: Explanation, instance: Container[object]) -> Comments:
    """With no background, a term entails only its own literals."""
    would_be = {clause[0] for clause in explanation.side(1)}

    def roles(clauses: Sequence[Clause], opposite: Container[object]) -> list[Role]:
        return [
            Role.LIKENESS
            if (atom, sign) in opposite
            else Role.STRONG_CONTRAST
            if (atom, not sign) in opposite
            else Role.WEAK_CONTRAST
            for ((atom, sign),) in clauses
        ]

    changed = [
        each for (each,) in explanation.theta_prime if (each.atom, not each.positive) in instance
    ]
    return _comments(
        explanation,
        roles(explanation.theta, would_be),
        roles(explanation.theta_prime, instance),
        changed,
    )


def _comments(
    explanation: Explanation,
    theta: list[Role],
    theta_prime: list[Role],
    changed: Iterable[Literal] | None = None,
) -> Comments:
    roles = {
        "theta": tuple(theta),
        "theta_prime": tuple(theta_prime),
        "chi": (Role.LIKENESS,) * len(explanation.chi),
    }
    return Comments(roles, None if changed is None else tuple(sorted(set(changed))))


def _opposites(literals: Iterable[Literal]) -> list[Literal]:
    return [Literal(atom, not positive) for atom, positive in literals]
