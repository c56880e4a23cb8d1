"""Reads a sheet of an Excel workbook into a `Grid`, through openpyxl's private parser.

The public ways make an object for each empty or covered cell, which is a million for one merged
column, and give either a formula or its result. The parser yields only what the file stores.
"""

import io
import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any
from zipfile import ZipFile

from openpyxl.cell.read_only import ReadOnlyCell
from openpyxl.cell.text import Text
from openpyxl.reader.excel import ExcelReader
from openpyxl.utils.escape import unescape
from openpyxl.worksheet._reader import FORMULA_TAG, WorkSheetParser
from openpyxl.xml.constants import ARC_WORKBOOK, SHARED_STRINGS, SHEET_MAIN_NS
from openpyxl.xml.functions import iterparse

from contrastive.errors import InputError, unknown
from contrastive.grids.grid import Grid, Mark, Merge, Place, SizeLimits, cell_text

_STRICT_NAMESPACE = b"purl.oclc.org/ooxml"
_ASKS_FOR_CALCULATION = re.compile(rb"""fullCalcOnLoad=["'](?:1|true)""")
_MARKS_BY_TYPE = {"e": Mark.ERROR, "d": Mark.DATE}

_StoredCell = dict[str, Any]
"""The parser's record of a cell: row, column, value, data_type, style_id, and our is_formula."""


class Workbook:
    """An open workbook, whose sheets are parsed on demand."""

    def __init__(self, path: Path, content: bytes, limits: SizeLimits) -> None:
        self._path = path
        self._limits = limits
        archive = ZipFile(io.BytesIO(content))
        limits.check(path, unpacked_bytes=sum(member.file_size for member in archive.filelist))
        settings = archive.read(ARC_WORKBOOK) if ARC_WORKBOOK in archive.namelist() else b""
        if _STRICT_NAMESPACE in settings:
            raise InputError(f"{path} is in Strict Open XML; save it as an ordinary Excel workbook")
        self._asks_for_calculation = bool(_ASKS_FOR_CALCULATION.search(settings))
        reader = _EscapedStringsReader(io.BytesIO(content), read_only=True, keep_links=False)
        reader.read()
        self._sheets = {sheet.title: sheet for sheet in reader.wb.worksheets}

    def only_table(self, least_width: int, how_to_choose: str) -> str:
        """Returns the title of the one visible sheet with a table, or raises InputError.

        Beside a table, a sheet with no row of `least_width` cells is taken for notes.
        """
        visible = [sheet for sheet in self._sheets.values() if sheet.sheet_state == "visible"]
        filled = [sheet for sheet in visible if _has_row_of(sheet, 1)]
        if not filled:
            raise InputError(f"{self._path}: no visible sheet holds any data")
        if len(filled) > 1:
            filled = [sheet for sheet in filled if _has_row_of(sheet, least_width)] or filled
        if len(filled) > 1:
            titles = ", ".join(repr(sheet.title) for sheet in filled)
            raise InputError(f"{self._path}: several sheets hold data: {titles}; {how_to_choose}")
        return str(filled[0].title)

    def grid(self, title: str) -> Grid:
        """Returns the cells of the sheet with this title."""
        if title not in self._sheets:
            raise unknown("sheet", title, self._sheets)
        parser = _SheetParser(self._sheets[title])
        texts: dict[int, dict[int, str]] = {}
        columns: set[int] = set()
        marks: dict[Place, Mark] = {}
        for line, cells in parser.written_rows():
            texts[line] = {cell["column"]: parser.text_of(cell) for cell in cells}
            columns.update(texts[line])
            self._limits.check(self._path, cells=len(texts) * len(columns))
            for cell in cells:
                if mark := parser.mark_of(cell):
                    marks[line, cell["column"]] = mark
        if self._asks_for_calculation:
            marks |= dict.fromkeys(_placeholder_results(texts, marks), Mark.UNCALCULATED)
        # A merged range matters only if its top left cell holds something.
        merges = [merge for merge in parser.merges() if merge.left in texts.get(merge.top, ())]

        ordered_columns = sorted(columns)
        # The line above each written one is kept too, so that a gap shows as one empty row.
        lines = sorted({*texts, *(line - 1 for line in texts if line > 1)})
        rows = {}
        for line in lines:
            row = texts.pop(line, {})
            rows[line] = [row.get(column, "") for column in ordered_columns]
        return Grid(self._path, rows, ordered_columns, marks=marks, merges=merges)


