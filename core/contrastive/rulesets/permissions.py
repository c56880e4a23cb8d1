"""Turns limits into formulas over the atoms of the changed case.

A limit may name a variable or the output of a decision, which changes through its inputs. A *cell*
is a set of a variable's values that no rule tells apart.

*Limits* are the user's conditions on what may change. A `Rulebook` has the variables, rules and
decision tables of a file. A *case* gives each variable a value. An *axis* is a number or an
enumeration with its atoms, such as `age <= 17`.
"""

import operator
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from contrastive.errors import InputError, listed
from contrastive.logic.configuration import MODULE, NO, YES, OptionVariables
from contrastive.logic.formula import Formula, all_of, any_of, atom
from contrastive.rules import Row, Rulebook
from contrastive.rulesets.breaches import variables_by_atom
from contrastive.rulesets.cases import Values, formula_of_values, true_atoms
from contrastive.rulesets.holding import computing_inputs
from contrastive.rulesets.outcomes import decide, has_outcome, value_key
from contrastive.variables import Ends, Limits, VariableLimits, as_list, read_limits, shifted
from contrastive.variables.axis import axis_of
from contrastive.variables.variable import OTHER

_NO_VALUE = object()
"""Differs from None, which is a value that a decision may give."""


def has_value(book: Rulebook, name: str, value: Any) -> Formula:
    """Returns the formula that a variable is in this value's cell, or an output has the value."""
    if name in book.axes:
        return book.axes[name].cell(value)
    if name in book.outputs:
        decision, position = book.outputs[name]
        return decision.is_decided(lambda outcome: value_key(outcome[position]) == value_key(value))
    return atom(name) if value else ~atom(name)


