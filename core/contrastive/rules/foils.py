"""Reads a *foil*: what the user wants of a decision's outcome, such as `Approved` or `>= 10`."""

import operator
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from typing import Any, NamedTuple

from contrastive.errors import InputError
from contrastive.variables.comparisons import TESTS, Test, index_of, number_of
from contrastive.variables.expressions import constant, kind_of
from contrastive.variables.linear import Linear

_COMPARISON = re.compile(r"(.*?)\s*(<=|>=|!=|<|>|=)\s*(.*)", re.DOTALL)


class Demand(NamedTuple):
    """That the output at a place passes a test against a value."""

    place: int
    test: Test
    value: Any

    def is_met_by(self, output: Any) -> bool:
        """Whether a constant passes. Null and a value of another type pass only `!=`."""
        if kind_of(output) != kind_of(self.value):
            return self.test is operator.ne
        return bool(self.test(constant(output).value, constant(self.value).value))


@dataclass(frozen=True)
class Foil:
    """Some demands that an outcome must all meet. Calling it tests an outcome of constants."""

    demands: tuple[Demand, ...]

    def __call__(self, outcome: Sequence[Any]) -> bool:
        return all(demand.is_met_by(outcome[demand.place]) for demand in self.demands)


class FoilReader:
    """Reads foils, given the outputs of a decision and the outcomes that it can have."""

    def __init__(
        self, outputs: Sequence[str], outcomes: Sequence[Sequence[Any]], takes_any_number: bool
    ) -> None:
        """With `takes_any_number`, a foil may be a number that is none of the outcomes."""
        self._outputs = outputs
        self._columns = [
            list(dict.fromkeys(outcome[place] for outcome in outcomes))
            for place in range(len(outputs))
        ]
        self._takes_any_number = takes_any_number

    def read(self, foil: Any, is_list: bool) -> list[Foil]:
        """Returns the one foil or, for a list, one for each entry that it must have.

        `foil` is a value, a comparison, either of them after an output's name, a list of those, or
        a mapping from outputs to values. Raises InputError if it does not fit the decision.
        """
        if isinstance(foil, Mapping):
            places = [index_of(name, self._outputs, "output") for name in foil]
            demands = list(map(self.demand_on, places, foil.values()))
        else:
            demands = list(map(self.demand, foil if isinstance(foil, list | tuple) else [foil]))
        values: dict[int, Any] = {}
        for place, test, value in demands:
            if test is operator.eq and values.setdefault(place, value) != value:
                if is_list and len(self._outputs) == 1:
                    return [Foil((demand,)) for demand in demands]
                raise InputError(f"the foil is given as both {values[place]!r} and {value!r}")
        return [Foil(tuple(demands))]

    def demand(self, item: Any) -> Demand:
        """Returns the demand of `OUTPUT=VALUE`, `OUTPUT>=NUMBER`, or either without its output."""
        output, sign, text = str(item).partition("=")
        if sign and output in self._outputs:
            return self.demand_on(self._outputs.index(output), text)
        values = [value for column in self._columns for value in column]
        comparison = None if item in values else _COMPARISON.fullmatch(str(item))
        if comparison and comparison[1] in self._outputs:
            return self.demand_on(
                self._outputs.index(comparison[1]), "".join(comparison.group(2, 3))
            )
        if len(self._outputs) == 1:
            return self.demand_on(0, item)
        if comparison and not comparison[1]:
            raise InputError(f"name the output to compare, as in {self._outputs[0]}{item}")
        value = values[index_of(item, values, "outcome")]
        place, *others = (index for index, column in enumerate(self._columns) if value in column)
        if others:
            raise InputError(
                f"several outputs can be {item!r}; write {self._outputs[place]}={item}"
            )
        return Demand(place, operator.eq, value)

    def demand_on(self, place: int, written: Any) -> Demand:
        """Returns the demand on one output of a value, or of a comparison such as `>= 10`."""
        column = self._columns[place]
        comparison = None if written in column else _COMPARISON.fullmatch(str(written).strip())
        is_comparison = comparison is not None and not comparison[1]
        sign, text = comparison.group(2, 3) if comparison and is_comparison else ("=", str(written))
        bound = _number_or_date(text)
        kinds = {value.kind if isinstance(value, Linear) else kind_of(value) for value in column}
        if (is_comparison or self._takes_any_number) and kind_of(bound) in kinds - {"null"}:
            return Demand(place, TESTS[sign], bound)
        if self._takes_any_number and kinds - {"null"} == {"number"}:
            raise InputError(f"the foil {written!r} is no number, or comparison such as '>= 10'")
        if written not in column and kind_of(bound) == "number" and bound in column:
            written = bound  # So 2.0 finds 2.
        return Demand(place, operator.eq, column[index_of(written, column, "outcome")])


def _number_or_date(text: str) -> Any:
    """Returns the number or the date that a text spells, or else None."""
    number = number_of(text)
    if number is None:
        with suppress(ValueError):
            return date.fromisoformat(text)
    return number
