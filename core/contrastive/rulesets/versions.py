"""Puts two versions of a rule set over one set of atoms, so that a SAT solver can compare them.

Each version has atoms for its own comparisons, such as `age <= 17` in one and `age <= 20` in the
other. The *joint* rulebook has the variables, values and comparisons of both, and no rules. Each
version's formulas are translated to its atoms.

A *flag* is a Boolean variable, and an *axis* is a number or an enumeration with its atoms.
"""

import math
import operator
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, cast

from contrastive.errors import InputError, listed
from contrastive.logic.circuit import Circuit
from contrastive.logic.formula import FALSE, Assignment, Formula, all_of, any_of, truths, walk
from contrastive.logic.notation import Op
from contrastive.rules import Decision, Rule, Rulebook
from contrastive.rulesets.arithmetic.agreement import Outcomes, computed_agreement
from contrastive.rulesets.outcomes import outcome_formulas
from contrastive.variables import Variable, number_text
from contrastive.variables.axis import Numbers, exact
from contrastive.variables.linear import Linear
from contrastive.variables.variable import OTHER

Clauses = list[list[int]]
"""Clauses over the wires of the circuit, which are signed numbers as in DIMACS."""
OLD, NEW = 0, 1
"""The two values of a `version`, which index the lists of `Versions`."""


