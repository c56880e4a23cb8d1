"""The aggregations, by which a table that collects makes one number of the rows that match."""

from collections.abc import Callable, Iterable, Sequence
from enum import StrEnum
from fractions import Fraction
from functools import cached_property, reduce
from typing import Any

from contrastive.logic.formula import FALSE, Formula, any_of
from contrastive.rules.partial_results import Group, PartialResults
from contrastive.variables.expressions import constant
from contrastive.variables.linear import Linear


class Aggregation(StrEnum):
    """How a table that collects makes one number of the rows that match."""

    SUM = "sum"
    MIN = "min"
    MAX = "max"
    COUNT = "count"

    def of(self, values: Iterable[Any]) -> Any:
        """Returns the result for some rows' values. With none, a count is 0 and the rest null."""
        return simplest(reduce(self._step, map(_exactly, values), self._start))

    def results(self, groups: Iterable[Group], subject: str) -> PartialResults:
        """Returns what these groups of rows can come to. Its numbers are integers or fractions."""
        exact_groups = [
            [(_exactly(value), condition) for value, condition in group] for group in groups
        ]
        return PartialResults(exact_groups, self._step, self._start, subject)

    @property
    def _start(self) -> int | None:
        return 0 if self is Aggregation.COUNT else None

    def _step(self, so_far: Any, value: Any) -> Any:
        """Returns the result after one more row. A null value only adds to a count."""
        if self is Aggregation.COUNT:
            return so_far + 1
        if so_far is None or value is None:
            return value if so_far is None else so_far
        if self is not Aggregation.SUM:
            return min(so_far, value) if self is Aggregation.MIN else max(so_far, value)
        if isinstance(so_far, Linear) or isinstance(value, Linear):
            return _exactly(as_sum(so_far) + as_sum(value))
        return so_far + value


class Totals:
    """The outcomes of a table that aggregates, each a tuple of one number, with their formulas."""

    def __init__(
        self,
        aggregation: Aggregation,
        groups: Sequence[Group],
        default: tuple[Any, ...] | None,
        subject: str,
    ) -> None:
        """`default` is the outcome if no row matches. `subject` names the table in an error."""
        entries = [entry for group in groups for entry in group]
        self._results = aggregation.results(groups, subject)
        self._default = default
        self._matches = any_of(condition for _, condition in entries)
        self._needs_match = default is not None or aggregation is not Aggregation.COUNT
        gives_null = any(value is None for value, _ in entries)
        outcomes: list[tuple[Any, ...]] = [
            (simplest(result),)
            for result in self._results.results
            if result is not None or gives_null
        ]
        if default is not None and default not in outcomes:
            outcomes.append(default)
        self.outcomes = outcomes
        """All that the table may give. Some may belong to no case."""

    @cached_property
    def formulas(self) -> dict[tuple[Any, ...], Formula]:
        """The formula that the table gives each outcome."""
        reached = {simplest(result): formula for result, formula in self._results.formulas.items()}
        return {
            outcome: self._with_default(reached.get(outcome[0], FALSE), outcome == self._default)
            for outcome in self.outcomes
        }

    def gives(self, is_wanted: Callable[[tuple[Any, ...]], bool]) -> Formula:
        """Returns the formula that the table gives a wanted outcome."""
        formula = self._results.among(lambda result: is_wanted((simplest(result),)))
        return self._with_default(formula, self._default is not None and is_wanted(self._default))

    def _with_default(self, formula: Formula, is_default_wanted: bool) -> Formula:
        """Returns that a formula holds of the matching rows or, with none, of the default."""
        if not self._needs_match:
            return formula
        return formula | ~self._matches if is_default_wanted else formula & self._matches


def as_sum(value: Any) -> Linear:
    """Returns a number or a sum as a sum."""
    return value if isinstance(value, Linear) else Linear.of(constant(value))


def simplest(value: Any) -> Any:
    """Returns a fraction as the int or the float that is written the same, if there is one.

    That is how a table's own numbers are held. Any other value is returned as it is.
    """
    if not isinstance(value, Fraction):
        return value
    if value.denominator == 1:
        return value.numerator
    is_float = abs(value) < 2**53 and Fraction(repr(float(value))) == value
    return float(value) if is_float else value


def _exactly(value: Any) -> Any:
    """Returns a float as the fraction that it is written as, and a constant sum as its number."""
    if isinstance(value, Linear) and not value.summands:
        return value.offset
    return constant(value).value if isinstance(value, float) else value
