"""Works out what the matching rows of a table come to together, for one case or for all.

For all cases, the rows are taken in turn. Each partial result keeps the formula under which the
rows so far give it, and equal results are joined. So a sum of whole points over many rows takes
about the number of rows times the number of totals, and not one formula for each set of rows.
"""

from collections.abc import Callable, Hashable, Iterable
from enum import StrEnum
from fractions import Fraction
from functools import reduce
from typing import Any, TypeVar

from contrastive.errors import InputError
from contrastive.logic.formula import TRUE, Formula, any_of
from contrastive.variables.expressions import constant
from contrastive.variables.linear import Linear

MOST_PARTIAL_RESULTS = 250_000
"""The most partial results that the rows of one table may have, added up over its rows."""
State = TypeVar("State", bound=Hashable)


class Aggregation(StrEnum):
    """How a table that collects makes one number of the rows that match."""

    SUM = "sum"
    MIN = "min"
    MAX = "max"
    COUNT = "count"

    def of(self, values: Iterable[Any]) -> Any:
        """Returns the result for some rows' values. With none, a count is 0 and the rest null."""
        return simplest(reduce(self._step, map(_exactly, values), self._start))

    def results(self, entries: Iterable[tuple[Any, Formula]], subject: str) -> dict[Any, Formula]:
        """Returns each result with its formula, given each row's value and condition."""
        exact_entries = [(_exactly(value), condition) for value, condition in entries]
        if self in (Aggregation.MIN, Aggregation.MAX):
            # With the best value first, a later row changes no result but null.
            exact_entries = [entry for entry in exact_entries if entry[0] is not None]
            exact_entries.sort(key=lambda entry: entry[0], reverse=self is Aggregation.MAX)
        results = accumulated(exact_entries, self._step, self._start, subject)
        return {simplest(result): formula for result, formula in results.items()}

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


def accumulated(
    entries: Iterable[tuple[Any, Formula]],
    step: Callable[[State, Any], State],
    start: State,
    subject: str,
) -> dict[State, Formula]:
    """Returns each result of applying `step` to the values whose conditions hold, with its formula.

    The formulas exclude each other and cover all cases. Past `MOST_PARTIAL_RESULTS`, it raises an
    InputError that names the `subject`.
    """
    states = {start: TRUE}
    size = 0
    for value, condition in entries:
        fails = ~condition
        ways: dict[State, list[Formula]] = {}
        for state, formula in states.items():
            next_state = step(state, value)
            if next_state == state:
                ways.setdefault(state, []).append(formula)
            else:
                ways.setdefault(state, []).append(formula & fails)
                ways.setdefault(next_state, []).append(formula & condition)
                size += 1
        if size > MOST_PARTIAL_RESULTS:
            raise InputError(
                f"{subject} has over {MOST_PARTIAL_RESULTS:,} partial results; "
                "round its values, or split the table"
            )
        states = {state: any_of(formulas) for state, formulas in ways.items()}
    return states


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
