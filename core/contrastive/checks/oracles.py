"""Satisfiability and entailment relative to a problem's background, for the verifier."""

from functools import lru_cache
from math import inf
from typing import Protocol

from pysat.solvers import Glucose4

from contrastive.errors import InputError
from contrastive.ir.problem import Problem
from contrastive.logic.circuit import Circuit
from contrastive.logic.explanation import Literal
from contrastive.logic.formula import TRUE, Formula, Opaque
from contrastive.logic.notation import Op

_ATOM = Op.ATOM
_Parts = tuple[set[tuple[str, bool]], list[Opaque]]


class Oracle(Protocol):
    def model(self, formula: Formula) -> frozenset[str] | None: ...

    def counterexample(self, premise: Formula, conclusion: Formula) -> frozenset[str] | None: ...


def oracle_for(problem: Problem, deadline: float = inf) -> Oracle:
    return TermOracle(problem.background, deadline) if problem.is_opaque else SatOracle(problem)


def satisfy(problem: Problem, formula: Formula) -> frozenset[str] | None:
    """The true atoms of a model of `formula` and the problem's background, if there is one."""
    return oracle_for(problem).model(formula)


class SatOracle:
    def __init__(self, problem: Problem) -> None:
        self._circuit = Circuit(problem.atoms)
        self._background = self._circuit.wire(problem.background)
        self._solver = Glucose4()
        self._defined = 0

    def model(self, formula: Formula) -> frozenset[str] | None:
        return self._solve(self._circuit.wire(formula))

    def counterexample(self, premise: Formula, conclusion: Formula) -> frozenset[str] | None:
        return self._solve(self._circuit.wire(premise), -self._circuit.wire(conclusion))

    def _solve(self, *wires: int) -> frozenset[str] | None:
        self._solver.append_formula(self._circuit.clauses(after=self._defined))
        self._defined = self._circuit.size
        if not self._solver.solve([self._background, *wires]):
            return None
        return self._circuit.assignment(self._solver.get_model()[: self._circuit.true])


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
    literals, opaque, conjuncts = set(), [], formula.conjuncts()
    for conjunct in conjuncts:
        if conjunct.op is _ATOM:
            literals.add((conjunct.name, True))
        elif isinstance(conjunct, Opaque):
            opaque.append(conjunct)
        elif literal := Literal.of(conjunct):
            literals.add(literal)
        else:
            raise InputError(f"beside an opaque formula only literals can stand, not {conjunct}")
    return literals, opaque
