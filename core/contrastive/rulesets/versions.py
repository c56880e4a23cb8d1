"""Two versions of a rule set, over one set of atoms."""

import operator
from collections.abc import Iterator
from dataclasses import replace

from contrastive.errors import InputError
from contrastive.logic.circuit import Circuit
from contrastive.logic.formula import Formula, all_of, any_of, fold
from contrastive.logic.notation import Op
from contrastive.rules import Rule, Rulebook
from contrastive.variables import Variable, number_text
from contrastive.variables.axis import Numbers
from contrastive.variables.variable import OTHER

Clauses = list[list[int]]
"""Over the wires of the circuit."""


class Versions:
    """`joint` has the variables of both, each with the values and the cuts of both."""

    def __init__(self, old: Rulebook, new: Rulebook) -> None:
        self.books, self.joint = (old, new), Rulebook(new.path)
        for book in self.books:
            if book.helpers:
                raise InputError(f"{book.file} has helper variables, so its clauses are no rules")
        for name in (*old.flags, *new.flags):
            self.joint.flag(name)
        for name in old.axes | new.axes:
            if name in self.joint.flags:
                raise InputError(f"{name!r} is a flag in only one of the versions")
            self.joint.declare(_widest([x.variable(name) for x in self.books if name in x.axes]))
        self._atoms = [dict(self._meanings(book)) for book in self.books]
        self.rules = [
            [*self._bounds(book), *self._own_rules(n)] for n, book in enumerate(self.books)
        ]
        self.circuit = Circuit(self.joint.atoms())
        self.clauses = [list(self._clauses(version)) for version in (0, 1)]
        """For each version, those of each rule."""

    def formula(self, version: int, own: Formula) -> Formula:
        """One of a version's, over the joint atoms."""
        if not (meanings := self._atoms[version]):
            return own

        def joined(node: Formula, operands: list[Formula]) -> Formula:
            if node.op is Op.ATOM:
                return meanings.get(node.name, node)
            return Formula(node.op, tuple(operands), bound=node.bound)

        return fold(own, joined)

    def lacking(self, version: int) -> list[str]:
        """The flags of the other version alone."""
        return [name for name in self.joint.flags if name not in self.books[version].flags]

    def _meanings(self, book: Rulebook) -> Iterator[tuple[str, Formula]]:
        for name, axis in book.axes.items():
            joint = self.joint.axes[name]
            if isinstance(axis, Numbers):
                for cut, own in axis.cuts.items():
                    test = operator.le if cut.is_included else operator.lt
                    yield own.name, joint.compared(test, cut.value)
                continue
            named = [each for each in axis.variable.categories or () if each != OTHER]
            for value in named:
                yield axis.cell(value).name, joint.compared(operator.eq, value)
            if axis.variable.is_open:
                yield axis.cell(OTHER).name, ~any_of(joint.compared(operator.eq, x) for x in named)

    def _bounds(self, book: Rulebook) -> Iterator[Rule]:
        """A variable that has fewer values than in the other version, as a rule."""
        for name, axis in book.axes.items():
            own, joint = axis.variable, self.joint.axes[name]
            if own.categories is None and (own.low, own.high) != (
                joint.variable.low,
                joint.variable.high,
            ):
                ends = joint.compared(operator.ge, own.low), joint.compared(operator.le, own.high)
                text = f"{number_text(own.low)} <= {name} <= {number_text(own.high)}"
                yield Rule(all_of(ends), book.file, None, text, f"var {name}")
            elif own.categories and not own.is_open and own != joint.variable:
                body = any_of(joint.compared(operator.eq, each) for each in own.categories)
                text = f"{name} in ({', '.join(map(str, own.categories))})"
                yield Rule(body, book.file, None, text, f"var {name}")

    def _own_rules(self, version: int) -> Iterator[Rule]:
        for rule in self.books[version].rules:
            if isinstance(rule.body, Formula) and self._atoms[version]:
                rule = (
                    self.books[version].shown(rule)._replace(body=self.formula(version, rule.body))
                )
            yield rule

    def _clauses(self, version: int) -> Iterator[Clauses]:
        wires = [0, *map(self.joint.flags.__getitem__, self.books[version].flags)]
        wires += [-wire for wire in wires[:0:-1]]
        for rule in self.rules[version]:
            if isinstance(rule.body, Formula):
                yield self.circuit.as_clauses(rule.body)
            else:
                yield [[wires[n] for n in each] or [-self.circuit.true] for each in rule.body]


def _widest(own: list[Variable]) -> Variable:
    """A number is whole if either version says so."""
    first, last = own[0], own[-1]
    if first.categories is None and last.categories is None:
        low, high = min(first.low, last.low), max(first.high, last.high)
        return replace(first, is_integer=first.is_integer or last.is_integer, low=low, high=high)
    if first.categories is None or last.categories is None:
        raise InputError(f"{first.name!r} is a number in only one of the versions")
    values = dict.fromkeys([*first.categories, *last.categories])
    return Variable(first.name, tuple(sorted(values, key=lambda each: each == OTHER)))
