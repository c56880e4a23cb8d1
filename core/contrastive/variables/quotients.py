"""Turns exact fractions into the plain numbers that cases and answers hold."""

from fractions import Fraction

_LARGEST_SHOWN_DENOMINATOR = 10**30
"""A longer fraction, such as a computed instalment, prints as the nearest float."""


class Quotient(float):
    """A number such as a third, which no decimal is. It prints and evaluates exactly.

    To JSON, and to all code that does not ask for its `fraction`, it is the nearest float.
    """

    fraction: Fraction

    def __new__(cls, fraction: Fraction) -> "Quotient":
        number = super().__new__(cls, fraction)
        number.fraction = fraction
        return number

    def __reduce__(self) -> tuple[type["Quotient"], tuple[Fraction]]:
        return Quotient, (self.fraction,)

    def __repr__(self) -> str:
        is_readable = self.fraction.denominator <= _LARGEST_SHOWN_DENOMINATOR
        return str(self.fraction) if is_readable else repr(float(self))


def plain_number(fraction: Fraction) -> float:
    """Returns the integer or the float that is written as this fraction, or else a `Quotient`."""
    if fraction.denominator == 1:
        return fraction.numerator
    is_decimal = Fraction(repr(float(fraction))) == fraction
    return float(fraction) if is_decimal else Quotient(fraction)
