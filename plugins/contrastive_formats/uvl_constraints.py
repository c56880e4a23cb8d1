"""Parses the cross-tree constraints of a UVL file, such as `a & !b => c`."""

import re
from functools import cache

from contrastive import Formula, InputError, Op, atom, unknown
from contrastive.rules import Rulebook

Clauses = list[list[int]]
"""In each, a feature is its number in the rulebook, or minus that if it is negated."""
_TOKEN = re.compile(r'"[^"]+"|<=>|=>|[\w#§%?\\\'.;]+|\S')
_PRECEDENCE = {"(": 0, "<=>": 1, "=>": 2, "|": 3, "&": 4, "!": 5}
_BINARY_OPS = {"<=>": Op.IFF, "=>": Op.IMPLIES, "|": Op.OR, "&": Op.AND}
_CHAINED = ("&", "|")
"""A chain of one of these operators becomes a single node."""
_ARITHMETIC = frozenset("<>=+-*/,")


class ConstraintReader:
    """Reads constraints over the features of one rulebook. They share the nodes of literals."""

    def __init__(self, book: Rulebook) -> None:
        self._flags = book.flags
        self._atom = cache(self._new_atom)
        self._negated_atom = cache(lambda name: ~atom(name))

    def read(self, text: str) -> Formula | Clauses:
        """Returns a constraint as one clause if it is written as one, or else as a formula."""
        tokens = _TOKEN.findall(text)
        if not _ARITHMETIC.isdisjoint(tokens):
            raise InputError("arithmetic and comparisons are not supported, only ! & | => <=>")
        return self._clause(tokens) or self._formula(tokens)

    def _clause(self, tokens: list[str]) -> Clauses | None:
        """Returns the clause of `a | !b | c` or `a => b`, as most constraints are, or else None."""
        clause: list[int] = []
        sign = 1
        expects_operand = True
        for token in tokens:
            if not expects_operand:
                if token == "=>" and len(clause) == 1:
                    clause[0] = -clause[0]
                elif token != "|":
                    return None
                expects_operand = True
            elif token == "!":
                sign = -sign
            elif number := self._flags.get(token.strip('"')):
                clause.append(sign * number)
                sign = 1
                expects_operand = False
            else:
                return None
        return None if expects_operand else [clause]

    def _formula(self, tokens: list[str]) -> Formula:
        """Returns the formula, by the shunting-yard algorithm. All operators group to the left."""
        operands: list[Formula] = []
        operators: list[str] = []
        expects_operand = True
        for token in tokens:
            if expects_operand and token in ("!", "("):
                operators.append(token)
            elif expects_operand:
                operands.append(self._atom(token))
                expects_operand = False
            elif token == ")":
                self._apply(operands, operators)
                if not operators:
                    raise InputError("a ')' closes nothing")
                operators.pop()
            elif token in _BINARY_OPS:
                # The earlier links of a chain wait, to be applied all at once.
                weakest = _PRECEDENCE[token] + 1 if token in _CHAINED else _PRECEDENCE[token]
                self._apply(operands, operators, weakest)
                operators.append(token)
                expects_operand = True
            else:
                raise InputError(f"expected an operator, found {token[:40]!r}")
        if expects_operand:
            raise InputError("the constraint ends too soon")
        self._apply(operands, operators)
        if operators:
            raise InputError("a '(' is never closed")
        return operands[0]

    def _apply(self, operands: list[Formula], operators: list[str], weakest: int = 1) -> None:
        """Applies the waiting operators down to this precedence, and at most back to a `(`."""
        while operators and _PRECEDENCE[operators[-1]] >= weakest:
            operator = operators.pop()
            if operator == "!":
                last = operands[-1]
                operands[-1] = self._negated_atom(last.name) if last.op is Op.ATOM else ~last
                continue
            count = 2
            while operator in _CHAINED and operators[-1:] == [operator]:
                operators.pop()
                count += 1
            operands[-count:] = [Formula(_BINARY_OPS[operator], tuple(operands[-count:]))]

    def _new_atom(self, token: str) -> Formula:
        """Returns the atom of the feature that a token names, with or without quotes."""
        if token in _PRECEDENCE or token == ")":
            raise InputError(f"expected a feature, found {token!r}")
        name = token.strip('"')
        if name not in self._flags:
            raise unknown("feature", name, self._flags)
        return atom(name)
