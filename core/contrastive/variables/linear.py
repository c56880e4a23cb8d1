"""Sums with constant factors, such as `debt - 3 * income + 500`, held exactly.

A *summand* is usually the name of a number. It may also be an expression that is not linear, such
as `debt / income`, which the sum then treats as one more number. A date counts as its `Day`.
"""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property, reduce
from typing import Any

from contrastive.errors import InputError
from contrastive.variables.dates import FIRST_DAY, LAST_DAY, Day
from contrastive.variables.expressions import CONSTANT, NAME, Expression, constant
from contrastive.variables.functions import DATE, NUMBER, STRING, applied, kind_of

_LONGEST_DELAY = 200_000
"""In a sum that is a date, a larger constant is itself a date, and no number of days."""


@dataclass(frozen=True)
class Linear:
    """Some summands, each times a factor that is not 0, and a constant. Equal sums are equal."""

    summands: tuple[tuple[Expression, Fraction], ...] = ()
    """Each with its factor, in the order of their texts."""
    offset: Fraction = Fraction(0)
    kind: str = NUMBER
    """The type of its value. It may also be a date, or a text that is its only summand."""

    @classmethod
    def single(cls, summand: Expression, kind: str = NUMBER) -> "Linear":
        """Returns the sum whose value is that of one expression, which is not looked into."""
        return cls(((summand, Fraction(1)),), kind=kind)

    @classmethod
    def of(cls, expression: Expression) -> "Linear":
        """Returns a numeric expression as a sum. What is not linear in it becomes a summand."""
        operation = expression.operation
        if operation == CONSTANT:
            return cls(offset=_as_number(expression.value))
        if operation in ("+", "-", "neg", "*", "/"):
            first, last = cls.of(expression.operands[0]), cls.of(expression.operands[-1])
            if operation == "neg":
                return first * Fraction(-1)
            if operation in ("+", "-"):
                return first + last if operation == "+" else first - last
            if operation == "*" and not (first.summands and last.summands):
                return first * last.offset if first.summands else last * first.offset
            if operation == "/" and not last.summands and last.offset:
                return first * (1 / last.offset)
        return cls.single(expression)

    @cached_property
    def factors(self) -> dict[str, Fraction]:
        """The factor of each summand, by its name or its text."""
        return {str(summand): factor for summand, factor in self.summands}

    @property
    def is_plain(self) -> bool:
        """Whether every summand is a name."""
        return all(summand.operation == NAME for summand, _ in self.summands)

    @property
    def expression(self) -> Expression:
        """The same sum as a syntax tree, with what is added before what is taken away."""
        parts = [(factor < 0, _times(abs(factor), summand)) for summand, factor in self.summands]
        if self.offset or not parts:
            parts.append((self.offset < 0, constant(abs(self.offset))))
        (is_negative, first), *others = sorted(parts, key=lambda part: part[0])
        return reduce(
            lambda total, part: Expression("-" if part[0] else "+", (total, part[1])),
            others,
            Expression("neg", (first,)) if is_negative else first,
        )

    def __add__(self, other: "Linear") -> "Linear":
        return _collected([*self.summands, *other.summands], self.offset + other.offset)

    def __sub__(self, other: "Linear") -> "Linear":
        return self + other * Fraction(-1)

    def __mul__(self, scale: Fraction) -> "Linear":
        scaled = ((summand, factor * scale) for summand, factor in self.summands)
        return _collected(scaled, self.offset * scale)

    def __str__(self) -> str:
        if self.kind == DATE and self.offset > _LONGEST_DELAY:
            first_day = Day(self.offset)
            return f"{Linear(self.summands)} days after {first_day}"
        return str(self.expression)

    def at(self, values: Mapping[str, Any]) -> Any:
        """Returns its exact value, given that of each name. It is None if a summand is."""
        if self.kind == STRING:
            return self.summands[0][0].at(values)
        total = self.offset
        for summand, factor in self.summands:
            value = summand.at(values)
            if value is None:
                return None
            total += factor * _as_number(value)
        if self.kind == DATE:
            if not FIRST_DAY <= total <= LAST_DAY:
                inputs = ", ".join(f"{name} = {values[name]}" for name in self.expression.names)
                cause = f"the date {self} is outside the years 1 to 9999"
                raise InputError(f"{cause} (with {inputs})" if inputs else cause)
            return Day.of(applied("+", FIRST_DAY.date, total - FIRST_DAY))
        return total

    def normalised(self) -> tuple["Linear", Fraction]:
        """Returns the one sum that stands for all its multiples, and the scale that gives this one.

        That sum has no constant, and whole factors with no common divisor, the first above 0.
        """
        factors = [factor for _, factor in self.summands]
        numerator = math.gcd(*(factor.numerator for factor in factors))
        scale = Fraction(numerator, math.lcm(*(factor.denominator for factor in factors)))
        scale = scale if factors[0] > 0 else -scale
        return Linear(self.summands) * (1 / scale), scale


def _as_number(value: Any) -> Fraction:
    """Returns a number as it is, and a date as its day."""
    return Fraction(value.toordinal() if kind_of(value) == DATE else value)


def _collected(summands: Iterable[tuple[Expression, Fraction]], offset: Fraction) -> Linear:
    """Returns the sum in which each summand stands once, and none has the factor 0."""
    factors: dict[Expression, Fraction] = {}
    for summand, factor in summands:
        factors[summand] = factors.get(summand, 0) + factor
    ordered = sorted(factors.items(), key=lambda pair: str(pair[0]))
    return Linear(tuple(pair for pair in ordered if pair[1]), offset)


def _times(factor: Fraction, summand: Expression) -> Expression:
    """Returns the product, without a factor of 1."""
    return summand if factor == 1 else Expression("*", (constant(factor), summand))
