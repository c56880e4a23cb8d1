"""A file's clauses, kept as numbers. They become nodes only for whoever asks for the operands."""

from collections.abc import Iterable, Mapping
from itertools import compress, count, pairwise
from operator import not_
from typing import Any

from contrastive.logic.formula import Compact, Formula, all_of, any_of, atom
from contrastive.logic.sources import Loaded, Source


class ClauseList(Compact, Loaded):
    """The conjunction of two or more clauses."""

    def __init__(self, names: dict[int, str], numbers: list[int], source: Source) -> None:
        """As in DIMACS, 0 ends a clause. `names` has the variables in order of first appearance."""
        self._names, self._numbers, self.source = names, numbers, source
        self._ends = _ends(numbers)
        self._literals: dict[int, Formula] = {}
        Compact.__init__(self, len(self._ends) - 1)

    def atoms(self) -> tuple[str, ...]:
        return tuple(self._names.values())

    def numbered(self, numbers: Mapping[str, int]) -> list[list[int]]:
        """The clauses, with these numbers for the atoms."""
        table = {0: 0}
        for variable, name in self._names.items():
            table[variable] = number = numbers[name]
            table[-variable] = -number
        flat = list(map(table.__getitem__, self._numbers))
        return [flat[last + 1 : end] for last, end in pairwise(self._ends)]

    def __reduce__(self) -> tuple[Any, ...]:
        return ClauseList, (self._names, self._numbers, self.source)

    def _operand(self, index: int) -> Formula:
        numbers = self._numbers[self._ends[index] + 1 : self._ends[index + 1]]
        return any_of(map(self._literal, numbers))

    def _literal(self, number: int) -> Formula:
        if number not in self._literals:
            made = atom(self._names[number]) if number > 0 else ~self._literal(-number)
            self._literals[number] = made
        return self._literals[number]


def from_numbers(names: dict[int, str], numbers: list[int], source: Source) -> Loaded:
    """The formula of a file's clauses, given as for `ClauseList`."""
    if numbers and numbers.index(0) < len(numbers) - 1:
        return ClauseList(names, numbers, source)
    literals = [atom(names[each]) if each > 0 else ~atom(names[-each]) for each in numbers[:-1]]
    return Loaded(all_of([any_of(literals)] if numbers else []), source)


def split(numbers: list[int]) -> list[list[int]]:
    """The clauses of numbers in which 0 ends a clause."""
    return [numbers[last + 1 : end] for last, end in pairwise(_ends(numbers))]


def _ends(numbers: Iterable[int]) -> list[int]:
    return [-1, *compress(count(), map(not_, numbers))]
