"""The rows of a table, each with what names it in its records: its number and the user's id."""

from collections.abc import Iterable, Iterator
from typing import Any

import pandas as pd

from contrastive import InputError
from contrastive_trees.answers.selection import selected
from contrastive_trees.features.schema import Schema, is_position
from contrastive_trees.values import for_json

Headed = tuple[dict[str, Any], Any]
"""The first keys of a row's records, and the row."""


def headed(schema: Schema, rows: Iterable[Any] | None) -> Iterator[Headed]:
    """Raises at once for what is not rows, and reads them only as they are needed."""
    if rows is None:
        if schema.data is None:
            raise InputError("there is no data; give the rows to explain")
        rows = range(schema.size)
    if len(getattr(rows, "shape", ())) == 2:
        table = schema.aligned(rows)
        ids, is_frame = _ids_of(table), isinstance(table, pd.DataFrame)
        values = table.itertuples(index=False, name=None) if is_frame else table
        return ((_head(number, ids), row) for number, row in enumerate(values))
    ids, chosen = _ids_of(schema.data), selected(schema, rows)
    return ((_head_of(row, place, ids), row) for place, row in enumerate(chosen))


def id_of(schema: Schema, row: Any) -> Any:
    return _head_of(row, 0, _ids_of(schema.data)).get("id")


class _Spelt(str):
    """The text of a label that JSON lacks, such as a date, which still knows that label."""

    label: Any


def as_given(written: Any) -> Any:
    """The label that a record's id stands for."""
    if isinstance(written, list):
        return tuple(map(as_given, written))
    return written.label if isinstance(written, _Spelt) else written


def _written(label: Any) -> Any:
    if isinstance(label, tuple):
        return list(map(_written, label))
    if isinstance(plain := for_json(label), str) and not isinstance(label, str):
        plain = _Spelt(plain)
        plain.label = label
    return plain


def _ids_of(table: Any) -> Any:
    """A frame's index, unless it only counts the rows."""
    if not isinstance(table, pd.DataFrame):
        return None
    index = table.index
    is_count = index.dtype.kind in "iu" and index.equals(pd.RangeIndex(len(index)))
    return None if is_count and index.name is None else index


def _head(number: int, ids: Any) -> dict[str, Any]:
    if ids is None:
        return {"row": number}
    head = {"row": number, "id": _written(ids[number]) if 0 <= number < len(ids) else None}
    is_named = any(name is not None for name in ids.names)
    return head | {"id_names": for_json(list(ids.names))} if is_named else head


def _head_of(row: Any, place: int, ids: Any) -> dict[str, Any]:
    if is_position(row):
        return _head(int(row), ids)
    if isinstance(row, pd.Series) and row.name is not None:
        return {"row": place, "id": _written(row.name)}
    if isinstance(row, pd.DataFrame) and len(row) == 1:
        return _head(0, row.index) | {"row": place}
    return {"row": place}
