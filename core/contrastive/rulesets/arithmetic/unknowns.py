"""States the numbers of a rulebook's sums to z3, and reads their values from its models.

Terms are written as SMT-LIB text, which z3 reads much faster than it builds them through its Python
classes. Every number is written as an exact fraction.
"""

import math
from collections.abc import Mapping
from fractions import Fraction
from typing import NamedTuple

import z3

from contrastive.rules import Rulebook
from contrastive.variables.axis import NULL_CUT, Cut, Numbers, exact


class Quantity(NamedTuple):
    """A sum or one of its variables, with the atoms that compare it with constants."""

    term: str
    """Its value in SMT-LIB."""
    factors: Mapping[str, Fraction]
    """The factor of each of its variables, by name."""
    cuts: list[Cut]
    """The constants in rising order."""
    atoms: list[str]
    """For each cut, the atom that the value lies below it."""
    null_atoms: list[str]
    """The atoms that one of its variables is null. It then counts as below every cut."""


class Unknowns:
    """The variables that stand in a rulebook's sums, with the cuts that the book has by now."""

    def __init__(self, book: Rulebook) -> None:
        self.context = z3.Context()
        self.axes = book.summed_axes()
        self.symbols = {name: f"x{number}" for number, name in enumerate(self.axes)}
        """The SMT-LIB name of each variable."""
        self.terms = {name: self._real_term(name) for name in self.axes}
        """z3's term for each variable, as a real number even if it is an integer."""
        self.null_atoms = {
            name: axis.null.name for name, axis in self.axes.items() if axis.variable.is_nullable
        }
        """For each variable that may be null, the atom that it is."""
        self.quantities = [
            self._quantity({name: Fraction(1)}, axis) for name, axis in self.axes.items()
        ]
        for total, axis in book.sums.items():
            factors = {summand.value: factor for summand, factor in total.summands}
            self.quantities.append(self._quantity(factors, axis))

    def declarations(self) -> str:
        """Returns the SMT-LIB commands that declare the variables, with their bounds."""
        commands = []
        for name, symbol in self.symbols.items():
            variable = self.axes[name].variable
            commands.append(f"(declare-const {symbol} {'Int' if variable.is_integer else 'Real'})")
            for sign, end in ((">=", variable.low), ("<=", variable.high)):
                if math.isfinite(end):
                    commands.append(f"(assert ({sign} {symbol} {numeral(end)}))")
        return "".join(commands)

    def weighted_sum(self, factors: Mapping[str, Fraction]) -> str:
        """Returns in SMT-LIB the sum of some variables, each times its factor."""
        products = (
            f"(* {numeral(factor)} {self.symbols[name]})" for name, factor in factors.items()
        )
        return f"(+ 0 {' '.join(products)})"

    def value_in(self, model: z3.ModelRef, name: str) -> Fraction:
        """Returns a variable's value in one of z3's models."""
        return Fraction(model.eval(self.terms[name], model_completion=True).as_string())

    def values_in(self, model: z3.ModelRef) -> dict[str, Fraction]:
        """Returns the value of each variable in one of z3's models."""
        return {name: self.value_in(model, name) for name in self.axes}

    def _real_term(self, name: str) -> z3.ArithRef:
        """Returns z3's term for the constant that `declarations` gives a variable."""
        if self.axes[name].variable.is_integer:
            return z3.ToReal(z3.Int(self.symbols[name], self.context))
        return z3.Real(self.symbols[name], self.context)

    def _quantity(self, factors: Mapping[str, Fraction], axis: Numbers) -> Quantity:
        """Returns the quantity with these factors, whose comparisons are on this axis."""
        cuts = [cut for cut in sorted(axis.cuts) if cut != NULL_CUT]
        atoms = [axis.cuts[cut].name for cut in cuts]
        null_atoms = [self.null_atoms[name] for name in factors if name in self.null_atoms]
        return Quantity(self.weighted_sum(factors), factors, cuts, atoms, null_atoms)


def numeral(number: float | Fraction) -> str:
    """Returns a number in SMT-LIB."""
    fraction = exact(number)
    size = f"(/ {abs(fraction.numerator)} {fraction.denominator})"
    return f"(- {size})" if fraction < 0 else size


def below(term: str, cut: Cut) -> str:
    """Returns in SMT-LIB that a term lies on the lower side of a cut."""
    return f"({'<=' if cut.is_included else '<'} {term} {numeral(cut.value)})"
