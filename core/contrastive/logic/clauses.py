"""The clauses of a file, such as DIMACS, kept as numbers so that large files stay cheap.

They become formula nodes only when someone asks for the operands.
"""

import marshal
from collections.abc import Mapping
from typing import Any

from contrastive.logic.formula import Compact, Formula, all_of, any_of, atom
from contrastive.logic.sources import Loaded, Source


class ClauseList(Compact, Loaded):
    """The conjunction of a file's two or more clauses, each a list of signed variable numbers."""

    def __init__(self, names: dict[int, str], clauses: list[list[int]], source: Source) -> None:
        """`names` has the name of each variable of the clauses, in order of first appearance."""
        self._names, self._clauses, self.source = names, clauses, source
        self._literals: dict[int, Formula] = {}
        Compact.__init__(self, len(clauses))

    def atoms(self) -> tuple[str, ...]:
        """Returns the atoms, in order of first appearance."""
        return tuple(self._names.values())

    @property
    def is_term(self) -> bool:
        """Whether every clause is a single literal."""
        return all(len(clause) == 1 for clause in self._clauses)

    def numbered(self, numbers: Mapping[str, int]) -> list[list[int]]:
        """Returns the clauses, renumbered with these numbers for the atoms."""
        table = {variable: numbers[name] for variable, name in self._names.items()}
        table |= {-variable: -number for variable, number in table.items()}
        return [  # Most rules have two literals, and spelling that out halves the time.
            [table[clause[0]], table[clause[1]]]
            if len(clause) == 2
            else [table[literal] for literal in clause]
            for clause in self._clauses
        ]

    def __reduce__(self) -> tuple[Any, ...]:
        # Pickle, and later versions of marshal, would take the time to remember each clause.
        return _unmarshalled, (self._names, marshal.dumps(self._clauses, 2), self.source)

    def _operand(self, index: int) -> Formula:
        return any_of(map(self._literal, self._clauses[index]))

    def _literal(self, number: int) -> Formula:
        """Returns the one shared node of a signed variable number."""
        if number not in self._literals:
            self._literals[number] = (
                atom(self._names[number]) if number > 0 else ~self._literal(-number)
            )
        return self._literals[number]


def from_clauses(names: dict[int, str], clauses: list[list[int]], source: Source) -> Loaded:
    """Returns the formula of a file's clauses, however few they are."""
    clause_list = ClauseList(names, clauses, source)
    return clause_list if len(clauses) > 1 else Loaded(all_of(clause_list.operands), source)


def _unmarshalled(names: dict[int, str], clauses: bytes, source: Source) -> ClauseList:
    return ClauseList(names, marshal.loads(clauses), source)
