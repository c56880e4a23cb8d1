"""Turns a feature tree into rules. The readers of UVL and of FeatureIDE share this.

Each feature becomes a flag, which is a Boolean variable of the rulebook. A feature that is on needs
its parent, and a *group* limits how many of a feature's children are on.
"""

from collections.abc import Sequence
from itertools import combinations

from contrastive import Formula, InputError, Op, atom, implies
from contrastive.rules import Feature, Rulebook, counted_formula
from contrastive.textfiles import at_line

_MOST_IN_PAIRS = 12
"""A larger group of alternatives is counted, since its pairs would be too many."""


def add_feature(
    book: Rulebook,
    name: str,
    line: int,
    parent: str | None,
    *,
    is_mandatory: bool,
    is_abstract: bool,
) -> None:
    """Declares a feature, with the rule that it needs its parent or, as the root, is on.

    A feature that `is_mandatory` is on whenever its parent is. One that `is_abstract` only
    structures the tree.
    """
    if name in book.flags:
        raise InputError(f"{book.file}:{line}: there are two features named {name!r}")
    number = book.flag(name)
    book.lines[name] = line
    book.features[name] = Feature(parent, is_mandatory)
    if is_abstract:
        book.abstract.add(name)
    if parent is None:
        _add_tree_rule(book, [[number]], line, f"{name} is the root")
        return
    _add_tree_rule(book, [[-number, book.flags[parent]]], line, f"{name} => {parent}")
    if is_mandatory:
        _add_tree_rule(book, [[number, -book.flags[parent]]], line, f"{parent} => {name}")


def add_group(
    book: Rulebook, parent: str, members: Sequence[str], line: int, least: int, most: int
) -> None:
    """Adds the rules that, if the parent is on, from `least` to `most` of the members are."""
    listed = ", ".join(members)
    numbers = [book.flags[name] for name in members]
    if least == 1:
        needed = listed if len(members) == 1 else f"one of {listed}"
        _add_tree_rule(book, [[-book.flags[parent], *numbers]], line, f"{parent} => {needed}")
    elif least > 1:
        with at_line(book.path, line):
            enough = counted_formula(Op.ATLEAST, map(atom, members), least)
        _add_tree_rule(
            book, implies(atom(parent), enough), line, f"{parent} => at least {least} of {listed}"
        )
    if most == 1 and 1 < len(members) <= _MOST_IN_PAIRS:
        pairs = [[-first, -second] for first, second in combinations(numbers, 2)]
        _add_tree_rule(book, pairs, line, f"at most one of {listed}")
    elif most < len(members):
        with at_line(book.path, line):
            few_enough = counted_formula(Op.ATMOST, map(atom, members), most)
        _add_tree_rule(
            book, few_enough, line, f"at most {'one' if most == 1 else most} of {listed}"
        )


def _add_tree_rule(book: Rulebook, body: Formula | list[list[int]], line: int, text: str) -> None:
    """Adds one of the tree's own rules, as opposed to a cross-tree constraint."""
    book.add(body, line, text, is_structural=True)
