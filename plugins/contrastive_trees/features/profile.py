"""Each column as a feature, with nothing inferred: any number, and every category that is known."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from contrastive import InputError
from contrastive_trees.arrays import Array
from contrastive_trees.features.feature import (
    FARTHEST,
    Feature,
    decimals_of,
    deviation_of,
    median_of,
)
from contrastive_trees.features.schema import Schema, distinct
from contrastive_trees.values import is_number, native, number_type


def feature_of(schema: Schema, column: int) -> Feature:
    """Returns a column as a feature. A look-up table has its numbers as categories, and a span."""
    feature = _by_its_values(schema, column)
    values = schema.model.lookups.get(column)
    if values is None:
        return feature
    return replace(feature, categories=values, dtype=schema.layout.dtypes[column], is_sampled=True)


def numbers_in(schema: Schema, column: int) -> Array:
    """Returns the distinct numbers of a column in rising order, as integers if it holds those."""
    present = _present(schema, column)
    if number_type(present.dtype).kind not in "iuf":
        present = pd.Series([cell for cell in map(native, present) if is_number(cell)])
    is_whole = number_type(present.dtype).kind in "iu"
    numbers = np.unique(present.to_numpy(np.int64 if is_whole else float))
    return np.asarray(numbers[np.abs(numbers) < FARTHEST])


def _by_its_values(schema: Schema, column: int) -> Feature:
    model, name, dtype = schema.model, str(schema.names[column]), schema.layout.dtypes[column]
    known, markers = model.categories.get(column), model.markers.get(column, ())
    present = _present(schema, column)
    blanks = schema.blanks_in(column)
    is_bool = number_type(dtype).kind == "b" or present.dtype.kind == "b"
    if known is None and present.dtype.kind not in "biuf" and len(present):
        # A stray word spoils only its own row.
        numbers = [each for each in map(native, present) if is_number(each)]
        if 2 * len(numbers) >= len(present):
            present = pd.Series(np.array(numbers, dtype=float))
        elif column in model.sources:
            raise InputError(f"column {name!r} holds text, but the model takes numbers there")
        else:
            known = []
    if is_sampled := known is None and not is_bool and _has_sloped_codes(schema, column, present):
        known = [0, 1] * bool(present.isin([0, 1]).all())
    if known is None and not is_bool:
        values = present.to_numpy(dtype=float)
        values = values[(np.abs(values) < FARTHEST) & ~np.isin(values, markers)]
        dtype = schema.layout.for_fractions(dtype)
        if not len(values):
            return Feature(name, (column,), None, blanks, dtype, markers=markers)
        span, median = (float(values.min()), float(values.max())), median_of(values)
        return Feature(
            name,
            (column,),
            None,
            blanks,
            dtype,
            False,
            decimals_of(values),
            span,
            median,
            markers,
            deviation=deviation_of(values),
        )
    seen = [False, True] if is_bool else distinct(present)
    if known and seen and _sorts(known).isdisjoint(_sorts(seen)):
        raise InputError(
            f"column {name!r} has values such as {seen[0]!r}, "
            f"but the model knows only those such as {known[0]!r}"
        )
    every = dict.fromkeys([*seen, *(known or ())])
    categories = _in_order(x for x in every if not schema.categories.is_misspelt(column, x))
    if not categories and column in model.sources and not model.blanks.get(column):
        raise InputError(f"the model does not list the categories of {name!r}; give it data")
    blanks = tuple(dict.fromkeys([*blanks, *model.blanks.get(column, ())]))
    is_sampled |= column in model.hashed
    return Feature(
        name, (column,), categories, blanks, dtype, markers=markers, is_sampled=is_sampled
    )


def _has_sloped_codes(schema: Schema, column: int, present: Any) -> bool:
    """Whether a linear model takes it as a number, but it is a flag or a declared category."""
    if (slopes := schema.model.family.slopes) is None or not len(present):
        return False
    own = (n for n, x in enumerate(schema.model.outputs) if x.column == column and not x.is_stepped)
    is_code = column in schema.categories.declared or present.isin([0, 1]).all()
    return bool(is_code and slopes[list(own)].any())


def whole_values(schema: Schema, column: int) -> Any:
    """The column's values if their type says that they are whole numbers, and otherwise None."""
    present = _present(schema, column)
    if present.dtype == object:  # Past a stray word.
        present = present[[is_number(native(each)) for each in present]].infer_objects()
    return present if number_type(present.dtype).kind in "iu" and len(present) else None


def _present(schema: Schema, column: int) -> Any:
    if schema.data is None:
        return pd.Series([], dtype=float)
    present = schema.column(column)
    if isinstance(present.dtype, np.dtype) and present.dtype.kind in "biuf":
        return present.dropna() if np.isnan(present.to_numpy()).any() else present
    present = present.dropna().infer_objects()
    if isinstance(present.dtype, pd.SparseDtype):
        present = present.sparse.to_dense()
    if isinstance(present.dtype, pd.CategoricalDtype):
        present = present.astype(present.dtype.categories.dtype)
    return present


def _in_order(categories: Iterable[Any]) -> tuple[Any, ...]:
    listed = list(categories)
    try:
        return tuple(sorted(listed, key=lambda each: (isinstance(each, str), each)))
    except TypeError:
        return tuple(listed)


def _sorts(categories: Iterable[Any]) -> set[type]:
    """A sample may well have none of the model's categories, but not numbers for its words."""
    return {float if is_number(each) else type(each) for each in categories}
