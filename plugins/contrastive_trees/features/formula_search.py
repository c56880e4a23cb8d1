"""Finds the columns that equal `a + b`, `a - b`, `a * b` or `a / b` in every row of the data.

All pairs of columns are tried on a dozen rows, and the few formulas that pass are tried on all.

If three columns are related so, any of them follows from the other two. The one that a step adds is
taken for derived, then the one with the most decimals, and then the last. If that one cannot be
derived, say because it has missing values of its own, none is: `debt = income * dti` would hold,
but would move `debt` off its whole numbers.

The *parts* of a formula are the two columns on its right. A *filler* is the constant that a derived
column holds where its formula gives no value.
"""

from collections.abc import Collection, Iterator, Mapping

import numpy as np
import pandas as pd

from contrastive import InputError
from contrastive.expressions import Expression, named
from contrastive_trees.arrays import Array
from contrastive_trees.features.derived import Derived, is_near
from contrastive_trees.features.expressions import OPERATIONS, ColumnExpression
from contrastive_trees.features.feature import FLOAT32_ERROR, is_rounded

Numbers = Mapping[int, Array]
"""Each column's values in the data as floats, with NaN where one is missing."""
_LEAST_VALUES = 6
"""A column with fewer distinct values fits a formula too easily."""
_LEAST_COMPLETE_ROWS = 20
"""If fewer rows have all three columns, a near miss may well be chance."""
_UNROUNDED = 8
"""A column that needs this many decimals counts as not rounded."""
_SCREENED_ROWS = 12
"""About so many rows are used to try all pairs of columns."""


