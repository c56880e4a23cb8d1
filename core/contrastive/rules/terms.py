"""Turns an expression into what it means for all cases of a rulebook.

A *term* lists the *pieces* that an expression can come to, each with the formula under which it
does. A piece is a constant, or a sum of numeric variables. So `max(debt, 500)` is `debt` where
`debt >= 500`, and 500 elsewhere. A comparison of two sums is one atom of the rulebook.

A summand that is not linear becomes a *computed* variable when it is first compared, unless it is a
ratio of two sums that is compared with a constant. A function of a text that no rule names is
computed too, since it has no one result.
"""

import operator
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from fractions import Fraction
from functools import reduce
from itertools import product
from math import prod

from contrastive.errors import InputError
from contrastive.logic.formula import FALSE, TRUE, Formula, all_of, any_of, atom
from contrastive.rules.book_protocol import Book
from contrastive.rules.pieces import (
    COLLECTED,
    Piece,
    Term,
    TotalTerm,
    both,
    negated,
    piece_of,
    term_of,
)
from contrastive.rules.table_terms import applied_to_list, output_term
from contrastive.variables.comparisons import MIRRORED, TESTS, Test
from contrastive.variables.dates import FIRST_DAY, LAST_DAY, Day
from contrastive.variables.expressions import CONSTANT, NAME, Expression, constant, named
from contrastive.variables.functions import (
    AGGREGATES,
    BOOLEAN,
    DATE,
    LIST,
    NULL,
    NUMBER,
    STRING,
    DivisionByZeroError,
    applied,
    function_for,
    require_in_range,
)
from contrastive.variables.linear import Linear
from contrastive.variables.variable import OTHER

_MOST_PIECES = 10_000
"""The most combinations of pieces that one operation may have."""
_MOST_NODES, _DEEPEST = 5_000, 100
"""The limits of an expression that is not linear, once the names of its parts are written out."""
_NULL, _TRUE, _FALSE, _ZERO = map(constant, (None, True, False, 0))


