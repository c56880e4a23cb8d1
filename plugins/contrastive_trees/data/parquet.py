"""The columns of a Parquet file."""

from pathlib import Path
from typing import Any

import pyarrow as pa
from pyarrow import parquet

from contrastive_trees.data.stored import cell_text, check_size, damage_errors


def parquet_columns(path: Path, content: bytes) -> list[tuple[str, list[str], Any]]:
    """The name of each, its cells, and its dtype if that is a narrow float."""
    with damage_errors(path, "a Parquet file"):
        about = parquet.read_metadata(pa.BufferReader(content))
        groups = map(about.row_group, range(about.num_row_groups))
        chunks = [group.column(n) for group in groups for n in range(group.num_columns)]
        check_size(
            path,
            size=sum(chunk.total_uncompressed_size for chunk in chunks),
            cells=max(about.num_rows, sum(chunk.num_values for chunk in chunks)),
        )
        # A long text that many rows repeat is then held once.
        leaves = [about.schema.column(n).path for n in range(about.num_columns)]
        table = parquet.ParquetFile(pa.BufferReader(content), read_dictionary=leaves).read()
        columns = [
            (name, _texts(column), "float32" if column.type == pa.float32() else None)
            for name, column in zip(table.column_names, table.columns, strict=True)
        ]
        return _index_first(columns, table)


def _texts(column: Any) -> list[str]:
    if not pa.types.is_dictionary(column.type):
        return list(map(cell_text, column.to_pylist()))
    texts: list[str] = []
    for chunk in column.chunks:
        words = list(map(cell_text, chunk.dictionary.to_pylist()))
        texts += ["" if place is None else words[place] for place in chunk.indices.to_pylist()]
    return texts


def _index_first(columns: list[Any], table: Any) -> list[Any]:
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
