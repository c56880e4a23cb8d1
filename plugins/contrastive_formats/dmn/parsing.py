"""Parses FEEL into an `Expression`, by the grammar in `feel.lark`.

The tree still has FEEL's own forms, such as calls, lists and ranges, which `resolving` replaces.
This module imports lark, so it is itself imported only for more than a simple test.
"""

from fractions import Fraction
from functools import cache, lru_cache
from typing import cast

from lark import Lark, Token, Transformer, UnexpectedInput, v_args

from contrastive import InputError
from contrastive.expressions import NAME, Expression, constant, named
from contrastive_formats.dmn import feel
from contrastive_formats.dmn.feel import Form, NotFeelError

MAX_DEPTH = 150
"""The most levels that an expression's tree may have. Each `+` of a long sum is one level."""
_MAX_EXPONENT = 308
_SIGNS = {"≤": "<=", "≥": ">=", "≠": "!="}


@lru_cache(maxsize=4096)
def parse(text: str, start: str) -> Expression:
    """Returns the tree of an "expression", or of the unary "tests" of a cell.

    The text has no comments, and names with signs or keywords are in backticks. Raises
    NotFeelError, which says where, if it breaks the grammar.
    """
    try:
        # With a transformer, lark returns what that builds.
        tree = cast(Expression, _parser().parse(text, start))
    except UnexpectedInput as error:
        token = getattr(error, "token", None)
        is_cut_short = token is not None and token.type == "$END"
        place = "it ends too soon" if is_cut_short else f"see {text[error.pos_in_stream :][:20]!r}"
        raise NotFeelError(place) from None
    level = [tree]
    for _ in range(MAX_DEPTH):
        level = [operand for node in level for operand in node.operands]
    if level:
        raise InputError(f"the expression is nested deeper than the limit of {MAX_DEPTH} levels")
    return tree


@cache
def _parser() -> Lark:
    starts = ["expression", "tests"]
    return Lark.open("feel.lark", __file__, parser="lalr", start=starts, transformer=_Builder())


@v_args(inline=True)
class _Builder(Transformer[Token, Expression]):
    """Makes the node for each rule of the grammar, in the method of that name."""

    def tests(self, *tests: Expression) -> Expression:
        return Expression(Form.TESTS, tests)

    def group(self, *tests: Expression) -> Expression:
        return tests[0] if len(tests) == 1 else Expression(Form.TESTS, tests)

    def open_test(self, sign: Token, end: Expression) -> Expression:
        return Expression(Form.RANGE, (end,), (_SIGNS.get(sign, str(sign)),))

    def interval(
        self, opening: Token, low: Expression, _dots: Token, high: Expression, closing: Token
    ) -> Expression:
        signs = (">=" if opening == "[" else ">", "<=" if closing == "]" else "<")
        return Expression(Form.RANGE, (low, high), signs)

    def between(self, subject: Expression, low: Expression, high: Expression) -> Expression:
        return self.membership(subject, Expression(Form.RANGE, (low, high), (">=", "<=")))

    def membership(self, subject: Expression, tests: Expression) -> Expression:
        return Expression(Form.IN, (subject, tests))

    def conditional(self, *parts: Expression) -> Expression:
        return Expression("if", parts)

    def disjunction(self, *operands: Expression) -> Expression:
        return Expression("or", operands)

    def conjunction(self, *operands: Expression) -> Expression:
        return Expression("and", operands)

    def binary(self, left: Expression, sign: Token, right: Expression) -> Expression:
        return Expression(_SIGNS.get(sign, str(sign)), (left, right))

    def negative(self, _sign: Token, operand: Expression) -> Expression:
        return Expression("neg", (operand,))

    def path(self, owner: Expression, field: Expression) -> Expression:
        if owner.operation == NAME:
            return named(f"{owner.value}.{field.value}")
        return Expression(Form.FIELD, (owner,), field.value)

    def call(self, function: Expression, *arguments: Expression) -> Expression:
        if function.operation != NAME:
            return self.uncomputable()
        return Expression(Form.CALL, arguments, function.value)

    def items(self, *items: Expression) -> Expression:
        return Expression(Form.LIST, items)

    def context(self, *entries: Expression) -> Expression:
        return Expression(Form.CONTEXT, entries)

    def entry(self, key: Expression, value: Expression) -> Expression:
        return Expression(Form.ENTRY, (value,), key.value)

    def uncomputable(self, *_parts: object) -> Expression:
        return Expression(Form.UNCOMPUTABLE)

    def name(self, *words: Token) -> Expression:
        if "not" in words and len(words) > 1:
            raise NotFeelError("a negation is written not(...)")
        return named(" ".join(words).strip("`"))

    def number(self, digits: Token) -> Expression:
        exponent = digits.lower().partition("e")[2] or "0"
        if len(digits) > _MAX_EXPONENT or abs(int(exponent)) > _MAX_EXPONENT:
            raise InputError(f"a number is past the limit of {_MAX_EXPONENT} digits")
        return constant(Fraction(digits))

    def string(self, quoted: Token) -> Expression:
        return constant(feel.string_of(quoted))

    def temporal(self, text: Expression) -> Expression:
        return Expression(Form.CALL, (text,), "duration" if "P" in text.value[:2] else "date")

    def true(self) -> Expression:
        return constant(True)

    def false(self) -> Expression:
        return constant(False)

    def null(self) -> Expression:
        return constant(None)
