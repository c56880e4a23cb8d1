"""Limits as formulas over the atoms of the changed case.

A limit may name a variable or the output of a decision, which changes through its inputs.
"""

import math
import operator
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any

from contrastive.errors import InputError, listed
from contrastive.logic.formula import Formula, all_of, any_of, atom
from contrastive.rules import Row, Rulebook
from contrastive.rulesets.breaches import variables_by_atom
from contrastive.rulesets.cases import Values, true_atoms
from contrastive.rulesets.outcomes import decide, has_outcome, value_key
from contrastive.variables import Ends, Limits, as_list, ends_of, shifted
from contrastive.variables.axis import axis_of
from contrastive.variables.variable import OTHER


def permitted(book: Rulebook, values: Values, limits: Limits) -> list[Formula]:
    """What a changed case must meet, given the `values` that it changes from.

    The book must be the question's own copy, because its variables are cut at the limits.
    """
    if not isinstance(limits, Limits):
        raise InputError(f"expected limits such as Limits(frozen=['age']), not {limits!r}")
    return list(_Permissions(book, values).formulas(limits))


def has_value(book: Rulebook, name: str, value: Any) -> Formula:
    """That a variable is in the cell of this value, or that a decision's output has it."""
    if name in book.axes:
        return book.axes[name].cell(value)
    if name in book.outputs:
        decision, position = book.outputs[name]
        return decision.is_decided(lambda outcome: value_key(outcome[position]) == value_key(value))
    return atom(name) if value else ~atom(name)


