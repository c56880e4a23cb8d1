"""Hands z3 a whole question at once: its clauses, and what the atoms of sums say about numbers.

A search that asks for many real cases is far quicker so than by the loop of `refining.py`, but it
learns no clauses that we can read.

Import this module only for a rulebook that has sums, since z3 is slow to load.
"""

import math
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence

import z3

from contrastive.checks.probe import Probe
from contrastive.errors import BackendError
from contrastive.logic.circuit import Circuit
from contrastive.logic.explanation import Literal
from contrastive.logic.formula import Formula, all_of
from contrastive.rules import Rulebook
from contrastive.rulesets.arithmetic.unknowns import Unknowns, below

_LONGEST_WAIT = 2**31
"""In milliseconds. z3's own value for no time limit is not much larger."""


def is_satisfiable(solver: z3.Solver | z3.Optimize, deadline: float, *assumed: z3.BoolRef) -> bool:
    """Returns whether the solver's assertions have a model. Raises TimeoutError at the deadline."""
    milliseconds = min((deadline - time.monotonic()) * 1000, _LONGEST_WAIT)
    if milliseconds < 1:
        raise TimeoutError
    solver.set(timeout=math.ceil(milliseconds))
    verdict = solver.check(*assumed)
    if verdict != z3.unknown:
        return bool(verdict == z3.sat)
    if time.monotonic() >= deadline or solver.reason_unknown() in ("timeout", "canceled"):
        raise TimeoutError
    raise BackendError(f"the arithmetic solver gave up: {solver.reason_unknown()}")


class SmtSolver:
    """A solver with PySAT's methods, whose models all have real values.

    Its variables are *wires*, which are numbered from 1. The first ones are the `atoms`.
    """

    def __init__(self, book: Rulebook, atoms: Sequence[str], deadline: float = math.inf) -> None:
        self.unknowns = Unknowns(book)
        self.deadline = deadline
        self._solver = z3.SimpleSolver(ctx=self.unknowns.context)
        self._solver.set(relevancy=0)  # It is quicker on circuits, and gives every atom a value.
        self._wire_count = 0
        self._constants: dict[int, z3.BoolRef] = {}
        self._solver.from_string(self.unknowns.declarations())
        self._declare_wires(len(atoms))
        self.require(*self._meanings({name: _wire(wire) for wire, name in enumerate(atoms, 1)}))

    def require(self, *terms: str) -> None:
        """Asserts some SMT-LIB terms."""
        if terms:
            self._solver.from_string("".join(f"(assert {term})" for term in terms))

    def append_formula(self, clauses: Iterable[Sequence[int]]) -> None:
        """Asserts some clauses."""
        listed = list(clauses)
        self._declare_wires(max((abs(wire) for clause in listed for wire in clause), default=0))
        self.require(*map(_clause, listed))

    def set_phases(self, wires: Sequence[int]) -> None:
        """Does nothing, since phases are only a hint."""

    def solve(self, wires: Sequence[int] = ()) -> bool:
        """Returns whether the wires can all be true. Raises TimeoutError at the deadline."""
        return is_satisfiable(self._solver, self.deadline, *map(self.constant, wires))

    def get_model(self) -> "_SignedWires":
        """Returns each wire with its sign in the model that was just found."""
        return _SignedWires(self, self._solver.model(), self._wire_count)

    def constant(self, wire: int) -> z3.BoolRef:
        """Returns z3's term for a wire."""
        if wire not in self._constants:
            is_true = z3.Bool(_wire(abs(wire)), self.unknowns.context)
            self._constants[wire] = is_true if wire > 0 else z3.Not(is_true)
        return self._constants[wire]

    def get_core(self) -> list[int]:
        """Returns those of the assumed wires that the last refutation used."""
        core = {term.get_id() for term in self._solver.unsat_core()}
        return [wire for wire, term in self._constants.items() if term.get_id() in core]

    def _meanings(self, wires: Mapping[str, str]) -> Iterator[str]:
        """Yields what each atom of a sum, or of a variable in one, says about the numbers."""
        for quantity in self.unknowns.quantities:
            nulls = " ".join(wires[name] for name in quantity.null_atoms)
            for cut, name in zip(quantity.cuts, quantity.atoms, strict=True):
                yield f"(= {wires[name]} (or false {nulls} {below(quantity.term, cut)}))"

    def _declare_wires(self, count: int) -> None:
        """Declares the wires up to this number that are new."""
        wires = range(self._wire_count + 1, count + 1)
        if wires:
            self._solver.from_string("".join(f"(declare-const w{wire} Bool)" for wire in wires))
            self._wire_count = count


class _SignedWires:
    """A model as PySAT lists it. A wire is looked up on demand, since most never are."""

    def __init__(self, solver: SmtSolver, model: z3.ModelRef, count: int) -> None:
        self._solver, self._model, self._count = solver, model, count

    def __len__(self) -> int:
        return self._count

    def __getitem__(self, index: int) -> int:
        wire = index + 1
        value = self._model.eval(self._solver.constant(wire), model_completion=True)
        return wire if z3.is_true(value) else -wire

    def __iter__(self) -> Iterator[int]:
        return map(self.__getitem__, range(self._count))


class CaseSolver(SmtSolver):
    """Finds the cases of a rulebook that meet a background formula and some SMT-LIB terms."""

    def __init__(self, book: Rulebook, background: Formula, deadline: float) -> None:
        self._circuit = Circuit(book.atoms())
        super().__init__(book, self._circuit.atoms, deadline)
        self.append_formula([*self._circuit.as_clauses(background), *self._circuit.clauses()])

    def term(self, claim: Formula | Literal) -> str:
        """Returns the SMT-LIB term of a formula or a literal."""
        circuit = self._circuit
        if isinstance(claim, Literal):
            return _wire(circuit.number(claim))
        defined_wires = circuit.size
        wire = circuit.wire(claim)
        self.append_formula(circuit.clauses(after=defined_wires))
        return _wire(wire)

    def model(self, *terms: str) -> z3.ModelRef | None:
        """Returns a case that meets these terms, or None. Raises TimeoutError at the deadline."""
        self._solver.push()
        try:
            self.require(*terms)
            return self._solver.model() if self.solve() else None
        finally:
            self._solver.pop()

    def true_atoms(self, model: z3.ModelRef) -> frozenset[str]:
        """Returns the atoms that are true in a model."""
        return self._circuit.assignment(_SignedWires(self, model, len(self._circuit.atoms)))


def smt_probe(book: Rulebook, background: Formula) -> Probe:
    """Returns a probe like that of `cases.probe_of`, with z3 in the place of its SAT solver."""
    return Probe(
        book.atoms(), all_of([background, *book.laws()]), lambda _, atoms: SmtSolver(book, atoms)
    )


def _wire(wire: int) -> str:
    """Returns a wire of the circuit in SMT-LIB."""
    return f"w{wire}" if wire > 0 else f"(not w{-wire})"


def _clause(wires: Iterable[int]) -> str:
    """Returns a clause in SMT-LIB."""
    return f"(or {' '.join(map(_wire, wires))})"
