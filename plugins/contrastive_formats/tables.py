"""Decision tables in CSV and Excel: a column for each input, and the outcome last."""

import csv
import io
import re
import warnings
import zipfile
from collections import Counter
from collections.abc import Iterator
from functools import partial
from itertools import dropwhile
from pathlib import Path
from typing import Any

from contrastive import InputError
from contrastive.rules import Decision, Rulebook
from contrastive.textfiles import at_line, read_bytes, read_text
from contrastive.variables import declared, number_text, refuse_respellings
from contrastive_formats import feel
from contrastive_formats.grids import Grid, Line

MAX_UNPACKED_BYTES = 256 * 2**20
_SAMPLED = 20_000
_COMMA_IN_NUMBER = re.compile(r"[0-9],[0-9]")
_REMARK = re.compile(r"(?:comment|annotation|remark|note)s?", re.IGNORECASE)
_TEST_IN_WORDS = re.compile(r"any|otherwise|else|not\s+[^(\s].*", re.IGNORECASE)
Records = list[tuple[int, list[str]]]
"""Each with its line."""


def read_csv(path: Path) -> Rulebook:
    text = read_text(path)
    first = text.lstrip("\n").partition("\n")[0]
    if named := re.fullmatch("sep=(.)", first):  # Excel's own hint.
        text = text.replace(first, "", 1)
    delimiter = named[1] if named else max(",;\t", key=partial(_regularity, text))
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=True)
    records, line = [], 1
    try:
        for cells in reader:
            records.append((line, cells))
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"{path}:{line}: broken CSV: {error}") from None
    return _rulebook(path, records)


def _regularity(text: str, delimiter: str) -> tuple[int, int]:
    """The most lines that it splits into equally many cells, and how many those are."""
    rows = csv.reader(text[:_SAMPLED].split("\n"), delimiter=delimiter, skipinitialspace=True)
    widths = Counter(len(row) for row in rows if row[1:])
    return max(((lines, width) for width, lines in widths.items()), default=(0, 0))


def read_workbook(path: Path) -> Rulebook:
    import openpyxl

    content = io.BytesIO(read_bytes(path))
    try:
        if sum(each.file_size for each in zipfile.ZipFile(content).infolist()) > MAX_UNPACKED_BYTES:
            raise ValueError(f"it unpacks to over {MAX_UNPACKED_BYTES // 2**20} MiB")
        with warnings.catch_warnings(action="ignore"):  # About styles and such.
            every = openpyxl.load_workbook(content)
        sheets = [each for each in every if each.max_column > 1 and each.sheet_state == "visible"]
    except Exception as error:
        raise InputError(f"{path} is not an Excel workbook that can be read: {error}") from None
    if len(sheets) != 1:
        titles = ", ".join(repr(each.title) for each in sheets) or "none"
        raise InputError(f"{path} must have one sheet with a table, and has {titles}")
    return _rulebook(path, list(_records(path, sheets[0])))


def _records(path: Path, sheet: Any) -> Iterator[tuple[int, list[str]]]:
    """A merged cell holds for all that it covers."""
    rows: dict[int, dict[int, str]] = {}
    for (row, column), cell in sheet._cells.items():  # `iter_rows` would make every empty cell.
        if cell.data_type in "fed":
            raise InputError(f"{path}:{row}: {cell.coordinate} holds a formula, an error or a date")
        if cell.value is not None:
            text = number_text(cell.value) if isinstance(cell.value, float) else str(cell.value)
            rows.setdefault(row, {})[column] = text
    for merged in sheet.merged_cells.ranges:
        if text := rows.get(merged.min_row, {}).get(merged.min_col, ""):
            for row, column in merged.cells:
                rows.setdefault(row, {})[column] = text
    columns = sorted({column for cells in rows.values() for column in cells})
    return ((row, [rows[row].get(column, "") for column in columns]) for row in sorted(rows))


def _rulebook(path: Path, records: Records) -> Rulebook:
    records = [(line, own) for line, cells in records if any(own := list(map(str.strip, cells)))]
    records = list(dropwhile(lambda each: len(set(each[1]) - {""}) < 2, records))  # A title.
    if len(records) < 2:
        raise InputError(f"{path} needs a header and at least one rule")
    (top, header), book = records[0], Rulebook(path)
    while not header[-1]:
        header.pop()
    naming = next((at for at, name in enumerate(header) if name.lower() == "rule"), None)
    used = [at for at, name in enumerate(header) if at != naming and not _REMARK.fullmatch(name)]
    *places, last = used or [0]
    if not places or not all(header):
        raise InputError(f"{path}:{top}: the header must name each input, and then the outcome")
    heads = [header[at].partition(":") for at in places]
    inputs, lines = [name.strip() for name, _, _ in heads], []
    for line, cells in records[1:]:
        with at_line(path, line):
            _check_cells(cells, header, last)
            name = "" if naming is None else cells[naming]
            lines.append(Line(line, name, [cells[at] for at in places], (_outcome(cells[last]),)))
    grid = Grid(book, inputs, lines, set(inputs), takes_words=True)
    with at_line(path, top):
        for name, (_, colon, kind) in zip(inputs, heads, strict=True):
            if colon or not book.knows(name):  # Two columns may test one variable.
                book.declare(
                    declared(name, kind) if colon else feel.inferred(name, grid.cells_of(name))
                )
    decision = Decision(header[last], (header[last],), grid.rows())
    with at_line(path, top):
        refuse_respellings(decision.name, (outcome for (outcome,) in decision.outcomes))
        book.decide(decision)
    return book


def _check_cells(cells: list[str], header: list[str], last: int) -> None:
    if any(cells[len(header) :]) or len(cells) < len(header):
        count = f"{len(cells)} cells under a header of {len(header)}"
        raise InputError(f"{count}; a cell with a comma goes in double quotes")
    if not cells[last]:
        raise InputError("the rule has no outcome")
    for name, text in zip(header, cells[:last], strict=False):
        if name.lower() == "rule" or _REMARK.fullmatch(name):
            continue
        if ":" not in name and _TEST_IN_WORDS.fullmatch(text):
            raise InputError(
                f"{text!r} could be a test or a value of {name}; write a test as - or not(VALUE), "
                f"or list the values in the header, as in '{name}: {text} | ...'"
            )
        if "," in text and _COMMA_IN_NUMBER.search(text) and '"' not in text:
            raise InputError(
                f"{text!r} could be one number or a list; write a number with a point and no "
                "thousands sign, and a list with a space after each comma"
            )


def _outcome(text: str) -> Any:
    try:
        return feel.value_of(text, takes_words=True)
    except InputError:
        return text