class Versions:
    """The rules of an old and a new version, as formulas and as clauses over the joint atoms.

    Making one raises InputError if the versions' variables cannot be matched.
    """

    def __init__(self, old: Rulebook, new: Rulebook) -> None:
        self.books = (old, new)
        self.joint = _joint_book(old, new)
        self._atoms = [dict(self._meanings(book)) for book in self.books]
        """For each version, the joint formula of each of its atoms that is no flag."""
        self._translated: list[dict[int, tuple[Formula, Formula]]] = [{}, {}]
        """By the id of a version's node: the node, which keeps that id in use, and its meaning."""
        self.bounds = [list(self._bounds(book)) for book in self.books]
        """For each version, its narrower bounds and fewer values, as rules."""
        self.rules = [
            [*self.bounds[version], *self._stated_rules(version)] for version in (OLD, NEW)
        ]
        """For each version, its `bounds` and then the rules of its file."""
        self.agreements = dict(self._agreements())
        """By a new decision's name, that its computed outcome and the old one have equal values."""
        self.circuit = Circuit(self.joint.atoms())
        self.clauses = [list(self._clauses(version)) for version in (OLD, NEW)]
        """For each version, the clauses of each of its `rules`."""

    def formula(self, version: int, formula: Formula) -> Formula:
        """Returns one of a version's formulas over the joint atoms. Shared parts stay shared."""
        meanings = self._atoms[version]
        if not meanings:
            return formula
        translated = self._translated[version]
        for node in walk(formula, enter=lambda node: id(node) not in translated):
            if id(node) in translated:
                continue
            if node.op is Op.ATOM:
                meaning = meanings.get(node.name, node)
            else:
                operands = tuple(translated[id(operand)][1] for operand in node.operands)
                meaning = Formula(node.op, operands, bound=node.bound)
            translated[id(node)] = node, meaning
        return translated[id(formula)][1]

    def atoms_in_version(self, version: int, joint_atoms: Assignment) -> Assignment:
        """Returns a version's atoms that are true in the case with these true joint atoms."""
        meanings = self._atoms[version]
        holds = truths(meanings.values(), joint_atoms)
        flags = {name for name in self.books[version].flags if name in joint_atoms}
        return flags | {name for name, meaning in meanings.items() if holds[id(meaning)]}

    def validity(self) -> Formula:
        """Returns the formula that a case satisfies the rules of both versions."""
        formulas = []
        for book, rules in zip(self.books, self.rules, strict=True):
            formulas += book.formulas(rules)
        return all_of(formulas)

    def lacking(self, version: int) -> list[str]:
        """Returns the flags that only the other version has."""
        book = self.books[version]
        return [
            name for name in self.joint.flags if name not in book.flags and name not in book.axes
        ]

    def matched_decisions(self) -> list[tuple[Decision, Decision]]:
        """Returns pairs of an old and a new decision: those of one name, or the only one of each.

        Raises InputError if a decision that feeds no other is left without a partner.
        """
        old, new = (book.decisions for book in self.books)
        if len(old) == len(new) == 1:
            return list(zip(old.values(), new.values(), strict=True))
        shared = old.keys() & new.keys()
        for book in self.books:
            unmatched = sorted(set(book.final_decisions()) - shared)
            if unmatched:
                raise InputError(f"only {book.file} has the decision {listed(unmatched)}")
        return [(old[name], new[name]) for name in new if name in shared]

    def partly_whole_numbers(self) -> list[str]:
        """Returns the variables that are integers in one version alone."""
        old, new = self.books
        shared = [name for name in old.axes if name in new.axes]
        return [
            name
            for name in shared
            if old.variable(name).is_integer != new.variable(name).is_integer
        ]

    def _agreements(self) -> Iterator[tuple[str, Formula]]:
        """Yields the `agreements` of the decisions that compute an outcome in either version."""
        if not any(table.is_computed for book in self.books for table in book.decisions.values()):
            return
        for old, new in self.matched_decisions():
            if not old.is_computed and not new.is_computed:
                continue
            if old.is_list or new.is_list:
                raise InputError(
                    f"{new.name} collects a list of computed values, which `diff` cannot compare"
                )
            outcomes = self._outcomes(OLD, old), self._outcomes(NEW, new)
            yield new.name, computed_agreement(self.joint, *outcomes)

    def _outcomes(self, version: int, decision: Decision) -> Outcomes:
        """Returns a decision's outcomes, with their joint formulas. A lone output has no name."""
        outputs = decision.outputs if len(decision.outputs) > 1 else ("",)
        return [
            (dict(zip(outputs, values, strict=True)), self.formula(version, formula))
            for values, formula in outcome_formulas(decision)
        ]

    def _meanings(self, book: Rulebook) -> Iterator[tuple[str, Formula]]:
        """Yields each atom of a version's numbers, enumerations and sums, with its formula."""
        for total in book.sums:
            yield from sum_meanings(self.joint, book, total).items()
        for name, axis in book.axes.items():
            if isinstance(axis, Numbers):
                joint_axis = cast(Numbers, self.joint.axes[name])
                for cut, cut_atom in axis.cuts.items():
                    yield cut_atom.name, joint_axis.below(cut)
                continue
            cells = self._named_cells(axis.variable)
            yield from ((axis.cell(value).name, cell) for value, cell in cells.items())
            if axis.variable.is_open:
                yield axis.cell(OTHER).name, ~any_of(cells.values())

    def _named_cells(self, variable: Variable) -> dict[Any, Formula]:
        """Returns the joint atom of each value that a version's enumeration names."""
        values = [value for value in variable.categories or () if value != OTHER]
        if not values:
            return {}
        joint = self.joint.axes[variable.name]
        is_text = _has_text(joint.variable)
        return {
            value: joint.compared(operator.eq, _spelling(value) if is_text else value)
            for value in values
        }

    def _bounds(self, book: Rulebook) -> Iterator[Rule]:
        """Yields a rule for each variable that has fewer values than in the other version."""
        for name in book.axes:
            if not _has_typed_axis(book, name):
                continue
            variable = book.variable(name)
            joint = self.joint.variable(name)
            is_null = self.joint.axes[name].null
            if is_null is not FALSE and not variable.is_nullable:
                yield Rule(~is_null, book.file, None, f"{name} is not null", f"var {name}")
            if variable.categories is None:
                if variable.low <= joint.low and joint.high <= variable.high:
                    continue
                above = self.joint.compared(name, operator.ge, variable.low)
                below = self.joint.compared(name, operator.le, variable.high)
                within = (above & below) | is_null if joint.is_nullable else above & below
                text = f"{number_text(variable.low)} <= {name} <= {number_text(variable.high)}"
                yield Rule(within, book.file, None, text, f"var {name}")
            elif not variable.is_open and len(variable.categories) != len(joint.categories or ()):
                body = any_of(self._named_cells(variable).values())
                text = f"{name} in ({', '.join(map(str, variable.categories))})"
                yield Rule(body, book.file, None, text, f"var {name}")

    def _stated_rules(self, version: int) -> Iterator[Rule]:
        """Yields the rules of a version's file, over the joint atoms."""
        book = self.books[version]
        for rule in book.rules:
            if isinstance(rule.body, Formula) and self._atoms[version]:
                # The text is fixed first, since it may be written from the untranslated body.
                yield book.shown(rule)._replace(body=self.formula(version, rule.body))
            else:
                yield rule

    def _clauses(self, version: int) -> Iterator[Clauses]:
        """Yields the clauses of each of a version's rules."""
        flag_wires = [self.joint.flags[name] for name in self.books[version].flags]
        # Indexed by a version's literal. A negative one counts from the end.
        wires = [0, *flag_wires, *(-wire for wire in reversed(flag_wires))]
        false_clause = [-self.circuit.true]
        for rule in self.rules[version]:
            if isinstance(rule.body, Formula):
                yield self.circuit.as_clauses(rule.body)
            else:
                yield [
                    [wires[literal] for literal in clause] or false_clause for clause in rule.body
                ]