class Terms:
    """Makes the terms of one rulebook, to which it adds the atoms and variables that they need."""

    def __init__(self, book: Book) -> None:
        self._book = book
        self._reached = TRUE
        """Where the `if`s around the present operation take the branch that it stands in."""

    def of(self, expression: Expression, scope: Mapping[str, Term] | None = None) -> Term:
        """Returns an expression's term. A name that is not in `scope` is one of the rulebook."""
        operation, operands = expression.operation, expression.operands
        if operation == CONSTANT:
            return {expression: TRUE}
        if operation == NAME:
            return (scope or {}).get(expression.value) or self._variable(expression.value)
        if operation == "if":
            return self._conditional(operands, scope)
        if operation in AGGREGATES and len(operands) == 1 and operands[0].operation == LIST:
            operands = operands[0].operands or (_NULL,)
        return self.applied(operation, *(self.of(operand, scope) for operand in operands))

    @staticmethod
    def truth(term: Term) -> Formula:
        """Returns the formula that a term is true, and not false or null."""
        return term.get(_TRUE, FALSE)

    def applied(self, operation: str, *operands: Term) -> Term:
        """Returns the term of an operation. Raises InputError if the types do not fit."""
        if operation == "if":
            holds = self.truth(operands[0])
            return term_of([*_where(holds, operands[1]), *_where(negated(holds), operands[2])])
        if operation == "mean" and len(operands) > 1:
            count: Term = {constant(len(operands)): TRUE}
            return self.applied("/", self.applied("sum", *operands), count)
        if operation in ("and", "or", "min", "max", "sum") and len(operands) > 2:
            return reduce(lambda first, second: self.applied(operation, first, second), operands)
        varying = [term for term in operands if len(term) > 1]
        if operation in TESTS and len(varying) == 1 and isinstance(varying[0], TotalTerm):
            has_sums = any(isinstance(piece, Linear) for term in operands for piece in term)
            if not has_sums:
                return self._on_total(operation, operands, varying[0])
        if prod(map(len, operands)) > _MOST_PIECES:
            raise InputError(f"{operation!r} has over {_MOST_PIECES:,} combinations of values")
        if operation in ("/", "modulo") and list(operands[-1]) == [_ZERO]:
            raise DivisionByZeroError("there is a division by zero")
        results: list[tuple[Piece, Formula]] = []
        for combination in product(*(term.items() for term in operands)):
            pieces = [piece for piece, _ in combination]
            together = reduce(both, (formula for _, formula in combination), TRUE)
            is_by_zero = self._divides_by_zero(operation, pieces, together)
            results.append((_NULL, both(together, is_by_zero)))
            defined = both(together, negated(is_by_zero))
            if defined is not FALSE:
                for piece, formula in self._on_pieces(operation, pieces):
                    results.append((piece, both(defined, formula)))
        return term_of(results)

    def _on_total(self, sign: str, operands: Sequence[Term], total: TotalTerm) -> Term:
        """Returns the term of comparing a table's total with a constant."""
        totals_by_result: dict[Piece, list[Piece]] = {}
        for piece in total:
            sides = ({piece: TRUE} if term is total else term for term in operands)
            (result,) = self.applied(sign, *sides)
            totals_by_result.setdefault(result, []).append(piece)
        return {result: total.among(pieces) for result, pieces in totals_by_result.items()}

    def _conditional(
        self, operands: Sequence[Expression], scope: Mapping[str, Term] | None
    ) -> Term:
        """Returns the term of an `if`. A branch that is never taken is not read."""
        condition, if_true, otherwise = operands
        test = self.of(condition, scope)
        holds = self.truth(test)
        reached = self._reached
        branches: list[Term] = []
        try:
            for taken, branch in ((holds, if_true), (negated(holds), otherwise)):
                self._reached = both(reached, taken)
                branches.append({_NULL: TRUE} if taken is FALSE else self.of(branch, scope))
        finally:
            self._reached = reached
        return self.applied("if", test, *branches)

    def _variable(self, name: str) -> Term:
        """Returns the term of an input, or of a decision's output."""
        book = self._book
        if name in book.outputs and name not in book.axes:
            return self._output(name)
        variable = book.variable(name)
        if name not in book.axes:
            return {_TRUE: atom(name), _FALSE: ~atom(name)}
        axis = book.axes[name]
        if variable.categories is None:
            number = Linear.single(named(name), DATE if variable.is_date else NUMBER)
            return term_of([(number, negated(axis.null)), (_NULL, axis.null)])
        pieces: list[tuple[Piece, Formula]] = [
            (constant(value), axis.cell(value)) for value in variable.categories if value != OTHER
        ]
        if variable.is_open:
            # Not the atom of OTHER, which loses the values that a limit goes on to name.
            is_unnamed = negated(any_of(formula for _, formula in pieces))
            pieces.append((Linear.single(named(name), STRING), is_unnamed))
        return term_of(pieces)

    def _output(self, name: str) -> Term:
        """Returns the term of a decision's output, which is null where it has no value."""
        return output_term(self._book, *self._book.outputs[name])

    def _divides_by_zero(self, operation: str, pieces: list[Piece], together: Formula) -> Formula:
        """Returns the formula under which an operation is null because its divisor is 0."""
        if operation not in ("/", "modulo") or [piece.kind for piece in pieces] != [NUMBER] * 2:
            return FALSE
        dividend, divisor = map(_as_sum, pieces)
        is_zero = self.compared(divisor, operator.eq)
        if is_zero is not FALSE:
            division = Expression(operation, (dividend.expression, divisor.expression))
            self._book.add_division(str(division), all_of([self._reached, together, is_zero]))
        return is_zero

    def _on_pieces(self, operation: str, pieces: list[Piece]) -> Iterable[tuple[Piece, Formula]]:
        """Returns what an operation on single pieces can come to, each with its condition."""
        if any(getattr(piece, "operation", None) == COLLECTED for piece in pieces):
            return applied_to_list(self.applied, operation, pieces).items()
        constants = [piece.value for piece in pieces if isinstance(piece, Expression)]
        kinds = [piece.kind for piece in pieces]
        is_equality = operation in TESTS and TESTS[operation] not in MIRRORED
        if operation == LIST and len(constants) < len(pieces):
            raise InputError("a list of variables can only stand in min, max, sum or mean")
        if operation == "list contains" and kinds[0] == LIST and len(constants) == 1:
            items = [constant(item) for item in constants[0]]
            wanted = {pieces[1]: TRUE}
            tests = [
                self.applied("=", wanted, {item: TRUE}) for item in items if item.kind == kinds[1]
            ]
            return _truth_values(any_of(map(self.truth, tests)))
        if is_equality and NULL in kinds:
            self._require_values(pieces)
        if len(constants) == len(pieces) or NULL in kinds or operation in ("and", "or"):
            # Beside null, and in a connective, every sum gives the same result.
            values = [Fraction(1) if isinstance(piece, Linear) else piece.value for piece in pieces]
            return [(constant(applied(operation, *values)), TRUE)]
        if is_equality and (self._is_unnamed(*pieces) or self._is_unnamed(*reversed(pieces))):
            return [(constant(TESTS[operation] is operator.ne), TRUE)]
        result_kind = function_for(operation, kinds, pieces).result
        if STRING in kinds:
            return self._on_texts(operation, pieces, result_kind)
        return self._on_sums(operation, pieces, result_kind)

    def _require_values(self, pieces: list[Piece]) -> None:
        """Has each case compute what is not linear in some pieces, and be refused if that fails.

        A test for null takes every sum to have a value, which only the case can confirm.
        """
        sums = [piece for piece in pieces if isinstance(piece, Linear) and piece.kind != STRING]
        for summand, _ in (pair for total in sums for pair in total.summands):
            if summand.operation != NAME and _as_ratio(summand) is None:
                self._book.compute(summand)

    def _on_texts(
        self, operation: str, pieces: list[Piece], result_kind: str
    ) -> Iterable[tuple[Piece, Formula]]:
        """Returns the result of an operation on a text that only the case tells."""
        expression = self._operation(operation, pieces)
        if result_kind == BOOLEAN:
            return _truth_values(atom(self._book.compute(expression, is_flag=True)))
        return [(Linear.single(expression, result_kind), TRUE)]

    def _is_unnamed(self, piece: Piece, other: Piece) -> bool:
        """Whether a piece is an open text with no named value, and the other is a named one."""
        if not isinstance(piece, Linear) or not isinstance(other, Expression):
            return False
        if piece.kind != STRING or not piece.is_plain:
            return False
        (name,) = piece.factors
        return other.value in (self._book.variable(name).categories or ())

    def _on_sums(
        self, operation: str, pieces: list[Piece], result_kind: str
    ) -> Iterable[tuple[Piece, Formula]]:
        """Returns the results of an operation on numbers or dates, not all of them constants."""
        first, last = _as_sum(pieces[0]), _as_sum(pieces[-1])
        if operation in TESTS:
            return _truth_values(self.compared(first - last, TESTS[operation]))
        if operation in (*AGGREGATES, "date") and len(pieces) == 1:
            return [(pieces[0], TRUE)]
        if operation in ("min", "max"):
            test = operator.le if operation == "min" else operator.ge
            is_first = self.compared(first - last, test)
            return [(pieces[0], is_first), (pieces[1], negated(is_first))]
        if operation == "abs":
            is_negative = self.compared(first, operator.lt)
            return [(first, negated(is_negative)), (first * Fraction(-1), is_negative)]
        total = _linear_result(operation, first, last)
        if total is None:
            return [(Linear.single(self._operation(operation, pieces), result_kind), TRUE)]
        if result_kind == DATE and not self._is_whole(total):
            raise InputError(f"a date moves by whole days, but {total} may be a fraction")
        require_in_range(total.offset, *(factor for _, factor in total.summands))
        return [(piece_of(replace(total, kind=result_kind)), TRUE)]

    def _is_whole(self, total: Linear) -> bool:
        """Whether a sum has only whole factors, and no variable in it can be a fraction."""
        names = [summand.value for summand, _ in total.summands if summand.operation == NAME]
        numbers = [total.offset, *total.factors.values()]
        are_integers = all(self._book.variable(name).is_integer for name in names)
        return are_integers and all(number.denominator == 1 for number in numbers)

    def _operation(self, operation: str, pieces: list[Piece]) -> Expression:
        """Returns an operation on some pieces as an expression over the rulebook's variables."""
        expression = Expression(operation, tuple(map(self._expression, pieces)))
        if expression.size > _MOST_NODES or expression.depth > _DEEPEST:
            raise InputError(
                f"written out, an expression has over {_MOST_NODES:,} parts, "
                f"or is nested over {_DEEPEST} deep"
            )
        return expression

    def _expression(self, piece: Piece) -> Expression:
        """Returns a piece as an expression, in which dates are only subtracted from dates."""
        if isinstance(piece, Expression):
            return piece
        dates = [(summand, factor) for summand, factor in piece.summands if self._is_date(summand)]
        if piece.kind == DATE:
            start = dates[0][0] if dates else constant(_nearest_day(piece.offset))
            days = piece_of(piece - Linear.of(start))
            return start if days == _ZERO else Expression("+", (start, self._expression(days)))
        if not dates:
            return piece.expression
        # Each date becomes its days since an origin, which is chosen to leave no constant over.
        origin, offset = min(dates, key=lambda pair: pair[1])[0], piece.offset
        net_factor = sum(factor for _, factor in dates)
        if net_factor:
            day = _nearest_day(-offset / net_factor)
            origin, offset = constant(day), offset + net_factor * day
        others = [pair for pair in piece.summands if pair not in dates]
        spans = [(Expression("-", (end, origin)), factor) for end, factor in dates if end != origin]
        return Linear((*spans, *others), offset).expression

    def _is_date(self, summand: Expression) -> bool:
        """Whether a summand is a date variable, or a text that is read as a date."""
        if summand.operation == NAME:
            return self._book.variable(summand.value).is_date
        return summand.operation == "date"

    def compared(self, difference: Linear, test: Test) -> Formula:
        """Returns the formula that a sum passes a test against 0."""
        if not difference.summands:
            return TRUE if test(difference.offset, 0) else FALSE
        summand, factor = difference.summands[0]
        ratio = _as_ratio(summand) if len(difference.summands) == 1 else None
        if ratio is not None:
            numerator, denominator = ratio
            # Multiplying by the denominator mirrors the test where that is negative.
            multiplied = numerator * factor + denominator * difference.offset
            is_negative = self.compared(denominator, operator.lt)
            ways = ((negated(is_negative), test), (is_negative, MIRRORED.get(test, test)))
            return any_of(
                both(has_sign, self.compared(multiplied, signed_test))
                for has_sign, signed_test in ways
                if has_sign is not FALSE
            )
        of_variables = Linear(offset=difference.offset)
        for summand, factor in difference.summands:
            name = summand.value if summand.operation == NAME else self._book.compute(summand)
            of_variables += Linear.single(named(name)) * factor
        return self._book.compared_sum(of_variables, test)


