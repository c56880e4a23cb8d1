"""Terms: long conjunctions of literals, such as a configuration, stored as names and signs."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

from contrastive.logic.explanation import Clause, Literal, cnf_formula
from contrastive.logic.formula import Compact, Formula, all_of, atom
from contrastive.logic.notation import Op

_ATOM, _NOT = Op.ATOM, Op.NOT  # Looking up a member of an enum is slow.
_SHORTEST = 64
"""With fewer literals, ordinary nodes are as quick as a `Term`."""


class Term(Compact):
    """A conjunction of literals. `signs` says for each of `names` whether it is positive."""

    def __init__(self, names: Sequence[str], signs: Sequence[bool]) -> None:
        self.names, self.signs = names, signs
        super().__init__(len(names))

    @cached_property
    def literals(self) -> list[tuple[str, bool]]:
        """Each literal as its atom's name and whether it is positive."""
        return list(zip(self.names, self.signs, strict=True))

    def atoms(self) -> tuple[str, ...]:
        """Returns the atoms, in order of first appearance."""
        return tuple(dict.fromkeys(self.names))

    def __reduce__(self) -> tuple[Any, ...]:
        return Term, (self.names, self.signs)

    def _operand(self, index: int) -> Formula:
        return atom(self.names[index]) if self.signs[index] else ~atom(self.names[index])


def conjunction(formulas: Sequence[Formula]) -> Formula:
    """Returns a formula equal to `all_of(formulas)`: a `Term` if they are many literals."""
    if len(formulas) < _SHORTEST:
        return all_of(formulas)
    atoms = [formula.operands[0] if formula.op is _NOT else formula for formula in formulas]
    if any(type(node) is not Formula or node.op is not _ATOM for node in atoms):
        return all_of(formulas)
    term = Term([node.name for node in atoms], [formula.op is _ATOM for formula in formulas])
    vars(term)["operands"] = tuple(formulas)  # The nodes exist already, so fill the cache.
    return term


def formula_of(clauses: Sequence[Clause]) -> Formula:
    """Returns a formula equivalent to the clauses, with many unit clauses kept as a `Term`."""
    units = [clause[0] for clause in clauses if len(clause) == 1]
    if len(units) < _SHORTEST:
        return cnf_formula(clauses)
    return Term(*zip(*units, strict=True)) & cnf_formula(
        clause for clause in clauses if len(clause) != 1
    )


def literals_of(formula: Formula) -> Sequence[tuple[str, bool] | None]:
    """Returns each conjunct as a literal, with None for one that is not a literal."""
    if isinstance(formula, Term):
        return formula.literals
    return list(map(Literal.of, formula.conjuncts()))
