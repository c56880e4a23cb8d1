"""The syntax tree of an expression, such as `debt <= 3 * income`, and its exact value.

Rule files, decision tables, DMN and the derived columns of models all parse into it. Numbers are
fractions, so 0.1 + 0.2 is 0.3. None is *null*, as in DMN's language FEEL: an operation on null
gives null, but for `=`, `!=`, `and`, `or` and `if`. Nothing here runs a file's text as code.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from contrastive.variables.axis import exact
from contrastive.variables.comparisons import TESTS
from contrastive.variables.dates import Day
from contrastive.variables.functions import (
    FUNCTIONS,
    NUMBER,
    DivisionByZeroError,
    applied,
    kind_of,
    value_text,
)

__all__ = [
    "CONSTANT",
    "FUNCTIONS",
    "NAME",
    "Expression",
    "applied",
    "constant",
    "kind_of",
    "named",
    "value_text",
]

CONSTANT, NAME = "constant", "name"
"""The `operation` of each kind of leaf."""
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
    """CONSTANT, NAME, a sign such as `+` or `<=`, `if`, `list`, or a key of `FUNCTIONS`."""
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

    @cached_property
    def size(self) -> int:
        """The number of its nodes. A part that stands in it twice counts twice."""
        return 1 + sum(operand.size for operand in self.operands)

    @cached_property
    def depth(self) -> int:
        """The most nodes on a way from its root to a leaf."""
        return 1 + max((operand.depth for operand in self.operands), default=0)

    def at(self, values: Mapping[Any, Any]) -> Any:
        """Returns its exact value. Raises InputError for a division by zero or a wrong type."""
        if self.operation == CONSTANT:
            return self.value
        if self.operation == NAME:
            return _exactly(values[self.value])
        if self.operation == "if":  # The other branch may divide by zero.
            condition, if_true, otherwise = self.operands
            return (if_true if condition.at(values) is True else otherwise).at(values)
        operands = [operand.at(values) for operand in self.operands]
        try:
            return applied(self.operation, *operands)
        except DivisionByZeroError as error:
            if self.operation in ("/", "modulo"):
                error.divisor = self.operands[-1]
            raise

    def __str__(self) -> str:
        if self.operation == CONSTANT:
            text = value_text(self.value)
            return f"({text})" if self.kind == NUMBER and "/" in text else text
        if self.operation == NAME:
            return str(self.value)
        if self.operation == "if":
            return "(if {} then {} else {})".format(*self.operands)
        if self.operation == "neg":
            return f"-{self.operands[0]._within(_PRECEDENCE['**'] + 1)}"
        if self.operation == "list":
            return f"[{', '.join(map(str, self.operands))}]"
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
    value = _exactly(value)
    return Expression(CONSTANT, value=value, kind=kind_of(value))


def named(name: Any) -> Expression:
    """Returns the leaf that reads a name."""
    return Expression(NAME, value=name)


def _exactly(value: Any) -> Any:
    """Returns a case's value as operations take it: a number as the fraction that it spells."""
    if isinstance(value, Day):
        return value.date
    if isinstance(value, list | tuple):
        return tuple(map(_exactly, value))
    return exact(value) if kind_of(value) == NUMBER else value