class _Permissions:
    def __init__(self, book: Rulebook, values: Values) -> None:
        self._book = book
        self._values = values

    def formulas(self, limits: Limits) -> Iterator[Formula]:
        for name, categories in (*self._used(limits.categories), *self._used(limits.move_within)):
            self._name_categories(name, categories)
        for name, ends in self._used(limits.ranges):
            yield self._within(name, ends_of(f"the range of {name!r}", ends))
        for name in self._used_names(limits.rise_only):
            yield self._within(name, (self._number(name), math.inf))
        for name in self._used_names(limits.fall_only):
            yield self._within(name, (-math.inf, self._number(name)))
        for name, ends in self._used(limits.move_by):
            move = ends_of(f"move_by of {name!r}", ends, takes_shares=True)
            yield self._within(name, shifted(move, self._number(name)))
        for name, targets in self._used(limits.move_within):
            yield self._stays_or_moves_to(name, targets)
        for name, categories in self._used(limits.categories):
            yield self._among(name, categories)
        for text in as_list(limits.rules):
            try:
                yield self._book.parse(text, adds_flags=False)
            except InputError as error:
                raise InputError(f"the rule {text!r}: {error}") from None
        yield all_of(map(self._stays, self._frozen(limits)))

    def _used(self, settings: Mapping[str, Any]) -> list[tuple[str, Any]]:
        return [(name, settings[name]) for name in self._used_names(settings)]

    def _used_names(self, names: Iterable[str]) -> list[str]:
        """Without the inputs that the question does not read, which no change touches."""
        return [name for name in as_list(names) if not self._book.is_unused(name)]

    def _with_outputs(self, names: Iterable[str]) -> Iterator[str]:
        """The used names, where a decision with several outputs stands for all of them."""
        outputs = self._book.outputs
        for name in self._used_names(names):
            if name in self._book.decisions:
                yield from (output for output in outputs if outputs[output][0].name == name)
            else:
                yield name

    def _name_categories(self, name: str, categories: Any) -> None:
        """Gives each listed value that no rule names a cell, apart from all other such values."""
        variable = self._book.variable(name)
        if name not in self._book.axes or not variable.is_open:
            return
        named = [value for value in variable.categories or () if value != OTHER]
        values = dict.fromkeys([*named, *map(variable.read, as_list(categories))])
        values.pop(OTHER, None)
        self._book.axes[name] = axis_of(replace(variable, categories=(*values, OTHER)))

    def _frozen(self, limits: Limits) -> list[str]:
        """The decisions and the given variables that may not change."""
        book = self._book
        frozen = {book.variable(name).name for name in self._with_outputs(limits.frozen)}
        if limits.only is not None:
            free = set()
            for name in self._with_outputs(limits.only):
                free |= self._inputs(name) if name in book.outputs else {book.variable(name).name}
            frozen |= set(book.names) - free
        return [name for name in (*self._values, *book.outputs) if name in frozen]

    def _inputs(self, output: str) -> set[str]:
        """The variables that a decision's output depends on."""
        decision, _ = self._book.outputs[output]
        conditions = [row.condition for row in decision.rows]
        atoms = all_of([has_outcome(decision), *conditions]).atoms()
        variables = variables_by_atom(self._book)
        return {variables[name] for name in atoms}

    def _deciding_row(self, output: str) -> Row | None:
        """The row that gives the unchanged case this output, if one does."""
        missing = sorted(self._inputs(output) - self._values.keys())
        if missing:
            raise InputError(
                f"a limit speaks of the value of {output!r}, which depends on {listed(missing)}; "
                "set that too"
            )
        decision, _ = self._book.outputs[output]
        verdict = decide(decision, true_atoms(self._book, self._values))
        return verdict if isinstance(verdict, Row) else None

    def _stays(self, name: str) -> Formula:
        if name not in self._book.outputs:
            return has_value(self._book, name, self._values[name])
        decision, position = self._book.outputs[name]
        row = self._deciding_row(name)
        if row is None:
            return ~has_outcome(decision)
        return has_value(self._book, name, row.outcome[position])

    def _number(self, name: str) -> Any:
        """The value in the unchanged case, from which a move is measured."""
        self._require_order(name)
        value = self._values.get(name)
        if name in self._book.outputs:
            _, position = self._book.outputs[name]
            row = self._deciding_row(name)
            value = None if row is None else row.outcome[position]
        if value is None:
            raise InputError(f"a limit speaks of moving {name!r}, which the case does not set")
        return value

    def _require_order(self, name: str) -> None:
        categories = self._book.variable(name).categories or ()
        if not all(isinstance(value, int | float | None) for value in categories):
            raise InputError(f"{name!r} has categories, not an order; list the permitted ones")

    def _within(self, name: str, ends: Ends) -> Formula:
        self._require_order(name)
        book = self._book
        low, high = ends
        if name in book.axes:
            return book.compared(name, operator.ge, low) & book.compared(name, operator.le, high)
        if name in book.outputs:
            decision, position = book.outputs[name]
            return decision.is_decided(
                lambda outcome: outcome[position] is not None and low <= outcome[position] <= high
            )
        return any_of(has_value(book, name, on) for on in (False, True) if low <= on <= high)

    def _among(self, name: str, categories: Any) -> Formula:
        variable = self._book.variable(name)
        if variable.categories is None:
            raise InputError(f"{name!r} holds numbers, not categories; give it a range")
        values = map(variable.read, as_list(categories))
        return any_of(has_value(self._book, name, value) for value in values)

    def _stays_or_moves_to(self, name: str, targets: Any) -> Formula:
        """For listed numbers, a tuple of two is a range, and a list has the permitted ones."""
        categories = self._book.variable(name).categories
        what = f"move_within of {name!r}"
        if categories is None:
            value = self._number(name)
            return self._within(name, ends_of(what, targets)) | self._within(name, (value, value))
        lists_numbers = all(_is_number_or_none(value) for value in categories)
        is_pair = isinstance(targets, tuple) and len(targets) == 2
        if lists_numbers and is_pair and all(map(_is_number_or_none, targets)):
            moves = self._within(name, ends_of(what, targets))
        else:
            moves = self._among(name, targets)
        if name in self._values or name in self._book.outputs:
            return moves | self._stays(name)
        return moves


def _is_number_or_none(value: Any) -> bool:
    return isinstance(value, int | float | None) and not isinstance(value, bool)
