"""An explanation: the paper's triple of CNF formulas θ, θ′ and χ, and the literals in them.

θ is true of the *fact*, which is the case, θ′ of the *foil*, the alternative, and χ of both.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import NamedTuple

from contrastive.errors import InputError
from contrastive.logic.formula import Formula, all_of, any_of, atom, short_text
from contrastive.logic.notation import Op, show_name
from contrastive.logic.syntax import parse

PARTS = {"theta": "θ", "theta_prime": "θ′", "chi": "χ"}
"""The symbol of each part of an explanation, by its name in JSON."""
_LONGEST_SHOWN = 80


class Literal(NamedTuple):
    """An atom, or its negation if `positive` is false."""

    atom: str
    positive: bool = True

    @classmethod
    def of(cls, formula: Formula) -> Literal | None:
        """Returns the literal that `formula` is, or None if it is not one."""
        positive = True
        while formula.op is Op.NOT:
            formula, positive = formula.operands[0], not positive
        return cls(formula.name, positive) if formula.op is Op.ATOM else None

    @classmethod
    def parse(cls, text: object) -> Literal:
        """Returns the literal written as "a" or "~a". Raises InputError for anything else."""
        literal = cls.of(parse(text)) if isinstance(text, str) else None
        if literal is None:
            raise InputError(f'{text!r} is not a literal, such as "a" or "~a"')
        return literal

    def __str__(self) -> str:
        return ("" if self.positive else "~") + show_name(self.atom)


Clause = tuple[Literal, ...]
"""A disjunction of literals."""
Cnf = tuple[Clause, ...]
"""A formula in conjunctive normal form: all of its clauses must hold."""


@lru_cache(4096)
def _formula_of(literal: Literal) -> Formula:
    return atom(literal.atom) if literal.positive else ~atom(literal.atom)


def cnf_formula(clauses: Iterable[Clause]) -> Formula:
    """Returns the conjunction of the clauses as a formula."""
    return all_of(
        _formula_of(clause[0]) if len(clause) == 1 else any_of(map(_formula_of, clause))
        for clause in clauses
    )


def holds(clause: Clause, assignment: frozenset[str]) -> bool:
    """Returns whether a clause is true when exactly the atoms in `assignment` are."""
    return any((literal.atom in assignment) == literal.positive for literal in clause)


def _summary(cnf: Cnf) -> str:
    """Returns the text of a CNF, or the number of its clauses if the text is long."""
    text = short_text(cnf_formula(cnf), _LONGEST_SHOWN)
    noun = "clauses" if len(cnf) > 1 else "clause"
    return text or f"{len(cnf):,} {noun}"


@dataclass(frozen=True, init=False)
class Explanation:
    """The contrast, θ and θ′, and the likeness χ.

    θ ∧ χ explains the fact, and θ′ ∧ χ the foil. A separator is θ alone. ⊤ is the CNF with no
    clause, and ⊥ the CNF with the empty clause. Literals and clauses are kept sorted, short clauses
    first.
    """

    theta: Cnf
    theta_prime: Cnf
    chi: Cnf

    def __init__(
        self,
        theta: Iterable[Iterable[Literal]] = (),
        theta_prime: Iterable[Iterable[Literal]] = (),
        chi: Iterable[Iterable[Literal]] = (),
    ) -> None:
        for name, clauses in zip(PARTS, (theta, theta_prime, chi), strict=True):
            cnf = sorted(sorted(map(tuple, map(sorted, clauses))), key=len)
            object.__setattr__(self, name, tuple(cnf))

    @property
    def parts(self) -> dict[str, Cnf]:
        """The three CNFs, by their names in JSON."""
        return {"theta": self.theta, "theta_prime": self.theta_prime, "chi": self.chi}

    @cached_property
    def size(self) -> int:
        """The number of literals in θ, θ′ and χ together."""
        return sum(map(len, (*self.theta, *self.theta_prime, *self.chi)))

    @property
    def shared_size(self) -> int:
        """The number of literals in the likeness χ."""
        return sum(map(len, self.chi))

    @property
    def cost(self) -> tuple[int, int]:
        """The sort key (size, −shared size). Despite its name, it ignores the costs of literals.

        `Criteria.of` gives the key for any objective.
        """
        return self.size, -self.shared_size

    def side(self, index: int) -> Cnf:
        """Returns θ ∧ χ for side 0, and θ′ ∧ χ for side 1."""
        return (self.theta, self.theta_prime)[index] + self.chi

    def __repr__(self) -> str:
        parts = ", ".join(f"{name}: {_summary(cnf)}" for name, cnf in self.parts.items())
        return f"<Explanation of size {self.size:,}; {parts}>"

    def to_dict(self) -> dict[str, list[list[str]]]:
        """Returns the JSON form: for each part, its clauses as lists of literals in text."""
        return {
            name: [[str(literal) for literal in clause] for clause in cnf]
            for name, cnf in self.parts.items()
        }

    @classmethod
    def from_dict(cls, fields: Mapping[str, object]) -> Explanation:
        """Returns the explanation in a result's JSON form. A part that is left out is ⊤.

        Raises InputError if all parts are missing, or one is malformed.
        """
        if all(fields.get(name) is None for name in PARTS):
            raise InputError("there is no explanation: theta, theta_prime and chi are all missing")
        parts = []
        for name in PARTS:
            cnf = fields.get(name, [])
            if not isinstance(cnf, list) or not all(isinstance(clause, list) for clause in cnf):
                raise InputError(f'{name} must be a list of clauses, such as [["a", "~b"], ["c"]]')
            try:
                parts.append([[Literal.parse(text) for text in clause] for clause in cnf])
            except InputError as error:
                raise InputError(f"{name}: {error}") from None
        return cls(*parts)
