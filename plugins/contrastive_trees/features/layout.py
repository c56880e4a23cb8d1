"""Rows in the user's own container and dtypes, which is how the model must be given them.

Libraries round, scale and encode by dtype: the same numbers in another one can get another class.
"""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from contrastive_trees.features.feature import Feature
from contrastive_trees.pipeline.model import Model
from contrastive_trees.values import Blank, holding, is_number, number_type

_OBJECT, _FLOAT, _INTEGER = np.dtype(object), np.dtype(float), np.dtype(np.int64)


class Layout:
    def __init__(self, model: Model, data: Any, names: Sequence[Any]) -> None:
        self._labels = pd.Index(model.column_names or names, tupleize_cols=False)
        self._is_sparse = sparse.issparse(data)
        has_names = model.column_names is not None
        self._is_frame = not self._is_sparse and bool(
            isinstance(data, pd.DataFrame)
            or model.category_dtypes
            or (has_names and (data is None or model.steps))
        )
        self.dtypes: list[Any]
        if isinstance(data, pd.DataFrame):
            self.dtypes = list(data.dtypes)
            for column in set(model.sources) - model.categories.keys():
                self.dtypes[column] = _past_stray_words(data.iloc[:, column], bool(model.steps))
        elif data is not None:
            self.dtypes = [data.dtype if data.dtype.kind in "biuf" else _OBJECT] * len(names)
        else:
            known = (model.categories.get(column, ()) for column in range(len(names)))
            self.dtypes = [_FLOAT if all(map(is_number, each)) else _OBJECT for each in known]
        for column in (
            column for column in model.as_objects if self.dtypes[column].kind in "biufM"
        ):
            self.dtypes[column] = _OBJECT
        for column, dtype in model.category_dtypes.items():
            self.dtypes[column] = dtype
        self._is_plain = not self._is_sparse and all(each is _FLOAT for each in self.dtypes)
        self._is_bare_array = not self._is_frame and not model.steps
        is_alone = model.fitted is model.family.estimator
        self._takes_bare_floats = model.family.takes_bare_floats and is_alone
        self._integers_as = model.family.integer_arrays_as

    def for_fractions(self, dtype: Any) -> Any:
        """The dtype in which a whole column can take fractions and be rounded as before."""
        own = number_type(dtype)
        if own.kind in "fO":
            return dtype
        if self._is_bare_array:
            return np.dtype(self._integers_as)
        # scikit-learn scales small integers beside float32 in float32.
        is_narrow = own.itemsize <= 2 and any(each == np.float32 for each in self.dtypes)
        return np.dtype(np.float32) if is_narrow and isinstance(dtype, np.dtype) else _FLOAT

    def dtypes_of(self, features: Sequence[Feature]) -> list[Any]:
        dtypes = list(self.dtypes)
        for feature in features:
            for each in (part for part in feature.parts() if not part.members):
                dtypes[each.columns[0]] = each.dtype
        return dtypes

    def table(self, columns: Sequence[Sequence[Any]], dtypes: Sequence[Any]) -> Any:
        """The model's input, from the values of each column."""
        if self._is_plain and dtypes == self.dtypes:
            with suppress(TypeError, ValueError):  # A blank or a word takes the long way.
                table = np.array(columns, dtype=float).T.copy()
                is_bare = self._takes_bare_floats or not self._is_frame
                return table if is_bare else pd.DataFrame(table, columns=self._labels, copy=False)
        with np.errstate(over="ignore"):
            arrays = [_array(values, dtype) for values, dtype in zip(columns, dtypes, strict=True)]
        kinds = {each.dtype for each in arrays}
        if self._is_frame and (len(kinds) > 1 or not isinstance(arrays[0], np.ndarray)):
            made = {
                n: pd.Series(a, dtype=_OBJECT) if a.dtype == _OBJECT else a
                for n, a in enumerate(arrays)
            }
            frame = pd.DataFrame(made, copy=False)
            frame.columns = self._labels
            return frame
        dtype = self._common(kinds)
        table = np.array(arrays, dtype=dtype).T
        if self._is_frame:
            return pd.DataFrame(table, columns=self._labels, dtype=dtype, copy=False)
        return sparse.csr_matrix(table) if self._is_sparse else np.ascontiguousarray(table)

    def _common(self, kinds: set[Any]) -> Any:
        fractions = [each for each in kinds if each.kind == "f"]
        return np.result_type(*(kinds if _OBJECT in kinds or not fractions else fractions))


def _past_stray_words(series: Any, has_steps: bool) -> Any:
    """A word among numbers, or a blank among flags, makes objects, which boosters refuse."""
    if series.dtype != _OBJECT:
        return series.dtype
    rest = series[[not isinstance(each, str) for each in series]]
    if not 0 < series.count() <= 2 * rest.count():
        return _OBJECT
    if not has_steps and rest.dropna().infer_objects().dtype == bool:
        return pd.BooleanDtype()
    return _OBJECT if len(rest) == len(series) else rest.infer_objects().dtype


def _array(values: Any, dtype: Any) -> Any:
    is_plain = isinstance(dtype, np.dtype)
    if isinstance(values, np.ndarray):
        if is_plain:
            return values.astype(dtype)
        values = values.tolist()
    if is_plain and dtype.kind == "f" and all(type(each) is float for each in values):
        return np.array(values, dtype=dtype)
    if is_plain and dtype == _INTEGER and all(type(each) is int for each in values):
        with suppress(OverflowError):
            return np.array(values, dtype=dtype)
    dtype = holding(dtype, values)
    if dtype == _OBJECT:
        cells = (each.original if type(each) is Blank else each for each in values)
        return np.fromiter(cells, dtype=object, count=len(values))
    cells_or_none = [None if type(each) is Blank else each for each in values]
    if isinstance(dtype, np.dtype):
        return np.array(cells_or_none, dtype=dtype)
    if isinstance(dtype, pd.CategoricalDtype):
        code_of = {category: code for code, category in enumerate(dtype.categories)}
        return pd.Categorical.from_codes([code_of.get(x, -1) for x in cells_or_none], dtype=dtype)
    if number_type(dtype).kind == "b":  # An encoder may know the flags as 0.0 and 1.0.
        cells_or_none = [None if cell is None else bool(cell) for cell in cells_or_none]
    return pd.array(cells_or_none, dtype=dtype)