class LimitFormulas:
    """Writes the limits on a change from the case that has these `values`.

    The book must be the question's own copy, because its variables are cut at the limits.
    `options` are those of the case, if it is written in Kconfig's terms.
    """

    def __init__(self, book: Rulebook, values: Values, options: OptionVariables | None) -> None:
        self._book = book
        self._values = values
        self._options = options

    def of(self, limits: Limits) -> list[Formula]:
        """Returns the formulas that a changed case must meet."""
        book = self._book
        records = self.records(limits)
        formulas = [formula for record in records for formula in self._formulas(record)]
        computed = set(book.computed)
        for text in as_list(limits.rules):
            try:
                formulas.append(book.parse(text, adds_flags=False))
                if book.computed.keys() > computed:
                    raise InputError(
                        f"{listed(sorted(book.computed.keys() - computed))} is not linear"
                    )
            except InputError as error:
                raise InputError(f"the rule {text!r}: {error}") from None
        # This comes last, since all other limits may narrow the cell that a value stays in.
        frozen = {record.name for record in records if record.is_frozen}
        for name in frozen & book.summed_axes().keys() & self._values.keys():
            # A sum tells apart the values of a cell, so this one gets a cell of its own.
            book.compared(name, operator.eq, self._values[name])
        staying = [self._stays(name) for name in (*self._values, *book.outputs) if name in frozen]
        return [*formulas, all_of(staying)]

    def records(self, limits: Limits) -> list[VariableLimits]:
        """Returns the limits by variable, without their `rules`. Listed values gain their cells."""
        records = read_limits(limits, self._book.names, self._members, self._freed_by)
        # No change touches an input that the question does not read.
        records = [record for record in records if not self._is_unused(record.name)]
        for record in records:
            self._require_listed_values(record.name)
            record.require_fit(self._book.variable(record.name).is_date)
            self._add_categories(record)
        return records

    def _require_listed_values(self, name: str) -> None:
        """Raises InputError for a limit on an output that is computed, or is a list."""
        if name in self._book.outputs:
            decision, _ = self._book.outputs[name]
            if decision.is_computed or decision.is_list:
                kind = "a list" if decision.is_list else "computed"
                raise InputError(
                    f"a limit names {name!r}, which is {kind}; limit its inputs, or write a rule"
                )

    def _is_unused(self, name: str) -> bool:
        """Returns whether the name is an input that the question does not read.

        Raises InputError for a decision that it does not read, since a change may alter that one.
        """
        book = self._book
        is_read = book.knows(name) or name in book.decisions
        decision_name = name.partition(".")[0]
        if not is_read and not book.unread_outputs.isdisjoint([name, decision_name]):
            raise InputError(
                f"a limit names {name!r}, which comes from a decision that is not read for this "
                "question; limit its inputs instead"
            )
        return book.is_unused(name)

    def _members(self, name: str) -> list[str]:
        """Returns the variables or outputs that a name stands for.

        A decision stands for all its outputs, and a Kconfig option for all its flags.
        """
        outputs = self._book.outputs
        if self._is_unused(name):
            return []
        if name in self._book.decisions and not self._book.knows(name):
            return [output for output, (decision, _) in outputs.items() if decision.name == name]
        option_flags = list(self._options.values(name, NO)) if self._options else []
        return option_flags or [self._book.variable(name).name]

    def _freed_by(self, name: str) -> Iterator[str]:
        """Yields the variables that may change if `only` has this name."""
        for member in self._members(name):
            yield from self._inputs(member) if member in self._book.outputs else [member]

    def _add_categories(self, record: VariableLimits) -> None:
        """Gives each listed value that no rule names a cell, apart from all other such values."""
        variable = self._book.variable(record.name)
        lists = [values for values in (record.categories, record.move_within) if values is not None]
        if lists and record.name in self._book.axes and variable.is_open:
            mentioned = [variable.read(value) for values in lists for value in as_list(values)]
            categories = dict.fromkeys([*(variable.categories or ()), *mentioned])
            del categories[OTHER]
            extended = replace(variable, categories=(*categories, OTHER))
            self._book.axes[record.name] = axis_of(extended)

    def _formulas(self, record: VariableLimits) -> Iterator[Formula]:
        """Yields a formula for each limit on one variable, apart from its being frozen."""
        if record.range:
            yield self._within(record, record.range)
        if record.move:
            yield self._moves_by(record, record.move)
        if record.move_within is not None:
            yield self._stays_or_moves(record)
        if record.categories is not None:
            yield self._among(record, record.categories)

    def _moves_by(self, record: VariableLimits, move: Ends) -> Formula:
        """Returns the formula that a variable moves by an amount in a range.

        The states of a Kconfig tristate count as in Kconfig: `n` is 0, `m` is 1 and `y` is 2.
        """
        states = self._tristates(record.name)
        for old_level, old_state in enumerate(states):
            if old_state.items() <= self._values.items():
                low, high = shifted(move, old_level)
                return any_of(
                    formula_of_values(self._book, state)
                    for level, state in enumerate(states)
                    if low <= level <= high
                )
        return self._within(record, shifted(move, self._number(record)))

    def _tristates(self, name: str) -> list[Values]:
        """Returns an option's flags for `n`, `m` and `y`, or [] unless the three differ."""
        if self._options is None:
            return []
        off, module, built_in = (self._options.values(name, state) for state in (NO, MODULE, YES))
        return [off, module, built_in] if module and built_in and module != built_in else []

    def _inputs(self, output: str) -> set[str]:
        """Returns the variables that a decision's output depends on."""
        decision, _ = self._book.outputs[output]
        conditions = [row.condition for row in decision.rows]
        atoms = all_of([has_outcome(decision), *conditions]).atoms()
        variables = variables_by_atom(self._book)
        tested = {name for atom_name in atoms for name in variables[atom_name]}
        return tested | computing_inputs(decision)

    def _old_value(self, name: str) -> Any:
        """Returns a variable's or an output's value in the unchanged case, or else `_NO_VALUE`."""
        if name not in self._book.outputs:
            return self._values.get(name, _NO_VALUE)
        missing = sorted(self._inputs(name) - self._values.keys())
        if missing:
            raise InputError(
                f"a limit speaks of the value of {name!r}, which depends on {listed(missing)}; "
                "set that too"
            )
        decision, position = self._book.outputs[name]
        verdict = decide(decision, true_atoms(self._book, self._values))
        return verdict.outcome[position] if isinstance(verdict, Row) else _NO_VALUE

    def _stays(self, name: str) -> Formula:
        """Returns the formula that a variable or an output keeps its value, or its lack of one."""
        value = self._old_value(name)
        if value is _NO_VALUE:
            decision, _ = self._book.outputs[name]
            return ~has_outcome(decision)
        return has_value(self._book, name, value)

    def _number(self, record: VariableLimits) -> Any:
        """Returns the value in the unchanged case, from which a move is measured."""
        self._require_order(record)
        value = self._old_value(record.name)
        if value is None and record.name in self._values:
            raise InputError(f"a limit speaks of moving {record.name!r}, which is null in the case")
        if value is None or value is _NO_VALUE:
            raise InputError(
                f"a limit speaks of moving {record.name!r}, which the case does not set"
            )
        return value

    def _require_order(self, record: VariableLimits) -> None:
        """Raises InputError if the variable has categories that are no numbers."""
        categories = self._book.variable(record.name).categories or ()
        if not all(isinstance(value, int | float | None) for value in categories):
            raise record.lacks_order()

    def _within(self, record: VariableLimits, ends: Ends) -> Formula:
        """Returns the formula that the variable ends in a range."""
        self._require_order(record)
        book, name = self._book, record.name
        low, high = ends
        if name in book.axes:
            return book.compared(name, operator.ge, low) & book.compared(name, operator.le, high)
        if name in book.outputs:
            decision, position = book.outputs[name]
            return decision.is_decided(
                lambda outcome: outcome[position] is not None and low <= outcome[position] <= high
            )
        return any_of(has_value(book, name, flag) for flag in (False, True) if low <= flag <= high)

    def _among(self, record: VariableLimits, categories: Any) -> Formula:
        """Returns the formula that the variable ends as one of these categories."""
        variable = self._book.variable(record.name)
        if variable.categories is None:
            raise record.lacks_categories()
        values = map(variable.read, as_list(categories))
        return any_of(has_value(self._book, record.name, value) for value in values)

    def _stays_or_moves(self, record: VariableLimits) -> Formula:
        """Returns the formula for `move_within`."""
        name = record.name
        if self._book.variable(name).categories is None:
            value = self._number(record)
            return self.destinations(record) | self._within(record, (value, value))
        if name in self._values or name in self._book.outputs:
            return self.destinations(record) | self._stays(name)
        return self.destinations(record)

    def destinations(self, record: VariableLimits) -> Formula:
        """Returns the formula that a variable ends where `move_within` lets it move to.

        For listed numbers, a tuple of two is a range, and a list has the permitted ones.
        """
        targets = record.move_within
        categories = self._book.variable(record.name).categories
        is_pair = isinstance(targets, tuple) and len(targets) == 2
        if categories is None or (
            is_pair and all(map(_is_number_or_none, (*categories, *targets)))
        ):
            return self._within(record, record.target_range())
        return self._among(record, targets)


def _is_number_or_none(value: Any) -> bool:
    """Returns whether a value can be an end of a range."""
    return isinstance(value, int | float | None) and not isinstance(value, bool)
