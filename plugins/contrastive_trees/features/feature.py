"""Features as the user thinks of them: a number, a category, or a group of columns.

There are two sorts of group, and both act as one feature of categories. *Dummies* are the one-hot
columns of one category. *Linked* columns determine one another, as a degree's name and its number
do. A *blank* is a missing value, such as NaN or None. A *step* is a transformer in the model's
pipeline.
"""

import math
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from contrastive import InputError, unknown
from contrastive_trees.values import Blank, holding, is_number, is_whole

_SIGNIFICANT_DIGITS = 6
_FLOAT = np.dtype(float)
LARGEST = float(np.finfo(np.float32).max)
"""The greatest float32. No search proposes a greater value, since some models would overflow."""
FLOAT32_ERROR = 2e-7
"""The relative error of storing a value in float32."""
FARTHEST = 1e299
"""No value lies beyond this: LightGBM and scikit-learn write an infinite threshold as 1e300."""
FLAG = (False, True)
"""The categories of a column of true and false."""
NO_DUMMY = "(other)"
"""The category of a row in which no dummy column of the group is set."""

Row = list[Any]
"""One value for every column of the model, in its order."""


@dataclass(frozen=True)
class Feature:
    """One thing that a change can set. Its value is a number, a category or a `Blank`."""

    name: str
    columns: tuple[int, ...]
    """The feature's positions in a `Row`. Only a group has several."""
    categories: tuple[Any, ...] | None = None
    """None for a number. Dummies have one for every column, and then perhaps NO_DUMMY."""
    blanks: tuple[Blank, ...] = ()
    """The ways in which it may be missing."""
    dtype: Any = _FLOAT
    """The dtype in which the model is given its values."""
    is_integer: bool = False
    """Whether it holds only whole numbers."""
    decimals: int | None = None
    """How many digits the column's values have after the point, if there is data to tell."""
    span: tuple[float, float] = (-math.inf, math.inf)
    """The least and the greatest value in the data."""
    median: float = 0.0
    """The median of the data."""
    markers: tuple[Any, ...] = ()
    """Ordinary values that the model takes for missing ones, such as -999 or "?"."""
    members: tuple["Feature", ...] = ()
    """For a group, its columns as features of their own."""
    patterns: tuple[tuple[Any, ...], ...] = ()
    """For linked columns, the values of the columns that every category stands for."""
    deviation: float = 0.0
    """The standard deviation in the data, or 0 if that gives none."""
    is_declared: bool = False
    """Whether the user said that it is integer, or a group, so no row can show otherwise."""
    gaps: tuple[tuple[float, float], ...] = ()
    """The intervals (low, high] that a pipeline's step refuses, as a logarithm does up to 0."""
    is_sampled: bool = False
    """Whether the model may know more categories than these, which are the data's."""
    takes_blank: bool = False
    """Whether the model takes a missing value here, whatever the data shows."""
    masked: tuple[tuple[float, float], ...] = ()
    """The intervals (low, high] that a step turns into NaN or infinity, and that no row of the data
    is in. The model takes them. As with a marker, a row may keep such a value, but no change
    leads to one.
    """

    @property
    def is_dummies(self) -> bool:
        """Whether it is a group of one-hot columns."""
        return bool(self.members) and not self.patterns

    @property
    def is_linked(self) -> bool:
        """Whether it is a group of columns that determine one another."""
        return bool(self.patterns)

    @property
    def unordered(self) -> tuple[Any, ...]:
        """The feature's values that have no order: the categories, then the blanks."""
        return (*(self.categories or ()), *self.blanks)

    @cached_property
    def _takes_any_float(self) -> bool:
        """Whether every finite float is a value of it. This common case has a fast path."""
        return self.categories is None and not self.is_integer and not self.gaps

    def parts(self) -> list["Feature"]:
        """Returns itself, its members, and their members."""
        return [self, *(part for member in self.members for part in member.parts())]

    def incomplete_patterns(self) -> list[int]:
        """Returns the indices of the categories in which one of the linked columns is missing."""
        if not self.is_linked:
            return []
        return [
            index
            for index, row in enumerate(map(self.row_with, self.unordered))
            if any(member.read(row) in (*Blank, *member.markers) for member in self.members)
        ]

    def read(self, row: Sequence[Any]) -> Any:
        """Returns this feature's value in a row. Raises InputError if it cannot have that value."""
        value = row[self.columns[0]]
        if type(value) is float and self._takes_any_float and abs(value) < FARTHEST:
            return value
        if self.members:
            return self._read_group(row)
        if type(value) is Blank or (self.categories is not None and isinstance(value, Hashable)):
            return value
        if not is_number(value) or not -FARTHEST < value < FARTHEST:
            raise InputError(f"column {self.name!r} needs a finite number, not {value!r}")
        if self.gaps and self.gap_at(value):
            raise InputError(
                f"column {self.name!r} holds {value!r}, for which a step of the pipeline "
                "is not defined"
            )
        return int(value) if self.is_integer and is_whole(value) else float(value)

    def _read_group(self, row: Sequence[Any]) -> Any:
        """Returns a group's category. Linked columns may have a combination that is new."""
        values = self._values_in(row)
        if values in self.patterns:
            return self.unordered[self.patterns.index(values)]
        if self.is_linked:
            return label_of(self.members, row)
        if not self.fits(row):
            raise InputError(f"the dummy columns of {self.name!r} must be 0 but for one 1")
        return self.unordered[values.index(1)] if any(values) else NO_DUMMY

    def _values_in(self, row: Sequence[Any]) -> tuple[Any, ...]:
        return tuple([row[column] for column in self.columns])

    def write(self, value: Any, row: Row) -> None:
        """Sets this feature's columns in a row."""
        for column, column_value in zip(self.columns, self.spread(value), strict=True):
            row[column] = column_value

    def spread(self, value: Any) -> list[Any]:
        """Returns what this feature's columns hold when it has a value."""
        if self.patterns:
            return list(self.patterns[self.unordered.index(value)])
        if self.members:
            return [int(value == category) for category in self.unordered[: len(self.columns)]]
        return [value]

    def row_with(self, value: Any) -> Any:
        """Returns a partial row for `read`: this feature's columns at a value, by position."""
        return dict(zip(self.columns, self.spread(value), strict=True))

    def fits(self, row: Sequence[Any]) -> bool:
        """Returns whether a group's columns hold what one of its categories stands for."""
        values = self._values_in(row)
        if self.patterns:
            return values in self.patterns
        return all(flag in (0, 1) for flag in values) and sum(values) <= 1

    def gap_at(self, value: Any) -> tuple[float, float] | None:
        """Returns the gap that a number lies in, or None."""
        return next((gap for gap in self.gaps if gap[0] < value <= gap[1]), None)

    def usual_number(self) -> float:
        """Returns a number that every step takes, if possible one far from any gap."""
        median = round(self.median) if self.is_integer else self.median
        for number in (median, 1, -1):
            if not self.gap_at(number):
                return number
        low, high = next(gap for gap in self.gaps if gap[0] < median <= gap[1])
        if math.isinf(high):
            return low
        return high + 1 if self.is_integer else math.nextafter(high, math.inf)

    def distance(self, first: Any, second: Any, scales: Mapping[int, float] | None = None) -> float:
        """Returns how far the numbers among linked columns move between two categories, or 0.

        A move is measured in the column's entry in `scales`, or else in its standard deviation.
        """
        if not self.is_linked:
            return 0
        first_row, second_row = self.row_with(first), self.row_with(second)
        total = 0.0
        for member in self.members:
            before, after = member.read(first_row), member.read(second_row)
            if member.categories is None and Blank not in (type(before), type(after)):
                scale = (scales or {}).get(member.columns[0]) or member.deviation or 1
                total += abs(before - after) / scale
        return total

    def admitting(self, row: Sequence[Any]) -> Sequence["Feature"]:
        """Returns this feature or, if it rules out what a row really has, wider ones to replace it.

        A new category or blank is added, a whole number becomes fractional, and an inferred group
        falls apart into its members. Raises InputError if the row contradicts a declaration.
        """
        if self.members and not self.is_declared and not self.fits(row):
            return [wider for member in self.members for wider in member.admitting(row)]
        value = self.read(row)
        if type(value) is Blank:
            return [self if value in self.blanks else self.with_blank(value)]
        if self.categories is not None and value not in self.categories:
            patterns = (*self.patterns, self._values_in(row)) if self.patterns else ()
            return [replace(self, categories=(*self.categories, value), patterns=patterns)]
        if self.categories is not None or not self.is_integer:
            return [self]
        fits_dtype = type(value) is int and self.dtype == np.int64 and abs(value) < 2**63
        dtype = self.dtype if fits_dtype else holding(self.dtype, [value])
        if isinstance(value, int):
            return [self if dtype is self.dtype else replace(self, dtype=dtype)]
        if self.is_declared:
            raise InputError(f"column {self.name!r} is declared whole, but holds {value!r}")
        return [replace(self, is_integer=False, decimals=None, dtype=dtype)]

    def with_blank(self, blank: Blank) -> "Feature":
        """Returns a copy that may also be missing in this way, with a dtype that can hold that."""
        return replace(self, blanks=(*self.blanks, blank), dtype=holding(self.dtype, [blank]))


