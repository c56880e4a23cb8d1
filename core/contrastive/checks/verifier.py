"""Checks an explanation against the definition, whoever made it.

An explanation of why the *fact* holds, and not the alternative or *foil*, is three CNFs: θ for the
fact, θ′ for the foil, and χ for both. Its *sides* are θ ∧ χ (side 0) and θ′ ∧ χ (side 1). Each must
follow from one formula, its *lower bound*, and entail another, its *upper bound*. The *instance* is
the case that is asked about. The *background* is a formula that holds in every case.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from math import inf

from contrastive.checks.oracles import oracle_for
from contrastive.errors import InputError, unknown
from contrastive.ir.problem import Kind, Problem
from contrastive.ir.task import sides_of
from contrastive.logic.circuit import Circuit
from contrastive.logic.explanation import PARTS, Explanation, cnf_formula, holds
from contrastive.logic.formula import TRUE, Assignment, Formula
from contrastive.logic.terms import formula_of

_MOST_SHOWN = 12
"""A violation shows the atoms that make its premise true only up to this many in all."""
_SIDE_NAMES = ("θ ∧ χ", "θ′ ∧ χ")
_ONLY_FACT, _ONLY_FOIL = "the fact and not the foil", "the foil and not the fact"
BOUND_NAMES = {
    Kind.CONTRASTIVE: (("the instance", _ONLY_FACT), ("the other instance", _ONLY_FOIL)),
    Kind.GLOBAL: ((f"'{_ONLY_FACT}'", _ONLY_FACT), (f"'{_ONLY_FOIL}'", _ONLY_FOIL)),
    Kind.SEPARATOR: (("the fact", "that the foil is false"),),
    Kind.COUNTERFACTUAL: (("the instance", _ONLY_FACT), ("", _ONLY_FOIL)),
    Kind.DIFFERENCE: (("the instance", f"the instance, {_ONLY_FACT}"), ("", _ONLY_FOIL)),
}
"""For each kind and side, what messages call the lower and the upper bound."""


@dataclass(frozen=True)
class Violation:
    """A condition that fails and, where there is one, an assignment that shows it."""

    cause: str
    assignment: dict[str, bool] | None = None


def verify(problem: Problem, explanation: Explanation) -> Violation | None:
    """Returns the first condition that `explanation` fails, or None if it is valid."""
    return Verifier(problem).violation(explanation)


class Verifier:
    """Checks the explanations of one problem. Raises InputError for a contradictory background."""

    def __init__(self, problem: Problem, deadline: float = inf) -> None:
        self.problem = problem
        self.oracle = oracle_for(problem, deadline)
        """The solver for satisfiability and entailment under the background."""
        self.instance_is_satisfiable = self.oracle.model(problem.instance or TRUE) is not None
        if not self.instance_is_satisfiable and self.oracle.model(TRUE) is None:
            raise InputError("the background is contradictory: no assignment satisfies it")
        self.sides = sides_of(problem, self.instance_is_satisfiable)
        """The lower and the upper bound of each side."""

    def violation(self, explanation: Explanation) -> Violation | None:
        """Returns the first condition that `explanation` fails, or None if it is valid."""
        if cause := self._malformed(explanation):
            return Violation(cause)
        build = cnf_formula if self.problem.is_opaque else formula_of
        shared = build(explanation.chi)
        for index in range(len(self.sides)):
            unshared = build(explanation.theta_prime if index else explanation.theta)
            if violation := self._out_of_bounds(explanation, index, unshared & shared):
                return violation
        return None

    def shown_at(
        self,
        cause: str,
        assignment: frozenset[str],
        entailment: tuple[Formula, Formula] | None = None,
    ) -> Violation:
        """Returns a violation with its assignment, less the helper atoms.

        If the assignment refutes an `entailment`, a premise and a conclusion, only the atoms that
        matter for that are kept.
        """
        problem = self.problem
        names = [name for name in problem.atoms if name not in problem.helpers]
        if entailment and not problem.is_opaque:
            mattering = _atoms_that_matter(problem.atoms, assignment, *entailment)
            names = [name for name in names if name in mattering]
        return Violation(cause, {name: name in assignment for name in names})

    def _malformed(self, explanation: Explanation) -> str | None:
        """Returns how the explanation breaks the rules of form, vocabulary or width, or None."""
        problem = self.problem
        if len(self.sides) == 1 and (explanation.theta_prime or explanation.chi):
            return "a separator is θ alone: θ′ and χ must be empty"
        if () in explanation.chi:
            return "the empty clause belongs in θ or θ′, not in χ"
        atoms = set(problem.atoms) if problem.vocabulary is None else set()
        for part, cnf in explanation.parts.items():
            for clause in cnf:
                if len(clause) > (problem.max_width or len(clause)):
                    return f"the clause {cnf_formula([clause])} is wider than max_width"
                for literal in clause:
                    if problem.vocabulary is None and literal.atom not in atoms:
                        return f"{PARTS[part]}: {unknown('atom', literal.atom, problem.atoms)}"
                    if problem.vocabulary is not None and literal not in problem.vocabulary:
                        return f"{PARTS[part]} uses {literal}, which is not in the vocabulary"
        return None

    def _out_of_bounds(
        self, explanation: Explanation, index: int, formula: Formula
    ) -> Violation | None:
        """Returns how `formula`, the side with this index, breaks its bounds, or None."""
        kind = self.problem.kind
        side = self.sides[index]
        name = "θ" if kind is Kind.SEPARATOR else _SIDE_NAMES[index]
        lower_name, upper_name = BOUND_NAMES[kind][index]
        if side.lower is None:
            if self.oracle.model(formula & side.possible) is None:
                together = "" if side.possible == TRUE else " together with 'allowed'"
                return Violation(f"{name} is not satisfiable{together}, but the instance is")
            if kind is Kind.DIFFERENCE and self.problem.allowed:
                upper_name += ", within 'allowed'"
        elif (assignment := self.oracle.counterexample(side.lower, formula)) is not None:
            broken = (clause for clause in explanation.side(index) if not holds(clause, assignment))
            failed = cnf_formula([next(broken)])
            return self.shown_at(
                f"{lower_name} does not entail {failed}, in {name}",
                assignment,
                (side.lower, failed),
            )
        elif not lower_name:
            upper_name = "false, which it must when the instance is contradictory"
        if (assignment := self.oracle.counterexample(formula, side.upper)) is not None:
            return self.shown_at(
                f"{name} does not entail {upper_name}", assignment, (formula, side.upper)
            )
        return None


def _atoms_that_matter(
    atoms: Sequence[str], assignment: Assignment, premise: Formula, conclusion: Formula
) -> set[str]:
    """Returns the atoms that make the conclusion false and, if they are few, the premise true."""
    circuit = Circuit(atoms)
    premise_wire, conclusion_wire = circuit.wire(premise), circuit.wire(conclusion)
    values = [False, *(name in assignment for name in atoms)]  # By wire; there is no wire 0.
    for is_xor, wires in circuit.gates.values():
        inputs = [values[abs(wire)] == (wire > 0) for wire in wires]
        values.append(inputs[0] != inputs[1] if is_xor else all(inputs))
    deciding = _deciding_inputs(circuit, values, conclusion_wire)
    both = deciding | _deciding_inputs(circuit, values, premise_wire)
    return {atoms[wire - 1] for wire in (both if len(both) <= _MOST_SHOWN else deciding)}


def _deciding_inputs(circuit: Circuit, values: list[bool], root: int) -> set[int]:
    """Returns inputs of the circuit whose values alone fix that of the wire `root`."""
    seen, pending = {abs(root)}, [abs(root)]
    while pending:
        output = pending.pop()
        if gate := circuit.gates.get(output):
            needed = {abs(wire) for wire in gate.inputs}
            if not gate.is_xor and not values[output]:  # One false input is enough.
                false = (abs(wire) for wire in gate.inputs if values[abs(wire)] != (wire > 0))
                needed = {min(false, key=lambda wire: (wire not in seen, wire))}
            pending += needed - seen
            seen |= needed
    return {wire for wire in seen if wire < circuit.true}
