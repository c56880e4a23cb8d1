"""Features as the user thinks of them: a number, a category, or a group of dummy columns."""

import math
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from contrastive import InputError

_SIGNIFICANT_DIGITS = 6
LARGEST = float(np.finfo(np.float32).max)
NO_DUMMY = "(other)"
"""The category of a row in which no dummy column of the group is set."""


@dataclass(frozen=True)
class Feature:
    """Its value is a float or a category, and None when it is missing."""

    name: str
    columns: tuple[int, ...]
    categories: tuple[Any, ...] | None = None
    """For a group of dummies, one for each column, and then perhaps NO_DUMMY."""
    is_integer: bool = False
    may_be_missing: bool = False
    decimals: int | None = None
    """How many digits the column's values have after the point, if there is data to tell."""
    span: tuple[float, float] = (-math.inf, math.inf)
    """The least and the greatest value in the data."""
    median: float = 0.0
    marker: Any = None
    """An ordinary value that the model takes for a missing one, such as -999 or "?"."""

    @property
    def is_dummies(self) -> bool:
        return len(self.columns) > 1

    @property
    def loose(self) -> tuple[Any, ...]:
        """Its values that have no order: the categories, then None if it may be missing."""
        return (*(self.categories or ()), *[None] * self.may_be_missing)

    def read(self, row: Sequence[Any]) -> Any:
        """This feature's value in a row of column values."""
        if self.is_dummies:
            flags = [row[column] for column in self.columns]
            if any(flag not in (0, 1) for flag in flags) or sum(flags) > 1:
                raise InputError(f"the dummy columns of {self.name!r} must be 0 but for one 1")
            return (self.categories or ())[flags.index(1)] if sum(flags) else NO_DUMMY
        value = row[self.columns[0]]
        if value is None or self.categories is not None:
            return value
        if not isinstance(value, float | int) or not -LARGEST < value < LARGEST:
            raise InputError(f"column {self.name!r} needs a finite number, not {value!r}")
        return float(value)

    def spread(self, value: Any) -> list[Any]:
        """The values of this feature's columns."""
        if self.is_dummies:
            return [value == each for each in (self.categories or ())[: len(self.columns)]]
        return [value]

    def write(self, value: Any, row: list[Any]) -> None:
        for column, each in zip(self.columns, self.spread(value), strict=True):
            row[column] = each

    def admitting(self, value: Any) -> "Feature":
        """This feature, or a wider one if it rules out a value that a row really has."""
        if value is None:
            return self if self.may_be_missing else replace(self, may_be_missing=True)
        if self.categories is not None:
            known = value in self.categories
            return self if known else replace(self, categories=(*self.categories, value))
        if self.is_integer and value != int(value):
            return replace(self, is_integer=False, decimals=None)
        return self


def decimals_of(values: Any) -> int:
    """The digits after the point that these numbers need, within six significant ones."""
    values = np.asarray(values, dtype=float)
    sizes = np.abs(values[np.isfinite(values) & (values != 0)])
    if not len(sizes):
        return 0
    most = max(_SIGNIFICANT_DIGITS - 1 - math.floor(math.log10(np.median(sizes))), 0)
    fits = (d for d in range(most) if np.allclose(sizes.round(d), sizes, rtol=2e-7, atol=0))
    return next(fits, most)


def tidy(text: str) -> str:
    return unicodedata.normalize("NFC", text).replace("\xa0", " ").strip()


def plain_name(name: object) -> str:
    """What two spellings of a column's name have in common. LightGBM writes "_" for a space."""
    return tidy(str(name)).replace(" ", "_")
