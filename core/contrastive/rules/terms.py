"""Turns an expression into what it means for all cases of a rulebook.

A *term* lists the *pieces* that an expression can come to, each with the formula under which it
does. A piece is a constant, or a sum of numeric variables. So `max(debt, 500)` is `debt` where
`debt >= 500`, and 500 elsewhere. A comparison of two sums is one atom of the rulebook.

A summand that is not linear becomes a *computed* variable when it is first compared, unless it is a
ratio of two sums that is compared with a constant.
"""

import operator
from collections.abc import Iterable, Iterator, Mapping
from fractions import Fraction
from functools import reduce
from itertools import product
from math import prod
from typing import TYPE_CHECKING, Any

from contrastive.errors import InputError
from contrastive.logic.formula import FALSE, TRUE, Formula, all_of, any_of, atom
from contrastive.variables.comparisons import MIRRORED, TESTS, Test
from contrastive.variables.expressions import (
    CONSTANT,
    NAME,
    Expression,
    applied,
    constant,
    kind_of,
    named,
)
from contrastive.variables.linear import Linear

if TYPE_CHECKING:
    from contrastive.rules.rulebook import Rulebook

Piece = Expression | Linear
"""A leaf that is a constant, or a sum with at least one summand."""
Term = dict[Piece, Formula]
"""The formulas exclude each other, and together hold for every case."""
COLLECTED = "collected"
"""The `operation` of the piece for a table's list. Its `value` is the decision and the output."""
_MOST_PIECES = 10_000
"""The most combinations of pieces that one operation may have."""
_NULL, _TRUE, _FALSE = map(constant, (None, True, False))


def piece_of(value: Any) -> Piece:
    """Returns a value of an outcome, which is a constant or a sum, as a piece."""
    if isinstance(value, Linear):
        return value if value.summands else constant(value.offset)
    return constant(value)


def term_of(pieces: Iterable[tuple[Piece, Formula]]) -> Term:
    """Returns the term with these pieces. Equal ones are joined, and impossible ones left out."""
    formulas: dict[Piece, list[Formula]] = {}
    for piece, formula in pieces:
        if formula is not FALSE:
            formulas.setdefault(piece, []).append(formula)
    if len(formulas) == 1:
        return dict.fromkeys(formulas, TRUE)
    return {piece: any_of(ways) for piece, ways in formulas.items()}


