"""The columns of a Parquet file, or of a folder of them as Spark, DuckDB and pandas write it."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np
import pandas as pd
import pyarrow as pa
from pandas.core.arrays.arrow.extension_types import ArrowIntervalType, ArrowPeriodType
from pyarrow import parquet

from contrastive import InputError
from contrastive.textfiles import read_bytes
from contrastive_trees.app.tables.stored import (
    MAX_TABLE_BYTES,
    cell_text,
    check_size,
    damage_errors,
)

Column = tuple[str, Any]
"""The name, and a Series in the file's own type. One that folders give is a list of texts."""

_NO_VALUE = "__HIVE_DEFAULT_PARTITION__"
_NAMELESS_INDEX = re.compile(r"__(index_level_[0-9]+|null_dask_index)__")


def parts_of(folder: Path) -> dict[Path, bytes]:
    """The files of a folder in the order of their paths."""
    if (folder / "_delta_log").exists():
        raise InputError(f"{folder} is a Delta table, whose files also hold old rows; export it")
    parts, size = {}, 0
    for path in _files(folder):
        parts[path] = read_bytes(path, MAX_TABLE_BYTES)
        check_size(folder, size=(size := size + len(parts[path])))
    if not parts:
        raise InputError(f"{folder} is a folder with no Parquet file")
    return parts


def parquet_columns(whole: Path, parts: Mapping[Path, bytes]) -> list[Column]:
    """The rows of all parts in turn. A subfolder such as `city=Oslo` gives a column."""
    reader = _Reader(whole)
    first, *others = (reader.columns(path, content) for path, content in parts.items())
    if not others:
        return first
    pieces = {name: [cells] for name, cells in first}
    for path, columns in zip(list(parts)[1:], others, strict=True):
        if sorted(name for name, _ in columns) != sorted(name for name, _ in first):
            raise InputError(
                f"{path} has other columns than {next(iter(parts))}; give one of the files"
            )
        for name, cells in columns:
            pieces[name].append(cells)
    return [(name, _joined(pieces[name])) for name, _ in first]


def _joined(pieces: list[Any]) -> Any:
    if all(isinstance(each, list) for each in pieces):
        return [cell for each in pieces for cell in each]
    filled = [each for each in map(pd.Series, pieces) if each.notna().any()]
    whole = pd.concat(map(pd.Series, pieces), ignore_index=True)
    # A part with no value in a column may have another type there.
    return whole.infer_objects() if len(filled) < len(pieces) else whole


def _files(folder: Path) -> Iterator[Path]:
    """Names such as `_SUCCESS` and `.part-0.crc` are the writer's own notes."""
    for path in sorted(folder.iterdir()):
        if not path.name.startswith((".", "_")) or (path.is_dir() and "=" in path.name):
            yield from _files(path) if path.is_dir() else [path]


class _Reader:
    """Holds all the files of one table to the limits together."""

    def __init__(self, table: Path) -> None:
        self._table, self._size, self._cells = table, 0, 0

    def columns(self, path: Path, content: bytes) -> list[Column]:
        pairs = (name.partition("=") for name in path.relative_to(self._table).parent.parts)
        keys = {unquote(name): unquote(value) for name, sign, value in pairs if sign}
        with damage_errors(path, "a Parquet file"):
            about = parquet.read_metadata(pa.BufferReader(content))
            groups = map(about.row_group, range(about.num_row_groups))
            chunks = [group.column(n) for group in groups for n in range(group.num_columns)]
            self._size += sum(chunk.total_uncompressed_size for chunk in chunks)
            self._cells += max(about.num_rows, sum(chunk.num_values for chunk in chunks))
            self._cells += about.num_rows * len(keys)
            check_size(self._table, size=self._size, cells=self._cells)
            # A long text that many rows repeat is then held once.
            leaves = [about.schema.column(n).path for n in range(about.num_columns)]
            table = parquet.ParquetFile(pa.BufferReader(content), read_dictionary=leaves).read()
            stored = zip(about.schema.to_arrow_schema(), table.columns, strict=True)
            columns = [(field.name, _series(cells, field.type)) for field, cells in stored]
            columns += [
                (name, ["" if value == _NO_VALUE else value] * len(table))
                for name, value in keys.items()
                if name not in table.column_names
            ]
            return _index_first(_as_in_the_frame(columns, table) if keys else columns, table)


def _series(cells: Any, stored: Any) -> Any:
    """As pandas reads it, but that whole numbers and flags stay so beside a missing value."""
    if isinstance(stored, ArrowPeriodType | ArrowIntervalType):
        return pd.Series(stored.to_pandas_dtype().__from_arrow__(cells))
    if pa.types.is_nested(stored):
        return pd.Series([cell_text(each) or None for each in cells.to_pylist()])
    if cells.null_count and (pa.types.is_integer(stored) or pa.types.is_boolean(stored)):
        nullable = pd.array(np.zeros(0, stored.to_pandas_dtype())).dtype
        return cells.to_pandas(types_mapper=lambda _: nullable)
    try:
        series = cells.to_pandas()
    except (ValueError, OverflowError):  # Such as the greatest date, which stands for "never".
        return cells.cast(pa.string()).to_pandas()
    is_packed = series.dtype == "category" and not pa.types.is_dictionary(stored)
    return series.astype(object) if is_packed else series


def _as_in_the_frame(columns: list[Column], table: Any) -> list[Column]:
    """pandas notes where the columns stood that became folders."""
    stated = (table.schema.pandas_metadata or {}).get("columns", [])
    places = {each.get("field_name"): place for place, each in enumerate(stated)}
    return sorted(columns, key=lambda column: places.get(column[0], len(places)))


def _index_first(columns: list[Column], table: Any) -> list[Column]:
    """pandas stores its index last, where the target is expected. One with no name is left out."""
    index = (table.schema.pandas_metadata or {}).get("index_columns", [])
    counted = [
        (each["name"], range(each["start"], each["stop"], each["step"]))
        for each in index
        if isinstance(each, dict)
        and each["name"]
        and not _NAMELESS_INDEX.fullmatch(str(each["name"]))
    ]
    named = [each for each in columns if not _NAMELESS_INDEX.fullmatch(each[0])]
    return [
        *(
            (str(name), pd.Series(labels))
            for name, labels in counted
            if len(labels) == len(table) and name not in table.column_names
        ),
        *sorted(named, key=lambda column: column[0] not in index),
    ]
