"""Gives the expressions of rule files and decision tables their meaning in a rulebook.

`Terms` follows FEEL, where a test can be null. In our own formats a test is true or false: one that
meets null is false, and a value of the wrong type is an error.
"""

from collections.abc import Iterable
from typing import Any, Protocol

from contrastive.errors import InputError, nearest
from contrastive.logic.formula import Formula
from contrastive.rules.book_protocol import Book
from contrastive.rules.decisions import Row
from contrastive.rules.output_terms import rows_of
from contrastive.rules.pieces import Term, term_of
from contrastive.rules.terms import Terms
from contrastive.variables.comparisons import MIRRORED, TESTS, unquoted
from contrastive.variables.expression_syntax import ExpressionSyntax
from contrastive.variables.expressions import NAME, Expression, constant, named
from contrastive.variables.variable import Variable

_NUMERIC = ("+", "-", "*", "/", "**", "neg", "min", "max", "abs")
_MOST_LETS = 100
"""How many `let`s one expression may build on. Each is worked out again for every use."""
_CONNECTIVES = ("and", "or", "not")
_NULL, _TRUE, _FALSE, _ZERO = map(constant, (None, True, False, 0))


class _Comparisons(Protocol):
    """The reader of plain comparisons, `RulesSyntax`, as far as this module needs it."""

    def meet(self, name: str, is_compared: bool) -> None: ...

    def category_at(self, name: str, text: str, start: int) -> tuple[Any, int] | None: ...


class Arithmetic(ExpressionSyntax):
    """Reads expressions over one rulebook's variables, outputs and `let`s."""

    def __init__(self, names: Iterable[str], book: Book, comparisons: _Comparisons) -> None:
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
        if len(needed & lets.keys()) > _MOST_LETS:
            raise InputError(f"the expression builds on over {_MOST_LETS} `let`s; join some")
        terms = _CheckedTerms(self._book)
        scope: dict[str, Term] = {}
        for name in lets:
            if name in needed:
                scope[name] = terms.of(lets[name], scope)
        return terms.of(expression, scope)

    def branches(self, row: Row) -> list[Row]:
        """Returns a row for each branch of the expressions in a row's outcome.

        So `max(debt, 500)` gives one row with the sum `debt`, and one with the number 500.
        """
        outputs = [
            value if isinstance(value, Expression) else constant(value) for value in row.outcome
        ]
        return rows_of(row.rule, [self.term(output) for output in outputs], row.entries)


class OpenArithmetic(Arithmetic):
    """Reads the expressions of a file's own lines, in which a name needs no declaration."""

    def other_word(self, written: str) -> Expression:
        """Returns the leaf of a new name. Raises InputError if it looks like a misspelt one."""
        is_misspelt = nearest(written, self.names.all, likeness=0.8) is not None
        if written.isidentifier() and not is_misspelt:
            return named(written)
        return super().other_word(written)

    def declare_new_names(self, expression: Expression) -> list[str]:
        """Declares each new name: in arithmetic as a number, and in a test as a flag.

        Returns the numbers. Raises InputError for a name whose place does not tell its kind.
        """
        book, numbers = self._book, []
        new_names = {name for name in expression.names if not book.knows(name)} - book.lets.keys()
        nodes = [expression] if new_names else []
        for node in nodes:
            nodes.extend(node.operands)
            for place, operand in enumerate(node.operands):
                if operand.operation != NAME or operand.value not in new_names:
                    continue
                if node.operation in _NUMERIC:
                    book.declare(Variable(operand.value), book.line)
                    numbers.append(operand.value)
                elif node.operation in _CONNECTIVES or (node.operation, place) == ("if", 0):
                    book.flag(operand.value)
                else:
                    continue
                new_names.remove(operand.value)
        if new_names:
            self._comparisons.meet(min(new_names), is_compared=True)
        return numbers


class _CheckedTerms(Terms):
    """Terms in which a test is never null, and a slip of the writer's is an error."""

    def applied(self, operation: str, *operands: Term) -> Term:
        """Returns the term of an operation. Raises InputError if it can have no value."""
        if operation in (*_CONNECTIVES, "if"):
            for test in operands[:1] if operation == "if" else operands:
                _require_test(test, f"an operand of {operation!r}")
        if operation == "/" and list(operands[1]) == [_ZERO]:
            raise InputError("there is a division by zero")
        if TESTS.get(operation) in MIRRORED and any(map(_has_texts, operands)):
            raise InputError(f"{operation!r} does not fit texts, which have no order; use = or !=")
        term = super().applied(operation, *operands)
        if _NULL in term and (operation in TESTS or operation in _CONNECTIVES):
            is_true = self.truth(term)
            return term_of([(_TRUE, is_true), (_FALSE, ~is_true)])
        return term


def _has_texts(term: Term) -> bool:
    """Returns whether a term can be a text."""
    return any(isinstance(piece, Expression) and piece.kind == "string" for piece in term)


def _require_test(term: Term, what: str) -> None:
    """Raises InputError if a term can be anything but true, false or null."""
    if not term.keys() <= {_TRUE, _FALSE, _NULL}:
        raise InputError(f"{what} is not true or false; compare it with a value")