def _has_row_of(sheet: Any, width: int) -> bool:
    """Whether some row of a sheet has at least `width` cells in which something is written."""
    return any(len(cells) >= width for _, cells in _SheetParser(sheet).written_rows())


def _placeholder_results(texts: dict[int, dict[int, str]], marks: dict[Place, Mark]) -> list[Place]:
    """Returns the places of the formulas in each column where all results are 0 or empty.

    Programs that cannot calculate, such as XlsxWriter, save 0 and ask Excel to calculate on load.
    """
    formulas = [place for place, mark in marks.items() if mark is Mark.FORMULA]
    placeholders = ("", "0", "0.0", "False")
    calculated = {column for line, column in formulas if texts[line][column] not in placeholders}
    return [(line, column) for line, column in formulas if column not in calculated]


class _EscapedStringsReader(ExcelReader):  # type: ignore[misc]
    """Reads a workbook, but leaves escapes such as `_x000D_` in its shared strings.

    openpyxl resolves some of them there, and none in other strings. `text_of` resolves them all.
    """

    def read_strings(self) -> None:
        """Fills `shared_strings`."""
        if (part := self.package.find(SHARED_STRINGS)) is not None:
            with self.archive.open(part.PartName[1:]) as source:
                for _, node in iterparse(source):
                    if node.tag == f"{{{SHEET_MAIN_NS}}}si":
                        self.shared_strings.append(Text.from_tree(node).content)
                        node.clear()


class _SheetParser(WorkSheetParser):  # type: ignore[misc]
    """One pass over a sheet, which gives each cell's saved value and whether it has a formula."""

    def __init__(self, sheet: Any) -> None:
        book = sheet.parent
        super().__init__(
            sheet._get_source(),
            sheet._shared_strings,
            data_only=True,
            epoch=book.epoch,
            date_formats=book._date_formats,
            timedelta_formats=book._timedelta_formats,
        )
        self._padded_width = cache(lambda style_id: _padded_width(sheet, style_id))
        struck_fonts = {font_id for font_id, font in enumerate(book._fonts) if font.strike}
        self._struck_styles = {
            style_id
            for style_id, style in enumerate(book._cell_styles)
            if style.fontId in struck_fonts
        }

    def parse_cell(self, element: Any) -> _StoredCell:
        """Returns openpyxl's record of a cell, with `is_formula` added."""
        cell: _StoredCell = super().parse_cell(element)
        cell["is_formula"] = element.find(FORMULA_TAG) is not None
        return cell

    def written_rows(self) -> Iterator[tuple[int, list[_StoredCell]]]:
        """Yields each row's number and its cells that have a value or a formula, if any do."""
        with self.source:
            for line, row in self.parse():
                cells = [
                    cell for cell in row if cell["value"] not in (None, "") or cell["is_formula"]
                ]
                if cells:
                    yield line, cells

    def merges(self) -> list[Merge]:
        """Returns the merged ranges. The file has them last, so all rows must have been read."""
        ranges = self.merged_cells.mergeCell if self.merged_cells else []
        return [Merge(cells.coord, *cells.bounds) for cells in ranges]

    def text_of(self, cell: _StoredCell) -> str:
        """Returns a cell's value as text. A code such as a postcode keeps the zeros that show."""
        value = cell["value"]
        if isinstance(value, str):
            return str(unescape(value))
        if type(value) is int and value >= 0 and (width := self._padded_width(cell["style_id"])):
            return str(value).zfill(width)
        return cell_text(value)

    def mark_of(self, cell: _StoredCell) -> Mark | None:
        """Returns a cell's mark, or None for a plain value."""
        if cell["is_formula"]:
            # An empty text is a result too, and has another type.
            has_no_result = cell["value"] is None and cell["data_type"] == "n"
            return Mark.UNCALCULATED if has_no_result else Mark.FORMULA
        if cell["style_id"] in self._struck_styles:
            return Mark.STRUCK_THROUGH
        return _MARKS_BY_TYPE.get(cell["data_type"])


def _padded_width(sheet: Any, style_id: int) -> int:
    """Returns the width to which a style pads with zeros, such as 3 for the format 000, or 0."""
    number_format = ReadOnlyCell(sheet, 1, 1, None, style_id=style_id).number_format
    return len(number_format) if re.fullmatch("00+", number_format) else 0
