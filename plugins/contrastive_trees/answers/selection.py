"""The ways to pick rows of the data: by position, by a mask, or by the labels of its index."""

from collections.abc import Collection, Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from contrastive import InputError
from contrastive_trees.features.schema import Schema


def selected(schema: Schema, rows: Any) -> Iterable[Any]:
    """A mask or labels as positions. Positions, and rows that are spelt out, stay as they are."""
    if isinstance(rows, str) or not isinstance(rows, Iterable):
        raise InputError(f"expected rows, such as range(3) or a DataFrame, not {rows!r}")
    if isinstance(rows, Mapping) or (isinstance(rows, pd.Series) and _is_a_row(rows, schema)):
        raise InputError("this is one row; put it in a list, or call `explain`")
    if not isinstance(rows, Collection) or not len(rows):
        return rows
    index = schema.data.index if isinstance(schema.data, pd.DataFrame) else None
    if all(isinstance(each, bool | np.bool_) for each in rows):
        return _masked(rows, index, schema.size)
    are_words = len(schema.names) > 1 and all(isinstance(each, str) for each in rows)
    if index is not None and (are_words or isinstance(rows, pd.Index)):
        return _labelled(rows, index)
    return rows


def _is_a_row(series: Any, schema: Schema) -> bool:
    """Its whole numbers would pass for positions."""
    return any(isinstance(name, str) and name in series.index for name in schema.names)


def _masked(mask: Collection[Any], index: Any, size: int) -> list[int]:
    if len(mask) != size:
        raise InputError(f"the mask has {len(mask):,} values, but the data has {size:,} rows")
    if isinstance(mask, pd.Series) and index is not None and not mask.index.equals(index):
        raise InputError("the mask has another index than the data; give it as an array instead")
    return [place for place, is_wanted in enumerate(mask) if is_wanted]


def _labelled(labels: Collection[Any], index: Any) -> list[int]:
    if index[index.isin(list(labels))].has_duplicates:
        raise InputError("several rows have the same label; give a mask, or the rows themselves")
    places = {label: place for place, label in enumerate(index)}
    for label in (label for label in labels if label not in places):
        raise InputError(f"no row of the data has the label {label!r}")
    return [places[label] for label in labels]
