"""Features as the user thinks of them: a number, a category, or a group of columns."""

import math
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from contrastive import InputError
from contrastive_trees.values import Blank, holding, is_number, is_whole

_SIGNIFICANT_DIGITS = 6
_FLOAT = np.dtype(float)
LARGEST = float(np.finfo(np.float32).max)
FLOAT32_ERROR = 2e-7
"""The relative error of storing a value in float32."""
FARTHEST = 1e299
"""No value lies beyond this: LightGBM and scikit-learn write an infinite threshold as 1e300."""
FLAG = (False, True)
"""The categories of a column of true and false."""
NO_DUMMY = "(other)"
"""The category of a row in which no dummy column of the group is set."""

Row = list[Any]
"""One value for each of the model's columns, in its order."""


@dataclass(frozen=True)
class Feature:
    """Its value is a number, a category or a `Blank`."""

    name: str
    columns: tuple[int, ...]
    categories: tuple[Any, ...] | None = None
    """For a group of dummies, one for each column, and then perhaps NO_DUMMY."""
    blanks: tuple[Blank, ...] = ()
    """The ways in which it may be missing."""
    dtype: Any = _FLOAT
    """How the model is given its values."""
    is_integer: bool = False
    decimals: int | None = None
    """How many digits the column's values have after the point, if there is data to tell."""
    span: tuple[float, float] = (-math.inf, math.inf)
    """The least and the greatest value in the data."""
    median: float = 0.0
    markers: tuple[Any, ...] = ()
    """Ordinary values that the model takes for missing ones, such as -999 or "?"."""
    members: tuple["Feature", ...] = ()
    """For a group, its parts as features of their own."""
    patterns: tuple[tuple[Any, ...], ...] = ()
    """For linked columns, the values that each category stands for."""
    deviation: float = 0.0
    """The standard deviation in the data, or 0 if that gives none."""
    is_declared: bool = False
    """Whether the user said that it is whole, or a group, so that no row can show otherwise."""
    gaps: tuple[tuple[float, float], ...] = ()
    """The stretches (low, high] that a step does not take, as a logarithm takes none up to 0."""
    is_sampled: bool = False
    """Whether the model may know more categories than these, which are the data's."""
    takes_blank: bool = False
    """Whether the model takes a missing value here, whatever the data shows."""
    masked: tuple[tuple[float, float], ...] = ()
    """The stretches (low, high] that a step turns into NaN or infinity, and that no row of the data
    is in. The model takes them, so they count as markers do: a row may keep one, but not take one.
    """

    @property
    def is_dummies(self) -> bool:
        return bool(self.members) and not self.patterns

    @property
    def is_linked(self) -> bool:
        return bool(self.patterns)

    @cached_property
    def _is_plain(self) -> bool:
        """Whether any finite float is a value of it."""
        return self.categories is None and not self.is_integer and not self.gaps

    def parts(self) -> list["Feature"]:
        """Itself, its members, and theirs."""
        return [self, *(part for member in self.members for part in member.parts())]

    def incomplete_patterns(self) -> list[int]:
        """The categories of linked columns in which one of them is missing."""
        rows = map(self.row_with, self.unordered) if self.patterns else ()
        return [
            place
            for place, row in enumerate(rows)
            if any(type(v := each.read(row)) is Blank or v in each.markers for each in self.members)
        ]

    @property
    def unordered(self) -> tuple[Any, ...]:
        """Its values that have no order: the categories, then the blanks."""
        return (*(self.categories or ()), *self.blanks)

    def read(self, row: Sequence[Any]) -> Any:
        """This feature's value in a row of column values."""
        if (
            type(value := row[self.columns[0]]) is float
            and self._is_plain
            and abs(value) < FARTHEST
        ):
            return value
        if self.patterns:
            pattern = tuple(row[column] for column in self.columns)
            is_known = pattern in self.patterns
            return (
                (self.categories or ())[self.patterns.index(pattern)]
                if is_known
                else label_of(self.members, row)
            )
        if self.members:
            if not self.fits(row):
                raise InputError(f"the dummy columns of {self.name!r} must be 0 but for one 1")
            flags = [row[column] for column in self.columns]
            return (self.categories or ())[flags.index(1)] if any(flags) else NO_DUMMY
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

    def gap_at(self, value: Any) -> tuple[float, float] | None:
        return next((gap for gap in self.gaps if gap[0] < value <= gap[1]), None)

    def usual_number(self) -> float:
        """One that every step takes, if possible far from a gap."""
        usual = round(self.median) if self.is_integer else self.median
        for number in (usual, 1, -1):
            if not self.gap_at(number):
                return number
        low, high = next(gap for gap in self.gaps if gap[0] < usual <= gap[1])
        if math.isinf(high):
            return low
        return high + 1 if self.is_integer else math.nextafter(high, math.inf)

    def fits(self, row: Sequence[Any]) -> bool:
        """Whether a group's columns hold what one of its categories stands for."""
        flags = [row[column] for column in self.columns]
        if self.patterns:
            return tuple(flags) in self.patterns
        return all(flag in (0, 1) for flag in flags) and sum(flags) <= 1

    def spread(self, value: Any) -> list[Any]:
        """The values of this feature's columns."""
        if self.patterns:
            return list(self.patterns[(self.categories or ()).index(value)])
        if self.members:
            return [int(value == each) for each in (self.categories or ())[: len(self.columns)]]
        return [value]

    def row_with(self, value: Any) -> Any:
        """Just its own columns, by number, which is all that `read` needs of a row."""
        return dict(zip(self.columns, self.spread(value), strict=True))

    def distance(self, first: Any, second: Any, scales: Mapping[int, float] | None = None) -> float:
        """Between two categories of linked columns, by the numbers among those. Otherwise 0."""
        rows = (self.row_with(first), self.row_with(second)) if self.is_linked else ()
        return sum(
            abs(values[0] - values[1])
            / ((scales or {}).get(member.columns[0]) or member.deviation or 1)
            for member in self.members
            if rows and member.categories is None
            if Blank not in map(type, values := [member.read(row) for row in rows])
        )

    def write(self, value: Any, row: Row) -> None:
        for column, each in zip(self.columns, self.spread(value), strict=True):
            row[column] = each

    def admitting(self, row: Sequence[Any]) -> Sequence["Feature"]:
        """This feature or, if it rules out what a row really has, those that replace it."""
        if (
            self._is_plain
            and type(value := row[self.columns[0]]) is float
            and abs(value) < FARTHEST
        ):
            return [self]
        if self.members and not self.is_declared and not self.fits(row):
            return [wider for member in self.members for wider in member.admitting(row)]
        value = self.read(row)
        if type(value) is Blank:
            return [self if value in self.blanks else self.with_blank(value)]
        if self.categories is not None:
            known = value in self.categories
            if known:
                return [self]
            patterns = (
                (*self.patterns, tuple(row[c] for c in self.columns)) if self.patterns else ()
            )
            return [replace(self, categories=(*self.categories, value), patterns=patterns)]
        if not self.is_integer:
            return [self]
        is_held = type(value) is int and self.dtype == np.int64 and abs(value) < 2**63
        dtype = self.dtype if is_held else holding(self.dtype, [value])
        if isinstance(value, int):
            return [self if dtype is self.dtype else replace(self, dtype=dtype)]
        if self.is_declared:
            raise InputError(f"column {self.name!r} is declared whole, but holds {value!r}")
        return [replace(self, is_integer=False, decimals=None, dtype=dtype)]

    def with_blank(self, blank: Blank) -> "Feature":
        return replace(self, blanks=(*self.blanks, blank), dtype=holding(self.dtype, [blank]))


