"""Arithmetic on columns, as it occurs in the formula of a derived column and in an inequality.

An expression is a sum of columns with constant factors, or the ratio or product of two such sums.
The core parses it and holds its tree. Here it is evaluated in floats, as a model's data was made:
on values, on arrays of values, and on intervals.
"""

import math
import operator
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from contrastive import InputError, unknown
from contrastive.expressions import CONSTANT, NAME, Expression, ExpressionSyntax, constant, named
from contrastive.variables import Ends, Test, unquoted

OPERATIONS: dict[str, Callable[[Any, Any], Any]] = {
    "/": operator.truediv,
    "*": operator.mul,
    "+": operator.add,
    "-": operator.sub,
}
_SUPPORTED = "write a sum of columns with constant factors, or the ratio or product of two such"
_MAX_LENGTH = 2000
"""The most characters that a formula may have."""


@dataclass(frozen=True)
class ColumnExpression:
    """An expression over columns, in floats. Its parts are cached for the searches."""

    tree: Expression
    """Its names are the columns' numbers, and its operations are `OPERATIONS`."""

    @cached_property
    def operation(self) -> Callable[[Any, Any], Any] | None:
        """The function of its two operands, or None for a column or a constant."""
        return OPERATIONS.get(self.tree.operation)

    @cached_property
    def operands(self) -> tuple["ColumnExpression", ...]:
        """The left and the right operand, if it has an operation."""
        return tuple(map(ColumnExpression, self.tree.operands))

    @cached_property
    def column(self) -> int | None:
        """The column, if it is just one."""
        return self.tree.value if self.tree.operation == NAME else None

    @cached_property
    def constant(self) -> float:
        """The number, if it is just one, and else 0."""
        number = self.tree.value if self.tree.operation == CONSTANT else 0
        return int(number) if number.denominator == 1 and abs(number) < 2**53 else float(number)

    @cached_property
    def columns(self) -> tuple[int, ...]:
        """The columns that it reads, from left to right and without repeats."""
        return self.tree.names

    @property
    def divisors(self) -> list["ColumnExpression"]:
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

    def by_names(self, names: Sequence[Any]) -> Expression:
        """Returns a key that is equal for equal formulas, whatever the order of the columns."""
        return _renamed(self.tree, lambda column: str(names[column]))

    def renumbered(self, numbers: Mapping[int, int]) -> "ColumnExpression":
        """Returns the same expression with new numbers for its columns, such as their axes."""
        return ColumnExpression(_renamed(self.tree, numbers.__getitem__))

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

    left: ColumnExpression
    test: Test
    """The comparison, such as `operator.le`."""
    right: ColumnExpression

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


def expression_of(text: object, names: Sequence[str]) -> ColumnExpression:
    """Returns the expression that a text spells, with the columns' names bare or in quotes.

    Raises InputError for an unknown column or an unsupported form.
    """
    if not isinstance(text, str) or len(text) > _MAX_LENGTH:
        raise InputError(f"{text!r:.60} is not supported; {_SUPPORTED}")
    try:
        tree = _ColumnSyntax(names).parse(text)
    except _UnknownColumnError:
        raise
    except InputError:
        raise InputError(f"{text!r} is not supported; {_SUPPORTED}") from None
    tree = _renamed(tree, names.index)
    if _degree(tree) > 2:
        raise InputError(f"{text!r} is not supported; {_SUPPORTED}")
    return ColumnExpression(tree)


class _UnknownColumnError(InputError):
    """A formula has a word that names no column."""


class _ColumnSyntax(ExpressionSyntax):
    """Expressions in which every word, even one in quotes, names a column."""

    max_depth = 230  # Near the most that Python's stack allows. Rule sets need more of it.

    def other_word(self, written: str) -> Expression:
        """Raises the error for an unknown column."""
        raise _UnknownColumnError(str(unknown("column", unquoted(written), self.names.all)))


def _renamed(tree: Expression, new_name: Callable[[Any], Any]) -> Expression:
    """Returns a tree with other names, in which each negation is a product with -1."""
    if tree.operation == NAME:
        return named(new_name(tree.value))
    operands = tuple(_renamed(operand, new_name) for operand in tree.operands)
    if tree.operation == "neg":
        return Expression("*", (constant(-1), *operands))
    return Expression(tree.operation, operands) if operands else tree


def _degree(tree: Expression) -> float:
    """Returns 0 for a constant, 1 for a sum of columns, and 2 for a ratio or product of such sums.

    Anything that is not supported has a higher degree.
    """
    if tree.operation == NAME:
        return 1
    if tree.operation not in OPERATIONS:
        return 0 if tree.kind == "number" else math.inf
    left, right = map(_degree, tree.operands)
    if tree.operation in ("+", "-"):
        # Only a constant may be added to a ratio or a product.
        return 1 if left == right == 1 else left + right
    if tree.operation == "/" and right > 0:
        return max(left, 1) + right  # A constant over a sum is a ratio too.
    return left + right
