"""The rules of a feature tree, which UVL and FeatureIDE share."""

from collections.abc import Sequence
from itertools import combinations

from contrastive import Formula, InputError, Op, atom, implies
from contrastive.rules import Rulebook

_MOST_IN_PAIRS = 12
"""A larger group of alternatives is counted, since its pairs would be too many."""


class FeatureTree:
    def __init__(self, book: Rulebook) -> None:
        self._book = book

    def add(self, name: str, line: int, parent: str | None, is_mandatory: bool = False) -> None:
        """A feature needs its parent, and the root is always on."""
        book = self._book
        if name in book.flags:
            raise InputError(f"{book.file}:{line}: there are two features named {name!r}")
        own = book.flag(name)
        if parent is None:
            book.add([[own]], line, f"{name} is the root")
            return
        book.add([[-own, book.flags[parent]]], line, f"{name} => {parent}")
        if is_mandatory:
            book.add([[own, -book.flags[parent]]], line, f"{parent} => {name}")

    def group(self, parent: str, members: Sequence[str], line: int, least: int, most: int) -> None:
        """If the parent is on, so many of its members are."""
        book, listed = self._book, ", ".join(members)
        numbers = [book.flags[name] for name in members]
        if least == 1:
            book.add([[-book.flags[parent], *numbers]], line, f"{parent} => one of {listed}")
        elif least:
            counted = Formula(Op.ATLEAST, tuple(map(atom, members)), bound=least)
            book.add(
                implies(atom(parent), counted), line, f"{parent} => at least {least} of {listed}"
            )
        if most == 1 and 1 < len(members) <= _MOST_IN_PAIRS:
            pairs = [[-first, -second] for first, second in combinations(numbers, 2)]
            book.add(pairs, line, f"at most one of {listed}")
        elif most < len(members):
            counted = Formula(Op.ATMOST, tuple(map(atom, members)), bound=most)
            book.add(counted, line, f"at most {'one' if most == 1 else most} of {listed}")
