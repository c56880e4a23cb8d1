"""Reads the user's limits a second time, as the values that each variable may end with.

The search gets its limits from `permissions.py`, which has also refused any that are malformed.
Nothing of that is used here, so a fault in one reading shows as a disagreement with the other.

*Limits* say what a change to a case may do. They may also name the *output* of a decision.
"""

import math
import operator
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

from contrastive.logic.configuration import MODULE, NO, YES
from contrastive.logic.formula import Formula, all_of, any_of, atom
from contrastive.rules import Row, Rulebook
from contrastive.rulesets.cases import Case, Values
from contrastive.rulesets.evidence.conditions import (
    atoms_true_of,
    comparisons_of,
    with_named_values,
)
from contrastive.rulesets.holding import computing_inputs, held_values
from contrastive.rulesets.outcomes import decide, has_outcome, value_key
from contrastive.rulesets.words import limit_lines
from contrastive.variables import OTHER, Ends, Limits, Share, as_list, ends_of
from contrastive.variables.axis import Numbers, axis_of, exact

_NO_OUTCOME = ()
"""The value of an output whose decision gives no outcome. None is a value that it may give."""


class Permitted(NamedTuple):
    """The values that a variable or an output may end with: some listed ones, and a range."""

    name: str
    values: Sequence[Any] = ()
    ends: Ends | None = None

    def accepts(self, value: Any) -> bool:
        """Returns whether the value is permitted."""
        if value_key(value) in map(value_key, self.values):
            return True
        if self.ends is None or not isinstance(value, int | float):
            return False
        return self.ends[0] <= value <= self.ends[1]

    def formula(self, book: Rulebook) -> Formula:
        """Returns the limit over the book's atoms. A number gains atoms for the ends."""
        name = self.name
        if name in book.outputs:
            decision, position = book.outputs[name]
            decided = decision.is_decided(lambda outcome: self.accepts(outcome[position]))
            return decided | ~has_outcome(decision) if self.accepts(_NO_OUTCOME) else decided
        axis = book.axes.get(name)
        if axis is None:
            states = {True: atom(name), False: ~atom(name)}
            return any_of(state for is_on, state in states.items() if self.accepts(is_on))
        if not isinstance(axis, Numbers):
            return any_of(map(axis.cell, filter(self.accepts, axis.variable.categories or ())))
        ways = [axis.compared(operator.eq, value) for value in self.values]
        if self.ends is not None:
            low, high = self.ends
            ways.append(axis.compared(operator.ge, low) & axis.compared(operator.le, high))
        return any_of(ways)