class FormulaSearch:
    """Searches the data for the formulas of derived columns. `run` returns them."""

    def __init__(
        self, names: list[str], numbers: Numbers, declared: list[Derived], added: Collection[int]
    ) -> None:
        """Takes the `names` of all columns, and the values of those to search as `numbers`.

        `declared` has the user's own formulas, and `added` the columns that a pipeline step
        computes.
        """
        self._names, self._numbers, self._added = names, numbers, added
        self._formulas = list(declared)
        present = {column: values[~np.isnan(values)] for column, values in numbers.items()}
        rounded_to = {
            column: rounding_decimals(values)
            for column, values in present.items()
            if len(np.unique(values)) > 1
        }
        self._decimals = {
            column: _UNROUNDED if decimals is None else decimals
            for column, decimals in rounded_to.items()
        }
        """The decimals of every column that is not constant."""
        self._unusable: dict[frozenset[int], Derived] = {}
        """For three columns, the formula that holds wherever it is defined, but cannot be used."""

    def run(self) -> list[Derived]:
        """Returns all formulas. Raises InputError if a step adds a ratio that may divide by 0."""
        ranks = {
            column: (column in self._added, decimals, column)
            for column, decimals in self._decimals.items()
        }
        for column in sorted(ranks, key=ranks.__getitem__, reverse=True):
            is_varied = len(np.unique(self._numbers[column])) >= _LEAST_VALUES
            if self._is_in_a_formula(column) or not (is_varied or column in self._added):
                continue
            for candidate in self._candidates(column, self._numbers[column]):
                if formula := self._accepted(candidate):
                    self._formulas.append(formula)
                    break
        for formula in self._unusable.values():
            is_needed = formula.column in self._added and not self._is_in_a_formula(formula.column)
            if is_needed and not divides_safely(formula.expression, self._numbers):
                raise InputError(
                    f"a step of the pipeline adds {formula.name} = {formula.text}, but the divisor "
                    "is 0 or has both signs in the data; add the column before the pipeline"
                )
        return self._formulas

    def near_misses(self) -> Iterator[Derived]:
        """Yields, after `run`, each formula that the data shows but that no search can follow.

        Its column is clipped or has missing values of its own, or its divisor is 0 or has both
        signs.
        """
        formulas = dict(self._unusable)
        for column in self._decimals:
            if not self._is_in_a_formula(column) and (formula := self._clipped_formula(column)):
                formulas.setdefault(frozenset(formula.columns), formula)
        for formula in formulas.values():
            has_gap = np.isnan([self._numbers[column] for column in formula.columns]).any(axis=0)
            is_evident = (~has_gap).sum() >= _LEAST_COMPLETE_ROWS
            if is_evident and not self._is_in_a_formula(formula.column):
                yield formula

    def _clipped_formula(self, column: int) -> Derived | None:
        """Returns a formula that gives all of a column's values but its lowest and its highest."""
        values = self._numbers[column]
        is_extreme = (values == np.nanmin(values)) | (values == np.nanmax(values))
        inner_values = np.where(is_extreme, np.nan, values)
        # Clipping piles rows up at an end. Whole numbers do that anyway, and are seldom ratios.
        looks_clipped = self._decimals[column] > 0 and is_extreme.sum() > 2
        if not looks_clipped or len(np.unique(inner_values)) <= _LEAST_VALUES:
            return None
        numbers = {**self._numbers, column: inner_values}
        for candidate in self._candidates(column, inner_values):
            if formula := _with_rounding_where_defined(candidate, numbers):
                return formula
        return None

    def _is_in_a_formula(self, column: int) -> bool:
        """Whether a column is the result, or a part, of a formula found so far."""
        return any(column in formula.columns for formula in self._formulas)

    def _formula(self, column: int, first: int, sign: str, second: int) -> Derived:
        """Returns the formula `column = first sign second`."""
        tree = Expression(sign, (named(first), named(second)))
        text = f"{self._names[first]} {sign} {self._names[second]}"
        return Derived(self._names[column], column, text, ColumnExpression(tree))

    def _candidates(self, column: int, results: Array) -> Iterator[Derived]:
        """Yields the formulas for a column that give its `results` in a few rows."""
        decimals = self._decimals[column] if self._decimals[column] < _UNROUNDED else None
        derived = {column, *self._added, *(formula.column for formula in self._formulas)}
        # A part that is nearly the column itself is no evidence.
        parts = [
            part
            for part in self._decimals
            if part not in derived
            and not is_near(results[:50], self._numbers[part][:50], decimals).all()
        ]
        # One row for every value, so that a filler does not crowd out the others.
        values, rows = np.unique(results, return_index=True)
        rows = rows[np.isfinite(values)]
        stride = max(len(rows) // _SCREENED_ROWS, 1)
        rows = rows[np.argsort(-abs(results[rows]))[::stride]]
        table = np.array([self._numbers[part][rows] for part in parts])
        table = table.reshape(len(parts), len(rows)).T
        for sign in OPERATIONS:
            for first, second in _fitting_pairs(table, sign, results[rows], decimals):
                yield self._formula(column, parts[first], sign, parts[second])

    def _accepted(self, candidate: Derived) -> Derived | None:
        """Returns the formula that a candidate's three columns get, if it holds in all rows."""
        columns = frozenset(candidate.columns)
        unusable = self._unusable.get(columns)
        if unusable and self._decimals[candidate.column] < self._decimals[unusable.column]:
            return None
        formula = _with_rounding_where_defined(candidate, self._numbers)
        if formula is None:
            return None
        readings = [formula]
        if self._comes_out_even(formula):
            readings.insert(0, self._likeliest_reading(formula))
        for reading in readings:
            is_safe = divides_safely(reading.expression, self._numbers)
            if is_safe and (usable := with_rounding(reading, self._numbers)):
                return usable
        self._unusable.setdefault(columns, formula)
        return None

    def _comes_out_even(self, formula: Derived) -> bool:
        """Returns whether a formula is a quotient that never has a remainder.

        Its dividend may then be the derived column, as a product, and decimals cannot tell.
        """
        dividend, divisor = formula.expression.columns
        is_exact_quotient = formula.expression.divisors and formula.decimals is None
        if (
            not is_exact_quotient
            or formula.column in self._added
            or self._is_in_a_formula(dividend)
        ):
            return False
        decimals = self._decimals
        return decimals[formula.column] + decimals[divisor] <= decimals[dividend] < _UNROUNDED

    def _likeliest_reading(self, quotient: Derived) -> Derived:
        """Returns `a = b * c` for `b = a / c`, unless a quotient's parts are less correlated.

        A result depends on both of its parts, while they need not depend on one another.
        """
        numbers = self._numbers

        def correlation(formula: Derived) -> float:
            first, second = (pd.Series(numbers[part]).rank() for part in formula.expression.columns)
            return float(abs(first.corr(second)))

        dividend, divisor = quotient.expression.columns
        first_factor, second_factor = sorted([quotient.column, divisor])
        product = self._formula(dividend, first_factor, "*", second_factor)
        quotients = [quotient, self._formula(divisor, dividend, "/", quotient.column)]
        usable = [formula for formula in quotients if divides_safely(formula.expression, numbers)]
        best = min(usable, key=correlation, default=product)
        chance = 2 / np.sqrt(len(numbers[dividend]))  # Two standard errors of a correlation.
        return best if correlation(best) + chance < correlation(product) else product


def divides_safely(expression: ColumnExpression, numbers: Numbers) -> bool:
    """Returns whether every divisor is positive in all rows, or negative in all."""
    divisors = (np.asarray(divisor.at(numbers)) for divisor in expression.divisors)
    return not any((values >= 0).any() and (values <= 0).any() for values in divisors)


def with_rounding(formula: Derived, numbers: Numbers) -> Derived | None:
    """Returns the formula with the rounding under which it holds in every row, or None."""
    computed = formula.expression.at(numbers)
    has_all_parts = ~np.isnan(computed)
    actual, computed = numbers[formula.column][has_all_parts], computed[has_all_parts]
    if is_near(actual, computed, None).all():
        return formula
    if (decimals := rounding_decimals(actual)) is None:
        return None
    # Both are in units of the last decimal.
    errors = (actual - computed) * 10.0**decimals
    slack = FLOAT32_ERROR * abs(actual) * 10.0**decimals + 1e-9
    for rounding, low, high in ((np.round, -0.5, 0.5), (np.floor, -1, 0), (np.ceil, 0, 1)):
        if ((low - slack <= errors) & (errors <= high + slack)).all():
            return formula._replace(decimals=decimals, rounding=rounding)
    return None


def rounding_decimals(values: Array) -> int | None:
    """Returns the decimals that the numbers are rounded to, or None if they are not rounded."""
    return next((decimals for decimals in range(_UNROUNDED) if is_rounded(values, decimals)), None)


def _with_rounding_where_defined(formula: Derived, numbers: Numbers) -> Derived | None:
    """Returns `with_rounding`, but skips rows that lack the column, or have a filler for a / 0."""
    with np.errstate(all="ignore"):
        is_finite = np.isfinite(formula.expression.at(numbers))
    is_complete = np.all([~np.isnan(numbers[column]) for column in formula.columns], axis=0)
    fillers = numbers[formula.column][is_complete & ~is_finite]
    if len(np.unique(fillers[np.isfinite(fillers)])) > 1:
        return None
    defined = {column: numbers[column][is_complete & is_finite] for column in formula.columns}
    return with_rounding(formula, defined)


def _fitting_pairs(
    table: Array, sign: str, results: Array, decimals: int | None
) -> Iterator[tuple[int, int]]:
    """Returns the pairs of a table's columns on which an operation gives the results."""
    first, second = np.triu_indices(table.shape[1], 1)
    if sign in "/-":
        first, second = np.append(first, second), np.append(second, first)
    undefined_counts = np.zeros(len(first), int)
    for result, row in zip(results, table, strict=True):
        with np.errstate(all="ignore"):
            fits = is_near(result, OPERATIONS[sign](row[first], row[second]), decimals)
        # A row with a missing part or a divisor of 0 refutes nothing, and is no evidence.
        is_undefined = np.isnan(row[first]) | np.isnan(row[second])
        if sign == "/":
            is_undefined |= row[second] == 0
        undefined_counts += is_undefined
        is_left = (fits | is_undefined) & (2 * undefined_counts <= len(results))
        first, second, undefined_counts = first[is_left], second[is_left], undefined_counts[is_left]
    return zip(first, second, strict=True)
