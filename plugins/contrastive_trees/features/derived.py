"""A derived column: one that is worked out from others, such as a ratio."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from shlex import quote
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from contrastive import InputError
from contrastive.variables import Ends
from contrastive_trees.arrays import Array
from contrastive_trees.features.expressions import Expression
from contrastive_trees.features.feature import Feature, Row
from contrastive_trees.features.layout import Layout
from contrastive_trees.values import Blank, is_number

FLOAT32_ERROR = 2e-7
"""What storing a value in float32 can change it by."""


class Derived(NamedTuple):
    """A column with its formula. The columns in the formula are its *parts*."""

    name: str
    column: int
    text: str
    expression: Expression
    decimals: int | None = None
    """To how many it is rounded, if it is."""
    rounding: Any = np.round
    is_declared: bool = False
    is_added: bool = False
    """Whether a step of the pipeline computes it, so that the user's rows lack it."""
    codes: frozenset[tuple[int, float]] = frozenset()
    """Each part with a marker of its own, such as -999, that the formula takes for missing."""
    filler: Any = Blank.NAN
    """Its value where a part is missing. None if that differs from row to row."""

    @property
    def divisor_columns(self) -> list[int]:
        """The parts that it divides by. No search takes one to the other side of 0."""
        return [term.column for term in self.expression.divisors if term.column is not None]

    def lacks_a_part(self, row: Sequence[Any]) -> bool:
        return any(
            not is_number(row[column]) or (column, row[column]) in self.codes
            for column in self.expression.columns
        )

    def rounded(self, value: Any) -> Any:
        if self.decimals is None:
            return value
        return self.rounding(value * 10.0**self.decimals) / 10.0**self.decimals

    def of(self, row: Sequence[Any]) -> Any:
        """Its value, by the row's parts."""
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
        return InputError(
            f"a step computes {self.name} = {self.text}, but in another way where a part is "
            "missing; fill in the missing values before the pipeline"
        )

    def over(self, spans: Mapping[int, Ends]) -> Ends:
        low, high = map(self.rounded, self.expression.over(spans))
        return low, high

    @property
    def assumption(self) -> str:
        filled = ""
        if is_number(self.filler):
            filled = f", or {self.filler:g} where a part is missing"
        return f"{self.name} = {self.text}{filled}, so it follows its parts"

    def is_broken_in(self, numbers: Mapping[int, Array]) -> Array:
        """For each row of these columns, whether it has all parts but not the value they give."""
        with np.errstate(all="ignore"):
            computed = self.expression.at(numbers)
            is_kept = is_near(numbers[self.column], computed, self.decimals)
        is_broken = ~np.isnan(computed) & ~is_kept
        for part, code in self.codes:
            is_broken &= numbers[part] != code
        return np.asarray(is_broken)

    def check(self, row: Row) -> None:
        """Raise InputError if the row's value is not the one that its parts give."""
        if self.lacks_a_part(row):
            return
        own, due = row[self.column], self.of(row)
        if not (is_number(own) and is_near(own, due, self.decimals)):
            denial = f"derived={{{self.name!r}: False}} or --not-derived {quote(self.name)}"
            raise InputError(
                f"{self.name} = {self.text} gives {due:.8g} for this row, and not {own}; correct it"
                + f", or deny the formula with {denial}" * (not self.is_declared)
            )


def followed(derived: Sequence[Derived], row: Row, original: Row) -> Row:
    """The row, after each derived column has followed the parts that changed."""
    row = list(row)
    for each in derived:
        has_moved = any(row[column] != original[column] for column in each.expression.columns)
        is_due = has_moved and not each.lacks_a_part(row)
        row[each.column] = each.of(row) if is_due else original[each.column]
    return row


def with_fractional_results(
    features: Sequence[Feature], derived: Sequence[Derived], layout: Layout
) -> tuple[Feature, ...]:
    """The features, in which a derived column is whole only if its formula keeps it so."""
    whole = {feature.columns[0] for feature in features if feature.is_integer}
    fractional = {
        formula.column
        for formula in derived
        if formula.decimals is None and not formula.expression.stays_whole(whole)
    }
    return tuple(
        replace(feature, is_integer=False, decimals=None, dtype=layout.for_fractions(feature.dtype))
        if feature.is_integer and feature.columns[0] in fractional
        else feature
        for feature in features
    )


def floats_of(series: Any) -> Array:
    """The column as floats, with NaN for whatever is no number."""
    if series.dtype.kind not in "biuf":
        series = pd.to_numeric(series.astype(object), errors="coerce")
    return np.asarray(series.to_numpy(float, na_value=np.nan))


def is_near(own: Any, due: Any, decimals: int | None) -> Any:
    """A value that lies half-way may have been rounded either way."""
    step = 0 if decimals is None else 1.001 * 10.0**-decimals
    return abs(own - due) <= step + FLOAT32_ERROR * abs(due) + 1e-12