class StatedLimits:
    """The limits on a change to one case. The `book` gains the atoms that they need."""

    def __init__(self, book: Rulebook, case: Case, limits: Limits) -> None:
        self._book = book
        self._options = case.options
        for name, listed in (*limits.categories.items(), *limits.move_within.items()):
            self._name_values(str(name), listed)
        self._case = with_named_values(book, case.values)
        self._limits = list(self._read(limits))

    @cached_property
    def formulas(self) -> list[tuple[str, Formula]]:
        """Each limit's words and formula. Only now do numbers gain the atoms for a range."""
        return [
            (text, limit.formula(self._book) if isinstance(limit, Permitted) else limit)
            for text, limit in self._limits
        ]

    @property
    def permitted(self) -> list[Permitted]:
        """The limits that bind one variable or output each."""
        return [limit for _, limit in self._limits if isinstance(limit, Permitted)]

    def first_broken(self, values: Values) -> str | None:
        """Returns the words of a limit that a changed case breaks, or None if it keeps all."""
        values = with_named_values(self._book, values)
        for text, limit in self._limits:
            if isinstance(limit, Permitted):
                is_kept = limit.accepts(self._value(limit.name, values))
            else:
                is_kept = limit.value(atoms_true_of(self._book, values))
            if not is_kept:
                return text
        return None

    def unchanged(self, name: str) -> Permitted:
        """Returns the limit that a variable or an output keeps its value."""
        return Permitted(name, [self._value(name, self._case)])

    def _value(self, name: str, values: Values) -> Any:
        """Returns the value of a variable or an output in a case."""
        if name not in self._book.outputs:
            return values[name]
        decision, position = self._book.outputs[name]
        verdict = decide(decision, atoms_true_of(self._book, values))
        return verdict.outcome[position] if isinstance(verdict, Row) else _NO_OUTCOME

    def _has_value(self, name: str) -> bool:
        """Returns whether the case gives the name a value. A partial one leaves some open."""
        return name in self._case or name in self._book.outputs

    def _read(self, limits: Limits) -> Iterator[tuple[str, Permitted | Formula]]:
        """Yields each limit with its words. A limit on an input that is not read has no effect."""
        book = self._book
        for name in filter(self._has_value, self._frozen(limits)):
            yield f"{name} may not change", self.unchanged(name)
        for name in held_values(book, self._case):
            yield f"{name} is held still", self.unchanged(name)
        for names, amounts, verb in (
            (limits.rise_only, (0, math.inf), "fall"),
            (limits.fall_only, (-math.inf, 0), "rise"),
        ):
            for name in map(str, as_list(names)):
                if not book.is_unused(name):
                    yield f"{name} may not {verb}", self._moved_by(name, amounts)
        stated: dict[str, list[tuple[Any, Any]]] = {
            "move_by": list(limits.move_by.items()),
            "ranges": list(limits.ranges.items()),
            "categories": list(limits.categories.items()),
            "move_within": list(limits.move_within.items()),
        }
        for keyword, entries in stated.items():
            for name, argument in entries:
                if not book.is_unused(str(name)):
                    text = self._words(keyword, name, argument)
                    yield text, self._limit(keyword, str(name), argument)
        for text in as_list(limits.rules):
            yield text, book.parse(text, adds_flags=False)

    @staticmethod
    def _words(keyword: str, name: str, argument: Any) -> str:
        """Returns one limit in words, such as "age ends in 18..65"."""
        stated: dict[str, Any] = {keyword: {name: argument}}
        return limit_lines(Limits(**stated))[0]

    def _limit(self, keyword: str, name: str, argument: Any) -> Permitted | Formula:
        """Returns the limit that a keyword of `Limits` puts on one name."""
        if keyword == "move_by":
            return self._moved_by(name, ends_of(name, argument, takes_shares=True))
        if keyword == "ranges":
            return Permitted(name, ends=ends_of(name, argument))
        if keyword == "categories":
            return Permitted(name, self._read_values(name, argument))
        staying = list(self.unchanged(name).values) if self._has_value(name) else []
        if self._is_range(name, argument):
            return Permitted(name, staying, ends_of(name, argument))
        return Permitted(name, [*staying, *self._read_values(name, argument)])

    def _is_range(self, name: str, targets: Any) -> bool:
        """Returns whether the targets of `move_within` are a range, and not some categories."""
        categories = self._book.variable(name).categories
        if categories is None:
            return True
        if not isinstance(targets, tuple) or len(targets) != 2:
            return False
        return all(
            isinstance(value, int | float | None) and not isinstance(value, bool)
            for value in (*categories, *targets)
        )

    def _read_values(self, name: str, listed: Any) -> list[Any]:
        """Returns the values that a limit lists, as the rules spell them."""
        variable = self._book.variable(name)
        return [variable.read(value) for value in as_list(listed)]

    def _name_values(self, name: str, listed: Any) -> None:
        """Gives an open enumeration an atom for each value that a limit lists."""
        axis = self._book.axes.get(name)
        if axis is None or not axis.variable.is_open:
            return
        values = [*(axis.variable.categories or ()), *self._read_values(name, listed)]
        named = dict.fromkeys(value for value in values if value != OTHER)
        self._book.axes[name] = axis_of(replace(axis.variable, categories=(*named, OTHER)))

    def _moved_by(self, name: str, amounts: Ends) -> Permitted | Formula:
        """Returns the limit on how far a number, or a Kconfig tristate from `n` to `y`, moves."""
        off, module, built_in = (self._option_flags(name, state) for state in (NO, MODULE, YES))
        is_tristate = module and built_in and module != built_in
        states = dict(enumerate([off, module, built_in]))
        held = (level for level, flags in states.items() if flags.items() <= self._case.items())
        old_level = next(held, None)
        if not is_tristate or old_level is None:
            (start,) = self.unchanged(name).values
            return Permitted(name, ends=(_sum(start, amounts[0]), _sum(start, amounts[1])))
        return any_of(
            all_of(atom(flag) if is_on else ~atom(flag) for flag, is_on in state.items())
            for level, state in states.items()
            if _sum(old_level, amounts[0]) <= level <= _sum(old_level, amounts[1])
        )

    def _option_flags(self, name: str, state: str) -> dict[str, bool]:
        """Returns the flags of a Kconfig option in a state, or {} if the name is no option."""
        return self._options.values(name, state) if self._options else {}

    def _frozen(self, limits: Limits) -> list[str]:
        """Returns the variables and outputs that may not change."""
        frozen = [member for name in as_list(limits.frozen) for member in self._members(name)]
        if limits.only is None:
            return frozen
        named = [member for name in as_list(limits.only) for member in self._members(name)]
        free = {variable for member in named for variable in self._inputs(member)}
        return [*frozen, *(name for name in self._book.names if name not in free)]

    def _members(self, name: str) -> list[str]:
        """Returns the flags of an option, the outputs of a decision, or else the name itself."""
        book = self._book
        if name in book.decisions and not book.knows(name):
            outputs = book.outputs.items()
            return [output for output, (decision, _) in outputs if decision.name == name]
        return list(self._option_flags(name, NO)) or [name]

    def _inputs(self, name: str) -> set[str]:
        """Returns the variables that an output depends on. A variable depends on itself."""
        if name not in self._book.outputs:
            return {name}
        decision, _ = self._book.outputs[name]
        tested = all_of([has_outcome(decision), *(row.condition for row in decision.rows)])
        comparisons = comparisons_of(self._book)
        inputs = {comparisons[atom_name].variable for atom_name in tested.atoms()}
        for total, axis in self._book.sums.items():
            if axis.variable.name in inputs:
                inputs.update(total.factors)
        return inputs | computing_inputs(decision)


def _sum(start: float, amount: float) -> float:
    """Returns a value plus an amount or a `Share` of its size, added in decimals."""
    if math.isinf(amount):
        return float(amount)
    if isinstance(amount, Share):
        return float(exact(start) + abs(exact(start)) * exact(amount) / 100)
    if isinstance(start, int) and isinstance(amount, int):
        return start + amount
    return float(exact(start) + exact(amount))
