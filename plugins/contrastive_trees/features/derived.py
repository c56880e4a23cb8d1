"""A derived column: one that is computed from others, such as `dti = debt / income`.

The columns in its formula are its *parts*. `formulas.py` finds the formulas. A *blank* is a missing
value, such as NaN or None.
"""

from collections.abc import Mapping, Sequence
from shlex import quote
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from contrastive import InputError
from contrastive.variables import Ends
from contrastive_trees.arrays import Array
from contrastive_trees.features.expressions import ColumnExpression
from contrastive_trees.features.feature import FLOAT32_ERROR, Feature, Row
from contrastive_trees.features.layout import Layout
from contrastive_trees.values import Blank, is_number


class Derived(NamedTuple):
    """A column with its formula, its rounding, and its value where a part is missing."""

    name: str
    column: int
    """The position of the derived column among the model's."""
    text: str
    """The formula as it is printed."""
    expression: ColumnExpression
    decimals: int | None = None
    """The decimals that it is rounded to, or None if it is not rounded."""
    rounding: Any = np.round
    """`np.round`, `np.floor` or `np.ceil`."""
    is_declared: bool = False
    """Whether the user gave the formula, which is otherwise inferred from the data."""
    is_added: bool = False
    """Whether a step of the pipeline computes it, so that the user's rows lack it."""
    codes: frozenset[tuple[int, float]] = frozenset()
    """Pairs of a part and a code, such as -999, that the formula takes for a missing value."""
    filler: Any = Blank.NAN
    """The column's value where a part is missing. None if that differs from row to row."""

    @property
    def columns(self) -> tuple[int, ...]:
        """The derived column itself, and then its parts."""
        return self.column, *self.expression.columns

    @property
    def divisor_columns(self) -> list[int]:
        """The parts that it divides by. No search takes one to the other side of 0."""
        return [term.column for term in self.expression.divisors if term.column is not None]

    def renumbered(self, numbers: Mapping[int, int]) -> "Derived":
        """Returns the same formula with new numbers for all columns, such as their axes."""
        return self._replace(
            column=numbers[self.column],
            expression=self.expression.renumbered(numbers),
            codes=frozenset((numbers[part], code) for part, code in self.codes),
        )

    def lacks_a_part(self, row: Sequence[Any]) -> bool:
        """Returns whether a part is blank in the row, or holds a code for a missing value."""
        return any(
            not is_number(row[column]) or (column, row[column]) in self.codes
            for column in self.expression.columns
        )

    def rounded(self, value: Any) -> Any:
        """Returns a number, or an array of them, rounded as the column is."""
        if self.decimals is None:
            return value
        return self.rounding(value * 10.0**self.decimals) / 10.0**self.decimals

    def of(self, row: Sequence[Any]) -> Any:
        """Returns the value that the row's parts give. Raises InputError if they give none."""
        if self.lacks_a_part(row):
            if self.filler is None and self.is_added:
                raise self.unknown_where_missing()
            return row[self.column] if self.filler is None else self.filler
        try:
            value = self.rounded(self.expression.at(row))
        except ZeroDivisionError:
            raise InputError(
                f"{self.name} = {self.text}, and in this row the divisor is 0"
            ) from None
        return value if isinstance(value, int) else float(value)

    def unknown_where_missing(self) -> InputError:
        """Returns the error for a step whose result with a missing part cannot be predicted."""
        return InputError(
            f"a step computes {self.name} = {self.text}, but in another way where a part is "
            "missing; fill in the missing values before the pipeline"
        )

    def over(self, intervals: Mapping[int, Ends]) -> Ends | None:
        """Returns a lower and an upper bound on its value while the parts stay in intervals.

        Returns None if a part is missing: it has no interval, or its interval is just a code.
        """
        if not intervals.keys() >= set(self.expression.columns):
            return None
        if any(intervals[part] == (code, code) for part, code in self.codes):
            return None
        low, high = self.expression.over(intervals)
        return self.rounded(low), self.rounded(high)

    @property
    def assumption(self) -> str:
        """The sentence with which an answer states an inferred formula."""
        filled = f", or {self.filler:g} where a part is missing" if is_number(self.filler) else ""
        return f"{self.name} = {self.text}{filled}, so it follows its parts"

    def is_broken_in(self, numbers: Mapping[int, Array]) -> Array:
        """Returns a flag for every row of these columns that has all parts, but another value."""
        with np.errstate(all="ignore"):
            computed = self.expression.at(numbers)
            is_kept = is_near(numbers[self.column], computed, self.decimals)
        is_broken = ~np.isnan(computed) & ~is_kept
        for part, code in self.codes:
            is_broken &= numbers[part] != code
        return np.asarray(is_broken)

    def check(self, row: Row) -> None:
        """Raises InputError if the row's value is not the one that its parts give."""
        if self.lacks_a_part(row):
            return
        actual, computed = row[self.column], self.of(row)
        if is_number(actual) and is_near(actual, computed, self.decimals):
            return
        remedy = "correct it"
        if not self.is_declared:
            remedy += (
                f", or deny the formula with derived={{{self.name!r}: False}} "
                f"or --not-derived {quote(self.name)}"
            )
        raise InputError(
            f"{self.name} = {self.text} gives {computed:.8g} for this row, and not {actual}; "
            f"{remedy}"
        )


def followed(derived: Sequence[Derived], row: Row, original: Row) -> Row:
    """Returns a changed `row` in which the `derived` columns are computed again from their parts.

    One whose parts did not change, or that lacks a part, keeps its value in the `original` row.
    """
    row = list(row)
    for formula in derived:
        has_moved = any(row[part] != original[part] for part in formula.expression.columns)
        follows = has_moved and not formula.lacks_a_part(row)
        row[formula.column] = formula.of(row) if follows else original[formula.column]
    return row


def with_fractional_results(
    features: Sequence[Feature], derived: Sequence[Derived], layout: Layout
) -> tuple[Feature, ...]:
    """Returns the features, in which a derived column is integer only if its formula is."""
    whole = {feature.columns[0] for feature in features if feature.is_integer}
    fractional = {
        formula.column
        for formula in derived
        if formula.decimals is None and not formula.expression.stays_whole(whole)
    }
    return tuple(
        layout.with_fractions(feature) if feature.columns[0] in fractional else feature
        for feature in features
    )


def floats_of(series: Any) -> Array:
    """Returns a column as floats, with NaN for whatever is no number."""
    if series.dtype.kind not in "biuf":
        series = pd.to_numeric(series.astype(object), errors="coerce")
    return np.asarray(series.to_numpy(float, na_value=np.nan))


def is_near(actual: Any, computed: Any, decimals: int | None) -> Any:
    """Returns whether numbers, or arrays of them, agree up to float32 and to their last decimal.

    A whole unit of that decimal is allowed, since a tie may have been rounded either way.
    """
    unit = 0 if decimals is None else 1.001 * 10.0**-decimals
    return abs(actual - computed) <= unit + FLOAT32_ERROR * abs(computed) + 1e-12
