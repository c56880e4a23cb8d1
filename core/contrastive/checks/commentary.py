"""Works out which literals a valid explanation changes, and the role of each of its clauses.

An explanation describes two cases in clauses: θ the first, θ′ the second, and χ both. A clause is a
likeness if the opposite case entails it too, a strong contrast if that case contradicts it, and
else a weak contrast (Definition 4.1).

The first case is the *instance*, which is asked about. The *background* is a formula that holds in
every case. A `Probe` is an incremental SAT solver.
"""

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
    """The fields that `Commentary` adds to a result. None means that the kind has no such thing."""

    roles: dict[str, tuple[Role, ...]] | None = None
    """For each of θ, θ′ and χ, by its name in JSON, the role of each clause."""
    changed: tuple[Literal, ...] | None = None
    """The literals that the second case entails and the instance contradicts."""


class Commentary:
    """Finds the roles and the changed literals for the explanations of one problem."""

    def __init__(self, verifier: Verifier) -> None:
        self._verifier, self._problem = verifier, verifier.problem

    @cached_property
    def _probe(self) -> Probe:
        """A solver that holds the background. It is made late, as a model's atoms are many."""
        return Probe(self._problem.atoms, self._problem.background)

    def on(self, explanation: Explanation) -> Comments:
        """Returns the roles and the changed literals of a valid explanation."""
        problem = self._problem
        if problem.kind in (Kind.CONTRASTIVE, Kind.GLOBAL):
            first_case, second_case = (side.lower or TRUE for side in self._verifier.sides)
            return _comments(
                explanation,
                self._roles(explanation.theta, second_case),
                self._roles(explanation.theta_prime, first_case),
            )
        if not problem.kind.is_counterfactual or problem.is_opaque:
            return Comments()
        if not self._verifier.instance_is_satisfiable:
            return Comments(changed=())
        # θ′ ∧ χ stands for the second case, which the definitions leave unnamed.
        instance = problem.instance or TRUE
        counterfactual = explanation.side(1)
        if problem.background == TRUE and all(len(clause) == 1 for clause in counterfactual):
            stated = literals_of(instance)
            if None not in stated and all(len(clause) == 1 for clause in explanation.theta):
                return _of_terms(explanation, set(stated))
        second_case = cnf_formula(counterfactual)
        opposed = self._probe.opposed(instance, second_case)
        changed = [literal for literal in opposed if literal.atom not in problem.helpers]
        originals = [Literal(atom, not positive) for atom, positive in changed]
        theta = self._roles(explanation.theta, second_case, originals)
        return _comments(
            explanation, theta, self._roles(explanation.theta_prime, instance, changed), changed
        )

    def _roles(
        self, clauses: Sequence[Clause], opposite: Formula, refuted: Iterable[Literal] = ()
    ) -> list[Role]:
        """Returns each clause's role. The `opposite` case is known to make `refuted` false."""
        false_literals = set(refuted)

        def role(clause: Clause) -> Role:
            if false_literals and false_literals.issuperset(clause):
                return Role.STRONG_CONTRAST
            formula = cnf_formula([clause])
            if self._verifier.oracle.counterexample(opposite, formula) is None:
                return Role.LIKENESS
            is_strong = self._verifier.oracle.counterexample(opposite, ~formula) is None
            return Role.STRONG_CONTRAST if is_strong else Role.WEAK_CONTRAST

        return [role(clause) for clause in clauses]


def _of_terms(explanation: Explanation, instance: Container[object]) -> Comments:
    """Returns the comments where both cases are conjunctions of literals, with no background.

    No SAT call is needed, because such a conjunction entails only its own literals.
    """
    counterfactual = {literal for (literal,) in explanation.side(1)}

    def role(literal: Literal, opposite: Container[object]) -> Role:
        if literal in opposite:
            return Role.LIKENESS
        is_strong = (literal.atom, not literal.positive) in opposite
        return Role.STRONG_CONTRAST if is_strong else Role.WEAK_CONTRAST

    changed = [
        literal
        for (literal,) in explanation.theta_prime
        if (literal.atom, not literal.positive) in instance
    ]
    return _comments(
        explanation,
        [role(literal, counterfactual) for (literal,) in explanation.theta],
        [role(literal, instance) for (literal,) in explanation.theta_prime],
        changed,
    )


def _comments(
    explanation: Explanation,
    theta: list[Role],
    theta_prime: list[Role],
    changed: Iterable[Literal] | None = None,
) -> Comments:
    """Returns the comments with these roles for θ and θ′. The clauses of χ are all likenesses."""
    roles = {
        "theta": tuple(theta),
        "theta_prime": tuple(theta_prime),
        "chi": (Role.LIKENESS,) * len(explanation.chi),
    }
    return Comments(roles, None if changed is None else tuple(sorted(set(changed))))
