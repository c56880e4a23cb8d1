"""Decides satisfiability and entailment relative to a problem's background, for the verifier.

Plain formulas go to a SAT solver. An *opaque* formula, such as a model's class, answers for itself.
An assignment is the set of its true atoms. The *background* is a formula that holds in every case.
A *wire* is the number of an atom or a gate in a `Circuit`, negative if it is negated.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from math import inf
from typing import Protocol

from pysat.solvers import Glucose4

from contrastive.errors import InputError
from contrastive.ir.problem import Problem
from contrastive.logic.circuit import Circuit, Conjuncts
from contrastive.logic.explanation import Literal
from contrastive.logic.formula import TRUE, Formula, Opaque
from contrastive.logic.notation import Op

_ATOM, _AND = Op.ATOM, Op.AND  # Looking up an enum's member is slow in a loop.
_Parts = tuple[set[tuple[str, bool]], list[Opaque]]


class Oracle(Protocol):
    """The two questions that the verifier asks."""

    def model(self, formula: Formula) -> frozenset[str] | None:
        """Returns an assignment that satisfies the formula and the background, or None."""

    def counterexample(self, premise: Formula, conclusion: Formula) -> frozenset[str] | None:
        """Returns a model of the premise in which the conclusion is false, or None."""


def oracle_for(problem: Problem, deadline: float = inf) -> Oracle:
    """Returns the oracle for the problem's kind of formulas. Only opaque ones obey `deadline`."""
    return TermOracle(problem.background, deadline) if problem.is_opaque else SatOracle(problem)


def satisfy(problem: Problem, formula: Formula) -> frozenset[str] | None:
    """Returns the true atoms of a model of `formula` and the problem's background, or None."""
    return oracle_for(problem).model(formula)


@dataclass
class _Solver:
    """A SAT solver, and how much of the circuit it has been given."""

    sat: Glucose4
    defined: int = 0
    """The highest wire whose gate the solver has been given."""


class SatOracle:
    """The oracle for plain formulas, which it turns into one growing circuit.

    Literals are assumed and a file's clauses are asserted, so that neither needs a gate.
    """

    def __init__(self, problem: Problem) -> None:
        self._circuit = Circuit(problem.atoms)
        self._background = self._circuit.conjuncts(problem.background)
        self._solvers: dict[frozenset[int], _Solver] = {}
        """A solver for each set of files that have had to hold together."""
        self._files: dict[int, tuple[Formula, list[list[int]]]] = {}

    def model(self, formula: Formula) -> frozenset[str] | None:
        """Returns an assignment that satisfies the formula and the background, or None."""
        return self._solve(self._circuit.conjuncts(formula))

    def counterexample(self, premise: Formula, conclusion: Formula) -> frozenset[str] | None:
        """Returns a model of the premise in which the conclusion is false, or None."""
        circuit = self._circuit
        assumed, wanted = circuit.conjuncts(premise), circuit.conjuncts(conclusion)
        # What the premise states outright needs no proof.
        stated = set(assumed.literals)
        files = set(map(id, assumed.files + self._background.files))
        doubted = [literal for literal in wanted.literals if literal not in stated]
        for file in wanted.files:
            if id(file) not in files:
                doubted += map(circuit.any_of, filter(stated.isdisjoint, self._clauses(file)))
        doubted += map(circuit.wire, wanted.others)
        return self._solve(assumed, -circuit.all_of(doubted)) if doubted else None

    def _clauses(self, file: Formula) -> list[list[int]]:
        """Returns the clauses of a formula that came from a file. They are made once."""
        if id(file) not in self._files:
            self._files[id(file)] = file, self._circuit.as_clauses(file)
        return self._files[id(file)][1]

    def _solve(self, assumed: Conjuncts, *wires: int) -> frozenset[str] | None:
        """Returns a model of the conjuncts in which the `wires` are true, or None."""
        circuit = self._circuit
        key = frozenset(map(id, assumed.files))
        if key not in self._solvers:
            self._solvers[key] = self._new_solver(assumed.files)
        solver = self._solvers[key]
        others = circuit.all_of(map(circuit.wire, assumed.others))
        solver.sat.append_formula(circuit.clauses(after=solver.defined))
        solver.defined = circuit.size
        if not solver.sat.solve([*dict.fromkeys([*assumed.literals, others, *wires])]):
            return None
        return circuit.assignment(solver.sat.get_model()[: circuit.true])

    def _new_solver(self, files: Iterable[Formula]) -> _Solver:
        """Returns a solver in which the background and these files hold."""
        sat = Glucose4()
        background = self._background
        for file in (*background.files, *files):
            sat.append_formula(self._clauses(file))
        wires = (*background.literals, *map(self._circuit.wire, background.others))
        sat.append_formula([wire] for wire in wires)
        return _Solver(sat)


class TermOracle:
    """The oracle for conjunctions of literals and opaque formulas."""

    def __init__(self, background: Formula, deadline: float) -> None:
        if background != TRUE and not isinstance(background, Opaque):
            raise InputError("with an opaque formula, the background must be opaque or absent")
        self._background, self._deadline = background, deadline
        self._split = lru_cache(8)(_parts)

    def model(self, formula: Formula) -> frozenset[str] | None:
        """Returns an assignment that satisfies the formula and the background, or None."""
        literals, opaque = self._split(formula)
        if len(opaque) > 1:
            raise InputError("two opaque formulas cannot be satisfied together")
        return self._witness(literals, opaque[0] if opaque else self._background, True)

    def counterexample(self, premise: Formula, conclusion: Formula) -> frozenset[str] | None:
        """Returns a model of the premise in which the conclusion is false, or None."""
        term, opaque = self._split(premise)
        if opaque:
            raise InputError("an opaque formula can only be entailed by a conjunction of literals")
        literals, opaque = self._split(conclusion)
        for name, positive in sorted(literals - term):
            assignment = self._witness(term | {Literal(name, not positive)}, self._background, True)
            if assignment is not None:
                return assignment
        for formula in opaque:
            assignment = self._witness(term, formula, False)
            if assignment is not None:
                return assignment
        return None

    def _witness(
        self, literals: set[tuple[str, bool]], formula: Formula, value: bool
    ) -> frozenset[str] | None:
        """Returns an assignment with these literals that gives `formula` this value, or None."""
        term = dict(literals)
        if len(term) < len(literals):
            return None
        if not isinstance(formula, Opaque):
            return frozenset(name for name, positive in literals if positive)
        assignment = formula.witness_before(self._deadline, term, value)
        return None if assignment is None else frozenset(assignment)


def _parts(formula: Formula) -> _Parts:
    """Returns the literals and the opaque formulas of a conjunction, which may have no more."""
    literals: set[tuple[str, bool]] = set()
    opaque = []
    seen, pending = set(), [formula]
    while pending:  # As `conjuncts`, but a row's many atoms are taken in one go.
        conjunct = pending.pop()
        if id(conjunct) in seen:
            continue
        seen.add(id(conjunct))
        if conjunct.op is _AND:
            literals.update(
                [(operand.name, True) for operand in conjunct.operands if operand.op is _ATOM]
            )
            pending += [
                operand for operand in reversed(conjunct.operands) if operand.op is not _ATOM
            ]
        elif isinstance(conjunct, Opaque):
            opaque.append(conjunct)
        elif literal := Literal.of(conjunct):
            literals.add(literal)
        else:
            raise InputError(f"beside an opaque formula only literals can stand, not {conjunct}")
    return literals, opaque
