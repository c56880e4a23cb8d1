"""Arithmetic on columns, as it occurs in the formula of a derived column and in an inequality.

An expression is a sum of columns with constant factors, or the ratio or product of two such sums.
It can be evaluated on values, on arrays of values, and on intervals.
"""

import ast
import math
import operator
import re
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from contrastive import InputError
from contrastive.variables import QUOTED, Ends, Test, unquoted
from contrastive_trees.features.feature import column_named

_OPERATIONS: dict[type, Callable[[Any, Any], Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
}
_NUMBER = r"(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?(?!\w)"
_SUPPORTED = "write a sum of columns with constant factors, or the ratio or product of two such"
_MAX_LENGTH = 2000
"""The most characters that a formula may have."""


@dataclass(frozen=True)
class Expression:
    """A node of an expression tree: an operation on two operands, a column, or a constant."""

    operation: Callable[[Any, Any], Any] | None = None
    operands: tuple["Expression", ...] = ()
    column: int | None = None
    constant: float = 0

    @cached_property
    def columns(self) -> tuple[int, ...]:
        """The columns that it reads, from left to right and without repeats."""
        if self.column is not None:
            return (self.column,)
        columns = (column for operand in self.operands for column in operand.columns)
        return tuple(dict.fromkeys(columns))

    @property
    def divisors(self) -> list["Expression"]:
        """All subexpressions that it divides by."""
        nested = [divisor for operand in self.operands for divisor in operand.divisors]
        return [self.operands[1], *nested] if self.operation is operator.truediv else nested

    def stays_whole(self, whole_columns: Collection[int]) -> bool:
        """Returns whether its value is a whole number whenever these columns hold whole numbers."""
        if self.operation is not None:
            are_whole = all(operand.stays_whole(whole_columns) for operand in self.operands)
            return are_whole and self.operation is not operator.truediv
        if self.column is None:
            return float(self.constant).is_integer()
        return self.column in whole_columns

    def by_names(self, names: Sequence[Any]) -> Any:
        """Returns a key that is equal for equal formulas, whatever the order of the columns."""
        if self.operation is not None:
            return self.operation, *(operand.by_names(names) for operand in self.operands)
        return self.constant if self.column is None else (str(names[self.column]),)

    def renumbered(self, numbers: Mapping[int, int]) -> "Expression":
        """Returns the same expression with new numbers for its columns, such as their axes."""
        if self.column is not None:
            return Expression(column=numbers[self.column])
        operands = tuple(operand.renumbered(numbers) for operand in self.operands)
        return Expression(self.operation, operands, constant=self.constant)

    def at(self, values: Mapping[int, Any] | Sequence[Any]) -> Any:
        """Returns its value, given a number or an array of numbers for every column."""
        if self.operation is None:
            return self.constant if self.column is None else values[self.column]
        return self.operation(self.operands[0].at(values), self.operands[1].at(values))

    def over(self, intervals: Mapping[int, Ends]) -> Ends:
        """Returns a lower and an upper bound on its value while the columns stay in intervals.

        The bounds are infinite if a divisor may be 0, and can be loose if a column occurs twice.
        """
        if self.operation is None:
            return (self.constant, self.constant) if self.column is None else intervals[self.column]
        left, right = self.operands[0].over(intervals), self.operands[1].over(intervals)
        if self.operation is operator.truediv and right[0] <= 0 <= right[1]:
            return -math.inf, math.inf
        corners = [self.operation(a, b) for a in left for b in right]
        return min(corners), max(corners)


class Inequality(NamedTuple):
    """A rule that compares columns, such as `debt <= 3 * income`. False if one is missing."""

    left: Expression
    test: Test
    """The comparison, such as `operator.le`."""
    right: Expression

    @property
    def columns(self) -> tuple[int, ...]:
        """The columns that either side reads."""
        return tuple(dict.fromkeys(self.left.columns + self.right.columns))

    def renumbered(self, numbers: Mapping[int, int]) -> "Inequality":
        """Returns the same rule with new numbers for its columns, such as their axes."""
        return Inequality(self.left.renumbered(numbers), self.test, self.right.renumbered(numbers))

    def may_hold(self, intervals: Mapping[int, Ends]) -> bool:
        """Returns False only if no values in the intervals meet the rule."""
        return any(self._at_extremes(intervals))

    def must_hold(self, intervals: Mapping[int, Ends]) -> bool:
        """Returns True only if all values in the intervals meet the rule."""
        return all(self._at_extremes(intervals))

    def _at_extremes(self, intervals: Mapping[int, Ends]) -> list[bool]:
        """Returns whether it holds where left less right is least, and where that is greatest."""
        if not intervals.keys() >= set(self.columns):  # A missing value has no interval.
            return [False]
        left, right = self.left.over(intervals), self.right.over(intervals)
        return [self.test(left[0], right[1]), self.test(left[1], right[0])]


def expression_of(text: object, names: Sequence[str]) -> Expression:
    """Returns the expression that a text spells, with the columns' names bare or in quotes.

    Raises InputError for an unknown column or an unsupported form.
    """
    if not isinstance(text, str) or len(text) > _MAX_LENGTH:
        raise InputError(f"{text!r:.60} is not supported; {_SUPPORTED}")

    def as_python(token: re.Match[str]) -> str:
        """Returns a number as it is, and the name of column 3 as the identifier `_3`."""
        if token["number"]:
            return token[0]
        return f"_{column_named(unquoted(token[0]), names)}"

    any_name = "|".join(map(re.escape, sorted(names, key=len, reverse=True)))
    tokens = re.compile(rf"(?P<number>{_NUMBER})|{QUOTED}|(?:{any_name})(?!\w)|\w++(?!\s*\()")
    source = tokens.sub(as_python, text.translate(str.maketrans("×÷−", "*/-")))
    try:
        return _parse(ast.parse(source.strip(), mode="eval").body).expression
    except (SyntaxError, RecursionError):
        raise InputError(f"{text!r} is not supported; {_SUPPORTED}") from None


class _Parsed(NamedTuple):
    """An expression with its degree, which limits what it may be combined with."""

    expression: Expression
    degree: int
    """0 for a constant, 1 for a sum of columns, and 2 for a ratio or a product of such sums."""


def _parse(node: ast.expr) -> _Parsed:
    """Returns Python's syntax tree as an expression. Raises SyntaxError if it is unsupported."""
    match node:
        case ast.Constant(value=int() | float() as value):
            return _Parsed(Expression(constant=value), 0)
        case ast.Name(id=name) if name[1:].isdecimal():
            return _Parsed(Expression(column=int(name[1:])), 1)
        case ast.UnaryOp(op=ast.USub() | ast.UAdd() as sign, operand=operand):
            factor = -1 if isinstance(sign, ast.USub) else 1
            return _parse(ast.BinOp(ast.Constant(factor), ast.Mult(), operand))
        case ast.BinOp(op=sign) if type(sign) in _OPERATIONS:
            left, right = _parse(node.left), _parse(node.right)
            degree = _degree(sign, left.degree, right.degree)
            if degree <= 2:
                operands = (left.expression, right.expression)
                return _Parsed(Expression(_OPERATIONS[type(sign)], operands), degree)
    raise SyntaxError


def _degree(sign: ast.operator, left: int, right: int) -> int:
    """Returns the degree of an operation from those of its operands. Above 2 is unsupported."""
    if isinstance(sign, ast.Add | ast.Sub):
        # Only a constant may be added to a ratio or a product.
        return 1 if left == right == 1 else left + right
    if isinstance(sign, ast.Div) and right > 0:
        return max(left, 1) + right  # A constant over a sum is a ratio too.
    return left + right
