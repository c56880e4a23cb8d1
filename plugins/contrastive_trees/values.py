"""Helpers for the values in a DataFrame's cells: missing values, dtypes, rounding and JSON."""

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
"""The relative size of a number's fifteenth digit."""
_JSON_TYPES = frozenset({str, int, bool, type(None)})


class Blank(Enum):
    """A missing value. In a column of objects, encoders and imputers tell the three apart."""

    NAN = "NaN"
    NONE = "None"
    NA = "NA"

    @property
    def original(self) -> Any:
        """The object that stands for it in a DataFrame."""
        return {"NaN": math.nan, "None": None, "NA": pd.NA}[self.value]


def native(value: Any) -> Any:
    """Returns a cell as a plain Python value, or as a `Blank` if it is missing."""
    value_type = type(value)
    if value_type is np.float64 or value_type is float:  # The commonest case, so it comes first.
        return float(value) if value == value else Blank.NAN
    if isinstance(value, np.generic):
        value = pd.Index([value])[0] if value.dtype.kind in "mM" else value.item()
    if value is None or value is pd.NA:
        return Blank.NONE if value is None else Blank.NA
    is_nan = value is pd.NaT or (isinstance(value, float) and math.isnan(value))
    return Blank.NAN if is_nan else value


def is_number(value: Any) -> bool:
    """Whether a `native` value is a number. A bool counts as one."""
    return isinstance(value, _NUMBERS)


def is_whole(value: Any) -> bool:
    """Whether a `native` value is a whole number, as 3 and 3.0 are."""
    return isinstance(value, int) or (is_number(value) and float(value).is_integer())


def number_type(dtype: Any) -> np.dtype[Any]:
    """Returns the NumPy type of a dtype's numbers, also if it is nullable or categorical.

    For a dtype that holds no numbers, that is object.
    """
    if isinstance(dtype, pd.CategoricalDtype):
        dtype = dtype.categories.dtype
    dtype = getattr(dtype, "numpy_dtype", getattr(dtype, "subtype", dtype))
    return dtype if isinstance(dtype, np.dtype) and dtype.kind in "biuf" else np.dtype(object)


def holding(dtype: Any, values: Iterable[Any]) -> Any:
    """Returns `dtype` if it can hold these `native` values, or else what pandas widens it to."""
    if types.is_object_dtype(dtype):
        return dtype
    values = list(values)
    present = [value for value in values if not isinstance(value, Blank)]
    if isinstance(dtype, pd.CategoricalDtype):
        new = [value for value in dict.fromkeys(present) if value not in dtype.categories]
        return pd.CategoricalDtype([*dtype.categories, *new], dtype.ordered) if new else dtype
    if dtype.kind in "mM" and all(isinstance(value, datetime | timedelta) for value in present):
        return dtype
    is_nullable = not isinstance(dtype, np.dtype)
    kind = number_type(dtype).kind
    if kind == "O":
        are_texts = all(isinstance(value, str) for value in present)
        fits = is_nullable and types.is_string_dtype(dtype) and are_texts
        return dtype if fits else np.dtype(object)
    if not all(map(is_number, present)):
        return np.dtype(object)
    if kind == "f":
        return dtype
    if all(map(is_whole, present)) and (is_nullable or len(present) == len(values)):
        for candidate in (dtype, np.dtype(np.int64)):
            least, greatest = whole_range(candidate)
            if all(least <= value <= greatest for value in present):
                return candidate
    return np.dtype(float)


def whole_range(dtype: Any) -> tuple[int, int]:
    """Returns the least and the greatest whole number to put in a column of this dtype."""
    stored_type = number_type(dtype)
    if stored_type.kind == "b":
        return 0, 1
    limits = np.iinfo(stored_type if stored_type.kind in "iu" else np.int64)
    return int(limits.min), int(limits.max)


def as_stored(number: float, dtype: Any) -> float:
    """Returns what a column of this dtype makes of a float: in float32, 0.1 is 0.10000000149."""
    stored_type = number_type(dtype)
    return _rounded(number, stored_type.type) if stored_type.kind == "f" else number


def last_rounding_to(number: float, dtype: Any) -> float:
    """Returns the greatest float that a column of this dtype stores as it stores `number`."""
    stored_type = number_type(dtype)
    is_narrow_float = stored_type.kind == "f" and stored_type.itemsize < 8
    if not is_narrow_float or not abs(number) < np.finfo(stored_type).max:
        return number
    stored = stored_type.type(number)
    middle = (float(stored) + float(np.nextafter(stored, stored_type.type(np.inf)))) / 2
    return middle if stored_type.type(middle) == stored else math.nextafter(middle, -math.inf)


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
    """Returns the nearest float of a narrower type, which may be infinite."""
    with np.errstate(over="ignore"):
        return float(float_type(number))


def for_json(value: Any) -> Any:
    """Returns a value in JSON's types. Dates, infinities and all else that it lacks become text."""
    # Exact types are tested first, because they are by far the commonest.
    value_type = type(value)
    if value_type in _JSON_TYPES or (value_type is float and math.isfinite(value)):
        return value
    if value_type is list:
        return list(map(for_json, value))
    if value_type is dict or isinstance(value, Mapping):
        return {
            key if type(key) is str else _json_key(key): for_json(member)
            for key, member in value.items()
        }
    value = native(value)
    if isinstance(value, Blank):
        return None
    if isinstance(value, float):
        return value if math.isfinite(value) else str(value)
    if isinstance(value, list | tuple | np.ndarray):
        return list(map(for_json, value))
    if hasattr(value, "isoformat"):
        return value.isoformat()
    return value if isinstance(value, str | int) else str(value)


def _json_key(key: Any) -> str | int:
    """Returns a mapping's key in a type that JSON takes as a key."""
    plain = for_json(key)
    return plain if isinstance(plain, str | int) else str(key)
