"""Satisfiability and entailment relative to a problem's background, for the verifier."""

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

_ATOM, _AND = Op.ATOM, Op.AND
_Parts = tuple[set[tuple[str, bool]], list[Opaque]]


class Oracle(Protocol):
    def model(self, formula: Formula) -> frozenset[str] | None: ...

    def counterexample(self, premise: Formula, conclusion: Formula) -> frozenset[str] | None: ...


def oracle_for(problem: Problem, deadline: float = inf) -> Oracle:
    return TermOracle(problem.background, deadline) if problem.is_opaque else SatOracle(problem)


def satisfy(problem: Problem, formula: Formula) -> frozenset[str] | None:
    """The true atoms of a model of `formula` and the problem's background, if there is one."""
    return oracle_for(problem).model(formula)


@dataclass
class _Solver:
    sat: Glucose4
    defined: int = 0
    """It has the gates up to this wire."""


class SatOracle:
    """Literals are assumed and a file's clauses are asserted, so that neither needs a gate."""

    def __init__(self, problem: Problem) -> None:
        self._circuit = Circuit(problem.atoms)
        self._background = self._circuit.conjuncts(problem.background)
        self._solvers: dict[frozenset[int], _Solver] = {}
        """One for each set of files that have had to hold together."""
        self._files: dict[int, tuple[Formula, list[list[int]]]] = {}

    def model(self, formula: Formula) -> frozenset[str] | None:
        return self._solve(self._circuit.conjuncts(formula))

    def counterexample(self, premise: Formula, conclusion: Formula) -> frozenset[str] | None:
        circuit = self._circuit
        given, wanted = circuit.conjuncts(premise), circuit.conjuncts(conclusion)
        # What the premise states outright needs no proof.
        stated, files = set(given.literals), set(map(id, given.files + self._background.files))
        doubted = [literal for literal in wanted.literals if literal not in stated]
        for file in wanted.files:
            if id(file) not in files:
                doubted += map(circuit.any_of, filter(stated.isdisjoint, self._clauses(file)))
        doubted += map(circuit.wire, wanted.others)
        return self._solve(given, -circuit.all_of(doubted)) if doubted else None

    def _clauses(self, file: Formula) -> list[list[int]]:
        if id(file) not in self._files:
            self._files[id(file)] = file, self._circuit.as_clauses(file)
        return self._files[id(file)][1]

    def _solve(self, given: Conjuncts, *wires: int) -> frozenset[str] | None:
        circuit = self._circuit
        if (key := frozenset(map(id, given.files))) not in self._solvers:
            self._solvers[key] = self._new_solver(given.files)
        solver = self._solvers[key]
        others = circuit.all_of(map(circuit.wire, given.others))
        solver.sat.append_formula(circuit.clauses(after=solver.defined))
        solver.defined = circuit.size
        if not solver.sat.solve([*dict.fromkeys([*given.literals, others, *wires])]):
            return None
        return circuit.assignment(solver.sat.get_model()[: circuit.true])

    def _new_solver(self, files: Iterable[Formula]) -> _Solver:
        sat, background = Glucose4(), self._background
        for file in (*background.files, *files):
            sat.append_formula(self._clauses(file))
        wires = (*background.literals, *map(self._circuit.wire, background.others))
        sat.append_formula([wire] for wire in wires)
        return _Solver(sat)


class TermOracle:
    """For problems whose formulas are conjunctions of literals and opaque formulas."""

    def __init__(self, background: Formula, deadline: float) -> None:
        if background != TRUE and not isinstance(background, Opaque):
            raise InputError("with an opaque formula, the background must be opaque or absent")
        self._background, self._deadline = background, deadline
        self._split = lru_cache(8)(_parts)

    def model(self, formula: Formula) -> frozenset[str] | None:
        literals, opaque = self._split(formula)
        if len(opaque) > 1:
            raise InputError("two opaque formulas cannot be satisfied together")
        return self._witness(literals, opaque[0] if opaque else self._background, True)

    def counterexample(self, premise: Formula, conclusion: Formula) -> frozenset[str] | None:
        term, opaque = self._split(premise)
        if opaque:
            raise InputError("an opaque formula can only be entailed by a conjunction of literals")
        literals, opaque = self._split(conclusion)
        for name, positive in sorted(literals - term):
            found = self._witness(term | {Literal(name, not positive)}, self._background, True)
            if found is not None:
                return found
        for formula in opaque:
            if (found := self._witness(term, formula, False)) is not None:
                return found
        return None

    def _witness(
        self, literals: set[tuple[str, bool]], formula: Formula, value: bool
    ) -> frozenset[str] | None:
        term = dict(literals)
        if len(term) < len(literals):
            return None
        if not isinstance(formula, Opaque):
            return frozenset(name for name, positive in literals if positive)
        found = formula.witness_before(self._deadline, term, value)
        return None if found is None else frozenset(found)


def _parts(formula: Formula) -> _Parts:
    literals: set[tuple[str, bool]] = set()
    opaque, seen, pending = [], set(), [formula]
    while pending:  # As `conjuncts`, but a row's many atoms are taken in one go.
        if id(conjunct := pending.pop()) in seen:
            continue
        seen.add(id(conjunct))
        if conjunct.op is _AND:
            literals.update([(each.name, True) for each in conjunct.operands if each.op is _ATOM])
            pending += [each for each in reversed(conjunct.operands) if each.op is not _ATOM]
        elif isinstance(conjunct, Opaque):
            opaque.append(conjunct)
        elif literal := Literal.of(conjunct):
            literals.add(literal)
        else:
            raise InputError(f"beside an opaque formula only literals can stand, not {conjunct}")
    return literals, opaque
