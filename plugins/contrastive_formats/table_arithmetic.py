"""Finds the expressions in a decision table's headers and input cells, such as `<= 3 * income`.

Names and texts need no quotes, so a word is an expression only where it can be nothing else.
"""

import re
from collections.abc import Collection

from contrastive import InputError, unknown
from contrastive.expressions import Expression, ExpressionSyntax, named
from contrastive.variables import DATE, number_of, unquoted

_OPERATOR = re.compile(r"[*×÷+(]|\s[-−/]\s")
"""A sign of arithmetic. A hyphen or a slash without spaces is more often part of a text."""
_NUMERIC_OPERATIONS = ("+", "-", "*", "/", "min", "max", "abs", "if")


class _OpenSyntax(ExpressionSyntax):
    """Expressions in which a name that is no column's is a further input."""

    def other_word(self, written: str) -> Expression:
        """Returns a text in quotes, or a new name. Raises InputError for a misspelt column."""
        from difflib import get_close_matches  # Few tables need it, so they start sooner.

        if unquoted(written) != written or not written.isidentifier():
            return super().other_word(written)
        if get_close_matches(written, self.names.all, cutoff=0.8):
            raise unknown("column", written, self.names.all)
        return named(written)


class TableArithmetic:
    """Reads expressions over the input columns of one table."""

    def __init__(self, input_names: Collection[str]) -> None:
        self.headers: dict[str, Expression] = {}
        """The expression of each name that spells arithmetic on other columns."""
        for name in filter(_OPERATOR.search, input_names):
            others = ExpressionSyntax(other for other in input_names if other != name)
            expression = _parsed_or_none(others, name)
            if expression and expression.names and expression.operation in _NUMERIC_OPERATIONS:
                self.headers[name] = expression
        self.names = [name for name in input_names if name not in self.headers]
        """The columns that an expression may read."""
        self._closed_syntax = ExpressionSyntax(self.names)
        self._open_syntax = _OpenSyntax(self.names)

    def parse(self, text: str) -> Expression:
        """Returns the expression of a `let`. Raises InputError if it is malformed."""
        return self._open_syntax.parse(text)

    def is_value(self, word: str) -> bool:
        """Returns whether a word with no sign before it is arithmetic on the columns."""
        expression = _OPERATOR.search(word) and _parsed_or_none(self._closed_syntax, word)
        return bool(expression and expression.names and expression.operands)

    def bound(self, word: str) -> Expression | None:
        """Returns the expression after a sign such as `<`, or None for a word that is a value.

        Raises InputError for one that names a column, and is malformed.
        """
        if number_of(word) is not None or re.fullmatch(DATE, word) or unquoted(word) != word:
            return None
        starts = (part.start() for part in re.finditer(r"(?<!\w)\w", word))
        if any(next(self._closed_syntax.names.at(word, start), None) for start in starts):
            return self._open_syntax.parse(word)
        is_calculation = _OPERATOR.search(word) and not word.endswith("+")
        return self._open_syntax.parse(word) if is_calculation else None


def _parsed_or_none(syntax: ExpressionSyntax, text: str) -> Expression | None:
    """Returns the expression that a text spells, or None if it spells none."""
    try:
        return syntax.parse(text)
    except InputError:
        return None
