"""The rows of an Excel sheet.

openpyxl is asked directly: `read_excel` would turn #DIV/0! into a missing value, and fill the
whole rectangle up to a stray cell.
"""

import io
import re
import warnings
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from zipfile import ZipFile

from openpyxl.cell.text import Text
from openpyxl.reader.excel import ExcelReader
from openpyxl.utils import range_boundaries
from openpyxl.utils.escape import unescape
from openpyxl.xml.constants import SHARED_STRINGS, SHEET_MAIN_NS
from openpyxl.xml.functions import iterparse

from contrastive import InputError, unknown
from contrastive_trees.app.tables.stored import Unreadable, cell_text, check_size, damage_errors

_WORKBOOK, _STRICT = "xl/workbook.xml", b"purl.oclc.org/ooxml"
_TO_CALCULATE = re.compile(rb"""fullCalcOnLoad=["'](?:1|true)""")
_FORMULA = re.compile(rb"<(?:\w+:)?f[ >/]")
_MERGED = re.compile(rb"""<(?:\w+:)?mergeCell\s+ref=["']([A-Z]+[0-9]+:[A-Z]+[0-9]+)""")
"""openpyxl lists these only if it holds the whole sheet in memory."""
_PADDED = re.compile(r"00+")
"""The number format that shows 7 as 007."""


def sheet_rows(
    path: Path, content: bytes, name: str | None, least_width: int
) -> dict[int, list[str]]:
    """The rows that are not empty, by their numbers, all of one width.

    A sheet that fills fewer than `least_width` cells in every row holds notes, and no table.
    """
    with damage_errors(path, "an Excel workbook"), warnings.catch_warnings(action="ignore"):
        archive = ZipFile(io.BytesIO(content))
        check_size(path, size=sum(each.file_size for each in archive.filelist))
        about = archive.read(_WORKBOOK) if _WORKBOOK in archive.namelist() else b""
        if _STRICT in about:
            raise InputError(f"{path} is in Strict Open XML; save it as an ordinary Excel workbook")
        sheet = _chosen(path, _sheets(content, values=True), name, least_width)
        rows: dict[int, list[str]] = {}
        width = 0
        for number, cells in _numbered(path, sheet):
            texts = list(map(_text, cells))
            while texts and not texts[-1]:
                texts.pop()
            if texts:
                rows[number], width = texts, max(width, len(texts))
                check_size(path, cells=len(rows) * width)
        for row in rows.values():
            row += [""] * (width - len(row))
        source = archive.read(sheet._worksheet_path)
        if _FORMULA.search(source):
            formulas = _sheets(content, values=False)[sheet.title]
            _mark_uncalculated(path, formulas, sheet, rows, bool(_TO_CALCULATE.search(about)))
        _spread_merged(rows, _MERGED.findall(source))
    margin = min(
        (next((n for n, x in enumerate(row) if x), width) for row in rows.values()), default=0
    )
    return {number: row[margin:] for number, row in rows.items()}


class _Reader(ExcelReader):  # type: ignore[misc]
    """Leaves shared strings escaped, as all others are. openpyxl would undo half of that."""

    def read_strings(self) -> None:
        if (part := self.package.find(SHARED_STRINGS)) is not None:
            with self.archive.open(part.PartName[1:]) as source:
                for _, node in iterparse(source):
                    if node.tag == f"{{{SHEET_MAIN_NS}}}si":
                        self.shared_strings.append(Text.from_tree(node).content)
                        node.clear()


def _sheets(content: bytes, values: bool) -> dict[str, Any]:
    reader = _Reader(io.BytesIO(content), read_only=True, data_only=values, keep_links=False)
    reader.read()
    for sheet in reader.wb.worksheets:
        sheet.reset_dimensions()  # Some programs state a wrong size.
    return {sheet.title: sheet for sheet in reader.wb.worksheets}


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


def _mark_uncalculated(
    path: Path, formulas: Any, values: Any, rows: dict[int, list[str]], is_to_calculate: bool
) -> None:
    """Programs save such a formula with no result or, if they ask for a calculation, with 0."""
    by_column: dict[int, list[tuple[int, Any]]] = {}
    for (number, cells), results in zip(_numbered(path, formulas), values.rows, strict=True):
        for cell, result in zip(cells, results, strict=True):
            if cell.data_type == "f":
                by_column.setdefault(cell.column - 1, []).append((number, result))
    for place, results in by_column.items():
        are_zeros = is_to_calculate and not any(result.value for _, result in results)
        for number, result in results:
            if are_zeros or (result.value is None and result.data_type == "n"):
                cause = (
                    f"the formula in {result.coordinate} was never calculated; "
                    "open the workbook in a spreadsheet program and save it"
                )
                if place >= len(row := rows.get(number, [])):
                    raise InputError(f"{path}:{number}: {cause}")
                row[place] = Unreadable(cause)


def _spread_merged(rows: dict[int, list[str]], ranges: list[bytes]) -> None:
    """Only the first of merged cells holds the value. It is that of each row, but of one column."""
    numbers = list(rows)
    for name in map(bytes.decode, ranges):
        left, top, right, bottom = range_boundaries(name)
        if not any(value := rows.get(top, [])[left - 1 : left]):
            continue
        beside = Unreadable(f"the cells {name} are merged across columns; unmerge them")
        for number in numbers[bisect_left(numbers, top) : bisect_right(numbers, bottom)]:
            width = len(rows[number][left:right])
            rows[number][left - 1 : right] = value + [beside] * width
