"""Builds the model's input in the user's own container and dtypes.

Libraries round, scale and encode by dtype, so the same numbers in another dtype can get another
class. Every row that we ask the model about therefore looks like the user's data.

A *blank* is a missing value, such as NaN or None.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from contrastive_trees.features.feature import Feature
from contrastive_trees.pipeline.model import Model
from contrastive_trees.values import Blank, holding, is_number, number_type

_OBJECT, _FLOAT, _INTEGER = np.dtype(object), np.dtype(float), np.dtype(np.int64)


class Layout:
    """The form of the user's data: a DataFrame, an array or a sparse matrix, and its dtypes."""

    def __init__(self, model: Model, data: Any, names: Sequence[Any]) -> None:
        """Without `data`, the form is the one that the model seems to have been trained on."""
        self.dtypes = _column_dtypes(model, data, len(names))
        """The dtype of every column."""
        self._labels = pd.Index(model.column_names or names, tupleize_cols=False)
        self._is_sparse = sparse.issparse(data)
        needs_names = model.column_names is not None and (data is None or model.steps)
        self._is_frame = not self._is_sparse and bool(
            isinstance(data, pd.DataFrame) or model.category_dtypes or needs_names
        )
        self._is_all_floats = not self._is_sparse and all(dtype is _FLOAT for dtype in self.dtypes)
        self._is_bare_array = not self._is_frame and not model.steps
        is_unwrapped = model.fitted is model.family.estimator
        self._takes_bare_floats = model.family.takes_bare_floats and is_unwrapped
        self._integers_as = model.family.integer_arrays_as

    def for_fractions(self, dtype: Any) -> Any:
        """Returns the dtype in which an integer column can take fractions and round as before."""
        numeric = number_type(dtype)
        if numeric.kind in "fO":
            return dtype
        if self._is_bare_array:
            return np.dtype(self._integers_as)
        # scikit-learn scales small integers beside float32 in float32.
        is_narrow = numeric.itemsize <= 2 and any(other == np.float32 for other in self.dtypes)
        return np.dtype(np.float32) if is_narrow and isinstance(dtype, np.dtype) else _FLOAT

    def with_fractions(self, feature: Feature) -> Feature:
        """Returns a feature of whole numbers as one that takes fractions, or another as it is."""
        if not feature.is_integer:
            return feature
        dtype = self.for_fractions(feature.dtype)
        return replace(feature, is_integer=False, decimals=None, dtype=dtype)

    def dtypes_of(self, features: Sequence[Feature]) -> list[Any]:
        """Returns the dtype of every column: that of its feature, or else that of the data."""
        dtypes = list(self.dtypes)
        for feature in features:
            for part in feature.parts():
                if not part.members:
                    dtypes[part.columns[0]] = part.dtype
        return dtypes

    def table(self, columns: Sequence[Sequence[Any]], dtypes: Sequence[Any]) -> Any:
        """Returns the model's input, given the values and the dtype of every column."""
        if self._is_all_floats and dtypes == self.dtypes:
            with suppress(TypeError, ValueError):  # A blank or a word takes the general path.
                table = np.array(columns, dtype=float).T.copy()
                is_bare = self._takes_bare_floats or not self._is_frame
                return table if is_bare else pd.DataFrame(table, columns=self._labels, copy=False)
        with np.errstate(over="ignore"):
            arrays = [_array(values, dtype) for values, dtype in zip(columns, dtypes, strict=True)]
        present = {array.dtype for array in arrays}
        if self._is_frame and (len(present) > 1 or not isinstance(arrays[0], np.ndarray)):
            # Unless it is told otherwise, pandas infers a dtype of its own for objects.
            by_position = {
                position: pd.Series(array, dtype=_OBJECT) if array.dtype == _OBJECT else array
                for position, array in enumerate(arrays)
            }
            frame = pd.DataFrame(by_position, copy=False)
            frame.columns = self._labels
            return frame
        # Integers must not turn float32 into float64.
        floats = [dtype for dtype in present if dtype.kind == "f"]
        common = np.result_type(*(present if _OBJECT in present or not floats else floats))
        table = np.array(arrays, dtype=common).T
        if self._is_frame:
            return pd.DataFrame(table, columns=self._labels, dtype=common, copy=False)
        return sparse.csr_matrix(table) if self._is_sparse else np.ascontiguousarray(table)


def _column_dtypes(model: Model, data: Any, count: int) -> list[Any]:
    """Returns the dtype of every column: that of the data, unless the model insists on another."""
    if isinstance(data, pd.DataFrame):
        dtypes = list(data.dtypes)
        for column in set(model.sources) - model.categories.keys():
            dtypes[column] = _numeric_dtype(data.iloc[:, column], has_steps=bool(model.steps))
    elif data is not None:
        dtypes = [data.dtype if data.dtype.kind in "biuf" else _OBJECT] * count
    else:
        categories = (model.categories.get(column, ()) for column in range(count))
        dtypes = [_FLOAT if all(map(is_number, values)) else _OBJECT for values in categories]
    for column in model.as_objects:
        if dtypes[column].kind in "biufM":
            dtypes[column] = _OBJECT
    return [model.category_dtypes.get(column, dtype) for column, dtype in enumerate(dtypes)]


def _numeric_dtype(series: Any, has_steps: bool) -> Any:
    """Returns the dtype that a column of numbers or flags would have without its stray values.

    A word among numbers, or a blank among flags, makes a column of objects, which boosters refuse.
    """
    if series.dtype != _OBJECT:
        return series.dtype
    without_words = series[[not isinstance(value, str) for value in series]]
    if not 0 < series.count() <= 2 * without_words.count():
        return _OBJECT
    if not has_steps and without_words.dropna().infer_objects().dtype == bool:
        return pd.BooleanDtype()
    return _OBJECT if len(without_words) == len(series) else without_words.infer_objects().dtype


def _array(values: Any, dtype: Any) -> Any:
    """Returns one column as a NumPy or pandas array of the dtype, or of a wider one if need be."""
    is_numpy = isinstance(dtype, np.dtype)
    if isinstance(values, np.ndarray):
        if is_numpy:
            return values.astype(dtype)
        values = values.tolist()
    if is_numpy and dtype.kind == "f" and all(type(value) is float for value in values):
        return np.array(values, dtype=dtype)
    if is_numpy and dtype == _INTEGER and all(type(value) is int for value in values):
        with suppress(OverflowError):
            return np.array(values, dtype=dtype)
    dtype = holding(dtype, values)
    if dtype == _OBJECT:
        originals = (value.original if type(value) is Blank else value for value in values)
        return np.fromiter(originals, dtype=object, count=len(values))
    values = [None if type(value) is Blank else value for value in values]
    if isinstance(dtype, np.dtype):
        return np.array(values, dtype=dtype)
    if isinstance(dtype, pd.CategoricalDtype):
        code_of = {category: code for code, category in enumerate(dtype.categories)}
        return pd.Categorical.from_codes([code_of.get(value, -1) for value in values], dtype=dtype)
    if number_type(dtype).kind == "b":  # An encoder may know the flags as 0.0 and 1.0.
        values = [None if value is None else bool(value) for value in values]
    return pd.array(values, dtype=dtype)