def _where(condition: Formula, term: Term) -> Iterator[tuple[Piece, Formula]]:
    """Yields the pieces of a term, each under one more condition."""
    for piece, formula in term.items():
        yield piece, both(condition, formula)


def _truth_values(holds: Formula) -> list[tuple[Piece, Formula]]:
    """Returns the pieces true and false, for a formula."""
    return [(_TRUE, holds), (_FALSE, negated(holds))]


def _as_sum(piece: Piece) -> Linear:
    """Returns a number or a date as a sum."""
    return piece if isinstance(piece, Linear) else Linear.of(piece)


def _nearest_day(number: Fraction) -> Day:
    """Returns the day of the calendar whose number is nearest to this one."""
    return Day(min(max(round(number), FIRST_DAY), LAST_DAY))


def _as_ratio(summand: Expression) -> tuple[Linear, Linear] | None:
    """Returns the numerator and the denominator, if a summand is a ratio of sums of variables."""
    if summand.operation != "/":
        return None
    numerator, denominator = map(Linear.of, summand.operands)
    return (numerator, denominator) if numerator.is_plain and denominator.is_plain else None


def _linear_result(operation: str, first: Linear, last: Linear) -> Linear | None:
    """Returns the result of an operation on one or two sums, or None if that is not linear."""
    if operation in ("+", "sum"):
        return first + last
    if operation == "-":
        return first - last
    if operation == "neg":
        return first * Fraction(-1)
    if operation == "*" and not first.summands:
        return last * first.offset
    if operation in ("*", "/") and not last.summands:
        return first * (last.offset if operation == "*" else 1 / last.offset)
    return None
