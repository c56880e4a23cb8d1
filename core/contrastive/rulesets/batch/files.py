"""Reads a table of cases from a CSV file or an Excel sheet.

The rows are gone through twice. The first pass counts them, and finds the decimal sign and any
broken quotes before a case is answered. The second makes the cases, one at a time.
"""

import re
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import islice
from pathlib import Path
from unicodedata import normalize

from contrastive.errors import InputError
from contrastive.grids import (
    Mark,
    SizeLimits,
    StoredNumber,
    Unreadable,
    cell_address,
    filled_rows,
    numerals,
    workbook_grid,
)
from contrastive.grids.csv_files import CsvRows
from contrastive.rulesets.batch.rows import CaseRow, CaseTable, Columns, Reading, folded_name
from contrastive.rulesets.cases import read_value
from contrastive.textfiles import at_line, read_bytes, text_of
from contrastive.variables import OTHER, Variable

LIMITS = SizeLimits(max_bytes=2**30, max_cells=100_000_000)
"""The size beyond which a table of cases is refused."""
_ERROR_VALUE = re.compile(r"#N/A|#[A-Z/0]+[!?]")
_MOST_TITLE_ROWS = 50
_MOST_NUMERALS = 1000
"""How many of a column's doubtful numbers, and of its others, have a say in the decimal sign."""


def file_table(reading: Reading, path: Path, sheet: str | None, decimal: str | None) -> CaseTable:
    """Returns the rows of a file. Raises InputError for a fault that is not that of one row."""
    if decimal not in (None, ".", ","):
        raise InputError(f"the decimal sign is '.' or ',', not {decimal!r}")
    file = _CaseFile(reading, path, sheet, decimal)
    return CaseTable(file.rows(), file.count, file.columns.notes)


