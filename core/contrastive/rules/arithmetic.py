"""Gives the expressions of rule files and decision tables their meaning in a rulebook.

`Terms` follows FEEL, where a test can be null. In our own formats a test is true or false: one that
meets null is false, and a value of the wrong type is an error.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import product
from math import prod
from typing import TYPE_CHECKING, Any

from contrastive.errors import InputError
from contrastive.logic.formula import TRUE, Formula, all_of
from contrastive.rules.decisions import Row
from contrastive.rules.terms import Piece, Term, Terms, term_of
from contrastive.variables.axis import exact
from contrastive.variables.comparisons import TESTS, unquoted
from contrastive.variables.expression_syntax import ExpressionSyntax
from contrastive.variables.expressions import Expression, constant, kind_of
from contrastive.variables.linear import Linear

if TYPE_CHECKING:
    from contrastive.rules.rulebook import Rulebook
    from contrastive.rules.syntax import RulesSyntax

MAX_BRANCHES = 1000
"""The most rows that the `min`, `max`, `abs` and `if` of one rule's outcome may split it into."""
_NULL, _TRUE, _FALSE, _ZERO = map(constant, (None, True, False, 0))


class Arithmetic(ExpressionSyntax):
    """Reads expressions over one rulebook's variables, outputs and `let`s."""

    def __init__(self, names: Iterable[str], book: "Rulebook", comparisons: "RulesSyntax") -> None:
        super().__init__(names)
        self._book, self._comparisons = book, comparisons

    def other_word(self, written: str) -> Expression:
        """Returns the text in quotes. Raises InputError for any other unknown word."""
        if unquoted(written) == written:
            self._comparisons.meet(written, is_compared=True)
        return super().other_word(written)

    def category_at(self, name: str, text: str, start: int) -> tuple[Any, int] | None:
        """Returns the category of a variable that is written here and its end, or else None."""
        return self._comparisons.category_at(name, text, start)

    def formula(self, expression: Expression) -> Formula:
        """Returns the formula that an expression is true. Raises InputError if it is no test."""
        term = self.term(expression)
        _require_test(term, repr(str(expression)))
        return Terms.truth(term)

    def term(self, expression: Expression) -> Term:
        """Returns what an expression comes to in all cases."""
        lets = self._book.lets
        needed = set(expression.names)
        for name in reversed(lets):  # Each reads only earlier ones.
            if name in needed:
                needed.update(lets[name].names)
        terms = _CheckedTerms(self._book)
        scope: dict[str, Term] = {}
        for name in lets:
            if name in needed:
                scope[name] = terms.of(lets[name], scope)
        return terms.of(expression, scope)

    def branches(self, row: Row) -> Iterator[Row]:
        """Yields a row for each branch of the expressions in a row's outcome.

        So `max(debt, 500)` gives one row with the sum `debt`, and one with the number 500.
        """
        columns = [self._values(value) for value in row.outcome]
        count = prod(map(len, columns))
        if count > MAX_BRANCHES:
            raise InputError(f"the outcome has more than the limit of {MAX_BRANCHES:,} branches")
        for combination in product(*columns):
            outcome, guards = zip(*combination, strict=True)
            rule = row.rule
            if count > 1:
                rule = rule._replace(body=all_of([row.condition, *guards]), is_catch_all=False)
            yield row._replace(rule=rule, outcome=outcome)

    def _values(self, value: Any) -> Sequence[tuple[Any, Formula]]:
        """Returns what one output's value can come to, each with the formula for when it does."""
        if not isinstance(value, Expression):
            return [(value, TRUE)]
        return [(_outcome_value(piece), guard) for piece, guard in self.term(value).items()]


class _CheckedTerms(Terms):
    """Terms in which a test is never null, and a slip of the writer's is an error."""

    def applied(self, operation: str, *operands: Term) -> Term:
        """Returns the term of an operation. Raises InputError if it can have no value."""
        if operation in ("and", "or", "not", "if"):
            for test in operands[:1] if operation == "if" else operands:
                _require_test(test, f"an operand of {operation!r}")
        if operation == "/" and list(operands[1]) == [_ZERO]:
            raise InputError("there is a division by zero")
        term = super().applied(operation, *operands)
        if _NULL in term and (operation in TESTS or operation in ("and", "or", "not")):
            is_true = self.truth(term)
            return term_of([(_TRUE, is_true), (_FALSE, ~is_true)])
        return term


def _require_test(term: Term, what: str) -> None:
    """Raises InputError if a term can be anything but true, false or null."""
    if not term.keys() <= {_TRUE, _FALSE, _NULL}:
        raise InputError(f"{what} is not true or false; compare it with a value")


def _outcome_value(piece: Piece) -> Any:
    """Returns a piece as an outcome holds it. A number is an int or a float where that is exact."""
    if isinstance(piece, Linear):
        return piece
    value = piece.value
    if kind_of(value) != "number":
        return value
    if value.denominator == 1:
        return int(value)
    return float(value) if exact(float(value)) == value else value
