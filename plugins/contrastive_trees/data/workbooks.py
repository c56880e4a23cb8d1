"""The rows of an Excel sheet.

openpyxl is asked directly: `read_excel` would turn #DIV/0! into a missing value, and fill the
whole rectangle up to a stray cell.
"""

import io
import re
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from zipfile import ZipFile

from openpyxl import load_workbook
from openpyxl.utils.escape import unescape

from contrastive import InputError, unknown
from contrastive_trees.data.stored import cell_text, check_size, damage_errors

_PADDED = re.compile(r"00+")
"""The number format that shows 7 as 007."""


def sheet_rows(
    path: Path, content: bytes, name: str | None, least_width: int
) -> dict[int, list[str]]:
    """The rows that are not empty, by their numbers, all of one width.

    A sheet that fills fewer than `least_width` cells in every row holds notes, and no table.
    """
    with damage_errors(path, "an Excel workbook"), warnings.catch_warnings(action="ignore"):
        check_size(path, size=sum(each.file_size for each in ZipFile(io.BytesIO(content)).filelist))
        sheet = _chosen(path, _sheets(content, values=True), name, least_width)
        rows: dict[int, list[str]] = {}
        hollow: set[tuple[int, int]] = set()
        width = 0
        for number, cells in _numbered(path, sheet):
            hollow.update((number, cell.column) for cell in cells if _is_hollow(cell))
            texts = list(map(_text, cells))
            while texts and not texts[-1]:
                texts.pop()
            if texts:
                rows[number], width = texts, max(width, len(texts))
                check_size(path, cells=len(rows) * width)
        if hollow:
            _refuse_formulas(path, _sheets(content, values=False)[sheet.title], hollow)
    margin = min(
        (next(n for n, text in enumerate(row) if text) for row in rows.values()), default=0
    )
    return {number: (row + [""] * (width - len(row)))[margin:] for number, row in rows.items()}


def _sheets(content: bytes, values: bool) -> dict[str, Any]:
    book = load_workbook(io.BytesIO(content), read_only=True, data_only=values, keep_links=False)
    for sheet in book.worksheets:
        sheet.reset_dimensions()  # Some programs state a wrong size.
    return {sheet.title: sheet for sheet in book.worksheets}


def _numbered(path: Path, sheet: Any) -> Iterator[tuple[int, Any]]:
    count = 0
    for number, cells in enumerate(sheet.rows, start=1):
        count += len(cells) or 1
        check_size(path, cells=count)
        yield number, cells


def _chosen(path: Path, sheets: dict[str, Any], name: str | None, least_width: int) -> Any:
    if name is not None:
        if name not in sheets:
            raise unknown("sheet", name, sheets)
        return sheets[name]

    def fills(sheet: Any, width: int) -> bool:
        rows = _numbered(path, sheet)
        return any(sum(cell.value is not None for cell in cells) >= width for _, cells in rows)

    filled = [sheet for sheet in sheets.values() if fills(sheet, 1)]
    shown = [sheet for sheet in filled if sheet.sheet_state == "visible"] or filled
    if len(shown) > 1:
        shown = [sheet for sheet in shown if fills(sheet, least_width)] or shown
    if not shown:
        raise InputError(f"{path}: no sheet holds any data")
    if len(shown) > 1:
        names = ", ".join(repr(sheet.title) for sheet in shown)
        raise InputError(f"{path}: several sheets hold data: {names}; choose one with --sheet")
    return shown[0]


def _text(cell: Any) -> str:
    value = cell.value
    if type(value) is int and value >= 0 and _PADDED.fullmatch(cell.number_format):
        return str(value).zfill(len(cell.number_format))
    return cell_text(unescape(value) if isinstance(value, str) else value)


def _is_hollow(cell: Any) -> bool:
    """Whether the file lists this cell with no value: it has a style, or a formula."""
    return cell.value is None and cell.data_type == "n" and hasattr(cell, "column")


def _refuse_formulas(path: Path, sheet: Any, hollow: set[tuple[int, int]]) -> None:
    for number, cells in _numbered(path, sheet):
        for cell in cells:
            if cell.data_type == "f" and (number, cell.column) in hollow:
                raise InputError(
                    f"{path}:{number}: the formula in {cell.coordinate} was never calculated; "
                    "open the workbook in a spreadsheet program and save it"
                )
