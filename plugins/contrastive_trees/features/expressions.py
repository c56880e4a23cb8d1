"""Arithmetic on columns: a sum of them with constant factors, or a ratio or product of two such."""

import ast
import math
import operator
import re
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any, NamedTuple

from contrastive import InputError, unknown
from contrastive.variables import QUOTED, Ends, unquoted

_OPERATIONS: dict[type, Callable[[Any, Any], Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
}
_FORM = "write a sum of columns with constant factors, or the ratio or product of two such"
_LONGEST = 2000


class Expression(NamedTuple):
    """An operation on two others, or else a column or a constant."""

    operation: Callable[[Any, Any], Any] | None = None
    operands: tuple["Expression", ...] = ()
    column: int | None = None
    constant: float = 0

    @property
    def columns(self) -> tuple[int, ...]:
        own = [self.column] * (self.column is not None)
        return tuple(dict.fromkeys([*own, *(c for x in self.operands for c in x.columns)]))  # type: ignore[list-item]

    @property
    def divisors(self) -> list["Expression"]:
        own = self.operands[1:] * (self.operation is operator.truediv)
        return [*own, *(each for operand in self.operands for each in operand.divisors)]

    def stays_whole(self, whole_columns: Collection[int]) -> bool:
        """Whether its value is whole whenever these columns are."""
        if self.operation is not None:
            are_whole = all(operand.stays_whole(whole_columns) for operand in self.operands)
            return are_whole and self.operation is not operator.truediv
        if self.column is None:
            return float(self.constant).is_integer()
        return self.column in whole_columns

    def by_names(self, names: Sequence[Any]) -> Any:
        """A value that is equal for equal formulas, whatever the places of their columns."""
        if self.operation is not None:
            return self.operation, *(operand.by_names(names) for operand in self.operands)
        return self.constant if self.column is None else (str(names[self.column]),)

    def at(self, values: Mapping[int, Any] | Sequence[Any]) -> Any:
        """For the value of each column, or for arrays of them."""
        if self.operation is None:
            return self.constant if self.column is None else values[self.column]
        return self.operation(self.operands[0].at(values), self.operands[1].at(values))

    def over(self, spans: Mapping[int, Ends]) -> Ends:
        """Bounds on its value, for columns within these ends."""
        if self.operation is None:
            return (self.constant, self.constant) if self.column is None else spans[self.column]
        first, second = (each.over(spans) for each in self.operands)
        if self.operation is operator.truediv and second[0] <= 0 <= second[1]:
            return -math.inf, math.inf
        corners = [self.operation(a, b) for a in first for b in second]
        return min(corners), max(corners)


def expression_of(text: object, names: Sequence[str]) -> Expression:
    """A name may stand as it is, or in quotes."""
    if not isinstance(text, str) or len(text) > _LONGEST:
        raise InputError(f"{text!r:.60} is not supported; {_FORM}")
    known = "|".join(map(re.escape, sorted(names, key=len, reverse=True)))
    number = r"(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?(?!\w)"

    def marked(found: re.Match[str]) -> str:
        if found["number"]:
            return found[0]
        if (name := unquoted(found[0])) not in names:
            raise unknown("column", name, names)
        return f"_{names.index(name)}"

    plain = text.translate(str.maketrans("×÷−", "*/-"))
    words = re.compile(rf"(?P<number>{number})|{QUOTED}|(?:{known})(?!\w)|\w++(?!\s*\()")
    try:
        expression, degree = _read(ast.parse(words.sub(marked, plain).strip(), mode="eval").body)
    except (SyntaxError, RecursionError, KeyError):
        degree = 3
    if degree > 2:
        raise InputError(f"{text!r} is not supported; {_FORM}")
    return expression


def _read(node: ast.expr) -> tuple[Expression, int]:
    """With its degree: 0 for a constant, 1 for a sum, and 2 for a ratio or product."""
    match node:
        case ast.Constant(value=int() | float() as value):
            return Expression(constant=value), 0
        case ast.Name(id=name) if name[1:].isdecimal():
            return Expression(column=int(name[1:])), 1
        case ast.UnaryOp(op=ast.USub() | ast.UAdd() as sign, operand=operand):
            return _read(
                ast.BinOp(
                    ast.Constant(-1 if isinstance(sign, ast.USub) else 1), ast.Mult(), operand
                )
            )
        case ast.BinOp(left=left, op=sign, right=right):
            (first, one), (second, other) = _read(left), _read(right)
            if isinstance(sign, ast.Add | ast.Sub):
                degree = max(one, other) + (min(one, other) > 0 and max(one, other) > 1)
            else:
                degree = max(one, isinstance(sign, ast.Div) and other > 0) + other
            return Expression(_OPERATIONS[type(sign)], (first, second)), degree
    raise KeyError