class _CaseFile:
    """An open table of cases, whose header and decimal sign are known."""

    def __init__(
        self, reading: Reading, path: Path, sheet: str | None, decimal: str | None
    ) -> None:
        self._path = path
        self._variables = {name: reading.book.variable(name) for name in reading.book.names}
        self._lines, self._delimiter = _lines_of(path, sheet, min(len(self._variables), 2))
        self._header_line, self._header = self._find_header()
        with at_line(path, self._header_line):
            self.columns = Columns(reading, self._header)
        self._numeric = {
            name: position
            for name, position in self.columns.positions.items()
            if _takes_numbers(self._variables[name])
        }
        self.count, samples = self._survey()
        if not self.count:
            raise InputError(f"{path}: there is no case below the header")
        refusals = [(texts, partial(self._refusal, name, texts)) for name, texts in samples.items()]
        self._decimal = decimal or numerals.decimal_sign(refusals, self._delimiter)
        self._is_sure = {
            name: decimal is not None or numerals.confirms_sign(texts, self._decimal)
            for name, texts in samples.items()
        }
        """For each column, whether a number such as 1,234 is read without doubt."""

    def rows(self) -> Iterator[CaseRow]:
        """Yields the rows below the header."""
        columns = self.columns
        case_of = columns.reader(self._read_cell)
        for number, (line, cells) in enumerate(self._body()):
            head: dict[str, object] = {"row": number, "line": line}
            if columns.id_position is not None:
                row_id = cells[columns.id_position] if columns.id_position < len(cells) else ""
                head = {"id": _tidy(row_id) or None} | head
            case = self._fault(cells) or case_of(cells)
            if isinstance(case, InputError):
                case = InputError(f"{self._path}:{line}: {case}")
            yield CaseRow(head, case)

    def _filled_lines(self) -> Iterator[tuple[int, list[str]]]:
        """Yields each row that holds anything, with its line."""
        return ((line, cells) for line, cells in self._lines if any(map(str.strip, cells)))

    def _body(self) -> Iterator[tuple[int, list[str]]]:
        """Yields the filled rows below the header."""
        return ((line, cells) for line, cells in self._filled_lines() if line > self._header_line)

    def _find_header(self) -> tuple[int, list[str]]:
        """Returns the first of the top rows that names the most variables. A title is above it."""
        names = set(map(folded_name, self._variables))
        top_rows = list(islice(self._filled_lines(), _MOST_TITLE_ROWS))
        if not top_rows:
            raise InputError(f"{self._path}: the file is empty")
        return max(top_rows, key=lambda row: len(names.intersection(map(folded_name, row[1]))))

    def _survey(self) -> tuple[int, dict[str, dict[str, int]]]:
        """Returns the count of cases, and by column some numbers with `.` or `,`, with lines."""
        doubtful: dict[str, dict[str, int]] = {name: {} for name in self._numeric}
        others: dict[str, dict[str, int]] = {name: {} for name in self._numeric}
        count = 0
        for line, cells in self._body():
            count += 1
            if len(cells) != len(self._header) and self._fault(cells):
                continue
            for name, position in self._numeric.items():
                text = cells[position]
                is_typed = not isinstance(text, StoredNumber)
                if is_typed and ("." in text or "," in text) and len(others[name]) < _MOST_NUMERALS:
                    text = _tidy(text)
                    sample = doubtful if numerals.AMBIGUOUS_NUMBER.fullmatch(text) else others
                    if len(sample[name]) < _MOST_NUMERALS:
                        sample[name].setdefault(text, line)
        return count, {name: doubtful[name] | others[name] for name in self._numeric}

    def _refusal(self, name: str, lines: dict[str, int], text: str, cause: str) -> InputError:
        """Returns the error for a text in a variable's column. `lines` has each text's line."""
        return InputError(f"{self._path}:{lines[text]}: in {name!r}, {text} {cause}")

    def _fault(self, cells: list[str]) -> InputError | None:
        """Returns the error for a row whose cells do not fit the header, or cannot be read."""
        width = len(self._header)
        if len(cells) != width:
            shared = min(len(cells), width)
            if any(map(str.strip, [*cells[shared:], *self._header[shared:]])):
                return InputError(f"{len(cells)} fields, but the header has {width}")
        if cells == self._header:
            return InputError("the header is repeated here; remove this line")
        if self._delimiter is None:
            for position in self.columns.positions.values():
                cell = cells[position]
                if isinstance(cell, Unreadable):
                    return InputError(cell.cause)
        return None

    def _read_cell(self, name: str, cell: str) -> object:
        """Returns the value of a variable's cell, or None if the cell is empty."""
        variable, text = self._variables[name], _tidy(cell)
        if not text:
            return "" if "" in (variable.categories or ()) else None
        if name not in self._numeric or isinstance(cell, StoredNumber) or text.isdecimal():
            return read_value(variable, text)
        number = numerals.number_of(text, self._decimal, self._is_sure[name])
        if number is not None:
            return read_value(variable, number)
        if numerals.AMBIGUOUS_NUMBER.fullmatch(text):
            raise InputError(f"in {name!r}, {text} {numerals.FRACTION_OR_THOUSANDS}")
        if any(numerals.number_of(text, sign) is not None for sign in ".,"):
            sign = self._decimal
            raise InputError(f"in {name!r}, {text} does not have the file's decimal sign, {sign!r}")
        return read_value(variable, text)


def _lines_of(
    path: Path, sheet: str | None, least_width: int
) -> tuple[Iterable[tuple[int, list[str]]], str | None]:
    """Returns a file's rows with their lines, and its delimiter, which is None for a workbook."""
    content = read_bytes(path, LIMITS.max_bytes)
    grid = workbook_grid(path, content, LIMITS, sheet, least_width)
    if grid is None:
        csv_rows = CsvRows(path, text_of(content, path), delimiters=",;\t|")
        return csv_rows, csv_rows.delimiter
    rows = filled_rows(grid)
    positions = {column: position for position, column in enumerate(grid.columns)}
    for (line, column), mark in grid.marks.items():
        text = rows[line][positions[column]] if line in rows else ""
        if mark is Mark.ERROR or (mark is Mark.FORMULA and _ERROR_VALUE.fullmatch(text)):
            cause = f"cell {cell_address(line, column)} holds the error {text}"
            rows[line][positions[column]] = Unreadable(cause)
    return rows.items(), None


def _takes_numbers(variable: Variable) -> bool:
    """Whether a variable is a number, or lists only numbers."""
    listed_values = [value for value in variable.categories or () if value != OTHER]
    if variable.is_flag or variable.is_date:
        return False
    return all(isinstance(value, int | float | None) for value in listed_values)


def _tidy(cell: str) -> str:
    """Returns a cell's text without padding, with composed accents, and 2 for a stored 2.0."""
    if isinstance(cell, StoredNumber):
        return cell.removesuffix(".0")
    return normalize("NFC", cell).replace("\xa0", " ").strip()
