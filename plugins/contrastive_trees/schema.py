"""The user's columns matched to the model's, and rows in the form that the model takes."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from pandas.api import types

from contrastive import InputError, suggestion
from contrastive_trees.dummies import dummy_groups
from contrastive_trees.features import Feature, decimals_of, plain_name
from contrastive_trees.models import Model, columns_of

Row = list[Any]
"""One value for each of the model's columns, in its order. None is missing."""


class Schema:
    def __init__(self, model: Model, data: Any = None, dummies: bool = True) -> None:
        self.model = model
        self.names: list[Any] = model.column_names or [f"x{n}" for n in range(model.column_count)]
        self.data: Any = None if data is None else self._aligned(data, adopt_names=True)
        self._columns = [] if self.data is None else columns_of(self.data)
        self._types: list[Any] = [float] * len(self.names)
        self._blanks: list[Any] = [np.nan] * len(self.names)
        numeric = [column for column in range(len(self.names)) if column not in model.categories]
        has_rows = self.data is not None and len(self.data) > 0
        groups = list(dummy_groups(self.data, numeric)) if dummies and has_rows else []
        grouped = {column for group in groups for column in group.columns}
        features = [
            replace(self._feature(column), marker=model.markers.get(column))
            for column in range(len(self.names))
        ]
        features = [*groups, *(each for each in features if each.columns[0] not in grouped)]
        self.features = tuple(sorted(features, key=lambda feature: feature.columns))

    def row(self, row: Any) -> Row:
        """From a position in the data, a mapping, a one-row frame, or values in column order."""
        if isinstance(row, int | np.integer):
            if self.data is None:
                raise InputError("a row can be given by its number only when there is data")
            if not 0 <= row < len(self.data):
                raise InputError(
                    f"row {row} is out of range: the rows are 0 to {len(self.data) - 1}"
                )
            values = [column[row] for column in self._columns]
        elif isinstance(row, pd.DataFrame):
            if len(row) != 1:
                raise InputError(f"expected one row, not {len(row)}; see explain_rows")
            values = self._aligned(row).to_numpy(dtype=object)[0]
        elif isinstance(row, pd.Series | Mapping):
            given = list(row.values if isinstance(row, pd.Series) else row.values())
            values = [given[place] for place in self._places(list(row.keys()))]
        else:
            values = list(np.ravel(np.asarray(row, dtype=object)))
            self._check_count(len(values))
        return [_native(value) for value in values]

    def frame(self, columns: Sequence[Sequence[Any]]) -> Any:
        """The model's input, from the values of each column."""
        model = self.model
        if not model.categories and len(set(self._types)) == 1 and self._types[0] is not object:
            kind = np.float32 if self._types[0] is np.float32 else float
            table = np.array(columns, dtype=kind).T
            if model.column_names is None and not model.steps:
                return table
            return pd.DataFrame(table, columns=model.column_names, copy=False)
        made = pd.DataFrame({c: self._column(c, values) for c, values in enumerate(columns)})
        return made if model.column_names is None else made.set_axis(model.column_names, axis=1)

    def any_value(self, feature: Feature) -> Any:
        """A value that the model takes for this feature."""
        return (self.model.categories.get(feature.columns[0]) or feature.categories or [0.0])[0]

    def labelled(self, row: Row) -> dict[Any, Any]:
        """The row by column name, each value of its column's type."""
        return {
            name: kind(value) if kind in (int, bool) and value == _whole(value) else value
            for name, kind, value in zip(self.names, self._types, row, strict=True)
        }

    def _column(self, column: int, values: Sequence[Any]) -> Any:
        if column in self.model.category_dtypes:
            dtype = self.model.category_dtypes[column]
            return pd.Categorical.from_codes(dtype.categories.get_indexer(values), dtype=dtype)
        if self._types[column] is object:
            blank = self._blanks[column]
            return pd.Series([blank if value is None else value for value in values], dtype=object)
        return np.array(values, dtype=np.float32 if self._types[column] is np.float32 else float)

    def _aligned(self, data: Any, adopt_names: bool = False) -> Any:
        if not isinstance(data, pd.DataFrame):
            table = np.asarray(data)
            if table.ndim != 2:
                raise InputError("the data must be a DataFrame or an array of rows")
            self._check_count(table.shape[1])
            return pd.DataFrame(table, columns=self.names).infer_objects()
        if adopt_names and self.model.column_names is None:
            self._check_count(len(data.columns))
            self.names = list(data.columns)
        aligned = data.iloc[:, self._places(list(data.columns))]
        if adopt_names:
            self.names = list(aligned.columns)
        return aligned

    def _places(self, given: list[Any]) -> list[int]:
        """Where each of the model's columns stands among the `given` names."""
        places = {name: place for place, name in enumerate(given)}
        if any(name not in places for name in self.names):
            loosely = {plain_name(name): place for name, place in places.items()}
            alike = {n: loosely[plain_name(n)] for n in self.names if plain_name(n) in loosely}
            places = alike | places
        absent = [name for name in self.names if name not in places]
        is_named = self.model.column_names is not None or len(absent) < len(self.names)
        if absent and not is_named:
            self._check_count(len(given))
            return list(range(len(given)))
        if absent:
            more = f" (and {len(absent) - 1} more)" if len(absent) > 1 else ""
            spare = [name for name in given if name not in self.names]
            near = suggestion(absent[0], spare) if spare else "add it"
            if any(str(absent[0]).startswith(f"{name}_") for name in given):
                near = "it was trained on dummy columns, so give it the table that has those"
            raise InputError(
                f"the model needs the column {absent[0]!r}{more}, which is absent; {near}"
            )
        if len(set(given)) < len(given):
            for name in (name for name in self.names if given.count(name) > 1):
                raise InputError(f"there are two columns named {name!r}")
        return [places[name] for name in self.names]

    def _check_count(self, count: int) -> None:
        if count != len(self.names):
            raise InputError(
                f"the model takes {len(self.names)} columns, not {count}; "
                "is the target, or another column that it was not trained on, among them?"
            )

    def _feature(self, column: int) -> Feature:
        name, known = str(self.names[column]), self.model.categories.get(column)
        if known and not all(isinstance(each, int | float) for each in known):
            self._types[column] = object
        if self.data is None:
            if known == []:
                raise InputError(
                    f"the model does not list the categories of {name!r}; give it data"
                )
            return Feature(name, (column,), None if known is None else tuple(known))
        series = self.data.iloc[:, column]
        present, missing = series.dropna().infer_objects(), bool(series.isna().any())
        if isinstance(present.dtype, pd.CategoricalDtype):
            present = present.astype(present.dtype.categories.dtype)
        if missing and series[series.isna()].iloc[0] is None:
            self._blanks[column] = None
        if known is None and column in self.model.sources and not types.is_numeric_dtype(present):
            # A stray word spoils only its own row.
            is_number = np.array([isinstance(each, Real) for each in present], dtype=bool)
            if is_number.sum() < len(present) / 2:
                raise InputError(f"column {name!r} holds text, but the model takes numbers there")
            present = present[is_number].infer_objects()
        if len(present) and not types.is_numeric_dtype(present):
            self._types[column] = object
        elif self._types[column] is not object:
            self._types[column] = _number_type(present)
        if known is not None or self._types[column] in (object, bool):
            seen = [False, True] if self._types[column] is bool else present.unique().tolist()
            if known and seen and not set(known) & set(seen):
                raise InputError(
                    f"column {name!r} has values such as {seen[0]!r}, "
                    f"but the model knows only those such as {known[0]!r}"
                )
            categories = dict.fromkeys([*seen, *(known or ())])
            return Feature(name, (column,), _in_order(categories), may_be_missing=missing)
        numbers = present.to_numpy(dtype=float)
        numbers = numbers[np.isfinite(numbers) & (numbers != self.model.markers.get(column))]
        if not len(numbers):
            return Feature(name, (column,), may_be_missing=missing)
        span = float(numbers.min()), float(numbers.max())
        is_integer, median = self._types[column] is int, float(np.median(numbers))
        decimals = decimals_of(numbers)
        return Feature(name, (column,), None, is_integer, missing, decimals, span, median)


def _number_type(values: Any) -> Any:
    if types.is_bool_dtype(values):
        return bool
    if types.is_integer_dtype(values):
        return int
    return np.float32 if values.dtype == np.float32 else float


def _in_order(categories: Any) -> tuple[Any, ...]:
    return tuple(sorted(categories, key=lambda each: (isinstance(each, str), each)))


def _whole(value: Any) -> int | float:
    return round(value) if isinstance(value, int | float) else np.nan


def _native(value: Any) -> Any:
    value = value.item() if isinstance(value, np.generic) else value
    return None if value is None or value is pd.NA or value != value else value
