"""Describes one column as a feature, from its values in the data and from what the model knows.

Nothing is assumed here: a number may take any value, and a category any that is known. Whole
numbers and groups of columns are inferred later, in `translation/inference.py`.

A `Schema` holds the user's data by the model's columns, and `column` is always a position among
those. A *step* is a transformer in the model's pipeline, and a *word* is a string.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from contrastive import InputError
from contrastive_trees.arrays import Array
from contrastive_trees.features.feature import (
    FARTHEST,
    FLAG,
    Feature,
    decimals_of,
    deviation_of,
    median_of,
)
from contrastive_trees.features.schema import Schema, distinct
from contrastive_trees.values import is_number, native, number_type


def feature_of(schema: Schema, column: int) -> Feature:
    """Returns a column as a feature. Raises InputError if the model cannot take its values.

    Behind a step such as `month % 12`, a column of numbers is known only on the values that
    `Model.lookups` lists. Those become its categories, and it keeps its range as `span`.
    """
    feature = _profile(schema, column)
    if (keys := schema.model.lookups.get(column)) is None:
        return feature
    return replace(feature, categories=keys, dtype=schema.layout.dtypes[column], is_sampled=True)


def numbers_in(schema: Schema, column: int) -> Array:
    """Returns the distinct numbers of a column in rising order, as integers if it holds those."""
    present = _present_values(schema, column)
    if number_type(present.dtype).kind not in "iuf":
        present = pd.Series(_numbers_among(present))
    is_whole = number_type(present.dtype).kind in "iu"
    numbers = np.unique(present.to_numpy(np.int64 if is_whole else float))
    return np.asarray(numbers[np.abs(numbers) < FARTHEST])


def whole_values(schema: Schema, column: int) -> Any:
    """Returns a column's values as a Series if their type is an integer type, or else None.

    Missing values and stray words are left out.
    """
    present = _present_values(schema, column)
    if present.dtype == object:  # A stray word does not count.
        present = present[[is_number(native(value)) for value in present]].infer_objects()
    return present if number_type(present.dtype).kind in "iu" and len(present) else None


def _profile(schema: Schema, column: int) -> Feature:
    """Decides whether a column holds numbers or categories, and returns it as such a feature."""
    model = schema.model
    feature = Feature(
        str(schema.names[column]),
        (column,),
        blanks=schema.blanks_in(column),
        dtype=schema.layout.dtypes[column],
        markers=model.markers.get(column, ()),
        is_sampled=column in model.hashed,
    )
    present = _present_values(schema, column)
    listed = model.categories.get(column)
    if listed is None and present.dtype.kind not in "biuf" and len(present):
        numbers = _numbers_among(present)
        if 2 * len(numbers) >= len(present):  # A stray word spoils only its own row.
            present = pd.Series(np.array(numbers, dtype=float))
        elif column in model.sources:
            raise InputError(
                f"column {feature.name!r} holds text, but the model takes numbers there"
            )
        else:
            listed = []
    if number_type(feature.dtype).kind == "b" or present.dtype.kind == "b":
        return _with_categories(schema, feature, FLAG, listed or ())
    if listed is not None:
        return _with_categories(schema, feature, distinct(present), listed)
    if _is_code_in_linear_model(schema, column, present):
        both_flags = [0, 1] if present.isin([0, 1]).all() else []
        feature = replace(feature, is_sampled=True)
        return _with_categories(schema, feature, distinct(present), both_flags)
    return _with_statistics(schema, feature, present.to_numpy(dtype=float))


def _with_statistics(schema: Schema, feature: Feature, values: Array) -> Feature:
    """Returns the feature as a number, with the statistics of its values."""
    dtype = schema.layout.for_fractions(feature.dtype)
    values = values[(np.abs(values) < FARTHEST) & ~np.isin(values, feature.markers)]
    if not len(values):
        return replace(feature, dtype=dtype)
    return replace(
        feature,
        dtype=dtype,
        decimals=decimals_of(values),
        span=(float(values.min()), float(values.max())),
        median=median_of(values),
        deviation=deviation_of(values),
    )


def _with_categories(
    schema: Schema, feature: Feature, seen: Sequence[Any], listed: Sequence[Any]
) -> Feature:
    """Returns the feature with the categories that are `seen` in the data or `listed` by the model.

    Raises InputError if the two have different types, or if the model needs some and none is known.
    """
    model = schema.model
    name, column = feature.name, feature.columns[0]
    # A sample may well have none of the model's categories, but not numbers in place of its words.
    if listed and seen and _types_of(listed).isdisjoint(_types_of(seen)):
        raise InputError(
            f"column {name!r} has values such as {seen[0]!r}, "
            f"but the model knows only those such as {listed[0]!r}"
        )
    categories = [
        category
        for category in dict.fromkeys([*seen, *listed])
        if not schema.categories.is_misspelt(column, category)
    ]
    if not categories and column in model.sources and not model.blanks.get(column):
        raise InputError(f"the model does not list the categories of {name!r}; give it data")
    blanks = dict.fromkeys([*feature.blanks, *model.blanks.get(column, ())])
    return replace(feature, categories=_sorted_if_possible(categories), blanks=tuple(blanks))


def _is_code_in_linear_model(schema: Schema, column: int, present: Any) -> bool:
    """Returns whether a linear model gives a slope to a flag, or to a declared category."""
    slopes = schema.model.family.slopes
    if slopes is None or not len(present):
        return False
    inputs = [
        index
        for index, output in enumerate(schema.model.outputs)
        if output.column == column and not output.is_stepped
    ]
    is_code = column in schema.categories.declared or present.isin([0, 1]).all()
    return bool(is_code and slopes[inputs].any())


def _present_values(schema: Schema, column: int) -> Any:
    """Returns the values of a column that are not missing, as a dense Series of a plain dtype."""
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


def _numbers_among(values: Iterable[Any]) -> list[Any]:
    return [value for value in map(native, values) if is_number(value)]


def _sorted_if_possible(categories: list[Any]) -> tuple[Any, ...]:
    """Returns the numbers in order and then the words, or all as they are if they have no order."""
    try:
        return tuple(sorted(categories, key=lambda category: (isinstance(category, str), category)))
    except TypeError:
        return tuple(categories)


def _types_of(categories: Iterable[Any]) -> set[type]:
    return {float if is_number(category) else type(category) for category in categories}
