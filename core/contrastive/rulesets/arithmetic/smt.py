"""Hands z3 a whole question at once: its clauses, and what the atoms of sums say about numbers.

A search that asks for many real cases is far quicker so than by the loop of `refining.py`, but it
learns no clauses that we can read. Terms are written as SMT-LIB text, which z3 reads much faster
than it builds them through its Python classes.

Import this module only for a rulebook that has sums, since z3 is slow to load.
"""

import math
import time
from collections.abc import Iterable, Iterator, Mapping
from fractions import Fraction

import z3

from contrastive.errors import BackendError
from contrastive.logic.circuit import Circuit
from contrastive.logic.explanation import Literal
from contrastive.logic.formula import Formula
from contrastive.rules import Rulebook
from contrastive.variables.axis import Cut, Numbers, exact

_LONGEST_WAIT = 2**31
"""In milliseconds. z3's own value for no time limit is not much larger."""


def numeral(number: float | Fraction) -> str:
    """Returns a number in SMT-LIB."""
    fraction = exact(number)
    size = f"(/ {abs(fraction.numerator)} {fraction.denominator})"
    return f"(- {size})" if fraction < 0 else size


def weighted_sum(factors: Mapping[str, Fraction]) -> str:
    """Returns in SMT-LIB the sum of some terms, each times its factor."""
    products = (f"(* {numeral(factor)} {term})" for term, factor in factors.items())
    return f"(+ 0 {' '.join(products)})"


def below(term: str, cut: Cut) -> str:
    """Returns in SMT-LIB that a term lies on the lower side of a cut."""
    return f"({'<=' if cut.is_included else '<'} {term} {numeral(cut.value)})"


def is_satisfiable(solver: z3.Solver | z3.Optimize, deadline: float) -> bool:
    """Returns whether the solver's assertions have a model. Raises TimeoutError at the deadline."""
    milliseconds = min((deadline - time.monotonic()) * 1000, _LONGEST_WAIT)
    if milliseconds < 1:
        raise TimeoutError
    solver.set(timeout=math.ceil(milliseconds))
    verdict = solver.check()
    if verdict != z3.unknown:
        return bool(verdict == z3.sat)
    if time.monotonic() >= deadline or solver.reason_unknown() in ("timeout", "canceled"):
        raise TimeoutError
    raise BackendError(f"the arithmetic solver gave up: {solver.reason_unknown()}")


class CaseSolver:
    """A solver whose models are the real cases of a rulebook that meet a background formula."""

    def __init__(self, book: Rulebook, background: Formula, deadline: float) -> None:
        self.context = z3.Context()
        self.deadline = deadline
        self._solver = z3.SimpleSolver(ctx=self.context)
        self._circuit = Circuit(book.atoms())
        self._axes = book.summed_axes()
        self.symbols = {name: f"x{number}" for number, name in enumerate(self._axes)}
        """The SMT-LIB name of each variable that stands in a sum."""
        self.quantities = [(self.symbols[name], axis, [name]) for name, axis in self._axes.items()]
        """Each such variable and each sum: its term, its axis and the names of its variables."""
        for total, axis in book.sums.items():
            factors = {summand.value: factor for summand, factor in total.summands}
            term = weighted_sum({self.symbols[name]: factor for name, factor in factors.items()})
            self.quantities.append((term, axis, list(factors)))
        self._declared_wires = 0
        self._solver.from_string(self.declarations())
        self._define_wires()
        self.require(*self._meanings())
        clauses = self._circuit.as_clauses(background)
        self._define_wires()
        self.require(*map(_clause, clauses))
        self._atoms = {
            name: z3.Bool(self.term(Literal(name)), self.context) for name in self._circuit.atoms
        }

    def declarations(self) -> str:
        """Returns the SMT-LIB commands that declare the variables of sums, with their bounds."""
        commands = []
        for name, symbol in self.symbols.items():
            variable = self._axes[name].variable
            commands.append(f"(declare-const {symbol} {'Int' if variable.is_integer else 'Real'})")
            for sign, end in ((">=", variable.low), ("<=", variable.high)):
                if math.isfinite(end):
                    commands.append(f"(assert ({sign} {symbol} {numeral(end)}))")
        return "".join(commands)

    def term(self, claim: Formula | Literal) -> str:
        """Returns the SMT-LIB term of a formula or a literal."""
        if isinstance(claim, Literal):
            return _wire(self._circuit.number(claim))
        wire = self._circuit.wire(claim)
        self._define_wires()
        return _wire(wire)

    def require(self, *terms: str) -> None:
        """Adds some SMT-LIB terms to the background."""
        self._solver.from_string("".join(f"(assert {term})" for term in terms))

    def model(self, *terms: str) -> z3.ModelRef | None:
        """Returns a case that meets these terms, or None. Raises TimeoutError at the deadline."""
        self._solver.push()
        try:
            self.require(*terms)
            return self._solver.model() if is_satisfiable(self._solver, self.deadline) else None
        finally:
            self._solver.pop()

    def true_atoms(self, model: z3.ModelRef) -> frozenset[str]:
        """Returns the atoms that are true in a model."""
        return frozenset(
            name
            for name, constant in self._atoms.items()
            if z3.is_true(model.eval(constant, model_completion=True))
        )

    def numbers(self, model: z3.ModelRef) -> dict[str, Fraction]:
        """Returns the value in a model of each variable that stands in a sum."""
        values = {}
        for name, symbol in self.symbols.items():
            declare = z3.Int if self._axes[name].variable.is_integer else z3.Real
            value = model.eval(declare(symbol, self.context), model_completion=True)
            values[name] = Fraction(value.as_string())
        return values

    def _meanings(self) -> Iterator[str]:
        """Yields what each atom of a sum, or of a variable in one, says about the numbers."""
        for term, axis, names in self.quantities:
            # Null is below every cut.
            nulls = " ".join(self.term(self._axes[name].null) for name in names)
            for cut, is_below in finite_cuts(axis):
                yield f"(= {self.term(is_below)} (or {nulls} {below(term, cut)}))"

    def _define_wires(self) -> None:
        """Gives z3 the atoms and gates that it does not have yet."""
        circuit, known = self._circuit, self._declared_wires
        if known == circuit.size:
            return
        wires = range(known + 1, circuit.size + 1)
        self._solver.from_string("".join(f"(declare-const {_wire(wire)} Bool)" for wire in wires))
        self.require(*map(_clause, circuit.clauses(after=known)))
        self._declared_wires = circuit.size


def finite_cuts(axis: Numbers) -> list[tuple[Cut, Formula]]:
    """Returns an axis's cuts in rising order, each with its atom, but not the cut for null."""
    return [(cut, axis.cuts[cut]) for cut in sorted(axis.cuts) if cut.value != -math.inf]


def _wire(wire: int) -> str:
    """Returns a wire of the circuit in SMT-LIB."""
    return f"w{wire}" if wire > 0 else f"(not w{-wire})"


def _clause(wires: Iterable[int]) -> str:
    """Returns a clause in SMT-LIB."""
    return f"(or {' '.join(map(_wire, wires))})"
