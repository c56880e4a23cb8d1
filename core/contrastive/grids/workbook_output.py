"""Writes a table of answers as an Excel workbook, whose last sheet says what they rest on."""

import re
from typing import Any, BinaryIO

from openpyxl import Workbook
from openpyxl.cell import WriteOnlyCell
from openpyxl.styles import Alignment, Font
from openpyxl.utils import get_column_letter

from contrastive.grids.output_table import Basis, OutputTable
from contrastive.textfiles import printable

# Excel's limits.
_SHEET_ROWS = 2**20
_CELL_LENGTH = 32_767
_EXCEL_DIGITS = 15

_CUT = "… (cut off)"
_LIKE_AN_ESCAPE = re.compile(r"_(?=x[0-9A-Fa-f]{4}_)")


def write_workbook(file: BinaryIO, table: OutputTable) -> None:
    """Writes the rows on as many sheets as they need, and then the sheet `basis`."""
    book = Workbook(write_only=True)
    for count, row in enumerate(table.rows):
        full_sheets, position = divmod(count, _SHEET_ROWS - 1)
        if position == 0:
            sheet = book.create_sheet(f"answers {full_sheets + 1}" if full_sheets else "answers")
            _add_headings(sheet, table)
        values = zip(table.types, row, strict=True)
        sheet.append(
            [None if name in table.blanked else _cell(sheet, value) for name, value in values]
        )
        sheet.auto_filter.ref = f"A1:{get_column_letter(len(row))}{position + 2}"
    _add_basis(book.create_sheet("basis"), table.basis())
    book.save(file)


def _add_headings(sheet: Any, table: OutputTable) -> None:
    """Starts a sheet of answers, with all but the main columns folded away."""
    sheet.freeze_panes = "B2"
    for number, name in enumerate(table.types, start=1):
        column = sheet.column_dimensions[get_column_letter(number)]
        column.width = table.widths.get(name, min(max(len(name) + 4, 12), 40))
        column.hidden = name not in table.main
        column.outline_level = int(column.hidden)
    sheet.append([_heading(sheet, name) for name in table.types])


def _add_basis(sheet: Any, basis: Basis) -> None:
    """Fills the sheet that lists what the answers rest on."""
    for letter, width in zip("ABC", (18, 24, 100), strict=True):
        sheet.column_dimensions[letter].width = width
    sheet.append([_heading(sheet, "What these answers rest on")])
    for heading, facts in basis.items():
        for term, text in facts:
            if text:
                cells = [_heading(sheet, heading), _cell(sheet, term), _cell(sheet, text)]
                for cell in cells:
                    cell.alignment = Alignment(vertical="top", wrap_text=True)
                sheet.append(cells)


def _heading(sheet: Any, text: str) -> Any:
    cell = _cell(sheet, text)
    cell.font = Font(bold=True)
    return cell


def _cell(sheet: Any, value: Any) -> Any:
    """Returns a cell that holds the value exactly. A number that Excel would round is text."""
    if value is None or isinstance(value, bool):
        return value
    is_text = isinstance(value, str) or (type(value) is int and abs(value) >= 10**_EXCEL_DIGITS)
    # openpyxl would take "=..." for a formula, and round a float to 16 digits.
    cell = WriteOnlyCell(sheet, _cell_text(str(value)) if is_text else repr(value))
    cell.data_type = "s" if is_text else "n"
    return cell


def _cell_text(text: str) -> str:
    """Returns text that Excel shows as it is, cut off with a mark if it is too long for a cell."""
    text = _LIKE_AN_ESCAPE.sub("_x005F_", printable(text))
    units = text.encode("utf-16-le")  # Excel counts UTF-16 code units.
    if len(units) <= 2 * _CELL_LENGTH:
        return text
    return units[: 2 * (_CELL_LENGTH - len(_CUT))].decode("utf-16-le", "ignore") + _CUT
