"""A long conjunction of literals, such as a whole configuration, kept as names and signs."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

from contrastive.logic.explanation import Clause, Literal, cnf_formula
from contrastive.logic.formula import Compact, Formula, all_of, atom
from contrastive.logic.notation import Op

_ATOM, _NOT = Op.ATOM, Op.NOT
_SHORTEST = 64
"""Fewer literals are as quick as nodes."""


class Term(Compact):
    def __init__(self, names: Sequence[str], signs: Sequence[bool]) -> None:
        self.names, self.signs = names, signs
        super().__init__(len(names))

    @cached_property
    def literals(self) -> list[tuple[str, bool]]:
        return list(zip(self.names, self.signs, strict=True))

    def atoms(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(self.names))

    def __reduce__(self) -> tuple[Any, ...]:
        return Term, (self.names, self.signs)

    def _operand(self, index: int) -> Formula:
        return atom(self.names[index]) if self.signs[index] else ~atom(self.names[index])


def conjunction(formulas: Sequence[Formula]) -> Formula:
    """Equal to `all_of(formulas)`."""
    if len(formulas) < _SHORTEST:
        return all_of(formulas)
    atoms = [each.operands[0] if each.op is _NOT else each for each in formulas]
    if any(type(each) is not Formula or each.op is not _ATOM for each in atoms):
        return all_of(formulas)
    term = Term([each.name for each in atoms], [each.op is _ATOM for each in formulas])
    vars(term)["operands"] = tuple(formulas)
    return term


def formula_of(clauses: Sequence[Clause]) -> Formula:
    """Equivalent to `cnf_formula(clauses)`."""
    units = [clause[0] for clause in clauses if len(clause) == 1]
    if len(units) < _SHORTEST:
        return cnf_formula(clauses)
    return Term(*zip(*units, strict=True)) & cnf_formula(c for c in clauses if len(c) != 1)


def literals_of(formula: Formula) -> Sequence[tuple[str, bool] | None]:
    """Each conjunct as a literal, or None if it is not one."""
    if isinstance(formula, Term):
        return formula.literals
    return list(map(Literal.of, formula.conjuncts()))
