"""The rules of a feature tree, which UVL and FeatureIDE share."""

from collections.abc import Sequence
from itertools import combinations

from contrastive import Formula, InputError, Op, atom, implies
from contrastive.rules import Rulebook, counted_formula
from contrastive.textfiles import at_line

_MOST_IN_PAIRS = 12
"""A larger group of alternatives is counted, since its pairs would be too many."""


class FeatureTree:
    """Adds features and their groups to a rulebook, as flags and rules."""

    def __init__(self, book: Rulebook) -> None:
        self._book = book

    def add(
        self, name: str, line: int, parent: str | None, *, is_mandatory: bool, is_abstract: bool
    ) -> None:
        """Declares a feature, with the rule that it needs its parent or, as the root, is on."""
        book = self._book
        if name in book.flags:
            raise InputError(f"{book.file}:{line}: there are two features named {name!r}")
        number = book.flag(name)
        if is_abstract:
            book.abstract.add(name)
        if parent is None:
            book.add([[number]], line, f"{name} is the root")
            return
        book.add([[-number, book.flags[parent]]], line, f"{name} => {parent}")
        if is_mandatory:
            book.add([[number, -book.flags[parent]]], line, f"{parent} => {name}")

    def group(self, parent: str, members: Sequence[str], line: int, least: int, most: int) -> None:
        """Adds the rules that, if the parent is on, from `least` to `most` of the members are."""
        book = self._book
        listed = ", ".join(members)
        numbers = [book.flags[name] for name in members]
        if least == 1:
            needed = listed if len(members) == 1 else f"one of {listed}"
            book.add([[-book.flags[parent], *numbers]], line, f"{parent} => {needed}")
        elif least > 1:
            enough = self._count(Op.ATLEAST, members, least, line)
            text = f"{parent} => at least {least} of {listed}"
            book.add(implies(atom(parent), enough), line, text)
        if most == 1 and 1 < len(members) <= _MOST_IN_PAIRS:
            pairs = [[-first, -second] for first, second in combinations(numbers, 2)]
            book.add(pairs, line, f"at most one of {listed}")
        elif most < len(members):
            text = f"at most {'one' if most == 1 else most} of {listed}"
            book.add(self._count(Op.ATMOST, members, most, line), line, text)

    def _count(self, op: Op, members: Sequence[str], bound: int, line: int) -> Formula:
        """Returns the formula that at least, or at most, `bound` of the members are on."""
        with at_line(self._book.path, line):
            return counted_formula(op, map(atom, members), bound)
