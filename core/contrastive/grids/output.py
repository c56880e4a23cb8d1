"""Writes a table of answers as CSV, TSV, Parquet or Excel, a few rows at a time."""

import codecs
import csv
from collections.abc import Callable
from functools import partial
from importlib.util import find_spec
from itertools import islice
from pathlib import Path
from typing import Any, BinaryIO

from contrastive.errors import InputError
from contrastive.grids.data_files import OTHER_WORKBOOKS
from contrastive.grids.numerals import NUMBER
from contrastive.grids.output_table import Basis, OutputTable

__all__ = ["Basis", "OutputTable", "table_writer"]

TableWriter = Callable[[BinaryIO, OutputTable], None]
"""Writes a table to an open file."""

_GROUP_CELLS = 2**18
"""About how many cells a Parquet row group has, and so how many are in memory."""
_SHEET_COLUMNS = 2**14


def table_writer(path: Path, column_count: int) -> TableWriter | None:
    """Returns the writer for a file's suffix, or None if that asks for JSON Lines.

    Raises InputError if a table with so many columns cannot be written in that format.
    """
    suffix = path.suffix.lower()
    if suffix in (*OTHER_WORKBOOKS, ".xlsm"):
        raise InputError(f"cannot write {path}: for a workbook, end the name in .xlsx")
    if suffix == ".xlsx" and column_count > _SHEET_COLUMNS:
        raise InputError(
            f"cannot write {path}: Excel has only {_SHEET_COLUMNS:,} columns; use .csv or .parquet"
        )
    if suffix == ".xlsx":
        from contrastive.grids.workbook_output import write_workbook  # openpyxl loads slowly.

        return write_workbook
    if suffix == ".parquet" and find_spec("pyarrow") is None:
        raise InputError(f"cannot write {path}: Parquet needs pyarrow; install it, or write .csv")
    writers: dict[str, TableWriter] = {
        ".csv": partial(_write_text, ","),
        ".tsv": partial(_write_text, "\t"),
        ".parquet": _write_parquet,
    }
    return writers.get(suffix)


def _write_text(delimiter: str, file: BinaryIO, table: OutputTable) -> None:
    """Writes CSV with this delimiter."""
    # Without the byte-order mark, Excel takes the file for the local code page.
    writer = csv.writer(
        codecs.getwriter("utf-8-sig")(file, "backslashreplace"), delimiter=delimiter
    )
    writer.writerow(table.types)
    writer.writerows(map(_without_formula, row) for row in table.rows)


def _without_formula(cell: Any) -> Any:
    """Returns a cell that no spreadsheet runs: text that starts like a formula gets a `'`."""
    if not isinstance(cell, str) or NUMBER.fullmatch(cell):
        return cell
    is_formula = cell.startswith(("\t", "\r")) or cell.lstrip().startswith(tuple("=+-@"))
    return f"'{cell}" if is_formula else cell


def _write_parquet(file: BinaryIO, table: OutputTable) -> None:
    """Writes Parquet. Its library is no part of a base install."""
    import pyarrow as pa
    from pyarrow import parquet

    types = table.types
    arrow_types = {bool: pa.bool_(), int: pa.int64(), float: pa.float64(), str: pa.string()}
    schema = pa.schema({name: arrow_types[kind] for name, kind in types.items()})
    if table.parquet_metadata is not None:
        schema = schema.with_metadata(table.parquet_metadata(schema))
    rows = iter(table.rows)
    with parquet.ParquetWriter(file, schema) as writer:
        while group := list(islice(rows, _GROUP_CELLS // len(types) + 1)):
            values = [
                [None if cell is None else kind(cell) for cell in cells]
                for kind, cells in zip(types.values(), zip(*group, strict=True), strict=True)
            ]
            writer.write_table(pa.table(values, schema=schema))
