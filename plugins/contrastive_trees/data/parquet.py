"""The columns of a Parquet file, or of a folder of them as Spark, DuckDB and pandas write it."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import pyarrow as pa
from pandas.core.arrays.arrow.extension_types import ArrowIntervalType, ArrowPeriodType
from pyarrow import parquet

from contrastive import InputError
from contrastive.textfiles import read_bytes
from contrastive_trees.data.stored import MAX_TABLE_BYTES, cell_text, check_size, damage_errors

Column = tuple[str, list[str], Any]
"""The name, the cells, and the dtype if that is a narrow float."""

_NO_VALUE = "__HIVE_DEFAULT_PARTITION__"


def parquet_columns(path: Path, content: bytes) -> list[Column]:
    return _Reader(path).columns(path, content, {})


def folder_columns(folder: Path) -> list[Column]:
    """The files in the order of their paths. A subfolder such as `city=Oslo` gives a column."""
    if (folder / "_delta_log").exists():
        raise InputError(f"{folder} is a Delta table, whose files also hold old rows; export it")
    reader, paths = _Reader(folder), list(_parts(folder))
    whole: list[Column] = []
    for path in paths:
        pairs = (name.partition("=") for name in path.relative_to(folder).parent.parts)
        keys = {unquote(name): unquote(value) for name, sign, value in pairs if sign}
        part = reader.columns(path, read_bytes(path, MAX_TABLE_BYTES), keys)
        whole = whole or [(name, [], dtype) for name, _, dtype in part]
        if [each[::2] for each in part] != [each[::2] for each in whole]:
            raise InputError(f"{path} has other columns than {paths[0]}; give one of the files")
        for (_, cells, _), (_, more, _) in zip(whole, part, strict=True):
            cells += more
    if not whole:
        raise InputError(f"{folder} is a folder with no Parquet file")
    return whole


def _parts(folder: Path) -> Iterator[Path]:
    """Names such as `_SUCCESS` and `.part-0.crc` are the writer's own notes."""
    for path in sorted(folder.iterdir()):
        if not path.name.startswith((".", "_")) or (path.is_dir() and "=" in path.name):
            yield from _parts(path) if path.is_dir() else [path]


class _Reader:
    """Holds all the files of one table to the limits together."""

    def __init__(self, table: Path) -> None:
        self._table, self._size, self._cells = table, 0, 0

    def columns(self, path: Path, content: bytes, keys: dict[str, str]) -> list[Column]:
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
            columns = [
                (name, _texts(column), "float32" if column.type == pa.float32() else None)
                for name, column in zip(table.column_names, table.columns, strict=True)
            ]
            columns += [
                (name, [cell_text(None if value == _NO_VALUE else value)] * len(table), None)
                for name, value in keys.items()
                if name not in table.column_names
            ]
            return _index_first(_as_in_the_frame(columns, table) if keys else columns, table)


def _texts(column: Any) -> list[str]:
    if isinstance(column.type, ArrowPeriodType | ArrowIntervalType):  # A count, or a pair.
        return list(map(cell_text, column.type.to_pandas_dtype().__from_arrow__(column)))
    if not pa.types.is_dictionary(column.type):
        return list(map(cell_text, column.to_pylist()))
    texts: list[str] = []
    for chunk in column.chunks:
        words = list(map(cell_text, chunk.dictionary.to_pylist()))
        texts += ["" if at is None else words[at] for at in chunk.indices.to_pylist()]
    return texts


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
        if isinstance(each, dict) and each["name"]
    ]
    named = [each for each in columns if not each[0].startswith("__index_level_")]
    return [
        *(
            (str(name), list(map(cell_text, labels)), None)
            for name, labels in counted
            if len(labels) == len(table) and name not in table.column_names
        ),
        *sorted(named, key=lambda column: column[0] not in index),
    ]
