"""Picks the rows of a table, and names each for its records: by its number and its label.

Rows of the data are picked by position, by a mask, or by the labels of the frame's index.
The *head* of a record is its first keys: `row`, and any `id` and `id_names`.
"""

from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from contrastive import InputError
from contrastive_trees.features.schema import Schema, is_position
from contrastive_trees.values import for_json

Headed = tuple[dict[str, Any], Any]
"""The head of a row's records, and the row."""


def headed(schema: Schema, rows: Iterable[Any] | None) -> Iterator[Headed]:
    """Yields each row with its head. With None for `rows`, they are all rows of the data.

    InputError is raised at once for what is not rows, but rows are read only as they are needed.
    """
    if rows is None:
        if schema.data is None:
            raise InputError("there is no data; give the rows to explain")
        rows = range(schema.size)
    if len(getattr(rows, "shape", ())) == 2:
        table = schema.aligned(rows)
        ids = _ids_of(table)
        if isinstance(table, pd.DataFrame):
            table = table.itertuples(index=False, name=None)
        return ((_head_at(number, ids), row) for number, row in enumerate(table))
    ids = _ids_of(schema.data)
    return ((_head_of(row, place, ids), row) for place, row in enumerate(_selected(schema, rows)))


def id_of(schema: Schema, row: Any) -> Any:
    """Returns the row's label in the user's frame, as JSON can hold it, or None if it has none."""
    return _head_of(row, 0, _ids_of(schema.data)).get("id")


def _selected(schema: Schema, rows: Any) -> Iterable[Any]:
    """Returns the positions that a mask or labels pick. Positions and whole rows stay as they are.

    Raises InputError for one row alone, and for anything else that is not several rows.
    """
    if isinstance(rows, str) or not isinstance(rows, Iterable):
        raise InputError(f"expected rows, such as range(3) or a DataFrame, not {rows!r}")
    if isinstance(rows, Mapping) or (isinstance(rows, pd.Series) and _is_a_row(rows, schema)):
        raise InputError("this is one row; put it in a list, or call `explain`")
    if not isinstance(rows, Collection) or not len(rows):
        return rows
    index = schema.data.index if isinstance(schema.data, pd.DataFrame) else None
    if all(isinstance(item, bool | np.bool_) for item in rows):
        return _positions_in_mask(rows, index, schema.size)
    are_words = len(schema.names) > 1 and all(isinstance(item, str) for item in rows)
    if index is not None and (are_words or isinstance(rows, pd.Index)):
        return _positions_of_labels(rows, index)
    return rows


def _is_a_row(series: Any, schema: Schema) -> bool:
    """Returns whether a series is indexed by column names. Its values would pass for positions."""
    return any(isinstance(name, str) and name in series.index for name in schema.names)


def _positions_in_mask(mask: Collection[Any], index: Any, size: int) -> list[int]:
    """Returns where a mask is true. Raises InputError if it does not fit the data's rows."""
    if len(mask) != size:
        raise InputError(f"the mask has {len(mask):,} values, but the data has {size:,} rows")
    if isinstance(mask, pd.Series) and index is not None and not mask.index.equals(index):
        raise InputError("the mask has another index than the data; give it as an array instead")
    return [position for position, is_wanted in enumerate(mask) if is_wanted]


def _positions_of_labels(labels: Collection[Any], index: Any) -> list[int]:
    """Returns where the labels are in the index. Raises InputError unless each is there once."""
    if index[index.isin(list(labels))].has_duplicates:
        raise InputError("several rows have the same label; give a mask, or the rows themselves")
    positions = {label: position for position, label in enumerate(index)}
    try:
        return [positions[label] for label in labels]
    except KeyError as error:
        raise InputError(f"no row of the data has the label {error.args[0]!r}") from None


class _LabelText(str):
    """The text of a label that JSON has no type for, such as a date. It keeps the label too."""

    label: Any


def as_given(record_id: Any) -> Any:
    """Returns the label of the user's index that a record's id stands for."""
    if isinstance(record_id, list):
        return tuple(map(as_given, record_id))
    return record_id.label if isinstance(record_id, _LabelText) else record_id


def _id_for(label: Any) -> Any:
    """Returns a label as a record's id, from which `as_given` gets it back."""
    if isinstance(label, tuple):
        return list(map(_id_for, label))
    record_id = for_json(label)
    if isinstance(record_id, str) and not isinstance(label, str):
        record_id = _LabelText(record_id)
        record_id.label = label
    return record_id


def _ids_of(table: Any) -> Any:
    """Returns a frame's index, or None if there is none or it only counts the rows."""
    if not isinstance(table, pd.DataFrame):
        return None
    index = table.index
    is_count = index.dtype.kind in "iu" and index.equals(pd.RangeIndex(len(index)))
    return None if is_count and index.name is None else index


def _head_at(number: int, ids: Any) -> dict[str, Any]:
    """Returns the head of the row at this position of a table with the index `ids`."""
    if ids is None:
        return {"row": number}
    head = {"row": number, "id": _id_for(ids[number]) if 0 <= number < len(ids) else None}
    is_named = any(name is not None for name in ids.names)
    return head | {"id_names": for_json(list(ids.names))} if is_named else head


def _head_of(row: Any, place: int, ids: Any) -> dict[str, Any]:
    """Returns the head of the item at `place` in a list: a row, or a position in the data."""
    if is_position(row):
        return _head_at(int(row), ids)
    if isinstance(row, pd.Series) and row.name is not None:
        return {"row": place, "id": _id_for(row.name)}
    if isinstance(row, pd.DataFrame) and len(row) == 1:
        return _head_at(0, row.index) | {"row": place}
    return {"row": place}
