"""The syntax tree of an expression, such as `debt <= 3 * income`, and its exact value.

Rule files, decision tables, DMN and the derived columns of models all parse into it. Numbers are
fractions, so 0.1 + 0.2 is 0.3. None is *null*, as in DMN's language FEEL: an operation on null
gives null, but for `=`, `!=`, `and`, `or` and `if`. Nothing here runs a file's text as code.
"""

import json
import operator
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import date
from decimal import Context, Decimal
from fractions import Fraction
from functools import cached_property
from typing import Any

from contrastive.errors import InputError
from contrastive.variables.axis import exact
from contrastive.variables.comparisons import TESTS
from contrastive.variables.wording import number_text

CONSTANT, NAME = "constant", "name"
"""The `operation` of each kind of leaf."""
_DIGITS = Context(prec=34)
"""FEEL's precision, for a result that no fraction of a useful size holds."""
_MOST_POWER_BITS = 100_000
"""A whole power is exact while it has at most about this many binary digits."""
_PRECEDENCE = {
    "or": 1,
    "and": 2,
    **dict.fromkeys(TESTS, 3),
    "+": 4,
    "-": 4,
    "*": 5,
    "/": 5,
    "**": 6,
}


@dataclass(frozen=True)
class Expression:
    """A node of the tree: a constant, a name, or an operation on its operands."""

    operation: str
    """CONSTANT, NAME, a sign such as `+` or `<=`, or a key of `FUNCTIONS`."""
    operands: tuple["Expression", ...] = ()
    value: Any = None
    """A leaf's constant or name."""
    kind: str = ""
    """The type of a constant. It tells 1 from true, which Python takes to be equal."""

    @cached_property
    def names(self) -> tuple[Any, ...]:
        """The names that it reads, from left to right and without repeats."""
        if self.operation == NAME:
            return (self.value,)
        return tuple(dict.fromkeys(name for operand in self.operands for name in operand.names))

    def at(self, values: Mapping[Any, Any]) -> Any:
        """Returns its exact value. Raises InputError for a division by zero or a wrong type."""
        if self.operation == CONSTANT:
            return self.value
        if self.operation == NAME:
            return _exactly(values[self.value])
        if self.operation == "if":  # The other branch may divide by zero.
            condition, if_true, otherwise = self.operands
            return (if_true if condition.at(values) is True else otherwise).at(values)
        return applied(self.operation, *(operand.at(values) for operand in self.operands))

    def __str__(self) -> str:
        if self.operation == CONSTANT:
            return value_text(self.value)
        if self.operation == NAME:
            return str(self.value)
        if self.operation == "if":
            return "(if {} then {} else {})".format(*self.operands)
        if self.operation == "neg":
            return f"-{self.operands[0]._within(_PRECEDENCE['**'] + 1)}"
        if self.operation not in _PRECEDENCE:
            return f"{self.operation}({', '.join(map(str, self.operands))})"
        level, (first, *others) = _PRECEDENCE[self.operation], self.operands
        texts = [first._within(level), *(other._within(level + 1) for other in others)]
        return f" {self.operation} ".join(texts)

    def _within(self, level: int) -> str:
        """Returns its text, in brackets if it binds less tightly than this level."""
        return f"({self})" if _PRECEDENCE.get(self.operation, level) < level else str(self)


def constant(value: Any) -> Expression:
    """Returns the leaf of a number, a text, a truth value, a date or None."""
    return Expression(CONSTANT, value=_exactly(value), kind=kind_of(value))


def named(name: Any) -> Expression:
    """Returns the leaf that reads a name."""
    return Expression(NAME, value=name)


def kind_of(value: Any) -> str:
    """Returns the type of a value, by its name in FEEL."""
    kinds = {type(None): "null", bool: "boolean", str: "string", date: "date", tuple: "list"}
    return next((name for kind, name in kinds.items() if isinstance(value, kind)), "number")


def value_text(value: Any) -> str:
    """Returns a value as an expression writes it."""
    if kind_of(value) == "number":
        return number_text(value)
    if isinstance(value, tuple):
        return f"[{', '.join(map(value_text, value))}]"
    return value.isoformat() if isinstance(value, date) else json.dumps(value, ensure_ascii=False)


def applied(operation: str, *values: Any) -> Any:
    """Returns the result of an operation on constants. Raises InputError if it has none."""
    if operation in ("and", "or"):
        deciding = operation == "or"
        if any(value is deciding for value in values):
            return deciding
        return not deciding if all(isinstance(value, bool) for value in values) else None
    if any(value is None for value in values):
        is_equality = TESTS.get(operation) in (operator.eq, operator.ne)
        return TESTS[operation](*(value is None for value in values)) if is_equality else None
    kinds = set(map(kind_of, values))
    if operation in TESTS and len(kinds) == 1:
        return TESTS[operation](*values)
    if operation in _ARITHMETIC and (
        kinds == {"number"} or (operation, kinds) == ("+", {"string"})
    ):
        try:
            return _ARITHMETIC[operation](*values)
        except ZeroDivisionError:
            raise InputError("there is a division by zero") from None
    if operation in FUNCTIONS:
        return FUNCTIONS[operation](*values)
    raise InputError(f"{operation!r} does not fit {' and '.join(map(value_text, values))}")


def _exactly(value: Any) -> Any:
    """Returns a number as the fraction that it is written as, and any other value as it is."""
    return exact(value) if kind_of(value) == "number" else value


def _power(base: Fraction, exponent: Fraction) -> Fraction:
    """Returns a power: exactly if the exponent is whole and not too large, or else to 34 digits."""
    bits = (base.numerator.bit_length() + base.denominator.bit_length()) * abs(exponent)
    if exponent.denominator == 1 and bits <= _MOST_POWER_BITS:
        return base**exponent.numerator
    decimals = (_DIGITS.divide(Decimal(n.numerator), n.denominator) for n in (base, exponent))
    try:
        return Fraction(_DIGITS.power(*decimals))
    except ArithmeticError:
        raise InputError(f"{value_text(base)} ** {value_text(exponent)} has no value") from None


_ARITHMETIC: dict[str, Callable[..., Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "**": _power,
    "neg": operator.neg,
    "abs": abs,
    "min": lambda *numbers: min(numbers),
    "max": lambda *numbers: max(numbers),
}
FUNCTIONS: dict[str, Callable[..., Any]] = {
    "not": lambda truth: not truth if isinstance(truth, bool) else None,
}
"""The further functions, by name. They get constants, of which none is null."""
