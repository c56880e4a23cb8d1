"""Reads the columns of a Parquet file, or of a folder of them as Spark, DuckDB and pandas write it.

The files of a folder are its *parts*. A subfolder such as `city=Oslo` gives its parts a column.
"""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import unquote

import numpy as np
import pandas as pd
import pyarrow as pa
from pandas.core.arrays.arrow.extension_types import ArrowIntervalType, ArrowPeriodType
from pyarrow import parquet

from contrastive import InputError
from contrastive.grids import SizeLimits, cell_text, damage_errors
from contrastive.textfiles import read_bytes

_MISSING_IN_FOLDER_NAME = "__HIVE_DEFAULT_PARTITION__"
_NAMELESS_INDEX = re.compile(r"__(index_level_[0-9]+|null_dask_index)__")


class ParquetColumn(NamedTuple):
    """A column's name and cells."""

    name: str
    cells: Any
    """A Series in the file's type, or a list of texts if the names of folders give the column."""


def read_parts(folder: Path, limits: SizeLimits) -> dict[Path, bytes]:
    """Returns the content of each file in and below a folder, in the order of their paths."""
    if (folder / "_delta_log").exists():
        raise InputError(f"{folder} is a Delta table, whose files also hold old rows; export it")
    parts = {}
    total_bytes = 0
    for path in _part_paths(folder):
        parts[path] = read_bytes(path, limits.max_bytes)
        total_bytes += len(parts[path])
        limits.check(folder, unpacked_bytes=total_bytes)
    if not parts:
        raise InputError(f"{folder} is a folder with no Parquet file")
    return parts


def _part_paths(folder: Path) -> Iterator[Path]:
    """Yields the files with rows, and skips the writer's notes, such as `_SUCCESS`."""
    for path in sorted(folder.iterdir()):
        is_partition = path.is_dir() and "=" in path.name
        if is_partition or not path.name.startswith((".", "_")):
            yield from _part_paths(path) if path.is_dir() else [path]


def parquet_columns(
    table_path: Path, parts: Mapping[Path, bytes], limits: SizeLimits
) -> list[ParquetColumn]:
    """Returns the columns of a table, with the rows of all its parts in turn."""
    reader = _PartReader(table_path, limits)
    first, *others = (reader.columns(path, content) for path, content in parts.items())
    if not others:
        return first
    first_path, *other_paths = parts
    pieces = {name: [cells] for name, cells in first}
    for path, columns in zip(other_paths, others, strict=True):
        if sorted(name for name, _ in columns) != sorted(name for name, _ in first):
            raise InputError(f"{path} has other columns than {first_path}; give one of the files")
        for name, cells in columns:
            pieces[name].append(cells)
    return [ParquetColumn(name, _concatenated(pieces[name])) for name, _ in first]


def _concatenated(pieces: list[Any]) -> Any:
    """Returns one column's cells, from those of each part."""
    if all(isinstance(piece, list) for piece in pieces):
        return [cell for piece in pieces for cell in piece]
    series = list(map(pd.Series, pieces))
    column = pd.concat(series, ignore_index=True)
    # A part with no value in a column may have another type there.
    return column.infer_objects() if any(piece.isna().all() for piece in series) else column


class _PartReader:
    """Reads the parts of one table, and holds them to the limits together."""

    def __init__(self, table_path: Path, limits: SizeLimits) -> None:
        self._table_path = table_path
        self._limits = limits
        self._unpacked_bytes = self._cell_count = 0

    def columns(self, path: Path, content: bytes) -> list[ParquetColumn]:
        """Returns the columns of one part, with those that the names of its folders give."""
        folders = [name.partition("=") for name in path.relative_to(self._table_path).parent.parts]
        partitions = {unquote(name): unquote(value) for name, sign, value in folders if sign}
        with damage_errors(path, "a Parquet file"):
            metadata = parquet.read_metadata(pa.BufferReader(content))
            self._check_size(metadata, len(partitions))
            # Read as a dictionary, a long text that many rows repeat is held once.
            leaves = [metadata.schema.column(index).path for index in range(metadata.num_columns)]
            table = parquet.ParquetFile(pa.BufferReader(content), read_dictionary=leaves).read()
            columns = [
                ParquetColumn(field.name, _series(cells, field.type))
                for field, cells in zip(
                    metadata.schema.to_arrow_schema(), table.columns, strict=True
                )
            ]
            for name, value in partitions.items():
                if name not in table.column_names:
                    text = "" if value == _MISSING_IN_FOLDER_NAME else value
                    columns.append(ParquetColumn(name, [text] * len(table)))
            if partitions:
                columns = _in_original_order(columns, table)
            return _with_index_first(columns, table)

    def _check_size(self, metadata: Any, partition_count: int) -> None:
        """Adds a part's size to the table's, before the part is unpacked."""
        groups = map(metadata.row_group, range(metadata.num_row_groups))
        chunks = [group.column(index) for group in groups for index in range(group.num_columns)]
        self._unpacked_bytes += sum(chunk.total_uncompressed_size for chunk in chunks)
        stored_cells = max(metadata.num_rows, sum(chunk.num_values for chunk in chunks))
        self._cell_count += stored_cells + metadata.num_rows * partition_count
        self._limits.check(
            self._table_path, unpacked_bytes=self._unpacked_bytes, cells=self._cell_count
        )


def _series(cells: Any, stored_type: Any) -> Any:
    """Returns a column as pandas reads it, but integers and flags stay so beside a null."""
    if isinstance(stored_type, ArrowPeriodType | ArrowIntervalType):
        return pd.Series(stored_type.to_pandas_dtype().__from_arrow__(cells))
    if pa.types.is_nested(stored_type):
        return pd.Series([cell_text(value) or None for value in cells.to_pylist()])
    if cells.null_count and (pa.types.is_integer(stored_type) or pa.types.is_boolean(stored_type)):
        nullable = pd.array(np.zeros(0, stored_type.to_pandas_dtype())).dtype
        return cells.to_pandas(types_mapper=lambda _: nullable)
    try:
        series = cells.to_pandas()
    except (ValueError, OverflowError):  # Such as the greatest date, which stands for "never".
        return cells.cast(pa.string()).to_pandas()
    is_read_as_dictionary = series.dtype == "category" and not pa.types.is_dictionary(stored_type)
    return series.astype(object) if is_read_as_dictionary else series


def _in_original_order(columns: list[ParquetColumn], table: Any) -> list[ParquetColumn]:
    """Returns the columns in the order that pandas noted before some of them became folders."""
    noted = (table.schema.pandas_metadata or {}).get("columns", [])
    positions = {column.get("field_name"): position for position, column in enumerate(noted)}
    return sorted(columns, key=lambda column: positions.get(column.name, len(positions)))


def _with_index_first(columns: list[ParquetColumn], table: Any) -> list[ParquetColumn]:
    """Returns the columns with a named index first, and without a nameless one.

    pandas stores its index last, where the target is expected, or notes it as a range.
    """
    levels = (table.schema.pandas_metadata or {}).get("index_columns", [])
    ranges = []
    for level in levels:
        if isinstance(level, dict) and level["name"] and level["name"] not in table.column_names:
            labels = range(level["start"], level["stop"], level["step"])
            if len(labels) == len(table):
                ranges.append(ParquetColumn(str(level["name"]), pd.Series(labels)))
    ordered = ranges + sorted(columns, key=lambda column: column.name not in levels)
    return [column for column in ordered if not _NAMELESS_INDEX.fullmatch(column.name)]
