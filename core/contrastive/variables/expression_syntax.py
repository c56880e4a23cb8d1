"""Parses expressions in our own notation, such as `debt <= 3 * income` or `min(rent, 900) / 2`.

Rule files, the cells of decision tables and the derived columns of models share it. A name may hold
spaces and signs without quotes, so there is no separate tokenizer: at each operand the longest
known name is tried first. Operators are parsed by precedence climbing.
"""

import re
from collections.abc import Iterable
from datetime import date
from fractions import Fraction
from itertools import pairwise
from typing import Any, NoReturn

from contrastive.errors import unknown
from contrastive.logic.syntax import syntax_error
from contrastive.variables.comparisons import QUOTED, SIGN, KnownWords, unquoted
from contrastive.variables.dates import DATE
from contrastive.variables.expressions import NAME, Expression, constant, named

MAX_LENGTH = 10_000
"""The most characters of an expression, and the most nodes of its tree."""
MAX_NESTING = 50
"""The most brackets, calls and branches that may lie within each other."""

_OR, _AND, _COMPARISON, _SUM, _PRODUCT, _FACTOR = range(6)
"""The levels of precedence. A higher one binds tighter."""
_LEVELS = {"or": _OR, "and": _AND, "+": _SUM, "-": _SUM, "*": _PRODUCT, "/": _PRODUCT}
_SPELLINGS = {
    **dict.fromkeys(("|", "||", "∨"), "or"),
    **dict.fromkeys(("&", "&&", "∧"), "and"),
    "−": "-",
    "×": "*",
    "÷": "/",
    "==": "=",
    "≠": "!=",
    "≤": "<=",
    "≥": ">=",
}
_OPERAND_COUNTS = {"min": None, "max": None, "abs": 1, "if": 3}
"""How many operands each function takes, or None for any number."""
_LITERALS = {"true": True, "false": False, "null": None}

_OPERATOR = re.compile(r"\|\|?|&&?|[∨∧+*×/÷−]|-(?!>)|(?i:and|or)\b")
_SIGN = re.compile(SIGN)
_MEMBERSHIP = re.compile(r"(?i:(not\s+)?in)\s*\(")
_NEGATION = re.compile(r"[~!¬]|(?i:not)\b")
_POWER = re.compile(r"\*\*")
_PLUS_OR_MINUS = re.compile(r"[-−+]")
_NUMBER = re.compile(r"(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]{1,3})?(?![\w.])")
_DATE = re.compile(rf"{DATE}(?![\w.])")
_CALL = re.compile(r"(\w+)\s*\(")
_WORD = re.compile(rf"{QUOTED}|\w+(?:\.\w+)*")
_BRACKET_OR_COMMA = re.compile(rf"{QUOTED}|[(),]")
_IF, _THEN, _ELSE = (re.compile(rf"(?i:{word})\b") for word in ("if", "then", "else"))
_OPENING, _CLOSING, _COMMA = re.compile(r"\("), re.compile(r"\)"), re.compile(",")
_NAME_GOES_ON = re.compile(r"(?<=\w)\.?\w")
_SPACE = re.compile(r"\s*")


class ExpressionSyntax:
    """Reads expressions over some names. A subclass may say what other words stand for."""

    max_depth = 100
    """The most operations that may apply to each other's results, as those of a long sum do."""

    def __init__(self, names: Iterable[str]) -> None:
        self.names = KnownWords(names, goes_on=_NAME_GOES_ON)

    def parse(self, text: str) -> Expression:
        """Returns the expression that a text spells. Raises InputError if it is malformed."""
        expression, end = self.expression_at(text, 0)
        rest = text[end:].lstrip()
        if rest:
            cause = f"expected an operator, found {rest.split()[0]!r}"
            raise syntax_error(cause, text, len(text) - len(rest))
        return expression

    def expression_at(self, text: str, start: int) -> tuple[Expression, int]:
        """Returns the longest expression that starts at a position, and where it ends."""
        return _Parser(self, text, start).read(_OR)

    def comparison_at(self, text: str, start: int) -> tuple[Expression, int]:
        """As `expression_at`, but it ends before an `&` or `|`, which the caller reads."""
        return _Parser(self, text, start).read(_COMPARISON)

    def other_word(self, written: str) -> Expression:
        """Returns the leaf for a word that is no known name. Only one in quotes has a meaning."""
        if unquoted(written) == written:
            raise unknown("name", written, self.names.all)
        return constant(unquoted(written))

    def category_at(self, name: str, text: str, start: int) -> tuple[Any, int] | None:
        """Returns the category of a variable that is written here and its end, or else None."""
        return None


