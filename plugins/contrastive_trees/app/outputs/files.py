"""Writes the table as CSV, TSV, Parquet or Excel, a few rows at a time."""

import codecs
import csv
import re
from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any, BinaryIO

import pandas as pd

from contrastive import InputError
from contrastive.textfiles import printable
from contrastive_trees.app.outputs.columns import FIXED, dtypes_of
from contrastive_trees.app.tables.records import OTHER_WORKBOOKS
from contrastive_trees.spelling import NUMBER

Rows = Iterator[list[Any]]
Writer = Callable[[BinaryIO, dict[str, type], Rows], None]

_GROUP_CELLS = 2**18
_SHEET_ROWS, _SHEET_COLUMNS, _CELL_LENGTH, _EXCEL_DIGITS = 2**20, 2**14, 32_767, 15
_CUT = "… (cut off)"
_LIKE_AN_ESCAPE = re.compile(r"_(?=x[0-9A-Fa-f]{4}_)")
_WIDTHS = {"outcome": 30, "changes": 60, "because": 40, "instead": 40}


def writer_for(path: Path, feature_count: int) -> Writer | None:
    """None for JSON Lines."""
    suffix = path.suffix.lower()
    if suffix in (*OTHER_WORKBOOKS, ".xlsm"):
        raise InputError(f"cannot write {path}: for a workbook, end the name in .xlsx")
    if suffix == ".xlsx" and len(FIXED) + 2 * feature_count > _SHEET_COLUMNS:
        raise InputError(
            f"cannot write {path}: Excel has only {_SHEET_COLUMNS:,} columns; use .csv or .parquet"
        )
    writers: dict[str, Writer] = {".parquet": _write_parquet, ".xlsx": _write_workbook}
    writers |= {".csv": partial(_write_text, ","), ".tsv": partial(_write_text, "\t")}
    return writers.get(suffix)


def _write_text(delimiter: str, file: BinaryIO, types: dict[str, type], rows: Rows) -> None:
    # Without the byte-order mark, Excel takes the file for the local code page.
    writer = csv.writer(
        codecs.getwriter("utf-8-sig")(file, "backslashreplace"), delimiter=delimiter
    )
    writer.writerow(types)
    writer.writerows(map(_inert, row) for row in rows)


def _inert(cell: Any) -> Any:
    """A spreadsheet would run text that starts like a formula."""
    if not isinstance(cell, str) or NUMBER.fullmatch(cell):
        return cell
    is_live = cell.startswith(("\t", "\r")) or cell.lstrip().startswith(tuple("=+-@"))
    return f"'{cell}" if is_live else cell


def _write_parquet(file: BinaryIO, types: dict[str, type], rows: Rows) -> None:
    import pyarrow as pa
    from pyarrow import parquet

    stored = {bool: pa.bool_(), int: pa.int64(), float: pa.float64(), str: pa.string()}
    schema = pa.schema({name: stored[kind] for name, kind in types.items()})
    for_pandas = pd.DataFrame(columns=list(types), dtype=object).astype(dtypes_of(types))
    schema = schema.with_metadata(pa.Table.from_pandas(for_pandas, schema).schema.metadata)
    with parquet.ParquetWriter(file, schema) as writer:
        while group := list(islice(rows, _GROUP_CELLS // len(types) + 1)):
            columns = [
                [None if cell is None else kind(cell) for cell in cells]
                for kind, cells in zip(types.values(), zip(*group, strict=True), strict=True)
            ]
            writer.write_table(pa.table(columns, schema=schema))


def _write_workbook(file: BinaryIO, types: dict[str, type], rows: Rows) -> None:
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell
    from openpyxl.utils import get_column_letter

    def cell(value: Any) -> Any:
        if value is None or isinstance(value, bool):
            return value
        is_text = isinstance(value, str) or (type(value) is int and abs(value) >= 10**_EXCEL_DIGITS)
        # openpyxl would take "=..." for a formula, and round a float to 16 digits.
        made = WriteOnlyCell(sheet, _cell_text(str(value)) if is_text else repr(value))
        made.data_type = "s" if is_text else "n"
        return made

    book = Workbook(write_only=True)
    for count, row in enumerate(rows):
        full_sheets, place = divmod(count, _SHEET_ROWS - 1)
        if not place:
            sheet = book.create_sheet(f"answers {full_sheets + 1}" if full_sheets else "answers")
            sheet.freeze_panes = "B2"
            for number, name in enumerate(types, start=1):
                width = _WIDTHS.get(name, min(max(len(name) + 2, 12), 40))
                sheet.column_dimensions[get_column_letter(number)].width = width
            sheet.append(list(map(cell, types)))
        sheet.append(list(map(cell, row)))
    book.save(file)


def _cell_text(text: str) -> str:
    text = _LIKE_AN_ESCAPE.sub("_x005F_", printable(text))
    units = text.encode("utf-16-le")  # Excel counts these.
    if len(units) <= 2 * _CELL_LENGTH:
        return text
    return units[: 2 * (_CELL_LENGTH - len(_CUT))].decode("utf-16-le", "ignore") + _CUT