class Terms:
    """Makes the terms of one rulebook, to which it adds the atoms and variables that they need."""

    def __init__(self, book: "Rulebook") -> None:
        self._book = book

    def of(self, expression: Expression, scope: Mapping[str, Term] | None = None) -> Term:
        """Returns an expression's term. A name that is not in `scope` is one of the rulebook."""
        if expression.operation == CONSTANT:
            return {expression: TRUE}
        if expression.operation == NAME:
            return (scope or {}).get(expression.value) or self._variable(expression.value)
        operands = [self.of(operand, scope) for operand in expression.operands]
        return self.applied(expression.operation, *operands)

    @staticmethod
    def truth(term: Term) -> Formula:
        """Returns the formula that a term is true, and not false or null."""
        return term.get(_TRUE, FALSE)

    def applied(self, operation: str, *operands: Term) -> Term:
        """Returns the term of an operation. Raises InputError if the types do not fit."""
        if operation == "if":
            holds = self.truth(operands[0])
            branches = ((holds, operands[1]), (~holds, operands[2]))
            return term_of(
                (piece, taken & formula)
                for taken, term in branches
                for piece, formula in term.items()
            )
        if operation in ("and", "or", "min", "max") and len(operands) > 2:
            return reduce(lambda first, second: self.applied(operation, first, second), operands)
        if prod(map(len, operands)) > _MOST_PIECES:
            raise InputError(f"{operation!r} has over {_MOST_PIECES:,} combinations of values")
        results = []
        for combination in product(*(term.items() for term in operands)):
            pieces, formulas = zip(*combination, strict=True)
            together = all_of(formulas)
            for piece, formula in self._on_pieces(operation, pieces):
                results.append((piece, together & formula))
        return term_of(results)

    def _variable(self, name: str) -> Term:
        """Returns the term of an input, or of a decision's output."""
        book = self._book
        if name in book.outputs and name not in book.axes:
            return self._output(name)
        variable = book.variable(name)
        if variable.categories is None:
            return {Linear.of(named(name)): TRUE}
        if name not in book.axes:
            return {_TRUE: atom(name), _FALSE: ~atom(name)}
        return term_of(
            (constant(category), book.compared(name, operator.eq, category))
            for category in variable.categories
        )

    def _output(self, name: str) -> Term:
        """Returns the term of a decision's output, which is null where it has no value."""
        from contrastive.rules.output_terms import output_term  # It imports this module.

        return output_term(self._book, *self._book.outputs[name])

    def _on_pieces(
        self, operation: str, pieces: Iterable[Piece]
    ) -> Iterator[tuple[Piece, Formula]]:
        """Yields what an operation on single pieces can come to, each with its condition."""
        operands = list(pieces)
        if any(getattr(piece, "operation", None) == COLLECTED for piece in operands):
            from contrastive.rules.output_terms import applied_to_list  # It imports this module.

            yield from applied_to_list(self, operation, operands).items()
            return
        constants = [piece.value for piece in operands if isinstance(piece, Expression)]
        if len(constants) == len(operands):
            yield constant(applied(operation, *constants)), TRUE
            return
        if any(kind_of(value) != "number" for value in constants):
            # Any number gives the same result beside null, or the same error beside another type.
            values = [
                Fraction(1) if isinstance(piece, Linear) else piece.value for piece in operands
            ]
            yield constant(applied(operation, *values)), TRUE
            return
        sums = [piece if isinstance(piece, Linear) else Linear.of(piece) for piece in operands]
        if operation in TESTS:
            holds = self.compared(sums[0] - sums[1], TESTS[operation])
            yield from ((_TRUE, holds), (_FALSE, ~holds))
        elif operation in ("min", "max", "abs"):
            first, second = sums[0], sums[-1] * Fraction(-1 if operation == "abs" else 1)
            is_first = self.compared(
                first - second, operator.le if operation == "min" else operator.ge
            )
            yield from ((piece_of(first), is_first), (piece_of(second), ~is_first))
        elif operation == "/" and _is_plain(sums[1]):
            is_zero = self.compared(sums[1], operator.eq)
            yield from ((_NULL, is_zero), (_combined(operation, sums), ~is_zero))
        else:
            yield _combined(operation, sums), TRUE

    def compared(self, difference: Linear, test: Test) -> Formula:
        """Returns the formula that a sum passes a test against 0."""
        if not difference.summands:
            return TRUE if test(difference.offset, 0) else FALSE
        summand, factor = difference.summands[0]
        if len(difference.summands) == 1 and summand.operation == "/":
            numerator, denominator = map(Linear.of, summand.operands)
            if _is_plain(numerator) and _is_plain(denominator):
                # Multiplying by the denominator mirrors the test where that is negative.
                multiplied = numerator * factor + denominator * difference.offset
                is_positive = self.compared(denominator, operator.gt)
                return (is_positive & self.compared(multiplied, test)) | (
                    ~is_positive & self.compared(multiplied, MIRRORED.get(test, test))
                )
        of_variables = Linear(offset=difference.offset)
        for summand, factor in difference.summands:
            name = summand.value if summand.operation == NAME else self._book.compute(summand)
            of_variables += Linear.of(named(name)) * factor
        return self._book.compared_sum(of_variables, test)


def _is_plain(total: Linear) -> bool:
    """Returns whether every summand of a sum is a variable."""
    return all(summand.operation == NAME for summand, _ in total.summands)


def _combined(operation: str, sums: Iterable[Linear]) -> Piece:
    """Returns the piece of a numeric operation on some sums."""
    return piece_of(Linear.of(Expression(operation, tuple(total.expression for total in sums))))
