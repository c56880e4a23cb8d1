"""A constraint of UVL, read straight into clauses wherever those stay few."""

import re

from contrastive import Formula, InputError, Op, atom, unknown
from contrastive.rules import Rulebook

Clauses = list[list[int]]
_TOKEN = re.compile(r'"[^"]+"|<=>|=>|[\w#§%?\\\'.;]+|\S')
_BINDING = {"<=>": 1, "=>": 2, "|": 3, "&": 4, "!": 5}
_OPS = {"<=>": Op.IFF, "=>": Op.IMPLIES, "|": Op.OR, "&": Op.AND}
_ARITHMETIC = frozenset("<>=+-*/,")


class Constraints:
    def __init__(self, book: Rulebook) -> None:
        self._flags = book.flags
        self._atoms: dict[str, Formula] = {}
        self._negations: dict[str, Formula] = {}

    def read(self, text: str) -> Formula | Clauses:
        tokens = _TOKEN.findall(text)
        if not _ARITHMETIC.isdisjoint(tokens):
            raise InputError("arithmetic and comparisons are not supported, only ! & | => <=>")
        return self._clause(tokens) or self._formula(tokens)

    def _clause(self, tokens: list[str]) -> Clauses | None:
        """Most constraints are `a | !b | c` or `a => b`."""
        clause, sign, is_due = [], 1, True
        for token in tokens:
            if is_due and token == "!":
                sign = -sign
            elif is_due and (number := self._flags.get(token.strip('"'))):
                clause.append(sign * number)
                sign, is_due = 1, False
            elif not is_due and token == "|":
                is_due = True
            elif not is_due and token == "=>" and len(clause) == 1:
                clause[0], is_due = -clause[0], True
            else:
                return None
        return None if is_due else [clause]

    def _formula(self, tokens: list[str]) -> Formula:
        """All operators group to the left."""
        operands: list[Formula] = []
        waiting: list[str] = []
        is_due = True
        for token in tokens:
            if is_due and token in ("!", "("):
                waiting.append(token)
            elif is_due:
                operands.append(self._atom(token))
                is_due = False
            elif token == ")" or _BINDING.get(token, 5) < 5:
                self._close(operands, waiting, token)
                if token != ")":
                    waiting.append(token)
                    is_due = True
                elif not waiting or waiting.pop() != "(":
                    raise InputError("a ')' closes nothing")
            else:
                raise InputError(f"expected an operator, found {token[:40]!r}")
        if is_due:
            raise InputError("the constraint ends too soon")
        self._close(operands, waiting, ")")
        if waiting:
            raise InputError("a '(' is never closed")
        return operands[0]

    def _close(self, operands: list[Formula], waiting: list[str], sign: str) -> None:
        """Apply the operators that come before this one. A chain of `&` or of `|` is one node."""
        binding = _BINDING.get(sign, 0) + (sign in "&|")
        while waiting and waiting[-1] != "(" and _BINDING[waiting[-1]] >= binding:
            own, count = waiting.pop(), 2
            while own in "&|" and waiting[-1:] == [own]:
                count += waiting.pop() == own
            if own == "!":
                operands[-1] = self._negated(operands[-1])
            else:
                operands[-count:] = [Formula(_OPS[own], tuple(operands[-count:]))]

    def _negated(self, formula: Formula) -> Formula:
        if formula.op is not Op.ATOM:
            return ~formula
        return self._negations.get(formula.name) or self._negations.setdefault(
            formula.name, ~formula
        )

    def _atom(self, token: str) -> Formula:
        if token not in self._atoms:
            if token in _BINDING or token == ")":
                raise InputError(f"expected a feature, found {token!r}")
            if (name := token.strip('"')) not in self._flags:
                raise unknown("feature", name, self._flags)
            self._atoms[token] = atom(name)
        return self._atoms[token]
