"""Writes the answers for many rows as CSV, TSV, Parquet or Excel, a few rows at a time.

Each answer comes as a *record*, which is its JSON form. `columns` flattens those into cells.
"""

import codecs
import csv
from collections.abc import Callable, Collection, Iterable
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any, BinaryIO

import pandas as pd

from contrastive import InputError
from contrastive_trees.answers.recording import Record
from contrastive_trees.app.outputs.columns import FIXED_COLUMNS, Basis, Columns
from contrastive_trees.app.tables.raw_tables import OTHER_WORKBOOKS
from contrastive_trees.spelling import NUMBER

Writer = Callable[[BinaryIO, Iterable[Record]], None]
"""Writes records to an open file. It goes through them twice: first to find the columns."""

_GROUP_CELLS = 2**18
"""About how many cells a Parquet row group has, and so how many are in memory."""
_SHEET_COLUMNS = 2**14


def writer_for(path: Path, features: Collection[Any], basis: Callable[[], Basis]) -> Writer | None:
    """Returns the writer for a file's suffix, or None for JSON Lines, which needs no columns.

    `features` are the names of the model's inputs. A workbook calls `basis` for its last sheet,
    which lists the model, the data, the question and the assumptions.
    """
    suffix = path.suffix.lower()
    if suffix in (*OTHER_WORKBOOKS, ".xlsm"):
        raise InputError(f"cannot write {path}: for a workbook, end the name in .xlsx")
    if suffix == ".xlsx" and len(FIXED_COLUMNS) + 2 * len(features) > _SHEET_COLUMNS:
        raise InputError(
            f"cannot write {path}: Excel has only {_SHEET_COLUMNS:,} columns; use .csv or .parquet"
        )
    if suffix == ".xlsx":
        from contrastive_trees.app.outputs.workbook import write_workbook

        return partial(write_workbook, basis, features)
    writers: dict[str, Writer] = {
        ".csv": partial(_write_text, ",", features),
        ".tsv": partial(_write_text, "\t", features),
        ".parquet": partial(_write_parquet, features),
    }
    return writers.get(suffix)


def _write_text(
    delimiter: str, features: Collection[Any], file: BinaryIO, records: Iterable[Record]
) -> None:
    columns = Columns(records, features)
    # Without the byte-order mark, Excel takes the file for the local code page.
    writer = csv.writer(
        codecs.getwriter("utf-8-sig")(file, "backslashreplace"), delimiter=delimiter
    )
    writer.writerow(columns.types)
    writer.writerows(map(_without_formula, row) for row in columns.rows(records))


def _without_formula(cell: Any) -> Any:
    """Returns a cell that no spreadsheet runs: text that starts like a formula gets a `'`."""
    if not isinstance(cell, str) or NUMBER.fullmatch(cell):
        return cell
    is_formula = cell.startswith(("\t", "\r")) or cell.lstrip().startswith(tuple("=+-@"))
    return f"'{cell}" if is_formula else cell


def _write_parquet(features: Collection[Any], file: BinaryIO, records: Iterable[Record]) -> None:
    import pyarrow as pa
    from pyarrow import parquet

    columns = Columns(records, features)
    types = columns.types
    arrow_types = {bool: pa.bool_(), int: pa.int64(), float: pa.float64(), str: pa.string()}
    schema = pa.schema({name: arrow_types[kind] for name, kind in types.items()})
    # With pandas' own metadata, it reads whole numbers back as such, even beside missing ones.
    empty_frame = pd.DataFrame(columns=list(types), dtype=object).astype(columns.dtypes)
    schema = schema.with_metadata(pa.Table.from_pandas(empty_frame, schema).schema.metadata)
    rows = columns.rows(records)
    with parquet.ParquetWriter(file, schema) as writer:
        while group := list(islice(rows, _GROUP_CELLS // len(types) + 1)):
            values = [
                [None if cell is None else kind(cell) for cell in cells]
                for kind, cells in zip(types.values(), zip(*group, strict=True), strict=True)
            ]
            writer.write_table(pa.table(values, schema=schema))