def column_named(name: Any, names: Sequence[str]) -> int:
    """Returns the position of a column that the user has named. Raises InputError if unknown."""
    if str(name) not in names:
        raise unknown("column", name, names)
    return names.index(str(name))


def label_of(members: Sequence[Feature], row: Sequence[Any]) -> str:
    """Returns the category that linked columns have in a row, such as "Masters / 14"."""
    return " / ".join(_label_text(member.read(row)) for member in members)


def _label_text(value: Any) -> str:
    """Returns one linked column's value as it stands in a label: 14.0 is "14" there."""
    if type(value) is Blank:
        return f"({value.value})"
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value)


def deviation_of(values: Any) -> float:
    """Returns the sample standard deviation of an array, or 0 if it has none."""
    if len(values) < 2 or values.min() == values.max():
        return 0.0
    size = np.abs(values).max()  # Squares of the largest floats would overflow.
    return float((values / size).std(ddof=1) * size)


def median_of(values: Any) -> float:
    """Returns the median of an array. `np.median` takes several times as long for a column."""
    ranked = np.sort(values)
    return float(ranked[(len(ranked) - 1) // 2] + ranked[len(ranked) // 2]) / 2


def decimals_of(values: Any) -> int:
    """Returns how many decimals these numbers need, within six significant digits."""
    values = np.asarray(values, dtype=float)
    sizes = np.abs(values[np.isfinite(values) & (np.abs(values) > 1e-30)])
    if not len(sizes):
        return 0
    most = max(_SIGNIFICANT_DIGITS - 1 - math.floor(math.log10(median_of(sizes))), 0)
    return next((decimals for decimals in range(most) if is_rounded(sizes, decimals)), most)


def is_rounded(values: Any, decimals: int) -> bool:
    """Returns whether no number of an array has more decimals, but for the error of float32."""
    return bool((abs(values.round(decimals) - values) <= FLOAT32_ERROR * abs(values)).all())