def sum_meanings(book: Rulebook, version: Rulebook, total: Linear) -> dict[str, Formula]:
    """Returns a book's formula for each atom that another version has on the axis of a sum."""
    meanings = {}
    for cut, below in version.sums[total].cuts.items():
        test = operator.le if cut.is_included else operator.lt
        meanings[below.name] = book.compared_sum(total - Linear(offset=exact(cut.value)), test)
    book.sum_scales[total] = version.sum_scales[total]
    return meanings


def _joint_book(old: Rulebook, new: Rulebook) -> Rulebook:
    """Returns a rulebook with no rules that declares the variables of both versions."""
    for book in (old, new):
        if book.helpers:
            raise InputError(f"{book.file} has helper variables, so its clauses are no rules")
    joint = Rulebook(new.path)
    for name in (*old.flags, *new.flags):
        joint.flag(name)
    for name in old.axes | new.axes:
        variables = [book.variable(name) for book in (old, new) if _has_typed_axis(book, name)]
        if variables and name in joint.flags:
            raise InputError(f"{name!r} is a flag in only one of the versions")
        if variables:
            variable = _joint_variable(variables)
            is_nullable = any(version.is_nullable for version in variables)
            joint.declare(replace(variable, is_nullable=is_nullable))
    for name in old.free.keys() & new.free.keys():
        if old.free[name] != new.free[name]:
            raise InputError(
                f"the expression of {name!r} has changed and cannot be computed, "
                "so the versions cannot be compared"
            )
        if old.free_fingerprints.get(name) != new.free_fingerprints.get(name):
            raise InputError(
                f"{name!r} cannot be computed, and the logic that feeds it has changed, "
                "so the versions cannot be compared"
            )
    joint.computed = old.computed | new.computed
    joint.free = old.free | new.free
    return joint


def _has_typed_axis(book: Rulebook, name: str) -> bool:
    """Whether a version has this number or enumeration. A column of dashes has no type."""
    return name in book.axes and book.variable(name).categories != (OTHER,)


def _joint_variable(variables: list[Variable]) -> Variable:
    """Returns the variable with the values of both versions. The list has one or two entries.

    A number is an integer if either version says so, since no fraction is valid in both. If either
    version has texts, or they spell a number in two ways, the numbers are codes, which match by
    their spelling.
    """
    first, last = variables[0], variables[-1]
    if (first.categories is None) != (last.categories is None):
        first, last = _as_number(first, last), _as_number(last, first)
    if first.is_date != last.is_date:
        raise InputError(f"{first.name!r} is a date in only one of the versions")
    if first.categories is None and last.categories is None:
        is_integer = first.is_integer or last.is_integer
        low = min(first.low, last.low)
        high = max(first.high, last.high)
        if is_integer:
            low = math.ceil(low) if math.isfinite(low) else low
            high = math.floor(high) if math.isfinite(high) else high
        return replace(first, is_integer=is_integer, low=low, high=high)
    if first.categories is None or last.categories is None:
        raise InputError(f"{first.name!r} is a number in only one of the versions")
    values = [*first.categories, *last.categories]
    if _has_text(first) or _has_text(last) or _has_respelt_number(values):
        values = list(map(_spelling, values))
    other_last = sorted(dict.fromkeys(values), key=lambda value: value == OTHER)
    return Variable(first.name, tuple(other_last))


def _as_number(variable: Variable, other: Variable) -> Variable:
    """Returns an enumeration of numbers as the range that it spans, if `other` can hold them.

    Any other variable is returned as it is.
    """
    values = variable.categories
    if values is None or not all(isinstance(value, int | float) for value in values):
        return variable
    if other.is_integer and any(value % 1 for value in values):
        return variable
    return Variable(variable.name, low=min(values), high=max(values))


def _has_text(variable: Variable) -> bool:
    """Whether an enumeration names a value that is a text."""
    return any(isinstance(value, str) and value != OTHER for value in variable.categories or ())


def _has_respelt_number(values: list[Any]) -> bool:
    """Whether two equal numbers may be different codes, as 1.1 and 1.10 may. 1 and 1.0 are not."""
    fractions = [value for value in values if isinstance(value, float) and value % 1]
    return len(set(map(_spelling, fractions))) > len(set(fractions))


def _spelling(value: Any) -> str | None:
    """Returns a value as the text by which codes are matched. Null stays null."""
    return value if value is None or isinstance(value, str) else number_text(value)
