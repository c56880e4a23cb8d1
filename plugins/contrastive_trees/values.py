"""The values of a table's cells: blanks, the dtypes that hold them, and their JSON form."""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Mapping
from datetime import datetime, timedelta
from decimal import Decimal
from enum import Enum
from typing import Any

import numpy as np
import pandas as pd
from pandas.api import types

_NUMBERS = int | float | Decimal
_LAST_WRITTEN_DIGIT = 1e-14


class Blank(Enum):
    """A missing value. In a column of objects, encoders and imputers tell the three apart."""

    NAN = "NaN"
    NONE = "None"
    NA = "NA"

    @property
    def original(self) -> Any:
        return {"NaN": math.nan, "None": None, "NA": pd.NA}[self.value]


def native(value: Any) -> Any:
    """A cell as a plain Python value, or as a `Blank`."""
    if (kind := type(value)) is np.float64 or kind is float:
        return float(value) if value == value else Blank.NAN
    if isinstance(value, np.generic):
        value = pd.Index([value])[0] if value.dtype.kind in "mM" else value.item()
    if isinstance(value, float):
        return value if value == value else Blank.NAN
    if value is None or value is pd.NA:
        return Blank.NONE if value is None else Blank.NA
    return Blank.NAN if value is pd.NaT else value


def is_number(value: Any) -> bool:
    return isinstance(value, _NUMBERS)


def is_whole(value: Any) -> bool:
    return isinstance(value, int) or (is_number(value) and float(value).is_integer())


def number_type(dtype: Any) -> np.dtype[Any]:
    """The NumPy type behind a nullable or categorical dtype; object if it has none."""
    if isinstance(dtype, pd.CategoricalDtype):
        dtype = dtype.categories.dtype
    dtype = getattr(dtype, "numpy_dtype", getattr(dtype, "subtype", dtype))
    return dtype if isinstance(dtype, np.dtype) and dtype.kind in "biuf" else np.dtype(object)


def holding(dtype: Any, values: Iterable[Any]) -> Any:
    """`dtype` or, if it cannot hold these values, the one that pandas would widen it to."""
    if types.is_object_dtype(dtype):
        return dtype
    every = list(values)
    present = [each for each in every if not isinstance(each, Blank)]
    if isinstance(dtype, pd.CategoricalDtype):
        new = [each for each in dict.fromkeys(present) if each not in dtype.categories]
        return pd.CategoricalDtype([*dtype.categories, *new], dtype.ordered) if new else dtype
    if dtype.kind in "mM" and all(isinstance(each, datetime | timedelta) for each in present):
        return dtype
    kind = number_type(dtype).kind
    if kind == "O":
        is_text = types.is_string_dtype(dtype) and isinstance(
            dtype, pd.api.extensions.ExtensionDtype
        )
        return dtype if is_text and all(isinstance(x, str) for x in present) else np.dtype(object)
    if not all(map(is_number, present)):
        return np.dtype(object)
    if kind == "f":
        return dtype
    if not all(map(is_whole, present)) or (
        len(present) < len(every) and isinstance(dtype, np.dtype)
    ):
        return np.dtype(float)
    for candidate in (dtype, np.dtype(np.int64)):
        least, greatest = whole_range(candidate)
        if all(least <= each <= greatest for each in present):
            return candidate
    return np.dtype(float)


def whole_range(dtype: Any) -> tuple[int, int]:
    """The least and the greatest whole number that we put in a column of this dtype."""
    own, widest = number_type(dtype), np.iinfo(np.int64)
    if own.kind == "b":
        return 0, 1
    limits = np.iinfo(own) if own.kind in "iu" else widest
    return int(limits.min), int(limits.max)


def as_stored(number: float, dtype: Any) -> float:
    """Returns what a column of this dtype makes of a float: in float32, 0.1 is 0.10000000149."""
    stored_type = number_type(dtype)
    return _rounded(number, stored_type.type) if stored_type.kind == "f" else number


def last_rounding_to(number: float, dtype: Any) -> float:
    """The greatest float that a column of this dtype stores as it stores `number`."""
    own = number_type(dtype)
    if own.kind != "f" or own.itemsize >= 8 or not abs(number) < np.finfo(own).max:
        return number
    stored = own.type(number)
    middle = (float(stored) + float(np.nextafter(stored, own.type(np.inf)))) / 2
    return middle if own.type(middle) == stored else math.nextafter(middle, -math.inf)


class NumericCategories:
    """Finds the category that a written number stands for.

    A model that was fitted on float32 knows 0.10000000149, which files and users write as 0.1.
    Excel keeps only 15 digits of any number.
    """

    def __init__(self, categories: Iterable[Any]) -> None:
        self._numbers = {category: category for category in categories if is_number(category)}
        floats = [number for number in self._numbers if isinstance(number, float)]
        self._fractions = sorted(number for number in floats if not number.is_integer())
        self._narrow_types: list[Any] = [np.float32]
        if all(_rounded(number, np.float16) == number for number in floats):
            self._narrow_types.append(np.float16)

    def meant_by(self, number: Any) -> Any:
        """Returns the category, or the number itself if it stands for none."""
        if number in self._numbers:
            return self._numbers[number]
        if not isinstance(number, float):
            return number
        for float_type in self._narrow_types:
            category = self._numbers.get(_rounded(number, float_type))
            # A category that is written in full, as 0.5 is, stands for no other number.
            if isinstance(category, float) and float(str(float_type(category))) != category:
                return category
        slack = abs(number) * _LAST_WRITTEN_DIGIT
        first = bisect_left(self._fractions, number - slack)
        end = bisect_right(self._fractions, number + slack)
        return self._fractions[first] if end - first == 1 else number


def _rounded(number: Any, float_type: Any) -> float:
    with np.errstate(over="ignore"):
        return float(float_type(number))


_PLAIN = frozenset({str, int, bool, type(None)})


def for_json(value: Any) -> Any:
    """Dates, intervals, infinities and whatever else JSON lacks become text."""
    if (kind := type(value)) in _PLAIN or (kind is float and math.isfinite(value)):
        return value
    if kind is dict:
        return {k if type(k) is str else _key(k): for_json(each) for k, each in value.items()}
    if kind is list:
        return list(map(for_json, value))
    if isinstance(value := native(value), Blank):
        return None
    if isinstance(value, float):
        return value if math.isfinite(value) else str(value)
    if isinstance(value, Mapping):
        return {_key(key): for_json(each) for key, each in value.items()}
    if isinstance(value, list | tuple | np.ndarray):
        return [for_json(each) for each in value]
    if hasattr(value, "isoformat"):
        return value.isoformat()
    return value if isinstance(value, str | int) else str(value)


def _key(key: Any) -> str | int:
    plain = for_json(key)
    return plain if isinstance(plain, str | int) else str(key)