class _Parser:
    """Reads one expression. Each method moves `_position` past what it returns."""

    def __init__(self, syntax: ExpressionSyntax, text: str, start: int) -> None:
        self._syntax, self._text = syntax, text
        self._start = self._position = start
        self._nesting = 0

    def read(self, level: int) -> tuple[Expression, int]:
        """Returns the expression whose operators are of this level or higher, and its end."""
        expression = self._expression(level)
        self._refuse_large_tree(expression)
        return expression, len(self._text[: self._position].rstrip())

    def _expression(self, level: int) -> Expression:
        """Reads operands, and the operators between them that bind at least as tightly."""
        left = self._factor()
        if level <= _SUM:
            left = self._operations(left, _SUM)
        if level <= _COMPARISON:
            left = self._comparisons(left)
        return self._operations(left, level)

    def _operations(self, left: Expression, level: int) -> Expression:
        """Reads the operators after `left` that are no comparisons, each with its right side."""
        while sign := self._peek(_OPERATOR):
            operation = _SPELLINGS.get(sign[0], sign[0].lower())
            if _LEVELS[operation] < level:
                break
            self._position = sign.end()
            left = Expression(operation, (left, self._expression(_LEVELS[operation] + 1)))
        return left

    def _comparisons(self, left: Expression) -> Expression:
        """Reads any tests of `left`. A chain such as `a < b <= c` holds if each link does."""
        if membership := self._take(_MEMBERSHIP):
            values = [self._compared_with(left)]
            while self._take(_COMMA):
                values.append(self._compared_with(left))
            self._expect(_CLOSING, "',' or ')'")
            is_member = _joined("or", [Expression("=", (left, value)) for value in values])
            return Expression("not", (is_member,)) if membership[1] else is_member
        sides, signs = [left], []
        while sign := self._take(_SIGN):
            signs.append(_SPELLINGS.get(sign[1], sign[1]))
            sides.append(self._compared_with(sides[-1]))
        links = [Expression(sign, pair) for sign, pair in zip(signs, pairwise(sides), strict=True)]
        return _joined("and", links) if links else left

    def _compared_with(self, left: Expression) -> Expression:
        """Reads the right side of a comparison, where a category of `left` needs no quotes."""
        self._skip_space()
        if left.operation == NAME:
            category = self._syntax.category_at(left.value, self._text, self._position)
            if category is not None:
                value, self._position = category
                return constant(value)
        return self._expression(_SUM)

    def _factor(self) -> Expression:
        """Reads one operand with any exponent, within the limits of length and nesting."""
        self._skip_space()
        if self._position - self._start > MAX_LENGTH:
            self._fail(f"the expression is longer than the limit of {MAX_LENGTH:,} characters")
        if self._nesting > MAX_NESTING:
            self._fail(f"the expression is nested deeper than the limit of {MAX_NESTING} levels")
        self._nesting += 1
        factor = self._name_or_number() or self._compound() or self._word()
        if self._take(_POWER):
            factor = Expression("**", (factor, self._factor()))
        self._nesting -= 1
        return factor

    def _name_or_number(self) -> Expression | None:
        """Reads a known name, a date or a number, whichever is longest, or else returns None."""
        call = self._peek(_CALL)
        digits = self._peek(_DATE) or self._peek(_NUMBER)
        name = next(self._syntax.names.at(self._text, self._position), "")
        is_function = call is not None and call[1] == name and name in _OPERAND_COUNTS
        if name and not is_function and not (digits and len(digits[0]) >= len(name)):
            self._position += len(name)
            return named(name)
        if digits is None:
            return None
        try:
            value = date.fromisoformat(digits[0]) if digits.re is _DATE else Fraction(digits[0])
            if isinstance(value, Fraction):
                float(value)  # Raises for a number that no answer could hold.
        except (ValueError, OverflowError):
            is_date = digits.re is _DATE
            self._fail(f"the date {digits[0]} does not exist" if is_date else "too large a number")
        self._position = digits.end()
        return constant(value)

    def _compound(self) -> Expression | None:
        """Reads an operand that holds others, or returns None if there is none here."""
        if sign := self._take(_PLUS_OR_MINUS):
            operand = self._factor()
            return operand if sign[0] == "+" else Expression("neg", (operand,))
        if self._take(_NEGATION):
            return Expression("not", (self._expression(_COMPARISON),))
        if self._take(_OPENING):
            inner = self._expression(_OR)
            self._expect(_CLOSING, "an operator or ')'")
            return inner
        call = self._peek(_CALL)
        if self._peek(_IF) and not (call and _has_several_operands(self._text, call.end())):
            return self._branches()
        return self._call(call) if call else None

    def _branches(self) -> Expression:
        """Reads `if CONDITION then A else B`. A comparison after it applies to the whole."""
        self._take(_IF)
        condition = self._expression(_OR)
        self._expect(_THEN, "'then'")
        if_true = self._expression(_OR)
        self._expect(_ELSE, "'else'")
        otherwise = self._expression(_COMPARISON if _is_test(if_true) else _SUM)
        return Expression("if", (condition, if_true, otherwise))

    def _call(self, call: re.Match[str]) -> Expression:
        """Reads a function's name and its operands."""
        function = call[1].lower()
        if function not in _OPERAND_COUNTS:
            self._fail(str(unknown("function", call[1], _OPERAND_COUNTS)))
        self._position = call.end()
        operands = [self._expression(_OR)]
        while self._take(_COMMA):
            operands.append(self._expression(_OR))
        self._expect(_CLOSING, "',' or ')'")
        count = _OPERAND_COUNTS[function]
        if count not in (None, len(operands)):
            cause = f"{function}(...) has {len(operands)} operands, but takes {count}"
            raise syntax_error(cause, self._text, call.start())
        return Expression(function, tuple(operands))

    def _word(self) -> Expression:
        """Reads `true`, `false`, `null`, or a name or a text in quotes."""
        word = self._expect(_WORD, "a value")
        if word.lower() in _LITERALS:
            return constant(_LITERALS[word.lower()])
        if unquoted(word) in self._syntax.names.all:
            return named(unquoted(word))
        return self._syntax.other_word(word)

    def _refuse_large_tree(self, expression: Expression) -> None:
        """Raises InputError for a tree that is too deep or too large to be walked by recursion."""
        limit = self._syntax.max_depth
        nodes, size = [expression], 0
        for _ in range(limit + 1):
            size += len(nodes)
            if size > MAX_LENGTH:
                self._fail(f"the expression has more than the limit of {MAX_LENGTH:,} parts")
            nodes = [operand for node in nodes for operand in node.operands]
            if not nodes:
                return
        self._fail(f"the expression has more than the limit of {limit} operations in a row")

    def _skip_space(self) -> None:
        space = _SPACE.match(self._text, self._position)
        self._position = space.end() if space else self._position

    def _peek(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        """Returns the pattern's match after any space, without moving past it."""
        self._skip_space()
        return pattern.match(self._text, self._position)

    def _take(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        """Returns the pattern's match after any space, and moves past it."""
        token = self._peek(pattern)
        if token:
            self._position = token.end()
        return token

    def _expect(self, pattern: re.Pattern[str], what: str) -> str:
        """Returns the text that the pattern takes. Raises InputError if it does not match."""
        token = self._take(pattern)
        if token is None:
            self._fail(f"expected {what}")
        return token[0]

    def _fail(self, cause: str) -> NoReturn:
        raise syntax_error(cause, self._text, self._position)


def _joined(connective: str, tests: list[Expression]) -> Expression:
    """Returns the `and` or the `or` of some tests, or the only one."""
    return tests[0] if len(tests) == 1 else Expression(connective, tuple(tests))


def _is_test(expression: Expression) -> bool:
    """Returns whether an expression is true or false by its form alone."""
    is_connective = expression.operation in ("and", "or", "not")
    is_comparison = _SIGN.fullmatch(expression.operation) is not None
    return is_connective or is_comparison or isinstance(expression.value, bool)


def _has_several_operands(text: str, start: int) -> bool:
    """Returns whether the bracket that opens just before `start` holds a comma of its own.

    That tells `if(a, 1, 2)` from `if (a) then 1 else 2`.
    """
    depth = 1
    for token in _BRACKET_OR_COMMA.finditer(text, start):
        if token[0] == "," and depth == 1:
            return True
        depth += {"(": 1, ")": -1}.get(token[0], 0)
        if depth == 0:
            break
    return False