def label_of(members: Sequence[Feature], row: Sequence[Any]) -> str:
    """The category of linked columns."""
    values = (member.read(row) for member in members)
    return " / ".join(
        f"({each.value})"
        if type(each) is Blank
        else str(each).removesuffix(".0")
        if isinstance(each, float)
        else str(each)
        for each in values
    )


def deviation_of(values: Any) -> float:
    """The sample's standard deviation, or 0 if it has none."""
    if len(values) < 2 or values.min() == values.max():
        return 0.0
    size = np.abs(values).max()  # Squares of the largest floats would overflow.
    return float((values / size).std(ddof=1) * size)


def median_of(values: Any) -> float:
    """As `np.median`, which takes several times as long for a column."""
    ranked = np.sort(values)
    return float(ranked[(len(ranked) - 1) // 2] + ranked[len(ranked) // 2]) / 2


def decimals_of(values: Any) -> int:
    """The digits after the point that these numbers need, within six significant ones."""
    values = np.asarray(values, dtype=float)
    sizes = np.abs(values[np.isfinite(values) & (np.abs(values) > 1e-30)])
    if not len(sizes):
        return 0
    most = max(_SIGNIFICANT_DIGITS - 1 - math.floor(math.log10(median_of(sizes))), 0)
    fits = (d for d in range(most) if (np.abs(sizes.round(d) - sizes) <= 2e-7 * sizes).all())
    return next(fits, most)
