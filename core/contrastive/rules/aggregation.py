"""The aggregations, by which a table that collects makes one number of the rows that match."""

from collections.abc import Iterable
from enum import StrEnum
from fractions import Fraction
from functools import reduce
from typing import Any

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
